"""Random histories, of which Java gets a copy: our expiry and orphan removal delete nothing that Java's keep."""

import contextlib
import json
import multiprocessing
import os
import random
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

import pytest

import paimonidx as pi
from history import ANY_AGE, SWEEP

from .model import ORDERS, orders
from .peers import DELETION_VECTORS, JavaPeer, PeerError, rows

ZONES = ["UTC", "Asia/Shanghai", "America/Los_Angeles"]
KINDS = [
    ([], {}),
    ([], DELETION_VECTORS),
    (["part", "id"], {"bucket": "1"}),
    (["part", "id"], {"bucket": "1", "changelog-producer": "input"}),
]
# Time passes 25 minutes at once, so nothing comes within 5 minutes of these or of the default hour.
AGES = ["10 min", "40 min", "110 min"]
# Under these options we keep snapshots where Java keeps only their changelogs.
HOLDING = ["changelog.num-retained.min", "changelog.time-retained", "consumer.changelog-only"]


def call(path, branch, method, *arguments, **keywords):
    getattr(pi.open_table(path, branch=branch), method)(*arguments, **keywords)


@dataclass
class Zone:
    """Java and a process of ours, both in one time zone."""

    name: str
    java: JavaPeer
    ours: ProcessPoolExecutor


@pytest.fixture(scope="module", params=ZONES)
def zone(request, java):
    spawn = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        ours = stack.enter_context(ProcessPoolExecutor(1, spawn, os.putenv, ("TZ", request.param)))
        if request.param != "UTC":
            java = stack.enter_context(contextlib.closing(JavaPeer(zone=request.param)))
        yield Zone(request.param, java, ours)


def retention_options(draw):
    least = draw.randint(1, 3)
    options = {"snapshot.num-retained.min": least}
    optional = {
        "snapshot.num-retained.max": least + draw.randint(0, 3),
        "snapshot.time-retained": draw.choice(AGES),
        "snapshot.expire.limit": draw.randint(1, 4),
        "changelog.num-retained.max": draw.randint(6, 9),
        "consumer.expiration-time": draw.choice(AGES),
        "manifest.merge-min-count": 3,
    }
    rare = dict(zip(HOLDING, [draw.randint(1, least), draw.choice(AGES), "true"], strict=True))
    options |= {key: value for key, value in optional.items() if draw.random() < 0.55}
    options |= {key: value for key, value in rare.items() if draw.random() < 0.2}
    if "changelog.num-retained.max" in options and "changelog.num-retained.min" in options:
        options["changelog.num-retained.min"] += 2
    return {key: str(value) for key, value in options.items()}


def directory(root, branch):
    return root if branch == "main" else root / "branch" / f"branch-{branch}"


def names(root, branch, kind):
    return sorted(file.name.partition("-")[2] for file in directory(root, branch).glob(f"{kind}/{kind}-*"))


def ids(root, branch, kind="snapshot"):
    return sorted(map(int, names(root, branch, kind)))


def listing(root):
    """All files but hints."""
    return {str(file.relative_to(root)) for file in root.rglob("*") if file.is_file() and not file.name.isupper()}


