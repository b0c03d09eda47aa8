"""BLOB columns in our own tables: what is read, what is copied, and what is refused."""

import pickle
import random
from datetime import datetime

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import files, rows, unchanged

SIZE = 20_000
ALLOWED = "paimonidx.allowed-paths"


def image(i, version=0):
    return random.Random(f"{i}.{version}").randbytes(SIZE)


def photos(ids, label="new"):
    return {"id": list(ids), "label": [label] * len(ids), "image": [image(i) for i in ids]}


def album(path, count=100, **options):
    """Each blob file holds ten images."""
    options = {"blob.target-file-size": 10 * SIZE, **options}
    table = pi.create_table(path, "id INT, label STRING, image BLOB", options=options)
    table.append(photos(range(count)))
    return table


def images_read(call):
    call()  # for the metadata to be cached
    before = pi.bytes_read()
    call()
    return (pi.bytes_read() - before) // SIZE


def stored(path):
    """The size of each blob file, by its inode: a second name is no copy."""
    return {file.stat().st_ino: file.stat().st_size for file in files(path, "*.blob")}


def images_written(path, call):
    before = stored(path)
    call()
    return sum(size for inode, size in stored(path).items() if inode not in before) // SIZE


def test_only_the_images_of_the_result_are_read(path):
    table = album(path)
    assert images_read(table.scan(columns=["id", "label"]).to_arrow) == 0
    assert images_read(table.scan("id IN (3, 50, 51)").to_arrow) == 3
    assert images_read(table.scan(limit=2).to_arrow) == 2
    assert images_read(table.scan("image IS NOT NULL AND (image IS NULL OR id > 4)", columns="id").to_arrow) == 0
    assert images_read(table.scan(blob_descriptors=True).to_arrow) == 0
    last = table.scan(order_by="id DESC", limit=4)
    assert images_read(last.to_arrow) == 4
    assert last.to_arrow().to_pydict() == photos([99, 98, 97, 96])
    assert table.scan("image = $i", params={"i": image(7)}).to_arrow().to_pydict() == photos([7])


def test_batches_are_bounded_by_bytes(path):
    album(path)
    batches = list(pi.open_table(path, options={"memory_limit": "8mb"}).scan().to_reader())
    assert max(batch.nbytes for batch in batches) < 8 * SIZE
    assert pa.Table.from_batches(batches).to_pydict() == photos(range(100))


@pytest.mark.parametrize("strategy", ["patch", "move", "auto"])
def test_changing_labels_copies_no_image(path, strategy):
    table = album(path, **{"paimonidx.upsert.strategy": strategy})
    for i in range(100, 105):
        table.append(photos([i]))
    before = stored(path)
    assert table.update({"label": "a"}, "id < 50").strategy == "patch"
    table.upsert({"id": [60, 101], "label": ["b", "b"]}, on="id")
    table.upsert(photos(range(70, 90), "c"), on="id")
    table.compact()
    table.compact(full=True)
    table.expire_snapshots(keep=1)
    assert stored(path) == before and len(files(path, "*.parquet")) == 1
    labels = {60: "b", 101: "b"} | dict.fromkeys(range(50), "a") | dict.fromkeys(range(70, 90), "c")
    assert rows(table) == sorted(((i, labels.get(i, "new"), image(i)) for i in range(105)), key=repr)


def test_only_files_with_dead_images_are_rewritten(path):
    table = album(path)
    change = photos(range(40), "other")
    change["image"][15] = image(15, 1)
    assert images_written(path, lambda: table.upsert(change, on="id")) == 1
    assert images_written(path, table.compact) == 0
    assert images_written(path, lambda: table.compact(full=True)) == 10
    table.delete("id = 55")
    expected = rows(table)
    assert images_written(path, lambda: table.compact(full=True)) == 9
    assert table.compact(full=True).files == 0

    (path / "bucket-0" / "data-stray-0.blob").write_bytes(b"left by a crash")
    table.expire_snapshots(keep=1)
    assert len(table.remove_orphans(older_than=datetime.now()).files) == 1
    assert sum(stored(path).values()) // SIZE == 99
    assert rows(table) == expected and (15, "other", image(15, 1)) in expected and table.verify().ok

    table.drop_column("image")
    table.compact()
    table.expire_snapshots(keep=1)
    assert stored(path) == {}


def test_small_files_and_many_patches_merge(path):
    table = album(path, 1)
    for i in range(1, 6):
        table.append(photos([i]))
    pi.open_table(path, options={"blob-compaction.enabled": True}).compact()
    for version in range(1, 31):
        table.update({"image": image(version % 3, version)}, f"id = {version % 3}")
    table.expire_snapshots(keep=1)
    assert len(stored(path)) == 1 + 30 - 2 * 11
    assert table.scan().to_arrow()["image"].to_pylist() == [
        image(0, 30),
        image(1, 28),
        image(2, 29),
        *map(image, (3, 4, 5)),
    ]


