"""A real cluster of two processes gives the model of one machine."""

import os
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from samples import hidden, mixed

import priory
from priory import AugmentedNaiveBayes, Classifier, NaiveBayes
from priory.cli import run
from priory.data import source as memory
from priory.errors import InputError
from priory.generative.em import Expected
from priory.io.cluster import cluster_source, dask_frames


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as connection,
    ):
        yield connection


def rows(n_labeled=600):
    """Sorted by label, so that most partitions lack a class."""
    X, y = mixed(n_rows=600)
    table = X.to_pandas().assign(y=pd.array(hidden(y, n_labeled), "string"))
    table = table.take(np.argsort(y, kind="stable")).reset_index(drop=True)
    return table.drop(columns="y"), table["y"]


def spread(*columns, n=10):
    return [dd.from_pandas(each, npartitions=n) for each in columns]


@pytest.fixture
def totals(monkeypatch):
    """All that the workers send to the client."""
    sent, add_up = [], cluster_source.add_up
    monkeypatch.setattr(cluster_source, "add_up", lambda *a: sent.append(add_up(*a)) or sent[-1])
    return sent


@pytest.mark.parametrize(
    ("make", "n_labeled"),
    [
        (NaiveBayes, 600),
        (lambda: NaiveBayes(unlabeled_weight=1, max_iter=3), 40),
        (lambda: AugmentedNaiveBayes(unlabeled_weight=0.5, max_iter=2), 200),
        (Classifier, 200),
    ],
)
def test_the_model_is_that_of_one_machine(client, monkeypatch, make, n_labeled):
    for module in (memory, dask_frames):
        monkeypatch.setattr(module, "sample_limit", lambda width: 150)
    X, y = rows(n_labeled)
    alone, together = make().fit(X, y), make().fit(*spread(X, y))
    assert_array_equal(together.classes_, alone.classes_)
    assert_allclose(together.predict_proba(X), alone.predict_proba(X), atol=1e-6)


def test_only_the_sample_and_the_statistics_come_to_the_client(client, monkeypatch, totals):
    monkeypatch.setattr(dask_frames, "sample_limit", lambda width: 50)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40_000, 5)))
    NaiveBayes().fit(*spread(X, X[0] > 0))
    assert 0 < len(pickle.dumps(totals)) < X.memory_usage().sum() / 50


def test_a_worker_may_die_in_the_middle_of_em(client, monkeypatch, tmp_path):
    X, y = rows(40)
    add_up, rounds, marker = cluster_source.add_up, [], tmp_path / "died"

    def with_a_death(work, add, *arguments):
        if add is Expected.plus:
            rounds.append(work)
        if len(rounds) != 2:
            return add_up(work, add, *arguments)

        def dying(partition, first_row):
            if first_row > 300 and not marker.exists():
                marker.touch()
                os._exit(1)
            return work(partition, first_row)

        return add_up(dying, add, *arguments)

    monkeypatch.setattr(cluster_source, "add_up", with_a_death)
    kept = client.persist(spread(X, y))
    together = NaiveBayes(unlabeled_weight=1, max_iter=4, tol=0).fit(*kept)
    alone = NaiveBayes(unlabeled_weight=1, max_iter=4, tol=0).fit(X, y)
    assert marker.exists()
    assert len(rounds) == 4
    assert_allclose(together.objective_history_, alone.objective_history_, rtol=1e-12)
    assert_allclose(together.predict_proba(X), alone.predict_proba(X), atol=1e-10)


def test_predictions_stay_on_the_cluster_and_keep_the_index(client):
    X, y = rows(300)
    model = NaiveBayes(unlabeled_weight=0).fit(X, y)
    parts, labels = spread(X, y, n=3)
    late = parts.map_partitions(
        lambda part: part[part.index >= 350]
    )  # which leaves a partition empty
    predicted, probabilities = model.predict(late), model.predict_proba(late)
    expected = model.predict_proba(X[350:])
    assert model.score(parts, labels) == pytest.approx(model.score(X, y))
    assert predicted.compute().to_dict() == dict(enumerate(model.predict(X[350:]), 350))
    model.fit(X[::9], y[::9])
    assert list(probabilities.columns) == ["ham", "spam"]
    assert_allclose(probabilities.compute(), expected)


def test_weights_texts_and_parquet_without_a_cluster(tmp_path):
    X, y = rows()
    weights = pd.Series(np.arange(600) % 3.0) * (np.arange(600) > 100)
    spread(X.assign(y=y, w=weights), n=9)[0].to_parquet(tmp_path)
    parts = dd.read_parquet(tmp_path)
    for columns in ("note", list(X.columns)):
        together = NaiveBayes().fit(parts[columns], parts["y"], parts["w"])
        alone = NaiveBayes().fit(X[columns], y, weights)
        assert_allclose(together.predict_proba(X[columns]), alone.predict_proba(X[columns]))


def test_bad_input_names_its_cause(client):
    X, y = rows()
    parts, labels = spread(X, y, n=3)
    with pytest.raises(InputError, match="y must be a Dask Series with the same 3 partitions"):
        NaiveBayes().fit(parts, y)
    with pytest.raises(InputError, match="a partition of X has 200 rows, but"):
        NaiveBayes().fit(parts, labels[labels.index != 7])
    with pytest.raises(InputError, match="0 rows"):
        NaiveBayes().fit(*spread(X[:0], y[:0]))
    with pytest.raises(InputError, match="call its compute"):
        NaiveBayes().fit(X, y).explain(parts)
    X["size"] = np.where(X.index == 450, -1, 1)
    with pytest.raises(InputError, match="column 'size', row 450"):
        NaiveBayes("poisson").fit(*spread(X[["size"]], y))


def test_the_command_line_trains_on_a_glob(client, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("priory.io.files.multi_file.SAMPLE_ROWS", 100)
    X, y = rows(300)
    table = X.assign(y=y).astype({"size": object})
    table.loc[400:, "color"] = table["color"].replace("red", "Crimson")
    table.loc[500:, "color"] = table["color"].replace("Crimson", "CRIMSON")
    table.loc[550:, "y"] = table["y"].str.upper()
    table.loc[[420, 590], "size"] = "broken"
    for at in range(6):
        table[100 * at : 100 * at + 100].to_csv(f"part{at}.csv", index=False)

    def train(name, *options):
        line = ["train", "part*.csv", "--label", "y", "--model", "naive", "-o", name, *options]
        assert run(line) == 0
        return priory.load(name), capsys.readouterr().err

    alone, _ = train("alone.priory")
    together, notes = train("together.priory", "--scheduler", client.scheduler.address)
    assert together.classes_.tolist() == ["ham", "spam"]
    assert "'CRIMSON' as 'Crimson'" in notes
    assert "2 other cells as missing" in notes
    asked = priory.read("part*.csv", label="y")
    assert_allclose(together.predict_proba(asked), alone.predict_proba(asked), atol=1e-9)
