"""Folding a part of a key's records, in a compaction or in one write, leaves its row the same."""

import os
import random

import pyarrow as pa
import pytest

import paimonidx as pi
from aggregates import FUNCTIONS, small

SWEEP = int(os.environ.get("PAIMONIDX_SWEEP", "0"))  # seeds for every combination, instead of one for a sample

AGGREGATION, PARTIAL = {"merge-engine": "aggregation"}, {"merge-engine": "partial-update"}
GROUP, ORDERED = PARTIAL | {"fields.ts.sequence-group": "v"}, {"sequence.field": "ts"}
ADDS, RETRACTS, DELETES = ["+I"], ["+I", "+U", "+I", "-U", "-D"], ["+I", "+U", "+I", "-D"]
SHAPES = {  # options, and the kinds that they take
    "adds": (AGGREGATION, ADDS),
    "retracts": (AGGREGATION, RETRACTS),
    "ordered": (AGGREGATION | ORDERED, RETRACTS),
    "removing": (AGGREGATION | {"aggregation.remove-record-on-delete": "true"}, DELETES),
    "group": (GROUP, RETRACTS),
    "group-removing": (GROUP | {"partial-update.remove-record-on-sequence-group": "ts"}, DELETES),
    "lookup": (AGGREGATION | {"changelog-producer": "lookup"}, RETRACTS),
}
PLAIN = {  # without an aggregate function
    "deduplicate": (ORDERED, RETRACTS),
    "partial": (PARTIAL | ORDERED, ADDS),
    "partial-removing": (PARTIAL | {"partial-update.remove-record-on-delete": "true"}, RETRACTS),
    "partial-group": (GROUP, RETRACTS),
    "partial-lookup": (GROUP | {"force-lookup": "true"}, RETRACTS),
}


def cases(lookup):
    """Unless sweeping, each function takes one shape in turn."""
    chosen = [(name, None, *shape) for name, shape in PLAIN.items()]
    for f, function in enumerate(FUNCTIONS):
        shapes = [(f"{name}-{f}-{function[0]}", function, *shape) for name, shape in SHAPES.items()]
        chosen += shapes if SWEEP else [shapes[(f + lookup) % len(shapes)]]
    return [
        pytest.param(Table(function, options, kinds), f"{name} {seed}", id=f"{name}-{seed}")
        for name, function, options, kinds in chosen
        if lookup or "lookup" not in name
        for seed in range(SWEEP or 1)
    ]


class Table:
    """A definition of a table, and of the records that it takes."""

    def __init__(self, function, options, kinds):
        name, kind, self.value, more, retracts = function or (None, pa.int64(), small, {}, True)
        self.schema, self.kinds = pa.schema({"k": pa.int64(), "ts": pa.int64(), "v": kind}), kinds
        self.options = {
            "bucket": "1",
            "write-only": "true",
            "num-sorted-run.compaction-trigger": "3",
            "num-levels": "6",
        }
        self.options |= options | {f"fields.v.{key}": value for key, value in more.items()}
        if name:
            self.options["fields.v.aggregate-function"] = name
        if not retracts and kinds is not ADDS and "aggregation.remove-record-on-delete" not in options:
            self.options["fields.v.ignore-retract"] = "true"

    def create(self, path):
        return pi.create_table(path, self.schema, primary_key=["k"], options=self.options)

    def draw(self, rng, keys):
        def maybe(value):
            return value if rng.random() < 0.8 else None

        return [
            {"k": k, "ts": maybe(rng.randrange(6)), "v": maybe(self.value(rng)), "_ROW_KIND": rng.choice(self.kinds)}
            for k in keys
        ]

    def write(self, table, records):
        table.append(pa.Table.from_pylist(records, self.schema.append(pa.field("_ROW_KIND", pa.string()))))


def read(table):
    """As text, so that NaNs and the two zeros count."""
    return {row["k"]: repr(row) for row in table.scan("k >= 0").to_arrow().to_pylist()}


def filler(rng):
    """Keys that make the oldest run too large to be picked with the newer ones."""
    return [{"k": -1 - rng.getrandbits(62), "ts": rng.getrandbits(62), "_ROW_KIND": "+I"} for _ in range(2000)]


@pytest.mark.parametrize(("definition", "seed"), cases(lookup=True))
def test_a_compaction_changes_no_row(path, definition, seed):
    rng, table = random.Random(seed), definition.create(path)
    definition.write(table, filler(rng) + definition.draw(rng, range(4)))
    for step in range(4):
        for _ in range(3 if step else 0):
            definition.write(table, definition.draw(rng, rng.choices(range(5 + step), k=5)))
        before = read(table)
        assert table.compact(full=step in (0, 3)).rows > 0
        assert read(table) == before


@pytest.mark.parametrize(("definition", "seed"), cases(lookup=False))
def test_one_write_comes_to_the_rows_of_many(tmp_path, definition, seed):
    rng, one, many = random.Random(seed), definition.create(tmp_path / "one"), definition.create(tmp_path / "many")
    commits = [definition.draw(rng, rng.sample(range(100), 70)) for _ in range(6)]
    for records in commits:
        definition.write(many, records)
    for records in (commits[0], commits[1], [record for commit in commits[2:] for record in commit]):
        definition.write(one, records)
    assert read(one) == read(many)
    assert one.verify().problems == []


def aggregating(path, function, kind, **options):
    options = {"bucket": "1", "write-only": "true", "fields.v.aggregate-function": function} | AGGREGATION | options
    return pi.create_table(path, {"k": pa.int64(), "v": kind}, primary_key=["k"], options=options)


def values(table):
    return table.scan().to_arrow()["v"].to_pylist()


def test_a_hot_key_takes_few_files(tmp_path):
    updates = 1000
    table = aggregating(tmp_path / "collect", "collect", pa.list_(pa.int64()))
    table.append({"k": [1], "v": [[0]]})
    changes = {"k": [1] * 2 * updates, "v": [[(i + 1) // 2] for i in range(2 * updates)]}
    table.append(changes | {"_ROW_KIND": ["-U", "+U"] * updates})
    assert values(table) == [[updates]] and len(list(tmp_path.glob("collect/bucket-0/*"))) == 3

    table = aggregating(tmp_path / "sum", "sum", pa.float64())
    table.append({"k": [1], "v": [1e6]})
    table.append({"k": [1] * updates, "v": [0.1] * updates})
    assert values(table) == [pytest.approx(1e6 + 100, rel=1e-12)] and len(list(tmp_path.glob("sum/bucket-0/*"))) == 2


def test_runs_that_fold_safely_leave_the_oldest_alone(path):
    definition = Table(None, PARTIAL | ORDERED, ADDS)
    table = definition.create(path)
    definition.write(table, [*filler(random.Random(0)), {"k": 1, "ts": 0, "v": 0, "_ROW_KIND": "+I"}])
    table.compact(full=True)
    for ts in (1, 2, 3):
        table.append({"k": [1], "ts": [ts], "v": [ts]})
    assert table.compact().rows == 3
