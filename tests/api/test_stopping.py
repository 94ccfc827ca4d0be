"""The exit code of a run that cannot finish its work in the time that a stop allows."""

import json
import select
import signal
import subprocess
import time

from running import SLUICE, FlowTest, eventually

# The message is larger than a pipe, so the processor stays blocked for as long as no one reads the log.
BLOCKING = {"processors": {
    "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
    "log": {"type": "LogAttribute", "terminate": ["success"], "properties": {"Log Payload": True}}},
    "connections": [{"from": "read", "on": "success", "to": "log"}]}


class LateStop(FlowTest):
    def start_blocked(self):
        self.file.write_text(json.dumps(BLOCKING))
        process = self.enterContext(subprocess.Popen([SLUICE, "run", "flow.json", "--no-listen"], cwd=self.root,
                                                     stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, bufsize=0))
        self.addCleanup(process.kill)
        while b"SIGTERM stops it" not in (line := process.stderr.readline()):
            self.assertTrue(line)
        self.drop("a", "x" * 500_000)
        eventually(lambda: select.select([process.stderr], [], [], 0)[0])
        return process

    def test_a_late_stop_succeeds_and_the_next_run_does_the_work(self):
        process = self.start_blocked()
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(30), 0)
        summary = json.loads(self.sluice("run", "flow.json", "--once", "--json", "--log-level", "error"))
        [log] = [one for one in summary["processors"] if one["name"] == "log"]
        self.assertEqual(log["sent"]["success"]["count"], 1)

    def test_a_second_signal_gives_1(self):
        process = self.start_blocked()
        while process.poll() is None:
            process.send_signal(signal.SIGTERM)
            time.sleep(0.2)
        self.assertEqual(process.returncode, 1)
