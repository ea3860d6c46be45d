from pathlib import Path
from typing import Annotated

from typer import Option

from priory.cli.options import File, FileOptions, Label, Scheduler, TrainingOptions, grouped
from priory.errors import InputError

Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="MODEL", help="Where to save it.  [default: FILE.priory]"),
]


@grouped
def train(
    path: File,
    label: Label = None,
    output: Output = None,
    scheduler: Scheduler = None,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Train a model on a file and save it.

    Rows with a blank label count as unlabeled, and are learned from too.

    \b
    priory train tickets.csv --label topic -o topics.priory
    priory train "logs/*.parquet" --label status --model naive -o status.priory
    """
    from priory.cli import steps
    from priory.io.files.formats import format_by_extension
    from priory.io.files.output import check_place
    from priory.model.storage.files import save
    from priory.report import terminal
    from priory.report.training_summary import show_training

    file = steps.open_to_train(path, label, training, reading)
    output = output or steps.beside(file, ".priory")
    check_place(output)
    inputs = {part.origin.path.resolve() for part in file.parts}
    if output == "-" or format_by_extension(output) or Path(output).resolve() in inputs:
        raise InputError(f"{output} is no name for a model; -o takes one such as model.priory")
    fitted, source = steps.trained(file, training, scheduler)
    with steps.working("Testing on other rows"):
        model = fitted.complete
    show_training(terminal.out, file, source, model)
    save(model, output)
    terminal.out.say("Saved ", (terminal.visible(output), "bold"))
