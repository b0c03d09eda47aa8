"""Chooses the column types of a new table. A column stays text unless every value converts without loss."""

from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from ..._errors import InvalidInputError
from ..kernels import Column, Type, characters, first, matches, pc
from ..sql_types import type_name
from ..terminal import printable, quoted, tell
from .cells import AmbiguousValueError, BadValueError, Cells, Style, WholeColumn, present
from .numbers import CURRENCIES, NOT_FINITE, Numbers, style_of
from .times import ZONE
from .values import Convert, converter, with_nulls

# Narrower than what a typed column takes: 007, +4912345, 1.2.3 and 10.100.100.100 are codes.
_WHOLE = r"[-−]?(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)"
_GROUPED_BY_POINTS = r"[-−]?[1-9]\d{0,2}(?:\.\d{3})+"
_AMOUNT = rf"(?:{_WHOLE}|-?)[.,]\d+|[-−]?[1-9]\d{{0,2}}(?:[. \x{{a0}}\x{{202f}}]\d{{3}})+,\d+"
_FRACTION = rf"(?:{_AMOUNT})(?:[eE][-+]?\d+|-)?|\((?:{_AMOUNT})\)|-?\d[eE][-+]\d+"
_MONEY = rf"[-(]?[{CURRENCIES}] ?-?[\d.,]+\)?|-?[\d., ]+[{CURRENCIES}]"
_TOO_PRECISE = r"[-−]?\d{16,}|.*[1-9](?:[.,]?\d){16}(?:[.,]?0)*[.,]?[1-9].*"
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|.*[A-Za-z]{3}.*[- ]\d{4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?i: ?[ap]m)?"
_LOCAL = rf"(?:{_DATE})(?:[T ]{_CLOCK})?"
_ZONED = rf"(?:{_DATE})[T ]{_CLOCK} ?(?i:{ZONE})"


@dataclass
class _Candidate:
    kind: Type
    shape: str
    convert: Convert

    def takes(self, text: Column) -> bool:
        if matches(text[:1], self.shape).false_count or self.has_shape(text).false_count:
            return False
        try:
            self.convert(text)
        except AmbiguousValueError:
            return True  # loading reports it, unless a later value makes this a text column
        except BadValueError:
            return False
        if isinstance(self.convert, Numbers) and pa.types.is_integer(self.kind):
            # 1,234 is whole only where the comma is known not to be the decimal mark.
            used = characters(text)
            return not any(mark.encode() in used for mark in self.convert.decimal or ".,")
        return True

    def has_shape(self, text: Column) -> Column:
        shaped = matches(text, self.shape)
        if pa.types.is_floating(self.kind) and shaped.true_count:
            return pc.and_not(shaped, matches(text, _TOO_PRECISE))
        return shaped


def _odd_cell(candidates: list[_Candidate], text: Column, earlier: int) -> tuple[int, Type] | None:
    """Finds the first cell that cost a column the type of its other values, and that type.

    text is the block that no candidate takes, and they all took so many earlier values. A column that has more kinds
    of odd cell than values of any one type is simply text.
    """
    shaped, best = max(((one.has_shape(text), one) for one in candidates), key=lambda pair: pair[0].true_count)
    odd = pc.invert(shaped)
    if earlier + shaped.true_count < len(text.filter(odd).unique()):
        return None
    if (row := first(odd)) is not None:
        return row, best.kind
    refused = []  # every cell has the shape, but one is no value, such as 2026-02-30
    for candidate in candidates:
        if not candidate.has_shape(text).false_count:
            try:
                candidate.convert(text)
            except BadValueError as bad:
                refused.append((bad.row, candidate.kind))
    is_alone = earlier + len(text) - text.null_count == 1
    return None if is_alone else max(refused, key=lambda pair: pair[0], default=None)


def _candidates(declared: Type | None, style: Style, whole_column: WholeColumn) -> list[_Candidate]:
    whole = f"{_WHOLE}|{_GROUPED_BY_POINTS}" if style.decimal_comma_likely or style.decimal == "," else _WHOLE
    shapes: dict[Type, str] = {}
    if declared is None:
        shapes = {pa.bool_(): "(?i:true|false)", pa.int64(): whole, pa.float64(): f"{whole}|{_FRACTION}|{NOT_FINITE}"}
        if not style.grouping:  # JSON, whose numbers are numbers however they look
            shapes[pa.float64()] = ".*"
    shapes |= {pa.date32(): _DATE, pa.time32("ms"): r"\d\d:\d\d:\d\d(?:\.\d+)?"}
    shapes |= {pa.timestamp("us"): _LOCAL, pa.timestamp("ns"): _LOCAL}
    shapes |= {pa.timestamp("us", "UTC"): _ZONED, pa.timestamp("ns", "UTC"): _ZONED}
    style = replace(style, null=())
    return [
        _Candidate(kind, shape, Numbers(kind, style, whole_column))
        if pa.types.is_integer(kind)
        else _Candidate(kind, shape, converter(pa.field("", kind), style, whole_column))
        for kind, shape in shapes.items()
    ]


