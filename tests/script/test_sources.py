"""Scripts without input, and what follows a commit."""

from running import eventually
from script_flows import ScriptTest, flow_around, groovy, needs_jvm

NUMBERING = """
    import org.apache.nifi.components.state.Scope
    def number = (session.getState(Scope.LOCAL).get('last') ?: '0').toInteger() + 1
    if (number > (limit.value as int)) return
    session.setState([last: "$number".toString()], Scope.LOCAL)
    session.transfer(session.putAttribute(session.create(), 'filename', "$name.value $number"), REL_SUCCESS)
    session.adjustCounter(name.value, 1, false)
    session.commitAsync { new File("synced $name.value $number").createNewFile() }
"""


def sources(**processors):
    write = {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}
    return {"processors": {**processors, "write": write},
            "connections": [{"from": name, "on": "success", "to": "write"} for name in processors]}


def numbering(name, limit, **keys):
    return groovy(NUMBERING, {"name": name, "limit": str(limit)}, **keys)


@needs_jvm
class Sources(ScriptTest):
    def synced(self):
        return sorted(path.name.removeprefix("synced ") for path in self.root.glob("synced *"))

    def test_a_source_is_triggered_once_in_a_single_pass_or_a_turn_and_otherwise_again_and_again(self):
        flow = sources(free=numbering("free", 300), daily=numbering("daily", 300, every="24 hours"))
        self.run_once(sources(free=flow["processors"]["free"]))
        self.assertEqual(list(self.written()), ["free 1"])
        self.assertEqual(self.synced(), ["free 1"])

        self.start(flow)
        expected = sorted(["daily 1", *(f"free {number}" for number in range(1, 301))])
        eventually(lambda: len(self.synced()) >= len(expected) and len(self.written()) >= len(expected), 120)
        self.stop()
        self.assertEqual(sorted(self.written()), expected)
        self.assertEqual(self.synced(), expected)
        self.assertEqual(self.counters(), {"daily": 1, "free": 300})

    def test_a_source_that_throws_keeps_what_it_has_committed_and_shows_its_line(self):
        log = self.run_once(sources(script=groovy("""
            session.transfer(session.putAttribute(session.create(), 'filename', 'kept'), REL_SUCCESS)
            session.commitAsync()
            session.transfer(session.putAttribute(session.create(), 'filename', 'undone'), REL_SUCCESS)
            throw new IOException('as asked')
        """)), status=1)
        self.assertEqual(list(self.written()), ["kept"])
        self.assertRegex(log, "line 4.*as asked")

    def test_what_a_callback_follows_survives_a_kill(self):
        """The callback kills the engine, so the flowfile would be counted again if its commit were not on the disk."""
        flow = flow_around(groovy("""
            session.transfer(session.get(), REL_SUCCESS)
            new File('triggers') << 'x'
            session.adjustCounter('counted', 1, false)
            session.commitAsync { ProcessHandle.current().parent().get().destroyForcibly() }
        """, tasks=2))
        self.start(flow)
        self.drop("a", "text")
        self.assertEqual(self.process.wait(120), -9)
        self.run_once()
        self.assertEqual(self.written(), {"a": "text"})
        self.assertEqual((self.root / "triggers").read_text(), "x")
        self.assertEqual(self.counters(), {"counted": 1})
