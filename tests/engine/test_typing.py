"""Strings are read as the same values at every entrance, and labels match by value."""

import csv
import datetime as dt
import decimal
import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priory
from priory import Classifier, InputError, NaiveBayes, cli
from priory.data.schema import Holds, Kind


def export(n_rows=240):
    """A CSV file with each kind of column as people write it."""
    rng, rows = np.random.default_rng(0), []
    for row in range(n_rows):
        label = int(rng.random() < 0.5)
        day = dt.date(2017, 1, 1) + dt.timedelta(int(rng.integers(200) + 100 * label))
        rows.append(
            {
                "size": " " if row % 50 == 7 else f"{rng.normal(label):.3f}",
                "iso": day.isoformat(),
                "day": (day + dt.timedelta(int(rng.integers(99)))).strftime("%d/%m/%y"),
                "amount": f"${rng.integers(500, 3000) + 900 * label:,} ",
                "member": "Yes" if rng.random() < 0.3 + 0.4 * label else "No",
                "region": rng.choice([["north", "north", "North ", "?"], ["south", "east"]][label]),
                "zip": f"{rng.integers(4) + 2 * label + 998:05}",
                "boxes": rng.choice(["1", "2", "1,3", "2,5"][label:]),
                "empty": "",
                "y": "" if row % 6 == 5 else str(label),
            }
        )
    return pd.DataFrame(rows).to_csv(index=False)


TEXT = export()


def strings():
    return pd.read_csv(io.StringIO(TEXT), dtype=str, keep_default_na=False)


ENTRANCES = {
    "pandas": lambda: pd.read_csv(io.StringIO(TEXT), dtype={"zip": str}),
    "strings": strings,
    "polars": lambda: pl.read_csv(TEXT.encode(), infer_schema=False),
    "Arrow": lambda: pa.table(strings()),
    "dicts": lambda: list(csv.DictReader(io.StringIO(TEXT))),
    "objects": lambda: strings().to_numpy(object),
    "Dask": lambda: dd.from_pandas(strings(), npartitions=7),
}


def split(rows):
    if isinstance(rows, list):
        return rows, [row.pop("y") for row in rows]
    if isinstance(rows, np.ndarray):
        return rows[:, :-1], rows[:, -1]
    return rows.drop(columns="y") if hasattr(rows, "loc") else rows.drop(["y"]), rows["y"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT)
    return tmp_path / "a.csv"


def run(*arguments):
    assert cli.run(list(map(str, arguments))) == 0


@pytest.mark.parametrize("entrance", ENTRANCES)
def test_a_frame_gives_the_model_that_its_file_gives(entrance, path):
    read, (X, y) = priory.read(path, label="y"), split(ENTRANCES[entrance]())
    expected = NaiveBayes(unlabeled_weight=0).fit(*split(read)).predict_proba(read)
    model = NaiveBayes(unlabeled_weight=0).fit(X, y)
    kinds = " ".join(Kind(kind).name.lower() for kind in model.model_.schema.kinds)
    assert kinds == "number date date number category category category category ignore"
    assert_allclose(np.asarray(model.predict_proba(X)), expected, atol=1e-9)


def test_a_model_from_a_command_reads_its_own_file_in_python(path):
    saved, answers = path.with_name("m.priory"), path.with_name("answers.csv")
    run("train", path, "--label", "y", "-o", saved)
    run("predict", saved, path, "--proba", "-o", answers)
    model, said = priory.load(saved), pd.read_csv(answers)
    accuracy = (said["prediction"] == said["y"])[said["y"].notna()].mean()
    for rows in (pd.read_csv(path), strings()):
        assert_allclose(model.predict_proba(rows), said[["p_0", "p_1"]], atol=1e-5)
        assert model.score(rows, rows["y"]) == pytest.approx(accuracy)
        assert model.evaluate(rows, rows["y"]).accuracy == pytest.approx(accuracy)
        ones = [model.predict_proba_one(row)["1"] for row in rows.to_dict("records")[:60]]
        assert_allclose(ones, said["p_1"][:60], atol=1e-5)


def test_the_options_of_a_command_hold_in_python(tmp_path):
    rows = [f"0{1 + at % 9}/0{1 + at % 2}/2024,{at or -999},{at % 2}" for at in range(40)]
    (path := tmp_path / "a.csv").write_text("\n".join(["day,n,y", *rows]))
    options = "--model", "naive", "--dates", "dmy", "--missing=-999"
    run("train", path, "--label", "y", "-o", tmp_path / "m.priory", *options)
    run("predict", tmp_path / "m.priory", path, "-o", tmp_path / "answers.csv")
    model = priory.load(tmp_path / "m.priory")
    expected = model.predict_proba_one({"day": dt.date(2024, 2, 1), "n": None})
    assert model.predict_proba_one({"day": "01/02/2024", "n": -999}) == expected
    assert model.predict_proba_one({"day": "01/02/2024", "n": "-999"}) == expected


def classes_of(y):
    model = NaiveBayes(unlabeled_weight=0).fit(np.arange(len(y))[:, None], y)
    return model.classes_.tolist(), model.model_.training.n_labeled


