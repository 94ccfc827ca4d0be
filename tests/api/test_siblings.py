"""Commands that pick flowfiles by an attribute that differs between siblings."""

import json

from running import FlowTest

QUEUE = "extract -> hold"
FLOW = {
    "processors": {
        "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
        "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
        "extract": {"type": "ExtractText", "properties": {"key": r"^(\w+) "}},
        "hold": {"type": "UpdateAttribute", "disabled": True, "terminate": ["success"]},
        "other": {"type": "UpdateAttribute", "disabled": True, "terminate": ["success"]}},
    "connections": [{"from": "read", "on": "success", "to": "split"},
                    {"from": "split", "on": "splits", "to": "extract"},
                    {"from": "extract", "on": "matched", "to": "hold"},
                    {"from": "extract", "on": "unmatched", "to": "other"}]}


class Siblings(FlowTest):
    def listed(self, queue, *options):
        flowfiles = json.loads(self.sluice("queue", "list", queue, "--json", "--limit", "100", *options))["flowfiles"]
        return [(it["attributes"]["key"], int(it["attributes"]["fragment.index"])) for it in flowfiles]

    def test_each_is_listed_moved_and_purged_by_its_own_value(self):
        keyed = [("abc"[index % 3], index) for index in range(1, 31)]
        self.drop("lines", "".join(f"{key} {index}\n" for key, index in keyed))
        self.file.write_text(json.dumps(FLOW))
        self.sluice("run", "flow.json", "--once", status=None)
        self.assertEqual(self.listed(QUEUE), keyed)
        self.assertEqual(self.listed(QUEUE, "--attr", "key=c"), keyed[1::3])

        self.sluice("queue", "move", QUEUE, "extract -> other", "--attr", "key=c")
        self.sluice("queue", "purge", QUEUE, "--attr", "key=a")
        self.assertEqual(self.listed("extract -> other"), keyed[1::3])
        self.assertEqual(self.listed(QUEUE), keyed[::3])
        dropped = json.loads(self.sluice("provenance", "--kind", "DROP", "--attr", "key=a", "--json"))["events"]
        self.assertEqual(sorted(int(it["after"]["attributes"]["fragment.index"]) for it in dropped), [*range(3, 31, 3)])
