"""Reads CSV and TSV in blocks of text cells."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from ..._errors import InvalidInputError
from ..kernels import Column, matches, one_value, pc
from ..terminal import counted, quoted
from .cells import Block, Cells
from .layout import find_layout
from .records import Record, RecordReader
from .settings import BLOCK_BYTES, Settings
from .source import Source

_LINES_IN_A_FIELD = 1000
_TOTALS = re.compile(rb'[\r\n][\s,;|"]*((?:grand |sub)?totals?|sum):?"?[,;|\t][^\r\n]*[\s,;|]*\Z', re.IGNORECASE)


class DelimitedCells(Cells):
    def __init__(self, source: Source, settings: Settings, schema: pa.Schema | None) -> None:
        super().__init__(source, settings, schema)
        self._delimiter, top, below_title = find_layout(source, settings, self._table_names)
        self.style = replace(self.style, decimal_comma_likely=self._delimiter == ";")
        openings = [source.data[offset : offset + 1] for offset in top.offsets]
        self._trim = settings.trim or set(openings[1:]) == {b" "}
        self._all_quoted = len(openings) > 1 and set(openings) == {b'"'}
        self._reader = RecordReader(source, self._delimiter, trim=self._trim)
        self._width = len(top.cells)
        self._start = top.end if settings.header else top.offsets[0]
        header = self._header(top, schema)
        self._unnamed = [] if settings.ignore_extra_columns else sorted(set(range(self._width)) - set(header))
        self._fewest_cells = max(header, default=0) + 1
        self._positions = self._match(header, source.place(top.offsets[0]))
        if below_title:
            settings.tell("note", f"{source.place(top.offsets[0])} is the header; the lines above it were skipped")
        tail = max(self._start, len(source.data) - 4096)
        if totals := _TOTALS.search(source.data, tail):
            settings.tell("warning", f"{source.place(totals.start(1))} looks like a row of totals, and is read as data")

    def _header(self, top: Record, schema: pa.Schema | None) -> dict[int, str]:
        if not self.settings.header:
            names = [f"column{number + 1}" for number in range(self._width)] if schema is None else schema.names
            self._width = len(names)
            return dict(enumerate(names))
        if self._table_names and not any(map(self._table_names.find, top.filled)):
            raise InvalidInputError(
                f"{self.source.name} has no header that names a column of the table: it starts with "
                f"{quoted(self._delimiter.join(top.filled))}; see --no-header, --delimiter and --skip"
            )
        return {position: cell for position, cell in enumerate(top.cells) if cell and cell.strip()}

    def blocks(self) -> Iterator[Block]:
        start = self._start
        while start < len(self.source.data):
            end = self._block_end(start)
            columns = self._read_regular(self.source.data[start:end])
            if columns is None:
                records = list(self._rows(start, end))
                end = max(end, records[-1].end) if records else end
                columns = [pa.array([record.cells[at] for record in records], pa.string()) for at in self._positions]
            yield Block(columns, partial(self._locate, start, end))
            start = end

    def _block_end(self, start: int) -> int:
        """Prefers a line break outside quotes. A wrong guess only makes the block irregular."""
        end = self.source.line_end(start + BLOCK_BYTES)
        quotes = self.source.data[start:end].count(b'"')
        for _ in range(_LINES_IN_A_FIELD):
            if quotes % 2 == 0:
                break
            start, end = end, self.source.line_end(end)
            quotes += self.source.data[start:end].count(b'"')
        return end

    def _read_regular(self, data: bytes) -> list[Column] | None:
        """Reads a block with Arrow, unless it has ragged or blank rows, padding or stray quotes."""
        mark = f"\\x{ord(self._delimiter):02x}"
        field = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n][^{mark}\r\n]*)?'
        if self._trim or data.startswith(b"\xef\xbb\xbf"):  # Arrow would drop what looks like a byte-order mark
            return None
        if b'"' in data and not matches(one_value(data), rf"{field}(?:[{mark}\r\n]{field})*").true_count:
            return None
        names = [str(position) for position in range(self._width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),  # type: ignore[arg-type]
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self._delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=["", "\\N"],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        if _has_empty_row(columns) or any(columns[at].null_count < len(table) for at in self._unnamed):
            return None
        return [columns[at] for at in self._positions]

    def _rows(self, start: int, end: int) -> Iterator[Record]:
        for record in self._reader.records(start, end):
            cells = record.cells
            if self._all_quoted and set(cells) == {""}:
                continue
            if len(cells) < self._fewest_cells or any(cell and cell.strip() for cell in cells[self._width :]):
                hint = f"quote the values that hold {quoted(self._delimiter)}"
                raise InvalidInputError(
                    f"{self.source.place(record.offsets[0])}: the row has {counted(len(cells), 'field')} in place of "
                    f"{self._width}; {hint if len(cells) > self._width else 'complete or remove it'}"
                )
            for at in self._unnamed:
                if at < len(cells) and (cells[at] or "").strip():
                    raise InvalidInputError(
                        f"{self.source.place(record.offsets[at])}: field {at + 1} has a value, but no name in the "
                        f"header; name it, or pass {self.settings.leave_out_flag}"
                    )
            yield record

    def _locate(self, start: int, end: int, row: int, position: int) -> str:
        record = next(islice(self._rows(start, end), row, None))
        return f"line {self.source.line(record.offsets[self._positions[position]])}"


def _has_empty_row(columns: list[Column]) -> bool:
    empty = None
    for text in columns:
        blank = pc.equal(pc.ascii_trim_whitespace(text), "").fill_null(True)
        empty = blank if empty is None else pc.and_(empty, blank)
        if not empty.true_count:
            return False
    return True
