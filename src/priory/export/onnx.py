"""A model as an ONNX file: an input for each column, and the prediction and the probabilities."""

import json

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from priory.errors import LimitError
from priory.export.onnx_graph import Nodes, OnnxGraph
from priory.export.scoring import SERVE, probabilities_of, scores_of
from priory.model.model import Model

_OPSETS = {"": 18, "ai.onnx.ml": 2}
_IR_VERSION = 8  # the oldest that has them, so that older runtimes load the file
_BLOCK_ROWS = 256
_MOST_BYTES = 2**31 - 2**20  # of one protobuf message


def as_onnx(model: Model) -> bytes:
    graph = OnnxGraph(model.schema)
    is_regression, n_classes = model.kind == "regression", len(model.classes)
    result = (scores_of if is_regression else probabilities_of)(model, graph)
    if graph.nodes.n_bytes > _MOST_BYTES:
        raise LimitError(f"the model is larger than the 2 GB that an ONNX file holds; {SERVE}")
    outer = Nodes(graph.nodes.prefix + "all_")
    values = _in_blocks(graph, result.node, n_classes, outer)
    if is_regression:
        outputs = {"prediction": (outer.add("Reshape", values, outer.ints(-1)), TensorProto.DOUBLE)}
    else:
        classes = _labels(model)
        best = outer.add("ArgMax", values, axis=1, keepdims=0)
        kind = helper.np_dtype_to_tensor_dtype(classes.dtype)
        outputs = {
            "prediction": (outer.add("Gather", outer.constant(classes), best), kind),
            "probabilities": (values, TensorProto.DOUBLE),
        }
    described: list[ValueInfoProto] = []
    for name, (node, kind) in outputs.items():
        shape: list[str | int] = ["rows", n_classes] if name == "probabilities" else ["rows"]
        while name in graph.inputs:
            name += "_"
        outer.nodes.append(helper.make_node("Identity", [node], [name]))
        described.append(helper.make_tensor_value_info(name, kind, shape))
    proto = helper.make_model(
        outer.graph("priory", list(graph.inputs.values()), described),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="priory",
    )
    if not is_regression:
        helper.set_model_props(proto, {"classes": json.dumps(model.classes.tolist(), default=str)})
    return bytes(proto.SerializeToString())


def _labels(model: Model) -> np.ndarray:
    classes = np.array(model.classes.tolist())
    if classes.dtype.kind in "bif":
        return classes
    return np.array([str(each) for each in model.classes.tolist()], object)


def _in_blocks(graph: OnnxGraph, result: str, width: int, outer: Nodes) -> str:
    """Run the graph on a block of rows at a time, so that any batch takes little memory.

    A loop's outputs must have one shape, so the last block repeats the last row.
    """
    zero, one = outer.constant(np.array(0)), outer.constant(np.array(1))
    n_rows = outer.add("Gather", outer.add("Shape", next(iter(graph.inputs))), zero)
    size = outer.add("Max", outer.add("Min", n_rows, outer.constant(np.array(_BLOCK_ROWS))), one)
    last, within = outer.add("Sub", n_rows, one), outer.add("Range", zero, size, one)
    n_blocks = outer.add("Div", outer.add("Add", last, size), size)

    head = Nodes(graph.nodes.prefix + "block_")
    block, go_on = head.prefix + "number", head.prefix + "go_on"
    rows = head.add("Min", head.add("Add", head.add("Mul", block, size), within), last)
    head.nodes.append(helper.make_node("Identity", [rows], [graph.rows]))
    goes_on = head.add("Identity", go_on)
    head.nodes += graph.nodes.nodes
    head.constants += graph.nodes.constants
    describe = helper.make_tensor_value_info
    body = head.graph(
        "block",
        [describe(block, TensorProto.INT64, []), describe(go_on, TensorProto.BOOL, [])],
        [
            describe(goes_on, TensorProto.BOOL, []),
            describe(result, TensorProto.DOUBLE, [None, width]),
        ],
    )
    blocks = outer.add("Loop", n_blocks, outer.constant(np.array(True)), body=body)
    padded = outer.add("Reshape", blocks, outer.ints(-1, width))
    return outer.add("Slice", padded, outer.ints(0), outer.add("Reshape", n_rows, outer.ints(1)))
