"""Calls on wide values, each of which handles three times its memory_limit. As a script, it measures them all."""

import re
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import paimonidx as pi

LIMIT = 64 << 20
ROWS, WIDTH = 20_000, 10_000
SCHEMA = pa.schema([pa.field("id", pa.int64(), False), pa.field("p", pa.int64(), False), ("s", pa.string())])
NESTED = SCHEMA.set(2, pa.field("s", pa.list_(pa.struct([("text", pa.string())]))))
KINDS = {
    "append": {},
    "partitioned": {"partition_by": ["p"]},
    "keyed": {"primary_key": ["id"]},
}
LETTERS = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, 1 << 20, np.uint8).tobytes().decode()


def distinct(i):
    """Text that does not compress within a page."""
    start = i * 7919 % (len(LETTERS) - WIDTH)
    return LETTERS[start : start + WIDTH]


def compressible(i):
    return f"{i * 7919 % ROWS:05}".ljust(WIDTH, "x")


def repeated(i):
    return "xyz"[i % 3] * WIDTH


def in_parts(value):
    """Makes values of the nested column."""
    return lambda i: [{"text": text[at : at + 1000]} for text in [value(i)] for at in range(0, WIDTH, 1000)]


def stream(value, key=lambda i: i, schema=SCHEMA):
    def batch(rows):
        return pa.record_batch([[key(i) for i in rows], [key(i) % 7 for i in rows], [value(i) for i in rows]], schema)

    return pa.RecordBatchReader.from_batches(schema, (batch(range(i, i + 100)) for i in range(0, ROWS, 100)))


def narrow(t, rows=ROWS):
    t.append({"id": np.arange(rows), "p": np.arange(rows) % 7, "s": pa.repeat("", rows)})


def wide(value):
    return lambda t: t.append(stream(value))


def nested(value):
    return lambda t: t.append(stream(in_parts(value), schema=NESTED))


def skewed(t):
    """The average row is narrow, and the wide ones lie together."""
    narrow(t, 100 * ROWS)
    t.update({"s": repeated(0)}, f"id < {ROWS}")
    t.compact(full=True)


def skewed_and_changed(t):
    skewed(t)
    t.update({"p": 0}, "id IN (0, 1000000)")


def overwritten(t):
    narrow(t)
    t.upsert(stream(repeated), on="id")


def encoded(t):
    values = pa.DictionaryArray.from_arrays(np.zeros(ROWS, np.int32), [repeated(0)])
    return t.append({"id": np.arange(ROWS), "p": np.arange(ROWS) % 7, "s": values}).rows


def read(t, *args, **options):
    """Counts the wide values."""
    lengths = (pc.binary_length(batch["s"]).to_numpy() for batch in t.scan(*args, **options).to_reader())
    return sum(int((some == WIDTH).sum()) for some in lengths)


