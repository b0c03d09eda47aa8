"""Offers a table as a Polars LazyFrame."""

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


def lazy_frame(table: Scannable) -> pl.LazyFrame:
    if tuple(map(int, re.findall(r"\d+", pl.__version__)[:2])) < _OLDEST_LAZY:
        raise UnsupportedError(f"to_polars_lazy() needs Polars 1.26 or later, not {pl.__version__}")
    schema = table.schema

    def read(columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: object) -> Iterator[Any]:
        """Polars hands over only row-by-row predicates, and its limit applies before the predicate."""
        bound, needed = ANY_ROW, list[str]() if predicate is None else None
        if predicate is not None and limit is None:
            translation = translate(predicate, schema)
            bound, needed = translation.bound, translation.columns
        scan = scan_within(table, bound, columns=columns_to_read(schema, columns, needed), limit=limit)
        for batch in as_declared(scan, schema).to_reader():
            frame = to_frame(pa.Table.from_batches([batch]))
            frame = frame if predicate is None else frame.filter(predicate)
            yield frame.select(frame[name] for name in columns) if columns else frame

    return register_io_source(
        lambda *request: StoppableBatches(read(*request)), schema=to_frame(schema.empty_table()).schema
    )