class History:
    def __init__(self, zone, path, seed):
        self.java, self.zone, self.path, self.draw = zone.java, zone, path, random.Random(seed)
        self.primary_key, options = KINDS[seed % len(KINDS)]
        self.options = {**options, **retention_options(self.draw), "write-only": "true"}
        self.java.create(path, ORDERS, partition_by=["part"], primary_key=self.primary_key, options=self.options)
        self.branches, self.forked, self.count = ["main"], False, 0
        self.append("main")

    def ours(self, branch, method, *arguments, **keywords):
        self.zone.ours.submit(call, self.path, branch, method, *arguments, **keywords).result()

    def fresh(self):
        self.count += 1
        return self.count

    def step(self):
        weights = {
            **{self.append: 8, self.overwrite: 3, self.compact: 3, self.reindex: 1, self.wait: 4, self.consume: 1},
            **{self.tag: 2, self.untag: 1, self.branch: 2, self.fast_forward: 3, self.drop: 1, self.clean: 4},
        }
        [action] = self.draw.choices(list(weights), list(weights.values()))
        branch = self.draw.choice(self.branches)
        print(action.__name__, branch)
        action(branch)

    def append(self, branch):
        data = orders([self.fresh(), self.fresh()])
        if self.draw.random() < 0.5:
            self.java.append(self.path, data, options={"branch": branch})
        else:
            self.ours(branch, "upsert" if self.primary_key else "append", data)

    def overwrite(self, branch):
        self.ours(branch, "append", orders([self.fresh()]), mode="overwrite")

    def compact(self, branch):
        try:
            self.java.compact(self.path, options={"branch": branch})
        except PeerError as error:
            assert "nothing to compact" in str(error)

    def reindex(self, branch):
        if "row-tracking.enabled" in self.options:
            self.ours(branch, "build_index", ["id"])
            self.ours(branch, "delete", f"id = {self.count}")
            self.java.retention(self.path, "reassign_row_ids", options={"branch": branch})

    def wait(self, _):
        for kind in ("snapshot", "changelog", "tag"):
            for file in self.path.rglob(f"{kind}/{kind}-*"):
                content = json.loads(file.read_text())
                file.write_text(json.dumps(content | {"timeMillis": content["timeMillis"] - 25 * 60_000}))
        for file in self.path.rglob("consumer-*"):
            os.utime(file, (file.stat().st_mtime - 25 * 60,) * 2)

    def consume(self, branch):
        name, snapshot = self.draw.choice("ab"), self.draw.choice(ids(self.path, branch)) + self.draw.randint(0, 1)
        self.java.retention(self.path, "set_consumer", name, snapshot=snapshot, options={"branch": branch})

    def tag(self, branch):
        name = f"t{self.fresh()}"
        self.ours(branch, "create_tag", name, self.draw.choice(ids(self.path, branch)))
        return name

    def untag(self, branch):
        if tags := names(self.path, branch, "tag"):
            if self.forked:  # Java would remove files without a look at the other histories.
                self.ours(branch, "delete_tag", self.draw.choice(tags))
            else:
                self.java.retention(self.path, "delete_tag", self.draw.choice(tags))

    def branch(self, _):
        if len(self.branches) < 3:
            self.branches.append(f"b{self.fresh()}")
            self.java.create_branch(self.path, self.branches[-1], self.tag("main"))
            self.forked = True

    def fast_forward(self, branch):
        if branch != "main":
            self.overwrite(branch)
            self.ours(branch, "expire_snapshots", keep=self.draw.randint(1, 3))
            self.java.retention(self.path, "fast_forward", branch)
            # The branch's hint would hide the older snapshots of the main branch from Java, for good.
            (self.path / "snapshot" / "EARLIEST").unlink(missing_ok=True)

    def drop(self, branch):
        if branch != "main":
            self.java.retention(self.path, "delete_branch", branch)
            self.branches.remove(branch)

    def read_everything(self):
        """Java's copy is no measure here, for its expiry does not look at other branches."""
        for branch in self.branches:
            for kind, found in (("snapshot", ids(self.path, branch)), ("tag", names(self.path, branch, "tag"))):
                for name in found:
                    scan = pi.open_table(self.path, branch=branch, **{kind: name}).scan()
                    assert scan.to_arrow().num_rows == scan.count()

    def clean(self, branch):
        copy = self.path.with_name(f"copy{self.fresh()}")
        shutil.copytree(self.path, copy)
        options, arguments = {"branch": branch}, {}
        if self.draw.random() < 0.25 and not any(key.startswith("changelog.") for key in self.options):
            minutes = self.draw.choice([10, 40])
            options["snapshot.time-retained"], arguments["older_than"] = f"{minutes} min", timedelta(minutes=minutes)
            options |= {"snapshot.num-retained.max": "999", "snapshot.expire.limit": "999"}
        self.java.retention(copy, "expire", options=options)
        self.java.retention(copy, "remove_orphans")
        self.ours(branch, "expire_snapshots", **arguments)
        self.ours(branch, "remove_orphans", older_than=ANY_AGE)

        # A snapshot that we keep serves as its own changelog.
        lost = listing(copy) - listing(self.path)
        assert {name for name in lost if not (self.path / name.replace("changelog", "snapshot")).exists()} == set()
        self.read_everything()
        assert names(self.path, branch, "consumer") == names(copy, branch, "consumer")
        if not self.forked:
            self.compare_streams(copy)
        if not self.forked and self.draw.random() < 0.3:  # Go on from what Java left.
            shutil.rmtree(self.path)
            copy.rename(self.path)

    def compare_streams(self, copy):
        kept, theirs = (ids(root, "main", "changelog") + ids(root, "main") for root in (self.path, copy))
        assert kept == list(range(kept[0], kept[-1] + 1))
        if self.options.keys().isdisjoint(HOLDING):
            assert (kept, ids(self.path, "main")) == (theirs, ids(copy, "main"))
        assert rows(self.java.stream(self.path, theirs[0])) == rows(self.java.stream(copy, theirs[0]))


@pytest.mark.parametrize("seed", range(SWEEP))
def test_we_delete_nothing_that_java_keeps(zone, path, seed):
    history = History(zone, path, seed * len(ZONES) + ZONES.index(zone.name))
    print(history.options)
    for _ in range(30):
        history.step()
    history.clean("main")
