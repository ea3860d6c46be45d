from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from priory.cli.options import FileOptions, Label, TrainingOptions, grouped
from priory.cli.subject import First, Folds, Second, is_model, labeled_file, saved_model
from priory.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from priory.data.table import Table
    from priory.io.files import DataFile
    from priory.model.model import Model
    from priory.workflow.tag_scores import TagEvaluation

Output = Annotated[
    str | None,
    Option("--output", "-o", metavar="PAGE", help="Where to write.  [default: FILE-report.html]"),
]


@grouped
def report(
    first: First,
    second: Second = None,
    label: Label = None,
    output: Output = None,
    folds: Folds = 5,
    *,
    training: TrainingOptions,
    reading: FileOptions,
) -> None:
    """Write one HTML page about a model and its rows.

    It says in plain words how far to trust the model, where it goes wrong, what it relies on,
    and which rows to check. It needs no network.

    \b
    priory report tickets.csv --label topic -o report.html
    priory report topics.priory test.csv
    """
    import polars as pl

    from priory.cli import findings, steps
    from priory.report import terminal
    from priory.report.contents import ROWS_TO_CHECK, Contents
    from priory.report.page import write_page
    from priory.report.row_listing import telling_first
    from priory.report.verdict import verdict
    from priory.report.wording import shortened
    from priory.workflow.audit import audit, verdicts
    from priory.workflow.tag_evaluation import cross_validate_tags

    if second is not None or is_model(first):
        model = saved_model(first, training)
        file = labeled_file(second, model, label, reading)
        output = _page_name(output, file)
        found: list[pl.DataFrame] = []
        scores = findings.scored(model, file, lambda *rows: found.append(verdicts(model, *rows)))
        doubted = pl.concat(found).sort("probability", maintain_order=True)
        if model.tagging is not None:
            _report_tags(
                output, file, model, scores, doubted, findings.sample_of(file, model), False
            )
            return
        with steps.working("Weighing the evidence"):
            contents = Contents.tested(model, scores, findings.sample_of(file, model), doubted)
        terminal.show_notes(filter(None, [contents.warning]))
    else:
        file = steps.open_to_train(first, label, training, reading)
        output = _page_name(output, file)
        with steps.learning(file, training, "Cross-validating") as source:
            steps.require_labels(file, source)
            recipe = steps.recipe(file, training)
            if source.form is None:
                contents = Contents.cross_validated(source, recipe, folds)
            else:
                model, scores = recipe(source), cross_validate_tags(source, recipe, folds)
                doubted = audit(source, recipe)
        if source.form is not None:
            _report_tags(output, file, model, scores, doubted, source.sample().table, True)
            return
    order = telling_first(file, contents.model.schema, contents.overview.columns.rows())
    cells = findings.cells_at(file, contents.doubted["row"][:ROWS_TO_CHECK])[order]
    write_page(output, contents, cells, Path(file.name).name or file.name)
    terminal.out.say(verdict(contents.scores, partial(shortened, width=40)).topic)
    terminal.out.say("Wrote ", (terminal.visible(output), "bold"))


def _report_tags(
    output: str,
    file: "DataFile",
    model: "Model",
    scores: "TagEvaluation",
    doubted: "pl.DataFrame",
    rows: "Table",
    held_out: bool,
) -> None:
    from priory.cli import findings
    from priory.report import tag_report, terminal
    from priory.report.contents import ROWS_TO_CHECK
    from priory.report.overview import Overview
    from priory.report.row_listing import telling_first
    from priory.workflow.evaluation import seen_before

    overview, warning = Overview.of(model, rows), None if held_out else seen_before(model, scores)
    order = telling_first(file, model.schema, overview.columns.rows())
    cells = findings.cells_at(file, doubted["row"][:ROWS_TO_CHECK])[order]
    title = Path(file.name).name or file.name
    tag_report.write_tag_page(
        output, title, model, scores, overview, doubted, cells, warning, held_out
    )
    terminal.show_notes(filter(None, [warning]))
    terminal.out.say(tag_report.verdict(scores))
    terminal.out.say("Wrote ", (terminal.visible(output), "bold"))


def _page_name(output: str | None, file: "DataFile") -> str:
    from priory.cli import findings, steps
    from priory.io.files.output import check_place

    output = output or steps.beside(file, "-report.html")
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output} is no name for a page; -o takes one such as report.html")
    check_place(output)
    findings.check_apart(output, file)
    return output
