"""`priory experiment`."""

from itertools import count
from typing import Annotated, Any, Literal

from typer import Option

from priory.errors import InputError

_SWEEP = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def _count(least: int, text: str) -> Any:
    return Option(min=least, metavar="N", help=text)


def _share(text: str) -> Any:
    return Option(min=0, max=1, metavar="P", help=text)


def experiment(
    source: Annotated[
        Literal["naive", "chain"],
        Option(help="Where rows come from. In the chain, each bit is the last one xor the class."),
    ] = "naive",
    features: Annotated[int, _count(1, "Boolean columns.")] = 5,
    rows: Annotated[int, _count(1, "Training rows.")] = 100,
    hidden: Annotated[float, _share("The chance that a training label is hidden.")] = 0.8,
    test_rows: Annotated[int, _count(1, "Test rows.")] = 1000,
    repeats: Annotated[int, _count(2, "Draws to average over.")] = 100,
    p: Annotated[float | None, _share("P(y = 1).  [default: 1/2; 2/3 for the chain]")] = None,
    p0: Annotated[float | None, _share("P(x = 1 | y = 0).  [default: 0.33]")] = None,
    p1: Annotated[float | None, _share("P(x = 1 | y = 1).  [default: 0.67]")] = None,
    tol: Annotated[
        float, Option(min=0, metavar="X", help="EM stops when no parameter moves this much.")
    ] = 1e-4,
    seed: Annotated[int, _count(0, "The seed of the draws.")] = 0,
    sweep: Annotated[
        str | None,
        Option(metavar="PLOT", help="Vary --hidden from 0 to 0.95, and plot to a PNG, SVG or PDF."),
    ] = None,
) -> None:
    """Compare naive Bayes on the labeled rows with EM on all rows, on generated data."""
    from priory.report.experiment_plot import plot_format, plot_sweep
    from priory.report.terminal import out, progress, table
    from priory.textbook import compare, naive_source, xor_chain
    from priory.textbook.experiment import bayes_error_of_alike_columns, mean_and_error

    if source == "naive":
        chances = 0.5 if p is None else p, 0.33 if p0 is None else p0, 0.67 if p1 is None else p1
        tables = naive_source(features, *chances)
        bayes_error = bayes_error_of_alike_columns(features, *chances)
    elif p0 is None and p1 is None:
        tables = xor_chain(features) if p is None else xor_chain(features, p)
        bayes_error = float(tables.bayes_error())
    else:
        raise InputError("--p0 and --p1 belong to the naive source; the chain takes only --p")
    if sweep is not None:
        plot_format(sweep)

    shares, done = (hidden,) if sweep is None else _SWEEP, count(1)
    with progress("Repeating") as update:

        def advance() -> None:
            update("Repeating", next(done) / (repeats * len(shares)))

        found = [
            compare(tables, rows, share, test_rows, repeats, tol, seed, advance) for share in shares
        ]
    panels = {
        "Training error": [mean_and_error(comparison.training) for comparison in found],
        "Test error": [mean_and_error(comparison.test) for comparison in found],
    }

    out.say(
        f"The {source} source, {features:,} features, {rows:,} training rows, {test_rows:,} test "
        f"rows. Mean ± standard error of {repeats:,} repeats."
    )
    for title, results in panels.items():
        lines = [
            [f"{100 * share:g}%", *map("{:.4f} ± {:.4f}".format, *result)]
            for share, result in zip(shares, results, strict=True)
        ]
        out.say(f"\n{title}", style="bold")
        out.print(table(["hidden", "maxlike", "em", "em - maxlike"], lines, right=range(4)))
    out.say(f"\nBayes error: {bayes_error:.3f}")
    if sweep is not None:
        plot_sweep(sweep, shares, panels, bayes_error)
        out.say(f"Plotted in {sweep}")
