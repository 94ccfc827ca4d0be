"""How ConsumeKafka turns messages into flowfiles, by each of its strategies."""

import json

from kafka_flows import KafkaTest
from kafka_server import Message
from running import eventually

RECORDS = {"Processing Strategy": "RECORD", "Record Reader": "json", "Record Writer": "to json"}
LINES = {"Processing Strategy": "DEMARCATOR", "Message Demarcator": "|"}


class Output(KafkaTest):
    def consume(self, messages, cases, partitions=1, settings=None, **services):
        """Runs a consumer with each case's properties, until all have committed. Returns the flowfiles of each, as
        pairs of the content and the attributes."""
        self.topic = self.new_topic(partitions, settings)
        # One request, so that one poll finds them all.
        self.server.produce(self.topic, messages, {"linger.ms": 200, "message.max.bytes": 30_000_000,
                                                   "batch.size": 30_000_000})
        processors, connections = {}, []
        for name, properties in cases.items():
            processors[name] = {"type": "ConsumeKafka", "properties": {
                "Kafka Connection Service": "kafka", "Group ID": f"{self.topic} {name}", "Topics": self.topic,
                "Auto Offset Reset": "earliest", **properties}}
            processors[f"hold {name}"] = {"type": "UpdateAttribute", "disabled": True, "terminate": ["success"]}
            connections.append({"from": name, "on": "success", "to": f"hold {name}"})
        self.start(self.flow(processors, connections, **services))
        for name in cases:
            group = f"{self.topic} {name}"
            eventually(lambda: sum(self.server.committed(group, self.topic).values()) == len(messages), 60)
        return [self.flowfiles(f"{name} -> hold {name}") for name in cases]

    def flowfiles(self, queue):
        return [(self.ask("getFlowFileContent", what=queue, uuid=it["uuid"]).bytes, it["attributes"])
                for it in self.get("listFlowFiles", queue=queue, limit=100)["flowfiles"]]

    def dead_letters(self, processor):
        letters = [it for it in self.get("listDeadLetters")["dead_letters"] if it["processor"] == processor]
        return sorted(letters, key=lambda it: int(it["attributes"]["kafka.offset"]))

    def assert_has(self, flowfiles, *names_and_rows):
        """`content` stands for the content, and None for an attribute that is not there."""
        names, *rows = names_and_rows
        self.assertEqual([tuple(content if name == "content" else attributes.get(name) for name in names.split())
                          for content, attributes in flowfiles], rows)

    def records(self, flowfiles):
        return [[json.loads(line) for line in content.splitlines()] for content, _ in flowfiles]

    def test_a_flowfile_for_each_message(self):
        forged = [(name, b"forged") for name in ("uuid", "kafka.offset", "kafka.key", "kafka.tombstone", "kafka.count")]
        messages = [Message(b"\x00\xff", b"k\xc3\xa9", [("a", b"1"), ("b", b"2"), ("a", b"3")], timestamp=1000),
                    Message(None, b"\xff\x00", [("a", None), ("b", b"\xe9")], timestamp=2000),
                    Message(b"", b"", timestamp=3000),
                    Message(b"last", None, [*forged, ("", b"nameless")], timestamp=4000)]
        plain, all_headers, prefixed, keyless = self.consume(messages, {
            "plain": {},
            "all headers": {"Header Name Pattern": ".*"},
            "prefixed": {"Header Name Pattern": "b|uuid", "Header Name Prefix": "h.", "Header Encoding": "ISO-8859-1",
                         "Key Attribute Encoding": "Hex Encoded"},
            "keyless": {"Key Attribute Encoding": "do-not-add"}})

        self.assert_has(plain, "content kafka.offset kafka.timestamp kafka.key kafka.tombstone kafka.header.count a",
                        (b"\x00\xff", "0", "1000", "ké", None, "3", None),
                        (b"", "1", "2000", "\ufffd\x00", "true", "2", None),
                        (b"", "2", "3000", "", None, "0", None),
                        (b"last", "3", "4000", None, None, "6", None))
        self.assert_has(plain[:1], "kafka.topic kafka.partition kafka.consumer.offsets.committed",
                        (self.topic, "0", "true"))
        self.assertEqual(len({it["uuid"] for _, it in plain} | {it["filename"] for _, it in plain}), 4)
        self.assert_has(all_headers, "a b kafka.offset kafka.key kafka.tombstone kafka.count",
                        ("3", "2", "0", "ké", None, None), ("", "\ufffd", "1", "\ufffd\x00", "true", None),
                        (None, None, "2", "", None, None), (None, None, "3", None, None, None))
        self.assertEqual([it for it in all_headers[3][1].values() if it in ("forged", "nameless")], [])
        self.assert_has(prefixed, "kafka.key h.b h.uuid h.a",
                        ("6bc3a9", "2", None, None), ("ff00", "é", None, None), ("", None, None, None),
                        (None, None, "forged", None))
        self.assert_has(keyless, "kafka.key", *[(None,)] * 4)

    def test_bundles_keep_the_order_of_a_partition(self):
        rows = [(b"x", b"1"), (b"y", b"1"), (b"x", b"2"), (None, b"1"), (b"x", b"1")]
        messages = [Message(b'{"n":%d}' % it, key, [("h", header), ("other", b"%d" % it)], timestamp=50 - it)
                    for it, (key, header) in enumerate(rows)]
        by_header, by_key = {"Header Name Pattern": "h"}, {"Separate By Key": True}
        whole, headers, keys, records, records_by_header, records_by_key = self.consume(messages, {
            "whole": LINES, "headers": {**LINES, **by_header}, "keys": {**LINES, **by_key},
            "records": RECORDS, "records by header": {**RECORDS, **by_header}, "records by key": {**RECORDS, **by_key}})

        place = "kafka.offset kafka.max.offset kafka.count kafka.timestamp kafka.key h"
        self.assert_has(whole, "content", (b"|".join(it.value for it in messages),))
        self.assert_has(keys[:1], "content", (b'{"n":0}|{"n":2}|{"n":4}',))
        for bundles in (whole, records):
            self.assert_has(bundles, place, ("0", "4", "5", "46", None, None))
        for bundles in (headers, records_by_header):
            self.assert_has(bundles, place, ("0", "1", "2", "49", None, "1"), ("2", "2", "1", "48", None, "2"),
                            ("3", "4", "2", "46", None, "1"))
        for bundles in (keys, records_by_key):
            self.assert_has(bundles, place, ("0", "4", "3", "46", "x", None), ("1", "1", "1", "49", "y", None),
                            ("3", "3", "1", "47", None, None))
        self.assert_has(records, "record.count mime.type", ("5", "application/json"))
        self.assertEqual(self.records(records_by_key), [[{"n": 0}, {"n": 2}, {"n": 4}], [{"n": 1}], [{"n": 3}]])

    def test_a_bundle_is_of_one_partition(self):
        (bundles,) = self.consume([Message(b"%d" % it, partition=it % 3) for it in range(9)], {"lines": LINES}, 3)
        self.assert_has(sorted(bundles, key=lambda it: it[0]), "content kafka.partition",
                        (b"0|3|6", "0"), (b"1|4|7", "1"), (b"2|5|8", "2"))

    def test_each_output_strategy(self):
        messages = [Message(b'{"n":1} {"n":2}', b'{"id":7}', [("h", b"1"), ("h", b"2"), ("none", None)], timestamp=10),
                    Message(None, b'{"id":8,"more":true}', timestamp=20),
                    Message(b'{"n":3,"s":"x"}', None, [("record.count", b"forged")], timestamp=30)]
        wrapped = {**RECORDS, "Output Strategy": "USE_WRAPPER"}
        values, wrappers, byte_keys, record_keys, metadata, offsets, lines, avro = self.consume(messages, {
            "values": {**RECORDS, "Header Name Pattern": "record.count"},
            "wrappers": {**wrapped, "Key Format": "string"},
            "byte keys": wrapped,
            "record keys": {**wrapped, "Key Format": "record", "Key Record Reader": "json"},
            "metadata": {**RECORDS, "Output Strategy": "INJECT_METADATA", "Key Format": "string"},
            "offsets": {**RECORDS, "Output Strategy": "INJECT_OFFSET"},
            "lines": LINES,
            "as avro": {**wrapped, "Key Format": "record", "Key Record Reader": "json", "Record Writer": "to avro"}},
            **{"to avro": {"type": "AvroRecordSetWriter"}})

        def place(offset):
            return {"topic": self.topic, "partition": 0, "offset": offset, "timestamp": 10 * (offset + 1)}

        self.assertEqual(self.records(values), [[{"n": 1}, {"n": 2}], [], [{"n": 3, "s": "x"}]])
        self.assert_has(values, "record.count kafka.count kafka.offset kafka.tombstone kafka.key",
                        ("2", "2", "0", None, None), ("0", "0", "1", "true", '{"id":8,"more":true}'),
                        ("1", "1", "2", None, None))
        first = {"metadata": place(0), "headers": {"h": "2", "none": None}, "key": '{"id":7}'}
        self.assertEqual(self.records(wrappers), [[
            {**first, "value": {"n": 1}}, {**first, "value": {"n": 2}},
            {"metadata": place(1), "headers": {}, "key": '{"id":8,"more":true}', "value": None},
            {"metadata": place(2), "headers": {"record.count": "forged"}, "key": None, "value": {"n": 3, "s": "x"}}]])
        self.assertEqual(list(self.records(wrappers)[0][0]), ["metadata", "headers", "key", "value"])
        self.assertEqual(self.records(byte_keys)[0][0]["key"], list(b'{"id":7}'))
        self.assertEqual([it["key"] for it in self.records(record_keys)[0]],
                         [{"id": 7}] * 2 + [{"id": 8, "more": True}, None])
        self.assertEqual(self.records(metadata)[0][1],
                         {"n": 2, "kafkaMetadata": {**place(0), "key": '{"id":7}', "headers": first["headers"]}})
        self.assertEqual(self.records(offsets), [[{"n": 1, "kafkaOffset": 0}, {"n": 2, "kafkaOffset": 0}], [],
                                                 [{"n": 3, "s": "x", "kafkaOffset": 2}]])
        self.assert_has(lines, "content kafka.count", (b'{"n":1} {"n":2}||{"n":3,"s":"x"}', "3"))
        self.assert_has(avro, "record.count", ("4",))
        self.assertEqual(self.get("getStatistics")["dead_letters"], 0)

    def test_a_message_that_cannot_be_parsed_fails_alone(self):
        messages = [Message(b'{"n":0}'), Message(b'{"n":1} {"n":\xff', b"key"), Message(b'{"n":2}', b"no json"),
                    Message(b'{"n":3}')]
        values, wrappers = self.consume(messages, {
            "values": RECORDS,
            "wrappers": {**RECORDS, "Output Strategy": "USE_WRAPPER", "Key Format": "record",
                         "Key Record Reader": "json"}})
        self.assertEqual(sum(self.records(values), []), [{"n": 0}, {"n": 2}, {"n": 3}])
        self.assertEqual([it["value"] for it in sum(self.records(wrappers), [])], [{"n": 0}, {"n": 3}])

        (letter,) = self.dead_letters("values")
        self.assertEqual(letter["relationship"], "parse failure")
        self.assertIn(f"offset 1 of partition 0 of topic {self.topic}", letter["reason"])
        content = self.ask("getDeadLetterContent", uuid=letter["uuid"]).bytes
        self.assert_has([(content, letter["attributes"])], "content kafka.topic kafka.partition kafka.offset kafka.key",
                        (messages[1].value, self.topic, "0", "1", "key"))
        self.assertIn("its key is not a record", self.dead_letters("wrappers")[1]["reason"])

    def test_keys_whose_fields_all_differ_do_not_share_one_schema(self):
        count = 500
        messages = [Message(b'{"n":%d} {"n":%d}' % (it, it), b'{"k%d":1}' % it) for it in range(count)]
        keyed = {**RECORDS, "Key Format": "record", "Key Record Reader": "json"}
        for flowfiles in self.consume(messages, {name: {**keyed, "Output Strategy": name}
                                                 for name in ("USE_WRAPPER", "INJECT_METADATA")}):
            records = sum(self.records(flowfiles), [])
            keys = [it.get("kafkaMetadata", it)["key"] for it in records]
            self.assertEqual([it.get("value", it)["n"] for it in records], [it // 2 for it in range(2 * count)])
            self.assertEqual([[name for name in key if key[name]] for key in keys],
                             [[f"k{it // 2}"] for it in range(2 * count)])
            self.assertLessEqual(max(map(len, keys)), 64)

    def test_a_message_with_too_much_for_attributes_fails_alone(self):
        messages = [Message(b"0"), Message(b"1", headers=[(f"h{it}", b"") for it in range(1001)]),
                    Message(b"2", b"k" * (17 << 20)), Message(b"3", headers=[(f"h{it}", b"v") for it in range(1000)])]
        everything = {"Header Name Pattern": ".*"}
        single, lines = self.consume(messages, {"single": everything, "lines": {**LINES, **everything}},
                                     settings={"max.message.bytes": "30000000"})
        for name, flowfiles in (("single", single), ("lines", lines)):
            self.assert_has(flowfiles, "content h999", (b"0", None), (b"3", "v"))
            many, large = self.dead_letters(name)
            self.assertIn("more than 1000 of its headers", many["reason"])
            self.assertIn("more than 16 MB", large["reason"])
            self.assertEqual(self.ask("getDeadLetterContent", uuid=large["uuid"]).bytes, b"2")

    def test_a_strategy_needs_its_properties(self):
        cases = {"Message Demarcator": {"Processing Strategy": "DEMARCATOR"},
                 "Record Writer": {"Processing Strategy": "RECORD", "Record Reader": "json"},
                 "Key Record Reader": {**RECORDS, "Output Strategy": "USE_WRAPPER", "Key Format": "record"},
                 "Header Encoding": {"Header Encoding": "none such"},
                 "Record Reader": {"Record Reader": "json"}}
        common = {"Kafka Connection Service": "kafka", "Group ID": "g", "Topics": "t"}
        self.file.write_text(json.dumps(self.flow({
            f"p{number}": {"type": "ConsumeKafka", "terminate": ["success"], "properties": {**common, **properties}}
            for number, properties in enumerate(cases.values())})))
        said = self.sluice("validate", "flow.json", status=2)
        for number, name in enumerate(cases):
            self.assertRegex(said, f'p{number}.*"{name}"')
