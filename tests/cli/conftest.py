import io
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from paimonidx.cli import main


class Outcome(NamedTuple):
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsysbinary):
    """Runs the command in this process and in an empty directory, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b"", code=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(encoded(stdin))))
        status = main([str(argument) for argument in arguments])
        outcome = Outcome(*(stream.decode(errors="surrogateescape") for stream in capsysbinary.readouterr()))
        assert status == code, outcome.err
        return outcome

    return run


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(encoded(content))
        return Path(name)

    return write


def encoded(content):
    return content.encode() if isinstance(content, str) else content
