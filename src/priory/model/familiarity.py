"""Which cells are unlike any in training: blank, a new level, or far out of range."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from priory.data.schema import Kind, Schema
from priory.data.stored import require, require_finite, require_shape, require_within, stored
from priory.data.table import Table
from priory.features.categorical.levels import Levels
from priory.kernels.arrays import Bytes, Floats, Ints

BLANK, UNSEEN, FAR = 1, 2, 3
_MOST_COLUMNS, _MOST_LEVELS = 200, 200
_REACH = 1.0  # times the range, beyond either end of it
_USUAL = 0.05  # a model that met such cells this often has learned what they mean


@stored("familiarity")
@dataclass(frozen=True, eq=False)
class Familiarity:
    """`shares` and `rates` are over the numbers, the columns of `levels`, and the texts."""

    numbers: Ints
    bounds: Floats  # (2, numbers)
    levels: Levels  # those that recur
    texts: Ints
    shares: Floats  # of the model's evidence
    rates: Floats  # (columns, 4): how often training had a usual cell, and each unusual kind

    @classmethod
    def of(cls, table: Table, bits: Mapping[str, float]) -> Familiarity:
        """`bits` is the evidence of each column, by name. Sparse rows have no telling blanks."""
        schema = table.schema
        named = {} if schema.sparse else {name: column for column, name, _ in schema.used}
        columns = [named[name] for name in sorted(bits, key=lambda n: -bits[n]) if name in named]
        used = np.sort(np.array(columns[:_MOST_COLUMNS], np.int64))
        kinds = schema.kinds[used]
        numbers = used[(kinds == Kind.NUMBER) | (kinds == Kind.DATE)]
        values = np.nan_to_num(table.numbers(numbers), nan=np.nan).clip(-1e300, 1e300)
        low, high = (np.nan_to_num(reduce.reduce(values)) for reduce in (np.fmin, np.fmax))
        bounds = np.stack([low - _REACH * (high - low), high + _REACH * (high - low)])
        categories, texts = used[kinds == Kind.CATEGORY], used[kinds == Kind.TEXT]
        levels = Levels.empty(categories, missing_level=True)
        if len(categories):
            from priory.features.binned_table import common_levels

            levels = common_levels(table, categories, _MOST_LEVELS)
        shares = np.array(
            [bits[schema.name(j)] for j in np.r_[numbers, categories, texts].tolist()]
        )
        shares = shares / max(sum(bits[name] for name in bits if name in named), 1e-12)
        blank = cls(numbers, bounds, levels, texts, shares, np.zeros((len(shares), 4)))
        rates = blank.counts(blank.oddities(table)) / table.n_rows
        return cls(numbers, bounds, levels, texts, shares, rates)

    @property
    def columns(self) -> Ints:
        return np.concatenate([self.numbers, self.levels.columns, self.texts])

    def oddities(self, block: Table) -> Bytes:
        """(rows, columns): 0, BLANK, UNSEEN or FAR."""
        parts = [np.zeros((block.n_rows, 0), np.uint8)]
        if len(self.numbers):
            values = block.numbers(self.numbers)
            far = (values < self.bounds[0]) | (values > self.bounds[1])
            parts.append(np.isnan(values) * np.uint8(BLANK) + far * np.uint8(FAR))
        if len(self.levels.columns):
            codes = block.read(self.levels)
            parts.append(
                (codes == self.levels.sizes - 1) * np.uint8(BLANK) + (codes < 0) * np.uint8(UNSEEN)
            )
        parts += [
            block.texts(j).is_null().to_numpy()[:, None] * np.uint8(BLANK) for j in self.texts
        ]
        return np.hstack(parts)

    @staticmethod
    def counts(oddities: Bytes) -> Ints:
        """(columns, 4), as `rates`."""
        return np.column_stack([np.count_nonzero(oddities == kind, axis=0) for kind in range(4)])

    def lost(self, oddities: Bytes) -> Floats:
        """For each row, the share of the model's evidence that rests on unusual cells."""
        worth = self.shares[:, None] * (1 - self.rates / _USUAL).clip(0)
        rows, columns = np.nonzero(oddities)
        lost = np.bincount(rows, worth[columns, oddities[rows, columns]], len(oddities))
        return np.asarray(lost.clip(0, 1), np.float64)

    def changes(self, counts: Ints, schema: Schema) -> list[str]:
        """A sentence for each column in which many more cells are unusual than in training."""
        n_rows, found = counts.sum(axis=1, keepdims=True).clip(1), []
        shares, rates = counts / n_rows, self.rates
        excess = shares - rates - 3 * np.sqrt(rates * (1 - rates) / n_rows)
        for at, kind in np.argwhere(excess[:, 1:] > 0.2).tolist():
            what = ("blank", "values that training did not have", "far outside its range")[kind]
            name, share, rate = (
                schema.name(self.columns[at]),
                shares[at, kind + 1],
                rates[at, kind + 1],
            )
            if kind + 1 != UNSEEN or rate < 0.2:
                before = f", against {rate:.0%} in training" if kind + 1 == BLANK else ""
                found.append(
                    (self.shares[at], f"{share:.0%} of the cells of {name!r} are {what}{before}.")
                )
        return [sentence for _, sentence in sorted(found, reverse=True)]

    def check(self, schema: Schema) -> None:
        self.levels.check(schema)
        for columns, are_strings in ((self.numbers, False), (self.texts, True)):
            require_shape(columns, (columns.size,), "familiar columns")
            require_within(columns, 0, len(schema), "familiar columns")
            require((schema.strings[columns] == are_strings).all(), "familiar columns")
        require_finite(self.bounds, (2, len(self.numbers)), "familiar ranges")
        require_finite(self.shares, (len(self.columns),), "shares of evidence")
        require_finite(self.rates, (len(self.columns), 4), "rates of unusual cells")
