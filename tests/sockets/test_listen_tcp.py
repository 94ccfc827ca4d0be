"""ListenTCP. The kit's rules for sources do not apply: they need acknowledgements, and runs with --once."""

import json
import os
import resource
import socket
import ssl
import struct
import threading
import time
from contextlib import suppress

from private_server import free_port
from running import eventually
from socket_flows import SocketTest, numbered, terminated
from socket_peers import Certificates, Collector


class Framing(SocketTest):
    def test_each_message_is_a_flowfile_however_the_stream_is_cut(self):
        self.listen("ListenTCP", {"Batching Message Delimiter": "\\r\\n", "Local Network Interface": "lo"})
        client = self.connect()
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in b"one\r\n\r\nt\rw\no\r\n\xff\x00\r\nlast":
            client.send(bytes([byte]))
            time.sleep(0.003)
        client.close()
        held = self.held(4)
        self.assertEqual([content for content, _ in held], [b"one", b"t\rw\no", b"\xff\x00", b"last"])
        self.assertEqual([{name: value for name, value in it.items() if "." in name} for _, it in held[2:]],
                         [{"tcp.sender": "127.0.0.1", "tcp.port": str(self.address[1]), **more}
                          for more in ({}, {"tcp.unterminated": "true"})])
        eventually(lambda: f"tcp://127.0.0.1:{self.address[1]}" in self.ask("searchEvents").text)

    def test_a_message_that_is_too_long_or_cut_off_fails_alone_with_its_bytes(self):
        self.listen("ListenTCP", {"Receive Buffer Size": "10 B"})
        huge = os.urandom(5_000_000).hex().encode()
        client = self.connect()
        client.sendall(terminated([b"0123456789", b"0123456789a", b"next", huge, b"after"]) + b"half")
        self.assertEqual([content for content, _ in self.held(3)], [b"0123456789", b"next", b"after"])
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        first, *parts, last = self.dead_letters(5)
        self.assertEqual(first[0], b"0123456789a")
        self.assertRegex(first[1], r"at byte 11 of the connection from 127\.0\.0\.1:\d+ is longer than the Receive Buf")
        self.assertTrue(b"".join(content for content, _ in parts) == huge)
        self.assertEqual(last[0], b"half")
        self.assertIn("the connection ended within it", last[1])

    def test_batches_hold_the_messages_in_order_and_none_that_failed(self):
        self.listen("ListenTCP", {"Max Batch Size": 3, "Receive Buffer Size": "5 B"})
        self.connect().sendall(b"a\nb\nc\nd\ntoo long\ne\n\nf\n")
        self.assertEqual([content for content, _ in self.held(3)], [b"a\nb\nc", b"d", b"e\nf"])
        self.assertEqual([content for content, _ in self.dead_letters(1)], [b"too long"])


