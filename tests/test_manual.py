"""The manual's code blocks and links, and the programs in examples/."""

import os
import re
import sys

import pytest

import manual
from installed import ROOT, WARNINGS, install, run

NANOARROW = ROOT / "build" / "out" / "nanoarrow"

# A part of what each example prints.
EXAMPLES = {
    "cdc_upsert.py": "the table equals its source",
    "duckdb_join.py": f"Ada: 40 orders, {sum(order % 97 for order in range(7, 200_000, 5_000))} spent\n",
    "feature_lookup.py": "[1234, 42, -1], 'clicks_7d': [0, 99, None], 'spend_30d': [8.5, 10.5, None]}\n"
    "at training: {'user_id': [1234, 42], 'clicks_7d': [34, 42], 'spend_30d': [8.5, 10.5]}\n",
    "flights.py": "2 updated and 2 inserted",
    "prices_nanoarrow.c": "cocoa: unknown\ntea: 3.50\n",
    "stock.c": "1 updated, 1 inserted\nsku 102: 40\nsku 103: 7\nsku 104: 9\n",
}


def name_of(file):
    return file.name


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    return install(tmp_path_factory.mktemp("prefix"))


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.*")), ids=name_of)
def test_example(example, variables, tmp_path):
    script = f'cc -std=c99 {WARNINGS} "$0" "$@" $(pkg-config --cflags --libs paimonidx) && ./a.out shop.db/stock'
    extra = []
    if "nanoarrow" in example.name:
        run("make", "nanoarrow", cwd=ROOT)
        extra = ["-isystem", NANOARROW, NANOARROW / "nanoarrow.c"]
    command = ["sh", "-c", script] if example.suffix == ".c" else [sys.executable]
    assert EXAMPLES[example.name] in run(*command, example, *extra, cwd=tmp_path, env=os.environ | variables)


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.runnable(page)], ids=name_of)
def test_page(page, variables, tmp_path):
    manual.run_page(page, tmp_path, variables)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", "import paimonidx; paimonidx.open_table('absent')"),
        ("pycon", ">>> 1 + 1\n3"),
        ("sh", "false | cat\ntrue"),
        ("console", "$ echo one\ntwo"),
        ("console", "$ false"),
        ("c", "int main(void) { return 1; }"),
        ("go", "package main"),
        ("ruby", "puts 1"),
    ],
)
def test_a_wrong_block_fails(language, text, variables, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"- In a list:\n\n```{language}\n{text}\n```\n".replace("\n", "\n  "))
    with pytest.raises(AssertionError, match="ended with 1"):
        manual.run_page(page, tmp_path, variables)


def test_blocks_that_are_not_run_name_real_targets_and_extras():
    every = [block for page in manual.PAGES for block in manual.blocks(page)]
    assert [block.place for block in every if block.runs and len(block.servers) > 1] == [], "no target has both servers"
    setup = "".join(re.sub("#.*", "", block.text) for block in every if block.is_setup)
    targets = {word for words in re.findall(r"\bmake((?: [a-z][\w.-]*)+)", setup) for word in words.split()}
    phony = " ".join(re.findall(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert targets and targets <= set(phony.split())
    for extras in re.findall(r"pip install .*\[([\w,]+)\]", setup):
        for extra in extras.split(","):
            assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("page", manual.PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
