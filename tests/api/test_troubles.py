"""Whatever keeps work from moving is named in `status`, /health, the metrics and the exit code of --once."""

import json
import os
import re
import signal
import time
from unittest import mock

from running import HOLDING, PROJECT, FlowTest, eventually
from scripted_server import ScriptedServer, response

SHIFTED_CLOCK = os.environ.get("SHIFTED_CLOCK_LIBRARY", str(PROJECT / "build" / "tests" / "libshifted_clock.so"))
READ = {"type": "GetFile", "properties": {"Input Directory": "in"}}
COUNT = {"type": "UpdateCounter", "terminate": ["success"], "properties": {"Counter Name": "turns"}}


def looping(through_log):
    """A private file's name is in the reason for which `parse` fails, and its `failure` leads back to it."""
    back = [("parse", "failure", "log"), ("log", "success", "parse")] if through_log else [
        ("parse", "failure", "parse")]
    return {"processors": {
        "read": READ,
        "parse": {"type": "PutFile", "penalty": "100 ms", "terminate": ["success"], "properties": {"Directory": "out"}},
        **({"log": {"type": "LogAttribute", "log_level": "off"}} if through_log else {})},
        "connections": [{"from": a, "on": on, "to": b} for a, on, b in [("read", "success", "parse"), *back]]}


def calling(server, *links, **more):
    """Each link is a source, a relationship and a destination. The other relationships of `call` end there."""
    ends = {"Original", "Response", "Retry", "No Retry", "Failure"} - {on for _, on, _ in links}
    return {"processors": {"read": READ, **more,
                           "call": {"type": "InvokeHTTP", "penalty": "50 ms", "terminate": sorted(ends),
                                    "properties": {"HTTP URL": server.url}}},
            "connections": [{"from": a, "on": on, "to": b} for a, on, b in [("read", "success", "call"), *links]]}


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

    def test_once_gives_up_on_a_backlog_that_is_slow_to_come_round(self):
        server = ScriptedServer(self, lambda _: time.sleep(0.25) or response(500))
        for number in range(44):
            self.drop(str(number), "text")
        self.file.write_text(json.dumps(calling(server, ("call", "Retry", "call"))))
        self.assertIn("answered 500", self.sluice("run", "flow.json", "--once", status=1))

    def test_once_waits_for_a_loop_that_counts_its_rounds(self):
        self.drop("a", "text")
        self.file.write_text(json.dumps({
            "processors": {"read": READ, "pause": {"type": "RetryFlowFile", "penalty": "1 sec",
                                                   "terminate": ["retries_exceeded"],
                                                   "properties": {"Maximum Retries": 12}}},
            "connections": [{"from": "read", "on": "success", "to": "pause"},
                            {"from": "pause", "on": "retry", "to": "pause"}]}))
        self.sluice("run", "flow.json", "--once")

    def test_a_server_error_is_named_in_a_loop_that_has_a_way_out(self):
        count = {"type": "RetryFlowFile", "terminate": ["retries_exceeded"],
                 "properties": {"Maximum Retries": 100000, "Penalize Retries": False}}
        self.drop("a", "text")
        self.start(calling(ScriptedServer(self, lambda _: response(503)),
                           ("call", "Retry", "count"), ("count", "retry", "call"), count=count))
        eventually(lambda: "answered 503" in self.reasons())

    def test_a_refusal_that_is_led_back_is_penalized_and_named(self):
        server = ScriptedServer(self, lambda _: response(404))
        self.drop("a", "text")
        self.start(calling(server, ("call", "No Retry", "call")))
        eventually(lambda: "'No Retry' again and again" in self.reasons(self.token))
        self.assertGreater(server.seen[1].time - server.seen[0].time, 0.04)

    def test_retries_are_no_trouble_once_their_flowfile_has_expired(self):
        flow = calling(ScriptedServer(self, lambda _: response(500)))
        flow["processors"]["call"]["retry"] = {"on": "Retry", "attempts": 100, "backoff": "100 ms"}
        flow["connections"][0]["expire_after"] = "4 sec"
        self.start(flow)
        self.drop("a", "text")
        eventually(lambda: "answered 500" in self.reasons())
        eventually(lambda: self.reasons() == "")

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

    def start_with_clock(self, cron, **counter):
        """Returns the file whose size in bytes is the seconds by which the flow's clock is behind."""
        shift = self.root / "shift"
        with mock.patch.dict(os.environ, LD_PRELOAD=SHIFTED_CLOCK, CLOCK_SHIFT_FILE=str(shift),
                             ASAN_OPTIONS="verify_asan_link_order=0"):
            self.start({"processors": {"go": {"type": "GenerateFlowFile", "cron": cron}, "count": COUNT | counter},
                        "connections": [{"from": "go", "on": "success", "to": "count"}]})
        return shift

    def test_cron_keeps_to_its_time_of_day_when_the_clock_is_set_back(self):
        turn = int(time.time()) + 6
        self.start_with_clock(f"{turn % 60} * * * * ?").write_bytes(bytes(3))
        if time.time() > turn - 1:
            self.skipTest("the start was too slow")
        eventually(lambda: self.turns() == "1")
        self.assertGreaterEqual(time.time(), turn + 3)

    def test_a_frequent_cron_goes_on_when_the_clock_is_set_back(self):
        shift = self.start_with_clock("* * * * * ?")
        eventually(lambda: self.turns().isdigit())
        shift.write_bytes(bytes(3600))
        before = int(self.turns())
        eventually(lambda: int(self.turns()) > before + 2)

    def test_a_queue_ages_when_the_clock_is_set_back(self):
        self.start_with_clock("* * * * * ?", disabled=True).write_bytes(bytes(3600))
        age = r'(?m)^sluice_\w+_seconds\{queue="go -> count"\} [1-9]'
        eventually(lambda: re.search(age, self.ask("getMetrics").text))


class ParameterFiles(FlowTest):
    def audited(self):
        return (self.root / "sluice-data" / "control" / "audit.jsonl").read_text()

    def test_a_change_is_watched_and_audited_but_a_secret_is_not_shown(self):
        (self.root / "rule").write_text("one\n")
        (self.root / "key").write_text("hunter1\n")
        (self.root / "url").write_text("https://me:hunter3@example.com/\n")
        self.start({"parameters": {"rule": {"file": "rule", "secret": False}, "key": {"file": "key"},
                                   "url": {"file": "url", "secret": False}},
                    "processors": {
                        "read": READ,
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
