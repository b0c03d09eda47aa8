"""The commands that work on a catalog's databases and tables as a whole."""

from argparse import Namespace

from .._table import Catalog, open_catalog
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
