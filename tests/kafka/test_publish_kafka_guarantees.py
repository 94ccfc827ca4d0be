"""PublishKafka through crashes, cut connections and missing permissions, against a real broker."""

import json
import subprocess

from connector_kit import ServerRules, SinkRules
from kafka_flows import KafkaTest
from kafka_server import UNPRIVILEGED_USER, library
from running import FlowTest, eventually

#: The start of a request: its length, and the number of its kind.
END_TRANSACTION = rb"(?s)^\x00\x00..\x00\x1a\x00"

PUBLISH = {"type": "PublishKafka", "properties": {"Kafka Connection Service": "kafka", "Message Demarcator": "\n",
                                                  "Transactional ID Prefix": "tests-"}}


def publisher(topic, **properties):
    return {**PUBLISH, "properties": {**PUBLISH["properties"], "Topic Name": topic, **properties}}


class Rules(KafkaTest, SinkRules, ServerRules, FlowTest):
    is_secured = True
    commit_marker = END_TRANSACTION
    records, kills, server_restarts = 200_000, 6, 1
    refused_record = {"number": -1, "text": "x" * 500_000}
    refusal_words = "max.message.bytes"

    def reset(self):
        self.topic = self.new_topic(3, {"max.message.bytes": "400000"})

    def connector(self):
        return publisher(self.topic)

    def stored(self):
        return [(it["number"], it["text"]) for it in (json.loads(it.value) for it in self.server.read(self.topic))]


