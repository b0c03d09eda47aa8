"""A value is the same on its way in and out, whichever container carries it."""

from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create, rows, unchanged

CONTAINERS = {
    "lists": lambda columns: columns,
    "dicts": lambda columns: pa.table(columns).to_pylist(),
    "numpy": lambda columns: {name: np.array(values) for name, values in columns.items()},
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
}
each_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)


@each_container
def test_a_double_fills_a_column_that_holds_the_digits_it_prints(path, container):
    t = pi.create_table(path, "f FLOAT, d DECIMAL(4, 2), v ARRAY<FLOAT>")
    t.append(container({"f": [0.1], "d": [19.99], "v": [[0.3, 2.0]]}))
    assert rows(t) == [(float(np.float32(0.1)), Decimal("19.99"), [float(np.float32(0.3)), 2.0])]
    assert t.lookup(container({"f": [0.1]})).num_rows == 1
    for name in ("f", "d"):
        with unchanged(path), pytest.raises(pi.InvalidInputError, match=r"row 1: 0\.123456789 does not fit"):
            t.append(container({name: [0.1, 0.123456789]}))


def test_a_schema_in_sql_keeps_its_lengths(path):
    t = pi.create_table(path, "id BIGINT NOT NULL, code VARCHAR(3)")
    t.add_columns("at TIMESTAMP(0)")
    assert repr(t).endswith("id BIGINT NOT NULL, code VARCHAR(3), at TIMESTAMP(0)>")
    with pytest.raises(pi.InvalidInputError, match="too many for VARCHAR"):
        t.append({"id": [1], "code": ["four"]})


@pytest.mark.parametrize("container", ["dicts", "pandas", "polars", "arrow", "duckdb"])
@pytest.mark.parametrize(
    "keys", [{"id": [2], "tenant": [1]}, {"ID": [2], "Tenant": [1]}, {"id": [2], "x": [9], "tenant": [1]}], ids=str
)
def test_a_tuple_meets_the_columns_of_a_frame_by_name(path, container, keys):
    t = create(path, {"tenant": [1, 2], "id": [2, 1]})
    assert t.delete("(tenant, id) IN $keys", params={"keys": CONTAINERS[container](keys)}).rows == 1
    assert rows(t) == [(2, 1)]


def test_a_tuple_meets_other_names_by_position(path):
    t = create(path, {"tenant": [1, 2], "id": [2, 1]})
    assert rows(t.scan("(tenant, id) IN $keys", params={"keys": pa.table({"b": [1], "a": [2]})})) == [(1, 2)]
    assert rows(t.scan("(tenant, id) = $key", params={"key": {"id": 2, "tenant": 1}})) == [(1, 2)]


HIDING = pa.StructArray.from_arrays([[1, 2, 3], [10, 20, 30]], ["id", "n"], mask=pa.array([False, True, False]))


@pytest.mark.parametrize(
    "data",
    [HIDING, pa.chunked_array([HIDING[2:], HIDING[1:]]), pl.Series(HIDING)],
    ids=["array", "sliced stream", "polars"],
)
def test_a_row_that_is_null_as_a_whole_is_refused(path, data):
    t = create(path, {"id": [2], "n": [0]})
    for call in (t.append, t.lookup, lambda data: t.upsert(data, on="id")):
        with unchanged(path), pytest.raises(pi.InvalidInputError, match=r"row 1 of the \w+ is NULL as a whole"):
            call(data)


def test_a_slice_without_its_null_row_is_written(path):
    t = pi.create_table(path, "id BIGINT, n BIGINT")
    t.append(pa.chunked_array([HIDING[:1], HIDING[2:]]))
    t.append(HIDING[2:])
    assert rows(t) == [(1, 10), (3, 30), (3, 30)]
