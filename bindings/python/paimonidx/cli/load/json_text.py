"""JSON values whose numbers keep their digits until the column's type is known."""

import json
from typing import Any

from ..terminal import quoted


class Number(str):
    """A JSON number, as it was written."""


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {quoted(key)} appears twice")
            seen.add(key)
    return members


DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number, object_pairs_hook=_unique)


def cell(value: Any, *, variant: bool = False) -> str | None:
    """Returns the text that a CSV file would hold for a decoded value. For a VARIANT, that is always JSON."""
    return value if value is None or (isinstance(value, str) and not variant) else _encoded(value)


def _encoded(value: Any) -> str:
    if isinstance(value, Number):
        return value
    if isinstance(value, list):
        return f"[{','.join(map(_encoded, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_encoded(key)}:{_encoded(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)
