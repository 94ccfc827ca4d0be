"""Real nodes on a real ZooKeeper. A test that fails prints their logs, and leaves its files.

By hand, in this folder: PYTHONPATH=../../examples/cluster python3 -m unittest test_kills. PATIENCE_SECONDS sets how
long a condition is awaited.
"""

import json
import os
import shutil
import sys
import tempfile
import threading
import time
import unittest
from contextlib import ExitStack, contextmanager
from pathlib import Path

from loopback.cluster import Cluster
from loopback.job import deliver, expected_counts, job_flow, records, reported_counts
from loopback.system import end_of_log, reserve_port
from loopback.zookeeper import ZooKeeper
from network import Network

PROJECT = Path(__file__).resolve().parents[2]
SLUICE = Path(os.environ.get("SLUICE", PROJECT / "build" / "sluice"))
QUICK = {"cluster": {"heartbeat": "200 ms", "missed_heartbeats": 8}}
CHUNK_LINES = 100


def chain(*names, **settings_of_first):
    """Connects each processor's `success` to the next."""
    links = [{"from": source, "on": "success", "to": target} for source, target in zip(names, names[1:])]
    return [{**links[0], **settings_of_first}, *links[1:]]


def reader(directory):
    return {"type": "GetFile", "every": "20 ms", "properties": {"Input Directory": str(directory)}}


def renamer(name):
    """A sink may repeat a write, but under the same uuid. So two files of one name show a flowfile that was doubled."""
    return {"type": "UpdateAttribute", "properties": {"filename": name + "@${uuid}"}}


def writer(directory="out"):
    return {"type": "PutFile", "terminate": ["success"],
            "properties": {"Directory": str(directory), "Conflict Resolution Strategy": "replace"}}


def spreading(balance, settings=None, **more):
    """Each line of a file in a node's `in` goes to some node, and becomes a file in its `out`, named by its key."""
    return {
        "settings": settings or {},
        "processors": {
            "read": reader("in"),
            "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
            "extract": {"type": "ExtractText", "properties": {"key": r"^(\w+)"}, "terminate": ["unmatched"]},
            "hold": renamer("${key}"),
            "write": writer()},
        "connections": [*chain("read", "split"), {"from": "split", "on": "splits", "to": "extract"},
                        {"from": "extract", "on": "matched", "to": "hold", "balance": balance, **more},
                        *chain("hold", "write")]}


def written(*directories):
    return [path for directory in directories for path in directory.glob("[!.]*")]


def names(*directories):
    return sorted(path.name.split("@")[0] for path in written(*directories))


def lines(*nodes):
    return sorted(path.read_text() for path in written(*(node.directory / "out" for node in nodes)))


@contextmanager
def repeating(action):
    """Calls it again and again, on another thread."""
    done = threading.Event()

    def repeat():
        while not done.wait(0.02):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


