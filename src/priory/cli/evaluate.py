import json
from typing import TYPE_CHECKING, Annotated

from typer import Option

from priory.cli.options import FileOptions, Label, TrainingOptions, grouped
from priory.cli.subject import First, Second, is_model, labeled_file, saved_model
from priory.errors import InputError

if TYPE_CHECKING:
    from priory.data.files import DataFile
    from priory.learn.evaluation import Evaluation
    from priory.model.model import Model


@grouped
def evaluate(
    first: First,
    second: Second = None,
    label: Label = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    folds: Annotated[int, Option(min=2, metavar="N", help="Folds of cross-validation.")] = 5,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Score a model on a labeled file, or cross-validate on one.

    Gives accuracy, log loss, calibration error, precision and recall for each class, the
    confusion matrix, and the accuracy at each --min-confidence.

    \b
    priory evaluate topics.priory test.csv
    priory evaluate tickets.csv --label topic --json
    """
    from priory.cli import steps
    from priory.data.files.rows import counted
    from priory.learn.evaluation import cross_validate
    from priory.report import terminal
    from priory.report.scores import show_evaluation

    if second is not None or is_model(first):
        model = saved_model(first, training)
        file = labeled_file(second, model, label, reading)
        scores, how = scored(model, file, training.jobs), ""
    else:
        file = steps.open_to_train(first, label, training, reading)
        with steps.learning(file, training, "Cross-validating") as source:
            steps.require_labels(file, source)
            scores = cross_validate(source, steps.learner(file, training), folds, training.seed)
        how = f", each held out in one of {min(folds, scores.n_rows)} folds"
        how += f" (a sample of {source.n_labeled:,})" * (scores.n_rows < source.n_labeled)
    if as_json:
        print(json.dumps(scores.to_dict(), default=str, allow_nan=False))
        return
    rows = counted(scores.n_rows, "labeled row")
    terminal.out.say((terminal.clipped(file.name, 200), "bold"), f": {rows}{how}\n")
    show_evaluation(terminal.out, scores)


def scored(model: "Model", file: "DataFile", n_jobs: int | None) -> "Evaluation":
    """The model's scores on the file, a batch at a time."""
    from priory.cli import steps
    from priory.kernels.threads import jobs
    from priory.learn import evaluation
    from priory.report.terminal import show_notes

    total = None
    with steps.working("Scoring") as update, jobs(n_jobs):
        for batch in file.batches(quick=True):
            if part := evaluation.evaluate(model, steps.table_of(batch, model), batch.labels):
                total = total + part if total else part
            update("Scoring", file.done)
    show_notes(file.notes)
    if total is None:
        raise InputError(f"no row of {file.name} has a label in {file.label!r} to compare with")
    if total.unknown:
        names = ", ".join(sorted(map(repr, total.unknown))[:5])
        show_notes([f"The model has no class for labels such as {names}; they count as mistakes."])
    return total
