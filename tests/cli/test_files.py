"""Files as people save them give the rows of the clean file, or a message that says what to do."""

import bz2
import csv
import gzip
import io
import json
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

import paimonidx as pi
from helpers import rows, unchanged
from paimonidx.cli.load import delimited, json_lines, source

SCHEMA = "id BIGINT, code STRING, full_name STRING, price DECIMAL(10,2), weight DOUBLE, day DATE, paid BOOLEAN"
CLEAN = '''\
id,code,full_name,price,weight,day,paid
1,007,Zoë Müller,1234.50,0.5,2026-01-31,true
2,010,"Smith, J.; ""Jo""",19.99,12.25,2026-03-04,false
1500,A12,Café €5,-5.00,,,
'''
ROWS = [
    (1, "007", "Zoë Müller", Decimal("1234.50"), 0.5, date(2026, 1, 31), True),
    (2, "010", 'Smith, J.; "Jo"', Decimal("19.99"), 12.25, date(2026, 3, 4), False),
    (1500, "A12", "Café €5", Decimal("-5.00"), None, None, None),
]
HEADER, *BODY = CELLS = list(csv.reader(io.StringIO(CLEAN)))
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CONTINENTAL = '''\
id;code;full_name;price;weight;day;paid
1;007;Zoë Müller;1.234,50;0,5;31.01.2026;TRUE
2;010;"Smith, J.; ""Jo""";19,99;12,25;04.03.2026;FALSE
1500;A12;Café €5;-5,00;;;
'''


