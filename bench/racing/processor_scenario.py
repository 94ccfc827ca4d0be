"""What one processor adds to the time of a whole process, for many small flowfiles and for one large one."""

import json
import sqlite3
import statistics
import subprocess
import time
import uuid
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from harness.figures import CPU, EXIT, Figures, expect
from harness.sample import Sample
from harness.workspace import Workspace

from .engines import Json, Sluice
from .file_scenario import SmallFiles
from .messages import SyslogMessages
from .metrics import EACH_CPU, EACH_TIME, FLOWFILES, LARGE_CPU, LARGE_TIME
from .processor_cases import CASES, Case, Input, Stored
from .processor_flows import flow_with, flow_without
from .stream_peers import send_datagrams
from .workbooks import OrderWorkbook, SmallWorkbooks
from .workloads import AccessLog, OrderDocument, OrderEvents, XmlOrderDocument, XmlOrders, random_orders

# Repeating matters where the difference is small, so a slow processor is not run again.
_REPEAT_SECONDS = 1.0

# The input for many flowfiles, and for the large one.
_SAMPLES: dict[Input, tuple[type[Sample], type[Sample]]] = {
    Input.LOG: (AccessLog, AccessLog),
    Input.RECORDS: (OrderEvents, OrderEvents),
    Input.JSON: (OrderEvents, OrderDocument),
    Input.XML: (XmlOrders, XmlOrderDocument),
    Input.EXCEL: (SmallWorkbooks, OrderWorkbook),
    Input.FILES: (SmallFiles, AccessLog),
    Input.LISTING: (SmallFiles, AccessLog),
    Input.NOTHING: (AccessLog, AccessLog),
    Input.POSTS: (AccessLog, AccessLog),
    Input.MESSAGES: (AccessLog, AccessLog),
    Input.SYSLOG: (SyslogMessages, SyslogMessages),
    Input.SYSLOG_POSTS: (SyslogMessages, SyslogMessages),
}


def processor_types(sluice: Path) -> dict[str, list[str]]:
    """Each type that the program lists, with the relationships that it has whatever its properties are."""
    return {spec["type"]: [one["name"] for one in spec["relationships"] if not one["conditional"]]
            for spec in json.loads(subprocess.check_output([sluice, "list", "--json"])) if not spec["provides"]}


def can_run(kind: str, sluice: Path) -> bool:
    jvm_worker = sluice.resolve().with_name("sluice-modules") / "script/jvm/sluice-worker.jar"
    return kind not in CASES or not CASES[kind].needs_jvm or jvm_worker.exists()


def time_processor(kind: str, relationships: list[str], runs: int, space: Workspace, sample: Sample) -> Figures:
    case = CASES[kind]
    few = replace(sample, lines=max(2, round(sample.lines * case.share)))

    def added(size: Sample, is_large: bool) -> Figures:
        its_sample = _SAMPLES[case.input][is_large](size.lines, size.width)
        return _Trial(space, kind, case, relationships, its_sample, is_large).added(runs)

    small = added(few, False)
    figures = {FLOWFILES: few.lines, EACH_TIME: small[EXIT] / few.lines, EACH_CPU: small[CPU] / few.lines}
    if not case.has_large:
        return figures
    large = added(sample, True)
    return figures | {LARGE_TIME: large[EXIT], LARGE_CPU: large[CPU]}


@dataclass(frozen=True)
class _Trial:
    space: Workspace
    kind: str
    case: Case
    relationships: list[str]
    sample: Sample
    is_large: bool

    def added(self, runs: int) -> Figures:
        """The median with the processor less the median without it. Zero where noise puts that below zero."""
        count = 1 if self.is_large else self.sample.lines
        bare = flow_without(self.kind, self.case, self.is_large)
        full = flow_with(self.kind, self.case, self.is_large, count, self.relationships)
        without: list[Figures] = []
        including: list[Figures] = []
        deadline = time.monotonic() + _REPEAT_SECONDS
        while not including or len(including) < runs and time.monotonic() < deadline:
            without.append(self._run(bare, 0))
            including.append(self._run(full, count))
        return {metric: max(0, statistics.median(run[metric] for run in including)
                            - statistics.median(run[metric] for run in without)) for metric in (EXIT, CPU)}

    def _run(self, flow: Json, count: int) -> Figures:
        """`count` flowfiles must pass the timed processor."""
        self.space.prepare(self.sample)
        if self.case.write_files:
            self.case.write_files(self.space.output.parent)
        if self.case.stored and count:
            self._make_database(count)
        path = self.space.scratch / "flow.json"
        topic, is_consumer = uuid.uuid4().hex, count and self.case.input == Input.MESSAGES
        with self.case.peer(topic, self.space.input.read_bytes().splitlines() if is_consumer else []) as port:
            path.write_text(json.dumps(flow | {"parameters": {
                "in": "in", "out": "out", "port": port, "topic": topic, "count": self.sample.lines,
                "bytes": self.sample.size_bytes}}))
            if self.case.input in (Input.POSTS, Input.SYSLOG_POSTS):
                figures, ended = self._serve(path, port, count)
            else:
                outcome = Sluice().drain(self.space, path)
                figures, ended = outcome.figures, outcome.ended
        passed = sum(number for end, number in ended.items()
                     if end.startswith("timed") and end.partition(".")[2] in self.case.counted)
        if self.is_large and self.case.cuts_large:
            passed = min(passed, 1)
        expect({self.kind: passed}, {self.kind: count * self.case.each})
        return figures

    def _make_database(self, flowfiles: int) -> None:
        with closing(sqlite3.connect(self.space.output.with_name("orders.db"))) as database, database:
            database.execute("BEGIN")
            for number in range(flowfiles if self.case.stored == Stored.TABLES else 1):
                database.execute(f"CREATE TABLE orders{number or ''} (id INTEGER PRIMARY KEY, customer TEXT, "
                                 "amount REAL, qty INTEGER, paid BOOLEAN, day TEXT, note TEXT)")
            if self.case.stored == Stored.ROWS:
                database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?)", (
                    (number, f"c{name}", cents / 100, quantity, paid == "true", day, note)
                    for number, name, _, cents, quantity, paid, day, note in random_orders(self.sample.lines)))

    def _serve(self, flow: Path, port: int, count: int) -> tuple[Figures, Mapping[str, int]]:
        text = self.space.input.read_bytes()
        bodies = [text] if self.is_large else text.splitlines()
        engine = Sluice()
        with engine.serve(self.space, flow, {}) as server:
            server.await_listener(engine.page_port())
            if count:
                if self.case.send != send_datagrams:
                    server.await_listener(port)
                self.case.send(port, bodies, self.space.timeout_seconds)
            figures = server.stop()
            return figures, engine.ended_in(server)
