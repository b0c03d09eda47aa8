"""Branches by name, on every kind of catalog."""

import pytest

import paimonidx as pi

from .conftest import KINDS, SCHEMA, on, pairs, rows


@on(*KINDS)
def test_java_continues_our_branch_and_its_fast_forward(place, peer_in):
    java, t = peer_in(place), place.catalog.create_table(place.name, SCHEMA)
    t.append(rows([1]))
    t.build_index("id")
    t.create_tag("start")
    t.create_branch("b", tag="start")
    with pytest.raises(pi.AlreadyExistsError, match='branch "b"'):
        t.create_branch("b")
    warm = place.catalog.open_table(place.name)
    t.upsert(rows([1, 2], "main"), on="id")
    assert pairs(warm.scan("id = 2").to_arrow()) == [(2, "main")]

    java.append(place.path, rows([2], "java"), options={"branch": "b"})
    place.catalog.open_table(place.name, branch="b").upsert(rows([3], "ours"), on="id")
    t.fast_forward("b")
    assert pairs(warm.scan("id = 2").to_arrow()) == [(2, "java")]
    assert t.branches() == ["b"]
    t.delete_branch("b")
    java.append(place.path, rows([4]))
    expected = [(1, "a"), (2, "java"), (3, "ours"), (4, "a")]
    assert pairs(java.read(place.path)) == pairs(warm.scan().to_arrow()) == expected
    assert (t.branches(), t.verify().problems) == ([], [])
    for call in (t.delete_branch, t.fast_forward):
        with pytest.raises(pi.NotFoundError, match='no branch "b"'):
            call("b")


@on(*KINDS)
def test_we_continue_javas_branch_and_its_fast_forward(place, peer_in):
    java, t = peer_in(place), place.catalog.create_table(place.name, SCHEMA)
    t.append(rows([1]))
    t.create_tag("ours")
    java.create_tag(place.path, "theirs", 1)
    java.create_branch(place.path, "b", "ours")
    assert (t.tags(), t.branches()) == ({"ours": 1, "theirs": 1}, ["b"])
    place.catalog.open_table(place.name, branch="b").append(rows([2], "branch"))
    t.append(rows([2], "main"))
    expected = [(1, "a"), (2, "branch")]
    assert pairs(java.read(place.path, options={"branch": "b"})) == expected != pairs(t.scan().to_arrow())
    java.retention(place.path, "fast_forward", "b")
    assert (pairs(t.scan().to_arrow()), t.verify().problems) == (expected, [])


@on("hive2", "hive4", "postgresql", "mysql")
def test_a_fast_forward_brings_the_catalogs_copy_of_the_schema_along(place, peer_in):
    t = place.catalog.create_table(place.name, SCHEMA, options={"owner": "main"})
    t.create_branch("b")
    branch = place.catalog.open_table(place.name, branch="b")
    branch.set_options({"owner": "branch"})
    branch.append(rows([1]))
    java = peer_in(place)
    assert java.call("copied_option", place.path, key="owner", options={}) == "main"
    t.fast_forward("b")
    assert java.call("copied_option", place.path, key="owner", options={}) == "branch"


@on("rest", "hive2")
def test_a_branch_of_an_external_table(place, tmp_path):
    pi.create_table(tmp_path / "own", SCHEMA)
    t = place.catalog.create_table(place.name, SCHEMA, options={"path": str(tmp_path / "own")})
    t.append(rows([1]))
    t.create_tag("start")
    t.create_branch("b", tag="start")
    place.catalog.open_table(place.name, branch="b").append(rows([2]))
    assert t.scan().count() == 1
    t.fast_forward("b")
    if place.kind == "rest":
        place.catalog.open_table(place.name, branch="b").add_columns({"more": "int8"})
        with pytest.raises(pi.UnsupportedError, match="schema of the external table"):
            t.fast_forward("b")
    t.delete_branch("b")
    with pytest.raises(pi.NotFoundError, match='no branch "b"'):
        place.catalog.open_table(place.name, branch="b")
    assert (t.branches(), pi.open_table(tmp_path / "own").scan().count()) == ([], 2)


@on("rest")
def test_no_branch_of_a_directory_without_schemas(place, tmp_path):
    t = place.catalog.create_table(place.name, SCHEMA, options={"path": str(tmp_path)})  # the server keeps its schema
    with pytest.raises(pi.UnsupportedError, match="lacks the schema file"):
        t.create_branch("b")
    assert t.branches() == []
