"""Runs each experiment as a test of pytest: python3 -m pytest test_races.py"""

import subprocess
from pathlib import Path

import pytest

EXPERIMENTS: list[Path] = sorted(Path(__file__).parent.glob("races/*.yaml"))


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda path: path.stem)
def test_race(experiment: Path) -> None:
    run = subprocess.run(["faultwindow", "explore", experiment], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
