"""A script that hangs, exits, exhausts its memory or crashes fails the flowfile at fault, and no other."""

import os
import signal

from running import eventually
from script_flows import ScriptTest, flow_around, groovy, needs_jvm, python

# The content of a flowfile says what goes wrong. The numbers of the lines matter.

GROOVY = """
    def file = session.get()
    if (!file) return
    def text = session.read(file).withCloseable { it.text }
    if (text == 'throw') throw new IllegalStateException('as asked')
    if (text == 'exit') System.exit(3)
    if (text == 'halt') Runtime.runtime.halt(4)
    if (text == 'loop') while (true) {}
    if (text == 'memory') { def all = []; while (true) all << new byte[1 << 20] }
    if (text == 'crash') sun.misc.Unsafe.theUnsafe.putLong(8L, 1L)
    session.transfer(session.write(file, { it << text.toUpperCase() } as OutputStreamCallback), REL_SUCCESS)
"""

PYTHON = """
    import ctypes, os, signal, sys
    def transform(flowfile):
        text = flowfile.text
        if text == 'throw': raise ValueError('as asked')
        if text == 'exit': sys.exit(3)
        if text == 'halt': os._exit(4)
        while text == 'loop': pass
        if text == 'memory': all = [bytearray(b'x') * (1 << 20) for _ in range(100_000)]
        if text == 'crash': ctypes.string_at(8)
        if text == 'native loop': sum(range(1 << 62))
        if text == 'kill': os.kill(os.getpid(), signal.SIGKILL)
        return text.upper()
"""


class Faults(ScriptTest):
    def assert_only_these_fail(self, processor, reasons, **workers):
        """`reasons` has patterns, by what goes wrong. Flowfiles that pass lie before, between and after those."""
        texts = [text for fault in reasons for text in (f"before {fault}", fault, f"after {fault}")]
        flow = flow_around(processor, workers)
        flow["processors"]["split"] = {"type": "SplitText", "terminate": ["original"],
                                       "properties": {"Line Split Count": 1}}
        flow["processors"]["name"] = {"type": "UpdateAttribute", "properties": {"filename": "${fragment.index}"}}
        flow["connections"][0:1] = [{"from": "read", "on": "success", "to": "split"},
                                    {"from": "split", "on": "splits", "to": "name"},
                                    {"from": "name", "on": "success", "to": "script"}]
        self.run_once(flow, {"lines": "\n".join(texts)}, status=1)

        named = {str(index): text for index, text in enumerate(texts, 1)}
        self.assertEqual(self.written(), {name: text.upper() for name, text in named.items() if text not in reasons})
        found = {named[name]: reason for name, reason in self.dead_letters().items()}
        self.assertCountEqual(found, reasons)
        for fault, patterns in reasons.items():
            for pattern in patterns:
                with self.subTest(fault):
                    self.assertRegex(found[fault], pattern)

    @needs_jvm
    def test_in_the_jvm(self):
        self.assert_only_these_fail(groovy(GROOVY), {
            "throw": [r"line 4\b", "as asked"],
            "exit": [r"line 5\b", "exit"],
            "halt": [r"line 6\b", "halt"],
            "loop": [r"line 7\b", "settings.workers.timeout"],
            "memory": [r"line 8\b", "settings.workers.memory"],
            "crash": [r"line 9\b"],
        }, timeout="5 s", memory="200 MB")

    def test_in_python(self):
        self.assert_only_these_fail(python(PYTHON), {
            "throw": [r"line 4\b", "as asked"],
            "exit": [r"line 5\b", "exit"],
            "halt": [r"line 6\b", "exit"],
            "loop": [r"line 7\b", "settings.workers.timeout"],
            "memory": [r"line 8\b", "settings.workers.memory"],
            "crash": [r"line 9\b", "signal 11"],
            "native loop": [r"line 10\b"],
            "kill": ["signal 9"],
        }, timeout="1 s", memory="200 MB")

    @needs_jvm
    def test_a_crash_under_a_batch_fails_one_of_its_flowfiles_and_none_of_another_processor(self):
        flow = flow_around(groovy("""
            session.get(100).each { file ->
                if (file.getAttribute('filename') == 'bad') System.exit(1)
                session.transfer(file, REL_SUCCESS)
            }
        """))
        flow["processors"]["slow"] = groovy("""
            def file = session.get()
            Thread.sleep(200)
            session.adjustCounter('slow', 1, false)
            session.remove(file)
        """, terminate=["success"])
        flow["connections"].append({"from": "read", "on": "success", "to": "slow"})
        good = {name: name for name in "abcde"}
        self.run_once(flow, {**good, "bad": "bad"}, status=1)
        self.assertEqual(self.written(), good)
        self.assertEqual(list(self.dead_letters()), ["bad"])
        self.assertEqual(self.counters(), {"slow": 6})

    @needs_jvm
    def test_a_flowfile_is_not_blamed_for_a_few_signals_from_outside(self):
        self.start(flow_around(groovy("""
            def file = session.get()
            new File("begun ${ProcessHandle.current().pid()}").createNewFile()
            while (!new File('go').exists()) Thread.sleep(10)
            session.transfer(file, REL_SUCCESS)
        """)))
        self.drop("a", "text")
        for number in (signal.SIGTERM, signal.SIGTERM, signal.SIGKILL):
            (begun,) = eventually(lambda: list(self.root.glob("begun *")), 120)
            begun.unlink()
            os.kill(int(begun.name.split()[1]), number)
        (self.root / "go").touch()
        self.assertEqual(eventually(self.written, 120), {"a": "text"})

    def test_the_flowfile_goes_to_failure_unchanged_if_that_is_connected(self):
        flow = flow_around(python(PYTHON), outputs=["success", "failure"])
        self.run_once(flow, {"a": "crash", "b": "exit", "c": "c"})
        self.assertEqual(self.written(), {"a": "crash", "b": "exit", "c": "C"})
