"""Default values of columns. Of the peers, only Java applies them."""

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import rows, unchanged
from table_kinds import KINDS

from .model import assert_rows
from .peers import DELETION_VECTORS

INTS = {"type": "ARRAY", "element": "INT"}
PAIRS = {"type": "MAP", "key": "STRING", "value": "INT"}
DEFAULTS = [
    ("BOOLEAN", "true"),
    ("TINYINT", "-7"),
    ("BIGINT", "'9007199254740993'"),
    ("FLOAT", "0.1"),
    ("DOUBLE", "1e-3"),
    ("DECIMAL(5, 2)", "1.005"),
    ("STRING", "'it''s'"),
    ("STRING", "NULL"),
    ("STRING", "''"),
    ("CHAR(4)", "ab"),
    ("VARCHAR(2)", "'abc'"),
    ("BYTES", "'é'"),
    ("DATE", "'2024-01-02'"),
    ("TIME(3)", "'03:04:05.25'"),
    ("TIMESTAMP(0)", "'1969-12-31 23:59:58.9'"),
    ("TIMESTAMP(4)", "2024-01-02T03:04:05.123456"),
    ("TIMESTAMP(9)", "'2024-01-02'"),
    (INTS, "[1, null, 2]"),
    (INTS, "ARRAY()"),
    ({"type": "ARRAY", "element": INTS}, "array([1], [2, 3])"),
    (PAIRS, "{a -> 1}"),
    (PAIRS, "MAP(b, null)"),
    (
        {"type": "ROW", "fields": [{"id": 90, "name": "n", "type": "INT"}, {"id": 91, "name": "s", "type": "STRING"}]},
        "{1, x y}",
    ),
]


def create(java, path, defaults, *, partition_by=(), primary_key=(), options=None):
    """Create a table of id, part, n, and the columns c0, c1 and so on, which have these types and defaults."""
    fields = [{"name": "id", "type": "BIGINT"}, {"name": "part", "type": "INT"}, {"name": "n", "type": "INT"}]
    fields += [{"name": f"c{at}", "type": kind, "defaultValue": text} for at, (kind, text) in enumerate(defaults)]
    fields = [field | {"id": at} for at, field in enumerate(fields)]
    java.call("create", path, fields=fields, partition_by=partition_by, primary_key=primary_key, options=options or {})
    return pi.open_table(path)


def test_we_fill_in_what_java_does(java, path):
    table = create(java, path, DEFAULTS)
    java.append(path, {"id": [1, 2]})
    javas = java.read(path)
    assert all(column.null_count == 0 for column in javas.columns[3:])
    table.append({"id": [1, 2]}, mode="overwrite")
    assert_rows(java.read(path), javas)


@pytest.mark.parametrize("kind", ["patch", "move", "copy-on-write", "bucketed", "keyed", "keyed-dynamic"])
def test_only_new_rows_get_defaults(java, path, kind):
    shape = KINDS[kind] | {"options": (DELETION_VECTORS if kind in ("patch", "move") else {}) | KINDS[kind]["options"]}
    table = create(java, path, [("STRING", "'new'"), ("INT NOT NULL", "7")], **shape)
    table.append({"id": [1], "part": [0]})
    table.append({"id": [2, 3], "part": [0, 0], "c0": ["own", None], "c1": [2, 3]})
    table.upsert({"id": [2, 3, 4], "part": [0, 0, 0], "n": [5, 5, 5]}, on=["id", "part"])
    expected = [(1, 0, None, "new", 7), (2, 0, 5, "own", 2), (3, 0, 5, None, 3), (4, 0, 5, "new", 7)]
    merge = table.merge({"id": [5], "part": [0]}, on=["id", "part"])
    merge.when_not_matched_insert({"id": "source.id", "part": "source.part"}).execute()
    expected.append((5, 0, None, "new", 7))
    assert rows(table) == rows(java.read(path)) == expected


def test_a_default_chooses_the_partition(java, path):
    table = create(java, path, [("STRING", "'eu'")], partition_by=["c0"])
    table.append({"id": [1]})
    assert (path / "c0=eu").is_dir()
    assert java.read(path, [("c0", "=", "eu")])["id"].to_pylist() == [1]


@pytest.mark.parametrize("engine", ["partial-update", "aggregation"])
def test_a_default_never_replaces_a_stored_value(java, path, engine):
    table = create(java, path, [("INT", "7")], primary_key=["id"], options={"bucket": "1", "merge-engine": engine})
    table.append({"id": [1], "c0": [2]})
    table.append({"id": [1], "n": [3]})
    table.upsert({"id": [1, 2], "part": [4, 4]})
    assert rows(table) == rows(java.read(path)) == [(1, 4, 3, 2), (2, 4, None, None)]


@pytest.mark.parametrize(
    "default", [("TIMESTAMP(3)", "current_timestamp()"), ("DECIMAL(2, 1)", "100"), (INTS, '["1"]'), (INTS, "[1,,2]")]
)
@pytest.mark.parametrize("primary_key", [[], ["id"]])
def test_a_default_that_we_cannot_repeat_is_refused_where_it_is_needed(path, default, primary_key, java):
    create(java, path, [(default[0], None)], primary_key=primary_key, options={"bucket": "1"} if primary_key else {})
    file = path / "schema/schema-0"
    escaped = default[1].replace('"', '\\"')
    file.write_text(file.read_text().replace('"name" : "c0",', f'"name" : "c0", "defaultValue" : "{escaped}",'))
    table = pi.open_table(path)
    with unchanged(path), pytest.raises(pi.UnsupportedError, match='column "c0" has the default value'):
        table.append({"id": [1]})
    table.append({"id": [1], "c0": pa.nulls(1)})
    table.upsert({"id": [1], "n": [2]}, on="id")
    assert rows(table) == [(1, None, 2, None)]
