"""Credentials and endpoints: right ones under every name, wrong ones, and secrets that never show."""

import os
import pickle
import traceback

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create, files, rows, unchanged
from s3_server import ACCESS_KEY, SECRET_KEY

TOKEN = "dummy-t0ken"
NAMES = {
    "Paimon": ["s3.endpoint", "s3.access-key", "s3.secret-key", "s3.session.token"],
    "delta-rs": ["AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    "Polars": ["aws_endpoint_url", "aws_access_key_id", "aws_secret_access_key", "aws_session_token"],
    "pypaimon": ["fs.s3.endpoint", "fs.s3.accessKeyId", "fs.s3.accessKeySecret", "fs.s3.securityToken"],
}


def options(proxy, names="Paimon", access_key=ACCESS_KEY):
    return dict(zip(NAMES[names], [proxy.options["endpoint_url"], access_key, SECRET_KEY, TOKEN], strict=True))


def shows_a_secret(shown):
    shown = shown if isinstance(shown, bytes) else str(shown).encode()
    return SECRET_KEY.encode() in shown or TOKEN.encode() in shown


def fails(message, call):
    with pytest.raises(pi.StorageError, match=message) as caught:
        call()
    assert not shows_a_secret(traceback.format_exception(caught.value))


@pytest.mark.parametrize("names", NAMES)
def test_options_beat_the_environment_and_their_secrets_never_show(path, proxy, names, monkeypatch, capfd):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-wrong")
    t = create(path, {"id": [1, 2], "v": [3, 4]}, ["id"], storage_options=options(proxy, names))
    scan, build = t.scan("id = 2", deferred=True), t.plan_index("v")
    (split,), (task,) = scan.plan().splits, build.tasks
    assert rows(split) == [(2, 4)]

    shown = [t, scan, scan.plan(), scan.explain(analyze=True), split, build, task, t.options, t.indexes()]
    stored = [file.read_bytes() for file in files(path)]
    sent = [split.data, build.text, task.text, build.write(task.to_arrow()), pickle.dumps([split, build, task])]
    assert not any(map(shows_a_secret, [*shown, *map(repr, shown), *stored, *sent, capfd.readouterr()]))

    arrived = pickle.loads(pickle.dumps(split))
    fails("check the credentials", arrived.to_arrow)
    assert rows(arrived.with_storage_options(options(proxy, names))) == [(2, 4)]


def test_wrong_credentials_are_not_tried_again(path, proxy):
    create(path, {"id": [1]})
    wrong, proxy.requests = options(proxy, access_key="dummy-wrong"), []
    with unchanged(path):
        fails("access is denied; check the credentials", lambda: pi.open_table(path, storage_options=wrong))
        fails("access is denied", lambda: pi.create_table(path / "t", {"id": pa.int64()}, storage_options=wrong))
    assert len(proxy.requests) == len({request.target for request in proxy.requests})


def test_a_missing_bucket(proxy):
    location, message = "s3://absent/db.db/t", 'the bucket "absent" does not exist'
    fails(message, lambda: pi.open_table(location))
    fails(message, lambda: pi.create_table(location, {"id": pa.int64()}))
    fails(message, lambda: pi.list_tables("s3://absent"))


def test_a_missing_table(path):
    with pytest.raises(pi.NotFoundError, match=f"no Paimon table at {os.fspath(path)}"):
        pi.open_table(path)


def test_an_endpoint_that_stops(path, proxy):
    t = create(path, {"id": [1]}, storage_options=options(proxy))
    proxy.stop()
    with unchanged(path):
        for call in (t.scan, lambda: t.append({"id": [2]}), lambda: pi.open_table(path)):
            fails(f"{proxy.options['endpoint_url']} is unreachable", call)


def test_a_store_that_keeps_refusing_a_write(path, proxy):
    t = create(path, {"id": [1]}, ["id"], storage_options={"max_retries": 2})
    proxy.fault = lambda request: "503" if request.method == "PUT" and "/manifest/" in request.target else None
    with unchanged(path):
        fails("503 SlowDown", lambda: t.append({"id": [2]}))
