"""The calls of a catalog, and of a table from one, on every kind."""

import pickle
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pytest

import paimonidx as pi

from . import launch
from .conftest import KINDS, SCHEMA, on, pairs, rows


@on(*KINDS)
def test_databases_and_tables(place):
    catalog, database, name = place.catalog, place.database, place.name
    assert database in catalog.list_databases()
    with pytest.raises(pi.AlreadyExistsError, match=database):
        catalog.create_database(database)
    catalog.create_database(database, exist_ok=True)
    assert catalog.list_tables(database) == []

    t = catalog.create_table(name, SCHEMA)
    t.append(rows([1]))
    assert (t.name, catalog.list_tables(database)) == (name, ["t"])
    with pytest.raises(pi.AlreadyExistsError, match=name):
        catalog.create_table(name, SCHEMA)
    assert catalog.create_table(name, {"other": "int8"}, exist_ok=True).scan().count() == 1
    with pytest.raises(pi.InvalidInputError, match="not empty"):
        catalog.drop_database(database)

    catalog.create_table(f"{database}.taken", SCHEMA)
    with pytest.raises(pi.AlreadyExistsError):
        catalog.rename_table(name, f"{database}.taken")
    catalog.rename_table(name, f"{database}.u")
    assert catalog.list_tables(database) == ["taken", "u"]
    renamed = catalog.open_table(f"{database}.u")
    if place.kind != "rest":  # Paimon's test server forgets a renamed table's snapshots
        assert pairs(renamed.scan().to_arrow()) == [(1, "a")]

    directory = Path(renamed.path)
    catalog.drop_table(f"{database}.u")
    catalog.drop_table(f"{database}.taken")
    assert not directory.exists()
    catalog.drop_database(database)
    assert database not in catalog.list_databases()


@on(*KINDS)
def test_missing_names(place):
    catalog = place.catalog
    for call in (catalog.open_table, catalog.drop_table, lambda name: catalog.rename_table(name, name + "2")):
        with pytest.raises(pi.NotFoundError, match=f"no table {place.name}"):
            call(place.name)
    for call in (catalog.list_tables, catalog.drop_database, lambda name: catalog.create_table(f"{name}.t", SCHEMA)):
        with pytest.raises(pi.NotFoundError, match='no database "absent"'):
            call("absent")
    catalog.create_table(place.name, SCHEMA)
    with pytest.raises(pi.NotFoundError, match='no branch "b"'):
        catalog.open_table(place.name, branch="b")


@on("filesystem", "rest", "postgresql", "mysql")
def test_names_stay_text(place):
    odd = "o'; DROP TABLE paimon_tables; -- ?a=1&b #%41 +é"
    t = place.catalog.create_table(f"{place.database}.{odd}", SCHEMA, options={"note": odd})
    t.append(rows([1]))
    assert place.catalog.list_tables(place.database) == [odd]
    assert pickle.loads(pickle.dumps(t)).scan().count() == 1


