"""Kafka3ConnectionService: what `validate` takes, and TLS and SASL against a real broker."""

import base64
import json
import shutil
import socket
import ssl
import subprocess
import time
import unittest
from pathlib import Path
from unittest import mock

from kafka_flows import KafkaTest
from kafka_server import UNPRIVILEGED_USER, Kafka
from private_server import PASSWORD, USER, free_port, output_of
from running import FlowTest, eventually
from scripted_server import ScriptedServer, response

JAAS = 'org.apache.kafka.common.security.{} required {};'
WRONG = "wrong-and-hidden-77"


def service(address, **properties):
    return {"type": "Kafka3ConnectionService", "properties": {"Bootstrap Servers": address, **properties}}


def login(mechanism="PLAIN", user=USER, password=PASSWORD, protocol="SASL_SSL"):
    return {"Security Protocol": protocol, "SASL Mechanism": mechanism, "SASL Username": user,
            "SASL Password": password}


def consumers(services, topic):
    """A processor for each of the services, under its name."""
    return {name: {"type": "ConsumeKafka", "terminate": ["success"],
                   "properties": {"Kafka Connection Service": f"to {name}", "Group ID": f"{topic} {name}",
                                  "Topics": topic, "Auto Offset Reset": "earliest"}} for name in services}


class Validating(FlowTest):
    def validate(self, cases, status):
        """Returns what is said of each case's service."""
        address = f"127.0.0.1:{free_port()}"
        services = {f"to {name}": service(address, **properties) for name, properties in cases.items()}
        self.file.write_text(json.dumps({"services": services, "processors": consumers(cases, "t")}, indent=1))
        self.sluice("validate", "flow.json", status=status)
        said = self.sluice("validate", "flow.json", status=None).splitlines()
        self.assertNotIn(WRONG, "".join(said))
        return {name: "\n".join(it for it in said if f'"to {name}"' in it) for name in cases}

    def test_settings_of_both_clients_are_taken(self):
        settings = {
            "client.id": "mine", "linger.ms": "20 millis", "buffer.memory": "1048576", "batch.size": "0",
            "send.buffer.bytes": "-1", "fetch.max.wait.ms": "100", "request.timeout.ms": "10 sec", "retries": "3",
            "enable.auto.commit": "false", "enable.idempotence": "true", "queued.min.messages": "10",
            "ssl.endpoint.identification.algorithm": "HTTPS", "session.timeout.ms": "6000",
            "partition.assignment.strategy": "org.apache.kafka.clients.consumer.RoundRobinAssignor, range",
            "key.deserializer": "org.apache.kafka.common.serialization.ByteArrayDeserializer"}
        self.assertEqual(self.validate({"all": settings}, 0), {"all": ""})

    def test_a_parameter_without_a_value_is_the_only_error(self):
        flow = {"services": {"to a": service("#{brokers}")}, "processors": consumers(["a"], "t")}
        for body in (flow, {"groups": {"inner": {"parameters": {"brokers": "#{brokers}"}, **flow}}}):
            self.file.write_text(json.dumps({"parameters": {"brokers": {}}, **body}))
            said = self.sluice("validate", "flow.json", status=2)
            self.assertIn('the parameter "brokers" has no value', said)
            self.assertEqual(said.count("error:"), 1, said)

    def test_what_has_no_effect_gets_a_warning(self):
        said = self.validate({"java": {"metrics.num.samples": "2"}, "user": {"SASL Username": USER}}, 0)
        self.assertIn("has no effect", said["java"])
        self.assertIn("unless the Security Protocol is SASL_SSL", said["user"])

    def test_what_cannot_work_is_refused_with_the_reason(self):
        sasl = {"Security Protocol": "SASL_SSL"}

        def jaas(module, options, mechanism="PLAIN"):
            return {**sasl, "SASL Mechanism": mechanism, "sasl.jaas.config": JAAS.format(module, options)}

        cases = [
            ({"Bootstrap Servers": "nowhere"}, "HOST:PORT"),
            ({"Bootstrap Servers": f"user:{WRONG}@127.0.0.1:1"}, "HOST:PORT"),
            ({"lingr.ms": "5"}, 'did you mean "linger.ms"'),
            ({"plugin.library.paths": "x.so"}, "no such client setting"),
            ({"sasl.kerberos.kinit.cmd": "true"}, "no such client setting"),
            ({"linger.ms": "soon"}, "linger.ms"),
            ({"fetch.min.bytes": "0"}, "outside allowed range"),
            ({"enable.auto.commit": "true"}, "only after their flowfiles"),
            ({"enable.idempotence": "false"}, "could repeat messages"),
            ({"max.in.flight.requests.per.connection": "6"}, "change the order"),
            ({"ssl.endpoint.identification.algorithm": ""}, "always checked"),
            ({"enable.ssl.certificate.verification": "false"}, "always checked"),
            ({"ssl.truststore.password": WRONG}, "SSL Context Service"),
            ({"transactional.id": "a"}, "Transactional Id Prefix"),
            ({"partition.assignment.strategy": "StickyAssignor"}, "is none of"),
            ({"session.timeout.ms": "10 min"}, "must not exceed max.poll.interval.ms"),
            ({"receive.message.max.bytes": "100000"}, "more than fetch.max.bytes"),
            (sasl, "GSSAPI needs it"),
            ({**sasl, "SASL Username": USER}, "choose PLAIN"),
            ({**sasl, "Kerberos Service Name": "kafka", "Kerberos User Service": "k"}, "KRB5_CLIENT_KTNAME"),
            ({**sasl, "SASL Mechanism": "PLAIN", "SASL Username": USER}, "PLAIN needs it"),
            (login("OAUTHBEARER"), "sasl.oauthbearer.token.endpoint.url"),
            ({**login(), "sasl_extension_a": "b"}, "only to the SASL Mechanism OAUTHBEARER"),
            (jaas("plain.PlainLoginModule", f'username="a" password="{WRONG}'), "one login module"),
            (jaas("plain.PlainLoginModule", 'username="a"'), "needs the options username and password"),
            (jaas("plain.PlainLoginModule", f'username="a" password="b" {WRONG}="c"'), "does not take"),
            (jaas("scram.ScramLoginModule", f'username="a" password="{WRONG}"'), "needs the PlainLoginModule"),
            (jaas("scram.ScramLoginModule", "username=a password=b tokenauth=true", "SCRAM-SHA-256"), "delegation"),
        ]
        said = self.validate({str(number): properties for number, (properties, _) in enumerate(cases)}, 2)
        for number, (properties, words) in enumerate(cases):
            with self.subTest(properties):
                self.assertIn(words, said[str(number)])

    def test_an_export_of_nifi_is_imported(self):
        properties = {"bootstrap.servers": "127.0.0.1:1", "security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN",
                      "sasl.username": None, "kerberos-user-service": None, "sasl.kerberos.service.name": "kafka",
                      "isolation.level": "read_uncommitted", "max.poll.records": "5", "ack.wait.time": "7 sec",
                      "default.api.timeout.ms": "60 sec", "max.block.ms": "5 sec", "linger.ms": "9",
                      "sasl.jaas.config": JAAS.format("plain.PlainLoginModule", f'username="a" password="{WRONG}"')}
        descriptors = {it: {"name": it, "dynamic": it in ("linger.ms", "sasl.jaas.config")} for it in properties}
        exported = {"identifier": "s", "name": "kafka", "properties": properties, "propertyDescriptors": descriptors,
                    "type": "org.apache.nifi.kafka.service.Kafka3ConnectionService"}
        consumer = {"identifier": "p", "name": "read", "type": "org.apache.nifi.kafka.processors.ConsumeKafka",
                    "autoTerminatedRelationships": ["success", "parse failure"],
                    "properties": {"Kafka Connection Service": "s", "Group ID": "g", "Topics": "t"}}
        (self.root / "nifi.json").write_text(json.dumps({"flowContents": {
            "identifier": "g", "name": "root", "controllerServices": [exported], "processors": [consumer]}}))
        imported = self.sluice("import", "nifi.json", status=1)
        for text in ('"Bootstrap Servers": "127.0.0.1:1"', '"Max Poll Records"',
                     '"linger.ms"', '"sasl.jaas.config": "#{'):
            self.assertIn(text, imported)
        self.assertNotIn("Kerberos", imported)
        self.assertNotIn(WRONG, imported)


