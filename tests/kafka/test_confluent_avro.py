"""Avro in Confluent's wire format, from topic to topic, with the schemas in a registry."""

import sys
import time

from kafka_flows import KafkaTest
from kafka_server import Message
from running import PROJECT

sys.path.append(str(PROJECT / "tests" / "confluent"))
from mock_registry import MockRegistry, datums, framed, record  # noqa: E402
from registry_flows import BY_ID, BY_NAME, ORDER, REFERENCE_SERVICES, WITH_ID, pen  # noqa: E402


class ConfluentAvro(KafkaTest):
    def test_messages_keep_their_schemas_and_order_through_a_slow_registry(self):
        registry = MockRegistry(self)
        schemas = {registry.register("orders-value", it): it
                   for it in [ORDER, record("Order", id="int", item="string", note=["null", "string"])]}
        registry.intercept = lambda request: time.sleep(0.8 if request.path == "/schemas/ids/2" else 0)
        ids = [1 + number // 100 % 2 for number in range(500)]
        good = [framed(it, datums(schemas[it], {"id": number, "item": "pen"})) for number, it in enumerate(ids)]
        bad = [b"no frame", framed(77, b"\0\0"), good[0][:-1]]
        source, target = self.new_topic(), self.new_topic()
        self.server.produce(source, good[:50] + bad + good[50:])

        consume = {"Kafka Connection Service": "kafka", "Group ID": self.unique("group"), "Topics": source,
                   "Auto Offset Reset": "earliest", "Processing Strategy": "RECORD", "Record Reader": "by id",
                   "Record Writer": "with id"}
        publish = {"Kafka Connection Service": "kafka", "Topic Name": target, "Record Reader": "by id",
                   "Record Writer": "with id"}
        self.run_once(self.flow(
            {"consume": {"type": "ConsumeKafka", "properties": consume},
             "publish": {"type": "PublishKafka", "terminate": ["success"], "properties": publish},
             "keep": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            [{"from": "consume", "on": "success", "to": "publish"},
             {"from": "consume", "on": "parse failure", "to": "keep"}],
            registry={"type": "ConfluentSchemaRegistry", "properties": {"Schema Registry URLs": registry.url}},
            **{"by id": {"type": "AvroReader", "properties": BY_ID},
               "with id": {"type": "AvroRecordSetWriter", "properties": WITH_ID}},
            **{name: {"type": REFERENCE_SERVICES[name]} for name in ["read id", "write id"]}))
        self.assertEqual([message.value for message in self.server.read(target)], good)
        self.assertCountEqual([path.read_bytes() for path in self.root.glob("out/*")], bad)

    def test_keys_that_are_strings_and_tombstones_pass(self):
        registry = MockRegistry(self)
        key = framed(registry.register("orders-key", "string"), datums("string", "pen"))
        messages = [Message(pen(registry.register("orders-value", ORDER)), key), Message(None, key)]
        source, target = self.new_topic(), self.new_topic()
        self.server.produce(source, messages)

        def consumer(more):
            return {"type": "ConsumeKafka", "properties": {
                "Kafka Connection Service": "kafka", "Group ID": self.unique("group"), "Topics": source,
                "Auto Offset Reset": "earliest", "Processing Strategy": "RECORD", "Record Reader": "by id", **more}}

        def writer(subject):
            return {"type": "AvroRecordSetWriter", "properties": BY_NAME | WITH_ID | {"Schema Name": subject}}

        publish = {"Kafka Connection Service": "kafka", "Topic Name": target, "Record Reader": "json",
                   "Publish Strategy": "USE_WRAPPER", "Record Writer": "values", "Record Key Writer": "keys"}
        self.run_once(self.flow(
            {"wrapped": consumer({"Record Writer": "to json", "Output Strategy": "USE_WRAPPER", "Key Format": "record",
                                  "Key Record Reader": "by id"}),
             "publish": {"type": "PublishKafka", "terminate": ["success"], "properties": publish},
             "plain": consumer({"Record Writer": "with id"}),
             "keep": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            [{"from": "wrapped", "on": "success", "to": "publish"}, {"from": "plain", "on": "success", "to": "keep"}],
            registry={"type": "ConfluentSchemaRegistry", "properties": {"Schema Registry URLs": registry.url}},
            keys=writer("orders-key"), values=writer("orders-value"),
            **{"by id": {"type": "AvroReader", "properties": BY_ID},
               "with id": {"type": "AvroRecordSetWriter", "properties": WITH_ID}},
            **{name: {"type": REFERENCE_SERVICES[name]} for name in ["read id", "write id"]}))
        self.assertEqual([(it.key, it.value) for it in self.server.read(target)],
                         [(it.key, it.value) for it in messages])
        self.assertCountEqual([path.read_bytes() for path in self.root.glob("out/*")], [messages[0].value, b""])
