"""Children that are forked after the library was used go on with what they inherit."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import textwrap

import pytest

from helpers import create
from programs import runner

IN_CHILD = """
def in_child(work):
    '''Returns its exit code.'''
    sys.stdout.flush()
    if (pid := os.fork()) == 0:
        signal.alarm(50)
        work()
        sys.exit()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])

def refusal(call):
    try:
        call()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
"""


@pytest.fixture
def run(tmp_path):
    return lambda program: runner(tmp_path)(IN_CHILD + textwrap.dedent(program))


def test_a_child_reopens_tables_catalogs_consumers_and_blobs(run):
    program = """
        t, catalog = table(), pi.open_catalog({"warehouse": "w"})
        catalog.create_database("db")
        named = catalog.create_table("db.films", "id INT, video BLOB")
        named.append({"id": [1], "video": [b"a film"]})
        video = named.open_blob(named.scan(blob_descriptors=True).to_arrow()["video"][0].as_py())
        t.append({"id": [-1]})
        past, closed = pi.open_table("t", snapshot=1), pi.open_table("t")
        consumer, deleted = closed.consumer("kept", start="latest"), t.consumer("deleted")
        closed.close()
        t.delete_consumer("deleted")
        def work():
            os.chdir("/")
            assert catalog.list_tables("db") == ["films"] and video.read() == b"a film"
            catalog.close()
            assert (named.name, named.scan().count(), past.scan().count()) == ("db.films", 1, 1000)
            t.append({"id": [-2]})
            assert consumer.poll(columns="id").to_arrow()["id"].to_pylist() == [-2]
            consumer.commit()
            assert "closed" in refusal(closed.scan) and "has been deleted" in refusal(deleted.poll)
            past.close()
            assert "closed" in refusal(past.scan)
        print(in_child(work), t.scan().count(), consumer.poll(), [c.name for c in t.consumers()])
    """
    assert run(program) == "0 1002 None ['kept']"


def test_a_scan_keeps_its_snapshot_schema_and_query(run):
    program = """
        t = pi.create_table("t", {"id": "int64"})
        empty = t.scan()
        t.append({"id": range(1000)})
        t.build_index("id")
        t.add_columns({"added": "int32"})
        ids = [3, 4, 5]
        scan = t.scan("id IN $ids", params={"ids": ids}, order_by="id DESC", limit=2)
        expected, changes, plain = scan.to_arrow(), t.changes(0), t.scan("id = 4", use_index=False)
        ids.clear()
        t.rename_column("id", "other")
        t.delete("other = 5")
        t.close()
        def work():
            assert scan.to_arrow() == expected and expected.shape == (2, 2)
            assert (scan.explain().indexes, plain.explain().indexes, empty.count()) == ([["id"]], [], 0)
            assert "make it again" in refusal(changes.count)
        print(in_child(work), changes.count())
    """
    assert run(program) == "0 1000"


def test_what_was_read_stays_usable_and_open_streams_say_why_not(run):
    program = """
        scan = table(300_000).scan()
        held = {"rows": scan.to_arrow(), "begun": scan.to_reader(), "new": scan.to_reader()}
        held["native"] = pa.RecordBatchReader.from_stream(scan)
        first = next(held["begun"])
        def work():
            assert held["new"].read_all() == held["rows"]
            assert "before the fork" in refusal(held["begun"].read_next_batch)
            assert "before the fork" in refusal(held["native"].read_next_batch)
            pi.create_table("copy", held["rows"]).append(held["rows"])
            held.clear()
            assert pi.live_bytes() == 0 and first["id"][7].as_py() == 7
        print(in_child(work), first.num_rows + held["begun"].read_all().num_rows, pi.open_table("copy").scan().count())
    """
    assert run(program) == "0 300000 300000"


def test_forks_while_the_parent_scans_and_commits(run):
    program = """
        t, done = table(300_000), threading.Event()
        log, rows = pi.create_table("log", {"id": "int64"}), [t.scan().to_arrow()]
        def busy():
            while not done.is_set():
                t.scan("id > 5").to_arrow()
                log.append({"id": [0]})
        def work():
            rows.clear()  # frees our buffers, whose pool the thread may have locked
            assert t.scan("id > 5", order_by="id DESC").to_arrow().num_rows == 299_994
            pi.release_memory()  # a collection, which a dead runtime would never end
            log.append({"id": [1]})
        thread = threading.Thread(target=busy)
        thread.start()
        codes = {in_child(work) for _ in range(15 if "PAIMONIDX_SWEEP" in os.environ else 2)}
        done.set()
        thread.join()
        print(codes, log.scan("id = 1").count() >= 2, log.verify().ok)
    """
    assert run(program) == "{0} True True"


def test_descendants_and_their_settings(run):
    program = """
        t = table()
        scan = t.scan("id < 10")
        pi.set_cache_limit(0)
        def descend(levels):
            if levels != 2:  # one generation never calls the library
                reads = []
                for _ in range(2):
                    before = pi.bytes_read()
                    assert scan.to_arrow().num_rows == 10 and pi.open_table("t").take([7])["id"][0].as_py() == 7
                    reads.append(pi.bytes_read() - before)
                assert reads[1] > reads[0] / 2  # nothing is cached
            assert levels == 0 or in_child(lambda: descend(levels - 1)) == 0
        print(in_child(lambda: descend(3)))
    """
    assert run(program) == "0"


@pytest.mark.parametrize("platform", ["linux", "another"])
def test_ctrl_c_works_in_a_child(run, platform):
    program = f"""
        import types
        pi._native.copies.sys = types.SimpleNamespace(platform={platform!r})
        t = table()
        def work():
            for attempt in range(2):
                try:
                    endless_append(t)
                except KeyboardInterrupt as interrupt:
                    print(interrupt.committed, t.scan().count(), end=" ")
        print(in_child(work))
    """
    assert run(program) == "False 1000 False 1000 0"


def test_no_signal_reaches_the_dead_runtime(run):
    program = """
        import ctypes
        def handlers():
            actions = {number: (ctypes.c_size_t * 32)() for number in (signal.SIGSEGV, signal.SIGPIPE, signal.SIGURG)}
            for number, action in actions.items():
                ctypes.CDLL(None).sigaction(number, None, action)
            return [action[0] for action in actions.values()]
        original = handlers()
        t = table()
        assert handlers()[0] != original[0]
        signal.signal(signal.SIGURG, lambda *_: None)  # the program's own must stay
        expected = [*original[:2], handlers()[2]]
        def work():
            assert handlers() == expected
            t.scan().count()
            assert in_child(lambda: print(handlers() == expected, end=" ")) == 0
        print(in_child(work))
    """
    assert run(program) == "True 0"


def test_a_forked_pool_looks_rows_up(run):
    program = """
        import multiprocessing
        t = table()
        t.build_index("id")
        def look_up(given, key):
            return [table.lookup({"id": [key]})["id"][0].as_py() for table in (given, t)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.starmap(look_up, [(t, 5), (t, 6), (t, 7)]))
    """
    assert run(program) == "[[5, 5], [6, 6], [7, 7]]"


APPLICATION = """
import json, os, time
import paimonidx as pi