class Connections(SocketTest):
    def test_under_back_pressure_senders_wait_and_nothing_is_lost(self):
        collector = self.enterContext(Collector())
        properties = {"Max Size of Socket Buffer": "64 KB", "Idle Connection Timeout": "2 sec"}
        flow = self.listener_flow("ListenTCP", properties, collector, {"max_count": 100})
        flow["processors"]["next"]["disabled"] = True
        self.start(flow)
        self.address = ("127.0.0.1", self.listening_port())
        lines = numbered(range(10_000), 2000)
        sender = threading.Thread(target=self.connect().sendall, args=(terminated(lines),))
        sender.start()
        eventually(lambda: self.queued("listen -> next") >= 100)
        sender.join(2.5)
        self.assertTrue(sender.is_alive())
        self.assertEqual(self.queued("listen -> next"), 100)
        self.get("start", processor="next")
        eventually(lambda: collector.size() >= len(terminated(lines)), 120)
        sender.join()
        self.assertTrue(collector.lines() == lines)

    def test_memory_is_bounded_while_many_connections_are_within_a_message(self):
        collector = self.enterContext(Collector())
        self.listen("ListenTCP", {"Receive Buffer Size": "2 MB", "Max Size of Socket Buffer": "64 KB"}, collector)
        before = self.anonymous_bytes()
        count = min(120, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 8)
        lines = [b"%d " % number * 400_000 for number in range(100, 100 + count)]
        clients = [self.connect() for _ in lines]
        for client, line in zip(clients, lines):
            client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
            client.sendall(line)
        self.assertLessEqual(self.anonymous_bytes(), before + 100e6)
        for client in clients:
            client.sendall(b"\n")
        eventually(lambda: collector.size() >= sum(map(len, lines)) + count, 120)
        self.assertTrue(sorted(collector.lines()) == lines)

    def test_an_idle_connection_is_closed(self):
        self.listen("ListenTCP", {"Idle Connection Timeout": "2 sec"})
        client = self.connect()
        client.sendall(b"whole\nhalf")
        self.assertEqual(client.recv(1), b"")
        self.assertEqual([content for content, _ in self.held(1) + self.dead_letters(1)], [b"whole", b"half"])

    def test_a_port_in_use_is_an_outage_until_it_is_free(self):
        with socket.create_server(("127.0.0.1", 0)) as other:
            self.address = other.getsockname()
            self.start(self.listener_flow("ListenTCP", {"Port": self.address[1]}))
            self.await_reason(f"cannot listen on tcp://127.0.0.1:{self.address[1]}: Address already in use")
        self.listening_port()
        self.connect().sendall(b"late\n")
        self.assertEqual(self.held(1)[0][0], b"late")
        eventually(lambda: self.health()["healthy"])

    def test_it_listens_on_ipv6(self):
        try:
            socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        except OSError:
            self.skipTest("there is no IPv6 loopback")
        self.start(self.listener_flow("ListenTCP", {"Local Network Interface": "::1"}))
        self.address = ("::1", self.listening_port())
        self.connect().sendall(b"six\n")
        self.assertEqual([(content, it["tcp.sender"]) for content, it in self.held(1)], [(b"six", "::1")])
        eventually(lambda: f"tcp://[::1]:{self.address[1]}" in self.ask("searchEvents").text)

    def test_connections_beyond_the_limit_wait_and_are_read_at_a_stop(self):
        flow = self.listener_flow("ListenTCP")
        flow["processors"]["listen"]["disabled"] = True
        self.start(flow)
        resource.prlimit(self.process.pid, resource.RLIMIT_NOFILE, (100, 100))
        self.get("start", processor="listen")
        self.address = ("127.0.0.1", self.listening_port())
        clients = [self.connect() for _ in range(140)]
        for client in clients:
            client.sendall(b"hello\n")
        eventually(lambda: "new connections must wait: it has 25" in self.log.read_text())
        eventually(lambda: self.queued("listen -> next") == 25)
        clients[0].close()
        eventually(lambda: self.queued("listen -> next") == 26)
        self.stop()
        self.start(None)
        self.assertEqual(self.queued("listen -> next"), 140)

    def test_validate_warns_of_what_has_no_effect(self):
        def warned_of(kind, properties):
            self.file.write_text(json.dumps(self.listener_flow(kind, properties)))
            lines = self.sluice("validate", "flow.json", status=None).splitlines()
            return [name for line in lines if "has no effect" in line for name in properties if name in line]

        for kind, properties in (
                ("ListenTCP", {"Max Number of Worker Threads": 8, "Pool Receive Buffers": False,
                               "Max Size of Message Queue": 5, "Client Auth": "REQUIRED"}),
                ("ListenSyslog", {"Max Number of TCP Connections": 8, "Idle Connection Timeout": "1 sec"})):
            self.assertCountEqual(warned_of(kind, properties), properties)
        self.assertEqual(warned_of("ListenUDP", {"Max Size of Message Queue": 5}), [])

    def test_an_unknown_interface_is_an_outage(self):
        self.start(self.listener_flow("ListenTCP", {"Local Network Interface": "nowhere0"}))
        self.await_reason("has an address here; set Local Network Interface")

    def test_nothing_is_lost_while_the_disk_budget_is_used_up(self):
        collector = self.enterContext(Collector())
        flow = self.listener_flow("ListenTCP", {}, collector, {"max_count": 1_000_000}, settings={"disk": "16 MB"})
        flow["processors"]["next"]["disabled"] = True
        self.start(flow)
        self.address = ("127.0.0.1", self.listening_port())
        lines = [os.urandom(1000).hex().encode() for _ in range(25_000)]
        sender = threading.Thread(target=self.connect().sendall, args=(terminated(lines),))
        sender.start()
        eventually(lambda: self.queued("listen -> next") > 0)
        sender.join(1)
        self.assertLess(self.queued("listen -> next"), len(lines))
        self.get("start", processor="next")
        eventually(lambda: collector.size() >= len(terminated(lines)), 120)
        sender.join()
        self.assertTrue(collector.lines() == lines)

    def test_what_was_read_is_kept_while_its_content_cannot_be_written(self):
        collector = self.enterContext(Collector())
        self.listen("ListenTCP", {}, collector)
        # Content files grow to 2 MB, and nothing else grows as large with so few flowfiles.
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))
        lines = [os.urandom(30_000).hex().encode() for _ in range(100)]
        self.connect().sendall(terminated(lines))
        eventually(lambda: collector.size() >= len(terminated(lines)), 120)
        self.assertTrue(collector.lines() == lines)
        self.assertIn("listen: cannot work", self.log.read_text())


