"""Lets text meet the other columns: an expert on tables gets each text as a few more numbers.

It runs beside the same expert without them, since a text that tells nothing only adds noise.
"""

from dataclasses import dataclass

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.schema import Kind
from priory.experts.base import Expert, OutOfFold, TrainingData
from priory.experts.screening import screened_columns
from priory.experts.strings import TAGS_AT_ONCE, text_views
from priory.experts.tabular import TabularData, TabularExpert
from priory.experts.text.expert import Text
from priory.experts.text.linear_svm import SVMSettings, fit_one_vs_rest
from priory.experts.text.sparse_rows import Rows
from priory.features.text.components import TextComponents
from priory.features.text.tfidf import TextTerms
from priory.kernels.arrays import Codes
from priory.parallel import run_all

_AXES = 12  # of a text, of each sort
_MOST_AXES = 24  # of all texts, of each sort; a tree can then still name each column in a byte


@dataclass(frozen=True)
class WithText(Expert):
    expert: TabularExpert  # one that counts no factor, which would meet the margins of known rows

    def suits(self, data: TrainingData) -> bool:
        table = data.shared(table_with_text)
        return table is not None and self.expert.suits_table(table)

    def fit(self, data: TrainingData, rng: np.random.Generator) -> list[OutOfFold]:
        table = data.shared(table_with_text)
        assert table is not None
        return [self.expert.fit_table(table, rng)]


def table_with_text(data: TrainingData) -> TabularData | None:
    """Each text adds its principal components, and with plenty of labels its margins too."""

    choices, kinds = data.shared(screened_columns), data.schema.kinds
    views = [v for v in data.shared(text_views) if kinds[v.columns[0]] != Kind.IGNORE][:_MOST_AXES]
    if len(choices) != 1 or not views:
        return None
    each, whole = min(_AXES, _MOST_AXES // len(views)), data.sample.table
    found = run_all(lambda view: TextComponents.of(whole, view, each), views)
    texts = {view: data.labeled.table.read(view) for view in found if view}
    if data.plan.is_holdout and (data.tags is None or data.labels.n_classes <= TAGS_AT_ONCE):
        texts.update(run_all(lambda view: _margins(data, view, each), views))
    return TabularData.of(data, *choices[0], texts) if texts else None


def _margins(data: TrainingData, view: TextTerms, most: int) -> tuple[TextComponents, Codes]:
    """A linear SVM that goes without the held-out rows, and its codes for the labeled rows.

    Each other row gets its margins from a fold that lacks it, as a new row would.
    """
    plan, amounts = data.plan, view.rows(data.labeled.table)
    known = np.delete(np.arange(len(amounts)), plan.validation)
    turns = np.unique(plan.turns[known], return_inverse=True)[1]
    inner, labels = FoldPlan(turns, plan.strata[known], []).split(2), data.labels[known]
    rng, emphasis = np.random.default_rng(0), view.by_feature(Text.emphasis)
    svm = fit_one_vs_rest(SVMSettings(), Rows.of(amounts)[known], labels, inner, rng, emphasis)
    axes = np.eye(labels.n_classes, dtype=np.float32)[
        :, labels.n_classes == 2 and data.tags is None :
    ]
    if axes.shape[1] > most:
        axes = np.linalg.eigh(np.cov(svm.held_out.T))[1][:, -most:].astype(np.float32)
    margins = (svm.held_out @ axes).astype(np.float64)
    components = TextComponents.along(view, svm.weights @ axes, margins)
    codes = components.read(data.labeled.table)
    codes[known] = components.binned(margins)
    return components, codes
