"""Provenance names the directory or the URL that a flowfile came from or went to."""

import json
import re
import urllib.request

from running import FlowTest, eventually


def processor(kind, properties, *terminate):
    return {"type": kind, "properties": properties, "terminate": list(terminate)}


class TransitUris(FlowTest):
    def details(self, kind):
        events = json.loads(self.sluice("provenance", "--kind", kind, "--json"))["events"]
        return sorted((it["processor"], it["details"]) for it in events)

    def test_files(self):
        for name in ("new 100%/sub/a", "listed/b", "listed/sub/c", "logs/app.log"):
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text("line\n")
        self.file.write_text(json.dumps({
            "processors": {"get": processor("GetFile", {"Input Directory": "new 100%"}, "success"),
                           "list": processor("ListFile", {"Input Directory": "listed"}),
                           "fetch": processor("FetchFile", {}, "success", "not.found", "permission.denied"),
                           "tail": processor("TailFile", {"File(s) to Tail": "logs/app.log"}, "success")},
            "connections": [{"from": "list", "on": "success", "to": "fetch"}]}))
        self.sluice("run", "flow.json", "--once")
        root = self.root.resolve().as_uri()
        self.assertEqual(self.details("RECEIVE"), [("get", root + "/new%20100%25/"), ("list", root + "/listed/"),
                                                   ("list", root + "/listed/"), ("tail", root + "/logs/")])
        self.assertEqual(self.details("FETCH"), [("fetch", root + "/listed/"), ("fetch", root + "/listed/sub/")])

    def url_of(self, listener):
        port = eventually(lambda: re.search(listener + r": listening on \S+ port (\d+)", self.log.read_text()))[1]
        return f"http://127.0.0.1:{port}"

    def test_requests_without_their_query(self):
        self.start({
            "services": {"map": {"type": "StandardHttpContextMap"}},
            "processors": {
                "listen": processor("ListenHTTP", {"Listening Port": 0, "Base Path": "events"}, "success"),
                "handle": processor("HandleHttpRequest", {"Listening Port": 0, "HTTP Context Map": "map"}),
                "answer": processor("HandleHttpResponse", {"HTTP Status Code": 200, "HTTP Context Map": "map"},
                                    "success")},
            "connections": [{"from": "handle", "on": "success", "to": "answer"}]})
        listen, handle = self.url_of("listen") + "/events", self.url_of("handle") + "/orders/7"
        for url in (listen, handle):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "?key=private", b"text").close()
        eventually(lambda: self.details("SEND"))
        self.assertEqual(self.details("RECEIVE"), [("handle", handle), ("listen", listen)])
        self.assertEqual(self.details("SEND"), [("answer", handle)])

    def test_a_call_without_its_credentials(self):
        self.start({"processors": {"listen": processor("ListenHTTP", {"Listening Port": 0}, "success")}})
        url = self.url_of("listen") + "/contentListener"
        (self.root / "caller.json").write_text(json.dumps({
            "processors": {
                "make": processor("GenerateFlowFile", {"Custom Text": "text"}),
                "call": processor("InvokeHTTP", {"HTTP Method": "POST",
                                                 "HTTP URL": url.replace("//", "//ann:hunter2@") + "?token=hunter3"},
                                  "Original", "Response")},
            "connections": [{"from": "make", "on": "success", "to": "call"}]}))
        self.sluice("run", "caller.json", "--once", "--data", "caller-data")
        (event,) = json.loads(self.sluice("provenance", "--kind", "SEND", "--json", "--data", "caller-data"))["events"]
        self.assertTrue(event["details"].startswith(url), event["details"])
        self.assertNotIn("hunter", event["details"])