def test_changes_carry_the_images(path):
    table = album(path, 20)
    table.update({"image": b"new"}, "id = 3")
    table.update({"label": "a"}, "id = 4")
    table.delete("id = 5")
    table.compact(full=True)
    expected = [(3, "new", image(3), "-U"), (3, "new", b"new", "+U"), (4, "new", image(4), "-U")]
    expected += [(4, "a", image(4), "+U"), (5, "new", image(5), "-D")]
    changes = table.changes(1)
    assert rows(changes) == sorted(expected, key=repr)
    assert rows(pa.concat_tables(split.to_arrow() for split in changes.plan().splits)) == rows(changes)


def test_a_blob_is_a_key(path):
    table = album(path, 20)
    result = table.upsert({"image": [image(4), image(77)], "label": ["seen", "fresh"]}, on="image")
    assert (result.updated, result.inserted) == (1, 1)
    assert rows(table.lookup({"image": [image(4), image(77)]}, columns=["id", "label"])) == [
        (4, "seen"),
        (None, "fresh"),
    ]


@pytest.mark.parametrize("options", [{"blob-as-descriptor": True}, {"blob-descriptor-field": "image"}])
def test_a_descriptor_is_no_key(path, options):
    table = pi.create_table(path, "id INT, image BLOB", options=options)
    table.append({"id": [1], "image": [pi.blob_descriptor(path / "schema" / "schema-0")]})
    data = table.scan(blob_descriptors=True).to_arrow()
    for call in (
        lambda: table.upsert(data, on="image"),
        lambda: table.merge(data, on="image").when_not_matched_insert_all().execute(),
        lambda: table.lookup(data.select(["image"])),
    ):
        with unchanged(path), pytest.raises(pi.UnsupportedError, match='BLOB column "image"'):
            call()


@pytest.mark.parametrize("memory_limit", ["1gb", "1mb"])
def test_random_writes_against_a_model(path, memory_limit):
    rng, model = random.Random(memory_limit), {}
    options = {"blob.target-file-size": "300kb", "target-file-row-num": 25, "memory_limit": memory_limit}
    table = pi.create_table(path, "id INT, part INT, a BLOB, b ARRAY<BLOB>", partition_by="part", options=options)
    past = {}

    def value():
        return rng.choice([None, b"", rng.randbytes(5), rng.randbytes(SIZE)])

    for _ in range(40):
        ids = rng.sample(range(120), rng.choice([1, 5, 60]))
        match rng.choice(["upsert"] * 5 + ["delete", "compact", "restore"]):
            case "upsert":
                columns = rng.choice(["a", "b", "ab"])
                made = {"a": value, "b": lambda: rng.choice([None, [value() for _ in range(rng.randrange(3))]])}
                new = [{"id": i, "part": i % 2, **{name: made[name]() for name in columns}} for i in ids]
                table.upsert(new, on="id")
                model |= {row["id"]: {"a": None, "b": None} | model.get(row["id"], {}) | row for row in new}
            case "delete":
                table.delete("id IN $ids", params={"ids": ids})
                model = {i: row for i, row in model.items() if i not in ids}
            case "compact":
                handle = pi.open_table(path, options={"blob-compaction.enabled": rng.random() < 0.5})
                handle.compact(full=rng.random() < 0.7)
            case "restore" if past:
                snapshot, model = rng.choice(list(past.items()))
                table.restore(snapshot)
        if table.snapshot_id:
            past[table.snapshot_id], model = model, dict(model)
        assert table.scan(order_by="id").to_arrow().to_pylist() == [model[i] for i in sorted(model)]
    assert table.verify().ok


def test_a_blob_streams_in_and_out(path, tmp_path):
    film, content = tmp_path / "film", random.Random(0).randbytes(9 << 20)
    film.write_bytes(content)
    table = pi.create_table(path, "id INT, film BLOB, parts ARRAY<BLOB>")
    copying = pi.open_table(path, options={"blob-as-descriptor": True, ALLOWED: str(film)})
    copying.append([{"id": 1, "film": pi.blob_descriptor(film), "parts": [b"as is", pi.blob_descriptor(film, 5, 4)]}])
    film.unlink()
    assert rows(table) == [(1, content, [b"as is", content[5:9]])]

    [split] = table.scan(blob_descriptors=True).plan().splits
    [row] = pickle.loads(pickle.dumps(split)).to_arrow().to_pylist()
    assert [table.open_blob(part).read() for part in row["parts"]] == [b"as is", content[5:9]]
    with unchanged(path):
        copying.upsert([row], on="id")
    handles, before = pi.live_handles(), pi.bytes_read()
    with table.open_blob(row["film"]) as file:
        assert (file.size, file.seek(-10, 2), file.read(100), file.read()) == (
            9 << 20,
            file.size - 10,
            content[-10:],
            b"",
        )
        assert (file.seek(3), file.read(4), file.tell()) == (3, content[3:7], 7)
        assert pi.bytes_read() - before < 1 << 20
        assert file.read() == content[7:]
    assert pi.live_handles() == handles
    with pytest.raises(ValueError, match="closed"):
        file.read()


