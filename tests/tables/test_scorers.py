"""Each scorer against a slow twin, its explanation, and its checks on a loaded file."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from samples import mixed
from scipy import stats

import priory
from priory.data.folds import FoldPlan
from priory.data.source import MemorySource
from priory.ensemble.registry import EXPERTS, fit_experts
from priory.errors import InputError
from priory.experts.base import TrainingData
from priory.experts.boosting.scorer import Trees
from priory.experts.inducing_points import InducingPoints
from priory.experts.knn.scorer import Neighbors
from priory.experts.mlp.scorer import Perceptrons
from priory.experts.student_t.scorer import StudentDensities
from priory.generative.counting import count
from priory.likelihoods.base import margin

pytestmark = pytest.mark.filterwarnings("ignore:.*gives the label away")

N_CLASSES = 9


@pytest.fixture(scope="module")
def source():
    rng = np.random.default_rng(0)
    frame, _ = mixed(n_rows=400)
    shop = rng.integers(45, size=400)
    frame = frame.drop("note").with_columns(
        shop=pl.Series([f"s{n}" for n in shop]),
        gaps=np.where(shop % 3, rng.normal(size=400), np.nan),
    )
    return MemorySource.of(frame, (shop + (frame["size"].to_numpy() > 1)) % N_CLASSES)


@pytest.fixture(scope="module")
def scorers(source):
    """One of every kind, at weight 1."""
    rng, found = np.random.default_rng(0), {}
    data = TrainingData(source.sample(), FoldPlan.of(source.labels.index, 10))
    for candidate in fit_experts(EXPERTS, data, rng):
        counted = count(source, candidate.factors).scorers()
        for scorer in candidate.finish(np.ones(candidate.evidence.shape[1]), counted):
            found[type(scorer).__name__] = scorer
    return found


def evidence(scorer, table):
    scores = np.zeros((table.n_rows, N_CLASSES))
    scorer.evidence(table.read(scorer.view), scores)
    return scores


KINDS = ["Trees", "InducingPoints", "StudentDensities", "Lookup", "Perceptrons", "Neighbors"]


@pytest.mark.parametrize("kind", KINDS)
def test_terms_split_the_evidence_by_column(kind, scorers, source):
    scorer, table = scorers[kind], source.table
    chosen, rival = np.random.default_rng(0).integers(N_CLASSES, size=(2, 400), dtype=np.int32)
    (terms,) = scorer.terms(table.read(scorer.view), chosen, rival, N_CLASSES)
    assert terms.nats.shape == (400, len(terms.columns))
    assert np.allclose(terms.nats.sum(axis=1), margin(evidence(scorer, table), chosen, rival))


@pytest.mark.parametrize("kind", KINDS)
def test_one_row_scores_as_it_does_among_many(kind, scorers, source):
    alone = evidence(scorers[kind], source.table.slice(7, 8))
    assert np.allclose(alone, evidence(scorers[kind], source.table)[7], rtol=0, atol=1e-9)


def test_trees_against_a_walk(scorers, source):
    trees, table = scorers["Trees"], source.table.slice(0, 40)
    expected = np.zeros((40, N_CLASSES))
    for row, codes in enumerate(table.read(trees.view).tolist()):
        for root in trees.offsets[:-1]:
            node = root
            while trees.nodes[node, 3]:
                column, low, width, child = trees.nodes[node, :4].tolist()
                in_set = np.flatnonzero(np.unpackbits(trees.nodes[node, 4:], bitorder="little"))
                inside = in_set if low == 255 else range(low, low + width + 1)
                node = root + child + (codes[column] not in inside)
            expected[row] += trees.values[node]
    assert (trees.nodes[:, 1] == 255).any()
    assert np.allclose(evidence(trees, table), expected)
    assert np.allclose(evidence(trees, table.slice(0, 9)), expected[:9])  # few rows each walk


def test_landmarks_against_their_formula(scorers, source):
    scorer = scorers["InducingPoints"]
    rows = source.table.read(scorer.view).astype(float)
    distances = (((rows[:, None] - scorer.points) * scorer.scale) ** 2).sum(axis=2)
    expected = (1 / (1 + distances) - scorer.typical) @ scorer.weights
    assert np.allclose(evidence(scorer, source.table), expected)


def test_neighbors_against_their_formula(scorers, source):
    scorer = scorers["Neighbors"]
    members = np.repeat(np.eye(N_CLASSES), np.diff(scorer.offsets), axis=0)

    rows = source.table.read(scorer.view)[:, scorer.features]
    distances = (((rows[:, None] - scorer.points) * scorer.scale) ** 2).sum(axis=2, dtype=float)
    votes = scorer.votes * (scorer.softness + distances) ** -4 @ members
    shares, overall = votes / votes.sum(axis=1, keepdims=True), scorer.votes @ members / 400
    expected = np.log((shares + scorer.floor) / (overall + scorer.floor))
    assert np.allclose(evidence(scorer, source.table), expected, atol=1e-4)


def test_perceptrons_against_their_layers(scorers, source):
    scorer, expected = scorers["Perceptrons"], 0
    for i, outputs in enumerate(scorer.outputs):
        units = source.table.read(scorer.view).astype(float)
        for layer in (scorer.inputs[i], *scorer.hidden[:, i]):
            units = np.maximum(units @ layer[:-1] + layer[-1], 0)
        expected += units @ outputs
    assert np.allclose(evidence(scorer, source.table), expected)


def test_densities_against_scipy(scorers, source):
    scorer = scorers["StudentDensities"]
    rows, logs = source.table.read(scorer.view)[:, scorer.features], []
    for whiten, shift in zip(scorer.maps[:, :, :-1], scorer.maps[:, :, -1], strict=True):
        root = np.linalg.inv(whiten)
        logs.append(stats.multivariate_t(-root @ shift, root @ root.T, df=8).logpdf(rows))
    gaps = evidence(scorer, source.table) / scorer.weight - np.transpose(logs)
    assert np.ptp(gaps) < 1e-6


def test_trees_name_the_columns_that_interact():
    X = np.random.default_rng(0).normal(size=(1000, 6))
    model = priory.Classifier().fit(X, (X[:, 1] > 0) ^ (X[:, 4] > 0)).model_
    assert model.edges()[0] == (1, 4)


def test_explanations_credit_the_column_that_matters():
    X = np.random.default_rng(0).normal(size=(300, 5))
    source = MemorySource.of(X, X[:, 3] > 0)
    ones, zeros = np.ones(300, np.int32), np.zeros(300, np.int32)
    for scorer in priory.Classifier().fit(X, X[:, 3] > 0).model_.scorers:
        (terms,) = scorer.terms(source.table.read(scorer.view), ones, zeros, 2)
        sizes = np.bincount(terms.columns, np.abs(terms.nats).mean(axis=0))
        assert sizes[3] > sizes.sum() / 2


def test_saved_scorers_predict_the_same(scorers, source, tmp_path):
    model = priory.Classifier().fit(source.table, source.labels.index)
    model.model_ = replace(model.model_, scorers=tuple(scorers.values()))
    model.save(tmp_path / "model")
    loaded = priory.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(source.table), model.predict_proba(source.table))


def with_cell(array, at, value):
    array = array.copy()
    array[at] = value
    return array


@pytest.mark.parametrize(
    ("kind", "field", "spoil"),
    [
        (Trees, "nodes", lambda nodes: with_cell(nodes, (0, 0), 200)),
        (Trees, "nodes", lambda nodes: with_cell(nodes, (0, 3), 254)),
        (Trees, "nodes", lambda nodes: with_cell(nodes, (1, 3), 1)),
        (Trees, "offsets", lambda offsets: offsets + 1),
        (Trees, "values", lambda values: values[:, 1:]),
        (Trees, "view", lambda view: replace(view, kept=view.kept + 99)),
        (InducingPoints, "weights", lambda weights: weights * np.nan),
        (InducingPoints, "view", lambda view: replace(view, places=view.places - 1)),
        (InducingPoints, "view", lambda view: replace(view, places=view.places[1:])),
        (Perceptrons, "inputs", lambda inputs: inputs[:, 1:]),
        (Neighbors, "offsets", lambda offsets: with_cell(offsets, -1, 999)),
        (Neighbors, "points", lambda points: points[1:]),
        (Neighbors, "softness", lambda softness: 0.0),
        (StudentDensities, "features", lambda features: features + 999),
        (StudentDensities, "maps", lambda maps: maps[1:]),
    ],
)
def test_damage_is_refused(kind, field, spoil, scorers, source):
    scorer = scorers[kind.__name__]
    scorer.check(source.schema, N_CLASSES)
    with pytest.raises(InputError):
        replace(scorer, **{field: spoil(getattr(scorer, field))}).check(source.schema, N_CLASSES)
