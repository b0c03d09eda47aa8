"""Converts text to integers, floats and decimals."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pyarrow as pa

from ..kernels import Column, Type, characters, first, is_number, matches, pc
from ..sql_types import type_name
from .cells import AmbiguousValueError, Cells, Style, WholeColumn, each, present, refuse

NOT_FINITE = r"(?i:-?(?:nan|inf|infinity))"
CURRENCIES = "$€£¥"
_DIGITS = b"0123456789-"
# A spreadsheet saves a number of twelve digits or more as it shows it, with six at most.
_ROUNDED = r"-?\d(?:\.\d{1,5})?E\+(?:1[1-9]|[2-9]\d)"


def _grammar(decimal: str, grouping: bool = True) -> str:
    group = "," if decimal == "." else "."
    grouped = rf"|[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}" if grouping else ""
    return rf"-?(?:(?:\d+{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def _plain(text: Column) -> Column:
    """Drops currency symbols, and moves the sign of +1, (1) and 1- to where programs put it."""
    if not characters(text).translate(None, b"0123456789.,") or matches(text, r"-?[\d.,]+").false_count == 0:
        return text
    for pattern, replacement in (
        ("[\u00a0\u202f\u2009]", " "),
        ("\u2212", "-"),
        (rf"^([-+(]?)[{CURRENCIES}] ?", r"\1"),
        (rf" ?[{CURRENCIES}](\)?)$", r"\1"),
        (r"^\((.+)\)$", r"-\1"),
        (r"^(.+)-$", r"-\1"),
        (r"^\+([^-])", r"\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _decimal_mark(text: Column) -> str | None:
    """Returns the decimal mark of the first value that has only one reading."""
    by_point, by_comma = matches(text, _grammar(".")), matches(text, _grammar(","))
    row = first(pc.xor(by_point, by_comma))
    return None if row is None else "." if by_point[row].as_py() else ","


def style_of(cells: Cells, kinds: Sequence[Type | None]) -> Style:
    """Takes an ambiguous column's decimal mark from the other columns. A kind is None while it is unknown."""
    positions = [position for position, kind in enumerate(kinds) if kind is None or is_number(kind)]
    number = f"{_grammar('.')}|{_grammar(',')}"

    def marks() -> set[str]:
        for block in cells.blocks():
            columns = (block.columns[position] for position in positions)
            texts = (_plain(present(values)) for values in columns if pa.types.is_string(values.type))
            if found := {
                mark for text in texts if not matches(text, number).false_count and (mark := _decimal_mark(text))
            }:
                return found
        return set()

    return replace(cells.style, marks=cache(marks))


class Numbers:
    """decimal is the column's decimal mark, from the time that a value needs one."""

    def __init__(self, kind: Type, style: Style, whole_column: WholeColumn) -> None:
        self._kind, self._style, self._whole_column = kind, style, whole_column
        self._currencies: list[str] = []
        self._ambiguous_marks: str | None = None  # the marks to refuse, once it is known that nothing decides
        self.decimal = style.decimal

    def __call__(self, text: Column) -> Column:
        others = characters(text).translate(None, _DIGITS)
        is_fraction = self.decimal == "." and not pa.types.is_integer(self._kind) and not others.strip(b".")
        if not others or is_fraction:
            with suppress(pa.ArrowInvalid):
                return self._cast(text)
        text = present(text)
        self._check_currency(text, others)
        text = _plain(text)
        if self.decimal is None:
            self._choose_mark(text)
        text = self._canonical(text)
        if b"E" in others and not pa.types.is_floating(self._kind):
            refuse(matches(text, _ROUNDED), "looks rounded by a spreadsheet; format the cells as text and save again")
        return each(text, self._cast, self._range_error())

    def _range_error(self) -> str:
        if pa.types.is_integer(self._kind):
            return f"is not a whole number in the range of {type_name(self._kind)}"
        return f"does not fit {type_name(self._kind)}"

    def _check_currency(self, text: Column, others: bytes) -> None:
        symbols = [symbol for symbol in CURRENCIES if symbol.encode() in others and symbol not in self._currencies]
        self._currencies += sorted(symbols, key=lambda symbol: others.index(symbol.encode()))
        for symbol in self._currencies[1:]:
            refuse(pc.match_substring(text, symbol), f"is in another currency than the {self._currencies[0]} before it")

    def _choose_mark(self, text: Column) -> None:
        """The first value with only one reading decides."""
        ambiguous = matches(text, r"-?[1-9]\d{0,2}[.,]\d{3}(?:[eE].*)?")
        if self._ambiguous_marks is None:
            self.decimal = _decimal_mark(text)
            if self.decimal is None and ambiguous.true_count:
                self._search_file_for_mark()
        if self._ambiguous_marks:
            reason = "may be a fraction or have a thousands separator; pass --decimal . or --decimal ,"
            refuse(
                pc.and_(ambiguous, pc.match_substring_regex(text, self._ambiguous_marks)), reason, AmbiguousValueError
            )

    def _search_file_for_mark(self) -> None:
        """Searches the rest of the column, then the other columns."""
        self.decimal = next(filter(None, (_decimal_mark(_plain(more)) for more in self._whole_column())), None)
        if self.decimal is not None:
            return
        marks = self._style.marks()
        if marks == {"."} or (marks == {","} and self._style.decimal_comma_likely):
            (self.decimal,) = marks
        elif marks or self._style.decimal_comma_likely:
            self._ambiguous_marks = "[.,]"
        else:
            # Where nothing hints at decimal commas, 1,234 is a safe whole number and 1.234 a safe fraction.
            self._ambiguous_marks = "[.]" if pa.types.is_integer(self._kind) else "[,]"

    def _canonical(self, text: Column) -> Column:
        decimal = self.decimal or "."
        grammar = _grammar(decimal, self._style.grouping)
        bad = pc.invert(matches(text, f"{grammar}|{NOT_FINITE}" if pa.types.is_floating(self._kind) else grammar))
        if (row := first(bad)) is not None:
            if matches(text[row : row + 1], _grammar("," if decimal == "." else ".")).true_count:
                refuse(bad, f'is not a number with "{decimal}" as its decimal mark, as in the rest; see --decimal')
            refuse(bad, f"is not a number ({type_name(self._kind)}); if it stands for NULL, pass it to --null")
        used = characters(text)
        for separator in ("," if decimal == "." else ".", " ", "'", "’"):
            if separator.encode() in used:
                text = pc.replace_substring(text, separator, "")
        return pc.replace_substring(text, ",", ".") if decimal == "," else text

    def _cast(self, text: Column) -> Column:
        if pa.types.is_floating(self._kind):
            values = text.cast(self._kind)
            if not pc.all(matches(text.filter(pc.is_inf(values)), NOT_FINITE), min_count=0).as_py():
                raise pa.ArrowInvalid("overflow")
            return values
        others = characters(text).translate(None, _DIGITS)
        if pa.types.is_integer(self._kind) and not others:
            return text.cast(self._kind)
        # Arrow lets a decimal with more digits than its storage holds overflow unnoticed.
        too_long = (pc.max(pc.binary_length(text)).as_py() or 0) > 76
        if too_long or (
            others.strip(b".") and pc.match_substring_regex(text, r"[eE][-+]?0*([4-9]\d|[1-9]\d\d)").true_count
        ):
            raise pa.ArrowInvalid("overflow")
        return text.cast(pa.decimal256(76, getattr(self._kind, "scale", 0))).cast(self._kind)
