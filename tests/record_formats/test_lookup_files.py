"""A lookup service's CSV file, as the running command reads it."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from flows import service

FLOW = {
    "services": {"csv": service("CSVReader"), "out": service("CSVRecordSetWriter"),
                 "names": service("SimpleCsvFileLookupService", {
                     "CSV File": "names.csv", "Lookup Key Column": "code", "Lookup Value Column": "name",
                     "Ignore Duplicates": False})},
    "processors": {
        "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
        "look": {"type": "LookupRecord", "properties": {
            "Record Reader": "csv", "Record Writer": "out", "Lookup Service": "names", "key": "/a",
            "Result RecordPath": "/a"}},
        "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
    "connections": [{"from": "read", "on": "success", "to": "look"}, {"from": "look", "on": "success", "to": "write"}],
}


class LookupFileTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.directory / "in").mkdir()
        (self.directory / "flow.json").write_text(json.dumps(FLOW))
        self.names = self.directory / "names.csv"
        self.command = [os.environ["SLUICE"], "run", "flow.json"]

    def looked_up(self, name: str) -> str:
        (self.directory / "in" / ".new").write_text("a\nno\n")
        (self.directory / "in" / ".new").rename(self.directory / "in" / name)
        result = self.directory / "out" / name
        deadline = time.monotonic() + 100
        while not result.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        return result.read_text()

    def test_a_bad_file_stops_the_start_with_its_cause(self) -> None:
        for content, cause in [(None, "names.csv"), (b"code,name\nno,A\nno,B\n", "line 3"),
                               (b"id,name\n", 'no column "code"'), (b"code,name\nno,\xe9 \n", "UTF-8")]:
            if content is not None:
                self.names.write_bytes(content)
            result = subprocess.run([*self.command, "--once"], cwd=self.directory, capture_output=True, text=True)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)

    def test_a_title_is_named_and_can_be_skipped(self) -> None:
        self.names.write_text("Countries\ncode,name\nno,Norway\n")
        (self.directory / "in" / "a").write_text("a\nno\n")
        result = subprocess.run([*self.command, "--once"], cwd=self.directory, capture_output=True, text=True)
        self.assertIn("Skip Top Rows", result.stderr)
        flow = json.loads(json.dumps(FLOW))
        flow["services"]["names"]["properties"]["Skip Top Rows"] = 1
        (self.directory / "flow.json").write_text(json.dumps(flow))
        subprocess.run([*self.command, "--once", "--no-listen"], cwd=self.directory, capture_output=True, check=True)
        self.assertEqual((self.directory / "out" / "a").read_text(), "a\nNorway\n")

    def test_a_changed_file_is_read_again(self) -> None:
        self.names.write_text("code,name\nno,Norway\n")
        with subprocess.Popen(self.command, cwd=self.directory, stdout=subprocess.DEVNULL) as process:
            try:
                self.assertEqual(self.looked_up("first"), "a\nNorway\n")
                self.names.write_text("code,name\nno,Norge\n")
                self.assertEqual(self.looked_up("second"), "a\nNorge\n")
            finally:
                process.terminate()
