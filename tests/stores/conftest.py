"""The stores, each started once, and a fresh warehouse on one for each test."""

import contextlib
import functools
import itertools
import os
from dataclasses import replace

import pytest

from catalogs.launch import jars
from interop.peers import JavaPeer, RustPeer

from . import emulators

KINDS = ["gs", "azure", "hdfs"]
_numbers = itertools.count()


def on(*kinds):
    return pytest.mark.parametrize("store", kinds, indirect=True)


@pytest.fixture(scope="session")
def start():
    """Starts a server or peer by its name, unless it runs already."""
    starts = {kind: getattr(emulators, kind) for kind in KINDS}
    starts["java"] = lambda: contextlib.closing(JavaPeer(jars=jars(emulators.BUILD / "gs", emulators.BUILD / "wasb")))
    starts["rust"] = lambda: contextlib.closing(RustPeer())
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AZURE", "GOOGLE_", "HADOOP_"))]:
            patch.delenv(name)
        yield functools.cache(lambda name: stack.enter_context(starts[name]()))


@pytest.fixture
def store(request, start):
    whole = start(request.param)
    return replace(whole, root=f"{whole.root}/w{next(_numbers)}")


@pytest.fixture
def peer_on(store, start):
    """Gives a peer whose warehouse is the store's."""

    def peer_on(name):
        start(name).use_catalog({"warehouse": store.root} | store.peers[name])
        return start(name)

    return peer_on
