"""The Python surface: arguments, results, pickling and the documented examples."""

import dataclasses
import doctest
import gc
import inspect
import pickle
import re
import sys
import threading
from datetime import datetime, timedelta, timezone
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import paimonidx as pi

ORDERS = {"id": [1, 2, 3], "status": ["new", "paid", "new"]}


@pytest.fixture
def t(tmp_path, monkeypatch):
    """The table of the docstrings' examples."""
    monkeypatch.chdir(tmp_path)
    table = pi.create_table("warehouse/shop.db/orders", ORDERS)
    table.append(ORDERS)
    table.build_index("id")
    return table


def docstrings():
    modules = [module for name, module in sys.modules.items() if re.fullmatch(r"paimonidx\._[a-z_.]+", name)]
    return [test for module in modules for test in doctest.DocTestFinder().find(module) if test.examples]


@pytest.mark.parametrize("example", docstrings(), ids=lambda example: example.name)
def test_docstring(example, t):
    example.globs.update(pi=pi, pa=pa, pl=pl, duckdb=duckdb, t=t)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_package_docstring(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(pi) == (0, 6)


def test_everything_public_has_a_docstring():
    public = {name: getattr(pi, name) for name in pi.__all__}
    for kind in (pi.Table, pi.Scan, pi.Split):
        public |= {f"{kind.__name__}.{name}": getattr(kind, name) for name in dir(kind) if not name.startswith("_")}
    assert [name for name, member in public.items() if not inspect.getdoc(member)] == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: pi.open_table(7), "path must be a string or a Path, not int"),
        (lambda t: pi.open_table(""), "path"),
        (lambda t: pi.open_table(t.path + "\0x"), "NUL"),
        (lambda t: pi.open_table(t.path, snapshot=-1), "snapshot must be at least 1"),
        (lambda t: pi.open_table(t.path, snapshot=0), "snapshot must be at least 1"),
        (lambda t: pi.open_table(t.path, snapshot=2**64 + 1), "at most"),
        (lambda t: pi.open_table(t.path, snapshot="1"), "an integer"),
        (lambda t: pi.open_table(t.path, tag=""), "tag must not be empty"),
        (lambda t: pi.open_table(t.path, as_of="yesterday"), "a datetime"),
        (lambda t: pi.open_table(t.path, options=["a"]), "a dict"),
        (lambda t: pi.open_table(t.path, options={"a": None}), r"options\['a'\]"),
        (lambda t: pi.create_table("other", 7), "schema must be"),
        (lambda t: pi.create_table("other", {"a": "integer!"}), "integer!"),
        (lambda t: pi.create_table("other", {"a\0b": "int64"}), "NUL"),
        (lambda t: pi.set_cache_limit(-1), "at least 0"),
        (lambda t: t.scan(7), "filter must be a string"),
        (lambda t: t.scan("id = 1\0 AND id = 2"), "NUL"),
        (lambda t: t.scan("status = '\ud800'"), "Unicode"),
        (lambda t: t.scan(limit=-1), "limit must be at least 0"),
        (lambda t: t.scan(limit=1.5), "an integer"),
        (lambda t: t.scan(limit=True), "an integer"),
        (lambda t: t.scan(columns=[1]), "each name in columns"),
        (lambda t: t.scan(use_index="no"), "True or False"),
        (lambda t: t.scan("id = $a", params=[1]), "params must be a dict"),
        (lambda t: t.scan("id = $a", params={"a": object()}), "'a'"),
        (lambda t: t.append(None), "data must be"),
        (lambda t: t.append("orders.csv"), "data must be"),
        (lambda t: t.append(ORDERS, mode="replace"), "replace"),
        (lambda t: t.delete(None), "needs either a filter"),
        (lambda t: t.delete(""), "TRUE"),
        (lambda t: t.update({}, "TRUE"), "at least one column"),
        (lambda t: t.build_index("id", partitions="day=1"), "must be a dict"),
        (lambda t: t.build_index("id", progress="yes"), "progress must be"),
        (lambda t: t.changes(-1), "at least 0"),
        (lambda t: t.expire_snapshots(keep=0), "keep must be at least 1"),
        (lambda t: t.expire_snapshots(older_than=5), "a datetime or a timedelta"),
        (lambda t: t.remove_orphans(older_than=timedelta(hours=-1)), "negative"),
    ],
)
def test_bad_argument(t, call, message):
    with pytest.raises(pi.InvalidInputError, match=message):
        call(t)
    assert t.snapshot_id == 2


