"""Loads a further copy of a library: the dynamic loader would answer its own path with the one that is loaded."""

import ctypes
import os
import shutil
import sys
import tempfile
from pathlib import Path


def load_copy(path: Path, earlier_copies: int) -> ctypes.CDLL:
    if sys.platform == "linux":
        with open(os.memfd_create(path.name), "wb") as memory, path.open("rb") as original:
            shutil.copyfileobj(original, memory)
            memory.flush()
            # The loader knows a library by its name too, and an ancestor's copy may have had this descriptor.
            return ctypes.CDLL(f"/proc/self/fd/{'./' * earlier_copies}{memory.fileno()}")
    with tempfile.TemporaryDirectory(prefix="paimonidx-") as directory:
        return ctypes.CDLL(shutil.copy(path, directory))
