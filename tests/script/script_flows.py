"""What the tests of scripts and workers share: flows around one processor, and a view of the engine's workers.

    @needs_jvm
    class Greeting(ScriptTest):
        def test_it_greets(self):
            self.run_once(flow_around(groovy(SCRIPT)), {"a": "Ann"})
            self.assertEqual(self.written(), {"a": "Hello Ann"})
"""

import json
import os
import subprocess
import textwrap
import unittest
from pathlib import Path

from running import SLUICE, FlowTest

WORKERS = Path(SLUICE).resolve().parent / "sluice-modules" / "script"
JVM_WORKER = WORKERS / "jvm"

needs_jvm = unittest.skipUnless((JVM_WORKER / "sluice-worker.jar").exists(),
                                "the JVM worker was not built: that needs Maven and a JDK of version 21 or later")


def code(text):
    """Without the indentation and the empty first line of a text in triple quotes, so that its next line is line 1."""
    return textwrap.dedent(text).removeprefix("\n")


def script(engine, body, properties=None, **keys):
    """An ExecuteScript processor. `keys` are further keys of a processor in a flow file."""
    return {"type": "ExecuteScript", **keys,
            "properties": {"Script Engine": engine, "Script Body": code(body), **(properties or {})}}


def groovy(body, properties=None, **keys):
    return script("Groovy", body, properties, **keys)


def python(body, properties=None, **keys):
    """An ExecutePython processor."""
    return {"type": "ExecutePython", **keys, "properties": {"Script Body": code(body), **(properties or {})}}


def flow_around(processor, workers=None, outputs=("success",), **keys):
    """Files in `in` go to the processor, whose name is `script`. What it sends to `outputs` is written to `out`.

    `workers` is the flow's `settings.workers`, and `keys` are further keys of the flow, such as `services`.
    """
    return {
        "settings": {"workers": workers or {}},
        "processors": {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "script": processor,
            "write": {"type": "PutFile", "terminate": ["success"],
                      "properties": {"Directory": "out", "Conflict Resolution Strategy": "replace"}},
        },
        "connections": [{"from": "read", "on": "success", "to": "script"},
                        *({"from": "script", "on": output, "to": "write"} for output in outputs)],
        **keys,
    }


def is_alive(process_id):
    """A zombie is not."""
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def children_of(process_id):
    """The command line of each living child, by its process id."""
    children = {}
    for listing in Path(f"/proc/{process_id}/task").glob("*/children"):
        try:
            for child in listing.read_text().split():
                children[int(child)] = Path(f"/proc/{child}/cmdline").read_text().split("\0")
        except OSError:
            continue  # It has just ended.
    return {child: words for child, words in children.items() if is_alive(child)}


def workers_of(process_id):
    """The process ids of an engine's workers."""
    return [child for child, words in children_of(process_id).items() if any(it.endswith("/socket") for it in words)]


class ScriptTest(FlowTest):
    def run_once(self, flow=None, files=None, *options, status=0, environment=None, seconds=300):
        """Puts the files into `in`, and runs the flow with `--once`. Returns the log. `status` may be None for any."""
        if flow is not None:
            self.file.write_text(json.dumps(flow))
        for name, text in (files or {}).items():
            self.drop(name, text)
        done = subprocess.run([SLUICE, "run", "flow.json", "--once", *options], cwd=self.root, capture_output=True,
                              text=True, errors="replace", timeout=seconds, env={**os.environ, **(environment or {})})
        self.assertIn(done.returncode, [0, 1, 2] if status is None else [status], done.stderr[-4000:])
        return done.stderr

    def validate(self, flow, *options, status=0):
        """Returns what `sluice validate` has printed."""
        self.file.write_text(json.dumps(flow))
        done = subprocess.run([SLUICE, "validate", "flow.json", *options], cwd=self.root, capture_output=True,
                              text=True, timeout=300)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def dead_letters(self):
        """The reason for each, by its filename."""
        letters = json.loads(self.sluice("dead-letters", "--json", "--limit", "1000"))["dead_letters"]
        return {letter["attributes"]["filename"]: letter["reason"] for letter in letters}

    def counters(self):
        return json.loads(self.sluice("counters", "--json"))

    def workers(self):
        """Those of the engine that start() has started."""
        return workers_of(self.process.pid)