def test_errors_have_their_own_classes(t):
    with pytest.raises(pi.NotFoundError, match="nowhere"):
        pi.open_table("nowhere")
    with pytest.raises(pi.AlreadyExistsError):
        pi.create_table(t.path, ORDERS)


@pytest.mark.parametrize("read", [pi.Scan.to_arrow, lambda scan: scan.to_reader().read_all()])
def test_an_error_keeps_its_class_through_a_stream(tmp_path, t, read):
    source = pi.create_table(tmp_path / "source", ORDERS)
    source.append(ORDERS)
    (file,) = (tmp_path / "source").rglob("*.parquet")
    file.write_bytes(bytes(file.stat().st_size))
    damaged = pi.open_table(source.path)
    with pytest.raises(pi.CorruptError, match=file.name):
        read(damaged.scan())
    with pytest.raises(pi.CorruptError, match=file.name):
        t.append(damaged.scan())
    with pytest.raises(OSError, match=file.name):
        pa.table(damaged.scan())


def test_an_empty_table(tmp_path):
    t = pi.create_table(tmp_path / "t", {"id": pa.int32()}, options={"a.flag": True, "a.count": 3})
    assert t.schema == pa.schema({"id": pa.int32()})
    assert (t.options["a.flag"], t.options["a.count"]) == ("true", "3")
    assert (t.snapshots(), t.indexes(), t.tags(), t.partition_by, t.primary_key) == ([], [], {}, [], [])
    scan = t.scan()
    assert scan.to_arrow() == t.schema.empty_table()
    assert {t.snapshot_id, scan.plan().snapshot_id, scan.explain().snapshot_id, t.append([]).snapshot_id} == {None}


def test_results(t):
    result = t.upsert({"id": [3, 4], "status": ["sent", "new"]}, on="id", strategy="patch")
    assert repr(result) == "UpsertResult(inserted=1, updated=1, strategy='patch', snapshot_id=3)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.inserted = 0
    assert t.upsert({"id": [4, 5], "status": ["lost", "new"]}, on="id", update=[]).inserted == 1
    assert t.scan("status = 'lost'").count() == 0
    assert [(index.columns, index.rows) for index in t.indexes()] == [(["id"], 5)]
    assert [snapshot.id for snapshot in t.snapshots()] == [1, 2, 3, 4]
    plan = t.scan("id = 2").explain()
    assert str(plan) == repr(plan) == plan.text
    assert plan.rows_read is None and t.scan("id = 2").explain(analyze=True).rows_returned == 1


def test_a_scan_feeds_every_library(t):
    scan = t.scan(order_by="id", limit=np.int64(3))
    assert scan.to_pandas().to_dict("list") == ORDERS
    assert scan.to_polars().to_dict(as_series=False) == ORDERS
    assert pl.DataFrame(scan).to_dict(as_series=False) == ORDERS
    assert pa.table(scan).to_pydict() == ORDERS
    assert duckdb.sql("SELECT sum(id) FROM scan").fetchall() == [(6,)]
    assert t.scan(limit=0).to_arrow().num_rows == t.lookup([]).num_rows == 0
    assert t.scan(columns=[]).to_arrow().shape == (3, 0)


