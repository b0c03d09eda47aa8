"""Keep a table in step with a change-data-capture feed whose events arrive out of order: one MERGE for each batch.

Give it a directory, kill it at any moment, and run it again: it resumes after the last batch that it committed.
"""

import random
import sys
import tempfile
from pathlib import Path
from typing import Any

import paimonidx as pi

Event = dict[str, Any]

BATCHES, BATCH_SIZE = 120, 50
MOST_DELAY = 200  # an event arrives before any whose version is this much higher


def feed() -> tuple[list[Event], dict[int, int]]:
    """Stands in for a database and its log. Returns the events as they arrive, and the balances in the end."""
    draw = random.Random(1)
    balances: dict[int, int] = {}
    events = []
    for version in range(BATCHES * BATCH_SIZE):
        key = draw.randrange(2_000)
        deleted = balances.pop(key, None) is not None and draw.random() < 0.2
        if not deleted:
            balances[key] = draw.randrange(1_000)
        events.append({"id": key, "balance": balances.get(key), "version": version, "deleted": deleted})
    return sorted(events, key=lambda event: event["version"] + draw.randrange(MOST_DELAY)), balances


def apply(table: pi.Table, events: list[Event], number: int) -> pi.MergeResult:
    """A deleted row stays as a marker until no older event can arrive, for such an event would bring it back."""
    settled = max(event["version"] for event in events) - MOST_DELAY
    return (
        table.merge(events, on="id", order_by="version", params={"settled": settled})
        .when_matched_update_all("source.version > target.version")
        .when_not_matched_insert_all()
        .when_not_matched_by_source_delete("target.deleted AND target.version < $settled")
        .execute(commit_id=("accounts-feed", number))  # a batch that is replayed does nothing
    )


def main(warehouse: str) -> None:
    schema = "id BIGINT, balance BIGINT, version BIGINT, deleted BOOLEAN"
    table = pi.create_table(Path(warehouse, "bank.db", "accounts"), schema, exist_ok=True)
    events, balances = feed()

    last = table.last_commit_id("accounts-feed")
    for number in range(0 if last is None else last + 1, BATCHES):
        result = apply(table, events[number * BATCH_SIZE : (number + 1) * BATCH_SIZE], number)
        print(f"batch {number}: {result}", flush=True)
        if not table.indexes():
            table.build_index("id")  # each merge finds its rows through the index, and extends it
    table.expire_snapshots(keep=5)

    live = table.scan("NOT deleted", columns=["id", "balance"]).to_arrow().to_pydict()
    assert sorted(zip(live["id"], live["balance"], strict=True)) == sorted(balances.items())
    print(f"the table equals its source: {len(balances):,} rows")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1] if len(sys.argv) > 1 else scratch)
