"""The tests' side of the peers.

A table is named by its path, `<warehouse>/<db>.db/<table>`. `options` overrides table options for
one call. `where` is a list of conditions that must all hold:

    [("id", "=", 3), ("sku", "in", ["a", "b"]), ("price", "<=", 9), ("note", "is null")]
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pyarrow as pa

from . import schemas, values, wire

HERE = Path(__file__).parent
BUILD = HERE.parents[2] / "build" / "out"
TIMEOUT_SECONDS = 180

# Paimon's own names for the comparisons.
METHODS = {
    "=": "equal",
    "!=": "notEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "in": "in",
    "is null": "isNull",
    "is not null": "isNotNull",
}


class PeerError(Exception):
    """The peer refused or failed an operation."""


class PeerMissingError(Exception):
    """The peer is not installed."""


class Peer:
    name: str
    pack_table = staticmethod(wire.pack_table)
    unpack_table = staticmethod(wire.unpack_table)

    def __init__(self, command, zone="UTC"):
        # Java takes the encoding of file names from the locale.
        env = {**os.environ, "LC_ALL": "C.UTF-8", "TZ": zone, "AWS_EC2_METADATA_DISABLED": "true"}
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8", env=env
        )

    def close(self):
        self._process.communicate(timeout=TIMEOUT_SECONDS)

    def call(self, op, path, **arguments):
        request = json.dumps({"op": op, "path": str(path), **arguments}, default=self.pack_table)
        watchdog = threading.Timer(TIMEOUT_SECONDS, self._process.kill)
        watchdog.start()
        try:
            print(request, file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
        finally:
            watchdog.cancel()
        if not line:
            raise RuntimeError(f"{self.name} died or hung in {op}")
        reply = json.loads(line, object_hook=self.unpack_table)
        if "error" in reply:
            raise PeerError(f"{self.name} {op}: {reply['error']}")
        return reply["result"]

    def use_catalog(self, options):
        """From now on, take a path for the name `<db>.<table>` in this catalog."""
        self.call("use_catalog", ".", options=options)

    def create(self, path, schema, *, types=None, partition_by=(), primary_key=(), options=None):
        """Create a table with only the given options. `types` maps columns to Paimon types such as CHAR(4)."""
        fields = schemas.paimon_fields(schema, types)
        self.call(
            "create", path, fields=fields, partition_by=partition_by, primary_key=primary_key, options=options or {}
        )

    def append(self, path, data, *, options=None):
        """Write and commit rows. On Java, a `_ROW_KIND` column (+I, -U, +U, -D) sets each row's kind."""
        self.call("append", path, data=conform(path, data), options=options or {})

    def read(self, path, where=(), *, row_id=False, options=None):
        return self._read(path, where, row_id, options)["data"]

    def read_through_index(self, path, where, *, row_id=False, options=None):
        """Read, and fail unless a global index chose the rows. At least one row must match."""
        reply = self._read(path, where, row_id, options)
        assert reply["indexed"], f"{self.name} used no index for {where}"
        return reply["data"]

    def _read(self, path, where, row_id, options):
        return self.call("read", path, where=conditions(path, where), row_id=row_id, options=options or {})

    def index(self, path, columns, *, kind="btree", options=None):
        """Index the rows that are not yet covered."""
        self.call("index", path, columns=columns, kind=kind, options=options or {})

    def upsert(self, path, data, on, *, update=None, options=None):
        """Upsert by writing column files. `update` defaults to the source's other columns; [] means all."""
        if update is None:
            update = [name for name in pa.table(data).column_names if name not in on]
        self.call("upsert", path, data=conform(path, data), on=on, update=update, options=options or {})

    def delete(self, path, where, *, options=None):
        """Delete rows by deletion vector."""
        self.call("delete", path, where=conditions(path, where), options=options or {})

    def add_column(self, path, column, arrow_type):
        """Add a column. In this and the other alterations, "a.b" is field b of row a."""
        self.call("alter", path, change="add", column=column.split("."), to=schemas.paimon_type(arrow_type))

    def drop_column(self, path, column):
        self.call("alter", path, change="drop", column=column.split("."), to=None)

    def rename_column(self, path, column, name):
        self.call("alter", path, change="rename", column=column.split("."), to=name)

    def retype_column(self, path, column, arrow_type):
        self.call("alter", path, change="retype", column=column.split("."), to=schemas.paimon_type(arrow_type))

    def set_option(self, path, key, value):
        self.call("set_option", path, key=key, value=value)

    def create_tag(self, path, tag, snapshot):
        self.call("create_tag", path, tag=tag, snapshot=snapshot)

    def create_branch(self, path, branch, tag):
        """Branch from a tag (not paimon-rust). Read or write it with the option `branch`."""
        self.call("create_branch", path, branch=branch, tag=tag)


