"""One JVM for each older release of Paimon, from `make test-old-releases`."""

import os

import pyarrow as pa
import pytest

import paimonidx as pi
from interop.peers.client import BUILD, Peer

RELEASES = ["0.8.2", "0.9.0", "1.0.1", "1.3.1"]
MOST_ROWS = 80_000

# OldPeer.java derives every column after the second from the id.
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("mark", pa.int32()),
        pa.field("part", pa.int32(), nullable=False),
        ("flag", pa.bool_()),
        ("tiny", pa.int8()),
        ("small", pa.int16()),
        ("number", pa.int32()),
        ("big", pa.int64()),
        ("single", pa.float32()),
        ("ratio", pa.float64()),
        ("text", pa.string()),
        ("few_text", pa.string()),
        ("few_number", pa.int64()),
        ("raw", pa.binary()),
        ("cents", pa.decimal128(9, 2)),
        ("price", pa.decimal128(18, 4)),
        ("wide", pa.decimal128(30, 6)),
        ("day", pa.date32()),
        ("clock", pa.time32("ms")),
        ("millis", pa.timestamp("ms")),
        ("micros", pa.timestamp("us", "UTC")),
        ("nanos", pa.timestamp("ns")),
        ("few_nanos", pa.timestamp("ns")),
        ("numbers", pa.list_(pa.int64())),
        ("labels", pa.map_(pa.string(), pa.int32())),
        ("pair", pa.struct([("a", pa.int32()), ("b", pa.string())])),
    ]
)


class OldPeer(Peer):
    def __init__(self, release):
        self.name, self.release = f"Paimon {release}", release
        home = BUILD / "old-releases" / release
        others = [jar for jar in (BUILD / "java" / "lib").glob("*.jar") if not jar.name.startswith("paimon-")]
        classes = os.pathsep.join(map(str, [home, home / f"paimon-bundle-{release}.jar", *others]))
        opened = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.lang", "java.nio", "sun.nio.ch")]
        super().__init__(["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", *opened, "-cp", classes, "OldPeer"])

    def write(self, path, ids, mark):
        self.call("write", path, start=ids.start, end=ids.stop, mark=mark)

    def compact(self, path):
        self.call("compact", path)

    def marks(self, path, *, with_filters):
        """Return each row's id and mark, in order. It fails on a wrong value, or if a filter finds other rows."""
        return [tuple(row) for row in self.call("check" if with_filters else "read", path)]


@pytest.fixture(scope="session", params=RELEASES)
def old(request):
    peer = OldPeer(request.param)
    yield peer
    peer.close()


@pytest.fixture(scope="session")
def samples(old, tmp_path_factory):
    """The row of each id, as that release writes it."""
    path = tmp_path_factory.mktemp("samples") / "db.db" / "t"
    old.create(path, SCHEMA, options={"file.format": "parquet"})
    old.write(path, range(MOST_ROWS), 0)
    return pi.open_table(path).scan().to_arrow().sort_by("id")
