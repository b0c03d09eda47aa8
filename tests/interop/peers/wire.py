"""The protocol of the peer processes: one JSON request a line, one JSON reply a line.

    {"op": "append", "path": "...", "data": <table>}  ->  {"result": ...} or {"error": "..."}

Between Python processes a table is {"$arrow": <base64 of an IPC stream>}.
"""

import base64
import json
import os
import sys
import traceback

import pyarrow as pa


def pack_table(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return {"$arrow": base64.b64encode(sink.getvalue()).decode()}


def unpack_table(value):
    return pa.ipc.open_stream(base64.b64decode(value["$arrow"])).read_all() if "$arrow" in value else value


def serve(operations):
    """Answer requests until standard input ends, each by the function that it names."""
    by_name = {operation.__name__: operation for operation in operations}
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the peer prints must not pass for a reply.
    for line in sys.stdin:
        request = json.loads(line, object_hook=unpack_table)
        op = request.pop("op")
        try:
            if op not in by_name:
                raise NotImplementedError(f"this peer has no {op}")
            reply = json.dumps({"result": by_name[op](**request)}, default=pack_table)
        except BaseException:  # A Rust panic is no Exception.
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, file=replies, flush=True)
