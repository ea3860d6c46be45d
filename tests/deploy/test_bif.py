import json
import re

import numpy as np
import polars as pl
import pyagrum
import pytest
from deploy_samples import customers
from samples import counts, generative, hidden

import priory


def network_of(model, tmp_path):
    model.export(tmp_path / "model.bif")
    return pyagrum.loadBN(str(tmp_path / "model.bif"))


def posteriors(network, rows, label="class"):
    engine, found = pyagrum.LazyPropagation(network), []
    for row in rows:
        engine.setEvidence({name: state for name, state in row.items() if state is not None})
        found.append(engine.posterior(label).tolist())
    return np.array(found)


@pytest.mark.parametrize("n_labeled", [120, 30])
@pytest.mark.parametrize("name", ["categorical", "bernoulli", "chain", "tree", "forest", "kdb"])
def test_the_posteriors_are_the_same(name, n_labeled, tmp_path):
    X, y = counts()
    X = X.clip(max=1 if name == "bernoulli" else 2).astype(int)
    X[:, 2] = 1  # a column of one state, and in a chain a parent
    model = generative(name, types=dict.fromkeys(range(5), "category")).fit(X, hidden(y, n_labeled))
    network = network_of(model, tmp_path)
    gaps = np.random.default_rng(0).random(X.shape) < 0.3 * (name != "kdb")
    rows = [
        {f"x{j}": None if gaps[i, j] else str(X[i, j]) for j in range(5) if network.exists(f"x{j}")}
        for i in range(30)
    ]
    expected = model.predict_proba(np.where(gaps, np.nan, X)[:30])
    np.testing.assert_allclose(posteriors(network, rows), expected, atol=1e-6)


def test_bins_are_named_by_their_edges(tmp_path):
    X, y = np.arange(40.0)[:, None], np.arange(40) // 15
    model = priory.NaiveBayes("binned", n_bins=4).fit(X, y)
    network = network_of(model, tmp_path)
    states = network.variable("x0").labels()
    assert states == ("below_9.5", "from_9.5", "from_19.5", "from_29.5")
    found = posteriors(network, [{"x0": state} for state in states])
    np.testing.assert_allclose(found, model.predict_proba(X[::10]), atol=1e-6)


def test_awkward_names_stay_apart_and_are_listed(tmp_path):
    levels = ["<=50K", ">50K", "a b", "a_b", "a,b", "1.5", "-1", "table", "*/ x\n}", "日本", "中国"]
    rng = np.random.default_rng(0)
    names = ["class", "default", "two words", "2nd"]
    frame = pl.DataFrame({name: rng.choice(levels, 300) for name in names})
    model = priory.AugmentedNaiveBayes("tree").fit(frame, rng.choice(levels[:2], 300))
    network = network_of(model, tmp_path)
    text = (tmp_path / "model.bif").read_text()
    new = {json.loads(old): new for new, old in re.findall("// (.*) stands for (.*)", text)}
    columns = ["class", *(new[name] for name in names[1:])]
    rows = [
        {name: new.get(cell, cell) for name, cell in zip(columns, row, strict=True)}
        for row in frame[:20].rows()
    ]
    found = posteriors(network, rows, new["class"])
    np.testing.assert_allclose(found, model.predict_proba(frame[:20]), atol=1e-6)


def test_every_kind_of_column_loads(tmp_path):
    network = network_of(priory.AugmentedNaiveBayes("kdb").fit(*customers()), tmp_path)
    assert network.size() == 9 and network.variable("member").labels() == ("false", "true")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (priory.NaiveBayes(), "gaussian in columns 'size'"),
        (priory.AugmentedNaiveBayes("averaged"), "is averaged"),
        (priory.Classifier(), "only naive and augmented"),
    ],
)
def test_what_is_no_discrete_network_is_refused(model, message, tmp_path):
    with pytest.raises(priory.InputError, match=message):
        model.fit(*customers()).export(tmp_path / "model.bif")
