"""Laws that every expert in the registry obeys, and the plan of folds that they share."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from samples import mixed

from priory import Classifier
from priory.data.folds import FoldPlan
from priory.data.source import MemorySource, Sample
from priory.ensemble.registry import EXPERTS
from priory.experts.base import TrainingData
from priory.experts.boosting.expert import Boosting
from priory.experts.level_pairs import LevelPairs
from priory.experts.target_encoding import TargetEncoding
from priory.experts.text.with_columns import WithText


def untuned(expert):
    """Without the few numbers that are chosen on all held-out rows together, as weights are."""
    if isinstance(expert, Boosting):
        fixed = {"min_rounds": 12, "max_rounds": 12, "noise_ridge": 0.0}
        return replace(
            expert, some=replace(expert.some, **fixed), many=replace(expert.many, **fixed)
        )
    if isinstance(expert, TargetEncoding):
        return replace(expert, strengths=(4.0,), min_nats=-np.inf)
    if isinstance(expert, LevelPairs):
        return replace(expert, min_signal=0.0)
    if isinstance(expert, WithText):
        return replace(expert, expert=untuned(expert.expert))
    return expert


def rows(n_labeled, wide):
    rng, n_rows = np.random.default_rng(0), n_labeled + 200
    frame, y = mixed(n_rows=n_rows)
    frame = frame.drop("day").with_columns(
        shop=pl.Series([f"s{n}" for n in rng.integers(30, size=n_rows)])
    )
    frame = frame.with_columns(till=frame["shop"].shuffle(seed=0))
    noise = np.random.default_rng(1).normal(size=(n_rows, 8))
    frame = frame.with_columns(picture=noise + (y == y[0])[:, None])
    if wide:
        frame = frame.hstack(pl.DataFrame(rng.normal(size=(n_rows, 210))))
    labels = np.where(frame["flag"] & (frame["size"] > 1), "odd", y).tolist()
    return MemorySource.of(frame, labels[:n_labeled] + [None] * 200).sample()


CASES = {
    "few labels": (150, False, None),
    "some labels": (600, False, None),
    "a holdout": (3_200, False, 0.1),
    "a wide table": (150, True, None),
}


@pytest.mark.parametrize("group_size", [1, 3])
@pytest.mark.parametrize("expert", EXPERTS, ids=lambda expert: type(expert).__name__)
def test_held_out_evidence_never_saw_the_labels_of_its_group(expert, group_size):
    expert, n_tried = untuned(expert), 0
    for n_labeled, wide, share in CASES.values():
        table, labels = sample = rows(n_labeled, wide)
        groups = np.arange(n_labeled) // group_size
        plan = FoldPlan.of(labels.index[:n_labeled], 5, groups=groups)
        plan = plan.holdout(share) if share else plan
        changed, index = np.flatnonzero(groups == groups[plan.validation[0]]), labels.index.copy()
        index[changed] = (index[changed] + 1) % 3
        both = [
            TrainingData(s, plan) for s in (sample, Sample(table, replace(labels, index=index)))
        ]
        if expert.suits(both[0]):
            before, after = (
                np.hstack([fit.evidence for fit in expert.fit(data, np.random.default_rng(0))])
                for data in both
            )
            moved = np.ptp(after - before, axis=2) / before.std(axis=(0, 2))
            own = np.isin(plan.validation, changed)
            assert own.sum() == group_size
            assert moved[own].max() < 2e-3
            assert share or moved[~own].max() > 5e-3
            n_tried += 1
    assert n_tried


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_classes_in_proportion(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(200, size=1_000)
    classes = (groups % 4 == 0).astype(np.int32)
    plan = FoldPlan.of(classes, 5, seed, groups)
    assert sorted(plan.validation) == list(range(1_000))
    for part in [*plan.parts, *plan.split(3).parts, *plan.holdout(0.2).parts]:
        assert np.isin(groups, groups[part]).sum() == len(part)
        assert classes[part].mean() == pytest.approx(classes.mean(), abs=0.04)
    assert max(map(len, plan.parts)) < 1.15 * min(map(len, plan.parts))


def test_collinear_indicators_in_many_rows():
    rng = np.random.default_rng(0)
    levels = rng.choice(3, (50_000, 10), p=[0.9, 0.07, 0.03])
    X = np.eye(3)[levels].reshape(50_000, -1)
    y = (levels[:, 0] + levels[:, 1] > 0) ^ (rng.random(50_000) < 0.05)
    assert Classifier().fit(X, y).score(X, y) > 0.94
    words = pl.DataFrame(levels).cast(str)
    assert Classifier().fit(words, y).score(words, y) > 0.94
