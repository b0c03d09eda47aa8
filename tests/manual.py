"""Runs the code blocks of a page of the manual, in order. docs/contributing.md has the rules.

python tests/manual.py PAGE [SERVER...]    runs them in the current directory
"""

import doctest
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

from installed import ROOT, WARNINGS, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_CODE = {"", "text", "json", "mermaid"}
SERVERS = {"s3": re.compile(r"s3://"), "spark": re.compile(r"pyspark|paimonidx\.spark|\bspark\.(read|sql)")}
# Each of these is saved, for a later shell block that runs the program named.
SOURCES = {"go": ("main.go", "go"), "cmake": ("CMakeLists.txt", "cmake")}
# Go works from its module cache. A position-independent program shares its compiled packages with `make lib`.
VARIABLES = {"CHECKOUT": str(ROOT), "GOPROXY": "off", "GOSUMDB": "off", "GOFLAGS": "-buildmode=pie -buildvcs=false"}

_FENCE = re.compile(r"^( *)(`{3,}|~{3,})(\S*)[^\n]*\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)
_SETUP = re.compile(r"^(?:\w+=\S+ +|sudo )*(?:make\b|(?:python3? -m )?pip install\b|\.ci/run\b)", re.MULTILINE)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str

    @property
    def place(self):
        return f"{self.page.name}:{self.line}"

    @property
    def is_setup(self):
        """Whether it builds, installs or tests the project."""
        return self.language in ("sh", "bash") and bool(_SETUP.search(self.text))

    @property
    def runs(self):
        return self.language not in NOT_CODE and not self.is_setup

    @property
    def servers(self):
        return {name for name, sign in SERVERS.items() if name == self.page.stem or sign.search(self.text)}


def blocks(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, found.start()) + 2, found[3], textwrap.dedent(found[4]))
        for found in _FENCE.finditer(text)
    ]


def runnable(page, servers=()):
    return [block for block in blocks(page) if block.runs and block.servers <= set(servers)]


def pages_that_need(server):
    return [page for page in PAGES if any(server in block.servers for block in runnable(page, [server]))]


def run_page(page, directory, variables, *servers):
    """Runs a page in a process of its own, so that it changes nothing in this one."""
    run(sys.executable, __file__, page, *servers, cwd=directory, env=os.environ | VARIABLES | variables)


def run_blocks(chosen, names):
    """Python blocks share names."""
    for position, block in enumerate(chosen):
        if block.language == "python":
            exec(compile("\n" * (block.line - 1) + block.text, block.page, "exec"), names)
        elif block.language == "pycon":
            test = doctest.DocTestParser().get_doctest(block.text, {}, block.place, str(block.page), block.line - 1)
            test.globs = names
            assert not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, clear_globs=False).failed
        elif block.language in ("sh", "bash"):
            _shell(block.text)
        elif block.language == "console":
            _console(block)
        elif block.language == "c":
            Path("example.c").write_text(block.text)
            _shell(f"cc -std=c99 {WARNINGS} example.c $(pkg-config --cflags --libs paimonidx) && ./a.out")
        elif block.language == "sql" and "spark" in names:
            for statement in filter(str.strip, re.split(r";$", block.text, flags=re.MULTILINE)):
                names["spark"].sql(statement).collect()
        else:
            assert block.language in SOURCES, f"{block.place}: nothing runs a {block.language} block here"
            name, program = SOURCES[block.language]
            used = any(re.search(rf"^(\$ )?{program} ", later.text, re.MULTILINE) for later in chosen[position + 1 :])
            assert used, f"{block.place}: no later block runs {program}"
            Path(name).write_text(block.text)


def _shell(script):
    run("bash", "-euo", "pipefail", "-c", script, cwd=".")


def _console(block):
    """Each `$ command` must print the lines below it, and may fail only if they show an error."""
    assert block.text.startswith("$ "), f"{block.place}: a console block starts with $"
    for entry in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
        command, expected = entry.split("\n", 1)
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        same = doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS)
        assert same, f"{block.place}: {command} printed:\n{done.stdout}"
        assert bool(done.returncode) == ("error: " in expected), f"{block.place}: {command} gave {done.returncode}"


if __name__ == "__main__":
    run_blocks(runnable(Path(sys.argv[1]), sys.argv[2:]), {"__name__": "__main__"})