@on(*KINDS)
@pytest.mark.parametrize("key", [None, "id"], ids=["append", "keyed"])
def test_every_table_call(place, key):
    t = place.open({"table-default.owner": "me"}).create_table(place.name, SCHEMA, primary_key=key)
    assert t.options["owner"] == "me"
    t.append(rows(range(4)))
    t.create_tag("first")
    if not key:
        plan = t.plan_index("id")
        blocks = pa.concat_tables(pickle.loads(pickle.dumps(task)).to_arrow() for task in plan.tasks)
        t.commit_index(plan, [pickle.loads(pickle.dumps(plan)).write(blocks.sort_by("key"))])
        assert t.scan("id = 1").explain().indexes == [["id"]]
    t.upsert(rows([3, 4], "b"), on="id")
    t.update({"v": "c"}, "id = 0")
    t.delete("id = 1")
    t.compact(full=True)
    t.add_columns({"extra": "int32", "nested": pa.struct([("a", pa.list_(pa.int8()))])})
    t.rename_column("extra", "more")
    t.drop_column("nested")
    t.set_options({"note": "x"})
    expected = [(0, "c"), (2, "a"), (3, "b"), (4, "b")]

    copy = pickle.loads(pickle.dumps(t))
    assert (copy.name, copy.schema.names, copy.options["note"]) == (place.name, ["id", "v", "more"], "x")
    sent = pickle.dumps(copy.scan().plan().splits)
    assert b"s3cr3t" not in sent
    assert pairs(pa.concat_tables(split.to_arrow() for split in pickle.loads(sent))) == expected
    assert place.catalog.open_table(place.name, snapshot=1).scan().count() == 4

    t.restore(1)
    t.append(rows([9]))
    assert t.expire_snapshots(keep=1).snapshots > 0
    t.remove_orphans(older_than=timedelta(0))
    assert (t.tags(), len(t.snapshots()), t.verify().problems) == ({"first": 1}, 1, [])
    assert pickle.loads(pickle.dumps(place.catalog.open_table(place.name, tag="first"))).scan().count() == 4
    t.delete_tag("first")
    assert (t.tags(), t.scan().count()) == ({}, 5)
    assert not any(b"s3cr3t" in file.read_bytes() for file in place.path.rglob("*") if file.is_file())


@on("filesystem", "hive2", "postgresql")
def test_drop_removes_only_a_tables_own_directory(place, tmp_path):
    place.catalog.create_table(place.name, SCHEMA).append(rows([1]))
    (tmp_path / "precious").write_text("x")
    (place.path / "link").symlink_to(tmp_path)
    (stranger := place.path.with_name("notes")).mkdir()
    with pytest.raises(pi.NotFoundError):
        place.catalog.drop_table(f"{place.database}.notes")

    pi.create_table(place.path / "inner", SCHEMA)
    with pytest.raises(pi.InvalidInputError, match="holds another table"):
        place.catalog.drop_table(place.name)
    assert place.catalog.open_table(place.name).scan().count() == 1
    (place.path / "inner").rename(tmp_path / "inner")

    place.catalog.drop_table(place.name)
    assert list(place.path.parent.iterdir()) == [stranger]
    assert (tmp_path / "precious").exists()


@on("rest", "hive2", "hive4")
def test_an_external_table_keeps_its_files(place, tmp_path):
    pi.create_table(tmp_path / "own", SCHEMA).append(rows([1]))
    t = place.catalog.create_table(place.name, SCHEMA, options={"path": str(tmp_path / "own")})
    t.append(rows([2]))
    place.catalog.drop_table(place.name)
    assert place.catalog.list_tables(place.database) == []
    assert pi.open_table(tmp_path / "own").scan().count() == 2


@on("postgresql", "mysql")
def test_a_wrong_password(place):
    with pytest.raises(pi.StorageError, match=r"does not accept the credentials.*jdbc\.password") as caught:
        place.open({"jdbc.password": "wrong-s3cr3t"})
    assert "s3cr3t" not in str(caught.value)
    assert launch.PASSWORD not in repr(place.catalog)


@on("hive2", "hive4", "postgresql")
def test_a_warehouses_path_stays_text(place, tmp_path):
    warehouse = tmp_path / "a b%41+é"
    catalog = place.open({"warehouse": str(warehouse)})
    catalog.create_table(place.name, SCHEMA).append(rows([1]))
    t = catalog.open_table(place.name)
    assert (t.path, t.scan().count()) == (str(warehouse / f"{place.database}.db" / "t"), 1)
    assert list(tmp_path.iterdir()) == [warehouse]


@on("hive2", "hive4")
@pytest.mark.parametrize("reachable", [True, False])
def test_a_location_in_the_properties_outlasts_a_rename(place, tmp_path, reachable):
    catalog = place.open({"location-in-properties": "true"} | ({} if reachable else {"warehouse": str(tmp_path)}))
    catalog.create_table(place.name, SCHEMA).append(rows([1]))
    catalog.rename_table(place.name, place.name + "2")
    assert pairs(catalog.open_table(place.name + "2").scan().to_arrow()) == [(1, "a")]
