"""The page, in a real browser on the same machine."""

import json
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from .engine import EXAMPLES, PROJECT, check_report, start
from .figures import CPU, MEMORY, TIME, Figures
from .ports import await_listener, free_port
from .process import Process
from .sample import Sample
from .workspace import Workspace

HAS_BROWSER = bool(shutil.which("chromium") and shutil.which("node"))

_PROCESSORS = 500
_SETTLE_SECONDS = 1


@contextmanager
def _serving(space: Workspace, flow: object, report: Path | None = None) -> Iterator[tuple[Process, int]]:
    path, port = space.scratch / "served.json", free_port()
    path.write_text(json.dumps(flow))
    with start(space, path, "--listen", f"127.0.0.1:{port}", report=report) as process:
        await_listener(port, space.timeout_seconds)
        time.sleep(_SETTLE_SECONDS)
        yield process, port


@contextmanager
def _visiting(space: Workspace, boxes: int) -> Iterator[float]:
    """Gives the seconds from the start of the page's loading until all was drawn."""
    link = subprocess.check_output([space.sluice, "open", "--data", space.data], text=True).strip()
    report = space.scratch / "drawn"
    with Process(["node", PROJECT / "bench" / "visitor.mjs", space.sluice.parent, link, str(boxes), report],
                 space.timeout_seconds, report) as browser:
        try:
            browser.await_report()
            time.sleep(_SETTLE_SECONDS)
            yield float(report.read_text())
        finally:
            browser.stop()


def job_while_serving(space: Workspace, sample: Sample, is_watched: bool = False) -> Figures:
    """From the start of its source, through the API, to its report."""
    flow = json.loads((EXAMPLES / "wait-notify.json").read_text())
    flow["processors"]["read"]["disabled"] = True
    with _serving(space, flow, space.output) as (process, port):
        token = (space.data / "control" / "admin.token").read_text().strip()
        request = urllib.request.Request(f"http://127.0.0.1:{port}/api/processors/start?processor=read",
                                         headers={"Authorization": f"Bearer {token}"}, method="POST")
        with _visiting(space, len(flow["processors"])) if is_watched else nullcontext():
            began = process.seconds_since_start()
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()
            seconds = process.await_report() - began
        figures = process.stop()
    check_report(space.output, sample)
    return {TIME: seconds, CPU: figures[CPU], MEMORY: figures[MEMORY]}


def job_while_watched(space: Workspace, sample: Sample) -> Figures:
    return job_while_serving(space, sample, is_watched=True)


def draw_large_flow(space: Workspace, _: Sample) -> Figures:
    """Twenty branches from one source, which join their neighbours now and then, with no positions."""
    branches = 20
    processors: dict[str, object] = {"p0": {"type": "GetFile", "disabled": True,
                                            "properties": {"Input Directory": "#{in}"}}}
    connections = []
    for number in range(1, _PROCESSORS):
        processors[f"p{number}"] = {"type": "UpdateAttribute", "properties": {"step": number},
                                    "terminate": ["success"] if number + branches >= _PROCESSORS else []}
        sources = [max(number - branches, 0)]
        if number % 7 == 0 and number > branches:
            sources.append(number - branches - 1)
        connections += [{"from": f"p{source}", "on": "success", "to": f"p{number}"} for source in sources]
    with _serving(space, {"parameters": {"in": ""}, "processors": processors, "connections": connections}):
        with _visiting(space, _PROCESSORS) as seconds:
            return {TIME: seconds}
