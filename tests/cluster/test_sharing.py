"""What the nodes share: flowfiles, signals, the cache, the flow and their figures."""

import json
import signal
import subprocess

import jsonschema
from loopback.job import deliver, expected_counts, records

from clustered import PROJECT, QUICK, ClusterTest, chain, lines, names, reader, renamer, spreading, writer, written

KEYED = [f"k{number % 30} line {number} " + "padding " * 100 for number in range(90)]


class Balancing(ClusterTest):
    def spread(self, balance, **more):
        """From two nodes. Gives each node's lines."""
        nodes = self.start(spreading(balance, **more))
        self.drop_lines(nodes[1], KEYED[:45])
        self.drop_lines(nodes[2], KEYED[45:])
        self.await_lines(90, *nodes)
        self.stop_and_check()
        self.assertEqual(lines(*nodes), sorted(KEYED))
        return [lines(it) for it in nodes]

    def test_round_robin_gives_each_node_as_many(self):
        self.assertEqual([len(it) for it in self.spread("round_robin")], [30, 30, 30])

    def test_single_node_gives_one_node_all(self):
        self.assertEqual(sorted(map(len, self.spread("single_node", compress="attributes"))), [0, 0, 90])

    def test_flowfiles_that_agree_on_the_attribute_meet(self):
        keys = [{line.split()[0] for line in it} for it in self.spread({"attribute": "key"}, compress="all")]
        self.assertEqual(sum(map(len, keys)), 30)
        self.assertTrue(all(keys))

    def test_a_node_that_has_flowfiles_for_a_disconnected_one_fails_its_health(self):
        sender, absent, _ = nodes = self.start(spreading("round_robin"))
        absent.signal(signal.SIGSTOP)
        self.drop_lines(sender, KEYED)
        self.wait_for("its health to fail", lambda: "is disconnected" in sender.request("GET", "/health")[1])
        absent.signal(signal.SIGCONT)
        self.await_lines(90, *nodes)
        self.wait_for("its health to return", lambda: sender.request("GET", "/health")[0] == 200)

    def test_least_loaded_avoids_a_node_with_a_backlog(self):
        source, stuck, third = nodes = self.start(spreading("least_loaded"))
        stuck.call("POST", "processors/stop", processor="hold")
        sent = []
        while len(sent) < 450:
            batch = [f"k{len(sent) + it}" for it in range(30)]
            self.drop_lines(source, batch)
            sent += batch
            self.wait_for("them to be placed", lambda: len(sent) == (
                len(lines(source, third)) + stuck.get("statistics")["remaining"]))
        self.assertLess(stuck.get("statistics")["remaining"], 120)
        stuck.call("POST", "processors/start", processor="hold")
        self.await_lines(450, *nodes)
        self.stop_and_check()
        self.assertEqual(lines(*nodes), sorted(sent))


