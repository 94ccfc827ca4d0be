"""Changing a flow while it runs."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

from running import HOLDING, MAIN_JOB, PROJECT, FlowTest, eventually


def setting(path, value):
    return [{"op": "add", "path": path, "value": value}]


class Changes(FlowTest):
    def version(self):
        return self.get("getFlow")["version"]

    def test_applying_changes_only_those_bytes_and_what_was_queued_goes_on(self):
        self.start()
        self.file.chmod(0o640)
        self.drop("a.txt", "a\nb\n")
        eventually(lambda: self.queued() == 2)
        patch = [*setting("/parameters/tag", "two"), {"op": "remove", "path": "/processors/hold/disabled"}]
        change = self.get("applyFlow", patch, base=1)
        self.assertEqual((change["version"], change["restarted"]), (2, ["hold"]))
        self.assertEqual(self.file.read_text(), HOLDING.replace('"one"', '"two"').replace('"disabled": true, ', ""))
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o640)
        eventually(lambda: self.written() == {"two-1": "a", "two-2": "b"})

        entry = self.get("getAudit")["entries"][0]
        self.assertEqual((entry["user"], entry["address"], entry["action"]), ("admin", "127.0.0.1", "apply"))
        self.assertIn('+ /parameters/tag: "two"', entry["diff"])

    def test_the_queues_of_a_flow_can_be_listed_as_soon_as_it_runs(self):
        self.start()
        self.assertEqual(self.queued(), 0)
        for number in range(5):
            name = f"more-{number}"
            self.get("applyFlow", [*setting(f"/processors/{name}", {"type": "Funnel", "terminate": ["success"]}),
                                   *setting("/connections/-", {"from": "hold", "on": "success", "to": name})],
                     base=self.version())
            self.assertEqual(self.queued(f"hold -> {name}"), 0)

    def test_of_two_changes_on_one_version_one_is_refused_and_so_is_one_on_a_file_that_changed(self):
        self.start()
        with ThreadPoolExecutor() as pool:
            statuses = list(pool.map(lambda tag: self.ask("applyFlow", setting("/parameters/tag", tag), base=1).status,
                                     ["x", "y"]))
        self.assertCountEqual(statuses, [200, 409])
        self.assertIn(f'"tag": "{"xy"[statuses.index(200)]}"', self.file.read_text())

        self.file.write_text(HOLDING + "// by hand\n")
        self.assertTrue(self.get("getFlow")["file_has_changed"])
        self.assertEqual(self.ask("applyFlow", setting("/parameters/tag", "z"), base=2).status, 409)
        self.assertEqual(self.ask("restoreVersion", number=1).status, 409)
        self.assertEqual(self.file.read_text(), HOLDING + "// by hand\n")

        self.get("restoreVersion", number=1, overwrite="true")
        self.assertEqual(self.file.read_text(), HOLDING)
        self.get("restoreVersion", number=3)
        self.assertEqual(self.file.read_text(), HOLDING + "// by hand\n")

    def test_a_change_that_would_strand_flowfiles_says_so(self):
        self.start()
        self.drop("a.txt", "a\nb\n")
        eventually(lambda: self.queued() == 2)
        draft = self.get("checkFlow", setting("/connections/1/to", "write"), base=1)
        self.assertIn("split -> hold is removed, and its 2 flowfiles stay", draft["problems"][-1]["message"])

    def test_a_bad_flow_leaves_the_old_one_running_and_its_file_alone(self):
        self.start()
        for bad in (setting("/processors/split/properties/Line Split Count", "many"),
                    setting("/processors/read/properties/Input Directory", "nowhere")):
            self.assertEqual(self.ask("applyFlow", bad, base=1).status, 422)
        self.assertEqual(self.file.read_text(), HOLDING)
        self.assertEqual([path.name for path in self.root.glob(".*")], [])
        self.file.write_text("{")
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: "version 1 goes on" in self.log.read_text().split("broken JSON")[-1]
                   and "broken JSON" in self.log.read_text())
        self.drop("a.txt", "a\n")
        eventually(lambda: self.queued() == 1)

    def test_watch_follows_group_files_and_every_version_can_be_restored_after_a_restart(self):
        part = ('{"inputs": ["in"], "processors": {"end": {"type": "Funnel", "terminate": ["success"]}},'
                ' "connections": [{"from": "in", "to": "end"}]}')
        (self.root / "part.json").write_text(part)
        flow = json.dumps({"processors": {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}}},
                           "groups": {"g": {"file": "part.json"}},
                           "connections": [{"from": "read", "on": "success", "to": "g/in"}]})
        self.start(flow, "--watch")
        (self.root / "part.json").write_text(part.replace("end", "last"))
        eventually(lambda: self.version() == 2)
        self.assertEqual(self.get("stop", group="g")["processors"], ["g/in", "g/last"])
        self.stop()

        self.start(flow + " // edited while it was down")
        self.assertEqual([it["action"] for it in self.get("listVersions")["versions"]], ["start", "watch", "start"])
        (self.root / "part.json").unlink()
        self.assertEqual(self.get("restoreVersion", number=1)["added"], ["g/end"])
        self.assertEqual((self.file.read_text(), (self.root / "part.json").read_text()), (flow, part))
        first = self.get("getAudit", limit=3)
        rest = self.get("getAudit", below=first["entries"][-1]["id"])
        self.assertEqual([it["action"] for it in first["entries"] + rest["entries"]],
                         ["restore", "start", "stop", "watch", "start"])
        self.assertEqual((first["more"], rest["more"]), (True, False))

    def test_a_nifi_file_is_shown_and_not_edited(self):
        self.start((PROJECT / "examples" / "wait-notify.nifi.json").read_text(), "--param", "in=in")
        self.assertIn("position", self.get("getFlow")["document"]["processors"]["read"])
        self.assertIn("sluice import", self.ask("applyFlow", [], base=1).text)
        self.assertEqual(self.get("reloadFlow")["restarted"], [])

    def test_an_unchanged_program_runs_on_through_a_reload(self):
        flow = {"processors": {"tick": {"type": "ExecuteProcess", "terminate": ["success"], "properties": {
            "Command": "sh", "Command Arguments": '-c "echo $$ >>starts; exec sleep 100"'}}}}
        self.start(flow)
        eventually((self.root / "starts").exists)
        end = {"type": "Funnel", "terminate": ["success"]}
        self.assertEqual(self.get("applyFlow", setting("/processors/end", end), base=1)["restarted"], [])
        self.assertEqual(self.processor("tick")["tasks_at_work"], 1)
        self.stop()
        self.assertEqual(len((self.root / "starts").read_text().split()), 1)

    def test_a_hundred_reloads_during_the_main_job_leave_its_counts_exact(self):
        self.start(MAIN_JOB)
        names = [it["name"] for it in self.get("getStatistics")["processors"]]
        lines, files, reloads = 300_001, 0, 0
        while reloads < 100:
            if files - len(self.written()) < 2:
                files += 1
                self.drop(f"{files}.txt", "line\n" * lines)
            version = self.version()
            patch = [*setting(f"/processors/{names[version % len(names)]}/penalty", f"{version} sec"),
                     *setting(f"/connections/{version * 5 % 13}/max_count", 1000 + version)]
            was_under_way = self.get("getStatistics")["remaining"] > 0
            self.assertEqual(len(self.get("applyFlow", patch, base=version)["restarted"]), 1)
            reloads += was_under_way
        eventually(lambda: len(self.written()) == files, 120)
        for report in map(json.loads, self.written().values()):
            counts = [report[f"wait.counter.{name}"] for name in ("chunks", "records.kept", "records.filtered")]
            self.assertEqual(counts, ["61", "150000", "150001"])
        eventually(lambda: self.get("getStatistics")["remaining"] == 0)
        self.assertEqual(self.processor("route")["total"]["in"]["count"], files * lines)
        self.assertEqual(self.get("getDiagnostics")["restarts"], 0)
