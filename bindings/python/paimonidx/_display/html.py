"""HTML for notebooks. All text is escaped here, and nowhere else."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any


def _escaped(text: str) -> str:
    import html  # its table of entities would slow down every program's start

    return html.escape(text)


def _row(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{_escaped(str(cell))}</{tag}>' for cell in cells) + "</tr>"


def grid(caption: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    body = "".join(_row("td", row) for row in rows)
    return f"<table><caption>{_escaped(caption)}</caption>{_row('th', header)}{body}</table>"


def preformatted(text: str) -> str:
    return f"<pre>{_escaped(text)}</pre>"


def record(result: Any) -> str:
    """Shows a dataclass as a table of one row."""
    values = {name: value for name, value in dataclasses.asdict(result).items() if value or name != "skipped"}
    return grid(type(result).__name__, list(values), [values.values()])


def table(info: dict[str, Any], indexes: Iterable[Any]) -> str:
    """Shows a table's columns and indexes."""
    roles = {"primary key": info["primary_key"], "partition": info["partition_by"]}
    columns = [
        (column["name"], column["type"], ", ".join(role for role, names in roles.items() if column["name"] in names))
        for column in info["columns"]
    ]
    page = grid(f"{info['path']} at snapshot {info['snapshot_id'] or None}", ["column", "type", "role"], columns)
    counts = ["bytes", "rows", "uncovered_rows", "stale_rows"]
    rows = [(", ".join(one.columns), one.kind, *(f"{getattr(one, count):,}" for count in counts)) for one in indexes]
    return page + (grid("Indexes", ["columns", "kind", *counts], rows) if rows else "")
