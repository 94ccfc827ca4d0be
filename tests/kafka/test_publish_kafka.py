"""What PublishKafka makes of flowfiles, and which of them it fails, against a real broker."""

import json
import subprocess

from kafka_flows import KafkaTest
from kafka_server import Message
from running import eventually

EXPRESSION_PARTITIONER = "Expression Language Partitioner"
RECORDS = {"Record Reader": "json", "Record Writer": "to json"}
WRAPPERS = {**RECORDS, "Publish Strategy": "USE_WRAPPER"}


def flowfile(content="", **attributes):
    return {"to": "publish", "content": content, "attributes": {key.replace("_", "."): it
                                                                for key, it in attributes.items()}}


def lines(*records):
    return "".join(json.dumps(it) + "\n" for it in records)


def java_hash(text):
    units, result = text.encode("utf-16-be"), 0
    for at in range(0, len(units), 2):
        result = (31 * result + int.from_bytes(units[at:at + 2], "big")) % 2**32
    return result - 2**32 if result >= 2**31 else result


class PublishTest(KafkaTest):
    def publisher(self, topic, properties, **service):
        processor = {"type": "PublishKafka",
                     "properties": {"Kafka Connection Service": "kafka", "Topic Name": topic, **properties}}
        return self.flow({"publish": processor}, kafka=self.service(**service))

    def publish(self, topic, properties, inputs, counts, **service):
        """Sends the flowfiles as one batch. `counts` has each one's `msg.count`, or None if it must fail."""
        pairs = list(zip(inputs, counts, strict=True))
        expect = {"publish.success": [{"content": it["content"], "attributes": {"msg.count": str(count)}}
                                      for it, count in pairs if count is not None],
                  "publish.failure": [{"content": it["content"]} for it, count in pairs if count is None]}
        self.check(self.publisher(topic, properties, **service), inputs, expect, stepwise=False)

    def values(self, topic, isolation="read_committed"):
        return [it.value for it in self.server.read(topic, isolation)]

    def pairs(self, topic):
        return [(it.key, it.value) for it in self.server.read(topic)]


