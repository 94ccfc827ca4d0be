"""What is measured. A scenario is a row of SCENARIOS, with a function that runs it once and checks its result."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .cluster_scenarios import (CAN_PIN_TWO_NODES, HAS_ZOOKEEPER, compress_on_pinned_nodes, count_traffic,
                                cross_between_nodes)
from .engine import EXAMPLES, check_report, run_once, start
from .figures import IDLE_CPU, TIME, Figures, expect
from .http_scenarios import HAS_HTTP_TOOLS, post_to_listener, post_to_nginx
from .json_scenarios import ORDERS, filter_with_flow, filter_with_jq
from .page_scenarios import HAS_BROWSER, draw_large_flow, job_while_serving, job_while_watched
from .process import Process
from .record_scenarios import (HAS_MILLER, SALES, SALES_10X, convert_with_flow, convert_with_miller, query_with_flow,
                               query_with_miller)
from .sample import OneLine, Sample
from .scale_scenarios import deep_queue, lineage, waiters
from .workspace import Workspace

_JOB = EXAMPLES / "wait-notify.json"
_SETTLE_SECONDS = 1
_IDLE_SECONDS = 5


@dataclass(frozen=True)
class Scenario:
    name: str
    sample: Sample
    run: Callable[[Workspace, Sample], Figures]  # finds the sample at the workspace's `input`
    summary: str


def _count_lines(space: Workspace, sample: Sample) -> Figures:
    with Process(["wc", "-l", space.input], space.timeout_seconds) as process:
        figures = process.finish()
        expect({"lines": int(process.output().split()[0])}, {"lines": sample.lines})
    return figures


def _copy(space: Workspace, sample: Sample) -> Figures:
    with Process(["sh", "-c", 'cp "$1" "$2" && sync "$2"', "sh", space.input, space.output],
                 space.timeout_seconds) as process:
        figures = process.finish()
    expect({"bytes": space.output.stat().st_size}, {"bytes": sample.size_bytes})
    return figures


def _job(space: Workspace, sample: Sample, flow: Path = _JOB, keeps_input: bool = False) -> Figures:
    run = run_once(space, flow, report=space.output)
    check_report(space.output, sample)
    expect({"the input remains": space.input.exists()}, {"the input remains": keeps_input})
    return run.figures


def _job_keeping_input(space: Workspace, sample: Sample) -> Figures:
    flow = json.loads(_JOB.read_text())
    flow["processors"]["read"]["properties"]["Keep Source File"] = True
    path = space.scratch / "keep.json"
    path.write_text(json.dumps(flow))
    return _job(space, sample, path, keeps_input=True)


def _job_without_provenance(space: Workspace, sample: Sample) -> Figures:
    path = space.scratch / "unrecorded.json"
    path.write_text(json.dumps(json.loads(_JOB.read_text()) | {"settings": {"provenance": {"enabled": False}}}))
    return _job(space, sample, path)


def _await_descendants(space: Workspace, sample: Sample) -> Figures:
    run = run_once(space, EXAMPLES / "await-descendants.json", report=space.output)
    expect(json.loads(space.output.read_text()), {
        "descendants.split-records.original": str(sample.chunks),
        "descendants.route.unmatched": str(sample.kept),
        "descendants.route.filtered": str(sample.filtered),
    })
    return run.figures


def _plain(space: Workspace, sample: Sample) -> Figures:
    run = run_once(space, EXAMPLES / "plain.json")
    expect(run.sent, {
        "split-chunks.splits": sample.chunks,
        "route.unmatched": sample.kept,
        "route.filtered": sample.filtered,
    })
    return run.figures | {TIME: run.last_commit_seconds}


def _idle(space: Workspace, sample: Sample) -> Figures:
    # The flow does one small job first: that shows it to be up, and leaves whatever timers work leaves behind.
    with start(space, _JOB, report=space.output) as process:
        process.await_report()
        time.sleep(_SETTLE_SECONDS * space.scale)
        cores = process.cores_used_over(_IDLE_SECONDS * space.scale)
        process.stop()
    check_report(space.output, sample)
    return {IDLE_CPU: cores}


_MAIN = Sample(1_000_000, 1000)
_TINY = Sample(10, 1000)

# In running order. Those that only read the input come before one that consumes it, so all of them share one copy.
SCENARIOS = (
    Scenario("copy", _MAIN, _copy, "cp and sync of the input"),
    Scenario("keep", _MAIN, _job_keeping_input, "the job, with Keep Source File"),
    Scenario("wc", _MAIN, _count_lines, "wc -l"),
    Scenario("job", _MAIN, _job, "examples/wait-notify.json on 1,000,000 lines of 1,000 characters"),
    Scenario("unrecorded", _MAIN, _job_without_provenance, "the job, with provenance off"),
    Scenario("await", _MAIN, _await_descendants, "examples/await-descendants.json: the job with no Wait or Notify"),
    Scenario("plain", _MAIN, _plain, "examples/plain.json: the same splitting and routing, with no waiting"),
    Scenario("deep", Sample(10_000_000, 10), deep_queue, "10,000,000 flowfiles before a stopped processor; a restart"),
    Scenario("waiters", Sample(1_000_000, 10), waiters, "1,000,000 parked waiters, and a signal for one of them"),
    Scenario("lineage", Sample(2_000_000, 10), lineage, "one record's lineage among over 10,000,000 events"),
    Scenario("long-line", OneLine(1, 3 << 30), _plain, "the plain flow on one line of 3 GB"),
    Scenario("short", Sample(1_000_000, 100), _job, "the job on 1,000,000 lines of 100 characters"),
    Scenario("short-10x", Sample(10_000_000, 100), _job, "the job on 10,000,000 lines of 100 characters"),
    *((Scenario("served", Sample(10_000_000, 100), job_while_serving, "the same in a flow that runs, with its API"),
       Scenario("watched", Sample(10_000_000, 100), job_while_watched, "the same with its page open in Chromium"),
       Scenario("draw", _TINY, draw_large_flow, "loading the page of a flow of 500 processors"))
      if HAS_BROWSER else ()),
    Scenario("jq", ORDERS, filter_with_jq, "jq, counting the large open orders in an array of 1,000,000"),
    Scenario("json", ORDERS, filter_with_flow, "examples/split-json.json: the same by splitting and routing"),
    *((Scenario("mlr", SALES, convert_with_miller, "Miller, turning 1 GB of CSV with 12 columns into JSON"),)
      if HAS_MILLER else ()),
    Scenario("csv", SALES, convert_with_flow, "the same by ConvertRecord, with the schema inferred"),
    *((Scenario("mlr-filter", SALES, query_with_miller, "Miller, keeping a sixth of the rows of that CSV"),)
      if HAS_MILLER else ()),
    Scenario("query", SALES, query_with_flow, "the same by QueryRecord, with the schema inferred"),
    Scenario("start", _TINY, _job, "the job on 10 lines, for the time to its first flowfile"),
    Scenario("idle", _TINY, _idle, "the job's flow, watching an empty directory"),
    *((Scenario("nginx", _TINY, post_to_nginx, "100,000 posts of 1 KB from 64 connections, which nginx drops"),
       Scenario("listen", _TINY, post_to_listener, "the same to ListenHTTP, which syncs")) if HAS_HTTP_TOOLS else ()),
    *((Scenario("one-node", Sample(500_000, 100), partial(compress_on_pinned_nodes, nodes=1),
                "the job with each chunk through bzip2 and back, on one node that is pinned to a core"),
       Scenario("two-nodes", Sample(500_000, 100), partial(compress_on_pinned_nodes, nodes=2),
                "the same on two such nodes")) if CAN_PIN_TWO_NODES else ()),
    *((Scenario("crossing", Sample(2_000_000, 1023), cross_between_nodes,
                "1,000,000 flowfiles of 1 KB that go to another node, and as many that stay"),
       *(Scenario(f"nodes-{nodes}", Sample(1_000_000, 100), partial(count_traffic, nodes=nodes),
                  f"messages and bytes between {nodes} nodes, idle and for examples/cluster/flow.json")
         for nodes in (2, 4, 8, 16))) if HAS_ZOOKEEPER else ()),
    Scenario("job-10x", Sample(10_000_000, 1000), _job, "the job on 10,000,000 lines of 1,000 characters (10 GB)"),
    Scenario("csv-10x", SALES_10X, convert_with_flow, "ConvertRecord on 10 GB of CSV"),
    Scenario("query-10x", SALES_10X, query_with_flow, "QueryRecord on 10 GB of CSV"),
)