class ClusterTest(unittest.TestCase):
    maxDiff = None

    def run(self, result=None):
        result = result or self.defaultTestResult()
        self.root = Path(tempfile.mkdtemp(prefix="sluice-cluster-test-"))
        faults, began = len(result.failures) + len(result.errors), time.monotonic()
        super().run(result)
        print(f"{self.id()}: {time.monotonic() - began:.1f} s", file=sys.stderr)
        if len(result.failures) + len(result.errors) == faults:
            shutil.rmtree(self.root)
        for log in sorted(self.root.glob("*/log")):
            if log.parent.name != "zookeeper":
                print(f"--- {log}\n{end_of_log(log.parent)}", file=sys.stderr)
        return result

    def setUp(self):
        self.owner = self.enterContext(ExitStack())
        self.zookeeper = self.start_zookeeper()
        self.cluster = Cluster(self.owner, SLUICE, self.root, self.zookeeper.port, "test",
                               float(os.environ.get("PATIENCE_SECONDS", 120)))
        self.wait_for = self.cluster.wait_for
        self.network = None
        self.inbox, self.outbox = self.root / "in", self.root / "out"
        self.inbox.mkdir()

    def start_zookeeper(self):
        return ZooKeeper(self.owner, self.root / "zookeeper")

    def use_proxies(self):
        """The nodes that are added from now on reach each other and ZooKeeper through `network`."""
        self.network = Network(self.owner, self.cluster.nodes)

    def add(self, name, flow, *options):
        zookeeper_port = None
        if self.network:
            port = reserve_port(self.owner)
            options += ("--node-listen", f"127.0.0.1:{port}",
                        "--node-address", f"127.0.0.1:{self.network.proxy(name, port)}")
            zookeeper_port = self.network.proxy("zookeeper", self.zookeeper.port)
        node = self.cluster.add(name, flow, *options, zookeeper_port=zookeeper_port)
        (node.directory / "in").mkdir()
        return node

    def start(self, flow, options=lambda name: ()):
        """Three nodes, the primary first."""
        nodes = [self.add(name, flow, *options(name)) for name in "abc"]
        self.cluster.start()
        primary = self.primary()
        return sorted(nodes, key=lambda it: it is not primary)

    def primary(self):
        name = self.wait_for("a primary", lambda: self.cluster.status()["primary"])
        return next(it for it in self.cluster.nodes if it.name == name and it.process)

    def listed(self, node):
        return next(it for it in self.cluster.status()["nodes"] if it["name"] == node.name)

    def await_absence(self, absent):
        """Until all the others have given it up, and have a primary among them."""
        others = [it for it in self.cluster.nodes if it.process and it.name != absent.name]

        def has_noticed(node):
            members = (node.try_get("cluster") or {"nodes": []})["nodes"]
            return any(it["name"] == absent.name and it["state"] == "disconnected" for it in members)

        self.wait_for(f"{absent.name} to be missed", lambda: all(map(has_noticed, others)))
        self.cluster.await_whole(others)

    def drain(self, node):
        self.cluster.order("drain", node.name)
        self.assertEqual(node.wait(), 0)
        self.assertEqual(self.listed(node)["state"], "left")

    def drop_lines(self, node, texts):
        deliver(node.directory / "in" / f"{time.monotonic_ns()}.txt", "".join(f"{it}\n" for it in texts))

    def await_lines(self, count, *nodes):
        outboxes = [it.directory / "out" for it in nodes]
        self.wait_for(f"{count} lines", lambda: len(written(*outboxes)) >= count)

    def stop_and_check(self):
        """Nothing may be left on any disk: no flowfile, no dead letter, and no count that came twice."""
        self.cluster.await_rest()
        running = [it for it in self.cluster.nodes if it.process]
        self.wait_for("the signals to be used up", lambda: not any(it.get("signals")["signals"] for it in running))
        for node in running:
            self.assertEqual(node.stop(), 0, node.name)
        for data in {it.data for it in self.cluster.nodes}:
            self.assertIn("is sound", self.cluster.run("check", "--data", data))
            status = json.loads(self.cluster.run("status", "--json", "--data", data, statuses=(0, 1)))
            self.assertEqual((status["queued"]["count"], status["parked"]["count"], status["dead_letters"]),
                             (0, 0, []), data)


class JobTest(ClusterTest):
    """The main job, on files of different lengths."""

    def setUp(self):
        super().setUp()
        self.dropped = {}
        self.flow = job_flow(self.inbox, self.outbox, CHUNK_LINES)
        self.flow["settings"] = QUICK
        self.flow["processors"]["read"]["every"] = "20 ms"
        self.flow["processors"]["name"] = renamer("${filename}")
        self.flow["connections"][-1:] = chain("report", "name", "write")

    def drop(self, count=None):
        name = f"{len(self.dropped):05}.txt"
        self.dropped[name] = count or 1500 + len(self.dropped) * 37 % 1000
        deliver(self.inbox / name, records(self.dropped[name]))
        return name

    def feeding(self):
        """Keeps a few files under way. Where some are stuck, more follow slowly."""
        last = 0

        def feed():
            nonlocal last
            is_short = len(self.dropped) - len(written(self.outbox)) < 4
            if is_short or (time.monotonic() > last + 0.3 and not written(self.inbox)):
                last = time.monotonic()
                self.drop()

        return repeating(feed)

    def await_reports(self, *files):
        self.wait_for(f"the reports on {', '.join(files[:5])}", lambda: set(files) <= set(names(self.outbox)))

    def await_progress(self):
        """While feeding: until a file that is not yet there has gone through."""
        first = f"{len(self.dropped):05}.txt"
        self.wait_for("a new file to go through", lambda: max(names(self.outbox), default="") >= first)

    def await_work_on(self, node):
        self.wait_for(f"{node.name} to hold flowfiles", lambda: node.get("statistics")["remaining"] > 0)

    def finish(self):
        self.wait_for("every report", lambda: set(self.dropped) <= set(names(self.outbox)))
        self.stop_and_check()
        self.assertEqual(names(self.outbox), sorted(self.dropped))
        for report in written(self.outbox):
            count = self.dropped[report.name.split("@")[0]]
            self.assertEqual(reported_counts(report), expected_counts(count, CHUNK_LINES), report)
        self.assertEqual(list(self.inbox.iterdir()), [])
