"""Which string columns the experts read as text, and which as levels. Many are read as both."""

from priory.data.schema import Kind
from priory.data.string_kinds import has_telling_pieces, is_code, repeats
from priory.experts.base import TrainingData
from priory.features.text.tfidf import TextTerms

import numpy as np

from priory.kernels.arrays import Ints
from priory.features.text.components import TextComponents
from priory.parallel import run_all

_MOST_COMPONENTS = 48  # over all texts; with the other columns, a tree can still name each in a byte


def text_views(data: TrainingData) -> list[TextTerms]:
    """The terms of each column that is read as text. Ask through `data.shared`.

    `data.sample.table` has their cells at hand. They depend on which rows have labels, but not on
    what the labels are.
    """
    (table, labels), schema, views = data.sample, data.schema, []
    for column in np.flatnonzero(schema.strings).tolist():
        as_code = False
        if schema.kinds[column] != Kind.TEXT:
            if schema.declared[column]:
                continue
            values = table.texts(column)
            if not has_telling_pieces(values):
                continue
            as_code = is_code(values)
        views.append(TextTerms.shareable(table, column, labels.n_classes, labels.labeled, as_code))
    return [view for view in views if view.n_features > 1]


def repeated_texts(data: TrainingData) -> Ints:
    """The text columns whose whole values recur, and so can be levels too."""
    schema, table = data.schema, data.sample.table
    columns = np.flatnonzero((schema.kinds == Kind.TEXT) & ~schema.declared)
    return columns[np.array([repeats(table.texts(column)) for column in columns], bool)]


def text_components(data: TrainingData) -> list[TextComponents]:
    """The compact form of each text, in which it meets the other columns."""
    import os
    views = data.shared(text_views)[:_MOST_COMPONENTS]
    each = min(int(os.environ.get("K",12)), _MOST_COMPONENTS // max(len(views), 1))
    if not each: return []
    found = run_all(lambda view: TextComponents.of(data.sample.table, view, each), views)
    return [components for components in found if components]
