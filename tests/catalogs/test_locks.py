"""Paimon's lock, which Java and we take from each other."""

import os
import signal
import threading

import pytest

import paimonidx as pi

from .conftest import LOCKING, SCHEMA, on, pairs, rows
from .gateway import Cutter


@on(*LOCKING)
def test_a_lock_that_is_not_granted(place, peer_in):
    impatient = place.open({"lock-acquire-timeout": "300 ms"}).create_table(place.name, SCHEMA)
    impatient.append(rows([1]))
    before = set(place.path.rglob("*.*"))
    java = peer_in(place)
    java.call("hold_lock", place.path, options={})
    try:
        for change in (lambda: impatient.append(rows([2])), lambda: impatient.set_options({"a": "b"})):
            with pytest.raises(pi.ConflictError, match=r"^the catalog's lock.*lock-acquire-timeout") as caught:
                change()
            assert caught.value.committed is False
        patient = place.catalog.open_table(place.name)
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            patient.append(rows([3]))
    finally:
        java.call("release_lock", place.path, options={})
    assert set(place.path.rglob("*.*")) == before
    # A request of ours that was left behind would now hold the lock.
    impatient.append(rows([4]))
    java.append(place.path, rows([5]))
    assert pairs(impatient.scan().to_arrow()) == pairs(rows([1, 4, 5]))


@on(*LOCKING)
def test_a_failed_commit_releases_the_lock(place):
    t = place.open({"lock-acquire-timeout": "300 ms"}).create_table(place.name, SCHEMA)
    (place.path / "snapshot").symlink_to("absent/directory")
    with pytest.raises(pi.StorageError):
        t.append(rows([1]))
    (place.path / "snapshot").unlink()
    assert t.append(rows([1])).snapshot_id == 1


@on("hive2", "hive4")
def test_a_lock_whose_reply_is_lost_is_released(place):
    t = place.open({"lock-acquire-timeout": "300 ms"}).create_table(place.name, SCHEMA)
    with Cutter(place.options["uri"], b"\0\0\0\4lock") as cutter:
        cut_off = place.open({"uri": cutter.uri}).open_table(place.name)
        with pytest.raises(pi.StorageError, match="cannot take the catalog's lock") as caught:
            cut_off.append(rows([1]))
    assert (caught.value.committed, t.append(rows([2])).snapshot_id) == (False, 1)


@on("hive2", "hive4")
def test_no_commit_under_the_lock_of_a_former_name(place, tmp_path):
    catalog = place.open({"lock-acquire-timeout": "300 ms"})
    t = catalog.create_table(place.name, SCHEMA, options={"path": str(tmp_path / "own")})
    catalog.rename_table(place.name, place.name + "2")  # the directory stays
    with pytest.raises(pi.NotFoundError, match="no table"):
        t.append(rows([1]))
    catalog.rename_table(place.name + "2", place.name)
    assert t.append(rows([1])).snapshot_id == 1
