"""Runs the chosen suites, prints their reports and saves the figures."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from . import BUILD, OUT
from .databases import DATABASES
from .engines import ENGINES, WITH_RELEASE, Release
from .report import Results, over_rounds
from .suites import SUITES


def names_from(known, default):
    def parse(text):
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{', '.join(unknown)} is not among {', '.join(known)}")
        return names

    left_out = "".join(f" but {name}" for name in known if name not in default)
    return {"type": parse, "default": list(default), "help": f"any of {','.join(known)} (default: all{left_out})"}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--suite", **names_from(SUITES, SUITES))
    parser.add_argument("--engines", **names_from(WITH_RELEASE | DATABASES, ENGINES | DATABASES))
    parser.add_argument("--scale", type=float, default=1, help="1 is 6 million rows of lineitem (default: 1)")
    parser.add_argument("--job", action="append", help="run only the jobs whose label contains this; may be repeated")
    parser.add_argument(
        "--rounds",
        type=int,
        default=1,
        help="run each job so often, reversing the engines' order each time (default: 1)",
    )
    parser.add_argument(
        "--reuse", action="store_true", help="take what is not run now from the saved figures of this scale"
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def hardware():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB"


def run_job(suite, job, engine, scale):
    """Return the job's result, or None if it failed or gave a wrong answer."""
    print(f"{suite}: {job.label}: {engine}", file=sys.stderr)
    job.dataset.prepare(scale)
    python = BUILD / "venv-pypaimon" / "bin" / "python" if engine == "pypaimon" else sys.executable
    environment = Release.build.environment() if engine == Release.name else None
    os.sync()  # An earlier engine's unwritten pages must not slow this one.
    with tempfile.TemporaryDirectory(dir=OUT) as directory:
        command = [python, "-m", "bench.worker", suite, job.label, engine, str(scale), directory]
        if subprocess.run(command, env=environment, check=False).returncode:
            return None
        return json.loads(Path(directory, "result.json").read_text())


def run_rounds(suite, job, arguments):
    """Return each engine's results. Over an even number of rounds, no engine gains from its place in the order."""
    results = {engine: [] for engine in job.engines if engine in arguments.engines}
    for number in range(arguments.rounds):
        for engine in reversed(results) if number % 2 else results:
            results[engine].append(run_job(suite, job, engine, arguments.scale))
    return results


def run_suite(name, arguments):
    """Run and report one suite, and return the jobs that failed."""
    suite, file = SUITES[name], OUT / f"{name}-{arguments.scale:g}.json"
    saved = {"scale": arguments.scale, "hardware": hardware(), "versions": {}, "jobs": {}}
    if reused := arguments.reuse and file.exists():
        saved = json.loads(file.read_text())
    failed = []
    for job in (job for job in suite.JOBS if any(part in job.label for part in arguments.job or [""])):
        by_engine = saved["jobs"].setdefault(job.label, {})
        for engine, rounds in run_rounds(name, job, arguments).items():
            by_engine.pop(engine, None)
            if all(rounds):
                by_engine[engine] = over_rounds([result["figures"] for result in rounds])
                saved["versions"][engine] = rounds[0]["version"]
            else:
                failed.append(f"{name}: {job.label}: {engine}")
    saved["one_run"] = not reused
    file.write_text(json.dumps(saved, indent=1))

    print(f"\n# {suite.__doc__.splitlines()[0]}\n")
    print(f"Scale {arguments.scale:g} on {saved['hardware']}. Medians. Figures are saved in {os.path.relpath(file)}.")
    print(", ".join(f"{engine} {version}" for engine, version in saved["versions"].items()))
    if reused:
        print("Some figures come from an earlier run, so the ratios are only a guide.")
    results = Results(saved["jobs"], arguments.scale)
    print("\n" + "\n\n".join([*suite.report(results), *results.against_release()]), flush=True)
    return failed


def main():
    arguments = parse_arguments()
    OUT.mkdir(parents=True, exist_ok=True)
    if failed := [job for name in arguments.suite for job in run_suite(name, arguments)]:
        sys.exit("\nFailed or gave a wrong answer:\n  " + "\n  ".join(failed))


if __name__ == "__main__":
    main()
