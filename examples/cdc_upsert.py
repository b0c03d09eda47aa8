"""Keep a table in step with a change-data-capture feed, one batch of events at a time.

The events have Debezium's shape: op is c (create), u (update) or d (delete), with the row before and after.
"""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import paimonidx as pi

Row = dict[str, Any]
Event = dict[str, Any]


def feed(source: dict[int, Row], batches: int, size: int) -> Iterator[list[Event]]:
    """Stands in for a database and its log: changes the source's rows at random, and reports each change."""
    draw = random.Random(1)

    def change() -> Event:
        key = draw.randrange(12_000)
        before = source.pop(key, None)
        if before and draw.random() < 0.1:
            return {"op": "d", "before": before, "after": None}
        source[key] = {"id": key, "balance": draw.randrange(1_000)}
        return {"op": "u" if before else "c", "before": before, "after": source[key]}

    for _ in range(batches):
        yield [change() for _ in range(size)]


def apply(table: pi.Table, events: list[Event]) -> str:
    """Applying a batch again changes nothing, so a consumer that crashes can resume from its last saved offset."""
    latest = {(event["after"] or event["before"])["id"]: event["after"] for event in events}
    changed = [row for row in latest.values() if row is not None]
    gone = [key for key, row in latest.items() if row is None]
    # These are two commits: a reader may see the first without the second.
    upserted = table.upsert(changed, on="id")
    deleted = table.delete("id IN $gone", params={"gone": gone})
    return f"{upserted.inserted} inserted, {upserted.updated} updated, {deleted.rows} deleted"


def main() -> None:
    source: dict[int, Row] = {key: {"id": key, "balance": 0} for key in range(10_000)}
    with tempfile.TemporaryDirectory() as warehouse:
        table = pi.create_table(Path(warehouse, "bank.db", "accounts"), {"id": "int64", "balance": "int64"})
        table.append(list(source.values()))
        table.build_index("id")  # each write finds its rows through the index, and extends it

        for number, events in enumerate(feed(source, batches=10, size=500), 1):
            print(f"batch {number}: {apply(table, events)}")
        table.expire_snapshots(keep=5)

        assert table.scan(order_by="id").to_arrow().to_pylist() == [source[key] for key in sorted(source)]
        print(f"the table equals its source: {len(source):,} rows")


if __name__ == "__main__":
    main()
