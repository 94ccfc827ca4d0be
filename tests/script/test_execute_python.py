"""ExecutePython in a real run: what a flow test cannot show."""

import contextlib
import os
import tempfile
from pathlib import Path
from unittest import mock

from running import eventually
from script_flows import ScriptTest, flow_around

RECORDS = {"Record Reader": "reader", "Record Writer": "writer"}
SWELLS = "import time\ndef transform(r):\n    yield from [{'text': 'x' * 1000}] * 20_000\n"


def open_files(process_id):
    for link in Path(f"/proc/{process_id}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            yield os.readlink(link)


def flow_with(properties, workers=None):
    services = {"reader": {"type": "CSVReader"}, "writer": {"type": "CSVRecordSetWriter"}}
    return flow_around({"type": "ExecutePython", "properties": properties}, workers,
                       services=services if "Record Reader" in properties else {})


class Validation(ScriptTest):
    def test_mistakes_are_named(self):
        for script, more, expected in [
            ("def transform(f):\n    return (", {}, "line 2: SyntaxError"),
            ("\nimport no_such_module", {}, "line 2: there is no module named 'no_such_module'"),
            ("def other(f): return f", {}, "must define a function transform(flowfile)"),
            ("def transform(r, rate): return r", RECORDS, "'rate'"),
            ("class A:\n    def transform(self, f): return f", {}, "must define a function transform(flowfile)"),
            ("def transform(f, *, rate): return f", {}, "'rate'"),
            ("def transform(): return 1", {}, "must take a flowfile"),
            ("def transform(f): return f", {"rate": "1"}, "has no parameter of this name"),
            ("def transform(r):\n    r['a'] = 1", RECORDS, "line 1: transform() returns nothing"),
            ("def transform(r): return r", {"Record Reader": "reader"}, "set both"),
            ("def transform(r): return r", {"Script File": "a.py"}, "and not both"),
        ]:
            with self.subTest(expected):
                is_warning = "has no parameter" in expected or "returns nothing" in expected
                flow = flow_with({"Script Body": script, **more})
                self.assertIn(expected, self.validate(flow, status=0 if is_warning else 2))

    def test_what_only_running_it_can_show_is_not_refused(self):
        for script in [
            "try:\n    import no_such_module\nexcept ImportError:\n    pass\ntransform = lambda f: f",
            "import sys\nsys.path.append('lib')\nfrom no_such_module import transform",
            "import os.path, sys, xml.etree.ElementTree\nfrom json import *",
            "import functools\ndef transform(f, rate): return f\ntransform = functools.partial(transform, rate=1)",
            "def transform(f, /, attributes, rate=1, *more, unit='m'): return f",
        ]:
            with self.subTest(script):
                self.validate(flow_with({"Script Body": script}))

    def test_a_secret_in_an_error_is_masked(self):
        flow = flow_with({"Script Body": "import os\nint(os.environ['KEY'])"}, {"environment": {"KEY": "#{key}"}})
        printed = self.run_once({**flow, "parameters": {"key": {"value": "hunter2-hunter2", "secret": True}}}, status=2)
        self.assertIn("line 2: ValueError", printed)
        self.assertNotIn("hunter2", printed)

    def test_a_script_that_does_not_finish_loading_is_refused_with_its_line(self):
        flow = flow_with({"Script Body": "import time\ntime.sleep(100)"}, {"timeout": "1 sec"})
        self.assertIn("line 2: the script did not finish loading", self.run_once(flow, status=2))


class Runs(ScriptTest):
    def test_records_keep_their_order_in_a_file_larger_than_the_workers_memory(self):
        rows = [f"{number},{number % 1000}.{number % 100:02},{'x' * 400}" for number in range(150_000)]
        self.drop("a", "id,price,note\n" + "".join(f"{row}\n" for row in rows))
        script = "def transform(r):\n    return {**r, 'last': 1} if r['id'] == 149_999 else r"
        self.run_once(flow_with({"Script Body": script, **RECORDS}, workers={"memory": "32 MB"}))
        expected = "id,price,note,last\n" + ",\n".join(rows) + ",1\n"
        self.assertTrue(self.written()["a"] == expected)

    def test_a_late_record_that_ends_the_worker_fails_its_flowfile_with_the_line(self):
        script = ("import ctypes, sys\n"
                  "def transform(r):\n"
                  "    if r['do'] == 'raise': raise ValueError('no')\n"
                  "    if r['do'] == 'exit': sys.exit(3)\n"
                  "    if r['do'] == 'crash': ctypes.string_at(0)\n"
                  "    while r['do'] == 'loop': pass\n"
                  "    return r")
        for action in "raise", "exit", "crash", "loop", "pass":
            self.drop(action, "do\n" + "pass\n" * 20_000 + f"{action}\n" + "pass\n" * 20_000)
        self.run_once(flow_with({"Script Body": script, **RECORDS}, {"timeout": "3 sec"}), status=None)
        self.assertEqual(self.written(), {"pass": "do\n" + "pass\n" * 40_001})
        reasons = self.dead_letters()
        for action, expected in {"raise": "line 3: ValueError: no, for record 20001", "crash": "line 5",
                                 "exit": "line 4: the script called sys.exit(3)",
                                 "loop": "line 6: the script made no progress"}.items():
            self.assertIn(expected, reasons[action])

    def test_a_secret_that_it_prints_or_raises_is_masked(self):
        script = "def transform(f, key):\n    print('given', key)\n    return int(key)"
        flow = {**flow_with({"Script Body": script, "key": "#{key}"}),
                "parameters": {"key": {"value": "hunter2-hunter2", "secret": True}}}
        log = self.run_once(flow, {"a": ""}, status=None)
        self.assertRegex(log, "(?s)given.*line 3: ValueError")
        self.assertNotIn("hunter2", log + self.sluice("dead-letters", "--json") + self.sluice("provenance", "--json"))

    def test_a_stop_in_the_middle_of_a_file_is_clean_and_the_next_run_does_it_all(self):
        script = ("import os, time\ndef transform(r):\n    if not os.path.exists('begun'):\n"
                  "        open('begun', 'w')\n        time.sleep(100)\n    return r")
        self.start(flow_with({"Script Body": script, **RECORDS}))
        self.drop("a", "n\n1\n2\n")
        eventually((self.root / "begun").exists)
        self.stop()
        self.assertEqual(self.process.returncode, 0)
        self.run_once()
        self.assertEqual(self.written(), {"a": "n\n1\n2\n"})

    def test_results_that_wait_in_a_temporary_file_are_not_left_after_a_kill(self):
        temporary = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(temporary)))
        self.start(flow_with({"Script Body": SWELLS + "    open('begun', 'w')\n    time.sleep(100)", **RECORDS}))
        self.drop("a", "n\n1\n")
        eventually((self.root / "begun").exists)
        self.assertRegex(" ".join(open_files(self.process.pid)), f"{temporary}/sluice-spill")
        self.process.kill()
        eventually(lambda: not any(temporary.iterdir()))

    def test_a_temporary_directory_that_takes_no_file_is_an_outage(self):
        temporary = self.root / "tmp"
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(temporary)))
        self.start(flow_with({"Script Body": SWELLS, **RECORDS}))
        self.drop("a", "n\n1\n")
        eventually(lambda: "TMPDIR chooses the directory" in self.log.read_text())
        temporary.mkdir()
        self.assertEqual(eventually(self.written, 60)["a"].count("\n"), 20_001)
        self.assertEqual(self.dead_letters(), {})

    def test_all_that_it_prints_goes_to_the_log(self):
        self.drop("a", "")
        log = self.run_once(flow_with({"Script Body": "import os\ndef transform(f):\n    print('by', 'print')\n"
                                                      "    os.system('echo by a' ' child; sleep .2')\n    return f"}))
        self.assertRegex(log, "script.*by print")
        self.assertRegex(log, "script.*by a child")

    def test_a_reload_restarts_it_only_if_its_file_or_a_module_has_changed(self):
        script = "\ufeffimport os, words\r\ndef transform(f):\r\n    return f'%s {words.WORD} {os.getpid()}'\r\n"
        (self.root / "code.py").write_text(script % "one")
        (self.root / "words.py").write_text("WORD = 'red'")
        self.start(flow_with({"Script File": "code.py"}))

        def result_after_reload(name):
            self.get("reloadFlow")
            self.drop(name, "")
            return eventually(lambda: self.written().get(name)).split()

        first = result_after_reload("a")
        self.assertEqual(first[:2], ["one", "red"])
        self.assertEqual(result_after_reload("b"), first)
        (self.root / "code.py").write_text(script % "two")
        self.assertEqual(result_after_reload("c")[:2], ["two", "red"])
        (self.root / "words.py").write_text("WORD = 'tan'")
        self.assertEqual(result_after_reload("d")[:2], ["two", "tan"])
