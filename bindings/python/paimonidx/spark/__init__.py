"""Index builds and indexed reads on Apache Spark. The driver and every executor need paimonidx installed."""

try:
    import pyspark.sql.datasource  # noqa: F401
except ImportError as error:
    raise ImportError("paimonidx.spark needs PySpark 4.0 or later: pip install 'paimonidx[spark]'") from error

from ._build import build_index
from ._source import register

__all__ = ["build_index", "register"]
