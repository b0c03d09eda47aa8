"""What a VARIANT or VECTOR column takes and gives. The peers' side is in interop."""

import datetime
import json
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import paimonidx as pi
from helpers import files, rows, shuffled, unchanged

AS_JSON = {"paimonidx.variant-as": "json"}


@pytest.fixture
def table(path):
    return pi.create_table(path, "v VARIANT", options=AS_JSON)


def texts(table):
    return table.scan().to_arrow()["v"].to_pylist()


ENCODED = {"value": bytes.fromhex("020200010002040c010578"), "metadata": bytes.fromhex("01020001026162")}
SHREDDED = {"metadata": ENCODED["metadata"], "typed_value": {"a": {"typed_value": 1}, "b": {"value": b"\x05x"}}}


@pytest.mark.parametrize(
    "data",
    [
        {"v": ['{"b": "x", "a": 1}', None]},
        {"v": [{"b": "x", "a": np.int8(1)}, None]},
        {"v": [ENCODED, None]},
        {"v": pa.array([dict(reversed(ENCODED.items())), None])},
        {"v": pa.array(['{"a":1,"b":"x"}', None]).dictionary_encode()},
        {"v": pa.array([SHREDDED, None])},
        pd.DataFrame({"v": [{"a": 1, "b": "x"}, np.nan]}),
        pl.DataFrame({"v": [{"a": 1, "b": "x"}, None]}),
    ],
)
def test_each_form_of_input(table, data):
    table.append(data)
    assert texts(table) == ['{"a":1,"b":"x"}', None]


def test_arrow_values_keep_their_types(table):
    day, moment = datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4, 5, 6)
    table.append({"v": pa.array([{"d": day, "t": moment, "n": Decimal("1.50"), "b": b"\0", "l": [0.5, None]}])})
    assert texts(table) == ['{"b":"AA==","d":"2024-01-02","l":[0.5,null],"n":1.50,"t":"2024-01-02 03:04:05.000006"}']


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "hello"], 'column "v", row 1: .* not JSON'),
        (['{"a":1,"a":2}'], '"a" twice'),
        ([ENCODED, ENCODED | {"value": b"\x02\x09"}], "row 1: .* cut short"),
        ([float("nan")], "JSON"),
        ([{"day": datetime.date.min}], "Arrow struct"),
        (pa.array([b"1"]), "JSON as text"),
        (pa.array([1], pa.timestamp("ns")), "nanoseconds"),
        (pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8())), "keys of an object"),
    ],
)
def test_bad_values_are_named(table, path, values, message):
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=message):
        table.append({"v": values})


def test_the_type_survives_a_copy_in_either_form_and_json_reaches_every_reader(table, path):
    table.append({"v": [[1]]})
    for name, source in {
        "text": table,
        "parts": pi.open_table(path, options={"paimonidx.variant-as": "binary"}),
    }.items():
        copy = pi.create_table(path.with_name(name), source.schema, options=AS_JSON)
        copy.append(source.scan())
        assert "VARIANT" in str(copy._describe()["columns"]) and texts(copy) == ["[1]"]
    assert rows(table.scan().plan().splits[0]) == rows(table.to_dataset().to_table()) == [("[1]",)]
    assert table.to_polars_lazy().collect().item() == "[1]"


def test_arrows_extension_type_makes_a_variant(path):
    parts = pa.struct([("metadata", pa.binary()), ("value", pa.binary())])
    field = pa.field("v", parts, metadata={"ARROW:extension:name": "arrow.parquet.variant"})
    table = pi.create_table(path, pa.schema([field]), options=AS_JSON)
    table.append(pa.table([pa.array([ENCODED], parts)], schema=pa.schema([field])))
    assert texts(table) == ['{"a":1,"b":"x"}']


def replace_values(path, values):
    """Has pyarrow write the table's one file anew. It keeps the size that the manifest knows."""
    (file,) = files(path, "*.parquet")
    size, written = file.stat().st_size, pa.BufferOutputStream()
    pq.write_table(pa.table({"v": values}), written, store_schema=False, write_statistics=False)
    data = written.getvalue().to_pybytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    file.write_bytes(data[:footer] + bytes(size - len(data)) + data[footer:])
    return file


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        (pa.int8(), -1, "-1"),
        (pa.float32(), 0.1, "0.1"),
        (pa.decimal128(30, 1), Decimal("-1.5"), "-1.5"),
        (pa.date32(), 1, '"1970-01-02"'),
        (pa.timestamp("us", "UTC"), 1, '"1970-01-01 00:00:00.000001+00:00"'),
        (pa.timestamp("ns"), 1, '"1970-01-01 00:00:00.000000001"'),
        (pa.binary(), b"\xff", '"/w=="'),
        (pa.binary(16), bytes(16), '"00000000-0000-0000-0000-000000000000"'),
    ],
)
def test_shredded_types_that_java_does_not_write(table, path, kind, value, text):
    table.append({"v": [random.Random(0).randbytes(2000).hex().join('""'), None]})
    parts = pa.struct({"metadata": pa.binary(), "typed_value": kind})
    replace_values(path, pa.array([{"metadata": b"\1\0\0", "typed_value": v} for v in (value, None)], parts))
    assert texts(pi.open_table(path)) == [text, "null"]


