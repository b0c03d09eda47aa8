"""A conditional MERGE of updates, stale updates, deletes and inserts, and the reading of its changes"""

from collections import Counter

from ..datasets import LINEITEM
from ..engines import OURS, Delta, Lance, PaimonIdx
from ..model import WrongAnswerError
from ..report import Target, targets
from ..workload import BUDGET_SECONDS, Job, timed

JOB = "MERGE into lineitem"
UPSERT, CHANGES = "Upsert 100 whole rows", "Read the changes of that merge"


def merge_name(rows):
    return f"Merge {rows:,} mixed rows"


def merge_once(work, rows):
    events = work.model.next_events(rows)
    return timed(work.engine.merge, events, LINEITEM.key, LINEITEM.payload)[0]


def beside_upserts(work):
    """Takes turns, so that both see the same fragments and the same upkeep."""
    table, samples = work.engine.table, {UPSERT: [], merge_name(100): [], CHANGES: []}
    for _ in range(31):
        samples[UPSERT].append(work.upsert_once(100))
        before = table.snapshot_id
        samples[merge_name(100)].append(merge_once(work, 100))
        seconds, changes = timed(lambda start: table.changes(start).to_arrow(), before)
        samples[CHANGES].append(seconds)
        if (kinds := Counter(changes["_ROW_KIND"].to_pylist())) != dict.fromkeys(["+I", "-U", "+U", "-D"], 25):
            raise WrongAnswerError(f"the changes are {kinds}")
    for name, seconds in samples.items():
        work.record(name, seconds)


def merges(work):
    work.load()
    work.index_keys()
    for rows in (100, 10_000):
        if rows == 100 and isinstance(work.engine, PaimonIdx):
            beside_upserts(work)
            continue
        samples = []
        while len(samples) < 7 and sum(samples) < BUDGET_SECONDS:
            samples.append(merge_once(work, rows))
        work.record(merge_name(rows), samples)
    work.check_upserts()


JOBS = [Job(JOB, LINEITEM, merges, (OURS, Lance.name, Delta.name))]


def report(results):
    def against_peers(rows, at_least):
        name = merge_name(rows)
        peer = results.best(JOB, name, [Lance.name, Delta.name])
        return Target(name, results.figure(JOB, name), results.figure(JOB, name, peer), peer or "-", at_least=at_least)

    merged = results.figure(JOB, merge_name(100))
    yield results.table(JOB)
    yield targets(
        "MERGE",
        [
            Target(merge_name(100), merged, results.figure(JOB, UPSERT), "our upsert", at_most=1.3),
            against_peers(100, 5),
            against_peers(10_000, 2),
            Target(CHANGES, results.figure(JOB, CHANGES), merged, "the merge", at_most=1),
        ],
    )
