"""The side index on tables that Paimon Java makes and keeps writing, and Java's own primary-key indexes."""

import os
import random

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import files, rows
from history import ANY_AGE

from .model import assert_rows, matching
from .peers import PeerError
from .support import assert_sound, scan
from .test_primary_key import ENGINES

SWEEP = int(os.environ.get("PAIMONIDX_SWEEP", "0"))  # seeds for every kind, instead of one for a sample

SCHEMA = pa.schema(
    {"p": pa.int32(), "k": pa.int64(), "ts": pa.int32(), "n": pa.int64(), "m": pa.int32(), "s": pa.string()}
)
VECTORS = {"deletion-vectors.enabled": "true"}
APPEND_KINDS = {"plain": {}, "plain vectors": VECTORS, "bucketed": {"bucket": "2", "bucket-key": "k"}}
KEYED_KINDS = {
    **{name: {**options, "bucket": "2"} for name, (options, _) in ENGINES.items()},
    **{f"{name} vectors": {**ENGINES[name][0], **VECTORS} for name in ("deduplicate", "partial", "aggregation")},
    "deduplicate dynamic": {},
    "deduplicate lookup": {"bucket": "1", "changelog-producer": "lookup"},
    "deduplicate merging-vectors": {"bucket": "1", **VECTORS, "deletion-vectors.merge-on-read": "true"},
    "deduplicate pk-indexes": {
        "bucket": "2",
        **VECTORS,
        "pk-btree.index.columns": "n",
        "pk-bitmap.index.columns": "ts",
    },
}
SAMPLE = ["plain vectors", "bucketed", "deduplicate dynamic", "partial-removing", "deduplicate pk-indexes"]
INDEXES = [(["n"], "btree"), (["m"], "btree"), (["s"], "bitmap"), (["s", "n"], "btree"), (["m", "k"], "btree")]


class History:
    """Random changes by Java and by us. No model is needed: a scan without a filter says what the table holds."""

    def __init__(self, java, path, kind, seed):
        self.java, self.path, self.random = java, path, random.Random(f"{kind} {seed}")
        self.keyed = kind in KEYED_KINDS
        self.row_kinds = ENGINES[kind.split()[0]][1] if self.keyed else None
        self.options = {**APPEND_KINDS, **KEYED_KINDS}[kind]
        keys = {"partition_by": ["p"], "primary_key": ["p", "k"] if self.keyed else []}
        java.create(path, SCHEMA, options=self.options, **keys)
        self.table, self.commits, self.served = pi.open_table(path), 0, 0

    def value(self, column):
        if column in ("p", "k"):
            return self.random.randrange(2 if column == "p" else 300)
        number = self.random.randrange(40)
        return f"s{number}" if column == "s" else number

    def batch(self):
        self.commits += 1
        draw, schema, batch = self.random, self.table.schema, []
        for i in range(draw.choice([3, 30, 300])):
            row = {c: self.value(c) if c in ("p", "k") or draw.random() < 0.7 else None for c in schema.names}
            if "fields.ts.sequence-group" in self.options:
                row["ts"] = self.commits * 1000 + i
            batch.append(row | ({"_ROW_KIND": draw.choice(self.row_kinds)} if self.keyed else {}))
        return pa.Table.from_pylist(batch, schema.append(pa.field("_ROW_KIND", pa.string())) if self.keyed else schema)

    def where(self):
        def condition(column):
            operator = self.random.choice(["=", "=", "=", "in", "<", "is null"])
            if operator == "is null":
                return column, operator
            operand = [self.value(column) for _ in range(3)] if operator == "in" else self.value(column)
            return column, operator, operand

        columns = self.random.choice([["n"], ["m"], ["s"], ["n", "s"], ["m", "n"], ["m", "k"], ["p", "n"]])
        return [condition(column) for column in columns]

    def build(self):
        columns, kind = self.random.choice(INDEXES)
        self.table.build_index(columns, kind=kind, partitions=self.random.choice([None, None, [{"p": 0}]]))

    def java_delete(self):
        if not self.keyed and self.options == VECTORS:
            self.java.delete(self.path, [("n", "=", self.value("n"))])

    def java_alter(self):
        if "more" in self.table.schema.names:
            self.java.drop_column(self.path, "more")
        elif self.random.random() < 0.5:
            self.java.add_column(self.path, "more", pa.int32())
            self.table.build_index("more")
        else:
            self.java.retype_column(self.path, "m", pa.int64())

    def java_append(self):
        self.java.append(self.path, self.batch())

    def java_compact(self):
        self.java.compact(self.path)

    def java_expire(self):
        self.java.expire_snapshots(self.path, 3)

    def append(self):
        self.table.append(self.batch())

    def upsert(self):
        self.table.upsert(self.batch(), on=["p", "k"])

    def delete(self):
        self.table.delete(f"n = {self.value('n')}")

    def update(self):
        self.table.update({"s": self.value("s")}, f"m = {self.value('m')}")

    def compact(self):
        self.table.compact(full=self.random.random() < 0.5)

    def expire(self):
        self.table.expire_snapshots(keep=3)
        self.table.remove_orphans(older_than=ANY_AGE)

    def step(self):
        steps = [self.java_append, self.append, self.build] * 3 + [self.upsert, self.delete, self.update]
        steps += [self.java_delete, self.java_alter, self.java_compact, self.java_expire, self.compact, self.expire]
        step = self.random.choice(steps)
        print(step.__name__)
        try:
            step()
        except pi.UnsupportedError as refusal:  # Each kind of table has its own.
            print(refusal)
        except PeerError as error:
            if "nothing to compact" not in str(error):
                raise

    def check(self, table):
        everything = table.scan().to_arrow()
        for _ in range(4):
            where = self.where()
            expected, found = matching(everything, where), scan(table, where)
            self.served += bool(found.explain().indexes)
            assert_rows(found.to_arrow(), expected)
            assert found.count() == expected.num_rows
            splits = scan(table, where, deferred=self.random.random() < 0.5).plan().splits
            assert_rows(pa.concat_tables([expected.slice(0, 0), *(split.to_arrow() for split in splits)]), expected)
        keys = [self.value("n"), self.random.choice([None, self.value("n")])]
        found = table.lookup(pa.table({"n": pa.array(keys, pa.int64())}))
        assert rows(found) == [row for row in rows(everything) if row[everything.column_names.index("n")] in keys]


