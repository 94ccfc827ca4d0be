"""What a processor that is written for NiFi's `nifiapi` can do."""

import json
from pathlib import Path

from python_processors import PythonProcessorTest, case, processor, source
from script_flows import flow_around

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "python-processors"


class Example(PythonProcessorTest):
    def test_it_passes_its_flow_test(self):
        self.sluice("test", EXAMPLE / "flow.test.json", "--python-processors", EXAMPLE / "processors")


class Transforms(PythonProcessorTest):
    def test_a_result_decides_relationship_attributes_and_content(self):
        self.save(source("""
            def getRelationships(self):
                return {Relationship('left', ''), Relationship('right', '')}
            def transform(self, context, flowFile):
                return eval(flowFile.getAttribute('result'), {'R': FlowFileTransformResult, 'f': flowFile})
            """))

        def giving(result):
            return {"content": "old", "attributes": {"result": result, "kept": "yes"}}

        self.passes(case(
            [giving("R('left', {'n': 1, 'b': True, 'kept': None}, 'żółw')"),
             giving("R('left', f.getAttributes(), f.getContentsAsBytes() * 2)"),
             giving("R('right', {'size': str(f.getSize())})"),
             giving("R('right', contents=bytearray())"),
             giving("R('failure', {'why': 'bad'}, 'ignored')"),
             giving("R('success')"), giving("None"), giving("R('left', contents=5)"), giving("1 / 0")],
            {"left": [{"content": "żółw", "attributes": {"n": "1", "b": "true", "kept": "yes"}}, {"content": "oldold"}],
             "right": [{"content": "old", "attributes": {"size": "3"}}, {"content": ""}],
             "original": [{"content": "old", "attributes": {"n": None, "size": None}}] * 4,
             "failure": [{"content": "old", "attributes": {"why": "bad"}}] + [{"content": "old"}] * 4}))

    def test_text_is_read_a_line_at_a_time(self):
        self.save(source("""
            def transform(self, context, flowFile):
                reader, lines = flowFile.getContentsAsReader(), []
                while (line := reader.readLine()) is not None:
                    lines.append(line)
                return FlowFileTransformResult('success', {'count': str(len(lines))}, '|'.join(lines[-4:]))
            """))
        self.passes(case(["\ufeffa\r\n\r\nb\rc", "", "żółw\n" * 300_000],
                         {"success": [{"content": "a||b|c"}, {"attributes": {"count": "0"}},
                                      {"content": "żółw|żółw|żółw|żółw", "attributes": {"count": "300000"}}]}))

    def test_properties_are_converted_and_evaluated(self):
        (self.root / "words.txt").write_text("from a file")
        self.save(source("""
            def getPropertyDescriptors(self):
                scope = ExpressionLanguageScope
                return [PropertyDescriptor('n', '', default_value=7), PropertyDescriptor('unset', ''),
                        PropertyDescriptor('wait', '', display_name='Wait Time'), PropertyDescriptor('size', ''),
                        PropertyDescriptor('flag', ''), PropertyDescriptor('plain', ''),
                        PropertyDescriptor('file', '', resource_definition=ResourceDefinition(allow_text=True)),
                        PropertyDescriptor('fixed', '', expression_language_scope=scope.ENVIRONMENT),
                        PropertyDescriptor('greeting', '', default_value='hi ${who}',
                                           expression_language_scope=scope.FLOWFILE_ATTRIBUTES)]
            def getDynamicPropertyDescriptor(self, name):
                return PropertyDescriptor(name, '', expression_language_scope=ExpressionLanguageScope(3))
            def onScheduled(self, context):
                self.fixed = context.getProperty('fixed').evaluateAttributeExpressions().getValue()
            def transform(self, context, flowFile):
                get = context.getProperty
                values = [get('n').asInteger(), get('n').asFloat(), get('unset').asInteger(), get('unset').isSet(),
                          get('wait').asTimePeriod(TimeUnit.SECONDS), get('size').asDataSize(DataUnit.KB),
                          get('flag').asBoolean(), get('plain').evaluateAttributeExpressions(flowFile).getValue(),
                          get('file').asResource().read().readAllBytes(), self.fixed, get('other'), context.getName(),
                          get('greeting').getValue(), get('greeting').evaluateAttributeExpressions(flowFile).getValue(),
                          get('greeting').evaluateAttributeExpressions({'who': 'you'}).getValue(),
                          context.newPropertyValue('${who:length()}').evaluateAttributeExpressions(flowFile).value]
                added = {each.name: get(each).evaluateAttributeExpressions(flowFile).getValue()
                         for each in context.getProperties() if each.dynamic}
                return FlowFileTransformResult('success', added, ' '.join(map(str, values)))
            """))
        properties = {"Wait Time": "1.5 mins", "size": "1.5 MB", "flag": "TRUE", "plain": "${who}", "file": "words.txt",
                      "fixed": "${now():toNumber():gt(0)}", "same": "${who}", "loud": "${who:toUpper()}", "no": "${no}"}
        start = "7 7.0 None False 90 1536.0 True ${who} b'from a file' true None p hi ${who}"
        self.passes(case([{"attributes": {"who": who}} for who in ("ana", "bo")],
                         {"success": [{"content": f"{start} hi {who} hi you {len(who)}",
                                       "attributes": {"same": who, "loud": who.upper(), "no": ""}}
                                      for who in ("ana", "bo")]}, properties, stepwise=True))

    def test_it_asks_a_lookup_service_through_javas_classes(self):
        self.save(source("""
            def __init__(self, jvm):
                self.jvm = jvm
            def getPropertyDescriptors(self):
                return [PropertyDescriptor('Lookup', '', controller_service_definition='StringLookupService')]
            def transform(self, context, flowFile):
                coordinates = self.jvm.java.util.HashMap()
                coordinates.put('key', flowFile.getContentsAsBytes().decode() or self.jvm.java.lang.Math.random())
                found = context.getProperty('Lookup').asControllerService().lookup(coordinates)
                return FlowFileTransformResult('success', contents=found.get() if found.isPresent() else 'unknown')
            """))
        self.passes(case(["pl", "xx", ""],
                         {"success": [{"content": "Poland"}, {"content": "unknown"}], "failure": [{}]},
                         {"Lookup": "names"},
                         {"names": {"type": "SimpleKeyValueLookupService", "properties": {"pl": "Poland"}}}))

    def test_state_outlasts_a_restart_and_makes_one_task(self):
        self.save(source("""
            def onScheduled(self, context):
                state = context.getStateManager()
                old = state.getState(Scope.LOCAL)
                assert state.replace(old, {'starts': int(old.get('starts') or 0) + 1}, Scope.LOCAL)
                assert not state.replace(old, {}, Scope.LOCAL)
            def transform(self, context, flowFile):
                state = context.getStateManager()
                seen = int(state.getState(Scope.CLUSTER).get('seen') or 0) + 1
                state.setState({'seen': str(seen)}, Scope.CLUSTER)
                return FlowFileTransformResult('success', contents=f'{seen} {state.getState(Scope.LOCAL).toMap()}')
            def onStopped(self, context):
                open('stopped', 'w').write(context.getStateManager().getState(Scope.CLUSTER).get('seen'))
                context.getStateManager().clear(Scope.CLUSTER)
            """))
        flow = flow_around(processor(tasks=2))
        self.run_once(flow, {"a": "", "b": ""}, *self.OPTION)
        log = self.run_once(flow, {"c": ""}, *self.OPTION)
        self.assertEqual(sorted(self.written().values()),
                         ["1 {'starts': '1'}", "2 {'starts': '1'}", "3 {'starts': '2'}"])
        self.assertEqual((self.root / "stopped").read_text(), "3")
        self.assertIn("line 13: onStopped() can read the state but not change it", log)

    def test_what_it_prints_and_logs_goes_to_the_log(self):
        self.save(source("""
            def transform(self, context, flowFile):
                print('printed', end='')
                logging.getLogger('mine').warning('by %s', 'logging')
                self.logger.debug('hidden')
                self.logger.info('{} of {}', 1, 2)
                self.logger.error('it broke', ValueError('badly'))
                return FlowFileTransformResult('success')
            """))
        log = self.run_once(flow_around(processor()), {"a": ""}, *self.OPTION)
        for line in ("(?i)info.*script.*printed", "(?i)warn.*script.*by logging", "(?i)info.*1 of 2",
                     "(?i)error.*it broke: ValueError: badly"):
            self.assertRegex(log, line)
        self.assertNotIn("hidden", log)


