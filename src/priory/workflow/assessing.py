"""From a fit's held-out rows to its estimate, its confidence and what it says about its rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from priory.data.folds import FoldPlan
from priory.data.schema import Kind, Schema
from priory.data.table import Table
from priory.features.binned_table import Features
from priory.features.text.lsa import LatentAxes
from priory.features.text.tfidf import TextTerms
from priory.features.views import DenseView, views_in
from priory.model.assessment import LIKE_THE_LABELED, Assessment
from priory.model.familiarity import Familiarity
from priory.model.model import Model
from priory.model.prints import prints_of
from priory.validation.cross_validation import HeldOut, Judged, wilson_interval
from priory.validation.estimate import Target, estimate, promises
from priory.validation.novelty import fit_novelty
from priory.validation.structure import Structure

_GRAPH_ROWS, _GRAPH_LABELS = 4_000, 2_000  # every pair of them is compared
_NOTABLE = 0.05  # a share of rows in new classes
_MOST_COLUMNS = 100
_TEXT_AXES, _TEXT_TERMS, _TEXT_ENTRIES = 96, 8_192, 2**21


def assess(model: Model, judged: Judged) -> Model:
    """`model` has a ranking, which tells how much each column counts."""
    (table, labels), held, found = judged.sample, judged.held_out, judged.structure
    assert model.ranking is not None
    bits = dict(model.ranking.terms)
    some = np.arange(0, len(held.rows), len(held.rows) // _GRAPH_LABELS + 1)
    graph = judged.sample.take(
        np.r_[labels.labeled[held.rows[some]], labels.unlabeled][:_GRAPH_ROWS]
    )
    probabilities, n_unlabeled = model.predict_proba(graph.table), graph.table.n_rows - len(some)
    if held.echo is not None:
        probabilities = held.echo.calibrated(graph.table, probabilities)

    detector, new_share, own = None, 0.0, np.zeros(len(some))
    if model.kind == "auto" and len(model.classes) > 1:
        plan = FoldPlan.of(held.labels.index[some], 10, groups=held.groups[some])
        views = _dense_views(model, graph.table, bits, found.time)
        shifted = found.group is not None or found.times is not None
        shifted |= not labels.class_rows().all()  # a class that is only named is strange, not new
        # On the same footing as the model's own, which allow for drift.
        honest = held.probabilities[some] ** (judged.drift.sharpness if judged.drift else 1)
        honest /= honest.sum(axis=1, keepdims=True)
        fitted = fit_novelty(views, graph, probabilities, honest, plan, shifted)
        detector, new_share, own = fitted or (None, 0.0, own)

    labeled = table.take(labels.labeled)
    shares = labels.class_weights() / labels.class_weights().sum()
    familiarity = Familiarity.of(labeled, bits)
    n_left = model.training.n_rows - model.training.n_labeled
    target, others = None, np.empty((2, 0))
    rest = graph.table.slice(len(some), graph.table.n_rows)
    assessment = Assessment(
        "",
        (),
        (),
        shares,
        others[0],
        others[1],
        familiarity,
        detector,
        prints_of(labeled),
        held.echo,
    )
    if n_unlabeled:
        theirs = probabilities[len(some) :]
        doubts, top = assessment.doubts(rest, theirs), theirs.max(axis=1)
        known = assessment.confidence(theirs.argmax(axis=1), top, doubts._replace(novelty=0 * top))
        target = Target(known, n_left, new_share)
        others = np.stack([known * (1 - doubts.novelty), doubts.novelty * (new_share >= _NOTABLE)])

    witnesses = held if judged.drift is None else judged.drift.later
    confidence = witnesses.confidence
    if detector is not None and judged.drift is None:
        witnesses, confidence = held.among(some), confidence[some] * (1 - own)
    cutoffs, bounds = promises(witnesses, confidence, *others)
    notes = _notes(found, model.schema, judged, new_share)
    assessment = replace(
        assessment,
        scope=_scope(found, n_left, model.schema),
        notes=notes,
        cutoffs=cutoffs,
        bounds=bounds,
    )
    accuracy, interval = estimate(held, target, judged.drift)
    training = replace(model.training, expected_accuracy=accuracy, accuracy_interval=interval)
    return replace(model, training=training, assessment=assessment)


def _dense_views(
    model: Model, table: Table, bits: dict[str, float], time: int | None
) -> tuple[DenseView, ...]:
    """Of the columns that count most, but not of times, in which later rows are all strange."""
    # The table's kinds, not the model's: a code that is new in every row shows no novelty.
    schema, views = table.schema, list[DenseView]()
    columns = np.setdiff1d(
        schema.of_kind(Kind.NUMBER, Kind.CATEGORY), [-1 if time is None else time]
    )
    columns = columns[np.isin(list(map(schema.name, columns.tolist())), list(bits)[:_MOST_COLUMNS])]
    if len(columns) and (features := Features.of(table, columns, 64)).n_features:
        views.append(features)
    views += [
        view
        for view in views_in(model.scorers, DenseView)
        if view.is_direction and not isinstance(view, LatentAxes)
    ]
    texts = views_in(model.scorers, TextTerms)
    for terms in texts:
        n_axes = max(_TEXT_AXES // len(texts), 16)
        views += filter(None, [LatentAxes.of(table, terms, n_axes, _TEXT_TERMS, _TEXT_ENTRIES)])
    return tuple(views)


def _scope(found: Structure, n_unlabeled: int, schema: Schema) -> str:
    if n_unlabeled:
        return "the unlabeled row" if n_unlabeled == 1 else f"the {n_unlabeled:,} unlabeled rows"
    if found.group is not None:
        return f"{'later ' * (found.times is not None)}rows with a new {schema.name(found.group)!r}"
    return LIKE_THE_LABELED if found.times is None else "later rows"


def _notes(found: Structure, schema: Schema, judged: Judged, new_share: float) -> tuple[str, ...]:
    held, notes = judged.held_out, []
    if found.n_copies:
        verb = (
            "repeats an earlier row, and was"
            if found.n_copies == 1
            else "repeat earlier rows, and were"
        )
        notes.append(f"{found.n_copies:,} of the labeled rows {verb} counted once.")
    n_near = np.count_nonzero(np.bincount(found.groups)[found.groups] > 1)
    if found.group is None and found.times is None and n_near > len(found.groups) / 2:
        notes.append("Most labeled rows have near-copies, and were held out together with those.")
    if not found.is_named:
        notes += [
            f"The unlabeled rows have other values of {schema.name(column)!r} than the labeled "
            f"ones, so it is not used."
            for column in found.unused
        ]
        if found.times is not None:
            by = "in the file" if found.time is None else f"by {schema.name(found.time)!r}"
            notes.append(f"The unlabeled rows lie beyond the others {by}, so drift is allowed for.")
    if new_share >= _NOTABLE:
        notes.append(
            f"About {new_share:.0%} of the unlabeled rows seem to be of classes without a label."
        )
    if _is_guessing(held):
        notes.append(
            "Nothing was learned so far: on held-out labels, the model is no better than guessing."
        )
    return tuple(notes)


def _is_guessing(held: HeldOut) -> bool:
    commonest = held.labels.class_rows().max() / len(held.rows)
    if wilson_interval(held.accuracy, len(held.rows))[0] > commonest:
        return False  # as is usual, and the full test would load SciPy
    from priory.workflow.scores import Evaluation

    classes = np.arange(held.labels.n_classes)
    return Evaluation.of(classes, held.labels.index, held.probabilities).beats_guessing is False
