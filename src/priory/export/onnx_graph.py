"""The operations of `symbolic` as standard ONNX operators, in double precision."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from priory.data.schema import Holds, Schema
from priory.data.typer.spellings import TRUTHS
from priory.export.scoring import missing_figures
from priory.kernels.arrays import Floats, Ints
from priory.symbolic import IMPOSSIBLE, Graph, Operand, Operation, Tensor, WordCodes, shape_of

_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "floor": "Floor",
    "exp": "Exp",
    "sigmoid": "Sigmoid",
    "maximum": "Max",
    "minimum": "Min",
    "less": "Less",
    "equal": "Equal",
    "is_missing": "IsNaN",
    "where": "Where",
}
_BLANKS = ("", "None")  # ONNX has no null string, and onnxruntime spells Python's out
_LOWER_CASE = {"case_change_action": "LOWER", "is_case_sensitive": 1}
_UNLISTED = -2
_ARRAY = "X"


class Nodes:
    """A list of nodes and constants, in which nothing is computed twice."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.n_bytes = 0
        self._names: dict[Any, str] = {}

    def _named(self, key: Any) -> str:
        return self._names.setdefault(key, f"{self.prefix}{len(self._names)}")

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        plain = [each if isinstance(each, int) else repr(each) for each in attributes.values()]
        key = (operator, inputs, *plain) if operator != "Loop" else (operator, len(self.nodes))
        if key not in self._names:
            self.nodes.append(helper.make_node(operator, inputs, [self._named(key)], **attributes))
        return self._names[key]

    def constant(self, array: np.ndarray) -> str:
        if (key := (array.dtype.str, array.shape, array.tobytes())) not in self._names:
            self.constants.append(numpy_helper.from_array(array, self._named(key)))
            self.n_bytes += array.nbytes
        return self._names[key]

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def doubles(self, values: Any) -> str:
        """The file holds them in the smallest type that loses nothing."""
        array = np.asarray(values, np.float64)
        with np.errstate(all="ignore"):
            for kind in (np.uint8, np.float32) if array.size > 16 else ():
                if np.array_equal(small := array.astype(kind), array, equal_nan=True):
                    return self.add("Cast", self.constant(small), to=TensorProto.DOUBLE)
        return self.constant(array)

    def graph(
        self, name: str, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]
    ) -> GraphProto:
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants)


