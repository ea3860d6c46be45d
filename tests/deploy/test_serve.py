import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import httpx
import jsonschema
import numpy as np
import polars as pl
import pytest
from deploy_samples import customers, new_customers
from samples import counts, mixed
from scipy.sparse import csr_array

import priory
from priory.app import server
from priory.app.serve import application
from priory.model.storage.files import load

pytestmark = pytest.mark.filterwarnings("ignore::priory.ShiftWarning")


@contextmanager
def serving(estimator, folder):
    estimator.save(folder / "model.priory")
    started = Event()
    app = application(load(folder / "model.priory"), "model", most_bytes=200_000)
    running = server.Server(app, started.set)
    with server.listen() as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(running.run, [listener])
        try:
            assert started.wait(30)
            address = server.address_of(listener)
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield client
        finally:
            running.should_exit = True


def as_json(frame):
    return json.loads(json.dumps(frame.to_dicts(), default=lambda cell: cell.isoformat()))


@pytest.fixture(scope="module")
def model():
    return priory.Classifier().fit(*customers())


@pytest.fixture(scope="module")
def client(model, tmp_path_factory):
    with serving(model, tmp_path_factory.mktemp("served")) as client:
        yield client


@pytest.fixture(scope="module")
def row():
    return as_json(customers(missing=0)[0])[0]


def check(answers, model, X):
    assert [answer["prediction"] for answer in answers] == model.predict(X).tolist()
    found = [list(answer["probabilities"].values()) for answer in answers]
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose([a["confidence"] for a in answers], model.confidence(X), atol=1e-4)


def test_a_batch_and_single_rows_get_the_answers_of_python(client, model):
    rows = as_json(X := new_customers())
    check(batch := client.post("/predict", json=rows).json(), model, X)
    check([client.post("/predict", json=row).json() for row in rows], model, X)
    np.testing.assert_allclose([answer["novelty"] for answer in batch], model.novelty(X), atol=1e-4)
    assert client.post("/predict", json=[]).json() == []


def test_cells_may_be_spelled_as_in_a_file_and_other_fields_are_ignored(client, row):
    spelled = {**row, "size": f" {row['size']} ", "member": "yes" if row["member"] else "NO"}
    spelled |= {"region": row["region"].upper(), "paid": row["paid"] == "yes", "id": [7]}
    assert client.post("/predict", json=spelled).json() == client.post("/predict", json=row).json()


def test_an_explanation_adds_up_to_the_odds(client):
    rows = as_json(new_customers()[:5])
    alone = [client.post("/explain?against=c", json=row).json() for row in rows]
    for answer in [*alone, *client.post("/explain?against=c", json=rows).json()]:
        shares, bits = answer["probabilities"], [term["bits"] for term in answer["explanation"]]
        odds = shares[answer["prediction"]] / shares[answer["against"]]
        assert sum(bits) == pytest.approx(np.log2(odds), abs=1e-4)
        assert bits == sorted(bits, key=abs, reverse=True)
        assert "c" in (answer["against"], answer["prediction"])
    assert "no class 'z'" in client.post("/explain?against=z", json=rows).json()["error"]


@pytest.mark.parametrize(
    ("field", "cell"),
    [
        *(("size", cell) for cell in ("big", [1], {"a": 1}, float("inf"), 10**400, "\ud800")),
        *(("joined", cell) for cell in ("someday", 5, "2024-13-45")),
        *(("member", cell) for cell in ("maybe", 2)),
        *(("region", cell) for cell in (["North"], "\ud800")),
        ("opens", "noonish"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_a_bad_cell_is_named(client, row, field, cell):
    bad = {**row, field: cell}
    for body, place in ((bad, "field"), ([row, bad], "row 1 (counting from 0): field")):
        response = client.post("/predict", content=json.dumps(body))
        assert response.status_code == 400
        assert response.json()["error"].startswith(f"{place} {field!r} must be ")


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"{}", 400, "field 'size' is missing; send null"),
        (b'{"Size": 1}', 400, "field 'size' is missing; is it 'Size'?"),
        (b"[3]", 400, "a row must be an object"),
        (b"", 400, "not JSON"),
        (b"[" * 100_000, 400, "not JSON"),
        (b"[" + b"{}," * 10_000 + b"{}]", 413, "the limit is 10,000"),
        (b" " * 200_001, 413, "larger than 200,000 bytes"),
    ],
    ids=range(7),
)
def test_bad_requests(client, body, status, message):
    response = client.post("/predict", content=body)
    assert (response.status_code, message in response.json()["error"]) == (status, True)
    assert client.get("/health").json() == {"status": "ok"}


def test_the_description_fits_the_requests_and_the_answers(client, row):
    described = client.get("/openapi.json").json()
    fields = described["components"]["schemas"]["Row"]["properties"]
    assert list(fields) == list(row) and "North" in fields["region"]["examples"]

    def fits(value, part):
        schema = part["content"]["application/json"]["schema"]
        jsonschema.validate(value, {**schema, "components": described["components"]})

    for path in ("/predict", "/explain"):
        operation = described["paths"][path]["post"]
        for body in (row, [row, dict.fromkeys(row)]):
            fits(body, operation["requestBody"])
            fits(client.post(path, json=body).json(), operation["responses"]["200"])
        with pytest.raises(jsonschema.ValidationError):
            fits({**row, "size": "big"}, operation["requestBody"])


