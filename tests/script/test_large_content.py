"""A flowfile of 2 GB streams through a script, in flat memory on both sides."""

import json
import subprocess
import time
from pathlib import Path

from running import SLUICE
from script_flows import ScriptTest, flow_around, groovy, needs_jvm, python

#: It is past what Java's `int` holds.
SIZE = 2**31 + 12345
MARKS = {0: b"first", 2**20 - 2: b"across", 2**31 - 3: b"past an int", SIZE - 4: b"last"}

GROOVY = """
    def file = session.get()
    if (!file) return
    if (file.getAttribute('filename') == 'at once') session.read(file, { it.readAllBytes() } as InputStreamCallback)
    file = session.write(file, { input, output -> output.write('>'.bytes); input.transferTo(output) } as StreamCallback)
    session.transfer(file, REL_SUCCESS)
"""

PYTHON = """
    import itertools
    def transform(flowfile):
        stream = flowfile.open()
        if flowfile.attributes['filename'] == 'at once': flowfile.content
        flowfile.content = itertools.chain([b'>'], iter(lambda: stream.read(1 << 20), b''))
        return flowfile
"""


def anonymous_bytes(process_id):
    lines = Path(f"/proc/{process_id}/status").read_text().splitlines()
    return max((int(line.split()[1]) * 1024 for line in lines if line.startswith("RssAnon:")), default=0)


class LargeContent(ScriptTest):
    def assert_it_streams(self, processor):
        for name in ("streamed", "at once"):
            with (self.root / "in" / name).open("wb") as sparse:
                for offset, mark in MARKS.items():
                    sparse.seek(offset)
                    sparse.write(mark)
        self.drop("small", "text")
        self.file.write_text(json.dumps(flow_around(processor, {"memory": "200 MB"})))

        peak = 0
        with (self.root / "stderr").open("w+") as log:
            with subprocess.Popen([SLUICE, "run", "flow.json", "--once"], cwd=self.root, stdout=log, stderr=log) as run:
                self.addCleanup(run.kill)
                while run.poll() is None:
                    peak = max(peak, anonymous_bytes(run.pid))
                    time.sleep(0.02)
        self.assertEqual(run.returncode, 1, (self.root / "stderr").read_text())

        self.assertEqual((self.root / "out" / "small").read_text(), ">text")
        self.assertEqual((self.root / "out" / "streamed").stat().st_size, SIZE + 1)
        with (self.root / "out" / "streamed").open("rb") as result:
            for offset, mark in MARKS.items():
                result.seek(offset + 1)
                self.assertEqual(result.read(len(mark)), mark)
        ((name, reason),) = self.dead_letters().items()
        self.assertEqual(name, "at once")
        self.assertRegex(reason, "settings.workers.memory")
        if b"libasan" not in (program := Path(SLUICE).read_bytes()) and b"__tsan_init" not in program:
            self.assertLess(peak, 100e6)
        return reason

    @needs_jvm
    def test_through_groovy(self):
        self.assertRegex(self.assert_it_streams(groovy(GROOVY)), r"line 3\b")

    def test_through_python(self):
        self.assertRegex(self.assert_it_streams(python(PYTHON)), r"line 4\b")