class Receipts(KafkaTest):
    """Sluice is killed at a chosen request. What it routes to `success` becomes a file, named by its `msg.count`."""

    is_secured = True

    def setUp(self):
        super().setUp()
        self.link = self.enterContext(self.make_link())

    def files_to(self, topic, properties=None, **service):
        processors = {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "publish": publisher(topic, **properties or {}),
            "name": {"type": "UpdateAttribute", "properties": {"filename": "${filename}-${msg.count}"}},
            "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}}
        connections = [{"from": it, "on": "success", "to": to} for it, to in zip(processors, list(processors)[1:])]
        return self.flow(processors, connections, kafka=self.service(self.link.port, **service))

    def kill_at(self, flow, marker, reaches_server):
        self.start(flow)
        has_cut = self.link.cut_at(marker, reaches_server, self.process.kill)
        self.drop("file", "first\nsecond\nthird")
        self.assertTrue(has_cut.wait(90))
        self.process.wait()

    def values(self, topic, isolation="read_committed"):
        return b" ".join(it.value for it in self.server.read(topic, isolation)).decode()

    def allow(self, *words):
        subprocess.run([*self.server.java(), "org.apache.kafka.tools.AclCommand", "--bootstrap-server",
                        self.server.address, "--add", "--allow-principal", f"User:{UNPRIVILEGED_USER}",
                        "--resource-pattern-type", "prefixed", *words], check=True, capture_output=True, timeout=120)

    def task_id(self, prefix):
        log = b"".join(it.read_bytes() for it in self.server.directory.glob("data/__transaction_state-*/*.log"))
        return log[log.index(prefix.encode()) + len(prefix):][:36].decode()

    def open_transaction(self, name, topic):
        other = library().Producer(self.server.client_settings({"transactional.id": name,
                                                                "transaction.timeout.ms": 900_000}))
        other.list_topics(topic, 60)
        other.init_transactions(60)
        other.begin_transaction()
        other.produce(topic, b"others")
        other.flush(60)
        return other

    def test_a_commit_that_reached_the_broker_is_only_routed(self):
        topic = self.new_topic()
        self.kill_at(self.files_to(topic, {"Compression Type": "lz4"}), END_TRANSACTION, True)
        eventually(lambda: self.values(topic))
        self.run_once()
        self.assertEqual(self.values(topic, "read_uncommitted"), "first second third")
        self.assertEqual(list(self.written()), ["file-3"])

    def test_a_commit_that_did_not_is_aborted_and_written_again(self):
        topic = self.new_topic()
        self.kill_at(self.files_to(topic, {"Compression Type": "lz4"}, **{"transaction.timeout.ms": "900000"}),
                     END_TRANSACTION, False)
        self.assertNotIn("cannot tell", self.run_once().stderr)
        self.assertEqual(self.values(topic, "read_uncommitted"), "first second third first second third")
        eventually(lambda: self.values(topic) == "first second third")
        self.assertEqual(list(self.written()), ["file-3"])

    def test_a_restart_ends_a_transaction_from_before_the_first_receipt(self):
        topic = self.new_topic()
        self.kill_at(self.files_to(topic, **{"transaction.timeout.ms": "900000"}), b"first", True)
        eventually(lambda: self.values(topic, "read_uncommitted"))
        self.run_once()
        eventually(lambda: self.values(topic) == "first second third")

    def test_the_answer_waits_for_anothers_transaction_before_ours(self):
        topic = self.new_topic()
        other = self.open_transaction("other", topic)
        self.kill_at(self.files_to(topic), END_TRANSACTION, True)
        self.start(self.files_to(topic, **{"Acknowledgment Wait Time": "1 sec"}))
        eventually(lambda: "is still open" in self.log.read_text(), 60)
        other.commit_transaction(60)
        eventually(self.written, 60)
        eventually(lambda: self.values(topic) == "others first second third")

    def test_a_task_that_asks_about_anothers_receipt_ends_its_own_open_transaction(self):
        """As after a crash with two tasks. Here a new prefix makes the receipt another's."""
        topic = self.new_topic()
        flow = self.files_to(topic, {"Transactional ID Prefix": "asked-"})
        self.drop("a", "a")
        self.run_once(flow)
        self.open_transaction("asking-" + self.task_id("asked-"), topic)
        self.kill_at(flow, END_TRANSACTION, True)
        self.start(self.files_to(topic, {"Transactional ID Prefix": "asking-"}))
        eventually(lambda: "file-3" in self.written(), 60)
        eventually(lambda: self.values(topic) == "a first second third")

    def test_a_message_that_is_gone_is_published_again_with_a_warning(self):
        topic = self.new_topic()
        self.kill_at(self.files_to(topic), END_TRANSACTION, True)
        eventually(lambda: self.values(topic))
        self.server.delete_topic(topic)
        self.server.create_topic(topic)
        self.server.produce(topic, ["a", "b", "c"])
        self.assertIn("readers may get them twice", self.run_once().stderr)
        eventually(lambda: self.values(topic) == "a b c first second third")

    def test_a_producer_that_is_fenced_is_replaced(self):
        topic = self.new_topic()
        self.start(self.files_to(topic, {"Transactional ID Prefix": "fenced-"}))
        self.drop("a", "a")
        eventually(self.written, 60)
        name = "fenced-" + self.task_id("fenced-")
        intruder = library().Producer(self.server.client_settings({"transactional.id": name}))
        intruder.init_transactions(60)
        self.drop("b", "b")
        eventually(lambda: self.values(topic) == "a b", 60)
        self.assertIn("fenced", self.log.read_text())

    def test_a_user_who_may_only_write_loses_nothing_and_fails_only_forbidden_topics(self):
        for topic in ("open", "seen", "hidden"):
            self.server.create_topic(topic)
        self.allow("--operation", "Write", "--topic", "open", "--transactional-id", "tests-")
        self.allow("--operation", "Describe", "--topic", "seen")
        flow = self.files_to("${filename:replace('file', 'open')}", **{"SASL Username": UNPRIVILEGED_USER})
        self.kill_at(flow, END_TRANSACTION, True)
        eventually(lambda: self.values("open"))
        for topic in ("seen", "hidden"):
            self.drop(topic, "forbidden")
        self.start(flow)
        eventually(lambda: self.written() and len(self.get("listDeadLetters")["dead_letters"]) == 2, 60)
        self.assertIn("may not read the topic", self.log.read_text())
        self.assertEqual(json.dumps(self.get("listDeadLetters")).count("ACLs"), 2)
        eventually(lambda: self.values("open") == "first second third first second third")
