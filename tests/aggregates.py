"""Every aggregate function, with a way to draw its values."""

from decimal import Decimal

import pyarrow as pa

ITEM = pa.struct({"id": pa.int32(), "seq": pa.int32(), "v": pa.string()})
TIMED = pa.struct({"v": pa.int32(), "at": pa.string()})


def item(rng):
    return {"id": rng.choice([1, 2, 3, 4, None]), "seq": rng.randrange(3), "v": rng.choice(["x", "y", None])}


def few(make):
    return lambda rng: [make(rng) for _ in range(rng.randrange(3))]


def entries(make):
    return lambda rng: [(key, make(rng)) for key in rng.sample("abc", rng.randrange(3))]


def bitmap(rng):
    """A portable Roaring bitmap of one value."""
    return bytes.fromhex("3a300000 01000000 00000000 10000000") + (rng.randrange(9) * 2).to_bytes(2, "little")


def small(rng):
    return rng.randint(-3, 3)


def words(rng):
    return rng.choice(["a", "b", " ", "a;c", ""])


def cents(rng):
    return Decimal(rng.choice([50, 125, 200, -400])) / 100


def timed(rng):
    return rng.choice([None, {"v": small(rng), "at": rng.choice(["1", "2", "10", None])}])


NESTED = pa.list_(ITEM)
FUNCTIONS = [  # function, type, values, options, whether it retracts
    ("sum", pa.int16(), small, {}, True),
    ("sum", pa.float32(), lambda rng: rng.random(), {}, True),
    ("sum", pa.decimal128(10, 2), cents, {}, True),
    ("sum", pa.decimal128(20, 2), lambda rng: cents(rng) * 2 * 10**17, {}, True),
    ("product", pa.int64(), lambda rng: small(rng) or 2, {}, True),
    ("product", pa.float64(), lambda rng: rng.random(), {}, True),
    ("product", pa.decimal128(4, 2), cents, {}, True),
    ("min", pa.string(), words, {}, False),
    ("max", pa.float64(), lambda rng: rng.choice([0.0, -0.0, -1.0, float("nan")]), {}, False),
    ("last_value", pa.int32(), small, {}, True),
    ("last_non_null_value", NESTED, few(item), {}, True),
    ("first_value", pa.int32(), small, {}, False),
    ("first_non_null_value", pa.int32(), small, {}, False),
    ("listagg", pa.string(), words, {}, False),
    ("listagg", pa.string(), words, {"distinct": "true", "list-agg-delimiter": ";"}, False),
    ("bool_and", pa.bool_(), lambda rng: rng.random() < 0.8, {}, False),
    ("bool_or", pa.bool_(), lambda rng: rng.random() < 0.2, {}, False),
    ("collect", pa.list_(pa.int32()), few(small), {}, True),
    ("collect", pa.list_(pa.string()), few(words), {"distinct": "true"}, True),
    ("merge_map", pa.map_(pa.string(), pa.int32()), entries(small), {}, True),
    ("merge_map_with_keytime", pa.map_(pa.string(), TIMED), entries(timed), {}, False),
    ("nested_update", NESTED, few(item), {"count-limit": "4"}, True),
    ("nested_update", NESTED, few(item), {"nested-key": "id", "nested-sequence-field": "seq"}, True),
    ("nested_update", NESTED, few(item), {"nested-key": "id", "nested-key-null-strategy": "ignore"}, True),
    ("nested_partial_update", NESTED, few(item), {"nested-key": "id"}, False),
    ("rbm32", pa.binary(), bitmap, {}, False),
]
