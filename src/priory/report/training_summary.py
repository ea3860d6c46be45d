"""The summary of training: the columns' types, the labels, and the expected accuracy."""

from collections.abc import Sequence

import numpy as np

from priory.data.schema import Kind, Schema
from priory.data.source import MemorySource, Source
from priory.io.files import DataFile
from priory.io.files.messages import counted
from priory.kernels.arrays import Ints
from priory.model.model import Model
from priory.report.terminal import SafeConsole, clipped, show_notes, table, visible

_KINDS = {
    Kind.NUMBER: "numbers",
    Kind.CATEGORY: "categories",
    Kind.DATE: "dates",
    Kind.TEXT: "text",
    Kind.VECTOR: "vectors",
}
_MOST_NAMES, _MOST_CLASSES = 40, 10
_FEW_LABELS_A_CLASS, _SHORT_TEXT_BYTES = 100, 400


def class_counts(classes: Sequence[object], counts: Ints, as_shares: bool = False) -> str:
    """The commonest classes first.

    >>> class_counts(["ham", "spam"], np.array([2, 1200]))
    'spam (1,200), ham (2)'
    """
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    amounts = [f"{n / counts.sum():.0%}" if as_shares else f"{n:,}" for n in counts.tolist()]
    shown = [f"{clipped(classes[at], 40)} ({amounts[at]})" for at in order[:_MOST_CLASSES]]
    return ", ".join(shown) + _more(len(order) - len(shown))


def show_training(console: SafeConsole, file: DataFile, source: Source, model: Model) -> None:
    labels = source.labels if isinstance(source, MemorySource) else source.sample().labels
    counts = labels.class_rows()
    sizes = f"{counted(source.n_rows, 'row')}, {source.n_labeled:,} labeled"
    console.say((clipped(file.name, 200), "bold"), f": {sizes}")
    classes = class_counts(
        source.classes.tolist(), counts, counts.sum() < source.n_labeled and not source.form
    )
    if named := [c for c, n in zip(source.classes.tolist(), counts, strict=True) if not n]:
        shown = ", ".join(clipped(name, 40) for name in named[:_MOST_CLASSES])
        classes += f"{'; ' * bool(classes)}by name only: {shown}{_more(len(named[_MOST_CLASSES:]))}"
    lines = [
        ("tags" if source.form else "label", f"{file.label}: {classes}"),
        *_columns(file, model.schema),
    ]
    console.print(table(["", ""], [(f"  {what}", which) for what, which in lines]))
    if len(counts) == 1 and not source.form:
        show_notes(["Every label is the same, so every row will get it. Label some of each class."])
    elif named and source.n_labeled < 2:
        console.say(
            ("Accuracy is unknown", "bold"),
            ": the guesses rest on the names alone. To find out, label some rows (priory suggest).",
        )
    else:
        show_expectations(console, model, counts.max() / max(counts.sum(), 1))


def could_use_an_encoder(source: Source, model: Model) -> bool:
    """Few labels of short texts show too few of the words."""
    schema = source.schema
    if model.kind != "auto" or model.options.get("encoder") or len(schema.of_kind(Kind.VECTOR)):
        return False
    is_few = source.n_labeled < _FEW_LABELS_A_CLASS * len(source.classes)
    return is_few and 0 < source.sample().table.text_bytes < _SHORT_TEXT_BYTES


def show_expectations(console: SafeConsole, model: Model, baseline: float | None = None) -> None:
    """The expected accuracy, which rows it is about, and what was found about them."""
    if (tagging := model.tagging) and tagging.f1_interval and model.assessment:
        best, rest = _percents(tagging.expected_f1 or 0, *tagging.f1_interval)
        console.say(
            (f"Expected F1 {best}", "bold"), visible(f" {rest} on {model.assessment.scope}.")
        )
        show_notes(model.assessment.notes)
    accuracy, interval = model.training.expected_accuracy, model.training.accuracy_interval
    if accuracy is None or interval is None or (assessment := model.assessment) is None:
        return
    best, rest = _percents(accuracy, *interval)
    alone = "" if baseline is None else f"; the commonest class has {baseline:.0%} of the labels"
    console.say(
        (f"Expected accuracy {best}", "bold"), visible(f" {rest} on {assessment.scope}{alone}.")
    )
    for rows, *figures in assessment.outlooks:
        console.say(visible(f"On {rows}, expect {' '.join(_percents(*figures))}."))
    show_notes(assessment.notes)


def _percents(accuracy: float, low: float, high: float) -> tuple[str, str]:
    digits = 1 if high - low < 0.05 else 0
    return f"{accuracy:.{digits}%}", f"({low:.{digits}%} to {high:.{digits}%})"


def _columns(file: DataFile, schema: Schema) -> list[tuple[str, str]]:
    def names(kind: Kind) -> list[str]:
        return [schema.name(column) for column in schema.of_kind(kind)]

    if schema.sparse:
        return [("numbers", f"sparse, with indices up to {len(schema) - 1:,}")]
    groups = {title: names(kind) for kind, title in _KINDS.items()}
    groups["ids, unused"] = names(Kind.IGNORE)
    groups["empty, unused"] = file.empty
    groups["ignored"] = [name for name, kind in file.types.items() if kind == "ignore"]
    return [(title, _listed(columns)) for title, columns in groups.items() if columns]


def _listed(names: Sequence[str]) -> str:
    shown = names if len(names) <= _MOST_NAMES else names[:5]
    return ", ".join(shown) + _more(len(names) - len(shown))


def _more(count: int) -> str:
    return f" and {count:,} more" if count else ""
