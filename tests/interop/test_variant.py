"""VARIANT columns, plain and shredded, in both directions."""

import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import paimonidx as pi
from helpers import files
from table_kinds import KINDS, kinds_to_try

from .peers import DELETION_VECTORS
from .support import assert_sound, only

AS_JSON = {"paimonidx.variant-as": "json"}
TEXTS = [
    '{"a":1,"b":"x"}',
    '{"a":"no number","c":{"d":[1,2.5,null],"e":true},"tags":["p","q"]}',
    '{"a":null,"tags":[1,"q",null,{"deep":[]}],"price":12.25}',
    '{"é":{},"\\"q\\n":-129,"😀":1.5E300,"～":12345678901234567890123,"b":"' + "long " * 60 + '"}',
    json.dumps({f"key{n}": n * 70001 for n in range(300, 0, -1)}),
    json.dumps(list(range(300))),
    '{"c":7,"tags":"none"}',
    "{}",
    "null",
    None,
    '"text"',
    "-9223372036854775808",
]
SHAPE = {
    "a": "BIGINT",
    "b": "STRING",
    "price": "DECIMAL(9, 2)",
    "c": {"type": "ROW", "fields": [{"name": "e", "type": "BOOLEAN"}, {"name": "d", "type": "DOUBLE"}]},
    "tags": {"type": "ARRAY", "element": "STRING"},
}
SHREDDING = {
    "type": "ROW",
    "fields": [{"name": "v", "type": {"type": "ROW", "fields": [{"name": n, "type": t} for n, t in SHAPE.items()]}}],
}
LAYOUTS = {
    "plain": {},
    "shredded": {"variant.shreddingSchema": json.dumps(SHREDDING)},
    "inferred": {"variant.inferShreddingSchema": "true"},
}


def by_id(ids, texts):
    return {i: text and ["value", json.loads(text, parse_float=Decimal)] for i, text in zip(ids, texts, strict=True)}


def found(rows):
    return by_id(rows["id"].to_pylist(), rows["v"].to_pylist())


def ours(path):
    return found(pi.open_table(path, options=AS_JSON).scan().to_arrow())


def theirs(peer, path, java, scratch):
    """The Python peers return the encoded parts, which Java spells once pypaimon or Rust has stored them again."""
    rows = peer.read(path).select(["id", "v"])
    if peer.name == "java":
        return found(rows)
    java.create(scratch, pa.schema({"id": pa.int64(), "v": pa.string()}), types={"v": "VARIANT"})
    peer.call("append", scratch, data=rows.cast(pi.open_table(scratch).schema), options={})
    return found(java.read(scratch))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("primary_key", [[], ["id"]], ids=["evolving", "keyed"])
def test_we_read_and_change_javas_table(java, path, layout, primary_key):
    data = pa.table({"id": range(len(TEXTS)), "v": TEXTS})
    options = LAYOUTS[layout] | ({"bucket": "1"} if primary_key else DELETION_VECTORS)
    java.create(path, data.schema, types={"v": "VARIANT"}, primary_key=primary_key, options=options)
    java.append(path, data.slice(0, 4))
    java.append(path, data.slice(4))
    shredded = any("typed_value" in str(pq.read_schema(file)) for file in files(path, "*.parquet"))
    assert shredded == (layout != "plain")
    assert ours(path) == found(data)

    table = pi.open_table(path)
    assert table.lookup({"id": [2]})["v"].type == pa.struct(
        [pa.field("value", pa.binary(), False), pa.field("metadata", pa.binary(), False)]
    )
    table.upsert({"id": [1, 50], "v": [{"a": 2}, [True]]}, on="id")
    table.append({"id": [51]})
    expected = found(data) | by_id([1, 50, 51], ['{"a":2}', "[true]", None])
    assert found(java.read(path)) == expected
    table.compact(full=True)
    assert found(java.read(path)) == ours(path) == expected


def test_we_encode_json_as_java_does(java, path):
    data = pa.table({"id": range(len(TEXTS)), "v": TEXTS})
    java.create(path, data.schema, types={"v": "VARIANT"})
    java.append(path, data)
    table = pi.open_table(path)
    javas = table.scan().to_arrow()
    table.append(data, mode="overwrite")
    assert table.scan().to_arrow() == javas


@pytest.mark.parametrize("kind", kinds_to_try("patch", "move", "copy-on-write", "keyed"))
def test_peers_read_our_table_after_each_write(java, pypaimon, rust, path, kind):
    table = pi.create_table(path, "id BIGINT NOT NULL, part INT NOT NULL, n INT, v VARIANT", **KINDS[kind])
    expected = {}

    def rows(ids, texts):
        expected.update(by_id(ids, texts))
        return {"id": ids, "part": [0] * len(ids), "v": texts}

    def check():
        assert found(java.read(path)) == ours(path) == expected

    table.append(rows(range(len(TEXTS)), TEXTS))
    check()
    table.upsert(rows([0, 9, 1, 20], ["[0]", '{"was":"NULL"}', None, "2.5"]), on=["id", "part"])
    check()
    table.update({"v": {"set": [1, "a"]}}, "id = 3")
    table.update({"n": 1}, "id = 4")
    table.delete("id = 5")
    rows([3], ['{"set":[1,"a"]}'])
    del expected[5]
    check()
    for peer in (pypaimon, rust):
        assert theirs(peer, path, java, path.with_name(peer.name)) == expected
    table.compact(full=True)
    check()
    assert_sound(table)


@only("pypaimon", "rust")
def test_we_read_what_the_python_peers_write(peer, path):
    table = pi.create_table(path, "id BIGINT, v VARIANT")
    table.append({"id": range(len(TEXTS)), "v": TEXTS})
    encoded = table.scan().to_arrow()
    table.delete("TRUE")
    peer.call("append", path, data=encoded, options={})
    assert ours(path) == by_id(range(len(TEXTS)), TEXTS)


def test_variants_within_other_types(java, path):
    table = pi.create_table(
        path, "id INT, a ARRAY<VARIANT>, r ROW<v VARIANT NOT NULL, n INT>, m MAP<STRING, VARIANT>", options=AS_JSON
    )
    data = {
        "id": [1, 2],
        "a": [['{"x":1}', None, "null"], None],
        "r": [None, {"v": "[2]", "n": 3}],
        "m": [[("k", '"s"')], []],
    }
    table.append(data)
    assert java.read(path).to_pydict() == table.scan().to_arrow().to_pydict() == data
    java.append(path, table.scan().to_arrow())
    assert table.scan().to_arrow().to_pydict() == {name: values * 2 for name, values in data.items()}
