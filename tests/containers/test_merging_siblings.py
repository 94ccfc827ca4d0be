"""Merges of many fragments that each have attributes of their own, through the real command."""

import json
import os
import random
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

LINES = {"Delimiter Strategy": "Text", "Demarcator": "\n"}
SPLIT = {"type": "SplitText", "properties": {"Line Split Count": 1}, "terminate": ["original"]}


def step(kind, properties, *terminated):
    return {"type": kind, "properties": properties, "terminate": list(terminated)}


def merge(properties):
    return step("MergeContent", LINES | properties, "original")


def run(lines, *steps):
    """Takes the lines through (processor, relationship) pairs. Returns the outputs, and the size of the database."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        (folder / "in" / "input").write_text("\n".join(lines))
        os.utime(folder / "in" / "input", (1, 1))
        chain = [(step("GetFile", {"Input Directory": "in"}), "success"), *steps,
                 (step("UpdateAttribute", {"filename": "${UUID()}"}), "success"),
                 (step("PutFile", {"Directory": "out"}, "success"), None)]
        flow = {"processors": {f"p{index}": processor for index, (processor, _) in enumerate(chain)},
                "connections": [{"from": f"p{index}", "on": on, "to": f"p{index + 1}"}
                                for index, (_, on) in enumerate(chain[:-1])]}
        (folder / "flow.json").write_text(json.dumps(flow))
        subprocess.run([os.environ["SLUICE"], "run", "flow.json", "--once", "--data", "data"], cwd=folder, check=True,
                       capture_output=True)
        return ([path.read_text() for path in (folder / "out").iterdir()],
                (folder / "data" / "metadata" / "data.mdb").stat().st_blocks * 512)


class MergingSiblings(unittest.TestCase):
    def test_lines_of_several_bins_may_take_turns_and_some_may_have_new_content(self):
        chance = random.Random(1)
        lines = [f"{chance.choice('abcd')} {number}" for number in range(12_000)]
        bundles, _ = run(lines, (SPLIT, "splits"), (step("ExtractText", {"key": r"^(\w)"}, "unmatched"), "matched"),
                         (step("ReplaceText", {"Search Value": "[1-5]$", "Replacement Value": "!"}), "success"),
                         (merge({"Correlation Attribute Name": "key", "Minimum Number of Entries": 1100,
                                 "Maximum Number of Entries": 1100}), "merged"))
        expected = []
        for key in "abcd":
            own = [line[:-1] + "!" if line[-1] in "12345" else line for line in lines if line[0] == key]
            expected += ["\n".join(own[first:first + 1100]) for first in range(0, len(own), 1100)]
        self.assertEqual(Counter(bundles), Counter(expected))

    def test_fragments_of_several_groups_may_come_in_any_order(self):
        lines = [f"{group} {index}" for group in range(3) for index in range(1, 1501)]
        mixed = random.Random(2).sample(lines, len(lines))
        regroup = {"fragment.identifier": "${n.1}", "fragment.index": "${n.2}", "fragment.count": "1500"}
        bundles, _ = run(mixed, (SPLIT, "splits"), (step("ExtractText", {"n": r"(\d+) (\d+)"}, "unmatched"), "matched"),
                         (step("UpdateAttribute", regroup), "success"),
                         (merge({"Merge Strategy": "Defragment"}), "merged"))
        self.assertEqual(sorted(bundles), ["\n".join(lines[first:first + 1500]) for first in (0, 1500, 3000)])

    def test_a_bundle_keeps_the_attributes_on_which_its_members_agree(self):
        lines = [f"same=1 differs={number}" + (" rare=1" if number % 7 == 3 else "") for number in range(50)]
        patterns = {name: name + r"=(\d+)" for name in ("same", "differs", "rare")}
        for strategy, rare in (("Keep Only Common Attributes", ""), ("Keep All Unique Attributes", "1")):
            bundles, _ = run(lines, (SPLIT, "splits"), (step("ExtractText", patterns, "unmatched"), "matched"),
                             (merge({"Minimum Number of Entries": 50, "Attribute Strategy": strategy}), "merged"),
                             (step("AttributesToJSON", {"Attributes List": "same,differs,rare",
                                                        "Destination": "flowfile-content"}), "success"))
            self.assertEqual(list(map(json.loads, bundles)), [{"same": "1", "differs": "", "rare": rare}])

    def test_a_large_inherited_attribute_is_not_stored_for_each_fragment(self):
        large = random.Random(3).randbytes(250_000).hex()
        bundles, stored = run(["x"] * 2000, (step("UpdateAttribute", {"large": large}), "success"), (SPLIT, "splits"),
                              (step("UpdateAttribute", {"own": "${fragment.index}"}), "success"),
                              (merge({"Merge Strategy": "Defragment"}), "merged"))
        self.assertEqual(bundles, ["\n".join(["x"] * 2000)])
        self.assertLess(stored, 50 * len(large))
