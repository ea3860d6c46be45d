"""Labels that were typed into some rows from `suggest` or `audit`, merged into their file."""

from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from priory.data.typer.spellings import value_key
from priory.errors import InputError
from priory.io.files.cells import unnamed
from priory.io.files.datafile import DataFile
from priory.io.files.fill_marks import bare
from priory.io.files.messages import quoted
from priory.io.files.row_matching import candidates

GONE = "the row has changed or is gone"
UNCLEAR = "several rows are alike"
CONFLICT = "the row has been given another label"


def before_column(label: str) -> str:
    """Where `audit` repeats a label, so that an answer can be told from a stale copy."""
    return f"{label}_before"


@dataclass
class Merge:
    """`given` maps the file's rows to labels. `refused` has the answers' rows, by the reason."""

    given: dict[int, str] = field(default_factory=dict)
    n_present: int = 0
    refused: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))


def merge_of(file: DataFile, answers: DataFile) -> Merge:
    """A three-way merge: an answer replaces only a blank, a guess or the label it corrects."""
    own, typed = file.whole(), answers.whole()
    assert own.labels is not None and typed.labels is not None and file.label and answers.label
    if own.cells[file.label].dtype.is_nested() or typed.cells[answers.label].dtype.is_nested():
        raise InputError("merge needs tags as text, such as a, b; these are saved as lists")
    spelled = _Spelling(bare(own.cells[file.label]))
    now = bare(own.cells[file.label]).set(unnamed(own.labels).is_null(), None)
    new = list(
        map(spelled, bare(typed.cells[answers.label]).set(unnamed(typed.labels).is_null(), None))
    )
    before: list[str | None] = [None] * len(new)
    if (column := answers.names.get(before_column(answers.label))) is not None:
        before = list(map(spelled, bare(typed.cells[column])))
    merge, claimed = Merge(), set[int]()
    places = _places(file, answers)
    # Rows that have not moved go first, so that no twin takes their place.
    for at in sorted(range(len(new)), key=lambda at: places[at][0] not in places[at][1]):
        number, rows, exact = places[at]
        if (answer := new[at]) is None or answer == before[at]:
            continue
        free = [row for row in rows if row not in claimed]
        if number in free and spelled(now[number]) in (answer, before[at]):
            free = [number]
        present = next((row for row in free if spelled(now[row]) == answer), None)
        fits = (row for label in (before[at], None) for row in free if spelled(now[row]) == label)
        if len(free) > 1 and not exact:
            merge.refused[UNCLEAR].append(at)
        elif present is not None:
            claimed.add(present)
            merge.n_present += 1
        elif (row := next(fits, None)) is not None:
            claimed.add(row)
            merge.given[row] = answer
        else:
            merge.refused[CONFLICT if rows else GONE].append(at)
    return merge


def _places(file: DataFile, answers: DataFile) -> list[tuple[int, list[int], bool]]:
    """For each answer: the row that it was, the rows that it may be, and if they are its equals."""
    left_out = {file.label, *file.marks.columns}
    pairs = {
        name: match
        for name in file.columns
        if name not in left_out and (match := answers.names.get(name)) is not None
    }
    if not pairs or 2 * len(pairs) < len(set(file.columns) - left_out):
        raise InputError(
            f"{answers.title} lacks the columns of {file.title}, which tell its rows apart"
        )
    typed, own = answers.whole().cells, file.whole().cells
    found = candidates(
        pl.DataFrame([typed[name] for name in pairs.values()]),
        pl.DataFrame([own[name] for name in pairs]),
    )
    # If the file has a column `row` of its own, the numbers are in `row_2`.
    names = [n for n in answers.columns if n.startswith("row") and n not in pairs.values()]
    numbers = bare(typed[names[0]]).cast(pl.Int64, strict=False) if names else [0] * typed.height
    return [((n or 0) - 1, *each) for n, each in zip(numbers, found, strict=True)]


class _Spelling:
    """A label as the file spells it: Billing as billing, and 7 as 007, if only one is like it."""

    def __init__(self, labels: pl.Series) -> None:
        self._known = set(labels.drop_nulls().unique())
        self._alike = defaultdict(list)
        for label in self._known:
            self._alike[self._key(label)].append(label)

    def _key(self, label: str) -> str | float:
        try:
            return float(label.replace(",", "."))
        except ValueError:
            return value_key(label).casefold()

    def __call__(self, label: str | None) -> str | None:
        if label is None or label in self._known:
            return label
        alike = self._alike.get(self._key(label), [])
        return alike[0] if len(alike) == 1 else label


def with_labels(file: DataFile, given: dict[int, str]) -> pl.DataFrame:
    """The file's cells with these labels. An answer is no guess, so it loses the marks of one."""
    assert file.label
    cells, rows = file.whole().cells.to_dict(), list(given)
    old = unnamed(cells[file.label])
    old = old.cast(pl.String) if old.dtype in (pl.Enum, pl.Categorical) else old
    text = bare(old)
    examples = {text[row]: row for row in text.arg_unique()}
    new = [label for label in dict.fromkeys(given.values()) if label not in examples]
    choices = pl.concat([old, *(_as_cell(label, old.dtype, file) for label in new)])
    examples |= {label: len(old) + at for at, label in enumerate(new)}
    places = pl.int_range(len(old), eager=True)
    taken = places.clone().scatter(rows, [examples[label] for label in given.values()])
    cells[file.label] = choices.gather(taken)
    for name in filter(None, (file.marks.confidence, file.marks.mark, file.marks.record)):
        if name in file.marks.columns:
            cells[name] = cells[name].gather(places.clone().scatter(rows, None))
    return pl.DataFrame(cells)


def _as_cell(label: str, dtype: pl.DataType, file: DataFile) -> pl.Series:
    cell = pl.Series("cell", [label])
    if dtype == pl.Boolean:
        cell = pl.Series("cell", [{"true": True, "false": False}.get(label.lower())], pl.Boolean)
    if (cell := cell.cast(dtype, strict=False)).has_nulls():
        raise InputError(
            f"{quoted(file.label)} of {file.title} holds {dtype} cells, so not {quoted(label)}"
        )
    return cell
