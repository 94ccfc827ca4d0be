"""The rules that every connector keeps, as tests against its real server.

A connector's test class derives from FlowTest and from SinkRules or SourceRules, and if it has a server also from
ServerRules. It supplies what the class Connector lists. The records are numbered from 0.
"""

import json
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from running import SLUICE, eventually
from unreliable_link import UnreliableLink

AWKWARD_TEXT = "O'Hara \"Bo\"; -- \\ %s ? ${x} Łódź"


class Connector:
    #: With `port`, `start()`, `stop()` and `crash()`. None for a database in a file.
    server = None
    #: The password, and the start of the URI that provenance must show.
    secret = None
    transit_uri = None
    #: A pattern for what the client sends when it commits.
    commit_marker = None
    #: Otherwise a record may arrive twice after a crash or a cut connection.
    is_exactly_once = True
    #: The size of the test of crashes.
    records, kills, server_restarts = 1_000_000, 50, 5

    def reset(self):
        """Leaves the server with no records."""
        raise NotImplementedError

    def make_link(self):
        """Override it for a server that tells its clients which port to connect to."""
        return UnreliableLink(self.server.port)

    def services(self, port, secret):
        """Those of the flow, with the server at that port of loopback."""
        raise NotImplementedError

    def connector(self):
        """The connector, as in a flow file. Its relationship `success` is connected or terminated for it."""
        raise NotImplementedError


