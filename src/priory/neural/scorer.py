"""A trained network as a scorer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priory.backprop.network import Network
from priory.data.schema import Schema
from priory.data.stored import require, stored
from priory.features.network_inputs import Inputs
from priory.kernels.arrays import Codes, Floats
from priory.likelihoods.base import Joint, Scorer, Terms, margin
from priory.parallel import spans
from priory.symbolic import Tensor

_UNITS_AT_ONCE = 2**16  # rows times the widest hidden layer, which then stays in cache


@stored("neural")
@dataclass(frozen=True, eq=False)
class Neural(Scorer[Any]):
    """Each output of the network is the score of a class."""

    view: Inputs
    network: Network

    @cached_property
    def _in_doubles(self) -> Network:
        """Single precision would let a row's place in its batch show in the seventh digit."""
        network = self.network
        return Network.from_weights(network.weights, network.biases, network.activation)

    def evidence(self, cells: Any, scores: Floats) -> None:
        step = max(_UNITS_AT_ONCE // max(self.network.sizes[1:]), 256)
        for start, stop in spans(len(scores), step):
            scores[start:stop] += self._in_doubles.forward(cells[start:stop])[0]

    def export(self, cells: Tensor) -> Tensor:
        network, units = self.network, cells
        for layer, weights in enumerate(network.weights):
            if layer:
                is_rectified = network.activation == "relu"
                units = units.apply("maximum", 0) if is_rectified else units.apply("sigmoid")
            units @= weights
            if network.biases:
                units += network.biases[layer]
        return units

    def terms(self, cells: Any, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        self.evidence(cells, scores := np.zeros((len(chosen), n_classes)))
        return [Joint("neural network", margin(scores, chosen, rival))]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        n_inputs, *_, n_outputs = self.network.sizes
        require((n_inputs, n_outputs) == (self.view.n_features, n_classes), "shape of the network")
