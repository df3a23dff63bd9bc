import enum
import uuid
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evalgauge as eg
from evalgauge.data.batch import make_batch
from evalgauge.data.wire import RAW_TYPES
from tests.programs import require_module

BIG = 2**53 + 1
Pet = enum.Enum("Pet", {"CAT": "a", "DOG": "b"})


def column_of(data):
    return make_batch(labels=data).columns["labels"]


def plain(column):
    """The values as Python objects, with None for missing ones."""
    assert column.values.dtype in RAW_TYPES.values()
    if column.dictionary is None:
        return np.where(column.values != column.values, None, column.values.astype(object)).tolist()
    assert len(set(column.dictionary)) == len(column.dictionary) > 0
    return np.array([*column.dictionary, None], object)[column.values].tolist()


HOLDERS = {
    "list": list,
    "tuple": tuple,
    "iterator": iter,
    "objects": lambda values: pd.Series(values, dtype=object).to_numpy(),
    "pandas objects": lambda values: pd.Series(values, dtype=object),
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas categorical": lambda values: pd.Series(pd.array(values)).astype("category"),
    "pandas arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas frame": lambda values: pd.DataFrame({"a": pd.array(values)}),
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"a": values}),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([pa.array(values)[:1], pa.array(values)[1:]]),
    "arrow dictionaries": lambda values: pa.chunked_array(
        [pa.array(values)[:1].dictionary_encode(), pa.array(values)[1:].dictionary_encode()]
    ),
    "rows of one": lambda values: [[value] for value in values],
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    "values",
    [
        [3, -1, 3],
        [3, None, 1],
        [0.5, None, 1.5],
        [True, False, True],
        [True, None, False],
        ["b", "None", "b", ""],
        ["b", None, "nan"],
        [BIG, 1],
        [None, None],
    ],
    ids=str,
)
def test_every_holder_gives_the_same_values(holder, values):
    assert plain(column_of(HOLDERS[holder](values))) == values


@pytest.mark.parametrize("holder", HOLDERS)
def test_big_integers_beside_a_gap_keep_their_digits(holder):
    assert plain(column_of(HOLDERS[holder]([BIG, None, 1]))) == [str(BIG), None, "1"]


@pytest.mark.parametrize("holder", HOLDERS)
def test_booleans_beside_a_gap_keep_their_names_in_a_slice(holder):
    batch = make_batch(slices={"vip": HOLDERS[holder]([True, None, False])})
    assert plain(batch.slices["vip"]) == ["true", None, "false"]


@pytest.mark.parametrize("holder", HOLDERS)
def test_an_empty_column_is_left_for_the_service_to_refuse(holder):
    assert plain(column_of(HOLDERS[holder]([]))) == []


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([1, "a", 1.0, np.nan, pd.NA, pd.NaT, np.ma.masked], ["1", "a", "1", None, None, None, None]),
        (["a", np.float32("nan"), 2], ["a", None, "2"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([np.uint64(2**63 + 1), -1], [str(2**63 + 1), "-1"]),
        ([BIG, 0.5], [str(BIG), "0.5"]),
        ([Decimal("0.5"), np.int8(2), True], [0.5, 2, 1]),
        ([np.array(1), np.array(2.5)], [1, 2.5]),
        ([Pet.CAT, Pet.DOG], ["a", "b"]),
        ([uuid.UUID(int=0)], [str(uuid.UUID(int=0))]),
        (range(2), [0, 1]),
        (np.array(["é", "bc"], ">U2"), ["é", "bc"]),
        (np.array(["é".encode(), b"b"]), ["é", "b"]),
        (np.array([0.5], np.float16), [0.5]),
        (np.array([0.5], np.longdouble), [0.5]),
        (np.array([255], np.uint8), [255]),
        (np.array([2**32 - 1], ">u4"), [2**32 - 1]),
        (np.array([1.5, 2], ">f8"), [1.5, 2]),
        (np.array(["2026-01-02", "NaT"], "M8[ns]"), ["2026-01-02", None]),
        (np.ma.array([1, 2], mask=[0, 1]), [1, None]),
        (np.ma.array(["a", "b"], mask=[0, 1]), ["a", None]),
        (pd.Series(["a", None], dtype="string[python]"), ["a", None]),
        (pd.cut(pd.Series([1, 9]), [0, 5]), ["(0, 5]", None]),
        (pl.Series(["b", None, "a"], dtype=pl.Categorical), ["b", None, "a"]),
        (pl.Series(["b", None], dtype=pl.Enum(["a", "b"])), ["b", None]),
        (pl.Series([None], dtype=pl.String), [None]),
        (pa.array([None], pa.string()), [None]),
        ([[1, 2], None], [[1, 2], [None, None]]),
        ([["a", None], ["b", 1]], [["a", None], ["b", "1"]]),
        (pd.DataFrame({"a": [BIG], "b": [0.5]}), [[str(BIG), "0.5"]]),
        (pd.DataFrame({"a": pd.array([True, None]), "b": [1, 0]}), [[1, 1], [None, 0]]),
        (pl.DataFrame({"a": ["x", "y"], "b": ["y", None]}), [["x", "y"], ["y", None]]),
    ],
)
def test_particular_inputs(data, expected):
    assert plain(column_of(data)) == expected


