"""The executors reach S3 with the credentials that the driver was given."""

import paimonidx as pi
import paimonidx.spark
import s3_server
from helpers import create, shuffled


def test_a_build_and_a_read(spark, capsys):
    with s3_server.moto() as port:
        proxy, path = s3_server.Proxy(port), f"s3://{s3_server.BUCKET}/db.db/t"
        t = create(path, {"k": shuffled(1000)}, storage_options=proxy.options)
        options = {"sorted-index.records-per-range": 500}
        assert (
            paimonidx.spark.build_index(spark, path, "k", options=options, storage_options=proxy.options).rows == 1000
        )
        assert t.verify().problems == []

        storage = {f"storage.{name}": value for name, value in proxy.options.items()}
        frame = spark.read.format("paimonidx").options(filter="k = 7", **storage).load(path)
        assert [row.k for row in frame.collect()] == [7]
        frame.explain(extended=True)
        plan = capsys.readouterr().out
        assert "paimonidx" in plan and s3_server.SECRET_KEY not in plan

        named = {"warehouse": f"s3://{s3_server.BUCKET}", **proxy.options}
        t.append({"k": [1000]})
        t.drop_index("k")
        assert paimonidx.spark.build_index(spark, pi.open_catalog(named).open_table("db.t"), "k").rows == 1001
        by_name = spark.read.format("paimonidx").options(**{f"catalog.{key}": value for key, value in named.items()})
        assert [row.k for row in by_name.option("filter", "k = 1000").load("db.t").collect()] == [1000]
        proxy.stop()