class FlowTests(FlowTest):
    def test_a_processor_that_is_not_live_reaches_no_broker(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        publish = {"type": "PublishKafka", "properties": {"Kafka Connection Service": "to consume", "Topic Name": "t"}}
        flow = {"services": {"to consume": service(f"127.0.0.1:{listener.getsockname()[1]}")},
                "processors": {**consumers(["consume"], "t"), "publish": publish}}
        sent = {"inputs": [{"to": "publish", "content": "a"}], "expect": {"publish.success": [{"content": "a"}]}}
        triggered = {"inputs": [{"trigger": "consume"}], "expect": {"consume.success": []}}
        for live in ([], ["to consume"]):
            for case, words in ((sent, "1 passed"), (triggered, 'list it in "live"')):
                test = {"name": "case", "flow": flow, "live": live, **case}
                (self.root / "test.json").write_text(json.dumps({"tests": [test]}))
                self.assertIn(words, self.sluice("test", "test.json", status=None))
        listener.setblocking(False)
        self.assertRaises(BlockingIOError, listener.accept)


class Consuming(KafkaTest):
    def run_consumers(self, services, **more):
        """Each reads a topic of one message."""
        self.topic = self.new_topic()
        self.server.produce(self.topic, ["one"])
        self.start({"services": {**{f"to {name}": it for name, it in services.items()}, **more},
                    "processors": consumers(services, self.topic)})

    def await_message(self, name):
        with self.subTest(name):
            try:
                eventually(lambda: self.processor(name)["sent"].get("success", {}).get("count") == 1, 60)
            except AssertionError:
                self.fail(self.ask("getHealth").text)

    def await_outage(self, name, words):
        def reasons():
            return "\n".join(it for it in self.ask("getHealth").json["reasons"] if name in it)

        with self.subTest(name):
            try:
                eventually(lambda: words in reasons(), 60)
            except AssertionError:
                self.assertIn(words, reasons())
            self.assertFalse(self.processor(name)["sent"].get("success", {}).get("count"))

    def assert_nothing_shows(self, *secrets):
        answers = ("getHealth", "getStatistics", "getStatus", "listBulletins", "searchEvents", "getFlow",
                   "getDiagnostics")
        shown = self.log.read_text() + "".join(self.ask(operation).text for operation in answers)
        for secret in secrets:
            self.assertNotIn(secret, shown)
        self.assertNotRegex(self.log.read_text(), r"(?m)^%\d\|", "librdkafka has written to stderr")


class Secured(Consuming):
    is_secured = True

    def tls(self, has_key=False, **more):
        files = self.server.directory
        key = {"Private Key Source": "FILES", "Private Key Location": f"{files}/client.key",
               "Certificate Chain Location": f"{files}/client.pem"} if has_key else {"Private Key Source": "UNDEFINED"}
        return {"type": "PEMEncodedSSLContextProvider",
                "properties": {**key, "Certificate Authorities": f"{files}/ca.pem", **more}}

    def to(self, listener, tls="trust", host="127.0.0.1", **properties):
        context = {"SSL Context Service": tls} if tls else {}
        return service(f"{host}:{self.server.ports[listener]}", **{"Security Protocol": "SSL", **context, **properties})

    def token_server(self, lifetime=3600):
        """It has a certificate from the broker's authority, and knows one client."""
        def answer(request):
            if request.headers["Authorization"] != "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode():
                return response(401, b"{}")
            claims = ({"alg": "none"}, {"sub": USER, "iat": int(time.time()) - 5, "exp": int(time.time()) + 3600})
            parts = (base64.urlsafe_b64encode(json.dumps(it).encode()).decode().rstrip("=") for it in claims)
            token = ".".join(parts) + "."
            return response(200, json.dumps({"access_token": token, "expires_in": lifetime}).encode())

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.server.directory / "broker.pem", self.server.directory / "broker.key")
        return ScriptedServer(self, answer, context)

    def test_each_way_of_signing_in_works(self):
        tokens = self.token_server(lifetime=3)
        endpoint = {"sasl.oauthbearer.token.endpoint.url": tokens.url + "/token"}
        escaped = PASSWORD.replace("-", "\\-")
        services = {
            "tls": self.to("TLS"),
            "mutual tls with a chain": self.to("MUTUAL_TLS", "key"),
            "tls 1.3": self.to("MUTUAL_TLS", "1.3"),
            "plain": self.to("SASL_TLS", **login()),
            "jaas": self.to("SASL_TLS", **{
                "Security Protocol": "SASL_SSL", "SASL Mechanism": "PLAIN",
                "sasl.jaas.config": JAAS.format("plain.PlainLoginModule",
                                                f"username = '{USER}'\n password=\"{escaped}\"")}),
            "oauth": self.to("SASL_TLS", **login("OAUTHBEARER"), **endpoint, **{
                "sasl.oauthbearer.scope": "read all", "sasl_extension_cluster": "a"}),
            "oauth by jaas": self.to("SASL_TLS", **endpoint, **{
                "Security Protocol": "SASL_SSL", "SASL Mechanism": "OAUTHBEARER",
                "sasl.jaas.config": JAAS.format("oauthbearer.OAuthBearerLoginModule",
                                                f'clientId="{USER}" clientSecret="{PASSWORD}" scope="other"')}),
            "the second server, with settings": service(
                f"127.0.0.1:{self.server.link_port}, PLAINTEXT://{self.server.address}",
                **{"fetch.max.bytes": "50000", "max.poll.interval.ms": "20 sec", "reconnect.backoff.ms": "1500"}),
        }
        self.run_consumers(services, trust=self.tls(), key=self.tls(True),
                           **{"1.3": self.tls(True, **{"TLS Protocol": "TLSv1.3"})})
        for name in services:
            self.await_message(name)
        self.assertEqual({it.body for it in tokens.seen}, {b"grant_type=client_credentials&scope=read%20all",
                                                           b"grant_type=client_credentials&scope=other"})
        fetched = len(tokens.seen)
        eventually(lambda: len(tokens.seen) > fetched)
        uri = f"kafkas://127.0.0.1:{self.server.ports['TLS']}/{self.topic}"
        eventually(lambda: uri in self.ask("searchEvents").text)
        self.assert_nothing_shows(PASSWORD, escaped, "PRIVATE KEY")

        threads = list(Path(f"/proc/{self.process.pid}/task").iterdir())
        masks = [line.split()[1] for it in threads if (it / "comm").read_text().startswith("rdk:")
                 for line in (it / "status").read_text().splitlines() if line.startswith("SigBlk")]
        interrupt_and_terminate = 0x4002
        self.assertEqual({int(it, 16) & interrupt_and_terminate for it in masks}, {interrupt_and_terminate})
        self.stop()
        self.assertEqual(self.process.returncode, 0)

    def test_an_outage_says_why(self):
        endpoint = {"sasl.oauthbearer.token.endpoint.url": self.token_server().url}
        cases = {
            "closed port": (service(f"127.0.0.1:{self.server.link_port}"), "Connection refused"),
            "unknown authority": (self.to("TLS", None), "certificate verify failed"),
            "other host name": (self.to("TLS", host="localhost", **{"broker.address.family": "v4"}),
                                "certificate verify failed"),
            "old version": (self.to("TLS", "1.3"), "SSL handshake failed"),
            "no certificate": (self.to("MUTUAL_TLS"), "certificate"),
            "no tls": (service(f"127.0.0.1:{self.server.ports['TLS']}"), "SSL listener"),
            "no sasl": (self.to("SASL_TLS"), "SASL"),
            "wrong password": (self.to("SASL_TLS", **login(password=WRONG)), "Invalid username or password"),
            "wrong secret": (self.to("SASL_TLS", **login("OAUTHBEARER", password=WRONG), **endpoint), "answered 401"),
            "no permission": (self.to("SASL_TLS", **login(user=UNPRIVILEGED_USER)), "ACLs"),
        }
        self.run_consumers({name: it for name, (it, _) in cases.items()}, trust=self.tls(),
                           **{"1.3": self.tls(**{"TLS Protocol": "TLSv1.3"})})
        for name, (_, words) in cases.items():
            self.await_outage(name, words)
        self.assert_nothing_shows(WRONG, PASSWORD)
        self.stop()
        self.assertEqual(self.process.returncode, 0)

    def test_an_idle_client_that_has_connected_again_has_no_outage(self):
        link = self.enterContext(self.make_link())
        topic = self.new_topic()
        self.server.produce(topic, ["one"])
        # One of the two tasks has no partition, and so nothing to ask for.
        self.start({"services": {"to idle": self.service(link.port, **{"metadata.max.age.ms": "1 hour"})},
                    "processors": {"idle": {**consumers(["idle"], topic)["idle"], "tasks": 2}}})
        self.await_message("idle")
        connections = link.connections
        link.cut()
        eventually(lambda: link.connections > connections)
        # An outage would begin two seconds after the cut.
        time.sleep(3)
        eventually(lambda: self.ask("getHealth").json["healthy"], 20)

    def test_a_zstd_batch_that_expands_past_the_limit_stops_its_partition(self):
        topic = self.new_topic()
        self.server.produce(topic, [b"a" * 6_000_000], {"compression.type": "zstd", "message.max.bytes": 30_000_000})
        self.start({"services": {"to small": self.service(**{"receive.message.max.bytes": "2000000"})},
                    "processors": consumers(["small"], topic)})
        self.await_outage("small", "at offset 0: Decompression")

    def test_scram_works_or_the_outage_names_the_library(self):
        services = {it: self.to("SASL_TLS", **login(it)) for it in ("SCRAM-SHA-256", "SCRAM-SHA-512")}
        self.run_consumers(services, trust=self.tls())
        is_defective = "SCRAM fails" in self.sluice("validate", "flow.json", status=None)
        for name in services:
            if is_defective:
                self.await_outage(name, "install librdkafka 2.6.1 or later")
            else:
                self.await_message(name)

    def test_a_producer_signs_in_too(self):
        topic = self.new_topic()
        self.drop("a", "sent")
        publish = {"type": "PublishKafka", "terminate": ["success"],
                   "properties": {"Kafka Connection Service": "kafka", "Topic Name": topic}}
        oauth = {**login("OAUTHBEARER"), "sasl.oauthbearer.token.endpoint.url": self.token_server().url,
                 "Client Timeout": "10 min", "linger.ms": "1"}
        self.run_once(self.flow({"read": {"type": "GetFile", "properties": {"Input Directory": "in"}}, "send": publish},
                                [{"from": "read", "on": "success", "to": "send"}],
                                kafka=self.to("SASL_TLS", **oauth), trust=self.tls()))
        self.assertEqual([it.value for it in self.server.read(topic)], [b"sent"])


