"""Every type, with and without partitions, in both directions."""

import pyarrow as pa

import paimonidx as pi

from . import samples
from .model import assert_rows, deleted, matching, upserted
from .peers import DATA_EVOLUTION, DELETION_VECTORS
from .support import (
    RUST_BUILD,
    assert_finds,
    assert_finds_through,
    assert_peer_finds_through_index,
    assert_sound,
    either_layout,
    either_strategy,
)


def probes(name):
    """Return conditions that an index on the type serves: exact ones, then ranges."""
    column, values = samples.column(name), samples.TYPES[name].scalars
    exact = [[(column, "=", value)] for value in values] + [[(column, "in", values[::2])], [(column, "is null")]]
    ranges = [[(column, "<", values[2])], [(column, ">", values[0]), (column, "<=", values[2])]]
    return exact, ranges


def assert_columns(actual, expected, subtests):
    assert sorted(actual.column_names) == sorted(expected.column_names)
    for name in expected.column_names[1:]:
        with subtests.test(column=name):
            assert_rows(actual.select(["id", name]), expected.select(["id", name]))


@either_layout
def test_we_read_a_peers_table_and_use_its_indexes(peer, path, partition_by, subtests):
    names = samples.creatable_by(peer)
    data = samples.table(names, range(40))
    peer.create(path, data.schema, types=samples.paimon_types(names), partition_by=partition_by, options=DATA_EVOLUTION)
    peer.append(path, data.slice(0, 25))
    peer.append(path, data.slice(25))
    keys = [name for name in names if name in samples.KEY_TYPES]
    for name in keys:
        peer.index(path, [samples.column(name)])

    table = pi.open_table(path)
    assert_columns(table.scan().to_arrow(), data, subtests)
    assert_rows(
        table.scan(columns=["id", "_ROW_ID"]).to_arrow(), peer.read(path, row_id=True).select(["id", "_ROW_ID"])
    )
    for name in keys:
        exact, ranges = probes(name)
        with subtests.test(index=name):
            for where in exact + ranges:
                if peer.name == "pypaimon" and samples.has_nanoseconds(name):
                    assert_finds(table, data, where)  # Its keys are cut short, so its index may be declined.
                else:
                    assert_finds_through([samples.column(name)], table, data, where)


@either_layout
@either_strategy
def test_a_peer_reads_our_table_after_an_upsert_and_uses_our_indexes(peer, path, partition_by, strategy, subtests):
    first, source = samples.table(samples.TYPES, range(30)), samples.table(samples.TYPES, range(22, 40), shift=2)
    table = pi.create_table(path, first.schema, partition_by=partition_by)
    table.append(first)
    for column in ["id", *map(samples.column, samples.KEY_TYPES)]:
        table.build_index([column])
    result = table.upsert(source, on=["id"], strategy=strategy)
    assert (result.updated, result.inserted) == (8, 10)
    data = upserted(first, source)

    assert_columns(peer.read(path), data, subtests)
    assert_peer_finds_through_index(peer, path, data, [("id", "in", [0, 25, 39])])
    for name in samples.KEY_TYPES:
        if peer.name != "java" and samples.has_nanoseconds(name):
            continue  # Their literals are Python datetimes, which hold no nanoseconds.
        exact, ranges = probes(name)
        with subtests.test(index=name):
            for where in (exact[1], *exact[-2:], ranges[-1]):
                assert_peer_finds_through_index(peer, path, data, where)


@either_layout
def test_a_peer_writes_after_us(peer, path, partition_by, subtests):
    def batch(ids, shift=0):
        return samples.table(samples.TYPES, ids, shift)

    table = pi.create_table(path, batch([]).schema, partition_by=partition_by)
    table.append(batch(range(20)))
    table.build_index(["id"])
    table.upsert(batch([1, 2, 20], 1), on=["id"], strategy="patch")
    table.upsert(batch([3, 4, 21], 2), on=["id"], strategy="move")

    peer.append(path, batch(range(22, 30)))
    peer.index(path, ["id"], options=RUST_BUILD if peer.name == "rust" else None)
    peer.upsert(path, batch([2, 4, 5, 30], 3), ["id"], update=[samples.column(name) for name in samples.TYPES])
    peer.delete(path, [("id", "in", [3, 6])])

    data = batch(range(30))
    for source in (batch([1, 2, 20], 1), batch([3, 4, 21], 2), batch([2, 4, 5, 30], 3)):
        data = upserted(data, source)
    data = deleted(data, [("id", "in", [3, 6])])
    assert_columns(table.scan().to_arrow(), data, subtests)
    assert_finds_through(["id"], table, data, [("id", "in", [2, 3, 4, 25])])
    assert_finds(table, data, [("id", "=", 30)])
    assert_sound(table)


def test_we_write_into_a_peers_table(peer, path, subtests):
    """This reaches the types that Arrow cannot name, such as CHAR(4)."""
    names = samples.creatable_by(peer)
    first, more = samples.table(names, range(10)), samples.table(names, range(10, 20))
    source = samples.table(names, [3, 13, 23], shift=1)
    peer.create(path, first.schema, types=samples.paimon_types(names), options=DELETION_VECTORS)
    peer.append(path, first)
    table = pi.open_table(path)
    table.append(more)
    table.upsert(source, on=["id"])
    data = upserted(pa.concat_tables([first, more]), source)
    assert_columns(peer.read(path), data, subtests)
    assert_columns(table.scan().to_arrow(), data, subtests)


def test_a_peer_prunes_rightly_by_our_statistics(peer, path, subtests):
    """Each file holds one value of each type, so a wrong bound loses rows."""
    data = samples.table(samples.KEY_TYPES, range(5))
    table = pi.create_table(path, data.schema, options={"paimonidx.upsert.strategy": "patch"})
    for row in range(5):
        table.append(data.slice(row, 1))
    for name in samples.KEY_TYPES:
        if peer.name != "java" and samples.has_nanoseconds(name):
            continue
        with subtests.test(column=name):
            for where in probes(name)[0]:
                assert_rows(peer.read(path, where), matching(data, where))
