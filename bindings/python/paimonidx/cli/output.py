"""Writes rows as an aligned table, CSV, TSV, JSON Lines or Parquet."""

import os
import shutil
import sys
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from .._errors import InvalidInputError
from .formatting import as_text, json_objects, without_controls
from .kernels import Column, characters, is_number, joined, pc
from .terminal import counted, printable

FORMATS = ["table", "csv", "tsv", "jsonl", "parquet"]
_SUFFIXES = {"ndjson": "jsonl", "json": "jsonl", "pq": "parquet", "tab": "tsv", "txt": "table"}
_MEASURED_ROWS = 1000
_WIDEST_PADDING = 80
_ROW_GROUP_BYTES = 64 << 20


def write_rows(
    rows: pa.RecordBatchReader, form: str | None, path: str | None, *, header: bool, escape_formulas: bool
) -> None:
    """Writes to path, or to standard output. Without a form, the path's suffix decides."""
    path = None if path == "-" else path
    form = form or _format_of(path)
    if escape_formulas and form not in ("csv", "tsv"):
        raise InvalidInputError("--escape-formulas needs --format csv or tsv")
    with _destination(path) as sink:
        if form == "parquet":
            _write_parquet(rows, sink)
        elif form == "table":
            sink.writelines(f"{line}\n".encode() for line in table_lines(rows, header=header))
        elif form == "jsonl":
            for batch in rows:
                sink.write(characters(joined(json_objects(rows.schema, batch.columns), "\n")))
        else:
            lines = _DelimitedLines("," if form == "csv" else "\t", escape_formulas, sink.isatty())
            if header:
                sink.write(lines.of([pa.array([name]) for name in rows.schema.names]))
            sink.writelines(lines.of(batch.columns) for batch in rows)


def _format_of(path: str | None) -> str:
    if path is None:
        return "table"
    suffix = Path(path).suffix.lower()[1:]
    form = _SUFFIXES.get(suffix, suffix)
    if form not in FORMATS:
        raise InvalidInputError(f"the name {path} does not tell the format; pass --format {'|'.join(FORMATS)}")
    return form


@contextmanager
def _destination(path: str | None) -> Iterator[BinaryIO]:
    """A file is replaced only once it is complete. Pipes and devices are written in place."""
    if path is None:
        yield sys.stdout.buffer
        return
    if os.path.exists(path) and (not os.path.isfile(path) or path.startswith("/dev/")):
        with open(path, "wb") as device:
            yield device
        return
    target = Path(path).resolve()
    draft = target.with_name(f".paimonidx-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as sink:
            if target.exists():
                shutil.copymode(target, draft)
            yield sink
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error
    finally:
        draft.unlink(missing_ok=True)


def _write_parquet(rows: pa.RecordBatchReader, sink: BinaryIO) -> None:
    import pyarrow.parquet as parquet

    if sink.isatty():
        raise InvalidInputError("Parquet is not for a terminal; pass --output FILE, or redirect the output")
    with parquet.ParquetWriter(sink, rows.schema, compression="zstd") as writer:
        group: list[pa.RecordBatch] = []
        size = 0
        for batch in rows:
            group.append(batch)
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


class _DelimitedLines:
    """As in PostgreSQL, NULL is an empty field and the empty string is "". Other fields are quoted only at need."""

    def __init__(self, delimiter: str, escape_formulas: bool, on_terminal: bool) -> None:
        self._delimiter = delimiter
        self._escape_formulas = escape_formulas
        self._on_terminal = on_terminal

    def of(self, columns: list[Column]) -> bytes:
        fields = [self._fields(values) for values in columns]
        if all(values.null_count for values in columns):
            self._mark_empty_rows(columns, fields)
        lines = pc.binary_join_element_wise(*fields, self._delimiter, null_handling="replace")
        return characters(joined(lines, "\n"))

    def _fields(self, values: Column) -> Column:
        text = as_text(values)
        if not (pa.types.is_string(values.type) or pa.types.is_nested(values.type)):
            return text
        if self._escape_formulas:
            text = pc.if_else(pc.match_substring_regex(text, r"^[\t\r\n]|^\s*[=+\-@]"), joined("'", text), text)
        if self._on_terminal:
            text = without_controls(text)
        # Every delimiter that a reader might guess is quoted, and so is what a reader might trim.
        needs_quotes = pc.match_substring_regex(text, r'[",;|\t\r\n]|^$|^[\s\x{feff}]|\s$|^\\N$')
        if not needs_quotes.true_count:
            return text
        return pc.if_else(needs_quotes, joined('"', pc.replace_substring(text, '"', '""'), '"'), text)

    @staticmethod
    def _mark_empty_rows(columns: list[Column], fields: list[Column]) -> None:
        """Spells out one NULL in each row of nothing but NULLs, which would pass for a blank line."""
        typed = [position for position, values in enumerate(columns) if not pa.types.is_string(values.type)]
        position, marker = (typed[0], '""') if typed else (0, "\\N")
        fields[position] = pc.if_else(pc.coalesce(*fields).is_null(), marker, fields[position])


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    visible = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in visible)


def _cells(rows: pa.RecordBatchReader) -> Iterator[Any]:
    for batch in rows:
        columns = (without_controls(as_text(values)).fill_null("NULL").to_pylist() for values in batch.columns)
        yield from zip(*columns, strict=True)


def table_lines(rows: pa.RecordBatchReader, *, header: bool = True, footer: bool = True) -> Iterator[str]:
    """Aligns the columns by the first rows, so that a long result streams."""
    names = [printable(name) for name in rows.schema.names]
    cells = _cells(rows)
    head = list(islice(cells, _MEASURED_ROWS))
    widths = [min(max(map(_width, column)), _WIDEST_PADDING) for column in zip(names, *head, strict=True)]
    to_the_right = [is_number(field.type) for field in rows.schema]

    def line(row: Iterable[str]) -> str:
        padded = []
        for cell, width, right in zip(row, widths, to_the_right, strict=True):
            padding = " " * (width - _width(cell))
            padded.append(padding + cell if right else cell + padding)
        return " | ".join(padded).rstrip(" ")

    if header:
        yield line(names)
        yield "-+-".join("-" * width for width in widths)
    count = 0
    for row in chain(head, cells):
        count += 1
        yield line(row)
    if header and footer:
        yield f"({counted(count, 'row')})"
