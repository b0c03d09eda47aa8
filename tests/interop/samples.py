"""A few telling values of every Paimon type."""

from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

INF = float("inf")


@dataclass(frozen=True)
class Sample:
    arrow: pa.DataType
    values: list  # four, ascending where the type has an order; temporal ones in the type's unit
    paimon: str | None = None  # where the Arrow type does not say it

    @property
    def scalars(self):
        return list(pa.array(self.values, self.arrow))


def integer(kind):
    top = 2 ** (kind.bit_width - 1)
    return Sample(kind, [-top, -1, 5, top - 1])


def decimal(precision, scale):
    top = "9" * precision
    return Sample(pa.decimal128(precision, scale), [Decimal(f"{n}e-{scale}") for n in ("-" + top, -129, 128, top)])


def timestamp(unit, zone=None):
    second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[unit]
    return Sample(pa.timestamp(unit, zone), [-(10**9) * second - 1, -1, second + 1, 1_700_000_000 * second + 123])


KEY_TYPES = {
    "boolean": Sample(pa.bool_(), [False, False, True, True]),
    "tinyint": integer(pa.int8()),
    "smallint": integer(pa.int16()),
    "int": integer(pa.int32()),
    "bigint": integer(pa.int64()),
    "float": Sample(pa.float32(), [-INF, -1.5, 0.25, 2.0**100]),
    "double": Sample(pa.float64(), [-1e300, -0.1, 5e-324, INF]),
    "decimal5": decimal(5, 2),
    "decimal18": decimal(18, 4),
    "decimal20": decimal(20, 2),
    "decimal38": decimal(38, 10),
    "char": Sample(pa.string(), ["AAAA", "abcd", "zzzz", "éèêë"], "CHAR(4)"),
    "varchar": Sample(pa.string(), ["", "a", "ab", "é"], "VARCHAR(10)"),
    "string": Sample(pa.string(), ["", "longer than a truncated statistic", "\uff5e", "\U0001f600"]),
    "date": Sample(pa.date32(), [-25_000, -1, 0, 19_723]),
    "time": Sample(pa.time32("ms"), [0, 1, 36_000_000, 86_399_999]),
    "timestamp0": timestamp("s"),
    "timestamp3": timestamp("ms"),
    "timestamp6": timestamp("us"),
    "timestamp9": timestamp("ns"),
    "zoned3": timestamp("ms", "UTC"),
    "zoned6": timestamp("us", "UTC"),
    "zoned9": timestamp("ns", "UTC"),
}

POINT = pa.struct([("x", pa.int32()), ("label", pa.string())])
POINTS = [{"x": 1, "label": "a"}, {"x": None, "label": None}, {"x": -1, "label": ""}, {"x": 2, "label": "é"}]

TYPES = {
    **KEY_TYPES,
    "binary": Sample(pa.binary(), [b"\0\0\0", b"abc", b"\x80\0\1", b"\xff\xff\xff"], "BINARY(3)"),
    "varbinary": Sample(pa.binary(), [b"", b"\0", b"ab", b"\xff"], "VARBINARY(10)"),
    "bytes": Sample(pa.binary(), [b"", b"\0", b"\x7f" * 40, b"\xff"]),
    "array": Sample(pa.list_(pa.int32()), [[], [1, None, 3], [None], [4]]),
    "map": Sample(pa.map_(pa.string(), pa.int64()), [[], [("a", 1), ("b", None)], [("", 0)], [("é", -1)]]),
    "row": Sample(POINT, POINTS),
    "deep": Sample(
        pa.struct([("points", pa.list_(POINT)), ("prices", pa.map_(pa.int32(), pa.list_(pa.decimal128(20, 2))))]),
        [
            {"points": POINTS, "prices": [(1, [Decimal("1.28"), None]), (2, None)]},
            {"points": [], "prices": []},
            {"points": None, "prices": None},
            {"points": [None], "prices": [(3, [])]},
        ],
    ),
    "times": Sample(pa.list_(pa.timestamp("ns")), [[-1, 1], [], [None], [1_700_000_000_123_456_789]]),
}


def column(name):
    """Return the column's name in `table`. The prefix keeps it clear of SQL's type names."""
    return f"c_{name}"


def table(names, ids, shift=0):
    """Make rows that take each type's four values and NULL in turn, with an `id` and a partition `part`."""
    ids = list(ids)
    columns = {"id": pa.array(ids, pa.int64()), "part": pa.array([f"p{i % 2}" for i in ids], pa.string())}
    for name in names:
        cycle = [*TYPES[name].values, None]
        columns[column(name)] = pa.array([cycle[(i + shift) % 5] for i in ids], TYPES[name].arrow)
    return pa.table(columns)


def paimon_types(names):
    return {column(name): TYPES[name].paimon for name in names if TYPES[name].paimon}


def creatable_by(peer):
    """Return the types that a peer can create a table of: paimon-rust's SQL has no TIME."""
    return [name for name in TYPES if (peer.name, name) != ("rust", "time")]


def has_nanoseconds(name):
    return getattr(TYPES[name].arrow, "unit", None) == "ns"
