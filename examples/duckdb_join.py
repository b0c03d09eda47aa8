"""Join a Paimon table with other data in DuckDB, and upsert the result of a query. Needs paimonidx[duckdb]."""

import tempfile
from pathlib import Path

import duckdb

import paimonidx as pi

ORDERS = """
    SELECT range AS id, range % 5000 AS customer_id, range % 97 AS amount, 'new' AS status FROM range(200000)
"""
TOTALS = """
    SELECT name, count(*) AS orders, sum(amount) AS spent
    FROM their_orders JOIN customers USING (customer_id)
    GROUP BY name ORDER BY name
"""


def main() -> None:
    db = duckdb.connect()
    db.sql("CREATE TABLE customers AS FROM (VALUES (7, 'Ada'), (1042, 'Grace')) AS given(customer_id, name)")

    with tempfile.TemporaryDirectory() as warehouse:
        table = pi.create_table(Path(warehouse, "shop.db", "orders"), db.sql(ORDERS))
        table.append(db.sql(ORDERS))
        table.build_index("customer_id")
        table.build_index("id")

        # Give the index the small side's keys, and DuckDB joins only the rows that can match.
        db.register("their_orders", table.lookup(db.sql("SELECT customer_id FROM customers")))
        for name, orders, spent in db.sql(TOTALS).fetchall():
            print(f"{name}: {orders} orders, {spent} spent")

        result = table.upsert(db.sql("SELECT id, 'priority' AS status FROM their_orders WHERE amount > 50"), on="id")
        print(f"{result.updated} orders now have priority")

        # Or query the whole table by name: the columns and the WHERE clause reach the planner.
        db.register("orders", table.to_dataset())
        print(db.sql("SELECT status, count(*) FROM orders WHERE customer_id = 7 GROUP BY ALL ORDER BY ALL").fetchall())
        db.close()


if __name__ == "__main__":
    main()
