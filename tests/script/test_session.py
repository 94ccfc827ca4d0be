"""NiFi's ProcessSession and ProcessContext, as the JVM worker implements them.

The scripts check with `assert` what only they can see. One that fails leaves a dead letter with its line.
"""

import json

from running import eventually
from script_flows import ScriptTest, code, flow_around, groovy, needs_jvm

REFUSES = """
def refuses(Class type, Closure action) {
  try { action() } catch (Exception e) { assert type.isInstance(e); return }
  assert false
}
"""


def case(name, processor, contents, **expected):
    """A flow test. An input or an expected flowfile may be given by its content alone."""
    def flowfile(it):
        return it if isinstance(it, dict) else {"content": it}

    return {"name": name, "flow": {"processors": {"p": groovy(code(processor) + REFUSES) if isinstance(processor, str)
                                                  else processor}},
            "inputs": [{"to": "p", **flowfile(it)} for it in contents],
            "expect": {f"p.{name}": [flowfile(it) for it in flowfiles] for name, flowfiles in expected.items()}}


def scripted_processor(members, **keys):
    """A processor that makes its own sessions, and has the relationship `success`."""
    body = code("""
        class Scripted extends AbstractSessionFactoryProcessor {
          static final SUCCESS = new Relationship.Builder().name('success').build()
          Set<Relationship> getRelationships() { [SUCCESS] as Set }
        """) + code(members) + "}\nprocessor = new Scripted()\n"
    return {"type": "InvokeScriptedProcessor", "properties": {"Script Engine": "Groovy", "Script Body": body}, **keys}


ATTRIBUTES = [
    case("any version of a flowfile stands for the latest, and keeps its own attributes", """
        def first = session.get()
        def second = session.putAttribute(first, 'a', '1')
        session.putAllAttributes(first, [b: "${1 + 1}", c: null, uuid: 'mine'])
        def last = session.removeAttribute(session.removeAttribute(second, 'old'), 'filename')
        assert first.getAttribute('a') == null && first.attributes.old == 'x' && second.getAttribute('b') == null
        assert last == first && last.getAttribute('uuid') == first.getAttribute('uuid')
        assert !last.attributes.containsKey('old')
        refuses(IllegalArgumentException) { session.putAttribute(first, ' ', 'blank') }
        refuses(UnsupportedOperationException) { last.attributes.put('d', '4') }
        session.transfer(session.removeAllAttributes(first, ~/temp\\..*/), REL_SUCCESS)
        """, [{"attributes": {"old": "x", "temp.1": "y", "filename": "f"}}],
         success=[{"attributes": {"a": "1", "b": "2", "c": None, "old": None, "temp.1": None, "filename": "f"}}]),
    case("a child has its parent's attributes, and a child of several has those that they share", """
        def parents = session.get(2).collect { session.putAttribute(it, 'added', 'yes') }
        def child = session.create(parents[0])
        def joined = session.create(parents)
        assert child.size == 0 && child.getAttribute('uuid') != parents[0].getAttribute('uuid')
        session.remove(session.create(child))
        session.remove(parents)
        session.transfer([joined, child, session.create()], REL_SUCCESS)
        """, [{"content": "a", "attributes": {"same": "1", "own": it, "discard.reason": "r"}} for it in "ab"],
         success=[{"content": "", "attributes": {"same": "1", "added": "yes", "own": None, "discard.reason": None}},
                  {"content": "", "attributes": {"same": "1", "added": "yes", "own": "a", "discard.reason": None}},
                  {"attributes": {"same": None, "path": "./"}}]),
    case("a property that names no service is an error, and one that is not set is null", groovy(REFUSES + code("""
        refuses(IllegalArgumentException) { pool.asControllerService() }
        assert context.getProperty('other').asControllerService() == null
        session.transfer(session.get(), REL_SUCCESS)
        """), {"pool": "misspelt"}), ["a"], success=["a"]),
]

