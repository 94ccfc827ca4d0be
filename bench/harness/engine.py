"""Runs a flow with `sluice run` and reads its summary."""

import json
from dataclasses import dataclass
from pathlib import Path

from .figures import DATA_LEFT, FIRST_FLOWFILE, SIGNAL_UPDATES, BenchError, Figures, expect
from .process import Process
from .sample import Sample
from .workspace import Workspace

PROJECT = Path(__file__).resolve().parents[2]
EXAMPLES = PROJECT / "examples"


@dataclass(frozen=True)
class Run:
    figures: Figures
    last_commit_seconds: float  # from the start of the process
    sent: dict[str, int]  # flowfiles, by `processor.relationship`
    remaining: int


def start(space: Workspace, flow: Path, *options: str, report: Path | None = None) -> Process:
    """The flow has the parameter `in` and, if it writes a report, `out`."""
    parameters = ["--param", f"in={space.input.parent}"]
    if report:
        parameters += ["--param", f"out={report.parent}"]
    return Process([space.sluice, "run", flow, "--data", space.data, *parameters, *options],
                   space.timeout_seconds, report)


def run_once(space: Workspace, flow: Path, report: Path | None = None, status: int = 0) -> Run:
    with start(space, flow, "--once", "--json", report=report) as process:
        figures = process.finish(status)
        summary = json.loads(process.output())

    def seconds_until(key: str) -> float:
        if summary[key] is None:
            raise BenchError(f"wrong result: {flow.name} did not take the input")
        return (int(summary[key]) - process.started_epoch_ns) / 1e9

    figures[FIRST_FLOWFILE] = seconds_until("first_flowfile_epoch_ns")
    figures[SIGNAL_UPDATES] = summary["signal_updates"]
    figures[DATA_LEFT] = space.data_bytes()
    sent = {f"{processor['name']}.{relationship}": load["count"]
            for processor in summary["processors"] for relationship, load in processor["sent"].items()}
    return Run(figures, seconds_until("last_commit_epoch_ns"), sent, summary["remaining"])


def check_report(path: Path, sample: Sample) -> None:
    """Raises BenchError unless the file holds the attributes that the job must release `sample` with."""
    report = json.loads(path.read_text())
    expect(report, {
        "wait.counter.chunks": str(sample.chunks),
        "wait.counter.records.kept": str(sample.kept),
        "wait.counter.records.filtered": str(sample.filtered),
    })
    if not report.get("wait.start.timestamp", "").isdigit():
        raise BenchError("wrong result: the report has no wait.start.timestamp")