class Messages(PublishTest):
    def test_a_flowfile_is_a_message_with_its_key_and_headers(self):
        topic = self.new_topic()
        self.publish(topic, {"FlowFile Attribute Header Pattern": r"h\..*", "Header Encoding": "ISO-8859-2"},
                     [flowfile("one\ntwo", kafka_key="ключ", h_city="Łódź", h_empty="", oh_no="x"), flowfile(),
                      flowfile(kafka_key="gone", kafka_tombstone="true"),
                      flowfile("kept", kafka_key="", kafka_tombstone="true")], [1, 1, 1, 1])
        self.assertEqual([(it.key, it.value, list(it.headers)) for it in self.server.read(topic)],
                         [("ключ".encode(), b"one\ntwo", [("h.city", "Łódź".encode("iso-8859-2")), ("h.empty", b"")]),
                          (None, b"", []), (b"gone", None, []), (b"", b"kept", [])])

    def test_keys_come_from_an_expression_in_hexadecimal_or_not_at_all(self):
        topic = self.new_topic()
        self.publish(topic, {"Kafka Key": "${id}", "Kafka Key Attribute Encoding": "hex"},
                     [flowfile("a", id="00fF", kafka_key="11"), flowfile("odd", id="abc"), flowfile("sign", id="-1")],
                     [1, None, None])
        self.publish(topic, {"Kafka Key Attribute Encoding": "do-not-add"}, [flowfile("b", kafka_key="k")], [1])
        self.assertEqual(self.pairs(topic), [(b"\x00\xff", b"a"), (None, b"b")])

    def test_a_demarcator_cuts_messages_and_a_flowfile_may_have_none(self):
        topic = self.new_topic()
        self.publish(topic, {"Message Demarcator": "${cut}"}, [flowfile("--", cut="--")], [0])
        self.publish(topic, {"Message Demarcator": "${cut}"},
                     [flowfile("a--b----c-", cut="--", kafka_key="k"), flowfile(cut=","), flowfile("d,e")], [3, 0, 1])
        self.assertEqual(self.pairs(topic), [(b"k", b"a"), (b"k", b"b"), (b"k", b"c-"), (None, b"d,e")])

    def test_each_record_is_a_message_with_a_field_as_its_key(self):
        topic = self.new_topic()
        self.publish(topic, {**RECORDS, "Message Key Field": "${field}", "Record Key Writer": "to json"},
                     [flowfile(lines({"id": 7, "to": "a"}, {"id": None, "to": "b"}), field="id"),
                      flowfile(lines({"id": {"shop": 1}}), field="id")], [2, 1])
        self.assertEqual(self.pairs(topic), [(b"7", b'{"id":7,"to":"a"}'), (None, b'{"id":null,"to":"b"}'),
                                             (b'{"shop":1}', b'{"id":{"shop":1}}')])

    def test_a_tombstone_passes_a_demarcator_and_a_reader(self):
        def marked(content, key):
            return flowfile(content, kafka_key=key, kafka_tombstone="true")

        topic = self.new_topic()
        self.publish(topic, {"Message Demarcator": ","}, [marked("", "a"), flowfile()], [1, 0])
        self.publish(topic, {**RECORDS, "Message Key Field": "id"},
                     [marked("", "b"), marked("[]", "c"), marked(lines({"id": 1}), "d"), flowfile("[]")], [1, 1, 1, 0])
        self.publish(topic, WRAPPERS, [flowfile(lines({"key": "e", "value": "x"})), marked("[]", "f")], [1, 1])
        self.assertEqual(self.pairs(topic), [(b"a", None), (b"b", None), (b"c", None), (b"1", b'{"id":1}'),
                                             (b"e", b"x"), (b"f", None)])

    def test_a_tombstone_that_was_consumed_as_a_record_reaches_the_target(self):
        source, processors, connections, services = self.new_topic(), {}, [], {}
        self.server.produce(source, [Message(b'{"n":1}', b"k"), Message(None, b"k")])
        formats = {"Json": ("JsonTreeReader", "JsonRecordSetWriter"), "Csv": ("CSVReader", "CSVRecordSetWriter"),
                   "Avro": ("AvroReader", "AvroRecordSetWriter")}
        targets = {name: self.new_topic() for name in formats}
        for name, (reader, writer) in formats.items():
            services |= {f"read{name}": {"type": reader}, f"write{name}": {"type": writer}}
            processors[f"consume{name}"] = {"type": "ConsumeKafka", "properties": {
                "Kafka Connection Service": "kafka", "Group ID": self.unique("group"), "Topics": source,
                "Auto Offset Reset": "earliest", "Processing Strategy": "RECORD", "Separate By Key": True,
                "Record Reader": "json", "Record Writer": f"write{name}"}}
            processors[f"publish{name}"] = {"type": "PublishKafka", "terminate": ["success"], "properties": {
                "Kafka Connection Service": "kafka", "Topic Name": targets[name], "Record Reader": f"read{name}",
                "Record Writer": "to json"}}
            connections.append({"from": f"consume{name}", "on": "success", "to": f"publish{name}"})
        self.run_once(self.flow(processors, connections, **services))
        for name, topic in targets.items():
            eventually(lambda: len(self.pairs(topic)) == 2)
            self.assertEqual(self.pairs(topic), [(b"k", b'{"n":1}'), (b"k", None)], name)

    def test_a_binary_key_is_copied_whole_unless_the_flow_changes_it(self):
        source, same, changed = self.new_topic(), self.new_topic(), self.new_topic()
        keys = [b"\x00\x00\x00\xff", b"\x00\x00\x00\xfe", "text \ufffd".encode(), b"plain"]
        self.server.produce(source, [Message(b"v", key) for key in keys])
        kafka = {"Kafka Connection Service": "kafka"}
        processors = {"consume": {"type": "ConsumeKafka", "properties": {
            **kafka, "Group ID": self.unique("group"), "Topics": source, "Auto Offset Reset": "earliest"}}}
        for topic, more in ((same, {}), (changed, {"Kafka Key": "${kafka.key}!"})):
            processors[topic] = {"type": "PublishKafka", "terminate": ["success"],
                                 "properties": {**kafka, "Topic Name": topic, **more}}
        self.run_once(self.flow(processors, [{"from": "consume", "on": "success", "to": it} for it in (same, changed)]))
        for topic, expected in ((same, keys), (changed, [f"{it.decode(errors='replace')}!".encode() for it in keys])):
            eventually(lambda: len(self.pairs(topic)) == len(keys))
            self.assertEqual([key for key, _ in self.pairs(topic)], expected)

    def test_the_transit_uri_has_the_topic_of_the_last_wrapper(self):
        topic = self.new_topic()
        flow = self.publisher("unused", {**WRAPPERS, "Record Metadata Strategy": "FROM_RECORD"})
        flow["processors"]["publish"]["terminate"] = ["success"]
        flow["processors"]["read"] = {"type": "GetFile", "properties": {"Input Directory": "in"}}
        flow["connections"] = [{"from": "read", "on": "success", "to": "publish"}]
        self.drop("wrapper", lines({"value": "a", "metadata": {"topic": topic}}))
        self.run_once(flow)
        self.assertIn(f"/{topic}", self.sluice("provenance", "search", "--json"))

    def test_a_wrapper_gives_the_key_value_headers_and_place(self):
        usual, other = self.new_topic(), self.new_topic(3)
        wrappers = flowfile(lines(
            {"key": "a", "value": {"n": 1}, "headers": {"h": "x", "n": 5},
             "metadata": {"topic": other, "partition": 5}},
            {"key": "b", "value": None, "headers": {"other": "y"}}, {"value": "text"}))
        self.publish(usual, {**WRAPPERS, "Record Metadata Strategy": "FROM_RECORD"},
                     [wrappers, flowfile(lines({"no": "wrapper"}))], [3, None])
        self.assertEqual([(it.partition, it.key, it.value, list(it.headers)) for it in self.server.read(other)],
                         [(2, b"a", b'{"n":1}', [("h", b"x"), ("n", b"5")])])
        self.assertEqual([(it.key, it.value, list(it.headers)) for it in self.server.read(usual)],
                         [(b"b", None, [("other", b"y")]), (None, b"text", [])])
        self.publish(usual, WRAPPERS, [wrappers], [3])
        self.assertEqual((len(self.values(usual)), len(self.values(other))), (5, 1))

    def test_every_compression_and_guarantee_delivers(self):
        topic, expected = self.new_topic(), []
        for compression, acks in (("gzip", "all"), ("snappy", "1"), ("lz4", "0"), ("zstd", "all")):
            expected.append(compression.encode() * 50_000)
            self.publish(topic, {"Compression Type": compression, "Delivery Guarantee": acks,
                                 "Transactions Enabled": compression == "gzip"}, [flowfile(expected[-1].decode())], [1])
            eventually(lambda: self.values(topic) == expected)
        stored = sum(it.stat().st_size for it in self.server.directory.glob(f"data/{topic}-0/*.log"))
        self.assertIn(stored, range(100, 50_000))


