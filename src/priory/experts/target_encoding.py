"""Leave-one-out target encoding: the expert for categories of very many levels."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from priory.data.labels import Labels
from priory.data.schema import Kind
from priory.experts.base import Expert, OutOfFold, Scorers, TrainingData
from priory.experts.screening import screened_columns
from priory.features.binned_table import MOST_INDICATORS, common_levels
from priory.features.categorical.grid import Grid
from priory.kernels.arrays import Codes, Floats, Ints
from priory.likelihoods.base import ratio
from priory.likelihoods.lookup import Lookup
from priory.likelihoods.shrunk import Shrunk

_MIN_CODES = 100  # whole numbers may be codes; with fewer values, each has a bin anyway
_GLANCE_ROWS = 1_000  # enough to tell many levels from few


@dataclass(frozen=True)
class TargetEncoding(Expert):
    """Each column is a term of its own, which starts at no weight: most add nothing new."""

    penalty: float = 4.0
    strengths: tuple[float, ...] = (1.0, 4.0, 16.0, 64.0)  # imagined rows; a column takes the best
    min_nats: float = 1.0  # that the held-out rows must gain in all; chance gives about that
    max_columns: int = 16  # each adds a term to the stacking
    max_counts: int = 2**20  # levels times classes in one column, which bounds the memory

    def suits(self, data: TrainingData) -> bool:
        return data.tags is None and len(data.shared(many_leveled)) > 0

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        tried = [self._of_column(data, column) for column in data.shared(many_leveled).tolist()]
        tried.sort(key=lambda pair: -pair[0])
        return [found() for nats, found in tried[: self.max_columns] if nats > self.min_nats]

    def _of_column(self, data: TrainingData, column: int) -> tuple[float, "partial[OutOfFold]"]:
        """The nats that the held-out rows gain at the best strength, and a way to the evidence."""
        (table, labels), plan = data.labeled, data.plan
        most = self.max_counts // labels.n_classes
        grid = Grid.plain(common_levels(table, np.array([column]), most))
        cells, strengths = table.read(grid), np.array(self.strengths)
        lifts = plan.leave_one_out(labels, partial(_own_lifts, cells[:, 0], strengths))
        nats = labels.weight[plan.validation] @ lifts
        factor = Shrunk(grid, strengths[[nats.argmax()]])
        return float(nats.max()), partial(self._out_of_fold, data, factor, cells)

    def _out_of_fold(self, data: TrainingData, factor: Shrunk, cells: Codes) -> OutOfFold:
        def left_out(labels: Labels, rows: Ints) -> Floats:
            return factor.left_out(factor.summarize(cells, labels).dense, labels, cells[rows], rows)

        evidence = data.plan.leave_one_out(data.labels, left_out).astype(np.float32)
        return OutOfFold(
            evidence[:, None], 0.0, weighted_lookup, (factor,), self.penalty, min_gain=5e-4
        )


def weighted_lookup(weight: Floats, counted: Scorers) -> list[Lookup]:
    (lookup,) = counted
    assert isinstance(lookup, Lookup)
    return [Lookup(lookup.view, lookup.table * weight[0])]


def many_leveled(data: TrainingData) -> Ints:
    """The columns with too many levels for an indicator each."""
    if not (choices := data.shared(screened_columns)):
        return np.empty(0, np.int64)
    table, columns = data.labeled.table, choices[0][0]
    glance = table.take(np.arange(0, table.n_rows, table.n_rows // _GLANCE_ROWS + 1))
    schema = table.schema
    words = columns[schema.strings[columns]]
    n_words = np.array([len(found) for found in glance.distinct(words)] if len(words) else [])
    others = columns[~schema.strings[columns] & (schema.kinds[columns] != Kind.DATE)]
    values = np.sort(np.nan_to_num(glance.numbers(others)), axis=0)
    n_values = (values[1:] != values[:-1]).sum(axis=0) + 1
    codes = (np.floor(values) == values).all(axis=0) & (n_values > _MIN_CODES)
    categories = (schema.kinds[others] == Kind.CATEGORY) & (n_values > MOST_INDICATORS)
    usable = (codes | categories) & (np.abs(values).max(axis=0) < 2**52)
    return np.sort(np.concatenate([words[n_words > MOST_INDICATORS], others[usable]]))


def _own_lifts(cells: Codes, strengths: Floats, labels: Labels, rows: Ints) -> Floats:
    """(rows, strengths): the log lift of each row's own class, from the other rows of its level."""
    pairs = cells.astype(np.int64) * labels.n_classes + labels.index
    weight, totals = labels.weight[rows], labels.class_weights()
    alike = np.maximum(np.bincount(pairs, labels.weight)[pairs[rows]] - weight, 0)
    others = np.maximum(np.bincount(cells, labels.weight)[cells[rows]] - weight, 0)
    expected = alike * ratio(totals.sum(), totals, 0)[labels.index[rows]]
    return np.asarray(np.log((expected[:, None] + strengths) / (others[:, None] + strengths)))