class Stopping(SocketTest):
    def send_into_a_full_queue(self):
        """Leaves input in the listener's memory, in the kernel's buffers, and in connections that are not accepted."""
        first = self.connect()
        first.sendall(terminated(numbered(range(100))))
        eventually(lambda: self.queued("listen -> next") >= 10)
        first.sendall(terminated(numbered(range(100, 200))) + b"half")
        self.connect().sendall(terminated(numbered(range(200, 300))))

    def assert_all_is_kept(self):
        eventually(lambda: self.queued("listen -> next") == 300)
        self.assertEqual([content for content, _ in self.dead_letters(1)], [b"half"])

    def test_a_stop_commits_what_was_received(self):
        self.listen("ListenTCP", queue={"max_count": 10})
        self.send_into_a_full_queue()
        self.stop()
        self.assertEqual(self.process.returncode, 0)
        self.start(None)
        self.assert_all_is_kept()

    def test_a_stop_writes_again_what_it_could_not_write_at_once(self):
        self.listen("ListenTCP", queue={"max_count": 1})
        for _ in range(60):
            self.connect().sendall(os.urandom(25_000).hex().encode() + b"\n")
        eventually(lambda: self.queued("listen -> next") == 1)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))
        self.stop()
        self.assertNotIn("did not stop cleanly", self.log.read_text())
        self.start(None)
        self.assertEqual(self.queued("listen -> next"), 60)

    def test_a_reload_commits_what_was_received(self):
        properties = {"Port": free_port()}
        self.listen("ListenTCP", properties, queue={"max_count": 10})
        self.send_into_a_full_queue()
        self.file.write_text(json.dumps(self.listener_flow("ListenTCP", {**properties, "Receive Buffer Size": "1 KB"})))
        self.ask("reloadFlow")
        self.listening_port(times=2)
        self.assert_all_is_kept()
        self.connect().sendall(b"more\n")
        eventually(lambda: self.queued("listen -> next") == 301)

    def test_a_stopped_processor_frees_its_port_and_listens_again_when_started(self):
        self.listen("ListenTCP", {"Port": free_port()})
        client = self.connect()
        client.sendall(b"before\n")
        self.get("stop", processor="listen")
        self.assertEqual(client.recv(1), b"")
        self.assertRaises(ConnectionRefusedError, self.connect)
        self.get("start", processor="listen")
        self.listening_port(times=2)
        self.connect().sendall(b"after\n")
        self.assertEqual([content for content, _ in self.held(2)], [b"before", b"after"])

    def test_a_sender_that_never_pauses_does_not_hold_up_a_stop(self):
        flow = self.listener_flow("ListenTCP")
        flow["processors"]["next"]["disabled"] = False
        self.start(flow)
        self.address = ("127.0.0.1", self.listening_port())

        def flood(client):
            with suppress(OSError):
                while True:
                    client.sendall(terminated(numbered(range(100), 100)))
                    time.sleep(0.005)

        sender = threading.Thread(target=flood, args=(self.connect(),))
        sender.start()
        eventually(lambda: self.processor("listen")["sent"].get("success", {}).get("count"))
        self.stop()
        self.assertEqual(self.process.returncode, 0)
        sender.join()


class Tls(SocketTest):
    @classmethod
    def setUpClass(cls):
        cls.certificates = cls.enterClassContext(Certificates())

    def listen_with_tls(self, properties=None, collector=None):
        self.listen("ListenTCP", {"SSL Context Service": "tls", **(properties or {})}, collector,
                    services={"tls": self.certificates.service("server")})

    def connect_as(self, name):
        context = self.certificates.context(ssl.PROTOCOL_TLS_CLIENT, name)
        return self.enterContext(context.wrap_socket(self.connect(), server_hostname="localhost"))

    def test_only_clients_with_a_trusted_certificate_are_heard(self):
        self.listen_with_tls()
        for connect in (self.connect, lambda: self.connect_as(None), lambda: self.connect_as("stranger")):
            with suppress(OSError):
                client = connect()
                client.sendall(b"not to be heard\n")
                client.recv(1)
        self.connect_as("client").sendall(b"heard\n")
        ((content, attributes),) = self.held(1)
        self.assertEqual((content, *(attributes[f"client.certificate.{it}.dn"] for it in ("subject", "issuer"))),
                         (b"heard", "CN=client,O=Shop", "CN=authority,O=Tests\\, Inc."))
        self.assertEqual(self.log.read_text().count("failed: TLS failed"), 1)

    def test_a_stop_commits_what_was_received(self):
        self.listen("ListenTCP", {"SSL Context Service": "tls"}, queue={"max_count": 10},
                    services={"tls": self.certificates.service("server")})
        client = self.connect_as("client")
        client.sendall(terminated(numbered(range(100))))
        eventually(lambda: self.queued("listen -> next") >= 10)
        client.sendall(terminated(numbered(range(100, 300), 100)))
        self.stop()
        self.start(None)
        self.assertEqual(self.queued("listen -> next"), 300)

    def test_a_client_that_closes_without_reading_loses_nothing(self):
        collector = self.enterContext(Collector())
        self.listen_with_tls({"Client Auth": "WANT"}, collector)
        lines = numbered(range(20_000), 500)
        with self.connect_as(None) as client:
            client.sendall(terminated(lines)[:-1])
        eventually(lambda: collector.size() >= len(terminated(lines)), 60)
        self.assertTrue(collector.lines() == lines)
