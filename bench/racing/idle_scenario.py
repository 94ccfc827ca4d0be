"""The start of an engine, and its memory once it has nothing to do."""

import http.client
import re
import time
from contextlib import closing

from harness.figures import TIME, BenchError, Figures, expect
from harness.sample import Sample
from harness.workspace import Workspace

from .engines import Engine
from .line_scenarios import JOB, check_job

_SETTLE_SECONDS = 2
_PAGE_CALLS = ("/api/catalog", "/api/flow", "/api/graph", "/api/statistics", "/api/bulletins")


def start_and_idle(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    """The time is from the start of the process, JVM and all, to the report of a very small job."""
    with engine.serve(space, JOB, {}, report=space.output) as server:
        seconds = server.await_report()
        if port := engine.page_port():
            server.await_listener(port)
            _load_page(space, port)
        time.sleep(max(0.1, _SETTLE_SECONDS * space.scale))
        memory = server.memory()
        check_job(space, sample, engine.stop(server))
    return {TIME: seconds} | memory


def _load_page(space: Workspace, port: int) -> None:
    """Asks for what a browser would: the page, its files, and the flow with its figures."""
    token = (space.data / "control" / "admin.token").read_text().strip()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=space.timeout_seconds)) as connection:
        def get(path: str) -> bytes:
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
            response = connection.getresponse()
            expect({path: response.status}, {path: 200})
            return response.read()

        files = re.findall(r'(?:src|href)="\.?/?([^":]+)"', get("/").decode())
        if not files:
            raise BenchError("wrong result: the page names no script")
        for path in (*(f"/{file}" for file in files), *_PAGE_CALLS):
            get(path)
