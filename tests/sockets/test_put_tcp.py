"""PutTCP, under the kit's rules and beyond them."""

import json
import os
import signal
import socket
import ssl
import subprocess
import time

from connector_kit import ServerRules, SinkRules
from private_server import free_port
from running import SLUICE, FlowTest, eventually
from socket_flows import SocketTest, numbered, terminated
from socket_peers import Certificates, Collector


def sending_flow(port, properties=None, splits=True, **more):
    split = {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}}
    send = {"Hostname": "127.0.0.1", "Port": port, "Outgoing Message Delimiter": "\\n", **(properties or {})}
    return {"processors": {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                           "split": split if splits else {"type": "Funnel"},
                           "send": {"type": "PutTCP", "terminate": ["success"], "properties": send}},
            "connections": [{"from": "read", "on": "success", "to": "split"},
                            {"from": "split", "on": "splits" if splits else "success", "to": "send"}], **more}


class Rules(SinkRules, ServerRules, FlowTest):
    """There is no proxy between the two, since it would acknowledge bytes that it then loses."""

    is_exactly_once = False
    records, kills, server_restarts = 100_000, 10, 3
    secret = "it has no password"
    refused_record, refusal_words = 17, "object"

    def reset(self):
        self.server = self.enterContext(Collector())
        self.transit_uri = f"tcp://127.0.0.1:{self.server.port}"

    def setUp(self):
        super().setUp()
        self.link = self.server

    def services(self, port, secret):
        return {"reader": {"type": "JsonTreeReader"}, "writer": {"type": "JsonRecordSetWriter", "properties": {
            "Output Grouping": "output-oneline"}}}

    def connector(self):
        return {"type": "PutTCP", "properties": {
            "Hostname": "127.0.0.1", "Port": self.server.port, "Transmission Strategy": "Record-oriented",
            "Record Reader": "reader", "Record Writer": "writer"}}

    def stored(self):
        self.server.stop()  # which waits until it has read all
        return [(record["number"], record["text"]) for record in map(json.loads, self.server.lines())]

    def arrived(self):
        return [json.loads(line)["number"] for line in self.server.lines()]

    def disturb(self, process, number, seconds):
        time.sleep(self.random.uniform(0, 1.2 * seconds))
        if number % (self.kills // self.server_restarts) == 0:
            # Otherwise it could connect and send between the receiver's last accept and its close.
            process.send_signal(signal.SIGSTOP)
            self.server.stop()
            process.send_signal(signal.SIGCONT)
            self.server.start()
            time.sleep(self.random.uniform(0, 1.2 * seconds))
        return False

    def assert_all_arrived(self, count, may_repeat=False):
        eventually(lambda: len(set(self.arrived())) >= count)
        super().assert_all_arrived(count, may_repeat)

    # A receiver's kernel takes a few records whether or not it reads: see the class SlowReceiver.
    test_a_server_that_falls_silent_is_an_outage = None
    test_a_stop_does_not_wait_for_a_silent_server = None
    test_a_wrong_password_is_an_outage_and_is_not_shown = None


class Sending(SocketTest):
    def test_one_connection_carries_all_until_it_is_idle_or_the_receiver_closes_it(self):
        collector = self.enterContext(Collector())
        self.start(sending_flow(collector.port, {"Idle Connection Expiration": "2 sec"}))
        lines = []
        for part, is_restarted in enumerate((True, False, False)):
            self.drop(f"{part}", terminated(new := numbered(range(part * 1000, part * 1000 + 1000))).decode())
            lines += new
            eventually(lambda: len(collector.lines()) >= len(lines))
            if is_restarted:
                collector.stop()
                collector.start()
            elif part == 1:
                eventually(lambda: collector.ended == 2)
        self.assertEqual((collector.lines(), collector.connections), (lines, 3))
        self.assertNotIn("cannot work", self.log.read_text())

    def test_a_connection_for_each_flowfile_with_a_delimiter_of_its_own(self):
        collector = self.enterContext(Collector())
        self.drop("lines", "a\nb\nc\n")
        self.start(sending_flow(collector.port, {"Connection Per FlowFile": True, "Character Set": "UTF-16BE",
                                                 "Outgoing Message Delimiter": "${fragment.index}\\t"}))
        eventually(lambda: collector.ended == 3)
        self.assertEqual(collector.streams, [b"a\x001\x00\t", b"b\x002\x00\t", b"c\x003\x00\t"])

    def test_large_content_is_streamed_to_a_receiver_that_answers(self):
        collector = self.enterContext(Collector(echoes=True))
        text = os.urandom(20_000_000).hex()
        self.drop("large", text)
        self.start(sending_flow(collector.port, splits=False))
        eventually(lambda: collector.size() > len(text), 120)
        self.assertTrue(collector.streams == [text.encode() + b"\n"])

    def test_answers_are_taken_between_batches_too(self):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(60)
            self.drop("line", "question\n")
            self.start(sending_flow(listener.getsockname()[1], {"Idle Connection Expiration": "0 sec"}))
            with listener.accept()[0] as connection:
                connection.settimeout(60)
                eventually(lambda: self.processor("send")["sent"].get("success", {}).get("count"))
                connection.sendall(bytes(40_000_000))
                self.assertEqual(connection.recv(100), b"question\n")

    def test_nothing_is_lost_or_repeated_while_a_listener_of_ours_restarts(self):
        collector = self.enterContext(Collector())
        port = free_port()
        self.listen("ListenTCP", {"Port": port}, collector)
        (self.root / "sender.json").write_text(json.dumps(sending_flow(port)))
        sender = self.enterContext(subprocess.Popen([SLUICE, "run", "sender.json", "--data", "other"], cwd=self.root,
                                                    stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.addCleanup(sender.kill)
        lines = numbered(range(150_000), 100)
        for part in range(3):
            self.drop(f"{part}", terminated(lines[part * 50_000:part * 50_000 + 50_000]).decode())
            eventually(lambda: len(collector.lines()) > part * 50_000, 60)
            self.stop()
            self.start(None)
        # A batch is repeated only if it does not end within the time that a stop allows, as on a busy machine.
        eventually(lambda: len(set(collector.lines())) >= len(lines), 60)
        self.assertTrue(list(dict.fromkeys(collector.lines())) == lines)

    def test_validate_refuses_what_would_be_ignored(self):
        records = {"Transmission Strategy": "Record-oriented"}
        for properties, words in (({"Port": 0}, "a port is a number from 1 to 65535"),
                                  (records, "Record-oriented needs it"), (records, "separated by their Record Writer")):
            self.file.write_text(json.dumps(sending_flow(free_port(), properties)))
            self.assertIn(words, self.sluice("validate", "flow.json", status=None))


class SlowReceiver(SocketTest):
    def begin(self):
        self.collector = self.enterContext(Collector())
        self.collector.fall_silent()
        self.lines = numbered(range(4000), 4000)
        self.drop("lines", terminated(self.lines).decode())
        self.start(sending_flow(self.collector.port, {"Timeout": "1 sec"}))
        self.await_reason("is connected, but has taken nothing")

    def test_it_is_reported_and_gets_each_message_once(self):
        self.begin()
        self.collector.heal()
        eventually(lambda: self.collector.size() >= len(terminated(self.lines)) and self.health()["healthy"])
        self.assertTrue(self.collector.lines() == self.lines)

    def test_a_stop_does_not_wait_for_it_and_what_it_has_not_acknowledged_stays_queued(self):
        self.begin()
        self.stop()
        self.assertEqual(self.process.returncode, 0)
        self.collector.stop()
        self.collector.start()
        self.start(None)
        eventually(lambda: set(self.collector.lines()) == set(self.lines))


class Tls(SocketTest):
    @classmethod
    def setUpClass(cls):
        cls.certificates = cls.enterClassContext(Certificates())

    def send_with_tls(self, server="server", client="client", **properties):
        self.collector = self.enterContext(Collector(self.certificates.context(ssl.PROTOCOL_TLS_SERVER, server)))
        self.lines = numbered(range(5000), 1000)
        self.drop("lines", terminated(self.lines).decode())
        properties = {"Hostname": "localhost", "SSL Context Service": "tls", **properties}
        self.start(sending_flow(self.collector.port, properties, services={"tls": self.certificates.service(client)}))

    def assert_refused(self, words):
        self.await_reason(words)
        self.assertEqual(self.collector.size(), 0)
        self.assertFalse(self.processor("send")["sent"].get("success", {}).get("count"))

    def test_both_ends_show_a_certificate(self):
        self.send_with_tls()
        eventually(lambda: self.collector.size() >= len(terminated(self.lines)))
        self.assertTrue(self.collector.lines() == self.lines)

    def test_the_receivers_name_is_checked(self):
        self.send_with_tls(Hostname="127.0.0.1")
        self.assert_refused("IP address mismatch")

    def test_the_receivers_authority_is_checked(self):
        self.send_with_tls(server="stranger")
        self.assert_refused("its certificate is not accepted")

    def test_a_receiver_that_refuses_us_after_the_handshake_is_an_outage(self):
        self.send_with_tls(client=None)
        self.assert_refused("certificate required")
