"""The options of `fill` and `predict` that decide which answer a row gets, if any."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from priory.errors import InputError

if TYPE_CHECKING:
    from priory.kernels.arrays import Floats
    from priory.model.model import Model

Cost = Annotated[
    list[str] | None,
    Option(metavar="CLASS=N", help="Missing this class costs N times as much as missing another."),
]


@dataclass(frozen=True)
class AnswerOptions:
    accuracy: Annotated[
        float | None,
        Option(min=0, max=1, metavar="P", help="Answer as many rows as can be answered this well."),
    ] = None
    min_confidence: Annotated[
        float, Option(min=0, max=1, metavar="P", help="Leave rows blank below this confidence.")
    ] = 0
    cost: Cost = None
    proba: Annotated[
        bool, Option("--proba", help="Add a column with each class's probability.")
    ] = False


def costs_of(model: "Model", given: list[str] | None) -> "Floats | None":
    """What missing each class costs."""
    import numpy as np

    from priory.model.evidence import class_named

    if given and model.tagging is not None:
        raise InputError("--cost is for one label a row; for tags, decide by --proba")
    costs = np.ones(len(model.classes))
    for pair in given or ():
        name, _, amount = pair.rpartition("=")
        try:
            cost = float(amount)
        except ValueError:
            cost = 0
        if not name or not 0 < cost < np.inf:
            raise InputError(f"--cost takes CLASS=N with N above 0, such as fraud=20, not {pair!r}")
        costs[class_named(model, name)] = cost
    return costs if given else None
