"""Sentence encoders: as objects, as folders and from the hub."""

import os
import pickle
import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import polars as pl
import pytest
from encoders import Thesaurus, tickets, word_vector, write_folder
from numpy.testing import assert_allclose, assert_array_equal

import priory
from priory import Classifier
from priory.errors import InputError
from priory.features.vectors import encoders
from priory.features.vectors.encoders import open_encoder

TEXTS, Y = tickets(n_topical=1)
FEW = [*Y[:12].tolist(), *[None] * 288]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub with one encoder, and an empty cache."""
    remote, local = write_folder(tmp_path / "remote"), tmp_path / "cache" / "abc123"
    state = SimpleNamespace(fetched=[], is_up=True, cache=local)

    def model_info(repository, revision):
        if not state.is_up:
            raise OSError("Network is unreachable")
        files = [file.relative_to(remote).as_posix() for file in remote.rglob("*.*")]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in files])

    def download(repository, file, revision):
        state.fetched.append(file)
        (local / file).parent.mkdir(parents=True, exist_ok=True)
        return str(shutil.copy(remote / file, local / file))

    def cached(repository, file, revision):
        return str(local / file) if (local / file).exists() else None

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    return state


def test_an_encoder_knows_words_that_no_label_has():
    plain, encoded = (Classifier(encoder=e).fit(TEXTS, FEW) for e in (None, Thesaurus()))
    assert encoded.score(TEXTS, Y) > max(plain.score(TEXTS, Y) + 0.1, 0.85)


def test_each_text_is_encoded_once():
    model = Classifier(encoder=(encoder := Thesaurus()))
    model.suggest(TEXTS, n=5)
    model.fit(TEXTS, FEW).predict(TEXTS * 2)
    model.fit(TEXTS, Y).confidence(TEXTS)
    model.cross_validate(TEXTS, FEW)
    assert set(encoder.seen) == {*TEXTS, encoders._PROBE} and max(encoder.seen.values()) == 1


def test_the_cache_is_bounded_and_changes_nothing(monkeypatch):
    expected = open_encoder(Thesaurus())(TEXTS)
    monkeypatch.setattr(encoders, "_CACHE_BYTES", 5_000)
    encoder = open_encoder(counter := Thesaurus())
    assert_array_equal(encoder(TEXTS), expected)
    assert_array_equal(encoder(TEXTS), expected)
    assert counter.seen[TEXTS[0]] == 2 and counter.seen[TEXTS[-1]] == 1


def test_explanations_add_up_and_name_the_words():
    model = Classifier(encoder=Thesaurus()).fit(TEXTS[:12], Y[:12])
    texts = ["hello faulty thanks", "", None, "fee " * 60, *TEXTS[:9]]
    lines, logs = model.explain(texts), np.sort(model.predict_log_proba(texts))
    bits = lines.group_by("row").agg(pl.col("bits").sum()).sort("row")["bits"]
    assert_allclose(bits, (logs[:, -1] - logs[:, -2]) / np.log(2), atol=1e-6)
    assert lines.filter(row=0, term="text").sort("bits")["value"][-1] == "faulty"
    assert lines.filter(pl.col("bits").abs() > 1e-6, term="meaning of text")["row"].to_list() == [3]


POOLINGS = {"mean_tokens": np.mean, "max_tokens": np.max, "cls_token": lambda v, axis: v[0]}


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_folder_sets_the_pooling_and_the_length(pooling, tmp_path):
    words = " ".join(TEXTS[:4]).split()
    expected = POOLINGS[pooling]([word_vector(w) for w in ["[CLS]", *words[:11]]], axis=0)
    found = open_encoder(write_folder(tmp_path, pooling))([" ".join(words)])[0, 0]
    assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-3)


def test_a_saved_model_takes_only_its_own_folder(tmp_path):
    folder, path = write_folder(tmp_path / "ours"), tmp_path / "m"
    (model := Classifier(encoder=folder).fit(TEXTS, FEW)).save(path)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(TEXTS), model.predict(TEXTS))
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"needs the encoder .*ours"):
        priory.load(path)
    assert_array_equal(priory.load(path, moved).predict_proba(TEXTS), model.predict_proba(TEXTS))
    write_folder(folder, scale=2)
    for other in (None, write_folder(tmp_path / "max", "max_tokens"), Thesaurus()):
        with pytest.raises(InputError, match="differs from the one"):
            priory.load(path, other)


def test_a_saved_model_asks_for_its_object(tmp_path):
    (model := Classifier(encoder=Thesaurus()).fit(TEXTS, FEW)).save(path := tmp_path / "m")
    with pytest.raises(InputError, match=r"class 'Thesaurus'.*encoder="):
        priory.load(path)
    with pytest.raises(InputError, match="differs from the one"):
        priory.load(path, SimpleNamespace(encode=lambda texts: np.ones((len(texts), 16))))
    for again in (priory.load(path, Thesaurus()), pickle.loads(pickle.dumps(model))):
        assert_array_equal(again.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_only_a_named_encoder_is_downloaded_and_only_once(hub, tmp_path):
    Classifier().fit(TEXTS, FEW)
    assert not hub.fetched
    Classifier(encoder="some/encoder").fit(TEXTS, FEW).save(path := tmp_path / "m")
    hub.is_up = False
    assert priory.load(path).fit(TEXTS, Y).score(TEXTS, Y) > 0.9
    shutil.rmtree(hub.cache)
    with pytest.raises(InputError, match=r"could not download .*unreachable"):
        priory.load(path, "some/encoder")
    hub.is_up, hub.fetched = True, []
    with pytest.raises(InputError, match=r"'some/encoder@abc123'.*--encoder"):
        priory.load(path)
    assert not hub.fetched
    assert priory.load(path, "some/encoder@abc123").encoder == "some/encoder@abc123"


def test_the_default_encoder_is_checked_against_its_digest(hub):
    with pytest.raises(InputError, match="are damaged"):
        open_encoder("english")


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("french", "is not a folder"),
        (".", "has no ONNX file"),
        (3, "must be a name"),
        (SimpleNamespace(encode=lambda texts: [1.0] * len(texts)), "one list of numbers for each"),
        (SimpleNamespace(encode=lambda texts: [[np.nan]] * len(texts)), "NaN"),
    ],
)
def test_encoders_that_cannot_work(encoder, message):
    with pytest.raises(InputError, match=message):
        Classifier(encoder=encoder).fit(TEXTS, FEW)


def test_the_real_encoder():
    try:
        encoder = open_encoder("english", may_download="PRIORY_DOWNLOAD" in os.environ)
    except InputError:
        if "PRIORY_DOWNLOAD" in os.environ:
            raise
        pytest.skip("set PRIORY_DOWNLOAD=1 to fetch the encoder")
    pair = ["That is a happy person", "That is a very happy person"]
    one, other = encoder(pair)[:, 0]
    assert one @ other == pytest.approx(0.943, abs=0.015)  # as sentence-transformers gives it
    texts = {
        "animals": ["The cat chased a mouse", "Wolves hunt in packs", "My puppy barks at night"],
        "food": ["Simmer the soup for an hour", "I baked fresh bread", "This pasta needs salt"],
        "sports": ["He scored in extra time", "She won the tennis final", "Our team lost again"],
    }
    X, y = [text for some in texts.values() for text in some], np.repeat(list(texts), 3)
    assert Classifier(classes=list(texts), encoder="english").fit(X, None).score(X, y) == 1
    new = ["A lion roared", "Grilled cheese sandwiches", "The referee blew his whistle"]
    assert Classifier(encoder="english").fit(X, y).predict(new).tolist() == list(texts)
