"""The labels of the nearest rows: the expert for classes that lie in many small patches."""

from dataclasses import replace

import numpy as np

from priory.data.sparse import offsets_of
from priory.ensemble.stacking import Candidate
from priory.experts.knn.scorer import Neighbors
from priory.experts.tabular import Trial

MOST_NEIGHBORS = 20_000
_MOST_FEATURES = 32
_LEAST_GAIN = 0.01  # it keeps every labeled row, and is the slowest to predict


def neighbors(trial: Trial, rng: np.random.Generator) -> Candidate:
    labels = trial.labels
    scale = trial.scale(trial.groups[-1][1], power=0.5, floor=0.1)
    chosen = trial.strongest(scale, _MOST_FEATURES)
    order = np.argsort(labels.index, kind="stable")
    scorer = Neighbors(
        trial.view,
        chosen,
        scale[chosen].astype(np.float32),
        trial.features.take(chosen, axis=1)[order],
        offsets_of(labels.class_rows()),
        labels.weight[order].astype(np.float32),
        softness=1e-3,
        floor=0.02,
        weight=1.0,
    )
    evidence = scorer.left_out(np.argsort(order)[trial.held])[:, None]
    candidate = trial.candidate(evidence, 0.1, lambda w, _: [replace(scorer, weight=float(w[0]))])
    return replace(candidate, least_gain=_LEAST_GAIN)
