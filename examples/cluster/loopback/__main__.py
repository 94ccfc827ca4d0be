"""The command line of examples/cluster/run."""

import argparse
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from .cluster import Cluster
from .job import FLOW_FILE, deliver, expected_counts, job_flow, records, reported_counts
from .system import ClusterError
from .zookeeper import ZooKeeper


def start(owner: ExitStack, sluice: Path) -> Cluster:
    if not sluice.is_file():
        raise ClusterError(f"there is no {sluice}: build it with tools/quickstart, or give --sluice")
    root = Path(owner.enter_context(tempfile.TemporaryDirectory(prefix="sluice-cluster-")))
    zookeeper = ZooKeeper(owner, root / "zookeeper")
    print(f"ZooKeeper listens on 127.0.0.1:{zookeeper.port}. All files are in {root} until the end.", flush=True)
    cluster = Cluster(owner, sluice, root, zookeeper.port, "example")
    (root / "in").mkdir()
    for name in ("a", "b", "c"):
        cluster.add(name, job_flow(root / "in", root / "out"))
    cluster.start()
    print(f"\n{cluster.order('status')}", flush=True)
    return cluster


def run_job(cluster: Cluster, lines: int) -> None:
    deliver(cluster.root / "in" / "sample.txt", records(lines))
    began, report = time.monotonic(), cluster.root / "out" / "sample.txt"
    cluster.wait_for("the report", report.exists)
    counts = reported_counts(report)
    print(f"The report on {lines:,} lines came after {time.monotonic() - began:.2f} s:")
    for name, count in counts.items():
        print(f"  {name:<18}{count:>12,}")
    if counts != expected_counts(lines):
        raise ClusterError(f"the counts should be {expected_counts(lines)}")

    cluster.await_rest()
    print(f"\n{'node':<6}{'chunks':>10}{'records':>12}{'bytes sent':>14}{'received':>14}")
    for node in cluster.nodes:
        exchange = node.get("statistics")["exchange"]
        print(f"{node.name:<6}{node.taken('split-records'):>10,}{node.taken('route'):>12,}"
              f"{exchange['bytes_sent']:>14,}{exchange['bytes_received']:>14,}")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="examples/cluster/run",
        description="Starts ZooKeeper and three nodes on loopback, runs flow.json across them, and stops them.")
    parser.add_argument("--lines", type=int, default=1_000_000, help="the lines of the input (default: 1000000)")
    parser.add_argument("--stay", action="store_true", help="then print links to the pages, and run until Ctrl-C")
    parser.add_argument("--sluice", type=Path, default=FLOW_FILE.parents[2] / "build" / "sluice",
                        help="the program (default: build/sluice)")
    options = parser.parse_args()
    if options.lines < 1:
        parser.error("--lines must be at least 1")
    # Turned into an exception, so that all is stopped and removed.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))

    try:
        with ExitStack() as owner:
            cluster = start(owner, options.sluice.absolute())
            run_job(cluster, options.lines)
            if options.stay:
                print()
                for node in cluster.nodes:
                    print(f"The page of {node.name}: {cluster.run('open', '--data', node.data).strip()}")
                print(f"Files in {cluster.root / 'in'} go through the flow. Ctrl-C stops it all.", flush=True)
                signal.pause()
            for node in cluster.nodes:
                node.stop()
    except (ClusterError, OSError) as error:
        print(f"examples/cluster/run: {error}", file=sys.stderr)
        return 1
    print("\nThe counts are exact. The nodes and ZooKeeper have stopped.")
    return 0


sys.exit(main())