table = pi.open_table("t")
table.lookup({"id": [0]})

def application(environment, respond):
    row = table.lookup({"id": [int(environment["QUERY_STRING"])]}).to_pylist()
    open(f"served-{os.getpid()}", "w").close()
    while sum(name.startswith("served-") for name in os.listdir()) < 4:  # so that each worker gets one request
        time.sleep(0.01)
    respond("200 OK", [])
    return [json.dumps([os.getpid(), row]).encode()]
"""


def test_a_preloading_gunicorn_with_four_workers(tmp_path):
    create(tmp_path / "t", {"id": range(100), "square": [i * i for i in range(100)]}, "id")
    (tmp_path / "service.py").write_text(APPLICATION)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--preload", "--workers=4", "--no-control-socket", f"--bind=fd://{listener.fileno()}"]
        command = [sys.executable, "-m", "gunicorn", *options, "service:application"]
        with subprocess.Popen(command, cwd=tmp_path, pass_fds=[listener.fileno()]) as server:
            try:
                clients = [http.client.HTTPConnection(*listener.getsockname(), timeout=60) for _ in range(4)]
                for key, client in enumerate(clients):
                    client.request("GET", f"/?{key}")
                workers, found = zip(*(json.load(client.getresponse()) for client in clients), strict=True)
            finally:
                server.send_signal(signal.SIGINT)
    assert list(found) == [[{"id": key, "square": key * key}] for key in range(4)]
    assert len(set(workers) - {server.pid}) == 4 and server.returncode == 0
