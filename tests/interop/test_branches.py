"""Java continues our branches and we its, and a fast-forward of either leaves a table that both can use."""

import shutil

import pytest

import paimonidx as pi
from helpers import create, rows

from .support import assert_sound


def ids(source):
    return sorted(row[0] for row in rows(source))


@pytest.mark.parametrize("key", [None, "id"], ids=["append", "keyed"])
@pytest.mark.parametrize("maker", ["we", "java"])
def test_each_continues_the_others_branch(java, path, maker, key):
    main = create(path, {"id": [1]}, primary_key=key, options={"bucket": "1"} if key else {})
    main.create_tag("start")
    main.append({"id": [100]})
    main.expire_snapshots(keep=1)
    if maker == "we":
        main.create_branch("b", tag="start")
    else:
        java.create_branch(path, "b", "start")
    on_branch, branch = {"branch": "b"}, pi.open_table(path, branch="b")
    java.append(path, {"id": [2]}, options=on_branch)
    branch.append({"id": [3]})
    assert ids(java.read(path, options=on_branch)) == ids(branch) == [1, 2, 3]

    if maker == "we":
        java.retention(path, "fast_forward", "b")
        java.retention(path, "delete_branch", "b")
    else:
        main.fast_forward("b")
        main.delete_branch("b")
    java.append(path, {"id": [4]})
    main.append({"id": [5]})
    assert (ids(java.read(path)), ids(main), main.branches()) == ([1, 2, 3, 4, 5], [1, 2, 3, 4, 5], [])
    assert_sound(main)


def test_java_writes_to_our_empty_branch(java, path):
    main = create(path, {"id": [1]})
    main.create_branch("b")
    java.append(path, {"id": [2]}, options={"branch": "b"})
    main.fast_forward("b")
    assert ids(java.read(path)) == ids(main) == [2]


def history_files(root):
    kinds = ("snapshot", "schema", "tag")
    return {file.name: file.read_bytes() for kind in kinds for file in (root / kind).glob(f"{kind}-*")}


@pytest.mark.parametrize("theirs", [1, 3])
def test_our_fast_forward_leaves_the_files_that_javas_does(java, path, theirs):
    main = create(path, {"id": [1]})
    main.create_tag("older")
    main.append({"id": [2]})
    for tag in ("start", "same"):
        main.create_tag(tag)
    main.create_branch("b", tag="start")
    for table, commits in ((main, 2), (pi.open_table(path, branch="b"), theirs)):
        for i in range(commits):
            table.add_columns({f"c{commits}{i}": "int8"})
            table.append({"id": [10 + i]})
        table.create_tag(f"after {commits}")
    shutil.copytree(path, copy := path.with_name("copy"))
    main.fast_forward("b")
    java.retention(copy, "fast_forward", "b")
    assert history_files(path) == history_files(copy)


@pytest.mark.parametrize("theirs", [2, 4], ids=["adjacent", "gap"])
def test_javas_fast_forward_to_a_branch_that_has_expired_its_start(java, path, theirs):
    main = create(path, {"id": [1]})
    main.create_tag("start")
    main.create_branch("b", tag="start")
    main.add_columns({"lost": "int8"})
    main.append({"id": range(100, 200)})
    branch = pi.open_table(path, branch="b")
    for i in range(theirs):
        branch.append({"id": [10 + i]})
    branch.expire_snapshots(keep=1)
    java.retention(path, "fast_forward", "b")
    main.append({"id": [20]})
    assert ids(java.read(path)) == ids(main) == [*ids(branch), 20]
    assert_sound(main)
