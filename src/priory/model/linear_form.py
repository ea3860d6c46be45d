"""A model's scores as weights times the columns, less a bias."""

from typing import NamedTuple

import numpy as np

from priory.errors import InputError
from priory.kernels.arrays import Floats
from priory.likelihoods.linear import Linear
from priory.model.model import Model


class LinearForm(NamedTuple):
    """With two classes, the second wins where `weights @ x - bias > 0`, by those log-odds.

    With more, `weights` has a row and `bias` an entry for each class, and the largest wins.
    """

    weights: Floats
    bias: Floats | float


def linear_form(model: Model) -> LinearForm:
    weights, bias = np.zeros((len(model.classes), len(model.schema))), -model.bias
    for scorer in model.scorers:
        name = model.schema.name(scorer.view.columns[0])
        if not isinstance(scorer, Linear) or scorer.view.words is not None:
            raise InputError(
                f"the likelihood of column {name!r} is not linear in it; only bernoulli, "
                "multinomial, complement and poisson are"
            )
        if scorer.barrier is not None:
            raise InputError("a zero probability makes a weight infinite; use an alpha above 0")
        weights[:, scorer.view.columns] += scorer.dense_weights().T
        if scorer.intercept is not None:
            bias = bias - scorer.intercept
    if len(bias) == 2:
        return LinearForm(weights[1] - weights[0], float(bias[1] - bias[0]))
    return LinearForm(weights, bias)
