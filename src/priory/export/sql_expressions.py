"""Scalar SQL expressions, in what SQLite, DuckDB and PostgreSQL have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from priory.errors import InputError

_FAN = 32  # terms between parentheses; SQLite limits the depth of an expression
_LINEAR = 8  # choices that are tried in turn; more are halved first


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
