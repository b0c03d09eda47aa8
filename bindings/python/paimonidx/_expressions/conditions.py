"""Says in our SQL where another engine's expression is true and where it is false, or bounds that from above.

Keeping both sides lets NOT swap them, so an unknown part stays a superset at any depth. NULL is neither side.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

ROW_ID = pa.field("_ROW_ID", pa.int64())

_MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_UNITS = ["s", "ms", "us", "ns"]
_FAMILIES: dict[str, Callable[[Any], bool]] = {
    "boolean": pa.types.is_boolean,
    "integer": lambda kind: pa.types.is_integer(kind) and kind != pa.uint64(),  # beside which engines round
    "float": lambda kind: kind in (pa.float32(), pa.float64()),
    "decimal": pa.types.is_decimal128,
    "text": lambda kind: kind in (pa.string(), pa.large_string()),
    "binary": lambda kind: kind in (pa.binary(), pa.large_binary()),
    "date": pa.types.is_date32,
    "time": pa.types.is_time,
    "timestamp": lambda kind: pa.types.is_timestamp(kind) and kind.tz is None,
    "instant": lambda kind: pa.types.is_timestamp(kind) and kind.tz is not None,
}
# The functions that cannot fail and mean the same in every engine, with the families that they take.
_INTEGER_FUNCTIONS = {"length": ["text"], **{unit: ["date", "timestamp"] for unit in ("year", "month", "day")}}


@dataclass(frozen=True)
class Bound:
    """A filter that selects the rows meant, and others too unless it is exact."""

    sql: str
    params: Mapping[str, Any] = field(default_factory=dict)
    exact: bool = True

    def _join(self, other: "Bound", word: str, neutral: str, absorbing: str) -> "Bound":
        exact = self.exact and other.exact
        for one, another in ((self, other), (other, self)):
            if one.sql == absorbing or another.sql == neutral:
                return Bound(one.sql, one.params, exact)
        return Bound(f"({self.sql} {word} {other.sql})", {**self.params, **other.params}, exact)

    def __and__(self, other: "Bound") -> "Bound":
        return self._join(other, "AND", "TRUE", "FALSE")

    def __or__(self, other: "Bound") -> "Bound":
        return self._join(other, "OR", "FALSE", "TRUE")


@dataclass(frozen=True)
class Condition:
    """A boolean expression, with Kleene's operators."""

    true: Bound
    false: Bound

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self.true & other.true, self.false | other.false)

    def __or__(self, other: "Condition") -> "Condition":
        return ~(~self & ~other)

    def __invert__(self) -> "Condition":
        return Condition(self.false, self.true)

    def choose(self, then: "Condition", otherwise: "Condition") -> "Condition":
        return Condition(
            self.true & then.true | self.false & otherwise.true, self.true & then.false | self.false & otherwise.false
        )


ANY_ROW = Bound("TRUE", exact=False)
UNKNOWN = Condition(ANY_ROW, ANY_ROW)
_TRUE = Condition(Bound("TRUE"), Bound("FALSE"))
_CONSTANTS = {True: _TRUE, False: ~_TRUE, None: Condition(_TRUE.false, _TRUE.false)}


@dataclass(frozen=True)
class Column:
    """A column, or a function of one. Its name goes to the library as a parameter, so nothing here quotes SQL."""

    name: str
    type: Any
    parameter: str
    function: str = ""


# A Column, a constant as an Arrow array, or a Condition. Anything else is unknown.
Term: TypeAlias = Any


def _family(kind: pa.DataType) -> str | None:
    return next((name for name, holds in _FAMILIES.items() if holds(kind)), None)


def _sql(column: Column) -> str:
    name = f"IDENTIFIER(${column.parameter})"
    return f"{column.function}({name})" if column.function else name


def computed(function: str, term: Term) -> Term:
    """Applies one of _INTEGER_FUNCTIONS to a column."""
    if isinstance(term, Column) and _family(term.type) in _INTEGER_FUNCTIONS[function]:
        return replace(term, type=pa.int64(), function=function)
    return UNKNOWN


def _atom(template: str, *columns: Column, **values: Any) -> Condition:
    """Each {} of the template is one of the columns."""
    sql = template.format(*(_sql(column) for column in columns))
    params = {**{column.parameter: column.name for column in columns}, **values}
    return Condition(Bound(f"({sql})", params), Bound(f"NOT ({sql})", params))


def as_condition(term: Term) -> Condition:
    if isinstance(term, Condition):
        return term
    if isinstance(term, Column) and term.type == pa.bool_():
        return _atom("{} = TRUE", term)
    if isinstance(term, pa.BooleanArray | pa.NullArray) and len(term) == 1:
        return _CONSTANTS[term[0].as_py()]
    return UNKNOWN


def is_null(term: Term) -> Condition:
    return _atom("{} IS NULL", term) if isinstance(term, Column) else UNKNOWN


def is_nan(term: Term) -> Condition:
    is_float = isinstance(term, Column) and _family(term.type) == "float"
    return _atom("{} = 'NaN'::DOUBLE", term) if is_float else UNKNOWN


