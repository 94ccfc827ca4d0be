"""Scripts in a running engine: stops, secrets, reloads and the log."""

import json
import os
from pathlib import Path
from unittest import mock

from running import eventually
from script_flows import ScriptTest, children_of, flow_around, groovy, is_alive, needs_jvm, python


class Lifetime(ScriptTest):
    def test_a_python_function_starts_no_jvm(self):
        self.start(flow_around(python("def transform(flowfile): return flowfile")))
        self.drop("a", "text")
        eventually(self.written)
        (worker,) = self.workers()
        self.assertIn("python", children_of(self.process.pid)[worker][0])

    @needs_jvm
    def test_a_busy_jvm_and_its_child_end_with_an_engine_that_is_killed(self):
        self.start(flow_around(groovy("""
            new File('child').text = ['sleep', '300'].execute().pid()
            while (true) {}
        """)))
        self.drop("a", "text")
        child = self.root / "child"
        eventually(lambda: child.exists() and child.read_text(), 120)
        children = children_of(self.process.pid)
        (socket,) = [Path(word) for words in children.values() for word in words if word.endswith("/socket")]
        self.process.kill()
        eventually(lambda: not any(map(is_alive, [*children, int(child.read_text())])))
        eventually(lambda: not socket.parent.exists())

    def test_a_stop_does_not_wait_for_an_endless_loop_and_keeps_the_flowfile(self):
        self.start(flow_around(python("""
            import os
            def transform(flowfile):
                open('begun', 'w').close()
                while not os.path.exists('mended'): pass
                return flowfile
        """)))
        self.drop("a", "text")
        eventually((self.root / "begun").exists)
        workers = self.workers()
        self.stop()
        eventually(lambda: not any(map(is_alive, workers)))
        (self.root / "mended").touch()
        self.run_once()
        self.assertEqual(self.written(), {"a": "text"})


class Secrets(ScriptTest):
    def assert_it_sees_only_its_own(self, processor):
        """The script writes its property `own`, and what it gets for an expression that names the others."""
        self.enterContext(mock.patch.dict(os.environ, ENGINE_PASSWORD="secret-of-the-environment"))
        flow = flow_around(processor, {"environment": {"GIVEN": "on purpose"}},
                           parameters={"own": "its-own-value", "other.password": {"file": "secret"}})
        (self.root / "secret").write_text("secret-of-another")
        flow["processors"]["http"] = {"type": "InvokeHTTP", "disabled": True, "terminate": ["Response"], "properties": {
            "HTTP URL": "http://127.0.0.1/", "Request Username": "me", "Request Password": "#{other.password}"}}
        self.start(flow)
        self.drop("a", "text")
        written = eventually(self.written, 120)["a"]
        self.assertRegex(written, "^its-own-value")
        self.assertNotIn("secret-of", written)

        (worker,) = self.workers()
        process = Path(f"/proc/{worker}")
        self.assertIn(b"GIVEN=on purpose", (process / "environ").read_bytes())
        for name in ("environ", "cmdline"):
            for secret in (b"secret-of", b"its-own-value", self.token.encode()):
                self.assertNotIn(secret, (process / name).read_bytes())
        self.assertEqual([path for it in process.glob("fd/*") if "sluice-data" in (path := os.path.realpath(it))], [])

    @needs_jvm
    def test_the_jvm_gets_only_its_own_properties(self):
        self.assert_it_sees_only_its_own(groovy("""
            def file = session.get()
            def seen = [own.value, System.getenv(), System.properties, context.allProperties]
            for (text in ['${ENGINE_PASSWORD}', '#' + '{other.password}', '${#' + '{other.password}}']) {
                try {
                    seen << context.newPropertyValue(text).evaluateAttributeExpressions(file).value
                } catch (Exception refusal) {
                    seen << refusal
                }
            }
            session.transfer(session.write(file, { it << seen.join(' ') } as OutputStreamCallback), REL_SUCCESS)
        """, {"own": "#{own}"}))

    def test_python_gets_only_its_own_properties(self):
        self.assert_it_sees_only_its_own(python("""
            import os, sys
            def transform(flowfile, **properties):
                return f"{properties['own']} {properties} {os.environ} {sys.argv}"
        """, {"own": "#{own}"}))


class Reloads(ScriptTest):
    def assert_it_reloads(self, processor, text_for):
        """The script replaces the content by the word that `text_for` is given."""
        def result_of(name):
            self.drop(name, "text")
            return eventually(lambda: self.written().get(name), 120)

        processor["properties"].pop("Script Body")
        flow = flow_around(processor)
        processor["properties"]["Script File"] = "script"
        (self.root / "script").write_text(text_for("first"))
        self.start(flow)
        self.assertEqual(result_of("a"), "first")
        self.assertEqual(self.get("reloadFlow")["restarted"], [])

        (self.root / "script").write_text(text_for("second"))
        self.assertEqual(self.get("reloadFlow")["restarted"], ["script"])
        self.assertEqual(result_of("b"), "second")

        (self.root / "script").write_text(text_for("third") + "\n)")
        refusal = self.ask("reloadFlow")
        self.assertGreaterEqual(refusal.status, 400)
        self.assertIn("line 2", refusal.text)
        self.assertEqual(result_of("c"), "second")

        del processor["properties"]["Script File"]
        processor["properties"]["Script Body"] = text_for("fourth")
        self.file.write_text(json.dumps(flow))
        self.assertEqual(self.get("reloadFlow")["restarted"], ["script"])
        self.assertEqual(result_of("d"), "fourth")

    @needs_jvm
    def test_a_groovy_script_reloads_with_the_flow(self):
        self.assert_it_reloads(groovy(""), lambda word: (
            f"def file = session.write(session.get(), {{ it << '{word}' }} as OutputStreamCallback); "
            "session.transfer(file, REL_SUCCESS)"))

    def test_a_python_function_reloads_with_the_flow(self):
        self.assert_it_reloads(python(""), lambda word: f"def transform(flowfile): return '{word}'")


class Output(ScriptTest):
    def assert_output_arrives(self, processor):
        (self.root / "secret").write_text("swordfish-77")
        processor["properties"]["password"] = "#{password}"
        self.start(flow_around(processor, parameters={"password": {"file": "secret"}}))
        self.drop("a", "text")
        eventually(self.written, 120)
        for line in ("script: printed", "script: printed as an error", "script: logged as a warning"):
            eventually(lambda: line in self.log.read_text())
        bulletins = json.dumps(self.get("listBulletins"))
        self.assertIn("printed as an error", bulletins)
        self.assertIn("logged as a warning", bulletins)
        self.assertNotIn("swordfish", bulletins + self.log.read_text())

    @needs_jvm
    def test_the_output_of_groovy_reaches_the_log_and_bulletins(self):
        self.assert_output_arrives(groovy("""
            println 'printed'
            System.err.println 'printed as an error'
            log.warn('logged as a warning, with {}', password.value)
            session.transfer(session.get(), REL_SUCCESS)
        """))

    def test_the_output_of_python_reaches_the_log_and_bulletins(self):
        self.assert_output_arrives(python("""
            import logging, sys
            def transform(flowfile, password):
                print('printed')
                print('printed as an error', file=sys.stderr)
                logging.warning('logged as a warning, with %s', password)
                return flowfile
        """))
