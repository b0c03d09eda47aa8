"""The executors reach S3 with the credentials that the driver was given."""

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
        proxy.stop()
