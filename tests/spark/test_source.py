"""The data source. `make test-spark` runs this on the oldest and the newest Spark; pushdown needs 4.1."""

from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark.sql.datasource import DataSourceReader

from helpers import create, files, shuffled

KEEPS_PLANS = hasattr(DataSourceReader, "pushFilters")  # both came with Spark 4.1
pushdown = pytest.mark.skipif(not hasattr(DataSourceReader, "pushFilters"), reason="Spark 4.0 pushes no filters")
SHARED_PLAN = pytest.mark.xfail(raises=AssertionError, reason="once Spark plans each use anew, push down by default")


def read(spark, path, **options):
    return spark.read.format("paimonidx").options(**options).load(str(path))


def ids(frame):
    return sorted(row.id for row in frame.collect())


def test_types_and_versions(spark, path):
    data = pa.table(
        {
            "id": [1, 2],
            "ts": pa.array([datetime(2024, 1, 2, 3), None], pa.timestamp("ms")),
            "at": pa.array([datetime(2024, 1, 2, tzinfo=timezone.utc), None], pa.timestamp("ms", "UTC")),
            "ats": [[datetime(2024, 1, 2, tzinfo=timezone.utc)], None],
            "price": [Decimal("1.50"), None],
            "tags": [["a", None], None],
            "point": [{"x": 1.5, "raw": b"\0"}, None],
        }
    )
    create(path, data).delete("id = 2")
    assert read(spark, path, snapshot=1).toArrow().to_pylist() == data.to_pylist()
    assert [tuple(row) for row in read(spark, path, columns="_ROW_ID, id").collect()] == [(0, 1)]


def test_executors_query_the_index_for_the_filter_option(spark, path):
    create(path, {"p": [i % 2 for i in range(1000)], "id": shuffled(1000)}, ["id"], partition_by=["p"])
    assert ids(read(spark, path, filter="id IN (5, 600)")) == [5, 600]
    assert ids(read(spark, path, filter="id = 5000")) == []
    for file in files(path / "index"):
        file.unlink()
    with pytest.raises(Exception, match=r"(?s)in read\b.*btree-global-index"):
        read(spark, path, filter="id = 5").collect()


def test_which_snapshot_a_later_query_reads(spark, path):
    table = create(path, {"id": [1]})
    read(spark, path).createOrReplaceTempView("loaded")
    assert ids(spark.table("loaded")) == [1]
    table.append({"id": [2]})
    assert ids(spark.table("loaded")) == ([1] if KEEPS_PLANS else [1, 2])
    read(spark, path).createOrReplaceTempView("loaded")
    assert ids(spark.table("loaded")) == [1, 2]


def test_an_unknown_option_is_named(spark, path):
    with pytest.raises(Exception, match="unknown option 'filtre'"):
        read(spark, path, filtre="id = 1")


@pushdown
def test_executors_query_the_index_for_pushed_filters(spark, path):
    create(path, {"id": shuffled(1000)}, ["id"])
    assert ids(read(spark, path, filter="id > 5", pushdown=True).where("id < 8")) == [6, 7]
    for file in files(path / "index"):
        file.unlink()
    with pytest.raises(Exception, match=r"(?s)in read\b.*btree-global-index"):
        read(spark, path, pushdown=True).where("id = 5").collect()


@pushdown
@pytest.mark.parametrize("options", [{}, pytest.param({"pushdown": True}, marks=SHARED_PLAN)], ids=str)
def test_a_filter_does_not_outlast_its_query(spark, path, options):
    create(path, {"id": [1, 2, 3]}, ["id"])
    frame = read(spark, path, **options)
    assert ids(frame.where("id = 1")) == [1]
    assert ids(frame) == [1, 2, 3]
    assert ids(frame.where("id = 2").union(frame.where("id = 3"))) == [2, 3]


@pushdown
def test_pushed_filters_lose_no_row(spark, path):
    data = {
        "id": [0, 1, 2, 3],
        'a "b': ["5%_!x", "5ab!x", "é", None],
        "x": pa.array([-0.0, float("nan"), 0.1, None], pa.float32()),
        "day": [date(2024, 1, 1), date(1969, 1, 1), None, None],
        "ts": [datetime(2024, 1, 1, 1), datetime(2024, 1, 1, 2), None, None],
        "price": [Decimal("1.50"), Decimal("2.25"), None, None],
    }
    create(path, data, ["x"], ['a "b'])
    expected = {
        """startswith(`a "b`, '5%_!') AND x = 0 AND day = DATE'2024-01-01' AND price IN (1.5, 9)""": [0],
        "x > 1 AND ts > TIMESTAMP_NTZ'2024-01-01 01:00:00' AND NOT price <=> 1.5 AND id NOT IN (0, 2)": [1],
        """x = float(0.1) AND day IS NULL AND `a "b` != 'e'""": [2],
    }
    assert {where: ids(read(spark, path, pushdown=True).where(where)) for where in expected} == expected
