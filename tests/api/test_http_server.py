"""ListenHTTP and HandleHttpRequest, as their clients see them."""

import email.utils
import gzip
import http.client
import re
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

from running import Answer, FlowTest, eventually

TEXT = b"".join(b"line %d\n" % number for number in range(30000))
HELD = {"type": "Funnel", "disabled": True, "terminate": ["success"]}
ANSWER = {"type": "HandleHttpResponse", "terminate": ["success"],
          "properties": {"HTTP Status Code": 201, "HTTP Context Map": "map"}}


def listener(kind, properties=None):
    """Each request's flowfile is kept in the queue to `hold`, and the client gets an answer below 300."""
    properties = {"Listening Port": 0, **(properties or {})}
    if kind == "HandleHttpRequest":
        return service({"hold": HELD, "answer": ANSWER}, [("listen", "hold"), ("listen", "answer")], properties)
    return {"processors": {"listen": {"type": kind, "properties": properties}, "hold": HELD},
            "connections": [{"from": "listen", "on": "success", "to": "hold"}]}


def service(processors, connections, properties=None, context_map=None):
    listen = {"type": "HandleHttpRequest",
              "properties": {"Listening Port": 0, "HTTP Context Map": "map", **(properties or {})}}
    return {"services": {"map": {"type": "StandardHttpContextMap", "properties": context_map or {}}},
            "processors": {"listen": listen, **processors},
            "connections": [{"from": it[0], "on": "success", "to": it[1], **(it[2] if it[2:] else {})}
                            for it in connections]}


class ServerTest(FlowTest):
    starts = 0

    def serve(self, flow):
        self.starts += 1
        if self.starts > 1:
            self.stop()
        self.data = f"data{self.starts}"
        self.start(flow, data=self.data)
        self.listening = int(eventually(lambda: re.search(r"listening on \S+ port (\d+)", self.log.read_text()))[1])

    def post(self, body=b"x", headers=(), method="POST"):
        connection = http.client.HTTPConnection("127.0.0.1", self.listening, timeout=30)
        try:
            connection.putrequest(method, "/contentListener", skip_host="Host" in dict(headers))
            for name, value in [*headers, ("Content-Length", len(body))]:
                connection.putheader(name, value)
            connection.endheaders(body)
            return Answer(connection.getresponse())
        finally:
            connection.close()

    def held(self):
        return self.get("listFlowFiles", queue="listen -> hold")["flowfiles"]


class Requests(ServerTest):
    def each_listener(self, properties=None):
        for kind in ("ListenHTTP", "HandleHttpRequest"):
            self.serve(listener(kind, properties))
            yield kind

    def test_a_body_is_decoded_whole_or_refused(self):
        packed = zlib.compress(TEXT)
        for kind in self.each_listener():
            for coding, body, status in [
                ("deflate", packed[:-1], 400), ("deflate", packed + b"x", 400), ("deflate", TEXT, 400),
                ("gzip", gzip.compress(TEXT)[:-1], 400), ("br", TEXT, 415), ("nonsense", TEXT, 415),
                ("gzip, deflate", zlib.compress(gzip.compress(TEXT)), 415),
            ]:
                self.assertEqual(self.post(body, [("Content-Encoding", coding)]).status, status, (kind, coding))
            self.assertEqual(self.post(TEXT, [("Content-Encoding", "br")]).headers["Accept-Encoding"], "gzip, deflate")
            for coding, body in [("deflate", packed), ("DEFLATE", packed[2:-4]), ("gzip", gzip.compress(TEXT)),
                                 ("identity", TEXT)]:
                self.assertLess(self.post(body, [("Content-Encoding", coding)]).status, 300, (kind, coding))
            self.assertEqual([it["size"] for it in self.held()], [len(TEXT)] * 4)
            self.assertNotIn("http.headers.Content-Encoding", self.held()[0]["attributes"])
            self.assertEqual(self.sluice("queue", "show", "listen -> hold", "--content", "--data", self.data).encode(),
                             TEXT)

    def test_a_service_can_take_the_body_as_it_came(self):
        self.serve(listener("HandleHttpRequest", {"Decompress Request Body": False}))
        self.assertEqual(self.post(b"packed", [("Content-Encoding", "br")]).bytes, b"packed")

    def test_a_damaged_form_gives_no_part(self):
        part = b'Content-Disposition: form-data; name="a"\r\n\r\n1'
        for kind in self.each_listener():
            for form in [b"--b\r\n%s\r\n--b\r\n%s", b"-?b\r\n%s\r\n--b\r\n%s\r\n--b--",
                         b"--b\r\n%s\r\n--b--\r\n%s\r\n--b--", b"--b\r\n%s\r\n--b\r\n%s\r\n--b--and more\r\n"]:
                answer = self.post(form % (part, part), [("Content-Type", "multipart/form-data; boundary=b")])
                self.assertEqual(answer.status, 400, (kind, form))
            self.assertEqual(self.held(), [])

    def test_another_sites_page_cannot_reach_loopback(self):
        for kind in self.each_listener():
            rebound = f"shop.example:{self.listening}"
            for headers in [[("Origin", "https://shop.example")], [("Origin", "null")],
                            [("Origin", f"http://{rebound}"), ("Host", rebound)],
                            [("Sec-Fetch-Site", "cross-site"), ("Sec-Fetch-Dest", "image")]]:
                self.assertEqual(self.post(headers=headers).status, 403, (kind, headers))
            self.assertLess(self.post(headers=[("Origin", f"http://127.0.0.1:{self.listening}")]).status, 300)
            self.assertEqual(len(self.held()), 1)

    def test_a_flow_can_allow_an_origin(self):
        for _ in self.each_listener({"Allowed Origins": "http://localhost:3000, https://shop.example"}):
            self.assertLess(self.post(headers=[("Origin", "https://shop.example")]).status, 300)
            self.assertEqual(self.post(headers=[("Origin", "https://shop.example.org")]).status, 403)

    def test_a_repeated_header_keeps_all_its_values(self):
        for kind, properties, name in [
            ("ListenHTTP", {"HTTP Headers to receive as Attributes (Regex)": "X-.*"}, "X-Tag"),
            ("HandleHttpRequest", {}, "http.headers.X-Tag"),
        ]:
            self.serve(listener(kind, properties))
            self.post(headers=[("X-Tag", "a"), ("x-tag", "b")])
            self.assertEqual(self.held()[0]["attributes"][name], "a, b")

    def test_answers_have_the_date_and_say_which_methods_are_allowed(self):
        allowed = {"ListenHTTP": "POST, HEAD", "HandleHttpRequest": "DELETE, GET, POST, PUT"}
        for kind in self.each_listener():
            refused = self.post(method="PATCH")
            self.assertEqual((refused.status, refused.headers["Allow"]), (405, allowed[kind]))
            for answer in (refused, self.post(), self.send("GET", "/health")):
                self.assertAlmostEqual(email.utils.parsedate_to_datetime(answer.headers["Date"]).timestamp(),
                                       time.time(), delta=60)
        for path in ("/api/statistics", "/"):
            refused = self.send("PUT", path, {"Authorization": f"Bearer {self.token}"})
            self.assertEqual((refused.status, refused.headers["Allow"]), (405, "GET, HEAD"))


