"""What the tests ask of a build. Only the release's API is used, and only plain data goes in and out."""

import pickle

import pyarrow as pa

import paimonidx as pi


def create(path, schema, **options):
    pi.create_table(path, schema, **options)


def change(path, method, *arguments, **options):
    """Calls a method of the table. Returns the strategy that it took, if any, and the snapshot after it."""
    table = pi.open_table(path)
    result = getattr(table, method)(*arguments, **options)
    return getattr(result, "strategy", None), table.snapshot_id


def _scan(path, version=None, changes=None, **query):
    table = pi.open_table(path, **(version or {}))
    return table.changes(changes) if changes else table.scan(**query)


def read(path, **query):
    return _scan(path, **query).to_arrow().to_pylist()


def count(path, **query):
    return _scan(path, **query).count()


def indexes_used(path, **query):
    explanation = _scan(path, **query).explain()
    return explanation.indexes, explanation.uncovered_rows


def lookup(path, keys):
    return pi.open_table(path).lookup(keys).to_pylist()


def problems(path):
    return pi.open_table(path).verify().problems


def splits(path, **query):
    return [split.data for split in _scan(path, **query).plan().splits]


def read_splits(splits):
    return [row for data in splits for row in pi.Split(data).to_arrow().to_pylist()]


def plan_index(path, columns, **options):
    """Returns the plan as the C API gives it."""
    plan = pi.open_table(path).plan_index(columns, **options)
    tasks = [task.text for task in plan.tasks]
    figures = {"writers": plan.writers, "rows": plan.rows, "snapshot_id": plan.snapshot_id}
    return {"plan": plan.text, "tasks": tasks, **figures}


def read_task(text):
    return pi.IndexTask(text).to_arrow()


def write_index(job, blocks):
    return pi.IndexPlan(job, None).write(blocks)


def commit_index(path, job, messages):
    return pi.open_table(path).commit_index(pi.IndexPlan(job, None), messages).rows


def abort_index(path, job):
    pi.open_table(path).abort_index(pi.IndexPlan(job, None))


def pickle_table(path, **version):
    return pickle.dumps(pi.open_table(path, **version))


def read_pickled_table(pickled):
    return pickle.loads(pickled).scan().to_arrow().to_pylist()


def pickle_plan(path, **query):
    return pickle.dumps(_scan(path, **query).plan())


def read_pickled_plan(pickled):
    return [row for split in pickle.loads(pickled).splits for row in split.to_arrow().to_pylist()]


def pickle_index_plan(path, columns):
    plan = pi.open_table(path).plan_index(columns)
    return pickle.dumps((plan, plan.tasks))


def finish_pickled_index_plan(path, pickled):
    plan, tasks = pickle.loads(pickled)
    blocks = pa.concat_tables(task.to_arrow() for task in tasks).sort_by("key")
    return pi.open_table(path).commit_index(plan, [plan.write(blocks)]).rows