def written(cells, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(cells)
    return text.getvalue()


def as_json(value, **style):
    return json.dumps(value, default=lambda v: float(v) if isinstance(v, Decimal) else str(v), **style)


def parquet(table):
    sink = io.BytesIO()
    pyarrow.parquet.write_table(table, sink)
    return sink.getvalue()


JSON_LINES = "".join(as_json(row, ensure_ascii=False) + "\n" for row in OBJECTS)

# These keep the names and the order of the columns, so a new table is the same too.
SAME_COLUMNS = {
    "clean.csv": CLEAN,
    "byte-order mark.csv": CLEAN.encode("utf-8-sig"),
    "mark before a quote.csv": written(CELLS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "utf-16 big-endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 without a mark.csv": CLEAN.encode("utf-16-le"),
    "excel unicode text.txt": written(CELLS, dialect="excel-tab", lineterminator="\r\n").encode("utf-16"),
    "windows-1252.csv": CLEAN.encode("cp1252"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no last line break.csv": CLEAN.rstrip(),
    "tabs.tsv": written(CELLS, delimiter="\t"),
    "pipes.txt": written(CELLS, delimiter="|"),
    "semicolons.csv": written(CELLS, delimiter=";"),
    "decimal commas.csv": CONTINENTAL,
    "negatives in brackets.csv": CLEAN.replace("-5.00", "(5.00)"),
    "trailing minus.csv": CLEAN.replace("-5.00", "5.00-"),
    "typeset minus.csv": CLEAN.replace("-5.00", "−5.00"),
    "separator hint.csv": "sep=;\n" + CONTINENTAL,
    "all at once.csv": ("Umsätze;;;;;;\n;;;;;;\n" + CONTINENTAL + ";;;;;;\n").replace("\n", "\r\n").encode("cp1252"),
    "blank lines.csv": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "blank rows.csv": CLEAN.replace("\n", "\n,,,,,,\n"),
    "title.csv": "Orders, 2026\nExported 31/01/2026\n\n" + CLEAN,
    "padded title.csv": "Orders,,,,,,\n,,,,,,\n" + CLEAN,
    "empty last column.csv": CLEAN.replace("\n", ",\n"),
    "empty first column.csv": written(["", *row] for row in CELLS),
    "spaces after commas.csv": "".join(", ".join(written([[c]])[:-1] if c else "" for c in r) + "\n" for r in CELLS),
    "spaces in the header.csv": written([[f" {name} " for name in HEADER], *BODY]),
    "compressed.csv.gz": gzip.compress(CLEAN.encode()),
    "compressed.csv.bz2": bz2.compress(CLEAN.encode()),
    "compressed.csv.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "clean.jsonl": JSON_LINES,
    "mark and crlf.jsonl": JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf-16.jsonl": JSON_LINES.encode("utf-16"),
    "windows-1252.jsonl": JSON_LINES.encode("cp1252"),
    "absent keys.jsonl": "\n".join(as_json({k: v for k, v in row.items() if v is not None}) for row in OBJECTS),
    "array.json": as_json(OBJECTS, indent=2),
}
OTHER_COLUMNS = {
    "upper case.csv": written([[name.upper() for name in HEADER], *BODY]),
    "words in the header.csv": written([[name.replace("_", " ").title() for name in HEADER], *BODY]),
    "another order.csv": written(row[::-1] for row in CELLS),
    "upper case.jsonl": "\n".join(as_json({key.upper(): value for key, value in row.items()}) for row in OBJECTS),
    "all text.jsonl": "\n".join(as_json(dict(zip(HEADER, row, strict=True))) for row in BODY),
    "typed.parquet": parquet(pa.Table.from_pylist(OBJECTS)),
    "all text.parquet": parquet(pa.table(list(zip(*BODY, strict=True)), [name.upper() for name in HEADER])),
}
FORMS = SAME_COLUMNS | OTHER_COLUMNS


@pytest.fixture(params=["one block", "a block a line"])
def blocks(request, monkeypatch):
    if request.param == "a block a line":
        for module in (delimited, json_lines, source):
            monkeypatch.setattr(module, "BLOCK_BYTES", 5)


@pytest.fixture
def load(cli, path):
    """Appends a file to a new table. Returns its rows or, after checking that nothing was written, the error."""

    def run(schema, content, *flags, file="-", code=0):
        cli("create", path, "--schema", schema)
        if code:
            with unchanged(path):
                return cli("append", path, file, *flags, stdin=content, code=code).err
        cli("append", path, file, *flags, stdin=content)
        return list(zip(*pi.open_table(path).scan().to_arrow().to_pydict().values(), strict=True))

    return run


@pytest.mark.parametrize("name", FORMS)
def test_a_form_gives_the_clean_rows(load, save, name):
    assert load(SCHEMA, "", file=save(name, FORMS[name])) == ROWS


@pytest.mark.parametrize("blocks", ["a block a line"], indirect=True)
@pytest.mark.parametrize("name", FORMS)
def test_a_form_on_standard_input(load, name, blocks):
    assert load(SCHEMA, FORMS[name]) == ROWS


@pytest.mark.parametrize("name", SAME_COLUMNS)
def test_a_form_gives_the_same_new_table(cli, path, save, name):
    cli("create", path, save(name, FORMS[name]))
    expected = pa.Table.from_pylist([row | {"price": float(row["price"])} for row in OBJECTS])
    assert pi.open_table(path).scan().to_arrow() == expected


def column(*cells, delimiter=","):
    return written([("n", "v"), *enumerate(cells)], delimiter=delimiter)


DAY = date(2026, 1, 31)
MOMENT = datetime(2026, 1, 31, 13, 45)
SPELLINGS = [
    ("DATE", DAY, ["2026-01-31", "2026/1/31", "20260131", "2026-01-31 00:00:00", " 2026-01-31 ", "2026.01.31"]),
    ("DATE", DAY, ["31 Jan 2026", "31-JAN-26", "January 31, 2026", "Sat, Jan 31st 2026", "31. January 2026"]),
    ("DATE", DAY, ["31/01/2026", "31.1.2026", "31-01-2026", "31/01/26"]),
    ("DATE", DAY, ["1/31/2026", "01/31/26", "1/31/2026 12:00:00 AM"]),
    (
        "TIMESTAMP",
        MOMENT,
        ["2026-01-31T13:45:00", "2026-01-31 13:45", "1/31/2026 1:45 PM", "Jan 31, 2026, 1:45\u202fpm"],
    ),
    ("TIMESTAMP(3)", MOMENT.replace(microsecond=120000), ["2026-01-31 13:45:00.120000", "31.01.2026 13:45:00,12"]),
    (
        "TIMESTAMPTZ",
        MOMENT.replace(tzinfo=timezone.utc),
        ["2026-01-31T13:45:00Z", "2026-01-31 14:45+01", "2026-01-31 08:15:00 -0530", "Sat, 31 Jan 2026 13:45:00 GMT"],
    ),
    ("TIME", time(0, 5), ["00:05:00", "0:05", "12:05 AM", "12:05:00.000 a.m."]),
    ("BIGINT", 1234567, ["1234567", "+1234567", "1,234,567", "1 234 567", "1'234'567", "12,34,567", "1234567.0"]),
    ("BIGINT", 1234567, ["1.234.567", "1\u00a0234\u00a0567", "1234567,00", "1,234567E+06", "01234567"]),
    ("BIGINT", 2**63 - 1, ["9223372036854775807", "9,223,372,036,854,775,807", "9223372036854775807.0"]),
    ("DECIMAL(10,2)", Decimal("-1234.5"), ["-1,234.50", "(1,234.50)", "1234.5-", "−1234.500", "-$1,234.50"]),
    ("DECIMAL(10,2)", Decimal("-1234.5"), ["-1.234,50", "-1 234,5 €", "-1234,50"]),
    ("DOUBLE", 0.5, ["0.5", ".5", "5E-1", "+0.50", " 0.5 "]),
    ("DOUBLE", float("inf"), ["inf", "Infinity", "+Inf"]),
    ("DOUBLE", None, ["", " ", "NULL", "null", "NA", "N/A", "#N/A", "None", "\\N"]),
    ("BOOLEAN", True, ["true", "TRUE", "True", "t", "Yes", "y", "1", "on"]),
    ("BOOLEAN", False, ["false", "FALSE", "False", "F", "no", "N", "0", "off"]),
    ("BYTES", b"ab", ["\\x6162", "ab"]),
    ("ARRAY<INT>", [1, None], ["[1, null]", '["1", null]']),
]


@pytest.mark.parametrize(("kind", "value", "spellings"), SPELLINGS)
def test_spellings(load, kind, value, spellings):
    assert load(f"n INT, v {kind}", column(*spellings)) == [(n, value) for n in range(len(spellings))]


def test_text_stays_as_it_is(load, blocks):
    texts = ["007", "1e5", "1,50", "NULL", "NA", "true", " padded ", "=1+1", 'a "b"', "two\r\nlines", "\ufeffx", "日本"]
    assert load("n INT, v STRING", column(*texts)) == list(enumerate(texts))


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "007"], "STRING"),
        (["1", "+4930123"], "STRING"),
        (["1", "12345678901234567890"], "STRING"),
        (["0.5", "0.12345678901234567891"], "STRING"),
        (["1.2.3", "10.1.20"], "STRING"),
        (["2026-01-31", "soon"], "STRING"),
        (["", ""], "STRING"),
        (["1", "NA", "1,234,567"], "BIGINT"),
        (["1", "2", "2.5"], "DOUBLE"),
        (["04/03/2026", "31/01/2026"], "DATE"),
        (["2026-01-31", "2026-01-31 13:45"], "TIMESTAMP(6)"),
        (["2026-01-31T13:45:00.123456789Z"], "TIMESTAMP(9) WITH LOCAL TIME ZONE"),
    ],
)
def test_the_type_of_a_new_column(cli, path, cells, kind, blocks):
    assert cli("create", path, "-", stdin=column(*cells)).out.splitlines()[0].endswith(f", v {kind}")


