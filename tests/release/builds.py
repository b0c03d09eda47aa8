"""Where the release and today's code are, and how to call a function on a chosen package and library."""

import importlib
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TODAY = Path(__file__).resolve().parents[2]
RELEASE = TODAY / "build" / "out" / "release"
TIMEOUT_SECONDS = 120


def package_of(tree):
    return tree / "bindings" / "python"


def library_of(tree):
    return tree / "build" / "out" / "lib" / "libpaimonidx.so"


@dataclass(frozen=True)
class Build:
    """The Python package of one source tree on the library of another, or of the same."""

    package: Path
    library: Path

    def environment(self):
        """The variables under which a new Python process uses this build."""
        search = [str(package_of(self.package)), *filter(None, [os.environ.get("PYTHONPATH")])]
        chosen = {"PYTHONPATH": os.pathsep.join(search), "PAIMONIDX_LIBRARY": str(library_of(self.library))}
        return os.environ | chosen

    def enter(self):
        """Makes this process use this build. It must not have imported the package yet."""
        sys.path.insert(0, str(package_of(self.package)))
        os.environ["PAIMONIDX_LIBRARY"] = str(library_of(self.library))
        self.check_loaded()

    def check_loaded(self):
        """Fails if this process runs any other build, which would be compared with itself."""
        package = importlib.import_module("paimonidx")
        package.bytes_read()
        assert Path(package.__file__).is_relative_to(package_of(self.package)), package.__file__
        assert str(library_of(self.library).resolve()) in Path("/proc/self/maps").read_text()


class Process:
    """Calls functions on a build, in a process of its own. Arguments and results must hold nothing of paimonidx."""

    def __init__(self, build):
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), build.enter)

    def __call__(self, function, /, *arguments, **options):
        return self._pool.submit(function, *arguments, **options).result(TIMEOUT_SECONDS)

    def close(self):
        self._pool.shutdown(cancel_futures=True)
