"""Catalogs, which find tables by name."""

import functools
import os
from ctypes import byref, c_void_p
from datetime import datetime
from typing import Any

from .. import _native
from .._native import arguments
from .._native.arguments import Names, Options
from .._native.outcome import reports_outcome
from . import opening
from .configured import configured_options
from .table import Table


class Catalog:
    """A Paimon catalog, from open_catalog. A table's name is "database.table"; a part with a dot goes in backticks.

    Threads may share a catalog. It pickles with its options, credentials included, and so do its tables.
    """

    def __init__(self, options: Options) -> None:
        self._options = _with_absolute_warehouse(options)
        self._owner = _connect(self._options)
        self._owner.reopen = functools.partial(_connect, self._options)

    @property
    def _handle(self) -> c_void_p:
        return self._owner.pointer

    def list_databases(self) -> list[str]:
        """Lists the databases' names, sorted."""
        return list(_native.call_for_json("catalog_list_databases", self._handle))

    @reports_outcome
    def create_database(self, name: str, *, exist_ok: bool = False) -> None:
        """Creates an empty database."""
        encoded = arguments.text("name", name)
        _native.call("catalog_create_database", self._handle, encoded, arguments.flag("exist_ok", exist_ok))

    @reports_outcome
    def drop_database(self, name: str) -> None:
        """Removes a database, which must be empty."""
        _native.call("catalog_drop_database", self._handle, arguments.text("name", name))

    def list_tables(self, database: str) -> list[str]:
        """Lists the names of a database's tables, sorted, without the database's."""
        return list(_native.call_for_json("catalog_list_tables", self._handle, arguments.text("database", database)))

    def open_table(
        self,
        name: str,
        *,
        snapshot: int | None = None,
        tag: str | None = None,
        as_of: datetime | int | None = None,
        branch: str | None = None,
        options: Options | None = None,
    ) -> Table:
        """Opens a table by name. The arguments are those of paimonidx.open_table."""
        version = opening.version(snapshot, tag, as_of, branch, options)
        handle = opening.opened("catalog_open_table", (self._handle, arguments.text("name", name)), **version)
        return Table(handle, open_named, name, {**version, "storage_options": self._options})

    @reports_outcome
    def create_table(
        self,
        name: str,
        schema: Any,
        *,
        partition_by: Names | None = None,
        primary_key: Names | None = None,
        options: Options | None = None,
        readable_by: str | None = None,
        exist_ok: bool = False,
    ) -> Table:
        """Creates an empty table in a database that exists. The arguments are those of paimonidx.create_table."""
        handle = opening.created(
            "catalog_create_table",
            (self._handle, arguments.text("name", name)),
            schema,
            partition_by=partition_by,
            primary_key=primary_key,
            options=options,
            exist_ok=exist_ok,
            readable_by=readable_by,
        )
        return Table(handle, open_named, name, {"storage_options": self._options})

    @reports_outcome
    def drop_table(self, name: str) -> None:
        """Removes a table and, unless it is external, its files."""
        _native.call("catalog_drop_table", self._handle, arguments.text("name", name))

    @reports_outcome
    def rename_table(self, name: str, new_name: str) -> None:
        """Gives a table another name. Its directory may move, so open it again afterwards."""
        names = arguments.text("name", name), arguments.text("new_name", new_name)
        _native.call("catalog_rename_table", self._handle, *names)

    def close(self) -> None:
        """Closes the catalog now, not when it is collected. Its tables stay usable."""
        self._owner.close()

    def __enter__(self) -> "Catalog":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, (self._options,)

    def __repr__(self) -> str:
        return f"<paimonidx.Catalog {self._options.get('metastore', 'filesystem')} {self._options.get('warehouse')!r}>"


def open_catalog(options: Options | str) -> Catalog:
    """Opens a filesystem, REST, Hive or JDBC catalog, by Paimon's own options, or by its name in the configuration.

    >>> catalog = pi.open_catalog({"warehouse": "warehouse"})
    >>> catalog.list_tables("shop")
    ['orders']
    >>> catalog.open_table("shop.orders").scan().count()
    3
    """
    return Catalog(configured_options(options) if isinstance(options, str) else options)


def open_named(name: str, *, storage_options: Options, **version: Any) -> Table:
    """Unpickles a catalog's table, whose storage options are the catalog's options."""
    return Catalog(storage_options).open_table(name, **version)


def _connect(options: Options) -> _native.Handle:
    handle = _native.Handle("close_catalog")
    _native.call("open_catalog", arguments.pairs("options", options), byref(handle.pointer))
    return handle


def _with_absolute_warehouse(given: Options) -> Options:
    options = dict(arguments.mapping("options", given))
    warehouse = options.get("warehouse")
    is_name = str(options.get("metastore")).strip().lower() == "rest"
    if isinstance(warehouse, os.PathLike) or (isinstance(warehouse, str) and not is_name):
        options["warehouse"] = opening.absolute(os.fsdecode(warehouse).strip())
    return options
