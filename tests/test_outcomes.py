"""An exception that ends a write says whether the write was committed."""

import ctypes
import logging
import pickle
import signal
import sys

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create, rows
from paimonidx import _native
from paimonidx.cli import main


@pytest.fixture
def table(path):
    return create(path, {"id": [1]})


@pytest.fixture
def interrupt_after(monkeypatch):
    """Makes SIGINT arrive as a function of the library returns, before Python has stored its status."""

    def arrange(name):
        find = _native._function
        function, token = find(name)

        def interrupted(*arguments):
            function(*arguments)
            getattr(ctypes.CDLL(None), "raise")(signal.SIGINT)
            pytest.fail("the signal was not handled")

        monkeypatch.setattr(_native, "_function", lambda other: (interrupted, token) if other == name else find(other))

    return arrange


def test_errors_before_a_commit_are_not_committed(table, path):
    for call in (
        lambda: table.append({"id": ["one"]}),
        lambda: table.append({"id": [2]}, mode=7),
        lambda: table.delete_tag("absent"),
        lambda: table.scan("absent = 1"),
        lambda: pi.create_table(path, table.schema),
    ):
        with pytest.raises(pi.PaimonIdxError) as failure:
            call()
        assert failure.value.committed is False


@pytest.mark.parametrize("committed", [False, True, None])
def test_pickling_keeps_the_outcome(committed):
    error = pi.StorageError("the disk is full")
    error.committed = committed
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.committed) == (pi.StorageError, "the disk is full", committed)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("append", lambda t: t.append({"id": [2]})),
        ("upsert", lambda t: t.upsert({"id": [2]}, on="id")),
        ("delete", lambda t: t.delete("id = 1")),
        ("build_index", lambda t: t.build_index("id")),
        ("add_columns", lambda t: t.add_columns({"n": "int64"})),
        ("create_tag", lambda t: t.create_tag("first")),
        ("create_table", lambda t: pi.create_table(t.path + "2", t.schema)),
    ],
)
def test_ctrl_c_after_a_commit_says_so(table, interrupt_after, name, call):
    interrupt_after(name)
    with pytest.raises(KeyboardInterrupt) as interrupt:
        call(table)
    assert interrupt.value.committed is True
    if sys.version_info >= (3, 11):
        assert interrupt.value.__notes__ == [f"paimonidx: the {name} was committed; do not repeat it"]


def test_ctrl_c_after_a_failure_is_not_committed(table, interrupt_after):
    interrupt_after("append")
    with pytest.raises(KeyboardInterrupt) as interrupt:
        table.append({"id": ["one"]})
    assert interrupt.value.committed is False


def test_ctrl_c_while_a_write_is_logged(table, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "paimonidx")
    monkeypatch.setattr(logging.getLogger("paimonidx"), "filters", [lambda _: signal.raise_signal(signal.SIGINT)])
    with pytest.raises(KeyboardInterrupt) as interrupt:
        table.append({"id": [2]})
    assert interrupt.value.committed is True and rows(table) == [(1,), (2,)]


@pytest.mark.parametrize("batches_before", [0, 1])
def test_a_write_by_the_data_source_is_not_the_callers(table, path, batches_before):
    other = create(path.with_name("other"), {"id": [1]})

    def batches():
        yield from [pa.record_batch({"id": [2]})] * batches_before
        other.append({"id": [2]})
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as interrupt:
        table.append(batches())
    assert interrupt.value.committed is False and rows(table) == [(1,)]


@pytest.fixture
def csv(tmp_path):
    (tmp_path / "rows.csv").write_text("id\n2\n")
    return str(tmp_path / "rows.csv")


@pytest.mark.parametrize("command", ["append", "create"])
def test_an_interrupted_command_says_that_it_committed(path, csv, interrupt_after, capsys, command):
    if command == "append":
        pi.create_table(path, {"id": "int64"})
    interrupt_after("append")
    assert main([command, str(path), csv]) == 130
    assert capsys.readouterr().err == (
        "paimonidx: error: interrupted\nthe change is committed; do not run the command again\n"
    )
    assert rows(pi.open_table(path)) == [(2,)]
