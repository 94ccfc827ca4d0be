"""pgjdbc's URLs, and TLS."""

import json
import os
import shutil
import socket
import subprocess
from unittest import mock

from database_servers import DATABASE
from private_server import PASSWORD, USER, free_port
from driver_flows import QUERY, PostgreSQLTest


class Urls(PostgreSQLTest):
    def validate(self, parameters, status):
        self.file.write_text(json.dumps(self.fed_by_files(QUERY, parameters)))
        return self.sluice("validate", "flow.json", status=status)

    def test_parameters_reach_the_session(self):
        self.database.sql('CREATE SCHEMA "my sales"; CREATE TABLE "my sales".here AS SELECT 7 AS n')
        self.assert_rows("SELECT n, current_setting('application_name') AS name, current_setting('work_mem') AS memory "
                         "FROM here", [{"n": 7, "name": "it's me", "memory": "9MB"}],
                         "?currentSchema=%22my%20sales%22,public&ApplicationName=it's+me&options=-c%20work_mem=9MB"
                         "&reWriteBatchedInserts=true&prepareThreshold=0&connectTimeout=5&loginTimeout=0")

    def test_the_user_and_password_may_be_in_the_url(self):
        self.database.sql_as_owner("CREATE USER other PASSWORD 'a ''b\\&'")
        self.assert_rows("SELECT current_user AS name", [{"name": "other"}], "?user=other&password=a%20'b%5C%26")

    def test_the_next_host_is_tried_after_one_that_is_down_or_silent(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            hosts = ",".join(f"127.0.0.1:{it}" for it in (free_port(), silent.getsockname()[1], self.database.port))
            self.assert_rows("SELECT 1 AS n", [{"n": 1}], f"jdbc:postgresql://{hosts}/{DATABASE}?connectTimeout=1")

    def test_target_server_type(self):
        for wanted in ("primary", "preferSecondary"):
            self.assert_rows("SELECT 1 AS n", [{"n": 1}], f"?targetServerType={wanted}")
        self.assertIn("not read-only", self.outage("?targetServerType=secondary"))

    def test_read_only(self):
        self.assertIn("read-only transaction", self.outage("?readOnly=true&readOnlyMode=always", "CREATE TABLE no ()"))

    def test_stringtype(self):
        text = {"sql.args.1.type": "12", "sql.args.1.value": "41"}
        self.assert_rows("SELECT pg_typeof(?)::text AS v", [{"v": "character varying"}], attributes=text)
        self.assert_rows("SELECT 1 + ? AS v", [{"v": 42}], "?stringtype=unspecified", text)

    def test_socket_timeout_is_an_outage(self):
        self.assertIn("socketTimeout", self.outage("?socketTimeout=1", "SELECT pg_sleep(600)"))

    def test_validate_refuses_what_cannot_be_done_and_warns_of_what_is_unknown(self):
        for parameter in ("socketFactory=com.example.Tunnel", "sslfactory=com.example.Trust", "sslmode=verify",
                          "connectTimeout=soon", "service=shop"):
            self.assertIn(parameter.split("=")[0], self.validate("?" + parameter, 2))
        self.assertIn("sslmod", self.validate("?sslmod=require", None))

    def test_the_environment_changes_nothing(self):
        elsewhere = free_port()
        (self.root / "services").write_text(f"[it]\nport={elsewhere}\ndbname=none\noptions=-c work_mem=7MB\n")
        variables = {"PGPORT": str(elsewhere), "PGDATABASE": "none", "PGUSER": "none", "PGSSLMODE": "verify-full",
                     "PGOPTIONS": "-c work_mem=7MB", "PGTARGETSESSIONATTRS": "standby", "PGCHANNELBINDING": "require",
                     "PGCLIENTENCODING": "LATIN1", "PGTZ": "Asia/Tokyo", "PGDATESTYLE": "German",
                     "PGSERVICE": "it", "PGSERVICEFILE": str(self.root / "services")}
        with mock.patch.dict(os.environ, variables):
            self.assert_rows("SELECT current_setting('work_mem') AS memory, chr(322) AS letter, "
                             "to_timestamp(0)::text AS start",
                             [{"memory": "4MB", "letter": "ł", "start": "1970-01-01 00:00:00+00"}])

    def test_no_password_comes_from_the_environment(self):
        (self.root / ".pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
        (self.root / ".pgpass").chmod(0o600)
        with mock.patch.dict(os.environ, {"PGPASSWORD": PASSWORD, "HOME": str(self.root)}):
            self.assertIn("no password supplied", self.outage("?password="))

    def test_a_server_without_tls_is_refused_if_the_url_asks_for_it(self):
        self.assertIn("does not support SSL", self.outage("?sslmode=require"))


class Tls(PostgreSQLTest):
    """The server's certificate is for the address 127.0.0.1, and not for the name localhost."""

    @classmethod
    def setUpClass(cls):
        cls.database = cls.enterClassContext(cls.kind())
        cls.keys = cls.database.directory / "keys"
        cls.keys.mkdir()
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {0}.key -out {0}.crt -subj /CN={0}"
        signed = new + " -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
        for command in (new.format("ca"), new.format("stranger"), signed.format("holder"),
                        signed.format("server") + " -addext subjectAltName=IP:127.0.0.1",
                        "x509 -in ca.crt -outform DER -out ca.der", "x509 -in holder.crt -outform DER -out holder.der",
                        "pkcs8 -topk8 -in holder.key -outform DER -nocrypt -out plain.pk8",
                        "pkcs8 -topk8 -in holder.key -outform DER -passout pass:hidden-41 -out locked.pk8",
                        "pkcs12 -export -in holder.crt -inkey holder.key -passout pass:hidden-41 -out holder.p12"):
            subprocess.run(["openssl", *command.split()], cwd=cls.keys, check=True, capture_output=True)
        (cls.keys / "holder.key").chmod(0o644)
        data = cls.database.directory / "data"
        for name in ("server.key", "server.crt", "ca.crt"):
            shutil.chown(shutil.copy(cls.keys / name, data), data.owner())
        rules = data / "pg_hba.conf"
        rules.write_text("hostssl all holder 127.0.0.1/32 cert\n" + rules.read_text())
        cls.database.sql_as_owner("CREATE USER holder")
        cls.database.stop()
        cls.database.options += ["-c", "ssl=on", "-c", "ssl_ca_file=ca.crt"]
        cls.database.start()

    def setUp(self):
        super().setUp()
        self.enterContext(mock.patch.dict(os.environ, {"HOME": str(self.root)}))

    def by_name(self, parameters):
        return self.database.url().replace("127.0.0.1", "localhost") + parameters

    def assert_encrypted(self, url, user=USER):
        self.assert_rows("SELECT ssl, current_user AS name FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
                         [{"ssl": True, "name": user}], url)

    def test_the_authority_may_be_pem_or_der_or_in_the_home_directory(self):
        for name in ("ca.crt", "ca.der"):
            self.assert_encrypted(f"?ssl=true&sslrootcert={self.keys}/{name}")
        (self.root / ".postgresql").mkdir()
        shutil.copy(self.keys / "ca.crt", self.root / ".postgresql" / "root.crt")
        self.assert_encrypted("?ssl")

    def test_the_certificate_is_checked_by_default(self):
        with mock.patch.dict(os.environ, {"PGSSLMODE": "require", "PGSSLROOTCERT": str(self.keys / "ca.crt")}):
            self.assertIn("certificate verify failed", self.outage("?ssl=true"))

    def test_an_unknown_authority_is_refused(self):
        reason = self.outage(f"?sslmode=require&sslrootcert={self.keys}/stranger.crt")
        self.assertIn("certificate verify failed", reason)

    def test_the_host_name_is_checked_unless_the_url_says_otherwise(self):
        reason = self.outage(self.by_name(f"?ssl=true&sslrootcert={self.keys}/ca.crt"))
        self.assertIn("does not match host name", reason)
        self.assert_encrypted(self.by_name(f"?sslmode=verify-ca&sslrootcert={self.keys}/ca.crt"))

    def test_factories(self):
        self.assert_encrypted("?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory")
        by_system = "?sslmode=require&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory"
        self.assertIn("certificate verify failed", self.outage(by_system))
        with mock.patch.dict(os.environ, {"SSL_CERT_FILE": str(self.keys / "ca.crt")}):
            self.assert_encrypted(by_system)

    def test_a_client_certificate_in_each_format(self):
        for files in ("sslcert={0}/holder.crt&sslkey={0}/holder.key", "sslcert={0}/holder.der&sslkey={0}/plain.pk8",
                      "sslcert={0}/holder.crt&sslkey={0}/locked.pk8&sslpassword=hidden-41",
                      "sslkey={0}/holder.p12&sslpassword=hidden-41"):
            with self.subTest(files):
                self.assert_encrypted("?user=holder&sslmode=require&" + files.format(self.keys), "holder")

    def test_a_wrong_password_for_the_key_is_named_and_not_shown(self):
        reason = self.outage(f"?user=holder&sslmode=require&sslkey={self.keys}/holder.p12&sslpassword=wrong-93")
        self.assertIn("does not open with the password", reason)
        self.assertNotIn("wrong-93", reason + self.log.read_text())

    def test_large_values_pass_both_ways(self):
        self.assert_rows("SELECT repeat(?, 2) AS v", [{"v": "ab" * 600_000}], "?sslmode=require",
                         {"sql.args.1.type": "12", "sql.args.1.value": "ab" * 300_000})
