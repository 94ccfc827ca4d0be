"""What a script is told of its inputs, and sessions that outlive a run."""

import os
import signal

from running import eventually
from script_flows import ScriptTest, code, flow_around, groovy, needs_jvm

# It joins each three flowfiles, in a session that stays open until it has them. The start of the result is large,
# and so is stored in the engine long before the commit.
JOINER = """
    class Joiner extends AbstractSessionFactoryProcessor {
        static final SUCCESS = new Relationship.Builder().name('success').build()
        def session, joined, names = []

        Set<Relationship> getRelationships() { [SUCCESS] as Set }

        void onTrigger(ProcessContext context, ProcessSessionFactory factory) {
            session = session ?: factory.createSession()
            def file = session.get()
            if (!file) return
            joined = joined ?: session.write(session.create(), { it << '.' * 3_000_000 } as OutputStreamCallback)
            joined = session.append(joined, { output -> session.exportTo(file, output) } as OutputStreamCallback)
            session.remove(file)
            names << file.getAttribute('filename')
            new File('held').text = names.sort().join()
            if (names.size() < 3) return
            session.transfer(session.putAttribute(joined, 'filename', names.join()), SUCCESS)
            session.commitAsync()
            (session, joined, names) = [null, null, []]
        }
    }
    processor = new Joiner()
"""


@needs_jvm
class Sessions(ScriptTest):
    def test_each_input_has_its_own_attributes_and_values_of_properties(self):
        """The engine sends only what differs from the input before, and evaluates properties ahead where it may."""
        flow = flow_around(groovy("""
            def file = session.get()
            def values = [doubled, turn].collect { it.evaluateAttributeExpressions(file).value }
            def text = (values + file.attributes.subMap(['a', 'b', 'c']).collect { "$it.key=$it.value" }).join(' ')
            file = session.write(file, { it << text } as OutputStreamCallback)
            session.transfer(session.putAttribute(file, 'filename', file.getAttribute('fragment.index')), REL_SUCCESS)
            if (values[1] == '1') context.yield()
        """, {"doubled": "${fragment.index:multiply(2)}", "turn": "${nextInt()}"}))
        flow["processors"]["split"] = {"type": "SplitText", "terminate": ["original"],
                                       "properties": {"Line Split Count": 1}}
        flow["processors"]["extract"] = groovy("""
            def file = session.get()
            def pairs = session.read(file).withCloseable { it.text }.split().collectEntries { it.split('=', 2) }
            session.transfer(session.putAllAttributes(file, pairs), REL_SUCCESS)
        """)
        flow["connections"][0:1] = [{"from": "read", "on": "success", "to": "split"},
                                    {"from": "split", "on": "splits", "to": "extract"},
                                    {"from": "extract", "on": "success", "to": "script"}]
        lines = ["a=1 b=2", "b=2", "a=1 b=2", "a=1 b=3", "c=", "a= c=1", "b=2 c=1", "a=1"] * 2
        self.run_once(flow, {"lines": "\n".join(lines)})
        self.assertEqual(self.written(), {str(turn + 1): f"{2 * turn + 2} {turn} {line}"
                                          for turn, line in enumerate(lines)})

    def test_an_open_session_keeps_its_flowfiles_through_kills_of_the_worker_and_the_engine(self):
        held = self.root / "held"

        def wait_until_held(names):
            eventually(lambda: held.exists() and held.read_text() == names, 120)
            held.unlink()

        processor = {"type": "InvokeScriptedProcessor", "properties": {"Script Body": code(JOINER)}}
        self.start(flow_around(processor))
        for names in ("a", "ab"):
            self.drop(names[-1], names[-1])
            wait_until_held(names)
        os.kill(*self.workers(), signal.SIGKILL)
        wait_until_held("ab")
        self.process.kill()
        self.process.wait()
        self.start(None)
        wait_until_held("ab")
        self.drop("c", "c")
        eventually(self.written)
        self.stop()
        self.run_once()
        ((name, text),) = self.written().items()
        self.assertEqual((name, len(text), sorted(text.lstrip("."))), ("abc", 3_000_003, ["a", "b", "c"]))
