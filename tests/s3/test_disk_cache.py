"""The disk cache and max-staleness change what is asked of the store, and nothing else."""

import os

import pytest

import paimonidx as pi
from helpers import create, files, rows, shuffled

COUNT = 50_000


@pytest.fixture(params=[None, "id"], ids=["global index", "side index"])
def reader(request, path, tmp_path):
    ids = shuffled(COUNT)
    create(path, {"id": ids, "v": [-i for i in ids]}, ["v"], primary_key=request.param)
    return pi.open_table(path, options={"paimonidx.cache.dir": str(tmp_path), "paimonidx.max-staleness": "1 h"})


def find(t, i):
    return rows(t.scan("v = $v", params={"v": -i}))


def test_a_warm_lookup_asks_nothing(reader, proxy, tmp_path):
    for damage in (lambda file: None, lambda file: file.write_bytes(file.read_bytes()[::-1]), os.remove):
        assert find(reader, 7) == [(7, -7)]
        pi.release_memory()
        assert find(reader, 7) == [(7, -7)]
        pi.release_memory()
        proxy.requests = []
        assert (find(reader, 7), proxy.describe()) == ([(7, -7)], "")
        for file in files(tmp_path):
            damage(file)
        pi.release_memory()
    assert find(reader, 7) == [(7, -7)]


def test_staleness_hides_only_the_writes_of_others_from_reads(reader, path):
    assert find(reader, COUNT) == []
    pi.open_table(path).append({"id": [COUNT], "v": [-COUNT]})
    assert find(reader, COUNT) == []
    assert reader.upsert({"id": [COUNT], "v": [-COUNT - 1]}, on="id").updated == 1
    assert find(reader, COUNT + 1) == [(COUNT, -COUNT - 1)]


def test_a_guessed_plan_gives_way_to_a_newer_snapshot_and_schema(path):
    t, other = create(path, {"id": [1]}, ["id"]), pi.open_table(path)
    assert rows(t.lookup({"id": [1, 2]})) == [(1,)]
    other.append({"id": [2]})
    assert rows(t.lookup({"id": [1, 2]})) == [(1,), (2,)]
    other.add_columns("v INT")
    assert rows(t.lookup({"id": [2], "v": [None]})) == [(2, None)]


def test_the_options_are_never_stored_and_name_their_fault(path, tmp_path):
    with pytest.raises(pi.InvalidInputError, match="never stored"):
        pi.create_table(path, "id INT", options={"paimonidx.max-staleness": "1 s"})
    pi.create_table(path, "id INT")
    (tmp_path / "file").touch()
    with pytest.raises(pi.InvalidInputError, match=r"paimonidx\.cache\.dir: cannot make"):
        pi.open_table(path, options={"paimonidx.cache.dir": str(tmp_path / "file")})


def test_a_purge_erases_what_was_cached_of_files_that_others_removed(reader, path, tmp_path):
    assert find(reader, 7) == [(7, -7)]
    other = pi.open_table(path)
    other.delete("id = 7")
    other.purge()
    assert any(file.is_file() for file in tmp_path.glob("paimonidx-1/*/*"))
    reader.purge()
    assert list(tmp_path.glob("paimonidx-1/*/*")) == []
    assert (find(reader, 7), find(reader, 8)) == ([], [(8, -8)])
