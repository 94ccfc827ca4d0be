"""What flow tests cannot show of ExecuteScript and its kin: messages, modules, what `validate` runs."""

import shutil
import zipfile

from script_flows import ScriptTest, code, flow_around, groovy, needs_jvm, script


def flow_of(**processors):
    """Each processor gets every file in `in`. What it sends to `success` is written to `out`, under its name."""
    flow = flow_around(None)
    del flow["processors"]["script"]
    flow["connections"] = []
    for name, processor in processors.items():
        flow["processors"][name] = processor
        flow["processors"]["name " + name] = {"type": "UpdateAttribute", "properties": {"filename": name}}
        flow["connections"] += [{"from": source, "on": "success", "to": target} for source, target in
                                [("read", "name " + name), ("name " + name, name), (name, "write")]]
    return flow


def typed(kind, body, properties=None):
    return {"type": kind, "properties": {"Script Body": code(body), **(properties or {})}}


def groovy_writing(expression):
    return f"""
        def file = session.get()
        if (!file) return
        session.transfer(session.write(file, {{ it << {expression} }} as OutputStreamCallback), REL_SUCCESS)
        """


class WithFiles(ScriptTest):
    def save(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(code(text))

    def compile_classes(self, source):
        """Compiles Groovy into the directory `classes`, with the worker's own compiler."""
        self.run_once(flow_around(groovy("""
            import org.codehaus.groovy.control.*
            def file = session.get()
            def unit = new CompilationUnit(new CompilerConfiguration(targetDirectory: 'classes'))
            unit.addSource('Library.groovy', session.read(file).text)
            unit.compile()
            session.remove(file)""")), {"library": code(source)})
        shutil.rmtree(self.root / "sluice-data")


@needs_jvm
class Errors(WithFiles):
    def test_validate_names_the_line_of_each_mistake(self):
        self.save("broken.groovy", "\ufeff// a comment\r\n\r\ndef x = (\r\n")
        report = self.validate(flow_of(
            syntax=groovy("def a = 1\ndef b = 2 3 )\n"),
            unknown=groovy("//\n\nimport org.example.Missing"),
            grab=groovy("@Grab('org.example:missing:1')\nimport org.example.Missing"),
            saved={"type": "ExecuteGroovyScript", "properties": {"Script File": "broken.groovy"}},
            jython=script("python", "a = 1\nif a\n  pass"),
            nashorn=script("ECMAScript", "var a = 1;\n\nvar b = ;\nsession.commit();"),
            python3=script("python", "a = 1\nlog.info(f'{a}')"),
            es6=script("ECMAScript", "var a = [1];\na.map(b => b);\nsession.commit();"),
            invoked=typed("InvokeScriptedProcessor", "def a = 1\nprocessor = a 0 )"),
            lua=script("lua", "return"),
            modules=groovy("1", {"Module Directory": "absent"}),
            pool=typed("ExecuteGroovyScript", "1", {"SQL.db": "absent"}),
        ), status=2)
        for name, pattern in {
            "syntax": 'property "Script Body": line 2: ',
            "unknown": "line 3: unable to resolve class org.example.Missing",
            "grab": "line 1: .*@Grab downloads nothing",
            "saved": 'property "Script File": line 3: ',
            "jython": "line 2: SyntaxError",
            "nashorn": "line 3: Expected an operand",
            "python3": "line 2: SyntaxError.*Python 2.7.*ExecutePython",
            "es6": "line 2: .*ECMAScript 5.1",
            "invoked": "line 2: ",
            "lua": "lua.*Groovy",
            "modules": "there is no file or directory .*absent",
            "pool": "one of the flow's services",
        }.items():
            self.assertRegex(report, f'processor "{name}".*{pattern}')

    def test_a_dead_letter_names_the_line_that_threw(self):
        self.run_once(flow_of(
            groovy=groovy("""
                def file = session.get()
                session.read(file, {
                  Integer.parseInt(it.text)
                } as InputStreamCallback)"""),
            extended=typed("ExecuteGroovyScript", "def file = session.get()\nfile.write { a, b ->\n  nothing\n}"),
            jython=script("python", "flowFile = session.get()\ndef f():\n    return {}['k']\nf()"),
            java=script("python", "from java.lang import Integer\nflowFile = session.get()\nInteger.parseInt('x')"),
            nashorn=script("ECMAScript", "var flowFile = session.get();\nthrow new Error('no way on');"),
            deep=groovy("session.get()\ndef down() { down() }\ndown()"),
        ), {"a": "x"}, status=None)
        reasons = self.dead_letters()
        for name, pattern in {"groovy": "line 3: java.lang.NumberFormatException", "jython": "line 3: KeyError: 'k'",
                              "extended": "line 3: .*No such property: nothing", "nashorn": "line 2: Error: no way on",
                              "java": "line 3: java.lang.NumberFormatException",
                              "deep": "line 2: .*StackOverflow"}.items():
            self.assertRegex(reasons[name], pattern)

    def test_the_attributes_of_a_failure_hold_no_secret(self):
        flow = flow_around(typed("ExecuteGroovyScript", "session.get()\nkey.asInteger()",
                                 {"key": "#{key}", "Failure strategy": "transfer to failure"}),
                           parameters={"key": {"env": "KEY", "secret": True}})
        flow["processors"]["show"] = {"type": "ReplaceText", "properties": {
            "Replacement Strategy": "Always Replace", "Evaluation Mode": "Entire text",
            "Replacement Value": "${ERROR_MESSAGE} ${ERROR_STACKTRACE}"}}
        flow["connections"] += [{"from": "script", "on": "failure", "to": "show"},
                                {"from": "show", "on": "success", "to": "write"}]
        log = self.run_once(flow, {"a": "x"}, environment={"KEY": "open-sesame"})
        self.assertRegex(self.written()["a"], r"(?s)^line 2: java.lang.NumberFormatException.*NifiScript.groovy:2")
        self.assertNotIn("sesame", self.written()["a"] + log)


@needs_jvm
class Modules(WithFiles):
    def test_each_language_finds_its_modules_and_logs_what_it_prints(self):
        self.save("groovy/shop/Price.groovy", "package shop\nclass Price { static of(n) { n * 2 } }")
        self.save("python/price.py", "def of(n):\n    return n * 3")
        (self.root / "jars").mkdir()
        with zipfile.ZipFile(self.root / "jars/words.jar", "w") as jar:
            jar.writestr("word.txt", "packed")
        resource = "java.lang.Thread.currentThread().getContextClassLoader().getResourceAsStream('word.txt')"
        log = self.run_once(flow_of(
            source=groovy("println 'Groovy prints'" + groovy_writing("shop.Price.of(2)"),
                          {"Module Directory": "groovy"}),
            folder=groovy(groovy_writing(resource), {"Module Directory": "groovy, jars"}),
            wildcard=typed("ExecuteGroovyScript", groovy_writing(resource),
                           {"Additional classpath": "groovy;jars/*.jar"}),
            jython=script("python", """
                import price
                print 'Jython prints'
                for flowFile in session.get(1):
                    out = session.write(flowFile)
                    out.write(str(price.of(2)))
                    out.close()
                    session.transfer(flowFile, REL_SUCCESS)""", {"Module Directory": "python"}),
            nashorn=script("ECMAScript", f"""
                print('Nashorn prints');
                session.transfer(session.importFrom({resource}, session.get()), REL_SUCCESS);""",
                           {"Module Directory": "jars/words.jar"}),
        ), {"a": "x"})
        self.assertEqual(self.written(),
                         {"source": "4", "folder": "packed", "wildcard": "packed", "jython": "6", "nashorn": "packed"})
        for name, language in {"source": "Groovy", "jython": "Jython", "nashorn": "Nashorn"}.items():
            self.assertRegex(log, f"{name}.*{language} prints")
        self.assertEqual([path.name for path in (self.root / "python").iterdir()], ["price.py"])


@needs_jvm
class Validation(WithFiles):
    # Each part leaves a file in `ran` when its code runs.
    LIBRARY = """
        import org.codehaus.groovy.ast.ASTNode
        import org.codehaus.groovy.control.SourceUnit
        import org.codehaus.groovy.transform.*
        class Initialized { static { new File('ran/initializer').createNewFile() }; static word = 'x' }
        @GroovyASTTransformation class Local implements ASTTransformation {
          void visit(ASTNode[] nodes, SourceUnit source) { new File('ran/local').createNewFile() }
        }
        @GroovyASTTransformationClass(classes = Local) @interface Marked {}
        @GroovyASTTransformation class Global implements ASTTransformation {
          void visit(ASTNode[] nodes, SourceUnit source) { new File('ran/global').createNewFile() }
        }"""

    def test_it_runs_no_code_of_a_script_or_its_modules(self):
        self.compile_classes(self.LIBRARY)
        self.save("registered/META-INF/services/org.codehaus.groovy.transform.ASTTransformation", "Global")
        self.save("checks/Extension.groovy", "new File('ran/extension').createNewFile()")
        (self.root / "ran").mkdir()
        end = "\nsession.remove(session.get())"
        flow = flow_of(
            plain=groovy("class A { static { new File('ran/static').createNewFile() } }\nnew A()\nInitialized.word"
                         + end, {"Module Directory": "classes"}),
            local=groovy("@Marked class A {}" + end, {"Module Directory": "classes"}),
            everywhere=groovy(end, {"Module Directory": "classes, registered"}),
            tested=groovy("@groovy.transform.ASTTest({\nnew File('ran/test').createNewFile()\n})\nclass A {}" + end),
            extended=groovy("@groovy.transform.TypeChecked(extensions = 'Extension.groovy') class A {}" + end,
                            {"Module Directory": "checks"}),
            jython=script("python", "open('ran/jython', 'w').close()" + end),
            nashorn=script("ECMAScript", "new java.io.File('ran/nashorn').createNewFile()" + end))

        report = self.validate(flow)
        self.assertEqual(list((self.root / "ran").iterdir()), [])
        for name in ("local", "everywhere", "tested", "extended"):
            self.assertRegex(report, f'"{name}".*only the script.s syntax is checked')
        self.assertNotIn('"plain"', report)

        self.run_once(flow, {"a": "x"})
        self.assertEqual({path.name for path in (self.root / "ran").iterdir()},
                         {"static", "initializer", "local", "global", "test", "extension", "jython", "nashorn"})


@needs_jvm
class Commits(WithFiles):
    def test_only_a_commit_with_code_after_it_waits_for_the_disk(self):
        # `Spy` stands in for the session, and notes which method the script has called.
        self.save("spy/Spy.groovy", """
            class Spy {
              String name
              void commit() { new File("ran/$name") << 'waits ' }
              void commitAsync() { new File("ran/$name") << 'returns' }
            }""")
        (self.root / "ran").mkdir()
        note = "java.nio.file.Files.writeString(java.nio.file.Path.of('ran/{}'), {})"
        self.run_once(flow_of(
            groovy=groovy("""
                session.remove(session.get())
                binding.setVariable('session', new Spy(name: 'groovy'))
                session.commit()
                try { if (log) session.commit() } catch (e) { throw e }""", {"Module Directory": "spy"}),
            jython=script("python", """
                class Spy:
                    def commit(self): note('waits ')
                    def commitAsync(self): note('returns')
                def note(text):
                    with open('ran/jython', 'a') as file: file.write(text)
                session.remove(session.get())
                globals().update(session=Spy())
                session.commit()
                try:
                    if log: session.commit()
                except KeyError: raise"""),
            nashorn=script("ECMAScript", f"""
                session.remove(session.get());
                var calls = '';
                this['session'] = {{commit: function () {{ calls += 'waits '; }},
                                   commitAsync: function () {{ {note.format("nashorn", "calls + 'returns'")}; }}}};
                session.commit();
                try {{ if (log) session.commit(); }} catch (e) {{ throw e; }}"""),
        ), {"a": "x"})
        self.assertEqual({path.name: path.read_text() for path in (self.root / "ran").iterdir()},
                         dict.fromkeys(["groovy", "jython", "nashorn"], "waits returns"))


@needs_jvm
class Databases(WithFiles):
    # A driver and a pool whose connections note, in a file that the URL names, how each transaction ends.
    LIBRARY = """
        import java.sql.*
        class Notes implements Driver {
          boolean acceptsURL(String url) { url.startsWith('jdbc:notes:') }
          Connection connect(String url, Properties settings) {
            def notes = new File(url - 'jdbc:notes:')
            def (commits, closed) = [true, false]
            acceptsURL(url) ? [getAutoCommit: { commits }, setAutoCommit: { commits = it }, isClosed: { closed },
                               commit: { notes << 'commit ' }, rollback: { notes << 'rollback ' },
                               close: { notes << 'close '; closed = true }] as Connection : null
          }
          DriverPropertyInfo[] getPropertyInfo(String url, Properties settings) { null }
          int getMajorVersion() { 1 }
          int getMinorVersion() { 0 }
          boolean jdbcCompliant() { false }
          java.util.logging.Logger getParentLogger() { null }
        }
        class Pool extends org.apache.nifi.controller.AbstractControllerService
            implements org.apache.nifi.dbcp.DBCPService {
          Connection getConnection() { new Notes().connect('jdbc:notes:pooled', null) }
        }"""

    def test_a_script_uses_a_driver_from_its_modules_and_a_pool_from_a_jar(self):
        self.compile_classes(self.LIBRARY)
        self.save("classes/META-INF/services/java.sql.Driver", "Notes")
        self.save("classes/META-INF/services/org.apache.nifi.controller.ControllerService", "Pool")
        shutil.move(shutil.make_archive(self.root / "library", "zip", self.root / "classes"), self.root / "library.jar")
        flow = flow_of(direct=groovy("groovy.sql.Sql.withInstance('jdbc:notes:direct') { it.commit() }\n"
                                     "session.remove(session.get())", {"Module Directory": "library.jar"}),
                       pooled=typed("ExecuteGroovyScript", """
                           def file = session.get()
                           assert !SQL.db.connection.autoCommit && file.size == 1
                           REL_SUCCESS << file""", {"SQL.db": "pool", "Failure strategy": "transfer to failure"}))
        flow["processors"]["pooled"]["terminate"] = ["failure"]
        flow["services"] = {"pool": {"type": "Pool"}}
        self.run_once(flow, {"a": "x", "b": "too long"}, "--nar", "library.jar",
                      environment={"XDG_CACHE_HOME": str(self.root / "cache")})
        self.assertEqual((self.root / "direct").read_text(), "commit close " * 2)
        self.assertEqual(sorted((self.root / "pooled").read_text().split("close ")), ["", "commit ", "rollback "])
        self.assertEqual(self.written(), {"pooled": "x"})
