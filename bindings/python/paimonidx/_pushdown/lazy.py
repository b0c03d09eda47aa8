"""Offers a table as a Polars LazyFrame."""

import functools
import inspect
import operator
import re
from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from .._errors import UnsupportedError
from .._expressions.conditions import ANY_ROW
from .._expressions.from_polars import to_frame, translate
from .._scan.shutdown import StoppableBatches
from .scans import Scannable, as_declared, columns_to_read, scan_within

_OLDEST_LAZY = (1, 26)  # some earlier versions lose the filters on a Python source
_HAS_HEIGHT = "height" in inspect.signature(pl.DataFrame).parameters  # so a frame can have rows and no columns
_DYNAMIC_PREDICATE = re.compile(r"\.dynamic_pred: [0-9a-f-]+\(\)")


def lazy_frame(table: Scannable) -> pl.LazyFrame:
    if tuple(map(int, re.findall(r"\d+", pl.__version__)[:2])) < _OLDEST_LAZY:
        raise UnsupportedError(f"to_polars_lazy() needs Polars 1.26 or later, not {pl.__version__}")
    schema = table.schema
    positions = {name: position for position, name in enumerate(schema.names)}

    def read(columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: object) -> Iterator[Any]:
        """Polars hands over only row-by-row predicates, and its limit applies before the predicate."""
        predicate = None if predicate is None else _without_hints(predicate)
        bound, needed = ANY_ROW, list[str]() if predicate is None else None
        if predicate is not None and limit is None:
            translation = translate(predicate, schema)
            bound, needed = translation.bound, translation.columns
        in_table_order = sorted(columns_to_read(schema, columns, needed), key=positions.__getitem__)
        scan = scan_within(table, bound, columns=in_table_order, limit=limit)
        for batch in as_declared(scan, schema).to_reader():
            frame = to_frame(pa.Table.from_batches([batch]))
            frame = frame if predicate is None or bound.exact else frame.filter(predicate)
            yield frame if columns is None else _projected(frame, columns)

    return register_io_source(
        lambda *request: StoppableBatches(read(*request)), schema=to_frame(schema.empty_table()).schema
    )


def _projected(frame: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Keeps the table's order, which some versions of the streaming engine assume whatever order they ask for."""
    if columns:
        wanted = set(columns)
        return pl.DataFrame([values for values in frame if values.name in wanted])
    return pl.DataFrame(height=frame.height) if _HAS_HEIGHT else frame


def _without_hints(predicate: pl.Expr) -> pl.Expr | None:
    """Drops the bound that Polars adds to a predicate for sort().head(). It may be ignored, and panics if evaluated."""
    text = str(predicate)
    if not _DYNAMIC_PREDICATE.search(text):
        return predicate
    match predicate.meta.pop():
        case [right, left] if predicate.meta.eq(left & right):
            kept = [part for part in map(_without_hints, (left, right)) if part is not None]
            return functools.reduce(operator.and_, kept) if kept else None
        case [operand] if _DYNAMIC_PREDICATE.fullmatch(text.removeprefix(str(operand))):
            return None
    return predicate
