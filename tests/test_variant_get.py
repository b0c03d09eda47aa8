"""Filters by a path into a VARIANT."""

import datetime

import pyarrow as pa
import pytest

import paimonidx as pi

VALUES = [
    '{"a": 1, "s": "x", "l": [10, {"deep.key": true}]}',
    '{"a": 1.9, "s": 7}',
    '{"a": "1", "s": {"in": [null]}}',
    '{"a": -1.5e0, "s": "2024-01-02"}',
    '{"a": null}',
    '{"a": 3000000000}',
    '{"a": "one"}',
    "[1]",
    None,
]


@pytest.fixture(scope="module", params=[None, "id"], ids=["evolving", "keyed"])
def table(tmp_path_factory, request):
    table = pi.create_table(tmp_path_factory.mktemp("t"), "id INT, v VARIANT", primary_key=request.param)
    table.append({"id": range(len(VALUES)), "v": VALUES})
    table.append({"id": [9], "v": pa.array([{"s": datetime.datetime(2024, 1, 2, 3), "a": b"\x01"}])})
    return table


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("try_variant_get(v, '$.a', 'int') = 1", [0, 1, 2]),
        ("try_variant_get(v, '$.a', 'int') = -1", [3]),
        ("try_variant_get(v, '$.a', 'int') IS NULL", [4, 5, 6, 7, 8, 9]),
        ("try_variant_get(v, '$.a', 'bigint') > 5", [5]),
        ("try_variant_get(v, '$.a', 'double') BETWEEN 1.5 AND 2", [1]),
        ("try_variant_get(v, '$.a', 'decimal(2, 1)') IN (1.9, -1.5)", [1, 3]),
        ("try_variant_get(v, '$.s', 'date') = DATE '2024-01-02'", [3, 9]),
        ("try_variant_get(v, '$.a', 'bytes') = X'01'", [9]),
        ("variant_get(v, '$.s', 'string') IN ('x', '7', '{\"in\":[null]}')", [0, 1, 2]),
        ("variant_get(v, '$.l[1][\"deep.key\"]', 'boolean')", [0]),
        ("variant_get(variant_get(v, '$[''l'']'), '$[0]', 'long') = 10", [0]),
        ("variant_get(v, '$[0]', 'tinyint') = 1", [7]),
        ("variant_get(v, '$.l[2]', 'int') IS NOT NULL", []),
        ("variant_get(v, '$.a') IS NULL", [7, 8]),
        ("id < 2 AND variant_get(v, '$.a', 'int') = 1", [0, 1]),
        ("v IS NULL", [8]),
    ],
)
def test_filters(table, condition, ids):
    scan = table.scan(condition, columns="id")
    assert sorted(scan.to_arrow()["id"].to_pylist()) == ids
    assert sum(split.to_arrow().num_rows for split in scan.plan().splits) == scan.count() == len(ids)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("variant_get(v, '$.a', 'int') = 1", "3000000000 cannot be cast to INT; try_variant_get"),
        ("variant_get(v, 'a', 'int') = 1", "no path into a VARIANT"),
        ("variant_get(v, '$.a[-1]', 'int') = 1", "no path into a VARIANT"),
        ("variant_get(id, '$', 'int') = 1", "takes a VARIANT"),
        ("variant_get(v, '$', 'array<int>') IS NULL", "scalar type"),
        ("v.a = 1", "variant_get"),
    ],
)
def test_mistakes(table, condition, message):
    with pytest.raises(pi.InvalidInputError, match=message):
        table.scan(condition).to_arrow()
