"""The commands changes and consumer."""

import json
import time

import pytest

import paimonidx as pi
from helpers import create


@pytest.fixture
def t(path):
    table = create(path, {"id": [1, 2], "n": [0, 0]})
    table.update({"n": 5}, "id = 2")
    table.delete("id = 1")
    return table


def while_it_waits(monkeypatch, *writes):
    """Makes one write in each of the command's pauses, and then interrupts it."""
    pending = list(writes)

    def sleep(_):
        if not pending:
            raise KeyboardInterrupt
        pending.pop(0)()

    monkeypatch.setattr(time, "sleep", sleep)


def test_a_range(cli, t):
    assert cli("changes", t.path, "--from", 1, "-f", "csv").out == "id,n,_ROW_KIND\n2,0,-U\n2,5,+U\n1,0,-D\n"
    assert cli("changes", t.path, "id = 2", "--to", 1, "-c", "N", "-f", "csv").out == "n,_ROW_KIND\n0,+I\n"
    assert "does not exist" in cli("changes", t.path, "--from", 9, code=3).err


def test_following(cli, t, monkeypatch):
    writes = [
        t.compact,
        lambda: t.append({"id": [3]}),
        lambda: t.add_columns({"more": "int64"}),
        lambda: t.delete("id = 2"),
    ]
    while_it_waits(monkeypatch, *writes)
    assert cli("changes", t.path, "--follow", "-f", "csv", code=130).out == "id,n,_ROW_KIND\n3,,+I\n2,5,-D\n"
    assert t.consumers() == []


def test_a_consumer_goes_on_where_it_stopped(cli, t, monkeypatch):
    while_it_waits(monkeypatch, lambda: t.append({"id": [3]}))
    lines = cli("changes", t.path, "--follow", "--consumer", "c", "-f", "jsonl", code=130).out.splitlines()
    assert [json.loads(line)["id"] for line in lines] == [2, 3]
    assert cli("changes", t.path, "--consumer", "c", "-f", "csv").out == "id,n,_ROW_KIND\n"
    t.delete("id = 3")
    cli("changes", t.path, "--consumer", "c", "-o", "missing/changes.csv", code=3)
    assert cli("changes", t.path, "--consumer", "c", "-f", "csv").out == "id,n,_ROW_KIND\n3,,-D\n"
    assert cli("consumer", "list", t.path, "-f", "csv").out.splitlines()[1].startswith("c,6,")
    cli("consumer", "delete", t.path, "c")
    cli("consumer", "delete", t.path, "c", code=3)


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--follow", "--to", "2"], 2),
        (["--follow", "-o", "out.csv"], 2),
        (["--follow", "--interval", "0"], 2),
        (["--consumer", "c", "--to", "2"], 2),
        (["--consumer", "c", "nothing = 1"], 1),
    ],
)
def test_bad_flags(cli, t, flags, code):
    cli("changes", t.path, *flags, code=code)
    assert pi.open_table(t.path).consumers() == []
