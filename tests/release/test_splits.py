"""Each build reads the other's splits, and today's code reads what the release pickled."""

import pytest

from . import calls
from .tables import FILTERS, KINDS, Table, by_id


@pytest.fixture(scope="module", params=KINDS)
def table(request, tmp_path_factory, release):
    table = Table(release, tmp_path_factory.mktemp("splits") / "db.db" / "t", KINDS[request.param])
    table.write_round(release)
    table.write_round(release)
    return table


@pytest.fixture(params=["release to today", "today to release"])
def through_splits(request, table):
    planner, reader = map(request.getfixturevalue, request.param.split(" to "))
    return lambda **query: reader(calls.read_splits, planner(calls.splits, table.path, **query))


@pytest.mark.parametrize("deferred", [False, True], ids=["plain", "deferred"])
def test_filters(table, through_splits, deferred):
    assert by_id(through_splits(deferred=deferred)) == table.expected()
    for where, holds, _ in FILTERS:
        assert by_id(through_splits(filter=where, deferred=deferred)) == table.expected(holds), where


def test_order_limit_and_columns(table, through_splits):
    rows = table.expected()
    assert through_splits(order_by="id DESC", limit=5) == rows[:-6:-1]

    descending = sorted(rows, key=lambda row: (row["status"] is None, row["status"] or ""), reverse=True)
    ordered = through_splits(order_by="status DESC NULLS FIRST, id", columns=["status", "id"])
    assert ordered == [{"status": row["status"], "id": row["id"]} for row in descending]

    some = through_splits(limit=7)
    assert len({row["id"] for row in some}) == len(some) == 7 and all(row in rows for row in some)


def test_the_past(table, through_splits):
    assert by_id(through_splits(version={"tag": "round-1"})) == table.tagged["round-1"]
    if table.kind.replays:
        table.check_changes(through_splits(changes=table.checkpoint[0]))


def test_pickles(table, release, today):
    assert by_id(today(calls.read_pickled_table, release(calls.pickle_table, table.path))) == table.expected()
    pinned = release(calls.pickle_table, table.path, tag="round-1")
    assert by_id(today(calls.read_pickled_table, pinned)) == table.tagged["round-1"]
    where, holds, _ = FILTERS[0]
    plan = release(calls.pickle_plan, table.path, filter=where)
    assert by_id(today(calls.read_pickled_plan, plan)) == table.expected(holds)
