"""Per-file indexes of each kind and type, in both directions."""

import logging
import re
import shutil

import pyarrow as pa
import pytest

import paimonidx as pi

from . import samples
from .model import assert_rows, matching
from .peers import DELETION_VECTORS, PeerError
from .support import assert_finds, assert_sound, scan

BINARY = {"binary", "varbinary", "bytes"}
DECIMAL = {"decimal5", "decimal18", "decimal20", "decimal38"}
SCALARS = [*samples.KEY_TYPES, *sorted(BINARY)]
TYPES_LEFT_OUT = {
    "bloom-filter": {"boolean", *DECIMAL},
    "bitmap": BINARY | DECIMAL,
    "range-bitmap": {*BINARY, "decimal20", "decimal38", "timestamp9", "zoned9"},
    "bsi": {*BINARY, "boolean", "float", "double", "char", "varchar", "string", "decimal20", "decimal38", "bigint"},
}
READ_KINDS = ["bloom-filter", "bitmap", "range-bitmap"]
NO_STATS = {"metadata.stats-mode": "none"}
IN_FILES, EMBEDDED = {"file-index.in-manifest-threshold": "0 b"}, {"file-index.in-manifest-threshold": "1 mb"}

each_kind = pytest.mark.parametrize("kind", READ_KINDS)
either_place = pytest.mark.parametrize("place", [IN_FILES, EMBEDDED], ids=["in-files", "embedded"])


def declare(kind, columns):
    options = {f"file-index.{kind}.columns": ",".join(columns), **NO_STATS}
    if kind == "bloom-filter":
        options |= {f"file-index.{kind}.{column}.items": "1000" for column in columns}
    return options


def ruled_out(table, where):
    """Return the files and the rows that per-file indexes spare a scan."""
    found = re.search(r"ruled out (\d+) data files?, ([\d,]+) rows?", scan(table, where).explain().text)
    return (int(found[1]), int(found[2].replace(",", ""))) if found else None


def data_files(path):
    return set(path.rglob("data-*.parquet"))


def assert_java_skips(java, path, files, where, expected):
    """Java finds the rows although those files are unreadable. With no statistics, only an index can tell it to."""
    saved = {file: file.read_bytes() for file in files}
    assert saved
    try:
        for file, content in saved.items():
            file.write_bytes(bytes(len(content)))
        with pytest.raises(PeerError):
            java.read(path, where, options={"file-index.read.enabled": "false"})
        assert_rows(java.read(path, where).select(expected.column_names), expected)
    finally:
        for file, content in saved.items():
            file.write_bytes(content)


def typed_table(java, path, kind, options):
    """Create a table, and return its types and two batches: one has the first value and NULL, the other the rest."""
    names = [name for name in SCALARS if name not in TYPES_LEFT_OUT[kind]]
    first, second = samples.table(names, [0, 4, 5, 9]), samples.table(names, [1, 2, 3, 7, 8, 14])
    options = {**declare(kind, [samples.column(name) for name in names]), **options}
    java.create(path, first.schema, types=samples.paimon_types(names), options=options)
    return names, first, second


def conditions(name):
    column, values = samples.column(name), samples.TYPES[name].scalars
    return [
        [(column, "=", values[0])],
        [(column, "in", values[1::2])],
        [(column, "is null")],
        [(column, ">", values[1]), (column, "<=", values[2])],
    ]


def small_blocks(kind):
    setting = {"bitmap": "index-block-size", "range-bitmap": "chunk-size"}.get(kind)
    return {f"file-index.{kind}.{samples.column(name)}.{setting}": "20 b" for name in ("int", "varchar") if setting}


VARIANTS = pytest.mark.parametrize(
    ("kind", "version"), [("bloom-filter", None), ("bitmap", "1"), ("bitmap", "2"), ("range-bitmap", None)]
)


def variant(kind, version):
    names = [name for name in SCALARS if name not in TYPES_LEFT_OUT[kind] and version]
    return small_blocks(kind) | {f"file-index.bitmap.{samples.column(name)}.version": version for name in names}


@VARIANTS
def test_we_prune_by_javas_indexes_of_every_type(java, path, kind, version, caplog):
    place = EMBEDDED if version == "1" else IN_FILES
    names, first, second = typed_table(java, path, kind, variant(kind, version) | place)
    java.append(path, first)
    java.append(path, second)
    table, data = pi.open_table(path), pa.concat_tables([first, second])
    for name in names:
        for where in conditions(name):
            assert sorted(scan(table, where).to_arrow()["id"].to_pylist()) == sorted(
                matching(data, where)["id"].to_pylist()
            ), where
        where = [(samples.column(name), "=", samples.TYPES[name].scalars[3])]
        rows = first.num_rows if kind == "bloom-filter" else data.num_rows - matching(data, where).num_rows
        assert ruled_out(table, where) == (1, rows), name
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert_sound(table)


