"""How both processors reach a broker: validation, TLS, several URIs, and brokers that do not behave as Mosquitto."""

import json
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from mqtt_flows import KEEP_ALIVE, QOS, TIME_LIMIT, VERSION, OnMosquitto, Session, consuming, publishing
from private_server import free_port
from running import FlowTest, eventually


def consuming_flow(properties):
    return {"processors": {"consume": consuming({"Topic Filter": "a", **properties}),
                           "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            "connections": [{"from": "consume", "on": "Message", "to": "write"}]}


def publishing_flow(properties):
    return {"processors": {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                           "publish": publishing({"Topic": "a", **properties}, terminate=["success"])},
            "connections": [{"from": "read", "on": "success", "to": "publish"}]}


class Validation(FlowTest):
    def test_what_cannot_work_is_refused(self):
        for make, properties, words in (
                (consuming_flow, {"Broker URI": "ws://broker:80"}, "WebSockets are not supported"),
                (consuming_flow, {"Broker URI": "broker:1"}, "must begin with tcp://"),
                (consuming_flow, {"Broker URI": "tcp://a:1,ssl://b:2"}, "the same scheme"),
                (consuming_flow, {"Broker URI": "tcp://a:1/path"}, "only a host and a port"),
                (consuming_flow, {"Broker URI": "tcp://me:hidden-77@a:1"}, "no credentials"),
                (consuming_flow, {"Topic Filter": "a/#/b"}, "whole last level"),
                (consuming_flow, {"Topic Filter": "a+"}, "a whole level"),
                (consuming_flow, {"Group ID": "a/b"}, "a name without"),
                (consuming_flow, {"Password": "hidden-77"}, "a Password needs it"),
                (consuming_flow, {KEEP_ALIVE: 65536}, "at most 65535"),
                (consuming_flow, {"Client ID": "a" * 65536}, "longer than 65,535"),
                (publishing_flow, {"Last Will Message": "gone"}, "a Last Will Message needs it"),
                (publishing_flow, {"Topic": "a/+"}, "wildcard"),
                (publishing_flow, {QOS: "3"}, "0, 1 or 2")):
            with self.subTest(words):
                self.file.write_text(json.dumps(make({"Broker URI": "tcp://broker.invalid", **properties})))
                output = self.sluice("validate", "flow.json", status=2)
                self.assertIn(words, output)
                self.assertNotIn("hidden-77", output)

    def test_what_may_surprise_a_user_of_nifi_gets_a_warning(self):
        for make, name, harmless, surprising, words in (
                (consuming_flow, "Session state", "Resume Session", "Clean Session", "loses the messages"),
                (publishing_flow, "Message Demarcator", "\n", r"\n", "regular expression")):
            for value in (harmless, surprising):
                self.file.write_text(json.dumps(make({"Broker URI": "tcp://broker.invalid", name: value})))
                self.assertEqual(words in self.sluice("validate", "flow.json", status=None), value == surprising)

    def test_the_names_of_newer_nifi_releases_are_accepted(self):
        self.file.write_text(json.dumps(consuming_flow({
            "Broker URI": "tcp://broker.invalid", "Add Attributes as Fields": "false", "Quality of Service": "2",
            "Session State": "false", "Connection Timeout": 9, "Keep Alive": 9})))
        self.sluice("validate", "flow.json")

    def test_an_import_keeps_what_the_export_says_but_for_v3_auto(self):
        exported = {"Broker URI": "tcp://broker.invalid", "Topic Filter": "a", "Quality of Service(QoS)": "0",
                    "Session state": "true", "Session Expiry Interval": "24 hrs", VERSION: "0", "Max Queue Size": "9",
                    "add-attributes-as-fields": "true", "message-demarcator": ";", "Last Will Retain": "false"}
        processor = {"identifier": "1", "name": "consume", "type": "org.apache.nifi.processors.mqtt.ConsumeMQTT",
                     "properties": exported, "autoTerminatedRelationships": ["Message", "parse.failure"]}
        (self.root / "nifi.json").write_text(json.dumps({"flowContents": {"name": "a", "processors": [processor]}}))
        self.assertEqual(json.loads(self.sluice("import", "nifi.json"))["processors"]["consume"]["properties"], {
            "Broker URI": "tcp://broker.invalid", "Topic Filter": "a", QOS: "0", "Session state": "true",
            "Max Queue Size": 9, "Message Demarcator": ";"})


class SeveralBrokers(OnMosquitto):
    def test_the_next_uri_is_tried(self):
        witness = Session(self.server, self.topic)
        self.drop("a", "text")
        uris = f"tcp://127.0.0.1:{free_port()}, {self.server.uri}"
        self.run_once(publishing_flow({**self.login(), "Broker URI": uris, "Topic": self.topic}))
        self.assertEqual(witness.payloads(), ["text"])


class Tls(OnMosquitto):
    @classmethod
    def setUpClass(cls):
        cls.keys = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name in ("broker", "client"):
            subprocess.run(f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} "
                           f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem".split(),
                           cwd=cls.keys, check=True, capture_output=True)
        cls.tls_port = free_port()
        cls.settings = [f"listener {cls.tls_port} 127.0.0.1", f"certfile {cls.keys}/broker.pem",
                        f"keyfile {cls.keys}/broker.key", f"cafile {cls.keys}/client.pem", "require_certificate true"]
        super().setUpClass()

    def secured(self, make, properties, host="127.0.0.1", trusted="broker"):
        flow = make({**self.login(), "Broker URI": f"ssl://{host}:{self.tls_port}", "SSL Context Service": "tls",
                     **properties})
        flow["services"] = {"tls": {"type": "PEMEncodedSSLContextProvider", "properties": {
            "Private Key Source": "FILES", "Private Key Location": f"{self.keys}/client.key",
            "Certificate Chain Location": f"{self.keys}/client.pem",
            "Certificate Authorities": f"{self.keys}/{trusted}.pem"}}}
        return flow

    def test_both_work_with_certificates_on_both_ends(self):
        text = "".join(f"{number}," for number in range(200_000))
        self.drop("a", text)
        self.run_once(self.secured(publishing_flow, {"Topic": self.topic, "Retain Message": "true"}))
        self.run_once(self.secured(consuming_flow, {"Topic Filter": self.topic}))
        self.assertTrue(list(self.written().values()) == [text])

    def test_another_host_or_authority_is_refused(self):
        for options, words in (({"host": "localhost"}, "hostname mismatch"), ({"trusted": "client"}, "not accepted")):
            with self.subTest(words):
                self.start(self.secured(consuming_flow, {}, **options))
                eventually(lambda: words in self.log.read_text())
                self.stop()

    def test_a_context_with_a_plain_uri_is_refused(self):
        self.file.write_text(json.dumps(self.secured(consuming_flow, {"Broker URI": self.server.uri})))
        self.assertIn("must begin with ssl://", self.sluice("validate", "flow.json", status=2))


CONNECT, PUBLISH, SUBSCRIBE, PINGREQ = 1, 3, 8, 12
NEW_SESSION, OLD_SESSION, SUBSCRIBED, PINGRESP = b"\x20\2\0\0", b"\x20\2\1\0", b"\x90\3\0\1\1", b"\xd0\0"


class ScriptedBroker(FlowTest):
    def serve(self, answer):
        """answer(type, body) returns the bytes to send for a packet, or None to close. Returns the broker's URI."""
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.addCleanup(listener.shutdown, socket.SHUT_RDWR)
        self.seen = []

        def talk(connection):
            with connection, connection.makefile("rb") as stream, suppress(OSError):
                while len(header := stream.read(2)) == 2:
                    self.seen.append(packet := (header[0] >> 4, stream.read(header[1])))
                    if (reply := answer(*packet)) is None:
                        return
                    connection.sendall(reply)

        def accept():
            with suppress(OSError):
                while True:
                    talk(listener.accept()[0])
        threading.Thread(target=accept, daemon=True).start()
        return {"Broker URI": f"tcp://127.0.0.1:{listener.getsockname()[1]}", VERSION: "v3 AUTO"}

    def count(self, packet_type):
        return [kind for kind, _ in self.seen].count(packet_type)

    def test_auto_falls_back_to_mqtt_3_1(self):
        def answer(kind, body):
            if kind == CONNECT:
                return NEW_SESSION if b"MQIsdp\3" in body else b"\x20\2\0\1"
            return SUBSCRIBED + b"\x30\5\0\1aok" if kind == SUBSCRIBE else b""
        self.start(consuming_flow(self.serve(answer)))
        self.assertEqual(list(eventually(self.written).values()), ["ok"])

    def test_the_default_falls_back_from_mqtt_5_only_if_the_broker_does_not_speak_it(self):
        for refusal, levels in ((b"\x20\2\0\1", [5, 4]), (b"\x20\2\0\2", [5, 4]), (b"\x20\3\0\x84\0", [5, 4]),
                                (None, [5, 4]), (b"\x20\3\0\x88\0", [5, 5])):
            with self.subTest(refusal):
                def answer(kind, body, refusal=refusal):
                    return None if kind != CONNECT else refusal if body[6] == 5 else NEW_SESSION
                self.start(consuming_flow({"Broker URI": self.serve(answer)["Broker URI"]}))
                eventually(lambda: self.count(CONNECT) >= 2)
                self.stop()
                self.assertEqual([body[6] for kind, body in self.seen if kind == CONNECT][:2], levels)

    def test_an_outage_lasts_until_a_connection_is_made(self):
        connacks = iter([NEW_SESSION])

        def answer(kind, _):
            return next(connacks, None) if kind == CONNECT else {SUBSCRIBE: SUBSCRIBED}.get(kind)
        self.start(consuming_flow({**self.serve(answer), KEEP_ALIVE: 1}))
        eventually(lambda: self.count(CONNECT) >= 3)
        self.assertNotIn("works again", self.log.read_text())

    def test_a_flow_test_reaches_the_broker_only_if_it_is_live(self):
        answers = {CONNECT: NEW_SESSION, SUBSCRIBE: SUBSCRIBED + b"\x30\5\0\1aok", PINGREQ: PINGRESP, PUBLISH: b""}
        broker = {**self.serve(lambda kind, _: answers.get(kind)), QOS: "0"}
        tests = [{"name": "publish", "flow": publishing_flow(broker), "inputs": [{"to": "publish", "content": "a"}],
                  "expect": {"publish.success": [{"content": "a"}]}},
                 {"name": "consume", "flow": {"processors": {"consume": consuming({"Topic Filter": "a", **broker})}},
                  "inputs": [{"trigger": "consume"}], "expect": {"consume.Message": [{"content": "ok"}]}}]
        (self.root / "tests.json").write_text(json.dumps({"tests": tests}))
        self.assertIn('list it in "live"', self.sluice("test", "tests.json", status=1))
        self.assertEqual(self.seen, [])
        self.sluice("test", "tests.json", "--live")
        self.assertEqual((self.count(PUBLISH), self.count(SUBSCRIBE)), (1, 1))

    def test_a_session_that_an_unanswered_connection_may_have_made_gets_the_subscription(self):
        connacks = [NEW_SESSION, OLD_SESSION, None, OLD_SESSION]

        def answer(kind, _):
            return connacks.pop(0) if kind == CONNECT else {SUBSCRIBE: SUBSCRIBED, PINGREQ: PINGRESP}.get(kind)
        self.file.write_text(json.dumps(consuming_flow(self.serve(answer))))
        for subscriptions in (1, 1, 2):
            self.sluice("run", "flow.json", "--once")
            self.assertEqual(self.count(SUBSCRIBE), subscriptions)

    def test_what_a_broker_should_not_say_is_an_outage(self):
        for connack, suback, words in ((b"HTTP/1.1 400 Bad Request\r\n" * 9, b"", "is not MQTT"),
                                       (NEW_SESSION, b"\x90\3\0\1\x80", "refused the subscription to a"),
                                       (NEW_SESSION, b"\x30\xff\xff\xff\xff\1", "more than four bytes"),
                                       (NEW_SESSION, b"\x32\3\0\x09a", "ends too soon"),
                                       (NEW_SESSION, b"", "but not the subscription")):
            with self.subTest(words):
                answers = {CONNECT: connack, SUBSCRIBE: suback, PINGREQ: PINGRESP}
                broker = self.serve(lambda kind, _, answers=answers: answers.get(kind))
                self.start(consuming_flow({**broker, KEEP_ALIVE: 1, TIME_LIMIT: 2}))
                eventually(lambda: words in self.log.read_text())
                self.stop()

    def test_a_used_up_quota_fails_no_flowfile(self):
        codes = [b"\x97", b"\x97", b"\0"]

        def answer(kind, body):
            return b"\x40\3" + body[3:5] + codes.pop(0) if kind == PUBLISH else {CONNECT: b"\x20\3\0\0\0"}.get(kind)
        self.drop("a", "text")
        self.start(publishing_flow({**self.serve(answer), VERSION: "v5.0"}))
        eventually(lambda: self.processor("publish")["sent"].get("success", {}).get("count"))
        self.assertEqual(self.count(PUBLISH), 3)
        self.assertIn("a quota is used up", self.log.read_text())
