"""The calls that list, build and drop a table's indexes."""

import functools
from collections.abc import Iterable
from ctypes import byref
from typing import Literal, TypeAlias

from .. import _native
from .._display.logs import logged
from .._display.progress import Report, reporter
from .._distributed import IndexPlan, plan_text
from .._input.inputs import Inputs
from .._native import abi, arguments
from .._native.arguments import Names, Options
from .._results import IndexInfo, WriteResult, from_json
from .base import TableBase, Values

IndexKind: TypeAlias = Literal["btree", "bitmap"]


class Indexes(TableBase):
    def indexes(self) -> list[IndexInfo]:
        """Lists the indexes, with their size, coverage and staleness.

        >>> [(index.columns, index.rows, index.uncovered_rows, index.stale_rows) for index in t.indexes()]
        [(['id'], 3, 0, 0)]
        """
        return [from_json(IndexInfo, index) for index in self._describe("list_indexes")]

    @logged
    def build_index(
        self,
        columns: Names,
        *,
        kind: IndexKind = "btree",
        partitions: Iterable[Values] | None = None,
        options: Options | None = None,
        progress: Report | bool | None = None,
    ) -> WriteResult:
        """Indexes the rows that the index on columns does not cover yet. Later writes keep it up to date.

        A data-evolution table gets one of Paimon's global indexes. Any other gets a side index, without a snapshot.

        partitions, such as [{"day": 1}], limits the build. progress is called with (done, total), and cancels the
        build if it raises. By default a long build draws a bar on a terminal; True always does, False never.

        >>> t.build_index(["status", "id"]).rows
        3
        """
        with reporter("indexing", progress) as report:
            return self._change_index("build_index", columns, kind, partitions, options, report)

    @logged
    def drop_index(
        self, columns: Names, *, kind: IndexKind = "btree", partitions: Iterable[Values] | None = None
    ) -> WriteResult:
        """Drops the index on columns, in all partitions or in the given ones.

        >>> t.drop_index("id").files
        1
        """
        return self._change_index("drop_index", columns, kind, partitions)

    def _change_index(
        self,
        operation: str,
        columns: Names,
        kind: str,
        partitions: object,
        options: Options | None = None,
        report: Report | None = None,
    ) -> WriteResult:
        with Inputs() as inputs:
            settings = self._index_options(inputs, kind, partitions, options, report)
            return self._write(operation, arguments.names("columns", columns), byref(settings))

    def _index_options(
        self, inputs: Inputs, kind: str, partitions: object, options: Options | None, report: Report | None
    ) -> abi.IndexOptions:
        return _native.sized(
            abi.IndexOptions,
            kind=arguments.optional_text("kind", kind),
            partitions=inputs.partitions(partitions, functools.cache(self._read_schema)),
            build_options=arguments.pairs("options", options),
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
                "plan_index", self._handle, arguments.names("columns", columns), byref(settings)
            )
        return IndexPlan(job, self._opened_with["storage_options"])

    @logged
    def commit_index(self, plan: IndexPlan, messages: Iterable[str]) -> WriteResult:
        """Commits the files of a plan's messages, if they hold every row. Repeated messages are harmless."""
        return self._write("commit_index", plan_text(plan), arguments.names("messages", messages))

    def abort_index(self, plan: IndexPlan) -> None:
        """Removes a plan's uncommitted files. Do not call it while a commit of the plan is under way or in doubt.

        >>> t.abort_index(t.plan_index("status"))
        """
        _native.call("abort_index", self._handle, plan_text(plan))
