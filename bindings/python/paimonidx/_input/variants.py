"""Python values for a VARIANT column, which the library takes as JSON text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa


def is_variant(field: "pa.Field[Any]") -> bool:
    """The Arrow type does not tell: it is a struct, or text. The library names the type in the field's metadata."""
    return (field.metadata or {}).get(b"paimonidx.type") in (b"VARIANT", b"VARIANT NOT NULL")


def is_encoded(value: object) -> bool:
    """Whether a value is a variant as a scan returns it."""
    return isinstance(value, Mapping) and value.keys() == {"value", "metadata"} and isinstance(value["value"], bytes)


def json_texts(values: Sequence[Any]) -> list[str | None]:
    """A str is JSON text already."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_from_numpy).encode
    return [value if value is None or isinstance(value, str) else encode(value) for value in values]


def _from_numpy(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"JSON cannot hold a {type(value).__name__}; give a VARIANT such values in an Arrow struct")
    return value.tolist()
