"""A table of each kind that the release can write, with a model of its rows."""

import copy
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal

import pyarrow as pa

from . import calls

SCHEMA = pa.schema(
    {
        "day": pa.int32(),
        "id": pa.int64(),
        "tenant": pa.int32(),
        "status": pa.string(),
        "amount": pa.int64(),
        "price": pa.decimal128(20, 2),
        "seen": pa.timestamp("us"),
        "ratio": pa.float64(),
        "labels": pa.list_(pa.string()),
    }
)
BATCH = 60

# Each filter, what it means, and the index that serves it where the table has INDEXES.
INDEXES = [(["id"], "btree"), (["tenant", "amount"], "btree"), (["status"], "bitmap")]
FILTERS = [
    ("id IN (3, 64, 130, 200, 9999)", lambda r: r["id"] in (3, 64, 130, 200), ["id"]),
    ("id BETWEEN 40 AND 150 AND day = 1", lambda r: 40 <= r["id"] <= 150 and r["day"] == 1, ["id"]),
    ("tenant = 2 AND amount >= 300", lambda r: r["tenant"] == 2 and r["amount"] >= 300, ["tenant", "amount"]),
    ("status = 'payé'", lambda r: r["status"] == "payé", ["status"]),
    ("status IS NULL", lambda r: r["status"] is None, ["status"]),
    ("status LIKE '%e%' OR tenant > day", lambda r: "e" in (r["status"] or "") or r["tenant"] > r["day"], None),
    (
        "price < 50.5 AND ratio >= 0.25 AND seen > TIMESTAMP '2024-01-02 00:00:00'",
        lambda r: r["price"] < Decimal("50.5") and r["ratio"] >= 0.25 and r["seen"] > datetime(2024, 1, 2),
        None,
    ),
]


def newest(old, new):
    return new


def oldest(old, new):
    return old


def largest_amount(old, new):
    return new if new["amount"] >= old["amount"] else old


def newest_not_null(old, new):
    return old | {name: value for name, value in new.items() if value is not None}


def summed_amount(old, new):
    return newest_not_null(old, new) | {"amount": old["amount"] + new["amount"]}


@dataclass(frozen=True)
class Kind:
    options: dict = field(default_factory=dict)
    partitioned: bool = False
    merge: Callable | None = None  # of two rows with one primary key; None without one
    edits: bool = True  # takes upserts, updates and deletes
    indexed: bool = False
    replays: bool = False  # its changes are whole merged rows


def keyed(merge, options, **others):
    return Kind(options, merge=merge, edits=merge is newest, **others)


FIXED, LOOKUP, DELETION_VECTORS = {"bucket": 2}, {"changelog-producer": "lookup"}, {"deletion-vectors.enabled": True}
FULL_COMPACTION = {"changelog-producer": "full-compaction", "full-compaction.delta-commits": 1}
SUM = {"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"}
PLAIN = {"data-evolution.enabled": False, "row-tracking.enabled": False, "deletion-vectors.enabled": False}
OTHER_FORMATS = {
    "btree-index.file-version": 2,
    "btree-index.compression": "zstd",
    "bitmap-index.compression": "lz4",
    "deletion-vectors.bitmap64": True,
    "file.compression": "zstd",
}
KINDS = {
    "data evolution": Kind(indexed=True),
    "data evolution, partitioned": Kind(indexed=True, partitioned=True),
    "data evolution, other file formats": Kind(OTHER_FORMATS, indexed=True),
    "plain append": Kind(PLAIN, edits=False, partitioned=True),
    "deduplicate, fixed buckets": keyed(newest, FIXED, replays=True),
    "deduplicate, dynamic buckets": keyed(newest, {"dynamic-bucket.target-row-num": 25}, partitioned=True),
    "deduplicate, deletion vectors": keyed(newest, FIXED | DELETION_VECTORS, partitioned=True),
    "deduplicate, input changelog": keyed(newest, FIXED | {"changelog-producer": "input"}, replays=True),
    "deduplicate, lookup changelog": keyed(newest, LOOKUP, replays=True),
    "deduplicate, full-compaction changelog": keyed(newest, FIXED | FULL_COMPACTION, replays=True),
    "deduplicate, sequence field": keyed(largest_amount, FIXED | {"sequence.field": "amount"}),
    "first-row": keyed(oldest, FIXED | LOOKUP | {"merge-engine": "first-row"}, replays=True),
    "partial-update": keyed(newest_not_null, FIXED | {"merge-engine": "partial-update"}),
    "aggregation": keyed(summed_amount, FIXED | SUM, partitioned=True),
    "aggregation, lookup changelog": keyed(summed_amount, SUM | LOOKUP | DELETION_VECTORS, replays=True),
}


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