def test_times(t):
    first = t.snapshots()[0]
    assert abs(first.time - datetime.now(timezone.utc)) < timedelta(hours=1)
    naive = first.time.astimezone().replace(tzinfo=None)
    for moment in (first.time_millis, first.time, naive):
        assert pi.open_table(t.path, as_of=moment).scan().count() == 3
    for moment in (0, first.time - timedelta(milliseconds=1)):
        with pytest.raises(pi.NotFoundError):
            pi.open_table(t.path, as_of=moment)


def test_upkeep(t):
    t.append({"id": [4]})
    assert t.restore(2).snapshot_id == 4 and t.scan().count() == 3
    t.rename_column("status", "state")
    assert t.schema.names == ["id", "state"]
    t.drop_column("state")
    assert t.schema.names == ["id"]
    assert t.expire_snapshots(keep=1, older_than=timedelta(days=1)).snapshots == 0
    assert t.expire_snapshots(keep=1).snapshots == 3
    stray = Path(t.path, "bucket-0", "data-stray-0.parquet")
    stray.write_bytes(b"abc")
    assert t.remove_orphans() == pi.OrphanResult([], 0)
    soon = datetime.now() + timedelta(minutes=1)
    assert t.remove_orphans(older_than=soon, dry_run=True) == pi.OrphanResult([str(stray)], 3)
    assert stray.exists()


def test_partitions(tmp_path):
    rows = {"day": [1, 1, 2, 2], "shop": ["a", "b", "a", "b"], "id": [1, 2, 3, 4]}
    t = pi.create_table(tmp_path / "t", rows, partition_by=["day", "shop"])
    t.append(rows)
    assert t.build_index("id", partitions=[]).rows == 0
    assert t.build_index("id", partitions=[{"day": 1}, {"day": 2, "shop": "b"}]).rows == 3


def test_pickling(t, monkeypatch):
    secrets = "s3.secret-key fs.s3a.encryption.key fs.oss.accessKeySecret fs.azure.sas.c.a gcs.credentials-json"
    storage = dict.fromkeys(secrets.split(), "hunter2") | {"s3.region": "moon-1", "aws_sse_kms_key_id": "alias/lake"}
    pinned = pi.open_table("warehouse/shop.db/orders", snapshot=1, storage_options=storage)
    t.append(ORDERS)
    monkeypatch.chdir("/")
    assert pickle.loads(pickle.dumps(pinned)).scan().count() == 3
    assert pickle.loads(pickle.dumps(t)).scan().count() == 6
    plan = pinned.scan().plan()
    pickled = pickle.dumps(plan)
    assert b"hunter2" not in pickled and b"moon-1" in pickled and b"alias/lake" in pickled
    assert "hunter2" not in repr([pinned, pinned.scan(), plan, plan.splits])
    assert pa.concat_tables(split.to_arrow() for split in pickle.loads(pickled).splits).to_pydict() == ORDERS


def test_progress(t, capsys):
    def refuse(done, total):
        raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        t.build_index("status", progress=refuse)
    assert t.snapshot_id == 2
    calls = []
    t.build_index("status", progress=lambda done, total: calls.append((done, total, threading.get_ident())))
    assert calls[-1][0] == calls[-1][1] > 0 and {call[2] for call in calls} == {threading.get_ident()}
    t.build_index(["id", "status"], progress=True)
    assert capsys.readouterr().err.endswith("100%\n")


def test_nothing_is_left_behind(t):
    gc.collect()
    before = pi.live_handles(), pi.live_bytes()
    with pi.open_table(t.path) as table:
        scan = table.scan("id > $least", params={"least": 0})
    with pytest.raises(pi.InvalidInputError, match="closed"):
        table.scan()
    started = scan.to_reader()
    kept = [started.read_next_batch(), scan.to_reader(), scan.__arrow_c_stream__(), scan.plan(), scan.explain()]
    column = scan.to_arrow()["status"]
    del scan, started, kept
    assert pi.live_handles() == before[0] and pi.live_bytes() > before[1]
    assert column.to_pylist() == ORDERS["status"]
    del column
    assert (pi.live_handles(), pi.live_bytes()) == before
