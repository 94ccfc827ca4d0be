"""What PublishMQTT sends, and which flowfiles fail."""

import json
import tempfile
from pathlib import Path

from mqtt_flows import QOS, RECORD_SERVICES, RECORDS, VERSION, VERSIONS, OnMosquitto, Session, publishing
from private_server import USER, output_of
from running import eventually


class PublishingTest(OnMosquitto):
    def setUp(self):
        super().setUp()
        self.witness = Session(self.server, f"{self.topic}/#")

    def flow(self, properties, **settings):
        """Each line of a file, `TOPIC|QOS|RETAIN|TEXT`, is a flowfile. Those that fail are written to `out`."""
        fields = {"fields": r"^(.*?)\|(.*?)\|(.*?)\|", "Maximum Capture Group Length": 100}
        flow = self.whole_files({"Topic": "${fields.1}", QOS: "${fields.2}", "Retain Message": "${fields.3}",
                                 **properties}, **settings)
        flow["processors"].update({
            "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
            "extract": {"type": "ExtractText", "terminate": ["unmatched"], "properties": fields}})
        flow["connections"][:1] = [{"from": "read", "on": "success", "to": "split"},
                                   {"from": "split", "on": "splits", "to": "extract"},
                                   {"from": "extract", "on": "matched", "to": "publish"}]
        return flow

    def whole_files(self, properties, **settings):
        name = "${publish.mqtt.publish.failed.index}-${uuid}"
        return {"services": RECORD_SERVICES,
                "processors": {
                    "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                    "publish": publishing({**self.login(), "Topic": self.topic, **properties}, terminate=["success"],
                                          **settings),
                    "name": {"type": "UpdateAttribute", "properties": {"filename": name}},
                    "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
                "connections": [{"from": "read", "on": "success", "to": "publish"},
                                {"from": "publish", "on": "failure", "to": "name"},
                                {"from": "name", "on": "success", "to": "write"}]}

    def lines(self, count, qos=1):
        return [f"{self.topic}/{number % 3}|{qos}|false|{number}" for number in range(count)]


class Publishing(PublishingTest):
    def test_messages_arrive_once_and_in_order_at_each_version_and_qos(self):
        for version in VERSIONS:
            for qos in range(3):
                with self.subTest(version=version, qos=qos):
                    self.witness.messages.clear()
                    lines = self.lines(600, qos)
                    self.drop("lines", "\n".join(lines))
                    messages = self.witness.take(after=lambda: self.run_once(self.flow({VERSION: version})))
                    self.assertEqual(len(messages), len(lines))
                    for message, line in zip(messages, lines):
                        self.assertEqual((message.topic, message.qos, message.payload.decode()),
                                         (line.split("|")[0], min(qos, 1), line))

    def test_several_tasks_share_the_client_id(self):
        lines = self.lines(6000)
        self.drop("lines", "\n".join(lines))
        flow = self.flow({"Client ID": self.topic}, tasks=3)
        flow["connections"][2]["max_count"] = 200
        self.run_once(flow)
        self.assertTrue(sorted(self.witness.payloads()) == sorted(lines))
        self.assertEqual(self.broker_log().count(f" as {self.topic} "), 1)

    def test_a_bad_topic_qos_or_flag_fails_only_its_flowfile(self):
        good = [f"{self.topic}/kept|1|TRUE|retained", *self.lines(2)]
        bad = [*(f"{topic}|1|false|" for topic in ("", "a/+", "a/#", "a\0b", "a\x1bb", "a\u0090", "a\uffff",
                                                   "a\ufdd0", "a\U0001fffe")), "a|3|false|", "a|1|yes|"]
        self.drop("lines", "\n".join([*good[:2], *bad, good[2]]))
        self.run_once(self.flow({}))
        self.assertEqual(self.witness.payloads(), good)
        self.assertEqual(sorted(self.written().values()), sorted(bad))
        retained = output_of(["mosquitto_sub", *self.server.client_options(), "-t", f"{self.topic}/#", "-C", "1"],
                             timeout=60)
        self.assertEqual(retained, good[0] + "\n")

    def test_an_empty_and_a_large_flowfile_are_one_message_each(self):
        large = "".join(f"{number}," for number in range(400_000))
        self.drop("a", "")
        self.drop("b", large)
        self.run_once(self.whole_files({}))
        self.assertTrue(sorted(self.witness.payloads()) == ["", large])

    def test_each_record_is_a_message(self):
        self.drop("records", '[{"n":1,"text":"a\\nb"},{"n":2,"text":null}]')
        self.run_once(self.whole_files(RECORDS))
        self.assertEqual([json.loads(it) for it in self.witness.payloads()],
                         [{"n": 1, "text": "a\nb"}, {"n": 2, "text": None}])

    def test_a_connection_that_was_closed_while_idle_is_replaced(self):
        self.start(self.whole_files({}))
        self.drop("a", "before")
        eventually(lambda: self.processor("publish")["sent"].get("success", {}).get("count"))
        self.server.stop()
        self.server.start()
        self.drop("b", "after")
        eventually(lambda: self.witness.payloads() == ["before", "after"])
        self.assertNotIn("cannot work", self.log.read_text())


