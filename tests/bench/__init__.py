"""Times paimonidx beside other engines, checking every answer. Run it with `make bench`.

A suite (in suites/) is a list of jobs and a report. Each job runs once for each engine, alone, in a
process of its own: it drives an engine (engines.py) over a data set (datasets.py) through the shared
steps of workload.py, which compare what the engine returns with model.py.
"""

from pathlib import Path

BUILD = Path(__file__).parents[2] / "build" / "out"
OUT = BUILD / "bench"
