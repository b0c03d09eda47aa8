"""Creates, opens and lists tables."""

import os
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
    exist_ok: bool = False,
) -> Table:
    """Creates an empty table in the directory path, which may be a URL such as file:// or s3://.

    schema is an Arrow schema, a dict of types, SQL such as "id BIGINT, name VARCHAR(10)", or any data that
    Table.append takes, of which only the types are used. options are Paimon's table options. storage_options reach
    the object store, and are not stored. readable_by is the oldest release of Paimon that must read the table, such
    as "1.0". With exist_ok, a table that is already there is opened as it is.

    >>> visits = pi.create_table("warehouse/web.db/visits", {"day": pa.date32(), "url": "string"}, partition_by="day")
    >>> visits.partition_by
    ['day']
    """
    handle = created(
        "create_table",
        (arguments.location("path", path),),
        schema,
        partition_by=partition_by,
        primary_key=primary_key,
        options=options,
        storage_options=storage_options,
        exist_ok=exist_ok,
        readable_by=readable_by,
    )
    return Table(handle, open_table, absolute(path), {"storage_options": _copy(storage_options)})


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
    chosen = version(snapshot, tag, as_of, branch, options)
    handle = opened("open_table", (arguments.location("path", path),), **chosen, storage_options=storage_options)
    return Table(handle, open_table, absolute(path), {**chosen, "storage_options": _copy(storage_options)})


def list_tables(warehouse: Location, *, storage_options: Options | None = None) -> list[TableName]:
    """Lists the tables under a warehouse directory.

    >>> [(table.database, table.name) for table in pi.list_tables("warehouse")]
    [('shop', 'orders')]
    """
    tables = _native.call_for_json(
        "list_tables", arguments.location("warehouse", warehouse), arguments.pairs("storage_options", storage_options)
    )
    return [from_json(TableName, table) for table in tables]


def created(
    function: str,
    place: tuple[object, ...],
    schema: Any,
    *,
    partition_by: Names | None,
    primary_key: Names | None,
    options: Options | None,
    exist_ok: bool,
    readable_by: str | None,
    storage_options: Options | None = None,
) -> _native.Handle:
    """Calls a function that creates a table. place is its first arguments."""
    settings = _native.sized(
        abi.CreateOptions,
        partition_by=arguments.names("partition_by", partition_by),
        primary_key=arguments.names("primary_key", primary_key),
        table_options=arguments.pairs("options", options),
        storage_options=arguments.pairs("storage_options", storage_options),
        readable_by=arguments.optional_text("readable_by", readable_by),
        exist_ok=arguments.flag("exist_ok", exist_ok),
    )
    handle = _native.Handle("close_table")
    with Inputs() as inputs:
        _native.call(function, *place, inputs.schema(schema), byref(settings), byref(handle.pointer))
    return handle


def version(
    snapshot: int | None, tag: str | None, as_of: datetime | int | None, branch: str | None, options: Options | None
) -> dict[str, Any]:
    """Returns the arguments that open the same version of a table in any process."""
    millis = None if as_of is None else arguments.as_of(as_of)
    return {"snapshot": snapshot, "tag": tag, "as_of": millis, "branch": branch, "options": _copy(options)}


def opened(
    function: str,
    place: tuple[object, ...],
    *,
    snapshot: int | None,
    tag: str | None,
    as_of: int | None,
    branch: str | None,
    options: Options | None,
    storage_options: Options | None = None,
) -> _native.Handle:
    """Calls a function that opens a table. place is its first arguments."""
    settings = _native.sized(
        abi.OpenOptions,
        snapshot_id=arguments.optional_positive("snapshot", snapshot),
        tag=arguments.optional_text("tag", tag),
        has_as_of=as_of is not None,
        as_of_millis=as_of or 0,
        branch=arguments.optional_text("branch", branch),
        table_options=arguments.pairs("options", options),
        storage_options=arguments.pairs("storage_options", storage_options),
    )
    handle = _native.Handle("close_table")
    _native.call(function, *place, byref(settings), byref(handle.pointer))
    return handle


def absolute(path: Location) -> str:
    """A forked child, or a pickle, may open it from another directory."""
    text = os.fsdecode(path)
    return text if not text or ":/" in text else os.path.abspath(text)


def _copy(options: Options | None) -> Options | None:
    return None if options is None else dict(arguments.mapping("options", options))
