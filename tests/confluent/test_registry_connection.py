"""ConfluentSchemaRegistry with a registry that is guarded, slow, down or flooded."""

import base64
import json
import socket
import ssl
import subprocess
import threading
import time

from mock_registry import MockRegistry, answer, datums, framed, record, unknown
from registry_flows import BY_NAME, ORDER, PEN, PEN_JSON, RegistryTest, binary, pen
from running import eventually
from scripted_server import Closing, response


class ConnectionTest(RegistryTest):
    def setUp(self):
        super().setUp()
        self.registry.register("orders", ORDER, 1)

    def closed_url(self):
        closed = self.enterContext(socket.socket())
        closed.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{closed.getsockname()[1]}"

    def fall_silent(self):
        released = threading.Event()
        self.addCleanup(released.set)
        self.registry.intercept = lambda request: released.wait(120) and Closing(b" ")

    def health(self):
        return self.send("GET", "/health", {"Authorization": f"Bearer {self.token}"})

    def converts(self, flow):
        self.check(flow, [binary(pen(1))], {"p.success": [{"content": PEN_JSON}]})


class Access(ConnectionTest):
    def test_the_user_and_the_headers_go_with_each_request(self):
        self.converts(self.converting(settings={"Authentication Type": "BASIC", "Username": "ann",
                                                "Password": "s3 cret", "request.header.X-Team": "sales"}))
        self.assertEqual({(request.headers["Authorization"], request.headers["X-Team"])
                          for request in self.registry.seen},
                         {("Basic " + base64.b64encode(b"ann:s3 cret").decode(), "sales")})

    def test_the_certificate_is_checked(self):
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                       "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
                       cwd=self.root, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.root / "cert.pem", self.root / "key.pem")
        self.registry = MockRegistry(self, tls)
        self.drop_bytes("a", pen(self.registry.register("orders", ORDER)))
        self.assertIn("certificate", self.run_once(self.between_files(self.converting()), status=1))
        self.assertEqual(self.registry.seen, [])

        flow = self.between_files(self.converting(settings={"SSL Context Service": "tls"}))
        flow["services"]["tls"] = {"type": "StandardSSLContextService",
                                   "properties": {"Truststore Filename": "cert.pem", "Truststore Type": "PEM"}}
        self.run_once(flow)
        self.assertEqual(self.written(), {"a": PEN_JSON})

    def test_the_next_url_is_tried_and_one_that_failed_is_avoided(self):
        broken, empty = MockRegistry(self), MockRegistry(self)
        broken.intercept = lambda request: response(503)
        urls = f"{self.closed_url()}, {broken.url},{empty.url}, {self.registry.url}/"
        self.check(self.converting(settings={"Schema Registry URLs": urls}), [binary(pen(1)), binary(pen(2))],
                   {"p.success": [{"content": PEN_JSON}], "p.failure": [binary(pen(2))]})
        self.assertEqual(len(broken.seen), 1)

    def test_a_registry_need_not_tell_the_subject_of_an_id(self):
        self.registry.intercept = lambda request: request.path.endswith("/versions") and unknown(404)
        self.converts(self.converting())


