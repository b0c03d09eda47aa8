"""Several files and folders, with Hive's partitions, in one commit."""

import gzip
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
import pytest

import paimonidx as pi
from paimonidx.cli.load import files

T = "wh/db.db/t"


def tree(contents):
    for name, content in contents.items():
        path = Path("in", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pyarrow.parquet.write_table(pa.table(content), path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return "in"


def rows():
    return [tuple(row.values()) for row in pi.open_table(T).scan(order_by="id").to_arrow().to_pylist()]


def columns():
    return ", ".join(f"{column['name']} {column['type']}" for column in pi.open_table(T)._describe()["columns"])


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb", "duckdb with the columns"])
def test_what_other_programs_partition_loads_back(cli, writer):
    cities = ["a/b=c", "100% + ü", None, "New York"]
    data = pa.table({"id": range(4), "day": [date(2026, 1, 31)] * 3 + [None], "city": cities})
    if writer == "pyarrow":
        pyarrow.dataset.write_dataset(
            data, "in", format="csv", partitioning=["day", "city"], partitioning_flavor="hive"
        )
    else:
        kept = "columns" in writer
        duckdb.sql(f"COPY data TO 'in' (FORMAT parquet, PARTITION_BY (day, city), WRITE_PARTITION_COLUMNS {kept})")
    tree({"_SUCCESS": "", ".part.crc": b"\0crc", "_temporary/0/x.csv": "id\n9\n", "day=2026-02-01/empty.csv": ""})
    assert "appended 4 rows (snapshot 1)" in cli("create", T, "in", "--partition-by", "day").out
    assert columns() == "id BIGINT, day DATE, city STRING"
    assert rows() == [tuple(row.values()) for row in data.to_pylist()]


@pytest.mark.parametrize("kept_open", [1, 32])
def test_each_file_has_its_own_format_and_order(cli, monkeypatch, kept_open):
    monkeypatch.setattr(files, "_KEPT_OPEN", kept_open)
    contents = {
        "a.csv": "id,x,code\n1,1,7\n",
        "b.csv": "code;x;id\ncafé;2,5;2\n".encode("cp1252"),
        "c.jsonl.gz": gzip.compress(b'{"id": 3, "late": true}\n'),
        "d.json": "[]",
        "e.parquet": {"id": pa.array([4], pa.int32())},
        "f.parquet": {"id": [5]},
    }
    assert cli("create", T, tree(contents)).err.count("Windows-1252") == 1
    assert columns() == "id BIGINT, x DOUBLE, code STRING, late BOOLEAN"
    assert rows()[:3] == [(1, 1.0, "7", None), (2, 2.5, "café", None), (3, None, None, True)] and len(rows()) == 5
    assert "in/c.jsonl.gz lacks x, code: NULL" in cli("append", T, "in").err


@pytest.mark.parametrize("verb", [["upsert"], ["merge", "--when-matched", "update", "--when-not-matched", "insert"]])
def test_the_last_file_wins(cli, verb):
    cli("create", T, "--schema", "id INT, n INT, p STRING", "--primary-key", "id")
    tree({"P=a/part-10.csv": "id,n\n1,10\n", "P=a/part-2.csv": "n,id\n2,1\n2,2\n"})
    cli(*verb, T, "in")
    assert rows() == [(1, 10, "a"), (2, 2, "a")]
    cli(*verb, T, "in/P=a/part-10.csv", "-", "in/P=a/part-2.csv", stdin="id,n\n3,3\n")
    assert rows() == [(1, 2, "a"), (2, 2, "a"), (3, 3, None)]
    tree({"P=b/0.csv": "id\n1\n"})
    assert 'in/P=b/0.csv lacks "n"' in cli(*verb, T, "in", code=1).err
    cli(*verb, T, "in", "--missing-as-null")
    assert rows()[0] == (1, None, "b")


def test_an_arguments_own_folders_give_only_partition_columns(cli):
    cli("create", T, "--schema", "id INT, day INT, run INT", "--partition-by", "day")
    tree({"run=5/x=1/day=2/a.csv": "id\n1\n", "run=5/x=1/day=3/a.csv": "id,day\n2,4\n"})
    cli("append", T, *sorted(Path("in").glob("*/*/*/*.csv")))
    assert rows() == [(1, 2, None), (2, 4, None)]


def test_rows_without_a_header_lack_the_paths_columns(cli):
    cli("create", T, "--schema", "id INT, rate DECIMAL(9, 3), x DOUBLE")
    cli("append", T, tree({"rate=1.125/000000_0": "1;0,5\n"}), "--no-header", "--delimiter", ";")
    assert rows() == [(1, Decimal("1.125"), 0.5)]


def test_the_schema_grows_for_all_files(cli):
    cli("create", T, "--schema", "id INT, x DECIMAL(3, 1)")
    tree({"p=1/a.csv": "id,x\n1,0.25\n", "p=2/a.csv": "id,x,y\n3000000000,0.125,a\n"})
    cli("append", T, "in", "--schema-mode", "merge")
    assert columns() == "id BIGINT, x DECIMAL(38, 3), p BIGINT, y STRING"
    assert rows() == [(1, Decimal("0.25"), 1, None), (3000000000, Decimal("0.125"), 2, "a")]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"b.csv": "id\n2\nx\n"}, 'in/b.csv, line 3, column "id": "x" is not a number'),
        ({"b.csv": "id,s\n2,a\n3,long\n"}, "is data row 2 of in/b.csv"),
        ({"b.parquet": {"id": [2, 2**40]}}, "is data row 2 of in/b.parquet"),
        ({"b.parquet": {"id": [date(2026, 1, 31)]}}, "is int32 in in/a.csv, but date32[day] in in/b.parquet"),
        ({"id=x/b.csv": "s\na\n"}, 'in/id=x/b.csv, in its path, column "id": "x" is not a number'),
        ({"id=2/b.csv": "id\n02\n3\n"}, 'in/id=2/b.csv, data row 2, column "id": the file has "3", but its path has'),
        ({"s=a/b.csv": "id,s\n2,\n"}, 'the file has NULL, but its path has "a"'),
        ({"s=a/s=b/b.csv": "id\n2\n"}, 'in its path: column "s" appears twice'),
        ({"s=%ff/b.csv": "id\n2\n"}, "is not UTF-8"),
        ({"z=1/b.csv": "id\n2\n"}, 'in/z=1/b.csv, in its path: the table has no column "z"'),
        ({"README.md": "Exported nightly.\n"}, "in/README.md has no header"),
        ({"_delta_log/0.json": "{}"}, "in is a Delta table"),
    ],
)
def test_an_error_names_the_file_and_nothing_is_loaded(cli, contents, message):
    cli("create", T, "--schema", "id INT, s VARCHAR(2)")
    assert message in cli("append", T, tree({"a.csv": "id\n1\n"} | contents), code=1).err
    assert rows() == []


def test_what_would_load_wrongly_is_refused(cli):
    Path("empty").mkdir()
    tree({"a.csv": "id,n\n1,2\n", "b.csv": "ID,n\n1,2\n", "c.txt": "Notes\n", "d.csv": "", "e.csv": "\n"})
    for arguments, message in [
        (["empty"], "has no data files"),
        (["in", "in/a.csv"], "in/a.csv would be loaded twice"),
        (["in/a.csv", "in/b.csv"], 'in/b.csv has "ID" where in/a.csv has "id"'),
        (["in/a.csv", "in/c.txt"], "in/c.txt has no column in common"),
        (["in/d.csv", "in/e.csv"], "is empty"),
    ]:
        assert message in cli("create", T, *arguments, code=1).err
    cli("create", T, "in/a.csv")
    assert "is a Paimon table" in cli("append", T, "wh", code=1).err
    Path("empty/loop").symlink_to(".")
    assert "loaded twice" in cli("append", T, "empty", code=1).err
