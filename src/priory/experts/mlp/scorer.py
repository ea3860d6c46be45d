"""Small networks of rectified units over the features, whose outputs add up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory.data.schema import Schema
from priory.data.stored import require, require_finite, stored
from priory.experts.attribution import summing_to
from priory.features.binned_table import Features
from priory.kernels.arrays import Codes, Floats, Singles
from priory.likelihoods.base import ByColumn, Scorer, Terms
from priory.parallel import spans
from priory.symbolic import Tensor

_ROWS_AT_ONCE = 256  # their units stay in cache


@stored("committee")
@dataclass(frozen=True, eq=False)
class Perceptrons(Scorer[Singles]):
    """Networks of one shape. The last row of each hidden layer's matrix is its bias."""

    view: Features
    inputs: Singles  # (networks, features + 1, units)
    hidden: Singles  # (further layers, networks, units + 1, units)
    outputs: Singles  # (networks, units, classes)
    center: Singles  # the mean of each feature, from which explanations start

    @cached_property
    def _layers(self) -> list[tuple[Floats, Floats]]:
        """Single precision would let a row's place in its batch show in the seventh digit."""
        layers = [layer.astype(np.float64) for layer in (self.inputs, *self.hidden)]
        return [(layer[:, :-1], layer[:, -1:]) for layer in layers]

    @cached_property
    def _outputs(self) -> Floats:
        return self.outputs.astype(np.float64)

    def _sums(self, cells: Singles) -> list[Floats]:
        """What each layer's units receive: (networks, rows, units)."""
        sums: list[Floats] = []
        for weights, bias in self._layers:
            sums.append((np.maximum(sums[-1], 0) if sums else cells.astype(np.float64)) @ weights)
            sums[-1] += bias
        return sums

    def evidence(self, cells: Singles, scores: Floats) -> None:
        for start, stop in spans(len(cells), _ROWS_AT_ONCE):
            top = self._sums(cells[start:stop])[-1]
            scores[start:stop] += (np.maximum(top, 0, out=top) @ self._outputs).sum(axis=0)

    def export(self, cells: Tensor) -> Tensor:
        outputs: list[Tensor] = []
        for network, last in enumerate(self._outputs):
            units = cells
            for weights, bias in self._layers:
                units = (units @ weights[network] + bias[network, 0]).apply("maximum", 0)
            outputs.append(units @ last)
        return sum(outputs[1:], outputs[0])

    def terms(self, cells: Singles, chosen: Codes, rival: Codes, n_classes: int) -> list[Terms]:
        """Shrikumar et al.'s DeepLIFT: each unit counts at its slope between center and row."""
        nats, totals = np.empty(cells.shape), np.empty(len(cells))
        typical, outputs = self._sums(self.center[None]), self._outputs.transpose(0, 2, 1)
        for start, stop in spans(len(cells), _ROWS_AT_ONCE):
            rows = slice(start, stop)
            sums = self._sums(cells[rows])
            slopes = outputs[:, chosen[rows]] - outputs[:, rival[rows]]
            totals[rows] = np.vecdot(slopes, np.maximum(sums[-1], 0)).sum(axis=0)
            for (weights, _), here, there in reversed(
                list(zip(self._layers, sums, typical, strict=True))
            ):
                slopes *= np.maximum(here, 0) + np.maximum(there, 0)
                slopes /= np.abs(here, out=here) + (np.abs(there) + 1e-30)
                slopes = slopes @ weights.transpose(0, 2, 1)
            nats[rows] = slopes.sum(axis=0) * (cells[rows] - self.center)
        return [ByColumn(self.view.columns, summing_to(nats, totals))]

    def check(self, schema: Schema, n_classes: int) -> None:
        self.view.check(schema)
        require(self.outputs.ndim == 3 and self.outputs.size and self.hidden.ndim == 4, "networks")
        (n_networks, n_units, _), width = self.outputs.shape, self.view.n_features
        require_finite(self.inputs, (n_networks, width + 1, n_units), "networks")
        require_finite(
            self.hidden, (len(self.hidden), n_networks, n_units + 1, n_units), "networks"
        )
        require_finite(self.outputs, (n_networks, n_units, n_classes), "networks")
        require_finite(self.center, (width,), "networks")
