"""Seeded random histories of a table, each step mirrored in a list of rows."""

import os
import random
from collections import Counter
from datetime import datetime, timezone

import pyarrow as pa

import paimonidx as pi

# PAIMONIDX_SWEEP=20 runs twenty times as many histories.
SWEEP = int(os.environ.get("PAIMONIDX_SWEEP", "1"))
ANY_AGE = datetime(2200, 1, 1, tzinfo=timezone.utc)  # an older_than that spares nothing

COLUMNS = {"id": pa.int64(), "part": pa.string(), "tenant": pa.int32(), "sku": pa.string(), "amount": pa.int64()}
INDEXES = [(("id",), "btree"), (("tenant", "sku"), "btree"), (("sku",), "bitmap"), (("amount",), "btree")]
KEYS = [["id"], ["id"], ["id"], ["id", "sku"], ["tenant", "sku"]]
STRATEGIES = ["patch", "move", "auto"]
TESTS = {
    "=": lambda value, operand: value == operand,
    "<": lambda value, operand: value < operand,
    ">=": lambda value, operand: value >= operand,
    "in": lambda value, operand: value in operand,
}


def passes(row, where):
    return all(
        row[column] is None if test == "is null" else row[column] is not None and TESTS[test](row[column], *operand)
        for column, test, *operand in where
    )


def as_sql(where):
    def literal(value):
        return f"({', '.join(map(repr, value))})" if isinstance(value, list) else repr(value)

    return " AND ".join(" ".join([column, test, *map(literal, operand)]) for column, test, *operand in where) or None


