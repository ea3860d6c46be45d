from typing import Annotated

from typer import Option

from priory.cli.answering import AnswerOptions
from priory.cli.options import Encoder, File, FileOptions, Into, ModelFile, grouped
from priory.errors import InputError

Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        show_default="standard output, or a new table",
        help="Where to write; the extension sets the format.",
    ),
]


@grouped
def predict(
    model_path: ModelFile,
    path: File,
    output: Output = None,
    into: Into = None,
    encoder: Encoder = None,
    *,
    answering: AnswerOptions,
    reading: FileOptions,
) -> None:
    """Add a prediction and its confidence to each row.

    Columns are matched by name, in any order and letter case. Others are passed through.

    \b
    priory predict topics.priory new.csv -o sorted.csv
    cat new.csv | priory predict topics.priory - --proba > sorted.csv
    """
    from priory.cli import steps
    from priory.cli.destination import Destination
    from priory.cli.tag_guesses import guesser_for
    from priory.model.storage.files import load
    from priory.report import terminal

    model = load(model_path, encoder)
    file = steps.open_to_predict(path, model, reading)
    to = Destination(output, into, path, file, "predicted")
    if in_place := to.is_source:
        to.check(file)
        if (label := model.training.label) is None:
            raise InputError("the model knows no label column; name a new table with --into")
        file = steps.open_to_predict(path, model, reading, label, adds_label=True)
    output = to.check(file)
    guesser = guesser_for(model, file, answering)
    answer = guesser.filled if in_place else guesser.predicted
    to.deliver(steps.answered(file, "Predicting", answer), file)
    terminal.show_notes([*file.notes, *guesser.notes, *guesser.tally.changes])
    if output != "-":
        guesser.tally.show(terminal.out, "Predicted")
        to.announce(file)
    else:
        guesser.tally.show_left(terminal.err)
