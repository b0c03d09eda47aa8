"""Makes `path` a place on S3, reached through a proxy that can count requests and fail them."""

import fnmatch
import functools
import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote_plus

import pytest

import paimonidx as pi
import s3_server
from s3_server import BUCKET

NUMBERS = itertools.count()


@dataclass(frozen=True)
class S3Path(os.PathLike):
    """As much of pathlib.Path as the tests of local tables use. It goes straight to the server."""

    port: int
    key: str

    def __fspath__(self):
        return f"s3://{BUCKET}/{self.key}"

    def __truediv__(self, name):
        return S3Path(self.port, f"{self.key}/{name}")

    def _send(self, method, target):
        status, _, body = s3_server.send(self.port, method, f"/{BUCKET}{target}")
        assert status < 300, body
        return body

    def rglob(self, pattern):
        listing = self._send("GET", f"?list-type=2&encoding-type=url&prefix={quote(self.key)}/").decode()
        assert "<IsTruncated>true" not in listing
        keys = map(unquote_plus, re.findall("<Key>(.*?)</Key>", listing))
        return [S3Path(self.port, key) for key in keys if fnmatch.fnmatch(key.rpartition("/")[2], pattern)]

    def is_file(self):
        return True

    def read_bytes(self):
        return self._send("GET", f"/{quote(self.key)}")

    def unlink(self):
        self._send("DELETE", f"/{quote(self.key)}")


@pytest.fixture(scope="session")
def server():
    """The port of moto, or of another local server with the bucket and the dummy credentials: S3_TEST_PORT."""
    # A library that missed the variables set below would ask a cloud's metadata service for credentials.
    if b"AWS_EC2_METADATA_DISABLED=true" not in Path("/proc/self/environ").read_bytes():
        pytest.exit("start these tests with AWS_EC2_METADATA_DISABLED=true, as `make test-s3` does", 2)
    if port := os.environ.get("S3_TEST_PORT"):
        yield int(port)
    else:
        with s3_server.moto() as port:
            yield port


@pytest.fixture
def proxy(server, monkeypatch):
    """The standard credential chain leads here, and finds nothing else."""
    proxy = s3_server.Proxy(server)
    for name in [name for name in os.environ if name.startswith("AWS_") and name != "AWS_EC2_METADATA_DISABLED"]:
        monkeypatch.delenv(name)
    for name, value in proxy.options.items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, os.devnull)
    yield proxy
    proxy.stop()


@pytest.fixture
def faults(request, proxy, monkeypatch):
    """One request in thirty goes wrong, and the tables that a test opens give up on a silent one soon."""
    proxy.fault = s3_server.sometimes(1 / 30, request.node.name)
    options = {"endpoint_url": proxy.options["endpoint_url"], "timeout": "1s", "max_retries": 30}
    for name in ("create_table", "open_table"):
        monkeypatch.setattr(pi, name, functools.partial(getattr(pi, name), storage_options=options))
    # S3 has no lock by which a writer that keeps losing could hold the others off.
    monkeypatch.setattr(pi, "create_table", functools.partial(pi.create_table, options={"commit.max-retries": 100}))


@pytest.fixture
def path(server, proxy):
    return S3Path(server, f"{os.getpid()}-{next(NUMBERS)}/db.db/t")
