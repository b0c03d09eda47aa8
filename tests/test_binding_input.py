"""Every form of input gives the same rows, and loses nothing."""

import gc
import sqlite3
import subprocess
import sys
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import paimonidx as pi

ROWS = pa.table({"id": [1, 2, 3], "name": ["a", None, "a name too long for a view"], "score": [0.5, None, 2.0]})


class StreamOnly:
    def __arrow_c_stream__(self, requested_schema=None):
        return ROWS.__arrow_c_stream__(requested_schema)


class ArrayOnly:
    def __arrow_c_array__(self, requested_schema=None):
        return ROWS.to_batches()[0].__arrow_c_array__(requested_schema)


FORMS = {
    "table": lambda: ROWS,
    "batch": lambda: ROWS.to_batches()[0],
    "reader": lambda: ROWS.to_reader(max_chunksize=1),
    "batches": lambda: iter(ROWS.to_batches(max_chunksize=2)),
    "slices": lambda: pa.concat_tables([ROWS[:1], ROWS[:0], ROWS[1:]]),
    "dictionary": lambda: ROWS.set_column(1, "name", ROWS["name"].dictionary_encode()),
    "dataset": lambda: ds.dataset(ROWS),
    "scanner": lambda: ds.dataset(ROWS).scanner(),
    "stream capsule": StreamOnly,
    "array capsule": ArrayOnly,
    "pandas": lambda: ROWS.to_pandas().set_axis([7, 7, 9]),
    "pandas objects": lambda: ROWS.to_pandas().astype(object),
    "pandas nullable": lambda: ROWS.to_pandas().convert_dtypes(),
    "pandas arrow": lambda: ROWS.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categorical": lambda: ROWS.to_pandas().astype({"name": "category"}),
    "pandas index": lambda: ROWS.to_pandas().set_index(["id", "name"]),
    "pandas range index": lambda: ROWS.to_pandas().drop(columns="id").set_axis(pd.RangeIndex(1, 4, name="id")),
    "pandas index and column": lambda: ROWS.to_pandas().set_index("id", drop=False),
    "polars": lambda: pl.from_arrow(ROWS),
    "polars lazy": lambda: pl.from_arrow(ROWS).lazy(),
    "polars categorical": lambda: pl.from_arrow(ROWS).cast({"name": pl.Categorical}),
    "duckdb": lambda: duckdb.from_arrow(ROWS),
    "columns": ROWS.to_pydict,
    "mixed columns": lambda: {"id": np.arange(1, 4), "name": pl.Series(ROWS["name"]), "score": (0.5, pd.NA, 2)},
    "dicts": lambda: [{key: value for key, value in row.items() if value is not None} for row in ROWS.to_pylist()],
}


@pytest.fixture
def t(tmp_path):
    return pi.create_table(tmp_path / "t", ROWS.schema)


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_schema_and_rows(tmp_path, form):
    t = pi.create_table(tmp_path / "t", FORMS[form]())
    assert t.schema == ROWS.schema
    assert t.append(FORMS[form]()).rows == 3
    assert t.scan(order_by="id").to_arrow() == ROWS


@pytest.mark.parametrize(
    "schema",
    [list(ROWS.schema), {"id": "int64", "name": pa.string(), "score": "double"}, pl.from_arrow(ROWS).schema],
    ids=["fields", "dict", "polars"],
)
def test_schema_forms(tmp_path, schema):
    assert pi.create_table(tmp_path / "t", schema).schema == ROWS.schema


def test_null_typed_columns(t):
    for data in (pl.DataFrame({"id": [1], "name": [None]}), pa.table({"id": [1], "name": pa.nulls(1)})):
        t.append(data)
    assert t.scan().to_arrow().to_pylist() == [{"id": 1, "name": None, "score": None}] * 2


FOREIGN = [
    (pa.uint8(), 2**8 - 1, pa.int16()),
    (pa.uint16(), 2**16 - 1, pa.int32()),
    (pa.uint32(), 2**32 - 1, pa.int64()),
    (pa.uint64(), 2**64 - 1, pa.decimal128(20, 0)),
    (pa.float16(), np.float16(0.1), pa.float32()),
    (pa.decimal256(20, 2), Decimal("1.25"), pa.decimal128(20, 2)),
    (pa.date64(), date(2024, 1, 1), pa.date32()),
    (pa.time64("us"), time(1, 2, 3, 4000), pa.time32("ms")),
    (pa.timestamp("s"), datetime(2024, 1, 1), pa.timestamp("ms")),
    (pa.string_view(), "a name too long for a view", pa.string()),
    (pa.binary_view(), b"\xff" * 20, pa.binary()),
    (pa.binary(2), b"ab", pa.binary()),
    (pa.list_view(pa.uint8()), [255], pa.list_(pa.int16())),
    (pa.list_(pa.int8(), 2), [1, None], pa.list_(pa.int8())),
    (pa.large_list(pa.dictionary(pa.int8(), pa.string())), ["a"], pa.list_(pa.string())),
]


