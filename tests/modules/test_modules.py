"""Loadable modules: when the command reads their manifests, when it loads them, and what it says if it cannot."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

LOADED = "the probe is loaded"


class Modules(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.modules = shutil.copytree(os.environ["BUILT_MODULES"], self.root / "modules")
        self.manifest = self.modules / "probe.module.json"
        self.path = f"{self.root / 'missing'}::{self.modules}"

    def sluice(self, *arguments, code=0, command=os.environ["SLUICE"]):
        done = subprocess.run([command, *arguments], cwd=self.root, capture_output=True, text=True, timeout=120,
                              env=os.environ | {"SLUICE_MODULE_PATH": self.path})
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        return done

    def flow(self, processor, **more):
        (self.root / "flow.json").write_text(json.dumps({
            "processors": {"make": {"type": "GenerateFlowFile", "properties": {"filename": "note"}},
                           "it": processor,
                           "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            "connections": [{"from": "make", "on": "success", "to": "it"},
                            {"from": "it", "on": "success", "to": "write"}]} | more))
        return "flow.json"

    def greeting_flow(self, **properties):
        return self.flow({"type": "Greet", "properties": {"Name": "${filename}"} | properties})

    def import_type(self, name, properties, code=0):
        (self.root / "nifi.json").write_text(json.dumps({"flowContents": {"name": "n", "processors": [{
            "identifier": "1", "name": "it", "type": f"org.apache.nifi.processors.other.{name}",
            "properties": properties, "autoTerminatedRelationships": ["success"]}]}}))
        return self.sluice("import", "nifi.json", code=code)

    def assert_only_its_own_flows_are_refused(self, reason):
        self.assertIn(reason, self.sluice("validate", self.greeting_flow(), code=2).stderr)
        self.assertNotIn("probe", self.sluice("validate", self.flow({"type": "Funnel"})).stderr)

    def test_a_flow_that_names_its_types_loads_it_once_and_runs(self):
        flow = self.flow({"type": "Greet", "properties": {"Name": "${filename}", "Greeting": "word"}},
                         services={"word": {"type": "Greeting"}})
        self.assertEqual(self.sluice("run", flow, "--once").stderr.count(LOADED), 1)
        self.assertEqual((self.root / "out/note").read_text(), "hello note")

    def test_a_flow_that_does_not_name_it_neither_loads_it_nor_opens_a_manifest(self):
        unread = self.modules / "unread.module.json"
        unread.write_text("{}")
        os.utime(unread, (0, 0))
        self.assertNotIn(LOADED, self.sluice("run", self.flow({"type": "Funnel"}), "--once").stderr)
        self.assertTrue((self.root / "out/note").exists())
        self.assertEqual(unread.stat().st_atime, 0)

    def test_list_describe_schema_and_import_need_only_the_manifest(self):
        (self.modules / "probe.so").unlink()
        self.assertIn('Writes a "greeting".', self.sluice("list").stdout)
        self.assertIn("## Greet\n", self.sluice("list", "--markdown").stdout)
        self.assertIn("`Kindly`", self.sluice("describe", "Greet").stdout)
        self.assertIn('"Greeting"', self.sluice("schema").stdout)
        imported = json.loads(self.import_type("Greet", {"Name": "${a}"}).stdout)["processors"]["it"]
        self.assertEqual((imported["type"], imported["properties"]), ("Greet", {"Name": "${a}"}))
        self.assertEqual(imported["terminate"], ["success"])
        self.assert_only_its_own_flows_are_refused("probe.so")

    def test_the_manifest_says_all_that_the_code_does(self):
        for name in ("Greet", "Greeting"):
            from_code = self.sluice("describe", name, "--json", "--plugin", self.modules / "probe.so")
            from_manifest = self.sluice("describe", name, "--json")
            self.assertIn(LOADED, from_code.stderr)
            self.assertEqual((from_manifest.stdout, from_manifest.stderr), (from_code.stdout, ""))

    def test_validation_runs_the_checks_of_the_spec_and_of_the_code(self):
        self.assertIn("Tone", self.sluice("validate", self.greeting_flow(Tone="flat"), code=2).stderr)
        self.assertIn("own code refuses", self.sluice("validate", self.greeting_flow(Tone="rude"), code=2).stderr)

    def test_a_flow_that_needs_a_module_that_was_left_out_is_told_what_to_install(self):
        advice = "the module absent was left out of the build: install libabsent-dev"
        self.assertIn(advice, self.sluice("validate", self.flow({"type": "PublishAbsent"}), code=2).stderr)
        self.assertIn(advice, self.sluice("describe", "ConsumeAbsent", code=2).stderr)
        self.assertIn(advice, self.import_type("PublishAbsent", {}, code=1).stderr)
        self.assertIn(advice, self.sluice("list").stderr)
        self.assertIn("unknown type", self.sluice("validate", self.flow({"type": "absent"}), code=2).stderr)

    def test_a_module_for_another_version_is_refused(self):
        self.manifest.write_text(json.dumps(json.loads(self.manifest.read_text()) | {"sluice": "0.0.1", "specs": 7}))
        self.assert_only_its_own_flows_are_refused('the module probe was built for Sluice "0.0.1"')

    def test_a_damaged_manifest_is_named(self):
        self.manifest.write_text(self.manifest.read_text()[:-20])
        self.assert_only_its_own_flows_are_refused("probe.module.json")
        self.assertIn("SplitText", self.sluice("list").stdout)
        self.assertNotIn("boost", self.sluice("list").stderr)

    def test_a_manifest_from_another_build_is_refused(self):
        self.manifest.write_text(self.manifest.read_text().replace('"Tone"', '"Mood"'))
        self.assert_only_its_own_flows_are_refused("does not match its manifest for the type Greet")

    def test_import_accepts_a_property_that_names_failures_without_the_code(self):
        imported = self.import_type("Greet", {"Name": "x", "Ignored": "other"})
        self.assertEqual(json.loads(imported.stdout)["processors"]["it"]["properties"]["Ignored"], "other")
        self.assertNotIn(LOADED, imported.stderr)

    def test_the_first_directory_with_a_module_wins(self):
        first = shutil.copytree(self.modules, self.root / "first")
        (first / "probe.module.json").write_text(self.manifest.read_text().replace("Holds a word", "Comes first"))
        self.path = f"{first}:{self.modules}"
        self.assertIn("Comes first", self.sluice("describe", "Greeting").stdout)

    @unittest.skipUnless(os.geteuid() == 0, "only root can give a directory away")
    def test_a_directory_beside_the_command_that_another_user_made_is_not_searched(self):
        self.path = ""
        command = shutil.copy(os.environ["SLUICE"], self.root)
        os.chown(self.modules.rename(self.root / "sluice-modules"), 65534, 65534)
        self.assertNotIn(LOADED, self.sluice("validate", self.greeting_flow(), code=2, command=command).stderr)

    def test_modules_are_found_beside_the_command_with_no_setting(self):
        self.path = ""
        command = shutil.copy(os.environ["SLUICE"], self.root)
        self.sluice("validate", self.greeting_flow(), code=2, command=command)
        self.modules.rename(self.root / "sluice-modules")
        self.assertIn(LOADED, self.sluice("validate", self.greeting_flow(), command=command).stderr)
