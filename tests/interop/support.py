"""Reading with paimonidx by the same conditions that the peers take."""

import pyarrow as pa
import pytest

from .model import assert_rows, matching

FAST = {"scalar-index.search-mode": "fast"}

# paimon-rust refuses to index a table with deletion vectors unless the build is told there are none.
RUST_BUILD = {"deletion-vectors.enabled": "false"}

either_layout = pytest.mark.parametrize("partition_by", [[], ["part"]], ids=["whole", "partitioned"])
either_strategy = pytest.mark.parametrize("strategy", ["patch", "move"])


def only(*names):
    """Run a test with these peers alone."""
    return pytest.mark.parametrize("peer", names, indirect=True)


def each_peer_with(name, values, *, but):
    """Run a test with every peer and every value, except the (peer, value) pairs that the peer lacks."""
    pairs = [(peer, value) for peer in ("java", "pypaimon", "rust") for value in values if (peer, value) not in but]
    return pytest.mark.parametrize(("peer", name), pairs, indirect=["peer"])


def as_filter(table, where):
    """Return the SQL text and the parameters for a `where` list."""
    conjuncts, params = [], {}
    for column, operator, *operand in where:
        names = []
        for literal in operand[0] if operator == "in" else operand:
            names.append(f"$p{len(params)}")
            typed = literal if isinstance(literal, pa.Scalar) else pa.scalar(literal, table.schema.field(column).type)
            params[f"p{len(params)}"] = typed
        operands = f"({', '.join(names)})" if operator == "in" else "".join(names)
        conjuncts.append(f'"{column}" {operator} {operands}')
    return " AND ".join(conjuncts) or None, params


def scan(table, where=(), **options):
    text, params = as_filter(table, where)
    return table.scan(text, params=params, **options)


def delete(table, where):
    text, params = as_filter(table, where)
    return table.delete(text, params=params)


def assert_finds(table, data, where=()):
    """We find the right rows with indexes and without, and count them right."""
    expected = matching(data, where)
    assert_rows(scan(table, where).to_arrow(), expected)
    assert_rows(scan(table, where, use_index=False).to_arrow(), expected)
    assert scan(table, where).count() == expected.num_rows


def assert_finds_through(index, table, data, where):
    """We find the right rows through that index alone: `fast` search neither scans nor weighs costs."""
    found = scan(table, where, search_mode="fast")
    assert found.explain().indexes == [index]
    assert_rows(found.to_arrow(), matching(data, where))
    assert_finds(table, data, where)


def assert_peer_finds_through_index(peer, path, data, where):
    assert_rows(peer.read_through_index(path, where, options=FAST), matching(data, where))


def assert_sound(table):
    report = table.verify()
    assert report.ok, report.problems