@pytest.mark.parametrize(
    "holder",
    [
        list,
        np.array,
        np.asfortranarray,
        pd.Series,
        pd.DataFrame,
        pl.Series,
        pa.array,
        lambda rows: list(np.array(rows)),
        lambda rows: pl.Series(np.array(rows)),
        lambda rows: pl.Series([[9.0], *rows])[1:],
        lambda rows: pa.array([[9.0, 9.0], *rows], pa.list_(pa.float32(), 2))[1:],
    ],
)
def test_a_matrix_keeps_its_rows(holder):
    rows = [[0.25, 0.75], [1.0, 0.0], [0.5, 0.125]]
    column = column_of(holder(rows))
    assert (plain(column), column.headings) == (rows, ())


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_gives_headings_or_slices(table):
    data = table({"b": [1, 2], "a": [0.5, 4.0]})
    batch = make_batch(scores=data, slices=data)
    assert (plain(batch.columns["scores"]), batch.columns["scores"].headings) == ([[1, 0.5], [2, 4]], ["b", "a"])
    assert plain(batch.slices["b"]) == [1, 2]


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i1", "?"])
def test_numpy_arrays_are_not_copied(dtype):
    array = np.ones((6, 2), dtype)
    for view in (array, array[:, 1], array[:, :1], pd.Series(array[:, 0], copy=False)):
        assert np.shares_memory(column_of(view).values, array)


@pytest.mark.parametrize("classes", [2, 128, 129, 257, 1000, 30_000])
@pytest.mark.parametrize("dtype", ["U", "S", "O"])
def test_long_text_columns_keep_even_their_rarest_value(classes, dtype):
    values = [f"c{code}" for code in np.random.default_rng(0).integers(classes, size=40_000)]
    values[30_001] = values[1] if classes == 128 else "rare"
    assert plain(column_of(np.array(values, dtype))) == values


def test_tensors():
    torch = require_module("torch")
    values = [[0.25, 0.75], [1.0, 0.0]]
    tensor = torch.tensor(values, requires_grad=True)
    for data in (tensor, tensor.bfloat16(), tensor.half(), list(tensor), tensor.detach().to_sparse()):
        assert plain(column_of(data)) == values
    assert plain(column_of(list(tensor[0]))) == values[0]
    assert eg.Multiclass(classes=torch.arange(2)).classes == ("0", "1")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([[1, 2], [3]], "row 1 has 1 values, not 2"),
        (pl.Series([[1, 2], [3]]), "row 1 has 1 values, not 2"),
        (pa.array([[1, 2], [3]]), "row 1 has 1 values, not 2"),
        (["a", ["b"]], "row 0 is a single value"),
        ([[], []], "hold no values"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        ([[[1, 2]], [[3, 4]]], "three dimensions"),
        (1, "got int"),
        (np.float64(1), "got float64"),
        ("abc", "got str"),
        ({"a": 1}, "got dict"),
        ({1, 2}, "got set"),
        ([{1}, {2}], "got set"),
        ([object()], "got object"),
        (np.array([1j]), "got complex128"),
        ([b"\xff"], "utf-8"),
        (["\ud800"], "utf-8"),
    ],
)
def test_what_is_no_column_is_refused(data, cause):
    with pytest.raises(eg.InvalidInput, match=f"^labels: .*{cause}") as caught:
        column_of(data)
    assert caught.value.column == "labels"


def test_pandas_columns_in_different_orders_are_refused():
    labels = pd.Series([1, 0, 0], index=[7, 8, 9])
    with pytest.raises(eg.InvalidInput, match=r"labels and slices\['s'\] have the same pandas index"):
        make_batch(labels=labels, scores=pd.Series([1, 0, 0]), slices={"s": labels[::-1]})
    assert len(make_batch(labels=labels, scores=labels.reset_index(drop=True)).columns) == 2


NOON = datetime(2026, 3, 1, 12, 0, 0, 250_000, tzinfo=UTC)
NAIVE = NOON.replace(tzinfo=None)
ELSEWHERE = NOON.astimezone(timezone(timedelta(hours=9)))


@pytest.mark.parametrize("holder", [*HOLDERS.values(), pd.Series])
@pytest.mark.parametrize("moment", [NOON, NAIVE, ELSEWHERE, NOON.timestamp(), ELSEWHERE.isoformat()], ids=str)
def test_times_become_seconds(holder, moment):
    assert plain(make_batch(times=holder([moment, None])).columns["times"]) == [NOON.timestamp(), None]


@pytest.mark.parametrize(
    "moment", [NAIVE, ELSEWHERE, pd.Timestamp(ELSEWHERE), np.datetime64(NAIVE), pa.scalar(NOON), NOON.timestamp()]
)
def test_one_time_serves_all_rows(moment):
    assert plain(make_batch(labels=[0, 1], times=moment).columns["times"]) == [NOON.timestamp()] * 2


def test_a_date_is_its_midnight_in_utc():
    for times in ([date(1970, 1, 2)], pl.Series([date(1970, 1, 2)]), [np.datetime64("1970-01-02")]):
        assert plain(make_batch(times=times).columns["times"]) == [86400]
