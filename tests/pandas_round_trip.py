"""Writes and reads back each kind of pandas column. A program, so that it can run under any installed pandas."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import paimonidx as pi

NANOS = pd.Timestamp("2024-01-02 03:04:05.000000006")
ZONED = NANOS.tz_localize("Asia/Tokyo")

# A column whose second value is missing, its type in the table, and its first value.
COLUMNS = {
    "numpy": ([0.5, np.nan], pa.float64(), 0.5),
    "text": (["a", np.nan], pa.string(), "a"),
    "objects": (pd.Series(["a", pd.NA], dtype=object), pa.string(), "a"),
    "string": (pd.array(["a", None], "string"), pa.string(), "a"),
    "nullable": (pd.array([2**62 + 1, None], "Int64"), pa.int64(), 2**62 + 1),
    "unsigned": (pd.array([2**64 - 1, None], "UInt64"), pa.decimal128(20, 0), 2**64 - 1),
    "boolean": (pd.array([True, None], "boolean"), pa.bool_(), True),
    "arrow": (pd.array([7, None], pd.ArrowDtype(pa.int8())), pa.int8(), 7),
    "category": (pd.Categorical(["a", None], ["z", "a"]), pa.string(), "a"),
    "sparse": (pd.arrays.SparseArray([0.5, np.nan]), pa.float64(), 0.5),
    "nanos": ([NANOS, pd.NaT], pa.timestamp("ns"), NANOS),
    "zoned": ([ZONED, pd.NaT], pa.timestamp("ns", "UTC"), ZONED),
    "day": ([date(2024, 1, 2), None], pa.date32(), date(2024, 1, 2)),
    "decimal": ([Decimal("12.50"), None], pa.decimal128(4, 2), Decimal("12.50")),
    "vector": ([np.array([1.0, 2.0]), None], pa.list_(pa.float64()), [1.0, 2.0]),
}

frame = pd.DataFrame({name: values for name, (values, _, _) in COLUMNS.items()}).set_axis(pd.Index([5, 6], name="id"))
first = {"id": 5, **{name: value for name, (_, _, value) in COLUMNS.items()}}
missing = {"id": 6, **dict.fromkeys(COLUMNS)}

table = pi.create_table("t", frame)
assert table.schema == pa.schema({"id": pa.int64(), **{name: kind for name, (_, kind, _) in COLUMNS.items()}})
assert [table.append(part).rows for part in (frame[:0], frame[:1], frame[1:])] == [0, 1, 1]
assert table.scan(order_by="id").to_arrow().to_pylist() == [first, missing]

table.append(table.scan().to_pandas(types_mapper=pd.ArrowDtype), mode="overwrite")
assert table.scan(order_by="id").to_arrow().to_pylist() == [first, missing]

table.upsert(table.scan(columns=["id", "nullable"]).to_pandas(), on="id")
assert table.scan(order_by="id").to_arrow().to_pylist() == [first, missing]

# A missing value makes NumPy's integers floats.
assert table.upsert(pd.DataFrame({"id": [5, 6], "arrow": [np.nan, 3]}), on="id").updated == 2
assert table.lookup(frame[1:][[]], columns="arrow").to_pylist() == [{"arrow": 3}]
assert table.to_polars_lazy().filter(pl.col("arrow") == 3).select("id").collect().item() == 6
assert table.scan((pl.col("id") > 5) & (pl.col("id") % 2 == 0)).explain().text.count("id > 5") == 1
assert table.scan((pl.col("id") > 5) & (pl.col("id") > pl.col("id").mean())).count() == 1

print("pandas", pd.__version__.partition(".")[0])
