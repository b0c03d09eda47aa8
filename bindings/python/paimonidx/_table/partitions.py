"""A table's files and partitions."""

import functools
from collections.abc import Iterable
from ctypes import addressof, byref

import pyarrow as pa

from .. import _native
from .._display.logs import long_running
from .._input.inputs import Inputs
from .._native import abi, arguments
from .._results import Sizes, WriteResult, from_json
from .base import TableBase, Values


class Partitions(TableBase):
    def _list(self, operation: str) -> pa.Table:
        stream = abi.ArrowArrayStream()
        try:
            _native.call(operation, self._handle, byref(stream))
            return pa.RecordBatchReader._import_from_c(addressof(stream)).read_all()
        finally:
            _native.release(stream)

    def files(self) -> pa.Table:
        """Lists the data files of the current snapshot, each with the values of its partition.

        >>> t.files().select(["format", "rows", "deleted_rows"]).to_pylist()
        [{'format': 'parquet', 'rows': 3, 'deleted_rows': 0}]
        """
        return self._list("list_files")

    def partitions(self) -> pa.Table:
        """Lists the partitions, with their rows, files and bytes.

        It reads only metadata, so with a primary key the rows are the records in the files, which may repeat a key.

        >>> t.partitions().select(["rows", "files"]).to_pylist()
        [{'rows': 3, 'files': 1}]
        """
        return self._list("list_partitions")

    def sizes(self) -> Sizes:
        """Adds up the files of the current snapshot and of its indexes.

        >>> t.sizes().files, t.sizes().index_files
        (1, 1)
        """
        return from_json(Sizes, self._describe("table_sizes"))

    @long_running
    def drop_partitions(self, partitions: Iterable[Values]) -> WriteResult:
        """Removes partitions, such as [{"day": 1}], by a change of metadata alone.

        A dict need not name every partition column. The result counts rows as partitions() does.
        """
        if partitions is None:
            raise arguments.wrong_type("partitions", "a list of dicts", partitions)
        with Inputs() as inputs:
            return self._write("drop_partitions", inputs.partitions(partitions, functools.cache(self._read_schema)))
