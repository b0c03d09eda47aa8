"""Seeded random expressions select the rows that their own engine selects from the loaded table.

PAIMONIDX_EXPRESSIONS sets how many each test draws.
"""

import math
import operator
import os
import random
from datetime import date, datetime, time, timezone
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import paimonidx as pi
from helpers import create

DRAWS = int(os.environ.get("PAIMONIDX_EXPRESSIONS", "300"))
FLOATS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 0.1, 0.5, -1.5, 2.0, 2.0**24, 2.0**53]
INTEGERS = [0, 1, 2, -1, 127, -128]
WIDE_INTEGERS = [*INTEGERS, 2**24 + 1, 2**53, 2**53 + 1, 2**63 - 1]
DECIMALS = [Decimal(text) for text in ("0.00", "0.10", "0.50", "2.00", "-1.50")]
TEXTS = ["", "a", "ab", "a%", "a_", "a!", "a\\", "A", "é", "it's", "\U0001f600"]
MILLIS = [datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 0, 1000), datetime(1969, 12, 31, 23, 59, 59, 999000)]
MICROS = [*MILLIS, datetime(2024, 1, 1, 0, 0, 0, 1), datetime(1969, 12, 31, 23, 59, 59, 999999)]
NANOS = [1704067200 * 10**9 + extra for extra in (0, 1, -1, 1000, 1001, 10**6)] + [-1, -1000, -1001]
DAYS = [date(2024, 1, 1), date(2024, 1, 2), date(1969, 12, 31)]
ZONED = [moment.replace(tzinfo=timezone.utc) for moment in MICROS]
TIMES = [time(0), time(1, 2, 3, 4000), time(23, 59, 59)]
NUMBERS = [*FLOATS, *WIDE_INTEGERS, *DECIMALS, Decimal("0.505")]

# A column's type, its values, and other values that it is compared with.
COLUMNS = {
    "tiny": (pa.int8(), INTEGERS, NUMBERS),
    "big": (pa.int64(), WIDE_INTEGERS, NUMBERS),
    "other": (pa.int64(), INTEGERS, NUMBERS),
    "single": (pa.float32(), FLOATS, NUMBERS),
    "real": (pa.float64(), FLOATS, NUMBERS),
    "price": (pa.decimal128(10, 2), DECIMALS, NUMBERS),
    "name": (pa.string(), TEXTS, TEXTS),
    "bytes": (pa.binary(), [b"", b"a", b"\xff", b"a\0"], [b"b"]),
    "flag": (pa.bool_(), [True, False], [True]),
    "day": (pa.date32(), DAYS, MICROS),
    "clock": (pa.time32("ms"), TIMES, [time(1, 2, 3, 4001)]),
    "millis": (pa.timestamp("ms"), MILLIS, MICROS + DAYS),
    "nanos": (pa.timestamp("ns"), NANOS, MICROS),
    "zoned": (pa.timestamp("us", "UTC"), ZONED, ZONED),
}
ORDERINGS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
PAIRS = [("big", "other"), ("tiny", "big"), ("single", "real"), ("real", "real"), ("millis", "nanos")]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng, count = random.Random(0), 300
    data = {name: pa.array(rng.choices([*values, None], k=count), kind) for name, (kind, values, _) in COLUMNS.items()}
    indexes = ["big", "real", "single", "name", "nanos", ["tiny", "price"]]
    return create(tmp_path_factory.mktemp("expressions") / "t", {"row": range(count), **data}, *indexes)


def draw(rng, engine, depth=3):
    """Builds a condition from an engine's methods."""
    if depth and rng.random() < 0.55:
        connective = rng.choice(["and_", "or_", "invert"])
        operands = [draw(rng, engine, depth - 1) for _ in range(1 if connective == "invert" else 2)]
        return engine.connect(connective, *operands)
    name = rng.choice([*COLUMNS, "real", "single"])
    _, own, others = COLUMNS[name]
    pool = others if name == "nanos" or rng.random() < 0.25 else own
    ordering = rng.choice(list(ORDERINGS))
    match rng.choice(["compare"] * 4 + ["in"] * 2 + ["between", "null", "columns", "special"]):
        case "compare":
            sides = [engine.column(name), engine.literal(None if rng.random() < 0.03 else rng.choice(pool))]
            return engine.compare(ordering, *rng.sample(sides, 2))
        case "in":
            return engine.is_in(name, rng.choices([*pool, None], k=rng.randrange(4)), rng.random() < 0.5)
        case "between":
            return engine.between(name, *rng.choices(pool, k=2), rng.choice(["both", "left", "right", "none"]))
        case "null":
            return engine.is_null(name, rng.random() < 0.5)
        case "columns":
            return engine.compare(ordering, *map(engine.column, rng.choice(PAIRS)))
    return rng.choice(engine.specials(rng.choice(TEXTS)))


class Operators:
    def connect(self, connective, *operands):
        return getattr(operator, connective)(*operands)

    def compare(self, ordering, left, right):
        return getattr(operator, ORDERINGS[ordering])(left, right)


