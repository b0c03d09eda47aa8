"""The peers read tables whose types we have widened, and whose ROWs we have given members."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import paimonidx as pi
from table_kinds import KINDS, kinds_to_try

from .model import assert_rows, matching
from .support import assert_finds_through, assert_peer_finds_through_index, assert_sound

MOMENT = datetime.datetime(1969, 12, 31, 23, 59, 58, 123000)
# The old type, the new one, a value of the old, and one that only the new holds.
CHANGES = [
    ("TINYINT", "SMALLINT", -128, 300),
    ("SMALLINT", "FLOAT", -32767, 0.5),
    ("INT", "BIGINT", -7, 2**40),
    ("INT", "DOUBLE", 2**31 - 1, 0.1),
    ("BIGINT", "DECIMAL(21, 2)", -(2**63), Decimal("0.25")),
    ("FLOAT", "DOUBLE", -1.5, 0.1),
    ("DECIMAL(5, 2)", "DECIMAL(7, 3)", Decimal("-999.99"), Decimal("1000.001")),
    ("DECIMAL(18, 2)", "DECIMAL(30, 2)", Decimal("-1.01"), Decimal(10**25)),
    ("CHAR(2)", "VARCHAR(5)", "ab", "abcde"),
    ("VARCHAR(2)", "STRING", "é", "long text"),
    ("BINARY(2)", "BYTES", b"ab", b"abc"),
    ("DATE", "TIMESTAMP(3)", datetime.date(1969, 12, 30), MOMENT),
    ("TIMESTAMP(3)", "TIMESTAMP(6)", MOMENT, MOMENT.replace(microsecond=1)),
    ("TIMESTAMP(6)", "TIMESTAMP(9)", MOMENT, MOMENT.replace(year=2000)),
    ("TIMESTAMP_LTZ(3)", "TIMESTAMP_LTZ(6)", *(MOMENT.replace(tzinfo=datetime.UTC, microsecond=n) for n in (0, 1))),
]
NAMES = [f"c{at}" for at in range(len(CHANGES))]


@pytest.mark.parametrize("kind", ["patch", "keyed"])
def test_every_widening_with_an_index_on_it(java, pypaimon, rust, path, kind, subtests):
    columns = ", ".join(f"{name} {old}" for name, (old, *_) in zip(NAMES, CHANGES, strict=True))
    table = pi.create_table(path, f"id BIGINT NOT NULL, part INT NOT NULL, {columns}", **KINDS[kind])
    table.append([{"id": 1, "part": 0} | dict(zip(NAMES, (change[2] for change in CHANGES), strict=True))])
    indexed = [name for name, (old, *_) in zip(NAMES, CHANGES, strict=True) if "BINARY" not in old]
    for name in indexed:
        table.build_index(name)
    before = table.scan().to_arrow()
    for name, (_, new, *_) in zip(NAMES, CHANGES, strict=True):
        table.alter_column(name, type=new)
    added = [{"id": 2, "part": 0} | dict(zip(NAMES, (change[3] for change in CHANGES), strict=True))]
    table.append(added)
    data = pa.concat_tables([before.cast(table.schema), pa.Table.from_pylist(added, table.schema)])

    assert [(index.rows, index.uncovered_rows) for index in table.indexes()] == [(2, 0)] * len(indexed)
    for peer in (java, pypaimon, rust):
        with subtests.test(peer=peer.name):
            assert_rows(peer.read(path), data)
    for name in indexed:
        where = [(name, "=", data[name][0].as_py())]
        with subtests.test(column=name):
            if kind == "patch":
                assert_peer_finds_through_index(java, path, data, where)
                assert_finds_through([name], table, data, where)
            else:
                assert_rows(java.read(path, where), matching(data, where))
    assert_sound(table)


@pytest.mark.parametrize("kind", kinds_to_try("patch", "move", "keyed"))
def test_a_merged_schema_on_every_kind_of_table(java, pypaimon, rust, path, kind):
    schema = "id BIGINT NOT NULL, part INT NOT NULL, n INT, r ROW<a INT>, l ARRAY<ROW<b INT>>"
    table = pi.create_table(path, schema, **KINDS[kind])
    table.append([{"id": i, "part": 0, "n": i, "r": {"a": i}, "l": [{"b": i}]} for i in (1, 2)])
    changed = {"id": 2, "part": 0, "n": 2**40, "r": {"a": 2**41, "z": "new"}, "l": [{"b": 1, "y": 0.5}], "more": True}
    table.upsert([changed], on=["id", "part"], schema_mode="merge")
    kept = {"id": 1, "part": 0, "n": 1, "r": {"a": 1, "z": None}, "l": [{"b": 1, "y": None}], "more": None}
    data = pa.Table.from_pylist([kept, changed], table.schema)
    for read in (table.scan().to_arrow(), java.read(path), pypaimon.read(path), rust.read(path)):
        assert_rows(read, data)
    java.append(path, data.slice(1).set_column(0, "id", [[3]]))
    table.compact(full=True)
    assert_rows(java.read(path, [("id", "<", 3)]), data)
    assert_sound(table)
