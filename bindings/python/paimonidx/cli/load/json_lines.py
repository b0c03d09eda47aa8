"""Reads JSON Lines, or one JSON array of objects.

Arrow reads the blocks whose values have their columns' types. The others are decoded to text cells, as if from CSV.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from ..._errors import InvalidInputError
from ..._input.variants import is_variant
from ..kernels import Column, Type, matches, one_value, pc
from ..terminal import quoted
from .cells import ROW_KIND, ROW_KIND_SPELLINGS, Block, Cells
from .json_text import DECODER, Number, cell
from .settings import BLOCK_BYTES, Settings
from .source import Source, line_breaks

_GAP = re.compile(r"[\s,]*")
_OBJECT_LINES = r"\s*(?:\{[^\r\n]*\}[ \t]*(?:[\r\n]\s*|$))+"
_NULL_MEMBER = r'[^\\:\s]"\s*:\s*null'
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class JsonCells(Cells):
    def __init__(self, source: Source, settings: Settings, schema: pa.Schema | None) -> None:
        super().__init__(source, settings, schema)
        if settings.decimal == ",":
            raise InvalidInputError("--decimal does not apply to JSON, whose numbers have a decimal point")
        self.style = replace(self.style, decimal=".", grouping=False)
        self._schema = schema
        self._one_per_line = bool(re.compile(rb"\s*\{[^\r\n]*\}[ \t]*(?:[\r\n]|\Z)").match(source.data, source.start))
        self._columns: dict[str, str | None] = {}  # the table's name for each key
        self._find_keys()
        self.names = list(dict.fromkeys(name for name in self._columns.values() if name is not None))
        if not self.names:
            if self._columns:
                raise InvalidInputError(f"{source.name} has no object with the name of a column")
            self.names, self.has_columns = [] if schema is None else schema.names, False

    def _spans(self) -> Iterator[tuple[int, int]]:
        start, size = self.source.start, len(self.source.data)
        while start < size:
            end = self.source.line_end(start + BLOCK_BYTES if self._one_per_line else size)
            yield start, end
            start = end

    def _find_keys(self) -> None:
        """The first object usually has them all. Otherwise any later one may add a column."""
        row_kinds = [ROW_KIND.name for name in ROW_KIND_SPELLINGS if self.source.data.find(name.encode()) >= 0]
        for start, end in self._spans():
            first_end = self.source.line_end(start) if self._one_per_line else end
            for _ in self._rows(start, first_end):
                pass
            takes_others = self.settings.schema_mode or self.settings.merge_sql is not None
            expected = None if self._schema is None or takes_others else {*self._schema.names, *row_kinds}
            if expected is not None and set(self._columns.values()) >= expected:
                return
            table = self._read_with_arrow(self.source.data[start:end], None)
            if table is None or not self._columns.keys() >= set(table.schema.names):
                for _ in self._rows(first_end, end):
                    pass

    def _place(self, start: int, text: str, position: int) -> str:
        return f"line {self.source.line(start) + line_breaks(text[:position].encode())}"

    def _error(self, start: int, text: str, position: int, message: str) -> InvalidInputError:
        return InvalidInputError(f"{self.source.name}, {self._place(start, text, position)}: {message}")

    def _objects(self, start: int, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
        position, stop = len(text) - len(text.lstrip()), len(text.rstrip())
        if not self._one_per_line and text.startswith("[", position):
            if text[stop - 1] != "]":
                raise self._error(start, text, stop, "the JSON array does not end")
            position, stop = position + 1, stop - 1
        while (gap := _GAP.match(text, position)) and (position := gap.end()) < stop:
            try:
                value, end = DECODER.raw_decode(text, position)
            except json.JSONDecodeError as error:
                at = position if self._one_per_line else error.pos
                raise self._error(start, text, at, f"not valid JSON: {error.msg.removesuffix(' at')}") from None
            except (ValueError, RecursionError) as error:
                raise self._error(start, text, position, f"not usable JSON: {error}") from None
            if not isinstance(value, dict):
                raise self._error(start, text, position, 'each row must be a JSON object, such as {"id": 1}')
            if text.find("\\u", position, end) >= 0 and _LONE_SURROGATE.search(cell(value) or ""):
                raise self._error(start, text, position, "a \\u escape is half of a surrogate pair")
            yield position, value
            position = end

    def _rows(self, start: int, end: int) -> Iterator[dict[str, Any]]:
        """Decodes the objects, under the table's names."""
        text = self.source.data[start:end].decode()
        for position, value in self._objects(start, text):
            row = {}
            for key, item in value.items():
                if key not in self._columns:
                    self._columns[key] = self._column_for(key, partial(self._full_place, start, text, position))
                name = self._columns[key]
                if name in row:
                    raise self._error(start, text, position, f"column {quoted(key)} appears twice")
                if name is not None:
                    row[name] = item
            yield row

    def _full_place(self, start: int, text: str, position: int) -> str:
        return f"{self.source.name}, {self._place(start, text, position)}"

    def _locate(self, start: int, end: int, row: int, column: int) -> str:
        text = self.source.data[start:end].decode()
        return self._place(start, text, next(islice(self._objects(start, text), row, None))[0])

    def blocks(self) -> Iterator[Block]:
        for start, end in self._spans():
            columns = self._read_typed(self.source.data[start:end]) or self._read_text(start, end)
            yield Block(columns, partial(self._locate, start, end))

    def _read_text(self, start: int, end: int) -> list[Column]:
        rows = list(self._rows(start, end))
        for number, row in enumerate([] if self.settings.missing_as_null else rows):
            if len(row) < len(self.names):
                absent = next(name for name in self.names if name not in row)
                raise InvalidInputError(
                    f"{self.source.name}, {self._locate(start, end, number, 0)}: the row lacks {quoted(absent)}, which "
                    "others have; write null for NULL, or pass --missing-as-null"
                )
        variants = {field.name for field in self._schema or () if is_variant(field)}
        return [
            pa.array([cell(row.get(name), variant=name in variants) for row in rows], pa.string())
            for name in self.names
        ]

    def _read_with_arrow(self, data: bytes, schema: pa.Schema | None) -> pa.Table | None:
        if not matches(one_value(data), _OBJECT_LINES).true_count or (schema is None and data.count(b"[" * 64)):
            return None
        try:
            return pyarrow.json.read_json(
                pa.BufferReader(data),  # type: ignore[arg-type]
                pyarrow.json.ReadOptions(block_size=len(data) + 1, use_threads=False),
                pyarrow.json.ParseOptions(schema, unexpected_field_behavior="infer" if schema is None else "error"),
            )
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None

    def _read_typed(self, data: bytes) -> list[Column] | None:
        if self._schema is None or self.settings.null or list(self._columns.values()) != self.names:
            return None
        if self.settings.schema_mode:  # the table's types may be too few, or too narrow
            return None
        kinds_at = self.row_kind_position
        if kinds_at is None and not set(self.names) <= set(self._schema.names):
            return None
        kinds = [(ROW_KIND if at == kinds_at else self._schema.field(name)).type for at, name in enumerate(self.names)]
        if any(map(pa.types.is_nested, kinds)):
            return None
        table = self._read_with_arrow(data, pa.schema(zip(self._columns, map(_read_as, kinds), strict=True)))
        if table is None:
            return None
        columns: list[Column] = [column.combine_chunks() for column in table.columns]
        # Arrow gives NULL for an absent key too, and infinity for a number that is too large.
        nulls = 0 if self.settings.missing_as_null else sum(values.null_count for values in columns)
        if nulls and nulls != pc.count_substring_regex(one_value(data), _NULL_MEMBER)[0].as_py():
            return None
        if any(pa.types.is_floating(values.type) and pc.is_inf(values).true_count for values in columns):
            return None
        try:
            return [
                values.cast(kind) if pa.types.is_decimal(kind) else values
                for values, kind in zip(columns, kinds, strict=True)
            ]
        except pa.ArrowInvalid:
            return None

    def declared_types(self) -> list[Type | None]:
        kinds: dict[str, Type] = dict.fromkeys(self.names, pa.null())
        numbers: Counter[str] = Counter()
        others: Counter[str] = Counter()
        first_other: dict[str, tuple[Callable[[], str], Any]] = {}
        for start, end in self._spans():
            for number, row in enumerate(self._rows(start, end)):
                for name, value in row.items():
                    kinds[name] = _widened(kinds[name], value)
                    if isinstance(value, Number):
                        numbers[name] += 1
                    elif value is not None:
                        others[name] += 1
                        if name not in first_other:
                            first_other[name] = partial(self._locate, start, end, number, 0), value
        for name, (locate, value) in first_other.items():
            if numbers[name] >= others[name] and (self._schema is None or name not in self._schema.names):
                self.note_text_column(self.names.index(name), locate(), cell(value) or "", "numbers")
        # A number's digits decide its type, so that none is lost.
        return [None if kind in (pa.int64(), pa.float64()) else kind for kind in kinds.values()]


def _read_as(kind: Type) -> Type:
    if pa.types.is_decimal(kind):
        return pa.decimal256(76, kind.scale)  # Arrow lets a 128-bit decimal overflow unnoticed
    native = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    return kind if native else pa.string()


def _widened(kind: Type, value: Any) -> Type:
    """Returns a type that holds both the values of kind and this one. Text holds anything."""
    unknown = pa.types.is_null(kind)
    if value is None:
        return kind
    if isinstance(value, bool) and (unknown or pa.types.is_boolean(kind)):
        return pa.bool_()
    if isinstance(value, Number) and (unknown or kind == pa.int64() or kind == pa.float64()):
        return pa.int64() if value.lstrip("-").isdigit() and kind != pa.float64() else pa.float64()
    if isinstance(value, list) and (unknown or pa.types.is_list(kind)):
        element = kind if unknown else kind.value_type
        for item in value:
            element = _widened(element, item)
        return pa.list_(element)
    if isinstance(value, dict) and (unknown or pa.types.is_struct(kind)):
        members = {} if unknown else {member.name: member.type for member in kind}
        members.update({key: _widened(members.get(key, pa.null()), item) for key, item in value.items()})
        return pa.struct(members.items())
    return pa.string()
