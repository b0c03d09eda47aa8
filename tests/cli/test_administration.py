"""The commands for tags, branches, restore, alter, orphans and listing."""

import pytest

import paimonidx as pi
from helpers import create, rows, unchanged


@pytest.fixture
def table(path):
    return create(path, {"id": [1], "status": ["new"]})


def test_tags_and_restore(cli, path, table):
    table.append({"id": [2]})
    assert cli("tag", "list", path, "-f", "csv").out == "tag,snapshot\n"
    assert cli("tag", "create", path, "now").out == "created tag now (snapshot 2)\n"
    cli("tag", "create", path, "then", "--snapshot", 1)
    cli("tag", "create", path, "now", code=4)
    assert cli("tag", "list", path, "-f", "csv").out == "tag,snapshot\nthen,1\nnow,2\n"
    table.expire_snapshots(keep=1)
    assert cli("restore", path, "--tag", "then").out == "restored snapshot 1 (snapshot 3)\n"
    assert rows(table) == [(1, "new")]
    cli("restore", path, "--snapshot", 2)
    assert len(rows(table)) == 2
    with unchanged(path):
        cli("restore", path, code=2)
        cli("restore", path, "--snapshot", 9, code=3)
        cli("restore", path, "--snapshot", 0, code=1)
    cli("tag", "delete", path, "then")
    cli("tag", "delete", path, "then", code=3)
    assert table.tags() == {"now": 2}


def test_work_on_a_branch_and_publish_it(cli, path, table):
    cli("tag", "create", path, "v1")
    assert cli("branch", "create", path, "trial", "--tag", "v1").out == "created branch trial, at tag v1\n"
    assert cli("branch", "create", path, "blank").out == "created branch blank, which is empty\n"
    assert cli("branch", "list", path, "-f", "csv").out == "branch\nblank\ntrial\n"
    cli("append", path, "-", "--branch", "trial", stdin="id\n2\n")
    cli("alter", "rename-column", path, "status", "state", "--branch", "trial")
    assert (cli("query", path, "--count", "--branch", "trial").out, rows(table)) == ("2\n", [(1, "new")])
    cli("branch", "fast-forward", path, "blank", code=1)
    assert cli("branch", "fast-forward", path, "trial").out == "fast-forwarded to branch trial (snapshot 2)\n"
    assert (table.scan().count(), table.schema.names) == (2, ["id", "state"])
    cli("branch", "delete", path, "trial")
    cli("branch", "delete", path, "trial", code=3)
    cli("create", path, "--schema", "id INT", "--branch", "trial", code=2)
    assert table.branches() == ["blank"]


def test_alter(cli, path, table):
    assert cli("alter", "add-column", path, "note STRING, total DECIMAL(10,2)").out == "added note, total\n"
    cli("alter", "rename-column", path, "Status", "state")
    cli("alter", "drop-column", path, "note")
    assert (table.schema.names, str(table.schema.field("total").type)) == (
        ["id", "state", "total"],
        "decimal128(10, 2)",
    )
    cli("alter", "set-option", path, "owner=a=b", "snapshot.num-retained.min=20")
    cli("alter", "unset-option", path, "snapshot.num-retained.min")
    assert table.options["owner"] == "a=b" and "snapshot.num-retained.min" not in table.options
    with unchanged(path):
        assert "COLUMNS has a mistake" in cli("alter", "add-column", path, "note", code=1).err
        cli("alter", "drop-column", path, "STATE", code=1)
        cli("alter", "set-option", path, "team=x", "snapshot.num-retained.min=many", code=1)
        assert "s3cr3t" not in cli("alter", "set-option", path, "s3.secret-key=s3cr3t", code=1).err


def test_orphans(cli, path, table):
    (stray := path / "manifest" / "manifest-stray").write_text("abc")
    assert cli("orphans", path).out == "removed 0 files of 0 bytes\n"
    with unchanged(path):
        listed = cli("orphans", path, "--older-than", "2100-01-01", "--dry-run")
    assert listed == (f"{stray}\n", "paimonidx: note: would remove 1 file of 3 bytes\n")
    assert cli("orphans", path, "--older-than", "2100-01-01").out == "removed 1 file of 3 bytes\n"
    assert not stray.exists() and table.verify().ok


def test_list_a_warehouse(cli, path, table, tmp_path):
    pi.create_table(other := tmp_path / "a.db" / "u", table.schema)
    assert cli("list", ".", "-f", "csv").out == f"database,table,path\na,u,{other}\ndb,t,{path}\n"
    cli("list", code=2)
