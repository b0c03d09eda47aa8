"""Converts rows to pandas as pyarrow does, except where that would change a value."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_LARGEST_EXACT = 2**53  # in float64


def to_pandas(rows: pa.Table, options: dict[str, Any]) -> pd.DataFrame:
    changed = {position: column for position, column in enumerate(rows.columns) if _would_change(column)}
    frame = rows.to_pandas(**options)
    for position, column in changed.items():
        dtype = frame.dtypes.iloc[position]  # the options may have chosen one that is exact
        exact: Any = None
        if dtype == "float64":
            exact = pa.table([column], ["n"]).to_pandas(types_mapper=lambda _: pd.Int64Dtype())["n"]
        elif dtype == "object" and pa.types.is_nested(column.type):
            forms = {name: options[name] for name in ["maps_as_pydicts"] if options.get(name)}
            exact = pd.Series(column.to_pylist(**forms), dtype=object)
        if exact is not None:
            frame.isetitem(position, exact)
    return frame


def _would_change(column: Any) -> bool:
    """NumPy has no NULL, so pyarrow makes it NaN, at any depth, and the integers beside it float64."""
    kind = column.type
    if pa.types.is_int64(kind) and 0 < column.null_count < len(column):
        bounds: Any = pc.min_max(column).as_py()
        return any(abs(bound) > _LARGEST_EXACT for bound in bounds.values())
    if pa.types.is_struct(kind):
        return any(map(_would_change, column.flatten()))
    if pa.types.is_nested(kind) and column.num_chunks:
        elements = pa.chunked_array([chunk.values for chunk in column.chunks])
        # pandas takes NaN for NULL in a column, but not in a list.
        return elements.null_count > 0 if pa.types.is_floating(elements.type) else _would_change(elements)
    return False
