"""After every step of a random history, a primary-key table agrees with a model, by every way of reading it."""

import pickle
import random

import pyarrow as pa
import pytest

import paimonidx as pi
from history import ANY_AGE, SWEEP

STEPS = 30
SCHEMA = pa.schema({"p": pa.int32(), "k": pa.int64(), "name": pa.string(), "n": pa.int64(), "s": pa.string()})
KEY = ["p", "k", "name"]
NAMES = ["", "a long name with a long shared start: 1", "a long name with a long shared start: 2"]


def newest(old, new):
    return old | new


def by_sequence(old, new):
    def rank(row):
        return -1 if row["n"] is None else row["n"]

    return max(old | new, old, key=rank)


def oldest(old, new):
    return old


def filled(old, new):
    return old | {name: value for name, value in new.items() if value is not None}


def summed(old, new):
    terms = [row["n"] for row in (old, new) if row.get("n") is not None]
    return filled(old, new) | {"n": sum(terms) if terms else None}


ENGINES = {  # options, how a new row meets the stored one, and the writes beyond adding rows
    "deduplicate": ({}, newest, ["update", "delete", "mixed_kinds", "one_column"]),
    "sequence-field": ({"sequence.field": "n"}, by_sequence, []),
    "first-row": ({"merge-engine": "first-row"}, oldest, []),
    "partial-update": (
        {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"},
        filled,
        ["update", "delete", "one_column"],
    ),
    "aggregation": (
        {
            "merge-engine": "aggregation",
            "fields.n.aggregate-function": "sum",
            "aggregation.remove-record-on-delete": "true",
        },
        summed,
        ["delete", "one_column"],
    ),
}
CRAMPED = {"memory_limit": "256 kb", "target-file-row-num": "300"}
LAYOUTS = {
    "plain": {"bucket": "1", "num-sorted-run.compaction-trigger": "4"},
    "cramped": {"bucket": "2", "bucket-key": "k", "changelog-producer": "full-compaction", **CRAMPED},
    "lookup": {"bucket": "1", "changelog-producer": "lookup", "lookup.merge-records-threshold": "1"},
    "vectors": {
        "dynamic-bucket.target-row-num": "700",
        "changelog-producer": "lookup",
        "deletion-vectors.enabled": "true",
        "data-file.thin-mode": "true",
        **CRAMPED,
    },
}


def key_of(row):
    return row["p"], row["k"], row["name"]


class History:
    """Each public method makes one random write, to the table and to `rows`."""

    def __init__(self, path, engine, layout, seed):
        options, self.merge, self.writes = ENGINES[engine]
        self.table = pi.create_table(path, SCHEMA, partition_by=["p"], primary_key=KEY, options=options | layout)
        self.rng, self.rows = random.Random(seed), {}

    def draw(self, count, columns=("n", "s")):
        """Half of the rows fall on a few keys, which so have records on every level."""
        rng, rows = self.rng, []
        for _ in range(count):
            k = rng.randrange(12 if count < 500 and rng.random() < 0.5 else 1000)
            values = {"n": rng.choice([None, *range(9)]), "s": rng.choice([None, "x", "y", "z"])}
            rows.append({"p": int(rng.random() < 0.1), "k": k, "name": rng.choice(NAMES)})
            rows[-1] |= {name: values[name] for name in columns}
        return rows

    def condition(self):
        """Draw a filter as SQL and as a function."""
        rng = self.rng
        k, n, name = rng.randrange(rng.choice([12, 1000])), rng.randrange(9), rng.choice(NAMES)
        return rng.choice(
            [
                (f"k = {k} AND name = '{name}'", lambda r: r["k"] == k and r["name"] == name),
                (f"k IN ({k}, 3, 500) AND p = 0", lambda r: r["k"] in (k, 3, 500) and r["p"] == 0),
                (f"k BETWEEN {k} AND {k + 9}", lambda r: k <= r["k"] <= k + 9),
                (f"n = {n} AND s = 'x'", lambda r: r["n"] == n and r["s"] == "x"),
                (f"k < 12 AND n > {n}", lambda r: r["k"] < 12 and (r["n"] or 0) > n),
                (f"k = {k} OR n > 20", lambda r: r["k"] == k or (r["n"] or 0) > 20),
                ("n IS NULL AND s IS NULL", lambda r: r["n"] is None and r["s"] is None),
            ]
        )

    def add(self, rows):
        for row in rows:
            old = self.rows.get(key_of(row))
            self.rows[key_of(row)] = self.merge(old, row) if old else {"n": None, "s": None} | row

    def append(self, count=40):
        rows = self.draw(count)
        self.table.append(pa.Table.from_pylist(rows, SCHEMA))
        self.add(rows)

    def upsert(self, columns=("n", "s")):
        rows = self.draw(self.rng.choice([1, 10, 60]), columns)
        keys = set(map(key_of, rows))
        result = self.table.upsert(pa.Table.from_pylist(rows, SCHEMA).select([*KEY, *columns]))
        assert result.inserted == len(keys - self.rows.keys())
        assert result.updated == (0 if self.merge is oldest else len(keys) - result.inserted)
        self.add(rows)

    def one_column(self):
        self.upsert([self.rng.choice("ns")])

    def insert_only(self):
        rows = self.draw(20)
        self.table.upsert(pa.Table.from_pylist(rows, SCHEMA), update=[])
        self.add([row for row in rows if key_of(row) not in self.rows])

    def mixed_kinds(self):
        rows = self.draw(40)
        kinds = self.rng.choices(["+I", "-U", "+U", "-D"], k=len(rows))
        self.table.append(pa.Table.from_pylist(rows, SCHEMA).append_column("_ROW_KIND", pa.array(kinds)))
        for row, kind in zip(rows, kinds, strict=True):
            self.rows[key_of(row)] = row
            if kind[0] == "-":
                del self.rows[key_of(row)]

    def update(self):
        sql, holds = self.condition()
        changed = {key: row | {"s": "set"} for key, row in self.rows.items() if holds(row)}
        assert self.table.update({"s": "set"}, sql).rows == len(changed)
        self.rows |= changed

    def delete(self):
        sql, holds = self.condition()
        kept = {key: row for key, row in self.rows.items() if not holds(row)}
        assert self.table.delete(sql).rows == len(self.rows) - len(kept)
        self.rows = kept

    def compact(self):
        self.table.compact(full=self.rng.random() < 0.3)

    def step(self):
        action = self.rng.choice(["append", "upsert", "upsert", "insert_only", "compact", *self.writes * 2])
        getattr(self, action)()
        return action


def assert_rows(found, expected):
    assert sorted(found.to_pylist(), key=key_of) == sorted(expected, key=key_of)


def assert_agrees(history):
    table, rows = history.table, list(history.rows.values())
    assert_rows(table.scan().to_arrow(), rows)
    assert table.scan().count() == len(rows)
    for _ in range(3):
        sql, holds = history.condition()
        matching = list(filter(holds, rows))
        assert_rows(table.scan(sql).to_arrow(), matching)
        assert table.scan(sql).count() == len(matching)
    sought = history.draw(history.rng.choice([1, 30]), columns=[])
    keys = set(map(key_of, sought))
    assert_rows(table.lookup(sought), [row for row in rows if key_of(row) in keys])


def assert_other_reads_agree(history):
    table, rows = history.table, list(history.rows.values())
    splits = pickle.loads(pickle.dumps(table.scan().plan().splits))
    assert_rows(pa.concat_tables(split.to_arrow() for split in splits), rows)
    assert sorted(table.scan(columns=["s"]).to_arrow()["s"].to_pylist(), key=str) == sorted(
        (row["s"] for row in rows), key=str
    )
    assert table.scan(order_by="p, k, name", limit=7).to_arrow().to_pylist() == sorted(rows, key=key_of)[:7]
    assert_rows(table.lookup({"n": [3]}), [row for row in rows if row["n"] == 3])


def replay(changes):
    """Apply changes in turn. Each retract must name the whole row that it takes away."""
    rows = {}
    for row in changes.to_arrow().to_pylist():
        if row.pop("_ROW_KIND")[0] == "-":
            assert rows.pop(key_of(row)) == row
        else:
            assert rows.setdefault(key_of(row), row) is row
    return rows


CASES = [
    (engine, layout)
    for engine in ENGINES
    for layout in LAYOUTS
    if engine != "first-row" or layout in ("plain", "lookup")
]


@pytest.mark.parametrize("seed", range(SWEEP))
@pytest.mark.parametrize(("engine", "layout"), CASES)
def test_a_random_history_agrees_with_the_model(path, engine, layout, seed):
    history = History(path, engine, LAYOUTS[layout], f"{engine} {layout} {seed}")
    table = history.table
    history.append(2000)
    first, first_rows = table.snapshot_id, list(history.rows.values())
    for number in range(STEPS):
        print(number, history.step(), table.snapshot_id)
        assert_agrees(history)
        if number % 10 == 9:
            assert_other_reads_agree(history)
            assert table.verify().problems == []
    assert_rows(pi.open_table(path, snapshot=first).scan().to_arrow(), first_rows)
    if layout == "cramped":
        table.compact(full=True)
    if "changelog-producer" in LAYOUTS[layout]:
        assert replay(table.changes(0)) == history.rows

    assert table.remove_orphans(older_than=ANY_AGE, dry_run=True).files == []
    assert table.expire_snapshots(keep=1).files > 0
    assert table.remove_orphans(older_than=ANY_AGE, dry_run=True).files == []
    history.upsert()
    assert_agrees(history)
    assert table.verify().problems == []
