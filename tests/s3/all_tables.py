"""All the table, index, upsert and race tests, on a store that fails now and then. `make test-s3-all` runs them."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import test_concurrency
from test_concurrency import *  # noqa: F403
from test_indexes import *  # noqa: F403
from test_scan import *  # noqa: F403
from test_upsert import *  # noqa: F403

pytestmark = pytest.mark.usefixtures("faults")

# It rearranges local directories.
del test_rows_copied_with_another_tables_sequence_numbers_move_but_take_no_patch  # noqa: F821


@pytest.fixture(autouse=True)
def parquet_from_bytes(monkeypatch):
    """Keeps pyarrow's own S3 client out of the tests."""
    read_table = pq.read_table
    monkeypatch.setattr(pq, "read_table", lambda file: read_table(pa.BufferReader(file.read_bytes())))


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
