"""One Spark cluster for all the tests here. `make test-spark` runs them."""

import itertools

import pytest

import paimonidx.spark
import spark_cluster

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def spark(warehouse):
    # The newest Spark is here only for its planner.
    session = spark_cluster.start(warehouse, **{} if spark_cluster.HAS_PAIMON else {"master": "local[2]"})
    paimonidx.spark.register(session)
    yield session
    session.stop()


@pytest.fixture
def path(warehouse):
    return warehouse / "db.db" / f"t{next(NUMBERS)}"
