"""What we write for older releases of Paimon. The releases themselves run in tests/old_releases."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import paimonidx as pi

DATA = pa.table({"id": range(5000)})


def appends_deltas(path):
    before = set(path.rglob("data-*.parquet"))
    pi.open_table(path).append(DATA)
    file, *_ = set(path.rglob("data-*.parquet")) - before
    return "DELTA_BINARY_PACKED" in pq.read_metadata(file).row_group(0).column(0).encodings


@pytest.mark.parametrize(
    "arguments", [{}, {"primary_key": "id"}, {"options": {"row-tracking.enabled": "false"}}], ids=str
)
def test_our_tables_stay_packed_whoever_alters_them(java, path, arguments):
    pi.create_table(path, DATA.schema, **arguments)
    assert appends_deltas(path)
    java.set_option(path, "owner", "them")
    assert appends_deltas(path)


def test_a_peers_table_is_written_plainly_until_it_says_otherwise(peer, path):
    peer.create(path, DATA.schema)
    assert not appends_deltas(path)
    pi.open_table(path).set_options({"owner": "us"})
    assert not appends_deltas(path)
    pi.open_table(path).set_options({"paimonidx.readable-by": "2.1"})
    assert appends_deltas(path)


@pytest.mark.parametrize(("release", "deltas"), [("0.8.2", False), ("1.0", False), ("1.3.1", True), ("2.0", True)])
def test_readable_by_chooses_the_kind_and_the_encodings(path, release, deltas):
    table = pi.create_table(path, DATA.schema, readable_by=release)
    assert table.options["paimonidx.readable-by"] == release
    assert ("data-evolution.enabled" in table.options) == (release == "2.0")
    assert appends_deltas(path) == deltas


@pytest.mark.parametrize("release", ["0.7", "1", "1.x", "1.0.0.0", "latest"])
def test_what_is_no_release_is_refused(path, release):
    with pytest.raises(pi.InvalidInputError, match=r"readable_by is .* from 0\.8 on"):
        pi.create_table(path, DATA.schema, readable_by=release)
    assert not path.exists()


def test_an_option_that_the_release_lacks_is_refused(path):
    both = {"data-evolution.enabled": "true", "deletion-vectors.enabled": "true"}
    with pytest.raises(pi.InvalidInputError, match=r"Paimon 1\.3, .*deletion-vectors\.enabled=true it needs 2\.0"):
        pi.create_table(path, DATA.schema, options=both, readable_by="1.3")
    table = pi.create_table(path, DATA.schema, readable_by="1.0")
    with pytest.raises(pi.InvalidInputError, match=r"range-bitmap\.columns=id it needs 1\.3"):
        table.set_options({"file-index.range-bitmap.columns": "id"})