class Partitions(PublishTest):
    def test_a_key_lands_where_javas_client_puts_it_and_keeps_its_order(self):
        ours, javas = self.new_topic(7), self.new_topic(7)
        keys = ["", "é", "ключ", "😀", *("k" * length for length in range(1, 10)), *map(str, range(100))]
        subprocess.run([*self.server.java(), "-Dfile.encoding=UTF-8", "org.apache.kafka.tools.ConsoleProducer",
                        "--bootstrap-server", self.server.address, "--topic", javas, "--reader-property",
                        "parse.key=true"], input="".join(f"{key}\tx\n" for key in keys).encode(), check=True,
                       capture_output=True, timeout=120)
        self.publish(ours, {}, [flowfile(str(turn), kafka_key=key) for turn in range(3) for key in keys],
                     [1] * 3 * len(keys))
        chosen = {it.key: it.partition for it in self.server.read(javas)}
        found = {}
        for it in self.server.read(ours):
            found.setdefault(it.key, []).append((it.partition, int(it.value)))
        self.assertEqual(len(chosen), len(keys))
        self.assertEqual(found, {key: [(partition, turn) for turn in range(3)] for key, partition in chosen.items()})

    def test_the_round_robin_ignores_keys(self):
        topic = self.new_topic(3)
        self.publish(topic, {"Partitioner Class": "RoundRobinPartitioner", "Message Demarcator": ","},
                     [flowfile("0,1,2,3", kafka_key="k"), flowfile("4,5")], [4, 2])
        self.assertEqual([(it.partition, int(it.value)) for it in self.server.read(topic)],
                         [(0, 0), (0, 3), (1, 1), (1, 4), (2, 2), (2, 5)])

    def test_an_expression_is_hashed_as_in_nifi(self):
        topic, texts = self.new_topic(5), ["3", "a negative hash", "polygenelubricants", "żółw😀", ""]
        self.publish(topic, {"Partitioner Class": EXPRESSION_PARTITIONER, "Partition": "${p}"},
                     [flowfile(it, p=it) for it in texts], [1] * len(texts))
        self.assertEqual({it.value.decode(): it.partition for it in self.server.read(topic)},
                         {it: abs(java_hash(it)) % 5 for it in texts})

    def test_a_topic_that_the_broker_creates_is_waited_for(self):
        topic = self.unique("new")
        self.publish(topic, {}, [flowfile("a")], [1], **{"Max Metadata Wait Time": "60 sec"})
        self.assertEqual(self.values(topic), [b"a"])


