"""The command that removes the files to which nothing refers."""

from argparse import Namespace
from typing import Any

from . import flags
from .commands import _open
from .subcommands import command
from .terminal import confirm, counted, printable, say, tell


def remove_orphans(args: Namespace) -> None:
    found = _open(args).remove_orphans(older_than=args.older_than, dry_run=args.dry_run)
    total = f"{counted(len(found.files), 'file')} of {counted(found.bytes, 'byte')}"
    if not args.dry_run:
        confirm(f"removed {total}")
        return
    for file in found.files:
        say(printable(file))
    tell("note", f"would remove {total}")


def add_commands(group: Any) -> None:
    summary = "remove the files that no snapshot, tag or branch uses"
    parser = command(group, remove_orphans, summary, "orphans TABLE --dry-run", "orphans TABLE --older-than 3d")
    purpose = "an age or a time, before the start of any write that still runs; default: 1d"
    parser.add_argument("--older-than", type=flags.age_or_moment, metavar="AGE", help=purpose)
    parser.add_argument("--dry-run", action="store_true", help="list them, and remove nothing")
