"""What calls return, other than rows. A snapshot_id is None while the table has no snapshot."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

from ._display import html

Result = TypeVar("Result")


def from_json(kind: type[Result], members: Mapping[str, Any]) -> Result:
    """Ignores the members that a newer library adds."""
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    return kind(**{field.name: members[field.name] for field in fields if field.name in members})


def _moment(millis: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(milliseconds=millis)


class _Record:
    def _repr_html_(self) -> str:
        return html.record(self)


class _Skippable(_Record):
    """The result of a write that takes a commit_id. Its field skipped is true after a replay, and shows only then."""

    def __repr__(self) -> str:
        shown = [f"{name}={value!r}" for name, value in vars(self).items() if value or name != "skipped"]
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclass(frozen=True, repr=False)
class WriteResult(_Skippable):
    """The rows that a write appended, deleted, indexed or rewrote, and its files.

    If there was nothing to commit, snapshot_id is that of the current snapshot.
    """

    rows: int
    files: int
    snapshot_id: int | None
    skipped: bool = False


@dataclass(frozen=True, repr=False)
class UpdateResult(_Skippable):
    """The rows that an update matched, and the strategy that it took."""

    rows: int
    strategy: str | None
    snapshot_id: int | None
    skipped: bool = False


@dataclass(frozen=True, repr=False)
class UpsertResult(_Skippable):
    """The rows that an upsert inserted, those that had one of its keys, and the strategy that it took."""

    inserted: int
    updated: int
    strategy: str | None
    snapshot_id: int | None
    skipped: bool = False


@dataclass(frozen=True, repr=False)
class MergeResult(_Skippable):
    """The rows that a merge inserted, updated and deleted."""

    inserted: int
    updated: int
    deleted: int
    snapshot_id: int | None
    skipped: bool = False


@dataclass(frozen=True)
class SnapshotInfo(_Record):
    """One commit. Its kind is APPEND, COMPACT, OVERWRITE or ANALYZE, and its record counts are Paimon's."""

    id: int
    kind: str
    time_millis: int
    schema_id: int
    total_records: int
    delta_records: int

    @property
    def time(self) -> datetime:
        """When it was committed."""
        return _moment(self.time_millis)


@dataclass(frozen=True)
class ConsumerInfo(_Record):
    """A consumer, and the first snapshot that it has yet to read."""

    name: str
    next_snapshot: int
    updated_millis: int

    @property
    def updated(self) -> datetime:
        """When it last stored its position."""
        return _moment(self.updated_millis)


@dataclass(frozen=True)
class IndexInfo(_Record):
    """One index: its size, the rows that it serves, and those that scans must read without it."""

    columns: list[str]
    kind: str
    files: int
    bytes: int
    rows: int
    uncovered_rows: int
    stale_rows: int
    usable: bool


@dataclass(frozen=True)
class TableName(_Record):
    """A table of a warehouse, and the path that opens it."""

    database: str
    name: str
    path: str


@dataclass(frozen=True)
class ExpireResult(_Record):
    """How many snapshots and files were removed, or would be in a dry run."""

    snapshots: int
    files: int


@dataclass(frozen=True)
class MaintainResult(_Record):
    """What maintain did. It counts the snapshots and files that went, and names the partitions and consumers."""

    snapshots: int
    files: int
    created_tags: list[str]
    deleted_tags: list[str]
    partitions: list[str]
    consumers: list[str]
    indexed_rows: int


@dataclass(frozen=True)
class PurgeResult(_Record):
    """The snapshots that a purge gives up, the data files that it rewrites with their bytes, and the orphans.

    The tags, branches and consumers stop it, so only a dry run lists any.
    """

    snapshots: int
    files: int
    bytes: int
    orphans: int
    tags: list[str]
    branches: list[str]
    consumers: list[str]


@dataclass(frozen=True)
class Sizes(_Record):
    """A snapshot's partitions, its data files, and its files of indexes and deletion vectors."""

    partitions: int
    files: int
    bytes: int
    index_files: int
    index_bytes: int


@dataclass(frozen=True)
class OrphanResult(_Record):
    """The files that were removed, or would be in a dry run, and their size."""

    files: list[str]
    bytes: int


@dataclass(frozen=True)
class Verification(_Record):
    """What verify found. It is true if all is well."""

    ok: bool
    problems: list[str]

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True, repr=False)
class Explanation:
    """A scan's plan, which prints as a tree. The counts of what was read are None without analyze."""

    text: str
    indexes: list[list[str]]
    uncovered_rows: int
    snapshot_id: int | None
    rows_read: int | None = None
    rows_returned: int | None = None
    bytes_read: int | None = None
    pages_read: int | None = None
    index_blocks_read: int | None = None

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return html.preformatted(self.text)