@pytest.mark.parametrize(
    ("labels", "classes", "n_labeled"),
    [
        (["a", "b", "", " "], ["a", "b"], 2),
        (["a", "b", "nan", "?"], ["a", "b"], 2),
        (["Y", "y", "yes", "yes", "N", "N", "n", "no"], ["N", "yes"], 8),
        (["Y", "yes", "yes", "no", "maybe"], ["maybe", "no", "yes"], 5),
        (["T", "N", "Y", "y"], ["N", "T", "Y", "y"], 4),
        (["Spam", "Spam", "spam ", "ham"], ["Spam", "ham"], 4),
        (["1", "1", "1.0", "01"], ["01", "1"], 4),
        (["EMEA", "APAC", "LATAM", "NA", ""], ["APAC", "EMEA", "LATAM", "NA"], 4),
        (["EMEA", "APAC", "LATAM", "NA"], ["APAC", "EMEA", "LATAM", "NA"], 4),
        (["good", "N/A", "?", ""], ["N/A", "good"], 2),
        (["good", "bad", "NA"], ["bad", "good"], 2),
    ],
)
def test_labels_are_read_alike_everywhere(labels, classes, n_labeled, tmp_path):
    for form in (list, np.array, pl.Series, pd.Series):
        assert classes_of(form(labels)) == (classes, n_labeled)
    frame = pd.DataFrame({"x": range(len(labels)), "y": labels})
    spread = dd.from_pandas(frame, npartitions=3)
    assert NaiveBayes().fit(spread[["x"]], spread["y"]).classes_.tolist() == classes
    frame.to_csv(tmp_path / "a.csv", index=False)
    read = priory.read(tmp_path / "a.csv", label="y")["y"].drop_nulls()
    assert (sorted(set(read)), len(read)) == (classes, n_labeled)


def test_categorical_labels_stay_apart():
    y = pd.Series(["Apple", "apple", "?", ""], dtype="category")
    assert classes_of(y) == (["?", "Apple", "apple"], 3)


@pytest.mark.parametrize(
    ("learned", "given"),
    [
        (["0", "1"], [0.0, 1.0]),
        ([0, 1], ["0", "1.0"]),
        (["FALSE", "TRUE"], [False, True]),
        ([False, True], ["no", "Y"]),
        (["01", "2.50"], [1, 2.5]),
        (["ham", "spam"], ["Ham ", "SPAM"]),
        (["2024-01-01", "2024-01-02"], list(pd.date_range("2024", periods=2))),
    ],
)
def test_labels_match_a_models_classes_by_value(learned, given):
    X = [[0.0], [5.0]]
    model = NaiveBayes().fit(X, learned)
    assert model.score(X, given) == 1
    assert model.partial_fit(X, given).predict(X).tolist() == learned
    assert model.forget(X, given).model_.training.n_labeled == 2


def test_a_label_that_matches_no_class_takes_their_type():
    X, model = [[0.0], [5.0]], NaiveBayes().fit([[0.0], [5.0]], ["0", "1"])
    assert model.score(X, [0, 7]) == 0.5
    assert model.partial_fit(X, [0, 7]).classes_.tolist() == ["0", "1", "7"]


def test_further_rows_bring_new_classes_and_keep_the_spelling_of_levels():
    model = NaiveBayes().fit({"side": ["north", "south"]}, ["a", "bee"])
    model.partial_fit({"side": ["NORTH", "west", "west", "N/A"]}, ["Bee", "sea", "Sea", "?"])
    whole = {"side": ["north", "south", "north", "west", "west"]}
    expected = NaiveBayes().fit(whole, ["a", "bee", "bee", "Sea", "Sea"])
    assert_array_equal(model.classes_, expected.classes_)
    assert_allclose(model.predict_proba(whole), expected.predict_proba(whole))


@pytest.mark.parametrize("copies", [1, 200])
def test_a_level_is_known_in_any_spelling(copies):
    model = Classifier().fit({"side": ["north", "south", None] * 30}, [0, 1, 2] * 30)
    asked = ["North", " SOUTH.", "n/a"]
    assert model.predict({"side": asked * copies}).tolist() == [0, 1, 2] * copies
    found = [list(model.predict_proba_one({"side": side}).values()) for side in asked]
    assert_allclose(found, model.predict_proba({"side": ["north", "south", None]}), atol=1e-6)


def test_spellings_past_the_sample_are_merged_too():
    sides, y = ["north", "south"] * 15_000, [0, 1] * 15_001
    model = NaiveBayes().fit({"side": [*sides, "North", " "]}, y)
    expected = NaiveBayes().fit({"side": [*sides, "north", None]}, y)
    assert_allclose(model.predict_proba({"side": sides[:2]}), expected.predict_proba(sides[:2]))


@pytest.mark.parametrize("blank", [np.nan, None, " "])
def test_a_column_that_was_blank_is_ignored(blank):
    X = pd.DataFrame({"x": [0.0, 1, 5, 6], "note": blank})
    model = NaiveBayes().fit(X, [0, 0, 1, 1])
    for later in (X.assign(note="call back"), X.assign(note=7), X[["x"]]):
        assert_array_equal(model.predict_proba(later), model.predict_proba(X))


