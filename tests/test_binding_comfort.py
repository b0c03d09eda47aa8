"""What people see: notebook HTML, the log and the progress bar."""

import logging
import os
import pty
import re
import sys
import threading
from html.parser import HTMLParser

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create
from paimonidx._display import progress as drawing

MARKUP = "<script>&amp;"


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data + "|"


def test_html_keeps_text_as_text(tmp_path):
    t = create(tmp_path / "<b>.db" / MARKUP, {MARKUP: ["x"]}, [MARKUP])
    scan = t.scan(f"\"{MARKUP}\" = '<i>'")
    for shown in (t, scan, scan.explain(), *t.indexes(), *pi.list_tables(tmp_path), pi.Verification(False, [MARKUP])):
        page = Page(shown)
        assert page.tags <= {"table", "caption", "tr", "th", "td", "pre"} and MARKUP in page.text


def test_html_shows_the_figures(path):
    t = create(path, {"day": [1, 1], "id": [1, 2]}, "id", partition_by="day")
    assert "day|BIGINT|partition|" in Page(t).text and f"id|btree|{t.indexes()[0].bytes}|2|0|0|" in Page(t).text
    assert Page(t.scan().plan()).text == "Plan|splits|snapshot_id|1|2|"
    assert Page(t.delete("id = 1")).text.startswith("WriteResult|rows|files|snapshot_id|1|")
    t.close()
    assert "closed" in Page(t).text and "closed" in repr(t)


def test_the_log_has_writes_and_at_debug_plans(path, caplog):
    t = create(path, {"id": [1, 2]}, "id")
    assert caplog.messages == []
    caplog.set_level(logging.INFO, "paimonidx")
    result = t.upsert({"id": [3]}, on="id")
    t.scan("id = 3").to_arrow()
    (message,) = caplog.messages
    assert re.sub(r"took [\d.]+ ms", "took 1 ms", message) == f"upsert on {path} took 1 ms: {result}"
    caplog.set_level(logging.DEBUG, "paimonidx")
    scan = t.scan("id = 3")
    scan.to_arrow()
    assert scan.explain().text in caplog.messages[-1]


@pytest.fixture
def on_terminal(monkeypatch):
    """Runs a function with a terminal for standard error, and returns what that showed."""

    def run(function):
        screen, line = pty.openpty()
        with open(screen, "rb", buffering=0) as shown, open(line, "w") as stderr, monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", stderr)
            patch.setattr(drawing, "_QUIET_SECONDS", 0)
            seen = bytearray()

            def wait_for(text):
                while text not in seen:
                    seen.extend(shown.read(4096))

            function(wait_for)
            os.write(line, b"$")
            wait_for(b"$")
            return seen.decode().removesuffix("$")

    return run


def test_long_work_draws_a_bar_on_a_terminal(path, on_terminal):
    t = pi.create_table(path, {"id": "int64"})

    def append(wait_for):
        def batches():
            wait_for(b"append [ ###")
            yield pa.record_batch({"id": [1]})

        t.append(batches())

    assert re.search(r"\] \d+ s\r +\r$", on_terminal(append))
    assert on_terminal(lambda _: t.build_index("id")).endswith("100%\r\n")
    assert "paimonidx progress" not in [thread.name for thread in threading.enumerate()]


def test_the_bar_can_be_turned_off(path, on_terminal, monkeypatch, capsys):
    t = create(path, {"a": [1], "b": [1], "c": [1]})
    assert on_terminal(lambda _: t.build_index("a", progress=False)) == ""
    monkeypatch.setattr(drawing, "_QUIET_SECONDS", 0)
    t.build_index("b")
    assert capsys.readouterr().err == ""  # not a terminal
    monkeypatch.setenv("PAIMONIDX_PROGRESS", "0")
    assert on_terminal(lambda _: t.build_index("c")) == ""
