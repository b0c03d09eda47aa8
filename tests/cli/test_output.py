"""What `query` writes, and that the command reads it back."""

import csv
import io
import json
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

import paimonidx as pi
from helpers import create, files, rows

TEXTS = ["", " ", "NULL", "\\N", "007", 'a,"b";\tc|', "two\r\nlines", "\ufeffé\x1b[2J\u2028"]
COLUMNS = {
    "text": (pa.string(), TEXTS),
    "long": (pa.int64(), [-(2**63), 2**63 - 1, 0]),
    "float": (pa.float32(), [0.1, 3.4e38, 16777216.0]),
    "double": (pa.float64(), [1.234, float("nan"), float("-inf"), -0.0, 5e-324, 1e22, 100.0]),
    "decimal": (pa.decimal128(38, 10), [Decimal("1e-10"), Decimal(0), Decimal("-" + "9" * 28 + "." + "9" * 10)]),
    "flag": (pa.bool_(), [True, False]),
    "bytes": (pa.binary(), [b"", b"\x00\xff"]),
    "day": (pa.date32(), [date(1, 1, 1), date(9999, 12, 31)]),
    "clock": (pa.time32("ms"), [time(0), time(23, 59, 59, 990000)]),
    "local": (pa.timestamp("us"), [datetime(1969, 12, 31, 23, 59, 59, 1), datetime(2026, 1, 10)]),
    "seconds": (pa.timestamp("s"), [datetime(2026, 1, 10, 0, 0, 10), datetime(2026, 1, 10)]),
    "zoned": (pa.timestamp("ms", "UTC"), [datetime(2026, 1, 31, 13, 45, tzinfo=timezone.utc)]),
    "list": (pa.list_(pa.string()), [[], [None, *TEXTS]]),
    "map": (pa.map_(pa.int32(), pa.float64()), [[], [(1, 1.234), (2, None)]]),
    "row": (pa.struct({"on": pa.date32(), "all": pa.list_(pa.int8())}), [{"on": date(2026, 3, 4), "all": [1]}, {}]),
}


def sample(names):
    """Ends with a row of nothing but NULLs."""
    return pa.table({n: pa.array((COLUMNS[n][1] + [None] * 9)[:9], COLUMNS[n][0]) for n in names})


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl", "parquet"])
@pytest.mark.parametrize("names", [list(COLUMNS), ["text"], ["long"], ["text", "bytes"], ["list"]], ids="+".join)
def test_an_export_loads_back_exactly(cli, path, form, names):
    original, copy = create(path, sample(names)), pi.create_table("copy", sample(names))
    assert cli("query", path, "--output", f"rows.{form}").out == ""
    cli("append", "copy", f"rows.{form}")
    assert repr(rows(copy)) == repr(rows(original))


def test_other_programs_read_the_exports(cli, path):
    data = pa.table({"id": range(len(TEXTS)), "text": TEXTS})
    create(path, data)
    for form, delimiter in (("csv", ","), ("tsv", "\t")):
        reader = csv.DictReader(io.StringIO(cli("query", path, "-f", form).out, newline=""), delimiter=delimiter)
        assert [row["text"] for row in reader] == TEXTS
    assert [json.loads(line) for line in cli("query", path, "-f", "jsonl").out.splitlines()] == data.to_pylist()
    piped = cli("query", path, "-f", "parquet").out.encode(errors="surrogateescape")
    assert pyarrow.parquet.read_table(pa.BufferReader(piped)) == data


def test_no_rows(cli, path):
    create(path, {"id": [1]})
    for form, text in (("csv", "id\n"), ("jsonl", ""), ("table", "id\n--\n(0 rows)\n")):
        assert cli("query", path, "id = 2", "-f", form).out == text
    assert cli("query", path, "-f", "csv", "--no-header").out == "1\n"


def test_formulas_stay_text_on_request(cli, path):
    texts = ["=1+1", "+49 30", "-x", "@SUM(A1)", " =2", "\tx", "a=b"]
    create(path, {"=name": texts, "number": [-1] * len(texts)})

    def cells(*flags):
        return list(csv.reader(io.StringIO(cli("query", path, "-f", "csv", *flags).out)))

    assert cells() == [["=name", "number"], *([text, "-1"] for text in texts)]
    escaped = [["'" + text, "-1"] for text in texts[:-1]]
    assert cells("--escape-formulas") == [["'=name", "number"], *escaped, ["a=b", "-1"]]


def test_a_table_aligns_wide_letters_and_shows_controls(cli, path):
    create(path, {"name": ["日本", "a\x1b\n", None], "n": [1, 20, None]})
    assert cli("query", path).out.splitlines() == [
        "name    |    n",
        "--------+-----",
        "日本    |    1",
        "a\\x1b\\n |   20",
        "NULL    | NULL",
        "(3 rows)",
    ]


def test_a_failed_export_keeps_the_old_file(cli, path, save):
    create(path, {"id": range(1000)})
    (data,) = files(path, "*.parquet")
    data.write_bytes(bytes(data.stat().st_size))
    old = save("rows.csv", "old")
    assert data.name in cli("query", path, "--output", old, code=7).err
    assert old.read_text() == "old" and not list(Path().glob(".paimonidx-*"))
