import json
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from deploy_samples import customers, new_customers
from samples import COUNT_LIKELIHOODS, STRUCTURES, counts, generative, mixed
from scipy.sparse import csr_array

import priory
from priory.data.convert import as_table
from priory.data.stored import CLASSES
from priory.data.table import View
from priory.export.onnx import as_onnx
from priory.features.categorical.grid import Grid
from priory.features.numeric.calendar import Calendar
from priory.features.numeric.scaled import Scaled
from priory.features.views import views_in
from priory.likelihoods.averaged import Average
from priory.likelihoods.base import Scorer
from priory.likelihoods.chow_liu import TreeTables
from priory.likelihoods.gaussian import Normals
from priory.likelihoods.linear import Linear
from priory.likelihoods.lookup import Lookup
from priory.neural.scorer import Neural

OF_GENERATIVE = Average, Linear, Normals, TreeTables


def reads_text(kind):
    return any(word in kind.__module__ for word in (".text.", "words", "vectors", "embeddings"))


def run(content, X):
    proto = onnx.load_from_string(content)
    onnx.checker.check_model(proto, full_check=True)
    assert {each.domain for each in proto.opset_import} == {"", "ai.onnx.ml"}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options)
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X})
    return session.run(None, {each.name: cells(X[each.name]) for each in session.get_inputs()})


def cells(column):
    if column.dtype == pl.String:
        return column.to_numpy()
    ticks = {pl.Datetime: 1e6, pl.Time: 1e9}.get(type(column.dtype), 1)
    return column.to_physical().cast(pl.Float64).to_numpy() / ticks


def exported(model, tmp_path):
    model.export(tmp_path / "model.onnx")
    return (tmp_path / "model.onnx").read_bytes()


def agrees(model, X, tmp_path, tolerance=1e-9):
    labels, probabilities = run(exported(model, tmp_path), X)
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=tolerance, rtol=0)
    assert labels.tolist() == model.classes_[probabilities.argmax(axis=1)].tolist()


@pytest.mark.parametrize("name", ["auto", *STRUCTURES])
def test_generative_models_of_every_kind_of_column(name, tmp_path):
    agrees(generative(name).fit(*customers()), new_customers(), tmp_path)


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("name", [*COUNT_LIKELIHOODS, *STRUCTURES])
def test_every_likelihood_even_where_classes_are_impossible(name, alpha, tmp_path):
    model = generative(name, alpha=alpha).fit(*counts(n_rows=25, missing=0.1))
    agrees(model, counts(seed=1, n_rows=300, missing=0.25)[0], tmp_path)


@pytest.mark.parametrize("activation", ["relu", "sigmoid"])
def test_networks(activation, tmp_path):
    model = priory.NeuralClassifier(activation=activation).fit(*customers())
    agrees(model, new_customers(), tmp_path, 1e-5)


def test_a_regression_gives_its_number(tmp_path):
    X, y = counts()
    model = priory.NeuralRegressor().fit(X, 10.0 * y + X[:, 0])
    (found,) = run(exported(model, tmp_path), X)
    np.testing.assert_allclose(found, model.predict(X), atol=1e-4)


@pytest.fixture(scope="module")
def defaults():
    X, y = customers(n_rows=1500)
    return [priory.Classifier().fit(X[:n], y[:n]) for n in (60, 300, 1500)]


def test_the_default_model(defaults, tmp_path):
    for model in defaults:
        agrees(model, new_customers(), tmp_path, 1e-5)


def test_each_scorer_alone_and_none_is_left_untested(defaults):
    """In the sum, an expert of little weight could hide a mistake."""
    waves = np.random.default_rng(0).normal(size=(3000, 6))
    curved = priory.Classifier().fit(waves, np.sin(waves.sum(axis=1)) * waves[:, 0] > 0)
    seen = set()
    for fitted, X in [*((each, new_customers()) for each in defaults), (curved, waves[:50])]:
        for scorer in fitted.model_.scorers:
            alone = replace(fitted.model_, scorers=(scorer,))
            expected = alone.predict_proba(as_table(X, alone.schema))
            np.testing.assert_allclose(run(as_onnx(alone), X)[1], expected, atol=1e-5)
            seen.add(type(scorer))
    scorers = {each for each in CLASSES.values() if issubclass(each, Scorer)}
    assert {each for each in scorers - seen if not reads_text(each)} <= {*OF_GENERATIVE, Neural}


