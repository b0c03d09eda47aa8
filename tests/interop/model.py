"""What each operation should leave in a table, worked out in memory."""

import pyarrow as pa
import pyarrow.compute as pc

from .peers import rows

COMPARISONS = {
    "=": pc.equal,
    "!=": pc.not_equal,
    "<": pc.less,
    "<=": pc.less_equal,
    ">": pc.greater,
    ">=": pc.greater_equal,
}


def assert_rows(actual, expected):
    assert rows(actual) == rows(pa.table(expected))


def mask(data, where):
    """Evaluate a peer's `where` list. NaN is not handled: tests of it name their rows."""
    result = pa.array([True] * data.num_rows, pa.bool_())
    for name, operator, *operand in where:
        column = data[name]
        if operator == "in":
            holds = pc.is_in(column, pa.array(operand[0], column.type))
        elif operand:
            holds = COMPARISONS[operator](column, pa.scalar(operand[0], column.type))
        else:
            holds = column.is_null() if operator == "is null" else column.is_valid()
        result = pc.and_(result, holds.fill_null(False))
    return result


def matching(data, where):
    return data.filter(mask(data, where))


def deleted(data, where):
    return data.filter(pc.invert(mask(data, where)))


def upserted(data, source):
    """Upsert whole rows by `id`."""
    return pa.concat_tables([deleted(data, [("id", "in", source["id"].to_pylist())]), source])


def orders(ids, version=0):
    """Make rows of the small table that most tests use. `version` changes `amount` and `note`."""
    ids = list(ids)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "part": pa.array([f"p{i % 2}" for i in ids], pa.string()),
            "tenant": pa.array([i % 7 for i in ids], pa.int32()),
            "sku": pa.array([None if i % 11 == 10 else f"sku-{i % 5}" for i in ids], pa.string()),
            "amount": pa.array([i * 10 + version for i in ids], pa.int64()),
            "note": pa.array([f"order {i} v{version}" for i in ids], pa.string()),
        }
    )


ORDERS = orders([]).schema
