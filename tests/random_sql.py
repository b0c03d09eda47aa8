"""Random rows, and random SQL on them that means the same to us and to DuckDB."""

import datetime
from decimal import Decimal

import pyarrow as pa

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "part": pa.int32(),
        "n": pa.int32(),
        "price": pa.decimal128(12, 2),
        "x": pa.float64(),
        "s": pa.string(),
        "d": pa.date32(),
        "ts": pa.timestamp("us"),
        "ok": pa.bool_(),
        "r": pa.struct({"a": pa.int64(), "b": pa.string()}),
    }
)
# The sort of expression that each column takes.
SORTS = {"n": "int", "price": "decimal", "x": "double", "s": "text", "d": "date", "ts": "timestamp", "ok": "bool"}
WORDS = ["", "a", "Ab", " pad ", "añb", "xyzzy", "ab%", "12"]
START = datetime.datetime(2023, 12, 28)

LEAVES = {
    "int": ["{}.n", "{}.id", "{}.r.a", "3", "-7", "0"],
    "decimal": ["{}.price", "{}.price", "1.25", "-0.5", "10.005"],
    "double": ["{}.x", "{}.x", "2.5e0"],
    "text": ["{}.s", "{}.r.b", "'a'", "'b '"],
    "date": ["{}.d", "DATE '2024-01-31'"],
    "timestamp": ["{}.ts", "TIMESTAMP '2024-02-29 12:00:00.5'"],
    "bool": ["{}.ok", "{}.n > 2", "{}.s IS NULL", "{}.id IN (1, 2, 3, 5, 8, 13)"],
}
# A constant DOUBLE is compared with a decimal exactly, and not as in DuckDB, so that form has a cast.
FORMS = {
    "int": """<int> + <int>; <int> - <int> * 2; <int> * <int> % 97; <int> // nullif(<int>, 0); -(<int>); abs(<int>);
        length(<text>); <date> - <date>; year(<date>) % 100; extract(month FROM <timestamp>); hour(<timestamp>);
        week(<date>); quarter(<timestamp>); CAST(+<decimal> AS BIGINT); CAST(+<double> AS BIGINT);
        (<bool>)::INT; CAST(CAST(<int> AS STRING) AS BIGINT)""",
    "decimal": """<decimal> + <decimal>; <decimal> - <int>; <decimal> * 1.1; <decimal> * <decimal> % 100; -(<decimal>);
        round(<decimal>, 1); floor(<decimal>); ceil(<decimal>); abs(<decimal>); CAST(<int> AS DECIMAL(18, 3))""",
    "double": """<double> + <int>; <double> * <double>; <int> / nullif(<int>, 0); <double> - <decimal>; floor(<double>);
        <decimal> / 4; round(<double>); CAST(<decimal> AS DOUBLE); abs(<double>)""",
    "text": """<text> || <text>; <text> || <int>; upper(<text>); lower(<text>); trim(<text>); ltrim(<text>, 'a ');
        substring(<text>, <int> % 4); substring(<text>, <int> % 4, <int> % 4); left(<text>, <int> % 4);
        right(<text>, <int> % 4); replace(<text>, <text>, 'Z'); concat(<text>, <int>, <bool>); CAST(<date> AS STRING);
        CAST(<timestamp> AS STRING); CAST(CAST(+<decimal> AS DECIMAL(18, 2)) AS STRING)""",
    "date": """<date> + CAST(<int> % 50 AS INT); <date> - 30; CAST(<timestamp> + INTERVAL 1 HOUR AS DATE);
        CAST(<date>::STRING AS DATE)""",
    "timestamp": """<timestamp> + INTERVAL 1 MONTH; <date> - INTERVAL '36 hours'; <timestamp> + INTERVAL (<int>) DAY;
        <timestamp> - INTERVAL '1' YEAR; date_trunc('week', <timestamp>); date_trunc('quarter', <timestamp>);
        date_trunc('hour', <timestamp>); CAST(<date> AS TIMESTAMP); CAST(<timestamp>::STRING AS TIMESTAMP)""",
    "bool": """<int> < <int>; <decimal> >= <int>; <text> <> <text>; <date> <= <timestamp>;
        <double> > CAST(<decimal> AS DOUBLE);
        <int> BETWEEN <int> AND 20; <int> IN (1, 2, <int>); <text> LIKE 'a%'; <text> IS DISTINCT FROM <text>;
        <int> IS NOT DISTINCT FROM <int>; <decimal> IS NULL; NOT <bool>; <bool> AND <bool>; <bool> OR <bool>;
        <bool> = <bool>; <bool> IS NOT TRUE; starts_with(<text>, <text>); contains(<text>, 'b')""",
}
FORMS_OF_ANY = """CASE WHEN <bool> THEN <> ELSE <> END; CASE WHEN <bool> THEN <> WHEN <bool> THEN <> END;
    CASE <int> WHEN 3 THEN <> ELSE <> END; coalesce(<>, <>); nullif(<>, <>); greatest(<>, <>); least(<>, <>, <>)"""


def expression(random, sort, relations, depth=3):
    """Relations lists the qualifiers to use; an empty one stands for plain names."""
    if depth == 0 or random.random() < 0.2:
        leaf = random.choice(LEAVES[sort]).format(random.choice(relations)).removeprefix(".")
        return f"({leaf})"
    forms = FORMS_OF_ANY if random.random() < 0.25 else FORMS[sort]
    form = " ".join(random.choice(forms.split(";")).split())
    if forms is FORMS_OF_ANY:
        form = form.replace("<>", f"<{sort}>")
    for inner in LEAVES:
        while f"<{inner}>" in form:
            form = form.replace(f"<{inner}>", expression(random, inner, relations, depth - 1), 1)
    return f"({form})"


def row(random, key):
    def some(value):
        return None if random.random() < 0.15 else value

    return {
        "id": key,
        "part": key % 3,
        "n": some(random.randint(-9, 30)),
        "price": some(Decimal(random.randint(-999, 9999)).scaleb(-2)),
        "x": some(random.randint(-40, 40) / 4),
        "s": some(random.choice(WORDS)),
        "d": some(START.date() + datetime.timedelta(days=random.randrange(100))),
        "ts": some(START + datetime.timedelta(milliseconds=250 * random.randrange(4 * 86400 * 100))),
        "ok": some(random.random() < 0.5),
        "r": some({"a": some(random.randint(-5, 5)), "b": some(random.choice(WORDS))}),
    }


def table(random, keys):
    return pa.Table.from_pylist([row(random, key) for key in keys], SCHEMA)
