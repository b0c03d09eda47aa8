"""Runs one job on one engine: python -m bench.worker SUITE JOB ENGINE SCALE DIRECTORY"""

import json
import sys
from pathlib import Path

from .databases import DATABASES
from .engines import WITH_RELEASE, Release
from .model import Model
from .suites import SUITES
from .workload import Workload


def main(suite, label, engine_name, scale, directory):
    job = next(job for job in SUITES[suite].JOBS if job.label == label)
    engine = (WITH_RELEASE | DATABASES)[engine_name](Path(directory))
    workload = Workload(engine, Model(job.dataset, job.dataset.load(float(scale)), job.copies))
    job.run(workload)
    if engine_name == Release.name:
        engine.build.check_loaded()
    Path(directory, "result.json").write_text(json.dumps({"version": engine.version(), "figures": workload.figures}))


if __name__ == "__main__":
    main(*sys.argv[1:])
