"""Which string columns the experts read as text, and which as levels. Many are read as both."""

from dataclasses import replace

import numpy as np

from priory.data.schema import Kind, Schema
from priory.data.string_kinds import has_telling_pieces, is_code, repeats
from priory.experts.base import Scorers, TrainingData
from priory.features.text.tfidf import TextTerms
from priory.kernels.arrays import Ints

TAGS_AT_ONCE = 256  # whose weights are dense while they are fitted


def text_views(data: TrainingData) -> list[TextTerms]:
    """The terms of each column that is read as text. Ask through `data.shared`.

    `data.sample.table` has their cells at hand. They depend on which rows have labels, but not on
    what the labels are.
    """
    (table, labels), schema, views = data.sample, data.schema, []
    width = labels.n_classes if data.tags is None else min(labels.n_classes, TAGS_AT_ONCE)
    for column in np.flatnonzero(schema.strings).tolist():
        is_text = schema.kinds[column] == Kind.TEXT
        if is_text or (not schema.declared[column] and has_telling_pieces(table.texts(column))):
            as_code = not is_text and is_code(table.texts(column))
            views.append(TextTerms.shareable(table, column, width, labels.labeled, as_code))
    return [view for view in views if view.n_features > 1]


def repeated_texts(data: TrainingData) -> Ints:
    """The text columns whose whole values recur, and so can be levels too."""
    schema, table = data.schema, data.sample.table
    columns = np.flatnonzero((schema.kinds == Kind.TEXT) & ~schema.declared)
    return np.array([j for j in columns.tolist() if repeats(table.texts(j))], np.int64)


def with_telling_codes(schema: Schema, scorers: Scorers) -> Schema:
    """The columns that looked like ids, but whose pieces the scorers read, become categories."""
    kinds = schema.kinds.copy()
    for scorer in scorers:
        if isinstance(scorer.view, TextTerms) and kinds[scorer.view.columns[0]] == Kind.IGNORE:
            kinds[scorer.view.columns[0]] = Kind.CATEGORY
    return replace(schema, kinds=kinds)
