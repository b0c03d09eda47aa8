"""Catalogs' options and names, where no real server is needed. tests/catalogs has the rest."""

import pickle
import socket
import struct
import threading

import pytest

import paimonidx as pi

REST = {"metastore": "rest", "token.provider": "bear", "token": "s3cr3t"}
HIVE = {"metastore": "hive", "warehouse": "wh"}
JDBC = {"metastore": "jdbc", "warehouse": "wh", "jdbc.user": "u", "jdbc.password": "s3cr3t"}


@pytest.fixture
def closed():
    """An address of ours that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize(
    ("options", "uri", "kind", "message"),
    [
        ({}, "", pi.InvalidInputError, "needs the option warehouse"),
        ({"warehouse": "wh"}, "thrift://AT", pi.InvalidInputError, "a uri but no metastore"),
        ({"metastore": "glue"}, "", pi.UnsupportedError, "filesystem, hive, jdbc, rest"),
        ({"warehouse": "wh", "lock.enabled": True}, "", pi.UnsupportedError, "has no lock"),
        (REST, "AT", pi.StorageError, "does not answer.*option uri"),
        (REST, "http://u:s3cr3t@AT", pi.InvalidInputError, "without credentials"),
        (REST | {"token.provider": "bearer"}, "AT", pi.InvalidInputError, "must be bear"),
        (REST | {"token.provider": "dlf"}, "AT", pi.InvalidInputError, "dlf.access-key-id"),
        (HIVE, "thrift://AT", pi.StorageError, "does not answer.*option uri"),
        (HIVE, "AT", pi.InvalidInputError, "thrift://host"),
        (HIVE | {"hive.metastore.sasl.enabled": True}, "thrift://AT", pi.UnsupportedError, "Kerberos"),
        (HIVE | {"security.kerberos.login.keytab": "k"}, "thrift://AT", pi.UnsupportedError, "Kerberos"),
        (HIVE | {"lock-acquire-timeout": "soon"}, "thrift://AT", pi.InvalidInputError, "must be a duration"),
        (JDBC, "jdbc:postgresql://AT/d?password=s3cr3t", pi.StorageError, "does not answer.*option uri"),
        (JDBC, "jdbc:mysql://AT/d?password=s3cr3t", pi.StorageError, "does not answer.*option uri"),
        (JDBC, "jdbc:mysql://u:s3cr3t@AT/d", pi.InvalidInputError, "jdbc.password"),
        (JDBC, "jdbc:mysql://AT/d;password=s3cr3t", pi.InvalidInputError, "jdbc.password"),
        (JDBC, "jdbc:postgresql://AT/d&password=s3cr3t", pi.InvalidInputError, "jdbc.password"),
        (JDBC, "jdbc:sqlite:file", pi.UnsupportedError, "sqlite"),
    ],
)
def test_bad_options(closed, options, uri, kind, message):
    with pytest.raises(kind, match=message) as caught:
        pi.open_catalog(options | {"uri": uri.replace("AT", closed)})
    assert "s3cr3t" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "uri"),
    [(REST, "AT"), (HIVE, "thrift://AT"), (JDBC, "jdbc:postgresql://AT/d"), (JDBC, "jdbc:mysql://AT/d")],
)
def test_a_server_that_stays_silent(options, uri):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = uri.replace("AT", f"127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(pi.StorageError, match=r"does not answer.*option uri"):
            pi.open_catalog(options | {"uri": uri, "paimonidx.catalog.timeout": "100 ms"})


def test_a_metastore_that_asks_for_sasl(tmp_path):
    def refuse():
        with server.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(struct.pack(">BI", 4, 19) + b"Invalid status -128")

    with socket.create_server(("127.0.0.1", 0)) as server:
        uri = f"thrift://127.0.0.1:{server.getsockname()[1]}"
        site = f"<configuration><property><name>hive.metastore.uris</name><value>{uri}</value></property>"
        (tmp_path / "hive-site.xml").write_text(site + "</configuration>")
        threading.Thread(target=refuse, daemon=True).start()
        with pytest.raises(pi.UnsupportedError, match=r"Kerberos.*asks for SASL"):
            pi.open_catalog(HIVE | {"hive-conf-dir": str(tmp_path)})


@pytest.mark.parametrize("name", ["t", "d.", ".t", "d...", "d.a/b", "`..`.t", "`d.t", "d.t$files", "d.`t`x"])
def test_bad_names(tmp_path, name):
    catalog = pi.open_catalog({"warehouse": tmp_path})
    for call in (catalog.open_table, catalog.drop_table, lambda name: catalog.create_table(name, {"id": "int8"})):
        with pytest.raises(pi.InvalidInputError, match="name"):
            call(name)


def test_a_name_with_dots_pickles_from_another_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pi.open_catalog({"warehouse": "wh"}) as catalog:
        catalog.create_database("a.b")
        t = catalog.create_table("`a.b`.c.`d", {"id": "int8"})
    monkeypatch.chdir(tmp_path / "wh")
    copy = pickle.loads(pickle.dumps(t))
    assert (copy.name, copy.path) == ("`a.b`.`c.``d`", str(tmp_path / "wh" / "a.b.db" / "c.`d"))


def test_exist_ok_by_path(path):
    pi.create_table(path, {"id": "int8"}, exist_ok=True).append({"id": [1]})
    t = pi.create_table(path, {"id": "int8"}, exist_ok=True)
    assert (t.name, t.scan().count()) == (None, 1)