CONTENT = [
    case("appending, merging and cloning, with a callback that throws", """
        def (a, b) = session.get(2)
        session.append(a, { it.write('1'.bytes) } as OutputStreamCallback)
        def copy = session.clone(a, 2, 2)
        refuses(ProcessException) {
          session.append(a, { it.write('lost'.bytes); throw new IOException() } as OutputStreamCallback)
        }
        assert session.append(a, { it.write('2'.bytes) } as OutputStreamCallback).size == 5
        refuses(FlowFileHandlingException) { session.clone(b, 1, 3) }
        def all = session.merge([a, b], session.create(), '['.bytes, ']'.bytes, ', '.bytes)
        session.transfer([all, copy, a, b], REL_SUCCESS)
        """, ["abc", "def"], success=["[abc12, def]", "c1", "abc12", "def"]),
    case("content of several chunks can be read back, with skip and reset, before its commit", """
        def flowFile = session.get()
        byte[] bytes = new byte[3_000_001]
        new Random(1).nextBytes(bytes)
        session.write(flowFile).withCloseable { it.write(bytes, 0, 7); it.write(bytes, 7, bytes.length - 7) }
        session.read(flowFile).withCloseable {
          assert it.skip(1_500_000) == 1_500_000
          it.mark(0)
          assert Arrays.equals(it.readAllBytes(), Arrays.copyOfRange(bytes, 1_500_000, bytes.length)) && it.read() == -1
          it.reset()
          assert it.read() == (bytes[1_500_000] & 255) && it.available() == 1_500_000
        }
        session.transfer(session.importFrom(new ByteArrayInputStream('done'.bytes), flowFile), REL_SUCCESS)
        """, [""], success=["done"]),
    case("small contents that together outgrow the session's memory", """
        def parent = session.get()
        def children = (0..<300).collect { n ->
          session.write(session.create(parent), { it.write(("$n".padLeft(4) * 10_000).bytes) } as OutputStreamCallback)
        }
        session.transfer([0, 150, 299].collect { session.clone(children[it], 39_996, 4) }, REL_SUCCESS)
        session.remove(children + parent)
        """, [""], success=["   0", " 150", " 299"]),
    case("a flowfile with an open stream cannot be changed, and a stream ends with its callback", """
        def flowFile = session.get()
        def input = session.read(flowFile)
        assert session.read(flowFile).text == 'abc'
        refuses(IllegalStateException) { session.transfer(flowFile, REL_SUCCESS) }
        input.close()
        def kept
        session.write(flowFile, { output ->
          refuses(IllegalStateException) { session.read(flowFile) }
          output.close()
          output.write('new'.bytes)
          kept = output
        } as OutputStreamCallback)
        refuses(IOException) { kept.write(1) }
        session.transfer(flowFile, REL_SUCCESS)
        """, ["abc"], success=["new"]),
    case("an interrupt does not break the connection to the engine", """
        def flowFile = session.get()
        Thread.currentThread().interrupt()
        assert session.read(flowFile).text.size() == 100_000 && Thread.currentThread().interrupted
        session.transfer(flowFile, REL_SUCCESS)
        """, ["x" * 100_000], success=[{}]),
]

TRANSACTIONS = [
    case("a misuse rolls the session back, and the flowfile can be taken again", """
        def flowFile = session.putAttribute(session.get(), 'lost', 'yes')
        def other = new Relationship.Builder().name('other').build()
        refuses(IllegalArgumentException) { session.transfer(flowFile, other) }
        refuses(IllegalArgumentException) { session.transfer(session.create()) }
        refuses(FlowFileHandlingException) { session.commitAsync() }
        refuses(FlowFileHandlingException) { session.transfer(flowFile, REL_SUCCESS) }
        flowFile = session.get()
        session.transfer(flowFile, REL_FAILURE)
        refuses(FlowFileHandlingException) { session.putAttribute(flowFile, 'late', 'yes') }
        flowFile = session.get()
        session.write(flowFile)
        refuses(IllegalStateException) { session.commitAsync() }
        session.transfer(session.get(), REL_SUCCESS)
        """, ["a", "b"], success=[{"content": it, "attributes": {"lost": None}} for it in "ab"]),
    case("a filter takes what it accepts, and a flowfile may go back to its queue with changes", """
        def ready = session.get({
          it.getAttribute('ready') ? FlowFileFilterResult.ACCEPT_AND_CONTINUE : FlowFileFilterResult.REJECT_AND_CONTINUE
        } as FlowFileFilter)
        session.transfer(ready, REL_SUCCESS)
        session.get(10).each { session.transfer(session.putAttribute(it, 'ready', 'later')) }
        assert session.queueSize.objectCount == 0
        """, ["a", {"content": "b", "attributes": {"ready": "now"}}],
         success=["b", {"content": "a", "attributes": {"ready": "later"}}]),
    case("the state of a session that is rolled back is dropped, and that of the state manager stays", """
        import org.apache.nifi.components.state.Scope
        def before = session.getState(Scope.LOCAL)
        session.setState([count: 'lost'], Scope.LOCAL)
        assert session.getState(Scope.LOCAL).get('count') == 'lost' && !session.replaceState(before, [:], Scope.LOCAL)
        assert context.stateManager.replace(before, [count: "${(before.get('count') ?: 0 as String) + 1}"], Scope.LOCAL)
        session.rollback()
        assert !context.stateManager.replace(before, [:], Scope.LOCAL)
        def count = session.getState(Scope.CLUSTER).get('count')
        session.transfer(session.putAttribute(session.get(), 'count', count), REL_SUCCESS)
        """, ["a", "b"], success=[{"attributes": {"count": it}} for it in ["01", "011"]]),
    case("code goes on after a commit that waits for the disk", """
        def order = []
        session.transfer(session.get(), REL_SUCCESS)
        session.commitAsync({ order << 'callback' })
        order << 'async'
        session.transfer(session.create(), REL_FAILURE)
        session.commit()
        session.transfer(session.putAttribute(session.create(), 'order', order.join(' ')), REL_FAILURE)
        """, ["a", "b"], success=["a", "b"], failure=[{}, {"attributes": {"order": "async callback"}}] * 2),
]