@pytest.mark.parametrize(
    ("kind", "version"),
    [("bloom-filter", None), ("bitmap", "1"), ("bitmap", "2"), ("range-bitmap", None), ("bsi", None)],
)
def test_java_prunes_by_our_indexes_of_every_type(java, path, kind, version):
    place = EMBEDDED if version == "1" else IN_FILES
    names, first, second = typed_table(java, path, kind, variant(kind, version) | place)
    table, data = pi.open_table(path), pa.concat_tables([first, second])
    table.append(first)
    skipped = data_files(path)
    table.append(second)
    assert_sound(table)
    assert len(list(path.rglob("*.index"))) == (2 if place is IN_FILES else 0)
    for name in names:
        for where in conditions(name):
            assert sorted(java.read(path, where)["id"].to_pylist()) == sorted(matching(data, where)["id"].to_pylist())
    # Java asks no bitmap for nanoseconds, since its keys are cut.
    names = [name for name in names if kind == "bloom-filter" or not samples.has_nanoseconds(name)]
    everything = [(samples.column(name), "=", samples.TYPES[name].scalars[3]) for name in names]
    assert_java_skips(java, path, skipped, everything[:1], matching(data, everything[:1]).select(["id"]))
    for file in skipped:
        file.unlink()
    for condition in everything:
        assert_rows(java.read(path, [condition]).select(["id"]), matching(data, [condition]).select(["id"]))


def numbers(ids, v):
    return pa.table({"id": pa.array(ids, pa.int64()), "v": pa.array(v, pa.int64())})


SCHEMA = numbers([], []).schema


