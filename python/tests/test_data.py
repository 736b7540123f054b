"""Dicts and data frames fill a data block as files do."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import manychain


@pytest.fixture
def read(capsys):
    """What a program with these declarations prints of some of its variables."""

    def read(declarations, names, data, **keywords):
        manychain.Model(f"data {{ {declarations} }} transformed data {{ print({names}); }}", data, **keywords)
        return capsys.readouterr().out.strip()

    return read


def test_every_kind_of_table_gives_the_same_values(read, tmp_path):
    days = [datetime.date(2024, 2, 29), datetime.date(1969, 12, 31), datetime.date(2024, 2, 29)]
    columns = {"arm": ["b", "a", "b"], "y": [1.5, 2.0, 3.0], "ok": [True, False, True], "when": days}
    frame = pd.DataFrame(columns)
    frame.to_csv(tmp_path / "t.csv", sep=";", decimal=",")
    tables = [
        tmp_path / "t.csv",
        str(tmp_path / "t.csv"),
        columns,
        {name: np.array(column) for name, column in columns.items()},
        dict(frame),
        frame.assign(unused=[[1], {}, None]),
        frame.convert_dtypes(),
        frame.astype({"arm": "category", "y": "float32", "when": "datetime64[ns]"}).set_index(["when", "arm"]),
        pl.DataFrame(columns).with_columns(unused=pl.Series([[1], [2], []])),
        pl.DataFrame(columns).cast({"arm": pl.Categorical, "when": pl.Datetime}),
    ]
    declarations = "int N, G; array[N] int<lower=1, upper=G> arm; vector[N] y; array[N] int ok, year, day;"
    for table in tables:
        assert (
            read(declarations, "G, arm, y, ok, year, day", table)
            == "2[2,1,2][1.5,2,3][1,0,1][2024,1969,2024][29,31,29]"
        )


def test_ordered_categories_keep_their_order(read):
    levels = ["low", "mid", "high"]
    frames = [
        pd.DataFrame({"y": pd.Categorical(["high", "low"], levels, ordered=True)}),
        pl.DataFrame({"y": pl.Series(["high", "low"], dtype=pl.Enum(levels))}),
    ]
    for frame in frames:
        assert read("int N, K; array[N] int<lower=1, upper=K> y;", "K, y", frame) == "3[3,1]"


def test_large_ids_stay_apart(read):
    for library in pd, pl:
        frame = library.DataFrame({"id": [2**60 + 1, 2**60]})
        assert read("array[2] int id;", "id", frame, bind={"id": "id:code"}) == "[2,1]"


def test_a_missing_value_is_named(read):
    tables = [
        pd.DataFrame({"y": [1, np.nan]}),
        pd.DataFrame({"y": pd.array([1, None], dtype="Int64")}),
        pd.DataFrame({"y": pd.Series([1, None], dtype=object)}),
        pl.DataFrame({"y": [1, None]}),
        {"y": pd.Series([1, np.nan])},
    ]
    for table in tables:
        with pytest.raises(manychain.DataError, match="row 2, column `y`"):
            read("vector[2] y;", "y", table)
        assert read("vector[2] y;", "y", table, missing="nan") == "[1,NaN]"
    for values in [[1, None], np.ma.masked_equal([1, 9], 9)]:
        with pytest.raises(manychain.DataError, match=r"`y\[2\]` is null"):
            read("vector[2] y;", "y", {"y": values})


def test_a_dict_holds_any_shape_and_overrides_the_rest(read):
    matrix = np.arange(6, dtype=">i4").reshape(3, 2).T
    data = {"X": matrix, "s": np.float32(0.5), "none": [], "t": {"1": 1, "2": np.ones(2)}, "about": object()}
    declarations = "int N, K, M; matrix[N, K] X; real s; vector[M] none; tuple(int, vector[2]) t;"
    assert read(declarations, "K, M, X[2], s, t.2", data) == "30[1,3,5]0.5[1,1]"
    assert read("vector[1] y;", "y", [{"y": [2]}, pd.DataFrame({"y": [1]})]) == "[2]"
    assert read("matrix[1, 2] X;", "X[1]", {"X": pd.DataFrame({"b": [1], "a": [2]})}) == "[1,2]"
    with pytest.raises(manychain.DataError, match=r"`X\[2\]` has length 1"):
        read("matrix[2, 2] X;", "X", {"X": [[1, 2], [3]]})
    with pytest.raises(manychain.UsageError, match="not ndarray"):
        read("real s;", "s", matrix)
