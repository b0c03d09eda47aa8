"""The main job, as a user of the installed package runs it: main_job.py TABLE"""

import sys
from pathlib import Path

import pyarrow as pa

import paimonidx as pi
from paimonidx import _native

assert Path(pi.__file__).is_relative_to(sys.prefix) and _native.library_path().parent == Path(pi.__file__).parent

ids = range(10_000)
orders = pa.table({"tenant": [i % 10 for i in ids], "id": ids, "status": ["new"] * len(ids)})
pi.create_table(sys.argv[1], orders.schema).append(orders)

table = pi.open_table(sys.argv[1])
assert table.build_index(["tenant", "id"]).rows == 10_000
result = table.upsert({"tenant": [7, 7], "id": [17, 10_007], "status": ["paid", "sent"]}, on=["tenant", "id"])
assert (result.updated, result.inserted) == (1, 1)

scan = table.scan("tenant = 7 AND id IN $ids", params={"ids": [7, 17, 18, 10_007]}, order_by="id")
assert scan.to_arrow()["status"].to_pylist() == ["new", "paid", "sent"]
assert (scan.explain().indexes, scan.explain().uncovered_rows) == ([["tenant", "id"]], 0)
assert sum(split.to_arrow().num_rows for split in table.scan().plan().splits) == 10_001
assert table.verify().ok