@pytest.mark.parametrize("seed", range(SWEEP or 1))
@pytest.mark.parametrize("kind", [*APPEND_KINDS, *KEYED_KINDS] if SWEEP else SAMPLE)
def test_a_shared_history_has_the_same_rows_with_the_index_and_without(java, path, kind, seed):
    history = History(java, path, kind, seed)
    table = history.table
    history.java_append()
    for columns, index_kind in INDEXES:
        try:
            table.build_index(columns, kind=index_kind)
        except pi.UnsupportedError as refusal:
            assert "could miss rows" in str(refusal)
    for _ in range(30 if SWEEP else 12):
        history.step()
        history.check(table)
    for snapshot in history.random.sample(table.snapshots(), min(3, len(table.snapshots()))):
        history.check(pi.open_table(path, snapshot=snapshot.id))
    assert_rows(table.scan().to_arrow(), java.read(path))
    assert_sound(table)
    assert history.served > 10 or kind in ("aggregation", "aggregation-removing")


def numbers(first, end):
    return pa.table({"k": pa.array(range(first, end), pa.int64()), "n": pa.array(range(first, end), pa.int64())})


@pytest.mark.parametrize("primary_key", [[], ["k"]], ids=["append", "keyed"])
def test_no_peer_notices_it_and_javas_orphan_removal_leaves_it(java, pypaimon, rust, path, primary_key):
    java.create(path, numbers(0, 0).schema, primary_key=primary_key, options={"bucket": "1"} if primary_key else {})
    java.append(path, numbers(0, 50))
    table = pi.open_table(path)
    table.build_index("n")
    table.append(numbers(50, 100))
    (orphan := path / "manifest" / "manifest-of-no-snapshot").write_text("x")
    index = files(path / "_paimonidx")
    java.retention(path, "remove_orphans")
    assert not orphan.exists() and files(path / "_paimonidx") == index
    assert table.scan("n = 70").explain().indexes == [["n"]] and table.indexes()[0].uncovered_rows == 0
    for peer in (java, pypaimon, rust):
        assert_rows(peer.read(path, [("n", "=", 70)]), numbers(70, 71))


@pytest.mark.parametrize("beside_data", ["false", "true"])
@pytest.mark.parametrize("kind", ["btree", "bitmap"])
def test_we_use_the_primary_key_indexes_that_java_built(java, path, kind, beside_data):
    options = {"bucket": "2", **VECTORS, f"pk-{kind}.index.columns": "n", "target-file-row-num": "20"}
    options |= {"compaction.force-rewrite-all-files": "true", "index-file-in-data-file-dir": beside_data}
    java.create(path, numbers(0, 0).schema, primary_key=["k"], options=options)
    java.append(path, numbers(0, 500))
    java.compact(path)
    java.append(path, {"k": [7], "n": [8]})
    table = pi.open_table(path)
    (index,) = table.indexes()
    assert (index.kind, index.columns) == (kind, ["n"]) and index.rows >= 499
    for deferred in (False, True):
        found = table.scan("n IN (7, 8, 333)", deferred=deferred)
        assert found.explain().indexes == [["n"]] and found.explain(analyze=True).rows_read < 10
        assert rows(pa.concat_tables(split.to_arrow() for split in found.plan().splits)) == [(333, 333), (7, 8), (8, 8)]
    assert_sound(table)
    with pytest.raises(pi.UnsupportedError, match=f"pk-{kind}.index.columns"):
        table.drop_index("n", kind=kind)


@pytest.mark.parametrize("beside_data", ["false", "true"])
@pytest.mark.parametrize("kind", ["btree", "bitmap"])
def test_java_uses_the_primary_key_indexes_that_our_compactions_build(java, path, kind, beside_data):
    options = {"bucket": "2", **VECTORS, f"pk-{kind}.index.columns": "n", "target-file-row-num": "20"}
    options["index-file-in-data-file-dir"] = beside_data
    java.create(path, numbers(0, 0).schema, primary_key=["k"], options=options)
    table = pi.open_table(path)
    for write in (
        lambda: table.append(numbers(0, 500)),
        lambda: table.upsert({"k": [7, 500], "n": [8, 500]}),
        lambda: (java.append(path, numbers(501, 600)), table.compact(full=True)),
        lambda: (java.append(path, numbers(600, 610)), java.compact(path), table.delete("k = 9")),
    ):
        write()
        everything, where = table.scan().to_arrow(), [("n", "in", [7, 8, 9, 333, 500, 555])]
        assert_rows(java.read_through_index(path, where), matching(everything, where))
        assert_rows(scan(table, where).to_arrow(), matching(everything, where))
        assert [(index.rows, index.uncovered_rows) for index in table.indexes()] == [(everything.num_rows, 0)]
    assert table.scan().count() == 609
    assert_sound(table)
