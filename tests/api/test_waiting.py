"""Waits through replays and restarts, and a start before the data's disk is mounted."""

import json
import os
import subprocess

from running import SLUICE, FlowTest, eventually


def links(*texts):
    return [dict(zip(("from", "on", "to"), text.split())) for text in texts]


READ = {"type": "GetFile", "properties": {"Input Directory": "in"}}
REPORT = {"report": {"type": "AttributesToJSON", "properties": {"Destination": "flowfile-content"}},
          "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}}


def counting(target="${fragment.count}", delta=1):
    """The line `late` stays before the stopped processor of that name, until it is started."""
    return {
        "processors": {
            "read": READ,
            "split": {"type": "SplitText", "properties": {"Line Split Count": 1}},
            "route": {"type": "RouteOnContent",
                      "properties": {"Match Requirement": "content must contain match", "late": "late"}},
            "late": {"type": "Funnel", "disabled": True},
            "notify": {"type": "Notify", "terminate": ["success"],
                       "properties": {"Release Signal Identifier": "${filename}", "Signal Counter Delta": delta}},
            "wait": {"type": "Wait",
                     "properties": {"Release Signal Identifier": "${filename}", "Target Signal Count": target}},
            **REPORT},
        "connections": links("read success split", "split splits route", "split original wait", "route late late",
                             "route unmatched notify", "late success notify", "wait success report",
                             "report success write")}


class Waiting(FlowTest):
    def report(self):
        return json.loads(eventually(lambda: self.written().get("a.txt")))

    def await_passages(self, processor, count):
        eventually(lambda: self.processor(processor)["total"]["in"]["count"] == count)

    def replay(self, processor, index):
        """Returns the uuid of the copy."""
        def event():
            events = self.get("searchEvents", processor=processor)["events"]
            return next((it for it in events if it["after"]["attributes"].get("fragment.index") == str(index)), None)

        return json.loads(self.sluice("provenance", "replay", str(eventually(event)["id"]), "--json"))["uuid"]

    def check_a_replay_counts_for_nothing(self, flow, total):
        self.start(flow)
        self.drop("a.txt", "one\ntwo\nlate\n")
        self.await_passages("notify", 2)
        self.get("stop", processor="notify")
        self.replay("route", 1)
        self.replay("notify", 2)
        self.await_passages("route", 4)
        self.stop()
        self.start(flow)
        self.await_passages("notify", 2)
        self.assertEqual(self.get("getStatus")["parked"]["count"], 1)
        self.get("start", processor="late")
        self.assertEqual(self.report()["wait.counter.total"], total)
        eventually(lambda: not self.get("listSignals")["signals"])

    def test_a_replayed_fragment_does_not_stand_in_for_a_missing_one(self):
        self.check_a_replay_counts_for_nothing(counting(), "3")

    def test_nor_for_a_fixed_target_and_other_deltas(self):
        self.check_a_replay_counts_for_nothing(counting(60, "${fragment.index:multiply(10)}"), "60")

    def test_a_replayed_fragment_counts_if_the_first_never_came(self):
        self.start(counting())
        self.drop("a.txt", "one\nlate\n")
        copy = self.replay("route", 2)
        eventually(lambda: self.queued("route -> late") == 2)
        self.sluice("queue", "move", "route -> late", "notify", "--uuid", copy)
        self.assertEqual(self.report()["wait.counter.total"], "2")

    def test_a_fragment_that_follows_its_replayed_copy_counts_for_nothing(self):
        self.start(counting(2))
        self.drop("a.txt", "late\nlate\n")
        copy = self.replay("route", 1)
        eventually(lambda: self.queued("route -> late") == 3)
        self.sluice("queue", "move", "route -> late", "notify", "--uuid", copy)
        self.await_passages("notify", 1)
        self.get("start", processor="late")
        self.assertEqual(self.report()["wait.counter.total"], "2")
        self.await_passages("notify", 3)
        eventually(lambda: not self.get("listSignals")["signals"])

    def test_a_replayed_fragment_returns_the_permit_that_it_took(self):
        permits = {"Release Signal Identifier": "permits"}
        self.start({
            "processors": {"read": READ, "wait": {"type": "Wait", "properties": permits},
                           "split": {"type": "SplitText", "terminate": ["original"],
                                     "properties": {"Line Split Count": 1}},
                           "notify": {"type": "Notify", "terminate": ["success"], "properties": permits}},
            "connections": links("read success split", "split splits wait", "wait success notify")})
        self.sluice("signals", "set", "permits", "3")
        self.drop("a.txt", "one\n")
        self.await_passages("notify", 1)
        self.replay("split", 1)
        self.await_passages("notify", 2)
        eventually(lambda: sum(self.get("listSignals")["signals"][0]["counters"].values()) == 3)

    def test_setting_one_of_many_signals_reports_what_is_left(self):
        self.start({
            "processors": {"read": READ,
                           "split": {"type": "SplitText", "terminate": ["original"],
                                     "properties": {"Line Split Count": 1}},
                           "wait": {"type": "Wait", "terminate": ["success"],
                                    "properties": {"Release Signal Identifier": "line-${fragment.index}"}}},
            "connections": links("read success split", "split splits wait")})
        self.drop("a.txt", "line\n" * 200)
        eventually(lambda: self.get("getStatus")["parked"]["count"] == 200)
        self.stop()
        self.assertEqual(self.sluice("signals", "set", "line-7", "1"),
                         'Set the total of "line-7" to 1, which released 1 flowfile.\n')

    def replay_file(self, processor, name):
        def event():
            events = self.get("searchEvents", processor=processor)["events"]
            return next((it for it in events if it["kind"] == "ATTRIBUTES_MODIFIED"
                         and it["after"]["attributes"]["filename"] == name), None)

        self.sluice("provenance", "replay", str(eventually(event)["id"]))

    def counts(self):
        signals = self.get("listSignals")["signals"]
        return {name: count for signal in signals for name, count in signal["counters"].items()}

    def whole_files(self, *ways):
        """Each file takes all the `ways` from `mark`."""
        signal = {"Release Signal Identifier": "files"}
        return {
            "processors": {"read": READ, "mark": {"type": "UpdateAttribute", "properties": {"seen": "yes"}},
                           "log": {"type": "Funnel", "terminate": ["success"]},
                           "notify": {"type": "Notify", "terminate": ["success"], "properties": signal},
                           "wait": {"type": "Wait", "terminate": ["success"], "properties": signal}},
            "connections": links("read success mark", *(f"mark success {way}" for way in ways))}

    def test_a_replayed_file_counts_once_though_it_is_cloned_on_the_way(self):
        self.start(self.whole_files("log", "notify"))
        self.drop("a.txt", "one")
        self.drop("b.txt", "one")
        self.await_passages("notify", 2)
        self.replay_file("mark", "a.txt")
        self.replay_file("notify", "b.txt")
        self.drop("c.txt", "one")
        self.await_passages("notify", 5)
        eventually(lambda: self.counts() == {"default": 3})

    def test_a_dead_letter_that_had_notified_counts_once(self):
        flow = self.whole_files("notify")
        del flow["processors"]["notify"]["terminate"]
        flow["processors"]["fail"] = {"type": "PutFile", "terminate": ["success"],
                                      "properties": {"Directory": "none", "Create Missing Directories": False}}
        flow["connections"] += links("notify success fail")
        self.start(flow)
        self.drop("a.txt", "one")
        eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        self.sluice("dead-letters", "replay", "--to", "mark")
        self.await_passages("notify", 2)
        self.assertEqual(self.counts(), {"default": 1})

    def test_a_replayed_waiter_gets_the_replayed_signal_in_either_order(self):
        flow = self.whole_files("notify", "wait")
        del flow["processors"]["wait"]["terminate"]
        flow["connections"] += links("wait success log")
        self.start(flow)
        self.drop("a.txt", "one")
        self.await_passages("log", 1)

        self.get("stop", processor="wait")
        self.replay_file("mark", "a.txt")
        self.await_passages("notify", 2)
        self.assertEqual(self.counts(), {})
        self.get("start", processor="wait")
        self.await_passages("log", 2)

        self.get("stop", processor="notify")
        self.replay_file("mark", "a.txt")
        eventually(lambda: self.get("getStatus")["parked"]["count"] == 1)
        self.get("start", processor="notify")
        self.await_passages("log", 3)
        self.assertEqual(self.counts(), {})

    def test_a_replay_after_the_release_does_not_count_for_the_next_file(self):
        self.start(counting(2))
        self.drop("a.txt", "one\ntwo\n")
        self.report()
        self.replay("route", 1)
        self.await_passages("notify", 3)
        self.drop("a.txt", "one\nlate\n")
        self.await_passages("notify", 4)
        eventually(lambda: self.get("getStatus")["parked"]["count"] == 1)
        self.assertEqual(self.counts(), {"default": 1})

    def test_the_records_of_a_replayed_chunk_count_once(self):
        flow = counting(4)
        flow["processors"]["chunks"] = {"type": "SplitText", "properties": {"Line Split Count": 2}}
        flow["processors"]["split"]["terminate"] = ["original"]
        flow["connections"] = links("read success chunks", "chunks splits split", "chunks original wait") + [
            it for it in flow["connections"] if it["to"] not in ("split", "wait")]
        self.start(flow)
        self.drop("a.txt", "one\ntwo\nthree\nlate\n")
        self.await_passages("notify", 3)
        self.replay("chunks", 1)
        self.await_passages("notify", 5)
        self.assertEqual(self.counts(), {"default": 3})
        self.get("start", processor="late")
        self.assertEqual(self.report()["wait.counter.total"], "4")

    def awaiting(self, *more_links):
        """`check` fails until there is a file `good`. `slow` is stopped."""
        return {
            "processors": {"read": READ, "await": {"type": "AwaitDescendants"},
                           "check": {"type": "PutFile", "terminate": ["success"],
                                     "properties": {"Directory": "good", "Create Missing Directories": False}},
                           "slow": {"type": "Funnel", "terminate": ["success"], "disabled": True}, **REPORT},
            "connections": links("read success await", "await work check", "await success report",
                                 "await failure report", "report success write", *more_links)}

    def test_a_failure_and_its_reason_outlast_a_restart(self):
        self.start(self.awaiting("check failure slow"))
        self.drop("a.txt", "new")
        eventually(lambda: self.queued("check -> slow"))
        self.stop()
        self.start(None)
        self.get("start", processor="slow")
        report = self.report()
        self.assertEqual(report["descendants.failure.processor"], "check")
        self.assertIn("good", report["descendants.failure.reason"])

    def test_a_dead_letter_that_is_replayed_in_time_is_no_failure(self):
        self.start(self.awaiting("await work slow"))
        self.drop("a.txt", "new")
        eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        (self.root / "good").mkdir()
        self.sluice("dead-letters", "replay")
        self.get("start", processor="slow")
        report = self.report()
        self.assertEqual(report["descendants.check.success"], "1")
        self.assertNotIn("descendants.failure.reason", report)


class LateMount(FlowTest):
    def run_once(self, data):
        return subprocess.run([SLUICE, "run", "flow.json", "--once", "--data", data], cwd=self.root, timeout=60,
                              env={**os.environ, "LIBMOUNT_FSTAB": "fstab"}, capture_output=True, text=True)

    def test_no_data_directory_is_made_under_a_mount_point_with_nothing_mounted(self):
        self.file.write_text(json.dumps(counting()))
        (self.root / "disk").mkdir()
        (self.root / "fstab").write_text(f"/dev/root / ext4 defaults 0 1\nnas:/x {self.root}/disk nfs nofail 0 0\n")
        refused = self.run_once("disk/sluice")
        self.assertEqual(refused.returncode, 2)
        self.assertIn("is not mounted", refused.stderr)
        self.assertEqual(list((self.root / "disk").iterdir()), [])
        self.assertEqual(self.run_once("disk-2/sluice").returncode, 0)