@pytest.mark.parametrize(("kind", "value", "stored"), FOREIGN, ids=[str(case[0]) for case in FOREIGN])
def test_foreign_types_map_without_loss(tmp_path, kind, value, stored):
    data = pa.table({"v": pa.array([None, value, None], kind)})[1:]
    t = pi.create_table(tmp_path / "t", data)
    assert t.append(data[:0]).rows == 0 and t.append(data).rows == 2
    assert t.schema.types == [stored] and t.scan().to_arrow()["v"].to_pylist() == [value, None]


def test_wide_integers(tmp_path):
    data = pl.DataFrame({"v": pl.Series([10**37], dtype=pl.Int128)})
    t = pi.create_table(tmp_path / "t", data)
    t.append(data)
    t.append(duckdb.sql("SELECT 7::HUGEINT AS v"))
    assert t.scan(order_by="v").to_arrow()["v"].to_pylist() == [7, 10**37]


@pytest.mark.parametrize(
    "kind", [pa.null(), pa.duration("s"), pa.decimal256(50), pa.month_day_nano_interval()], ids=str
)
def test_a_type_that_paimon_lacks_is_named(tmp_path, kind):
    with pytest.raises(pi.InvalidInputError, match='column "price"'):
        pi.create_table(tmp_path / "t", {"price": kind})


@pytest.mark.parametrize("major", [2, 3])
def test_each_major_version_of_pandas(tmp_path, request, major):
    tests, python = Path(__file__).parent, sys.executable
    if major == 2:  # pypaimon's environment has it, with an older pyarrow and Polars 1
        request.getfixturevalue("pypaimon")
        python = tests.parent / "build/out/venv-pypaimon/bin/python"
    done = subprocess.run([python, tests / "pandas_round_trip.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"pandas {major}\n"), done.stderr


def test_our_own_scan_as_input(t):
    t.append(ROWS)
    scan = t.scan()
    assert t.append(scan).rows == 3
    assert t.append(duckdb.sql("SELECT * FROM scan WHERE id > 1")).rows == 2
    assert t.append(pa.RecordBatchReader.from_stream(scan)).rows == 3


UTC = timezone.utc
NANOS = pd.Timestamp("2024-01-02 03:04:05.000000006")
POINT = pa.struct({"x": pa.int32(), "tags": pa.map_(pa.string(), pa.int8())})

VALUES = [
    (pa.map_(pa.int32(), pa.string()), [{1: "a"}, None, {}, [(2, None)]], [[(1, "a")], None, [], [(2, None)]]),
    (pa.list_(pa.list_(pa.int16())), [[], None, [[], None, [1]]], None),
    (pa.list_(pa.string()), [[], []], None),
    (POINT, [{"tags": {"a": 1}}, None], [{"x": None, "tags": [("a", 1)]}, None]),
    (pa.decimal128(38, 0), [10**37, None, -1], None),
    (pa.decimal128(10, 2), [19.99, 3, Decimal("1.500")], [Decimal("19.99"), 3, Decimal("1.5")]),
    (pa.float32(), [0.1, None, 2, 2.0**-30], [float(np.float32(0.1)), None, 2, 2.0**-30]),
    (pa.int64(), [2**63 - 1, None], None),
    (pa.timestamp("ns"), [NANOS, pd.NaT, date(2024, 1, 1)], [NANOS, None, datetime(2024, 1, 1)]),
    (pa.timestamp("us", "UTC"), [datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=2)))], None),
    (pa.time32("ms"), [time(1, 2, 3, 4000)], None),
    (pa.binary(), [b"", b"\0\xff"], None),
    (pa.string(), ["", ""], None),
]


