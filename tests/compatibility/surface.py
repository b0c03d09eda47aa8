"""Describes the public surface as facts that no compatible change makes false.

A line is `subject: fact; fact`. To promise what was added: python tests/compatibility/surface.py
"""

import argparse
import dataclasses
import importlib
import inspect
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import paimonidx as pi
from paimonidx import _native, cli

PROMISED = Path(__file__).with_name("promised.txt")
HEADER = Path(__file__).parents[2] / "include" / "paimonidx.h"

PROTOCOLS = {"__arrow_c_schema__", "__arrow_c_stream__", "__enter__", "__exit__", "__bool__"}
CONSTRUCTED_BY_USERS = {"Split", "IndexTask"}


def function_facts(function):
    """A new parameter needs a default, and must not take another's position."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    facts = []
    for position, p in enumerate(parameters):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            facts.append("*" if p.kind is p.VAR_POSITIONAL else "**")
            continue
        if p.kind is not p.KEYWORD_ONLY:
            facts.append(f"{p.name} at {position}")
        if p.kind is not p.POSITIONAL_ONLY:
            facts.append(f"{p.name}=" + ("" if p.default is p.empty else repr(p.default)))
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [*facts, f"needs {','.join(required) or 'nothing'}"]


def class_facts(name, kind):
    if issubclass(kind, Exception):
        own = {f"{name}.{key}": [f"defaults to {value}"] for key, value in vars(kind).items() if key[0] != "_"}
        return {name: [f"is {base.__name__}" for base in kind.__mro__[1:-2]], **own}
    members = {key: value for key, value in inspect.getmembers(kind) if key[0] != "_" or key in PROTOCOLS}
    methods = {key: value for key, value in members.items() if inspect.isfunction(value)}
    attributes = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    attributes += [key for key in members if key not in methods and key not in attributes]
    attributes += re.findall(r"^ +self\.([a-z]\w*)(?:: [^=]+)? = ", inspect.getsource(kind), re.MULTILINE)
    if name in CONSTRUCTED_BY_USERS:
        methods["__init__"] = kind.__init__
    return {
        name: ["class", *(f".{attribute}" for attribute in attributes)],
        **{f"{name}.{key}": function_facts(method) for key, method in methods.items()},
    }


def spark_functions():
    """Imports the package over a stand-in for PySpark, which only the signatures' annotations name."""
    absent = ["pyspark", "pyspark.sql", "pyspark.sql.datasource", "pyspark.sql.pandas.types", "pyspark.sql.types"]
    stand_in = mock.MagicMock(DataSource=object, DataSourceReader=object, InputPartition=object)
    with mock.patch.dict(sys.modules, dict.fromkeys(absent, stand_in)), mock.patch.dict(vars(pi)):
        spark = importlib.import_module("paimonidx.spark")
    return {f"spark.{name}": getattr(spark, name) for name in spark.__all__}


def python_facts():
    facts = {}
    for name, value in ({name: getattr(pi, name) for name in pi.__all__} | spark_functions()).items():
        facts |= class_facts(name, value) if inspect.isclass(value) else {name: function_facts(value)}
    return facts


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def without_name(declaration):
    return re.sub(r"(?<=[ *])\w+$", "", declaration.strip()).strip()


def c_facts(header):
    """Only a struct that starts with its size may grow, and only at its end."""
    code = " ".join(re.sub(r"/\*.*?\*/|^#.*?$", " ", header, flags=re.DOTALL | re.MULTILINE).split())
    symbols = output("nm", "--dynamic", "--defined-only", "--format=posix", _native.library_path()).split()
    facts, prints = {}, []

    def measure(subject, words, expression):
        prints.append(f'printf("{subject}: {words} %ld\\n", (long)({expression}));')

    for result, name, parameters in re.findall(r"(?<=[;}]) ([\w *]+?) ?\b(paimonidx_\w+)\(([^()]*)\)(?=;)", code):
        types = ", ".join(map(without_name, parameters.split(",")))
        facts[name] = [f"{result}({types})", "exported" if name in symbols else "not exported"]
    for name, body in re.findall(r"typedef struct (paimonidx_\w+) \{(.*?)\}", code):
        for field in filter(None, map(str.strip, body.split(";"))):
            member = (re.search(r"\(\*(\w+)\)", field) or re.search(r"(\w+)(\[\d+\])?$", field))[1]
            measure(name, f"{field} at", f"offsetof({name}, {member})")
        if not body.strip().startswith("size_t struct_size;"):
            measure(name, "size", f"sizeof({name})")
    for name in ["PAIMONIDX_ABI_VERSION", *re.findall(r"(PAIMONIDX_\w+) =", code)]:
        measure(name, "is", name)
    measure("paimonidx_status", "size", "sizeof(paimonidx_status)")

    with tempfile.TemporaryDirectory() as directory:
        source, program = Path(directory, "layout.c"), Path(directory, "layout")
        source.write_text(f"{header}\n#include <stdio.h>\nint main(void) {{ {' '.join(prints)} }}\n")
        output(os.environ.get("CC", "cc"), source, "-o", program)
        for line in output(program).splitlines():
            subject, fact = line.split(": ")
            facts.setdefault(subject, []).append(fact)
    return facts


def parser_facts(parser, words="paimonidx"):
    own, facts, positions, required = [], {}, 0, []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, command in action.choices.items():
                facts |= parser_facts(command, f"{words} {word}")
            continue
        names = action.option_strings
        if not names:
            names, positions = [f"argument {positions}"], positions + 1
            own.append(f"{names[0]} is {action.metavar}")
        else:
            own += [name if action.nargs == 0 else f"{name} VALUE" for name in names]
        own += [f"{names[-1]} {choice}" for choice in action.choices or ()]
        if isinstance(action.default, str) and action.default != argparse.SUPPRESS:
            own.append(f"{names[-1]} defaults to {action.default}")
        if isinstance(action, argparse._AppendAction):
            own.append(f"{names[-1]} repeats")
        if action.required:
            required.append(names[-1])
    return {words: [*own, f"needs {','.join(required) or 'nothing'}"], **facts}


def command_facts():
    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=SystemExit) as parse:
        cli.main(["info"])
    codes = [f"{kind.__name__} is {code}" for kind, code in cli._EXIT_CODES.items()]
    outcomes = [f"committed {committed} is {code}" for committed, code in cli._OUTCOME_CODES.items()]
    exits = {"paimonidx exit codes": codes, "paimonidx exit codes by outcome": outcomes}
    return parser_facts(parse.call_args.args[0]) | exits


def current():
    return python_facts() | c_facts(HEADER.read_text()) | command_facts()


def promised():
    lines = (line.split(": ", 1) for line in PROMISED.read_text().splitlines())
    return {subject: facts.split("; ") for subject, facts in lines}


def holds(fact, facts):
    """An argument that was needed may get a default."""
    if fact.startswith("needs "):
        allowed = {"nothing", *fact.removeprefix("needs ").split(",")}
        return any(now.startswith("needs ") and set(now.removeprefix("needs ").split(",")) <= allowed for now in facts)
    return fact in facts or (fact.endswith("=") and any(now.startswith(fact) for now in facts))


def broken(promises, facts):
    return [f"{name}: {f}" for name, kept in promises.items() for f in kept if not holds(f, facts.get(name, ()))]


if __name__ == "__main__":
    now = current()
    if breaks := broken(promised(), now):
        sys.exit("\n".join(["These promises no longer hold. To break one on purpose, delete it first.", *breaks]))
    PROMISED.write_text("".join(f"{subject}: {'; '.join(facts)}\n" for subject, facts in now.items()))
