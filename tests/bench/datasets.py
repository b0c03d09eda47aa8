"""The data sets. Each is generated once for a scale, and kept as an Arrow file."""

import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from . import OUT

MILLION = 1_000_000
TENANTS = 1_000


@dataclass(frozen=True)
class Dataset:
    name: str
    generate: Callable[[float], pa.Table]
    key: list[str]  # unique; one column, or two integers
    payload: str = "amount"  # the numeric column that an upsert changes
    partition_by: list[str] = field(default_factory=list)
    appends: int = 6

    def path(self, scale):
        return OUT / "data" / f"{self.name}-{scale:g}.arrow"

    def prepare(self, scale):
        path = self.path(scale)
        if path.exists():
            return
        table = self.generate(scale).combine_chunks()
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        with pa.ipc.new_file(partial, table.schema) as writer:
            writer.write_table(table)
        partial.rename(path)

    def load(self, scale):
        with pa.OSFile(str(self.path(scale))) as file:
            return pa.ipc.open_file(file).read_all()


def lineitem(scale):
    """TPC-H lineitem, shuffled. Columns are nullable, so that an upsert may insert partial rows."""
    with tempfile.TemporaryDirectory() as directory:
        command = [Path(sys.executable).with_name("tpchgen-cli"), "parquet", "-s", f"{scale:g}", "--tables=lineitem"]
        subprocess.run([*command, "--output-dir", directory], check=True, capture_output=True)
        table = pq.read_table(Path(directory, "lineitem.parquet"))
    schema = pa.schema((f.name, pa.string() if f.type == pa.string_view() else f.type) for f in table.schema)
    return table.cast(schema).take(np.random.default_rng(0).permutation(table.num_rows))


def lineitem_in_20_partitions(scale):
    LINEITEM.prepare(scale)
    table = LINEITEM.load(scale)
    return table.append_column("l_region", pa.array(table["l_suppkey"].to_numpy() % 20, pa.int32()))


def records(keys, **more):
    """Give each key a few ordinary columns."""
    rng, count = np.random.default_rng(1), len(keys)
    return pa.table(
        {
            "id": keys,
            **more,
            "amount": rng.integers(0, 100_000, count),
            "score": rng.random(count),
            "status": pa.array(["new", "paid", "shipped", "returned"]).take(rng.integers(0, 4, count)),
            "note": [f"note {n:x} on this record" for n in rng.integers(0, 2**40, count).tolist()],
        }
    )


def shuffled_ids(count):
    return np.random.default_rng(2).permutation(int(count))


def string_keys(scale):
    return records([f"customer-{n:012d}" for n in shuffled_ids(MILLION * scale).tolist()])


def uuid_keys(scale):
    noise = np.random.default_rng(3).bytes(16 * int(MILLION * scale))
    return records([str(uuid.UUID(bytes=noise[at : at + 16], version=4)) for at in range(0, len(noise), 16)])


def events(scale):
    """One event a second, each for a random tenant."""
    ids = np.arange(int(MILLION * scale))
    tenants = np.random.default_rng(4).integers(0, TENANTS, len(ids))
    return records(ids, tenant=tenants, ts=pa.array((1_700_000_000 + ids) * MILLION, pa.timestamp("us")))


def wide(scale):
    rng, ids = np.random.default_rng(5), shuffled_ids(MILLION * scale / 5)
    counts = {f"count_{i}": rng.integers(0, 10 ** (1 + i % 6), len(ids), np.int32) for i in range(98)}
    features = {f"feature_{i}": rng.random(len(ids), np.float32) for i in range(97)}
    return records(ids, **counts, **features)


def many_partitions(scale):
    ids = shuffled_ids(MILLION * scale)
    return records(ids, shop=(ids % 1_000).astype(np.int32))


LINE_KEY = ["l_orderkey", "l_linenumber"]
LINEITEM = Dataset("lineitem", lineitem, LINE_KEY, "l_quantity")
SMALL_LINEITEM = Dataset("small-lineitem", lambda scale: lineitem(scale / 6), LINE_KEY, "l_quantity")
PARTITIONED_LINEITEM = Dataset("partitioned-lineitem", lineitem_in_20_partitions, LINE_KEY, "l_quantity", ["l_region"])
STRING_KEYS = Dataset("string-keys", string_keys, ["id"])
UUID_KEYS = Dataset("uuid-keys", uuid_keys, ["id"])
EVENTS = Dataset("events", events, ["id"])
WIDE = Dataset("wide", wide, ["id"])
MANY_PARTITIONS = Dataset("many-partitions", many_partitions, ["id"], partition_by=["shop"], appends=1)
