"""The library is a good guest in a process. Each test is a program of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, sys, threading
import paimonidx as pi, pyarrow as pa

def table(rows=1000):
    t = pi.create_table("t", {"id": "int64"})
    t.append({"id": range(rows)})
    return t

def endless_append(t):
    '''Stays in native code, where Python acts on no signal, until it is cancelled.'''
    batch = pa.record_batch({"id": pa.repeat(0, 1 << 20)})
    rows = pa.Table.from_batches([batch] * 200_000)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    t.append(rows)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
"""


@pytest.fixture
def run(tmp_path):
    def run(program, **environment):
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(program)]
        environment = {**os.environ, **environment}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run


def test_import_loads_nothing_and_allows_a_fork(run):
    program = """
        assert not {"pandas", "polars", "duckdb"} & set(sys.modules)
        assert "libpaimonidx" not in open("/proc/self/maps").read()
        if os.fork() == 0:
            table()
            sys.exit()
        print(os.wait()[1], pi.open_table("t").scan().count())
    """
    assert run(program) == "0 1000"


def test_a_child_forked_after_use_raises_and_exits(run):
    program = """
        t = table()
        scan = t.scan()
        rows, reader, capsule = scan.to_arrow(), scan.to_reader(), scan.__arrow_c_stream__()
        next(reader)
        if os.fork() == 0:
            assert rows["id"][999].as_py() == 999
            for call in (t.scan, scan.to_arrow, lambda: t.append(rows), lambda: pi.open_table("t")):
                try:
                    call()
                except pi.UnsupportedError as error:
                    print("spawn" in str(error), end=" ")
            sys.exit()
        print(os.wait()[1], scan.count())
    """
    assert run(program) == "True True True True 0 1000"


def test_spawned_workers_read_splits(run):
    program = """
        import multiprocessing, operator
        splits = table().scan("id < 10", deferred=True).plan().splits
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(sum(map(len, pool.map(operator.methodcaller("to_arrow"), splits))))
    """
    assert run(program) == "10"


@pytest.mark.parametrize("before, after", [("", ""), ("import polars", ""), ("", "import polars, duckdb")])
def test_ctrl_c_cancels_a_call_and_only_that_one(run, before, after):
    program = f"""
        {before}
        t = table()
        {after}
        for attempt in range(2):
            try:
                endless_append(t)
            except KeyboardInterrupt:
                print(t.snapshot_id, t.scan().count(), end=" ")
        print(len(os.listdir("t/bucket-0")), pi.live_bytes())
    """
    assert run(program) == "1 1000 1 1000 1 0"


def test_ctrl_c_reaches_the_programs_own_handler(run):
    program = """
        t = table()
        signal.signal(signal.SIGINT, lambda *_: print("handled", end=" "))
        try:
            endless_append(t)
        except pi.CancelledError:
            print(t.snapshot_id)
    """
    assert run(program) == "handled 1"


def test_ctrl_c_in_a_callback(run):
    program = """
        t = table()
        def batches():
            yield pa.record_batch({"id": [1]})
            signal.raise_signal(signal.SIGINT)
        for call in (
            lambda: t.append(batches()),
            lambda: t.build_index("id", progress=lambda *_: signal.raise_signal(signal.SIGINT)),
        ):
            try:
                call()
            except KeyboardInterrupt:
                print(t.snapshot_id, end=" ")
    """
    assert run(program) == "1 1"


def test_ctrl_c_leaves_other_threads_calls_alone(run):
    program = """
        t = table()
        started, interrupted = threading.Event(), threading.Event()
        def batches():
            yield pa.record_batch({"id": [1]})
            started.set()
            interrupted.wait()
            yield pa.record_batch({"id": [2]})
        writer = threading.Thread(target=t.append, args=[batches()])
        writer.start()
        started.wait()
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            interrupted.set()
        writer.join()
        print(t.scan().count())
    """
    assert run(program) == "1002"


def test_ctrl_c_is_not_lost_in_a_destructor(run):
    program = """
        import ctypes, functools, operator
        scans = [table().scan()]
        steps = [functools.partial(getattr(ctypes.CDLL(None), "raise"), signal.SIGINT), scans.clear]
        try:
            list(map(operator.methodcaller("__call__"), steps))  # no Python code runs between the two
            os.getpid()
        except KeyboardInterrupt:
            print(pi.live_handles())
    """
    assert run(program) == "0"


def test_a_storm_of_signals_after_polars_took_the_handler(run):
    program = """
        t = table(300_000)
        signal.signal(signal.SIGINT, lambda *_: None)
        import polars
        t.scan().count()
        def storm():
            for _ in range(3000):
                for thread in os.listdir("/proc/self/task"):
                    libc.tgkill(os.getpid(), int(thread), signal.SIGINT)
        import ctypes
        libc = ctypes.CDLL(None)
        sender = threading.Thread(target=storm)
        sender.start()
        while sender.is_alive():
            try:
                t.scan("id > 5").to_arrow()
            except pi.CancelledError:
                pass
        print(t.scan().count())
    """
    assert run(program) == "300000"


def test_exit_with_open_streams(run):
    program = """
        import duckdb
        scan = table(500_000).scan()
        reader, native = scan.to_reader(), pa.RecordBatchReader.from_stream(scan)
        kept = next(reader), next(native), scan.__arrow_c_stream__(), scan.to_reader()
        print(duckdb.sql("FROM scan LIMIT 1").fetchall())
        def forever():
            while True:
                scan.to_arrow()
        threading.Thread(target=forever, daemon=True).start()
    """
    assert run(program) == "[(0,)]"


def test_a_missing_library_is_named(run, tmp_path):
    program = """
        try:
            pi.open_table("t")
        except pi.PaimonIdxError as error:
            print(error)
    """
    assert run(program, PAIMONIDX_LIBRARY=str(tmp_path / "absent.so")).startswith(f"cannot load {tmp_path}/absent.so")
