"""Reads Parquet files. Their text columns convert as CSV cells do, and the library converts the other types."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import pyarrow as pa

from ..._errors import InvalidInputError
from ..kernels import Type
from .cells import Block, Cells
from .int96 import needing_microseconds
from .settings import Settings
from .source import Source


def _row(base: int, row: int, column: int) -> str:
    return f"row {base + row + 1}"


def _is_text(kind: Type) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def _range_index(stored: Any, rows: int) -> dict[str, range]:
    """pandas stores an index of evenly spaced integers only as its bounds, even if it is a named column."""
    with suppress(ValueError, TypeError, LookupError, OverflowError):
        (index,) = stored.pandas_metadata["index_columns"]
        name, values = index["name"], range(index["start"], index["stop"], index["step"])
        if name is not None and name not in stored.names and len(values) == rows:
            return {str(name): values}
    return {}


def _open(source: Source, int96_unit: str) -> Any:
    import pyarrow.parquet  # slow to import

    data = pa.BufferReader(source.data)
    return pyarrow.parquet.ParquetFile(data, coerce_int96_timestamp_unit=int96_unit, page_checksum_verification=True)


class ParquetCells(Cells):
    def __init__(self, source: Source, settings: Settings, schema: pa.Schema | None) -> None:
        super().__init__(source, settings, schema)
        with self._reading():
            self._file, self._as_micros = _open(source, "ns"), _open(source, "us")
            stored = self._file.schema_arrow
        self._index = _range_index(stored, self._file.metadata.num_rows)
        stored = pa.schema([*stored, *(pa.field(name, pa.int64()) for name in self._index)])
        # pandas stores an unnamed index under such a name.
        header = {at: name for at, name in enumerate(stored.names) if not name.startswith("__index_level_")}
        self._positions = self._match(header, source.name)
        with self._reading():
            wanted = [header[at] for at in self._positions]
            self._in_micros = sorted(needing_microseconds(source.name, self._file, self._as_micros, wanted))
        for name in self._in_micros:
            stored = stored.set(stored.names.index(name), self._as_micros.schema_arrow.field(name))
        self._types = [pa.string() if _is_text(stored.types[at]) else stored.types[at] for at in self._positions]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise InvalidInputError(f"{self.source.name} is not a readable Parquet file: {error}") from error

    def declared_types(self) -> list[Type | None]:
        return list(self._types)

    def delivered_type(self, position: int, field: Type) -> Type:
        return field.type if _is_text(self._types[position]) else self._types[position]

    def _batches(self) -> Iterator[pa.RecordBatch]:
        batches = self._file.iter_batches(use_threads=False)
        if not self._in_micros:
            yield from batches
            return
        # Arrow takes one unit for a whole file. Both readers take all columns, so that their batches align.
        for batch, other in zip(batches, self._as_micros.iter_batches(use_threads=False), strict=True):
            names = batch.schema.names
            columns = [(other if name in self._in_micros else batch).column(at) for at, name in enumerate(names)]
            yield pa.RecordBatch.from_arrays(columns, names)

    def blocks(self) -> Iterator[Block]:
        base = 0
        with self._reading():
            for batch in self._batches():
                index = (pa.array(values[base : base + len(batch)], pa.int64()) for values in self._index.values())
                stored = [*batch.columns, *index]
                columns = [stored[at].cast(kind) for at, kind in zip(self._positions, self._types, strict=True)]
                yield Block(columns, partial(_row, base))
                base += len(batch)
