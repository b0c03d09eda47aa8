"""How the modules of the Python package depend on each other, and the names that pickles hold."""

import ast
import graphlib
import importlib.util
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import paimonidx as pi


def imports(package):
    """Maps each module to those that it imports anywhere: in a function or under TYPE_CHECKING too."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in package.rglob("*.py")
    }
    graph = {module: set() for module in files}
    for module, file in files.items():
        parent = ".".join(file.relative_to(package.parent).parts[:-1])
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names} & set(files)
            elif isinstance(node, ast.ImportFrom):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
                named = (f"{source}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in files else source for name in named} & set(files)
    return graph


def circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def test_no_modules_import_each_other():
    assert circle(imports(Path(pi.__file__).parent)) == []


def test_no_subpackages_import_each_other():
    graph = {}
    for module, imported in imports(Path(pi.__file__).parent).items():
        own, *others = (".".join(name.split(".")[:2]) for name in (module, *imported))
        graph.setdefault(own, set()).update(set(others) - {own})
    assert circle(graph) == []


@pytest.mark.parametrize(
    "source", ["import p.a", "from . import a", "def f():\n from .a import x", "if TYPE_CHECKING:\n from p.a import X"]
)
def test_a_circle_is_found_however_it_is_written(tmp_path, source):
    (package := tmp_path / "p").mkdir()
    (package / "a.py").write_text("from .b import y")
    (package / "b.py").write_text(source)
    assert set(circle(imports(package))) == {"p.a", "p.b"}


def test_importing_the_package_leaves_out_what_is_slow_to_import():
    program = "import sys, paimonidx; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "paimonidx._table" in loaded
    assert not {"pyarrow.compute", "pyarrow.dataset", "paimonidx._expressions", "paimonidx.cli"} & set(loaded)


def unpickled(module, name):
    return pickle.loads(f"cpaimonidx.{module}\n{name}\n.".encode())


@pytest.mark.parametrize(
    ("module", "names"),
    {
        "_catalog": "open_table create_table list_tables",
        "_distributed": "IndexPlan IndexTask",
        "_errors": "PaimonIdxError",
        "_results": "ExpireResult Explanation IndexInfo OrphanResult SnapshotInfo TableName UpdateResult UpsertResult "
        "Verification WriteResult",
        "_scan": "Plan Scan Split",
        "_table": "Table",
    }.items(),
)
def test_names_in_pickles_of_the_first_release(module, names):
    for name in names.split():
        assert unpickled(module, name) is getattr(pi, name)


def test_a_dataset_pickled_by_the_first_release(path):
    dataset = pi.create_table(path, {"id": "int64"}).to_dataset()
    assert unpickled("_dataset", "TableDataset") is type(dataset)
    assert unpickled("_dataset", "_AsOneFile") is type(dataset.filesystem.handler)