class Meeting(ClusterTest):
    def test_notifies_on_every_node_release_a_wait_on_one(self):
        signal = {"Release Signal Identifier": "${filename:substringBefore('.')}"}
        nodes = self.start({
            "processors": {
                "read": reader("in"), "write": writer(),
                "route": {"type": "RouteOnAttribute", "properties": {"waits": "${filename:endsWith('.wait')}"}},
                "wait": {"type": "Wait", "properties": {**signal, "Target Signal Count": 3}},
                "notify": {"type": "Notify", "terminate": ["success"], "properties": signal},
                "report": {"type": "AttributesToJSON", "properties": {"Destination": "flowfile-content"}}},
            "connections": [*chain("read", "route"), *chain("wait", "report", "write"),
                            {"from": "route", "on": "waits", "to": "wait"},
                            {"from": "route", "on": "unmatched", "to": "notify"}]})
        waiter = nodes[1]
        deliver(waiter.directory / "in" / "order.wait", "")
        self.wait_for("it to be parked", lambda: waiter.get("status")["parked"]["count"] == 1)
        for node in nodes:
            self.assertEqual(lines(*nodes), [])
            deliver(node.directory / "in" / "order.part", "")
            self.wait_for("the notice", lambda: node.taken("notify") == 1)
        self.await_lines(1, waiter)
        self.stop_and_check()
        self.assertEqual([json.loads(it)["wait.counter.total"] for it in lines(*nodes)], ["3"])

    def test_descendants_on_every_node_release_their_ancestor(self):
        flow = json.loads((PROJECT / "examples" / "await-descendants.json").read_text())
        next(it for it in flow["connections"] if it["to"] == "split-records")["balance"] = "round_robin"
        nodes = self.start(flow)
        deliver(nodes[1].directory / "in" / "a.txt", records(31_001))
        self.await_lines(1, *nodes)
        self.assertTrue(all(it.taken("route") > 0 for it in nodes))
        self.stop_and_check()
        (report,) = map(json.loads, lines(*nodes))
        ways = ("split-records.original", "route.unmatched", "route.filtered")
        self.assertEqual([int(report[f"descendants.{it}"]) for it in ways], list(expected_counts(31_001).values()))

    def test_a_failure_on_one_node_that_ends_on_another_fails_its_ancestor(self):
        nodes = self.start({
            "processors": {
                "read": reader("in"), "await": {"type": "AwaitDescendants", "terminate": ["success"]},
                "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
                "unzip": {"type": "CompressContent", "terminate": ["success"],
                          "properties": {"Mode": "decompress", "Compression Format": "gzip"}},
                "end": {"type": "UpdateAttribute", "terminate": ["success"], "properties": {"record.count": 2}},
                "report": {"type": "AttributesToJSON", "properties": {"Destination": "flowfile-content"}},
                "write": writer()},
            "connections": [*chain("read", "await"), {"from": "await", "on": "work", "to": "split"},
                            {"from": "split", "on": "splits", "to": "unzip", "balance": "single_node"},
                            {"from": "unzip", "on": "failure", "to": "end", "balance": "round_robin"},
                            {"from": "await", "on": "failure", "to": "report"}, *chain("report", "write")]})
        self.drop_lines(nodes[1], KEYED)
        self.await_lines(1, *nodes)
        self.stop_and_check()
        (report,) = map(json.loads, lines(*nodes))
        self.assertEqual(report["descendants.failure.processor"], "unzip")
        self.assertEqual(report["descendants.end.success.record.count"], "180")

    def test_a_duplicate_is_detected_whichever_nodes_it_came_to(self):
        flow = spreading("round_robin")
        flow["processors"] |= {
            "detect": {"type": "DetectDuplicate", "properties": {"Cache Entry Identifier": "${key}"}},
            "write": writer(self.root / "first"), "write-again": writer(self.root / "again")}
        flow["connections"][-1:] = [*chain("hold", "detect"), {"from": "detect", "on": "non-duplicate", "to": "write"},
                                    {"from": "detect", "on": "duplicate", "to": "write-again"}]
        keys = [f"k{number:02}" for number in range(50)]
        for node in self.start(flow):
            self.drop_lines(node, keys)
        self.wait_for("all", lambda: len(written(self.root / "first", self.root / "again")) >= 150)
        self.stop_and_check()
        self.assertEqual(names(self.root / "first"), keys)
        self.assertEqual(names(self.root / "again"), sorted(keys * 2))