class Polars(Operators):
    column, literal = staticmethod(pl.col), staticmethod(pl.lit)

    def is_in(self, name, values, nulls_equal):
        return pl.col(name).is_in(values, nulls_equal=True) if nulls_equal else pl.col(name).is_in(values)

    def between(self, name, low, high, closed):
        return pl.col(name).is_between(pl.lit(low), pl.lit(high), closed)

    def is_null(self, name, negated):
        return pl.col(name).is_not_null() if negated else pl.col(name).is_null()

    def specials(self, text):
        real, flag, name = pl.col("real"), pl.col("flag"), pl.col("name")
        return [
            *(real.is_nan(), real.is_not_nan(), flag, pl.lit(True), pl.lit(None, pl.Boolean)),
            *(name.str.starts_with(text), name.str.ends_with(text), name.eq_missing(text), pl.col("other") % 2 == 0),
            *(pl.any_horizontal(flag, real > 0), pl.all_horizontal(flag, real > 0), flag ^ (real > 0)),
            *(name.str.contains(text, literal=True), name.ne_missing(text), real.eq_missing(None)),
            *(name.str.len_chars() == 1, pl.col("day").dt.year() < 2000, pl.col("nanos").dt.day().is_in([1, 2])),
        ]


class Arrow(Operators):
    column, literal = staticmethod(pc.field), staticmethod(pc.scalar)

    def is_in(self, name, values, skip_nulls):
        return pc.is_in(pc.field(name), pa.array(values), skip_nulls=skip_nulls)

    def between(self, name, low, high, closed):
        return (pc.field(name) >= low) & (pc.field(name) < high)

    def is_null(self, name, nan_is_null):
        return pc.field(name).is_null(nan_is_null)

    def specials(self, text):
        real, flag, name = pc.field("real"), pc.field("flag"), pc.field("name")
        return [
            *(real.is_nan(), real.is_valid(), flag, pc.scalar(True), pc.scalar(pa.scalar(None, pa.bool_()))),
            *(pc.starts_with(name, text), pc.starts_with(name, text, ignore_case=True), pc.ends_with(name, text)),
            *(pc.if_else(flag, real > 0, name == text), pc.field("other") + 1 == 2),
            *(pc.match_substring(name, text), pc.utf8_length(name) == 1, pc.month(pc.field("millis")) > 6),
        ]


class DuckDB:
    column = staticmethod(str)

    def literal(self, value):
        if isinstance(value, bytes):
            return f"from_hex('{value.hex()}')"
        if isinstance(value, float):
            return f"'{value}'::DOUBLE"
        if isinstance(value, str | date | time):
            return "'" + str(value).replace("'", "''") + "'"
        return "NULL" if value is None else str(value)

    def connect(self, connective, *operands):
        return f"(NOT {operands[0]})" if connective == "invert" else f"({f' {connective[:-1]} '.join(operands)})"

    def compare(self, ordering, left, right):
        return f"({left} {ordering} {right})"

    def is_in(self, name, values, negated):
        return f"({name} {'NOT' * negated} IN ({', '.join(map(self.literal, values or [None]))}))"

    def between(self, name, low, high, closed):
        return f"({name} BETWEEN {self.literal(low)} AND {self.literal(high)})"

    def is_null(self, name, negated):
        return f"({name} IS {'NOT' * negated} NULL)"

    def specials(self, text):
        like, same = f"(name LIKE {self.literal(text + '%')})", f"(name IS DISTINCT FROM {self.literal(text)})"
        return ["isnan(real)", "flag", "(other % 2 = 0)", "(single = 0.1)", like, same]


def answered(engine, answer, refusals):
    """Yields DRAWS conditions with their rows, leaving out those that the engine itself refuses."""
    rng, selective, drawn = random.Random(1), 0, 0
    for _ in range(5 * DRAWS):
        try:
            condition = draw(rng, engine)
            expected = sorted(answer(condition))
        except refusals:
            continue
        yield condition, expected
        selective += 0 < len(expected) < 300
        if (drawn := drawn + 1) == DRAWS:
            break
    assert drawn == DRAWS and selective > DRAWS / 2


def numbers(rows):
    return sorted(rows["row"].to_pylist())


def is_exact(scan):
    return type(scan) is pi.Scan


def test_polars(table):
    loaded, lazy, exact = table.scan().to_polars(), table.to_polars_lazy(), 0
    refusals = (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError, OverflowError)
    for condition, expected in answered(Polars(), lambda condition: loaded.filter(condition)["row"], refusals):
        scan = table.scan(condition, columns="row")
        assert numbers(scan.to_arrow()) == expected, str(condition)
        assert sorted(lazy.filter(condition).select("row").collect()["row"]) == expected, str(condition)
        exact += is_exact(scan)
    assert DRAWS / 4 < exact < DRAWS


def test_pyarrow(table):
    loaded, dataset, exact = table.scan().to_arrow(), table.to_dataset(), 0
    refusals = (pa.ArrowException, TypeError)
    for condition, expected in answered(Arrow(), lambda condition: numbers(loaded.filter(condition)), refusals):
        scan = table.scan(condition, columns="row")
        assert numbers(scan.to_arrow()) == expected, str(condition)
        assert numbers(dataset.to_table(["row"], condition)) == expected, str(condition)
        exact += is_exact(scan)
    assert DRAWS / 4 < exact < DRAWS


def test_duckdb(table):
    with duckdb.connect() as connection:
        connection.register("ours", table.to_dataset()).register("arrow", table.scan().to_arrow())
        connection.execute("SET TimeZone = 'UTC'; CREATE TABLE loaded AS FROM arrow")

        def select(source, condition):
            return connection.execute(f"SELECT row FROM {source} WHERE {condition}").fetchall()

        for condition, expected in answered(DuckDB(), lambda condition: select("loaded", condition), duckdb.Error):
            assert sorted(select("ours", condition)) == expected, condition