class _Rules(Connector):
    """SinkRules and SourceRules supply flow_around(), offer() and arrived()."""

    def setUp(self):
        super().setUp()
        self.reset()
        self.link = self.enterContext(self.make_link()) if self.server else None
        self.random = random.Random(1)

    def linked_flow(self, secret=None, **options):
        services = self.services(self.link and self.link.port, secret or self.secret)
        return {"services": services, **self.flow_around(**options)}

    def assert_all_arrived(self, count, may_repeat=False):
        found = Counter(self.arrived())
        self.assertEqual(sorted(set(range(count)) ^ set(found))[:10], [], "records are lost or made up")
        if not may_repeat:
            self.assertEqual([number for number, times in found.items() if times > 1][:10], [], "records are repeated")

    def run_to_the_end(self):
        done = subprocess.run([SLUICE, "run", "flow.json", "--once", "--json"], cwd=self.root, capture_output=True,
                              text=True, timeout=600)
        self.assertEqual(done.returncode, 0, done.stderr[-3000:])
        self.assertEqual(json.loads(done.stdout)["remaining"], 0)

    def test_no_record_is_lost_through_kills_restarts_of_the_server_and_cut_connections(self):
        self.file.write_text(json.dumps(self.linked_flow()))
        share = self.records // (self.kills + 2)
        self.offer(range(share))
        began = time.monotonic()
        self.run_to_the_end()
        seconds = time.monotonic() - began

        cuts_at_commits = 0
        for number in range(1, self.kills + 1):
            self.offer(range(number * share, (number + 1) * share))
            with subprocess.Popen([SLUICE, "run", "flow.json"], cwd=self.root, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL) as process:
                try:
                    cuts_at_commits += self.disturb(process, number, seconds)
                    self.assertIn(process.poll(), (None, -signal.SIGKILL))
                finally:
                    process.kill()
        self.offer(range((self.kills + 1) * share, self.records))
        self.run_to_the_end()
        self.assert_all_arrived(self.records, may_repeat=not self.is_exactly_once)
        if self.link and self.commit_marker:
            self.assertGreater(cuts_at_commits, self.kills // 5)

    def disturb(self, process, number, seconds):
        """Returns when the process is to be killed, and whether a commit has met a cut connection."""
        def wait_a_while():
            time.sleep(self.random.uniform(0, 1.2 * seconds))

        if not self.server:
            wait_a_while()
            return False
        is_restart = self.server_restarts and number % (self.kills // self.server_restarts) == 0
        has_cut = False
        if self.commit_marker and (is_restart or number % 4 != 0):
            # In turn, Sluice dies with the connection, or goes on and must find out what became of its commit.
            first = self.server.crash if is_restart else process.kill if number % 2 else lambda: None
            has_cut = self.link.cut_at(self.commit_marker, self.random.random() < 0.6, first).wait(5 + 10 * seconds)
            self.link.heal()
        else:
            wait_a_while()
            self.link.cut()
        if is_restart:
            self.server.crash()
            self.server.start()
        wait_a_while()
        return has_cut

    def test_memory_does_not_grow_with_the_amount_of_data(self):
        peaks, offered = [], 0
        for count in (self.records // 10, self.records):
            self.offer(range(offered, count))
            offered = count
            self.file.write_text(json.dumps(self.linked_flow(is_one_flowfile=True)))
            with subprocess.Popen([SLUICE, "run", "flow.json", "--once"], cwd=self.root, stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL) as process:
                peaks.append(_peak_anonymous_bytes(process))
            self.assertEqual(process.returncode, 0)
        self.assert_all_arrived(self.records)
        if b"libasan" not in (program := Path(SLUICE).read_bytes()) and b"__tsan_init" not in program:
            self.assertLess(peaks[1], peaks[0] + 25e6)


def _peak_anonymous_bytes(process):
    peak = 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("RssAnon:"):
                peak = max(peak, int(line.split()[1]) * 1024)
        time.sleep(0.01)
    return peak


class SinkRules(_Rules):
    """The sink gets flowfiles of JSON lines, each with a `number` and a `text`."""

    #: A record that the server refuses, and some of the words that it has for that.
    refused_record = None
    refusal_words = None

    def stored(self):
        """The number and the text of each record that the server has."""
        raise NotImplementedError

    def flow_around(self, is_one_flowfile=False, lines=7):
        split = {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": lines}}
        return {"processors": {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                               "split": {"type": "Funnel"} if is_one_flowfile else split,
                               "connector": {**self.connector(), "terminate": ["success"]}},
                "connections": [{"from": "read", "on": "success", "to": "split"},
                                {"from": "split", "on": "success" if is_one_flowfile else "splits", "to": "connector"}]}

    def offer(self, numbers):
        self.drop(f"{numbers[0]}.json", "".join(f'{{"number":{it},"text":"record {it}"}}\n' for it in numbers))

    def arrived(self):
        return [number for number, _ in self.stored()]

    def test_only_the_flowfile_that_the_server_refuses_fails(self):
        records = [{"number": number, "text": AWKWARD_TEXT} for number in range(3000)]
        self.drop("mixed.json", "".join(json.dumps(it) + "\n"
                                        for it in (*records[:1234], self.refused_record, *records[1234:])))
        self.start(self.linked_flow(lines=1))
        eventually(lambda: self.processor("connector")["sent"].get("success", {}).get("count") == len(records), 120)
        self.assertEqual(sorted(self.stored()), [(it["number"], it["text"]) for it in records])
        (letter,) = eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        self.assertIn(self.refusal_words, json.dumps(letter))
        self.assertEqual(self.get("getStatistics")["dead_letters"], 1)


class SourceRules(_Rules):
    """The source gives flowfiles of JSON lines, each with a `number`. The test supplies offer(numbers)."""

    def flow_around(self, is_one_flowfile=False):
        return {"processors": {"connector": self.connector_with(is_one_flowfile),
                               "write": {"type": "PutFile", "terminate": ["success"],
                                         "properties": {"Directory": "out"}}},
                "connections": [{"from": "connector", "on": "success", "to": "write"}]}

    def connector_with(self, is_one_flowfile):
        """For a source that can be told to put all that it finds into one flowfile."""
        return self.connector()

    def arrived(self):
        return [json.loads(line)["number"] for text in self.written().values() for line in text.splitlines()]


class ServerRules:
    """For a connector that reaches its server over the network."""

    def health(self):
        return self.ask("getHealth", token="").json

    def await_outage(self, seconds=30):
        eventually(lambda: not self.health()["healthy"], seconds)
        self.assertTrue(self.health()["reasons"])

    def await_recovery(self, count):
        eventually(lambda: len(set(self.arrived())) == count and self.health()["healthy"], 60)
        self.assert_all_arrived(count, may_repeat=not self.is_exactly_once)
        self.assertEqual(self.get("getStatistics")["dead_letters"], 0)

    def everything_shown(self):
        answers = ("getHealth", "getStatistics", "getStatus", "getMetrics", "listBulletins", "searchEvents",
                   "listDeadLetters", "getFlow", "getGraph", "getDiagnostics")
        return self.log.read_text() + "".join(self.ask(operation).text for operation in answers)

    def test_validate_opens_no_connection(self):
        self.file.write_text(json.dumps(self.linked_flow()))
        self.sluice("validate", "flow.json")
        self.assertEqual(self.link.connections, 0)

    def test_work_waits_while_the_server_is_down_and_resumes_unaided(self):
        self.offer(range(100))
        self.server.stop()
        try:
            self.start(self.linked_flow())
            self.await_outage()
        finally:
            self.server.start()
        self.await_recovery(100)

    def test_a_server_that_falls_silent_is_an_outage(self):
        self.offer(range(100))
        self.start(self.linked_flow())
        self.await_recovery(100)
        self.link.fall_silent()
        self.offer(range(100, 200))
        self.await_outage(90)
        self.link.heal()
        self.await_recovery(200)

    def test_a_stop_does_not_wait_for_a_silent_server(self):
        self.offer(range(100))
        self.start(self.linked_flow())
        self.await_recovery(100)
        self.link.fall_silent()
        self.offer(range(100, 200))
        eventually(lambda: self.processor("connector")["tasks_at_work"])
        self.stop()
        self.assertEqual(self.process.returncode, 0)
        self.link.heal()
        self.run_to_the_end()
        self.assert_all_arrived(200, may_repeat=not self.is_exactly_once)

    def test_a_wrong_password_is_an_outage_and_is_not_shown(self):
        self.offer(range(100))
        self.start(self.linked_flow(secret="wrong-and-hidden-77"))
        self.await_outage()
        self.assertEqual(self.get("getStatistics")["dead_letters"], 0)
        self.assertNotIn("wrong-and-hidden-77", self.everything_shown())

    def test_provenance_names_the_server_and_nothing_shows_the_password(self):
        self.offer(range(100))
        self.start(self.linked_flow())
        self.await_recovery(100)
        eventually(lambda: self.transit_uri in self.ask("searchEvents", processor="connector").text)
        self.assertNotIn(self.secret, self.everything_shown())