def test_the_calendar_over_centuries():
    seconds = np.random.default_rng(0).uniform(-2e10, 2e10, 2000)
    seconds[:6] = 0, -0.5, -1, 951_782_400, np.nan, 1e18
    model = priory.NaiveBayes().fit(seconds[6:, None], np.arange(1994) % 2).model_
    grid = Grid.plain(Calendar(np.array([0, 0])))
    table = np.random.default_rng(1).normal(size=(grid.n_cells, 2))
    model, X = replace(model, scorers=(Lookup(grid, table),)), seconds[:, None]
    np.testing.assert_allclose(run(as_onnx(model), X)[1], model.predict_proba(as_table(X)))


def test_a_wide_sparse_model_takes_dense_rows(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.05, (200, 900)).astype(float)
    y = X[:, :450].sum(axis=1) > X[:, 450:].sum(axis=1)
    model = priory.Classifier().fit(csr_array(X), y)
    assert views_in(model.model_.scorers, Scaled) and views_in(model.model_.scorers, Linear)
    agrees(model, X, tmp_path, 1e-5)


@pytest.mark.parametrize("n_rows", [0, 1, 256, 257, 700])
def test_any_number_of_rows(n_rows, tmp_path):
    model, X = priory.NaiveBayes().fit(*counts()), counts(n_rows=700)[0]
    labels, probabilities = run(exported(model, tmp_path), X[:n_rows])
    np.testing.assert_allclose(probabilities, model.predict_proba(X)[:n_rows])
    assert labels.shape == (n_rows,)


def test_columns_may_be_named_like_outputs_and_nodes(tmp_path):
    X, y = counts()
    frame = pl.DataFrame(X, ["prediction", "probabilities", "_0", "_rows", "__1"])
    agrees(priory.NaiveBayes().fit(frame, y), frame, tmp_path)


def test_the_file_lists_the_classes(tmp_path):
    model = priory.NaiveBayes().fit(*customers())
    (entry,) = onnx.load_from_string(exported(model, tmp_path)).metadata_props
    assert json.loads(entry.value) == model.classes_.tolist()


def test_a_negative_count_gets_no_probabilities(tmp_path):
    model = priory.NaiveBayes("poisson").fit(*counts())
    probabilities = run(exported(model, tmp_path), np.array([[-1.0] * 5, [1] * 5]))[1]
    assert np.isnan(probabilities).tolist() == [[True] * 3, [False] * 3]


@pytest.mark.parametrize("ending", ["onnx", "sql", "bif"])
def test_text_is_refused_by_name_and_an_old_file_stays(ending, tmp_path):
    (path := tmp_path / f"model.{ending}").write_text("old")
    with pytest.raises(priory.InputError, match=r"column 'note'.*priory serve"):
        priory.NaiveBayes().fit(*mixed()).export(path)
    assert path.read_text() == "old"


@pytest.mark.filterwarnings("ignore::priory.LeakWarning")
def test_strings_read_by_their_pieces_get_both_remedies_and_the_first_works(tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    jobs = [
        f"{('senior', 'junior')[k]} clerk {n}"
        for k, n in zip(y, rng.integers(60, size=600), strict=True)
    ]
    X = pl.DataFrame({"job": jobs, "age": rng.normal(size=600)})
    with pytest.raises(priory.InputError, match=r"column 'job'.*job=category.*priory serve"):
        priory.Classifier().fit(X, y).export(tmp_path / "model.onnx")
    agrees(priory.Classifier(types={"job": "category"}).fit(X, y), X, tmp_path, 1e-5)


def test_every_view_but_those_of_text_and_vectors_has_an_export():
    views = [each for each in CLASSES.values() if issubclass(each, View)]
    assert views and all(hasattr(view, "export") or reads_text(view) for view in views)


def test_bad_requests(tmp_path, monkeypatch):
    model = priory.NaiveBayes().fit(*counts())
    with pytest.raises(priory.InputError, match=r"must end in \.onnx, \.sql or \.bif"):
        model.export(tmp_path / "model.pmml")
    with pytest.raises(priory.InputError, match=r"are for \.sql"):
        model.export(tmp_path / "model.onnx", table="t")
    monkeypatch.delitem(sys.modules, "priory.export.onnx")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(priory.InputError, match=r"priory\[onnx\]"):
        model.export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
