"""An index build in steps that different processes can take."""

from ctypes import byref
from typing import Any

import pyarrow as pa

from . import _native
from ._input.inputs import Inputs
from ._native import abi, arguments
from ._native.arguments import Options
from ._scan.rows import Rows
from ._scan.scan import without_secrets


def _merged(known: Options, further: Options) -> Options:
    return {**known, **arguments.mapping("storage_options", further)}


class IndexTask(Rows):
    """The keys of some rows of an IndexPlan, which any process can read, any number of times.

    Each row is a `block` of keys and row ids, with the `writer` that it goes to, and a `key` whose bytes sort as the
    index does. A task pickles without credentials, as a Split does.
    """

    def __init__(self, text: str, storage_options: Options | None = None) -> None:
        self.text = text
        self._storage_options = dict(storage_options or {})

    def with_storage_options(self, storage_options: Options) -> "IndexTask":
        """Returns this task with further storage options, such as credentials."""
        return IndexTask(self.text, _merged(self._storage_options, storage_options))

    def _open(self, stream: abi.ArrowArrayStream) -> None:
        options = arguments.pairs("storage_options", self._storage_options)
        _native.call("read_index_task", arguments.text("task", self.text), options, byref(stream))

    @property
    def schema(self) -> pa.Schema:
        """The columns writer, key and block."""
        return pa.RecordBatchReader.from_stream(self).schema

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexTask, (self.text, without_secrets(self._storage_options))

    def __repr__(self) -> str:
        return f"<paimonidx.IndexTask of {len(self.text)} characters>"


class IndexPlan:
    """An index build, pinned to a snapshot by Table.plan_index.

    Read all its tasks, group their rows by `writer`, sort each group by `key` and write it. Then pass the messages
    to Table.commit_index. A plan pickles without credentials and without its tasks, which a writer does not need.
    """

    def __init__(self, job: dict[str, Any], storage_options: Options | None) -> None:
        self._job, self._storage_options = job, dict(storage_options or {})
        self.text: str = job["plan"]
        self.tasks = [IndexTask(text, storage_options) for text in job["tasks"]]
        self.writers: int = job["writers"]
        self.rows: int = job["rows"]
        self.snapshot_id: int | None = job["snapshot_id"] or None

    def with_storage_options(self, storage_options: Options) -> "IndexPlan":
        """Returns this plan with further storage options, such as credentials."""
        return IndexPlan(self._job, _merged(self._storage_options, storage_options))

    def write(self, rows: Any) -> str:
        """Writes index files from all the rows of one or more writers, sorted by `key`, and returns a message."""
        options = arguments.pairs("storage_options", self._storage_options)
        with Inputs() as inputs:
            stream = inputs.rows("rows", rows, None)
            return _native.call_for_bytes("write_index", plan_text(self), stream, options).decode()

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexPlan, ({**self._job, "tasks": []}, without_secrets(self._storage_options))

    def __repr__(self) -> str:
        return f"<paimonidx.IndexPlan of {self.rows} rows for {self.writers} writers at snapshot {self.snapshot_id}>"


def plan_text(plan: object) -> bytes:
    if not isinstance(plan, IndexPlan):
        raise arguments.wrong_type("plan", "an IndexPlan", plan)
    return arguments.text("plan", plan.text)
