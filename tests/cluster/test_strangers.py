"""Only a node with a certificate of the cluster takes part."""

import random
import socket
import ssl
import struct

from loopback.cluster import Cluster

from clustered import SLUICE, JobTest

ZNODES = ("roster", "term", "primary", "flow", "state", "cards", "cards/1", "live", "live/1", "testaments")


def is_dropped(connection):
    """Reads to the end. A connection that is kept open raises TimeoutError."""
    try:
        while connection.recv(4096):
            pass
    except (ConnectionError, ssl.SSLError):
        pass
    return True


def sized(data):
    return struct.pack(">i", len(data)) + data


class ZooKeeperClient:
    """Enough of the protocol to ask with no credentials. A call gives the error's number, or 0, and the answer."""

    NO_AUTH = -102

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._exchange(struct.pack(">iqiq", 0, 0, 30_000, 0) + sized(bytes(16)))

    def _exchange(self, request):
        self._stream.write(sized(request))
        self._stream.flush()
        return self._stream.read(*struct.unpack(">i", self._stream.read(4)))

    def _call(self, operation, path, rest):
        answer = self._exchange(struct.pack(">ii", 1, operation) + sized(path.encode()) + rest)
        return struct.unpack_from(">iqi", answer)[2], answer[16:]

    def children(self, path):
        error, answer = self._call(8, path, b"\0")
        found, answer = [], answer[4:]
        while answer:
            end = 4 + struct.unpack_from(">i", answer)[0]
            found.append(f"{path.rstrip('/')}/{answer[4:end].decode()}")
            answer = answer[end:]
        return error, found

    def read(self, path):
        return self._call(4, path, b"\0")

    def write(self, path):
        return self._call(5, path, sized(b"x") + struct.pack(">i", -1))

    def create_below(self, path):
        open_to_all = struct.pack(">ii", 1, 31) + sized(b"world") + sized(b"anyone")
        return self._call(1, f"{path}/stranger", sized(b"") + open_to_all + struct.pack(">i", 0))


class Strangers(JobTest):
    def connect(self, port):
        return self.enterContext(socket.create_connection(("127.0.0.1", port), self.cluster.patience_seconds))

    def foreign_cluster(self):
        """Of the same name, on the same ZooKeeper, with an authority of its own."""
        (self.root / "foreign").mkdir()
        return Cluster(self.owner, SLUICE, self.root / "foreign", self.zookeeper.port, self.cluster.name)

    def answer_over_tls(self, port, *identity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        if identity:
            context.load_cert_chain(*identity)
        try:
            with context.wrap_socket(self.connect(port)) as connection:
                connection.sendall(b"hello")
                return connection.recv(4096)
        except (ConnectionError, ssl.SSLError):
            return b""

    def test_no_certificate_a_foreign_one_garbage_and_silence_are_dropped_while_the_job_goes_on(self):
        nodes = self.start(self.flow)
        foreign = self.foreign_cluster()
        foreign.run("cluster", "init", "a", "b", "c", "--certs", foreign.certificates)
        ports = [int(self.listed(it)["address"].split(":")[1]) for it in nodes]
        with self.feeding():
            silent = [self.connect(port) for port in ports for _ in range(10)]
            for port in ports:
                self.assertEqual(self.answer_over_tls(port), b"")
                for name in "abc":
                    identity = (foreign.certificates / f"{name}.{ending}" for ending in ("pem", "key"))
                    self.assertEqual(self.answer_over_tls(port, *identity), b"")
                for garbage in (random.Random(0).randbytes(3000), b"GET / HTTP/1.1\r\n\r\n", b"\x16\x03\x01\xff\xff"):
                    connection = self.connect(port)
                    connection.sendall(garbage)
                    self.assertTrue(is_dropped(connection))
            self.await_progress()
            nodes[1].kill()
            self.cluster.start(nodes[1])
            self.await_progress()
        self.assertTrue(all(map(is_dropped, silent)))
        self.cluster.await_whole()
        self.finish()

    def test_a_node_of_another_authority_cannot_join(self):
        self.start(self.flow)
        stranger = self.foreign_cluster().add("d", self.flow)
        stranger.start()
        self.assertEqual(stranger.wait(), 2)
        self.assertEqual([it["name"] for it in self.cluster.status()["nodes"]], ["a", "b", "c"])
        self.drop()
        self.finish()

    def test_a_revoked_node_is_shut_out_until_it_has_a_new_certificate(self):
        primary, revoked, _ = self.start(self.flow)
        self.await_reports(self.drop())
        self.cluster.await_rest()
        # Whether it ends or lingers, the others must do without it.
        self.cluster.nodes.remove(revoked)
        self.cluster.order("revoke", revoked.name)
        self.await_absence(revoked)
        self.await_reports(self.drop())
        revoked.kill()
        revoked.start()
        self.assertEqual(revoked.wait(), 2)
        self.assertIn("revoked", (revoked.directory / "log").read_text())

        self.cluster.run("cluster", "renew", revoked.name, "--certs", self.cluster.certificates)
        self.cluster.nodes.append(revoked)
        self.cluster.start(revoked)
        self.await_reports(self.drop())
        self.assertGreater(revoked.taken("route"), 0)
        self.finish()

    def test_the_znodes_are_closed_to_other_clients(self):
        self.start(self.flow)
        client = ZooKeeperClient(self.connect(self.zookeeper.port))
        ours = [it for it in client.children("/")[1] if it != "/zookeeper"]
        self.assertEqual(ours, ["/test"])
        # Each znode has rights of its own, and a stranger may know its name.
        for path in ["/test", *(f"/test/{it}" for it in ZNODES)]:
            for attempt in (client.children, client.read, client.write, client.create_below):
                self.assertEqual(attempt(path)[0], client.NO_AUTH, f"{attempt.__name__} {path}")
