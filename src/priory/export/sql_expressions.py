"""Scalar SQL expressions, and one SELECT that computes each shared one once.

Only what SQLite, DuckDB and PostgreSQL have in common is used.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from priory.errors import InputError, LimitError

_MOST_COLUMNS = 1_600  # of a SELECT, in PostgreSQL
_BATCH = 600  # shared expressions that are under way at once
_FAN = 32  # terms between parentheses; SQLite limits the depth of an expression
_LINEAR = 8  # choices that are tried in turn; more are halved first
# A step that has an OFFSET is not merged into the next, which would repeat its expressions.
_FENCE = "LIMIT 1000000000000000 OFFSET 0"


@dataclass(frozen=True, eq=False, slots=True)
class Expression:
    parts: tuple["str | Expression", ...]
    is_light: bool = False  # cheaper to repeat than to give a column


Scalar = Expression | float


def literal(value: float) -> str:
    """With an exponent, since DuckDB takes 0.5 for a decimal of few digits."""
    if value != value:
        return "NULL"
    value = min(max(float(value), -1e308), 1e308)
    text = str(int(value)) if value.is_integer() and abs(value) < 2**31 else repr(value)
    text += "e0" * ("." in text and "e" not in text)
    return f"({text})" if value < 0 else text


def quoted(text: str, mark: str = "'") -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {text!r}; export to ONNX instead")
    return mark + text.replace(mark, 2 * mark) + mark


def expression(*parts: str | Scalar, is_light: bool = False) -> Expression:
    return Expression(
        tuple(p if isinstance(p, str | Expression) else literal(p) for p in parts), is_light
    )


def filled(template: str, *operands: Scalar, is_light: bool = False) -> Expression:
    """The template with each {0}, {1}, ... replaced."""
    pieces = enumerate(template.replace("}", "{").split("{"))
    return expression(*(operands[int(p)] if at % 2 else p for at, p in pieces), is_light=is_light)


def as_double(value: Scalar) -> Expression:
    """PostgreSQL would otherwise add constants as decimals, many times more slowly."""
    return expression("CAST(", value, " AS DOUBLE PRECISION)")


def total(terms: Sequence[Scalar]) -> Scalar:
    terms = [term for term in terms if term != 0]
    if len(terms) > _FAN:
        return total([total(terms[at : at + _FAN]) for at in range(0, len(terms), _FAN)])
    if not any(isinstance(term, Expression) for term in terms):
        return float(np.sum(np.array(terms)))
    if len(terms) == 1:
        return terms[0]
    return expression("(", *[part for term in terms for part in (" + ", term)][1:], ")")


def greatest(terms: Sequence[Scalar]) -> Scalar:
    if len(terms) > _LINEAR:
        groups = range(0, len(terms), _LINEAR)
        return greatest([greatest(terms[at : at + _LINEAR]) for at in groups])
    parts: list[str | Scalar] = []
    for at, term in enumerate(terms[:-1]):
        tests = [part for other in terms[at + 1 :] for part in (" AND ", term, " >= ", other)]
        parts += [" WHEN ", *tests[1:], " THEN ", term]
    return expression("CASE", *parts, " ELSE ", terms[-1], " END") if parts else terms[0]


def stepped(value: Scalar, edges: Sequence[float], results: Sequence[Scalar]) -> Scalar:
    """The result whose position is the number of edges that the value reaches."""
    if not isinstance(value, Expression):
        return results[int(np.searchsorted(edges, value, "right"))]
    changes = [at for at, (one, other) in enumerate(pairwise(results)) if one != other]
    edges, results = [edges[at] for at in changes], [*(results[at] for at in changes), results[-1]]
    if len(edges) > _LINEAR:
        half = len(edges) // 2
        below = stepped(value, edges[:half], results[: half + 1])
        above = stepped(value, edges[half + 1 :], results[half + 1 :])
        edges, results = [edges[half]], [below, above]
    pairs = zip(edges, results, strict=False)
    parts = [p for edge, result in pairs for p in (" WHEN ", value, " < ", edge, " THEN ", result)]
    return expression("CASE", *parts, " ELSE ", results[-1], " END") if parts else results[0]


def select(outputs: dict[str, Expression], cells: Sequence[Expression], source: str) -> str:
    """A chain of steps. The first reads `cells` from the source, and the last gives the outputs."""
    order, uses = _inputs_first(list(outputs.values()))
    steps = {cell: 0 for cell in cells if cell in uses}  # of the expressions that get a column
    needs: dict[Expression, set[Expression]] = {}  # the columns that an expression reads
    floor = latest = 0
    for node in order:
        operands = [part for part in node.parts if isinstance(part, Expression)]
        needs[node] = set().union(*({each} if each in steps else needs[each] for each in operands))
        if node not in steps and uses[node] > 1 and not node.is_light:
            if len(steps) % _BATCH == 0:  # finish what is under way, so that no step grows too wide
                floor = latest
            steps[node] = 1 + max([floor, *(steps[each] for each in needs[node])])
            latest = max(latest, steps[node])
    last_read = {each: latest + 1 for node in outputs.values() for each in {node} & steps.keys()}
    for node in [*steps, *outputs.values()]:
        for each in needs[node]:
            last_read[each] = max(last_read.get(each, 0), steps.get(node, latest + 1))
    names = {node: f"v{number}" for number, node in enumerate(steps, 1)}
    columns: list[list[str]] = [[] for _ in range(latest + 1)]
    carried: list[list[str]] = [[] for _ in range(latest + 1)]
    for node, step in steps.items():
        columns[step].append(f"{''.join(_text(node.parts, names))} AS {names[node]}")
        for later in range(step + 1, last_read[node]):
            carried[later].append(names[node])
    lines = []
    for step, (new, old) in enumerate(zip(columns, carried, strict=True)):
        require_width(len(new) + len(old))
        listed = ",\n    ".join([", ".join(old)] * bool(old) + new) or "1"
        before = f"priory_{step - 1}" if step else source
        lines.append(f"priory_{step} AS (\n  SELECT\n    {listed}\n  FROM {before} {_FENCE}\n)")
    require_width(len(outputs))
    final = [
        "".join(_text([node], names)) + " AS " + quoted(name, '"') for name, node in outputs.items()
    ]
    return "WITH {}\nSELECT\n  {}\nFROM priory_{}\n".format(
        ", ".join(lines), ",\n  ".join(final), latest
    )


def require_width(n_columns: int) -> None:
    if n_columns > _MOST_COLUMNS:
        raise LimitError(
            f"the query would need {n_columns:,} columns, and databases take about "
            f"{_MOST_COLUMNS:,}; export to ONNX instead"
        )


def _inputs_first(roots: list[Expression]) -> tuple[list[Expression], Counter[Expression]]:
    """Depth first, with how often each is written out. A long chain is too deep for recursion."""
    order: list[Expression] = []
    uses: Counter[Expression] = Counter()
    stack: list[tuple[Expression | None, Iterator[str | Expression]]] = [(None, iter(roots))]
    while stack:
        for part in stack[-1][1]:
            if isinstance(part, Expression):
                uses[part] += 1
                if uses[part] == 1:
                    stack.append((part, iter(part.parts)))
                    break
        else:
            if (node := stack.pop()[0]) is not None:
                order.append(node)
    for node in reversed(order):
        if node.is_light and uses[node] > 1:
            uses.update(part for part in node.parts if isinstance(part, Expression))
    return order, uses


def _text(parts: Sequence[str | Expression], names: dict[Expression, str]) -> list[str]:
    pieces, stack = [], list(reversed(parts))
    while stack:
        if isinstance(part := stack.pop(), str):
            pieces.append(part)
        elif part in names:
            pieces.append(names[part])
        else:
            stack += reversed(part.parts)
    return pieces
