"""How NiFi's Python processors are found, described, validated and reloaded."""

import json
import shlex
import subprocess
import sys

from python_processors import PythonProcessorTest, case, processor, source
from running import eventually
from script_flows import flow_around


def saying(expression, name="P", **keys):
    """A processor whose output is the value of `expression`."""
    result = f"FlowFileTransformResult('success', None, {expression})"
    return source(f"def transform(self, context, flowFile): return {result}", name, **keys)


class Discovery(PythonProcessorTest):
    def test_files_and_packages_are_found_and_keep_their_modules_apart(self):
        self.save("\ufeff" + saying("'single'", "Single").replace("\n", "\r\n"), "any_name.py")
        self.save("raise SystemExit('a file without a processor is not run')", "setup.py")
        for package, statement in (("my-first", "from words import WORD\n"), ("second", "from .words import WORD\n")):
            self.save("", f"{package}/__init__.py")
            self.save(f"WORD = '{package}'", f"{package}/words.py")
            self.save(saying("WORD", f"In{len(package)}", before=statement), f"{package}/Processor.py")
        for version in ("0.9.0", "0.10.0-SNAPSHOT", "0.2.0"):
            self.save(saying(repr(version), "Versioned", details=f"version = '{version}'"), f"V{version[2]}.py")
        self.save("WORD = 'bundled'", "nar/NAR-INF/bundled-dependencies/library.py")
        self.save(saying("WORD", "InNar", before="from library import WORD\n"), "nar/InNar.py")
        self.passes(*(case([""], {"success": [{"content": content}]}, type=name) for name, content in [
            ("Single", "single"), ("In8", "my-first"), ("In6", "second"), ("Versioned", "0.10.0-SNAPSHOT"),
            ("InNar", "bundled")]))
        self.assertEqual([it.parent.name for it in self.root.rglob("__pycache__")], ["bundled-dependencies"])

    def test_a_file_that_cannot_be_loaded_gives_its_line_and_spoils_no_other(self):
        broken = {"Throws": ("1 / 0\n", "line 2: ZeroDivisionError"),
                  "Exits": ("sys.exit(3)\n", "line 2: the script called sys.exit(3)"),
                  "Crashes": ("ctypes.string_at(0)\n", "line 2: the script crashed the interpreter with SIGSEGV"),
                  "Imports": ("import nowhere\n", "line 2: ModuleNotFoundError: No module named 'nowhere'"),
                  "Syntax": ("def (\n", "line 2: SyntaxError")}
        for name, (before, _) in broken.items():
            self.save(saying("''", name, before=before), f"{name}.py")
        self.save(saying("''"))
        self.validate(flow_around(processor()), *self.OPTION)
        flow = flow_around(processor())
        flow["processors"].update({name: processor(type=name) for name in broken})
        output = self.validate(flow, *self.OPTION, status=2)
        for _, message in broken.values():
            self.assertIn(message, output)

    def test_describe_shows_what_the_class_declares(self):
        self.save(source("""
            def getPropertyDescriptors(self):
                return [PropertyDescriptor('mode', 'How to go.', True, False, 'Pace', 'slow', ['slow', 'fast'])]
            def getRelationships(self):
                return [Relationship('done', 'All is well.')]
            def transform(self, context, flowFile): pass
            """, details="description = 'Goes places.'", before="""
            @use_case(description='Go home', configuration='Set no pace', keywords=['home'])
            @multi_processor_use_case('Go far', [ProcessorConfiguration('GetFile', 'Read a map')])
            """))
        output = self.sluice("describe", "P", *self.OPTION)
        for text in ("Goes places.", "Go home", "Set no pace", "GetFile: Read a map", "Pace", "How to go.", "fast",
                     "All is well.", "original", "failure"):
            self.assertIn(text, output)
        self.assertNotIn("success", output)

    def test_a_reload_takes_up_a_change_to_the_file_or_to_a_module_that_it_imports(self):
        self.save(saying("'one ' + words.WORD", before="import words\n"))
        self.save("WORD = 'red'", "words.py")
        self.start(flow_around(processor(), {"python_processors": "processors/P.py"}))

        def result_after_reload(name):
            self.get("reloadFlow")
            self.drop(name, "")
            return eventually(lambda: self.written().get(name))

        self.assertEqual(result_after_reload("a"), "one red")
        self.save(saying("'two ' + words.WORD", before="import words\n"))
        self.assertEqual(result_after_reload("b"), "two red")
        self.save("WORD = 'tan'", "words.py")
        self.assertEqual(result_after_reload("c"), "two tan")

    def test_a_reload_takes_up_the_properties_that_an_imported_module_declares(self):
        def declare(default):
            self.save("from nifiapi.properties import PropertyDescriptor\n"
                      f"WORD = PropertyDescriptor('Word', '', default_value='{default}')", "shared.py")

        self.save(source("""
            def getPropertyDescriptors(self): return [shared.WORD]
            def transform(self, context, flowFile):
                return FlowFileTransformResult('success', contents=context.getProperty(shared.WORD).getValue())
            """, before="import shared\n"))
        declare("old")
        self.start(flow_around(processor(), {"python_processors": "processors/P.py"}))
        declare("newer")
        self.get("reloadFlow")
        self.drop("a", "")
        self.assertEqual(eventually(self.written), {"a": "newer"})


