"""Fixtures for every test: a place for a table, and the peers, each started once."""

import os
import signal

import pytest

from interop.peers import JavaPeer, PeerMissingError, PypaimonPeer, RustPeer

# Tests talk only to what they started themselves.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A background job inherits an ignored SIGINT, and some tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)

LEFT_OUT = "left out: "


@pytest.fixture
def path(tmp_path):
    """Where a table may be created, laid out as Paimon's filesystem catalog expects."""
    return tmp_path / "db.db" / "t"


def run_peer(start):
    try:
        peer = start()
    except PeerMissingError as error:
        if os.environ.get("CI") == "true":
            pytest.fail(str(error), pytrace=False)
        pytest.skip(LEFT_OUT + str(error))
    yield peer
    peer.close()


@pytest.fixture(scope="session")
def java():
    yield from run_peer(JavaPeer)


@pytest.fixture(scope="session")
def pypaimon():
    yield from run_peer(PypaimonPeer)


@pytest.fixture(scope="session")
def rust():
    yield from run_peer(RustPeer)


@pytest.fixture(params=["java", "pypaimon", "rust"])
def peer(request):
    """Each peer in turn. To choose: `@pytest.mark.parametrize("peer", ["java", "rust"], indirect=True)`."""
    return request.getfixturevalue(request.param)


def pytest_terminal_summary(terminalreporter):
    """Name the tests that a missing peer kept from running."""
    by_reason = {}
    for report in terminalreporter.stats.get("skipped", []):
        _, found, reason = report.longrepr[2].partition(LEFT_OUT)
        if found:
            by_reason.setdefault(reason, set()).add(report.nodeid.split("[")[0])
    for reason, tests in by_reason.items():
        terminalreporter.section("tests left out", yellow=True)
        terminalreporter.line("\n".join([reason, *sorted(tests)]))
