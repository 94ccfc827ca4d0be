"""Nothing that a worker sends crashes the engine, or loses or repeats a flowfile."""

import random
from pathlib import Path

import mock_worker
from script_flows import ScriptTest, flow_around, python

GOOD = "output(id) + commit()"

#: What the worker sends for a flowfile, and why that then fails.
BAD = {
    "no length": ("u32(0)", "a frame has 0 bytes"),
    "huge length": ("u32(2**32 - 1)", "a frame has 4294967295 bytes"),
    "unknown type": ("frame(99)", "type 99"),
    "short frame": ("frame(OUTPUT, b'0')", "middle of a field"),
    "huge count": ("frame(OUTPUT, b'1', u32(2**32 - 1))", "middle of a field"),
    "even id": ("output(id + 1) + commit()", "not the id of an input"),
    "two ids": ("output(id, id) + commit()", "several inputs"),
    "unknown id": ("output(id) + output(2**63 + 1) + commit()", "not offered"),
    "taken twice": ("output(id) + output(id) + commit()", "twice"),
    "unknown destination": ("output(id, destination=9) + commit()", "no destination 9"),
    "unknown relationship": ("output(id, is_new=True) + output(id, to='elsewhere') + commit()", "elsewhere"),
    "new one in the queue": ("output(id, is_new=True, destination=2) + commit()", "cannot go back"),
    "range past the end": ("output(id, pieces=[u64(id, 1, 2**64 - 1)]) + commit()", "past the end"),
    "unknown chunk": ("output(id, pieces=[u64(2, 0, 1)]) + commit()", "no chunk 2"),
    "odd chunk": ("frame(STORE, u64(id), text('x'))", "not the id of a chunk"),
    "huge read": ("frame(READ, u64(id, 0), u32(2**31))", "bytes at once"),
    "many attributes": ("output(id, attributes={str(it): '' for it in range(60_000)}) + commit()", "at most 50000"),
    "endless session": ("iter(lambda: output(id, is_new=True) * 1000, None)", "settings.workers.memory"),
    "exit before the commit": ("[output(id, is_new=True), output(id), frame(DYING, ids(id, 7777), text('so'))]", "so"),
}


def mock_flow():
    return flow_around(python("unused"), {"python": str(Path(mock_worker.__file__).resolve()), "memory": "32 MB"})


class BadFrames(ScriptTest):
    def test_the_flowfile_for_which_the_worker_breaks_the_protocol_fails_and_the_others_pass(self):
        good = {f"{name}, and then a good one": GOOD for name in BAD}
        self.run_once(mock_flow(), {**good, **{name: sent for name, (sent, _) in BAD.items()}}, status=1)
        self.assertEqual(self.written(), good)
        reasons = self.dead_letters()
        self.assertCountEqual(reasons, BAD)
        for name, (_, reason) in BAD.items():
            self.assertIn(reason, reasons[name], name)

    def test_a_damaged_frame_loses_no_flowfile(self):
        choices = random.Random(1)
        whole = "output(id, attributes={'a': 'b'}, pieces=[u64(0) + text('new'), u64(id, 1, 2)])"
        length = len(eval(whole, {**vars(mock_worker), "id": 1}))
        # Not the length, the origin or the destination, which might still be valid, and not the id.
        places = [*range(6, 10), *range(19, length)]
        files = {f"{place}": f"(lambda it: it[:{place}] + bytes([{choices.choice([7, 128, 255])}]) + it[{place + 1}:])"
                             f"({whole}) + commit()" for place in places[::2]}
        self.run_once(mock_flow(), files, status=1)
        passed = [path.name for path in self.root.glob("out/*")]
        self.assertCountEqual([*passed, *self.dead_letters()], files)
