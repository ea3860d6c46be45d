"""Small multilayer perceptrons: the expert for smooth interactions among many columns."""

from dataclasses import dataclass, replace

import numpy as np

from priory.experts.base import OutOfFold, weighted
from priory.experts.mlp.kernels import WIDTH, descend
from priory.experts.mlp.scorer import Perceptrons
from priory.experts.tabular import (
    FEW_LABELS,
    MANY_LABELS,
    SOME_LABELS,
    TabularData,
    TabularExpert,
)
from priory.kernels.arrays import Floats, Singles
from priory.kernels.simd import aligned


@dataclass(frozen=True)
class MLP(TabularExpert):
    """One network for each held-out part. Their mean predicts."""

    prior: float = 0.15
    learning_rate: float = 0.025  # the peak; high, since there are only some hundred steps
    warmup_steps: int = 10  # until Adam has seen the size of the gradients
    weight_decay: float = 40.0  # over the number of rows, as a prior's pull would be
    n_epochs: int = 30
    max_work: float = 4e7  # rows drawn times classes, which bounds the time
    initial_scale: float = 0.7  # of the weights; under 1, so that it starts nearly linear
    relevance_power: float = 0.3  # only a head start: the first layer learns its own scales
    relevance_floor: float = 0.1
    last_steps: float = 0.2  # after a holdout, as a share of the first: its rows teach too
    last_rate: float = 0.3  # likewise; lower, so that the weight learned for it still holds

    def suits_table(self, table: TabularData) -> bool:
        return len(table.labels) >= SOME_LABELS

    def fit_table(self, table: TabularData, rng: np.random.Generator) -> OutOfFold:
        members = []
        for fit in range(len(table.plan.parts)):
            network = _Network(self, table, fit, rng)
            network.learn(fit, network.n_steps, self.learning_rate)
            members.append(network.scorer())

        def finish(weight: Floats, _: object) -> list[Perceptrons]:
            if len(final := members) == 1:
                n_steps = int(self.last_steps * network.n_steps)
                network.learn(-1, n_steps, self.last_rate * self.learning_rate)
                final = [network.scorer()]
            outputs = np.concatenate([member.outputs for member in final])
            mean = replace(
                final[0],
                inputs=np.concatenate([member.inputs for member in final]),
                hidden=np.concatenate([member.hidden for member in final], axis=1),
                outputs=weighted(outputs, weight[0] / len(final)),
            )
            return [mean]

        return OutOfFold(table.evidence_of(members), self.prior, finish)


class _Network:
    """A network in training; `kernels` has the layout of its parameters."""

    def __init__(
        self, settings: MLP, table: TabularData, fit: int, rng: np.random.Generator
    ) -> None:
        self.settings, self.table, self.rng = settings, table, rng
        n_rows, n_classes, width = len(table.labels), table.labels.n_classes, table.view.n_features
        many = n_rows >= MANY_LABELS
        self.n_layers, self.batch = (3, 128) if many else (2, 64 if n_rows > FEW_LABELS else 32)
        most = max(1_000, n_rows // 32) // len(table.plan.parts) ** 0.5 if many else 300
        most = min(most, settings.max_work / (self.batch * n_classes))
        self.n_steps = int(min(settings.n_epochs * n_rows / self.batch, most))
        self.n_steps += 2 * settings.warmup_steps
        prior = table.class_prior(fit)
        self.log_prior = np.log(prior / (1 - prior) if table.has_tags else prior).astype(np.float32)

        size = np.sqrt(table.variance.sum())
        scale = table.scale(fit, settings.relevance_power, settings.relevance_floor)
        self.scale = (scale * size * 2**0.5).astype(np.float32)
        self.biases = width + (WIDTH + 1) * np.arange(self.n_layers)
        self.parameters = _aligned(self.biases[-1] + 1 + n_classes, WIDTH)
        self.parameters[:] = rng.standard_normal(self.parameters.shape, np.float32)
        self.parameters[:width] *= settings.initial_scale / size
        self.parameters[width:] *= settings.initial_scale / np.sqrt(WIDTH)
        self.parameters[self.biases] = 0
        self.parameters[width] = -(table.center * self.scale) @ self.parameters[:width]

    def learn(self, fit: int, n_steps: int, rate: float) -> None:
        """The rate rises during the warm-up, and then falls to zero."""
        view, labels, batch = self.table.view, self.table.labels, self.batch
        rows = np.flatnonzero(self.table.weights[fit]).astype(np.int32)
        epochs = np.tile(rows, (n_steps * batch // len(rows) + 1, 1))
        batches = self.rng.permuted(epochs, axis=1).ravel()[: n_steps * batch].reshape(-1, batch)
        steps = np.arange(n_steps)
        rates = np.minimum((steps + 1) / self.settings.warmup_steps, 1) * (1 - steps / n_steps)
        decay = self.settings.weight_decay / max(len(rows), 100)
        decays = np.full(len(self.parameters), decay, np.float32)
        decays[self.biases] = 0
        descend(
            self.table.codes,
            view.codes.starts,
            view.places,
            view.amounts * self.scale[view.places],
            np.ascontiguousarray(labels.index),
            self.table.signs if self.table.has_tags else np.empty((0, 0), np.float32),
            labels.weight.astype(np.float32),
            self.log_prior,
            batches,
            (rate * rates).astype(np.float32),
            decays,
            self.parameters,
            _aligned(3, *self.parameters.shape),
            _aligned(self.n_layers, batch, WIDTH),
            _aligned(self.n_layers, batch, WIDTH),
            _aligned(batch, labels.n_classes),
            _aligned(WIDTH, WIDTH),
        )

    def scorer(self) -> Perceptrons:
        inputs, hidden, outputs = np.split(self.parameters.copy(), self.biases[[0, -1]] + 1)
        inputs[:-1] *= self.scale[:, None]
        hidden, table = hidden.reshape(-1, 1, WIDTH + 1, WIDTH), self.table
        return Perceptrons(table.view, inputs[None], hidden, outputs.T[None], table.center)


def _aligned(*shape: int) -> Singles:
    size = int(np.prod(shape))
    return aligned(1, size)[0, :size].reshape(shape)
