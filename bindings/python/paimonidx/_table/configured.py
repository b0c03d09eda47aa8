"""The options of a catalog that is known by name, from a file and the environment, so that no secret is typed."""

import os
from pathlib import Path

from .._errors import InvalidInputError, NotFoundError


def configured_options(name: str) -> dict[str, str]:
    """Returns the section [name] of the file, and over it the variables PAIMONIDX_CATALOG_<NAME>__<KEY>."""
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "paimonidx", "catalogs.ini")
    path = Path(os.environ.get("PAIMONIDX_CATALOGS") or default)
    sections = _read(path)
    prefix = f"PAIMONIDX_CATALOG_{name.upper().replace('-', '_')}__"
    options = sections.get(name, {}) | {
        variable.removeprefix(prefix).lower().replace("__", ".").replace("_", "-"): value
        for variable, value in os.environ.items()
        if variable.startswith(prefix)
    }
    if not options:
        known = f" (it has {', '.join(sections)})" if sections else ""
        raise NotFoundError(
            f"no catalog is configured as {name!r}: add a section [{name}] to {path}{known}, "
            f"or set variables such as {prefix}WAREHOUSE"
        )
    return options


def _read(path: Path) -> dict[str, dict[str, str]]:
    import configparser

    class Parser(configparser.ConfigParser):
        def optionxform(self, optionstr: str) -> str:
            return optionstr

    parser = Parser(interpolation=None)
    try:
        # An indented line would continue the value above it, and so put a secret where messages quote it.
        parser.read_file(line.strip() for line in path.read_text("utf-8-sig").split("\n"))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InvalidInputError(f"cannot read the catalogs in {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8 text; save it as that") from None
    except configparser.Error as error:
        # Its own message quotes the line, which may hold a secret.
        line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
        raise InvalidInputError(
            f"{path}, line {line}: expected a [name] that is new, or under one a key = value that is new"
        ) from None
    return {section: dict(parser[section]) for section in parser.sections()}
