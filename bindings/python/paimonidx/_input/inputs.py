"""Keeps Arrow streams and callbacks alive for one call of the library."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from ctypes import Array, c_void_p
from types import TracebackType
from typing import Any

import pyarrow as pa

from .._errors import InvalidInputError, PaimonIdxError
from .._native import abi, arguments, call_for_json, capsule_pointer
from . import frames

# The library has this limit too, but converting so many values for it takes seconds.
_MAX_PARAMS = 100_000


class Inputs:
    """Keeps what a call borrows alive, and raises what failed in Python while the library was calling back."""

    def __init__(self) -> None:
        self._capsules: list[object] = []
        # Callbacks hold this list and not self, so that no cycle delays freeing the caller's data.
        self._failures: list[BaseException] = []

    def __enter__(self) -> "Inputs":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._capsules.clear()
        if self._failures:
            failure = self._failures.pop()
            raise failure from failure.__cause__

    def _keep(self, capsule: object, kind: bytes = b"arrow_array_stream") -> int:
        self._capsules.append(capsule)
        return capsule_pointer(capsule, kind)

    def schema(self, schema: Any) -> int:
        return self._keep(frames.to_schema(schema).__arrow_c_schema__(), b"arrow_schema")

    def rows(self, name: str, data: Any, table_schema: frames.TableSchema, *, sparse: bool = False) -> int:
        try:
            source = frames.to_stream(name, data, table_schema, sparse=sparse)
            if isinstance(source, pa.RecordBatchReader):
                source = pa.RecordBatchReader.from_batches(
                    source.schema, _recording_failures(name, source, self._failures)
                )
            return self._keep(source.__arrow_c_stream__())
        except PaimonIdxError:
            raise
        except Exception as error:
            raise _unreadable(name, error) from error

    def row(self, name: str, values: object, table_schema: frames.TableSchema = None) -> int:
        if not arguments.mapping(name, values):
            raise InvalidInputError(f"{name} must name at least one column")
        row: Any = frames.to_row(name, values, table_schema)
        return self._keep(row.__arrow_c_stream__())

    def params(self, params: object) -> int | None:
        count = 0 if params is None else len(arguments.mapping("params", params))
        if not count:
            return None
        if count > _MAX_PARAMS:
            raise InvalidInputError(
                f"the filter has {count} parameters and the limit is {_MAX_PARAMS}; pass many values as one list"
            )
        return self.row("params", params)

    def partitions(self, partitions: object, table_schema: frames.TableSchema) -> "Array[c_void_p] | None":
        if partitions is None:
            return None
        if isinstance(partitions, Mapping):
            partitions = [partitions]
        if not isinstance(partitions, Iterable):
            raise arguments.wrong_type("partitions", "a list of dicts", partitions)
        streams = [self.row("each partition", partition, table_schema) for partition in partitions]
        return (c_void_p * (len(streams) + 1))(*streams)

    def progress(self, report: Callable[[int, int], object] | None) -> object:
        if report is None:
            return abi.Progress()
        failures = self._failures

        def callback(context: object, done: int, total: int) -> bool:
            try:
                report(done, total)
            except BaseException as error:
                failures.append(error)
            return not failures

        return abi.Progress(callback)


def sql_type(kind: object) -> str:
    """Returns the SQL of a pyarrow type, or of one's name. Other text is taken for SQL."""
    if isinstance(kind, str):
        try:
            kind = pa.type_for_alias(kind)  # type: ignore[call-overload]
        except ValueError:
            return str(kind)
    if not isinstance(kind, pa.DataType):
        raise arguments.wrong_type("type", "a pyarrow type or a str", kind)
    with Inputs() as inputs:
        (column,) = call_for_json("describe_schema", inputs.schema(pa.schema({"value": kind})))
    return str(column["type"])


def _unreadable(name: str, cause: BaseException) -> InvalidInputError:
    error = InvalidInputError(f"reading the {name} failed: {type(cause).__name__}: {cause}")
    error.__cause__ = cause
    return error


def _recording_failures(
    name: str, reader: pa.RecordBatchReader, failures: list[BaseException]
) -> Iterator[pa.RecordBatch]:
    """Records the reader's exception, of which a C stream carries only the text."""
    try:
        schema = reader.schema
        for batch in reader:
            # The C interface trusts every batch to have the stream's layout.
            if not batch.schema.equals(schema):
                raise InvalidInputError(f"a batch of the {name} has the schema\n{batch.schema}\nin place of\n{schema}")
            yield batch
    except GeneratorExit:
        raise
    except BaseException as error:
        foreign = isinstance(error, Exception) and not isinstance(error, PaimonIdxError)
        failures.append(_unreadable(name, error) if foreign else error)
        raise
