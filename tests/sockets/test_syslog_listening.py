"""ListenSyslog, with the real `logger` and with sockets of the test's own."""

import json
import socket
import ssl
import subprocess
import unittest
from contextlib import suppress

from running import eventually
from socket_flows import SocketTest
from socket_peers import Certificates

HEAD = b"<34>Feb 29 13:05:09 gate "


def counted(message):
    return b"%d %s" % (len(message), message)


class Listening(SocketTest):
    def listen(self, protocol, properties=None, kept=("success", "invalid"), then=None, **more):
        """What takes the `kept` relationships stays in queues. With `then`, `success` first passes that processor."""
        hold = {"type": "Funnel", "disabled": True, "terminate": ["success"]}
        processors = {"listen": {"type": "ListenSyslog",
                                 "properties": {"Protocol": protocol, "Port": 0, **(properties or {})}},
                      **dict.fromkeys(kept, hold)}
        connections = [{"from": "listen", "on": name, "to": name} for name in kept]
        if then:
            processors["then"] = {"type": then}
            connections[0]["from"] = "then"
            connections.append({"from": "listen", "on": "success", "to": "then"})
        self.queues = {it["to"]: f"{it['from']} -> {it['to']}" for it in connections}
        self.start({"processors": processors, "connections": connections, **more})
        self.address = ("127.0.0.1", self.listening_port())

    def listed(self, relationship):
        return self.get("listFlowFiles", queue=self.queues[relationship], limit=100)["flowfiles"]

    def waiting(self, relationship):
        """The content of each flowfile, and its attributes without `syslog.`."""
        return [(self.ask("getFlowFileContent", what=self.queues[relationship], uuid=it["uuid"]).bytes,
                 {name.removeprefix("syslog."): value for name, value in it["attributes"].items()
                  if name not in ("uuid", "filename", "path")}) for it in self.listed(relationship)]

    def arrived(self, count, relationship="success"):
        eventually(lambda: len(self.listed(relationship)) >= count)
        found = self.waiting(relationship)
        self.assertEqual(len(found), count)
        return found

    def bodies(self, count):
        return [attributes["body"] for _, attributes in self.arrived(count)]

    def send_stream(self, data):
        with socket.create_connection(self.address) as connection:
            connection.sendall(data)

    def send_datagrams(self, *datagrams):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for datagram in datagrams:
                sender.sendto(datagram, self.address)

    def logger(self, *options):
        subprocess.run(["logger", "-n", "127.0.0.1", "-P", str(self.address[1]), "-p", "local4.err", "-t", "shop",
                        *options], check=True)

    def test_logger_is_understood_in_both_formats_and_framings(self):
        cases = [(form, *framing) for form in ("--rfc3164", "--rfc5424=notq") for framing in ((), ("--octet-count",))]
        for protocol in ("UDP", "TCP"):
            with self.subTest(protocol):
                self.setUp()
                self.listen(protocol)
                for number, options in enumerate(cases):
                    self.logger(f"--{protocol.lower()}", *options, f"größe {number}")
                    content, found = self.arrived(number + 1)[-1]
                    is_new = "--rfc3164" not in options
                    start = "<163>1 " if is_new else "<163>"
                    self.assertEqual(content.decode(), start + "{timestamp} {hostname} {body}".format(**found))
                    self.assertIn(found.pop("hostname"), socket.gethostname())
                    self.assertRegex(found.pop("timestamp"), r"^\d{4}-\S+$" if is_new else r"^\w{3} .\d [\d:]{8}$")
                    self.assertEqual(found, {
                        "priority": "163", "facility": "20", "severity": "3", **({"version": "1"} if is_new else {}),
                        "body": f"shop - - - größe {number}" if is_new else f"shop: größe {number}", "valid": "true",
                        "sender": "127.0.0.1", "protocol": protocol, "port": str(self.address[1]),
                        "mime.type": "text/plain"})
                self.stop()

    def test_the_structured_data_of_logger_is_understood(self):
        self.listen("TCP", then="ParseSyslog5424")
        self.logger("-T", "--octet-count", "--rfc5424", "--id=77", "--msgid", "PAY", "--sd-id", "order@1",
                    "--sd-param", r'item="6\" nail"', "two\nlines")
        ((_, found),) = self.arrived(1)
        self.assertLessEqual({"appName": "shop", "procid": "77", "messageid": "PAY", "body": "two\nlines",
                              "structuredData.order@1.item": '6" nail'}.items(), found.items())

    def test_each_message_of_a_connection_may_use_either_framing(self):
        self.listen("TCP")
        stream = (HEAD + b"a\n" + counted(HEAD + b"b\n<0>Feb 29 13:05:09 forged c") + counted(HEAD + b"d\n") + HEAD +
                  b"12 <e\r\n\n" + counted(HEAD + "é".encode()) + HEAD + b"last")
        expected = ["a", "b\n<0>Feb 29 13:05:09 forged c", "d", "12 <e", "é", "last"]
        self.send_stream(stream)
        self.assertEqual(self.bodies(6), expected)
        with socket.create_connection(self.address) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for byte in stream:
                connection.sendall(bytes([byte]))
        self.assertEqual(self.bodies(12), expected * 2)
        self.assertEqual(self.listed("invalid"), [])

    def test_a_message_that_cannot_be_parsed_goes_alone_to_invalid(self):
        self.listen("TCP", {"Receive Buffer Size": "100 B"})
        bad = [b"no \xff syslog", b"404 not found", HEAD + b"x" * 100]
        good = HEAD + b"good\n"
        self.send_stream(b"".join(good + it + b"\n" for it in bad) + good + b"90 " + HEAD + b"cut")
        self.assertEqual(self.bodies(4), ["good"] * 4)
        invalid = self.arrived(4, "invalid")
        self.assertEqual([content for content, _ in invalid], [*bad, HEAD + b"cut"])
        for _, found in invalid:
            self.assertEqual(found, {"valid": "false", "sender": "127.0.0.1", "protocol": "TCP",
                                     "port": str(self.address[1]), "mime.type": "text/plain"})

    def test_a_counted_message_without_a_priority_leaves_the_next_ones_whole(self):
        self.listen("TCP")
        self.send_stream(b"".join(map(counted, (HEAD + b"a", b"no syslog", b"nor this", HEAD + b"b"))))
        self.assertEqual(self.bodies(2), ["a", "b"])
        self.assertEqual([content for content, _ in self.arrived(2, "invalid")], [b"no syslog", b"nor this"])

    def test_a_datagram_keeps_a_number_that_is_not_its_count(self):
        self.listen("UDP")
        self.send_datagrams(b"404 " + HEAD + b"a", b"0 ")
        self.assertEqual([content for content, _ in self.arrived(2, "invalid")], [b"404 " + HEAD + b"a", b"0 "])

    def test_it_is_a_dead_letter_with_a_reason_if_invalid_is_not_connected(self):
        for protocol, place in (("UDP", "a datagram"), ("TCP", "the text at byte 27 of a connection")):
            self.setUp()
            self.listen(protocol, kept=["success"])
            messages = (HEAD + b"a\n", b"<13>yesterday \xff", HEAD + b"b\n")
            if protocol == "UDP":
                self.send_datagrams(*messages)
            else:
                self.send_stream(b"".join(it.rstrip(b"\n") + b"\n" for it in messages))
            self.assertEqual(self.bodies(2), ["a", "b"])
            ((content, reason),) = self.dead_letters(1)
            self.assertRegex(reason, place + r" from 127.0.0.1:\d+ is no syslog message: expected a timestamp")
            self.assertEqual(content, messages[1])
            self.stop()

    def test_attributes_are_decoded_and_the_content_is_not(self):
        self.listen("UDP", {"Character Set": "ISO-8859-1"})
        self.send_datagrams(HEAD + b"gr\xf6\xdfe\n")
        ((content, found),) = self.arrived(1)
        self.assertEqual((content, found["body"]), (HEAD + b"gr\xf6\xdfe\n", "größe"))

    def test_messages_that_are_not_parsed_are_joined(self):
        self.listen("TCP", {"Parse Messages": False, "Max Batch Size": 3})
        lines = [HEAD + b"%d" % number for number in range(6)] + [b"no syslog"]
        self.send_stream(b"".join(counted(it) if it.endswith(b"2") else it + b"\n" for it in lines))
        eventually(lambda: any(content.endswith(lines[-1]) for content, _ in self.waiting("success")))
        batches = self.waiting("success")
        self.assertEqual(b"\n".join(content for content, _ in batches), b"\n".join(lines))
        self.assertEqual(max(content.count(b"\n") for content, _ in batches), 2)
        self.assertEqual(sorted(batches[0][1]), ["mime.type", "port", "protocol", "sender"])

    def test_keep_alive_gets_a_warning_over_udp(self):
        for protocol in ("UDP", "TCP"):
            self.file.write_text(json.dumps({"processors": {"listen": {
                "type": "ListenSyslog", "terminate": ["success"],
                "properties": {"Protocol": protocol, "Port": 0, "Socket Keep Alive": True}}}}))
            said = self.sluice("validate", "flow.json", status=None)
            self.assertEqual('"Socket Keep Alive": it has no effect over UDP' in said, protocol == "UDP", said)

    def test_tls_needs_a_trusted_certificate(self):
        keys = self.enterContext(Certificates())
        self.listen("TCP", {"SSL Context Service": "tls"}, services={"tls": keys.service("server")})

        def send_as(name):
            context = keys.context(ssl.PROTOCOL_TLS_CLIENT, name)
            secure = self.enterContext(context.wrap_socket(self.connect(), server_hostname="localhost"))
            secure.sendall(counted(HEAD + name.encode()) + HEAD + name.encode() + b"\n")
            return secure

        with suppress(ssl.SSLError, ConnectionError):
            self.assertEqual(send_as("stranger").recv(1), b"")
        send_as("client")
        self.assertEqual(self.bodies(2), ["client"] * 2)

    def test_each_of_many_messages_keeps_its_own_attributes_and_a_password_is_masked_in_provenance(self):
        count = 30_000
        self.start({"processors": {
            "listen": {"type": "ListenSyslog", "properties": {"Protocol": "TCP", "TCP Port": 0}},
            "print": {"type": "ReplaceText", "properties": {
                "Replacement Strategy": "Always Replace", "Evaluation Mode": "Entire text",
                "Replacement Value": "<${syslog.priority}>${syslog.timestamp} ${syslog.hostname} ${syslog.body}\n"}},
            "merge": {"type": "MergeContent", "terminate": ["original"], "properties": {
                "Minimum Number of Entries": count, "Maximum Number of Entries": count}},
            "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            "connections": [{"from": "listen", "on": "success", "to": "print"},
                            {"from": "print", "on": "success", "to": "merge"},
                            {"from": "merge", "on": "merged", "to": "write"}]})
        self.address = ("127.0.0.1", self.listening_port())
        lines = [f"<{number % 192}>Feb 29 13:05:{number % 60:02} web{number} n={number} {'ab' * (number % 200)} "
                 f"password=hidden-{number}\n" for number in range(count)]
        self.send_stream("".join(lines).encode())
        (text,) = eventually(self.written, 120).values()
        self.assertTrue(text == "".join(lines))
        events = self.ask("searchEvents", attr="syslog.hostname=web20000", processor="listen").text
        self.assertIn("n=20000  password=********", events)
        self.assertIn("tcp://127.0.0.1", events)


if __name__ == "__main__":
    unittest.main()
