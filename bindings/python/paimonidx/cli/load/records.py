"""Reads delimited text record by record.

This is the slow, exact reading. It finds headers and line numbers, and takes the blocks that are not regular enough
for Arrow's reader, which knows neither of those and lets a stray quote swallow the following rows.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..._errors import InvalidInputError
from .source import Source


class Record(NamedTuple):
    """cells has None for NULL, offsets says where each cell starts, and the next record starts at end."""

    cells: list[str | None]
    offsets: list[int]
    end: int
    blank: bool

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell and cell.strip()]


class QuoteError(InvalidInputError):
    """A quoted field does not end properly."""


class RecordReader:
    """With trim, spaces around a field are not part of it."""

    def __init__(self, source: Source, delimiter: str, *, trim: bool) -> None:
        self._source, self._trim = source, trim
        self._delimiter = delimiter.encode()
        mark = re.escape(delimiter)
        spaces = "" if delimiter == " " else " *"
        lead = spaces if trim else ""
        field = rf'{lead}"([^"]*(?:""[^"]*)*)"{spaces}|(?!{lead}")([^{mark}\r\n]*)'
        self._field = re.compile(rf"(?:{field})({mark}|\r\n|\r|\n|\Z)".encode())

    def record(self, offset: int) -> Record:
        cells: list[str | None] = []
        offsets, blank = [], True
        while found := self._field.match(self._source.data, offset):
            in_quotes, bare, ending = found.groups()
            if in_quotes is not None:
                cells.append(in_quotes.replace(b'""', b'"').decode())
                blank = False
            else:
                bare = bare.strip() if self._trim else bare
                cells.append(None if bare in (b"", b"\\N") else bare.decode())
                blank = blank and not bare.strip()
            offsets.append(offset)
            offset = found.end()
            if ending != self._delimiter:
                return Record(cells, offsets, offset, blank)
        raise QuoteError(
            f"{self._source.place(offset)}, field {len(cells) + 1}: the quote that opens this field is not closed "
            'at its end; inside quotes, write a quote as ""'
        )

    def records(self, start: int, end: int) -> Iterator[Record]:
        """Gives the records that begin before end, other than blank ones."""
        while start < end:
            record = self.record(start)
            start = record.end
            if not record.blank:
                yield record
