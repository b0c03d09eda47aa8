"""What a user has after installing: the C library under a prefix, and the command on PATH."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
WARNINGS = "-Wall -Wextra -Werror -pedantic"


def run(*command, cwd, env=None, timeout=900):
    """Returns the output of a command that must succeed."""
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def make_install(*settings):
    """Installs the library that the other tests use, without building it again."""
    run("make", "--old-file=lib", "install", *settings, cwd=ROOT)


def install(prefix):
    """Returns the variables under which programs find what is in prefix, as they would in /usr/local."""
    make_install(f"PREFIX={prefix}")
    command = prefix / "bin" / "paimonidx"
    command.parent.mkdir()
    command.write_text('#!/bin/sh\nexec python -m paimonidx "$@"\n')
    command.chmod(0o755)
    return {
        "PATH": os.pathsep.join([str(command.parent), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig"),
        "CMAKE_PREFIX_PATH": str(prefix),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
    }
