"""Options never change stored rows, follow their columns, and are not ignored in silence."""

import json
import logging

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import paimonidx as pi
from helpers import rows, unchanged

SCHEMA = pa.schema({"id": pa.int64(), "v": pa.int64(), "w": pa.int64(), "s": pa.string()})
SUMS = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
LISTS = {"merge-engine": "aggregation", "fields.s.aggregate-function": "listagg"}
VECTORS = {"deletion-vectors.modifiable": "true"}


def store_unchecked(path, options):
    """Add options as the release or another engine could have."""
    file = max((path / "schema").glob("schema-*"))
    schema = json.loads(file.read_text())
    schema["options"] |= options
    file.write_text(json.dumps(schema))


def with_history(path, options):
    """A table in which keys have several records, and one has a -D if the engine takes that."""
    table = pi.create_table(path, SCHEMA, primary_key=["id"], options={"bucket": "1"} | options)
    table.append({"id": [1, 2, 3], "v": [10, 20, 30], "w": [2, 2, 2], "s": ["a", "a", "a"]})
    table.append({"id": [2], "v": [5], "w": [1], "s": ["a"]})
    if options.get("merge-engine") != "partial-update" and "fields.s.aggregate-function" not in options:
        table.append({"_ROW_KIND": ["-D"], "id": [1], "v": [3], "w": [3]})
    return table


CHANGES = [
    ({}, {"ignore-delete": "true"}),
    ({}, {"deduplicate.ignore-delete": "true"}),
    ({}, {"sequence.field": "v"}),
    ({"sequence.field": "w"}, {"sequence.field": "v"}),
    ({"sequence.field": "w"}, {"sequence.field.sort-order": "descending"}),
    (SUMS, {"fields.v.aggregate-function": "product"}),
    (SUMS, {"fields.v.ignore-retract": "true"}),
    (SUMS, {"fields.default-aggregate-function": "last_value"}),
    (LISTS, {"fields.s.list-agg-delimiter": ";"}),
    (LISTS, {"fields.s.distinct": "true"}),
    ({"merge-engine": "partial-update"}, {"fields.w.sequence-group": "v"}),
    (VECTORS, {"deletion-vectors.enabled": "true"}),
    (VECTORS | {"deletion-vectors.enabled": "true"}, {"deletion-vectors.enabled": "false"}),
]


@pytest.mark.parametrize(("options", "change"), CHANGES, ids=str)
def test_a_merge_rule_changes_only_once_no_row_depends_on_it(path, options, change):
    table = with_history(path, options)
    before, uncompacted, [key] = rows(table), table.snapshot_id, change
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=f"{key}.*compact"):
        table.set_options(change)
    with pytest.raises(pi.InvalidInputError, match=f"{key}.*cannot be overridden"):
        pi.open_table(path, options=change)
    table.compact(full=True)
    table.set_options(change)
    assert rows(table) == before == rows(pi.open_table(path, snapshot=uncompacted))
    with unchanged(path), pytest.raises(pi.UnsupportedError, match=key):
        table.restore(uncompacted)


def test_a_merge_rule_cannot_be_removed_either(path):
    with pytest.raises(pi.InvalidInputError, match="compact"):
        with_history(path, SUMS).set_options({"fields.v.aggregate-function": None})


def test_rules_that_no_stored_record_depends_on_change_at_once(path):
    table = with_history(path, LISTS)
    table.add_columns({"n": "int64"})
    table.set_options({"fields.n.aggregate-function": "sum", "ignore-delete": "true"})
    for _ in range(2):
        table.append({"id": [3], "n": [4]})
    assert rows(table.scan("id > 1", columns=["s", "n"])) == [("a", 8), ("a,a", None)]


def test_a_renamed_rule_is_no_obstacle_to_restoring(path):
    table = with_history(path, SUMS)
    before, snapshot = rows(table), table.snapshot_id
    table.rename_column("v", "total")
    table.append({"id": [2], "total": [1]})
    table.restore(snapshot)
    assert rows(table) == before


def test_an_override_may_skip_retracts_where_none_is_stored(path):
    with_history(path, {"merge-engine": "partial-update"})
    table = pi.open_table(path, options={"ignore-delete": "true"})
    table.append({"_ROW_KIND": ["-D", "+I"], "id": [1, 4]})
    assert rows(pi.open_table(path).scan(columns=["id"])) == [(1,), (2,), (3,), (4,)]