@pytest.mark.parametrize(("kind", "given", "stored"), VALUES, ids=lambda value: str(value)[:24])
def test_python_values(tmp_path, kind, given, stored):
    t = pi.create_table(tmp_path / "t", {"v": kind})
    for data in ({"v": given}, [{"v": value} for value in given], pd.DataFrame({"v": pd.Series(given, dtype=object)})):
        t.append(data, mode="overwrite")
        result = t.scan().to_arrow()
        result.validate(full=True)
        assert result["v"].to_pylist() == (stored or given)
    t.update({"v": given[0]}, "TRUE")
    assert t.scan().to_arrow()["v"].to_pylist() == [(stored or given)[0]] * len(given)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        (pa.int64(), [1.5]),
        (pa.int64(), [2**63]),
        (pa.int64(), [10**100]),
        (pa.int64(), [1, "two"]),
        (pa.int64(), 7),
        (pa.int64(), pd.period_range("2024", periods=1, freq="D")),
        (pa.list_(pa.int64()), [[1.5]]),
        (pa.map_(pa.string(), pa.int64()), [{"a": 1.5}]),
        (pa.map_(pa.string(), pa.int64()), [{None: 1}]),
        (pa.float32(), [0.1, 0.123456789012]),
        (POINT, [{"y": 1}]),
        (pa.decimal128(10, 2), [1.005]),
        (pa.date32(), [date(2024, 1, 1), datetime(2024, 1, 1, 12)]),
        (pa.timestamp("us"), [NANOS]),
        (pa.date32(), [date(2024, 1, 1), 45000]),
        (pa.timestamp("us"), [datetime(2024, 1, 1), 1704067200]),
        (pa.time32("ms"), [time(1), 5000]),
        (pa.timestamp("us"), [datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)]),
        (pa.string(), "text"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_values_that_would_lose_something(tmp_path, kind, values):
    t = pi.create_table(tmp_path / "t", {"price": kind})
    with pytest.raises(pi.InvalidInputError, match="price"):
        t.append({"price": values})
    assert t.snapshot_id is None


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"id": [1, 2], "name": ["a"]}, "'name' has 1 values, but 'id' has 2"),
        ([{"id": 1, "name": "a"}, {"id": 2}], "row 1 of data lacks 'name'"),
        ([(1, "a")], "each row of data must be a dict"),
        (pa.chunked_array([[1]]), "named columns"),
        (pl.DataFrame({"id": [1], "name": pl.Series([object()], dtype=pl.Object)}), "Python objects"),
        (pl.DataFrame({"id": pl.Series([2**127 - 1], dtype=pl.Int128)}), "'id'"),
        (pl.LazyFrame({"id": ["x"]}).cast(pl.Int64), "reading the data failed"),
    ],
    ids=range(7),
)
def test_malformed_data(t, data, message):
    with pytest.raises(pi.InvalidInputError, match=message):
        t.upsert(data, on="id")


@pytest.mark.parametrize(
    "ids",
    [[1, 3], (1, 3), {1, 3}, range(1, 4, 2), [1, 3, 10**30], np.array([1, 3]), pa.chunked_array([[1], [3]])]
    + [library.Series([1, 3]) for library in (pd, pl)],
    ids=lambda ids: type(ids).__name__,
)
def test_list_params(t, ids):
    t.append(ROWS)
    assert t.scan("id IN $ids", params={"ids": ids}, order_by="id").to_arrow()["id"].to_pylist() == [1, 3]


def test_scalar_params(t):
    t.append(ROWS)
    for value, count in [(2, 1), (np.int8(2), 1), (pa.scalar(2, pa.uint8()), 1), (None, 0), (2.5, 0), (10**30, 0)]:
        assert t.scan("id = $id", params={"id": value}).count() == count
    assert t.scan("id IN $ids", params={"ids": []}).count() == 0


def failing(error):
    yield from ROWS.to_batches()
    raise error


def test_a_source_that_fails_half_way(t):
    gc.collect()
    before, cause = pa.total_allocated_bytes(), ZeroDivisionError("the sensor broke")
    with pytest.raises(pi.InvalidInputError, match="ZeroDivisionError: the sensor broke") as raised:
        t.append(pa.RecordBatchReader.from_batches(ROWS.schema, failing(cause)))
    assert raised.value.__cause__ is cause
    with pytest.raises(SystemExit):
        t.upsert(failing(SystemExit(3)), on="id")
    with pytest.raises(pi.InvalidInputError, match="int8"):
        t.append(pa.record_batch({"id": pa.array([1], kind)}) for kind in ("int64", "int8"))
    assert t.snapshot_id is None
    gc.collect()
    assert pa.total_allocated_bytes() == before


def test_a_source_is_read_on_the_calling_thread(t):
    cursor = sqlite3.connect(":memory:").execute("VALUES (1), (2), (3)")  # refuses any other thread
    assert t.append(pa.record_batch({"id": list(row)}) for row in cursor).rows == 3
    cursor.connection.close()
