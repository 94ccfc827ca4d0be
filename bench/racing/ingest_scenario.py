"""Posts from wrk to ListenHTTP, and a bare loop that syncs as many bodies at a time as there are connections."""

import os
import time
from dataclasses import dataclass

from harness.figures import BenchError, Figures
from harness.ports import free_port
from harness.process import Process
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import expect_ends
from .engines import FLOWS, Engine
from .metrics import POST_TIME

CONNECTIONS = 64

_SECONDS = 4
_WARMING_SECONDS = 20
_SETTLE_SECONDS = 0.5
_RECORD_BYTES = 64

_SCRIPT = """
wrk.method = "POST"
wrk.body = string.rep("x", %d)
function done(summary)
  local e = summary.errors
  print(summary.requests - e.status, summary.duration, e.connect + e.read + e.write + e.timeout)
end
"""


@dataclass(frozen=True)
class Load:
    accepted: int  # leaves out posts that back pressure turned away
    seconds: float


def ingest_with_flow(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    port = free_port()
    durations = (_WARMING_SECONDS, _SECONDS) if engine.needs_warming else (_SECONDS,)
    with engine.serve(space, FLOWS / "ingest.json", {"port": port, "bytes": sample.width}) as server:
        server.await_listener(port)
        loads = [_post(space, port, sample.width, seconds) for seconds in durations]
        time.sleep(_SETTLE_SECONDS)
        ended = engine.stop(server)
    accepted, through = sum(load.accepted for load in loads), ended.get("check.whole", 0)
    expect_ends(ended, {"check.whole": through})
    # When wrk ends, each connection may have a post under way whose answer it does not count.
    if not accepted <= through <= accepted + CONNECTIONS * len(loads):
        raise BenchError(f"wrong result: {accepted} posts were accepted, and {through} came through")
    if not loads[-1].accepted:
        raise BenchError("wrong result: no post was accepted")
    return {POST_TIME: loads[-1].seconds / loads[-1].accepted}


def _post(space: Workspace, port: int, body_bytes: int, seconds: float) -> Load:
    script = space.scratch / "post.lua"
    script.write_text(_SCRIPT % body_bytes)
    with Process(["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{max(1, round(seconds * space.scale))}s", "--timeout", "60s",
                  "-s", script, f"http://127.0.0.1:{port}/contentListener"], space.timeout_seconds) as process:
        process.finish()
        accepted, microseconds, failed = map(int, process.output().splitlines()[-1].split())
    if failed:
        raise BenchError(f"wrong result: {failed} posts got no answer")
    return Load(accepted, microseconds / 1e6)


def ingest_with_loop(space: Workspace, sample: Sample) -> Figures:
    """The least that a store of content and metadata does for one round of posts: two appends, synced in turn."""
    posts = 0
    with (space.scratch / "content").open("wb", 0) as content, (space.scratch / "records").open("wb", 0) as records:
        writes = ((content, b"x" * sample.width * CONNECTIONS), (records, b"x" * _RECORD_BYTES * CONNECTIONS))
        began = time.monotonic()
        while not posts or time.monotonic() - began < _SECONDS / 2 * space.scale:
            for file, block in writes:
                file.write(block)
                os.fdatasync(file)
            posts += CONNECTIONS
        return {POST_TIME: (time.monotonic() - began) / posts}
