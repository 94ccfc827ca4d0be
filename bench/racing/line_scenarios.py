"""Flows over a file of lines: the main job, the plain flow, and splitting and merging."""

import json

from harness.engine import EXAMPLES
from harness.figures import TIME, Figures, expect
from harness.process import Process
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import digest, expect_ends
from .engines import FLOWS, Engine

JOB = EXAMPLES / "wait-notify.json"


def check_job(space: Workspace, sample: Sample, ended: dict[str, int]) -> None:
    # Not the harness's check_report, which asks for wait.start.timestamp: NiFi removes that on release.
    expect(json.loads(space.output.read_text()), {"wait.counter.chunks": str(sample.chunks),
                                                  "wait.counter.records.kept": str(sample.kept),
                                                  "wait.counter.records.filtered": str(sample.filtered)})
    expect_ends(ended, {"notify-record.success": sample.lines, "notify-chunk.success": sample.chunks,
                        "write.success": 1})


def job(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    outcome = engine.drain(space, JOB, report=space.output)
    check_job(space, sample, outcome.ended)
    return outcome.figures


def count_lines(space: Workspace, sample: Sample) -> Figures:
    with Process(["wc", "-l", space.input], space.timeout_seconds) as process:
        seconds = process.finish()[TIME]
        expect({"lines": int(process.output().split()[0])}, {"lines": sample.lines})
    return {TIME: seconds}


def plain(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    outcome = engine.drain(space, EXAMPLES / "plain.json")
    expect_ends(outcome.ended, {"split-chunks.original": 1, "split-records.original": sample.chunks,
                                "route.unmatched": sample.kept, "route.filtered": sample.filtered})
    return outcome.figures


def split_and_merge(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    before = digest(space.input)
    outcome = engine.drain(space, FLOWS / "split-merge.json")
    expect_ends(outcome.ended, {"split-chunks.original": 1, "split-lines.original": sample.chunks,
                                "merge-lines.original": sample.lines, "merge-chunks.original": sample.chunks,
                                "write.success": 1})
    expect({"the output's SHA-256": digest(space.output)}, {"the output's SHA-256": before})
    return outcome.figures
