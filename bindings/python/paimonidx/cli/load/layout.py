"""Finds the delimiter and the header of a CSV file, which may lie below a title."""

from collections import Counter
from typing import NamedTuple

from ..._errors import InvalidInputError
from .cells import Names
from .records import QuoteError, Record, RecordReader
from .settings import Settings
from .source import Source

_SAMPLED_RECORDS = 50


class Layout(NamedTuple):
    """first is the header, or the first row of a file that has none. below_title says that text precedes it."""

    delimiter: str
    first: Record
    below_title: bool


def find_layout(source: Source, settings: Settings, names: Names | None) -> Layout:
    start = source.start
    for _ in range(min(settings.skip or 0, len(source.data))):
        start = source.line_end(start)
    may_have_title = settings.skip is None and settings.header
    candidates = []
    for delimiter in settings.delimiter or ("\t,;|" if source.format == "tsv" else ",\t;|"):
        if sample := _sample(source, delimiter, start):
            if names and settings.header:
                has_extras = settings.ignore_extra_columns or settings.merge_sql is not None
                top = _best_named(sample, names, has_extras) if may_have_title else 0
                score = (_known(sample[top], names), len(sample[top].cells))
            else:
                top = _below_title(sample) if may_have_title else 0
                width = len(sample[top].cells)
                score = (sum(len(record.cells) == width > 1 for record in sample[top:]), width)
            candidates.append((score, Layout(delimiter, sample[top], top > 0)))
    if not candidates:
        next(RecordReader(source, settings.delimiter or ",", trim=True).records(start, len(source.data)), None)
        raise InvalidInputError(f"{source.name} is empty: it has no header and no rows")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _sample(source: Source, delimiter: str, offset: int) -> list[Record]:
    """Stops at a misplaced quote, which is either a sign of the wrong delimiter or an error to report later."""
    sample = []
    try:
        for record in RecordReader(source, delimiter, trim=True).records(offset, len(source.data)):
            sample.append(record)
            if len(sample) == _SAMPLED_RECORDS:
                break
    except QuoteError:
        pass
    return sample


def _known(record: Record, names: Names) -> int:
    return len({names.find(cell) for cell in record.cells if cell} - {None})


def _best_named(sample: list[Record], names: Names, has_extras: bool) -> int:
    """A row's extra columns may hold more of the table's names than the header does. A title has fewer cells."""
    known = [_known(record, names) for record in sample]
    best = known.index(max(known))
    above = range(best if has_extras else 0)
    return next((at for at in above if known[at] and len(sample[at].filled) >= len(sample[best].filled)), best)


def _below_title(sample: list[Record]) -> int:
    """Without names to look for, a title is a line with a cell or two, above lines that have many more."""
    width = Counter(len(record.cells) for record in reversed(sample)).most_common(1)[0][0]
    fullest = max(len(record.filled) for record in sample)
    for position, record in enumerate(sample):
        filled = len(record.filled)
        sparse = (len(record.cells) < width and filled < fullest) or (bool(record.cells[0]) and 2 * filled <= fullest)
        if not (sparse and filled <= 2):
            # Names are not numbers: what looked like a title was the header of ragged rows.
            return 0 if any(cell.lstrip("-")[:1].isdigit() for cell in record.filled[:1]) else position
    return 0
