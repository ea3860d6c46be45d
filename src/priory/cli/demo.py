import shlex
from pathlib import Path

import typer

_LABELED_SHARE = 0.05


def demo() -> None:
    """See `fill` at work on handwritten digits.

    Writes scikit-learn's digits to a CSV file in a temporary folder, with 95% of the labels blank.
    Then runs `priory fill` on it, and scores the result against the hidden labels.
    """
    import tempfile

    import numpy as np
    import polars as pl
    from sklearn.datasets import load_digits

    from priory.cli import run
    from priory.report.terminal import out

    digits = load_digits()
    truth = pl.Series("digit", digits.target)
    hidden = np.random.default_rng(0).permutation(len(truth))[round(_LABELED_SHARE * len(truth)) :]
    pixels = pl.DataFrame(digits.data.astype(int), schema=list(digits.feature_names), orient="row")
    folder = Path(tempfile.mkdtemp(prefix="priory-"))
    path, filled = folder / "digits.csv", folder / "digits-filled.csv"
    pixels.with_columns(truth.clone().scatter(hidden, None)).write_csv(path)

    command = ["fill", str(path), "--label", "digit"]
    out.say(
        f"Here are {len(truth):,} handwritten digits, of which {len(hidden):,} have no label.\n"
    )
    out.say(f"$ priory {shlex.join(command)}", style="bold cyan")
    if status := run(command):
        raise typer.Exit(status)
    right = int((pl.read_csv(filled, infer_schema_length=None)["digit"] == truth)[hidden].sum())
    out.say(
        "\nAgainst the hidden labels: ",
        (f"{right / len(hidden):.1%} right", "bold green"),
        f" ({right:,} of {len(hidden):,}).",
    )
    out.say("Now try your own file: priory fill FILE --label COLUMN")
    out.say("Or label these rows in your browser, and watch the model learn:")
    out.say(shlex.join(["priory", "label", *command[1:]]), style="bold cyan")