class Sources(PythonProcessorTest):
    def test_each_run_makes_one_flowfile_or_none(self):
        self.save(source("""
            def getRelationships(self):
                return [Relationship('even', '')]
            def create(self, context):
                n = int(context.getStateManager().getState(Scope.CLUSTER).get('n') or 0) + 1
                context.getStateManager().setState({'n': str(n)}, Scope.CLUSTER)
                if n != 3:
                    return FlowFileSourceResult('success' if n % 2 else 'even', {'n': str(n)}, 'x' if n > 1 else None)
            """, kind="FlowFileSource"))
        self.passes(case([{"trigger": "p"}] * 4,
                         {"success": [{"content": "", "attributes": {"n": "1"}}],
                          "even": [{"content": "x", "attributes": {"n": n}} for n in "24"]}))


def formats(reader, writer, reads=None, writes=None):
    """The properties and the services of a case."""
    return ({"Record Reader": "r", "Record Writer": "w"},
            {"r": {"type": reader, "properties": reads or {}}, "w": {"type": writer, "properties": writes or {}}})


CSV = formats("CSVReader", "CSVRecordSetWriter")
JSON = formats("JsonTreeReader", "JsonRecordSetWriter")


class Records(PythonProcessorTest):
    def save_transform(self, body, name="P", more=""):
        lines = "".join(f"    {line}\n" for line in body)
        self.save(source(f"def transform(self, context, record, schema, attributes):\n{lines}{more}", name,
                         "RecordTransform"), f"{name}.py")

    def test_records_are_routed_partitioned_and_dropped(self):
        self.save_transform([
            "if record['n'] == 0: return RecordTransformResult()",
            "if record['n'] < 0: return RecordTransformResult(record, schema, 'failure')",
            "if record['n'] == 4: record['late'] = attributes.getAttribute('tag')",
            "return RecordTransformResult(record, partition={'g': record['g'], 'big': 100 // (record['n'] - 9) > 0})"])
        self.passes(case(
            [{"content": "n,g\n1,a\n0,a\n2,\n-1,a\n4,a\n10,a\n", "attributes": {"tag": "t"}},
             "n,g\n", "n,g\n1,a\n9,a\n", 'n,g\n1,"a\n'],
            {"success": [{"content": "n,g,late\n1,a,\n4,a,t\n",
                          "attributes": {"g": "a", "big": "false", "record.count": "2", "mime.type": "text/csv"}},
                         {"content": "n,g\n2,\n"},
                         {"content": "n,g\n10,a\n", "attributes": {"big": "true", "tag": "t"}}],
             "failure": [{"content": "n,g\n-1,a\n"}, {"content": "n,g\n1,a\n9,a\n"}, {"content": 'n,g\n1,"a\n'}],
             "original": [{"attributes": {"tag": "t", "record.count": None}}, {"content": "n,g\n"}]}, *CSV))

    def test_a_result_is_taken_as_it_is_when_it_is_returned(self):
        self.save_transform(["self.seen.append(record['n'])", "return RecordTransformResult({'seen': self.seen})"],
                            more="seen = []")
        self.passes(case(['[{"n": 1}, {"n": 2}]'], {"success": [{"content": '[{"seen":[1]},{"seen":[1,2]}]'}]}, *JSON))

    def test_a_returned_schema_binds_all_writers_but_that_of_json(self):
        self.save_transform(["record['added'] = 1", "del record['b']", "return RecordTransformResult(record, schema)"])
        self.passes(case(["a,b\n1,2\n"], {"success": [{"content": "a,b\n1,\n"}]}, *CSV),
                    case(['{"a": 1, "b": 2}'], {"success": [{"content": '[{"a":1,"added":1}]'}]}, *JSON))

    def test_a_schema_can_be_read_and_built(self):
        self.save_transform([
            "api = self.jvm.org.apache.nifi.serialization",
            "added = api.record.RecordField('types', api.record.RecordFieldType.STRING.getDataType())",
            "inner = schema.getField('o').get().getDataType().getChildSchema().getFieldNames()",
            "record['types'] = ' '.join([str(f.getDataType()) for f in schema.getFields()] + inner)",
            "return RecordTransformResult(record, api.SimpleRecordSchema([added, schema.getField(0)]))"],
            more="def __init__(self, jvm): self.jvm = jvm")
        self.passes(case(['[{"s": "x", "n": 1, "l": [true], "o": {"inner": 1}}]'],
                         {"success": [{"content": "types,s\nSTRING INT ARRAY[BOOLEAN] RECORD inner,x\n"}]},
                         *formats("JsonTreeReader", "CSVRecordSetWriter")))

    def test_values_look_as_in_nifi_and_lose_nothing_if_they_are_left_alone(self):
        self.save_transform(["record['seen'] = f\"{record['at'] + '!'} {record['m'] * 2} {record['b']}\"",
                             "return RecordTransformResult(record)"])
        fields = {"at": {"type": "long", "logicalType": "timestamp-millis"},
                  "d": {"type": "int", "logicalType": "date"},
                  "m": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 22}, "b": "bytes"}
        schema = {"type": "record", "name": "r", "fields": [{"name": k, "type": v} for k, v in fields.items()]}
        times = {"Timestamp Format": "yyyy-MM-dd'T'HH:mm:ssX", "Date Format": "yyyy-MM-dd"}
        reads = {"Schema Access Strategy": "schema-text-property", "Schema Text": json.dumps(schema), **times}
        record = '{"at":"2024-01-31T00:00:00Z","d":"2024-02-29","m":1.2500000000000000000001,"b":[1,-1]'
        self.passes(case([record + "}"],
                         {"success": [{"content": f'[{record},"seen":"1706659200000! 2.5 [1, -1]"}}]'}]},
                         *formats("JsonTreeReader", "JsonRecordSetWriter", reads, times)))

    def test_an_expression_that_varies_is_evaluated_for_each_record(self):
        self.save_transform(
            ["get = lambda name: context.getProperty(name).evaluateAttributeExpressions(attributes).getValue()",
             "self.ids.add(get('id'))",
             "return RecordTransformResult({'ids': len(self.ids), 'tag': get('tag')})"],
            more="ids = set()\ndef getDynamicPropertyDescriptor(self, name):\n"
                 "    return PropertyDescriptor(name, '', expression_language_scope=ExpressionLanguageScope(3))")
        self.passes(case([{"content": "n\n1\n2\n", "attributes": {"tag": tag}} for tag in "ab"],
                         {"success": [{"content": "ids,tag\n1,A\n2,A\n"}, {"content": "ids,tag\n3,B\n4,B\n"}]},
                         {**CSV[0], "id": "${UUID()}", "tag": "${tag:toUpper()}"}, CSV[1]))

    def test_many_partitions_take_more_records_than_the_worker_has_memory_for(self):
        self.save_transform(["part = record['n'] % 300",
                             "return RecordTransformResult(record, schema if part % 2 else None, 'success',",
                             "                             {'filename': str(part)})"])
        rows = [f"{n},{'x' * 2000}\n" for n in range(30_000)]
        flow = flow_around(processor(CSV[0]), {"memory": "40 MB"}, services=CSV[1])
        self.run_once(flow, {"a": "n,text\n" + "".join(rows)}, *self.OPTION)
        self.assertTrue(self.written() == {str(part): "n,text\n" + "".join(rows[part::300]) for part in range(300)})