EXPRESSIONS = [
    case("the engine evaluates properties and texts, against changes, variables and state", groovy("""
        def flowFile = session.get()
        def value = { Object... arguments -> greeting.evaluateAttributeExpressions(*arguments).value }
        def name = flowFile.getAttribute('name').toUpperCase()
        assert value(flowFile) == "<$name>" && greeting.expressionLanguagePresent && !size.expressionLanguagePresent
        assert value(session.putAttribute(flowFile, 'name', 'x')) == '<X>' && value([name: 'y']) == '<Y>'
        def doubled = { it * 2 } as org.apache.nifi.expression.AttributeValueDecorator
        assert value(flowFile, doubled) == "<$name$name>"
        def text = context.newPropertyValue('$${a} ${getStateValue("s")} ${fileSize} ${literal("}")}')
        assert text.evaluateAttributeExpressions(flowFile, null, null, [s: 't']).value == '${a} t 1 }'
        assert text.evaluateAttributeExpressions(flowFile, null, doubled, [s: 't']).value == '${a} tt 11 }}'
        assert size.asDataSize(DataUnit.B) == 2048 && !context.getProperty('absent').set && context.name == 'p'
        session.transfer(flowFile, REL_SUCCESS)
        """, {"greeting": "<${name:toUpper()}>", "size": "2 KB"}),
         [{"content": "1", "attributes": {"name": it}} for it in "ab"], success=[{}, {}]),
]

# Moves one flowfile in each trigger to a bin, with a copy of a part and new content, and merges every three.
BINS = """
    def bin
    def binned = []
    void onTrigger(ProcessContext context, ProcessSessionFactory factory) {
      def session = factory.createSession()
      def flowFile = session.get()
      if (!flowFile) return
      def parts = [session.clone(flowFile, 0, 1), session.write(session.create(), {
        it.write(flowFile.getAttribute('filename').bytes); it.write(new byte[2_000_000])
      } as OutputStreamCallback)]
      bin = bin ?: factory.createSession()
      session.migrate(bin, parts)
      session.migrate(bin)
      session.commitAsync()
      binned << [flowFile, *parts]
      logger.warn("binned {}", binned.size())
      if (binned.size() < 3) return
      def pieces = binned.collectMany { [it[0], it[1], bin.clone(it[2], 0, 1)] }
      bin.transfer(bin.putAttribute(bin.merge(pieces, bin.create(pieces)), 'filename', 'merged'), SUCCESS)
      bin.remove(pieces + binned*.getAt(2))
      bin.commitAsync()
      binned.clear()
    }
    """

# Commits on a thread of its own while no trigger runs, as a listener does.
LISTENER = """
    Thread thread
    void onTrigger(ProcessContext context, ProcessSessionFactory factory) {
      context.yield()
      thread = thread ?: Thread.start {
        sleep 200
        def session = factory.createSession()
        def flowFile = session.importFrom(java.nio.file.Path.of('request'), false, session.create())
        session.adjustCounter('requests', 2, false)
        session.transfer(flowFile, SUCCESS)
        session.commit()
        new File('answered').text = new File('request').exists()
      }
    }
    """


