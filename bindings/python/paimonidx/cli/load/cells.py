"""What the readers of all formats share: blocks of cells, and the matching of names."""

import difflib
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from ..._errors import InvalidInputError
from ..kernels import Column, Type, first, null_where, pc
from ..terminal import quoted, tell
from .settings import Settings
from .source import Source

ROW_KIND = pa.field("_ROW_KIND", pa.string(), nullable=False)
ROW_KIND_SPELLINGS = (ROW_KIND.name, ROW_KIND.name.lower())
_NULL_WORDS = ["", "NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "None"]

# Reads one column again from its start, to find a value that shows how to read an ambiguous one.
WholeColumn: TypeAlias = Callable[[], Iterator[Column]]


@dataclass(frozen=True)
class Style:
    """How a file spells its values."""

    decimal: str | None = None
    date_order: str | None = None
    null: Sequence[str] = ()
    grouping: bool = True  # whether numbers may have thousands separators
    decimal_comma_likely: bool = False  # whether 1.234 is as likely a thousand as a fraction
    marks: Callable[[], set[str]] = set  # finds the decimal marks that the file's other columns show


@dataclass(frozen=True)
class Block:
    """Some rows: text, unless the format has already typed them. locate names the place of a (row, column)."""

    columns: list[Column]
    locate: Callable[[int, int], str]


class BadValueError(Exception):
    """A value does not convert. The reason completes a sentence that starts with the value."""

    def __init__(self, row: int, reason: str) -> None:
        super().__init__(reason)
        self.row, self.reason = row, reason


class AmbiguousValueError(BadValueError):
    """A value has two readings, and its column does not decide between them."""


def refuse(mask: Column, reason: str, error: type[BadValueError] = BadValueError) -> None:
    if (row := first(mask)) is not None:
        raise error(row, reason)


def each(values: Column, convert: Callable[[Column], Column], reason: str) -> Column:
    """Converts a column. Arrow does not say which value failed, so that one is found by bisection."""
    try:
        return convert(values)
    except pa.ArrowInvalid:
        low, high = 0, len(values)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            convert(values[low:middle])
            low = middle
        except pa.ArrowInvalid:
            high = middle
    raise BadValueError(low, reason)


def present(text: Column) -> Column:
    """Trims the cells of a column that is not text, and takes the words for NULL that programs write."""
    text = pc.utf8_trim_whitespace(text)
    return null_where(pc.is_in(text, pa.array(_NULL_WORDS)), text)


def _folded(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


class Names:
    """Finds the table's column for a name in a file: the same name, else the only one that is spelled much like it."""

    def __init__(self, schema: pa.Schema) -> None:
        self._columns = dict.fromkeys(schema.names)
        self._alike: dict[str, list[str]] = {}
        for name in schema.names:
            self._alike.setdefault(_folded(name), []).append(name)

    def find(self, name: str) -> str | None:
        for spelling in (name, name.strip()):
            if spelling in self._columns:
                return spelling
        alike = self._alike.get(_folded(name), [])
        return alike[0] if len(alike) == 1 else None

    def unknown(self, name: str, flag: str) -> str:
        close = difflib.get_close_matches(name.lower(), self._columns, 1)
        hint = f"did you mean {quoted(close[0])}?" if close else f"it has {', '.join(map(quoted, self._columns))}."
        return f"the table has no column {quoted(name)}; {hint} {flag} leaves such columns out"


class Cells(ABC):
    """A file's rows, which can be read any number of times. names are the table's names for its columns."""

    names: list[str]
    has_columns = True  # JSON without objects has none, and passes for a file with the table's

    def __init__(self, source: Source, settings: Settings, schema: pa.Schema | None) -> None:
        self.source, self.settings = source, settings
        self.style = Style(settings.decimal, settings.date_order, settings.null)
        self._table_names = None if schema is None else Names(schema)
        self._has_row_kinds = False
        self.unused: list[str] = []  # by a merge: neither the table nor its SQL has them

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    def declared_types(self) -> list[Type | None]:
        """The types that the format itself gives, for a new table. None leaves one to be told from the text."""
        return [None] * len(self.names)

    def delivered_type(self, position: int, field: Type) -> Type:
        """The type of a column once its text is converted."""
        return field.type

    def text_of(self, position: int) -> Iterator[Column]:
        columns = (block.columns[position] for block in self.blocks())
        return (present(text) for text in columns if pa.types.is_string(text.type))

    def note_text_column(self, position: int, line: str, value: str, other_type: str) -> None:
        """Names the cell for which a new table's column is STRING."""
        tell(
            "note",
            f"{self.source.name}, {line}, column {quoted(self.names[position])}: {quoted(value)} makes the column "
            f"STRING, though other values look like {other_type}; to avoid that, correct it or see --null and --schema",
        )

    @property
    def row_kind_position(self) -> int | None:
        """Where the file says whether a row is inserted or deleted, unless that is a column of the table itself."""
        return self.names.index(ROW_KIND.name) if self._has_row_kinds else None

    def _column_for(self, name: str, place: Callable[[], str]) -> str | None:
        """Returns None for a column that is to be left out."""
        if self._table_names is not None and (found := self._table_names.find(name)) is not None:
            return found
        if self.settings.merge_sql is not None:
            return self._column_for_merge(name.strip(), self.settings.merge_sql, place)
        if name.strip() in ROW_KIND_SPELLINGS and (self.settings.primary_key or self._table_names is not None):
            if not (self.settings.primary_key or self.settings.ignore_extra_columns):
                raise InvalidInputError(f"{place()}: {quoted(name)} marks changes, which need a primary-key table")
            self._has_row_kinds = True
            return ROW_KIND.name
        if self._table_names is None:
            return name.strip()
        like_row_kind = _folded(name) == _folded(ROW_KIND.name)
        advice = f"if it marks deletes with -D, rename it to {ROW_KIND.name}, or they are written as rows"
        if self.settings.schema_mode and not like_row_kind:
            return name.strip()
        if not self.settings.ignore_extra_columns:
            if like_row_kind:
                raise InvalidInputError(f"{place()}: the table has no column {quoted(name)}; {advice}")
            raise InvalidInputError(f"{place()}: {self._table_names.unknown(name, self.settings.leave_out_flag)}")
        if like_row_kind:
            self.settings.tell("warning", f"{place()}: column {quoted(name)} is left out; {advice}")
        return None

    def _column_for_merge(self, name: str, sql: str, place: Callable[[], str]) -> str | None:
        """Keeps a column that the table lacks if the SQL may name it, or the table is to get it."""
        spellings = (name, name.replace('"', '""'), name.replace("`", "``"))
        if re.search(rf"(?<!\w)(?:{'|'.join(map(re.escape, spellings))})(?!\w)", sql, re.IGNORECASE):
            return name
        if _folded(name) == _folded(ROW_KIND.name):
            if not self.settings.ignore_extra_columns:
                raise InvalidInputError(
                    f"{place()}: {quoted(name)} marks changes, but no clause looks at it, so deletes would be written "
                    "as rows; test it with --if, or pass --ignore-extra-columns"
                )
        elif self.settings.schema_mode:
            return name
        self.unused.append(name)
        return None

    def _match(self, header: dict[int, str], place: str) -> list[int]:
        """Sets names, and returns the positions in the file of those columns."""
        positions: dict[str, int] = {}
        for position, name in header.items():
            column = self._column_for(name, lambda: place)
            if column in positions:
                raise InvalidInputError(f"{place}: column {quoted(name)} appears twice; rename or remove one")
            if column is not None:
                positions[column] = position
        if not positions:
            raise InvalidInputError(f"{place}: no column of the table is named here")
        self.names = list(positions)
        return list(positions.values())
