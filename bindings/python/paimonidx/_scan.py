"""Scans, and the splits that they divide into."""

import importlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from ctypes import addressof, byref
from dataclasses import dataclass
from logging import DEBUG
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _abi, _arguments, _html, _native
from ._arguments import Options
from ._diagnostics import is_enabled, log_plan
from ._feed import Feed
from ._results import Explanation, from_json

if TYPE_CHECKING:
    import pandas
    import polars

_SECRET_OPTION = re.compile("secret|token|password|credential|key", re.IGNORECASE)


def without_secrets(storage_options: Options) -> Options:
    return {key: value for key, value in storage_options.items() if not _SECRET_OPTION.search(key)}


def require(library: str, method: str) -> ModuleType:
    try:
        return importlib.import_module(library)
    except ImportError as error:
        raise ImportError(f"{method}() needs {library}: pip install 'paimonidx[{library}]'") from error


class _Rows(ABC):
    """Rows that can be read any number of times, in any form."""

    @abstractmethod
    def _open(self, stream: _abi.ArrowArrayStream) -> None: ...

    @property
    @abstractmethod
    def schema(self) -> pa.Schema: ...

    def _batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        stream, batch = _abi.ArrowArrayStream(), _abi.ArrowArray()
        source, target = addressof(stream), addressof(batch)
        try:
            self._open(stream)
            while True:
                _native.call("next_batch", source, target)
                if not batch.release:
                    return
                yield pa.RecordBatch._import_from_c(target, schema)
        finally:
            _native.release(batch)
            _native.release(stream)

    def to_arrow(self) -> pa.Table:
        """Reads all the rows into memory.

        >>> t.scan("id = 2").to_arrow().to_pylist()
        [{'id': 2, 'status': 'paid'}]
        """
        schema = self.schema
        return pa.Table.from_batches(list(self._batches(schema)), schema)

    def to_reader(self) -> pa.RecordBatchReader:
        """Streams the rows in bounded memory.

        The reader takes the GIL for each batch, to raise our exceptions. Other engines read faster from the scan
        itself, whose stream is native.

        >>> sum(batch.num_rows for batch in t.scan().to_reader())
        3
        """
        schema = self.schema
        return pa.RecordBatchReader.from_batches(schema, Feed(self._batches(schema)))

    def to_pandas(self, **options: Any) -> "pandas.DataFrame":
        """Reads the rows into pandas. The options are those of pyarrow.Table.to_pandas.

        >>> t.scan().to_pandas().shape
        (3, 2)
        """
        require("pandas", "to_pandas")
        return self.to_arrow().to_pandas(**options)

    def to_polars(self) -> "polars.DataFrame":
        """Reads the rows into Polars.

        >>> t.scan().to_polars()["id"].sum()
        6
        """
        frame: polars.DataFrame = require("polars", "to_polars").from_arrow(self.to_arrow(), rechunk=False)
        return frame

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Gives a stream that never takes the GIL, in a capsule whose destructor is pyarrow's."""
        stream = _abi.ArrowArrayStream()
        try:
            self._open(stream)
            reader: Any = pa.RecordBatchReader._import_from_c(addressof(stream))
        finally:
            _native.release(stream)
        return reader.__arrow_c_stream__(requested_schema)


class Split(_Rows):
    """A part of a scan that another process can read. Pickle it, or send its data.

    Neither holds credentials. The reader takes them from its environment, or from with_storage_options.
    """

    def __init__(self, data: bytes, storage_options: Options | None = None) -> None:
        if not isinstance(data, bytes):
            raise _arguments.wrong_type("data", "bytes", data)
        self._encoded_options = _arguments.pairs("storage_options", storage_options)
        self._storage_options = dict(storage_options or {})
        self._data = data

    @property
    def data(self) -> bytes:
        """The split as the C API takes it."""
        return self._data

    def with_storage_options(self, storage_options: Options) -> "Split":
        """Returns this split with further storage options, such as credentials."""
        return Split(self._data, {**self._storage_options, **_arguments.mapping("storage_options", storage_options)})

    def _open(self, stream: _abi.ArrowArrayStream) -> None:
        _native.call("read_split", self._data, len(self._data), self._encoded_options, byref(stream))

    @property
    def schema(self) -> pa.Schema:
        """The columns of the rows."""
        return pa.RecordBatchReader.from_stream(self).schema

    def __reduce__(self) -> tuple[Any, ...]:
        return Split, (self._data, without_secrets(self._storage_options))

    def __repr__(self) -> str:
        return f"<paimonidx.Split of {len(self._data)} bytes>"


@dataclass(frozen=True, repr=False)
class Plan:
    """The splits that together hold a scan's rows, and the snapshot that they read."""

    splits: list[Split]
    snapshot_id: int | None

    def __repr__(self) -> str:
        return f"Plan(splits=<{len(self.splits)}>, snapshot_id={self.snapshot_id})"

    def _repr_html_(self) -> str:
        return _html.grid("Plan", ["splits", "snapshot_id"], [[len(self.splits), self.snapshot_id]])


class Scan(_Rows):
    """A query, pinned to the snapshot that was current when Table.scan made it."""

    def __init__(self, handle: _native.Handle, storage_options: Options | None) -> None:
        self._owner, self._handle = handle, handle.pointer
        self._storage_options = storage_options

    def _open(self, stream: _abi.ArrowArrayStream) -> None:
        if is_enabled(DEBUG):
            log_plan(self)
        _native.call("read_scan", self._handle, byref(stream))

    @property
    def schema(self) -> pa.Schema:
        """The columns of the result."""
        return _native.call_for_schema("scan_schema", self._handle)

    @property
    def snapshot_id(self) -> int | None:
        """The snapshot that the scan reads, or None if the table had none."""
        return _native.call_for_number("scan_snapshot", self._handle) or None

    def count(self) -> int:
        """Counts the rows, from the indexes and metadata alone where those are exact.

        >>> t.scan("id >= 2").count()
        2
        """
        return _native.call_for_number("count_rows", self._handle)

    def plan(self) -> Plan:
        """Divides the scan into splits.

        >>> sum(split.to_arrow().num_rows for split in t.scan().plan().splits)
        3
        """
        count = _native.call_for_number("count_splits", self._handle)
        splits = [_native.call_for_bytes("get_split", self._handle, position) for position in range(count)]
        return Plan([Split(data, self._storage_options) for data in splits], self.snapshot_id)

    def explain(self, *, analyze: bool = False) -> Explanation:
        """Describes the plan. With analyze, it runs the scan and adds what that read.

        >>> t.scan("id = 2").explain().indexes
        [['id']]
        """
        members = _native.call_for_json("explain_scan", self._handle, _arguments.flag("analyze", analyze))
        return from_json(Explanation, {**members, "snapshot_id": members["snapshot_id"] or None})

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Scan cannot be pickled; pickle its table, or the splits of its plan()")

    def __repr__(self) -> str:
        return f"<paimonidx.Scan of {self.schema.names} at snapshot {self.snapshot_id}>"

    def _repr_html_(self) -> str:
        """Shows the columns, and reads no rows."""
        columns = [(field.name, field.type) for field in self.schema]
        return _html.grid(f"Scan at snapshot {self.snapshot_id}", ["column", "type"], columns)
