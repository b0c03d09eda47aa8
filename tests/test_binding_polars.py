"""A table's lazy frame answers as Polars' own does. `make test-polars` runs this on other versions too."""

from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from helpers import create

ROWS = {"id": [1, 2, 3, 4], "name": ["ab", None, "b", "a%"]}
ID, NAME, INDEX = pl.col("id"), pl.col("name"), pl.col("index")

QUERIES = {
    "count": lambda frame: frame.select(pl.len()),
    "filtered count": lambda frame: frame.filter(ID > 1).select(pl.len()),
    "constant": lambda frame: frame.with_columns(one=1).select("one"),
    "no rows": lambda frame: frame.filter(ID > 9),
    "filter, head": lambda frame: frame.filter(ID > 1).head(2),
    "head, filter": lambda frame: frame.head(2).filter(ID > 1),
    "empty head": lambda frame: frame.head(0),
    "tail": lambda frame: frame.tail(2),
    "slice": lambda frame: frame.slice(1, 2).select("name", "id"),
    "is_in": lambda frame: frame.filter(ID.is_in([2, 3]) & NAME.str.starts_with("b")),
    "index": lambda frame: frame.with_row_index().filter(ID > 2),
    "only index": lambda frame: frame.with_row_index().select("index"),
    "index by id": lambda frame: frame.with_row_index().filter(ID > 2).select("index"),
    "index by index": lambda frame: frame.with_row_index().filter(INDEX > 1).select("index"),
    "index and name": lambda frame: frame.with_row_index().filter(ID > 2).select("name", "index"),
    "filter, index": lambda frame: frame.filter(ID > 2).with_row_index().select("index"),
    "mean": lambda frame: frame.filter(ID.mean() < ID),
    "sort, head": lambda frame: frame.sort("id", descending=True).head(2),
    "sort by expression": lambda frame: frame.sort(-ID).head(2).select("name"),
    "filter, sort, head": lambda frame: frame.filter(ID > 1).filter(NAME != "b").sort("name").head(1),
    "top_k": lambda frame: frame.top_k(2, by="id").sort("id"),
    "text like a hint": lambda frame: frame.filter(NAME == ".dynamic_pred: 0()"),
    "join": lambda frame: frame.join(frame.filter(ID < 3), on="id").sort("id"),
}


@pytest.fixture(scope="module")
def t(tmp_path_factory):
    return create(tmp_path_factory.mktemp("polars") / "t", ROWS, "id")


@pytest.mark.parametrize("engine", ["auto", "in-memory", "streaming"])
@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
def test_query(t, query, engine):
    assert_frame_equal(query(t.to_polars_lazy()).collect(engine=engine), query(pl.LazyFrame(ROWS)).collect())


def test_a_filter_beside_a_top_k_still_reaches_the_index(t, caplog):
    caplog.set_level("DEBUG", "paimonidx")
    assert t.to_polars_lazy().filter(ID == 3).sort("name").head(1).collect().rows() == [(3, "b")]
    assert "found 1 row" in caplog.text


def test_a_set_of_decimals(path):
    t = create(path, {"price": [Decimal("1.50"), Decimal("2.25")]})
    listed = pl.col("price").is_in([Decimal("1.50")])
    try:
        t.scan().to_polars().filter(listed)
    except pl.exceptions.InvalidOperationError:
        pytest.skip("this version refuses the filter on its own frames too")
    assert t.to_polars_lazy().filter(listed).collect().rows() == [(Decimal("1.50"),)]


def test_each_collect_reads_the_current_snapshot(path):
    t = create(path, ROWS)
    lazy = t.to_polars_lazy()
    assert lazy.collect().height == 4
    t.append(pl.DataFrame({"id": [5]}))
    assert lazy.collect().height == 5
