"""A Python processor that fails, or ends its worker, takes only its own flowfile with it."""

from python_processors import PythonProcessorTest, processor, source
from running import eventually
from script_flows import flow_around

MISBEHAVING = source("""
    def transform(self, context, flowFile):
        name = flowFile.getAttribute('filename')
        if name == 'throws': {}['key']
        if name == 'exits': sys.exit(3)
        if name == 'exits at once': os._exit(4)
        if name == 'crashes': ctypes.string_at(0)
        if name == 'allocates': bytearray(1 << 40)
        if name == 'grows': [b'x' * (1 << 20) + bytes([n % 256]) for n in range(1 << 20)]
        if name == 'loops': [None for _ in iter(int, 1) if False]
        if name == 'is stuck in C': ctypes.PyDLL(None).sleep(100)
        if name == 'reads': flowFile.getContentsAsBytes()
        if name == 'forks' and (child := os.fork()) == 0: os._exit(0)
        while name == 'keeps asking': context.getProperty('Names').asControllerService().lookup({'key': 'a'})
        return FlowFileTransformResult('success', {'size': str(flowFile.getSize())})
    def getPropertyDescriptors(self):
        return [PropertyDescriptor('Names', '', controller_service_definition='LookupService')]
    """)
NAMES = {"names": {"type": "SimpleKeyValueLookupService", "properties": {"a": "b"}}}


class Faults(PythonProcessorTest):
    def assert_fail(self, reasons, workers):
        self.save(MISBEHAVING)
        good = {f"{name} not": name for name in [*reasons, "forks"]} | {"forks": ""}
        flow = flow_around(processor({"Names": "names"}), workers, services=NAMES)
        self.run_once(flow, {**dict.fromkeys(reasons, ""), **good}, *self.OPTION, status=1)
        self.assertEqual(self.written(), good)
        letters = self.dead_letters()
        self.assertEqual(letters.keys(), reasons.keys())
        for name, reason in reasons.items():
            self.assertRegex(letters[name], reason)

    def test_an_exception_an_exit_a_crash_or_too_much_memory(self):
        self.assert_fail({"throws": r"line 5: KeyError: 'key' \(in P.py\)",
                          "exits": r"line 6: the script called sys.exit\(3\)",
                          "exits at once": r"line 7: the script called os._exit\(4\)",
                          "crashes": r"signal 11.*line 8 of .*P.py",
                          "allocates": "line 9: the script ran out of memory",
                          "grows": "line 10: the script ran out of memory"}, {"memory": "64 MB"})

    def test_an_endless_loop(self):
        self.assert_fail({"loops": "line 11: the script made no progress for 2 s",
                          "keeps asking": "line 15: the script made no progress",
                          "is stuck in C": "line 12 of .*P.py"}, {"timeout": "2 sec"})

    def test_content_that_is_larger_than_its_memory_passes_unless_it_is_read_at_once(self):
        self.save(MISBEHAVING)
        for name in ("passes", "reads"):
            with open(self.root / "in" / name, "wb") as file:
                file.truncate(50 << 20)
        self.run_once(flow_around(processor(), {"memory": "40 MB"}), {}, *self.OPTION, status=1)
        self.assertEqual((self.root / "out" / "passes").stat().st_size, 50 << 20)
        self.assertIn("line 13: cannot read 52428800 bytes of content at once", self.dead_letters()["reads"])

    def test_a_result_with_an_argument_of_the_wrong_type_names_that_argument(self):
        self.save(source("""
            def transform(self, context, flowFile):
                if flowFile.getAttribute('filename') == 'text': return FlowFileTransformResult('success', 'content')
                return FlowFileTransformResult(Relationship('success', ''))
            """))
        self.run_once(flow_around(processor()), {"text": "", "object": ""}, *self.OPTION, status=1)
        letters = self.dead_letters()
        self.assertIn("attributes of a result must be a dict, and are of type str", letters["text"])
        self.assertIn("must be a name, such as 'success', and is of type Relationship", letters["object"])

    def test_a_sensitive_property_is_masked_even_if_it_is_no_secret_parameter(self):
        self.save(source("""
            def getPropertyDescriptors(self):
                return [PropertyDescriptor(name, '', sensitive=True, display_name=name.upper()) for name in 'abc']
            def customValidate(self, context):
                value = context.getProperty('a').getValue()
                return [ValidationResult('a', f'not {value}', valid=value != 'sesame')]
            def transform(self, context, flowFile):
                text = ' '.join(context.getProperties().values())
                print(text)
                self.logger.error(text)
                int(text)
            """))
        report = self.validate(flow_around(processor({"A": "sesame"})), *self.OPTION, status=2)
        self.assertIn("not ********", report)
        flow = flow_around(processor({"A": "sesame-1", "b": "sesame-2", "C": "#{plain}"}),
                           parameters={"plain": "sesame-3"})
        log = self.run_once(flow, {"a": ""}, *self.OPTION, status=1)
        self.assertNotIn("sesame", log)
        self.assertIn("'******** ******** ********'", self.dead_letters()["a"])

    def test_a_failed_start_blames_no_flowfile_and_is_tried_again(self):
        self.save(source("""
            def onScheduled(self, context):
                self.word = open('word').read()
            def transform(self, context, flowFile):
                return FlowFileTransformResult('success', contents=self.word)
            """))
        self.start(flow_around(processor()), *self.OPTION)
        self.drop("a", "")
        eventually(lambda: "line 4: FileNotFoundError" in self.log.read_text())
        (self.root / "partial").write_text("ready")
        (self.root / "partial").rename(self.root / "word")
        self.assertEqual(eventually(self.written), {"a": "ready"})