def test_text_is_explained_by_its_words(tmp_path):
    X, y = mixed()
    with serving(model := priory.Classifier().fit(X, y), tmp_path) as client:
        check(client.post("/predict", json=as_json(X)).json(), model, X)
        check([answer := client.post("/explain", json=as_json(X)[0]).json()], model, X[:1])
    words = {term["value"] for term in answer["explanation"] if term["term"] == "note"}
    assert words and words <= set(X["note"][0].split())


def test_sparse_rows_list_their_cells_and_a_negative_count_is_named(tmp_path):
    X, y = counts()
    rows = [{f"x{j}": cell for j, cell in enumerate(row) if cell} for row in X.tolist()]
    with serving(model := priory.NaiveBayes().fit(csr_array(X), y), tmp_path) as client:
        check(client.post("/explain", json=rows).json(), model, csr_array(X))
        assert "x0 to x4" in client.post("/predict", json={"x5": 1}).json()["error"]
        assert "'x1'" in client.post("/predict", json={"x1": -1}).json()["error"]


def test_vectors(tmp_path):
    X, y = counts(n_columns=8)
    frame = pl.DataFrame({"v": X})
    with serving(model := priory.Classifier().fit(frame, y), tmp_path) as client:
        check(client.post("/explain", json=as_json(frame)).json(), model, frame)
        assert "a list of 8 numbers" in client.post("/predict", json={"v": [1]}).json()["error"]
    with pytest.raises(priory.InputError, match=r"vectors.*column 'v'.*priory serve"):
        model.export(tmp_path / "model.onnx")


def test_tags_are_served_but_not_exported(tmp_path):
    X, y = counts()
    tags = [["odd"] * (k % 2) + ["large"] * int(x > 1) for k, x in zip(y, X[:, 0], strict=True)]
    rows = [{f"x{j}": cell for j, cell in enumerate(row)} for row in X.tolist()]
    with serving(model := priory.MultiLabelClassifier().fit(X, tags), tmp_path) as client:
        answers = client.post("/predict", json=rows).json()
        alone = client.post("/explain?tag=odd", json=rows[0]).json()
        described = client.get("/openapi.json").json()["components"]["schemas"]
        for answer in (alone, client.post("/explain", json=rows[1]).json()):
            jsonschema.validate(answer, described["Explanation"])
    assert [answer["prediction"] for answer in answers] == model.predict(X)
    np.testing.assert_allclose([each["confidence"] for each in answers], model.confidence(X))
    chance, bits = alone["probabilities"]["odd"], [term["bits"] for term in alone["explanation"]]
    assert sum(bits) == pytest.approx(np.log2(chance / (1 - chance)), abs=1e-4)
    with pytest.raises(priory.InputError, match=r"several tags.*priory serve"):
        model.export(tmp_path / "model.onnx")


def test_a_regression_gives_its_number(tmp_path):
    X, y = counts()
    with serving(model := priory.NeuralRegressor().fit(X, y), tmp_path) as client:
        answer = client.post("/predict", json={f"x{j}": X[0, j] for j in range(5)}).json()
    assert answer == {"prediction": pytest.approx(model.predict(X)[0])}


def test_an_impossible_class_is_still_json(tmp_path):
    model = priory.NaiveBayes("categorical", alpha=0).fit([[0], [0], [1], [1]], [0, 0, 1, 1])
    with serving(model, tmp_path) as client:
        assert client.post("/explain", json={"x0": 1}).json()["explanation"][0]["bits"] == 1e308


COUNTING_KERNELS = """
import gc, json, sys
from numba.core.dispatcher import Dispatcher
from priory.app.serve import Service
from priory.model.storage.files import load

def count():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    return sum(len(each.signatures) for each in kernels)

service, rows = Service(load(sys.argv[1]), 10**9), json.load(sys.stdin)
service.warm()
before = count()
for size in (1, 3, 40, 2000):
    service.answerer.explanations(service.reader.table((rows * 10)[:size]))
assert before == count() > 0, (before, count())
"""


def test_no_request_waits_for_a_kernel(tmp_path):
    X, y = mixed()
    priory.Classifier().fit(X, y).save(tmp_path / "model.priory")
    command = [sys.executable, "-c", COUNTING_KERNELS, tmp_path / "model.priory"]
    subprocess.run(command, input=json.dumps(as_json(X)), text=True, check=True)


def test_the_command_listens_on_loopback_and_stops_on_ctrl_c(model, row, tmp_path):
    model.save(tmp_path / "model.priory")
    command = [sys.executable, "-m", "priory", "serve", tmp_path / "model.priory", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
            assert httpx.post(f"{address}/predict", json=row, trust_env=False).is_success
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
