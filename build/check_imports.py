"""Lint rule: imports in core/internal point down the layer folders, and neither engine imports the other."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = ["admin", "engine", "index", "table", "catalog", "format", "value", "base"]
ENGINES = ["appendtable", "primarykey"]
INTERNAL = re.compile(r"\bcore/internal/(\S+)")


def layer_of(package: str) -> str:
    return package.split("/")[0]


def engine_of(package: str) -> str | None:
    layer, name, *_ = f"{package}/".split("/")
    return name if layer == "engine" else None


def problems(imports: dict[str, list[str]]) -> Iterator[str]:
    for package, imported in imports.items():
        if layer_of(package) not in LAYERS:
            yield f"{package} lies in no layer; the layers are {', '.join(LAYERS)}"
            continue
        if engine_of(package) not in [None, *ENGINES]:
            yield f"{package} belongs to no engine; code that both share goes in table/"
        for other in imported:
            if layer_of(other) in LAYERS[: LAYERS.index(layer_of(package))]:
                yield f"{package} imports {other}, which lies in a layer above it"
            elif engine_of(package) and engine_of(other) not in [None, engine_of(package)]:
                yield f"{package} imports {other}, which belongs to the other engine"


def listed_imports() -> dict[str, list[str]]:
    command = ["go", "list", "-f", '{{.ImportPath}} {{join .Imports " "}}', "./core/internal/..."]
    listing = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {package: imports for package, *imports in map(INTERNAL.findall, listing.splitlines())}


if __name__ == "__main__":
    if broken := sorted(problems(listed_imports())):
        sys.exit("\n".join(f"core/internal: {problem}" for problem in broken))
