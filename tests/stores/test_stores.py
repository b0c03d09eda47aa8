"""The store contract and the main job on each emulator, with the peers on the same tables."""

import json
import os
import pickle
import subprocess
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create, rows, shuffled

from .conftest import KINDS, on
from .emulators import AZURE_KEY, BUCKET, azure_signature

TABLE = "db.db/t"
# The peers take their schemas from local files, so rows for them need their types.
SCHEMA = pa.schema([("id", pa.int64()), ("v", pa.string())])


def data(ids, v):
    return pa.table({"id": list(ids), "v": [v] * len(ids)}, SCHEMA)


def append(peer, table):
    peer.call("append", TABLE, data=table, options={})


@on(*KINDS)
def test_contract(store):
    place = json.dumps({"Location": store.root, "Options": store.options})
    command = [
        "go",
        "test",
        "-count=1",
        "-tags=emulators",
        "-run=Emulator",
        "-v",
        "./core/internal/base/storage/locate",
    ]
    environment = os.environ | {"PAIMONIDX_TEST_STORE": place}
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "--- PASS: TestEmulator/publish" in done.stdout, done.stdout + done.stderr


@on(*KINDS)
@pytest.mark.parametrize("primary_key", [None, "id"])
def test_the_main_job(store, peer_on, primary_key):
    path, expected = f"{store.root}/{TABLE}", dict.fromkeys(range(20_000), "a")
    options = {"bucket": "2"} if primary_key else {}
    t = create(
        path, data(shuffled(20_000), "a"), primary_key=primary_key, options=options, storage_options=store.options
    )
    t.build_index("v" if primary_key else "id")
    assert rows(t.scan("id = 7")) == [(7, "a")]
    for v, ids in {"b": [7, 8, 20_000], "c": [8, 20_001]}.items():
        t.upsert(data(ids, v), on="id")
        expected |= dict.fromkeys(ids, v)
    t.compact(full=True)
    assert t.expire_snapshots(keep=1).files > 0

    t = pi.open_table(path, storage_options=store.options)
    assert (len(t.snapshots()), t.verify().problems) == (1, [])
    assert rows(t.scan("id IN (7, 8, 9)")) == [(7, "b"), (8, "c"), (9, "a")]
    assert rows(t.scan("v = 'c'")) == [(20_001, "c"), (8, "c")]
    for name in store.peers:
        assert rows(peer_on(name).read(TABLE)) == rows(t) == sorted(expected.items(), key=repr), name
    append(peer_on("java"), data([-1], "java"))
    assert rows(t.scan("id = -1")) == [(-1, "java")]


@on(*KINDS)
def test_a_partitioned_table_of_javas_through_a_catalog(store, peer_on):
    java, odd = peer_on("java"), "a b+%é=&"
    java.create(TABLE, SCHEMA, partition_by=["v"], primary_key=["id", "v"], options={"bucket": "1"})
    append(java, data([1, 2], odd))
    catalog = pi.open_catalog({"warehouse": store.root} | store.options | store.peers["java"])
    assert (catalog.list_databases(), catalog.list_tables("db")) == (["db"], ["t"])
    t = catalog.open_table("db.t")
    t.upsert(data([2, 3], odd))
    assert rows(java.read(TABLE)) == rows(t) == [(1, odd), (2, odd), (3, odd)]
    catalog.drop_table("db.t")
    catalog.create_database("empty")
    assert (catalog.list_databases(), catalog.list_tables("db")) == (["db", "empty"], [])
    catalog.drop_database("db")
    assert catalog.list_databases() == ["empty"]


@on(*KINDS)
def test_racing_writers_lose_no_commit(store):
    path, options = f"{store.root}/{TABLE}", {"commit.max-retries": 200}
    pi.create_table(path, SCHEMA, options=options, storage_options=store.options)

    def write(writer):
        t = pi.open_table(path, storage_options=store.options)
        return [t.append(data([10 * writer + n], "a")).snapshot_id for n in range(4)]

    with ThreadPoolExecutor(4) as pool:
        ids = [snapshot for snapshots in pool.map(write, range(4)) for snapshot in snapshots]
    assert len(set(ids)) == 16
    assert len(set(rows(pi.open_table(path, storage_options=store.options)))) == 16


