"""Converts text to dates, times and timestamps. As in filters, a time or a column without a zone is in UTC."""

import calendar
import re
from contextlib import suppress
from datetime import date

import pyarrow as pa

from ..kernels import Column, Type, characters, joined, pc
from ..sql_types import type_name
from .cells import AmbiguousValueError, BadValueError, Style, WholeColumn, each, present, refuse

ZONE = r"z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?"
_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
_PARTS = rf"(?s)^(?P<day>.*?)(?:(?:^|t|,? +){_CLOCK}\s*(?:(?P<half>[ap])\.?m\.?)? *(?P<zone>{ZONE})?)?$"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_DATE = re.compile(r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d{1,4})\.?")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_EPOCH = date(1970, 1, 1).toordinal()
_DIGITS_OF_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def _day(parts: tuple[str, ...], order: str) -> int | None:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    if not (year.isdigit() and len(year) in (2, 4) and day.isdigit()):
        return None
    century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000  # as in POSIX
    number = int(month) if month.isdigit() else _MONTHS.get(month, 0)
    if not (1 <= number <= 12 and century + int(year)):
        return None
    if not 1 <= int(day) <= calendar.monthrange(century + int(year), number)[1]:
        return None
    return date(century + int(year), number, int(day)).toordinal() - _EPOCH


def _readings(text: str, year_first: bool = False) -> dict[str, int]:
    """Returns the day that a date is in each order that makes sense. A leading full year is never in doubt."""
    found = re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text) or _DATE.fullmatch(_WEEKDAY.sub("", text))
    if not found:
        return {}
    parts = found.groups()
    named = not "".join(parts).isdigit()
    leading_year = parts[0].isdigit() and (len(parts[0]) == 4 or (year_first and named and len(parts[2]) <= 2))
    orders = ["ymd"] if leading_year else ["dmy", "mdy"] if named else ["dmy", "mdy", "ymd"]
    days = {order: day for order in orders if (day := _day(parts, order)) is not None}
    return dict.fromkeys(["dmy", "mdy", "ymd"], *days.values()) if days and len(orders) < 3 else days


def _split(text: Column) -> Column:
    if not characters(text).isascii():
        text = pc.replace_substring_regex(text, "[\u00a0\u202f]", " ")
    return pc.extract_regex(pc.ascii_lower(text), _PARTS)


def _number(digits: Column) -> Column:
    return joined("0", digits).cast(pa.int64())


