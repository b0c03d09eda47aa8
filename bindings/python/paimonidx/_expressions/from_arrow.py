"""Translates pyarrow expressions.

pyarrow shows an expression's tree only in its pickle: an Arrow file whose schema metadata lists the nodes in prefix
order, and whose one row holds the constants.

    call=equal  field_ref=id  literal=0  [options=1]  end=equal
"""

import ctypes
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from .. import _native
from .._native import abi
from .conditions import ANY_ROW, UNKNOWN, Builder, Term, Translation, as_condition, computed, is_nan, is_null

_COMPARISONS = {"equal": "=", "not_equal": "<>", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_TEXT_TESTS = {"starts_with": "starts_with", "ends_with": "ends_with", "match_substring": "contains"}
_FUNCTIONS = {"utf8_length": "length", "year": "year", "month": "month", "day": "day"}
_MATCH_NULLS, _SKIP_NULLS = 0, 1


def translate(expression: Any, schema: pa.Schema) -> Translation:
    def apply(rows: pa.Table) -> pa.Table:
        return rows.filter(expression)

    try:
        tree = _Tree(expression, Builder(schema, ieee=True))
        return Translation(as_condition(tree.term(*next(tree.nodes))).true, tree.columns, apply)
    except (pa.ArrowException, RecursionError):  # such as a column named by its position, which has no pickle
        return Translation(ANY_ROW, None, apply)


def _metadata(schema: Any) -> Iterator[tuple[str, str]]:
    """Reads the pairs from the C interface, because Schema.metadata drops repeated keys."""
    exported = abi.ArrowSchema()
    schema._export_to_c(ctypes.addressof(exported))
    try:
        address = (ctypes.c_size_t * 3).from_buffer(exported)[2]  # after the format and the name
        count, texts = ctypes.c_int32.from_address(address).value, []
        address += 4
        for _ in range(2 * count):
            size = ctypes.c_int32.from_address(address).value
            texts.append(ctypes.string_at(address + 4, size).decode())
            address += 4 + size
    finally:
        _native.release(exported)
    return zip(texts[::2], texts[1::2], strict=True)


class _Tree:
    def __init__(self, expression: Any, builder: Builder) -> None:
        file = pa.ipc.open_file(expression.__reduce__()[1][0])
        self._constants, self._builder = file.get_batch(0), builder
        self.nodes = _metadata(file.schema)
        self.columns: list[str] = []

    def term(self, kind: str, value: str) -> Term:
        if kind in ("literal", "options"):
            return self._constants.column(int(value))
        if kind == "field_ref":
            self.columns.append(value)
            return self._builder.column(value)
        if kind == "nested_field_ref":
            path = [next(self.nodes) for _ in range(int(value))]
            self.term(*path[0])
            return UNKNOWN
        if kind != "call":
            raise pa.ArrowNotImplementedError(kind)
        arguments = []
        while (node := next(self.nodes))[0] != "end":
            arguments.append(self.term(*node))
        return self._call(value, arguments)

    def _call(self, function: str, arguments: list[Term]) -> Term:
        """A function's options, if it has any, are its last argument."""
        match function, arguments:
            case _, [left, right] if function in _COMPARISONS:
                return self._builder.compare(_COMPARISONS[function], left, right)
            case "and_kleene", [left, right]:
                return as_condition(left) & as_condition(right)
            case "or_kleene", [left, right]:
                return as_condition(left) | as_condition(right)
            case "invert", [operand]:
                return ~as_condition(operand)
            case "if_else", [test, then, otherwise]:
                return as_condition(test).choose(as_condition(then), as_condition(otherwise))
            case "is_valid", [operand]:
                return ~is_null(operand)
            case "is_nan", [operand]:
                return is_nan(operand)
            case "is_null", [operand, options]:
                return is_null(operand) | is_nan(operand) if options[0]["nan_is_null"].as_py() else is_null(operand)
            case "is_in", [operand, options]:
                values, nulls = options[0]["value_set"].values, options[0]["null_matching_behavior"].as_py()
                if nulls in (_MATCH_NULLS, _SKIP_NULLS):
                    return self._builder.is_in(
                        operand, values, for_null=nulls == _MATCH_NULLS and values.null_count > 0
                    )
            case _, [operand, options] if function in _TEXT_TESTS and not options[0]["ignore_case"].as_py():
                return self._builder.has_text(
                    _TEXT_TESTS[function], operand, options.field("pattern").cast(pa.string())
                )
            case _, [operand] if function in _FUNCTIONS:
                return computed(_FUNCTIONS[function], operand)
        return UNKNOWN
