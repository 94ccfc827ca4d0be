"""InvokeHTTP against servers that redirect, fail or answer with damaged bodies."""

import gzip
import json
import socket
import ssl
import subprocess
import zlib

from running import FlowTest, eventually
from scripted_server import Closing, ScriptedServer, response

TEXT = b"".join(b"line %d\n" % number for number in range(5000))


def caller(url, properties=None, count=1, **keys):
    """What is delivered stays in the queues to `done` and `got`, and all else becomes dead letters."""
    held = {"type": "Funnel", "disabled": True, "terminate": ["success"]}
    return {
        "processors": {
            "make": {"type": "GenerateFlowFile", "every": "1 hour",
                     "properties": {"Custom Text": "data", "Batch Size": count}},
            "call": {"type": "InvokeHTTP", "properties": {"HTTP URL": url, **(properties or {})}, **keys},
            "done": held, "got": held},
        "connections": [{"from": "make", "on": "success", "to": "call"},
                        {"from": "call", "on": "Original", "to": "done"},
                        {"from": "call", "on": "Response", "to": "got"}]}


class ClientTest(FlowTest):
    runs = 0

    def once(self, flow):
        """Returns the attributes of what was delivered, and the dead letters."""
        self.runs += 1
        self.data = ("--data", f"data{self.runs}")
        self.file.write_text(json.dumps(flow))
        self.sluice("run", "flow.json", "--once", *self.data, status=None)
        done = json.loads(self.sluice("queue", "list", "call -> done", "--json", *self.data))["flowfiles"]
        letters = json.loads(self.sluice("dead-letters", "--json", *self.data))["dead_letters"]
        return [it["attributes"] for it in done], letters

    def refusal(self, flow):
        done, (letter,) = self.once(flow)
        self.assertEqual(done, [])
        return f"{letter['relationship']}: {letter['reason']}"

    def fetched(self, flow):
        self.assertEqual(self.once(flow)[1], [])
        return self.sluice("queue", "show", "call -> got", "--content", *self.data).encode()

    def troubles(self):
        return " ".join(self.get("getStatistics")["troubles"])


