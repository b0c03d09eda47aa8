"""What a table should hold: the source rows and the upserts so far. It also draws the keys and batches.

A query is a list of conditions that all hold: [("tenant", "=", 7), ("id", "in", [1, 2]), ("ts", "<", noon)].
"""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

COMPARISONS = {"=": pc.equal, "<": pc.less, ">=": pc.greater_equal}


class WrongAnswerError(Exception):
    pass


class Model:
    """With `copies`, the table is that many copies of the source, their leading keys interleaved.

    Only one copy is in memory, and such a table is queried by its leading key alone.
    """

    def __init__(self, dataset, source, copies=1):
        self.dataset, self.source, self.copies = dataset, source, copies
        self.lead = dataset.key[0]
        self.size = source.num_rows * copies
        self.rng = np.random.default_rng(42)
        self._replaced = np.zeros(self.size, bool)
        self._upserts = []
        self._next_key = None if pa.types.is_string(source[self.lead].type) else pc.max(source[self.lead]).as_py() + 1
        self._inserted = 0

    def loads(self):
        """Yield the table in the appends that load it."""
        step = -(-self.source.num_rows // self.dataset.appends)
        for copy in range(self.copies):
            for start in range(0, self.source.num_rows, step):
                yield self._as_copy(self.source.slice(start, step), copy)

    def sample(self, count):
        """Draw rows as they were loaded."""
        return self._take(self.rng.choice(self.size, min(count, self.size), replace=False))

    def next_upsert(self, count, change="payload", *, updates=True, inserts=True):
        """Draw a batch, half updates and half inserts unless one sort is left out, and count it as written.

        `change` is "payload" (whole rows with one new value), "everything" (whole rows, all values new)
        or "partial" (the keys and that one value alone).
        """
        count = min(count, self.size)
        half = count // 2 if updates and inserts else count * updates
        positions = self.rng.choice(self.size, count, replace=False)
        if change == "partial":  # The values that it leaves alone must still be the source's.
            positions = self.rng.choice(np.flatnonzero(~self._replaced), count, replace=False)
        batch = self._take(positions)
        identity = [*self.dataset.key, *self.dataset.partition_by]
        if change == "everything":
            donors = self.sample(batch.num_rows)
            batch = pa.table({name: (batch if name in identity else donors)[name] for name in batch.column_names})
        payload = batch[self.dataset.payload]
        batch = replace(batch, self.dataset.payload, pc.add(payload, len(self._upserts) + 1).cast(payload.type))
        stored, new = batch.slice(0, half), batch.slice(half)
        new = replace(new, self.lead, self._new_keys(new[self.lead]))

        sent = pa.concat_tables([stored, new]).combine_chunks()
        if change == "partial":
            sent = sent.select([*identity, self.dataset.payload])
            for name in set(new.column_names) - set(sent.column_names):
                new = replace(new, name, pa.nulls(new.num_rows, new[name].type))
        self._replaced[positions[:half]] = True
        self._upserts.append(pa.concat_tables([stored, new]))
        return sent

    def next_events(self, count):
        """Draw a batch with an `op` column, and count it as merged.

        A quarter each are updates, stale updates (whose payload is lower than the stored one), deletes and inserts.
        """
        quarter = min(count, self.size // 8) // 4
        positions = self.rng.choice(np.flatnonzero(~self._replaced), 4 * quarter, replace=False)
        batch = self._take(positions)
        payload = batch[self.dataset.payload]
        steps = pa.array(np.repeat([1, -1, 0, 0], quarter), pa.int8())
        batch = replace(batch, self.dataset.payload, pc.add(payload, steps).cast(payload.type))
        updates, stale, deletes, inserts = (batch.slice(i * quarter, quarter) for i in range(4))
        inserts = replace(inserts, self.lead, self._new_keys(inserts[self.lead]))
        self._replaced[positions[:quarter]] = self._replaced[positions[2 * quarter : 3 * quarter]] = True
        self._upserts.append(pa.concat_tables([updates, inserts]))
        events = pa.concat_tables([updates, stale, deletes, inserts]).combine_chunks()
        return events.append_column("op", pa.array(np.repeat(["U", "U", "D", "I"], quarter)))

    def upserted_keys(self):
        return pa.concat_tables(self._upserts)[self.lead]

    def check(self, queries, answers):
        """Compare each answer with its query's rows. The queries begin with conditions on the same column."""
        candidates = self._candidates(queries)
        for query, answer in zip(queries, answers, strict=True):
            masks = [holds(candidates[column], operator, value) for column, operator, value in query]
            expected = candidates.filter(reduce(pc.and_, masks)) if masks else candidates
            if problem := self._difference(answer, expected):
                raise WrongAnswerError(f"{problem}, for {str(query)[:200]}")

    def _candidates(self, queries):
        """Return current rows, among them all that the queries match, in one pass over the source."""
        if queries[0] and queries[0][0][1] in ("=", "in"):
            column = queries[0][0][0]
            values = [v for (_, operator, value), *_ in queries for v in (value if operator == "in" else [value])]
            positions = self._positions(column, values)
            loaded = self._take(positions[~self._replaced[positions]])
        else:
            loaded = self.source.filter(~self._replaced) if self._upserts else self.source
        if not self._upserts:
            return loaded
        written = pa.concat_tables(reversed(self._upserts))
        identities = self._identities(written)
        return pa.concat_tables([loaded, written.take(pc.index_in(identities.unique(), identities))])

    def _positions(self, column, values):
        if self.copies == 1:
            return np.flatnonzero(holds(self.source[column], "in", values).to_numpy())
        values = np.array(values)
        near = np.flatnonzero(holds(self.source[column], "in", values // self.copies).to_numpy())
        leads = self.source[column].take(near).to_numpy() * self.copies
        return np.concatenate([near[np.isin(leads + c, values)] + c * self.source.num_rows for c in range(self.copies)])

    def _take(self, positions):
        copy, row = np.divmod(positions, self.source.num_rows)
        return self._as_copy(self.source.take(row), copy)

    def _as_copy(self, rows, copy):
        if self.copies == 1:
            return rows
        return replace(rows, self.lead, pa.array(rows[self.lead].to_numpy() * self.copies + copy))

    def _new_keys(self, like):
        numbers = np.arange(self._inserted, self._inserted + len(like))
        self._inserted += len(like)
        if self._next_key is None:
            return pa.array([f"{key}+{n}" for key, n in zip(like.to_pylist(), numbers, strict=True)], pa.string())
        return pa.array(self._next_key * self.copies + numbers)

    def _identities(self, rows):
        lead, *rest = (rows[name].combine_chunks() for name in self.dataset.key)
        return pc.add(pc.shift_left(lead, 16), rest[0]) if rest else lead

    def _difference(self, answer, expected):
        if answer.num_rows != expected.num_rows:
            return f"{answer.num_rows} rows instead of {expected.num_rows}"
        if not expected.num_rows:
            return None
        answer = answer.select(expected.column_names).cast(expected.schema)
        if answer.equals(expected):
            return None
        positions = pc.index_in(self._identities(answer), self._identities(expected))
        if positions.null_count or np.bincount(positions.to_numpy()).max() > 1:
            return "a row that does not belong, or one row twice"
        wrong = [name for name in expected.column_names if not answer[name].equals(expected[name].take(positions))]
        return f"wrong values in {wrong}" if wrong else None


def holds(column, operator, value):
    if operator == "in":
        return pc.is_in(column, pa.array(value, column.type))
    return COMPARISONS[operator](column, pa.scalar(value, column.type))


def replace(table, name, values):
    return table.set_column(table.column_names.index(name), name, values)
