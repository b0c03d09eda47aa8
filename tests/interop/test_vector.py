"""VECTOR columns, in normal files and in vector files, in both directions."""

import json

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import files, unchanged
from table_kinds import KINDS, kinds_to_try

from .peers import DELETION_VECTORS
from .support import assert_sound

VECTOR = {"type": "VECTOR", "element": "FLOAT", "length": 2}
FIXED = pa.list_(pa.float32(), 2)


def vectors(ids):
    return {i: None if i % 4 == 3 else [i, i / 2] for i in ids}


def as_rows(by_id):
    return pa.table({"id": list(by_id), "e": pa.array(by_id.values(), pa.list_(pa.float32()))})


def found(rows):
    return dict(zip(rows["id"].to_pylist(), rows["e"].to_pylist(), strict=True))


@pytest.mark.parametrize("kind", kinds_to_try("patch", "keyed"))
def test_peers_read_our_table_after_each_write(java, pypaimon, rust, path, kind):
    table = pi.create_table(path, "id BIGINT NOT NULL, part INT NOT NULL, e VECTOR<FLOAT, 2>", **KINDS[kind])
    assert json.loads((path / "schema/schema-0").read_text())["fields"][2]["type"] == VECTOR
    assert table.schema.field("e").type == FIXED
    expected = {}

    def rows(by_id):
        expected.update(by_id)
        return {"id": list(by_id), "part": [0] * len(by_id), "e": list(by_id.values())}

    def check(*peers):
        for read in (table.scan().to_arrow(), *(peer.read(path) for peer in peers)):
            read.validate(full=True)
            assert found(read) == expected

    table.append(rows(vectors(range(8))))
    check(java)
    table.upsert(rows({0: None, 3: [9, 9], 20: [1, 2]}), on=["id", "part"])
    table.update({"e": [5, 6]}, "id = 1")
    table.delete("id = 2")
    expected[1] = [5, 6]
    del expected[2]
    check(java, pypaimon, rust)
    table.compact(full=True)
    check(java)
    assert_sound(table)


def test_every_element_type(java, path):
    names = ["BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE"]
    table = pi.create_table(path, ", ".join(f"c{name} VECTOR<{name}, 3>" for name in names))
    data = {f"c{name}": [None, [True, False, True] if name == "BOOLEAN" else [1, -2, 3]] for name in names}
    table.append(data)
    java.append(path, data)
    twice = {name: values * 2 for name, values in data.items()}
    assert java.read(path).to_pydict() == table.scan().to_arrow().to_pydict() == twice


def test_a_peers_vectors_are_lists_as_in_the_release_unless_asked_otherwise(java, pypaimon, path):
    for peer, count in ((java, 6), (pypaimon, 3)):  # pypaimon cannot write a NULL vector
        data = as_rows(vectors(range(count)))
        at = path.with_name(peer.name)
        peer.create(at, data.schema, types={"e": VECTOR})
        peer.call("append", at, data=data.cast(pa.schema({"id": pa.int64(), "e": FIXED})), options={})
        assert pi.open_table(at).scan().to_arrow() == data
        fixed = pi.open_table(at, options={"paimonidx.vector-as": "fixed_size_list"}).scan().to_arrow()
        assert fixed["e"].type == FIXED and found(fixed) == found(data)
        pi.open_table(at).add_columns("more VECTOR<INT, 1>")
        assert pi.open_table(at).schema.field("e").type == data["e"].type
        assert json.loads((at / "schema/schema-1").read_text())["fields"][1]["type"] == VECTOR


def test_we_read_vector_files(java, path):
    expected = vectors(range(3000))
    data = as_rows(expected)
    options = DELETION_VECTORS | {"vector.file.format": "parquet", "vector.target-file-size": "1kb"}
    java.create(path, data.schema, types={"e": VECTOR}, options=options)
    java.append(path, data.slice(0, 2900))
    java.append(path, data.slice(2900))
    java.delete(path, [("id", "=", 5)])
    java.index(path, ["id"])
    del expected[5]
    assert len(files(path, "*.vector.parquet")) > 2

    table = pi.open_table(path)
    assert table.schema.field("e").type == FIXED
    assert found(table.scan().to_arrow()) == found(java.read(path)) == expected
    assert found(table.lookup({"id": [4, 5, 7, 2000, 2950]})) == {i: expected[i] for i in (4, 7, 2000, 2950)}
    assert table.scan("e IS NULL").count() == 750
    assert sum(split.to_arrow()["e"].null_count for split in table.scan().plan().splits) == 750
    assert_sound(table)
    with unchanged(path), pytest.raises(pi.UnsupportedError, match=r"vector\.file\.format"):
        table.append(data)