def storable(kind: Type) -> Type:
    """Gives text to what has no type of its own: only NULLs, or only empty objects."""
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(storable(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(storable(field.type)) for field in kind]) if kind.num_fields else pa.string()
    return pa.string() if pa.types.is_null(kind) else kind


def common_type(name: str, types: dict[Type, str]) -> Type:
    """Returns a type that holds a column's values in all files. types has a file's name for each type."""
    (result, origin), *others = types.items()
    for kind, file in others:
        pair = [one.value_type if pa.types.is_dictionary(one) else one for one in (result, kind)]
        with suppress(pa.ArrowException):
            # Arrow would make floats of the decimals.
            if not (any(map(pa.types.is_decimal, pair)) and any(map(pa.types.is_floating, pair))):
                schemas = [pa.schema([(name, one)]) for one in pair]
                result = pa.unify_schemas(schemas, promote_options="permissive").types[0]
                continue
        raise InvalidInputError(
            f"column {quoted(name)} is {printable(str(result))} in {origin}, but {printable(str(kind))} in {file}; "
            "give it one type, or load the files one at a time"
        )
    return result


def infer_schema(files: Iterable[Cells], known: Container[str] = (), *, to_store: bool = True) -> pa.Schema:
    """Reads the whole files, unless their format has types of its own. The known columns are left out.

    A type that a format gives wins over those of text. A column without values has a type only if it is to be stored.
    """
    declared: dict[str, dict[Type, str]] = {}
    fitting: dict[str, list[Type]] = {}
    for cells in files:
        kinds = cells.declared_types()
        of_text = _types_of_text(cells, kinds, known)
        for position, (name, kind) in enumerate(zip(cells.names, kinds, strict=True)):
            if position == cells.row_kind_position or name in known:
                continue
            given = declared.setdefault(name, {})
            if position in of_text:
                fitting[name] = [one for one in fitting.get(name, of_text[position]) if one in of_text[position]]
            elif kind is not None and not pa.types.is_null(kind):
                given.setdefault(kind, cells.source.name)
    columns = {
        name: common_type(name, given) if given else fitting.get(name, [pa.null()])[0]
        for name, given in declared.items()
    }
    return pa.schema((name, storable(kind) if to_store else kind) for name, kind in columns.items())


def _types_of_text(cells: Cells, kinds: list[Type | None], known: Container[str]) -> dict[int, list[Type]]:
    """Returns the types that hold all values of each text column that has any, from the best to STRING."""
    undecided = [
        position
        for position, kind in enumerate(kinds)
        if (kind is None or (pa.types.is_string(kind) and cells.source.format != "parquet"))
        and cells.names[position] not in known
    ]
    style = style_of(cells, kinds)
    left_for = {at: _candidates(kinds[at], style, partial(cells.text_of, at)) for at in undecided}
    values_seen = dict.fromkeys(undecided, 0)
    for block in cells.blocks() if undecided else ():
        for position, candidates in left_for.items():
            if not candidates:
                continue
            text = present(with_nulls(block.columns[position], cells.style))
            if not len(distinct := text.drop_null().unique()):
                continue
            left = [candidate for candidate in candidates if candidate.takes(distinct)]
            if not left and (odd := _odd_cell(candidates, text, values_seen[position])):
                row, kind = odd
                cells.note_text_column(position, block.locate(row, position), text[row].as_py(), type_name(kind))
            elif not left and not values_seen[position] and not matches(distinct, _MONEY).false_count:
                place = f"{cells.source.name}, column {quoted(cells.names[position])}"
                tell("note", f"{place} is STRING, to keep its currency symbols; --schema can make it a DECIMAL")
            candidates[:] = left
            values_seen[position] += len(text) - text.null_count
    return {at: [*(one.kind for one in left), pa.string()] for at, left in left_for.items() if values_seen[at]}
