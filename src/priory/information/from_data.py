"""Mutual information between columns of any values, by the code that structure search uses."""

from typing import Any

import numpy as np

from priory.data.labels import encode_labels, encode_weights
from priory.errors import InputError
from priory.information.dependence import pair_information
from priory.kernels.arrays import Codes


def mutual_information(a: Any, b: Any, *, sample_weight: Any = None) -> float:
    """The bits that `a` and `b` tell about each other, at their frequencies in the data.

    Parameters
    ----------
    a, b : array-like of shape (n_rows,) or (n_rows, n_columns)
        Discrete values. Several columns count as one variable. Rows with None, NaN or null are
        skipped.
    sample_weight : array-like of shape (n_rows,), optional

    Returns
    -------
    float

    Examples
    --------
    >>> mutual_information(["rain", "rain", "sun", "sun"], [1, 1, 0, 0])
    1.0
    """
    return _information([_coded(a), _coded(b)], sample_weight)


def conditional_mutual_information(
    a: Any, b: Any, given: Any, *, sample_weight: Any = None
) -> float:
    """The bits that `a` and `b` still tell about each other once `given` is known.

    Parameters
    ----------
    a, b, given : array-like of shape (n_rows,) or (n_rows, n_columns)
        As in `mutual_information`.
    sample_weight : array-like of shape (n_rows,), optional

    Returns
    -------
    float

    Examples
    --------
    >>> conditional_mutual_information([0, 0, 1, 1], [0, 1, 0, 1], given=[0, 1, 1, 0])
    1.0
    """
    return _information([_coded(a), _coded(b), _coded(given)], sample_weight)


def _information(variables: list[Codes], sample_weight: Any) -> float:
    lengths = [len(codes) for codes in variables]
    if len(set(lengths)) > 1:
        raise InputError(f"the variables must have the same number of rows, not {lengths}")
    codes = np.column_stack(variables[:2])
    given = variables[2] if len(variables) == 3 else np.zeros(len(codes), np.int32)
    weights = encode_weights(sample_weight, len(codes))
    found = pair_information(codes, [c.max(initial=0) + 1 for c in variables[:2]], given, weights)
    if not found.weight[0, 1]:
        raise InputError("no row has a value for every variable")
    return float(found.bits[0, 1])


def _coded(variable: Any) -> Codes:
    cells = variable if hasattr(variable, "shape") else np.asarray(variable, object)
    if len(cells.shape) != 2:
        return encode_labels(cells)[1]
    together = np.zeros(cells.shape[0], np.int32)
    for column in np.asarray(cells).T:
        values, codes = encode_labels(column)
        combined = together.astype(np.int64) * len(values) + codes
        known = (together >= 0) & (codes >= 0)
        together[known], together[~known] = encode_labels(combined[known])[1], -1
    return together
