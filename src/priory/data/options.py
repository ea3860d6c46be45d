"""Checks on what the user sets."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from priory.data.labels import Classes
from priory.errors import InputError
from priory.kernels.arrays import Floats


def non_negative(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} must be a number of at least 0, not {value!r}")
    return float(value)


def whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def prior_for(classes: Classes, class_prior: Any) -> Floats | None:
    """The user's prior, given as a dict by class or in the order of the sorted classes."""
    if class_prior is None:
        return None
    if isinstance(class_prior, Mapping):
        # Before NumPy 2.2, its dates and durations do not hash like Python's.
        plain = {key.item(): p for key, p in class_prior.items() if isinstance(key, np.generic)}
        class_prior = {**plain, **class_prior}
        if lacking := [label for label in classes.tolist() if label not in class_prior]:
            raise InputError(f"class_prior has no entry for the class {lacking[0]!r}")
        class_prior = [class_prior[label] for label in classes.tolist()]
    if np.shape(class_prior) != classes.shape:
        raise InputError(f"class_prior must have one number for each of {len(classes)} classes")
    prior = np.array([non_negative("each class_prior", share) for share in class_prior])
    if not prior.any():
        raise InputError("class_prior must be above 0 for some class")
    return np.asarray(prior / prior.sum())
