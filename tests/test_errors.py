"""Bad input raises its own error, names the cause, and leaves the table as it was."""

import json
import pickle

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create, files, rows, unchanged

SCHEMA = pa.schema(
    [pa.field("id", pa.int32(), nullable=False), ("day", pa.int32()), ("amount", pa.int8()), ("blob", pa.binary())]
)


@pytest.fixture
def table(path):
    data = pa.table({"id": [1, 2], "day": [1, 1], "amount": [1, 2], "blob": [b"", b""]}, SCHEMA)
    return create(path, data, ["id"], partition_by=["day"])


def upsert(data, **arguments):
    return lambda t: t.upsert({"day": [9] * len(next(iter(data.values()))), **data}, **{"on": ["id"], **arguments})


INVALID = {
    'did you mean "amount"': lambda t: t.scan("amont = 1"),
    'unknown column "amuont"': lambda t: t.scan(columns=["amuont"]),
    r"(?s)id = = 1.*\^": lambda t: t.scan("id = = 1"),
    "named twice": lambda t: t.scan(columns=["id", "id"]),
    "search mode": lambda t: t.scan(search_mode="quick"),
    "amount.*row 1.*300": lambda t: t.append({"id": [3, 4], "amount": [1, 300]}),
    "id.*NULL": lambda t: t.append({"id": [3, None]}),
    '"id" is NOT NULL': lambda t: t.append({"amount": [1]}),
    'unknown column "extra"': upsert({"id": [3], "extra": [1]}),
    'key column "id"': upsert({"amount": [1]}),
    'partition column "day"': lambda t: t.upsert({"id": [1]}, on=["id"]),
    "needs its key columns": upsert({"id": [1]}, on=None),
    '"amount", which is to be updated': upsert({"id": [1]}, update=["amount"]),
    "amount.*1.5": upsert({"id": [1], "amount": [1.5]}),
    r"duplicate key \(id = 7, day = 9\) in rows 1 and 3": upsert({"id": [6, 7, 8, 7]}, duplicates="error"),
    "unknown strategy": upsert({"id": [1]}, strategy="merge"),
    "cannot be updated": lambda t: t.update({"day": 2}, "id = 1"),
    "use TRUE": lambda t: t.delete(" "),
    '"blob" has type BYTES': lambda t: t.build_index(["blob"]),
    "one column": lambda t: t.build_index(["id", "amount"], kind="bitmap"),
    "not a partition column": lambda t: t.build_index(["amount"], partitions=[{"id": 1}]),
    "records-per-range": lambda t: t.build_index(["amount"], options={"sorted-index.records-per-range": 0}),
    "pinned to snapshot 1": lambda t: pi.open_table(t.path, snapshot=1).append({"id": [3]}),
    "only one of": lambda t: pi.open_table(t.path, snapshot=1, tag="x"),
}


@pytest.mark.parametrize("message", INVALID)
def test_invalid_input(table, path, message):
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=message):
        INVALID[message](table)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (pi.NotFoundError, "no Paimon table", lambda t: pi.open_table(t.path + "x")),
        (pi.NotFoundError, "99", lambda t: pi.open_table(t.path, snapshot=99)),
        (pi.NotFoundError, "gone", lambda t: pi.open_table(t.path, tag="gone")),
        (pi.NotFoundError, "gone", lambda t: pi.open_table(t.path, branch="gone")),
        (pi.NotFoundError, r"btree\(amount\)", lambda t: t.drop_index(["amount"])),
        (pi.AlreadyExistsError, "already exists", lambda t: pi.create_table(t.path, SCHEMA)),
        (pi.UnsupportedError, "ivf-pq", lambda t: t.build_index(["id"], kind="ivf-pq")),
    ],
)
def test_other_errors(table, path, error, message, call):
    with unchanged(path), pytest.raises(error, match=message):
        call(table)


