"""The commands that work on a catalog's databases and tables as a whole."""

from argparse import Namespace
from typing import Any

from .._table import Catalog, open_catalog
from . import flags
from .subcommands import bare_command, family
from .terminal import confirm, printable, say


def chosen(args: Namespace) -> Catalog | None:
    """Returns the catalog of --catalog, if that is given."""
    if args.catalog is None:
        return None
    if args.storage_option:
        args.parser.error("--storage-option does not go with --catalog; put it among the catalog's options")
    return open_catalog(args.catalog)


def list_databases(args: Namespace) -> None:
    for name in open_catalog(args.catalog).list_databases():
        say(printable(name))


def create_database(args: Namespace) -> None:
    open_catalog(args.catalog).create_database(args.database, exist_ok=args.exist_ok)
    confirm(printable(f"database {args.database} exists" if args.exist_ok else f"created database {args.database}"))


def drop_database(args: Namespace) -> None:
    open_catalog(args.catalog).drop_database(args.database)
    confirm(printable(f"dropped database {args.database}"))


def list_tables(args: Namespace) -> None:
    for name in open_catalog(args.catalog).list_tables(args.database):
        say(printable(name))


def drop_table(args: Namespace) -> None:
    open_catalog(args.catalog).drop_table(args.table)
    confirm(printable(f"dropped {args.table}"))


def rename_table(args: Namespace) -> None:
    open_catalog(args.catalog).rename_table(args.table, args.new_name)
    confirm(printable(f"renamed {args.table} to {args.new_name}"))


def add_commands(group: Any) -> None:
    commands_of = {
        "database": [
            (list_databases, "list the databases", "list", []),
            (create_database, "create a database", "create shop", ["database"]),
            (drop_database, "drop an empty database", "drop shop", ["database"]),
        ],
        "table": [
            (list_tables, "list a database's tables", "list shop", ["database"]),
            (drop_table, "drop a table and, unless it is external, its files", "drop shop.orders", ["table"]),
            (rename_table, "rename a table", "rename shop.orders shop.sales", ["table", "new_name"]),
        ],
    }
    purposes = {"database": "the database's name", "table": "DATABASE.TABLE", "new_name": "the new DATABASE.TABLE"}
    for noun, listed in commands_of.items():
        lines = [f"{noun} {example} --catalog prod" for _, _, example, _ in listed]
        verbs = [line.split()[1] for line in lines]
        actions = family(group, f"{verbs[0]}, {verbs[1]} or {verbs[2]} a catalog's {noun}s", *lines)
        for (run, summary, _, names), verb, line in zip(listed, verbs, lines, strict=True):
            parser = bare_command(actions, [noun, verb], run, summary, line)
            for name in names:
                parser.add_argument(name, metavar=name.upper(), help=purposes[name])
            parser.add_argument("--catalog", metavar="NAME", required=True, help=f"work in {flags.CATALOG}")
            if run is create_database:
                parser.add_argument("--exist-ok", action="store_true", help="succeed if it exists")
