"""Each build in a process of its own."""

from contextlib import closing

import pytest

from .builds import RELEASE, TODAY, Build, Process, library_of


def start(package, library):
    if not library_of(RELEASE).exists():
        pytest.fail("the release is not built: run `make test-release`", pytrace=False)
    with closing(Process(Build(package, library))) as process:
        yield process


@pytest.fixture(scope="session")
def release():
    yield from start(RELEASE, RELEASE)


@pytest.fixture(scope="session")
def today():
    yield from start(TODAY, TODAY)


@pytest.fixture(scope="session")
def old_package():
    """The release's Python package on today's library."""
    yield from start(RELEASE, TODAY)