AMBIGUOUS = [
    ("DATE", column("03/04/2026"), "--date-order", {"dmy": date(2026, 4, 3), "mdy": date(2026, 3, 4)}),
    ("DATE", column("26-01-31"), "--date-order", {"ymd": DAY, "dmy": date(2031, 1, 26)}),
    ("DOUBLE", column("1,234"), "--decimal", {".": 1234, ",": 1.234}),
    ("DOUBLE", column("1.234", delimiter=";"), "--decimal", {".": 1.234, ",": 1234}),
    ("INT", column("1.000", delimiter="\t"), "--decimal", {".": 1, ",": 1000}),
    ("INT", column("1,000", delimiter=";"), "--decimal", {".": 1000, ",": 1}),
]


@pytest.mark.parametrize(("kind", "content", "flag", "readings"), AMBIGUOUS)
def test_an_ambiguous_value_names_the_flag_that_settles_it(cli, path, load, kind, content, flag, readings):
    error = load(f"n INT, v {kind}", content, code=1)
    assert 'line 2, column "v"' in error
    for choice, value in readings.items():
        assert f"{flag} {choice}" in error
        cli("append", path, "-", flag, choice, "--mode", "overwrite", stdin=content)
        assert rows(pi.open_table(path)) == [(0, value)]


@pytest.mark.parametrize(
    ("kind", "cells", "first"),
    [
        ("DATE", ["03/04/2026", "05/04/2026", "13/04/2026"], date(2026, 4, 3)),
        ("DATE", ["03/04/2026", "2026-01-01", "04/13/2026"], date(2026, 3, 4)),
        ("DOUBLE", ["1,234", "7", "0,5"], 1.234),
        ("DOUBLE", ["1,234", "7", "0.5"], 1234),
        ("DOUBLE", ["1.234", "7", "0,5"], 1234),
    ],
)
def test_a_later_value_settles_an_earlier_one(load, kind, cells, first, blocks):
    assert load(f"n INT, v {kind}", column(*cells))[0] == (0, first)


