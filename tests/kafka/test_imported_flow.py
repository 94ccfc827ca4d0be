"""A flow of NiFi 1's Kafka processors, imported and run against a real broker."""

import json
import subprocess

from kafka_flows import KafkaTest
from kafka_server import Message
from running import SLUICE


class ImportedFlow(KafkaTest):
    def processor(self, name, kind, properties):
        return {"identifier": name, "name": name, "type": f"org.apache.nifi.processors.kafka.pubsub.{kind}",
                "bundle": {"version": "1.9.2"}, "autoTerminatedRelationships": ["success", "failure"],
                "properties": {"bootstrap.servers": "${brokers}", "security.protocol": "PLAINTEXT", **properties}}

    def test_copies_a_topic_once_with_its_keys_and_headers(self):
        source, target, group = self.new_topic(), self.new_topic(), self.unique("group")
        self.server.produce(source, [Message(b"a;b", b"\xab\x01", [("trace", b"7"), ("other", b"8")]), Message(b"c")])
        consume = self.processor("consume", "ConsumeKafka_2_0", {
            "topic": source, "group.id": "${group}", "auto.offset.reset": "earliest", "honor-transactions": "true",
            "key-attribute-encoding": "hex", "header-name-regex": "trace"})
        publish = self.processor("publish", "PublishKafka_0_11", {
            "topic": target, "acks": "all", "use-transactions": "true", "message-demarcator": ";",
            "key-attribute-encoding": "utf-8", "attribute-name-regex": "trace|other"})
        link = {"source": {"id": "consume"}, "destination": {"id": "publish"}, "selectedRelationships": ["success"]}
        (self.root / "export.json").write_text(json.dumps({"flowContents": {
            "processors": [consume, publish], "connections": [link],
            "variables": {"brokers": f"127.0.0.1:{self.server.port}", "group": group}}}))
        done = subprocess.run([SLUICE, "import", "export.json", "-o", self.file], cwd=self.root, capture_output=True,
                              text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stderr)

        self.run_once()
        self.run_once()
        traced = [("trace", b"7")]
        self.assertEqual([(it.key, it.value, list(it.headers)) for it in self.server.read(target)],
                         [(b"AB01", b"a", traced), (b"AB01", b"b", traced), (None, b"c", [])])
        self.assertEqual(self.server.committed(group, source), {0: 2})
