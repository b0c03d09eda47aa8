"""All the table, index, upsert and race tests, on a store that fails now and then. `make test-s3-all` runs them."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

import test_concurrency
from test_concurrency import *  # noqa: F403
from test_indexes import *  # noqa: F403
from test_scan import *  # noqa: F403
from test_upsert import *  # noqa: F403

pytestmark = pytest.mark.usefixtures("faults")


def shorten_races():
    test_concurrency.BATCHES = 5


@pytest.fixture(scope="module", autouse=True)
def short_races():
    shorten_races()


@pytest.fixture
def processes(proxy):
    """They start after the proxy, so they inherit its credentials."""
    with ProcessPoolExecutor(test_concurrency.WRITERS + 1, multiprocessing.get_context("spawn"), shorten_races) as pool:
        yield pool
