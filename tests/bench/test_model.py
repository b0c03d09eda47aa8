"""The benchmark's checks accept the right answer in any order, and nothing else."""

import pyarrow as pa
import pytest

from .datasets import STRING_KEYS, Dataset, records
from .model import Model, WrongAnswerError, replace

LINES = Dataset("lines", lambda _: records([i // 3 for i in range(60)], line=[0, 1, 2] * 20), ["id", "line"])


def upserted_model(dataset, copies):
    """Return a model after a few upserts, and the rows that a plain dictionary ends up with."""
    model = Model(dataset, dataset.generate(0.0001), copies)
    rows = {}

    def write(batch):
        for row in batch.to_pylist():
            rows.setdefault(tuple(row[name] for name in dataset.key), {}).update(row)

    for batch in model.loads():
        write(batch)
    for change in ("payload", "everything", "partial") * 3:
        write(model.next_upsert(12, change))
    return model, pa.Table.from_pylist(list(rows.values()), model.source.schema)


@pytest.mark.parametrize(("dataset", "copies"), [(LINES, 1), (LINES, 10), (STRING_KEYS, 1)])
def test_the_right_rows_pass(dataset, copies):
    model, table = upserted_model(dataset, copies)
    keys = table["id"].unique().to_pylist()
    queries = [[("id", "in", keys)], *([("id", "=", key)] for key in keys)]
    answers = [table.sort_by("note"), *(table.filter([k == key for k in table["id"].to_pylist()]) for key in keys)]
    model.check(queries, answers)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: table.slice(1),
        lambda table: pa.concat_tables([table.slice(1), table.slice(1, 1)]),
        lambda table: replace(table, "note", pa.array(["wrong", *table["note"].to_pylist()[1:]])),
        lambda table: replace(table, "id", pa.array([-1, *table["id"].to_pylist()[1:]])),
    ],
    ids=["missing", "twice", "value", "stranger"],
)
def test_a_wrong_row_fails(spoil):
    model, table = upserted_model(LINES, 1)
    model.check([[]], [table])
    with pytest.raises(WrongAnswerError):
        model.check([[]], [spoil(table)])
