"""Creates, opens and lists tables."""

from ctypes import byref
from datetime import datetime
from typing import Any

from .. import _native
from .._input.inputs import Inputs
from .._native import abi, arguments
from .._native.arguments import Location, Names, Options
from .._native.outcome import reports_outcome
from .._results import TableName, from_json
from .table import Table


@reports_outcome
def create_table(
    path: Location,
    schema: Any,
    *,
    partition_by: Names | None = None,
    primary_key: Names | None = None,
    options: Options | None = None,
    storage_options: Options | None = None,
    readable_by: str | None = None,
) -> Table:
    """Creates an empty table in the directory path, which may be a file:// or s3:// URL.

    schema is an Arrow schema, a dict of types, SQL such as "id BIGINT, name VARCHAR(10)", or any data that
    Table.append takes, of which only the types are used. options are Paimon's table options. storage_options reach
    the object store, and are not stored. readable_by is the oldest release of Paimon that must read the table, such
    as "1.0".

    >>> visits = pi.create_table("warehouse/web.db/visits", {"day": pa.date32(), "url": "string"}, partition_by="day")
    >>> visits.partition_by
    ['day']
    """
    settings = _native.sized(
        abi.CreateOptions,
        partition_by=arguments.names("partition_by", partition_by),
        primary_key=arguments.names("primary_key", primary_key),
        readable_by=arguments.optional_text("readable_by", readable_by),
        table_options=arguments.pairs("options", options),
        storage_options=arguments.pairs("storage_options", storage_options),
    )
    location, handle = arguments.location("path", path), _native.Handle("close_table")
    with Inputs() as inputs:
        _native.call("create_table", location, inputs.schema(schema), byref(settings), byref(handle.pointer))
    return Table(handle, open_table, {"storage_options": _copy(storage_options)})


def open_table(
    path: Location,
    *,
    snapshot: int | None = None,
    tag: str | None = None,
    as_of: datetime | int | None = None,
    branch: str | None = None,
    options: Options | None = None,
    storage_options: Options | None = None,
) -> Table:
    """Opens the table whose directory is path, <warehouse>/<database>.db/<table>.

    One of snapshot, tag and as_of pins it to the past; otherwise each call sees the latest snapshot. as_of is a
    datetime (local time, if naive) or milliseconds since the epoch. options override the table's, for this object.

    >>> pi.open_table(t.path, snapshot=1).scan().count()
    3
    """
    millis = None if as_of is None else arguments.as_of(as_of)
    settings = _native.sized(
        abi.OpenOptions,
        snapshot_id=arguments.optional_positive("snapshot", snapshot),
        tag=arguments.optional_text("tag", tag),
        has_as_of=millis is not None,
        as_of_millis=millis or 0,
        branch=arguments.optional_text("branch", branch),
        table_options=arguments.pairs("options", options),
        storage_options=arguments.pairs("storage_options", storage_options),
    )
    location, handle = arguments.location("path", path), _native.Handle("close_table")
    _native.call("open_table", location, byref(settings), byref(handle.pointer))
    version = {"snapshot": snapshot, "tag": tag, "as_of": millis, "branch": branch}
    return Table(handle, open_table, {**version, "options": _copy(options), "storage_options": _copy(storage_options)})


def list_tables(warehouse: Location, *, storage_options: Options | None = None) -> list[TableName]:
    """Lists the tables under a warehouse directory.

    >>> [(table.database, table.name) for table in pi.list_tables("warehouse")]
    [('shop', 'orders')]
    """
    tables = _native.call_for_json(
        "list_tables", arguments.location("warehouse", warehouse), arguments.pairs("storage_options", storage_options)
    )
    return [from_json(TableName, table) for table in tables]


def _copy(options: Options | None) -> Options | None:
    return None if options is None else dict(options)