@on("gs", "azure")
def test_a_missing_bucket(store):
    path = f"{store.root}/{TABLE}".replace(BUCKET, "absent")
    for call in (pi.open_table, lambda path, **more: pi.create_table(path, SCHEMA, **more)):
        with pytest.raises(pi.StorageError, match=r'the bucket "absent.*" does not exist'):
            call(path, storage_options=store.options)


@on("azure")
@pytest.mark.parametrize("option", ["fs.azure.account.key", "fs.azure.sas.fixed.token"])
def test_azure_credentials_never_show(store, option):
    path, address = f"{store.root}/{TABLE}", {k: v for k, v in store.options.items() if v != AZURE_KEY}
    value = AZURE_KEY if "key" in option else azure_signature()
    secret = value.rpartition("sig=")[2][4:]
    t = create(path, data([1], "a"), ["id"], storage_options=address | {option: value})
    (split,) = t.scan().plan().splits
    assert secret not in repr([t, t.options, split, split.data, pickle.dumps([split, t.plan_index("v").tasks])])

    arrived = pickle.loads(pickle.dumps(split))
    with pytest.raises(pi.StorageError, match="no usable Azure credentials"):
        arrived.to_arrow()
    assert rows(arrived.with_storage_options(address | {option: value})) == [(1, "a")]
    wrong = value.removesuffix(secret)[:-4] + "AAAA" + secret
    with pytest.raises(pi.StorageError, match="access is denied") as caught:
        pi.open_table(path, storage_options=address | {option: wrong})
    assert secret not in "".join(traceback.format_exception(caught.value))


@on("hdfs")
def test_java_and_we_commit_to_hdfs_at_once_without_a_lock(store, peer_on):
    options = {"commit.max-retries": 200, "commit.max-retry-wait": "50 ms", "write-only": "true"}
    t, java = pi.create_table(f"{store.root}/{TABLE}", SCHEMA, options=options), peer_on("java")
    rounds, seconds = 12, 0
    with ThreadPoolExecutor(1) as pool:
        for n in range(rounds):
            start, theirs = time.monotonic(), pool.submit(append, java, data([n], "java"))
            time.sleep(seconds * n / rounds / 2)  # each round meets Java's commit at a later step
            t.append(data([n], "ours"))
            theirs.result()
            seconds = time.monotonic() - start
    expected = [(n, writer) for n in range(rounds) for writer in ("java", "ours")]
    assert rows(java.read(TABLE)) == rows(t) == sorted(expected, key=repr)


@on("hdfs")
def test_hdfs_renames_a_table(store):
    catalog = pi.open_catalog({"warehouse": store.root})
    catalog.create_database("db")
    catalog.create_table("db.t", SCHEMA).append(data([1], "a"))
    catalog.create_table("db.taken", SCHEMA)
    with pytest.raises(pi.AlreadyExistsError):
        catalog.rename_table("db.t", "db.taken")
    catalog.rename_table("db.t", "db.u")
    assert (catalog.list_tables("db"), rows(catalog.open_table("db.u"))) == (["taken", "u"], [(1, "a")])


@on("hdfs")
def test_hdfs_by_a_name_service_and_as_another_user(store):
    address, _, directory = store.root.removeprefix("hdfs://").partition("/")
    create(f"{store.root}/{TABLE}", data([1], "a"))
    options = {"dfs.nameservices": "lake", "dfs.namenode.rpc-address.lake": address, "hadoop_user_name": "guest"}
    t = pi.open_table(f"hdfs://lake/{directory}/{TABLE}", storage_options=options)
    assert rows(t) == [(1, "a")]
    with pytest.raises(pi.StorageError, match="access is denied") as caught:
        t.append(data([2], "a"))
    assert caught.value.committed is False


@on("hdfs")
def test_erasure_coding_is_refused(store):
    striped = store.root.rpartition("/")[0] + "/striped"
    for call in (lambda: pi.open_table(f"{striped}/old"), lambda: pi.create_table(f"{striped}/new", SCHEMA)):
        with pytest.raises(pi.UnsupportedError, match="erasure-coded"):
            call()
