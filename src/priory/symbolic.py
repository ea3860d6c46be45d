"""Arrays that record what is done to them, so that a model can be written out as a program.

A view's `export(graph)` gives what its `read` gives, and a scorer's `export(cells)` the evidence
that it adds. Both are written once, much as in NumPy. A `Graph` turns them into ONNX or SQL.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    from priory.data.schema import Schema
    from priory.kernels.arrays import Floats, Ints

IMPOSSIBLE = -1e290  # stands for log(0), since SQL has no portable infinity

WordCodes = Mapping[str, int]
Operation = Literal[
    "add", "subtract", "multiply", "divide", "square", "floor", "exp", "log", "sigmoid", "asinh",
    "maximum", "minimum", "less", "equal", "is_missing", "where",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Tensor:
    """Doubles, or truths, for each row. Shapes and axes leave the axis of the rows out.

    Codes are doubles too. A missing number is NaN, which fails every comparison. Tensors that
    meet have the same number of axes; a constant broadcasts as in NumPy.
    """

    graph: Graph
    node: Any  # what the graph knows it by
    shape: tuple[int, ...]

    __array_ufunc__ = None  # so that `array * tensor` comes here

    def apply(self, operation: Operation, *others: Operand) -> Tensor:
        return self.graph.apply(operation, self, *others)

    def __add__(self, other: Operand) -> Tensor:
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> Tensor:
        return self.apply("subtract", other)

    def __mul__(self, other: Operand) -> Tensor:
        return self.apply("multiply", other)

    def __truediv__(self, other: Operand) -> Tensor:
        return self.apply("divide", other)

    def __rtruediv__(self, other: Operand) -> Tensor:
        return self.graph.apply("divide", other, self)

    def __floordiv__(self, other: Operand) -> Tensor:
        return (self / other).apply("floor")

    def __mod__(self, other: Operand) -> Tensor:
        return self - self // other * other

    def __lt__(self, other: Any) -> Tensor:
        return self.apply("less", other)

    def __gt__(self, other: Any) -> Tensor:
        return self.graph.apply("less", other, self)

    def __matmul__(self, matrix: np.ndarray) -> Tensor:
        """(n,) by (n, m) gives (m,), and (batch, n) by (batch, n, m) gives (batch, m)."""
        return self.graph.product(self, np.asarray(matrix, np.float64))

    def equals(self, other: Operand) -> Tensor:
        return self.apply("equal", other)

    def is_missing(self) -> Tensor:
        return self.apply("is_missing")

    def choose(self, if_true: Operand, if_false: Operand) -> Tensor:
        return self.apply("where", if_true, if_false)

    def square(self) -> Tensor:
        return self.apply("square")

    def exp(self) -> Tensor:
        return self.apply("exp")

    def log(self) -> Tensor:
        """`IMPOSSIBLE` at zero."""
        return self.apply("log")

    def clip(self, low: float, high: float) -> Tensor:
        return self.apply("maximum", low).apply("minimum", high)

    def sum(self, axis: int = 0) -> Tensor:
        return self.graph.reduce("sum", self, axis)

    def max(self, axis: int = 0) -> Tensor:
        return self.graph.reduce("max", self, axis)

    def reshape(self, *shape: int) -> Tensor:
        return self.graph.reshape(self, np.empty(self.shape, bool).reshape(shape).shape)

    def take(self, positions: Any) -> Tensor:
        """Along the first axis, at positions that are the same for every row."""
        return self.graph.take(self, np.asarray(positions, np.int64))

    def squared_distances(self, points: np.ndarray) -> Tensor:
        """From a vector to each of the (points, features)."""
        points = points.astype(np.float64)
        across: Tensor = self @ (-2 * points.T) + np.vecdot(points, points)
        return self.square().sum().reshape(1) + across


Operand = Tensor | np.ndarray | float


class Graph(ABC):
    """The few operations that a format must have. Each gives a tensor for every row."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._cells: dict[Any, Any] = {}

    def read(self, view: Any) -> Any:
        """The view's cells, exported once."""
        if view not in self._cells:
            self._cells[view] = view.export(self)
        return self._cells[view]

    @abstractmethod
    def numbers(self, columns: Ints) -> Tensor:
        """(columns,), as `Table.numbers` gives them."""

    @abstractmethod
    def words(self, column: int, codes: WordCodes, in_any_case: WordCodes, missing: int) -> Tensor:
        """(1,): the code of a string column's cell, else that of its lower case, else -1."""

    @abstractmethod
    def constant(self, values: Floats) -> Tensor:
        """The same for every row."""

    @abstractmethod
    def apply(self, operation: Operation, *operands: Operand) -> Tensor:
        """Element by element."""

    @abstractmethod
    def reduce(self, operation: Literal["sum", "max"], tensor: Tensor, axis: int) -> Tensor: ...

    @abstractmethod
    def product(self, tensor: Tensor, matrix: Floats) -> Tensor: ...

    @abstractmethod
    def reshape(self, tensor: Tensor, shape: tuple[int, ...]) -> Tensor: ...

    @abstractmethod
    def take(self, tensor: Tensor, positions: Ints) -> Tensor: ...

    @abstractmethod
    def join(self, tensors: Sequence[Tensor]) -> Tensor:
        """End to end, along the first axis."""

    @abstractmethod
    def search(self, values: Tensor, edges: Floats, offsets: Ints) -> Tensor:
        """How many edges each value reaches. Value j has those from `offsets[j]` to the next."""

    @abstractmethod
    def look_up(self, table: np.ndarray, cells: Tensor, offsets: Ints | None = None) -> Tensor:
        """`table[cells]`. With `offsets`, cell j is known to lie from `offsets[j]` to the next."""

    @abstractmethod
    def pick(self, tensor: Tensor, positions: Tensor) -> Tensor:
        """From a vector, at positions that differ from row to row."""


def shape_of(*operands: Operand) -> tuple[int, ...]:
    """What an operation on these gives."""
    return np.broadcast_shapes(*(getattr(each, "shape", ()) for each in operands))


def finite(logs: Floats) -> Floats:
    """Logarithms of probabilities, with `IMPOSSIBLE` for minus infinity."""
    return np.maximum(logs, IMPOSSIBLE)
