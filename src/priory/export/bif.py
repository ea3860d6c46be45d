"""A discrete generative model as a Bayesian network, in Cozman's Interchange Format (BIF 0.15)."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import product
from unicodedata import normalize

import numpy as np

from priory.data.schema import Holds
from priory.errors import InputError
from priory.export.scoring import SERVE, named
from priory.kernels.arrays import Floats
from priory.likelihoods.base import Node
from priory.model.model import Model

_SIGNS = {"<": "lt_", "<=": "le_", ">": "gt_", ">=": "ge_"}
_KEYWORDS = frozenset(
    {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}
)


def as_bif(model: Model) -> str:
    """The class is the first variable, and the first parent of every other."""
    schema, nodes = model.schema, _nodes(model)
    given = [model.training.label or "class", *(schema.name(node.column) for node in nodes)]
    *columns, label = _identifiers([*given[1:], given[0]])  # a column keeps its name first
    name_of = {node.column: name for node, name in zip(nodes, columns, strict=True)}
    levels = [list(map(str, model.classes.tolist())), *(_states(model, node) for node in nodes)]
    states = {}
    lines = ["network priory {", "}"]
    for name, original, own in zip([label, *columns], given, levels, strict=True):
        states[name] = _identifiers(own, may_be_whole=True)
        renamed = zip([name, *states[name]], [original, *own], strict=True)
        lines += [f"// {new} stands for {_commented(old)}" for new, old in renamed if new != old]
        listed = f"[ {len(own)} ] {{ {', '.join(states[name])} }}"
        lines += [f"variable {name} {{", f"  type discrete {listed};", "}"]
    lines += [f"probability ( {label} ) {{", f"  table {_listed(np.exp(model.bias))};", "}"]
    for node in nodes:
        parents = [label, *(name_of[parent] for parent in node.parents)]
        lines.append(f"probability ( {name_of[node.column]} | {', '.join(parents)} ) {{")
        rows = np.moveaxis(node.probabilities, -1, 0).reshape(-1, len(node.states))
        contexts = zip(product(*(states[parent] for parent in parents)), rows, strict=True)
        lines += [f"  ({', '.join(context)}) {_listed(row)};" for context, row in contexts]
        lines.append("}")
    return "\n".join(lines) + "\n"


def _nodes(model: Model) -> list[Node]:
    """Without the columns that have only one state, which give no evidence."""
    if (summary := model.summary) is None or len(model.classes) < 2:
        raise InputError(
            "only naive and augmented models of two classes or more are Bayesian networks; train "
            f"one with --model tree, export this one to ONNX, or {SERVE}"
        )
    nodes: list[Node] = []
    for factor, statistics in zip(summary.factors, summary.statistics, strict=True):
        if (own := factor.nodes(statistics, summary.class_weights)) is None:
            columns = named(model.schema, np.unique(factor.source.columns).tolist())
            raise InputError(
                f"BIF holds one table for each column, but the model is "
                f"{type(factor).__name__.lower()} in {columns}; train it with --model tree or "
                "likelihood='binned', or export it to ONNX"
            )
        nodes += own
    sizes = {node.column: len(node.states) for node in nodes}
    kept = [node for node in nodes if len(node.states) > 1]
    for at, node in enumerate(kept):
        parents = [parent for parent in node.parents if sizes[parent] > 1]
        shape = (*map(sizes.__getitem__, parents), len(node.states), len(model.classes))
        kept[at] = node._replace(parents=parents, probabilities=node.probabilities.reshape(shape))
    return sorted(kept, key=lambda node: node.column)


def _states(model: Model, node: Node) -> list[str]:
    is_boolean = model.schema.holds[node.column] == Holds.BOOLEANS
    return ["false", "true"] if is_boolean and node.states == ["0", "1"] else node.states


def _identifiers(names: Sequence[str], may_be_whole: bool = False) -> list[str]:
    """Distinct words that readers of BIF take. A name that is one already stays as it is."""

    def plain(name: str) -> str:
        if may_be_whole and re.fullmatch("0|[1-9][0-9]{0,8}", name):
            return name
        word = re.sub("[\u0300-\u036f]", "", normalize("NFKD", name))
        word = re.sub("[<>]=?", lambda sign: _SIGNS[sign[0]], word)
        word = re.sub(r"[^A-Za-z0-9_.-]+", "_", word)
        return word if re.match("[A-Za-z_]", word) and word not in _KEYWORDS else f"_{word}"

    def distinct() -> Iterator[str]:
        reserved, used = set(names), set()
        for name in names:
            word, number = plain(name), 1
            stem = word
            while word in used or (word != name and word in reserved):
                word = f"{stem}_{(number := number + 1)}"
            used.add(word)
            yield word

    return list(distinct())


def _commented(name: str) -> str:
    """As JSON, with nothing that a reader could take for the start or end of a comment."""
    return json.dumps(name).replace("/", "\\u002f").replace('\\"', "\\u0022")


def _listed(probabilities: Floats) -> str:
    return ", ".join(map(repr, (probabilities / probabilities.sum()).tolist()))
