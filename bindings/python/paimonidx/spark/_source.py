"""The data source: the driver plans deferred splits, and the executors query the indexes."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from .._errors import InvalidInputError, UnsupportedError
from .._expressions import from_spark
from .._expressions.conditions import ANY_ROW, Bound
from .._scan import Scan, Split
from .._table import open_table
from .._table.catalog import open_named
from .._table.configured import configured_options

INDEX_LOCATION = "paimonidx.index.location"
_OF_TABLE = (INDEX_LOCATION, "paimonidx.allowed-paths")
_OPTIONS = (
    "path",
    "filter",
    "columns",
    "snapshot",
    "tag",
    "branch",
    "search_mode",
    "pushdown",
    "catalog",
    *_OF_TABLE,
)
_STORAGE, _CATALOG = "storage.", "catalog."
_HAS_PUSHDOWN = hasattr(DataSourceReader, "pushFilters")


def register(spark: SparkSession) -> None:
    """Makes spark.read.format("paimonidx") known to a session, and allows its option pushdown where Spark has that."""
    if _HAS_PUSHDOWN:
        spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(Source)


class Query:
    """The options of one read."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.options = dict(options)
        self.storage_options = {k.removeprefix(_STORAGE): v for k, v in options.items() if k.startswith(_STORAGE)}
        for name in self.options:
            if name not in _OPTIONS and not name.startswith((_STORAGE, _CATALOG)):
                known = ", ".join(_OPTIONS)
                raise InvalidInputError(f"unknown option {name!r}; the options are {known}, catalog.* and storage.*")
        catalog = configured_options(options["catalog"]) if "catalog" in options else {}
        catalog |= {k.removeprefix(_CATALOG): v for k, v in options.items() if k.startswith(_CATALOG)}
        # The executors read a catalog's table with the catalog's options.
        self.storage_options |= catalog
        self.by_name = bool(catalog)
        if "path" not in self.options:
            raise InvalidInputError("give the table's directory, or with a catalog its name, as in load(path)")
        if not self.options.get("snapshot", "1").isdecimal():
            raise InvalidInputError("the option snapshot must be a snapshot's id")
        # Not the default: Spark 4.1 keeps one plan for each load(), so a pushed filter also narrows its other uses.
        pushdown = self.options.get("pushdown", "false").lower()
        if pushdown not in ("true", "false"):
            raise InvalidInputError("the option pushdown must be true or false")
        self.pushdown = pushdown == "true"
        if self.pushdown and not _HAS_PUSHDOWN:
            raise UnsupportedError("the option pushdown needs Spark 4.1 or later; give the option filter instead")

    def scan(self, columns: list[str] | None, pushed: Bound = ANY_ROW) -> Scan:
        option = self.options.get
        table = (open_named if self.by_name else open_table)(
            self.options["path"],
            snapshot=int(self.options["snapshot"]) if "snapshot" in self.options else None,
            tag=option("tag"),
            branch=option("branch"),
            options={name: value for name, value in self.options.items() if name in _OF_TABLE},
            storage_options=self.storage_options,
        )
        # The line break ends a comment that the filter may close with.
        where = f"({option('filter') or 'TRUE'}\n) AND {pushed.sql}"
        mode: Any = option("search_mode")
        return table.scan(where, params=pushed.params, columns=columns, search_mode=mode, deferred=True)


class Source(DataSource):
    @classmethod
    def name(cls) -> str:
        return "paimonidx"

    def schema(self) -> StructType:
        chosen = self.options.get("columns")
        fields = []
        for field in Query(self.options).scan(chosen and [name.strip() for name in chosen.split(",")]).schema:
            try:
                fields += from_arrow_schema(pa.schema([field]), prefer_timestamp_ntz=True).fields
            except TypeError:
                raise UnsupportedError(
                    f"Spark has no type for column {field.name!r} ({field.type}); leave it out with the option columns"
                ) from None
        return StructType(fields)

    def reader(self, schema: StructType) -> DataSourceReader:
        query = Query(self.options)
        return (PushdownReader if query.pushdown else Reader)(query, _to_arrow(schema))


def _to_arrow(schema: StructType) -> pa.Schema:
    """Spark wants instants in UTC. Its later versions must be told that, and the earlier ones cannot be."""
    zone = {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_schema).parameters else {}
    converted: pa.Schema = to_arrow_schema(schema, **zone)
    return converted


class Reader(DataSourceReader):
    def __init__(self, query: Query, schema: pa.Schema) -> None:
        self.query, self.schema, self.pushed = query, schema, ANY_ROW

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(split.data) for split in self.query.scan(self.schema.names, self.pushed).plan().splits]

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        if partition is not None:  # which stands for a plan without splits
            for batch in Split(partition.value, self.query.storage_options).to_reader():
                yield batch.cast(self.schema)


class PushdownReader(Reader):
    def pushFilters(self, filters: list[Any]) -> Iterable[Any]:
        """Narrows the scan, and leaves every filter for Spark to apply again."""
        self.pushed = from_spark.translate(filters, self.query.scan(self.schema.names).schema)
        return filters
