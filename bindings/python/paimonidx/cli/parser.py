"""The commands, their flags and their help."""

import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from .. import __version__
from . import alter, catalogs, changes, commands, flags, merge, orphans, upkeep, versions, warehouse, writes
from .subcommands import command as _command
from .subcommands import examples as _examples
from .subcommands import family
from .terminal import printable

_SECRET = re.compile(
    r"((?:secret|token|password|credential|sas|(?:account|storage|access|encryption|customer|sse).?key)[\w.-]*=)[^\s']+",
    re.IGNORECASE,
)
_EXIT_CODES = """
exit codes:
  0 success            3 not found         6 write conflict     70 a bug
  1 bad input          4 already exists    7 damaged table     130 interrupted
  2 bad command line   5 unsupported       8 storage failure   141 output closed"""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation would break in the release that adds a similar flag.
        super().__init__(**settings, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        message = _SECRET.sub(r"\1***", message)  # it quotes a storage option that is mistyped or out of place
        self.exit(2, f"{self.prog}: error: {printable(message)}\nsee: {self.prog} --help\n")


def _add_reads(group: Any) -> None:
    query = _command(
        group,
        commands.query,
        "print or export the rows that match a filter",
        "query TABLE \"tenant = 7 AND status = 'new'\" --columns id,price",
        "query TABLE --order-by 'price DESC' --limit 10 --format jsonl",
        "query TABLE --snapshot 3 --output orders.parquet",
    )
    flags.add_scan(query)
    query.add_argument("--count", action="store_true", help="print only the number of rows")
    flags.add_output(query)

    explain = _command(group, commands.explain, "show a query's plan", "explain TABLE 'id = 42' --analyze")
    flags.add_scan(explain)
    explain.add_argument("--analyze", action="store_true", help="run the query, and show what it read")

    info = _command(group, commands.info, "show the sizes, columns, indexes and options", "info TABLE")
    flags.add_version(info)
    info.add_argument("-f", "--format", choices=["table", "json"], help="default: table")

    history = _command(group, commands.history, "list the snapshots, newest first", "history TABLE --limit 5")
    history.add_argument("-n", "--limit", type=flags.count, metavar="N", help="at most this many")
    flags.add_output(history)


def _add_changes(group: Any) -> None:
    parser = _command(
        group,
        changes.show,
        "print the rows that commits inserted, updated and deleted",
        "changes TABLE --from 3 --to 5 --columns id,price",
        "changes TABLE --follow --consumer mirror --format jsonl",
    )
    add = parser.add_argument
    add(
        "--from",
        dest="after",
        type=flags.count,
        metavar="ID",
        help="after this snapshot; default: 0, or the latest with --follow",
    )
    end = parser.add_mutually_exclusive_group().add_argument
    end("--to", type=flags.count, metavar="ID", help="up to and including this snapshot; default: the latest")
    end("--follow", action="store_true", help="go on with new commits, until interrupted")
    add("--interval", type=changes.seconds, default=1.0, metavar="SECONDS", help="between looks for them; default: 1")
    add(
        "--consumer",
        metavar="NAME",
        help="go on from its position and advance it; a new one starts with all rows, or at --from",
    )
    flags.add_selection(parser)
    flags.add_output(parser)

    listing, delete = "consumer list TABLE", "consumer delete TABLE mirror"
    actions = family(group, "list or delete consumers", listing, delete)
    flags.add_output(_command(actions, changes.list_consumers, "list the consumers and their positions", listing))
    deletion = _command(actions, changes.delete_consumer, "delete a consumer, so that its snapshots can expire", delete)
    deletion.add_argument("name", metavar="NAME", help="the consumer's name")


def _add_indexes(group: Any) -> None:
    build, drop, listing = "index build TABLE tenant,id", "index drop TABLE tenant,id", "index list TABLE"
    actions = family(group, "build, drop or list indexes", build, drop, listing)
    bitmap = "index build TABLE status --kind bitmap --partition day=2026-01-31"
    flags.add_index(_command(actions, commands.build_index, "index the rows not yet covered", build, bitmap))
    flags.add_index(_command(actions, commands.drop_index, "drop an index", drop))
    flags.add_output(_command(actions, commands.list_indexes, "list the indexes and their coverage", listing))


def parse(arguments: list[str]) -> Namespace:
    tour = _examples(
        "create TABLE orders.csv",
        "index build TABLE tenant,id",
        "upsert TABLE changes.csv --on tenant,id",
        "query TABLE 'tenant = 7 AND id = 42'",
    )
    description = "Indexed lookups and upserts on Apache Paimon tables."
    parser = _Parser(prog="paimonidx", description=description, epilog=f"{tour}\n{_EXIT_CODES}")
    parser.add_argument("--version", action="version", version=f"paimonidx {__version__}")
    group = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (writes.add_commands, merge.add_commands, _add_reads, _add_changes, _add_indexes):
        add(group)
    for module in (upkeep, orphans, alter, versions, warehouse, catalogs):
        module.add_commands(group)
    if not arguments:
        parser.exit(2, parser.format_help())
    # Only a parser without subcommands finds an optional positional argument after a flag.
    chosen, _ = parser.parse_known_args(arguments)
    parsed: Namespace = chosen.parser.parse_intermixed_args(arguments[chosen.words :])
    return parsed
