"""DuckDB's command, as a baseline."""

from pathlib import Path

from harness.figures import CPU, MEMORY, TIME, Figures
from harness.process import Process
from harness.workspace import Workspace


def run_duckdb(duckdb: Path, space: Workspace, script: str) -> Figures:
    # An empty start-up file, so that the user's own cannot change the settings.
    with Process([duckdb, "-init", "/dev/null", "-bail", "-c", script], space.timeout_seconds) as process:
        figures = process.finish()
    return {metric: figures[metric] for metric in (TIME, CPU, MEMORY)}


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