@needs_jvm
class Sessions(ScriptTest):
    def test_they_keep_the_rules_of_nifi(self):
        cases = ATTRIBUTES + CONTENT + TRANSACTIONS + EXPRESSIONS
        (self.root / "cases.json").write_text(json.dumps({"tests": cases}))
        self.assertIn(f"{len(cases)} passed, 0 failed", self.sluice("test", "cases.json", status=None))

    def test_many_flowfiles_that_are_written_by_turns_fit_in_the_smallest_heap(self):
        self.run_once(flow_around(groovy("""
            def parent = session.get()
            def (appended, streamed) = (1..400).collect { session.create(parent) }.collate(200)
            def streams = streamed.collect { session.write(it) }
            byte[] bytes = new byte[2000]
            100.times {
              appended.each { session.append(it, { it.write(bytes) } as OutputStreamCallback) }
              streams*.write(bytes)
            }
            streams*.close()
            def sizes = (appended + streamed).collect { session.read(it).bytes.length }.unique()
            session.remove(appended + streamed)
            session.transfer(session.write(parent, { it << sizes.join(' ') } as OutputStreamCallback), REL_SUCCESS)
            """), {"memory": "32 MB"}), {"sizes": ""})
        self.assertEqual(self.written(), {"sizes": "200000"})

    def test_one_keeps_its_flowfiles_and_new_content_from_run_to_run(self):
        self.start(flow_around(scripted_processor(BINS)))
        for count, name in enumerate("abc", 1):
            self.drop(name, name.upper() + ".")
            eventually(lambda: f"binned {count}" in self.log.read_text(), 120)
        eventually(lambda: self.written() == {"merged": "A.AaB.BbC.Cc"})

    def test_a_new_flowfile_keeps_the_uuid_that_the_code_has_read(self):
        flow = flow_around(groovy("""
            def parents = session.get(100)
            def made = parents.collectMany { [session.create(it), session.clone(it), session.create()] }
            made += [session.create(parents), session.create(made.last())]
            made.eachWithIndex { it, n ->
              def uuid = n % 3 == 0 ? it.getAttribute('uuid')
                  : n % 2 == 0 ? it.attributes.uuid : own.evaluateAttributeExpressions(it).value
              session.write(it, { it << uuid } as OutputStreamCallback)
            }
            session.transfer(made.reverse(), REL_SUCCESS)
            session.remove(parents)
            """, {"own": "${uuid}"}), outputs=())
        flow["processors"]["split"] = {"type": "SplitText", "properties": {"Line Split Count": "1"}}
        flow["processors"]["name"] = {"type": "UpdateAttribute", "properties": {"filename": "${uuid}"}}
        flow["connections"] += [{"from": source, "on": on, "to": target} for source, on, target in [
            ("read", "success", "split"), ("split", "splits", "script"), ("split", "original", "script"),
            ("script", "success", "name"), ("name", "success", "write")]]
        self.run_once(flow, {"a": "1\n2\n", "b": "3\n"})
        written = self.written()
        self.assertGreaterEqual(len(written), 7 * 3 + 2)
        self.assertEqual(list(written), list(written.values()))

    def test_a_flowfile_of_a_source_is_named_by_its_uuid(self):
        flow = flow_around(groovy("""
            def (read, unread) = [session.create(), session.create()]
            session.write(read, { it << read.getAttribute('filename') } as OutputStreamCallback)
            session.transfer([unread, read], REL_SUCCESS)
            """), outputs=())
        del flow["processors"]["read"], flow["connections"][0]
        flow["processors"]["add"] = {"type": "ReplaceText",
                                     "properties": {"Replacement Strategy": "Append", "Replacement Value": "${uuid}",
                                                    "Evaluation Mode": "Entire text"}}
        flow["connections"] += [{"from": "script", "on": "success", "to": "add"},
                                {"from": "add", "on": "success", "to": "write"}]
        self.run_once(flow)
        self.assertEqual({text.replace(name, "x") for name, text in self.written().items()}, {"x", "xx"})

    def test_a_thread_of_the_processor_commits_between_triggers(self):
        flow = flow_around(scripted_processor(LISTENER))
        del flow["processors"]["read"], flow["connections"][0]
        (self.root / "request").write_text("hello")
        self.start(flow)
        eventually(lambda: self.written() == {"request": "hello"}, 120)
        eventually(lambda: (self.root / "answered").exists() and (self.root / "answered").read_text() == "false")
        self.assertIn('"requests"', json.dumps(self.counters()))
