"""Spark's filters as SQL conditions. One whose meaning could differ is left out, which only reads more."""

import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa

_OPERATORS = {
    "EqualTo": "=",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
    "In": "IN",
}
_TESTS = {"IsNull": "IS NULL", "IsNotNull": "IS NOT NULL"}
_KINDS: dict[type, Callable[[pa.DataType], bool]] = {
    bool: pa.types.is_boolean,
    int: pa.types.is_integer,
    float: pa.types.is_floating,
    str: pa.types.is_string,
    Decimal: pa.types.is_decimal,
    date: pa.types.is_date,
}


def _fits(value: object, column: pa.DataType) -> bool:
    if isinstance(value, datetime):
        return pa.types.is_timestamp(column) and (column.tz is None) == (value.tzinfo is None)
    return type(value) in _KINDS and bool(_KINDS[type(value)](column))


class Conditions:
    """Conditions that all hold, and the values of their placeholders."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.params: dict[str, Any] = {}

    def add(self, condition: Any, schema: pa.Schema) -> None:
        if text := self._translate(condition, schema):
            self.texts.append(text)

    def _translate(self, condition: Any, schema: pa.Schema) -> str | None:
        kind = type(condition).__name__
        if kind == "Not":
            inner = self._translate(condition.child, schema)
            return inner and f"NOT ({inner})"
        name, *nested = getattr(condition, "attribute", [None])
        if nested or name not in schema.names or pa.types.is_nested(schema.field(name).type):
            return None
        column = '"' + name.replace('"', '""') + '"'
        if kind in _TESTS:
            return f"{column} {_TESTS[kind]}"
        value = getattr(condition, "value", None)
        values = list(value or ()) if kind == "In" else [value]
        if not values or not all(_fits(item, schema.field(name).type) for item in values):
            return None
        if kind in _OPERATORS:
            return f"{column} {_OPERATORS[kind]} {self._bind(values if kind == 'In' else value)}"
        if kind == "StringStartsWith":
            pattern = re.sub("[%_!]", r"!\g<0>", str(value)) + "%"
            return f"{column} LIKE {self._bind(pattern)} ESCAPE '!'"
        return None

    def _bind(self, value: object) -> str:
        name = f"pushed{len(self.params)}"
        self.params[name] = value
        return f"${name}"