@pytest.mark.parametrize("write", ["append", "upsert"])
@pytest.mark.parametrize("partition_by", [None, ["day"]])
def test_a_source_that_fails_half_way_leaves_nothing(path, write, partition_by):
    batch = pa.record_batch({"id": range(50_000), "day": [2] * 50_000})
    create(path, {"id": [1], "day": [1]}, ["id"], partition_by=partition_by, options={"target-file-row-num": 20_000})
    t = pi.open_table(path, options={"memory_limit": "1 MB"})

    def batches():
        yield batch
        yield batch
        raise RuntimeError("the cable came loose")

    source = pa.RecordBatchReader.from_batches(batch.schema, batches())
    with unchanged(path), pytest.raises(Exception, match="the cable came loose"):
        t.append(source) if write == "append" else t.upsert(source, on=["id"])


@pytest.mark.parametrize(
    "pattern", ["*.parquet", "*.index", "manifest-list-*", "index-manifest-*", "snapshot-2", "schema-0"]
)
@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: bytes(len(data))], ids=["cut", "zeroed"]
)
def test_a_damaged_file_is_named(table, path, pattern, damage):
    damaged = files(path, pattern)
    for file in damaged:
        file.write_bytes(damage(file.read_bytes()))
    with unchanged(path), pytest.raises(pi.CorruptError, match="|".join(file.name for file in damaged)):
        pi.open_table(path).scan("id = 1").to_arrow()


@pytest.mark.parametrize("name", ["schema/schema-0", "snapshot/snapshot-2"])
def test_an_unknown_format_version_is_refused(table, path, name):
    (path / name).write_text(json.dumps({**json.loads((path / name).read_text()), "version": 99}))
    with pytest.raises(pi.UnsupportedError, match="version 99"):
        pi.open_table(path).scan()


def test_row_tracking_without_data_evolution_only_reads_and_appends(path):
    t = create(path, {"id": [1]}, options={"row-tracking.enabled": True, "data-evolution.enabled": False})
    for call in (lambda: t.upsert({"id": [1]}, on=["id"]), lambda: t.delete("id = 1"), t.compact):
        with unchanged(path), pytest.raises(pi.UnsupportedError, match=r"data-evolution\.enabled"):
            call()
    t.append({"id": [2]})
    assert rows(t) == [(1,), (2,)]


def test_without_deletion_vectors_rows_neither_move_nor_go_singly(path):
    t = create(path, {"id": [1, 2], "v": [0, 0]}, options={"deletion-vectors.enabled": False})
    for call in (lambda: t.upsert({"id": [1], "v": [1]}, on=["id"], strategy="move"), lambda: t.delete("id = 1")):
        with unchanged(path), pytest.raises(pi.UnsupportedError, match=r"deletion-vectors\.enabled"):
            call()
    assert t.upsert({"id": [1], "v": [1]}, on=["id"], strategy="auto").strategy == "patch"
    assert t.delete("TRUE").rows == 2 and rows(t) == []


@pytest.mark.parametrize(
    "name",
    ["s3.secret-key", "AWS_SECRET_ACCESS_KEY", "SecretAccessKey", "accessKeySecret", "token", "fs.azure.account.key.a"],
)
def test_a_credential_is_refused_as_an_option(table, path, name):
    options = {name: "hunter2"}
    for call in (
        lambda: pi.create_table(path.with_name("other"), SCHEMA, options=options),
        lambda: pi.open_table(path, options=options),
        lambda: table.set_options(options),
        lambda: table.plan_index("amount", options=options),
    ):
        with pytest.raises(pi.InvalidInputError, match="pass it in storage_options") as raised:
            call()
        assert "hunter2" not in str(raised.value)


def test_a_credential_that_another_engine_stored_stays_out_of_splits_and_plans(table, path):
    file = path / "schema" / "schema-0"
    schema = json.loads(file.read_text())
    schema["options"] |= {"s3.secret-key": "hunter2", "owner": "analytics"}
    file.write_text(json.dumps(schema))
    table = pi.open_table(path)
    for sent in (table.scan().plan().splits[0], table.plan_index("amount")):
        assert b"analytics" in pickle.dumps(sent)
        assert b"hunter2" not in pickle.dumps(sent)