@pytest.mark.parametrize(
    ("column", "bad"), [("v VARIANT", ENCODED | {"value": b"\x02"}), ("v VECTOR<BIGINT, 1>", [1, 2])]
)
def test_damage_names_the_file(path, column, bad):
    pi.create_table(path, column).append({"v": [[n] for n in shuffled(5000)]})
    file = replace_values(path, pa.array([bad] * 5000))
    with pytest.raises(pi.CorruptError, match=f"{file.name} is damaged.* (is no VARIANT|list of 2 values)"):
        pi.open_table(path).scan().to_arrow()


@pytest.mark.parametrize(
    ("schema", "arguments", "message"),
    [
        ("v VARIANT, n INT", {"primary_key": "v"}, "part of a key"),
        ("v VARIANT", {"readable_by": "1.0"}, r"VARIANT column needs 1\.1"),
        ("v VECTOR<FLOAT, 2>", {"readable_by": "1.3"}, r"VECTOR column needs 2\.0"),
        ("v VECTOR<STRING, 2>", {}, "element of a VECTOR"),
        ("v VECTOR<FLOAT, 0>", {}, "a length from 1"),
    ],
)
def test_tables_that_cannot_be(path, schema, arguments, message):
    with pytest.raises(pi.InvalidInputError, match=message):
        pi.create_table(path, schema, **arguments)


def test_embeddings_are_rounded_only_on_request(path):
    table = pi.create_table(path, "e VECTOR<FLOAT, 4>")
    embeddings = np.random.default_rng(1).random((3, 4))
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=r"row 0: .*paimonidx\.round-floats=true"):
        table.append({"e": embeddings})
    rounding = pi.open_table(path, options={"paimonidx.round-floats": True})
    for values, message in [
        ([[1e300] * 4], "does not fit FLOAT"),
        ([[0.5] * 3], "a list of 3 values does not fit"),
        ([None, [1, 2, None, 4]], "row 1: an element of a VECTOR cannot be NULL"),
    ]:
        with unchanged(path), pytest.raises(pi.InvalidInputError, match=message):
            rounding.append({"e": values})
    rounding.append({"e": embeddings})
    assert (table.scan().to_polars()["e"].to_numpy() == embeddings.astype(np.float32)).all()


def test_a_fixed_size_list_still_makes_an_array(path):
    table = pi.create_table(path, {"e": pa.list_(pa.float32(), 2)})
    table.append({"e": [[1], [1, 2, 3]]})
    assert table.schema.field("e").type == pa.list_(pa.float32())


@pytest.mark.parametrize("form", ["jsonl", "csv", "parquet"])
def test_the_command_loads_and_prints_them(path, tmp_path, form):
    from paimonidx.cli import main

    lines = [{"v": {"a": [1, "x"]}, "e": [0.5, 2.0], "l": ["s", {}]}, {"v": "text", "e": None, "l": None}]
    source, exported, printed = tmp_path / "in.jsonl", tmp_path / f"out.{form}", tmp_path / "printed.jsonl"
    source.write_text("".join(json.dumps(line) + "\n" for line in lines))
    schema = "v VARIANT, e VECTOR<FLOAT, 2>, l ARRAY<VARIANT>"
    for command in (["create", path, source, "--schema", schema], ["query", path, "-o", exported]):
        assert not main(list(map(str, command)))
    for command in (["append", path, exported], ["query", path, "-o", printed]):
        assert not main(list(map(str, command)))
    assert [json.loads(line) for line in printed.read_text().splitlines()] == lines * 2


@pytest.mark.parametrize("primary_key", [None, "id"])
def test_merge_takes_them(path, primary_key):
    options = AS_JSON | {"paimonidx.round-floats": True}
    table = pi.create_table(path, "id INT, v VARIANT, e VECTOR<FLOAT, 1>", primary_key=primary_key, options=options)
    table.append({"id": [1, 2], "v": [{"n": 1}, {"n": 5}]})
    source = {"id": [1, 2, 3], "v": [{"n": 3}] * 3, "e": [[1 + 2**-30]] * 3}
    newer = "variant_get(source.v, '$.n', 'int') > variant_get(target.v, '$.n', 'int')"
    table.merge(source, on="id").when_matched_update_all(newer).when_not_matched_insert_all().execute()
    assert rows(table) == [(1, '{"n":3}', [1.0]), (2, '{"n":5}', None), (3, '{"n":3}', [1.0])]
