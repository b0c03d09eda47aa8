"""What the library says about column types: their SQL, and the values that fit them."""

import functools

import pyarrow as pa

from .. import _native
from .._errors import InvalidInputError
from .._input.frames import to_schema
from .._input.inputs import Inputs, sql_type
from .kernels import Type


def parse_schema(text: str, origin: str = "--schema") -> pa.Schema:
    try:
        return to_schema(text)
    except InvalidInputError as error:
        raise InvalidInputError(f"{origin} has a mistake: {error}") from None


@functools.cache
def type_name(kind: Type) -> str:
    return sql_type(kind)


def check_rows(schema: pa.Schema, rows: pa.RecordBatchReader) -> None:
    """Raises if a table with this schema could not hold one of the values."""
    with Inputs() as inputs:
        _native.call("check_rows", inputs.schema(schema), inputs.rows("data", rows, None))
