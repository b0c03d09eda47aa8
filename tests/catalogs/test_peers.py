"""Each engine continues the other's table, by name."""

import pytest

import paimonidx as pi

from .conftest import KINDS, SCHEMA, on, pairs, rows

INDEXABLE = dict.fromkeys(["row-tracking.enabled", "data-evolution.enabled", "deletion-vectors.enabled"], "true")
# Only Java has a Hive catalog.
PAIRS = [*((kind, "java") for kind in KINDS), ("rest", "pypaimon"), ("rest", "rust")]
PAIRS += [("postgresql", "pypaimon"), ("mysql", "pypaimon")]
with_each_peer = pytest.mark.parametrize(("place", "name"), PAIRS, indirect=["place"])


@with_each_peer
def test_their_table(place, name, peer_in):
    peer = peer_in(place, name)
    peer.create(place.path, SCHEMA, options=INDEXABLE)
    peer.append(place.path, rows([1, 2]))
    t = place.catalog.open_table(place.name)
    t.build_index("id")
    t.upsert(rows([2, 3], "ours"), on="id")
    assert pairs(peer.read(place.path)) == [(1, "a"), (2, "ours"), (3, "ours")]
    if name != "rust":
        assert pairs(peer.read_through_index(place.path, [("id", "=", 1)])) == [(1, "a")]
    peer.append(place.path, rows([4]))
    assert pairs(t.scan("id >= 3").to_arrow()) == [(3, "ours"), (4, "a")]


@with_each_peer
def test_our_table(place, name, peer_in):
    t = place.catalog.create_table(place.name, SCHEMA)
    t.append(rows([1, 2]))
    peer = peer_in(place, name)
    if name == "rust":  # which indexes no table with deletion vectors
        t.build_index("id")
    else:
        peer.index(place.path, ["id"])
    peer.upsert(place.path, rows([2, 3], "theirs"), on=["id"])
    assert t.scan("id = 2").explain().indexes == [["id"]]
    t.upsert(rows([3, 4], "ours"), on="id")
    expected = [(1, "a"), (2, "theirs"), (3, "ours"), (4, "ours")]
    assert pairs(t.scan().to_arrow()) == pairs(peer.read(place.path)) == expected


@on("rest", "hive2", "hive4", "postgresql")
def test_schema_changes_both_ways(place, peer_in):
    java, t = peer_in(place), place.catalog.create_table(place.name, SCHEMA, primary_key="id", options={"bucket": "1"})
    t.append(rows([1]))
    t.add_columns({"ours": "int32"})
    java.add_column(place.path, "theirs", SCHEMA.field("v").type)
    t.rename_column("theirs", "both")
    t.upsert({"id": [2], "v": ["b"], "ours": [5], "both": ["x"]})
    assert java.read(place.path).to_pylist() == t.scan().to_arrow().to_pylist()
    assert java.read(place.path).column_names == ["id", "v", "ours", "both"]


@on("rest", "hive4", "postgresql")
def test_wider_types_and_new_members(place, peer_in):
    java = peer_in(place)
    t = place.catalog.create_table(place.name, "id INT, r ROW<a INT>, l ARRAY<ROW<b FLOAT>>, m MAP<STRING, INT>")
    old = {"id": 1, "r": {"a": 2}, "l": [{"b": 0.5}], "m": [("k", 3)]}
    t.append([old])
    t.build_index("id")
    t.alter_column("m.value", type="BIGINT")
    t.add_columns("r ROW<inner ROW<c INT>>")
    new = {"id": 2**40, "r": {"a": 2**41, "inner": {"c": 4}}, "l": [{"b": 0.1, "d": "x"}], "m": [("k", 2**42)], "e": 5}
    t.append([new], schema_mode="merge")
    old |= {"r": {"a": 2, "inner": None}, "l": [{"b": 0.5, "d": None}], "e": None}
    assert java.read(place.path).to_pylist() == t.scan().to_arrow().to_pylist() == [old, new]
    assert [(index.rows, index.uncovered_rows) for index in t.indexes()] == [(2, 0)]


@on("rest", "hive2", "hive4")
def test_the_catalog_learns_of_partitions(place, peer_in):
    # Paimon's test server adds the partitions of the tables of that name in other databases.
    place.name, place.path = f"{place.database}.parted", place.path.with_name("parted")
    options = {"metastore.partitioned-table": "true"}
    t = place.catalog.create_table(place.name, SCHEMA, partition_by="v", options=options)
    t.append({"id": [1, 2, 3], "v": ["a/b", "a/b", None]})
    java = peer_in(place)
    listed = {p["spec"]["v"]: p for p in java.call("list_partitions", place.path, options={})}
    assert set(listed) == {"a/b", "__DEFAULT_PARTITION__"}
    if place.kind == "rest":
        size = sum(file.stat().st_size for file in (place.path / "v=a%2Fb").rglob("*.parquet"))
        assert [listed["a/b"][figure] for figure in ("rows", "files", "bytes")] == [2, 1, size]
    t.append(rows([4], "c"), mode="overwrite")
    assert [p["spec"] for p in java.call("list_partitions", place.path, options={})] == [{"v": "c"}]
    with pytest.raises(pi.UnsupportedError, match="through its catalog"):
        pi.open_table(place.path).append(rows([5]))


@on("hive2")
def test_a_change_that_hive_refuses_changes_nothing(place):
    t = place.catalog.create_table(place.name, {"a": "string", "b": "date32", "c": "int64"})
    with pytest.raises(pi.InvalidInputError, match=r"disallow\.incompatible") as caught:
        t.drop_column("b")
    assert (caught.value.committed, t.schema.names) == (False, ["a", "b", "c"])


@on("hive2")
def test_hive_widens_a_column_but_no_member(place):
    t = place.catalog.create_table(place.name, "id INT, m MAP<STRING, INT>")
    t.alter_column("id", type="BIGINT")
    before = t.schema
    with pytest.raises(pi.InvalidInputError, match=r"disallow\.incompatible"):
        t.alter_column("m.value", type="BIGINT")
    assert t.schema == before and str(before.field("id").type) == "int64"
