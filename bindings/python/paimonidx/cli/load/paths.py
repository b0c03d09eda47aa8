"""Finds the files in folders, and reads the columns that Hive puts in folders' names, as in day=2026-01-31."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote_to_bytes

import pyarrow as pa

from ..._errors import InvalidInputError
from ..terminal import printable, quoted
from .cells import Block, Cells, Names, Style
from .settings import Settings
from .source import Source

# Hive's and Paimon's.
_NULL_PARTITIONS = ("__HIVE_DEFAULT_PARTITION__", "__DEFAULT_PARTITION__")
# What jobs, file managers and spreadsheets leave beside the data. _id=7 is a partition.
_NOT_DATA = re.compile(r"\..*|_[^=]*|~\$.*|(?i:thumbs\.db|desktop\.ini)", re.DOTALL)
_TABLE_MARKS = {
    "schema/schema-0": "a Paimon table",
    "_delta_log": "a Delta table",
    "metadata/*.metadata.json": "an Iceberg table",
    ".hoodie": "a Hudi table",
}


@dataclass(frozen=True)
class Found:
    """A file. folders lie between it and the argument, and typed_folders are those of the argument itself."""

    path: str
    typed_folders: tuple[str, ...]
    folders: tuple[str, ...] = ()


def find_files(arguments: Sequence[str]) -> list[Found]:
    """Keeps the order of the arguments. A folder's files are in the order of their names, with 2 before 10."""
    found: list[Found] = []
    seen: dict[str, str] = {}
    for argument in arguments:
        _see(argument, seen)
        if argument == "-" or not os.path.isdir(argument):
            found.append(Found(argument, Path(argument).parent.parts))
        elif files := list(_walk(Found(argument, Path(argument).parts), seen)):
            found += files
        else:
            raise InvalidInputError(f"the folder {printable(argument)} has no data files")
    return found


def _see(path: str, seen: dict[str, str]) -> None:
    """Keeps rows from being loaded twice, and a link from leading in a circle."""
    real = path if path == "-" else os.path.realpath(path)
    if real in seen:
        alias = "" if seen[real] == path else f", once as {printable(seen[real])}"
        raise InvalidInputError(f"{printable(path)} would be loaded twice{alias}")
    seen[real] = path


def _by_number(name: str) -> tuple[list[str | int], str]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))], name


def _walk(folder: Found, seen: dict[str, str]) -> Iterator[Found]:
    for mark, kind in _TABLE_MARKS.items():
        if any(Path(folder.path).glob(mark)):
            raise InvalidInputError(
                f"{printable(folder.path)} is {kind}, whose files also hold old and deleted rows; export its rows first"
            )
    for name in sorted(os.listdir(folder.path), key=_by_number):
        if _NOT_DATA.fullmatch(name):
            continue
        path = os.path.join(folder.path, name)
        _see(path, seen)
        if os.path.isdir(path):
            yield from _walk(replace(folder, path=path, folders=(*folder.folders, name)), seen)
        else:
            yield replace(folder, path=path)


def pairs_of(folders: Sequence[str]) -> list[tuple[str, bytes]]:
    """Undoes the %XX escapes. Values stay bytes, since one that no column takes need not be text."""
    parts = (os.fsencode(folder).partition(b"=") for folder in folders)
    return [
        (unquote_to_bytes(name).decode(errors="replace"), unquote_to_bytes(value))
        for name, equals, value in parts
        if name and equals
    ]


def partitions_as_typed(file: Found, settings: Settings, taken: Sequence[str]) -> list[tuple[str, bytes]]:
    """An argument may lie under any folders, so those supply only partition columns that nothing else does."""
    partitions = Names(pa.schema((name, pa.null()) for name in settings.partition_by))
    given = {partitions.find(name): (name, value) for name, value in pairs_of(file.typed_folders)}
    supplied = {None, *map(partitions.find, taken)}
    return [pair for column, pair in given.items() if column not in supplied]


class PathCells(Cells):
    """The one row that a file's path holds. Programs write it, so it does not share the file's way with numbers."""

    def __init__(
        self, source: Source, settings: Settings, schema: pa.Schema | None, pairs: list[tuple[str, bytes]]
    ) -> None:
        super().__init__(source, settings, schema)
        self.style = Style(".", settings.date_order, settings.null)
        place = f"{source.name}, in its path"
        self._values: dict[str, str | None] = {}
        for name, value in pairs:
            if (column := self._column_for(name, lambda: place)) is None:
                continue
            if column in self._values:
                raise InvalidInputError(f"{place}: column {quoted(name)} appears twice")
            try:
                self._values[column] = None if value.decode() in _NULL_PARTITIONS else value.decode()
            except UnicodeDecodeError:
                raise InvalidInputError(f"{place}: the value of {quoted(name)} is not UTF-8") from None
        self.names = list(self._values)

    def blocks(self) -> Iterator[Block]:
        yield Block([pa.array([value], pa.string()) for value in self._values.values()], lambda *_: "in its path")
