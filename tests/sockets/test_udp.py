"""ListenUDP and PutUDP."""

import json
import re
import socket
import struct

from running import eventually
from socket_flows import SocketTest, numbered, terminated

SO_TIMESTAMP = 29


class UdpTest(SocketTest):
    def udp_socket(self, port=0):
        made = self.enterContext(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        made.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        made.bind(("127.0.0.1", port))
        made.settimeout(60)
        return made


class Listening(UdpTest):
    def test_each_datagram_is_a_flowfile_and_none_is_truncated(self):
        self.listen("ListenUDP", {"Receive Buffer Size": "100 B"})
        sender = self.udp_socket()
        for datagram in (b"one\ntwo\n", b"", b"y" * 65507, b"x" * 100):
            sender.sendto(datagram, self.address)
        held = self.held(2)
        self.assertEqual([content for content, _ in held], [b"one\ntwo\n", b"x" * 100])
        self.assertEqual((held[0][1]["udp.sender"], held[0][1]["udp.port"]), ("/127.0.0.1", str(self.address[1])))
        ((content, reason),) = self.dead_letters(1)
        self.assertEqual(content, b"y" * 65507)
        self.assertIn(f"a datagram from 127.0.0.1:{sender.getsockname()[1]} is longer", reason)
        eventually(lambda: f"udp://127.0.0.1:{self.address[1]}" in self.ask("searchEvents").text)

    def test_only_the_sending_host_is_heard(self):
        chosen = self.udp_socket()
        self.listen("ListenUDP", {"Sending Host": "localhost", "Sending Host Port": chosen.getsockname()[1]})
        self.udp_socket().sendto(b"other", self.address)
        chosen.sendto(b"chosen", self.address)
        self.assertEqual([content for content, _ in self.held(1)], [b"chosen"])

    def test_a_batch_joins_the_datagrams_of_one_host(self):
        self.listen("ListenUDP", {"Max Batch Size": 10, "Batching Message Delimiter": "|"})
        senders = [self.udp_socket(), self.udp_socket()]
        for number in range(100):
            senders[number % 2].sendto(b"%d" % number, self.address)
        held = eventually(lambda: (found := self.held(10))[-1][0].endswith(b"99") and found)
        batches = [content.split(b"|") for content, _ in held]
        self.assertEqual(sum(batches, []), [b"%d" % number for number in range(100)])
        self.assertEqual(max(map(len, batches)), 10)

    def test_each_datagram_is_kept_through_a_stop_or_counted_as_dropped(self):
        self.listen("ListenUDP", {"Max Size of Message Queue": 50, "Max Size of Socket Buffer": "64 KB"},
                    queue={"max_count": 10})
        sender = self.udp_socket()
        for datagram in numbered(range(5000), 200):
            sender.sendto(datagram, self.address)
        eventually(lambda: "datagrams were dropped" in self.log.read_text())
        counted = self.processor("listen")["dropped_messages"]
        self.stop()
        dropped = [int(it) for it in re.findall(r"(\d+) datagrams were dropped", self.log.read_text())]
        self.assertTrue(0 < counted <= sum(dropped))
        self.assertLessEqual(len(dropped), 3)
        self.start(None)
        self.assertGreater(self.queued("listen -> next"), 50)
        self.assertEqual(self.queued("listen -> next") + sum(dropped), 5000)

    def test_a_port_in_use_is_an_outage(self):
        self.start(self.listener_flow("ListenUDP", {"Port": self.udp_socket().getsockname()[1]}))
        self.await_reason("Address already in use")

    def test_validate_refuses_what_cannot_work(self):
        for properties, words in (({"Port": 65536}, "a port is a number from 0 to 65535"),
                                  ({"Sending Host": "localhost"}, "set both Sending Host and Sending Host Port"),
                                  ({"Receive Buffer Size": "1 GB"}, "at most 256 MB"),
                                  ({"Character Set": "none"}, "none")):
            self.file.write_text(json.dumps(self.listener_flow("ListenUDP", properties)))
            self.assertIn(words, self.sluice("validate", "flow.json", status=None))


class Sending(UdpTest):
    def send_lines(self, port, lines, properties=None):
        self.drop("lines", terminated(lines).decode())
        self.start({"processors": {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                                   "split": {"type": "SplitText", "terminate": ["original"],
                                             "properties": {"Line Split Count": 1}},
                                   "send": {"type": "PutUDP", "terminate": ["success"],
                                            "properties": {"Hostname": "127.0.0.1", "Port": port,
                                                           **(properties or {})}}},
                    "connections": [{"from": "read", "on": "success", "to": "split"},
                                    {"from": "split", "on": "splits", "to": "send"}]})

    def test_each_flowfile_is_a_datagram_and_one_that_is_too_large_fails_alone(self):
        receiver = self.udp_socket()
        lines = [*numbered(range(20)), b"x" * 65507, *numbered(range(20, 40))]
        self.send_lines(receiver.getsockname()[1], [*lines[:10], b"y" * 65508, *lines[10:]])
        self.assertEqual([receiver.recv(70_000) for _ in lines], lines)
        self.assertIn("has 65508 bytes, and a datagram holds at most 65507", self.dead_letters(1)[0][1])

    def test_a_closed_port_is_an_outage_and_is_tried_with_one_datagram(self):
        # A socket that is connected elsewhere keeps the port from other programs, and takes nothing from Sluice.
        placeholder = self.udp_socket()
        placeholder.connect(self.udp_socket().getsockname())
        port = placeholder.getsockname()[1]
        lines = numbered(range(50))
        self.send_lines(port, lines, {"Idle Connection Expiration": "1 ms"})
        self.await_reason(f"cannot send datagrams to 127.0.0.1:{port}: Connection refused")
        placeholder.close()
        receiver = self.udp_socket(port)
        received = [receiver.recvmsg(100, 100) for _ in lines]
        self.assertEqual([it[0] for it in received], lines)
        first, second = (struct.unpack("ll", it[1][0][2]) for it in received[:2])
        self.assertGreater(second[0] - first[0] + (second[1] - first[1]) / 1e6, 0.2)
        eventually(lambda: self.health()["healthy"])
