"""Programs written against an earlier release still run: a break fails, and an addition passes."""

import argparse

import pytest
import surface


def test_every_promise_holds():
    promises = surface.promised()
    assert {"Table.upsert", "paimonidx_upsert", "paimonidx_upsert_options", "paimonidx upsert"} <= set(promises)
    assert surface.broken(promises, surface.current()) == []


@pytest.mark.parametrize(
    ("changed", "compatible"),
    [
        (lambda data, on=None, more=1, *, mode="a", other=2: 0, True),
        (lambda data, on=None, mode="a": 0, True),
        (lambda data=None, on=None, *, mode="a": 0, True),
        (lambda rows, on=None, *, mode="a": 0, False),
        (lambda data, more=1, on=None, *, mode="a": 0, False),
        (lambda data, *, on=None, mode="a": 0, False),
        (lambda data, on=None, *, mode="b": 0, False),
        (lambda data, on=None, *, mode="a", more: 0, False),
        (lambda data, on=None: 0, False),
    ],
)
def test_a_changed_function(changed, compatible):
    before = {"f": surface.function_facts(lambda data, on=None, *, mode="a": 0)}
    assert (surface.broken(before, {"f": surface.function_facts(changed)}) == []) == compatible


@pytest.mark.parametrize(
    ("old", "new", "compatible"),
    [
        ("} paimonidx_scan_options;", "int64_t more; } paimonidx_scan_options;", True),
        ("int64_t from_snapshot,", "int64_t first,", True),
        ("    bool has_limit;", "int64_t more; bool has_limit;", False),
        ("    int64_t limit;", "double limit;", False),
        ("} paimonidx_error;", "int64_t more; } paimonidx_error;", False),
        ("int64_t from_snapshot,", "int32_t from_snapshot,", False),
        ("paimonidx_verify(", "paimonidx_check(", False),
        ("PAIMONIDX_INTERNAL = 9", "PAIMONIDX_INTERNAL = 99", False),
    ],
)
def test_a_changed_header(old, new, compatible):
    header = surface.HEADER.read_text()
    assert old in header
    promises = {name: facts for name, facts in surface.promised().items() if name.lower().startswith("paimonidx_")}
    assert (surface.broken(promises, surface.c_facts(header.replace(old, new))) == []) == compatible


def command(flags):
    parser = argparse.ArgumentParser()
    for flag, settings in flags.items():
        parser.add_argument(flag, **settings)
    return surface.parser_facts(parser)


@pytest.mark.parametrize(
    ("flags", "compatible"),
    [
        ({"--kind": {"choices": ["a", "b", "c"]}, "--more": {}}, True),
        ({"--kind": {"choices": ["a"]}}, False),
        ({"--type": {"choices": ["a", "b"]}}, False),
        ({"--kind": {"action": "store_true"}}, False),
        ({"--kind": {"choices": ["a", "b"]}, "more": {}}, False),
    ],
)
def test_a_changed_command(flags, compatible):
    assert (surface.broken(command({"--kind": {"choices": ["a", "b"]}}), command(flags)) == []) == compatible
