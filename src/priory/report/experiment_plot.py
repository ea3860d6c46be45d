"""A plot of the experiment's errors against the share of hidden labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from priory.errors import InputError
from priory.io.atomic import replacing
from priory.kernels.arrays import Floats

_FORMATS = ("png", "svg", "pdf")


def plot_format(path: str) -> str:
    """Refuses at once what would otherwise fail after the whole sweep."""
    from importlib.util import find_spec

    if (suffix := Path(path).suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"the plot's name must end in .png, .svg or .pdf, not {path!r}")
    if find_spec("matplotlib") is None:
        raise InputError("plots need matplotlib; install priory with its extra [report]")
    return suffix


def plot_sweep(
    path: str,
    shares: Sequence[float],
    panels: Mapping[str, Sequence[tuple[Floats, Floats]]],
    bayes_error: float,
) -> None:
    """A panel for each title, from each share's means and standard errors of the two learners."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), dpi=150, layout="constrained")
    grid = figure.subplots(1, len(panels), sharey=True)
    for axes, (title, results) in zip(grid, panels.items(), strict=True):
        means, errors = np.transpose(results, (1, 2, 0))
        for learner, mean, error in zip(("maxlike", "em"), means, errors, strict=False):
            axes.plot(shares, mean, marker="o", markersize=3, label=learner)
            axes.fill_between(shares, mean - error, mean + error, alpha=0.2, linewidth=0)
        axes.axhline(bayes_error, color="gray", linestyle="--", label="Bayes error")
        axes.set(title=title, xlabel="share of labels hidden")
        axes.spines[["top", "right"]].set_visible(False)
    grid[0].set_ylabel("mean ± standard error")
    grid[0].legend(frameon=False)
    with replacing(path) as temporary:
        figure.savefig(temporary, format=plot_format(path))
