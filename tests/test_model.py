"""After every step of a random history, the table agrees with a model, by every way of reading it."""

import pytest

import paimonidx as pi
from history import ANY_AGE, SWEEP, History, as_sql

STEPS = 60
OPTIONS = {
    "default": {},
    "keeping-row-ids": {"paimonidx.upsert.strategy": "patch", "global-index.column-update-action": "IGNORE"},
    "cramped": {"memory_limit": "8 kb", "target-file-row-num": "25", "deletion-vector.index-file.target-size": "64 b"},
}


def assert_agrees(history, table):
    history.assert_found(table.scan().to_arrow())
    assert table.scan().count() == len(history.rows)
    indexes = table.indexes()
    for index in indexes:
        assert index.stale_rows == 0
        assert index.rows + index.uncovered_rows == len(history.rows)
        where = history.index_filter(index.columns)
        ways = [{}, {"use_index": False}, {"deferred": True}]
        if all(other.uncovered_rows == 0 for other in indexes):
            ways.append({"search_mode": "fast"})
        for way in ways:
            scan = table.scan(as_sql(where), **way)
            history.assert_found(scan.to_arrow(), where)
            assert scan.count() == len(history.matching(where))


def roomy_reader(path):
    """Under the cramped limit a batch is one row, which is too slow for every check."""
    return pi.open_table(path, options={"memory_limit": "1 gb"})


def uncovered(table):
    return {(tuple(index.columns), index.kind): index.uncovered_rows for index in table.indexes()}


@pytest.mark.parametrize("seed", range(SWEEP))
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("partitioned", [False, True], ids=["whole", "partitioned"])
def test_a_random_history_agrees_with_the_model(path, partitioned, options, seed):
    history = History(path, f"{partitioned} {options} {seed}", partitioned=partitioned, options=OPTIONS[options])
    table, roomy = history.table, roomy_reader(path)
    for number in range(STEPS):
        before = uncovered(table)
        action = history.step()
        print(number, action, table.snapshot_id)
        assert_agrees(history, {0: table, 10: roomy_reader(path)}.get(number % 20, roomy))
        assert roomy.verify().problems == []
        if action not in ("drop_index", "restore"):
            assert not [index for index, rows in uncovered(table).items() if rows and before.get(index) == 0]
    assert table.remove_orphans(older_than=ANY_AGE, dry_run=True).files == []


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("partitioned", [False, True], ids=["whole", "partitioned"])
def test_upkeep_under_small_writes_changes_no_row(path, partitioned, options):
    history = History(path, options, partitioned=partitioned, options=OPTIONS[options])
    history.append()
    for columns in (["id"], ["tenant", "sku"]):
        history.table.build_index(columns)
    for _ in range(2):
        for action in (history.upsert, history.delete, history.trickle, history.update):
            action()
            assert_agrees(history, roomy_reader(path))
            assert history.table.verify().problems == []
    # Where row ids stay, the fragments of interleaved partitions cannot merge.
    if not (partitioned and options == "keeping-row-ids") and options != "cramped":
        assert "COMPACT" in {snapshot.kind for snapshot in history.table.snapshots()}
