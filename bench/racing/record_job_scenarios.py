"""Runs a record job in an engine or in DuckDB, and checks every row of its output."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from harness.figures import Figures, expect
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import expect_ends, expect_none_missing
from .duckdb import quoted, run_duckdb
from .engines import FLOWS, Engine, Json
from .record_jobs import COLUMNS, JOBS, SERVICES, Job, Order
from .sql_scenarios import OrderTable
from .workloads import Workload

# Each engine has its own way to write a nested record in one cell.
_NESTED_CUSTOMER = re.compile(r"""(c\d+).*city['"]?[:=] ?['"]?([^'"}]+)""")

# Comparing every row is slow, so an output that has passed is then known by the sum of its lines' hashes.
_passed: set[tuple[str, Sample, int]] = set()


@dataclass(frozen=True)
class RepeatedOrderTable(OrderTable):
    def write(self, path: Path) -> None:
        super().write(path)
        with path.open("ab") as file:
            file.writelines([self.text()] * (self.repeats - 1))


def job_with_flow(name: str, engine: Engine, space: Workspace, sample: Sample) -> Figures:
    flow = space.scratch / f"{name}-job.json"
    flow.write_text(json.dumps(_flow(JOBS[name])))
    outcome = engine.drain(space, flow)
    _check(name, space, sample)
    return outcome.timed_until_exit()


def job_with_duckdb(name: str, duckdb: Path, space: Workspace, sample: Sample) -> Figures:
    job = JOBS[name]
    select = job.select.replace("orders", f"read_{job.input_format}({quoted(space.input)})")
    options = f"FORMAT {job.output_format}" + (f", PARTITION_BY ({job.partition})" if job.partition else "")
    figures = run_duckdb(duckdb, space, f"COPY ({select}) TO {quoted(space.output)} ({options})")
    _check(name, space, sample)
    return figures


def convert_each_line(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    outcome = engine.drain(space, FLOWS / "convert-lines.json")
    expect_ends(outcome.ended, {"split.original": 1, "convert.success": sample.lines})
    return outcome.figures


def _flow(job: Job) -> Json:
    steps = [({"type": "GetFile", "properties": {"Input Directory": "#{in}"}}, "success"), *job.steps,
             ({"type": "PutFile", "properties": {"Directory": "#{out}"}, "terminate": ["success"]}, "success")]
    named = {value for step, _ in steps for value in step["properties"].values()}
    return {"parameters": {"in": "in", "out": "out"},
            "services": {name: service for name, service in SERVICES.items() if name in named},
            "processors": {f"step{number}": step for number, (step, _) in enumerate(steps)},
            "connections": [{"from": f"step{one}", "on": steps[one][1], "to": f"step{other}"}
                            for one, other in pairwise(range(len(steps)))]}


def _check(name: str, space: Workspace, sample: Sample) -> None:
    assert isinstance(sample, Workload)
    job = JOBS[name]
    files = [_as_text(path, job, space) for path in space.output.parent.rglob("*") if path.is_file()]
    hashes = 0
    for file in files:
        with file.open("rb") as lines:
            hashes += sum(map(hash, lines))
    if (known := (name, sample, hashes)) in _passed:
        return
    orders = OrderTable(sample.lines, sample.width).results() * sample.repeats
    missing = Counter({_spelled(job.columns, row): count for row, count in Counter(job.rows(orders)).items()})
    for file in files:
        rows = [(_spelled(job.columns, [record[column] for column in job.columns]), count)
                for record, count in _records(file, job)]
        if job.partition:
            expect({file.name: len({row[COLUMNS.index(job.partition)] for row, _ in rows})}, {file.name: 1})
        for row, count in rows:
            missing[row] -= count
    expect_none_missing(missing)
    _passed.add(known)


def _as_text(path: Path, job: Job, space: Workspace) -> Path:
    if job.output_format != "parquet":
        return path
    table = space.scratch / "parquet.csv"
    run_duckdb(Path("duckdb"), space, f"COPY (FROM read_parquet({quoted(path)})) TO {quoted(table)}")
    return table


def _records(path: Path, job: Job) -> Iterator[tuple[Json, int]]:
    """Each different one, and how often it is there."""
    with path.open(encoding="utf-8", newline="") as file:
        names = [] if job.output_format == "json" else next(csv.reader(file))
        lines = Counter(file)
    # DuckDB puts a partition's value in the name of its directory.
    column, is_partition, value = path.parent.name.partition("=")
    records = (dict(zip(names, cells)) for cells in csv.reader(lines)) if names else map(json.loads, lines)
    for record, count in zip(records, lines.values()):
        if is_partition:
            record[column] = value
        if job.input_format == "json" and (nested := _NESTED_CUSTOMER.search(record["customer"])):
            record["customer"], record["city"] = nested.groups()
            record["note"] = record["note"].removeprefix("note").replace(" ", "")
        yield record, count


def _spelled(columns: Iterable[str], row: Iterable[object]) -> Order:
    """Whichever types the engine inferred."""
    return tuple(f"{Decimal(str(cell)):.2f}" if column == "amount" else str(cell).lower() if column == "paid"
                 else str(cell) for column, cell in zip(columns, row))
