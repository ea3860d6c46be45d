"""Where training rows come from: memory, a file read in batches, or a cluster."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory.data.convert import as_table
from priory.data.forks import require_threads
from priory.data.label_checks import refuse_unlikely_classes
from priory.data.labels import (
    Classes,
    Labels,
    encode_labels,
    encode_weights,
    read_labels,
    renumbered,
    require_one_label_a_row,
)
from priory.data.limits import MAX_FILLED_COLUMNS, MAX_TAGS
from priory.data.sampling import sample_limit, sampled_rows, text_limit
from priory.data.schema import Kind, Schema
from priory.data.table import Table, View
from priory.data.tag_labels import TagLabels
from priory.data.tags import TagForm, Tags, read_tags
from priory.errors import InputError, LimitError
from priory.kernels.arrays import Floats

Result = TypeVar("Result")

_TYPING_ROWS = 5_000
_KEPT_CELLS = 2**22


class Sample(NamedTuple):
    table: Table
    labels: Labels

    def take(self, rows: Any) -> Sample:
        return Sample(self.table.take(rows), self.labels[rows])

    def copy(self) -> Sample:
        """Rows that the caller cannot change, and that keep no larger table alive."""
        rows = np.arange(self.table.n_rows)
        table = self.table if self.table.is_taken else self.table.take(rows)
        return Sample(table.with_schema(table.schema), self.labels[rows])

    def ignoring(self, columns: Sequence[Any]) -> Sample:
        if not columns:
            return self
        schema = self.table.schema
        kinds, declared = schema.kinds.copy(), schema.declared.copy()
        at = list(map(schema.position, columns))
        kinds[at], declared[at] = Kind.IGNORE, True
        return Sample(
            self.table.with_schema(replace(schema, kinds=kinds, declared=declared)), self.labels
        )

    def weighted_by(self, column: Any) -> Sample:
        """With the weights in this column, which is then ignored. Rows of weight 0 are dropped."""
        at = self.table.schema.position(column)
        weight = self.table.numbers(np.array([at]))[:, 0].copy()
        weight[(self.labels.index < 0) & np.isnan(weight)] = 1  # an unlabeled row needs none
        if (bad := np.flatnonzero(~((weight >= 0) & (weight < 1e100)))).size:
            row, found = self.table.row_numbers(bad[:1])[0] + 1, weight[bad[0]]
            what = "is blank" if np.isnan(found) else f"has {found:g}"
            raise InputError(f"the weights in {column!r} must be 0 or more, but row {row:,} {what}")
        sample = Sample(self.table, replace(self.labels, weight=weight)).ignoring([at])
        return sample if weight.all() else sample.take(np.flatnonzero(weight))

    def bounded(self, limit: int) -> Sample:
        """About `limit` labeled rows and as many unlabeled ones, in order, with every class."""
        if self.table.n_rows <= limit:
            return self
        rows = sampled_rows(self.table.origin, self.labels.index, limit)
        return self if len(rows) == self.table.n_rows else self.take(rows)


class Source(ABC):
    """Learners choose on `sample()`, then count every row through `reduce`.

    The sample depends only on the rows' numbers and labels, so batches do not change it.
    """

    schema: Schema
    classes: Classes
    n_rows: int
    n_labeled: int
    form: TagForm | None = None  # where a row has several tags, which are then the classes

    @abstractmethod
    def sample(self, limit: int | None = None) -> Sample:
        """At most about `limit` labeled rows and as many unlabeled; by default, what fits."""

    @abstractmethod
    def reduce(
        self, work: Callable[[Table, Labels], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        """Apply `work` to each batch and add the results in order. Both must pickle."""

    def check_filling(self, n_columns: int) -> None:
        if self.schema.sparse and n_columns > MAX_FILLED_COLUMNS:
            raise LimitError(
                f"levels and bins would fill in the zeros of {n_columns:,} sparse columns, and the "
                f"limit is {MAX_FILLED_COLUMNS:,}; use Classifier, or the multinomial or bernoulli "
                "likelihood"
            )

    def filled_sample(self, n_columns: int) -> Sample:
        """A sample that still fits once this many columns have their zeros filled in."""
        self.check_filling(n_columns)
        return self.sample(sample_limit(n_columns) if self.schema.sparse else None)

    def mapped(self, change: Callable[[Sample], Sample]) -> Source:
        """These rows, with `change` applied to any part of them. It must pickle."""
        return Mapped(self, change)

    def ignoring(self, columns: Sequence[Any]) -> Source:
        return self.mapped(partial(Sample.ignoring, columns=columns))

    def keep(self, views: Iterable[View[Any]]) -> None:  # noqa: B027
        """A hint that many passes will read these views."""


class MemorySource(Source):
    """Rows that are all at hand."""

    def __init__(
        self, table: Table, labels: Labels, classes: Classes, form: TagForm | None = None
    ) -> None:
        self.table, self.labels, self.classes = table, labels, classes
        self.form = (form or TagForm()) if isinstance(labels, TagLabels) else None
        self.schema, self.n_rows = table.schema, table.n_rows
        self.n_labeled = len(labels.labeled) if self.form else int(labels.class_rows().sum())
        self._samples: dict[int, Sample] = {}

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        types: Mapping[Any, str] | None = None,
        schema: Schema | None = None,
        known: Classes | None = None,
        parsed: bool = False,
        keep_blank: bool = False,
    ) -> MemorySource:
        """From the caller's data. Rows of weight zero are dropped, so that they leave no trace.

        `schema` and `known` are the columns and classes of a model. Labels that the typer has
        `parsed` already are taken as they stand. `keep_blank` is for rows that others will follow.
        """
        table = as_table(X, schema, types)
        if schema is not None and schema.strings.any():
            require_threads("learning from strings")
        if y is None:
            raise InputError("fitting requires y to be passed, but the target y is None")
        classes, index = encode_labels(y) if parsed else read_labels(y, known)
        if table.n_rows == 0:
            raise InputError("X has 0 rows, so there is nothing to learn from")
        require_one_label_a_row(table.n_rows, len(index))
        weight = encode_weights(sample_weight, table.n_rows)
        if sample_weight is not None and not weight.all():
            if not len(rows := np.flatnonzero(weight)):
                raise InputError("every sample weight is zero, so there is nothing to learn from")
            table, index, weight = table.take(rows), index[rows], weight[rows]
            left = classes[np.unique(index[index >= 0])]
            classes, index = left, renumbered(index, classes, left)
        source = cls(table, Labels(index, weight, len(classes)), classes)
        refuse_unlikely_classes(classes, source.n_labeled, source.n_rows, None)
        if schema is not None:
            return source
        return (source if keep_blank else source.without_blank_columns()).with_guessed_kinds(types)

    @classmethod
    def of_tags(
        cls, X: Any, y: Any, sample_weight: Any = None, *, types: Mapping[Any, str] | None = None
    ) -> MemorySource:
        """As `of`, where y has lists of tags or is a 0/1 matrix."""
        if y is None:
            raise InputError("fitting requires y to be passed, but the target y is None")
        tags = y if isinstance(y, Tags) else read_tags(y)
        rows = cls.of(X, np.where(tags.labeled, 0, np.nan), sample_weight, types=types)
        kept = np.flatnonzero(encode_weights(sample_weight, len(tags.labeled)))
        return rows.with_tags(tags._replace(marks=tags.marks[kept], labeled=tags.labeled[kept]))

    def with_tags(self, tags: Tags) -> MemorySource:
        """The same rows, with these tags in place of their labels."""
        if (n_tags := len(tags.classes)) > MAX_TAGS:
            raise LimitError(f"there are {n_tags:,} different tags; the limit is {MAX_TAGS:,}")
        labels = TagLabels.of(tags.marks, tags.labeled, self.labels.weight)
        return MemorySource(self.table, labels, tags.classes, tags.form)

    def without_blank_columns(self) -> MemorySource:
        blank = self.table.blank_columns()
        blank = blank[~self.schema.declared[blank]]
        if not len(blank) or len(blank) == len(self.schema.used):
            return self
        kinds = self.schema.kinds.copy()
        kinds[blank] = Kind.IGNORE
        table = self.table.with_schema(replace(self.schema, kinds=kinds))
        return MemorySource(table, self.labels, self.classes)

    def with_guessed_kinds(self, types: Mapping[Any, str] | None) -> MemorySource:
        if not self.schema.strings[self.schema.of_kind(Kind.CATEGORY)].any():
            return self
        from priory.data.string_kinds import guess_kinds

        schema = guess_kinds(self.sample(_TYPING_ROWS).table, types)
        return MemorySource(self.table.with_schema(schema), self.labels, self.classes)

    def mapped(self, change: Callable[[Sample], Sample]) -> Source:
        return MemorySource(*change(Sample(self.table, self.labels)), self.classes, self.form)

    def with_targets(self, targets: Floats) -> MemorySource:
        """For a regression. There is one for each of the caller's rows."""
        own = targets[self.table.row_numbers(np.arange(self.n_rows))]
        return MemorySource(self.table, replace(self.labels, targets=own), self.classes)

    def with_classes(self, classes: Classes) -> MemorySource:
        """The same rows, with their labels numbered among these classes."""
        if isinstance(self.labels, TagLabels) and self.form:
            tags = Tags(self.classes, self.labels.marks, self.labels.index >= 0, self.form)
            return self.with_tags(tags.among(classes))
        index = renumbered(self.labels.index, self.classes, classes)
        return MemorySource(self.table, Labels(index, self.labels.weight, len(classes)), classes)

    def sample(self, limit: int | None = None) -> Sample:
        most = min(sample_limit(self.table.width), text_limit(self.table.text_bytes))
        limit = most if limit is None else min(limit, most)
        if limit not in self._samples:
            # A larger sample holds every smaller one, which spares a pass over all rows.
            larger = [size for size in self._samples if size > limit]
            rows = self._samples[min(larger)] if larger else Sample(self.table, self.labels)
            self._samples[limit] = rows.bounded(limit)
        return self._samples[limit]

    def reduce(
        self, work: Callable[[Table, Labels], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        return work(self.table, self.labels)

    def keep(self, views: Iterable[View[Any]]) -> None:
        for view in views:
            is_small = view.width(self.table) * self.n_rows <= _KEPT_CELLS
            if is_small or getattr(view, "words", None) is not None:
                with self.table.naming_cells():
                    self.table.read(view)


class Mapped(Source):
    """Another source, changed a batch at a time. Its sizes stay those of the whole."""

    def __init__(self, whole: Source, change: Callable[[Sample], Sample]) -> None:
        self._whole, self._change, self.form = whole, change, whole.form
        self.classes, self.n_rows, self.n_labeled = whole.classes, whole.n_rows, whole.n_labeled

    @cached_property
    def schema(self) -> Schema:  # type: ignore[override]
        return self.sample().table.schema

    def sample(self, limit: int | None = None) -> Sample:
        return self._change(self._whole.sample(limit))

    def reduce(
        self, work: Callable[[Table, Labels], Result], add: Callable[[Result, Result], Result]
    ) -> Result:
        return self._whole.reduce(partial(_changed, self._change, work), add)


def _changed(
    change: Callable[[Sample], Sample], work: Callable[[Table, Labels], Result], *rows: Any
) -> Result:
    return work(*change(Sample(*rows)))


class LabeledRows(Mapped):
    """Another source without its unlabeled rows."""

    def __init__(self, whole: Source) -> None:
        super().__init__(whole, _labeled)
        self.n_rows, self.schema = whole.n_labeled, whole.schema


def _labeled(sample: Sample) -> Sample:
    return sample.take(sample.labels.labeled)