class Builder:
    """Makes the conditions on one table's columns. Names and values become parameters.

    With ieee, no ordering holds for NaN; otherwise it is greatest, as it is for us. With truncates, the engine compares
    two timestamps in the coarser of their units. With exact, it rounds neither side of a comparison, as we do not.
    """

    def __init__(self, schema: pa.Schema, *, ieee: bool = False, truncates: bool = False, exact: bool = False) -> None:
        self._types = {ROW_ID.name: ROW_ID.type, **dict(zip(schema.names, schema.types, strict=True))}
        self._ieee, self._truncates, self._exact = ieee, truncates, exact
        self._parameters: dict[str, str] = {}
        self._names = (f"v{number}" for number in itertools.count())

    def column(self, name: str) -> Term:
        if name not in self._types:
            return UNKNOWN
        return Column(name, self._types[name], self._parameters.setdefault(name, f"c{len(self._parameters)}"))

    def _test(self, column: Column, operator: str, value: Any) -> Condition:
        name = next(self._names)
        return _atom(f"{{}} {operator} ${name}", column, **{name: value})

    def _fit(self, column: Term, values: Term) -> Any:
        """Returns the values in the column's type, or None if the engine might round either side."""
        if not (isinstance(column, Column) and isinstance(values, pa.Array)):
            return None
        ours, theirs = _family(column.type), _family(values.type)
        if ours is None or not (ours == theirs or (theirs == "integer" and ours in ("float", "decimal"))):
            return None
        if self._exact:
            return values if ours == theirs else None
        if ours == "integer":
            return values.cast(pa.int64())
        try:
            wide = values.cast(pa.decimal128(19, 0)) if (ours, theirs) == ("decimal", "integer") else values
            fitted = wide.cast(column.type)
            return fitted if fitted.cast(wide.type).equals(wide) else None  # NaN equals nothing here
        except pa.ArrowException:
            return None

    def _is_truncated(self, column: Column, values: Term) -> bool:
        timed = self._truncates and pa.types.is_timestamp(column.type)
        return timed and _UNITS.index(values.type.unit) < _UNITS.index(column.type.unit)

    def _near(self, operator: str, column: Column, value: Term, unit: Any) -> Condition:
        """Bounds a comparison that cuts the column to the unit, whichever way that rounds."""
        compute: Any = pc
        step = pa.scalar(1, pa.duration(unit))
        above = self.compare(">", column, compute.subtract_checked(value, step)).true & ANY_ROW
        below = self.compare("<", column, compute.add_checked(value, step)).true & ANY_ROW
        if operator in ("=", "<>"):
            equal = Condition(above & below, ANY_ROW)
            return equal if operator == "=" else ~equal
        return Condition(above, below) if operator in (">", ">=") else Condition(below, above)

    def compare(self, operator: str, left: Term, right: Term) -> Condition:
        if not isinstance(left, Column):
            operator, left, right = _MIRRORED[operator], right, left
        if isinstance(right, Column):
            alike = left.type == right.type and _family(left.type) not in (None, "float")
            return _atom(f"{{}} {operator} {{}}", left, right) if alike else UNKNOWN
        value = self._fit(left, right)
        if value is None or len(value) != 1 or value.null_count:
            return UNKNOWN
        if self._is_truncated(left, right):
            return self._near(operator, left, value, right.type.unit)
        condition = self._test(left, operator, value[0])
        if self._ieee and operator in (">", ">=") and _family(left.type) == "float":
            return condition & ~is_nan(left)
        return condition

    def is_in(self, column: Term, values: Term, *, for_null: bool | None) -> Condition:
        """for_null is the result where the column is NULL. NULLs among the values change nothing else."""
        fitted = self._fit(column, values)
        if fitted is None or self._is_truncated(column, values):
            return UNKNOWN
        fitted = fitted.drop_null()
        found = self._test(column, "IN", fitted) if len(fitted) else ~_TRUE
        if _family(column.type) == "float" and pc.any(pc.equal(fitted, pa.scalar(0.0))).as_py():
            # A hash set may tell the two zeros apart.
            found = Condition(found.true & ANY_ROW, ANY_ROW)
        if for_null is False and len(fitted):  # the same as below, in the form that an index serves best
            return Condition(found.true, found.false | is_null(column).true)
        return is_null(column).choose(_CONSTANTS[for_null], found)

    def same(self, left: Term, right: Term) -> Condition:
        """Equality of a column and a constant, in which NULL equals NULL."""
        column, value = (left, right) if isinstance(left, Column) else (right, left)
        if not (isinstance(column, Column) and isinstance(value, pa.Array) and len(value) == 1):
            return UNKNOWN
        return is_null(column) if value.null_count else self.compare("=", column, value) & ~is_null(column)

    def has_text(self, function: str, column: Term, part: Term) -> Condition:
        """function is starts_with, ends_with or contains."""
        text = self._fit(column, part)
        if text is None or _family(column.type) != "text" or len(text) != 1 or text.null_count:
            return UNKNOWN
        if function == "starts_with":
            return self._test(column, "^@", text[0])
        name = next(self._names)
        return _atom(f"{function}({{}}, ${name})", column, **{name: text[0]})


@dataclass(frozen=True)
class Translation:
    """What an expression asks of a scan.

    columns are those that it reads, or None if it may read any. apply filters rows as its own engine does, and takes
    all of a table's rows at once unless row_by_row.
    """

    bound: Bound
    columns: list[str] | None
    apply: Callable[[pa.Table], pa.Table]
    row_by_row: bool = True
