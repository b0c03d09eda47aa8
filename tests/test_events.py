"""The library's events reach Python's logging."""

import logging
import subprocess
import sys
import threading
import time

from helpers import create
from paimonidx import _native


def commits(caplog):
    return [record for record in caplog.records if record.getMessage().startswith("committed")]


def test_an_event_is_a_record_of_the_calling_thread(tmp_path, caplog):
    path = tmp_path / "100%s"
    table = create(path, {"id": [1]})
    caplog.set_level(logging.DEBUG, "paimonidx")
    start = time.time()
    writer = threading.Thread(target=table.append, args=[{"id": [2]}], name="writer")
    writer.start()
    writer.join()
    (record,) = commits(caplog)
    assert (record.name, record.levelno, record.threadName) == ("paimonidx", logging.DEBUG, "writer")
    assert record.attributes["snapshot"] == 2 and f"table={path}" in record.getMessage()
    assert start - 0.001 <= record.created <= time.time()


def test_events_below_the_level_never_leave_the_library(path, caplog, monkeypatch):
    with caplog.at_level(logging.DEBUG, "paimonidx"):
        table = create(path, {"id": [1]})
    assert commits(caplog)
    taken = []
    monkeypatch.setattr(_native, "_log_events", lambda: taken.append(True))
    table.append({"id": [2]})
    assert not taken


def test_a_handler_may_use_the_library(path, caplog, monkeypatch):
    table, counts = create(path, {"id": [1]}), []

    def count_at_a_commit(record):
        if record.getMessage().startswith("committed"):
            counts.append(table.scan().count())

    caplog.set_level(logging.DEBUG, "paimonidx")
    monkeypatch.setattr(logging.getLogger("paimonidx"), "filters", [count_at_a_commit])
    table.append({"id": [2]})
    assert counts == [2]


def test_forking_and_exiting_while_a_thread_logs(tmp_path):
    program = """if True:
        import logging, os, threading, paimonidx as pi
        logging.basicConfig(filename="log", level=logging.DEBUG)
        t, wrote = pi.create_table("t", {"id": "int64"}), threading.Event()
        def write():
            while True:
                t.append({"id": [1]})
                wrote.set()
        threading.Thread(target=write, daemon=True).start()
        wrote.wait()
        for _ in range(5):
            if os.fork() == 0:
                logging.getLogger().handlers = [logging.FileHandler("child")]
                pi.create_table(str(os.getpid()), t.schema).append({"id": [1]})
                os._exit(0)
            assert os.wait()[1] == 0
    """
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert "committed" in (tmp_path / "log").read_text()
    assert (tmp_path / "child").read_text().count("committed") == 5  # their own events, and none of the parent's
