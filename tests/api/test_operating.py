"""Watching, steering, repairing and backing up a flow while it runs."""

import json
import socket
import subprocess

from running import HOLDING, MAIN_JOB, PROJECT, SLUICE, FlowTest, eventually


def holding(**changes):
    lines = (line.split("//")[0] for line in HOLDING.splitlines())
    flow = json.loads("".join(lines))
    flow["processors"].update(changes.pop("processors", {}))
    return {**flow, **changes}


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Operating(FlowTest):
    def test_the_commands_look_and_repair_through_the_api(self):
        self.start()
        self.drop("a.txt", "a\nb\nc\nd\n")
        eventually(lambda: self.queued() == 4)
        self.assertIn("is running: 4 queued", self.sluice("status"))
        self.assertEqual(self.sluice("queue", "show", "split->hold", "--content"), "a")
        self.assertIn("split -> hold", self.sluice("queue", "list", "split -> held", status=2))
        self.assertIn("is empty", self.sluice("queue", "show", "hold -> write", status=1))
        self.assertIn("Purged 1 flowfile", self.sluice("queue", "purge", "split -> hold", "--limit", "1"))
        self.sluice("queue", "move", "split -> hold", "write", "--attr", "fragment.index=3")
        eventually(lambda: self.written() == {"a.txt": "c"})

        self.get("runOnce", processor="hold")
        eventually(lambda: self.written() == {"a.txt": "c", "one-2": "b"})
        self.get("stop", processor="write")
        self.get("start", processor="hold")
        eventually(lambda: "hold -> write waits for write, which is stopped" in self.sluice("status"))
        self.assertEqual(self.get("getAudit")["entries"][3]["action"], "moveFlowFiles")

    def test_a_dead_letter_and_an_event_are_replayed_without_a_stop(self):
        self.start()
        (self.root / "out").mkdir()
        (self.root / "out" / "one-1").write_text("in the way")
        self.get("start", processor="hold")
        self.drop("a.txt", "a\n")
        eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        self.assertEqual(self.get("listBulletins")["bulletins"][-1]["processor"], "write")
        event = self.get("searchEvents", processor="hold")["events"][0]["id"]
        for replay in (["dead-letters", "replay"], ["provenance", "replay", str(event)]):
            (self.root / "out" / "one-1").unlink()
            self.sluice(*replay)
            eventually(lambda: self.written() == {"one-1": "a"})

    def test_a_hung_program_is_terminated_and_its_input_stays_queued(self):
        self.start(holding(processors={"hold": {
            "type": "ExecuteStreamCommand", "terminate": ["original", "nonzero status"], "properties": {
                "Command Path": "sh", "Argument Delimiter": "@",
                "Command Arguments": "-c@test -e go || sleep 100; cat"}}},
            connections=[*holding()["connections"][:2], {"from": "hold", "on": "output stream", "to": "write"}]))
        self.drop("a.txt", "a\n")
        eventually(lambda: self.processor("hold")["tasks_at_work"] == 1)
        self.get("terminate", processor="hold")
        eventually(lambda: self.processor("hold")["tasks_at_work"] == 0)
        self.assertEqual((self.processor("hold")["state"], self.queued()), ("stopped", 1))
        (self.root / "go").touch()
        self.get("start", processor="hold")
        eventually(lambda: self.written() == {"a.txt": "a"})

    def test_top_and_tap(self):
        self.start()
        with subprocess.Popen([SLUICE, "tap", "split -> hold", "--limit", "2", "--json"], cwd=self.root, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tap:
            self.assertIn("Tapping", tap.stderr.readline())
            self.drop("a.txt", "a\nb\nc\n")
            self.assertEqual([json.loads(line)["content"] for line in tap.stdout], ["a", "b"])
        self.assertRegex(self.sluice("top"), r"hold +stopped +0 +0% +0 +0 +0 +3 ")

    def test_the_metrics_and_the_example_alerts_pass_promtool(self):
        flow = json.loads(MAIN_JOB.replace('"route"', json.dumps('ro"u\\te')))
        flow["processors"]["notify-result"]["disabled"] = True
        flow["processors"]["listen"] = {"type": "ListenUDP", "terminate": ["success"],
                                        "properties": {"Port": free_udp_port()}}
        self.start(flow)
        self.drop("a.txt", "a\nb\n")
        eventually(lambda: len(self.get("getStatus")["waiters"]) == 2 and self.queued("mark-kept -> notify-result"))
        eventually(lambda: self.processor("listen")["dropped_messages"] == 0)
        metrics = self.ask("getMetrics").text
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
        samples = dict(line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith("#"))
        self.assertGreater(float(samples['sluice_oldest_waiter_age_seconds{processor="wait-chunks"}']), 0)
        self.assertGreater(
            float(samples['sluice_queue_oldest_flowfile_age_seconds{queue="mark-kept -> notify-result"}']), 0)
        self.assertEqual(samples["sluice_dead_letters"], "0")

        alerts = PROJECT / "examples" / "operating" / "alerts.yml"
        subprocess.run(["promtool", "check", "rules", alerts], check=True, capture_output=True)
        for word in alerts.read_text().replace("(", " ").replace("[", " ").split():
            # Lag needs a broker, so the tests of ConsumeAMQP look for that metric.
            if word.startswith("sluice_") and word != "sluice_consumer_lag_messages":
                self.assertIn(f"# TYPE {word} ", metrics)

    def test_a_lone_node_is_a_cluster_of_one(self):
        self.start()
        self.drop("a.txt", "a\nb\n")
        eventually(lambda: self.queued() == 2)
        cluster = self.get("getCluster")
        (node,) = cluster["nodes"]
        self.assertEqual((cluster["cluster"], node["name"], node["self"], node["statistics"]["node"]),
                         (None, "local", True, None))
        self.assertEqual(cluster["totals"]["remaining"], 2)
        self.assertEqual(cluster["totals"]["queues"], node["statistics"]["queues"])
        self.assertNotIn("sluice_node_", self.ask("getMetrics").text)

    def test_health_fails_with_the_reason_and_recovers(self):
        def reasons():
            return " ".join(self.ask("getHealth", token="").json["reasons"])

        self.start()
        self.get("applyFlow", [{"op": "add", "path": "/settings", "value": {"disk_reserve": "1000 TB"}}], base=1)
        self.assertEqual(self.ask("getHealth", token="").status, 503)
        self.assertIn("full", reasons())
        self.get("restoreVersion", number=1)
        eventually(lambda: reasons() == "")

        (self.root / "in").rmdir()
        eventually(lambda: '"read" cannot work' in reasons())
        (self.root / "in").mkdir()
        eventually(lambda: reasons() == "")
        (self.root / "sluice-data").rename(self.root / "elsewhere")
        eventually(lambda: "has gone" in reasons())

    def test_the_log_file_is_rotated_and_a_processor_has_its_own_level(self):
        self.start(holding(processors={"hold": {"type": "LogMessage", "log_level": "debug", "properties": {
            "Log Level": "debug", "Log message": "line ${fragment.index}"}},
            "write": {"type": "Funnel", "terminate": ["success"]}}),
            "--log-file", "logs/flow.log", "--log-max-size", "2 KB", "--log-files", "2", "--log-level", "warn")
        self.drop("a.txt", "a\n" * 500)
        eventually(lambda: self.processor("hold")["total"]["in"]["count"] == 500)
        self.assertIn("hold: line 500", (self.root / "logs" / "flow.log").read_text())
        self.assertCountEqual([it.name for it in self.root.glob("logs/*")], ["flow.log", "flow.1.log", "flow.2.log"])

    def test_two_flows_on_one_machine_each_get_a_port_and_once_serves_nothing(self):
        self.start(listen=())
        first = self.port
        self.start(data="other", listen=())
        self.assertNotEqual(self.port, first)
        self.assertIn("cannot listen", self.sluice("run", "flow.json", "--data", "third", "--listen",
                                                   f"127.0.0.1:{first}", status=2))
        self.sluice("run", "flow.json", "--data", "third", "--once")
        self.assertFalse((self.root / "third" / "control").exists())

    def test_each_backup_of_a_busy_flow_is_sound_and_runs_to_the_exact_counts(self):
        flow = json.loads(MAIN_JOB)
        flow["processors"]["write"]["disabled"] = True
        flow["processors"]["route"] = {"type": "ReplaceText", "properties": {"Replacement Value": "x" * 300}}
        flow["connections"] = [it for it in flow["connections"] if "mark-filtered" not in (it["from"], it["to"])]
        next(it for it in flow["connections"] if it["from"] == "route")["on"] = "success"
        del flow["processors"]["mark-filtered"]
        flow["settings"] = {"content_directories": ["one", "two"], "provenance": {"content_size": "0 B"}}
        self.start(flow)
        self.drop("a.txt", "a\n" * 1_000_000)
        eventually(lambda: self.processor("route")["total"]["in"]["count"] > 0)
        for name in "abc":
            self.sluice("backup", name)
        self.assertIn("not empty", self.sluice("backup", "a", status=2))
        self.stop()

        del flow["settings"], flow["processors"]["write"]["disabled"]
        self.file.write_text(json.dumps(flow))
        for name in "abc":
            self.assertIn("is sound", self.sluice("check", "--data", name))
            self.sluice("run", "flow.json", "--data", name, "--once", "--param", f"out={name}-out")
            report = json.loads((self.root / f"{name}-out" / "a.txt").read_text())
            self.assertEqual(report["wait.counter.records.kept"], "1000000")
            self.assertIn("RECEIVE", self.sluice("provenance", "--data", name, "--processor", "read"))
            self.assertEqual((self.root / name / "control" / "admin.token").read_text().strip(), self.token)
