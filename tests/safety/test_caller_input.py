"""Arrays in any layout act as their plain twins, and broken sparse matrices are refused."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safety.awkward import try_case
from samples import counts
from scipy import sparse
from sklearn.base import clone

from priory import AugmentedNaiveBayes, Classifier, InputError, NaiveBayes, NeuralClassifier

MODELS = {
    "gaussian": NaiveBayes("gaussian"),
    "categorical": NaiveBayes("categorical"),
    "bernoulli": NaiveBayes("bernoulli"),
    "multinomial": NaiveBayes("multinomial"),
    "tree": AugmentedNaiveBayes(),
    "default": Classifier(),
    "neural": NeuralClassifier(4, max_iter=2),
}
X, Y = counts(n_rows=45)
FORMATS = ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(bytearray(b"." + array.tobytes()), array.dtype, offset=1).reshape(
        array.shape
    )


LAYOUTS = {
    "read-only": read_only,
    "unaligned": unaligned,
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "strided": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "backward": lambda array: np.flip(np.flip(array).copy()),
    "by column": np.asfortranarray,
}
DTYPES = ["i1", "u1", ">i2", "u4", "u8", ">u8", "f2", ">f4", np.longdouble, object]


def outcome(name, X, y=Y, weight=None):
    return clone(MODELS[name]).fit(X, y, weight).predict_proba(X)


@pytest.mark.parametrize("name", MODELS)
def test_any_layout_and_type_of_array_gives_the_same_model(name):
    weight = 1.0 + np.arange(len(Y)) % 3
    expected = outcome(name, X, Y, weight)
    for layout in LAYOUTS.values():
        assert_array_equal(outcome(name, layout(X), layout(Y), layout(weight)), expected)
    for dtype in DTYPES:
        found = outcome(name, X.astype(dtype), Y.astype(dtype), weight.astype(dtype))
        assert_allclose(found, expected, atol=1e-6, err_msg=str(dtype))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_columns_in_any_layout_give_the_same_model(layout):
    columns = {
        "float": X[:, 0],
        "integer": X[:, 1].astype(np.int32),
        "date": (X[:, 2] * 400).astype("M8[D]"),
        "time": (X[:, 3] * 1e8).astype("M8[s]"),
        "word": X[:, 4].astype("U3"),
    }
    odd, expected = {k: layout(v) for k, v in columns.items()}, outcome("tree", columns)
    assert_array_equal(outcome("tree", odd), expected)
    frame = pd.DataFrame({k: v for k, v in odd.items() if v.dtype.kind in "if"}, copy=False)
    found = outcome("gaussian", frame, pd.Series(layout(Y), copy=False))
    assert_allclose(found, outcome("gaussian", X[:, :2]))


def test_a_broadcast_row_and_no_row_at_all_can_be_predicted():
    for model in MODELS.values():
        model = clone(model).fit(X, Y)
        found = model.predict_proba(np.broadcast_to(X[0], X.shape))
        assert_allclose(found, model.predict_proba(X[:1]).repeat(len(X), axis=0))
        for empty in (X[:0], sparse.csr_array(X[:0]), sparse.csc_array(X[:0])):
            assert model.predict_proba(empty).shape == (0, 3)


@pytest.mark.parametrize(
    "given",
    [X[0], X[None], X[:, :4], X[:, :0], X + 1j, np.float64(1), None, 3, X.view("f8,f8,f8,f8,f8")],
)
def test_what_is_not_a_table_of_the_models_width_is_refused(given):
    with pytest.raises(InputError):
        clone(MODELS["gaussian"]).fit(X, Y).predict(given)


def with_parts(matrix, **parts):
    """Assigned, since the constructor would tidy or refuse them."""
    matrix = copy.deepcopy(matrix)
    for name, part in parts.items():
        setattr(matrix, name, part)
    return matrix


def untidy(matrix):
    """Each value as two halves, with the indices falling, under flags that say all is in order."""
    runs = map(np.arange, matrix.indptr[:-1], matrix.indptr[1:])
    order = np.concatenate([np.tile(run[::-1], 2) for run in runs])
    halves = {"data": matrix.data[order] / 2, "indices": matrix.indices[order]}
    return with_parts(matrix, **halves, indptr=2 * matrix.indptr, has_canonical_format=True)


def sparse_twins():
    for form in FORMATS:
        yield sparse.csr_array(X).asformat(form)
    for matrix in (sparse.csr_matrix(X), sparse.csc_array(X)):
        parts = {name: getattr(matrix, name) for name in ("data", "indices", "indptr")}
        yield untidy(matrix)
        yield with_parts(matrix, **{name: part.astype("u2") for name, part in parts.items()})
        spare = {"data": np.append(matrix.data, 5), "indices": np.append(matrix.indices, 10**9)}
        yield with_parts(matrix, **spare)
        for layout in LAYOUTS.values():
            yield with_parts(matrix, **{name: layout(part) for name, part in parts.items()})


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("name", ["gaussian", "bernoulli", "categorical", "neural"])
def test_any_valid_sparse_matrix_gives_the_same_model_and_is_left_as_it_was(name):
    expected = outcome(name, sparse.csr_array(X))
    for matrix in sparse_twins():
        before = copy.deepcopy(getattr(matrix, "indices", None))
        assert_array_equal(outcome(name, matrix), expected)
        assert_array_equal(getattr(matrix, "indices", None), before)


def replaced(array, at, value, dtype=None):
    array = array.astype(dtype or array.dtype)
    array[at] = value
    return array


def broken_matrices():
    for matrix in (sparse.csr_array(X), sparse.csc_array(X), sparse.bsr_array(X, blocksize=(1, 1))):
        data, indices, starts = matrix.data, matrix.indices, matrix.indptr
        for at in (0, 7, -1):
            for index in (-1, -(2**31), indices.max() + 1, 2**31 - 1):
                yield with_parts(matrix, indices=replaced(indices, at, index))
            yield with_parts(matrix, indices=replaced(indices, at, 2**32, np.int64))
            yield with_parts(matrix, indices=replaced(indices, at, np.nan, float))
        for at, start in [(0, 1), (0, -1), (2, 0), (2, -1), (2, 10**6), (-1, len(data) + 1)]:
            yield with_parts(matrix, indptr=replaced(starts, at, start))
        for other in (starts[:-1], starts[:0], starts[None], starts + 0.5, starts.astype(object)):
            yield with_parts(matrix, indptr=other)
        yield with_parts(matrix, data=data[:-1])
        yield with_parts(matrix, data=data[:, None])
        yield with_parts(matrix, indices=indices[:-1])
    yield with_parts(
        sparse.csc_array(X[:0]), data=np.ones(1), indices=np.int32([0]), indptr=np.sign(range(6))
    )
    matrix = sparse.coo_array(X)
    rows, columns = matrix.coords
    for other in (replaced(columns, 3, -1), replaced(columns, 3, 5), columns[:-1], columns + 0.5):
        yield with_parts(matrix, coords=(rows, other))
    matrix = sparse.lil_array(X)
    for name, row in [("rows", [0] * 99), ("data", [1.0] * 99), ("data", [])]:
        yield with_parts(matrix, **{name: replaced(getattr(matrix, name), -1, row)})
    yield with_parts(matrix, rows=replaced(matrix.rows, -1, [99] * len(matrix.rows[-1])))
    yield with_parts(matrix, rows=matrix.rows[:-1], data=matrix.data[:-1])
    matrix = sparse.dia_array(X)
    yield with_parts(matrix, data=matrix.data[:1])
    yield with_parts(matrix, offsets=matrix.offsets[:1])


def test_a_broken_sparse_matrix_is_refused_wherever_it_is_given():
    model = NaiveBayes("multinomial").fit(sparse.csr_array(X), Y)
    for matrix in broken_matrices():
        for use in (model.fit, model.partial_fit, model.forget, lambda X, _: model.predict(X)):
            with pytest.raises(InputError, match="the sparse matrix is malformed"):
                use(matrix, Y)


@pytest.mark.parametrize("seed", range(4))
def test_random_indices_are_refused_or_read_as_scipy_reads_them(seed):
    rng, model = np.random.default_rng(seed), NaiveBayes("gaussian").fit(X, Y)
    verdicts = set()
    for _ in range(100):
        size, n_rows = rng.integers(9), rng.integers(5)
        starts = np.sort(np.append(0, rng.integers(size + 2, size=n_rows)))
        starts[rng.integers(n_rows + 1)] += rng.choice([0, 0, 0, 1, -1])
        indices = rng.choice(np.arange(-1, 6), size, p=[0.05, *[0.18] * 5, 0.05]).astype(np.int32)
        parts = {"data": rng.random(size), "indices": indices, "indptr": starts}
        matrix = with_parts(sparse.csr_array((n_rows, 5)), **parts)
        in_order = starts[0] == 0 and (np.diff(starts) >= 0).all() and starts[-1] <= size
        verdicts.add(is_valid := bool(in_order and set(indices[: starts[-1]]) <= set(range(5))))
        if is_valid:
            assert_allclose(model.predict_proba(matrix), model.predict_proba(matrix.toarray()))
        else:
            with pytest.raises(InputError, match="malformed"):
                model.predict_proba(matrix)
    assert verdicts == {True, False}


def test_awkward_data_is_refused_or_gives_a_model_that_works(tmp_path):
    taken = [try_case(seed, tmp_path / "m.priory") for seed in range(50)]
    assert sum(taken) > 35


def test_weights_that_overflow_a_gaussian_are_refused():
    with pytest.raises(InputError, match="too large for weights"):
        NaiveBayes("gaussian").fit([[0], [1e300], [1]], [0, 0, 1], sample_weight=[1e99] * 3)
