"""The option `class_weight`."""

import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from priory.data.labels import Classes
from priory.data.options import non_negative
from priory.errors import InputError
from priory.kernels.arrays import Floats


def log_class_weights(class_weight: Any, classes: Classes, totals: Floats) -> Floats:
    """Weighing a class's rows by w multiplies its odds by w, and changes nothing else."""
    if class_weight is None:
        return np.zeros(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(-np.log((totals / totals.sum()).clip(1e-12)))
    if not isinstance(class_weight, Mapping):
        raise InputError(f'class_weight must be "balanced" or a dict, not {class_weight!r}')
    known = classes.tolist()
    class_weight = _by_class(class_weight, known)
    weights = [non_negative("each class_weight", class_weight.get(label, 1)) for label in known]
    if not any(weights):
        raise InputError("class_weight must be above 0 for some class")
    return np.asarray(np.log(np.clip(weights, 1e-300, None)))


def _by_class(given: Mapping[Any, Any], known: list[Any]) -> Mapping[Any, Any]:
    """A fold may lack a class, so an extra key is a typo only beside a gap."""
    unknown = [label for label in given if label not in known]
    if not unknown or all(label in given for label in known):
        return given
    message = f"class_weight names {unknown[0]!r}, which is not among the classes"
    # For probabilities, `cross_val_predict` numbers the classes in their sorted order.
    are_numbered = all(type(label) is int and 0 <= label < len(given) for label in known)
    if are_numbered and len(set(map(type, given))) == 1:
        return dict(enumerate(given[label] for label in sorted(given)))
    if isinstance(unknown[0], str) != isinstance(known[0], str):
        raise InputError(f"{message}; under cross_val_predict, it must name every class")
    spelled = {str(label).casefold(): label for label in known if isinstance(label, str)}
    if near := get_close_matches(str(unknown[0]).casefold(), spelled, 1, 0.8):
        raise InputError(f"{message}; did you mean {spelled[near[0]]!r}?")
    warnings.warn(message, stacklevel=2)
    return given
