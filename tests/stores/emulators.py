"""Starts each store's server on loopback. Each yields a Store."""

import base64
import contextlib
import hmac
import json
import socket
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from catalogs.launch import JavaServer, free_port, serving
from s3_server import send

BUILD = Path(__file__).parents[2] / "build" / "out" / "stores"
BUCKET = "warehouse"
# Hadoop's wasb knows an emulator only on this port, with the account and the key that Microsoft publishes for it.
AZURE_PORT, AZURE_ACCOUNT = 10000, "devstoreaccount1"
AZURE_KEY = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="


@dataclass
class Store:
    root: str
    options: dict
    peers: dict = field(default_factory=dict)  # the catalog options of each that can reach it


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def hadoop(prefix, settings):
    return {f"hadoop.{prefix}.{key}": value for key, value in settings.items()}


@contextlib.contextmanager
def gs():
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    address = ["-host", "127.0.0.1", "-port", str(port), "-external-url", url, "-public-host", f"127.0.0.1:{port}"]
    command = [BUILD / "bin" / "fake-gcs-server", "-scheme", "http", "-backend", "memory", *address]
    with serving(command, lambda: listening(port)):
        body, headers = json.dumps({"name": BUCKET}), {"Content-Type": "application/json"}
        assert send(port, "POST", "/storage/v1/b?project=p", body, headers)[0] == 200
        own = {"auth.type": "UNAUTHENTICATED", "storage.root.url": f"{url}/", "project.id": "p"}
        connector = {
            "impl": "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem",
            "client.type": "HTTP_API_CLIENT",
            "operation.move.enable": "false",  # the emulator cannot move
        }
        rust = dict.fromkeys(["gcs.allow-anonymous", "gcs.disable-vm-metadata", "gcs.disable-config-load"], "true")
        peers = {"java": hadoop("fs.gs", own | connector), "rust": rust | {"gcs.endpoint": url}}
        yield Store(f"gs://{BUCKET}", {f"fs.gs.{key}": value for key, value in own.items()}, peers)


def azure_signature():
    """A shared access signature for the whole account."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "st": "", "se": "2099-01-01T00:00:00Z", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    signed = "\n".join([AZURE_ACCOUNT, *fields.values(), ""])
    fields["sig"] = base64.b64encode(hmac.digest(base64.b64decode(AZURE_KEY), signed.encode(), "sha256"))
    return urlencode({name: value for name, value in fields.items() if value})


@contextlib.contextmanager
def azure():
    socket.create_server(("127.0.0.1", AZURE_PORT)).close()  # fails if the port is another program's
    command = [BUILD / "azurite" / "node_modules" / ".bin" / "azurite-blob", "--disableTelemetry", "--silent"]
    command += ["--blobHost", "127.0.0.1", "--blobPort", str(AZURE_PORT), "--inMemoryPersistence", "--loose"]
    with tempfile.TemporaryDirectory() as directory, serving(command, lambda: listening(AZURE_PORT), cwd=directory):
        assert send(AZURE_PORT, "PUT", f"/{AZURE_ACCOUNT}/{BUCKET}?restype=container&{azure_signature()}")[0] == 201
        options = {
            "azure.endpoint": f"http://127.0.0.1:{AZURE_PORT}/{AZURE_ACCOUNT}",
            "azure.account-name": AZURE_ACCOUNT,
            "fs.azure.account.key": AZURE_KEY,
        }
        java = {
            "wasb.impl": "org.apache.hadoop.fs.azure.NativeAzureFileSystem",
            "azure.storage.emulator.account.name": "emulator",
        }
        yield Store(f"wasb://{BUCKET}@emulator", options, {"java": hadoop("fs", java)})


@contextlib.contextmanager
def hdfs():
    with tempfile.TemporaryDirectory() as directory, JavaServer(BUILD / "hdfs", "HdfsServer", directory) as server:
        yield Store(server.uri, {}, {"java": {}})
