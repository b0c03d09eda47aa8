"""Runs scans whose filter is a pyarrow or Polars expression."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _arguments, _arrow_filter, _frames
from ._conditions import ANY_ROW, Bound, Translation
from ._errors import InvalidInputError, UnsupportedError
from ._results import Explanation
from ._scan import Plan, Scan

if TYPE_CHECKING:
    from ._table_reads import Reads

_ROW_ID = pa.field("_ROW_ID", pa.int64())


def translate(expression: Any, schema: pa.Schema, params: object = None) -> Translation:
    """Also lets the expression's own engine refuse it, before any row is read."""
    if _frames.is_instance(expression, "pyarrow.compute", "Expression"):
        translation = _arrow_filter.translate(expression, schema)
    elif _frames.is_instance(expression, "polars", "Expr"):
        from . import _polars

        translation = _polars.translate(expression, schema)
    else:
        raise _arguments.wrong_type("filter", "a string, or a pyarrow or Polars expression", expression)
    if params:
        raise InvalidInputError("params go with a filter in SQL; an expression holds its own values")
    for name in translation.columns or ():
        if name not in schema.names and name != _ROW_ID.name:
            raise InvalidInputError(f"the filter names the unknown column {name!r}; the table has {schema.names}")
    if not translation.row_by_row:
        return dataclasses.replace(translation, bound=ANY_ROW)
    readable = schema.append(_ROW_ID) if _ROW_ID.name in (translation.columns or ()) else schema
    _apply(translation, readable.empty_table())
    return translation


def _apply(translation: Translation, rows: pa.Table) -> pa.Table:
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


def columns_to_read(schema: pa.Schema, wanted: list[str] | None, needed: list[str] | None) -> list[str]:
    """None is every column. Those keep the table's order, for expressions that name columns by position."""
    names = [*(schema.names if wanted is None or needed is None else []), *(wanted or []), *(needed or [])]
    return list(dict.fromkeys(names)) or schema.names[:1]


def scan_within(table: "Reads", bound: Bound, **options: Any) -> Scan:
    return table.scan(None if bound.sql == "TRUE" else bound.sql, params=bound.params, **options)


def as_declared(result: Scan, schema: pa.Schema) -> Scan:
    """Checks a scan for an engine that was told the schema earlier."""
    for field in result.schema:
        if field.name not in schema.names or field.type != schema.field(field.name).type:
            raise InvalidInputError(f"column {field.name!r} is not as it was; make the dataset or lazy frame again")
    return result


def scan(table: "Reads", expression: object, params: object, columns: Any, limit: int | None, **options: Any) -> Scan:
    schema = table.schema
    translation = translate(expression, schema, params)
    if translation.bound.exact:
        return scan_within(table, translation.bound, columns=columns, limit=limit, **options)
    wanted = table.scan(columns=columns).schema.names
    read = columns_to_read(schema, wanted, translation.columns)
    candidates = scan_within(table, translation.bound, columns=read, **options)
    return RefinedScan(candidates, translation, wanted, None if limit is None else _arguments.integer("limit", limit))


class RefinedScan(Scan):
    """A scan of too many rows, which the expression's own engine then filters."""

    def __init__(self, candidates: Scan, translation: Translation, columns: list[str], limit: int | None) -> None:
        vars(self).update(vars(candidates))
        self._candidates, self._translation, self._columns, self._limit = candidates, translation, columns, limit

    @property
    def schema(self) -> pa.Schema:
        read = self._candidates.schema
        return pa.schema([read.field(name) for name in self._columns])

    def _parts(self) -> Iterator[pa.Table]:
        if self._translation.row_by_row:
            yield from (pa.Table.from_batches([batch]) for batch in self._candidates.to_reader())
        else:
            yield self._candidates.to_arrow()

    def _batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        left, parts = self._limit, self._parts()
        while left != 0 and (part := next(parts, None)) is not None:
            rows = _apply(self._translation, part)
            if left is not None:
                rows = rows.slice(0, min(left, rows.num_rows))
                left -= rows.num_rows
            yield from (batch.select(self._columns) for batch in rows.to_batches() if batch.num_rows)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        rows: Any = self.to_reader()
        return rows.__arrow_c_stream__(requested_schema)

    def count(self) -> int:
        return sum(batch.num_rows for batch in self._batches(self.schema))

    def plan(self) -> Plan:
        raise UnsupportedError("splits hold only SQL filters, and this expression has no exact form in SQL")

    def explain(self, *, analyze: bool = False) -> Explanation:
        plan = self._candidates.explain(analyze=analyze)
        steps = "the expression" if self._limit is None else f"the expression, then a limit of {self._limit}"
        text = f"{plan.text.rstrip()}\nApplied afterwards: {steps}"
        return dataclasses.replace(plan, text=text, rows_returned=self.count() if analyze else None)
