"""The command that lists all the tables of a warehouse or a catalog."""

from argparse import Namespace
from typing import Any

import pyarrow as pa

from .._table import list_tables
from . import catalogs, flags
from .commands import _write
from .subcommands import bare_command


def list_all(args: Namespace) -> None:
    if (args.warehouse is None) == (args.catalog is None):
        args.parser.error("give either WAREHOUSE or --catalog")
    if catalog := catalogs.chosen(args):
        names = ["database", "table"]
        rows = [[database, table] for database in catalog.list_databases() for table in catalog.list_tables(database)]
    else:
        names = ["database", "table", "path"]
        found = list_tables(args.warehouse, storage_options=dict(args.storage_option))
        rows = [[table.database, table.name, table.path] for table in found]
    columns = {name: pa.array([row[i] for row in rows], pa.string()) for i, name in enumerate(names)}
    _write(args, pa.table(columns).to_reader())


def add_commands(group: Any) -> None:
    summary = "list the tables of a warehouse, or of a catalog"
    parser = bare_command(group, ["list"], list_all, summary, "list wh", "list --catalog prod --format csv")
    parser.add_argument("warehouse", metavar="WAREHOUSE", nargs="?", help="the directory or URL of the databases")
    parser.add_argument("--catalog", metavar="NAME", help=f"list {flags.CATALOG}")
    flags.add_setting(parser, "--storage-option", flags.STORAGE_OPTION)
    flags.add_output(parser)
