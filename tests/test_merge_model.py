"""Random expressions and MERGE statements give what DuckDB gives."""

import os
from collections import Counter
from random import Random

import duckdb
import pyarrow as pa
import pytest

import paimonidx as pi
import random_sql
from helpers import create, rows
from random_sql import SORTS, expression

SEEDS = range(20 if os.environ.get("PAIMONIDX_SWEEP") else 1)
PLAIN = {"row-tracking.enabled": False, "data-evolution.enabled": False, "deletion-vectors.enabled": False}
KINDS = {
    "patch": {"options": {"paimonidx.upsert.strategy": "patch"}},
    "move": {"options": {"paimonidx.upsert.strategy": "move"}, "partition_by": "part"},
    "copy on write": {"options": PLAIN, "partition_by": "part"},
    "deletion vectors": {"options": PLAIN | {"deletion-vectors.enabled": True}},
    "bucketed": {"options": PLAIN | {"bucket": 2, "bucket-key": "id"}},
    "dynamic buckets": {"primary_key": "id"},
    "fixed buckets": {"primary_key": ["part", "id"], "partition_by": "part", "options": {"bucket": 2}},
    "keyed vectors": {"primary_key": "id", "options": {"bucket": 1, "deletion-vectors.enabled": True}},
    "cross-partition": {"primary_key": "id", "partition_by": "part"},
}
CLAUSES = {
    "matched": ("MATCHED", ["source", "target"], ["update", "update", "update_all", "delete"]),
    "not_matched": ("NOT MATCHED", ["source"], ["insert", "insert_all"]),
    "not_matched_by_source": ("NOT MATCHED BY SOURCE", ["target"], ["update", "delete"]),
}


@pytest.fixture
def db():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


def load(db, name, data):
    db.register("given", data)
    db.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")


def stored(db):
    return rows(db.sql("FROM t").to_arrow_table())


@pytest.mark.parametrize("seed", SEEDS)
def test_filters_and_values(path, db, seed):
    random = Random(seed)
    data = random_sql.table(random, range(60))
    t = create(path, data, ["n"], partition_by="part")
    load(db, "t", data)
    for _ in range(200):
        condition = expression(random, "bool", [""])
        found = t.scan(condition, columns="id")
        wanted = sorted(db.sql(f"SELECT id FROM t WHERE {condition}").fetchall())
        assert sorted(rows(found)) == wanted, condition
        assert sorted(row for split in found.plan().splits for row in rows(split)) == wanted, condition
    for _ in range(30):
        values = {column: expression(random, sort, [""]) for column, sort in SORTS.items()}
        values["price"] += " + 0"  # a lone literal with more decimal places than its column is refused
        t.update({column: pi.sql(text) for column, text in values.items()}, "TRUE")
        db.execute("UPDATE t SET " + ", ".join(f"{column} = {text}" for column, text in values.items()))
        for column, text in values.items():
            wanted = db.sql(f"SELECT id, {column} FROM t").fetchall()
            assert dict(rows(t.scan(columns=["id", column]))) == dict(wanted), text
        t.append(data, mode="overwrite")
        load(db, "t", data)


def test_a_constant_null_keeps_its_type(path):
    t = create(path, {"n": [1]})
    t.update({"n": pi.sql("coalesce(nullif(DATE '2024-01-31', DATE '2024-01-31') - DATE '2024-01-01', 7)")}, "TRUE")
    assert rows(t) == [(7,)]


def add_clause(random, merge, when, last):
    """Adds a random clause to merge, and returns its SQL."""
    keywords, relations, actions = CLAUSES[when]
    action = random.choice(actions)
    predicate = None if last and random.random() < 0.4 else expression(random, "bool", relations, 2)
    if when == "not_matched_by_source":
        predicate = f"target.id % 4 = {random.randrange(4)} AND {predicate or 'TRUE'}"
    values = {c: expression(random, SORTS[c], relations, 2) for c in random.sample(sorted(SORTS), random.randint(1, 3))}
    values = {c: f"{text} % 100" if c in ("n", "price", "x") else text for c, text in values.items()}
    if action.endswith("_all"):
        values = {column: f"source.{column}" for column in random_sql.SCHEMA.names}
    elif action == "insert":
        values |= {"id": "source.id", "part": "source.part"}
    arguments = [values] if action in ("update", "insert") else []
    getattr(merge, f"when_{when}_{action}")(*arguments, predicate)
    if action == "delete":
        then = "DELETE"
    elif action.startswith("update"):
        then = "UPDATE SET " + ", ".join(f"{column} = {text}" for column, text in values.items())
    else:
        then = f"INSERT ({', '.join(values)}) VALUES ({', '.join(values.values())})"
    return f"WHEN {keywords} {f'AND {predicate}' if predicate else ''} THEN {then}"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_merges(path, db, kind, seed):
    random = Random(f"{kind} {seed}")
    repeats = [] if "primary_key" in KINDS[kind] else [1, 2, 2]
    data = random_sql.table(random, [*range(50), *repeats])
    t = create(path, data, ["id"], **KINDS[kind])
    load(db, "t", data)
    seen = Counter()
    for _ in range(15):
        source = random_sql.table(random, random.choices(range(70), k=random.choice([0, 5, 40])))
        source = source.append_column("version", pa.array(random.sample(range(99), len(source)), pa.int64()))
        load(db, "changes", source)
        merge, clauses = t.merge(source, on="id", order_by="version"), []
        for when in random.sample(sorted(CLAUSES), random.randint(1, 3)):
            count = random.randint(1, 3)
            clauses += [add_clause(random, merge, when, last=i == count - 1) for i in range(count)]
        statement = f"""MERGE INTO t AS target
            USING (FROM changes QUALIFY row_number() OVER (PARTITION BY id ORDER BY version DESC) = 1) AS source
            ON target.id = source.id {" ".join(clauses)} RETURNING merge_action"""
        counts = Counter(action for (action,) in db.execute(statement).fetchall())
        result = merge.execute()
        assert Counter(INSERT=result.inserted, UPDATE=result.updated, DELETE=result.deleted) == counts, statement
        assert rows(t) == stored(db), statement
        seen += counts
    assert len(seen) == 3
    assert t.verify()