def read_nested(t, **options):
    """Counts the values that have all their parts."""
    lengths = (pc.list_value_length(batch["s"]).to_numpy() for batch in t.scan(**options).to_reader())
    return sum(int((some == WIDTH // 1000).sum()) for some in lengths)


def upsert_nested(t):
    return t.upsert(stream(in_parts(distinct), schema=NESTED), on="id").updated


def same_key(t):
    t.append({"id": np.zeros(ROWS, np.int64), "p": np.zeros(ROWS, np.int64)})


def indexed(t):
    t.append(stream(compressible))
    t.build_index("id")


def fill(t):
    return t.upsert({"id": np.arange(ROWS), "p": np.full(ROWS, -1)}, on="id").updated


Case = namedtuple("Case", "kinds prepare call answer schema", defaults=[ROWS, SCHEMA])
BOTH = ["append", "keyed"]
CASES = {
    "append": Case(KINDS, None, lambda t: t.append(stream(distinct)).rows),
    "append a dictionary": Case(KINDS, None, encoded),
    "update": Case(BOTH, narrow, lambda t: t.update({"s": distinct(0)}, "TRUE").rows),
    "update by moving": Case(["append"], narrow, lambda t: t.update({"s": distinct(0)}, "TRUE", strategy="move").rows),
    "update one row": Case(BOTH, wide(distinct), lambda t: t.update({"s": ""}, "id = 5").rows, 1),
    "update beside wide values": Case(BOTH, wide(compressible), lambda t: t.update({"p": 9}, "TRUE").rows),
    "delete": Case(BOTH, wide(compressible), lambda t: t.delete("s LIKE '%x' AND id > 0").rows, ROWS - 1),
    "upsert": Case(BOTH, wide(repeated), lambda t: t.upsert(stream(distinct), on="id").updated),
    "upsert by moving": Case(
        ["append"], narrow, lambda t: t.upsert(stream(distinct), on="id", strategy="move").updated
    ),
    "upsert one key": Case(BOTH, narrow, lambda t: t.upsert(stream(distinct, lambda i: 0), on="id").updated, 1),
    "upsert one value to many rows": Case(
        ["append"], same_key, lambda t: t.upsert({"id": [0], "s": [distinct(0)]}, on="id").updated
    ),
    "upsert beside wide values": Case(BOTH, wide(compressible), fill),
    "compact": Case(BOTH, overwritten, lambda t: t.compact(full=True) and read(t)),
    "compact skewed": Case(BOTH, skewed_and_changed, lambda t: t.compact(full=True) and read(t)),
    "index": Case(["append"], wide(distinct), lambda t: t.build_index("s").rows),
    "index equal keys": Case(["append"], wide(repeated), lambda t: t.build_index("s").rows),
    "verify": Case(BOTH, skewed, lambda t: t.verify().problems, []),
    "scan a dictionary": Case(BOTH, wide(repeated), read),
    "scan skewed": Case(BOTH, skewed, read),
    "scan overwritten": Case(BOTH, overwritten, read),
    "scan by index": Case(["append"], indexed, lambda t: read(t, f"id IN {tuple(range(0, ROWS, 2))}"), ROWS // 2),
    "order by text": Case(BOTH, wide(distinct), lambda t: read(t, order_by="s")),
    "order beside text": Case(["append"], wide(distinct), lambda t: read(t, order_by="p, id DESC")),
    "top rows": Case(["append"], wide(distinct), lambda t: read(t, order_by="s", limit=10), 10),
    "many top rows": Case(["append"], wide(distinct), lambda t: read(t, order_by="s", limit=ROWS - 1), ROWS - 1),
    "append nested": Case(BOTH, None, lambda t: nested(distinct)(t).rows, schema=NESTED),
    "upsert nested": Case(BOTH, nested(repeated), upsert_nested, schema=NESTED),
    "scan nested": Case(BOTH, nested(repeated), read_nested, schema=NESTED),
    "order beside nested": Case(["append"], nested(distinct), lambda t: read_nested(t, order_by="p"), schema=NESTED),
}


def status(name):
    return int(re.search(name + r":\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) << 10


def growth(path, name):
    """Returns the most by which the call grew the process."""
    t = pi.open_table(path, options={"memory_limit": str(LIMIT)})
    pc.binary_length(stream(distinct).read_next_batch()["s"]).to_numpy()  # pyarrow loads its parts at first use
    before = status("VmRSS")
    assert CASES[name].call(t) == CASES[name].answer
    return status("VmHWM") - before


def measure(path, name, kind):
    """Prepares a table here, and makes the call in a fresh process."""
    t = pi.create_table(path, CASES[name].schema, **KINDS[kind])
    if CASES[name].prepare:
        CASES[name].prepare(t)
    return int(subprocess.check_output([sys.executable, __file__, str(path), name]))


def measure_all():
    grown = []
    for name, case in CASES.items():
        for kind in case.kinds:
            with tempfile.TemporaryDirectory() as directory:
                grown.append(measure(directory + "/t", name, kind))
            print(f"{grown[-1] >> 20:4} MiB  {name}, {kind}", flush=True)
    return max(grown)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(growth(*sys.argv[1:]))
    else:
        sys.exit(measure_all() > 2 * LIMIT)
