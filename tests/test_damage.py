"""Each file of a table is damaged in turn. A call then gives the right answer, or an error that names the file."""

import shutil

import pytest

import paimonidx as pi
from helpers import create, files, rows

COUNT = 600


def flip(share):
    def damage(file):
        data = bytearray(file.read_bytes())
        data[int(share * len(data))] ^= 0x10
        file.write_bytes(data)

    return damage


DAMAGE = {
    "missing": lambda file: file.unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "flipped early": flip(0.1),
    "flipped midway": flip(0.5),
}
READS = [
    lambda t, **o: rows(t.scan(**o)),
    lambda t, **o: rows(t.scan("id IN (1, 4, 900, 2500)", **o)),
    lambda t, **o: rows(t.scan("kind = 'a' AND id < 100", **o)),
    lambda t, **o: rows(t.scan("kind IS NULL", **o)),
    lambda t, **o: rows(t.scan(order_by="id DESC", limit=3, **o)),
    lambda t, **o: t.scan("id > 50", **o).count(),
    lambda t, **o: [rows(s.to_arrow()) for s in t.scan("id = 9", deferred=True, **o).plan().splits],
]


def is_global_index(file):
    return file.suffix == ".index"


def has_checksums(file):
    """JSON and the row sets of a bitmap index have none."""
    return file.parent.name not in ("snapshot", "schema") and not file.name.startswith("bitmap")


@pytest.fixture
def table(path):
    data = {"id": [i * i for i in range(COUNT)], "kind": ["a", "b", None] * (COUNT // 3), "v": range(COUNT)}
    table = create(path, data, ["id"])
    table.build_index("kind", kind="bitmap")
    table.upsert({"id": [1], "v": [-1]}, on="id", strategy="patch")
    table.delete("id IN (4, 81)")
    table.expire_snapshots(keep=1)
    return table


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_read_is_right_or_names_the_file(table, path, damage):
    expected = [read(table) for read in READS]
    for file in sorted(files(path)):
        if damage.startswith("flipped") and not has_checksums(file):
            continue
        intact, errors = file.read_bytes(), []
        DAMAGE[damage](file)
        for read, answer in zip(READS, expected, strict=True):
            try:
                assert read(pi.open_table(path)) == answer, file
            except (pi.CorruptError, pi.NotFoundError) as error:
                errors.append(str(error))
        assert all(file.name in error for error in errors), (file, errors)
        if is_global_index(file):
            assert all("use_index=False" in error and "drop the index" in error for error in errors), errors
        # Hints are only hints, and a flip may strike bytes that no read needs.
        assert errors or file.name in ("LATEST", "EARLIEST") or damage.startswith("flipped"), file
        file.unlink(missing_ok=True)
        file.write_bytes(intact)


@pytest.mark.parametrize("damage", ["missing", "zeroed"])
def test_the_ways_out_of_a_damaged_index_work(table, path, damage):
    expected = [read(table) for read in READS]
    for file in filter(is_global_index, files(path)):
        DAMAGE[damage](file)
    table = pi.open_table(path)
    with pytest.raises(pi.PaimonIdxError, match=r"global-index.*drop the index"):
        table.upsert({"id": [1], "v": [7]}, on="id")
    assert [read(table, use_index=False) for read in READS] == expected
    for column, kind in [("id", "btree"), ("kind", "bitmap")]:
        table.drop_index(column, kind=kind)
        table.build_index(column, kind=kind)
    assert [read(table) for read in READS] == expected
    table.expire_snapshots(keep=1)
    assert table.verify().problems == []


def test_a_write_over_a_missing_file_names_it_or_succeeds(table, path, tmp_path):
    for number, file in enumerate(sorted(files(path))):
        copy = shutil.copytree(path, tmp_path / str(number))
        (copy / file.relative_to(path)).unlink()
        before = files(copy)
        try:
            pi.open_table(copy).compact(full=True)
        except (pi.CorruptError, pi.NotFoundError) as error:
            assert file.name in str(error) and files(copy) == before
        else:
            assert rows(pi.open_table(copy)) == rows(table)
