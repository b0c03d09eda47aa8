"""Indexed lookups and upserts on Apache Paimon tables.

>>> import paimonidx as pi
>>> t = pi.create_table("warehouse/shop.db/orders", {"id": "int64", "status": "string"})
>>> t.append({"id": [1, 2], "status": ["new", "new"]}).rows
2
>>> t.build_index("id").rows
2
>>> t.upsert({"id": [2, 3], "status": ["paid", "new"]}, on="id").inserted
1
>>> t.scan("id = 2").to_arrow().to_pylist()
[{'id': 2, 'status': 'paid'}]

Importing the package loads no native code: the first call does.
"""

from ._distributed import IndexPlan, IndexTask
from ._errors import (
    AlreadyExistsError,
    CancelledError,
    ConflictError,
    CorruptError,
    InvalidInputError,
    NotFoundError,
    PaimonIdxError,
    StorageError,
    UnsupportedError,
)
from ._native.process import bytes_read, live_bytes, live_handles, release_memory, set_cache_limit
from ._results import (
    ConsumerInfo,
    ExpireResult,
    Explanation,
    IndexInfo,
    MaintainResult,
    MergeResult,
    OrphanResult,
    PurgeResult,
    Sizes,
    SnapshotInfo,
    TableName,
    UpdateResult,
    UpsertResult,
    Verification,
    WriteResult,
)
from ._scan import Plan, Scan, Split
from ._table import (
    BlobFile,
    Catalog,
    Consumer,
    Table,
    blob_descriptor,
    create_table,
    list_tables,
    open_catalog,
    open_table,
)
from ._table.merge import Merge, sql

__version__ = "0.1.0"

__all__ = [
    "AlreadyExistsError",
    "BlobFile",
    "CancelledError",
    "Catalog",
    "ConflictError",
    "Consumer",
    "ConsumerInfo",
    "CorruptError",
    "ExpireResult",
    "Explanation",
    "IndexInfo",
    "IndexPlan",
    "IndexTask",
    "InvalidInputError",
    "MaintainResult",
    "Merge",
    "MergeResult",
    "NotFoundError",
    "OrphanResult",
    "PaimonIdxError",
    "Plan",
    "PurgeResult",
    "Scan",
    "Sizes",
    "SnapshotInfo",
    "Split",
    "StorageError",
    "Table",
    "TableName",
    "UnsupportedError",
    "UpdateResult",
    "UpsertResult",
    "Verification",
    "WriteResult",
    "blob_descriptor",
    "bytes_read",
    "create_table",
    "list_tables",
    "live_bytes",
    "live_handles",
    "open_catalog",
    "open_table",
    "release_memory",
    "set_cache_limit",
    "sql",
]
