"""Commands that only look at a flow run none of its scripts. Those that run it load them first."""

import json

from script_flows import ScriptTest, code, flow_around, needs_jvm, python

MARKS = "open('ran', 'w').close()\n"
FUNCTION = "def transform(flowfile): return flowfile"
PROCESSOR = code("""
    new File('ran').text = ''
    class Passes extends AbstractProcessor {
      Set<Relationship> getRelationships() { [new Relationship.Builder().name('passed').build()] as Set }
      void onTrigger(ProcessContext context, ProcessSession session) { }
    }
    processor = new Passes()
""")


def invoked(body):
    return {"type": "InvokeScriptedProcessor", "properties": {"Script Body": body}}


def new_body(body):
    return [{"op": "replace", "path": "/processors/script/properties/Script Body", "value": body}]


class Looking(ScriptTest):
    def has_run(self):
        return (self.root / "ran").exists()

    def look_at(self, flow):
        self.validate(flow)
        self.sluice("graph", self.file)
        self.assertFalse(self.has_run())

    def test_python_and_the_modules_beside_it_are_run_only_by_run(self):
        (self.root / "helpers").mkdir()
        for name in "helpers/__init__.py", "helpers/inner.py":
            (self.root / name).write_text(MARKS)
        (self.root / "code.py").write_text(f"import helpers.inner\n{MARKS}{FUNCTION}\n1 / 0")
        self.look_at(flow_around({"type": "ExecutePython", "properties": {"Script File": str(self.root / "code.py")}}))
        self.assertIn("line 4: ZeroDivisionError", self.run_once(status=2))
        self.assertTrue(self.has_run())

    def test_a_draft_is_run_only_when_it_is_applied(self):
        self.start(flow_around(python(FUNCTION)))
        change = new_body(f"{MARKS}{FUNCTION}\n1 / 0")
        self.assertTrue(self.get("checkFlow", change, base=1)["valid"])
        self.assertFalse(self.get("checkFlow", new_body("def transform("), base=1)["valid"])
        self.assertFalse(self.has_run())
        self.assertEqual(self.ask("applyFlow", change, base=1).status, 422)
        self.assertTrue(self.has_run())

    def test_an_old_version_is_not_run_to_show_it_or_to_compare_it_at_a_start(self):
        self.start(flow_around(python(MARKS + FUNCTION)))
        self.stop()
        (self.root / "ran").unlink()
        self.start(flow_around(python(FUNCTION)))
        self.assertIn("ran", self.get("getVersion", number=1)["diff"])
        self.assertFalse(self.has_run())

    @needs_jvm
    def test_the_relationships_of_a_scripted_processor_are_taken_on_trust_until_it_is_run(self):
        lookup = {"type": "ScriptedLookupService",
                  "properties": {"Script Body": "new File('ran').text = ''\nlookupService = [lookup: { null }]"}}
        self.look_at(flow_around(invoked(PROCESSOR), outputs=["other"], services={"lookup": lookup}))
        self.assertIn('has no relationship "other"', self.run_once(status=2))
        self.assertTrue(self.has_run())

    @needs_jvm
    def test_a_draft_has_the_relationships_that_the_running_script_declares(self):
        self.start(flow_around(invoked(PROCESSOR), outputs=["passed"]))
        (self.root / "ran").unlink()
        draft = self.get("checkFlow", new_body(PROCESSOR + "// changed"), base=1)
        self.assertEqual((draft["valid"], draft["relationships"]["script"]), (True, ["passed"]), json.dumps(draft))
        self.assertFalse(self.has_run())

    @needs_jvm
    def test_a_scripted_processor_that_throws_as_it_loads_is_refused_with_its_line(self):
        flow = flow_around(invoked("def a = 1\nprocessor = a / 0"))
        self.assertRegex(self.run_once(flow, status=2), "line 2: .*Division by zero")
