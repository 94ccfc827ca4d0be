"""One flowfile at a time through ten processors, between a request and its response."""

import http.client
import math
import random
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

from harness.figures import BenchError, Figures, expect
from harness.ports import free_port
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import expect_ends
from .engines import FLOWS, Engine
from .metrics import LATENCY_99, LATENCY_MEDIAN, RESPONSE_99, RESPONSE_MEDIAN
from .stamped_log import StampedLog

# Long enough for the last commit to end and the threads to sleep. It varies, so as not to keep step with a poll.
_PAUSE_SECONDS = (0.005, 0.015)
_WARMING_CLIENTS = 32
_WARMING_SECONDS = 10
_ANSWER_SECONDS = 60


def latency(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    """A request for each line of the sample."""
    port, body = free_port(), b"x" * sample.width
    inside, outside = [], []
    with StampedLog() as log, engine.serve(space, FLOWS / "ten-steps.json", {"port": port},
                                           log=log.descriptor) as server:
        try:
            server.await_listener(port)
            warming = _warm(port, body, log, _WARMING_SECONDS * space.scale) if engine.needs_warming else 0
            with closing(_connect(port)) as connection:
                chance = random.Random(0)
                for number in range(sample.lines):
                    time.sleep(chance.uniform(*_PAUSE_SECONDS))
                    outside.append(_ask(connection, body, f"n={number}"))
                    inside.append(_between_stamps(log, f"n={number}"))
        except (BenchError, OSError, http.client.HTTPException) as error:
            raise BenchError("".join([f"{error}\n", *(text for _, text in log.take())]).strip()) from error
        time.sleep(0.1)  # the last flowfile ends only after its response is out
        expect_ends(engine.stop(server), {"respond.success": warming + sample.lines})
    return {LATENCY_MEDIAN: statistics.median(inside), LATENCY_99: percentile_99(inside),
            RESPONSE_MEDIAN: statistics.median(outside), RESPONSE_99: percentile_99(outside)}


def percentile_99(values: Sequence[float]) -> float:
    return sorted(values)[math.ceil(len(values) * 99 / 100) - 1]


def _connect(port: int) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_ANSWER_SECONDS)
    connection.connect()
    return connection


def _ask(connection: http.client.HTTPConnection, body: bytes, query: str) -> float:
    began = time.perf_counter()
    connection.request("POST", f"/?{query}", body)
    response = connection.getresponse()
    answer = response.read()
    seconds = time.perf_counter() - began
    expect({"status": response.status, "steps": response.getheader("Steps"), "body": answer},
           {"status": 200, "steps": "10", "body": body})
    return seconds


def _between_stamps(log: StampedLog, query: str) -> float:
    writes = log.take()
    before, after = ([stamp for stamp, text in writes if text.rstrip().endswith(f"{word} {query}")]
                     for word in ("before", "after"))
    expect({"lines before": len(before), "lines after": len(after)}, {"lines before": 1, "lines after": 1})
    return (after[0] - before[0]) / 1e9


def _warm(port: int, body: bytes, log: StampedLog, seconds: float) -> int:
    """Gives the number of requests. Many clients at once get the code compiled sooner than one would."""
    deadline = time.monotonic() + seconds

    def keep_asking() -> int:
        with closing(_connect(port)) as connection:
            count = 0
            while not count or time.monotonic() < deadline:
                _ask(connection, body, "warming")
                count += 1
            return count

    with ThreadPoolExecutor(_WARMING_CLIENTS) as pool:
        clients = [pool.submit(keep_asking) for _ in range(_WARMING_CLIENTS)]
        while wait(clients, timeout=0.005).not_done:
            log.take()
    log.take()
    return sum(client.result() for client in clients)
