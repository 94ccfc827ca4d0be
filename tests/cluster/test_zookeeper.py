"""How a node reaches ZooKeeper: through TLS, late, and while DNS fails. The names are those of faulty_dns.cpp."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from clustered import QUICK, SLUICE, ClusterTest, chain, reader, writer
from loopback.job import deliver
from loopback.system import reserve_port
from loopback.zookeeper import ZooKeeper

FAULTY_DNS = os.environ.get("FAULTY_DNS_LIBRARY", SLUICE.parent / "tests" / "libfaulty_dns.so")
PRELOADED = ["env", f"LD_PRELOAD={FAULTY_DNS}", "ASAN_OPTIONS=verify_asan_link_order=0"]
FLOW = {"settings": QUICK, "processors": {"read": {**reader("in"), "primary_only": True}, "write": writer()},
        "connections": chain("read", "write")}


class NamedZooKeeperTest(ClusterTest):
    def add_at(self, hosts, *options, name="a"):
        node = self.add(name, FLOW, *options)
        node.command[node.command.index("--cluster") + 1] = f"{hosts}/test"
        node.command[:0] = PRELOADED
        return node

    def status(self, *options):
        return subprocess.run([*PRELOADED, SLUICE, "cluster", "status", *options], capture_output=True, text=True,
                              cwd=self.root, timeout=60)

    def status_at(self, hosts, *options):
        return self.status("--cluster", f"{hosts}/test", "--certs", self.cluster.certificates, *options)

    def await_log(self, node, text):
        self.wait_for(f"'{text}' in the log", lambda: text in (node.directory / "log").read_text())

    def pass_a_file(self, node, name="x"):
        deliver(node.directory / "in" / name, name)
        self.wait_for("a file to pass the primary", (node.directory / "out" / name).exists)

    def check_that_the_session_outlasts_a_dns_fault(self, node):
        self.pass_a_file(node, "before")
        (node.directory / "dns-is-down").touch()
        time.sleep(4)  # more than twice the session's timeout
        self.pass_a_file(node, "during")


class PlainZooKeeper(NamedZooKeeperTest):
    def test_a_node_waits_for_a_zookeeper_that_is_late_and_can_be_stopped_meanwhile(self):
        self.zookeeper.kill()
        patient, impatient = self.add("a", FLOW), self.add("b", FLOW)
        for node in patient, impatient:
            node.start()
        for node in patient, impatient:
            self.await_log(node, "cannot join the cluster yet, and will keep trying: no answer from ZooKeeper")
        self.assertEqual(impatient.stop(), 0)
        self.zookeeper.start()
        self.pass_a_file(patient)

    def test_a_node_waits_for_dns_and_then_outlasts_its_faults(self):
        node = self.add_at(f"gone.test:1,zookeeper.test:{self.zookeeper.port}", "--private-network")
        (node.directory / "dns-is-down").touch()
        node.start()
        self.await_log(node, "cannot find ZooKeeper")
        (node.directory / "dns-is-down").unlink()
        self.check_that_the_session_outlasts_a_dns_fault(node)
        self.assertEqual(self.status("--data", node.data).returncode, 0)

    def test_a_name_lookup_that_hangs_holds_up_neither_another_link_nor_a_stop(self):
        hosts, port = f"127.0.0.1:{self.zookeeper.port}", reserve_port(self.owner)
        dialer = self.add_at(hosts)
        unreachable = self.add_at(hosts, "--node-address", "slow.test:1", name="b")
        named = self.add_at(hosts, "--node-listen", f"127.0.0.1:{port}", "--node-address", f"other.test:{port}",
                            name="c")
        self.cluster.start(dialer)
        unreachable.start()
        self.wait_for("the lookup to begin", (dialer.directory / "dns-is-asked").exists)
        named.start()
        self.await_log(dialer, "linked to node c")
        self.assertEqual(dialer.stop(), 0)

    def test_beyond_loopback_nothing_is_sent_in_clear_unless_the_network_is_called_private(self):
        self.add("a", FLOW)
        self.cluster.start()
        hosts = f"zookeeper.test:{self.zookeeper.port}"
        refused = self.status_at(hosts)
        self.assertEqual(refused.returncode, 2)
        self.assertRegex(refused.stderr, "over TLS.*secureClientPort.*--private-network")
        self.assertEqual(self.status_at(hosts, "--private-network").returncode, 0)


class SecureZooKeeper(NamedZooKeeperTest):
    def start_zookeeper(self):
        """It asks for a certificate of the cluster's authority, and has a name but no address in its own."""
        self.port, certs = reserve_port(self.owner), self.root / "certs"
        self.authority = certs / "zookeeper-ca.pem"
        subprocess.run([SLUICE, "cluster", "init", "first", "--certs", certs], check=True, capture_output=True)
        self.make_certificate("authority")
        self.make_certificate("server", "-CA", "authority.pem", "-CAkey", "authority.key",
                              "-addext", "subjectAltName=DNS:zookeeper.test,DNS:localhost")
        store = self.root / "store.pem"
        store.write_text((self.root / "server.key").read_text() + (self.root / "server.pem").read_text())
        shutil.copy(self.root / "authority.pem", self.authority)
        return ZooKeeper(self.owner, self.root / "zookeeper", {
            "secureClientPort": self.port, "secureClientPortAddress": "127.0.0.1",
            "serverCnxnFactory": "org.apache.zookeeper.server.NettyServerCnxnFactory",
            "ssl.keyStore.location": store, "ssl.trustStore.location": certs / "ca.pem"})

    def make_certificate(self, name, *options):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                        "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
                       cwd=self.root, check=True, capture_output=True)

    def test_nodes_work_through_tls_and_outlast_a_restart_and_a_dns_fault(self):
        node = self.add_at(f"gone.test:1,zookeeper.test:{self.port}")
        node.start()
        self.check_that_the_session_outlasts_a_dns_fault(node)
        (node.directory / "dns-is-down").unlink()
        self.zookeeper.kill()
        self.await_log(node, "over TLS")
        self.zookeeper.start()
        self.pass_a_file(node, "after")
        self.cluster.start(self.add_at(f"localhost:{self.port}", name="b"))
        self.assertEqual(len(json.loads(self.status("--json", "--data", node.data).stdout)["nodes"]), 2)
        self.assertEqual(node.stop(), 0)
        (self.cluster.certificates / "zookeeper.secret").write_text("0" * 64 + "\n")
        self.assertIn("refuses access", self.status("--data", node.data).stderr, "a certificate alone opens nothing")

    def test_the_name_and_the_authority_of_its_certificate_are_checked(self):
        self.assertIn("hostname mismatch", self.status_at(f"other.test:{self.port}").stderr)
        self.assertIn("IP address mismatch", self.status_at(f"127.0.0.1:{self.port}").stderr)
        self.authority.unlink()
        self.assertIn("its certificate is refused", self.status_at(f"zookeeper.test:{self.port}").stderr)

    def test_another_process_cannot_use_the_tunnel_of_a_node(self):
        node = self.add_at(f"zookeeper.test:{self.port}")
        node.start()
        self.pass_a_file(node)
        sockets = {os.readlink(it) for it in Path(f"/proc/{node.process.pid}/fd").iterdir() if it.is_socket()}
        rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        ports = {int(row[1].split(":")[1], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets}
        ports -= {node.api_port, int(node.get("cluster")["nodes"][0]["address"].split(":")[1])}
        self.assertEqual(len(ports), 1)
        with socket.create_connection(("127.0.0.1", ports.pop()), timeout=30) as connection:
            self.assertEqual(connection.recv(1), b"")
