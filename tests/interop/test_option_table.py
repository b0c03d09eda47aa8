"""Our table of options against Paimon Java's, and against the manual."""

import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

import paimonidx as pi

from .model import assert_rows
from .peers import PeerError

ROOT = Path(__file__).parents[2]
# A sweep gives each option a table of its own, so that none can hide another's effect.
TOGETHER = 1 if os.environ.get("PAIMONIDX_SWEEP") else 150


@pytest.fixture(scope="module")
def ours():
    """Our rows, under each of their names."""
    command = ["go", "run", "./core/internal/format/options/list"]
    rows = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
    return {key: row for row in rows for key in row["keys"]}


def plain(default):
    """Spell a size in bytes and a duration in milliseconds."""
    units = {"kb": 2**10, "mb": 2**20, "gb": 2**30, "ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000}
    quantity = re.fullmatch(r"(\d+)([a-z]+)", default)
    return str(int(quantity[1]) * units[quantity[2]]) if quantity else default


def test_each_of_paimons_options_has_a_stance_and_its_default(java, ours):
    theirs = java.list_options()
    assert len(theirs) > 300
    for option in theirs:
        option["keys"] = [key.replace("#", "*") for key in option["keys"]]
    assert [key for option in theirs for key in option["keys"] if key not in ours] == []
    older_names = {key for option in theirs for key in option["keys"][1:]}
    for option in theirs:
        key, *older = option["keys"]
        row = ours[key]
        if key != row["keys"][0]:
            assert key in older_names
            continue
        immutable = option["immutable"] or key == "path"  # which Java checks apart
        assert (key, plain(row["default"]), row["immutable"]) == (key, option["default"], immutable)
        assert row["keys"][1:] == older or key == "format-table.file.compression"


def test_the_manual_names_what_we_warn_of_or_refuse(ours):
    section = (ROOT / "docs" / "compatibility.md").read_text().split("\n## Options\n")[1].split("\n## ")[0]
    stated = {}
    for stance, cells in re.findall(r"^\| (Warned|Refused)(.*)", section, re.MULTILINE):
        stated |= dict.fromkeys(re.findall(r"`([^`=]+)", cells), stance.lower())
    stances = {row["keys"][0]: row["stance"] for row in ours.values() if row["stance"] in ("warned", "refused")}
    assert {key: stated.get(key) for key in stances} == stances


SCHEMA = pa.schema({"id": pa.int64(), "v": pa.int64(), "s": pa.string(), "p": pa.string()})
KINDS = {
    "append": ({"partition_by": ["p"]}, {}),
    "keyed": ({"primary_key": ["id"]}, {"bucket": "1"}),
    "keyed-vectors": ({"primary_key": ["id"]}, {"bucket": "1", "deletion-vectors.enabled": "true"}),
}
VALUES = {
    "Boolean": ["true", "false", "x"],
    "Integer": ["2", "1", "0", "-1", "3000000000"],
    "Long": ["2", "0", "-1", "x"],
    "Double": ["0.08", "0", "1", "2", "x"],
    "MemorySize": ["1 mb", "1000", "0", "x"],
    "Duration": ["1 d", "0", "x"],
    "Map": ["0:none", "0:parquet", "x"],
    "String": ["v", "s", "", "none"],
}
VALUES["Float"] = VALUES["Double"]
# Only the user knows whether Java has these classes, or a job that compacts while it waits.
LEFT_OUT = {"tag.callbacks", "pk-full-text.index.columns", "lookup.remote-file.enabled", "visibility-callback.enabled"}
LEFT_OUT |= {"primary-key", "partition"}  # they make another kind of table
LEFT_OUT |= {"partition.timestamp-format.strict"}  # Java then takes only times as partition values


def orders(ids):
    # As a time, v lies in the future; as a row kind, s is an insert.
    columns = {"id": ids, "v": [2_100_000_000 + i for i in ids], "s": ["+I"] * len(ids), "p": ["a"] * len(ids)}
    return pa.table(columns, SCHEMA)


class Trial:
    """Tables of one kind, with further options."""

    def __init__(self, java, directory, kind):
        self.java, (self.keys, self.options) = java, KINDS[kind]
        self.paths = (directory / "db.db" / f"t{n}" for n in itertools.count())

    def create(self, options):
        path = next(self.paths)
        try:
            return pi.create_table(path, SCHEMA, **self.keys, options=self.options | options)
        except (pi.InvalidInputError, pi.UnsupportedError):
            assert not path.exists()
            return None

    def failures(self, options):
        """Return the options that we store and Java then fails on."""
        table = self.create(options)
        if table is None:  # they exclude each other
            return self.failures_of_halves(options)
        try:
            self.take_turns(table)
        except (PeerError, AssertionError, pi.PaimonIdxError) as error:
            cause = re.findall(r"^\S.*", f"{type(error).__name__}: {error}", re.MULTILINE)[-1][:200]
            return (len(options) > 1 and self.failures_of_halves(options)) or [f"{options}: {cause}"]
        return []

    def failures_of_halves(self, options):
        items = list(options.items())
        return self.failures(dict(items[::2])) + self.failures(dict(items[1::2]))

    def take_turns(self, table):
        table.append(orders([1, 2]))
        self.java.append(table.path, orders([2, 3] if table.primary_key else [3]))
        try:
            self.java.compact(table.path)
        except PeerError as error:
            if "nothing to compact" not in str(error):
                raise
        assert_rows(self.java.read(table.path), orders([1, 2, 3]))
        assert_rows(table.scan().to_arrow(), orders([1, 2, 3]))


@pytest.mark.parametrize("kind", KINDS if TOGETHER == 1 else ["append", "keyed"])
def test_java_reads_and_writes_under_every_option_that_we_store(java, tmp_path, kind):
    trial, rounds = Trial(java, tmp_path, kind), {}
    for option in java.list_options():
        key, values = option["keys"][0], VALUES.get(option["type"]) or [*option["choices"], "x"]
        values = [value for value in values if value != option["default"] or not value]
        for n, value in enumerate(values if TOGETHER == 1 else values[:1]):
            if key not in LEFT_OUT and trial.create({key: value}):
                rounds.setdefault(n, []).append((key, value))
    assert len(rounds[0]) > 250
    groups = [dict(stored[i : i + TOGETHER]) for stored in rounds.values() for i in range(0, len(stored), TOGETHER)]
    failures = [failure for group in groups for failure in trial.failures(group)]
    assert not failures, "\n".join(failures)