class Table:
    """A table and the rows that it should hold. Each method takes the build that does the work."""

    def __init__(self, build, path, kind):
        self.path, self.kind, self.schema = path, kind, SCHEMA
        self.rows = {}  # by id, which also decides the partition
        self.tagged = {}  # the rows of each tag
        self.snapshot, self.rounds, self.next_id = None, 0, 0
        self.checkpoint = None  # the snapshot and the rows after the last round's first append
        self.random = random.Random(1)
        partition_by = ["day"] if kind.partitioned else []
        self.key = [*partition_by, "id"]
        primary_key = self.key if kind.merge else None
        build(calls.create, path, SCHEMA, partition_by=partition_by, primary_key=primary_key, options=kind.options)

    def change(self, build, method, *arguments, **options):
        strategy, self.snapshot = build(calls.change, self.path, method, *arguments, **options)
        assert options.get("strategy") in (None, strategy)

    def write_round(self, build):
        """Changes the schema, makes every kind of write that the table takes, and tags the result."""
        self.rounds += 1
        self.change_schema(build)
        self.append(build)
        self.checkpoint = self.snapshot, copy.deepcopy(self.rows)
        if self.kind.indexed and self.rounds == 1:
            for columns, kind in INDEXES:
                self.change(build, "build_index", columns, kind=kind)
        self.append(build)
        if self.kind.edits:
            for strategy in [None] if self.kind.merge else ["patch", "move"]:
                self.upsert(build, strategy)
                self.update(build, strategy)
            self.delete(build)
        self.change(build, "create_tag", f"round-{self.rounds}")
        self.tagged[f"round-{self.rounds}"] = copy.deepcopy(self.expected())

    def change_schema(self, build):
        """Each round's column is renamed in the next round, and dropped in the one after."""
        added, old, new, dropped = (
            f"added_{self.rounds}",
            f"added_{self.rounds - 1}",
            f"renamed_{self.rounds - 1}",
            f"renamed_{self.rounds - 2}",
        )
        self.change(build, "add_columns", {added: "string"})
        if old in self.schema.names:
            self.change(build, "rename_column", old, new)
        if dropped in self.schema.names:
            self.change(build, "drop_column", dropped)
        kept = {new if name == old else name: name for name in self.schema.names if name != dropped}
        self.rows = {
            id: {name: row[was] for name, was in kept.items()} | {added: None} for id, row in self.rows.items()
        }
        self.schema = pa.schema(
            {name: self.schema.field(was).type for name, was in kept.items()} | {added: pa.string()}
        )

    def draw(self, stored, fresh):
        """Returns new values for so many stored ids and so many fresh ones."""
        ids = [*self.random.sample(sorted(self.rows), stored), *range(self.next_id, self.next_id + fresh)]
        self.next_id += fresh
        self.random.shuffle(ids)
        return [self.draw_row(id) for id in ids]

    def draw_row(self, id):
        pick, below = self.random.choice, self.random.randrange
        row = {name: pick([None, f"{name} of {id}"]) for name in self.schema.names}
        return row | {
            "day": id % 3,
            "id": id,
            "tenant": below(5),
            "status": pick(["new", "payé", "sent", None]),
            "amount": below(1000),
            "price": Decimal(below(-5000, 15000)) / 100,
            "seen": datetime(2024, 1, 1) + timedelta(microseconds=below(10**12)),
            "ratio": self.random.random(),
            "labels": pick([None, [], ["a", None, str(id)]]),
        }

    def append(self, build):
        rows = self.draw(len(self.rows) // 3 if self.kind.merge else 0, BATCH)
        self.change(build, "append", pa.Table.from_pylist(rows, self.schema))
        for row in rows:
            self.rows[row["id"]] = self.kind.merge(self.rows[row["id"]], row) if row["id"] in self.rows else row

    def upsert(self, build, strategy):
        rows = self.draw(12, 5)
        data = pa.Table.from_pylist(rows, self.schema).drop_columns("labels")
        self.change(build, "upsert", data, on=self.key, strategy=strategy)
        for row in rows:
            self.rows[row["id"]] = row | {"labels": self.rows.get(row["id"], {}).get("labels")}

    def update(self, build, strategy):
        ids, values = self.random.sample(sorted(self.rows), 7), {"status": "void", "amount": 1000 + self.snapshot}
        self.change(build, "update", values, "id IN $ids", params={"ids": ids}, strategy=strategy)
        for id in ids:
            self.rows[id] |= values

    def delete(self, build):
        ids = self.random.sample(sorted(self.rows), 9)
        self.change(build, "delete", "id IN $ids", params={"ids": ids})
        for id in ids:
            del self.rows[id]

    def expected(self, holds=lambda row: True):
        return by_id(filter(holds, self.rows.values()))

    def check(self, build):
        """The build finds the model's rows by every route, and no damage."""
        assert by_id(build(calls.read, self.path)) == self.expected()
        for where, holds, index in FILTERS:
            expected = self.expected(holds)
            assert expected, f"no row tests {where}"
            assert by_id(build(calls.read, self.path, filter=where)) == expected, where
            assert build(calls.count, self.path, filter=where) == len(expected), where
            if self.kind.indexed and index:
                assert build(calls.indexes_used, self.path, filter=where) == ([index], 0), where
        found = build(calls.lookup, self.path, {"id": list(range(0, self.next_id + 20, 7))})
        assert by_id(found) == self.expected(lambda row: row["id"] % 7 == 0)
        for tag, rows in self.tagged.items():
            assert by_id(build(calls.read, self.path, version={"tag": tag})) == rows, tag
        assert build(calls.problems, self.path) == []

    def check_changes(self, changes):
        """The changes since the checkpoint lead from its rows to the current ones."""
        rows = dict(self.checkpoint[1])
        for row in changes:
            kind = row.pop("_ROW_KIND")
            if kind in ("-U", "-D"):
                assert rows.pop(row["id"]) == row or kind == "-D"
            else:
                rows[row["id"]] = row
        assert by_id(rows.values()) == self.expected()

    def check_history(self, build):
        """The build reads the checkpoint, and the changes since."""
        snapshot, rows = self.checkpoint
        assert by_id(build(calls.read, self.path, version={"snapshot": snapshot})) == by_id(rows.values())
        if self.kind.replays:
            self.check_changes(build(calls.read, self.path, changes=snapshot))
