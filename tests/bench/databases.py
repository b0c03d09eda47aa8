"""Embedded databases behind the calls of an engine. Each keeps the table in one file, and returns tuples."""

import pyarrow as pa
import pyarrow.compute as pc

from .engines import Engine, sql_type


class Database(Engine):
    index_columns = float("inf")

    def create(self, schema, partition_by):
        self.schema = schema
        self.path.mkdir(parents=True)
        self.open()
        self.table.execute(f"CREATE TABLE t ({', '.join(f'{f.name} {self.type_name(f.type)}' for f in schema)})")

    def index(self, columns):
        """The index on several columns is on the whole key, which an upsert needs to be unique."""
        unique = "UNIQUE" if len(columns) > 1 else ""
        self.table.execute(f"CREATE {unique} INDEX by_{len(columns)} ON t ({', '.join(columns)})")

    def read(self, query):
        conditions, values = [], []
        for column, operator, value in query:
            listed = value if operator == "in" else [value]
            conditions.append(f"{column} {operator} ({','.join('?' * len(listed))})")
            values += listed
        return self.table.execute(f"SELECT * FROM t WHERE {' AND '.join(conditions)}", values).fetchall()

    def as_arrow(self, answer):
        def column(values, field):
            array = pa.array(values)
            return (pc.round(array, field.type.scale) if pa.types.is_float64(array.type) else array).cast(field.type)

        if not answer:
            return self.schema.empty_table()
        return pa.table(list(map(column, zip(*answer, strict=True), self.schema)), self.schema)

    def on_conflict(self, key):
        changes = ", ".join(f"{name} = excluded.{name}" for name in self.schema.names if name not in key)
        return f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"


class SQLite(Database):
    """In WAL mode, with a sync at each commit. It stores decimals as floats, and dates as text."""

    name, package, module = "sqlite", None, "sqlite3"

    def version(self):
        return self.library.sqlite_version

    def type_name(self, arrow):
        return "REAL" if pa.types.is_decimal(arrow) else "INTEGER" if pa.types.is_integer(arrow) else "TEXT"

    def open(self):
        self.table = self.library.connect(self.path / "t.sqlite")
        self.table.execute("PRAGMA journal_mode = WAL")
        self.table.execute("PRAGMA synchronous = FULL")

    def prepare(self, rows):
        stored = {"REAL": pa.float64(), "INTEGER": pa.int64(), "TEXT": pa.string()}
        columns = (column.cast(stored[self.type_name(column.type)]).to_pylist() for column in rows.columns)
        return list(zip(*columns, strict=True))

    def insert(self, tuples, more=""):
        with self.table:
            self.table.executemany(f"INSERT INTO t VALUES ({','.join('?' * len(self.schema))}) {more}", tuples)

    def append(self, rows):
        self.insert(row for batch in rows.to_batches(100_000) for row in self.prepare(batch))

    def upsert(self, rows, key):
        self.insert(rows, self.on_conflict(key))


class DuckDB(Database):
    """With ART indexes."""

    name = package = module = "duckdb"
    type_name = staticmethod(sql_type)

    def open(self):
        self.table = self.library.connect(self.path / "t.duckdb")

    def append(self, rows):
        self.table.register("given", rows).execute("INSERT INTO t FROM given")

    def upsert(self, rows, key):
        self.table.register("given", rows).execute(f"INSERT INTO t FROM given {self.on_conflict(key)}")


DATABASES = {database.name: database for database in (SQLite, DuckDB)}
