"""Partition values of every type and odd spelling: both sides must name the same directories."""

import contextlib
import math

import pyarrow as pa
import pytest

import paimonidx as pi

from . import samples
from .model import assert_rows, matching, upserted
from .peers import DELETION_VECTORS
from .support import assert_finds, assert_sound, only

ODD_TEXTS = ["a/b", "..", ".", "50%", "%2F", "a=b", "a b", "a+b", "x:y*?", "q\"'#\\{}[]^", "tab\there", "日本語", "😀"]
PRINTABLE_FLOATS = [-math.inf, -1.5, 0.0001, 0.1, 3.0, 1e10]
BLANKS = [None, "", " "]  # These share the default partition's directory.


def directories(path):
    return sorted(str(bucket.parent.relative_to(path)) for bucket in path.rglob("bucket-0"))


def partitioned(values):
    return pa.table({"id": pa.array(range(len(values)), pa.int64()), "p": values, "v": ["old"] * len(values)})


def exchange(peer, path, data, options):
    """Both write the same rows to tables of their own, read the other's, and we upsert into theirs."""
    ours = path.with_name(path.name + "_ours")
    peer.create(path, data.schema, partition_by=["p"], options=DELETION_VECTORS | options)
    peer.append(path, data)
    pi.create_table(ours, data.schema, partition_by=["p"], options=options).append(data)
    assert directories(ours) == directories(path)
    assert_rows(peer.read(ours), data)

    table = pi.open_table(path)
    assert_finds(table, data)
    assert_finds(table, data, [("p", "is null")])
    for value in data["p"].drop_null():
        assert_finds(table, data, [("p", "=", value)])

    source = data.set_column(2, "v", pa.array(["new"] * data.num_rows))
    result = table.upsert(source, on=["id"])
    assert (result.updated, result.inserted) == (data.num_rows, 0)
    assert_rows(peer.read(path), upserted(data, source))
    assert_sound(table)
    return ours


def test_odd_text_stays_a_value(peer, path):
    data = partitioned(pa.array([*ODD_TEXTS, None]))
    ours = exchange(peer, path, data, {})
    for where in ([("p", "in", ODD_TEXTS[:5])], [("p", "is null")]):
        assert_rows(peer.read(ours, where), matching(data, where))


def test_blank_values_share_a_directory_but_stay_distinct(java, path):
    exchange(java, path, partitioned(pa.array(BLANKS)), {"partition.default-name": "none"})


@pytest.mark.parametrize("legacy", ["true", "false"])
def test_every_type_with_java(java, path, legacy, subtests):
    for name, sample in samples.KEY_TYPES.items():
        if legacy == "false" and name.startswith("zoned"):
            continue  # See the next test.
        values = PRINTABLE_FLOATS if pa.types.is_floating(sample.arrow) else sample.values
        with subtests.test(type=name):
            data = partitioned(pa.array([*values, None], sample.arrow))
            exchange(java, path.with_name(f"by_{name}"), data, {"partition.legacy-name": legacy})


@pytest.mark.parametrize("name", ["float", "double", "zoned6"])
def test_names_that_depend_on_the_jvm_are_never_written_or_misread(java, path, name):
    """Java prints extreme floats differently from release to release, and zoned times in its own zone."""
    data = partitioned(pa.array(samples.TYPES[name].values, samples.TYPES[name].arrow))
    java.create(path, data.schema, partition_by=["p"], options={"partition.legacy-name": "false"})
    java.append(path, data)
    with pytest.raises(pi.UnsupportedError, match='"p"'):
        pi.open_table(path).append(data)
    assert_rows(java.read(path), data)
    with contextlib.suppress(pi.UnsupportedError):
        assert_finds(pi.open_table(path), data)


@only("pypaimon", "rust")
@pytest.mark.parametrize("legacy", ["true", "false"])
@pytest.mark.parametrize("name", ["boolean", "int", "decimal20", "date", "timestamp6"])
def test_common_types_with_the_other_peers(peer, path, name, legacy):
    sample = samples.TYPES[name]
    exchange(peer, path, partitioned(pa.array([*sample.values, None], sample.arrow)), {"partition.legacy-name": legacy})


def test_two_partition_columns(peer, path):
    data = pa.table({"id": range(4), "region": ["eu", "eu", None, "us"], "day": pa.array([1, 2, 1, None], pa.date32())})
    table = pi.create_table(path, data.schema, partition_by=["day", "region"])
    table.append(data)
    peer.append(path, data)
    assert len(directories(path)) == 4
    both = pa.concat_tables([data, data])
    for where in ([], [("region", "=", "eu")], [("day", "=", 1), ("region", "is null")]):
        assert_finds(table, both, where)
        assert_rows(peer.read(path, where), matching(both, where))
