"""RestLookupService, against a server on loopback."""

import base64
import json

from running import FlowTest, eventually
from scripted_server import Closing, ScriptedServer, response


def flow(url, keys=None, **properties):
    return {
        "services": {"json": {"type": "JsonTreeReader"}, "out": {"type": "JsonRecordSetWriter"},
                     "rest": {"type": "RestLookupService",
                              "properties": {"URL": url, "Record Reader": "json", **properties}}},
        "processors": {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "look": {"type": "LookupRecord", "properties": {
                "Record Reader": "json", "Record Writer": "out", "Lookup Service": "rest",
                "Result RecordPath": "/found", **(keys or {"id": "/id"})}},
            "reason": {"type": "ReplaceText", "properties": {
                "Replacement Strategy": "Always Replace", "Evaluation Mode": "Entire text",
                "Replacement Value": "${record.error.message:escapeJson():prepend('\"'):append('\"')}"}},
            "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
        "connections": [{"from": "read", "on": "success", "to": "look"},
                        {"from": "look", "on": "success", "to": "write"},
                        {"from": "look", "on": "failure", "to": "reason"},
                        {"from": "reason", "on": "success", "to": "write"}]}


class RestLookupTest(FlowTest):
    def results(self, described, *records):
        """For each record what was found, or the reason of its failure."""
        for number, record in enumerate(records):
            self.drop(str(number), json.dumps(record))
        self.file.write_text(json.dumps(described))
        self.sluice("run", "flow.json", "--once", "--no-listen")
        results = [json.loads(text) for _, text in sorted(self.written().items())]
        return [it if isinstance(it, str) else it[0].get("found") for it in results]

    def test_the_record_path_selects_from_the_answer(self):
        answers = {"/1": b'{"data": {"name": "Ana"}}', "/2": b'{"data": 7}', "/3": b'{"other": 1}', "/4": b""}
        server = ScriptedServer(self, lambda request: response(body=answers[request.path]))
        found = self.results(flow(server.url + "/${id}", **{"Record Path": "/data"}), *({"id": n} for n in range(1, 5)))
        self.assertEqual(found, [{"name": "Ana"}, {"data": 7}, None, None])

    def test_a_value_is_encoded_once_and_adds_no_header(self):
        server = ScriptedServer(self, lambda request: response(body=b"{}"))
        described = flow(server.url + "/a/${id}?q=${id:urlEncode()}", **{"X-Id": "[${id}${filename}]"})
        self.results(described, {"id": "é +%2F/?#&\r\nX: 1"})
        encoded = "%C3%A9%20%2B%252F%2F%3F%23%26%0D%0AX%3A%201"
        self.assertEqual([(it.path, it.headers["X-Id"], it.headers["X"]) for it in server.seen],
                         [(f"/a/{encoded}?q={encoded}", "[0]", None)])

    def test_a_value_cannot_leave_its_path(self):
        server = ScriptedServer(self, lambda request: response(body=b"{}"))
        for reason in self.results(flow(server.url + "/a/${id}/b"), {"id": ".."}, {"id": "."}):
            self.assertIn("a segment of the URL's path", reason)
        self.assertEqual(server.seen, [])

    def test_a_value_cannot_choose_the_server(self):
        server = ScriptedServer(self, lambda request: response(body=b"{}"))
        [reason] = self.results(flow("http://127.0.0.1:${id}/a"), {"id": server.url.rpartition(":")[2]})
        self.assertIn("may not choose the server", reason)
        self.assertEqual(server.seen, [])

    def test_a_body_is_posted_with_its_type_and_the_login(self):
        server = ScriptedServer(self, lambda request: response(body=request.body))
        described = flow(server.url, {"request.method": "/method", "request.body": "/body", "mime.type": "/type"},
                         **{"Basic Authentication Username": "ana", "Basic Authentication Password": "secret"})
        good = {"method": "post", "body": '{"a": 1}', "type": "application/json"}
        found = self.results(described, good, good | {"type": "a/b\r\nX: 1"}, good | {"method": "trace"})
        self.assertEqual(found[0], {"a": 1})
        self.assertIn("Content-Type", found[1])
        self.assertIn("request.method", found[2])
        self.assertEqual([(it.method, it.headers["Content-Type"], it.headers["Authorization"]) for it in server.seen],
                         [("POST", "application/json", "Basic " + base64.b64encode(b"ana:secret").decode())])

    def test_a_refusal_is_returned_by_default(self):
        server = ScriptedServer(self, lambda request: response(404, b'{"error": "none"}'))
        self.assertEqual(self.results(flow(server.url + "/${id}"), {"id": 1}), [{"error": "none"}])

    def test_an_evaluated_refusal_a_huge_answer_and_a_malformed_one_fail(self):
        answers = {"/1": response(404, b"{}"), "/2": Closing(response(body=b" " * (17 << 20))),
                   "/3": response(body=b"<html>")}
        server = ScriptedServer(self, lambda request: answers[request.path])
        described = flow(server.url + "/${id}", **{"Response Handling Strategy": "Evaluated"})
        reasons = self.results(described, {"id": 1}, {"id": 2}, {"id": 3})
        for reason, cause in zip(reasons, ["answered 404", "larger than 16 MB", "cannot be read"], strict=True):
            self.assertIn(cause, reason)

    def test_flowfiles_wait_while_the_server_is_down(self):
        answers = [Closing(b"")]
        server = ScriptedServer(self, lambda request: answers[-1])
        self.start(flow(server.url + "/${id}"))
        self.drop("a", '{"id": 1}')
        eventually(lambda: self.processor("look").get("outage"))
        answers.append(response(503, b'{"error": "busy"}'))
        eventually(lambda: "answered 503" in (self.processor("look").get("outage") or ""))
        self.assertEqual(self.written(), {})
        answers.append(response(body=b'{"name": "Ana"}'))
        self.assertEqual(json.loads(eventually(self.written)["a"]), [{"id": 1, "found": {"name": "Ana"}}])