class KerberizedKafka(Kafka):
    """With a key distribution center of its own, and GSSAPI on the listener LINKED, which advertises its own port."""

    def create(self):
        self.link_port, self.kdc_port = self.sasl_port, self.reserve_port()
        here, kdc = self.directory, f"127.0.0.1:{self.kdc_port}"
        (here / "krb5.conf").write_text(
            "[libdefaults]\ndefault_realm = TEST\ndns_lookup_kdc = false\ndns_lookup_realm = false\nrdns = false\n"
            'dns_canonicalize_hostname = false\nqualify_shortname = ""\nudp_preference_limit = 1\n'
            f"[realms]\nTEST = {{\nkdc = {kdc}\nkdc_listen = {kdc}\nkdc_tcp_listen = {kdc}\n"
            f"database_name = {here}/principals\nkey_stash_file = {here}/stash\n}}\n"
            f"[logging]\nkdc = FILE:{here}/kdc.log\n")
        self.environment = {"KRB5_CONFIG": f"{here}/krb5.conf", "KRB5_KDC_PROFILE": f"{here}/krb5.conf",
                            "KRB5CCNAME": f"FILE:{here}/tickets", "KRB5_CLIENT_KTNAME": f"{here}/client.keytab"}
        environment = {**self.environment, "PATH": "/usr/sbin:/usr/bin"}
        output_of(["kdb5_util", "create", "-s", "-P", PASSWORD], env=environment)
        for keytab, principal in (("broker", "kafka/127.0.0.1"), ("client", USER)):
            for query in (f"addprinc -randkey {principal}", f"ktadd -k {here}/{keytab}.keytab {principal}"):
                output_of(["kadmin.local", "-p", "admin", "-q", query], env=environment)
        process = subprocess.Popen(["krb5kdc", "-n"], env=environment, stderr=subprocess.DEVNULL)
        self.reservations.callback(process.wait)
        self.reservations.callback(process.kill)
        eventually(self.is_kdc_ready)
        self.settings |= {
            "sasl.enabled.mechanisms": "GSSAPI", "sasl.kerberos.service.name": "kafka",
            "listener.name.linked.gssapi.sasl.jaas.config":
                "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true isInitiator=false "
                f'keyTab="{here}/broker.keytab" principal="kafka/127.0.0.1@TEST";'}
        super().create()

    def is_kdc_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.kdc_port)) == 0

    def java(self):
        return [*super().java(), f"-Djava.security.krb5.conf={self.directory}/krb5.conf"]


@unittest.skipUnless(shutil.which("kadmin.local", path="/usr/sbin"),
                     "needs krb5-kdc, krb5-admin-server and libsasl2-modules-gssapi-mit")
class Kerberos(Consuming):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(KerberizedKafka())

    def test_a_keytab_in_the_environment_signs_in(self):
        self.enterContext(mock.patch.dict("os.environ", self.server.environment))
        services = {name: service(f"127.0.0.1:{self.server.sasl_port}",
                                  **{"Security Protocol": "SASL_PLAINTEXT", "Kerberos Service Name": name})
                    for name in ("kafka", "stranger")}
        self.run_consumers(services)
        self.await_message("kafka")
        self.await_outage("stranger", "not found in Kerberos database")
