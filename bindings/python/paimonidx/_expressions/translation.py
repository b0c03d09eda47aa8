"""Takes an expression of pyarrow or Polars, checks it, and says what it asks of a scan."""

import dataclasses
from typing import Any

import pyarrow as pa

from .._errors import InvalidInputError, UnsupportedError
from .._input import frames
from .._native import arguments
from . import from_arrow
from .conditions import ANY_ROW, ROW_ID, Translation


def translate(expression: Any, schema: pa.Schema, params: object = None) -> Translation:
    """Also lets the expression's own engine refuse it, before any row is read."""
    if frames.is_instance(expression, "pyarrow.compute", "Expression"):
        translation = from_arrow.translate(expression, schema)
    elif frames.is_instance(expression, "polars", "Expr"):
        from . import from_polars  # Polars is optional

        translation = from_polars.translate(expression, schema)
    else:
        raise arguments.wrong_type("filter", "a string, or a pyarrow or Polars expression", expression)
    if params:
        raise InvalidInputError("params go with a filter in SQL; an expression holds its own values")
    for name in translation.columns or ():
        if name not in schema.names and name != ROW_ID.name:
            raise InvalidInputError(f"the filter names the unknown column {name!r}; the table has {schema.names}")
    if not translation.row_by_row:
        return dataclasses.replace(translation, bound=ANY_ROW)
    readable = schema.append(ROW_ID) if ROW_ID.name in (translation.columns or ()) else schema
    evaluate(translation, readable.empty_table())
    return translation


def evaluate(translation: Translation, rows: pa.Table) -> pa.Table:
    try:
        return translation.apply(rows)
    except MemoryError:
        raise
    except Exception as error:
        raise InvalidInputError(f"cannot evaluate the filter: {error}") from error


def exact_sql(expression: object, schema: pa.Schema, params: object) -> tuple[str, dict[str, Any]]:
    """Gives the filter and params for a write, which nothing can narrow afterwards."""
    bound = translate(expression, schema, params).bound
    if not bound.exact:
        raise UnsupportedError(
            "this expression has no exact form in SQL, which update and delete need; write the filter in SQL, "
            "or scan with the expression and pass the keys of its rows"
        )
    return bound.sql, dict(bound.params)
