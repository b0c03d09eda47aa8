"""Lint rule: the packages of core/internal import only what follows them in docs/architecture.md's table."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = "docs/architecture.md"
INTERNAL = re.compile(r"\bcore/internal/(\w+)")


def documented_order() -> list[str]:
    table = (ROOT / PAGE).read_text().split("## Packages")[1].split("\n## ")[0]
    return re.findall(r"^\|[^|]*\| `(\w+)` \|", table, re.MULTILINE)


def problems(order: list[str]) -> Iterator[str]:
    command = ["go", "list", "-f", '{{.ImportPath}} {{join .Imports " "}}', "./core/internal/..."]
    listing = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    found = set()
    for line in listing.splitlines():
        package, *imports = INTERNAL.findall(line)
        found.add(package)
        if package not in order:
            yield f"{package} is missing from the table"
            continue
        for above in set(imports) & set(order[: order.index(package)]):
            yield f"{package} imports {above}, which stands above it"
    for package in set(order) - found:
        yield f"{package} is in the table but does not exist"


if __name__ == "__main__":
    if broken := sorted(set(problems(documented_order()))):
        sys.exit("\n".join(f"{PAGE}: {problem}" for problem in broken))
