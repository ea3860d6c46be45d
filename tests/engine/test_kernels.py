"""Each kernel of the engine beside its slow twin in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special, stats

from priory.data.labels import Labels
from priory.data.sparse import Sparse, offsets_of
from priory.features.numeric.values import Measurements
from priory.kernels import encode, tables
from priory.kernels.softmax import e_step_in_place, most_probable, softmax
from priory.likelihoods.gaussian import Normals
from priory.likelihoods.linear import add_product, sum_by_class
from priory.likelihoods.lookup import count_cells
from priory.likelihoods.moments import Moments

# On both sides of each count at which a kernel changes its loop.
pytestmark = pytest.mark.parametrize("n_classes", [1, 2, 3, 4, 5, 11, 13])


@pytest.fixture
def rng(n_classes):
    return np.random.default_rng(n_classes)


def hard_and_soft(rng, n_rows, n_classes):
    """Labels, each with the (rows, classes) weights that they stand for."""
    index = rng.integers(-1, n_classes, n_rows, np.int32)
    weight, shares = rng.random(n_rows), rng.random((n_rows, n_classes))
    members = weight[:, None] * (index[:, None] == np.arange(n_classes))
    yield Labels(index, weight, n_classes), members
    yield Labels(index, weight, n_classes, shares), shares


def test_counting_and_gathering_cells(rng, n_classes):
    cells, table = rng.integers(30, size=(50, 7), dtype=np.int32), rng.normal(size=(30, n_classes))
    times = (cells[:, :, None] == np.arange(30)).sum(axis=1)
    for labels, members in hard_and_soft(rng, 50, n_classes):
        assert_allclose(count_cells(cells, 30, labels), times.T @ members)
    tables.gather(cells, table, scores := np.ones((50, n_classes)))
    assert_allclose(scores, 1 + times @ table)


@pytest.mark.parametrize("form", ["dense", "sparse", "bits"])
def test_sums_and_products_of_amounts(rng, n_classes, form):
    X = rng.random((2_100, 19)) * (rng.random((2_100, 19)) < 0.3)
    X = X > 0 if form == "bits" else X
    amounts = Sparse.from_scipy(sparse.csr_array(X)) if form == "sparse" else X
    for labels, members in hard_and_soft(rng, len(X), n_classes):
        assert_allclose(sum_by_class(amounts, labels), X.T @ members)
    weights = rng.normal(size=(19, n_classes)).clip(0)
    for given in (weights, Sparse.from_scipy(sparse.csr_array(weights))):
        add_product(amounts, given, scores := np.ones((len(X), n_classes)))
        assert_allclose(scores, 1 + X @ weights)


@pytest.mark.parametrize("n_rows", [300, 4_000])
def test_moments_and_normal_densities(rng, n_classes, n_rows):
    X = rng.normal([0, 1e9, -5], 1, (n_rows, 3))
    X[rng.random(X.shape) < 0.2] = np.nan
    labels, members = next(hard_and_soft(rng, n_rows, n_classes))
    found = Moments.of(X, labels.index, labels.weight, n_classes)
    weights = np.isfinite(X)[:, :, None] * members[:, None]
    cells = np.nan_to_num(X)[:, :, None].astype(np.longdouble)
    mean = (weights * cells).sum(axis=0) / weights.sum(axis=0)
    assert_allclose(found.mean, mean.astype(float), rtol=1e-13, atol=1e-13)
    assert_allclose(found.squares, (weights * (cells - mean) ** 2).sum(axis=0).astype(float), 1e-9)

    spread = rng.uniform(0.5, 2, found.mean.shape)
    normals = Normals(Measurements(np.arange(3)), found.mean, 1 / (spread * 2**0.5))
    normals.evidence(X, scores := np.zeros((n_rows, n_classes)))
    assert_allclose(scores, np.nansum(stats.norm.logpdf(X[:, :, None], found.mean, spread), axis=1))


def test_softmax_and_its_winner(rng, n_classes):
    scores, prior = rng.normal(0, 30, (900, n_classes)), rng.normal(size=n_classes)
    scores[:100], scores[100:200] = scores[:100].clip(-1, 1), scores[100:200] * 1e-19
    scores[200], scores[201, 1:] = -np.inf, -np.inf
    expected = special.softmax(np.where(np.arange(900)[:, None] == 200, prior, scores), axis=1)
    softmax(found := scores.copy(), prior)
    assert_allclose(found, expected, rtol=1e-12)
    most_probable(scores, prior, winners := np.empty(900, np.int64))
    assert_array_equal(winners, expected.argmax(axis=1))


def test_the_e_step(rng, n_classes):
    labels, members = next(hard_and_soft(rng, 500, n_classes))
    scores, hidden = rng.normal(0, 5, (500, n_classes)), 0.3 * labels.weight * (labels.index < 0)
    expected = members + hidden[:, None] * special.softmax(scores, axis=1)
    likelihood = (members * scores).sum() + hidden @ special.logsumexp(scores, axis=1)
    found = e_step_in_place(scores, np.zeros(n_classes), labels.index, labels.weight, 0.3)
    assert_allclose(scores, expected, rtol=1e-12)
    assert_allclose(found[0], expected.sum(axis=0))
    assert_array_equal(found[1], (members > 0).sum(axis=0))
    assert found[2] == pytest.approx(likelihood)


def test_searching_marks(rng, n_classes):
    marks = [np.sort(rng.choice(20, size, replace=False)) * 1.0 for size in (0, 1, n_classes)]
    values, missing = rng.integers(-1, 22, (200, 3)) * 1.0, np.array([7, 8, 9], np.int32)
    values[0] = np.nan
    layout = np.concatenate(marks), offsets_of([len(each) for each in marks])
    bins, levels = np.empty((2, 200, 3), np.int32)
    encode.search_codes(values, *layout, False, missing, bins)
    encode.search_codes(values, *layout, True, missing, levels)
    assert bins[0].tolist() == levels[0].tolist() == [7, 8, 9]
    for j, own in enumerate(marks):
        ranks = np.searchsorted(own, values[1:, j], side="right")
        assert_array_equal(bins[1:, j], ranks)
        assert_array_equal(levels[1:, j], np.where(np.isin(values[1:, j], own), ranks - 1, -1))