class PypaimonPeer(Peer):
    name = "pypaimon"

    def __init__(self):
        python = BUILD / "venv-pypaimon" / "bin" / "python"
        if not python.exists():
            raise PeerMissingError("pypaimon is not installed: run `make peers`")
        super().__init__([python, HERE / "pypaimon_worker.py"])


class RustPeer(Peer):
    name = "rust"

    def __init__(self):
        super().__init__([sys.executable, HERE / "rust_worker.py"])

    def read_through_index(self, path, where, *, row_id=False, options=None):
        """Its plans show nothing, so the proof is that the read fails once the index files are gone."""
        data = self.read(path, where, row_id=row_id, options=options)
        with tempfile.TemporaryDirectory() as warehouse:
            copy = Path(warehouse, "db.db", "t")
            shutil.copytree(path, copy, ignore=shutil.ignore_patterns("*-global-index-*"))
            try:
                self.read(copy, where, options=options)
            except PeerError as error:
                assert "-global-index-" in str(error)
                return data
        raise AssertionError(f"{self.name} used no index for {where}")


class JavaPeer(Peer):
    name = "java"
    pack_table = staticmethod(values.encode_table)

    def __init__(self, *, quick_start=True, zone="UTC", jars=()):
        """`quick_start` gives up the optimising compiler, which only a benchmark repays."""
        java = BUILD / "java"
        if not (java / ".compiled").exists() or not shutil.which("java"):
            raise PeerMissingError("Paimon Java needs a JDK and Maven: install them and run `make peers`")
        flags = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] if quick_start else ["-XX:+UseParallelGC"]
        classes = os.pathsep.join([f"{java}/classes", f"{java}/lib/*", *jars])
        super().__init__(["java", *flags, "-cp", classes, "PaimonPeer"], zone)

    @staticmethod
    def unpack_table(value):
        if "$rows" not in value:
            return value
        return values.decode_table(value["$rows"], pa.schema(schemas.arrow_fields(value["$type"]["fields"])))

    def list_options(self):
        """Return the `keys`, `type`, `choices`, `default` and `immutable` of each option that Paimon declares."""
        return self.call("list_options", ".")

    def patch_blobs(self, path, column, values):
        """Give rows new values of a BLOB column, by row id, with placeholders for the others."""
        self.call("patch_blobs", path, column=column, data=pa.table({"_ROW_ID": list(values), column: values.values()}))

    def import_files(self, path, directory, partition=None):
        """Register the files of a directory where they lie. A partition is written as "day=1,shop=a"."""
        self.call("import_files", path, location=str(directory), partition=partition)

    def compact(self, path, *, options=None):
        self.plan_compaction(path, options=options)
        self.commit_compaction(path, options=options)

    def plan_compaction(self, path, *, options=None):
        """Write a compaction's files without committing them. It fails if there is nothing to compact."""
        self.call("plan_compaction", path, options={"compaction.min.file-num": "2", **(options or {})})

    def commit_compaction(self, path, *, options=None):
        self.call("commit_compaction", path, options=options or {})

    def stream(self, path, first_snapshot, *, options=None):
        """Return what a streaming reader sees from that snapshot on, in order, with a `_ROW_KIND` column."""
        return self.call("stream", path, options={"scan.snapshot-id": str(first_snapshot), **(options or {})})

    def expire_snapshots(self, path, keep):
        self.call("expire_snapshots", path, keep=keep)

    def retention(self, path, action, name=None, *, snapshot=None, options=None):
        """Run an action of Retention.java, on the tag, branch or consumer of that name."""
        self.call("retention", path, action=action, name=name, snapshot=snapshot, options=options or {})


def conform(path, data):
    """Give the columns of a table or dict the types of the table's, as the peers demand."""
    data = pa.table(data)
    known = {field.name: field for field in schemas.table_schema(path)}
    return data.cast(pa.schema([known.get(field.name, field) for field in data.schema]))


def conditions(path, where):
    encoded = []
    for column, operator, *operand in where:
        literals = operand[0] if operator == "in" else operand
        kind = schemas.table_schema(path).field(column).type
        typed = pa.table({column: pa.array(literals, kind)})
        encoded.append({"field": column, "method": METHODS[operator], "literals": typed})
    return encoded
