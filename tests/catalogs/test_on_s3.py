"""Catalogs whose warehouse is on moto."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import paimonidx as pi
import s3_server

from .conftest import LOCKING, SCHEMA, bearer, hadoop_s3, pairs, rows

COMMITS = 50


@pytest.fixture
def proxy(servers):
    proxy = s3_server.Proxy(servers.moto())
    yield proxy
    proxy.stop()


def keys_under(servers, place):
    prefix = f"{place.kind}/{place.database}.db/"
    listing = s3_server.send(servers.moto(), "GET", f"/{s3_server.BUCKET}?list-type=2&prefix={prefix}")[2].decode()
    return [piece.partition("</Key>")[0].removeprefix(prefix) for piece in listing.split("<Key>")[1:]]


def test_a_warehouse(servers):
    place = servers.place_on_s3("filesystem")
    assert place.catalog.list_tables(place.database) == []
    place.catalog.create_table(place.name, SCHEMA, partition_by="v").append(rows([1]))
    place.catalog.create_table(place.name + "2", SCHEMA)
    with pytest.raises(pi.UnsupportedError, match="cannot move a directory"):
        place.catalog.rename_table(place.name, f"{place.database}.u")
    place.catalog.drop_table(place.name)
    assert keys_under(servers, place) == ["", "t2/schema/schema-0"]
    place.catalog.drop_table(place.name + "2")
    place.catalog.drop_database(place.database)
    assert keys_under(servers, place) == []


@pytest.mark.parametrize("kind", ["rest", "postgresql"])
def test_a_store_without_conditional_puts(servers, proxy, kind):
    place = servers.place_on_s3(kind)
    proxy.fault = lambda request: "no conditions" if request.conditional else None
    t = place.open(hadoop_s3(proxy.server_port)).create_table(place.name, SCHEMA)
    t.append(rows([1]))
    t.upsert(rows([1, 2], "b"), on="id")
    assert pairs(t.scan().to_arrow()) == [(1, "b"), (2, "b")]
    with pytest.raises(pi.UnsupportedError, match="conditional puts"):
        pi.open_table(t.path, storage_options=proxy.options).append(rows([3]))


@pytest.mark.parametrize("lifetime", [2, 3600], ids=["expired", "revoked"])
def test_rest_vends_credentials_in_the_middle_of_a_scan(servers, proxy, monkeypatch, lifetime):
    place, server = servers.place_on_s3("rest"), servers.rest_on_s3()
    ids = range(60 * 20_000)  # more files than a scan reads ahead
    t = place.catalog.create_table(place.name, {"id": "int64", "part": "int64"}, partition_by="part")
    t.append({"id": ids, "part": [i // 20_000 for i in ids]})

    def vend(key):
        address = f"s3.endpoint={proxy.options['endpoint_url']} s3.region=us-east-1 fs.oss.other=1"
        server.tell(f"token {place.name} {lifetime} {address} s3.access-key={key} s3.secret-key=vended-s3cr3t")
        monkeypatch.setattr(s3_server, "ACCESS_KEY", key)  # the only one that the proxy takes

    def files_read():
        return {request.target for request in proxy.requests if ".parquet" in request.target}

    vend("first")
    options = bearer(server.uri) | {"data-token.enabled": "true"}
    scan = pi.open_catalog(options).open_table(place.name).scan()
    reader = scan.to_reader()
    first = reader.read_next_batch()
    time.sleep(2)
    before = files_read()
    vend("second")
    assert sorted(first["id"].to_pylist() + reader.read_all()["id"].to_pylist()) == list(ids)
    assert 0 < len(before) < len(files_read()), "the credentials did not change in the middle of the scan"

    sent = pickle.dumps(scan.plan().splits[0])
    assert b"s3cr3t" not in sent
    with pytest.raises(pi.InvalidInputError, match="option token"):
        pickle.loads(sent).to_arrow()
    assert pickle.loads(sent).with_storage_options({"token": options["token"]}).to_arrow().num_rows > 0


@pytest.mark.parametrize("kind", ["rest", *LOCKING])
def test_no_commit_is_lost_beside_java(servers, peer_in, kind):
    place = servers.place_on_s3(kind)
    options = {"commit.max-retries": "1000", "commit.max-retry-wait": "200 ms"}
    t = place.catalog.create_table(place.name, SCHEMA, options=options)
    java = peer_in(place)

    def theirs():
        for i in range(COMMITS):
            java.call("append", place.path, data=rows([i], "java"), options={})

    with ThreadPoolExecutor() as pool:
        racing = pool.submit(theirs)
        for i in range(COMMITS):
            # Java is much the slower, so each of ours waits for one of its own.
            while not racing.done() and (t.snapshot_id or 0) < 2 * i:
                time.sleep(0.1)
            time.sleep(i % 10 / 20)
            t.append(rows([i], "ours"))
        racing.result()
    expected = [(i, writer) for i in range(COMMITS) for writer in ("java", "ours")]
    assert pairs(t.scan().to_arrow()) == pairs(java.read(place.path)) == expected
    history = t.snapshots()  # compactions are among them
    assert [snapshot.id for snapshot in history] == list(range(1, len(history) + 1))
    assert sum(snapshot.kind == "APPEND" for snapshot in history) == 2 * COMMITS


@pytest.mark.parametrize("kind", ["filesystem", "postgresql"])
def test_branches(servers, kind):
    place = servers.place_on_s3(kind)
    t = place.catalog.create_table(place.name, SCHEMA)
    t.append(rows([1]))
    t.create_tag("start")
    t.create_branch("b", tag="start")
    t.append(rows([2]))
    place.catalog.open_table(place.name, branch="b").append(rows([3]))
    t.fast_forward("b")
    t.delete_branch("b")
    assert (pairs(t.scan().to_arrow()), t.branches(), t.verify().problems) == (pairs(rows([1, 3])), [], [])
    assert not any("branch" in key for key in keys_under(servers, place))
