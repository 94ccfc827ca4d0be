"""Avro in Confluent's wire format, from topic to topic, with the schemas in a registry."""

import sys
import time

from kafka_flows import KafkaTest
from running import PROJECT

sys.path.append(str(PROJECT / "tests" / "confluent"))
from mock_registry import MockRegistry, datums, framed, record  # noqa: E402
from registry_flows import BY_ID, ORDER, REFERENCE_SERVICES, WITH_ID  # noqa: E402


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
