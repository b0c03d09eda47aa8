"""Runs in Spark's environment: python -m bench.spark_driver WAREHOUSE

Each line of input is BUILDER TABLE COLUMN RECORDS_PER_RANGE, and is answered with the seconds that the build took.
"""

import os
import sys
import time
from pathlib import Path

import paimonidx.spark
import spark_cluster


def main(warehouse):
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The JVM prints too.
    spark = spark_cluster.start(warehouse)
    for builder, table, column, records in map(str.split, sys.stdin):
        options, start = {"sorted-index.records-per-range": records}, time.perf_counter()
        if builder == "create_global_index":
            spark_cluster.build_with_paimon(spark, f"db.{table}", [column], options)
        else:
            paimonidx.spark.build_index(spark, Path(warehouse, "db.db", table), column, options=options)
        print(time.perf_counter() - start, file=answers, flush=True)
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
