"""Translates the filters that Spark offers to a data source. One whose meaning could differ only reads more."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from .conditions import ANY_ROW, UNKNOWN, Bound, Builder, Condition, is_null

_COMPARISONS = {
    "EqualTo": "=",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
}
_TEXT_TESTS = {"StringStartsWith": "starts_with", "StringEndsWith": "ends_with", "StringContains": "contains"}


def translate(filters: Iterable[Any], schema: pa.Schema) -> Bound:
    """Selects at least the rows for which all the filters hold."""
    builder, bound = Builder(schema, exact=True), ANY_ROW
    for spark_filter in filters:
        bound &= _condition(spark_filter, builder).true
    return bound


def _condition(spark_filter: Any, builder: Builder) -> Condition:
    kind = type(spark_filter).__name__
    if kind == "Not":
        return ~_condition(spark_filter.child, builder)
    path: Any = getattr(spark_filter, "attribute", ())
    if len(path) != 1:  # a member of a struct, or a filter of a kind that is new
        return UNKNOWN
    column = builder.column(path[0])
    if kind in _COMPARISONS:
        return builder.compare(_COMPARISONS[kind], column, _array([spark_filter.value]))
    if kind in _TEXT_TESTS:
        return builder.has_text(_TEXT_TESTS[kind], column, _array([spark_filter.value]))
    match kind:
        case "IsNull":
            return is_null(column)
        case "IsNotNull":
            return ~is_null(column)
        case "In" if None not in spark_filter.value:
            return builder.is_in(column, _array(spark_filter.value), for_null=None)
        case "EqualNullSafe":
            return builder.same(column, _array([spark_filter.value]))
    return UNKNOWN


def _array(values: Iterable[Any]) -> Any:
    try:
        return pa.array(list(values))
    except (pa.ArrowException, ValueError, OverflowError):
        return UNKNOWN
