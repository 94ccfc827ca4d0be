"""The URLs of MySQL's and MariaDB's connectors, TLS, and what a login may reveal."""

import contextlib
import socket
import struct
import subprocess
import threading

from database_servers import DATABASE
from private_server import PASSWORD, USER, free_port
from driver_flows import QUERY, MariaDBTest, lines, put
from running import eventually

CIPHER = "SELECT VARIABLE_VALUE <> '' AS tls FROM information_schema.SESSION_STATUS WHERE VARIABLE_NAME = 'Ssl_cipher'"


class Urls(MariaDBTest):
    def test_parameters_reach_the_session(self):
        self.assert_rows("SELECT @a AS a, @@wait_timeout AS wait, @@tx_isolation AS level, @@collation_connection AS c",
                         [{"a": "x;y", "wait": "99", "level": "READ-COMMITTED", "c": "utf8mb4_bin"}],
                         "?sessionVariables=@a='x;y';wait_timeout=99&transactionIsolation=READ_COMMITTED"
                         "&connectionCollation=utf8mb4_bin&useCompression=true&connectionTimeZone=SERVER"
                         "&rewriteBatchedStatements=true&characterEncoding=latin1")

    def test_several_statements_need_allow_multi_queries(self):
        self.run_cases(QUERY, [("DO 1; SELECT 2 AS n", "failure", {})])
        self.assert_rows("DO 1; SELECT 2 AS n", [{"n": 2}], "?allowMultiQueries=true")

    def test_a_database_is_created_if_asked(self):
        self.database.sql(f"GRANT ALL ON fresh.* TO {USER}@'127.0.0.1'")
        url = f"jdbc:mysql://localhost:{self.database.port}/fresh"
        self.assertIn("Unknown database", self.outage(url))
        self.assert_rows("SELECT DATABASE() AS name", [{"name": "fresh"}], url + "?createDatabaseIfNotExist=true")

    def test_the_next_host_is_tried_and_mysql_only_reads_there(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            hosts = ",".join(f"127.0.0.1:{it}" for it in (free_port(), silent.getsockname()[1], self.database.port))
            for kind, read_only in (("mariadb:sequential", 0), ("mysql:loadbalance", 0), ("mysql", 1)):
                self.assert_rows("SELECT @@tx_read_only + 0 AS n", [{"n": read_only}],
                                 f"jdbc:{kind}://{hosts}/{DATABASE}?connectTimeout=500")

    def test_validate_refuses_what_cannot_be_done_and_warns_of_what_is_unknown(self):
        for parameter in ("socketFactory=com.example.Tunnel", "sslMode=verify", "connectTimeout=soon"):
            self.assertIn(parameter.split("=")[0], self.validate("?" + parameter, 2))
        self.assertIn("keytool", self.validate("?trustStore=a.jks&trustStoreType=JKS", 2))
        self.assertIn("useSLL", self.validate("?useSLL=true"))

    def test_tls_is_optional_only_if_the_url_does_not_ask_for_it(self):
        self.assert_rows(CIPHER, [{"tls": 0}], self.database.url().replace("mariadb", "mysql"))
        self.assertIn("does not offer it", self.outage("?useSSL=true"))


class Logins(MariaDBTest):
    """Against a mock of MySQL 8 that offers no TLS."""

    def received(self, parameters, *replies):
        """The packets that the client sends, each of which gets the next reply, and the reason for the outage."""
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        packets = []
        capabilities = 0x1 | 0x8 | 0x200 | 0x8000 | 0x80000 | 0x200000
        greeting = struct.pack("<B7sI9sHBHHB10x13s", 10, b"8.0.40", 1, b"12345678", capabilities & 0xffff, 45, 2,
                               capabilities >> 16, 21, b"123456789012") + b"caching_sha2_password\0"

        def serve():
            with listener.accept()[0] as client, client.makefile("rb") as source, contextlib.suppress(OSError):
                for number, reply in enumerate((greeting, *replies)):
                    client.sendall(struct.pack("<I", len(reply) | 2 * number << 24) + reply)
                    if header := source.read(4):
                        packets.append(source.read(int.from_bytes(header[:3], "little")))

        server = threading.Thread(target=serve, daemon=True)
        server.start()
        port = listener.getsockname()[1]
        reason = self.outage(f"jdbc:mysql://127.0.0.1:{port}/{DATABASE}?connectTimeout=2000&{parameters}")
        eventually(lambda: not server.is_alive())
        return packets, reason + self.log.read_text()

    def test_nothing_is_sent_if_tls_is_required_but_not_verified(self):
        packets, reason = self.received("sslMode=REQUIRED")
        self.assertEqual(packets, [])
        self.assertIn("does not offer it", reason)

    def test_the_key_of_the_server_is_asked_for_only_if_the_url_allows_it(self):
        full_login = b"\x01\x04"
        for parameters in ("useSSL=false", "sslMode=PREFERRED"):
            packets, reason = self.received(parameters, full_login)
            self.assertEqual(packets[1:], [])
            self.assertIn("allowPublicKeyRetrieval", reason)
        self.assertEqual(self.received("allowPublicKeyRetrieval=true", full_login)[0][1:], [b"\x02"])

    def test_the_password_is_not_sent_as_clear_text(self):
        packets, reason = self.received("", b"\xfemysql_clear_password\0")
        self.assertNotIn(PASSWORD.encode(), b"".join(packets))
        self.assertIn("restrictedAuth", reason)


class Tls(MariaDBTest):
    """The server's certificate is for the address 127.0.0.1, and not for the name localhost."""

    @classmethod
    def setUpClass(cls):
        cls.database = cls.kind()
        cls.keys = cls.database.directory
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {0}.key -out {0}.crt -subj /CN={0}"
        signed = new + " -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
        for command in (new.format("ca"), new.format("stranger"), signed.format("holder"),
                        signed.format("server") + " -addext subjectAltName=IP:127.0.0.1",
                        "pkcs12 -export -nokeys -in ca.crt -passout pass:hidden-41 -out ca.p12",
                        "pkcs12 -export -in holder.crt -inkey holder.key -passout pass:hidden-41 -out holder.p12"):
            subprocess.run(["openssl", *command.split()], cwd=cls.keys, check=True, capture_output=True)
        cls.database.options += [f"--ssl-{option}={cls.keys}/{name}"
                                 for option, name in (("ca", "ca.crt"), ("cert", "server.crt"), ("key", "server.key"))]
        cls.enterClassContext(cls.database)

    def url(self, parameters, host="127.0.0.1"):
        return f"jdbc:mysql://{host}:{self.database.port}/{DATABASE}?" + parameters.replace("KEYS", str(self.keys))

    def test_what_connects(self):
        for parameters, host, tls in (
                ("", "localhost", 1), ("useSSL=false", "localhost", 0), ("sslMode=trust", "localhost", 1),
                ("useSSL=true&verifyServerCertificate=false", "localhost", 1),
                ("useSsl=true&trustServerCertificate=true", "localhost", 1),
                ("sslMode=verify-ca&serverSslCert=KEYS/ca.crt", "127.0.0.1", 1),
                ("sslMode=VERIFY_IDENTITY&trustCertificateKeyStoreUrl=file:KEYS/ca.p12"
                 "&trustCertificateKeyStorePassword=hidden-41", "127.0.0.1", 1)):
            with self.subTest(parameters):
                self.assert_rows(CIPHER, [{"tls": tls}], self.url(parameters, host))

    def test_what_does_not(self):
        (self.keys / "old.jks").write_bytes(b"\xfe\xed\xfe\xed\0\0\0\2")
        for parameters, host, reason in (
                ("useSSL=true", "127.0.0.1", "certificate"), ("sslMode=VERIFY_CA", "127.0.0.1", "certificate"),
                ("sslMode=verify-ca&serverSslCert=KEYS/stranger.crt", "127.0.0.1", "certificate"),
                ("useSSL=true&serverSslCert=KEYS/ca.crt", "localhost", "certificate"),
                ("trustStore=KEYS/old.jks", "127.0.0.1", "keytool")):
            with self.subTest(parameters):
                self.assertIn(reason, self.outage(self.url(parameters, host)))

    def test_a_client_certificate(self):
        self.database.sql(f"ALTER USER {USER}@'127.0.0.1' REQUIRE SUBJECT '/CN=holder'")
        self.addCleanup(self.database.sql, f"ALTER USER {USER}@'127.0.0.1' REQUIRE NONE")
        both = "".join((self.keys / f"holder.{it}").read_text() for it in ("crt", "key"))
        (self.keys / "holder.pem").write_text(both)
        self.assertIn("Access denied", self.outage(self.url("serverSslCert=KEYS/ca.crt")))
        for store in ("keyStore=KEYS/holder.pem", "keyStore=KEYS/holder.p12&keyStorePassword=hidden-41"):
            self.assert_rows(CIPHER, [{"tls": 1}], self.url("serverSslCert=KEYS/ca.crt&" + store))

    def test_a_value_larger_than_the_buffers_of_the_socket_and_a_timeout(self):
        self.table("t", "v LONGTEXT")
        self.run_cases(put(), [(lines([{"v": "x" * 12_000_000}]), "success", {})], self.url("sslMode=REQUIRED"))
        self.assertEqual(self.database.sql("SELECT LENGTH(v) FROM t"), [["12000000"]])
        self.assertIn("socketTimeout", self.outage(self.url("sslMode=REQUIRED&socketTimeout=300"), "SELECT SLEEP(600)"))