class AbandonedRequests(ServerTest):
    """A request that waited for `Request Expiration` would get 503, and only after the client has given up."""

    ending = {"type": "Funnel", "terminate": ["success"]}

    def post_and_wait(self):
        pending = self.enterContext(ThreadPoolExecutor()).submit(self.post)
        eventually(self.held)
        return pending

    def test_a_flowfile_that_ends_unanswered_gets_500(self):
        failing = {"type": "SplitJson", "terminate": ["split", "original"], "properties": {"JsonPath Expression": "$"}}
        for name, last in [("dead letter", failing), ("terminated", self.ending)]:
            self.serve(service({"last": last}, [("listen", "last")]))
            self.assertEqual(self.post(b"{").status, 500, name)

    def test_an_expired_flowfile_gets_500(self):
        self.serve(service({"answer": ANSWER}, [("listen", "answer", {"expire_after": "1 ns"})]))
        self.assertEqual(self.post().status, 500)

    def test_a_purged_flowfile_gets_500(self):
        self.serve(service({"hold": HELD}, [("listen", "hold")]))
        pending = self.post_and_wait()
        self.get("purgeFlowFiles", queue="listen -> hold")
        self.assertEqual(pending.result().status, 500)

    def test_a_clone_can_still_answer(self):
        self.serve(service({"end": self.ending, "hold": {**ANSWER, "disabled": True}},
                           [("listen", "end"), ("listen", "hold")]))
        pending = self.post_and_wait()
        eventually(lambda: self.processor("end")["total"]["in"]["count"] == 1)
        self.assertLess(self.ask("start", processor="hold").status, 300)
        self.assertEqual(pending.result().status, 201)

    def test_fragments_and_a_bin_keep_the_request_alive(self):
        split = {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}}
        merge = {"type": "MergeContent", "terminate": ["original"], "properties": {"Merge Strategy": "Defragment"}}
        for last, status in [(ANSWER, 201), (self.ending, 500)]:
            self.serve(service({"split": split, "merge": merge, "last": last},
                               [("listen", "split"), ("split", "merge", {"on": "splits", "max_count": 2}),
                                ("merge", "last", {"on": "merged"})]))
            self.assertEqual(self.post(b"line\n" * 20).status, status)

    def test_a_waiting_flowfile_keeps_the_request_alive(self):
        wait = {"type": "AwaitDescendants"}
        self.serve(service({"wait": wait, "end": self.ending, "answer": ANSWER},
                           [("listen", "wait"), ("wait", "end", {"on": "work"}), ("wait", "answer")]))
        self.assertEqual(self.post().status, 201)

    def test_a_flow_that_is_answered_from_elsewhere_can_keep_the_request_waiting(self):
        self.serve(service({"end": self.ending}, [("listen", "end")],
                           context_map={"Answer Abandoned Requests": False, "Request Expiration": "200 ms"}))
        self.assertEqual(self.post().status, 503)