def test_deletion_vectors_stay_on_while_they_hide_rows(path):
    table = pi.create_table(path, SCHEMA, options=VECTORS | {"paimonidx.upsert.strategy": "patch"})
    table.append({"id": [1, 2]})
    table.delete("id = 1")
    with unchanged(path), pytest.raises(pi.InvalidInputError, match="overwrite"):
        table.set_options({"deletion-vectors.enabled": "false"})
    table.append(table.scan().to_arrow(), mode="overwrite")
    table.set_options({"deletion-vectors.enabled": "false"})
    assert rows(table.scan(columns=["id"])) == [(2,)]


@pytest.mark.parametrize(
    ("alter", "column", "warns"),
    [
        (lambda t: t.rename_column("a.b", "total"), "total", False),
        (lambda t: t.rename_column("a", "z"), "a.b", True),
        (lambda t: t.drop_column("a"), "a.b", True),
    ],
)
def test_a_column_with_a_dot_keeps_its_aggregate(path, caplog, alter, column, warns):
    options = {"merge-engine": "aggregation", "fields.a.b.aggregate-function": "sum"}
    table = pi.create_table(path, dict.fromkeys(["id", "a", "a.b"], "int64"), primary_key=["id"], options=options)
    for value in (1, 2, 3):
        table.append({"id": [1], "a.b": [value]})
    alter(table)
    assert rows(table.scan(columns=[column])) == [(6,)]
    assert ("Paimon Java" in caplog.text) == warns


def warnings(caplog):
    found = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    caplog.clear()
    return [message.split()[1] for message in found]


@pytest.mark.parametrize(
    "option",
    ["sequence.field=v", "fields.v.aggregate-function=sum", "tag.automatic-creation=batch", "s3.region=moon-1"],
)
def test_an_option_that_writes_ignore_is_warned_of_once(path, caplog, option):
    key, value = option.split("=")
    table = pi.create_table(path, SCHEMA, options={key: value})
    table.append({"id": [1]})
    assert warnings(caplog) == [key]
    table = pi.open_table(path)
    assert (table.scan().count(), warnings(caplog)) == (1, [])
    for _ in range(2):
        table.append({"id": [1]})
    assert warnings(caplog) == [key]


def test_other_ignored_options_are_warned_of_where_they_matter(path, caplog):
    table = pi.create_table(path, SCHEMA, options={"tag.automatic-creation": "none", "sort-engine": "min-heap"})
    table.append({"id": [1]})
    assert warnings(caplog) == []
    table.set_options({"tag.callbacks": "com.example.Callback", "scan.ignore-lost-files": True})
    assert warnings(caplog) == ["scan.ignore-lost-files", "tag.callbacks"]
    table = pi.open_table(path)
    assert warnings(caplog) == ["scan.ignore-lost-files"]
    table.create_tag("t")
    table.delete_tag("t")
    assert warnings(caplog) == ["tag.callbacks"] * 2


@pytest.mark.parametrize(
    "option",
    ["num-levels=1", "file.compression=brotli", "file-index.btree.columns=v", "case-sensitive=maybe", "token=hunter2"],
)
def test_a_table_that_stores_what_we_refuse_still_works_and_can_be_corrected(path, option):
    key, value = option.split("=")
    table = pi.create_table(path, SCHEMA, primary_key=["id"])
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=key):
        table.set_options({key: value})
    store_unchecked(path, {key: value})
    table = pi.open_table(path)
    table.append({"id": [1]})
    table.set_options({"owner": "analytics"})
    table.set_options({key: None})
    assert key not in table.options and table.scan().count() == 1


def test_names_that_differ_only_in_case_need_a_case_sensitive_table(path):
    with pytest.raises(pi.InvalidInputError, match='"a" and "A"'):
        pi.create_table(path, {"a": "int64", "A": "int64"}, options={"case-sensitive": "false"})


def test_a_name_that_two_of_a_files_columns_could_have_is_refused(path):
    pi.create_table(path, {"aB": "int64", "Ab": "int64"}).append({"aB": [1], "Ab": [2]})
    file = path / "schema" / "schema-0"
    file.write_text(file.read_text().replace('"aB"', '"ab"').replace('"Ab"', '"other"'))
    assert pq.read_schema(next(path.rglob("*.parquet"))).names == ["aB", "Ab"]
    with pytest.raises(pi.UnsupportedError, match='"aB" or "Ab"'):
        pi.open_table(path, options={"case-sensitive": "false"}).scan().to_arrow()
