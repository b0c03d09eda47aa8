"""The catalogs, each started once, and a fresh database in one for each test."""

import contextlib
import itertools
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest

import paimonidx as pi
import s3_server
from interop.peers import JavaPeer, PypaimonPeer, RustPeer

from . import launch

KINDS = ["filesystem", "rest", "hive2", "hive4", "postgresql", "mysql"]
LOCKING = ["hive2", "hive4", "postgresql", "mysql"]
SCHEMA = pa.schema([("id", pa.int64()), ("v", pa.string())])
_numbers = itertools.count()


def rows(ids, v="a"):
    return pa.table({"id": list(ids), "v": [v] * len(ids)}, SCHEMA)


def pairs(table):
    return sorted(zip(table["id"].to_pylist(), table["v"].to_pylist(), strict=True))


def on(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)


def bearer(uri):
    return {"metastore": "rest", "uri": uri, "warehouse": "wh", "token.provider": "bear", "token": launch.TOKEN}


@dataclass
class Place:
    """A database of its own, and the name of a table that is not yet in it."""

    kind: str
    options: dict
    warehouse: str

    def __post_init__(self):
        self.database = f"db{next(_numbers)}"
        self.name, self.path = f"{self.database}.t", Path(self.warehouse, f"{self.database}.db", "t")
        self.catalog = self.open()
        self.catalog.create_database(self.database)

    def open(self, more=None):
        # A JVM that has just started may be slow to give its first answer.
        return pi.open_catalog({"paimonidx.catalog.timeout": "5 min"} | self.options | (more or {}))


class Servers:
    def __init__(self, stack, directories):
        self.stack, self.directories, self.started = stack, directories, {}

    def once(self, name, start):
        if name not in self.started:
            self.started[name] = self.stack.enter_context(start())
        return self.started[name]

    def directory(self, name):
        return self.once(f"{name} files", lambda: contextlib.nullcontext(str(self.directories.mktemp(name))))

    def rest(self):
        return self.once("rest", lambda: launch.JavaServer("rest", "RestServer", self.directory("rest")))

    def options(self, kind):
        if kind == "rest":
            return bearer(self.rest().uri)
        options = {"warehouse": self.directory(kind)}
        if kind.startswith("hive"):
            program = ("hive", "HiveServer", self.directory(kind))
            if kind == "hive4":
                program = ("hive4", "Hive4Server", self.directory(kind), launch.BUILD / "hive4" / "schema.sql")
            server = self.once(kind, lambda: launch.JavaServer(*program))
            options |= {"metastore": "hive", "uri": server.uri}
        elif kind != "filesystem":
            uri = self.once(kind, getattr(launch, kind))
            options |= {"metastore": "jdbc", "uri": uri, "jdbc.user": "paimon", "jdbc.password": launch.PASSWORD}
            options["paimonidx.jdbc.time-zone"] = "UTC"  # the Java peer's
        return options | ({"lock.enabled": "true"} if kind in LOCKING else {})

    def moto(self):
        return self.once("moto", s3_server.moto)

    def rest_on_s3(self):
        settings = [f"{key}={value}" for key, value in hadoop_s3(self.moto()).items()]
        arguments = ("rest", "RestServer", f"s3://{s3_server.BUCKET}/rest", *settings)
        return self.once("rest on s3", lambda: launch.JavaServer(*arguments, more_jars=["s3a"]))

    def place_on_s3(self, kind):
        """Its options serve Java and us alike. The lock is on by default here."""
        warehouse = f"s3://{s3_server.BUCKET}/{kind}"
        options = bearer(self.rest_on_s3().uri) if kind == "rest" else self.options(kind) | {"warehouse": warehouse}
        options.pop("lock.enabled", None)
        options |= {"location-in-properties": "true"} if kind.startswith("hive") else {}  # it has no S3 client
        return Place(kind, options | hadoop_s3(self.moto()), warehouse)


def hadoop_s3(port):
    settings = {
        "endpoint": f"http://127.0.0.1:{port}",
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "access.key": s3_server.ACCESS_KEY,
        "secret.key": s3_server.SECRET_KEY,
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    implementation = {"hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem"}
    return implementation | {f"hadoop.fs.s3a.{key}": value for key, value in settings.items()}


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Servers(stack, tmp_path_factory)


@pytest.fixture
def place(request, servers):
    return Place(request.param, servers.options(request.param), servers.directory(request.param))


@pytest.fixture
def peer_in(servers, monkeypatch):
    """Gives a peer that works through a place's catalog."""
    monkeypatch.setenv("PYTHONPATH", str(launch.BUILD / "drivers"))
    starts = {
        "java": lambda: JavaPeer(jars=launch.jars("client", "s3a")),
        "java on hive4": lambda: JavaPeer(jars=launch.jars("client4", "client", "s3a")),
        "pypaimon": PypaimonPeer,
        "rust": RustPeer,
    }

    def peer_in(place, name="java"):
        name += " on hive4" if place.kind == "hive4" else ""
        peer = servers.once(name, lambda: contextlib.closing(starts[name]()))
        peer.use_catalog(place.options)
        return peer

    return peer_in