def test_a_column_that_is_blank_in_a_first_batch_is_learned_later():
    model = NaiveBayes("categorical").partial_fit(pd.DataFrame({"x": 1, "z": [np.nan] * 2}), [0, 1])
    X = pd.DataFrame({"x": 1, "z": [3, 4]})
    assert model.partial_fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_what_was_declared_a_category_stays_one(tmp_path):
    (tmp_path / "a.csv").write_text("zip,y\n10115,a\n20095,b\n")
    X, y = split(priory.read(tmp_path / "a.csv", types={"zip": "category"}))
    assert NaiveBayes().fit(X, y).model_.schema.holds.tolist() == [Holds.STRINGS]
    model = NaiveBayes(types={"a": "category"}).fit({"a": ["1", "2"], "b": [1, 2]}, y)
    schema = model.model_.schema
    assert (schema.strings.tolist(), schema.declared.tolist()) == ([True, False], [True, False])


def test_slips_are_missing_and_a_wrong_column_is_refused(caplog):
    model = NaiveBayes().fit({"n": ["1", "2", "oops", "8", "9"]}, [0, 0, 0, 1, 1])
    assert "row 2 (counting from 0) has 'oops'" in caplog.text
    assert model.predict_proba_one({"n": "oops"}) == model.predict_proba_one({"n": None})
    with pytest.raises(InputError, match=r"'n' must hold numbers, but row 0 .* 'north'"):
        model.predict({"n": ["north"] * 20})


def test_day_or_month_first_is_never_guessed(caplog):
    doubtful = {"day": ["01/02/2024", "02/01/2024"]}
    assert NaiveBayes().fit(doubtful, [0, 1]).model_.schema.strings.all()
    assert "day or the month first" in caplog.text
    model = NaiveBayes().fit({"day": ["2024-01-02", "2024-02-01"]}, [0, 1])
    with pytest.raises(InputError, match="day or the month first"):
        model.predict(doubtful)
    assert model.predict({"day": ["02/01/2024", "31/01/2024"]}).tolist() == [0, 1]


MONTHS = pd.period_range("2020-01", periods=2, freq="M")
RARE_TYPES = {
    "offset": (
        pd.Series(pd.date_range("2024-01-01T10:00+05:30", periods=2)),
        Holds.DATES,
    ),
    "period": (pd.Series(MONTHS), Holds.DATES),
    "quarter": (pd.Series(pd.period_range("2020", periods=2, freq="Q")), Holds.DATES),
    "interval": (pd.Series(pd.interval_range(0, 2)), Holds.STRINGS),
    "bins": (pd.Series(pd.cut([1, 3], 2)), Holds.STRINGS),
    "JSON": (pa.array(['{"a":1}', "[]"], pa.json_()), Holds.STRINGS),
    "decimal": (pa.array(map(decimal.Decimal, ["0.1", "7"]), pa.decimal256(50, 2)), Holds.FLOATS),
}


@pytest.mark.parametrize("name", RARE_TYPES)
def test_rare_types_in_frames(name):
    cells, holds = RARE_TYPES[name]
    table = pa.table({"x": cells})
    frame = pd.DataFrame({"x": cells}) if isinstance(cells, pd.Series) else table.to_pandas()
    backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    frames = [table, frame, backed, frame.astype(object), frame.to_dict("records")]
    for X in frames:
        model = NaiveBayes().fit(X, [0, 1])
        assert model.model_.schema.holds.tolist() == [holds]
        assert all(model.predict(other).tolist() == [0, 1] for other in frames)


def test_rare_types_in_parquet_come_back_as_they_were(tmp_path):
    rows = [0, 1, None] * 10
    columns = {name: pa.array(cells).take(rows) for name, (cells, _) in RARE_TYPES.items()}
    columns["interval"] = pa.array(pd.Series(pd.interval_range(0.5, 30.5)))
    del columns["bins"]  # Parquet has no dictionary of intervals
    pq.write_table(pa.table(columns | {"y": ["a", "b", None] * 10}), path := tmp_path / "a.parquet")
    assert priory.read(path)["quarter"][1] == dt.date(2020, 4, 1)
    for ending in ("parquet", "csv"):
        run("fill", path, "--label", "y", "--model", "naive", "-o", tmp_path / f"b.{ending}")
    assert pq.read_table(tmp_path / "b.parquet").select(list(columns)).equals(pa.table(columns))
    first = pl.read_csv(tmp_path / "b.csv", infer_schema=False).row(0, named=True)
    assert (first["period"], first["offset"][11:16]) == ("2020-01", "10:00")


@pytest.mark.parametrize("name", ["offset", "period", "interval", "bins"])
def test_rare_types_of_labels_come_back(name):
    y = RARE_TYPES[name][0]
    found = NaiveBayes().fit([[0], [5]], y).predict([[0], [5]])
    assert list(map(repr, found)) == list(map(repr, y))
