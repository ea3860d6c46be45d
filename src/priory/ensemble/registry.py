"""Which experts a table's columns get."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from priory.data.schema import Holds, Kind
from priory.data.source import Sample
from priory.data.table import Table
from priory.ensemble.stacking import Candidate
from priory.experts.boosting.expert import boosted
from priory.experts.clusters import LEAST_UNLABELED, clusters
from priory.experts.kernel_logistic import surface
from priory.experts.knn.expert import MOST_NEIGHBORS, neighbors
from priory.experts.linear import linear, naive
from priory.experts.mlp.expert import networks
from priory.experts.student_t.expert import densities
from priory.experts.tabular import ENOUGH_FOR_NETWORKS, FEW_LABELS, Trial
from priory.experts.target_encoding import level_tables
from priory.kernels.arrays import Ints
from priory.parallel import run_all

_MOST_COLUMNS = 200
_PICKED_COLUMNS = 160
_MOST_PICKS = 5
_MOST_SCORES = 2**24  # in one array with an axis for the classes
_MOST_LINES = 100
_REPEATS_BY_CHANCE = 10

Expert = Callable[[Trial, np.random.Generator], Candidate]


def table_candidates(
    sample: Sample, columns: Ints, parts: list[Ints], rng: np.random.Generator
) -> list[Candidate]:
    """Each has evidence for the labeled rows in `parts`, one part after another."""
    labeled = sample.take(sample.labels.labeled) if len(sample.labels.unlabeled) else sample
    columns = _without_ids(sample.table, columns)
    if len(columns) <= _MOST_COLUMNS:
        candidates = _narrow(sample, columns, parts, rng)
    else:
        from priory.experts.screening import Wide

        # Picking from thousands of columns finds chance patterns, so each part gets its own pick.
        wide = Wide(labeled, columns)
        step = -(-len(parts) // _MOST_PICKS)
        parts = [np.concatenate(parts[i : i + step]) for i in range(0, len(parts), step)]
        picks = [wide.best_columns(part, _PICKED_COLUMNS) for part in parts]
        by_part = [_narrow(sample, pick, [p], rng) for pick, p in zip(picks, parts, strict=True)]
        candidates = [
            replace(each[0], evidence=np.concatenate([one.evidence for one in each]))
            for each in zip(*by_part, strict=False)
        ]
        candidates, columns = candidates + wide.linear(parts), picks[0]
    return candidates + level_tables(labeled, columns, np.concatenate(parts))


def _narrow(
    sample: Sample, columns: Ints, parts: list[Ints], rng: np.random.Generator
) -> list[Candidate]:
    if (trial := Trial.of(sample, columns, parts)) is None:
        return []
    experts = _experts(trial)
    tasks = list(zip(experts, rng.spawn(len(experts)), strict=True))
    if networks not in experts:
        return [expert(trial, seed) for expert, seed in tasks]
    return run_all(lambda task: task[0](trial, task[1]), tasks)


def _experts(trial: Trial) -> list[Expert]:
    n_labels, n_classes = len(trial.labels), trial.labels.n_classes
    few = n_labels <= FEW_LABELS
    suited = {
        boosted: n_labels * n_classes <= _MOST_SCORES,
        networks: n_labels >= ENOUGH_FOR_NETWORKS,
        naive: trial.view.grid.n_cells * n_classes <= _MOST_SCORES // 4,
        linear: n_classes <= _MOST_LINES,
        densities: True,
        surface: few,
        clusters: few and len(trial.unlabeled) >= LEAST_UNLABELED,
        neighbors: ENOUGH_FOR_NETWORKS <= n_labels <= MOST_NEIGHBORS,
    }
    return [expert for expert, suits in suited.items() if suits]


def _without_ids(table: Table, columns: Ints) -> Ints:
    """Whole numbers that never repeat, though they lie so close that chance would repeat many.

    They can only tell the order of the rows, which misleads when a file is sorted by its label.
    """
    schema = table.schema
    numbers = (schema.kinds[columns] == Kind.NUMBER) & (schema.holds[columns] <= Holds.INTEGERS)
    suspects = columns[numbers]
    if schema.sparse or len(columns) == 1:
        return columns
    for n_rows in (min(64, table.n_rows), table.n_rows):
        values = np.sort(table.slice(0, n_rows).numbers(suspects), axis=0)
        whole = (np.floor(values) == values) & (np.abs(values) < 2**63)
        unique = whole.all(axis=0) & (values[1:] != values[:-1]).all(axis=0)
        suspects, values = suspects[unique], values[:, unique]
    close = table.n_rows**2 / 2 > _REPEATS_BY_CHANCE * (values[-1] - values[0] + 1)
    return np.setdiff1d(columns, suspects[close])
