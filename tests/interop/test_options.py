"""Options mean what they mean in Paimon Java."""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

import paimonidx as pi

from .model import assert_rows
from .peers import JavaPeer, PeerError

VALUES = {
    "boolean": pa.array([True]),
    "int": pa.array([1], pa.int32()),
    "double": pa.array([1.5]),
    "decimal": pa.array([Decimal(1)], pa.decimal128(10, 0)),
    "wide_decimal": pa.array([Decimal(1)], pa.decimal128(30, 0)),
    "date": pa.array([1], pa.date32()),
    "micros": pa.array([1], pa.timestamp("us")),
    "nanos": pa.array([1000], pa.timestamp("ns")),
    "text": pa.array(["a"]),
    "bytes": pa.array([b"a"]),
    "list": pa.array([[1]]),
    "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
}
TYPED = pa.table({"id": [1], **VALUES})
FOR_KEY_INDEXES = {"bucket": "1", "deletion-vectors.enabled": "true"}


def java_works_with(java, path, options, primary_key):
    try:
        java.create(path, TYPED.schema, primary_key=primary_key, options=options)
        java.append(path, TYPED)
        return java.read(path).num_rows == 1
    except PeerError:
        return False


def we_accept(path, options, primary_key):
    try:
        return bool(pi.create_table(path, TYPED.schema, primary_key=primary_key, options=options))
    except pi.InvalidInputError:
        return False


def assert_agree(java, path, cases, primary_key=()):
    def verdicts(judge, side):
        return {str(o): judge(path.with_name(f"{side}{n}"), o, primary_key) for n, o in enumerate(cases)}

    theirs = verdicts(lambda *arguments: java_works_with(java, *arguments), "theirs")
    assert verdicts(we_accept, "ours") == theirs
    assert set(theirs.values()) == {True, False}


@pytest.mark.parametrize("kind", ["bloom-filter", "bitmap", "bsi", "range-bitmap"])
def test_a_file_index_takes_the_columns_that_java_can_index(java, path, kind):
    cases = [{f"file-index.{kind}.columns": column} for column in [*VALUES, "map[k]", "list[k]"]]
    assert_agree(java, path, cases)


def test_the_settings_of_indexes_and_buffers_are_judged_as_in_java(java, path):
    bloom = {"file-index.bloom-filter.columns": "int"}
    cases = [
        {"file-index.btree.columns": "int"},
        {"file-index.bloom-filter.int.fpp": "0.1"},
        bloom | {"file-index.bloom-filter.int.fpp": "0.1"},
        bloom | {"file-index.bloom-filter.int.fpp": "2"},
        {"pk-btree.index.columns": "int", "bucket": "1"},
        {"pk-btree.index.columns": "int", "deletion-vectors.enabled": "true"},
        FOR_KEY_INDEXES | {"pk-btree.index.columns": "int", "deletion-vectors.merge-on-read": "true"},
        FOR_KEY_INDEXES | {"pk-btree.index.columns": "int", "pk-bitmap.index.columns": "int"},
        *(
            FOR_KEY_INDEXES | {f"pk-{kind}.index.columns": column}
            for kind in ("btree", "multivalue", "fm")
            for column in ("text", "bytes", "list")
        ),
        *({"bucket": "1", "file.compression": codec} for codec in ("brotli", "lzo", "zlib", "lz4_raw")),
        *({"bucket": "1", "manifest.compression": codec} for codec in ("xz", "SNAPPY", "bzip2")),
        *({"bucket": "1", "write-buffer-size": size} for size in ("191 kb", "192 kb")),
        *({"bucket": "1", "parquet.page.size": size} for size in ("8 kb", "8192")),
        *({"bucket": "1", "num-levels": levels} for levels in "12"),
    ]
    assert_agree(java, path, cases, ["id"])


def test_java_reads_after_a_column_in_the_options_is_renamed(java, path):
    options = {
        "file-index.bloom-filter.columns": "v,m[k]",
        "file-index.bloom-filter.v.fpp": "0.01",
        "file-index.bloom-filter.m.items": "100",
    }
    table = pi.create_table(path, {"v": pa.int64(), "m": VALUES["map"].type}, options=options)
    table.append({"v": [1]})
    table.rename_column("v", "w")
    table.rename_column("m", "n")
    java.append(path, {"w": [2], "n": VALUES["map"]})
    assert java.read(path, [("w", "=", 2)]).num_rows == 1
    assert table.options["file-index.bloom-filter.w.fpp"] == "0.01"


def test_a_case_insensitive_table_finds_columns_in_any_case(java, path):
    def people(ids, name, city):
        return pa.table({"id": ids, name: [f"u{i}" for i in ids], "home": [{city: f"c{i}"} for i in ids]})

    table = pi.create_table(path, people([1], "userName", "City").schema, options={"case-sensitive": "false"})
    for i in (1, 2):
        table.append(people([i], "userName", "City"))
    file = path / "schema" / "schema-0"  # as when a Hive table is migrated
    file.write_text(file.read_text().replace("userName", "username").replace("City", "city"))
    expected = people([1, 2], "username", "city")
    assert_rows(java.read(path), expected)
    table = pi.open_table(path)
    assert_rows(table.scan("username > 'u'").to_arrow(), expected)
    assert table.compact(full=True).files
    assert_rows(java.read(path), expected)
    assert table.verify().ok
    with pytest.raises(pi.InvalidInputError, match="case-sensitive"):
        table.set_options({"case-sensitive": "true"})


@pytest.fixture(scope="module")
def java_in_shanghai(java):
    peer = JavaPeer(zone="Asia/Shanghai")
    yield peer
    peer.close()


def run_in_zone(zone, path, statement):
    program = f"import sys, paimonidx as pi; t = pi.open_table(sys.argv[1]); {statement}"
    subprocess.run([sys.executable, "-c", program, path], env=os.environ | {"TZ": zone}, check=True)


@pytest.mark.parametrize(("zone", "kept"), [("Asia/Shanghai", True), ("UTC", False)])
def test_java_judges_our_files_and_tags_by_its_local_clock(java_in_shanghai, path, zone, kept):
    options = {
        "partition.expiration-strategy": "update-time",
        "partition.expiration-time": "6 h",
        "partition.expiration-check-interval": "0 s",
        "tag.default-time-retained": "6 h",
    }
    table = pi.create_table(path, {"p": "string", "v": "int64"}, partition_by=["p"], options=options)
    run_in_zone(zone, path, "t.append({'p': ['ours'], 'v': [1]}); t.create_tag('t')")
    java_in_shanghai.append(path, {"p": ["theirs"], "v": [2]})
    # A writer in UTC is eight hours behind, which shows that Java does expire them.
    assert (table.scan("p = 'ours'").count(), list(table.tags())) == ((1, ["t"]) if kept else (0, []))


def test_a_tag_has_the_tables_time_to_live(path):
    table = pi.create_table(path, {"v": "int64"})
    table.append({"v": [1]})
    table.create_tag("lasting")
    run_in_zone("UTC", path, "t.set_options({'tag.default-time-retained': '1500 ms'}); t.create_tag('brief')")
    lasting, brief = (json.loads((path / "tag" / f"tag-{name}").read_text()) for name in ("lasting", "brief"))
    created = datetime(*brief.pop("tagCreateTime")[:6], tzinfo=timezone.utc)
    assert abs(datetime.now(timezone.utc) - created) < timedelta(minutes=10)
    assert brief == lasting | {"tagTimeRetained": 1.5}
