"""The flows `logs` and `events`, in which every record has attributes of its own, and the same work in DuckDB."""

import json
from collections import Counter
from fractions import Fraction
from pathlib import Path

from harness.figures import BenchError, Figures
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import expect_ends, expect_none_missing
from .duckdb import quoted, run_duckdb
from .engines import FLOWS, Engine
from .workloads import AccessLog, OrderEvents, Workload

_NAMES: dict[type[Sample], str] = {AccessLog: "logs", OrderEvents: "events"}
_MEMBERS = 4

# Parsing an output takes longer than making it, so one that has passed is then known by the sum of its lines' hashes.
_passed: set[tuple[type[Workload], int, Fraction]] = set()


def work_with_flow(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    assert isinstance(sample, Workload)
    outcome = engine.drain(space, FLOWS / f"{_NAMES[type(sample)]}.json")
    kept = len(sample.results())
    expect_ends(outcome.ended, {"split.original": 1, "route.unmatched": (sample.lines - kept) * sample.repeats,
                                "merge.original": kept * sample.repeats,
                                "write.success": len(list(space.output.parent.iterdir()))})
    check_results(space.output.parent, sample)
    return outcome.timed_until_exit()


def work_with_duckdb(duckdb: Path, space: Workspace, sample: Sample) -> Figures:
    assert isinstance(sample, Workload)
    script = (FLOWS / f"{_NAMES[type(sample)]}.sql").read_text()
    figures = run_duckdb(duckdb, space, script.format(input=quoted(space.input), output=quoted(space.output)))
    check_results(space.output.parent, sample)
    return figures


def check_results(folder: Path, sample: Workload) -> None:
    """The folder's files hold each result as often as they should and nothing else, as JSON lines in any order."""
    files = list(folder.iterdir())
    hashes = sum(sum(map(hash, file.read_bytes().splitlines())) for file in files)
    if (known := (type(sample), sample.lines, Fraction(hashes, sample.repeats))) in _passed:
        return
    lines: Counter[bytes] = Counter()
    for file in files:
        lines.update(file.read_bytes().splitlines())
    missing = Counter(sample.results() * sample.repeats)
    for line, count in lines.items():
        try:
            output = json.loads(line.decode())
            if len(output) != _MEMBERS:
                raise ValueError
            missing[sample.as_result(output)] -= count
        except (ValueError, KeyError, TypeError):
            raise BenchError(f"wrong result: the output has the line {line[:200]!r}") from None
    expect_none_missing(missing)
    _passed.add(known)