@each_kind
def test_many_rows_in_both_directions(java, rust, path, kind):
    options = {f"file-index.{kind}.columns": "v", "paimonidx.readable-by": "2.1", **NO_STATS}
    java.create(path, SCHEMA, options=options)
    table = pi.open_table(path)
    data = numbers(range(9000), [None if i % 50 == 0 else i * 7919 % 3001 + i // 4500 * 10_000 for i in range(9000)])
    java.append(path, data.slice(0, 4500))
    table.append(data.slice(4500))
    for where in ([("v", "in", [5, 2999, 10_005, 12_999])], [("v", ">", 2990), ("v", "<", 10_010)]):
        assert_finds(table, data, where)
        assert_rows(java.read(path, where), matching(data, where))
        assert_rows(rust.read(path, where), matching(data, where))
    assert ruled_out(table, [("v", "=", 5000)]) == (2, 9000)
    assert "File indexes" not in table.scan("v = 5000", use_index=False).explain().text
    assert ruled_out(pi.open_table(path, options={"file-index.read.enabled": "false"}), [("v", "=", 5000)]) is None


@each_kind
def test_zeros_and_nan(java, path, kind):
    java.create(path, pa.schema([("x", pa.float32())]), options=declare(kind, ["x"]))
    table = pi.open_table(path)
    for append in (table.append, lambda rows: java.append(path, rows)):
        for value in (-0.0, 0.0, float("nan")):
            append(pa.table({"x": pa.array([value], pa.float32())}))
    assert table.scan("x = 0").count() == 4
    assert table.scan("x = $x", params={"x": float("nan")}).count() == 2
    assert table.scan("x > 0").count() == 2


def test_keys_of_a_map(java, path):
    schema = pa.schema([("id", pa.int64()), ("m", pa.map_(pa.string(), pa.int64()))])
    options = {"file-index.bitmap.columns": "m[a],m[b]", "file-index.bitmap.m.version": "2", **IN_FILES}
    data = pa.table({"id": [1, 2, 3, 4], "m": [[("a", 1)], None, [("b", 2), ("a", None)], []]}, schema)
    java.create(path, schema, options=options)
    java.append(path, data)
    (theirs,) = path.rglob("*.index")
    pi.open_table(path).append(data)
    (ours,) = set(path.rglob("*.index")) - {theirs}
    # Java orders the columns its own way, and notes a length for a NULL set that it does not store.
    head = int.from_bytes(theirs.read_bytes()[12:16], "big")
    assert sorted(ours.read_bytes()[head : theirs.stat().st_size]) == sorted(theirs.read_bytes()[head:])


@each_kind
@either_place
def test_patches_deletes_and_compaction(java, path, kind, place):
    table = pi.create_table(path, SCHEMA, options=declare(kind, ["v"]) | place | DELETION_VECTORS)
    table.append(numbers([1, 2, 3], [10, 20, 30]))
    table.append(numbers([4, 5], [40, 50]))
    table.upsert(numbers([2], [21]), on="id", strategy="patch")
    table.delete("v = 30")
    data = numbers([1, 2, 4, 5], [10, 21, 40, 50])
    for compacted in (False, True):
        for v in (10, 20, 21, 30, 50):
            assert_finds(table, data, [("v", "=", v)])
            assert_rows(java.read(path, [("v", "=", v)]), matching(data, [("v", "=", v)]))
        assert ruled_out(table, [("v", "=", 20)]) == ((1, 4) if compacted else (3, 5))
        table.compact(full=True)
    table.expire_snapshots(keep=1)
    assert {file.name.removesuffix(".index") for file in path.rglob("*.index")} == (
        {file.name for file in data_files(path)} if place is IN_FILES else set()
    )


@each_kind
@pytest.mark.parametrize("key", [[], ["id"]], ids=["append", "keyed"])
def test_java_prunes_by_the_indexes_of_our_compaction(java, path, kind, key):
    java.create(
        path, SCHEMA, primary_key=key, options=declare(kind, ["v"]) | IN_FILES | ({"bucket": "1"} if key else {})
    )
    java.append(path, numbers([1, 3], [10, 30]))
    java.append(path, numbers([2, 4], [20, 40]))
    before = data_files(path)
    pi.open_table(path).compact(full=True)
    assert_java_skips(java, path, data_files(path) - before, [("v", "=", 25)], numbers([], []))
    assert_rows(java.read(path, [("v", "=", 20)]), numbers([2], [20]))


@each_kind
def test_an_old_version_of_a_key_stays_hidden(path, kind):
    options = declare(kind, ["id", "v"]) | {"bucket": "1", "write-only": "true"}
    table = pi.create_table(path, SCHEMA, primary_key="id", options=options)
    table.upsert(numbers([1, 2, 3, 9], [10, 20, 30, 90]))
    table.upsert(numbers([1, 2, 8], [11, 21, 80]))
    table.delete("id = 3")
    data = numbers([1, 2, 8, 9], [11, 21, 80, 90])
    for where in [[("v", "=", v)] for v in (10, 21, 30, 90)] + [[("id", "in", ids)] for ids in ([2, 3], [5, 8])]:
        assert_finds(table, data, where)
    assert ruled_out(table, [("v", "=", 10)]) == (0, 0)
    assert ruled_out(table, [("v", "=", 55)]) == (3, 8)
    assert ruled_out(table, [("id", "=", 8)])[0] == 1
    assert_rows(table.lookup({"id": [3, 8]}), numbers([8], [80]))


@each_kind
def test_a_sum_that_no_file_holds(path, kind):
    sums = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum", "bucket": "1", "write-only": "true"}
    table = pi.create_table(path, SCHEMA, primary_key="id", options=declare(kind, ["v"]) | sums)
    table.upsert(numbers([1], [2]))
    table.upsert(numbers([1], [3]))
    assert [table.scan(f"v = {v}").count() for v in (2, 3, 5)] == [0, 0, 1]


@each_kind
def test_schema_changes(java, path, kind):
    data = pa.table({"a": pa.array([1, 2], pa.int32()), "b": pa.array([3, 4], pa.int32()), "c": [5.0, 6.0]})
    java.create(path, data.schema, options=declare(kind, ["a", "b"]))
    java.append(path, data)
    table = pi.open_table(path)
    for old, new in (("a", "x"), ("b", "a"), ("x", "b")):
        table.rename_column(old, new)
    assert [table.scan(where).count() for where in ("a = 3", "a = 1", "b = 1")] == [1, 0, 1]
    assert ruled_out(table, [("a", "=", 1)]) == (1, 2)
    java.retype_column(path, "a", pa.float64())
    assert table.scan("a = 3").count() == 1
    assert ruled_out(table, [("a", "=", 1)]) is None


DAMAGE = {
    "missing": lambda file, _: file.unlink(),
    "empty": lambda file, _: file.write_bytes(b""),
    "cut": lambda file, content: file.write_bytes(content[:-30]),
    "zeroed": lambda file, content: file.write_bytes(content[:80].ljust(len(content), b"\0")),
}


@each_kind
@pytest.mark.parametrize("writer", ["java", "we"])
def test_damage_is_a_logged_scan(java, path, kind, writer, caplog):
    java.create(path, SCHEMA, options={f"file-index.{kind}.columns": "v", **IN_FILES})
    data = numbers(range(100), [i % 10 for i in range(100)])
    java.append(path, data) if writer == "java" else pi.open_table(path).append(data)
    for name, damage in DAMAGE.items():
        copy = shutil.copytree(path, path.with_name(name))
        (file,) = copy.rglob("*.index")
        damage(file, file.read_bytes())
        caplog.clear()
        assert_finds(pi.open_table(copy), data, [("v", "=", 3)])
        assert "per-file index cannot be used" in caplog.text, name
        assert "Passed over the unreadable file indexes" in pi.open_table(copy).scan("v = 3").explain().text
        assert any(file.stem in problem for problem in pi.open_table(copy).verify().problems)


@each_kind
def test_verify_finds_a_well_formed_index_of_other_rows(java, path, kind):
    java.create(path, SCHEMA, options=declare(kind, ["v"]) | IN_FILES)
    java.append(path, numbers([1, 2], [10, 20]))
    java.append(path, numbers([3, 4], [30, 40]))
    first, second = path.rglob("*.index")
    shutil.copy(first, second)
    (problem,) = pi.open_table(path).verify().problems
    assert second.stem in problem and "does not match its rows" in problem