class Times:
    def __init__(self, kind: Type, style: Style, whole_column: WholeColumn) -> None:
        self._kind, self._whole_column = kind, whole_column
        self._orders = {style.date_order} if style.date_order else {"dmy", "mdy", "ymd"}
        self._surveyed, self._year_first = bool(style.date_order), style.date_order == "ymd"
        self._digits = _DIGITS_OF_UNIT[getattr(kind, "unit", "s")]

    def __call__(self, text: Column) -> Column:
        is_time = pa.types.is_time(self._kind)
        # A cast that fails is slow, so one value tries it first.
        with suppress(pa.ArrowInvalid):
            self._cast_iso(text.drop_null()[:1])
            return self._cast_iso(text)
        text = present(text)
        parts = dict(
            zip(["day", "hour", "minute", "second", "fraction", "half", "zone"], _split(text).flatten(), strict=True)
        )
        if is_time:
            refuse(pc.not_equal(joined(parts["day"], parts["zone"]), ""), "is not a time of day, such as 13:45:00")
            return self._ticks(parts).cast(pa.int32()).cast(self._kind)
        days, ticks = self._days(parts["day"]), self._ticks(parts)
        if pa.types.is_date(self._kind):
            refuse(pc.not_equal(ticks, 0), "has a time of day, which a DATE cannot hold")
            return days.cast(pa.int32()).cast(self._kind)
        per_second = 10**self._digits
        ticks = pc.subtract(ticks, pc.multiply(self._offset(parts["zone"]), per_second))

        def instants(both: Column) -> Column:
            return pc.add_checked(pc.multiply_checked(both.field(0), 86400 * per_second), both.field(1))

        both = pa.StructArray.from_arrays([days, ticks], ["days", "ticks"])
        return each(both, instants, f"is outside the range of {type_name(self._kind)}").cast(self._kind)

    def _cast_iso(self, text: Column) -> Column:
        if pa.types.is_time(self._kind):
            if pc.match_substring(text, ":").false_count:
                raise pa.ArrowInvalid("not a time")
            return joined("1970-01-01 ", text).cast(pa.timestamp("ms")).cast(self._kind)
        # Older releases of Arrow let nanoseconds overflow unnoticed.
        if self._digits == 9 and pc.or_(pc.less(text, "1678"), pc.greater(text, "2262")).true_count:
            raise pa.ArrowInvalid("overflow")
        return text.cast(self._kind)

    def _days(self, text: Column) -> Column:
        """A column has few distinct dates, and each is read once."""
        encoded = text.dictionary_encode()
        days = []
        for spelling in encoded.dictionary.to_pylist():
            readings = _readings(spelling, self._year_first)
            if not self._surveyed and (0 < len(readings) < 3 or len(set(readings.values())) > 1):
                self._narrow_orders()
            choices = {day for order, day in readings.items() if order in self._orders}
            if len(choices) != 1:
                raise self._error(pc.index(text, spelling).as_py(), spelling, readings, choices)
            days.append(choices.pop())
        return pa.array(days, pa.int64()).take(encoded.indices)

    def _narrow_orders(self) -> None:
        """Keeps the orders that fit the column's dates, reading on until only one is left."""
        self._surveyed = True
        for text in self._whole_column():
            for spelling in _split(text).flatten()[0].drop_null().unique().to_pylist():
                self._orders = self._orders & _readings(spelling).keys() or self._orders
                if len(self._orders) == 1:
                    return

    def _error(self, row: int, spelling: str, readings: dict[str, int], choices: set[int]) -> BadValueError:
        if choices:
            orders = sorted(self._orders & readings.keys())
            flags = (f"--date-order {order} for {date.fromordinal(readings[order] + _EPOCH)}" for order in orders)
            return AmbiguousValueError(row, f"is ambiguous; pass {' or '.join(flags)}")
        if readings:
            return BadValueError(row, f"is not a date in the column's order, {min(self._orders)}; see --date-order")
        if re.fullmatch(r"\d{5}([.,]\d+)?", spelling):
            return BadValueError(row, "looks like a spreadsheet's day number; format the cells as dates and save again")
        example = "2026-01-31" if pa.types.is_date(self._kind) else "2026-01-31 13:45:00"
        return BadValueError(row, f"is not a valid {type_name(self._kind)}, such as {example}")

    def _ticks(self, parts: dict[str, Column]) -> Column:
        """Returns the time since midnight, in the column's unit."""
        hour, minute, second = (_number(parts[name]) for name in ("hour", "minute", "second"))
        has_half = pc.not_equal(parts["half"], "")
        too_late = pc.greater(hour, pc.if_else(has_half, 12, 23))
        refuse(pc.or_(too_late, pc.greater(pc.max_element_wise(minute, second), 59)), "is not a valid time of day")
        hour = pc.if_else(pc.and_(has_half, pc.equal(hour, 12)), 0, hour)
        hour = pc.if_else(pc.equal(parts["half"], "p"), pc.add(hour, 12), hour)
        fraction = pc.ascii_rtrim(parts["fraction"], "0")
        refuse(pc.greater(pc.binary_length(fraction), self._digits), f"is more precise than {type_name(self._kind)}")
        seconds = pc.add(pc.multiply(pc.add(pc.multiply(hour, 60), minute), 60), second)
        return pc.add(pc.multiply(seconds, 10**self._digits), _number(pc.ascii_rpad(fraction, self._digits, "0")))

    @staticmethod
    def _offset(zone: Column) -> Column:
        """Returns the seconds east of UTC."""
        digits = pc.ascii_rpad(pc.replace_substring(pc.ascii_ltrim(zone, "zutcgm+-"), ":", ""), 4, "0")
        hours, minutes = (_number(pc.utf8_slice_codeunits(digits, at, at + 2)) for at in (0, 2))
        refuse(pc.or_(pc.greater(hours, 23), pc.greater(minutes, 59)), "has no valid offset from UTC")
        seconds = pc.multiply(pc.add(pc.multiply(hours, 60), minutes), 60)
        return pc.if_else(pc.match_substring(zone, "-"), pc.negate(seconds), seconds)