def test_descriptors_are_followed_only_where_the_caller_allows(path, tmp_path):
    (tmp_path / "open").mkdir()
    for name in ("open/file", "opened"):
        (tmp_path / name).write_bytes(b"0123")
    table = pi.create_table(path, {"id": "int64", "file": "binary"}, options={"blob-descriptor-field": "file"})
    names = ["open/file", "opened", "open/../opened", "db.db/t/../../opened"]
    table.append([{"id": i, "file": pi.blob_descriptor(f"{tmp_path}/{name}")} for i, name in enumerate(names)])
    allowed = pi.open_table(path, options={ALLOWED: str(tmp_path / "open")})
    assert rows(pickle.loads(pickle.dumps(allowed)).scan("id = 0")) == [(0, b"0123")]
    descriptors = table.scan(blob_descriptors=True).to_arrow()["file"].to_pylist()
    for handle, i in [(table, 0), (allowed, 1), (allowed, 2), (allowed, 3)]:
        for read in (handle.scan(f"id = {i}").to_arrow, lambda: handle.open_blob(descriptors[i])):  # noqa: B023
            with pytest.raises(pi.UnsupportedError, match=ALLOWED):
                read()

    with unchanged(path):
        with pytest.raises(pi.InvalidInputError, match="never stored"):
            table.set_options({ALLOWED: "/"})
        for write in (lambda: table.append({"file": [b"bytes"]}), lambda: table.update({"file": b"bytes"}, "id = 0")):
            with pytest.raises(pi.InvalidInputError, match="only descriptors"):
                write()
    with pytest.raises(pi.InvalidInputError, match="not a blob descriptor"):
        table.open_blob(b"bytes")
    with pytest.raises(pi.CorruptError, match="open/file"):
        allowed.open_blob(pi.blob_descriptor(tmp_path / "open/file", 2, 2**62))

    # Another engine can store the option, which then counts for nothing.
    schema = path / "schema" / "schema-0"
    schema.write_text(schema.read_text().replace('"options": {', f'"options": {{"{ALLOWED}": "{tmp_path}",'))
    with pytest.raises(pi.UnsupportedError, match=ALLOWED):
        pi.open_table(path).scan("id = 0").to_arrow()


@pytest.mark.parametrize("offset", [0, 100, SIZE + 6, -8, -3, -1])
def test_damage_names_the_file(path, offset):
    album(path, 3)
    [file] = files(path, "*.blob")
    data = bytearray(file.read_bytes())
    data[offset] ^= 0x10
    file.unlink()
    file.write_bytes(data)
    table = pi.open_table(path)
    with pytest.raises(pi.CorruptError, match=file.name):
        table.scan().to_arrow()
    assert file.name in table.verify().problems[0]
    assert table.scan(columns="id").to_arrow().num_rows == 3


def test_only_a_declaration_makes_a_blob(tmp_path):
    schema = {"id": "int64", "a": pa.large_binary(), "b": pa.list_(pa.binary())}
    assert "a BYTES, b ARRAY<BYTES>" in repr(pi.create_table(tmp_path / "plain", schema))
    assert "a BLOB, b ARRAY<BLOB>" in repr(pi.create_table(tmp_path / "t", schema, options={"blob-field": "a,b"}))


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ("b BLOB", {}, "a column that holds no BLOB"),
        ("id INT, b ROW<c BLOB>", {}, "BLOB stands only alone"),
        ("id INT, b MAP<DOUBLE, BLOB>", {}, "BLOB stands only alone"),
        ("id INT, b BLOB", {"partition_by": "b"}, "partition"),
        ("id INT, b BLOB", {"primary_key": "id"}, "primary key is not supported"),
        ("id INT, b BLOB", {"readable_by": "1.0"}, "data-evolution.enabled"),
        ("id INT, b INT", {"options": {"blob-field": "b"}}, "needs BYTES or BLOB"),
        ("id INT, b BLOB", {"options": {"blob-view-field": "b"}}, "blob-view-field"),
    ],
)
def test_a_table_that_cannot_be_is_refused(path, columns, arguments, message):
    with pytest.raises((pi.InvalidInputError, pi.UnsupportedError), match=message):
        pi.create_table(path, columns, **arguments)
    assert not path.exists()
