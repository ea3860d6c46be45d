"""Small networks: the expert for smooth interactions among many columns."""

from dataclasses import replace

import numpy as np

from priory.ensemble.stacking import Candidate
from priory.experts.mlp.kernels import WIDTH, descend
from priory.experts.mlp.scorer import Committee
from priory.experts.tabular import MANY_LABELS, Trial, evidence_of
from priory.kernels.arrays import Floats, Ints, Singles

_RATE = 0.025
_DECAY = 40.0  # over the number of rows
_EPOCHS = 30
_MOST_WORK = 4e7  # rows drawn, times classes
_LAST_STEPS = 0.2  # as a share of the first; they let the held-out rows teach too


class _Network:
    """A network in training; `kernels.layers` has the layout of its parameters."""

    def __init__(self, trial: Trial, relevance: Floats, rng: np.random.Generator) -> None:
        self.trial, self.rng, labels = trial, rng, trial.labels
        many = len(labels) >= MANY_LABELS
        self.n_layers, self.batch = (3, 128) if many else (2, 64 if len(labels) > 400 else 32)
        n_rows, width = len(labels), trial.view.n_features
        most = max(1_000, n_rows // 32) // len(trial.parts) ** 0.5 if many else 300
        most = min(most, _MOST_WORK / (self.batch * labels.n_classes))
        self.n_steps = int(min(_EPOCHS * n_rows / self.batch, most)) + 20

        size = np.sqrt(trial.variance.sum())
        self.scale = (trial.scale(relevance, power=0.3, floor=0.1) * size * 2**0.5).astype("f4")
        self.biases = width + (WIDTH + 1) * np.arange(self.n_layers)
        self.parameters = _aligned(self.biases[-1] + 1 + labels.n_classes, WIDTH)
        self.parameters[:] = rng.standard_normal(self.parameters.shape, np.float32) * 0.7
        self.parameters[:width] /= size
        self.parameters[width:] /= np.sqrt(WIDTH)
        self.parameters[self.biases] = 0
        self.parameters[width] = -(trial.center * self.scale) @ self.parameters[:width]

    def learn(self, rows: Ints, n_steps: int, rate: float) -> None:
        """The rate rises for ten steps, and then falls to zero."""
        view, labels, batch = self.trial.view, self.trial.labels, self.batch
        epochs = np.tile(rows.astype(np.int32), (n_steps * batch // len(rows) + 1, 1))
        batches = self.rng.permuted(epochs, axis=1).ravel()[: n_steps * batch].reshape(-1, batch)
        steps = np.arange(n_steps)
        decays = np.full(len(self.parameters), _DECAY / max(len(rows), 100), np.float32)
        decays[self.biases] = 0
        shares = (labels.class_weights() / labels.weight.sum()).clip(1e-12)
        descend(
            self.trial.codes,
            view.codes.starts,
            view.places,
            view.amounts * self.scale[view.places],
            np.ascontiguousarray(labels.index),
            labels.weight.astype(np.float32),
            np.log(shares).astype(np.float32),
            batches,
            (rate * np.minimum((steps + 1) / 10, 1) * (1 - steps / n_steps)).astype(np.float32),
            decays,
            self.parameters,
            _aligned(3, *self.parameters.shape),
            _aligned(self.n_layers, batch, WIDTH),
            _aligned(self.n_layers, batch, WIDTH),
            _aligned(batch, labels.n_classes),
            _aligned(WIDTH, WIDTH),
        )

    def scorer(self) -> Committee:
        inputs, hidden, outputs = np.split(self.parameters.copy(), self.biases[[0, -1]] + 1)
        inputs[:-1] *= self.scale[:, None]
        hidden = hidden.reshape(-1, 1, WIDTH + 1, WIDTH)
        return Committee(self.trial.view, inputs[None], hidden, outputs.T[None], self.trial.center)


def _aligned(*shape: int) -> Singles:
    """Zeros that start a cache line, so that no load of a row straddles two."""
    size = int(np.prod(shape))
    buffer = np.zeros(size + 16, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size].reshape(shape)


def networks(trial: Trial, rng: np.random.Generator) -> Candidate:
    """One network for each held-out part. Together they predict."""
    every, members = np.arange(len(trial.labels)), []
    relevances = [relevance for fits, relevance in trial.groups for _ in fits]
    for part, relevance in zip(trial.parts, relevances, strict=False):
        network = _Network(trial, relevance, rng)
        network.learn(np.delete(every, part), network.n_steps, _RATE)
        members.append(network.scorer())

    def finish(weight: Floats, _: object) -> list[Committee]:
        if len(final := members) == 1:
            network.learn(every, int(_LAST_STEPS * network.n_steps), 0.3 * _RATE)
            final = [network.scorer()]
        outputs = np.concatenate([member.outputs for member in final])
        committee = replace(
            final[0],
            inputs=np.concatenate([member.inputs for member in final]),
            hidden=np.concatenate([member.hidden for member in final], axis=1),
            outputs=np.ascontiguousarray(outputs * np.float32(weight[0] / len(final))),
        )
        return [committee]

    return trial.candidate(evidence_of(trial, members), 0.15, finish)