class Redirects(ClientTest):
    def redirecting(self, status):
        return ScriptedServer(self, lambda it: response(status, Location="/next") if it.path == "/" else response())

    def test_a_request_that_has_an_effect_is_not_delivered_by_a_redirect(self):
        for method, status in [("PUT", 302), ("PUT", 303), ("PATCH", 301), ("DELETE", 302), ("POST", 302)]:
            with self.subTest(method=method, status=status):
                server = self.redirecting(status)
                self.assertRegex(self.refusal(caller(server.url, {"HTTP Method": method})),
                                 f"^No Retry: .* answered {status}, a redirect that is not followed")
                self.assertEqual(len(server.seen), 1)

    def test_the_redirects_that_are_followed(self):
        for method, status, then in [("GET", 302, ("GET", b"")), ("POST", 303, ("GET", b"")),
                                     ("PUT", 307, ("PUT", b"data")), ("POST", 308, ("POST", b"data"))]:
            with self.subTest(method=method, status=status):
                server = self.redirecting(status)
                self.assertEqual(len(self.once(caller(server.url, {"HTTP Method": method}))[0]), 1)
                self.assertEqual((server.seen[1].method, server.seen[1].body), then)

    def test_a_body_does_not_leave_tls(self):
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                       "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem".split(),
                       cwd=self.root, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.root / "cert.pem", self.root / "key.pem")
        plain = ScriptedServer(self, lambda it: response())
        secure = ScriptedServer(self, lambda it: response(307, Location=plain.url.upper()), tls)
        flow = caller(secure.url, {"HTTP Method": "POST", "SSL Context Service": "tls"})
        flow["services"] = {"tls": {"type": "StandardSSLContextService",
                                    "properties": {"Truststore Filename": "cert.pem", "Truststore Type": "PEM"}}}
        self.assertIn("without TLS", self.refusal(flow))
        self.assertEqual(plain.seen, [])

    def test_a_target_that_is_down_fails_only_its_flowfile(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            target = f"http://127.0.0.1:{closed.getsockname()[1]}"
            server = ScriptedServer(self, lambda it: response(302, Location=target))
            self.assertIn(f"Failure: GET to {target} failed", self.refusal(caller(server.url)))


class Bodies(ClientTest):
    def answering(self, sent, properties=None):
        return caller(ScriptedServer(self, lambda it: Closing(sent)).url, properties)

    def test_compressed_responses_are_decoded(self):
        for coding, body in [("deflate", zlib.compress(TEXT)), ("Deflate", zlib.compress(TEXT)[2:-4]),
                             ("x-gzip", gzip.compress(TEXT)), ("identity", TEXT), ("UTF-8", TEXT)]:
            with self.subTest(coding=coding):
                self.assertEqual(self.fetched(self.answering(response(200, body, Content_Encoding=coding))), TEXT)

    def test_a_part_of_a_response_is_never_a_success(self):
        packed = gzip.compress(TEXT)
        for name, sent in {
            "head": b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n",
            "length": response(200, TEXT)[:-1],
            "chunks": response(200, b"4\r\ndata\r\n", Content_Length=None, Transfer_Encoding="chunked"),
            "deflate": response(200, zlib.compress(TEXT)[:-1], Content_Encoding="deflate"),
            "after deflate": response(200, zlib.compress(TEXT) * 2, Content_Encoding="deflate"),
            "checksum": response(200, packed[:-8] + bytes(4) + packed[-4:], Content_Encoding="gzip"),
            "twice packed": response(200, gzip.compress(packed), Content_Encoding="gzip, gzip"),
            "other coding": response(200, b"packed", Content_Encoding="br"),
            "transfer coding": response(200, packed[:-20], Content_Length=None, Transfer_Encoding="gzip"),
            "range": response(206, b"da", Content_Range="bytes 0-1/4"),
        }.items():
            with self.subTest(name):
                self.assertRegex(self.refusal(self.answering(sent)), "^Failure: ")

    def test_a_flow_that_asks_for_a_coding_gets_the_body_as_it_is(self):
        flow = self.answering(response(200, b"packed", Content_Encoding="br"), {"Accept-Encoding": "br"})
        self.assertEqual(self.fetched(flow), b"packed")

    def test_an_attribute_gets_the_whole_body_or_a_mark(self):
        mark = "invokehttp.response.body.truncated"
        for size, kept, marked in [(None, TEXT, None), (len(TEXT), TEXT, None), (6, b"line 0", "true")]:
            properties = {"Response Body Attribute Name": "body"}
            if size:
                properties["Response Body Attribute Size"] = size
            (attributes,), _ = self.once(self.answering(response(200, TEXT), properties))
            self.assertEqual((attributes["body"].encode(), attributes.get(mark)), (kept, marked))
        _, (letter,) = self.once(self.answering(response(400, TEXT)))
        self.assertEqual(letter["attributes"][mark], "true")


class Retries(ClientTest):
    def test_only_an_idempotent_request_is_repeated_when_its_connection_closes(self):
        for method, requests, failed in [("POST", 2, 1), ("PUT", 3, 0)]:
            server = ScriptedServer(self, lambda it: Closing() if len(server.seen) == 2 else response())
            _, letters = self.once(caller(server.url, {"HTTP Method": method}, count=2))
            self.assertEqual((len(server.seen), len(letters)), (requests, failed), method)

    def test_exhausted_retries_become_dead_letters_after_the_time_that_was_asked_for(self):
        server = ScriptedServer(self, lambda it: response(503, Retry_After=1 if len(server.seen) == 1 else None))
        flow = caller(server.url, retry={"on": "Retry", "attempts": 2, "backoff": "1 ms"})
        self.assertEqual(self.refusal(flow), f"Retry: {server.url} answered 503 (tried 3 times)")
        self.assertGreater(server.seen[1].time - server.seen[0].time, 0.99)

    def test_a_retry_comes_when_the_server_asks_for_it(self):
        slow_clock = {"Date": "Sun, 06 Nov 1994 08:49:37 GMT", "Retry_After": "Sun, 06 Nov 1994 08:49:39 GMT"}
        for headers, backoff, least in [({"Retry_After": 1.5}, "1 ms", 1.5), (slow_clock, "1 ms", 2),
                                        ({"Retry_After": 0}, "1 ms", 1), ({"Retry_After": 1}, "10 min", 1)]:
            with self.subTest(headers=headers):
                server = ScriptedServer(self, lambda it: response(429 if len(server.seen) == 1 else 200, **headers))
                self.once(caller(server.url, retry={"on": "Retry", "backoff": backoff}))
                self.assertGreater(server.seen[1].time - server.seen[0].time, least - 0.01)

    def test_endless_errors_are_named_until_they_end(self):
        status = 500
        server = ScriptedServer(self, lambda it: response(status))
        retried = caller(server.url, retry={"on": "Retry", "attempts": 10000, "max_backoff": "50 ms"})
        looped = caller(server.url, penalty="50 ms")
        looped["connections"].append({"from": "call", "on": "Retry", "to": "call"})
        polling = caller(server.url)
        del polling["processors"]["make"], polling["connections"][0]
        for name, flow in [("retried", retried), ("looped", looped), ("polling", polling)]:
            with self.subTest(name):
                status = 500
                self.start(flow, data=name)
                eventually(lambda: f"{server.url} answered 500" in self.troubles())
                self.assertEqual(self.send("GET", "/health").status, 503)
                status = 200
                eventually(lambda: self.send("GET", "/health").status == 200)
                self.stop()

    def test_a_connection_that_times_out_is_an_outage(self):
        # It never accepts, so the TLS handshake gets no answer.
        with socket.create_server(("127.0.0.1", 0)) as silent:
            self.start(caller(f"https://127.0.0.1:{silent.getsockname()[1]}", {"Connection Timeout": "100 ms"}))
            eventually(lambda: "will keep trying" in self.log.read_text())
            self.assertEqual(self.queued("make -> call"), 1)
