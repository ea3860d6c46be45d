"""The text expert's terms under the sigmoid link: a machine for each tag, and the tags' names.

A text that mentions a tag's name often has the tag. How often is learned from all tags together,
so it also serves a tag with one row, or none.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from priory.data.sparse import Sparse
from priory.experts.base import OutOfFold, Scorers, TrainingData
from priory.experts.strings import TAGS_AT_ONCE
from priory.experts.text.linear_svm import SVMSettings, fit_one_vs_rest
from priory.experts.text.sparse_rows import Rows, pruned
from priory.features.text.corpus import Corpus
from priory.features.text.tfidf import TextTerms
from priory.kernels.arrays import Floats
from priory.likelihoods.bag_of_words import TextLinear
from priory.likelihoods.linear import seen_cells

_SHORTEST_STEM, _LONGEST_ENDING = 3, 3


@dataclass(frozen=True)
class TagTerms:
    """The priors are shared among a table's columns."""

    svm_prior: float = 2.0  # nats for a unit of margin
    svm_penalty: float = 1.0
    name_priors: tuple[float, ...] = (4.0, 4.0, 1.0, 4.0)  # as `mentions` lists its tables
    name_penalty: float = 0.05
    svm: SVMSettings = SVMSettings()  # noqa: RUF009
    # Its few passes leave more noise in many rows, so the slack grows as their root between these.
    slack_rows: tuple[int, int] = (200, 10_000)
    emphasis: tuple[float, ...] = (1.0, 1.0, 2.0, 0.12)  # words, pairs, pieces and the intercept
    max_weights: int = 2_400_000

    def fit(
        self, data: TrainingData, view: TextTerms, trust: float, rng: np.random.Generator
    ) -> OutOfFold:
        from scipy.sparse import diags_array, hstack

        labels, plan, n_tags = data.tags, data.plan, data.labels.n_classes
        amounts = data.sample.table.read(view).amounts
        assert isinstance(amounts, Sparse) and labels is not None
        rows, emphasis = (
            Rows.of(amounts)[data.sample.labels.labeled],
            view.by_feature(self.emphasis),
        )
        named = [] if data.known.names is None else mentions(view, data.known.names)
        evidence = np.zeros((len(plan.validation), 1 + len(named), n_tags), np.float32)
        held, machines = amounts[data.sample.labels.labeled[plan.validation]].to_scipy(), []
        has_terms = np.diff(held.indptr)[:, None] > 0
        growth = (np.clip(len(labels), *self.slack_rows) / self.slack_rows[0]) ** 0.5
        svm = replace(self.svm, slack=float(self.svm.slack * growth))
        for first in range(0, n_tags, TAGS_AT_ONCE):
            some = slice(first, first + TAGS_AT_ONCE)
            fit = fit_one_vs_rest(svm, rows, labels.of_tags(some), plan, rng, emphasis)
            weights, margins = fit.weights, fit.held_out
            # A tag's usual margin is -1, which must mean what a blank text means: no evidence.
            evidence[:, 0, some] = margins[plan.validation] + has_terms
            weights[-1] += 1
            kept = pruned(weights, view.idf, self.max_weights * weights.shape[1] // n_tags)
            machines.append(seen_cells(kept).to_scipy())
        for term, table in enumerate(named, 1):
            evidence[:, term] = (held @ table).toarray()

        def finish(weights: Floats, _: Scorers) -> Scorers:
            tables = zip([hstack(machines, "csr"), *named], weights, strict=True)
            total: Any = sum(
                table @ diags_array(own, shape=(n_tags, n_tags + 1)) for table, own in tables
            )
            is_dense = total.nnz > total.shape[0] * total.shape[1] / 2
            return [TextLinear(view, total.toarray() if is_dense else Sparse.from_scipy(total))]

        priors = np.array([self.svm_prior * (len(labels) > 1), *self.name_priors[: len(named)]])
        penalties = np.array([self.svm_penalty] + [self.name_penalty] * len(named))
        return OutOfFold(evidence, trust * priors, finish, penalty=penalties / trust)


def mentions(view: TextTerms, names: Sequence[str]) -> list[Any]:
    """Sparse (terms, tags) tables of the terms in each tag's name or keywords.

    They are for a phrase of one word, in any of its forms; for a word of a longer phrase; for a
    pair of words; and for pieces of words. Each undoes the idf, since a common name counts no less.
    """
    from scipy.sparse import coo_array

    phrases = pl.Series("text", names, pl.String).str.replace_all(":", ",").str.split(",")
    tags = np.repeat(np.arange(len(names)), phrases.list.len().to_numpy())
    corpus = Corpus.of(phrases.explode())
    find, shape = view.finder(corpus), (view.n_features, len(names))
    sizes, typical = np.diff(corpus.offsets), float(np.median(view.idf))

    def table(terms: Any, phrase: Any, amounts: Any) -> Any:
        values = amounts * typical / view.idf[terms]
        return coo_array((values, (terms, tags[phrase])), shape).tocsr()

    said = pl.DataFrame({"word": corpus.words.strings().gather(corpus.tokens), "of": corpus.rows()})
    known = pl.DataFrame({"word": view.vocabulary}).with_row_index("term")
    alike = (
        _stems(said)
        .join(_stems(known), "stem")
        .group_by("term", "of")
        .agg(cut=(pl.col("cut") + pl.col("cut_right")).min())
        .sort("term", "of")
    )
    terms, phrase, cut = alike.to_numpy().astype(np.int64).T
    likeness, alone = np.where(cut > 1, 0.8**cut, 1.0), sizes[phrase] == 1
    found = [
        table(terms[alone], phrase[alone], likeness[alone]),
        table(terms[~alone], phrase[~alone], (likeness / sizes[phrase])[~alone]),
    ]
    counts = find(corpus).counted(view.n_features)
    terms, phrase = counts.indices.astype(np.int64), counts.rows()
    kinds = np.searchsorted(view.kind_ends, terms, "right")
    is_pair = kinds == 1
    is_pair[is_pair] = view.pairs[terms[is_pair] - view.kind_ends[0], 0] >= 0
    found.append(table(terms[is_pair], phrase[is_pair], 1 / (sizes[phrase[is_pair]] - 1)))
    terms, phrase = terms[kinds == 2], phrase[kinds == 2]
    found.append(table(terms, phrase, 3 / np.bincount(phrase)[phrase]))
    return found


def _stems(words: pl.DataFrame) -> pl.DataFrame:
    """Each word with up to a few letters cut from its end, which needs no list of endings."""
    cuts = words.join(pl.DataFrame({"cut": range(_LONGEST_ENDING + 1)}), how="cross")
    left = pl.col("word").str.len_chars().cast(pl.Int64) - pl.col("cut")
    is_stem = (pl.col("cut") == 0) | (left >= _SHORTEST_STEM + (pl.col("cut") > 1))
    return cuts.filter(is_stem).with_columns(stem=pl.col("word").str.head(left))
