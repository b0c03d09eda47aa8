"""The lint rule on imports finds each kind of violation, and nothing else."""

import runpy

import pytest

from installed import ROOT

problems = runpy.run_path(ROOT / "build" / "check_imports.py")["problems"]
LAYERS = ["admin", "engine/appendtable", "index", "table", "catalog", "format", "value", "base"]


def test_imports_may_point_down_and_sideways():
    imports = {f"{layer}/a": [f"{lower}/b" for lower in LAYERS[at:]] for at, layer in enumerate(LAYERS)}
    imports["admin/verify"] = ["engine/appendtable", "engine/primarykey"]
    imports["engine/primarykey"] = ["engine/primarykey/mergetree", "table"]
    assert list(problems(imports)) == []


@pytest.mark.parametrize("at", range(1, len(LAYERS)), ids=LAYERS[1:])
def test_an_import_of_any_higher_layer_is_found(at):
    package, higher = f"{LAYERS[at]}/a", [name for layer in LAYERS[:at] for name in (layer, f"{layer}/b")]
    expected = [f"{package} imports {other}, which lies in a layer above it" for other in higher]
    assert list(problems({package: higher})) == expected


@pytest.mark.parametrize(
    ("package", "imported", "problem"),
    [
        ("scan", [], "scan lies in no layer"),
        ("tables/view", ["base/errs"], "tables/view lies in no layer"),
        ("engine", [], "engine belongs to no engine"),
        ("engine/shared/sort", [], "engine/shared/sort belongs to no engine"),
        ("engine/primarykey", ["engine/appendtable/scan"], "scan, which belongs to the other engine"),
        ("engine/appendtable/write", ["engine/primarykey"], "primarykey, which belongs to the other engine"),
    ],
)
def test_a_misplaced_package_or_an_import_of_the_other_engine_is_found(package, imported, problem):
    [found] = problems({package: imported})
    assert problem in found
