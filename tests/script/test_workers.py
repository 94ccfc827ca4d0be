"""The processes of workers: which are started, what they are given, and that they end."""

import json
import os
import subprocess
import sys
from unittest import mock

from running import eventually
from script_flows import ScriptTest, children_of, flow_around, groovy, is_alive, needs_jvm
from test_execute_python import flow_with


def descendants(process_id):
    return [each for child in children_of(process_id) for each in (child, *descendants(child))]


class Workers(ScriptTest):
    def result_of(self, name):
        self.drop(name, "")
        return eventually(lambda: self.written().get(name), 120)

    def assert_all_ends_with_a_killed_engine(self):
        processes = descendants(self.process.pid)
        self.assertTrue(processes)
        self.process.kill()
        eventually(lambda: not any(map(is_alive, processes)))
        self.assertEqual(list(self.root.glob("sluice-worker-*")), [])

    def test_a_flow_without_code_starts_none(self):
        self.start()
        self.assertEqual(descendants(self.process.pid), [])

    def test_python_gets_only_harmless_variables_and_those_of_the_settings(self):
        self.enterContext(mock.patch.dict(os.environ, AWS_SECRET_ACCESS_KEY="hidden", TZ="Asia/Tokyo"))
        self.start(flow_with({"Script Body": "import json, os\ndef transform(f): return json.dumps(dict(os.environ))"},
                             workers={"environment": {"MODE": "fast"}}))
        variables = json.loads(self.result_of("a"))
        self.assertEqual((variables["MODE"], variables["TZ"]), ("fast", "Asia/Tokyo"))
        self.assertNotIn("AWS_SECRET_ACCESS_KEY", variables)

    def test_python_that_is_stuck_in_native_code_ends_with_the_engine_and_so_does_its_child(self):
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.root)))
        self.start(flow_with({"Script Body": "import ctypes, subprocess\ndef transform(f):\n"
                                             "    subprocess.Popen(['sleep', '100'])\n    open('stuck', 'w')\n"
                                             "    return ctypes.PyDLL(None).sleep(100)"}))
        self.drop("a", "")
        eventually((self.root / "stuck").exists)
        self.assertEqual(len(list(self.root.glob("sluice-worker-*"))), 1)
        self.assert_all_ends_with_a_killed_engine()

    def test_python_is_that_of_a_virtual_environment(self):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.root / "venv"], check=True)
        (next(self.root.glob("venv/lib/*/site-packages")) / "only_here.py").write_text("WORD = 'found'")
        script = {"Script Body": "import only_here\ndef transform(f): return only_here.WORD"}
        self.start(flow_with(script, workers={"python": "venv"}))
        self.assertEqual(self.result_of("a"), "found")
        self.assertIn("no module named 'only_here'", self.validate(flow_with(script), status=2))
        with mock.patch.dict(os.environ, VIRTUAL_ENV=str(self.root / "venv")):
            self.validate(flow_with(script))

    def assert_warns_and_does_not_run(self, flow, expected):
        self.assertRegex(self.validate(flow), expected)
        self.assertRegex(self.run_once(status=2), expected)

    def test_a_missing_python_is_named(self):
        flow = flow_with({"Script Body": "def transform(f): return f"}, {"python": "nowhere/python"})
        self.assert_warns_and_does_not_run(flow, "settings.workers.python is .*nowhere/python")

    @needs_jvm
    def test_an_old_java_is_named(self):
        (self.root / "old/bin").mkdir(parents=True)
        (self.root / "old/bin/java").touch(0o755)
        (self.root / "old/release").write_text('JAVA_VERSION="17.0.2"\n')
        self.assert_warns_and_does_not_run(flow_around(groovy("1"), {"java": "old"}),
                                           "Java 21 or later is needed, and .*old/bin/java is Java 17")

    @needs_jvm
    def test_one_jvm_checks_and_runs_all_scripts_through_a_reload_and_ends_with_the_engine(self):
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.root), AWS_SECRET_ACCESS_KEY="hidden"))
        file = self.root / "code.groovy"
        script = ("def f = session.get()\nif (!f) return\n"
                  "def text = \"%s ${ProcessHandle.current().pid()} ${System.getenv('AWS_SECRET_ACCESS_KEY')}\"\n"
                  "session.transfer(session.write(f, { it << text } as OutputStreamCallback), REL_SUCCESS)")
        file.write_text(script % "one")
        self.start(flow_around({"type": "ExecuteScript", "properties": {"Script File": "code.groovy"}}))
        after_the_check = self.workers()
        word, process_id, secret = self.result_of("a").split()
        self.assertEqual((word, secret), ("one", "null"))
        self.assertEqual(after_the_check, [int(process_id)])
        file.write_text(script % "two")
        self.get("reloadFlow")
        self.assertEqual(self.result_of("b").split()[:2], ["two", process_id])
        self.assertEqual(self.workers(), [int(process_id)])
        self.assert_all_ends_with_a_killed_engine()