class Failures(PublishTest):
    def test_faults_that_show_before_sending_abort_nothing(self):
        topic, good = self.new_topic(), lines({"n": 1})
        bad = [flowfile(good, topic=name) for name in ("", "a b", "x" * 250, "a\0b", "missing-1", "missing-2")]
        bad += [flowfile(good + "{broken", topic=topic), flowfile(good + lines({"n": "x" * 2000}), topic=topic)]
        self.publish("${topic}", {**RECORDS, "Max Request Size": "1 KB"},
                     [flowfile(good, topic=topic), *bad, flowfile(good, topic=topic)], [1, *[None] * len(bad), 1],
                     **{"allow.auto.create.topics": "false", "Max Metadata Wait Time": "2 sec"})
        self.assertEqual(self.values(topic, "read_uncommitted"), [b'{"n":1}'] * 2)

    def test_a_fault_far_into_a_flowfile_takes_back_its_messages(self):
        topic = self.new_topic()
        late = flowfile(("x" * 999 + ",") * 1500 + "y" * 2000)
        self.publish(topic, {"Message Demarcator": ",", "Max Request Size": "1 KB"},
                     [flowfile("a,b"), late, flowfile("c")], [2, None, 1])
        self.assertEqual(self.values(topic), [b"a", b"b", b"c"])

    def test_a_topics_limit_fails_only_the_message_that_is_over_it(self):
        for is_transactional in (True, False):
            topic = self.new_topic(settings={"max.message.bytes": "20000"})
            small = [f"{number:01000}" for number in range(100)]
            self.publish(topic, {"Transactions Enabled": is_transactional},
                         [*map(flowfile, small[:60]), flowfile("x" * 30_000), *map(flowfile, small[60:])],
                         [*[1] * 60, None, *[1] * 40])
            found = [it.decode() for it in self.values(topic)]
            self.assertEqual(found if is_transactional else sorted(found), small)

    def test_without_transactions_a_refusal_repeats_no_other_flowfile(self):
        plain, compacted = self.new_topic(), self.new_topic(settings={"cleanup.policy": "compact"})
        self.publish("${topic}", {"Transactions Enabled": False},
                     [flowfile("a", topic=plain), flowfile("no key", topic=compacted), flowfile("b", topic=plain)],
                     [1, None, 1])
        self.assertEqual(self.values(plain), [b"a", b"b"])

    def test_with_rollback_a_failed_flowfile_waits_and_holds_up_the_rest(self):
        topic, late = self.new_topic(), self.unique("late")
        flow = self.publisher("${fragment.index:equals('2'):ifElse('%s', '%s')}" % (late, topic),
                              {"Failure Strategy": "Rollback"},
                              **{"allow.auto.create.topics": "false", "Max Metadata Wait Time": "2 sec"})
        flow["processors"]["publish"]["terminate"] = ["success", "failure"]
        flow["processors"] |= {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}}}
        flow["connections"] = [{"from": "read", "on": "success", "to": "split"},
                               {"from": "split", "on": "splits", "to": "publish"}]
        self.drop("lines", "a\nb\nc")
        self.start(flow)
        eventually(lambda: "stays queued" in self.log.read_text(), 60)
        eventually(lambda: (self.values(topic), self.queued("split -> publish")) == ([b"a"], 2))
        self.server.create_topic(late)
        eventually(lambda: self.values(topic) == [b"a", b"c"], 60)
        self.assertEqual(self.values(late), [b"b"])

    def test_validate_refuses_what_cannot_work_and_warns_of_what_has_no_effect(self):
        for properties, words in (({"Delivery Guarantee": "1"}, "transactions need"),
                                  ({"Record Reader": "json"}, "set both"),
                                  ({"Partitioner Class": EXPRESSION_PARTITIONER}, "needs it"),
                                  ({"Max Request Size": "1 GB"}, "256 MB"), ({"Header Encoding": "none"}, "none"),
                                  ({"Partition": "3"}, "no effect"),
                                  ({**RECORDS, "Message Demarcator": ","}, "no effect")):
            flow = self.publisher("topic", properties)
            flow["processors"]["publish"]["terminate"] = ["success"]
            self.file.write_text(json.dumps(flow))
            self.assertIn(words, self.sluice("validate", "flow.json", status=None))
