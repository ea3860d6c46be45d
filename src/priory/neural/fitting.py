"""Fits a neural network to classes or to numbers."""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from priory.backprop.losses import softmax_cross_entropy, squared_error
from priory.backprop.network import Network
from priory.data.blocks import blocks_of
from priory.data.folds import FoldPlan
from priory.data.labels import Labels
from priory.data.limits import MAX_TABLE_CELLS
from priory.data.options import whole
from priory.data.sampling import ranks_of
from priory.data.source import LabeledRows, MemorySource, Source
from priory.data.table import Table
from priory.errors import LimitError
from priory.features.network_inputs import Inputs
from priory.model.model import Model, Training
from priory.neural.descent import Descent, Examples, Loss, train
from priory.neural.scorer import Neural
from priory.parallel import run_all

_MOST_GATHERED_CELLS = 2**26  # of rows that are not in memory already: 256 MB


def fit_neural(source: Source, **options: Any) -> Model:
    (view, examples), n_classes = _examples(source), len(source.classes)
    network, training = _fit(source, examples, softmax_cross_entropy, n_classes, **options)
    scorers = (Neural(view, network),)
    return Model(source.schema, source.classes, np.zeros(n_classes), scorers, training=training)


def fit_regression(source: Source, **options: Any) -> Model:
    """The source's labels have targets. The model's one score is its prediction."""
    view, examples = _examples(source)
    targets = examples.targets
    # Standard units while training make one learning rate and one `tol` fit any target.
    mean = np.average(targets, weights=examples.weights)
    spread = np.sqrt(np.average((targets - mean) ** 2, weights=examples.weights))
    standard = replace(examples, targets=((targets - mean) / (spread or 1)).astype("f4")[:, None])
    network, training = _fit(source, standard, squared_error, 1, **options)
    network = Network.from_weights(network.weights, network.biases, network.activation)
    for last in (*network.weights[-1:], *network.biases[-1:]):
        last *= spread
    scorers = (Neural(view, network),)
    return Model(source.schema, source.classes, np.array([mean]), scorers, training=training)


def _fit(
    source: Source,
    examples: Examples,
    loss: Loss,
    n_outputs: int,
    *,
    hidden_layer_sizes: Any = (100,),
    activation: str = "relu",
    biases: bool = True,
    random_state: Any = 0,
    **descent: Any,
) -> tuple[Network, Training]:
    given = hidden_layer_sizes if np.iterable(hidden_layer_sizes) else [hidden_layer_sizes]
    hidden = [whole("each of hidden_layer_sizes", size, 1) for size in given]
    sizes = [examples.inputs.shape[1], *hidden, n_outputs]
    if (n_weights := sum(map(operator.mul, sizes, sizes[1:]))) > MAX_TABLE_CELLS:
        raise LimitError(
            f"layers of {sizes} units need {n_weights:,} weights; the limit is {MAX_TABLE_CELLS:,}"
        )
    settings, rng = Descent(**descent), np.random.default_rng(random_state)
    strata = examples.targets if n_outputs > 1 else np.zeros(len(examples.weights), np.int32)
    network, plan = Network.random(sizes, activation, biases, rng), FoldPlan.of(strata, 1, rng)
    trained = train(network, examples, loss, settings, plan, rng)
    losses, converged = tuple(trained.losses), trained.converged
    return trained.network, Training(source.n_rows, source.n_labeled, 0.0, losses, converged)


def _examples(source: Source) -> tuple[Inputs, Examples]:
    """Every labeled row in memory; of a larger source, a random share that fits."""
    labeled = LabeledRows(source) if source.n_labeled < source.n_rows else source
    table = labeled.sample().table
    view, share = Inputs.of(table), 1.0
    if not isinstance(source, MemorySource):
        share = _MOST_GATHERED_CELLS / (source.n_labeled * (view.width(table) + 4))
    blocks = labeled.reduce(partial(_encoded, view, share), operator.add)
    inputs, targets, weights = zip(*blocks, strict=True)
    if isinstance(inputs[0], np.ndarray):
        stacked = np.concatenate(inputs)
    else:
        from scipy.sparse import vstack

        stacked = vstack(inputs, format="csr")
    return view, Examples(stacked, np.concatenate(targets), np.concatenate(weights))


def _encoded(view: Inputs, share: float, table: Table, labels: Labels) -> list[tuple[Any, ...]]:
    if share < 1:
        ranks = ranks_of(table.row_numbers(np.arange(table.n_rows)))
        rows = np.flatnonzero(ranks < share * 2.0**63)
        table, labels = table.take(rows), labels[rows]

    targets = labels.index if labels.targets is None else labels.targets

    def encode(span: tuple[int, int]) -> tuple[Any, ...]:
        block, rows = table.slice(*span), slice(*span)
        with block.naming_cells():
            return block.read(view), targets[rows], labels.weight[rows]

    return run_all(encode, blocks_of(table.n_rows, view.width(table)))
