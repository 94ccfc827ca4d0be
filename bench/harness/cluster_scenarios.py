"""Several nodes on loopback. These scenarios exist only where ZooKeeper is installed."""

import os
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from loopback.cluster import Cluster
from loopback.job import job_flow
from loopback.system import ClusterError
from loopback.zookeeper import IS_INSTALLED, ZooKeeper

from .engine import check_report
from .figures import (BUSIEST_BYTES, BUSIEST_MESSAGES, IDLE_BYTES, IDLE_MESSAGES, JOB_BYTES, JOB_MESSAGES, RATE, TIME,
                      BenchError, Figures, expect)
from .sample import Sample
from .workspace import Workspace

_CORES = sorted(os.sched_getaffinity(0))
HAS_ZOOKEEPER = IS_INSTALLED
CAN_PIN_TWO_NODES = HAS_ZOOKEEPER and len(_CORES) >= 2

_IDLE_SECONDS = 10


@contextmanager
def _running(space: Workspace, flow: object, cores: Sequence[int | None]) -> Iterator[Cluster]:
    (space.scratch / "in").mkdir()
    try:
        with ExitStack() as owner:
            zookeeper = ZooKeeper(owner, space.scratch / "zookeeper")
            cluster = Cluster(owner, space.sluice, space.scratch, zookeeper.port, "bench", space.timeout_seconds)
            for number, core in enumerate(cores, 1):
                cluster.add(f"n{number}", flow, core=core)
            cluster.start()
            # The primary starts its source a moment after its election, which is not to be timed.
            empty = space.scratch / "in" / "empty"
            empty.touch()
            cluster.wait_for("the source to start", lambda: not empty.exists())
            cluster.await_rest()
            yield cluster
    except ClusterError as error:
        raise BenchError(str(error)) from error


def _job(space: Workspace) -> Any:
    flow = job_flow(space.scratch / "in", space.output.parent)
    flow["processors"]["read"]["every"] = "10 ms"
    return flow


def _hand_in(space: Workspace) -> float:
    began = time.monotonic()
    space.input.rename(space.scratch / "in" / space.input.name)
    return began


def _time_job(space: Workspace, sample: Sample, cluster: Cluster) -> float:
    began = _hand_in(space)
    cluster.wait_for("the report", space.output.exists)
    seconds = time.monotonic() - began
    check_report(space.output, sample)
    cluster.await_rest()
    return seconds


def compress_on_pinned_nodes(space: Workspace, sample: Sample, nodes: int) -> Figures:
    """Each chunk is packed and unpacked on the node that it goes to, so the report shows that it came out whole."""
    flow = _job(space)
    for mode in ("compress", "decompress"):
        flow["processors"][mode] = {"type": "CompressContent",
                                    "properties": {"Mode": mode, "Compression Format": "bzip2"}}
    next(it for it in flow["connections"] if "balance" in it)["to"] = "compress"
    flow["connections"] += [{"from": "compress", "on": "success", "to": "decompress"},
                            {"from": "decompress", "on": "success", "to": "split-records"}]
    with _running(space, flow, _CORES[:nodes]) as cluster:
        seconds = _time_job(space, sample, cluster)
    return {TIME: seconds, RATE: sample.lines / seconds}


def cross_between_nodes(space: Workspace, sample: Sample) -> Figures:
    """The flowfiles stay in their queue, so each that crosses must really be stored. Half of them do."""
    flow = _job(space)
    flow["processors"] = {
        "read": flow["processors"]["read"],
        "split": {"type": "SplitText", "terminate": ["original"],
                  "properties": {"Line Split Count": 1, "Remove Trailing Newlines": False}},
        "hold": {"type": "Funnel", "disabled": True, "terminate": ["success"]}}
    flow["connections"] = [
        {"from": "read", "on": "success", "to": "split"},
        {"from": "split", "on": "splits", "to": "hold", "balance": "round_robin", "max_count": 0, "max_size": "0 B"}]
    with space.input.open() as file:
        first_lines = set(file.readlines(4 << 20))

    with _running(space, flow, [None, None]) as cluster:
        def settled() -> list[Any] | None:
            nodes = [it.get("statistics") for it in cluster.nodes]
            has_all = sum(it["queues"][-1]["queued"]["count"] for it in nodes) == sample.lines
            is_confirmed = not any(it["exchange"]["unconfirmed"] for it in nodes)
            is_spread = all(it["remaining"] >= sample.lines // 2 for it in nodes)
            return nodes if has_all and is_confirmed and is_spread else None

        began = _hand_in(space)
        nodes = cluster.wait_for("half of the flowfiles to be on each node", settled)
        seconds = time.monotonic() - began
        crossed = sum(it["exchange"]["flowfiles_received"] for it in nodes)
        fronts = {it.request("GET", "/api/queues/content", what="split -> hold")[1] for it in cluster.nodes}
    expect({"bytes": sum(it["queues"][-1]["queued"]["bytes"] for it in nodes),
            "half": abs(2 * crossed - sample.lines) <= 1, "lines of the input": fronts <= first_lines},
           {"bytes": sample.size_bytes, "half": True, "lines of the input": True})
    return {TIME: seconds, RATE: crossed / seconds}


def count_traffic(space: Workspace, sample: Sample, nodes: int) -> Figures:
    """Between the nodes; what each says to ZooKeeper is not in it."""
    def exchanges() -> list[dict[str, int]]:
        return [it.get("statistics")["exchange"] for it in cluster.nodes]

    def growth(before: list[dict[str, int]], after: list[dict[str, int]], *keys: str) -> list[int]:
        return [sum(new[key] - old[key] for key in keys) for old, new in zip(before, after)]

    with _running(space, _job(space), [None] * nodes) as cluster:
        began, start = time.monotonic(), exchanges()
        time.sleep(_IDLE_SECONDS * space.scale)
        idle_seconds, rested = time.monotonic() - began, exchanges()
        seconds = _time_job(space, sample, cluster)
        end = exchanges()
    return {
        TIME: seconds,
        IDLE_MESSAGES: statistics.mean(growth(start, rested, "messages_sent")) / idle_seconds,
        IDLE_BYTES: statistics.mean(growth(start, rested, "bytes_sent")) / idle_seconds,
        JOB_MESSAGES: statistics.mean(growth(rested, end, "messages_sent")),
        JOB_BYTES: statistics.mean(growth(rested, end, "bytes_sent")),
        BUSIEST_MESSAGES: max(growth(rested, end, "messages_sent", "messages_received")),
        BUSIEST_BYTES: max(growth(rested, end, "bytes_sent", "bytes_received")),
    }
