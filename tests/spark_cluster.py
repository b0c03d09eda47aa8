"""Starts a Spark cluster of two executor JVMs on the loopback interface, for the tests and the benchmark."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

JAR = Path(__file__).parents[1] / "build" / "out" / "spark" / "paimon-spark-4.0_2.13-2.1.0.jar"
HAS_PAIMON = pyspark.__version__.startswith("4.0.")


def start(warehouse, *, master="local-cluster[2,1,2048]"):
    """On Spark 4.0 the catalog `paimon` is Paimon's own connector, over the warehouse."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.executor.memory": "2g",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(Path(warehouse, "unused")),
    }
    if HAS_PAIMON:
        settings |= {
            "spark.driver.extraClassPath": str(JAR),
            "spark.executor.extraClassPath": str(JAR),
            "spark.sql.extensions": "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions",
            "spark.sql.catalog.paimon": "org.apache.paimon.spark.SparkCatalog",
            "spark.sql.catalog.paimon.warehouse": Path(warehouse).as_uri(),
            "spark.sql.catalog.paimon.cache-enabled": "false",
        }
    return SparkSession.builder.master(master).config(map=settings).getOrCreate()


def build_with_paimon(spark, table, columns, options):
    """Runs Paimon's procedure on `<database>.<name>`."""
    settings = ",".join(f"{name}={value}" for name, value in options.items())
    arguments = f"table => '{table}', index_column => '{','.join(columns)}', index_type => 'btree'"
    spark.sql(f"CALL paimon.sys.create_global_index({arguments}, options => '{settings}')").collect()
