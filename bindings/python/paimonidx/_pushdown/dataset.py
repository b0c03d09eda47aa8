"""Offers a table as a pyarrow dataset, which is how DuckDB hands over its projections and filters."""

from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs

from .._expressions.conditions import ANY_ROW
from .._expressions.translation import translate
from . import scans


@pyarrow.fs.FileSystemHandler.register
class _AsOneFile:
    """Serves the rows as one Arrow file, to pyarrow's C++ code: its joins and sorts bypass Dataset's Python methods."""

    def __init__(self, table: scans.Scannable, schema: pa.Schema, filter: Any) -> None:
        self._table, self._schema, self._filter = table, schema, filter

    def get_type_name(self) -> str:
        return "paimonidx"

    def normalize_path(self, path: str) -> str:
        return path

    def open_input_file(self, path: str) -> pa.BufferReader:
        scan, sink = self._table.scan(self._filter, columns=self._schema.names), pa.BufferOutputStream()
        with pa.ipc.new_file(sink, self._schema) as file:
            for batch in scans.as_declared(scan, self._schema).to_reader():
                file.write_batch(batch)
        return pa.BufferReader(sink.getvalue())


class TableDataset(ds.FileSystemDataset):
    """A table, or the rows of it that match a filter. Each query reads the table's current snapshot."""

    def __init__(self, table: scans.Scannable, schema: pa.Schema, filter: Any = None) -> None:
        self._table, self._filter = table, filter
        handler: Any = _AsOneFile(table, schema, filter)
        files, arrow_format = pyarrow.fs.PyFileSystem(handler), ds.IpcFileFormat()
        super().__init__([arrow_format.make_fragment("rows", files)], schema, arrow_format, files)

    def _narrowed(self, filter: Any) -> Any:
        if filter is None or self._filter is None:
            return self._filter if filter is None else filter
        return self._filter & filter

    def filter(self, expression: Any) -> "TableDataset":
        return TableDataset(self._table, self.schema, self._narrowed(expression))

    def scanner(self, columns: Any = None, filter: Any = None, *arguments: Any, **options: Any) -> ds.Scanner:
        """Returns a scanner that can be read once, and runs no Python code."""
        schema, filter = self.schema, self._narrowed(filter)
        bound, needed = ANY_ROW, list[str]() if filter is None else None
        if filter is not None:
            translation = translate(filter, schema)
            bound, needed = translation.bound, [] if translation.bound.exact else translation.columns
        plain = isinstance(columns, list) and set(columns) <= set(schema.names)
        read = scans.columns_to_read(schema, columns if plain else None, needed)
        scan = scans.scan_within(self._table, bound, columns=read)
        rows = pa.RecordBatchReader.from_stream(scans.as_declared(scan, schema))
        options.update(zip(["batch_size", "batch_readahead", "fragment_readahead"], arguments, strict=False))
        scanner: Any = ds.Scanner
        result: ds.Scanner = scanner.from_batches(
            rows,
            columns=schema.names if columns is None else columns,
            filter=None if bound.exact else filter,
            **options,
        )
        return result

    def head(self, num_rows: int, columns: Any = None, filter: Any = None, *arguments: Any, **options: Any) -> pa.Table:
        names = self.schema.names
        if columns is not None and not (isinstance(columns, list) and columns and set(columns) <= set(names)):
            return self.scanner(columns, filter, *arguments, **options).head(num_rows)
        scan = self._table.scan(self._narrowed(filter), columns=columns or names, limit=num_rows)
        return scans.as_declared(scan, self.schema).to_arrow()

    def count_rows(self, filter: Any = None, *arguments: Any, **options: Any) -> int:
        return self._table.scan(self._narrowed(filter)).count()

    def __reduce__(self) -> tuple[Any, ...]:
        return TableDataset, (self._table, self.schema, self._filter)
