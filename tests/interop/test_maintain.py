"""maintain() and the end of Java's commit, on copies of one table."""

import json
import os
import shutil
import time
from datetime import date, timedelta

import pyarrow as pa
import pytest

import paimonidx as pi

from .peers import DATA_EVOLUTION

HOUR = 3_600_000
TODAY = date.today()
DAYS = [TODAY - timedelta(days) for days in (40, 30, 20, 10, 3, 0)]
FEW = {"snapshot.num-retained.min": "2", "snapshot.num-retained.max": "3"}
TAGGED = {"tag.automatic-creation": "process-time"}
EXPIRING = {"partition.expiration-time": "7 d"}
KEYED = {"primary_key": ["id", "day", "hour"]}

CASES = {
    "by age": ({"snapshot.time-retained": "30 h", "snapshot.num-retained.min": "1"}, {}),
    "consumers": (FEW | {"consumer.expiration-time": "1 h"}, {}),
    "changelogs": (
        FEW
        | {
            "changelog.num-retained.min": "5",
            "changelog.num-retained.max": "5",
            "bucket": "1",
            "changelog-producer": "input",
        },
        KEYED,
    ),
    "daily": (FEW | TAGGED | {"tag.num-retained-max": "2", "sink.process-time-zone": "Asia/Shanghai"}, {}),
    "hourly": (TAGGED | {"tag.creation-period": "hourly", "tag.period-formatter": "without_dashes"}, {}),
    "completed": (TAGGED | {"tag.creation-period": "two-hours", "tag.automatic-completion": "true"}, {}),
    "delayed": (TAGGED | {"tag.creation-period-duration": "1200 min", "tag.creation-delay": "10 h"}, {}),
    "watermark": ({"tag.automatic-creation": "watermark", "sink.watermark-time-zone": "GMT+08:00"}, {}),
    "lifetimes": (FEW | {"tag.default-time-retained": "1 ms"}, {}),
    "partitions": (FEW | EXPIRING, {}),
    "keyed partitions": (EXPIRING | {"bucket": "1", "partition.expiration-max-num": "3"}, KEYED),
    "batches": (EXPIRING | {"partition.expiration-batch-size": "3"}, {}),
    "pattern": (
        EXPIRING | {"partition.timestamp-pattern": "$dayT$hour", "partition.timestamp-formatter": "yyyyMMdd'T'HH"},
        {"spell": lambda day: f"{day:%Y%m%d}"},
    ),
    "months": (EXPIRING | {"partition.timestamp-formatter": "yyyyMM"}, {"spell": lambda day: f"{day:%Y%m}"}),
    "dates": (EXPIRING, {"spell": lambda day: day}),
    "updated": ({"partition.expiration-time": "1 ms", "partition.expiration-strategy": "update-time"}, {}),
}


def write_history(path, options, spell=str, **shape):
    """Commits to each of some days, 13 hours apart."""
    batches = [pa.table({"id": [i], "day": [spell(day)], "hour": ["07"]}) for i, day in enumerate(DAYS)]
    table = pi.create_table(path, batches[0].schema, partition_by=["day", "hour"], options=options, **shape)
    for batch in batches:
        table.append(batch)
    for number in range(1, len(DAYS) + 1):
        file = path / "snapshot" / f"snapshot-{number}"
        snapshot = json.loads(file.read_text())
        snapshot["timeMillis"] -= (len(DAYS) - number) * 13 * HOUR
        file.write_text(
            json.dumps(snapshot | ({"watermark": snapshot["timeMillis"] - 99 * HOUR} if number > 1 else {}))
        )
    table = pi.open_table(path)
    table.create_tag("manual", 1)
    if "consumer.expiration-time" in options:
        table.consumer("idle", start=2)
        table.consumer("busy", start=4)
        os.utime(path / "consumer" / "consumer-idle", (time.time() - 7200,) * 2)


def outline(path):
    table = pi.open_table(path)
    return {
        "snapshots": [(snapshot.id, snapshot.kind) for snapshot in table.snapshots()],
        "tags": table.tags(),
        "partitions": table.partitions().to_pylist(),
        "consumers": sorted(file.name for file in path.glob("consumer/consumer-*")),
        "changelogs": sorted(file.name for file in path.glob("changelog/changelog-*")),
        "data": sorted(file.name for file in path.rglob("*.parquet")),
    }


@pytest.mark.parametrize("case", CASES)
def test_it_leaves_what_javas_commit_leaves(java, path, tmp_path, case):
    options, shape = CASES[case]
    write_history(path, options, **shape)
    copy, before = shutil.copytree(path, tmp_path / "copy"), outline(path)
    java.retention(copy, "commit_nothing", options={"partition.expiration-check-interval": "0 s"})
    table = pi.open_table(path)
    result = table.maintain()

    after = outline(path)
    assert after == outline(copy)
    assert (after == before) == (case in ("months", "dates"))
    assert set(result.created_tags) == after["tags"].keys() - before["tags"].keys()
    assert set(result.deleted_tags) == before["tags"].keys() - after["tags"].keys()
    assert len(result.partitions) == len(before["partitions"]) - len(after["partitions"])
    assert table.verify().problems == []
    if case != "keyed partitions":
        table.maintain()
        assert outline(path) == after


@pytest.mark.parametrize("options", [DATA_EVOLUTION, {}], ids=["global", "side"])
def test_it_catches_indexes_up(java, path, options):
    java.create(path, pa.schema([("id", pa.int64())]), options=options)
    java.append(path, {"id": [1, 2]})
    table = pi.open_table(path)
    table.build_index("id")
    java.append(path, {"id": [3]})
    assert table.maintain().indexed_rows == 1
    assert [(index.rows, index.uncovered_rows) for index in table.indexes()] == [(3, 0)]
    snapshot = table.snapshot_id
    assert (table.maintain().indexed_rows, table.snapshot_id) == (0, snapshot)


@pytest.mark.parametrize(
    "option", [{"partition.expiration-strategy": "custom"}, {"partition.timestamp-formatter": "EEE"}]
)
def test_what_it_cannot_do_is_refused_first(path, option):
    write_history(path, TAGGED | EXPIRING | option)
    before = outline(path)
    with pytest.raises(pi.UnsupportedError, match=next(iter(option))):
        pi.open_table(path).maintain()
    assert outline(path) == before
