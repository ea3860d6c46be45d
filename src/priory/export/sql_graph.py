"""The operations of `symbolic` in SQL. A tensor is an array of expressions, and NULL is NaN."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Literal

import numpy as np

from priory.data.schema import Holds, Schema
from priory.data.typer.spellings import NO_NUMBER, TRUTHS
from priory.errors import LimitError
from priory.export.scoring import missing_figures
from priory.export.sql_expressions import (
    Expression,
    Scalar,
    as_double,
    expression,
    filled,
    greatest,
    literal,
    quoted,
    stepped,
    total,
)
from priory.kernels.arrays import Floats, Ints
from priory.symbolic import IMPOSSIBLE, Graph, Operand, Operation, Tensor, WordCodes

SOURCE = "t"  # without it, SQLite takes the name of a column that is not there for a string
_MOST_NUMBERS = 1_000_000  # over 20 MB of SQL, which no database plans in good time
_FEW_ENTRIES, _RUN, _WIDTH = 8, 96, 21  # in a CASE, in a string, and the characters of one

_PLAIN = {
    Holds.FLOATS: "ltrim({0}, '0123456789+-.eE') = ''",
    Holds.DATES: "({0} LIKE '____-__-__%' AND ltrim({0}, '0123456789+-.:TZ ') = '')",
    Holds.TIMES: "({0} LIKE '__:__%' AND ltrim({0}, '0123456789+-.:') = '')",
}
_TEMPLATES = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "(CAST({0} AS DOUBLE PRECISION) / {1})",
    "square": "power({0}, 2)",
    "floor": "floor({0})",
    # PostgreSQL stops at an underflow, and at the logarithm of zero.
    "exp": "CASE WHEN {0} < -300 THEN 0 ELSE exp(CAST({0} AS DOUBLE PRECISION)) END",
    "log": "coalesce(ln(nullif({0}, 0)), " + literal(IMPOSSIBLE) + ")",
    "less": "{0} < {1}",
    "equal": "{0} = {1}",
    "is_missing": "{0} IS NULL",
    "where": "CASE WHEN {0} THEN {1} ELSE {2} END",
}


class SqlGraph(Graph):
    """It has the operations that naive and augmented models use."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.cells: list[Expression] = []  # the expressions that read the source
        self._checks: list[Expression] = []
        self._n_numbers = 0
        self._number = cache(self._new_number)

    def cell(self, name: str, template: str = "{0}") -> Expression:
        """The template, with the source's column in place of {0}."""
        self.cells.append(expression(_reading(name, template)))
        return self.cells[-1]

    def check(self) -> Expression:
        """0, or NULL for a row with a number or date that only priory's typer could read."""
        self.cells.append(expression(total(self._checks)))
        return self.cells[-1]

    def _tensor(self, scalars: Any) -> Tensor:
        array = np.asarray(scalars, object)
        return Tensor(self, array, array.shape)

    def _spend(self, n_numbers: int) -> None:
        self._n_numbers += n_numbers
        if self._n_numbers > _MOST_NUMBERS:
            raise LimitError(
                f"the model has more than {_MOST_NUMBERS:,} numbers, which is too many for one "
                "query; export to ONNX instead"
            )

    def numbers(self, columns: Ints) -> Tensor:
        return self._tensor([self._number(column) for column in columns.tolist()])

    def _new_number(self, column: int) -> Scalar:
        """By way of its text, which every type has, so that no type of column is an error."""
        name, holds, text = self.schema.name(column), self.schema.holds[column], "CAST({0} AS TEXT)"
        if holds == Holds.BOOLEANS:
            truths = {**TRUTHS, "1.0": True, "0.0": False}
            return _coded(self.cell(name, f"lower(trim({text}))"), truths, np.nan)
        notation = self.schema.notations.get(column)
        marks = NO_NUMBER if notation is None else {*notation.marks, "", "NaN", "nan"}
        is_blank = f"trim({text}) IN ({', '.join(map(quoted, sorted(marks)))})"
        is_plain = _PLAIN.get(Holds(holds), _PLAIN[Holds.FLOATS]).format(f"trim({text})")
        check = f"CASE WHEN {{0}} IS NULL OR {is_plain} OR {is_blank} THEN 0 END"
        self._checks.append(expression(_reading(name, check)))
        value = f"trim({text})" if holds >= Holds.DATES else "CAST({0} AS DOUBLE PRECISION)"
        for figure in missing_figures(self.schema, column):
            value = f"nullif({value}, {literal(figure)})"
        cell = self.cell(name, f"CASE WHEN {is_blank} THEN NULL WHEN {is_plain} THEN {value} END")
        if holds == Holds.DATES:
            return _seconds(cell)
        return _time_of_day(cell) if holds == Holds.TIMES else cell

    def words(self, column: int, codes: WordCodes, in_any_case: WordCodes, missing: int) -> Tensor:
        self._spend(len(codes))
        text = "trim(CAST({0} AS TEXT))" if column in self.schema.notations else "CAST({0} AS TEXT)"
        cell = self.cell(self.schema.name(column), text)
        found = _coded(
            cell, codes, _coded(filled("lower({0})", cell, is_light=True), in_any_case, -1)
        )
        if missing != -1:
            found = filled("CASE WHEN {0} IS NULL THEN {1} ELSE {2} END", cell, missing, found)
        return self._tensor([found])

    def constant(self, values: Floats) -> Tensor:
        return self._tensor(values)

    def apply(self, operation: Operation, *operands: Operand) -> Tensor:
        arrays = [o.node if isinstance(o, Tensor) else np.asarray(o, float) for o in operands]
        each = np.frompyfunc(partial(_applied, operation), len(arrays), 1)
        with np.errstate(invalid="ignore"):
            return self._tensor(each(*arrays))

    def reduce(self, operation: Literal["sum", "max"], tensor: Tensor, axis: int) -> Tensor:
        return self._tensor(_along(total if operation == "sum" else greatest, tensor.node, axis))

    def product(self, tensor: Tensor, matrix: Floats) -> Tensor:
        self._spend(int(np.count_nonzero(matrix)))
        return (tensor.reshape(*tensor.shape, 1) * matrix).sum(len(tensor.shape) - 1)

    def reshape(self, tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
        return self._tensor(tensor.node.reshape(shape))

    def take(self, tensor: Tensor, positions: Ints) -> Tensor:
        return self._tensor(tensor.node[positions])

    def join(self, tensors: Sequence[Tensor]) -> Tensor:
        return self._tensor(np.concatenate([each.node for each in tensors]))

    def search(self, values: Tensor, edges: Floats, offsets: Ints) -> Tensor:
        pairs = zip(values.node, np.split(edges, offsets[1:-1]), strict=True)
        return self._tensor([stepped(x, own.tolist(), range(len(own) + 1)) for x, own in pairs])

    def look_up(self, table: np.ndarray, cells: Tensor, offsets: Ints | None = None) -> Tensor:
        self._spend(table.size)
        found = []
        for at, cell in enumerate(cells.node):
            start, stop = (0, len(table)) if offsets is None else offsets[at : at + 2].tolist()
            found.append(_along(partial(_entry, cell, start), table[start:stop], 0))
        return self._tensor(np.stack(found))

    def pick(self, tensor: Tensor, positions: Tensor) -> Tensor:
        edges, results = range(1, tensor.shape[0]), tensor.node.tolist()
        return self._tensor([stepped(at, edges, results) for at in positions.node])


def _reading(name: str, template: str) -> str:
    return template.replace("{0}", SOURCE + "." + quoted(name, '"'))


def _applied(operation: Operation, *operands: Scalar) -> Scalar:
    first, last = operands[0], operands[-1]
    if operation == "multiply" and 0 in operands:
        return 0.0
    if (operation, last) in (("add", 0), ("subtract", 0), ("multiply", 1)):
        return first
    if (operation, first) == ("add", 0):
        return last
    if operation in ("add", "subtract", "multiply") and not isinstance(first, Expression):
        operands = as_double(first), last
    # A column for each of these would add steps, and make wide models too wide.
    is_whole = isinstance(last, float) and last.is_integer()
    is_light = operation in ("less", "equal", "is_missing", "subtract") or (
        operation in ("add", "multiply") and (is_whole or all(map(_is_light, operands)))
    )
    return filled(_TEMPLATES[operation], *operands, is_light=is_light)


def _is_light(scalar: Scalar) -> bool:
    return isinstance(scalar, Expression) and scalar.is_light


def _entry(cell: Scalar, start: int, entries: list[float]) -> Scalar:
    """A long table is cut out of strings, since a database plans each branch of a CASE."""
    if len(entries) <= _FEW_ENTRIES or np.isnan(entries).any() or len(set(entries)) == 1:
        found = stepped(cell, range(start + 1, start + len(entries)), entries)
        return as_double(found) if isinstance(found, Expression) else found
    firsts, pieces = range(start, start + len(entries), _RUN), []
    for first in firsts:
        run = "".join(
            f"{entry:{_WIDTH}.13e}" for entry in entries[first - start : first - start + _RUN]
        )
        place = filled(f"CAST({{0}} - {first} AS INTEGER) * {_WIDTH} + 1", cell)
        pieces.append(expression(f"substr('{run}', ", place, f", {_WIDTH})"))
    return as_double(stepped(cell, firsts[1:], pieces))


def _along(combine: Callable[[list[Any]], Scalar], array: np.ndarray, axis: int) -> np.ndarray:
    moved = np.moveaxis(array, axis, -1)
    combined = [combine(run) for run in moved.reshape(-1, moved.shape[-1]).tolist()]
    return np.array(combined, object).reshape(moved.shape[:-1])


def _coded(text: Expression, codes: WordCodes, otherwise: Scalar) -> Scalar:
    spellings = defaultdict(list)
    for word, code in codes.items():
        if code != otherwise:
            spellings[code].append(quoted(word))
    parts: list[str | Scalar] = []
    for code, words in sorted(spellings.items()):
        parts += [" WHEN ", text, f" IN ({', '.join(words)}) THEN ", float(code)]
    return expression("CASE", *parts, " ELSE ", otherwise, " END") if parts else otherwise


def _field(text: Expression, start: int, length: int = 2) -> Expression:
    """A number in a text; 0 past its end."""
    return as_double(filled(f"'0' || substr({{0}}, {start}, {length})", text))


def _time_of_day(text: Expression) -> Expression:
    """Seconds after midnight in UTC, from 14:30, 14:30:05.25 or 14:30:05+01:00."""
    zone = filled("ltrim({0}, '0123456789:.')", text)
    clock = filled("substr({0}, 1, length({0}) - length({1}))", text, zone)
    return filled(
        "(3600 * {0} + 60 * {1} + {2}"
        " + CASE WHEN substr({3}, 1, 1) = '-' THEN 60 ELSE -60 END * (60 * {4} + {5}))",
        *(_field(clock, 1), _field(clock, 4), _field(clock, 7, 12)),
        *(zone, _field(zone, 2), _field(filled("replace({0}, ':', '')", zone), 4)),
    )


def _seconds(text: Expression) -> Expression:
    """Since 1970, from ISO 8601, by Hinnant's `days_from_civil`. No date function is portable."""
    month = _field(text, 6)
    year = filled("({0} - CASE WHEN {1} < 3 THEN 1 ELSE 0 END)", _field(text, 1, 4), month)
    return filled(
        "(86400 * ("
        "365 * {0} + floor({0} / 4) - floor({0} / 100) + floor({0} / 400)"
        " + floor((153 * ({1} + CASE WHEN {1} < 3 THEN 9 ELSE -3 END) + 2) / 5) + {2} - 719469"
        ") + {3})",
        *(year, month, _field(text, 9), _time_of_day(filled("substr({0}, 12)", text))),
    )
