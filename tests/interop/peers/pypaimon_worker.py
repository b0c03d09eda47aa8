"""Runs pypaimon's side of the peer protocol, in pypaimon's own environment."""

from pathlib import Path

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.common.predicate_builder import PredicateBuilder
from pypaimon.schema.data_types import AtomicInteger, DataTypeParser
from pypaimon.schema.schema_change import SchemaChange
from wire import serve

CATALOG = {}


def use_catalog(path, options):
    CATALOG.clear()
    CATALOG.update(options)


def locate(path):
    """Return the catalog and the name of the table at `path`."""
    path = Path(path)
    return CatalogFactory.create(
        dict(CATALOG) or {"warehouse": str(path.parents[1])}
    ), f"{path.parent.stem}.{path.name}"


def open_table(path, options):
    catalog, name = locate(path)
    if branch := options.pop("branch", None):
        name += f"$branch_{branch}"
    table = catalog.get_table(name)
    return table.copy(options) if options else table


def predicate(table, where):
    builder = PredicateBuilder(table.fields)
    build = {
        "equal": builder.equal,
        "notEqual": builder.not_equal,
        "lessThan": builder.less_than,
        "lessOrEqual": builder.less_or_equal,
        "greaterThan": builder.greater_than,
        "greaterOrEqual": builder.greater_or_equal,
        "in": lambda field, *literals: builder.is_in(field, list(literals)),
        "isNull": builder.is_null,
        "isNotNull": builder.is_not_null,
    }
    return builder.and_predicates([build[c["method"]](c["field"], *c["literals"][0].to_pylist()) for c in where])


def create(path, fields, partition_by, primary_key, options):
    catalog, name = locate(path)
    catalog.create_database(name.split(".")[0], True)
    fields = [DataTypeParser.parse_data_field(field) for field in fields]
    catalog.create_table(name, Schema(fields, partition_by, primary_key, options), False)


def append(path, data, options):
    builder = open_table(path, options).new_batch_write_builder()
    write = builder.new_write()
    write.write_arrow(data)
    builder.new_commit().commit(write.prepare_commit())
    write.close()


def read(path, where, row_id, options):
    table = open_table(path, options)
    builder = table.new_read_builder()
    if row_id:
        builder = builder.with_projection([*table.field_names, "_ROW_ID"])
    if where:
        builder = builder.with_filter(predicate(table, where))
    splits = builder.new_scan().plan().splits()
    data = builder.new_read().to_arrow(splits)
    indexed = any(type(split).__name__ == "IndexedSplit" for split in splits)
    return {"data": pa.table({}) if data is None else data, "indexed": indexed}


def index(path, columns, kind, options):
    open_table(path, {}).create_global_index(columns, index_type=kind, options=options)


def upsert(path, data, on, update, options):
    builder = open_table(path, options).new_batch_write_builder()
    builder.new_commit().commit(builder.new_update().with_update_type(update).upsert_by_arrow_with_key(data, on))


def delete(path, where, options):
    table = open_table(path, options)
    builder = table.new_batch_write_builder()
    builder.new_commit().commit(builder.new_update().delete_by_predicate(predicate(table, where)))


def alter(path, change, column, to):
    if change in ("add", "retype"):
        to = DataTypeParser.parse_data_type(to, AtomicInteger(-1))
    make = {
        "add": SchemaChange.add_column,
        "drop": lambda column, _: SchemaChange.drop_column(column),
        "rename": SchemaChange.rename_column,
        "retype": SchemaChange.update_column_type,
    }
    catalog, name = locate(path)
    catalog.alter_table(name, [make[change](column, to)])


def set_option(path, key, value):
    catalog, name = locate(path)
    catalog.alter_table(name, [SchemaChange.set_option(key, value)])


def create_tag(path, tag, snapshot):
    open_table(path, {}).create_tag(tag, snapshot)


def create_branch(path, branch, tag):
    catalog, name = locate(path)
    catalog.create_branch(name, branch, tag)


if __name__ == "__main__":
    serve([use_catalog, create, append, read, index, upsert, delete, alter, set_option, create_tag, create_branch])
