"""What is particular to the REST catalog, against Paimon's own test server."""

import json
import threading

import pytest

import paimonidx as pi

from . import launch
from .conftest import SCHEMA, Place, bearer, pairs, rows
from .gateway import Gateway, reply


@pytest.fixture
def gateway(servers):
    with Gateway(servers.rest().uri) as gateway:
        yield gateway


@pytest.fixture
def place(gateway, servers):
    return Place("rest", bearer(gateway.uri), servers.directory("rest"))


@pytest.fixture
def t(place):
    table = place.catalog.create_table(place.name, SCHEMA)
    table.append(rows([1]))
    return table


def after(answer):
    return lambda relay: (relay(), answer)[1]


FAULTS = {
    "429": lambda relay: reply(429),
    "500 before": lambda relay: reply(500),
    "503 before": lambda relay: reply(503),
    "lost request": lambda relay: None,
    "500 after": after(reply(500)),
    "503 after": after(reply(503, {"code": 400})),
    "lost reply": after(None),
    "garbled reply": after(reply(200, "<html>")),
    "sent twice": lambda relay: (relay(), relay())[1],
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rival", [None, "before", "after"])
def test_a_commit_lands_exactly_once(t, place, gateway, servers, fault, rival):
    other = pi.open_catalog(bearer(servers.rest().uri)).open_table(place.name)

    def rule(relay):
        if rival == "before":
            other.append(rows([3]))
        answer = FAULTS[fault](relay)
        if rival == "after":
            other.append(rows([3]))
        return answer

    gateway.on("/commit", rule)
    t.append(rows([2]))
    assert not gateway.rules
    assert pairs(other.scan().to_arrow()) == pairs(rows([1, 2, 3] if rival else [1, 2]))
    assert other.verify().problems == []


@pytest.mark.parametrize("applied", [False, True])
def test_an_outcome_that_stays_unknown_keeps_its_files(t, gateway, applied):
    gateway.on("/commit", after(None) if applied else lambda relay: None)
    gateway.on("/commit", lambda relay: reply(403), times=2)
    with pytest.raises(pi.StorageError, match="may or may not be committed") as caught:
        t.append(rows([2]))
    assert caught.value.committed is None
    assert pairs(t.scan().to_arrow()) == pairs(rows([1, 2] if applied else [1]))


def test_a_refused_commit_leaves_nothing(t, place, gateway):
    before = set(place.path.rglob("*.*"))
    gateway.on("/commit", lambda relay: reply(403, {"message": f"no writing with {launch.TOKEN}"}))
    with pytest.raises(pi.StorageError, match=r"denies access.*no writing with \*\*\*") as caught:
        t.append(rows([2]))
    assert (caught.value.committed, set(place.path.rglob("*.*"))) == (False, before)


def test_a_lost_schema_change_is_not_sent_again(t, gateway):
    def lose_the_post(relay):
        answer = relay()
        if gateway.requests[-1].method == "POST":
            return None
        gateway.on("/tables/t", lose_the_post)
        return answer

    gateway.on("/tables/t", lose_the_post)
    with pytest.raises(pi.StorageError, match="may or may not") as caught:
        t.add_columns({"more": "int8"})
    assert (caught.value.committed, t.schema.names) == (None, ["id", "v", "more"])


def test_a_warm_lookup_is_one_request(t, gateway):
    t.build_index("id")
    t.scan("id = 1").to_arrow()
    gateway.requests.clear()
    assert t.lookup({"id": [1]}).num_rows == 1
    assert [request.path.rpartition("/")[2] for request in gateway.requests] == ["snapshot"]


def test_the_server_knows_the_newest_snapshot(t, place):
    pi.open_table(place.path).append(rows([2]))
    assert (t.scan().count(), len(t.snapshots())) == (1, 1)
    with pytest.raises(pi.NotFoundError):
        place.catalog.open_table(place.name, snapshot=2)


def test_an_id_comes_back_with_other_rows(t, place, peer_in):
    t.build_index("id")
    t.upsert(rows([1, 2], "undone"), on="id")
    assert pairs(t.scan("id = 1").to_arrow()) == [(1, "undone")]
    java, undone = peer_in(place), t.snapshot_id
    java.call("rollback", place.path, snapshot=undone - 1, options={})
    java.append(place.path, rows([2], "again"))
    assert (t.snapshot_id, pairs(t.scan("id <= 2").to_arrow())) == (undone, [(1, "a"), (2, "again")])
    assert t.upsert(rows([2], "last"), on="id").updated == 1


def test_a_table_that_is_made_again(t, place):
    assert t.scan().count() == 1
    place.catalog.drop_table(place.name)
    with pytest.raises(pi.NotFoundError, match="no table"):
        t.scan()
    place.catalog.create_table(place.name, {"other": "int8"}).append({"other": [7, 8]})
    assert t.scan().to_arrow().to_pydict() == {"other": [7, 8]}


def test_paging(place, gateway):
    gateway.on("/tables", lambda relay: reply(200, {"tables": ["b"], "nextPageToken": "a b&c"}))
    gateway.on("/tables", lambda relay: reply(200, {"tables": ["a"], "nextPageToken": "last"}))
    assert place.catalog.list_tables(place.database) == ["a", "b"]
    assert [request.path.partition("&")[2] for request in gateway.requests[-2:]] == [
        "pageToken=a+b%26c",
        "pageToken=last",
    ]


def test_the_handshake_merges_options(place, gateway):
    defaults = {"prefix": "p", "header.A": "server", "header.B": "server", "table-default.d": "1"}
    config = {"defaults": defaults, "overrides": {"header.C": "server", "header.D": None, "uri": "http://127.0.0.1:1"}}
    gateway.on("/config", lambda relay: reply(200, config))
    catalog = place.open({"header.B": "client", "header.C": "client", "header.D": "client"})
    assert catalog.create_table(place.name, SCHEMA).options["d"] == "1"
    assert [gateway.requests[-1].headers.get(name) for name in "ABCD"] == ["server", "client", "server", None]


def test_query_auth(place, gateway, servers):
    t = place.catalog.create_table(place.name, SCHEMA, options={"query-auth.enabled": "true"})
    t.append(rows([1]))
    assert t.scan().plan().splits[0].to_arrow().num_rows == 1
    with pytest.raises(pi.UnsupportedError, match="through its REST catalog"):
        pi.open_table(place.path)
    reads = [t.scan, lambda: t.lookup({"id": [1]}), lambda: t.upsert(rows([1]), on="id"), t.verify]
    for demand in ({"filter": ["{}"]}, {"columnMasking": {"v": "{}"}}):
        for read in reads:
            gateway.on("/auth", lambda relay, demand=demand: reply(200, demand))
            with pytest.raises(pi.UnsupportedError, match="row filters or column masks"):
                read()
    servers.rest().tell(f"columns {place.name} id")
    assert t.scan(columns=["id"]).count() == 1
    with pytest.raises(pi.StorageError, match="denies access"):
        t.scan("v = 'a'", columns=["id"])


def test_bad_input(t, place, gateway, servers):
    with pytest.raises(pi.StorageError, match=r"does not accept the credentials.*option token") as caught:
        place.open({"token": "wrong-s3cr3t"})
    assert "s3cr3t" not in str(caught.value)
    with pytest.raises(pi.NotFoundError, match="uri and warehouse"):
        place.open({"warehouse": "other"})
    with Gateway(servers.rest().uri) as elsewhere:
        gateway.on("/config", lambda relay: reply(307, Location=f"{elsewhere.uri}/v1/config?warehouse=wh"))
        with pytest.raises(pi.StorageError, match="redirects"):
            place.open()
        assert elsewhere.requests == []
    gateway.on("/snapshot", lambda relay: threading.Event().wait(1))
    with pytest.raises(pi.StorageError, match="does not answer"):
        place.open({"paimonidx.catalog.timeout": "500 ms"}).open_table(place.name)
    servers.rest().tell(f"deny {place.name}")
    with pytest.raises(pi.StorageError, match=r"denies access.*administrator"):
        place.catalog.open_table(place.name)


@pytest.mark.parametrize("algorithm", ["default", "openapi"])
@pytest.mark.parametrize("source", ["options", "file", "ecs"])
def test_dlf(place, gateway, tmp_path, algorithm, source):
    keys = {"AccessKeyId": "ak", "AccessKeySecret": launch.DLF_SECRET, "Expiration": "2100-01-01T00:00:00Z"}
    options = {"token.provider": "dlf", "dlf.region": "cn-hangzhou", "dlf.signing-algorithm": algorithm}
    given = {"dlf.access-key-id": "ak", "dlf.access-key-secret": launch.DLF_SECRET}
    if source == "file":
        (tmp_path / "keys").write_text(json.dumps(keys))
        given = {"dlf.token-path": str(tmp_path / "keys")}
    elif source == "ecs":
        gateway.on("/mock-ecs/", lambda relay: (200, [], b"role\n"))
        gateway.on("/mock-ecs/role", lambda relay: reply(200, keys))
        given = {"dlf.token-loader": "ecs", "dlf.token-ecs-metadata-url": f"{gateway.uri}/mock-ecs/"}
    catalog = place.open(options | given)
    catalog.create_table(f"{place.database}.a b", SCHEMA).append(rows([1]))
    assert catalog.list_tables(place.database) == ["a b"]
    with pytest.raises(pi.StorageError, match="does not accept the credentials"):
        place.open(options | {"dlf.access-key-id": "ak", "dlf.access-key-secret": "wrong"})


@pytest.mark.parametrize("kind", ["views", "functions"])
def test_a_database_is_not_dropped_with_what_is_no_table(place, gateway, kind):
    gateway.on(f"/{kind}", lambda relay: reply(200, {kind: ["precious"]}))
    with pytest.raises(pi.InvalidInputError, match='holds "precious"'):
        place.catalog.drop_database(place.database)
    gateway.on(f"/{kind}", lambda relay: reply(501))
    place.catalog.drop_database(place.database)
    assert place.database not in place.catalog.list_databases()


def test_a_tag_gets_the_tables_lifetime(t, place, gateway):
    t.set_options({"tag.default-time-retained": "2 d"})
    t.create_tag("v1")
    (sent,) = (request for request in gateway.requests if request.path.endswith("/tags"))
    assert json.loads(sent.body)["timeRetained"] == "172800000 ms"
    assert json.loads((place.path / "tag" / "tag-v1").read_text())["tagTimeRetained"] == 2 * 86400
