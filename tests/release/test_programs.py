"""The release's own programs, unchanged, on today's code."""

import os
import re
import sys

import pytest

from installed import WARNINGS, run

from .builds import RELEASE, TODAY, Build, library_of

# A part of what each example prints.
EXAMPLES = {
    "cdc_upsert.py": "the table equals its source",
    "duckdb_join.py": f"Ada: 40 orders, {sum(order % 97 for order in range(7, 200_000, 5_000))} spent\n",
    "feature_lookup.py": "[1234, 42, -1], 'clicks_7d': [0, 99, None], 'spend_30d': [8.5, 10.5, None]}\n",
    "flights.py": "2 updated and 2 inserted",
}
# Those in tests/ check their own results, and print nothing.
C_PROGRAMS = {
    "examples/stock.c": "1 updated, 1 inserted\nsku 102: 40\nsku 103: 7\nsku 104: 9\n",
    "tests/c/main_job.c": "",
    "tests/c/misuse.c": "",
    "tests/c/threads.cpp": "",
}


@pytest.mark.parametrize("package", [TODAY, RELEASE], ids=["today's package", "the release's package"])
@pytest.mark.parametrize("example", EXAMPLES)
def test_python_example(example, package, tmp_path):
    environment = Build(package, TODAY).environment()
    assert EXAMPLES[example] in run(sys.executable, RELEASE / "examples" / example, cwd=tmp_path, env=environment)


@pytest.mark.parametrize("source", C_PROGRAMS)
def test_c_program_built_against_the_release(source, tmp_path):
    compiler = ["cc", "-std=c99"] if source.endswith(".c") else ["c++", "-std=c++11"]
    linking = [f"-L{library_of(RELEASE).parent}", "-lpaimonidx", "-pthread"]
    run(*compiler, *WARNINGS.split(), f"-I{RELEASE / 'include'}", RELEASE / source, *linking, cwd=tmp_path)
    environment = os.environ | {"LD_LIBRARY_PATH": str(library_of(TODAY).parent)}
    assert f"=> {library_of(TODAY)}" in run("ldd", "./a.out", cwd=tmp_path, env=environment)
    assert C_PROGRAMS[source] in run("./a.out", tmp_path / "shop.db" / "orders", cwd=tmp_path, env=environment)


def test_the_manuals_go_program(tmp_path):
    [program] = re.findall(r"(?s)```go\n(.*?)```", (RELEASE / "docs" / "go.md").read_text())
    (tmp_path / "main.go").write_text(program)
    run("go", "build", "-o", tmp_path / "orders", tmp_path / "main.go", cwd=TODAY)
    assert run("./orders", cwd=tmp_path) == '["paid"]\n'
