"""Adds commands, each with its help and examples."""

import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from . import flags

_TABLE = "wh/shop.db/orders"


def examples(*lines: str) -> str:
    return "examples:\n" + "\n".join(f"  paimonidx {line.replace('TABLE', _TABLE)}" for line in lines)


def bare_command(
    group: Any, words: list[str], run: Callable[[Namespace], None], summary: str, *lines: str
) -> ArgumentParser:
    """Adds the command that these words call, without any argument."""
    description = textwrap.fill(f"{summary[0].upper()}{summary[1:]}.")
    parser: ArgumentParser = group.add_parser(words[-1], help=summary, description=description, epilog=examples(*lines))
    parser.set_defaults(run=run, parser=parser, words=len(words))
    return parser


def command(group: Any, run: Callable[[Namespace], None], summary: str, *lines: str) -> ArgumentParser:
    """Adds the command on a table that its first example names."""
    words = lines[0].partition(" TABLE")[0].split()
    parser = bare_command(group, words, run, summary, *lines)
    flags.add_table(parser, exists=words != ["create"])
    return parser


def family(group: Any, summary: str, *lines: str) -> Any:
    """Adds the first word of its examples, and returns the group of the commands under it."""
    parent = group.add_parser(lines[0].split()[0], help=summary, epilog=examples(*lines))
    return parent.add_subparsers(title="commands", metavar="COMMAND", required=True)
