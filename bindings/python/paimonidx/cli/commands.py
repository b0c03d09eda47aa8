"""The commands that read, index and keep up a table, and what all commands share."""

import dataclasses
import json
from argparse import Namespace
from typing import Any

import pyarrow as pa

from .._errors import CorruptError
from .._scan import Scan
from .._table import Table, open_table
from . import catalogs, flags, load
from .load.cells import Names
from .output import table_lines, write_rows
from .terminal import confirm, counted, printable, say

_INDEXES = pa.schema(
    [("columns", pa.string()), ("kind", pa.string())]
    + [(name, pa.int64()) for name in ("files", "bytes", "rows", "uncovered_rows", "stale_rows")]
    + [("usable", pa.bool_())]
)


def _open(args: Namespace, defaults: dict[str, str] | None = None) -> Table:
    options = (defaults or {}) | dict(args.option)
    version = {name: getattr(args, name, None) for name in ("snapshot", "tag", "as_of", "branch")}
    if catalog := catalogs.chosen(args):
        return catalog.open_table(args.table, **version, options=options)
    return open_table(args.table, **version, options=options, storage_options=dict(args.storage_option))


def _columns(names: list[str] | None, schema: pa.Schema) -> Any:
    """Takes names as loosely as a file's header. The library reports those that are unknown."""
    known = Names(schema)
    return None if names is None else [known.find(name) or name for name in names]


def _report(outcome: str, snapshot_id: int | None) -> None:
    confirm(f"{outcome} (snapshot {snapshot_id})" if snapshot_id else outcome)


def _write(args: Namespace, rows: pa.RecordBatchReader) -> None:
    write_rows(rows, args.format, args.output, header=args.header, escape_formulas=args.escape_formulas)


def _scan(args: Namespace) -> Scan:
    table = _open(args, {"paimonidx.variant-as": "json"})
    return table.scan(
        flags.condition(args),
        columns=_columns(args.columns, table.schema),
        limit=args.limit,
        order_by=args.order_by,
        search_mode=args.search_mode,
        use_index=not args.no_index,
    )


def query(args: Namespace) -> None:
    scan = _scan(args)
    if not args.count:
        _write(args, scan.to_reader())
    elif args.format or args.output:
        _write(args, pa.table({"count": [scan.count()]}).to_reader())
    else:
        say(str(scan.count()))


def explain(args: Namespace) -> None:
    say(_scan(args).explain(analyze=args.analyze).text.rstrip("\n"))


def _index_rows(table: Table) -> pa.RecordBatchReader:
    rows = [dataclasses.asdict(index) | {"columns": ",".join(index.columns)} for index in table.indexes()]
    return pa.Table.from_pylist(rows, _INDEXES).to_reader()


def info(args: Namespace) -> None:
    table = _open(args)
    facts = table._describe() | {"snapshot_id": table.snapshot_id, "rows": table.scan().count(), "tags": table.tags()}
    sizes = table.sizes()
    facts |= dataclasses.asdict(sizes)
    if args.format == "json":
        say(json.dumps(facts | {"indexes": [dataclasses.asdict(index) for index in table.indexes()]}, indent=2))
        return
    for label, value in (
        ("table", facts["path"]),
        ("snapshot", facts["snapshot_id"] or "none"),
        ("rows", f"{facts['rows']:,}"),
        ("data", f"{counted(sizes.files, 'file')}, {counted(sizes.bytes, 'byte')}"),
        (
            "index data",
            sizes.index_files and f"{counted(sizes.index_files, 'file')}, {counted(sizes.index_bytes, 'byte')}",
        ),
        ("partitions", sizes.partitions and f"{sizes.partitions:,}"),
        ("primary key", ", ".join(table.primary_key)),
        ("partition by", ", ".join(table.partition_by)),
        ("tags", ", ".join(facts["tags"])),
    ):
        if value:
            say(printable(f"{label + ':':<14}{value}"))
    options = [{"option": key, "value": value} for key, value in sorted(table.options.items())]
    for title, rows in (
        ("columns", pa.Table.from_pylist(facts["columns"])),
        ("indexes", _index_rows(table).read_all()),
        ("options", pa.Table.from_pylist(options)),
    ):
        say(f"\n{title}:" if len(rows) else f"\n{title}: none")
        for line in table_lines(rows.to_reader(), footer=False) if len(rows) else ():
            say(f"  {line}")


def history(args: Namespace) -> None:
    snapshots = _open(args).snapshots()[::-1][: args.limit]
    columns: dict[str, Any] = {
        "snapshot": pa.array([snapshot.id for snapshot in snapshots], pa.int64()),
        "time": pa.array([snapshot.time_millis for snapshot in snapshots], pa.timestamp("ms", "UTC")),
        "kind": pa.array([snapshot.kind for snapshot in snapshots], pa.string()),
    }
    for name in ("schema_id", "total_records", "delta_records"):
        columns[name] = pa.array([getattr(snapshot, name) for snapshot in snapshots], pa.int64())
    _write(args, pa.table(columns).to_reader())


def _partitions(args: Namespace, schema: pa.Schema) -> list[Any] | None:
    return [load.typed_values("--partition", pairs, schema) for pairs in args.partition] or None


def _index_target(args: Namespace) -> tuple[Table, list[str], dict[str, Any]]:
    if (args.index_columns is None) == (args.columns is None):
        args.parser.error("name the columns once, as in: TABLE a,b")
    table = _open(args)
    schema = table.schema
    columns = _columns(args.index_columns or args.columns, schema)
    return table, columns, {"kind": args.kind, "partitions": _partitions(args, schema)}


def build_index(args: Namespace) -> None:
    table, columns, choice = _index_target(args)
    result = table.build_index(columns, **choice, options=dict(args.option))
    _report(f"indexed {counted(result.rows, 'row')} in {counted(result.files, 'file')}", result.snapshot_id)


def drop_index(args: Namespace) -> None:
    table, columns, choice = _index_target(args)
    result = table.drop_index(columns, **choice)
    _report(printable(f"dropped the {args.kind} index on {', '.join(columns)}"), result.snapshot_id)


def list_indexes(args: Namespace) -> None:
    _write(args, _index_rows(_open(args)))


def verify(args: Namespace) -> None:
    problems = _open(args).verify().problems
    say("\n".join(map(printable, problems)) or "ok")
    if problems:
        raise CorruptError(f"the table has {counted(len(problems), 'problem')}")
