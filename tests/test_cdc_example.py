"""The change-data example ends exact, however often it is killed."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

import paimonidx as pi

EXAMPLE = Path(__file__).parents[1] / "examples" / "cdc_upsert.py"
KILLS = 50 if os.environ.get("PAIMONIDX_SWEEP") else 6


def test_killed_and_restarted(tmp_path):
    draw, command = random.Random(0), [sys.executable, EXAMPLE, tmp_path]
    for _ in range(KILLS):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
            assert job.stdout.readline().startswith(b"batch")
            time.sleep(draw.random() / 100)
            job.kill()
    assert "equals its source" in subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert pi.open_table(tmp_path / "bank.db" / "accounts").verify()