class Dependencies(PythonProcessorTest):
    def setUp(self):
        super().setUp()
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.root / "venv"], check=True)
        self.flow = flow_around(processor(), {"python": "venv", "python_processors": "processors"})

    def install(self, name, version, module):
        """Leaves what pip would."""
        packages = next(self.root.glob("venv/lib/*/site-packages"))
        (packages / f"{module}.py").write_text(f"VERSION = '{version}'")
        metadata = packages / f"{name.replace('-', '_')}-{version}.dist-info" / "METADATA"
        metadata.parent.mkdir()
        metadata.write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")

    def test_a_missing_package_gives_the_command_and_is_found_in_the_virtual_environment_later(self):
        self.save(saying("shapes.VERSION", before="import shapes\n",
                         details="dependencies = ['sluice-test-shapes>=1.2,<2', 'never; os_name == \"nt\"']"))
        self.save("\ufeff# tools\r\n--no-index\r\nsluice_test.colors[all] ~= 3.1  # pinned\r\n", "requirements.txt")
        output = self.validate(self.flow, status=2)
        self.assertIn("it needs sluice-test-shapes, sluice_test.colors, which", output)
        self.assertIn(shlex.join([f"{self.root}/venv/bin/python3", "-m", "pip", "install", "-r",
                                  f"{self.root}/processors/requirements.txt", "sluice-test-shapes>=1.2,<2"]), output)

        self.install("sluice-test-shapes", "1.10", "shapes")
        self.install("sluice-test-colors", "4.0", "colors")
        self.assertIn("it asks for sluice_test.colors~= 3.1 where 4.0 is installed.", self.validate(self.flow))
        self.run_once(flow_around(processor(), {"python": "venv"}), {"a": ""}, *self.OPTION)
        self.assertEqual(self.written(), {"a": "1.10"})

    def test_a_reload_finds_a_package_that_has_been_installed_since_the_last(self):
        self.save(saying("shapes.VERSION", before="import shapes\n"))
        self.start({**self.flow, "processors": {**self.flow["processors"], "script": {"type": "UpdateAttribute"}}})
        self.file.write_text(json.dumps(self.flow))
        self.assertIn("No module named 'shapes'", self.ask("reloadFlow").text)
        self.install("shapes", "1.0", "shapes")
        self.get("reloadFlow")
        self.drop("a", "")
        self.assertEqual(eventually(self.written), {"a": "1.0"})


