"""Whatever keeps work from moving is named in `status`, /health, the metrics and the exit code of --once."""

import json
import signal
import time

from running import HOLDING, FlowTest, eventually

COUNT = {"type": "UpdateCounter", "terminate": ["success"], "properties": {"Counter Name": "turns"}}


def looping(through_log):
    """A private file's name is in the reason for which `parse` fails, and its `failure` leads back to it."""
    back = [("parse", "failure", "log"), ("log", "success", "parse")] if through_log else [("parse", "failure", "parse")]
    return {"processors": {
        "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
        "parse": {"type": "PutFile", "penalty": "100 ms", "terminate": ["success"], "properties": {"Directory": "out"}},
        **({"log": {"type": "LogAttribute", "log_level": "off"}} if through_log else {})},
        "connections": [{"from": a, "on": on, "to": b} for a, on, b in [("read", "success", "parse"), *back]]}


class Troubles(FlowTest):
    def reasons(self, token=""):
        return " ".join(self.ask("getHealth", token=token).json["reasons"])

    def conflict(self):
        (self.root / "out").mkdir()
        (self.root / "out" / "private-name").write_text("other")
        self.drop("private-name", "text")

    def test_a_flowfile_that_fails_round_a_loop_is_named_until_it_passes(self):
        self.conflict()
        self.start(looping(through_log=True))
        eventually(lambda: '"parse" cannot finish' in self.reasons())
        self.assertNotIn("private-name", self.reasons() + self.ask("getMetrics").text)
        self.assertIn("private-name", self.reasons(self.token))
        self.assertIn('sluice_troubles{processor="parse"', self.ask("getMetrics").text)
        eventually(lambda: "'failure' again and again" in self.sluice("status"))

        self.drop("good", "text")
        eventually(lambda: "good" in self.written())
        self.assertNotEqual(self.reasons(), "")
        (self.root / "out" / "private-name").unlink()
        eventually(lambda: self.reasons() == "" and self.get("getStatus")["troubles"] == [])

    def test_once_gives_up_on_an_endless_loop_and_keeps_the_flowfile(self):
        self.conflict()
        self.file.write_text(json.dumps(looping(through_log=False)))
        self.assertIn("again and again", self.sluice("run", "flow.json", "--once", status=1))
        self.assertIn("When the flow stopped", self.sluice("status"))
        (self.root / "out" / "private-name").unlink()
        self.sluice("run", "flow.json", "--once")
        self.assertEqual(self.written(), {"private-name": "text"})
        self.assertNotIn("Not moving", self.sluice("status"))

    def test_an_outage_has_its_cause(self):
        self.start()
        (self.root / "in").rmdir()
        eventually(lambda: '"read" cannot work' in self.reasons())
        self.assertRegex(self.reasons(self.token), r'"read" cannot work: .*\bin\b')

    def test_a_refused_reload_is_named_until_the_file_is_mended(self):
        self.start(HOLDING, "--watch")
        self.file.write_text(HOLDING.replace("PutFile", "PutFil"))
        eventually(lambda: "reload of the flow was refused" in self.reasons())
        self.assertIn("sluice_reload_refused 1", self.ask("getMetrics").text)
        eventually(lambda: "PutFil" in self.sluice("status"))
        self.file.write_text(HOLDING)
        eventually(lambda: self.reasons() == "")

    def test_a_refused_draft_is_no_trouble(self):
        self.start()
        self.ask("applyFlow", [{"op": "replace", "path": "/processors/write/type", "value": "PutFil"}], base=1)
        self.assertEqual(self.reasons(), "")

    def test_flowfiles_of_a_removed_connection_are_named(self):
        self.start()
        self.drop("lines", "a\nb\n")
        eventually(lambda: self.queued() == 2)
        self.file.write_text(HOLDING.replace('"hold"', '"keep"'))
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: "names that the flow no longer has" in self.reasons())


class Schedules(FlowTest):
    def turns(self):
        return self.sluice("counters").split()[-1]

    def test_every_outlasts_a_restart_and_follows_a_change(self):
        def flow(every):
            return {"processors": {"go": {"type": "GenerateFlowFile", "every": every}, "count": COUNT},
                    "connections": [{"from": "go", "on": "success", "to": "count"}]}

        self.start(flow("1 day"))
        eventually(lambda: self.turns() == "1")
        self.stop()
        self.start(None)
        time.sleep(1)
        self.stop()
        self.assertEqual(self.turns(), "1")
        self.sluice("run", "flow.json", "--once")
        self.assertEqual(self.turns(), "2")
        self.start(flow("2 sec"))
        eventually(lambda: int(self.turns()) > 2)


class ParameterFiles(FlowTest):
    def audited(self):
        return (self.root / "sluice-data" / "control" / "audit.jsonl").read_text()

    def test_a_change_is_watched_and_audited_but_a_secret_is_not_shown(self):
        (self.root / "rule").write_text("one\n")
        (self.root / "key").write_text("hunter1\n")
        self.start({"parameters": {"rule": {"file": "rule", "secret": False}, "key": {"file": "key"}},
                    "processors": {
                        "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                        "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "#{rule}"}}},
                    "connections": [{"from": "read", "on": "success", "to": "write"}]}, "--watch")
        (self.root / "rule").write_text("out\n")
        eventually(lambda: r'\"one\" -> \"out\"' in self.audited())
        self.drop("a", "text")
        eventually(lambda: self.written() == {"a": "text"})

        self.stop()
        (self.root / "key").write_text("hunter2\n")
        self.start(None)
        self.assertIn(r'parameter \"key\"', self.audited().splitlines()[-1])
        for path in (self.root / "sluice-data" / "control").iterdir():
            self.assertNotIn(b"hunter", path.read_bytes())
