"""PutSyslog, with sockets of the test's own as the server."""

import json
import socket
import ssl
import unittest

import test_put_tcp
from running import eventually
from socket_flows import SocketTest
from socket_peers import Certificates

PARTS = {"priority": "34", "version": "", "timestamp": "Feb 29 13:05:09", "hostname": "gate", "body": "text"}
FORGED = "<0>Feb 29 13:05:09 gate forged"

VALID = [({}, "<34>Feb 29 13:05:09 gate text"),
         ({"priority": "0", "hostname": "::1", "body": "größe\t${x} %s"}, "<0>Feb 29 13:05:09 ::1 größe\t${x} %s"),
         ({"priority": "191", "version": "1", "timestamp": "2024-02-29T13:05:09.5+01:00", "body": "app - - - text"},
          "<191>1 2024-02-29T13:05:09.5+01:00 gate app - - - text"),
         ({"version": "1", "timestamp": "-", "hostname": "-", "body": ""}, "<34>1 - - ")]
INVALID = [*(("priority", it) for it in ("", "192", "-1", "+1", "0013", "high", "1>Feb 29 13:05:09 other x", "1\n")),
           *(("version", it) for it in ("0", "10", "1 - other", "\n")),
           *(("timestamp", it) for it in ("", "today", "1 -", "- other", "Feb 29 13:05:09 other", "Feb\n29 13:05:09")),
           *(("hostname", it) for it in ("", "a b", "su:", f"gate\n{FORGED}", "::1%\n")),
           *(("body", it) for it in (f"a\n{FORGED}", f"a\r{FORGED}", f"a\0{FORGED}", "a\n"))]


class Rules(test_put_tcp.Rules):
    """Each record is a flowfile, and its message has the number as the host name and the text as the body."""

    records, kills, server_restarts = 50_000, 6, 2
    refused_record, refusal_words = {"number": 1, "text": "two\nlines"}, "line break"

    def services(self, port, secret):
        return {}

    def connector(self):
        return {"type": "PutSyslog", "properties": {
            "Hostname": "127.0.0.1", "Port": self.server.port, "Protocol": "TCP", "Message Priority": 13,
            "Message Timestamp": "-", "Message Hostname": "${number}", "Message Body": "${text}"}}

    def flow_around(self, **_):
        flow = super().flow_around(lines=1)
        flow["processors"]["pick"] = {"type": "EvaluateJsonPath", "terminate": ["unmatched"], "properties": {
            "Destination": "flowfile-attribute", "number": "$.number", "text": "$.text"}}
        flow["connections"][-1]["to"] = "pick"
        flow["connections"].append({"from": "pick", "on": "matched", "to": "connector"})
        return flow

    def stored(self):
        parts = (line.decode().split(" ", 2) for line in self.server.lines())
        return [(int(number), text) for _, number, text in parts]

    def arrived(self):
        return [number for number, _ in self.stored()]

    # Its search shows only the last 100 events, which here are all drops. The test of TLS looks for the transit URI.
    test_provenance_names_the_server_and_nothing_shows_the_password = None


class Sending(SocketTest):
    def server(self, protocol):
        server = self.enterContext(socket.socket(type=socket.SOCK_STREAM if protocol == "TCP" else socket.SOCK_DGRAM))
        server.bind(("127.0.0.1", 0))
        server.settimeout(60)
        if protocol == "TCP":
            server.listen()
        return server

    def put(self, server, messages, properties=None, parts=PARTS, **more):
        """Each message is the parts in which it differs from PARTS."""
        protocol = "TCP" if server.type == socket.SOCK_STREAM else "UDP"
        self.drop("messages", "".join(json.dumps({**PARTS, **it}) + "\n" for it in messages))
        self.start({"processors": {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
            "pick": {"type": "EvaluateJsonPath", "terminate": ["unmatched"],
                     "properties": {"Destination": "flowfile-attribute", **{it: f"$.{it}" for it in PARTS}}},
            "put": {"type": "PutSyslog", "terminate": ["success"], "properties": {
                "Hostname": "127.0.0.1", "Port": server.getsockname()[1], "Protocol": protocol,
                **{f"Message {it.title()}": f"${{'{it}'}}" for it in parts}, **(properties or {})}}},
            "connections": [{"from": "read", "on": "success", "to": "split"},
                            {"from": "split", "on": "splits", "to": "pick"},
                            {"from": "pick", "on": "matched", "to": "put"}], **more})

    def received(self, server, count, tls=None):
        """The first messages, without their framing."""
        if server.type == socket.SOCK_DGRAM:
            return [server.recv(70_000) for _ in range(count)]
        connection = server.accept()[0]
        connection.settimeout(60)
        connection = self.enterContext(tls.wrap_socket(connection, server_side=True) if tls else connection)
        stream = self.enterContext(connection.makefile("rb"))
        lines = [stream.readline() for _ in range(count)]
        self.assertEqual({line[-1:] for line in lines}, {b"\n"})
        return [line[:-1] for line in lines]

    def test_valid_messages_are_sent_and_no_part_can_forge_another(self):
        for protocol in ("TCP", "UDP"):
            with self.subTest(protocol):
                self.setUp()
                server = self.server(protocol)
                self.put(server, [{}, *({name: value} for name, value in INVALID), *(parts for parts, _ in VALID)])
                self.assertEqual([it.decode() for it in self.received(server, 1 + len(VALID))],
                                 [VALID[0][1], *(text for _, text in VALID)])
                eventually(lambda: len(self.get("listDeadLetters", limit=100)["dead_letters"]) == len(INVALID))
                letters = self.get("listDeadLetters", limit=100)["dead_letters"]
                self.assertEqual(sorted((it["relationship"], it["reason"].split(":")[0]) for it in letters),
                                 sorted(("invalid", f"Message {name.title()}") for name, _ in INVALID))
                self.stop()

    def test_the_timestamp_and_the_host_name_have_defaults(self):
        server = self.server("UDP")
        self.put(server, [{}], parts=["priority", "body"])
        self.assertRegex(self.received(server, 1)[0], rb"^<34>[A-Z][a-z]{2} \d\d? \d\d:\d\d:\d\d \S+ text$")

    def test_a_message_that_its_character_set_or_a_datagram_cannot_hold_fails_alone(self):
        server = self.server("UDP")
        self.put(server, [{"body": "日本"}, {"body": "x" * 66_000}, {"body": "größe"}], {"Character Set": "ISO-8859-1"})
        self.assertEqual(self.received(server, 1), [b"<34>Feb 29 13:05:09 gate gr\xf6\xdfe"])
        (_, lacking), (_, large) = sorted(self.dead_letters(2), key=lambda it: len(it[0]))
        self.assertIn("a character that ISO-8859-1 lacks", lacking)
        self.assertIn("datagram", large)

    def test_many_messages_arrive_in_order_over_tls(self):
        keys = self.enterContext(Certificates())
        tls = keys.context(ssl.PROTOCOL_TLS_SERVER, "server")
        server = self.server("TCP")
        self.put(server, [{"body": str(number)} for number in range(20_000)],
                 {"Hostname": "localhost", "SSL Context Service": "tls", "Idle Connection Expiration": "5 min"},
                 services={"tls": keys.service("client")})
        self.assertEqual([int(it.split()[-1]) for it in self.received(server, 20_000, tls)], list(range(20_000)))
        transit_uri = f"tcp://localhost:{server.getsockname()[1]}"
        eventually(lambda: transit_uri in self.ask("searchEvents", processor="put", attr="body=7").text)


if __name__ == "__main__":
    unittest.main()
