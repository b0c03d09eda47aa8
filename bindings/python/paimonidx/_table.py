"""The table, and all that can be done with one."""

import functools
from collections.abc import Callable, Iterable, Mapping
from ctypes import byref
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias

import pyarrow as pa

from . import _abi, _arguments, _native, _progress
from ._arguments import Names, Options
from ._distributed import IndexPlan, plan_text
from ._errors import PaimonIdxError
from ._inputs import Inputs
from ._results import (
    ExpireResult,
    IndexInfo,
    OrphanResult,
    SnapshotInfo,
    UpdateResult,
    UpsertResult,
    Verification,
    WriteResult,
    from_json,
)
from ._scan import Scan

Values: TypeAlias = Mapping[str, Any]
Strategy: TypeAlias = Literal["patch", "move", "auto"]
IndexKind: TypeAlias = Literal["btree", "bitmap"]


class Table:
    """A Paimon table, from open_table or create_table.

    Each write commits before it returns. Threads may share a table, and it pickles with its storage options.
    Data is a pyarrow, pandas, Polars or DuckDB table, any Arrow stream, a dict of lists or a list of dicts.
    """

    def __init__(self, handle: _native.Handle, opener: Callable[..., "Table"], opened_with: dict[str, Any]) -> None:
        self._owner, self._handle = handle, handle.pointer
        self._opener = opener
        self._opened_with = opened_with

    def _describe(self, what: str = "table_info") -> Any:
        return _native.call_for_json(what, self._handle)

    def _read_schema(self) -> pa.Schema:
        return _native.call_for_schema("table_schema", self._handle)

    def _write(self, operation: str, *arguments: object) -> WriteResult:
        result = _native.call_for_result(operation, self._handle, *arguments)
        return WriteResult(result.rows, result.files, result.snapshot_id or None)

    @property
    def path(self) -> str:
        """The table's absolute directory, or its URL."""
        return str(self._describe()["path"])

    @property
    def schema(self) -> pa.Schema:
        """The columns, with the Arrow types that scans return."""
        return self._read_schema()

    @property
    def options(self) -> dict[str, str]:
        """The table's Paimon options."""
        return dict(self._describe()["options"])

    @property
    def partition_by(self) -> list[str]:
        """The partition columns."""
        return list(self._describe()["partition_by"])

    @property
    def primary_key(self) -> list[str]:
        """The columns of the primary key; empty if the table has none."""
        return list(self._describe()["primary_key"])

    @property
    def snapshot_id(self) -> int | None:
        """The snapshot that a scan would read now, or None before the first write."""
        return self._describe()["snapshot_id"] or None

    def snapshots(self) -> list[SnapshotInfo]:
        """Lists the snapshots that have not expired, oldest first."""
        return [from_json(SnapshotInfo, snapshot) for snapshot in self._describe("list_snapshots")]

    def indexes(self) -> list[IndexInfo]:
        """Lists the indexes, with their size and coverage."""
        return [from_json(IndexInfo, index) for index in self._describe("list_indexes")]

    def scan(
        self,
        filter: str | None = None,
        *,
        params: Values | None = None,
        columns: Names | None = None,
        limit: int | None = None,
        order_by: str | None = None,
        search_mode: Literal["full", "detail", "fast"] | None = None,
        use_index: bool = True,
        deferred: bool = False,
    ) -> Scan:
        """Queries the current snapshot, through the indexes that serve the filter.

        filter and order_by are SQL, and params binds $name placeholders. Indexes never change the answer, unless
        search_mode is "fast", which skips the rows that they do not cover. deferred leaves querying the indexes to
        the readers of the splits.

        >>> t.scan("id IN $ids", params={"ids": [1, 3]}, columns="id", order_by="id DESC").to_arrow().to_pydict()
        {'id': [3, 1]}
        """
        options = _native.sized(_abi.ScanOptions)
        # Point lookups pass through here, so an argument that is not given costs nothing.
        if filter is not None:
            options.filter = _arguments.text("filter", filter)
        if columns is not None:
            options.columns = _arguments.names("columns", columns)
        if limit is not None:
            options.has_limit, options.limit = True, _arguments.integer("limit", limit)
        if order_by is not None:
            options.order_by = _arguments.text("order_by", order_by)
        if search_mode is not None:
            options.search_mode = _arguments.optional_text("search_mode", search_mode)
        if use_index is not True:
            options.no_index = not _arguments.flag("use_index", use_index)
        if deferred is not False:
            options.deferred = _arguments.flag("deferred", deferred)
        if params is None:
            return self._plan("plan_scan", byref(options))
        with Inputs() as inputs:
            options.params = inputs.params(params)
            return self._plan("plan_scan", byref(options))

    def _plan(self, operation: str, *arguments: object) -> Scan:
        handle = _native.Handle("close_scan")
        _native.call(operation, self._handle, *arguments, byref(handle.pointer))
        return Scan(handle, self._opened_with["storage_options"])

    def lookup(self, keys: Any, *, columns: Names | None = None) -> pa.Table:
        """Returns the rows that equal a row of keys in its columns, in no set order. NULL matches NULL.

        >>> t.lookup({"id": [2, 99]}, columns="status").to_pydict()
        {'status': ['paid']}
        """
        if isinstance(keys, list) and not keys:
            return self.scan(columns=columns, limit=0).to_arrow()
        with Inputs() as inputs:
            options = _native.sized(
                _abi.ScanOptions,
                columns=_arguments.names("columns", columns),
                keys=inputs.rows("keys", keys, self._read_schema),
            )
            scan = self._plan("plan_scan", byref(options))
        return scan.to_arrow()

    def changes(self, from_snapshot: int, to_snapshot: int | None = None) -> Scan:
        """Scans a primary-key table's changes after from_snapshot, up to and including to_snapshot or the latest.

        The _ROW_KIND column is +I, -U, +U or -D.
        """
        first = _arguments.integer("from_snapshot", from_snapshot)
        return self._plan("plan_changes", first, _arguments.optional_positive("to_snapshot", to_snapshot))

    def append(
        self, data: Any, *, mode: Literal["append", "overwrite", "overwrite_partitions"] = "append"
    ) -> WriteResult:
        """Adds rows. "overwrite" replaces all the table's rows, "overwrite_partitions" those of data's partitions.

        >>> t.append([{"id": 4, "status": "new"}, {"id": 5}]).rows
        2
        """
        options = _native.sized(_abi.AppendOptions, mode=_arguments.optional_text("mode", mode))
        with Inputs() as inputs:
            return self._write("append", inputs.rows("data", data, self._read_schema, sparse=True), byref(options))

    def upsert(
        self,
        data: Any,
        *,
        on: Names | None = None,
        update: Names | None = None,
        duplicates: Literal["last", "error"] = "last",
        strategy: Strategy | None = None,
    ) -> UpsertResult:
        """Updates the rows whose key is in data, and inserts the rest.

        on is the key, by default the primary key. update names the columns to change: by default all others of
        data, and with [] none. Columns that data lacks keep their values. "patch" keeps row ids and writes column
        files; "move" deletes the old rows and appends the new; "auto" takes the cheaper.

        >>> result = t.upsert({"id": [3, 4], "status": ["sent", "new"]}, on="id")
        >>> result.updated, result.inserted
        (1, 1)
        """
        options = _native.sized(
            _abi.UpsertOptions,
            on=_arguments.names("on", on),
            update=_arguments.names("update", update),
            duplicates=_arguments.optional_text("duplicates", duplicates),
            strategy=_arguments.optional_text("strategy", strategy),
        )
        with Inputs() as inputs:
            rows = inputs.rows("data", data, self._read_schema)
            result = _native.call_for_result("upsert", self._handle, rows, byref(options))
        strategy_taken = result.strategy.decode() or None
        return UpsertResult(result.inserted, result.updated, strategy_taken, result.snapshot_id or None)

    def update(
        self, values: Values, filter: str, *, params: Values | None = None, strategy: Strategy | None = None
    ) -> UpdateResult:
        """Sets columns to values in the rows that match filter, which is "TRUE" for all.

        >>> t.update({"status": "void"}, "id >= $first", params={"first": 2}).rows
        2
        """
        condition, how = _arguments.text("filter", filter), _arguments.optional_text("strategy", strategy)
        with Inputs() as inputs:
            options = _native.sized(_abi.UpdateOptions, params=inputs.params(params), strategy=how)
            row = inputs.row("values", values, self._read_schema)
            result = _native.call_for_result("update", self._handle, row, condition, byref(options))
        return UpdateResult(result.rows, result.strategy.decode() or None, result.snapshot_id or None)

    def delete(self, filter: str, *, params: Values | None = None) -> WriteResult:
        """Deletes the rows that match filter, which is "TRUE" for all.

        >>> t.delete("status = 'paid'").rows
        1
        """
        with Inputs() as inputs:
            options = _native.sized(_abi.DeleteOptions, params=inputs.params(params))
            return self._write("delete", _arguments.text("filter", filter), byref(options))

    def build_index(
        self,
        columns: Names,
        *,
        kind: IndexKind = "btree",
        partitions: Iterable[Values] | None = None,
        options: Options | None = None,
        progress: _progress.Report | bool | None = None,
    ) -> WriteResult:
        """Indexes the rows that the index on columns does not cover yet. Later writes keep it up to date.

        partitions, such as [{"day": 1}], limits the build. progress is called with (done, total), and cancels the
        build if it raises. By default a long build draws a bar on a terminal; True always does, False never.

        >>> t.build_index(["status", "id"]).rows
        3
        """
        with _progress.reporter("indexing", progress) as report:
            return self._change_index("build_index", columns, kind, partitions, options, report)

    def drop_index(
        self, columns: Names, *, kind: IndexKind = "btree", partitions: Iterable[Values] | None = None
    ) -> WriteResult:
        """Drops the index on columns, in all partitions or in the given ones."""
        return self._change_index("drop_index", columns, kind, partitions)

    def _change_index(
        self,
        operation: str,
        columns: Names,
        kind: str,
        partitions: object,
        options: Options | None = None,
        report: _progress.Report | None = None,
    ) -> WriteResult:
        with Inputs() as inputs:
            settings = self._index_options(inputs, kind, partitions, options, report)
            return self._write(operation, _arguments.names("columns", columns), byref(settings))

    def _index_options(
        self, inputs: Inputs, kind: str, partitions: object, options: Options | None, report: _progress.Report | None
    ) -> _abi.IndexOptions:
        return _native.sized(
            _abi.IndexOptions,
            kind=_arguments.optional_text("kind", kind),
            partitions=inputs.partitions(partitions, functools.cache(self._read_schema)),
            build_options=_arguments.pairs("options", options),
            progress=inputs.progress(report),
        )

    def plan_index(
        self,
        columns: Names,
        *,
        kind: IndexKind = "btree",
        partitions: Iterable[Values] | None = None,
        options: Options | None = None,
    ) -> IndexPlan:
        """Plans what build_index would do, for other processes to carry out.

        >>> plan = t.plan_index("status")
        >>> blocks = pa.concat_tables(task.to_arrow() for task in plan.tasks)
        >>> t.commit_index(plan, [plan.write(blocks.sort_by("key"))]).rows
        3
        """
        with Inputs() as inputs:
            settings = self._index_options(inputs, kind, partitions, options, None)
            job = _native.call_for_json(
                "plan_index", self._handle, _arguments.names("columns", columns), byref(settings)
            )
        return IndexPlan(job, self._opened_with["storage_options"])

    def commit_index(self, plan: IndexPlan, messages: Iterable[str]) -> WriteResult:
        """Commits the files of a plan's messages, if they hold every row. Repeated messages are harmless."""
        return self._write("commit_index", plan_text(plan), _arguments.names("messages", messages))

    def abort_index(self, plan: IndexPlan) -> None:
        """Removes a plan's uncommitted files. Do not call it while a commit of the plan is under way or in doubt."""
        _native.call("abort_index", self._handle, plan_text(plan))

    def add_columns(self, schema: Any) -> None:
        """Adds columns, which are NULL in the existing rows. schema is as for create_table.

        >>> t.add_columns({"total": pa.decimal128(10, 2)})
        """
        with Inputs() as inputs:
            _native.call("add_columns", self._handle, inputs.schema(schema))

    def rename_column(self, name: str, new_name: str) -> None:
        """Renames a column, and rewrites no data."""
        _native.call(
            "rename_column", self._handle, _arguments.text("name", name), _arguments.text("new_name", new_name)
        )

    def drop_column(self, name: str) -> None:
        """Drops a column, and rewrites no data."""
        _native.call("drop_column", self._handle, _arguments.text("name", name))

    def set_options(self, options: Mapping[str, str | bool | int | float | None]) -> None:
        """Stores table options. None removes one.

        >>> t.set_options({"snapshot.num-retained.min": 20, "file.compression": None})
        """
        given = _arguments.mapping("options", options).items()
        stored = _arguments.pairs("options", {key: value for key, value in given if value is not None})
        removed = _arguments.names("options", [key for key, value in given if value is None])
        _native.call("set_options", self._handle, stored, removed)

    def tags(self) -> dict[str, int]:
        """Returns each tag's snapshot id."""
        return dict(self._describe("list_tags"))

    def create_tag(self, name: str, snapshot: int | None = None) -> None:
        """Names a snapshot, by default the current one, and keeps its files from expiring.

        >>> t.create_tag("loaded", 1)
        >>> t.tags()
        {'loaded': 1}
        """
        snapshot_id = _arguments.optional_positive("snapshot", snapshot)
        _native.call("create_tag", self._handle, _arguments.text("name", name), snapshot_id)

    def delete_tag(self, name: str) -> None:
        """Deletes a tag."""
        _native.call("delete_tag", self._handle, _arguments.text("name", name))

    def restore(self, snapshot: int) -> WriteResult:
        """Commits a new snapshot with the rows of an earlier one."""
        return self._write("restore", _arguments.integer("snapshot", snapshot, minimum=1))

    def compact(self, *, full: bool = False) -> WriteResult:
        """Merges small files. full also drops deleted rows, which renumbers row ids and rebuilds the indexes."""
        return self._write("compact", byref(_native.sized(_abi.CompactOptions, full=_arguments.flag("full", full))))

    def expire_snapshots(
        self, *, keep: int | None = None, older_than: datetime | timedelta | None = None
    ) -> ExpireResult:
        """Removes old snapshots and the files that only they use.

        keep is how many of the newest stay; older_than is a time or an age. With neither, the table's options decide.
        """
        count = _arguments.optional_positive("keep", keep)
        options = _native.sized(_abi.ExpireOptions, keep=count, **_arguments.older_than(older_than))
        return from_json(ExpireResult, _native.call_for_json("expire_snapshots", self._handle, byref(options)))

    def remove_orphans(self, *, older_than: datetime | timedelta | None = None, dry_run: bool = False) -> OrphanResult:
        """Removes files that no snapshot, tag or branch uses.

        older_than is a day by default, which spares the files of writes that are still running.
        """
        only_report = _arguments.flag("dry_run", dry_run)
        options = _native.sized(_abi.OrphanOptions, dry_run=only_report, **_arguments.older_than(older_than))
        return from_json(OrphanResult, _native.call_for_json("remove_orphans", self._handle, byref(options)))

    def verify(self) -> Verification:
        """Checks the metadata, the files, and each index against the data.

        >>> t.verify()
        Verification(ok=True, problems=[])
        """
        problems = self._describe("verify")["problems"]
        return Verification(not problems, problems)

    def close(self) -> None:
        """Closes the table now, not when it is collected. Its scans stay usable."""
        self._owner.close()

    def __enter__(self) -> "Table":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(self._opener, **self._opened_with), (self.path,)

    def __repr__(self) -> str:
        try:
            info = self._describe()
        except PaimonIdxError as error:
            return f"<paimonidx.Table: {error}>"
        columns = ", ".join(f"{column['name']} {column['type']}" for column in info["columns"])
        return f"<paimonidx.Table {info['path']!r} at snapshot {info['snapshot_id'] or None}: {columns}>"
