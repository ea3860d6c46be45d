import json
from typing import Annotated

from typer import Option

from priory.cli.answering import Cost, costs_of
from priory.cli.options import FileOptions, Label, TrainingOptions, grouped
from priory.cli.subject import First, Folds, Second, is_model, labeled_file, saved_model


@grouped
def evaluate(
    first: First,
    second: Second = None,
    label: Label = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    folds: Folds = 5,
    cost: Cost = None,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Score a model on a labeled file, or cross-validate on one.

    Gives accuracy, ROC AUC, precision and recall by class and by cut-off, the confusion matrix,
    and the accuracy at each --min-confidence. It says if the model is no better than guessing.

    \b
    priory evaluate topics.priory test.csv
    priory evaluate tickets.csv --label topic --json
    """
    from priory.cli import findings, steps
    from priory.io.files.messages import counted
    from priory.report import terminal
    from priory.report.evaluation_tables import show_evaluation
    from priory.report.tag_report import show_tag_evaluation
    from priory.report.training_summary import show_expectations
    from priory.workflow.evaluation import cross_validate, expectation_of, seen_before
    from priory.workflow.tag_evaluation import cross_validate_tags
    from priory.workflow.training import train

    if second is not None or is_model(first):
        model = saved_model(first, training)
        file = labeled_file(second, model, label, reading)
        scores, how = findings.scored(model, file, costs=costs_of(model, cost)), ""
        expected = None
        terminal.show_notes(filter(None, [seen_before(model, scores)]))
    else:
        file = steps.open_to_train(first, label, training, reading)
        with steps.learning(file, training, "Cross-validating") as source:
            steps.require_labels(file, source)
            expected = train(source, recipe := steps.recipe(file, training)).assessed
            costs = costs_of(expected, cost)
            if source.form is None:
                scores = cross_validate(source, recipe, folds, costs)
            else:
                scores = cross_validate_tags(source, recipe, folds)
        how = f", each held out in one of {min(folds, scores.n_rows)} folds"
        how += f" (a sample of {source.n_labeled:,})" * (
            source.sample().table.n_rows < source.n_rows and scores.n_rows < source.n_labeled
        )
    if as_json:
        print(json.dumps(scores.to_dict() | expectation_of(expected), default=str, allow_nan=False))
        return
    rows = counted(scores.n_rows, "labeled row")
    terminal.out.say((terminal.clipped(file.name, 200), "bold"), f": {rows}{how}\n")
    if expected is not None and expectation_of(expected):
        show_expectations(terminal.out, expected)
        terminal.out.say("The scores below are of the held-out labels themselves.\n", style="dim")
    (show_tag_evaluation if file.tags else show_evaluation)(terminal.out, scores)
