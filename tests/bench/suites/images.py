"""BLOBs: 100,000 images of 50 KB"""

from functools import cache

import numpy as np
import pyarrow as pa

from ..datasets import Dataset
from ..engines import OURS, Lance
from ..model import WrongAnswerError
from ..report import Target, targets
from ..workload import Job, timed

IMAGES, IMAGE_BYTES, CHOSEN, APPEND_ROWS = 100_000, 50_000, 100, 5_000
LOAD, FETCH = "Load", f"Fetch {CHOSEN} images by key"
RELABEL, WRITTEN, FETCH_AFTER = f"Change {CHOSEN} labels", "Written by that change", "Fetch after the changes"
SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("label", pa.int64()),
        pa.field("image", pa.large_binary(), metadata={"paimonidx.type": "BLOB"}),
    ]
)


def labels(scale):
    """The data set leaves the images out, which would not fit in memory."""
    count = max(int(IMAGES * scale), 2 * CHOSEN)
    return pa.table({"id": np.random.default_rng(0).permutation(count), "label": np.zeros(count, np.int64)})


@cache
def noise():
    return np.random.default_rng(1).bytes(64 << 20)


def image(key):
    """Like a JPEG, it does not compress."""
    start = key * 1_000_003 % (len(noise()) - IMAGE_BYTES)
    return noise()[start : start + IMAGE_BYTES]


def with_images(rows):
    return pa.table([rows["id"], rows["label"], [image(key) for key in rows["id"].to_pylist()]], SCHEMA)


def fetch(work, name, labelled):
    samples = []
    for query in work.many_keys(CHOSEN, 31):
        seconds, answer = timed(work.engine.read, query)
        samples.append(seconds)
        expected = [{"id": key, "label": labelled.get(key, 0), "image": image(key)} for key in sorted(query[0][2])]
        if answer.sort_by("id").to_pylist() != expected:
            raise WrongAnswerError(f"{name} gave other rows")
    work.record(name, samples)


def relabel(work):
    """Return the new label of each key."""
    engine, labelled, samples, written = work.engine, {}, [], []
    for label in range(1, 8):
        keys = work.model.sample(CHOSEN)["id"].to_pylist()
        before = engine.bytes_on_disk()
        samples.append(timed(engine.upsert, pa.table({"id": keys, "label": [label] * CHOSEN}), ["id"])[0])
        new = {file: size for file, size in engine.bytes_on_disk().items() if file not in before}
        if any(file.suffix == ".blob" for file in new):
            raise WrongAnswerError("changing labels copied images")
        written.append(sum(new.values()))
        labelled |= dict.fromkeys(keys, label)
    work.record(RELABEL, samples)
    work.record(WRITTEN, written, "bytes")
    return labelled


def run(work):
    engine, source = work.engine, work.model.source
    engine.create(SCHEMA, [])
    starts = range(0, source.num_rows, APPEND_ROWS)
    work.record(LOAD, [sum(timed(engine.append, with_images(source.slice(i, APPEND_ROWS)))[0] for i in starts)])
    work.index(["id"])
    fetch(work, FETCH, {})
    fetch(work, FETCH_AFTER, relabel(work))


JOB = Job("Images", Dataset("images", labels, ["id"]), run, (OURS, Lance.name))
JOBS = [JOB]


def report(results):
    yield results.table(JOB.label)
    ours, theirs = (results.figure(JOB.label, FETCH, engine) for engine in JOB.engines)
    yield targets("BLOBs", [Target(FETCH, ours, theirs, Lance.name, at_most=1)])
