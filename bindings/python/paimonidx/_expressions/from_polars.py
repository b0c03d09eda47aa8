"""Translates Polars expressions.

An expression's JSON names its nodes, and Polars itself evaluates its constants. A node that a version of Polars spells
in another way is unknown, so it is applied afterwards.
"""

import functools
import json
import operator
import re
from typing import Any

import polars as pl
import pyarrow as pa

from .conditions import ANY_ROW, UNKNOWN, Builder, Term, Translation, as_condition, computed, is_nan, is_null

_COMPARISONS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_CONNECTIVES = {
    **dict.fromkeys(["And", "LogicalAnd", "AllHorizontal"], operator.and_),
    **dict.fromkeys(["Or", "LogicalOr", "AnyHorizontal"], operator.or_),
}
_TEXT_TESTS = {"StartsWith": "starts_with", "EndsWith": "ends_with", "Contains": "contains"}
_FUNCTIONS = {"LenChars": "length", "Year": "year", "Month": "month", "Day": "day"}
_BETWEEN = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
# Functions known to look at one row at a time, for versions of Polars that cannot say so themselves.
_ROW_BY_ROW = {
    "Boolean": "Not IsNull IsNotNull IsNan IsNotNan IsFinite IsInfinite IsBetween IsIn AllHorizontal AnyHorizontal",
    "StringExpr": "Contains StartsWith EndsWith LenBytes LenChars Lowercase Uppercase Slice StripChars",
    "TemporalExpr": "Year Quarter Month Week WeekDay Day Date Hour Minute Second ReplaceTimeZone ConvertTimeZone",
}
_SELECTOR = re.compile(r'"(Selector|Wildcard|Nth|Columns|DtypeColumn|IndexColumn)"|"Column":"\^')


def to_frame(rows: pa.Table) -> pl.DataFrame:
    frame: Any = pl.from_arrow(rows, rechunk=False)
    assert isinstance(frame, pl.DataFrame)
    return frame


def translate(expression: pl.Expr, schema: pa.Schema) -> Translation:
    bound, columns, row_by_row = ANY_ROW, None, False
    try:
        text = expression.meta.serialize(format="json")
        if not _SELECTOR.search(text):
            columns, tree = expression.meta.root_names(), json.loads(text)
            bound = as_condition(_term(expression, tree, Builder(schema, truncates=True))).true
            row_by_row = bound.exact or _is_row_by_row(tree)
    except (pl.exceptions.PolarsError, pa.ArrowException, ImportError, RecursionError):
        pass  # such as a Python function, which has no JSON

    def apply(rows: pa.Table) -> pa.Table:
        frame = to_frame(rows.select(list(dict.fromkeys(columns))) if columns else rows)
        mask = frame.with_columns(expression.alias("mask"))["mask"]
        if mask.dtype != pl.Boolean:
            raise TypeError(f"it gives {mask.dtype}, not Boolean")
        return rows.filter(mask.to_arrow())

    # `a == 1 & b > b.mean()` needs the mean of all rows, so not even `a == 1` may reach the scan.
    return Translation(bound, columns, apply, row_by_row or _is_separable(expression))


def _is_row_by_row(node: Any) -> bool:
    kind, content = _variant(node)
    match kind:
        case "Column":
            return True
        case "Literal":
            return _variant(content)[0] not in ("Series", "Range")
        case "BinaryExpr":
            return _is_row_by_row(content["left"]) and _is_row_by_row(content["right"])
        case "Cast":
            return _is_row_by_row(content["expr"])
        case "Function":
            (group, function), inputs = _variant(content["function"]), content["input"]
            if group not in _ROW_BY_ROW or (name := _variant(function)[0]) not in _ROW_BY_ROW[group].split():
                return False
            if name == "IsIn":  # its second input is a set, of all the rows if it is a column
                return _is_row_by_row(inputs[0]) and _is_constant(inputs[1])
            return all(map(_is_row_by_row, inputs))
    return False


def _is_separable(expression: Any) -> bool:
    try:
        return bool(expression.meta.is_row_separable())
    except (AttributeError, pl.exceptions.PolarsError):  # older versions cannot tell
        return False


def _variant(node: Any) -> tuple[str, Any]:
    """Splits a Rust enum, which is "Name" or {"Name": content}."""
    return (node, None) if isinstance(node, str) else next(iter(node.items()))


def _is_constant(node: Any) -> bool:
    kind, content = _variant(node)
    if kind == "Function" and _variant(content["function"])[0] == "TemporalExpr":
        return bool(content["input"]) and all(map(_is_constant, content["input"]))
    return kind == "Literal" or (kind == "Cast" and _is_constant(content["expr"]))


def _term(expression: pl.Expr, node: Any, builder: Builder) -> Term:
    kind, content = _variant(node)
    if kind == "Column":
        return builder.column(content)
    if _is_constant(node):
        values = pl.select(expression).to_series()
        return UNKNOWN if values.dtype == pl.Object else values.rechunk().to_arrow()
    if kind == "BinaryExpr":
        name, options, children = content["op"], None, [content["left"], content["right"]]
    elif kind == "Function" and (function := _variant(content["function"]))[0] in _ROW_BY_ROW:
        (name, options), children = _variant(function[1]), content["input"]
    elif kind == "Alias":
        name, options, children = kind, None, content[:1]
    else:
        return UNKNOWN
    pairs = zip(reversed(expression.meta.pop()), children, strict=True)
    return _call(name, options, [_term(child, tree, builder) for child, tree in pairs], builder)


def _call(name: str, options: Any, arguments: list[Term], builder: Builder) -> Term:
    match name, arguments:
        case _, [left, right] if name in _COMPARISONS:
            return builder.compare(_COMPARISONS[name], left, right)
        case _, [_, *_] if name in _CONNECTIVES:
            return functools.reduce(_CONNECTIVES[name], map(as_condition, arguments))
        case "Alias", [operand]:
            return operand
        case "Not", [operand]:
            return ~as_condition(operand)
        case "IsNull" | "IsNotNull", [operand]:
            return is_null(operand) if name == "IsNull" else ~is_null(operand)
        case "IsNan" | "IsNotNan", [operand]:
            return is_nan(operand) if name == "IsNan" else ~is_nan(operand)
        case "IsBetween", [operand, low, high]:
            above, below = _BETWEEN[options["closed"]]
            return builder.compare(above, operand, low) & builder.compare(below, operand, high)
        case "IsIn", [operand, pa.Array() as values]:
            if isinstance(values, pa.LargeListArray) and len(values) == 1 and not values.null_count:
                values = values.flatten()
            nulls_equal = options and options["nulls_equal"]
            return builder.is_in(operand, values, for_null=values.null_count > 0 if nulls_equal else None)
        case "EqValidity" | "NotEqValidity", [left, right]:
            return builder.same(left, right) if name == "EqValidity" else ~builder.same(left, right)
        case _, [operand, part] if name in _TEXT_TESTS and (name != "Contains" or options["literal"]):
            return builder.has_text(_TEXT_TESTS[name], operand, part)
        case _, [operand] if name in _FUNCTIONS:
            return computed(_FUNCTIONS[name], operand)
    return UNKNOWN