class OnnxGraph(Graph):
    """Works on those rows of the `inputs` whose numbers are in the tensor that `rows` names."""

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        prefix = "_"
        while any(name.startswith(prefix) for name in schema.names or ()):
            prefix += "_"
        self.nodes, self.rows = Nodes(prefix), prefix + "rows"
        describe = helper.make_tensor_value_info
        self._is_array = schema.names is None and not schema.strings.any() and not schema.notations
        if self._is_array:
            self.inputs = {_ARRAY: describe(_ARRAY, TensorProto.DOUBLE, ["rows", len(schema)])}
            return
        self.inputs = {}
        for column, _, holds in schema.used or [(0, "", schema.holds[0])]:
            is_string = holds == Holds.STRINGS or self._is_spelled(column)
            kind = TensorProto.STRING if is_string else TensorProto.DOUBLE
            self.inputs[self._name(column)] = describe(self._name(column), kind, ["rows"])

    def _name(self, column: int) -> str:
        return self.schema.name(column) or f"{self.nodes.prefix}unnamed"

    def _is_spelled(self, column: int) -> bool:
        """Whether the column has truths that training met as words, such as yes and no."""
        return bool(self.schema.holds[column] == Holds.BOOLEANS) and column in self.schema.notations

    def _tensor(self, shape: Sequence[int], operator: str, *inputs: str, **more: Any) -> Tensor:
        return Tensor(self, self.nodes.add(operator, *inputs, **more), tuple(shape))

    def _whole(self, tensor: Tensor) -> str:
        return self.nodes.add("Cast", tensor.node, to=TensorProto.INT64)

    def numbers(self, columns: Ints) -> Tensor:
        if self._is_array:
            return self._tensor([len(self.schema)], "Gather", _ARRAY, self.rows).take(columns)
        return self.join([self._number(column) for column in columns.tolist()])

    def _number(self, column: int) -> Tensor:
        if self._is_spelled(column):
            codes = self.words(column, {}, TRUTHS, -1)
            return (codes < 0).choose(np.nan, codes)
        values = self._tensor([], "Gather", self._name(column), self.rows).reshape(1)
        for figure in missing_figures(self.schema, column):
            values = values.equals(figure).choose(np.nan, values)
        return values

    def words(self, column: int, codes: WordCodes, in_any_case: WordCodes, missing: int) -> Tensor:
        cells = self.nodes.add("Gather", self._name(column), self.rows)
        is_typed = column in self.schema.notations
        found = self._coded(cells, {**dict.fromkeys(_BLANKS, missing), **codes}, is_typed)
        if in_any_case:
            # Without a locale, onnxruntime asks for one that many systems lack.
            lower = self.nodes.add("StringNormalizer", cells, locale="C", **_LOWER_CASE)
            found = found.equals(_UNLISTED).choose(self._coded(lower, in_any_case, True), found)
        return found.apply("maximum", -1)

    def _coded(self, cells: str, codes: WordCodes, may_be_padded: bool) -> Tensor:
        forms = ("{} ", " {}") * may_be_padded  # no standard operator trims a string
        known = {form.format(cell): code for cell, code in codes.items() for form in forms}
        known.update(codes)
        found = self.nodes.add(
            "LabelEncoder",
            cells,
            domain="ai.onnx.ml",
            keys_strings=list(known),
            values_int64s=list(map(int, known.values())),
            default_int64=_UNLISTED,
        )
        column = self.nodes.add("Reshape", found, self.nodes.ints(-1, 1))
        return self._tensor([1], "Cast", column, to=TensorProto.DOUBLE)

    def constant(self, values: Floats) -> Tensor:
        nodes = self.nodes
        shape = nodes.add(
            "Concat", nodes.add("Shape", self.rows), nodes.ints(*values.shape), axis=0
        )
        return self._tensor(values.shape, "Expand", nodes.doubles(values), shape)

    def apply(self, operation: Operation, *operands: Operand) -> Tensor:
        add, shape = self.nodes.add, shape_of(*operands)
        names = [o.node if isinstance(o, Tensor) else self.nodes.doubles(o) for o in operands]
        if operation == "square":
            return self._tensor(shape, "Mul", *names, *names)
        if operation == "log":
            return self._tensor(shape, "Log", *names).apply("maximum", IMPOSSIBLE)
        if operation == "asinh":  # runtimes have it in single precision only, as priory has
            bent = add("Asinh", add("Cast", *names, to=TensorProto.FLOAT))
            return self._tensor(shape, "Cast", bent, to=TensorProto.DOUBLE)
        return self._tensor(shape, _OPERATORS[operation], *names)

    def reduce(self, operation: Literal["sum", "max"], tensor: Tensor, axis: int) -> Tensor:
        shape = tensor.shape[:axis] + tensor.shape[axis + 1 :]
        operator, axes = f"Reduce{operation.title()}", self.nodes.ints(axis + 1)
        return self._tensor(shape, operator, tensor.node, axes, keepdims=0)

    def product(self, tensor: Tensor, matrix: Floats) -> Tensor:
        weights = self.nodes.doubles(matrix)
        shape = (*tensor.shape[:-1], matrix.shape[-1])
        if matrix.ndim == 2:
            return self._tensor(shape, "MatMul", tensor.node, weights)
        # onnxruntime 1.23 fuses a Transpose and a MatMul into an operator that lacks doubles.
        return self._tensor(shape, "Einsum", tensor.node, weights, equation="rbn,bnm->rbm")

    def reshape(self, tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
        return self._tensor(shape, "Reshape", tensor.node, self.nodes.ints(0, *shape))

    def take(self, tensor: Tensor, positions: Ints) -> Tensor:
        if np.array_equal(positions, np.arange(tensor.shape[0])):
            return tensor
        shape = positions.shape + tensor.shape[1:]
        return self._tensor(shape, "Gather", tensor.node, self.nodes.constant(positions), axis=1)

    def join(self, tensors: Sequence[Tensor]) -> Tensor:
        shape = (sum(each.shape[0] for each in tensors), *tensors[0].shape[1:])
        return self._tensor(shape, "Concat", *(each.node for each in tensors), axis=1)

    def search(self, values: Tensor, edges: Floats, offsets: Ints) -> Tensor:
        """Bisection, over edges that are filled up to a power of two with unreachable ones."""
        sizes = np.diff(offsets)
        width = 1 << int(sizes.max()).bit_length()
        padded = np.full((len(sizes), width), np.inf)
        padded[np.arange(width) < sizes[:, None]] = edges
        starts = np.arange(len(sizes), dtype=np.float64) * width
        at = self.constant(starts)
        while width := width // 2:
            edge = self.look_up(padded.ravel(), at + (width - 1))
            at += (values < edge).choose(0, width)
        return (at - starts).apply("minimum", sizes)

    def look_up(self, table: np.ndarray, cells: Tensor, offsets: Ints | None = None) -> Tensor:
        shape, whole, nodes = cells.shape + table.shape[1:], self._whole(cells), self.nodes
        if table.ndim > 1:
            return self._tensor(shape, "Gather", nodes.doubles(table), whole)
        # For single numbers, this is several times as fast in onnxruntime as Gather.
        flat = nodes.add("Reshape", whole, nodes.ints(-1))
        found = nodes.add("GatherElements", nodes.doubles(table), flat)
        return self._tensor(shape, "Reshape", found, nodes.ints(-1, *shape))

    def pick(self, tensor: Tensor, positions: Tensor) -> Tensor:
        whole = self._whole(positions)
        return self._tensor(positions.shape, "GatherElements", tensor.node, whole, axis=1)
