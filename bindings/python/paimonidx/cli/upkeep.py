"""The commands that show a table's files and partitions, and that keep it in shape."""

import time
from argparse import Namespace
from typing import Any

from .._errors import ConflictError, StorageError
from .._results import MaintainResult
from . import flags
from .commands import _open, _partitions, _report, _write, verify
from .subcommands import command, family
from .terminal import confirm, counted, flush, printable, say, tell


def list_files(args: Namespace) -> None:
    _write(args, _open(args).files().to_reader())


def list_partitions(args: Namespace) -> None:
    _write(args, _open(args).partitions().to_reader())


def drop_partitions(args: Namespace) -> None:
    table = _open(args)
    result = table.drop_partitions(_partitions(args, table.schema) or [])
    _report(f"dropped {counted(result.rows, 'record' if table.primary_key else 'row')}", result.snapshot_id)


def compact(args: Namespace) -> None:
    table = _open(args)
    result = table.compact(full=args.full, partitions=_partitions(args, table.schema), order_by=args.order_by)
    _report(f"rewrote {counted(result.rows, 'row')} into {counted(result.files, 'file')}", result.snapshot_id)


def expire(args: Namespace) -> None:
    result = _open(args).expire_snapshots(keep=args.keep, older_than=args.older_than, dry_run=args.dry_run)
    snapshots, files = counted(result.snapshots, "snapshot"), counted(result.files, "file")
    if args.dry_run:
        say(f"would expire {snapshots}, and remove {files}")
    else:
        confirm(f"expired {snapshots}, removed {files}")


def _maintained(result: MaintainResult) -> str:
    """Is empty if nothing was done."""
    named = (
        ("created tag", result.created_tags),
        ("deleted tag", result.deleted_tags),
        ("dropped partition", result.partitions),
        ("deleted consumer", result.consumers),
    )
    counts = (
        ("indexed", result.indexed_rows, "row"),
        ("expired", result.snapshots, "snapshot"),
        ("removed", result.files, "file"),
    )
    done = [f"{verb} {name}" for verb, names in named for name in names]
    return printable(", ".join(done + [f"{verb} {counted(count, noun)}" for verb, count, noun in counts if count]))


def maintain(args: Namespace) -> None:
    table = _open(args)
    confirm(_maintained(table.maintain()) or "nothing to do")
    while args.every:
        flush()
        time.sleep(args.every)
        try:
            if done := _maintained(table.maintain()):
                confirm(done)
        except (ConflictError, StorageError) as error:  # these pass, and the next round makes up for them
            tell("warning", str(error))


def purge(args: Namespace) -> None:
    found = _open(args).purge(dry_run=args.dry_run, older_than=args.older_than)
    files = f"{counted(found.files, 'file')} of {counted(found.bytes, 'byte')}"
    past = f"{counted(found.snapshots, 'snapshot')} and {counted(found.orphans, 'orphan')}"
    if not args.dry_run:
        confirm(f"rewrote {files}, removed {past}")
        return
    say(f"would rewrite {files}, and remove {past}")
    for kind, names in (("tag", found.tags), ("branch", found.branches), ("consumer", found.consumers)):
        for name in names:
            say(printable(f"stopped by {kind} {name}"))


def _add_listings(group: Any) -> None:
    listing, drop = "partitions list TABLE", "partitions drop TABLE --partition day=2026-01-31"
    files = command(group, list_files, "list the data files", "files TABLE --format csv")
    actions = family(group, "list or drop partitions", listing, drop)
    partitions = command(actions, list_partitions, "list the partitions, with their rows, files and bytes", listing)
    for parser in (files, partitions):
        flags.add_version(parser)
        flags.add_output(parser)
    flags.add_partitions(command(actions, drop_partitions, "drop partitions, by metadata alone", drop), required=True)


def add_commands(group: Any) -> None:
    _add_listings(group)
    cluster = "compact TABLE --partition day=2026-01-31 --order-by 'tenant, ts'"
    parser = command(group, compact, "merge small files", "compact TABLE --full", cluster)
    parser.add_argument("--full", action="store_true", help="also drop deleted rows, which renumbers row ids")
    parser.add_argument("--order-by", metavar="SQL", help="write each partition anew in this order")
    flags.add_partitions(parser)

    summary = "remove old snapshots, by default as the table's options say"
    add = command(group, expire, summary, "expire TABLE --keep 10", "expire TABLE --older-than 7d").add_argument
    add("--keep", type=flags.count, metavar="N", help="how many of the newest stay")
    add("--older-than", type=flags.age_or_moment, metavar="AGE", help="an age such as 12h or 7d, or a time")
    add("--dry-run", action="store_true", help="count them, and remove nothing")

    summary = "tag and expire as the table's options say, and catch the indexes up"
    add = command(group, maintain, summary, "maintain TABLE", "maintain TABLE --every 1m").add_argument
    add("--every", type=flags.interval, metavar="TIME", help="go on after each such pause, until interrupted")

    summary = "erase deleted rows and dropped columns from every file, and give up the history"
    add = command(group, purge, summary, "purge TABLE --dry-run", "purge TABLE").add_argument
    add("--dry-run", action="store_true", help="show what it would do and what stops it, and change nothing")
    add(
        "--older-than",
        type=flags.age_or_moment,
        metavar="AGE",
        help="spare newer orphans, as other engines' writes have",
    )

    command(group, verify, "check the metadata, the files, and each index against the data", "verify TABLE")