class Refusals(PublishingTest):
    settings = ["max_packet_size 1000", "max_qos 1", "retain_available false"]

    def test_what_an_mqtt_5_broker_has_ruled_out_is_not_sent(self):
        good = self.lines(4)
        bad = [f"{self.topic}|1|false|{'.' * 1000}", f"{self.topic}|2|false|", f"{self.topic}|1|true|"]
        self.drop("lines", "\n".join([*good[:2], *bad, *good[2:]]))
        log = self.run_once(self.flow({VERSION: "v5.0"}), status=None)
        self.assertEqual(self.witness.payloads(), good)
        self.assertEqual(sorted(self.written().values()), sorted(bad))
        self.assertIn("takes at most 1000", log)

    def test_the_flowfile_for_which_an_mqtt_3_broker_closes_the_connection_is_found(self):
        good, bad = self.lines(100), f"{self.topic}|1|false|{'.' * 1000}"
        self.drop("lines", "\n".join([*good[:37], bad, *good[37:]]))
        self.start(self.flow({VERSION: "v3.1.1"}))
        eventually(lambda: self.processor("publish")["sent"].get("success", {}).get("count") == len(good), 60)
        self.assertEqual(set(self.witness.payloads()), set(good))
        self.assertEqual(list(eventually(self.written).values()), [bad])

    def test_a_flowfile_that_comes_back_does_not_repeat_what_was_published(self):
        self.drop("pieces", f"a;b;;{'.' * 1000};c")
        flow = self.whole_files({VERSION: "v5.0", "Message Demarcator": ";"})
        flow["processors"]["again"] = {"type": "RetryFlowFile", "properties": {"Maximum Retries": 1,
                                                                               "Penalize Retries": "false"}}
        flow["connections"][1:2] = [{"from": "publish", "on": "failure", "to": "again"},
                                    {"from": "again", "on": "retry", "to": "publish"},
                                    {"from": "again", "on": "retries_exceeded", "to": "name"}]
        flow["processors"]["publish"]["penalty"] = "1 ms"
        self.run_once(flow)
        self.assertEqual(self.witness.payloads(), ["a", "b"])
        self.assertEqual([name.split("-")[0] for name in self.written()], ["2"])


class Authorization(PublishingTest):
    @classmethod
    def setUpClass(cls):
        rules = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "acl"
        rules.write_text(f"user {USER}\ntopic readwrite #\ntopic deny closed\n")
        cls.settings = [f"acl_file {rules}"]
        super().setUpClass()

    def test_a_topic_that_is_not_authorized_fails_only_its_flowfile(self):
        good, bad = self.lines(50), ["closed|1|false|", "closed|2|false|"]
        self.drop("lines", "\n".join([*good[:20], *bad, *good[20:]]))
        log = self.run_once(self.flow({}), status=None)
        self.assertEqual(self.witness.payloads(), good)
        self.assertEqual(sorted(self.written().values()), bad)
        self.assertIn("not authorized", log)