class Validation(PythonProcessorTest):
    #: For each validator, values that NiFi's accepts, and values that it refuses.
    SAMPLES = {
        "NON_EMPTY": ([" "], [""]), "BOOLEAN": (["TRUE", "false"], ["1"]),
        "INTEGER": (["-1", "+1"], ["1.5", " 1", "2147483648"]), "POSITIVE_INTEGER": (["1"], ["0"]),
        "NON_NEGATIVE_INTEGER": (["0"], ["-1"]), "LONG": (["2147483648"], ["9223372036854775808"]),
        "POSITIVE_LONG": (["2147483648"], ["0"]), "NUMBER": (["-1.5", ".5", "1,000"], ["x", "+1"]),
        "PORT": (["0", "65535"], ["65536"]), "HOSTNAME_PORT_LIST": (["a:1, b:2"], ["a", "a:0"]),
        "URL": (["http://a/b", "file:/x"], ["/x", "foo://a"]), "URI": (["/x", "mailto:a@b"], ["a b", "%zz"]),
        "TIME_PERIOD": (["1.5 mins", "1SEC", "1 wks"], ["1", "-1 sec"]), "DATA_SIZE": (["1kb", "1.5 GB"], ["1 KiB"]),
        "REGULAR_EXPRESSION": ([r"(?<n>\p{L}++)\k<n>", "(?P<n>a)"], ["(a", "*"]),
        "FILE_EXISTS": (["flow.json"], ["nothing"]),
    }

    def test_standard_validators_accept_what_nifis_do(self):
        self.save(source("""
            def getDynamicPropertyDescriptor(self, name):
                validator = getattr(StandardValidators, name.split()[0] + '_VALIDATOR')
                return PropertyDescriptor(name, '', validators=[validator])
            def transform(self, context, flowFile): pass
            """))
        good, bad = ({f"{name} {number}": value for name, samples in self.SAMPLES.items()
                      for number, value in enumerate(samples[column])} for column in (0, 1))
        self.validate(flow_around(processor(good)), *self.OPTION)
        output = self.validate(flow_around(processor(bad)), *self.OPTION, status=2)
        for name in bad:
            self.assertRegex(output, rf"\b{name}\b.*must be")

    def test_dependencies_services_resources_and_custom_rules(self):
        self.save(source("""
            MODE = PropertyDescriptor('Mode', '', default_value='plain', allowable_values=['plain', 'keyed'])
            KEY = PropertyDescriptor('Key', '', True, dependencies=[PropertyDependency(MODE, 'keyed')],
                                     validators=[StandardValidators.INTEGER_VALIDATOR],
                                     expression_language_scope=ExpressionLanguageScope.FLOWFILE_ATTRIBUTES)
            def getPropertyDescriptors(self):
                return [self.MODE, self.KEY,
                        PropertyDescriptor('Salt', '', True, dependencies=[PropertyDependency(self.KEY)]),
                        PropertyDescriptor('Pool', '', controller_service_definition='DBCPService'),
                        PropertyDescriptor('Model', '', resource_definition=ResourceDefinition())]
            def customValidate(self, context):
                key = context.getProperty(self.KEY).evaluateAttributeExpressions().getValue()
                return [ValidationResult('Key', 'is unlucky', key != '13')]
            def transform(self, context, flowFile): pass
            """))
        for properties, status, message in [
            ({"Key": "not checked in this mode"}, 0, ""),
            ({"Mode": "keyed"}, 2, "Key is required with this value of Mode"),
            ({"Mode": "keyed", "Key": "1"}, 2, "Salt is required"),
            ({"Mode": "keyed", "Key": "x", "Salt": "s"}, 2, "must be a whole number"),
            ({"Mode": "keyed", "Key": "13", "Salt": "s"}, 2, "is unlucky"),
            ({"Mode": "keyed", "Key": "${key}", "Salt": "s"}, 0, "line 13: customValidate() is skipped"),
            ({"Pool": "db"}, 2, "can use no service but a lookup service"),
            ({"Model": "nothing"}, 2, "must name a readable file"),
            ({"Other": "x"}, 2, "Other"),
        ]:
            with self.subTest(properties):
                self.assertIn(message, self.validate(flow_around(processor(properties)), *self.OPTION, status=status))
