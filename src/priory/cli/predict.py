from typing import Annotated

from typer import Option

from priory.cli.answering import AnswerOptions
from priory.cli.options import Encoder, File, FileOptions, ModelFile, grouped

Output = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        show_default="standard output",
        help="Where to write; the extension sets the format.",
    ),
]


@grouped
def predict(
    model_path: ModelFile,
    path: File,
    output: Output = "-",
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
    from priory.cli.guesses import Guesser
    from priory.io.files import check_output
    from priory.model.storage.files import load
    from priory.report import terminal

    model = load(model_path, encoder)
    file = steps.open_to_predict(path, model, reading)
    check_output(output, file)
    guesser = Guesser(model, file, answering)
    steps.deliver(output, steps.answered(file, "Predicting", guesser.predicted), file)
    terminal.show_notes([*file.notes, *guesser.tally.changes])
    if output != "-":
        guesser.tally.show(terminal.out, "Predicted")
        terminal.out.say("Wrote ", (terminal.visible(output), "bold"))
    else:
        guesser.tally.show_left(terminal.err)
