"""Runs paimon-rust's side of the peer protocol."""

import json
from pathlib import Path

import pyarrow as pa
from pypaimon_rust.datafusion import PaimonCatalog, SQLContext
from wire import serve

CATALOG = {}


def use_catalog(path, options):
    CATALOG.clear()
    CATALOG.update(options)


def table_name(path):
    return f"{Path(path).parent.stem}.{Path(path).name}"


def catalog_options(path):
    return dict(CATALOG) or {"warehouse": str(Path(path).parents[1])}


def sql(path, statement):
    context = SQLContext()
    context.register_catalog("p", catalog_options(path))
    context.sql(statement)


def open_table(path, options):
    table = PaimonCatalog(catalog_options(path)).get_table(table_name(path))
    if not options:
        return table
    schema = json.loads(max(Path(path, "schema").glob("schema-*"), key=lambda f: int(f.name[7:])).read_text("utf-8"))
    schema["options"].update(options)
    return table.copy_with_resolved_schema(json.dumps(schema), branch=options.get("branch"))


def sql_type(paimon):
    if isinstance(paimon, str):
        return paimon.replace("WITH LOCAL TIME ZONE", "WITH TIME ZONE").replace("BYTES", "BYTEA")
    if "fields" in paimon:
        return f"STRUCT<{sql_fields(paimon['fields'])}>"
    if "key" in paimon:
        return f"MAP({sql_type(paimon['key'])}, {sql_type(paimon['value'])})"
    return f"ARRAY<{sql_type(paimon['element'])} >"


def sql_fields(fields):
    return ", ".join(f'"{field["name"]}" {sql_type(field["type"])} ' for field in fields)


def predicate(where):
    return {"method": "and", "children": [{**c, "literals": c["literals"][0].to_pylist()} for c in where]}


def create(path, fields, partition_by, primary_key, options):
    sql(path, f"CREATE SCHEMA IF NOT EXISTS p.{Path(path).parent.stem}")
    key = f", PRIMARY KEY ({', '.join(primary_key)})" if primary_key else ""
    statement = f"CREATE TABLE p.{table_name(path)} ({sql_fields(fields)}{key})"
    if partition_by:
        statement += f" PARTITIONED BY ({', '.join(partition_by)})"
    if options:
        statement += " WITH (" + ", ".join(f"'{name}' = '{value}'" for name, value in options.items()) + ")"
    sql(path, statement)


def append(path, data, options):
    builder = open_table(path, options).new_batch_write_builder()
    write = builder.new_write()
    for batch in data.to_batches():
        write.write_arrow(batch)
    builder.new_commit().commit(write.prepare_commit())


def read(path, where, row_id, options):
    table = open_table(path, {"branch": options.pop("branch")} if "branch" in options else {})
    builder = table.new_read_builder(options)
    if row_id:
        builder = builder.with_projection([field.name() for field in table.schema().fields()] + ["_ROW_ID"])
    if where:
        builder = builder.with_filter(predicate(where))
    batches = builder.new_read().read(builder.new_scan().plan().splits())
    return {"data": pa.Table.from_batches(batches) if batches else pa.table({})}


def index(path, columns, kind, options):
    arguments = f"table => '{table_name(path)}', index_column => '{','.join(columns)}', index_type => '{kind}'"
    if options:
        arguments += ", options => '" + ",".join(f"{name}={value}" for name, value in options.items()) + "'"
    sql(path, f"CALL sys.create_global_index({arguments})")


def upsert(path, data, on, update, options):
    builder = open_table(path, options).new_batch_write_builder()
    updater = builder.new_update().with_update_type(update) if update else builder.new_update()
    builder.new_commit().commit(updater.upsert_by_arrow_with_key(data, on))


def delete(path, where, options):
    found = read(path, where, True, {**options, "scalar-index.search-mode": "full"})["data"]
    if found.num_rows:
        builder = open_table(path, options).new_batch_write_builder()
        builder.new_commit().commit(builder.new_update().delete_by_row_id(found["_ROW_ID"].to_pylist()))


def alter(path, change, column, to):
    name = ".".join(column)
    match change:
        case "add":
            action = f"ADD COLUMN {name} {sql_type(to)}"
        case "drop":
            action = f"DROP COLUMN {name}"
        case "rename":
            action = f"RENAME COLUMN {name} TO {to}"
        case _:
            action = f"ALTER COLUMN {name} SET DATA TYPE {sql_type(to)}"
    sql(path, f"ALTER TABLE p.{table_name(path)} {action}")


def set_option(path, key, value):
    sql(path, f"ALTER TABLE p.{table_name(path)} SET TBLPROPERTIES ('{key}' = '{value}')")


def create_tag(path, tag, snapshot):
    sql(path, f"CALL sys.create_tag(table => '{table_name(path)}', tag => '{tag}', snapshot_id => '{snapshot}')")


if __name__ == "__main__":
    serve([use_catalog, create, append, read, index, upsert, delete, alter, set_option, create_tag])