class Outages(ConnectionTest):
    def test_work_waits_with_the_cause_in_health_and_then_goes_on(self):
        self.registry.intercept = lambda request: answer(401, {"error_code": 401, "message": "hunter2 is wrong"})
        self.start(self.between_files(self.converting(settings={
            "Authentication Type": "BASIC", "Username": "ann", "Password": "hunter2",
            "request.header.X-Token": "hunter3"})))
        self.drop_bytes("a", pen(1))
        eventually(lambda: "answered 401" in self.health().text)
        self.assertNotIn("hunter", self.health().text + self.log.read_text() + self.ask("getFlow").text)
        self.registry.intercept = lambda request: None
        eventually(lambda: self.written() == {"a": PEN_JSON} and self.health().status == 200, 60)

    def test_no_improper_answer_fails_a_flowfile(self):
        self.drop_bytes("a", pen(1))
        flow = self.between_files(self.converting())
        for sent, cause in [(response(404, b"<html>"), "answered 404"), (response(200, b"{}"), "has no schema"),
                            (response(200, b" " * 17_000_000), "exceeds 16 MB")]:
            self.registry.intercept = lambda request, sent=sent: Closing(sent)
            self.assertIn(cause, self.run_once(flow, status=1))
        self.registry.intercept = lambda request: None
        self.run_once(flow)
        self.assertEqual(self.written(), {"a": PEN_JSON})

    def test_a_single_pass_outlasts_a_slow_registry_and_loses_no_record(self):
        self.registry.register("written", record("Written", item="string"))
        self.registry.intercept = lambda request: time.sleep(0 if request.path.endswith("/versions") else 0.8)
        flow = self.converting(writer=("JsonRecordSetWriter", BY_NAME | {"Schema Name": "written"}))
        flow["processors"]["p"] |= {"type": "MergeRecord", "terminate": ["original"]}
        flow["processors"]["p"]["properties"]["Minimum Number of Records"] = 3
        for name in "abc":
            self.drop_bytes(name, framed(1, datums(ORDER, {"id": 1, "item": name})))
        self.run_once(self.between_files(flow, "merged"))
        self.assertEqual(sorted(it["item"] for text in self.written().values() for it in json.loads(text)), list("abc"))
        self.assertEqual(self.registry.paths().count("/schemas/ids/1"), 1)

    def test_a_silent_registry_holds_up_neither_other_work_nor_a_stop(self):
        self.fall_silent()
        flow = self.between_files(self.converting(settings={"Communications Timeout": "10 min"}))
        (self.root / "other").mkdir()
        flow["processors"] |= {"other": {"type": "GetFile", "properties": {"Input Directory": "other"}},
                               "name": {"type": "UpdateAttribute", "properties": {"filename": "b"}}}
        flow["connections"] += [{"from": "other", "on": "success", "to": "name"},
                                {"from": "name", "on": "success", "to": "write"}]
        self.start(flow)
        self.drop_bytes("a", pen(1))
        eventually(lambda: "has not answered yet" in self.log.read_text())
        (self.root / "other" / "empty").touch()
        eventually(lambda: self.written() == {"b": ""})
        self.stop()
        self.assertEqual((self.process.returncode, len(self.registry.seen)), (0, 1))


class Cache(ConnectionTest):
    def test_an_expired_schema_is_renewed_and_serves_while_the_registry_is_down(self):
        reader = ("JsonTreeReader", BY_NAME | {"Schema Name": "orders"})
        self.start(self.between_files(self.converting(reader, settings={"Cache Expiration": "1 ms"})))

        def converted():
            name = str(len(self.written()))
            self.drop(name, json.dumps(PEN))
            return eventually(lambda: self.written().get(name))

        self.assertEqual(converted(), PEN_JSON)
        self.registry.register("orders", record("Order", item="string"))
        eventually(lambda: converted() == '[{"item":"pen"}]', 90)
        self.fall_silent()
        self.assertEqual([converted(), converted()], ['[{"item":"pen"}]'] * 2)

    def test_the_schema_that_was_used_longest_ago_makes_room(self):
        for schema_id in [2, 3]:
            self.registry.register("orders", ORDER, schema_id)
        order = [1, 2, 1, 3, 1, 2]
        self.check(self.converting(settings={"Cache Size": 2}), [binary(pen(it)) for it in order],
                   {"p.success": [{"content": PEN_JSON}] * len(order)})
        self.assertEqual([path[-1] for path in self.registry.paths() if path[-1].isdigit()], list("1232"))

    def test_an_unknown_id_is_asked_for_once(self):
        self.check(self.converting(), [binary(pen(99))] * 300 + [binary(pen(1))],
                   {"p.failure": [{}] * 300, "p.success": [{"content": PEN_JSON}]})
        self.assertEqual(self.registry.paths().count("/schemas/ids/99"), 1)

    def test_many_unknown_ids_are_asked_for_slowly(self):
        self.check(self.converting(), [binary(pen(it)) for it in range(100, 300)], {"p.failure": [{}] * 200})
        self.assertGreater(self.registry.seen[-1].time - self.registry.seen[0].time, 1.8)