class History:
    """A table and its model. `step` changes both, and checks the counts that the table reports."""

    def __init__(self, path, seed, *, partitioned, options=None):
        self.random = random.Random(seed)
        self.columns = dict(COLUMNS)
        self.partition_by = ["part"] if partitioned else []
        self.table = pi.create_table(path, pa.schema(self.columns), partition_by=self.partition_by, options=options)
        self.rows = []
        self.past = {}  # the rows by snapshot id

    def step(self):
        weights = {
            self.append: 8,
            self.trickle: 1,
            self.upsert: 20,
            self.update: 5,
            self.delete: 4,
            self.build_index: 6,
            self.drop_index: 1,
            self.compact: 2,
            self.expire: 2,
            self.add_column: 1,
            self.restore: 2,
            self.overwrite: 1,
        }
        [action] = self.random.choices(list(weights), list(weights.values()))
        action()
        self.past[self.table.snapshot_id] = [dict(row) for row in self.rows]
        return action.__name__

    def value(self, column):
        if self.random.random() < 0.06:
            return None
        if self.columns[column] == pa.string():
            return f"{column}-{self.random.randrange(2 if column == 'part' else 6)}"
        return self.random.randrange({"id": 300, "tenant": 8}.get(column, 1000))

    def some_rows(self, columns=None, sizes=(1, 3, 10, 40)):
        return [{c: self.value(c) for c in columns or self.columns} for _ in range(self.random.choice(sizes))]

    def as_table(self, rows, columns=None):
        return pa.Table.from_pylist(rows, pa.schema({c: self.columns[c] for c in columns or self.columns}))

    def as_stream(self, rows, columns=None):
        return self.as_table(rows, columns).to_reader(max_chunksize=self.random.choice([7, 1000]))

    def condition(self, column, tests=("=", "<", ">=", "in", "is null")):
        known = [row[column] for row in self.rows if row[column] is not None]
        test = self.random.choice(tests) if known else "is null"
        if test == "is null":
            return (column, test)
        return (column, test, self.random.choices(known, k=5) if test == "in" else self.random.choice(known))

    def narrow_filter(self):
        if self.random.random() < 0.3:
            return [self.condition("tenant", ["="]), self.condition(self.random.choice(["sku", "part", "amount"]))]
        return [self.condition(self.random.choice(["id", "amount"]), ["=", "in", "in", "is null"])]

    def index_filter(self, columns):
        return [*(self.condition(column, ["=", "in"]) for column in columns[:-1]), self.condition(columns[-1])]

    def matching(self, where):
        return [row for row in self.rows if passes(row, where)]

    def append(self, sizes=(1, 3, 10, 40)):
        rows = self.some_rows(sizes=sizes)
        assert self.table.append(self.as_stream(rows)).rows == len(rows)
        self.rows += rows

    def trickle(self):
        """Enough small writes in a row to make upkeep due."""
        for _ in range(13):
            self.append(sizes=[3])

    def overwrite(self):
        rows = self.some_rows()
        mode = self.random.choice(["overwrite", "overwrite_partitions"])
        self.table.append(self.as_stream(rows), mode=mode)
        spares = mode == "overwrite_partitions" and self.partition_by
        written = {row["part"] for row in rows}
        self.rows = [row for row in self.rows if spares and row["part"] not in written] + rows

    def upsert(self):
        on = self.random.choice(KEYS)
        key = on + self.partition_by
        others = [column for column in self.columns if column not in key]
        given = self.random.sample(others, self.random.choice([len(others), self.random.randint(0, len(others))]))
        update = self.random.choice([None, None, given[:1]])
        source = self.upsert_source(key, given)
        strategy = self.random.choice(STRATEGIES)
        result = self.table.upsert(self.as_stream(source, key + given), on=on, update=update, strategy=strategy)
        assert (result.updated, result.inserted) == self.merge(source, key, given if update is None else update)

    def upsert_source(self, key, given):
        """Up to half of its rows have the key of a stored one."""
        source = self.some_rows(key + given, sizes=(1, 3, 10, 40, 150))
        for row, stored in zip(source[::2], self.random.sample(self.rows, len(self.rows)), strict=False):
            row.update({column: stored[column] for column in key})
        return source

    def merge(self, source, key, update):
        """Upserts into the model alone. Returns the numbers of rows updated and inserted."""

        def key_of(row):
            return tuple(row[column] for column in key)

        last = {key_of(row): row for row in source}
        matched = [row for row in self.rows if key_of(row) in last]
        for row in matched:
            row.update({column: last[key_of(row)][column] for column in update})
        present = set(map(key_of, matched))
        new = [dict.fromkeys(self.columns) | row for its_key, row in last.items() if its_key not in present]
        self.rows += new
        return len(matched), len(new)

    def update(self):
        where = self.narrow_filter()
        columns = self.random.sample([column for column in self.columns if column != "part"], self.random.randint(1, 2))
        values = {column: self.value(column) for column in columns}
        matched = self.matching(where)
        assert self.table.update(values, as_sql(where), strategy=self.random.choice(STRATEGIES)).rows == len(matched)
        for row in matched:
            row.update(values)

    def delete(self):
        where = self.narrow_filter() if self.random.random() < 0.8 else [self.condition("id")]
        assert self.table.delete(as_sql(where)).rows == len(self.matching(where))
        self.rows = [row for row in self.rows if not passes(row, where)]

    def some_partitions(self):
        return [{"part": self.value("part")}] if self.partition_by and self.random.random() < 0.2 else None

    def build_index(self):
        columns, kind = self.random.choice(INDEXES)
        options = self.random.choice([{}, {"sorted-index.records-per-range": "50"}])
        self.table.build_index(list(columns), kind=kind, partitions=self.some_partitions(), options=options)

    def drop_index(self):
        if indexes := self.table.indexes():
            index = self.random.choice(indexes)
            self.table.drop_index(index.columns, kind=index.kind, partitions=self.some_partitions())

    def compact(self):
        self.table.compact(full=self.random.random() < 0.5)

    def expire(self):
        keep = self.random.choice([1, 2, 10])
        before = [snapshot.id for snapshot in self.table.snapshots()]
        self.table.expire_snapshots(keep=keep)
        assert [snapshot.id for snapshot in self.table.snapshots()] == before[-keep:]

    def add_column(self):
        column = {f"extra{len(self.columns)}": self.random.choice([pa.int64(), pa.string()])}
        self.table.add_columns(pa.schema(column))
        self.columns |= column
        self.rows = [dict.fromkeys(column) | row for row in self.rows]

    def restore(self):
        if known := [snapshot.id for snapshot in self.table.snapshots() if snapshot.id in self.past]:
            snapshot = self.random.choice(known[-12:])
            self.table.restore(snapshot)
            self.rows = [dict.fromkeys(self.columns) | row for row in self.past[snapshot]]

    def assert_found(self, found, where=()):
        def tally(rows):
            return Counter(tuple(row[column] for column in self.columns) for row in rows)

        assert tally(found.to_pylist()) == tally(self.matching(where)), where
