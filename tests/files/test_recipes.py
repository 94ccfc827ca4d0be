"""Runs the recipes for logs and HTTP in examples/recipes, as their pages in docs/guides/recipes say to."""

import gzip
import http.client
import http.server
import json
import re
import shutil
import threading
import urllib.parse
from pathlib import Path

from file_flows import FileFlowTest, eventually

RECIPES = Path(__file__).resolve().parents[2] / "examples" / "recipes"


class RecipeTest(FileFlowTest):
    def use(self, recipe, **parameters):
        shutil.copy(RECIPES / f"{recipe}.json", self.root / "flow.json")
        self.parameters = [part for name, value in parameters.items() for part in ("--param", f"{name}={value}")]

    def command(self, *options):
        return super().command(*self.parameters, *options)

    def documents(self):
        return {path.name: json.loads(path.read_text()) for path in (self.root / "out").glob("*.json")}


class PagedApi(RecipeTest):
    PAGES = {
        "first": {"orders": [{"id": 1}, {"id": 2}], "next": "a&b c"},
        "a&b c": {"orders": [], "next": "last"},
        "last": {"orders": [{"id": 3, "item": "tea"}], "next": None},
    }

    def serve(self, refusals):
        """`refusals` has a status with which the first request for a cursor is answered. Returns the cursors asked."""
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                cursor = urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query)["cursor"][0]
                asked.append(cursor)
                body = json.dumps(PagedApi.PAGES[cursor]).encode()
                self.send_response(refusals.pop(cursor, 200))
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        server = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        self.use("paged-api", api=f"http://127.0.0.1:{server.server_port}")
        return asked

    def test_every_page_is_fetched_and_a_busy_server_is_asked_again(self):
        asked = self.serve({"last": 429})
        self.once()
        self.assertEqual(asked, ["first", "a&b c", "last", "last"])
        self.assertEqual(self.documents(), {"order-1.json": {"id": 1}, "order-2.json": {"id": 2},
                                            "order-3.json": {"id": 3, "item": "tea"}})

    def test_a_refused_page_ends_the_pass_with_a_dead_letter(self):
        asked = self.serve({"a&b c": 403})
        self.assertIn("answered 403", self.once(status=1))
        self.assertEqual(asked, ["first", "a&b c"])
        self.assertEqual(self.names("out"), ["order-1.json", "order-2.json"])


class MultiLineLogs(RecipeTest):
    TRACE = "payment failed\njava.io.IOException: timed out\n    at shop.Pay.charge(Pay.java:42)"

    def messages(self):
        return sorted((it["time"], it["level"], it["message"]) for it in self.documents().values())

    def test_an_error_keeps_its_stack_trace_and_comes_once_through_a_rotation(self):
        self.use("multi-line-logs")
        log = self.write("app.log", ("2025-03-01 14:30:00 INFO started\n"
                                     f"2025-03-01 14:30:05 ERROR {self.TRACE}\n"
                                     "2025-03-01 14:30:06 INFO no ERROR here\n").encode())
        self.once()
        first = ("2025-03-01 14:30:05", "ERROR", self.TRACE)
        self.assertEqual(self.messages(), [first])

        self.write("app.log.1.gz", gzip.compress(log.read_bytes() + b"2025-03-01 23:59:59 ERROR late\n"))
        log.unlink()
        self.write("app.log", b"2025-03-02 00:00:01 ERROR early\n  and more\n")
        self.once()
        self.assertEqual(self.messages(), [first, ("2025-03-01 23:59:59", "ERROR", "late"),
                                           ("2025-03-02 00:00:01", "ERROR", "early\n  and more")])


class HttpService(RecipeTest):
    def command(self, *options):
        # The port is in the log, at the level `info`.
        return ["info" if part == "warn" else part for part in super().command(*options)]

    def request(self, method, path, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)
        self.addCleanup(connection.close)
        connection.request(method, path, body)
        response = connection.getresponse()
        return response.status, response.read()

    def test_notes_are_saved_and_returned(self):
        self.use("http-service", port=0)
        self.start()
        listening = re.compile(r"listen: .*port (\d+)")
        eventually(lambda: listening.search(self.log()))
        self.port = int(listening.search(self.log())[1])

        self.assertEqual(self.request("GET", "/notes/todo"), (404, b""))
        self.assertEqual(self.request("PUT", "/notes/todo", b"buy tea"), (200, b"buy tea"))
        self.assertEqual((self.root / "notes" / "todo").read_bytes(), b"buy tea")
        self.assertEqual(self.request("PUT", "/notes/todo", b"buy milk")[0], 200)
        self.assertEqual(self.request("GET", "/notes/todo"), (200, b"buy milk"))
        self.assertEqual(self.request("DELETE", "/notes/todo")[0], 405)
        self.assertEqual(self.request("GET", "/notes/../flow.json")[0], 404)
