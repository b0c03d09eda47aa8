"""alter_column, new members of a ROW, and schema_mode="merge". The peers' side is in interop."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import rows, unchanged

NESTED = "n INT NOT NULL, r ROW<a INT, b ROW<c FLOAT>>, l ARRAY<ROW<d INT>>, m MAP<INT, INT>, v VECTOR<FLOAT, 2>"


def types(table):
    return {column["name"]: column["type"].replace("`", "") for column in table._describe()["columns"]}


@pytest.mark.parametrize(
    ("name", "kind", "expected"),
    [
        ("n", pa.int64(), "BIGINT NOT NULL"),
        ("n", "float64", "DOUBLE NOT NULL"),
        ("r.b.c", "DOUBLE", "ROW<a INT, b ROW<c DOUBLE>>"),
        ("r", pa.struct({"a": pa.int64()}), "ROW<a BIGINT, b ROW<c FLOAT>>"),
        ("l.element.d", "long", "ARRAY<ROW<d BIGINT>>"),
        ("m", "MAP<INT, DECIMAL(10, 0)>", "MAP<INT NOT NULL, DECIMAL(10, 0)>"),
    ],
)
def test_alter_column_widens_once(path, name, kind, expected):
    table = pi.create_table(path, NESTED)
    table.append([{"n": 1, "r": {"a": 2, "b": {"c": 0.5}}, "l": [{"d": 3}], "m": {4: 5}, "v": [6, 7]}])
    before = rows(table)
    table.alter_column(name, type=kind)
    assert (types(table)[name[0]], rows(table)) == (expected, before)
    with unchanged(path):
        table.alter_column(name, type=kind)


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("n", "SMALLINT", "from INT to SMALLINT"),
        ("n", "FLOAT", "does not widen"),
        ("n", "DECIMAL(11, 2)", "does not widen"),
        ("n", "STRING", "does not widen"),
        ("n", "ARRAY<INT>", "does not widen"),
        ("v", "VECTOR<DOUBLE, 2>", "does not widen"),
        ("m.key", "BIGINT", "keys of the MAP"),
        ("r", "ROW<z INT>", 'no member "r.z"'),
        ("r.aa", "BIGINT", 'did you mean "a"'),
        ("n", "BIGGINT", "expected a type"),
        ("n", 8, "a pyarrow type"),
    ],
)
def test_other_changes_are_refused(path, name, kind, message):
    table = pi.create_table(path, NESTED)
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=message):
        table.alter_column(name, type=kind)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"primary_key": "k"}, "primary key"),
        ({"partition_by": "k"}, "partition"),
        ({"options": {"bucket": 4, "bucket-key": "k"}}, "bucket-key"),
    ],
)
def test_keys_keep_their_type(path, shape, message):
    table = pi.create_table(path, "k INT, n INT", **shape)
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=message):
        table.alter_column("k", type="BIGINT")
    with unchanged(path), pytest.raises(pi.InvalidInputError, match="does not fit INT"):
        table.append(pa.table({"k": [2**40], "n": [1]}), schema_mode="merge")
    table.append(pa.table({"k": [-1], "n": [1]}), schema_mode="merge")
    assert (types(table)["k"][:3], types(table)["n"], rows(table)) == ("INT", "BIGINT", [(-1, 1)])


def test_nanoseconds_must_hold_the_stored_values(path):
    table = pi.create_table(path, "id INT, t TIMESTAMP(6)")
    table.append({"id": [1, 2], "t": [datetime.datetime(2024, 1, 1), datetime.datetime(9999, 12, 31)]})
    table.build_index("t")
    with unchanged(path), pytest.raises(pi.InvalidInputError, match="1677 to 2262"):
        table.alter_column("t", type="timestamp[ns]")


def test_a_sum_keeps_its_rounding(path):
    options = {"bucket": 1, "merge-engine": "aggregation", "fields.f.aggregate-function": "sum"}
    table = pi.create_table(path, "id INT, f FLOAT", primary_key="id", options=options)
    for value in (2.0**24, 1.0):
        table.append({"id": [1], "f": [value]})
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=r"compact\(full=True\)"):
        table.alter_column("f", type="DOUBLE")
    table.compact(full=True)
    table.alter_column("f", type="DOUBLE")
    assert rows(table) == [(1, 2.0**24)]


def test_the_past_keeps_its_types_and_a_restore_brings_no_old_keys_back(java, path):
    table = pi.create_table(path, "id INT")
    table.append({"id": range(-500, 500)})
    old = table.build_index("id").snapshot_id
    table.alter_column("id", type="BIGINT")
    assert pi.open_table(path, snapshot=old).lookup({"id": [-7]})["id"] == pa.chunked_array([[-7]], pa.int32())
    table.append({"id": [2**40]})
    table.restore(snapshot=old)
    assert rows(table.scan("id = -7")) == rows(java.read(path, [("id", "=", -7)])) == [(-7,)]


def test_add_columns_adds_members(path):
    table = pi.create_table(path, NESTED)
    table.append([{"n": 1, "r": {"a": 2, "b": None}, "l": [{"d": 3}, None]}])
    table.add_columns("r ROW<a INT, b ROW<e STRING>, f VARIANT>, l ARRAY<ROW<g INT>>")
    assert types(table)["r"] == "ROW<a INT, b ROW<c FLOAT, e STRING>, f VARIANT>"
    assert rows(table.scan(columns=["r", "l"])) == [({"a": 2, "b": None, "f": None}, [{"d": 3, "g": None}, None])]
    for columns, message in [
        ("r ROW<a INT>", 'already has a column "r"'),
        ("r ROW<a BIGINT, z INT>", 'already has a column "r.a", which is INT'),
        ("r ROW<z INT NOT NULL>", '"r.z" must be nullable'),
        ("n ROW<z INT>", 'already has a column "n"'),
    ]:
        with unchanged(path), pytest.raises(pi.InvalidInputError, match=message):
            table.add_columns(columns)


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("INT", pa.array([1]), "BIGINT"),
        ("INT", [1], "INT"),
        ("INT", [2**40], "BIGINT"),
        ("INT", pd.Series([1.0, None]), "INT"),
        ("BIGINT", pa.array([1], pa.int8()), "BIGINT"),
        ("FLOAT", [0.5], "FLOAT"),
        ("FLOAT", [1 / 3], "DOUBLE"),
        ("DECIMAL(5, 1)", [Decimal("0.125")], "DECIMAL(7, 3)"),
        ("CHAR(2)", ["ab"], "CHAR(2)"),
        ("CHAR(2)", ["abc"], "STRING"),
        ("CHAR(2)", pa.nulls(1), "CHAR(2)"),
        ("TIMESTAMP(0)", [datetime.datetime(2024, 1, 1)], "TIMESTAMP(0)"),
        ("TIMESTAMP(0)", [datetime.datetime(2024, 1, 1, microsecond=1)], "TIMESTAMP(6)"),
        ("ARRAY<INT>", [[2**40]], "ARRAY<BIGINT>"),
        ("MAP<INT, INT>", pa.array([[(1, 2)]], pa.map_(pa.int64(), pa.int64())), "MAP<INT NOT NULL, BIGINT>"),
        ("VECTOR<FLOAT, 1>", pa.array([[0.5]]), "VECTOR<FLOAT, 1>"),
        ("VARIANT", pa.array([{"a": 1}]), "VARIANT"),
    ],
)
def test_what_a_merge_widens(path, column, values, expected):
    table = pi.create_table(path, f"c {column}")
    table.append({"c": values}, schema_mode="merge")
    assert (types(table), table.scan().count()) == ({"c": expected}, len(values))


def test_a_table_that_rounds_floats_keeps_them(path):
    table = pi.create_table(path, "f FLOAT", options={"paimonidx.round-floats": True})
    table.append({"f": [1 / 3], "more": [1]}, schema_mode="merge")
    assert types(table) == {"f": "FLOAT", "more": "BIGINT"}


@pytest.mark.parametrize("primary_key", [None, "id"])
@pytest.mark.parametrize(
    ("verb", "data", "arguments", "message"),
    [
        ("append", {"id": [1], "n": ["x"]}, {}, "cannot be stored as INT"),
        ("append", {"id": [1]}, {}, "NOT NULL"),
        ("append", {"id": [1], "n": [1], "unknown": [None]}, {}, "only NULLs"),
        ("append", {"id": [1], "n": [1], "_ROW_ID": [1]}, {}, "reserved"),
        ("append", {"id": [1], "n": [1]}, {"schema_mode": "overwrite"}, "unknown schema mode"),
        ("append", {"id": [1], "n": [1]}, {"if_snapshot": 0}, "changed the rows"),
        ("upsert", {"n": [1]}, {"on": "id"}, "lacks the key"),
        ("upsert", {"id": [1], "n": [1]}, {"on": "id", "update": "nn"}, "unknown column"),
    ],
)
def test_bad_input_leaves_the_schema(path, primary_key, verb, data, arguments, message):
    table = pi.create_table(path, "id INT, n INT NOT NULL", primary_key=primary_key)
    table.append({"id": [0], "n": [0]})
    with unchanged(path), pytest.raises(pi.PaimonIdxError, match=message):
        getattr(table, verb)(data | {"new": [1]}, **{"schema_mode": "merge"} | arguments)


def test_a_replay_leaves_the_schema(path):
    table = pi.create_table(path, "id INT")
    assert not table.append({"a": [1]}, schema_mode="merge", commit_id=("job", 1)).skipped
    with unchanged(path):
        assert table.append({"b": [1]}, schema_mode="merge", commit_id=("job", 1)).skipped
    assert rows(table) == [(None, 1)]


def test_a_long_stream_is_written_whole_or_leaves_only_the_columns(path):
    table = pi.create_table(path, "id BIGINT NOT NULL", options={"memory_limit": "16mb"})
    batches = [pa.record_batch({"id": range(n, n + 50_000), "new": range(50_000)}) for n in range(0, 500_000, 50_000)]
    bad = batches[0].set_column(0, "id", pa.nulls(50_000, pa.int64()))
    with pytest.raises(pi.InvalidInputError, match="row 500000") as caught:
        table.append(iter([*batches, bad]), schema_mode="merge")
    assert (caught.value.committed, table.schema.names, table.scan().count()) == (False, ["id", "new"], 0)
    table.drop_column("new")
    table.append(iter(batches), schema_mode="merge")
    assert table.scan().to_arrow().to_pydict() == pa.Table.from_batches(batches).to_pydict()


def test_writers_that_bring_columns_at_once(path):
    table = pi.create_table(path, "id INT")
    table.build_index("id")
    table.append({"id": [-1]})

    def write(n):
        pi.open_table(path).append({"id": [2**40 + n], "all": [n], f"own{n}": [n]}, schema_mode="merge")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert sorted(table.schema.names) == ["all", "id", "own0", "own1", "own2", "own3"]
    assert rows(table.scan("id > 0", columns=["all", "own2"])) == [(0, None), (1, None), (2, 2), (3, None)]
    assert [index.columns for index in table.indexes()] == [["id"]] and table.verify().ok