@pytest.mark.parametrize(
    ("content", "value"),
    [("v;w\n1.500;7\n2;0,5\n", 1500), ("v;w\n1.500;7\n2;0.5\n", 1.5), ('v,w\n"1,500",7\n2,0.5\n', 1500)],
)
def test_another_column_settles_the_decimal_mark(cli, path, content, value, blocks):
    cli("create", path, "-", stdin=content)
    assert repr(rows(pi.open_table(path))[0]) == repr((value, 7.0))


@pytest.mark.parametrize("content", ["v\tw\n1.500\t0,5\n", "v;w;x\n1.500;0,5;0.5\n", "v;text\n1.500;1.2\n"])
def test_weak_hints_settle_nothing(load, content):
    assert "--decimal" in load("v DOUBLE, w DOUBLE, x DOUBLE, text STRING", content, code=1)


@pytest.mark.parametrize(
    ("kind", "good", "bad", "reason"),
    [
        ("INT", "1", "twelve", "--null"),
        ("INT", "1", "1.5", "not a whole number"),
        ("INT", "1", "0x10", "not a number"),
        ("TINYINT", "1", "128", "range of TINYINT"),
        ("BIGINT", "1", "9223372036854775808", "range of BIGINT"),
        ("BIGINT", "1", "1.23457E+15", "rounded"),
        ("INT NOT NULL", "1", "", "NOT NULL"),
        ("FLOAT", "1", "1e39", "does not fit"),
        ("DOUBLE", "0.5", "0,5", "--decimal"),
        ("DOUBLE", "$1", "€1", "another currency"),
        ("DOUBLE", "1", "5%", "not a number"),
        ("DECIMAL(4,2)", "1", "0.125", "does not fit DECIMAL(4, 2)"),
        ("DECIMAL(4,2)", "1", "100", "does not fit DECIMAL(4, 2)"),
        ("DECIMAL(38,0)", "1", str(2**128 + 1), "does not fit"),
        ("BOOLEAN", "1", "2", "not a BOOLEAN"),
        ("DATE", "2026-01-31", "2026-02-30", "not a valid DATE"),
        ("DATE", "2026-01-31", "2026-01-31 13:45", "time of day"),
        ("DATE", "2026-01-31", "46053", "spreadsheet"),
        ("DATE", "31/01/2026", "01/31/2026", "--date-order"),
        ("TIME", "13:45", "25:00", "not a valid time"),
        ("TIMESTAMP(3)", "2026-01-31", "2026-01-31 13:45:00.1234", "more precise"),
        ("TIMESTAMP(9)", "2026-01-31", "9999-01-31", "outside the range"),
        ("ARRAY<INT>", "[1]", "[1, 2.5]", 'holds "2.5"'),
    ],
)
def test_a_bad_value_has_its_line_and_column(load, kind, good, bad, reason):
    content = "Title\n" + written([("n", "v"), ("two\nlines", good), (), ("x", bad), ("y", good)])
    error = load(f"n STRING, v {kind}", content, code=1)
    assert 'standard input, line 6, column "v"' in error and reason in error


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("n,v\n1,a\n2,b\nx,c\n", 'line 4, column "n": "x"'),
        ("n,v\n1,a\n2,b,c\n", "line 3: the row has 3 fields in place of 2"),
        ("n,v\n1,a\n2\n", "line 3: the row has 1 field in place of 2"),
        ('n,v\n1,"a\n2,b\n3,"c"\n', "line 2, field 2: the quote"),
        ("n,v,w\n1,a,b\n", 'no column "w"'),
        ("n,v,\n1,a,b\n", "line 2: field 3 has a value, but no name"),
        ("n,v,V\n1,a,b\n", '"V" appears twice'),
        ("1,a\n2,b\n", "--no-header"),
        ("", "is empty"),
        ("n,v\n1,a\n2,Привет\n".encode("cp1251"), "line 3: the text is not UTF-8; name its encoding with --encoding"),
        ("n,v\n1,é\n".encode() + "2,é\n".encode("cp1252"), "line 3: the text is not UTF-8"),
        (b"PK\x03\x04", "Excel workbook"),
        (gzip.compress(b"n,v\n1,a\n")[:-9], "does not decompress"),
        ('{"n": 1}\n\n{"n": "x"}\n', 'line 3, column "n": "x"'),
        ('{"n": 1}\n{"n": 2147483648}\n', 'line 2, column "n"'),
        ('{"n": 1}\n{"n": 2,\n', "line 2: not valid JSON"),
        ('{"n": 1}\n[2]\n', "line 2: each row must be a JSON object"),
        ('{"n": 1, "v": "a"}\n{"n": 2, "w": 3}\n', 'line 2: the table has no column "w"'),
        ('{"n": 1, "v": "a"}\n{"n": 2, "n": 3}\n', "line 2: not usable JSON"),
        (parquet(pa.table({"n": ["1", "x"]})), 'row 2, column "n": "x"'),
        (parquet(pa.table({"n": [1, 2**40]})), "1099511627776"),
        (parquet(pa.table({"n": [1]}))[:-9], "not a readable Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_commits_nothing(load, content, message, blocks):
    assert message in load("n INT, v STRING", content, code=1)


@pytest.mark.parametrize(
    ("content", "flags", "row"),
    [
        ("n,v\n1,日本\n".encode("shift_jis"), ["--encoding", "shift_jis"], (1, "日本")),
        ("n:v\n1:a,b\n", ["--delimiter", ":"], (1, "a,b")),
        ("n,v\nn,v\n1,a\n", ["--skip", "1"], (1, "a")),
        ("1,a\n", ["--no-header"], (1, "a")),
        ("n,v\n1,-\n", ["--null", "-"], (1, None)),
        ("n,v\n1, a \n", ["--trim"], (1, "a")),
        ("n,w,v\n1,b,a\n", ["--ignore-extra-columns"], (1, "a")),
        ('{"w": 2, "n": 1, "v": "a"}', ["--ignore-extra-columns"], (1, "a")),
        ('n,v\n1,""\n', [], (1, "")),
        ("n,v\n1,\n", [], (1, None)),
        ('n,v\n1,5" nail\n', [], (1, '5" nail')),
    ],
)
def test_flags_and_quotes(load, content, flags, row):
    assert load("n INT, v STRING", content, *flags) == [row]


@pytest.mark.parametrize("ids", [range(10, 140_010, 2), range(3, 0, -1)])
def test_an_index_that_pandas_stores_as_a_range_is_a_column(cli, path, ids):
    pd = pytest.importorskip("pandas")  # the packaging tests run this file with pyarrow alone
    pd.DataFrame({"v": list(ids)}, pd.RangeIndex(ids, name="id")).to_parquet("named.parquet")
    cli("create", path, "named.parquet")
    assert pi.open_table(path).scan().to_arrow().to_pydict() == {"v": list(ids), "id": list(ids)}


def test_an_unnamed_range_is_no_column(cli, path):
    pd = pytest.importorskip("pandas")  # the packaging tests run this file with pyarrow alone
    pd.DataFrame({"v": [5, 6]}).to_parquet("unnamed.parquet")
    cli("create", path, "unnamed.parquet")
    assert pi.open_table(path).schema.names == ["v"]


def test_a_short_header_above_trailing_delimiters_is_no_title(cli, path):
    cli("create", path, "-", stdin="name,city\nann,Rome,\nbob,Oslo,\n")
    assert pi.open_table(path).scan().to_arrow().to_pydict() == {"name": ["ann", "bob"], "city": ["Rome", "Oslo"]}


@pytest.mark.parametrize("title", ["", "Status\n"])
def test_a_row_of_column_names_is_no_header(cli, path, title):
    cli("create", path, "--schema", "name STRING, status STRING")
    cli("append", path, "-", "--ignore-extra-columns", stdin=f"{title}name,a,b\nann,x,y\nbob,status,name\n")
    assert pi.open_table(path).scan().to_arrow().to_pydict() == {"name": ["ann", "bob"], "status": [None, None]}


def test_the_date_order_holds_for_named_months(cli, path):
    cli("create", path, "--schema", "day DATE")
    cli("append", path, "-", "--date-order", "ymd", stdin="day\n26-Jan-31\n31 Jan 2026\nJan 31 26\n")
    assert pi.open_table(path).scan().to_arrow()["day"].to_pylist() == [date(2026, 1, 31)] * 3


def test_a_title_may_name_a_column(cli, path):
    cli("create", path, "--schema", "name STRING, status STRING")
    cli("append", path, "-", stdin="Status,final\nname,status\nann,new\n")
    assert pi.open_table(path).scan().to_arrow().to_pydict() == {"name": ["ann"], "status": ["new"]}
