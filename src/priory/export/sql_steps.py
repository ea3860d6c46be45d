"""One SELECT as a chain of steps, in which each shared expression gets a column."""

from collections import Counter
from collections.abc import Iterator, Sequence

from priory.errors import LimitError
from priory.export.sql_expressions import Expression, quoted

_MOST_COLUMNS = 1_600  # of a SELECT, in PostgreSQL
_BATCH = 600  # shared expressions that are under way at once, where all would be too many
# A step that has an OFFSET is not merged into the next, which would repeat its expressions.
# With a LIMIT that it cannot foresee, PostgreSQL does not spend minutes on compiling the query.
_FENCE = "LIMIT (SELECT 1000000000000000) OFFSET 0"

Needs = dict[Expression, set[Expression]]  # the columns that each expression reads
Step = tuple[list[Expression], list[Expression]]  # the columns that it passes on, and its new ones


def select(outputs: dict[str, Expression], cells: Sequence[Expression], source: str) -> str:
    """The first step reads `cells` from the source, and the last gives the outputs."""
    require_width(len(outputs))
    needs, final = _needs(list(outputs.values()), set(cells))
    for batch in (max(len(needs), 1), _BATCH):
        steps = _steps(needs, final, batch)
        if (width := max(len(old) + len(new) for old, new in steps)) <= _MOST_COLUMNS:
            break
    require_width(width)
    names = {node: f"v{n}" for n, node in enumerate((x for _, new in steps for x in new), 1)}
    parts, before = [], source
    for number, (old, new) in enumerate(steps):
        lines = [", ".join(map(names.__getitem__, old))] * bool(old)
        lines += [f"{_text(node.parts, names)} AS {names[node]}" for node in new]
        listed = ",\n    ".join(lines) or "1"
        parts.append(f"priory_{number} AS (\n  SELECT\n    {listed}\n  FROM {before} {_FENCE}\n)")
        before = f"priory_{number}"
    lines = [_text([node], names) + " AS " + quoted(name, '"') for name, node in outputs.items()]
    return "WITH {}\nSELECT\n  {}\nFROM {}\n".format(", ".join(parts), ",\n  ".join(lines), before)


def _needs(outputs: list[Expression], cells: set[Expression]) -> tuple[Needs, set[Expression]]:
    """For the expressions that get a column, each after its inputs; and what the outputs read."""
    order, uses = _inputs_first(outputs)
    columns: Needs = {}
    gives: Needs = {}  # the columns that are read wherever an expression is used
    for node in order:
        read = set().union(*(gives[part] for part in node.parts if isinstance(part, Expression)))
        if node in cells or (read and uses[node] > 1 and not node.is_light):
            columns[node], read = read, {node}
        gives[node] = read
    return columns, set().union(*map(gives.__getitem__, outputs))


def _steps(needs: Needs, final: set[Expression], batch: int) -> list[Step]:
    """Each column is made as late as can be. A batch is finished before the next is begun."""
    made: dict[Expression, int] = {}  # how many steps before the end
    first_read, last_read = dict.fromkeys(final, 0), dict.fromkeys(final, 0)
    floor = depth = 0
    for count, node in enumerate(node for node in reversed(needs) if needs[node]):
        floor = depth if count % batch == 0 else floor
        made[node] = step = 1 + max(floor, first_read[node])
        depth = max(depth, step)
        for each in needs[node]:
            first_read[each] = max(first_read.get(each, step), step)
            last_read[each] = min(last_read.get(each, step), step)
    steps: list[Step] = [([], []) for _ in range(depth + 2)]
    for node in needs:
        steps[step := made.get(node, depth + 1)][1].append(node)
        for later in range(last_read[node] + 1, step):
            steps[later][0].append(node)
    return steps[:0:-1]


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


def _text(parts: Sequence[str | Expression], names: dict[Expression, str]) -> str:
    pieces, stack = [], list(reversed(parts))
    while stack:
        if isinstance(part := stack.pop(), str):
            pieces.append(part)
        elif part in names:
            pieces.append(names[part])
        else:
            stack += reversed(part.parts)
    return "".join(pieces)
