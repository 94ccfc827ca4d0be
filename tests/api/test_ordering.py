"""EnforceOrder's parked flowfiles and progress, through crashes, purges and back pressure."""

import json
import random
import time

from running import FlowTest, eventually


def flow(**properties):
    """The numbers in the files of `in` are put in order, and written to `out` in the order in which they leave."""
    return {
        "processors": {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
            "number": {"type": "ExtractText", "terminate": ["unmatched"], "properties": {"n": r"(\d+)"}},
            "order": {"type": "EnforceOrder", "terminate": ["overtook", "skipped"],
                      "properties": {"Group Identifier": "all", "Order Attribute": "n", **properties}},
            "merge": {"type": "MergeContent", "terminate": ["original"], "properties": {
                "Minimum Number of Entries": 100_000, "Maximum Number of Entries": 100_000, "Max Bin Age": "1 hour",
                "Delimiter Strategy": "Text", "Demarcator": " "}},
            "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
        "connections": [{"from": "read", "on": "success", "to": "split"},
                        {"from": "split", "on": "splits", "to": "number"},
                        {"from": "number", "on": "matched", "to": "order"},
                        {"from": "order", "on": "success", "to": "merge", "max_count": 100},
                        {"from": "merge", "on": "merged", "to": "write"}]}


class OrderingTest(FlowTest):
    def run_once(self, numbers, leaves_parked=False, **properties):
        """Returns the numbers that left by `success`."""
        self.drop("numbers", "".join(f"{number}\n" for number in numbers))
        self.file.write_text(json.dumps(flow(**properties)))
        self.sluice("run", "flow.json", "--once", "--no-listen", status=1 if leaves_parked else 0)
        left = [int(word) for text in self.written().values() for word in text.split()]
        for path in self.root.glob("out/*"):
            path.unlink()
        return left

    def test_parked_flowfiles_survive_a_kill_and_leave_in_order_through_a_small_queue(self):
        numbers = list(range(1, 5000))
        random.Random(1).shuffle(numbers)
        self.start(flow())
        self.drop("first", "".join(f"{number}\n" for number in numbers))
        eventually(lambda: not any((self.root / "in").iterdir()))
        self.process.kill()
        self.process.wait()
        self.assertEqual(self.run_once([5001], leaves_parked=True), [])
        self.assertEqual(self.run_once([0], leaves_parked=True), list(range(5000)))
        self.assertEqual(self.run_once([0, 5000]), [5000, 5001])

    def test_a_purge_takes_the_waiting_flowfiles_and_leaves_the_progress(self):
        self.assertEqual(self.run_once([0, 2, 3], leaves_parked=True), [0])
        self.sluice("queue", "purge", "parked:order")
        self.assertEqual(self.run_once([0, 3, 1], leaves_parked=True), [1])
        self.assertEqual(self.run_once([2]), [2, 3])

    def test_an_inactive_group_starts_again(self):
        timeouts = {"Wait Timeout": "1 ms", "Inactive Timeout": "2 ms"}
        self.assertEqual(self.run_once([0], **timeouts), [0])
        time.sleep(0.01)
        self.run_once([], **timeouts)
        self.assertEqual(self.run_once([0], **timeouts), [0])
