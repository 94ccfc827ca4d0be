"""PartitionRecord sends many partitions over several turns."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from flows import check, service, sluice

SERVICES = {"r": service("CSVReader"), "w": service("JsonRecordSetWriter")}
PARTITION = {"type": "PartitionRecord", "properties": {"Record Reader": "r", "Record Writer": "w", "k": "/k"}}


def table(keys, rows):
    return "k,v\n" + "".join(f"k{index % keys},{index}\n" for index in range(rows))


def flow_of(directory, is_blocked):
    processors = {
        "get": {"type": "GetFile", "properties": {"Input Directory": str(directory / "in")}},
        "partition": {**PARTITION, "terminate": ["original"]},
        "label": {"type": "ReplaceText", "disabled": is_blocked, "properties": {
            "Replacement Strategy": "Prepend", "Evaluation Mode": "Entire text",
            "Replacement Value": "\n${fragment.identifier} ${fragment.index} ${fragment.count} ${record.count} ${k} "}},
        "merge": {"type": "MergeContent", "terminate": ["original"],
                  "properties": {"Minimum Number of Entries": 9000, "Maximum Number of Entries": 9000}},
        "put": {"type": "PutFile", "properties": {"Directory": str(directory / "out")}, "terminate": ["success"]}}
    return {"services": SERVICES, "processors": processors, "connections": [
        {"from": "get", "on": "success", "to": "partition"},
        {"from": "partition", "on": "success", "to": "label", "max_count": 100},
        {"from": "label", "on": "success", "to": "merge"},
        {"from": "merge", "on": "merged", "to": "put"}]}


class ManyPartitions(unittest.TestCase):
    def test_after_a_restart_only_the_rest_is_sent(self):
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            (directory / "in").mkdir()
            (directory / "in" / "rows").write_text(table(5000, 10_000))
            path = directory / "flow.json"
            arguments = ["run", path, "--once", "--data", directory / "data"]
            path.write_text(json.dumps(flow_of(directory, is_blocked=True)))
            first = subprocess.run([os.environ["SLUICE"], *arguments, "--json"], capture_output=True, text=True)
            self.assertEqual(json.loads(first.stdout)["remaining"], 2001)
            path.write_text(json.dumps(flow_of(directory, is_blocked=False)))
            sluice(*arguments)
            lines = [line.split(" ") for file in (directory / "out").iterdir()
                     for line in file.read_text().splitlines() if line]
        self.assertEqual(len({line[0] for line in lines}), 1)
        self.assertEqual(sorted((int(line[1]), *line[2:5], json.loads(line[5])) for line in lines),
                         [(key, "5000", "2", f"k{key}", [{"k": f"k{key}", "v": value} for value in (key, key + 5000)])
                          for key in range(5000)])

    def test_the_record_that_makes_one_too_many_is_named(self):
        reason = ("record 100001, line 100002: its records make more than 100000 flowfiles: "
                  "cut it with SplitRecord first")
        check([{"name": "too many", "flow": {"services": SERVICES, "processors": {"p": PARTITION}},
                "inputs": [{"to": "p", "content": table(110_000, 110_000)}],
                "expect": {"p.failure": [{"attributes": {"record.error.message": reason}}]}}])
