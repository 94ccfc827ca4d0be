"""What the two processors share: brokers, virtual hosts, TLS, their checks and their import."""

import json
import re

import pika
from amqp_flows import QUEUE, AmqpTest
from private_server import USER, free_port
from running import eventually
from unreliable_link import UnreliableLink

BY_CERTIFICATE = {"Use Client Certificate Authentication": True, "User Name": None, "Password": None}


class Connecting(AmqpTest):
    def tls_services(self):
        files = self.server.directory
        return {"trust": {"type": "StandardSSLContextService",
                          "properties": {"Truststore Filename": f"{files}/server.pem", "Truststore Type": "PEM"}},
                "system": {"type": "PEMEncodedSSLContextProvider",
                           "properties": {"Private Key Source": "UNDEFINED",
                                          "Certificate Authorities Source": "SYSTEM"}},
                "identity": {"type": "PEMEncodedSSLContextProvider",
                             "properties": {"Private Key Source": "FILES",
                                            "Private Key Location": f"{files}/client.key",
                                            "Certificate Chain Location": f"{files}/client.pem",
                                            "Certificate Authorities": f"{files}/server.pem"}}}

    def tls(self, service):
        return {"Port": self.server.tls_port, "SSL Context Service": service}

    def consumers(self, settings):
        return {"services": self.tls_services(),
                "processors": {name: self.amqp("ConsumeAMQP", {"Queue": QUEUE, **it}, terminate=["success"])
                               for name, it in settings.items()}}

    def test_messages_pass_over_tls_by_password_and_by_certificate_and_past_a_dead_broker(self):
        self.declare("copies")
        bodies = [str(it) for it in range(300)] + ["x" * 3_000_000]
        self.publish(bodies)
        brokers = {"Brokers": f"127.0.0.1:{free_port()}, 127.0.0.1:{self.server.tls_port}"}
        self.run_once({"services": self.tls_services(),
                       "processors": {"get": self.amqp("ConsumeAMQP", {"Queue": QUEUE, **self.tls("trust"), **brokers}),
                                      "put": self.amqp("PublishAMQP", {"Routing Key": "copies", **self.tls("identity"),
                                                                       **BY_CERTIFICATE}, terminate=["success"])},
                       "connections": [{"from": "get", "on": "success", "to": "put"}]})
        self.assertTrue(self.bodies("copies") == bodies)
        self.assertEqual(self.depth(), 0)

    def test_headers_pass_from_a_consumer_to_a_publisher_in_each_format(self):
        texts = [{"a": "1", "none": None}, {"a": "1,forged=2", "b=c": " d ", "": "x|y"}, {'"a":"b"': None},
                 {"{a": "b}"}, {}]
        typed = [*texts, {"n": -5, "big": 2**40, "yes": True, "list": [1, "2", {"k": None}], "table": {"Ł": []}}]
        # The properties of the consumer and the publisher, the attributes set in between, what is sent and arrives.
        cases = {"braces": ({}, {}, {}, texts, texts),
                 "bare": ({"Remove Curly Braces": True, "Header Separator": "|"}, {"Header Separator": "|"}, {},
                          texts, texts),
                 "edited": ({}, {}, {"amqp$headers": "new=1"}, texts[1:2], [{"new": "1"}]),
                 "typed": ({"Header Output Format": "JSON String"}, {}, {}, typed, typed),
                 "apart": ({"Header Output Format": "FlowFile Attributes", "Header Key Prefix": "h"},
                           {"Headers Source": "FLOWFILE_ATTRIBUTES", "Headers Pattern": r"h\..*"}, {},
                           [{"a": "1,b=2"}], [{"h.a": "1,b=2"}])}
        flow = {"processors": {}, "connections": []}
        for name, (get, put, edits, sent, _) in cases.items():
            self.declare(name)
            self.declare(f"{name}-copy")
            for headers in sent:
                self.publish([b"x"], pika.BasicProperties(headers=headers), name)
            flow["processors"] |= {
                name: self.amqp("ConsumeAMQP", {"Queue": name, **get}),
                f"{name}-set": {"type": "UpdateAttribute", "properties": edits},
                f"{name}-put": self.amqp("PublishAMQP", {"Routing Key": f"{name}-copy", **put}, terminate=["success"])}
            flow["connections"] += [{"from": name, "on": "success", "to": f"{name}-set"},
                                    {"from": f"{name}-set", "on": "success", "to": f"{name}-put"}]
        self.run_once(flow)
        for name, (*_, arrived) in cases.items():
            with self.subTest(name):
                self.assertEqual([it.headers for it, _ in self.drain(f"{name}-copy")], arrived)

    def test_a_flow_test_reaches_the_broker_only_if_it_is_live(self):
        with UnreliableLink(self.server.port) as link:
            flow = {"processors": {"get": self.amqp("ConsumeAMQP", {"Queue": QUEUE, "Port": link.port}),
                                   "put": self.amqp("PublishAMQP", {"Routing Key": QUEUE, "Port": link.port},
                                                    terminate=["success"])},
                    "connections": [{"from": "get", "on": "success", "to": "put"}]}

            def run(status=0, **changes):
                test = {"name": "t", "flow": flow, "inputs": [{"to": "put", "content": "x"}],
                        "expect": {"put.success": [{"content": "x"}]}, **changes}
                (self.root / "test.json").write_text(json.dumps({"tests": [test]}))
                return self.sluice("test", "test.json", status=status)

            run()
            self.assertIn('list it in "live"', run(1, inputs=[{"trigger": "get"}]))
            self.assertEqual(link.connections, 0)
            run(live=["put"])
            self.assertEqual(self.bodies(), ["x"])

    def test_each_reason_for_not_connecting_is_told(self):
        self.server.evaluate(f'rabbit_vhost:add(<<"other">>, <<>>), rabbit_auth_backend_internal:set_permissions('
                             f'<<"{USER}">>, <<"other">>, <<".*">>, <<".*">>, <<".*">>, <<>>)')
        self.addCleanup(self.server.evaluate, 'rabbit_vhost:delete(<<"other">>, <<>>)')
        cases = {"name": ({**self.tls("trust"), "Host Name": "localhost"}, "hostname mismatch"),
                 "authority": (self.tls("system"), "certificate is not accepted"),
                 "plain": ({"Port": self.server.tls_port}, "SSL Context Service"),
                 "anonymous": ({**self.tls("trust"), **BY_CERTIFICATE}, "ACCESS_REFUSED"),
                 "password": ({"Password": "wrong-password"}, "ACCESS_REFUSED"),
                 "nohost": ({"Virtual Host": "absent"}, "NOT_ALLOWED"),
                 "otherhost": ({"Virtual Host": "other"}, f"no queue '{QUEUE}' in vhost 'other'")}
        self.start(self.consumers({name: settings for name, (settings, _) in cases.items()}))
        for name, (_, words) in cases.items():
            with self.subTest(name):
                eventually(lambda: any(f"{name}: cannot work" in line and words in line
                                       for line in self.log.read_text().splitlines()))

    def test_a_stop_ends_a_login_and_a_handshake_that_get_no_answer(self):
        with UnreliableLink(self.server.port) as link:
            link.fall_silent()
            self.start(self.consumers({"login": {"Port": link.port}, "tls": {**self.tls("trust"), "Port": link.port}}))
            eventually(lambda: link.connections >= 2)
            self.stop()
        self.assertEqual(self.process.returncode, 0)
        self.assertNotIn("cannot work", self.log.read_text())

    def test_validate_refuses_settings_that_cannot_work(self):
        cases = {"a": ({"Password": None}, "set both"), "b": (BY_CERTIFICATE, "needs an `SSL Context Service`"),
                 "c": ({**self.tls("identity"), **BY_CERTIFICATE, "User Name": USER}, "the certificate names the user"),
                 "d": ({"Brokers": "one:1,two"}, '"two" is not a host and a port'), "e": ({"Port": 70000}, "65535"),
                 "f": ({"Prefetch Count": 70000}, "AMQP allows at most"), "g": ({"Queue": "q" * 256}, "255 bytes"),
                 "h": ({"Header Separator": ", "}, "one character")}
        flow = self.consumers({name: settings for name, (settings, _) in cases.items()})
        flow["processors"]["put"] = self.amqp(
            "PublishAMQP", {"Routing Key": "k", "Headers Source": "FLOWFILE_ATTRIBUTES"}, terminate=["success"])
        flow["processors"]["unconfirmed"] = self.amqp(
            "PublishAMQP", {"Routing Key": "k", "Delivery Guarantee": "AT_MOST_ONCE"}, terminate=["success"])
        self.file.write_text(json.dumps(flow))
        problems = self.sluice("validate", "flow.json", status=None)
        for words in [words for _, words in cases.values()] + ["Headers Pattern", "At least once"]:
            self.assertIn(words, problems)

    def test_the_keys_of_old_and_new_releases_of_nifi_are_imported(self):
        def processor(name, kind, properties):
            return {"identifier": name, "name": name, "type": f"org.apache.nifi.amqp.processors.{kind}",
                    "properties": {"Host Name": "rabbit", "AMQP Version": "0.9.1", **properties},
                    "autoTerminatedRelationships": ["success", "failure"] if kind == "PublishAMQP" else []}

        old = {"Queue": "q", "User Name": "u", "ssl-client-auth": "NONE", "cert-authentication": "false",
               "ssl-context-service": None, "auto.acknowledge": "true", "batch.size": "5", "prefetch.count": "7",
               "header.format": "JSON String", "header.key.prefix": "h", "header.separator": ";",
               "remove.curly.braces": "True"}
        new = {"Exchange Name": "", "Routing Key": "${k}", "Username": "v", "Delivery Guarantee": "AT_MOST_ONCE",
               "Client Certificate Authentication Enabled": "false", "Headers Source": "AMQP_HEADERS_ATTRIBUTE",
               "Headers Pattern": "hidden"}
        (self.root / "nifi.json").write_text(json.dumps({"flowContents": {
            "identifier": "root", "name": "root",
            "processors": [processor("get", "ConsumeAMQP", old), processor("put", "PublishAMQP", new)],
            "connections": [{"identifier": "c", "source": {"id": "get", "type": "PROCESSOR"},
                             "destination": {"id": "put", "type": "PROCESSOR"},
                             "selectedRelationships": ["success"]}]}}))
        imported = " ".join(self.sluice("import", "nifi.json", status=1).split())
        self.assertEqual(re.findall(r"error: (.*?);", imported),
                         [f'the parameter "{name}.password" has no value' for name in ("get", "put")])
        for text in ('"Auto-Acknowledge Messages": true', '"Prefetch Count": 7', '"User Name": "v"',
                     '"Header Output Format": "JSON String"', '"Header Separator": ";"', '"Password": "#{'):
            self.assertIn(text, imported)
        self.assertNotIn("warning", imported)
        self.assertEqual(imported.count('"terminate"'), 1)