class Versions(ClusterTest):
    def change(self, node, patch):
        version = node.call("PATCH", "flow", patch, base=node.get("flow")["version"])["version"]
        self.await_version(version)
        return version

    def await_version(self, version):
        running = [it for it in self.cluster.nodes if it.process]
        self.wait_for(f"version {version}", lambda: all(it.get("flow")["version"] == version for it in running))
        self.wait_for("the status to say so", lambda: all(self.listed(it)["flow_version"] == version for it in running))

    def test_a_change_on_any_node_reaches_all_and_a_node_with_no_flow_takes_it(self):
        nodes = self.start(spreading("round_robin"))
        for node in nodes[::-1]:
            version = self.change(node, [{"op": "add", "path": "/processors/hold", "value": renamer(node.name)}])
        nodes.append(self.add("d", None))
        self.cluster.start(nodes[-1])
        self.await_version(version)
        self.drop_lines(nodes[-1], KEYED[:8])
        self.await_lines(8, *nodes)
        self.stop_and_check()
        self.assertEqual([names(it.directory / "out") for it in nodes], [[nodes[0].name] * 2] * 4)

    def test_a_node_that_returns_with_an_old_flow_takes_the_new_and_keeps_its_orphans_in_sight(self):
        flow = spreading("round_robin")
        first, absent, _ = nodes = self.start(flow)
        absent.call("POST", "processors/stop", processor="hold")
        self.drop_lines(first, KEYED[:30])
        self.await_lines(20, *nodes)
        self.wait_for("its share", lambda: absent.get("statistics")["remaining"] == 10)
        absent.stop()

        connections = json.loads(json.dumps(flow["connections"]).replace('"hold"', '"pass"'))
        version = self.change(first, [{"op": "remove", "path": "/processors/hold"},
                                      {"op": "add", "path": "/processors/pass", "value": renamer("new")},
                                      {"op": "replace", "path": "/connections", "value": connections}])
        self.cluster.start(absent)
        self.await_version(version)
        self.assertEqual([(it["name"], it["count"]) for it in absent.get("queues")["queues"] if it["gone"]],
                         [("extract -> hold", 10)])
        absent.call("POST", "queues/move", queue="extract -> hold", to="pass")
        self.await_lines(30, *nodes)
        self.stop_and_check()
        self.assertEqual(lines(*nodes), sorted(KEYED[:30]))
        self.assertEqual(names(absent.directory / "out"), ["new"] * 10)

    def test_a_node_that_cannot_run_a_change_fails_its_health_and_that_of_its_sender_until_it_is_mended(self):
        flow = spreading("round_robin") | {"parameters": {"count": 1}}
        nodes = self.start(flow, lambda name: ("--param", "count=many") if name == "c" else ())
        sender, _, behind = self.cluster.nodes
        cut = {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": "#{count}"}}
        sender.call("PATCH", "flow", [{"op": "add", "path": "/processors/cut", "value": cut},
                                      {"op": "replace", "path": "/connections/2/to", "value": "cut"},
                                      {"op": "add", "path": "/connections/-",
                                       "value": {"from": "cut", "on": "splits", "to": "hold"}}], base=1)
        self.wait_for("its health to fail", lambda: "version 2" in behind.request("GET", "/health")[1])
        self.drop_lines(sender, KEYED[:30])
        self.wait_for("the sender's", lambda: "do not get through" in sender.request("GET", "/health")[1])
        self.assertEqual(sender.request("GET", "/health")[0], 503)

        self.change(sender, [{"op": "replace", "path": "/processors/cut/properties/Line Split Count", "value": 1}])
        self.await_lines(30, *nodes)
        self.wait_for("all to be well", lambda: all(it.request("GET", "/health")[0] == 200 for it in nodes))
        self.stop_and_check()
        self.assertEqual(lines(*nodes), sorted(KEYED[:30]))


class Figures(ClusterTest):
    def test_every_node_shows_all_nodes_and_the_totals_in_its_api_and_metrics(self):
        flow = spreading("round_robin", QUICK)
        flow["processors"]["write"]["disabled"] = True
        primary, _, last = nodes = self.start(flow)
        self.drop_lines(primary, [f"classified{number}" for number in range(30)])
        document = primary.get("openapi.json")
        validator = jsonschema.Draft202012Validator({"$ref": "#/components/schemas/Cluster", **document})

        def figures(node):
            validator.validate(cluster := node.get("cluster"))
            self.assertNotIn("classified", json.dumps(cluster))
            return cluster

        def before_write(statistics):
            return statistics and statistics["queues"][-1]["queued"]["count"]

        for node in nodes:
            cluster = self.wait_for("all to arrive", lambda: before_write((it := figures(node))["totals"]) == 30 and it)
            self.assertEqual(cluster["cluster"], "test")
            self.assertEqual(
                [(it["name"], it["self"], it["primary"], it["page"], before_write(it["statistics"]))
                 for it in cluster["nodes"]],
                [(it.name, it is node, it is primary, f"http://127.0.0.1:{it.api_port}", 10)
                 for it in self.cluster.nodes])
            hold = next(it for it in cluster["totals"]["processors"] if it["name"] == "hold")
            self.assertEqual((hold["state"], hold["total"]["in"]["count"], hold["sent"]["success"]["count"]),
                             ("running", 30, 30))
        self.wait_for("the count of those that crossed", lambda: [20, 20] == [
            figures(last)["totals"]["exchange"][it] for it in ("flowfiles_sent", "flowfiles_received")])

        last.kill()
        self.await_absence(last)
        self.assertEqual(before_write(figures(primary)["totals"]), 20)
        self.assertEqual(primary.request("GET", "/health")[0], 200)
        metrics = primary.request("GET", "/metrics")[1]
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
        samples = dict(line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith("#"))
        expected = {
            'sluice_queue_flowfiles{queue="hold -> write"}': "10",
            f'sluice_node_queue_flowfiles{{node="{nodes[1].name}",queue="hold -> write"}}': "10",
            f'sluice_node_queue_flowfiles{{node="{last.name}",queue="hold -> write"}}': None,
            'sluice_cluster_queue_flowfiles{queue="hold -> write"}': "20",
            f'sluice_node_connected{{node="{last.name}"}}': "0", f'sluice_node_primary{{node="{primary.name}"}}': "1",
            f'sluice_node_sent_flowfiles_total{{node="{primary.name}"}}': "20",
            "sluice_cluster_nodes": "3", "sluice_cluster_answering_nodes": "2"}
        self.assertEqual({name: samples.get(name) for name in expected}, expected)
