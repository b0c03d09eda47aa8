"""--schema-mode merge, and widening by hand."""

import json

import pytest

import paimonidx as pi

T = "wh/db.db/t"
FILES = {
    "in.csv": "ID,n,price,day\n2,3000000000,1.125,2026-01-31\n",
    "in.jsonl": '{"id": 2, "n": 3000000000, "price": 1.125, "day": "2026-01-31"}\n',
}


def columns(cli):
    return [f"{column['name']} {column['type']}" for column in json.loads(cli("info", T, "-f", "json").out)["columns"]]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("command", [["append"], ["upsert", "--on", "id"]])
def test_it_adds_columns_and_widens_those_that_need_it(cli, save, name, command):
    cli("create", T, "--schema", "id INT, n INT, price DECIMAL(5, 2)")
    assert "has no column" in cli(*command, T, save(name, FILES[name]), code=1).err
    cli(*command, T, name, "--schema-mode", "merge")
    assert columns(cli) == ["id INT", "n BIGINT", "price DECIMAL(38, 3)", "day DATE"]
    assert cli("query", T, "-f", "csv").out == FILES["in.csv"].replace("ID", "id")


def test_a_later_line_may_bring_a_column_or_a_member(cli, save):
    cli("create", T, "--schema", "r ROW<a INT>")
    cli("append", T, save("in.jsonl", '{"r": {"a": 1}}\n{"r": {"b": "x"}, "late": true}\n'), "--schema-mode", "merge")
    expected = [{"r": {"a": 1, "b": None}, "late": None}, {"r": {"a": None, "b": "x"}, "late": True}]
    assert pi.open_table(T).scan().to_arrow().to_pylist() == expected


def test_a_bad_cell_leaves_the_columns(cli, save):
    cli("create", T, "--schema", "id INT")
    assert "line 3" in cli("append", T, save("in.csv", "id,new\n1,a\nx,b\n"), "--schema-mode", "merge", code=1).err
    cli("append", T, "in.csv", "--schema-mode", "merge", "--ignore-extra-columns", code=2)
    assert columns(cli) == ["id INT"]


def test_widen_column(cli):
    cli("create", T, "--schema", "n INT")
    assert cli("alter", "widen-column", T, "N", "BIGINT").out == "widened n to BIGINT\n"
    assert "does not widen" in cli("alter", "widen-column", T, "n", "INT", code=1).err
    assert columns(cli) == ["n BIGINT"]
