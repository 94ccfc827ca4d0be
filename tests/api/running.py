"""A real `sluice run` with its API. Every answer is checked against the OpenAPI document."""

import http.client
import json
import os
import re
import signal
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from pathlib import Path

import jsonschema

PROJECT = Path(__file__).resolve().parents[2]
SLUICE = os.environ.get("SLUICE", str(PROJECT / "build" / "sluice"))
DOCUMENT = json.loads((PROJECT / "tools" / "api" / "openapi.json").read_text())
OPERATIONS = {operation["operationId"]: (method.upper(), path, operation)
              for path, methods in DOCUMENT["paths"].items() for method, operation in methods.items()}
MAIN_JOB = (PROJECT / "examples" / "wait-notify.json").read_text()

# Lines from files in `in` lie in the queue to `hold`, and once that runs they are written to `out`.
HOLDING = """{
  // Kept as it is.
  "parameters": {"tag": "one"},
  "processors": {
    "read":  {"type": "GetFile", "properties": {"Input Directory": "in"}},
    "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
    "hold":  {"type": "UpdateAttribute", "disabled": true, "properties": {"filename": "#{tag}-${fragment.index}"}},
    "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}
  },
  "connections": [
    {"from": "read", "on": "success", "to": "split"},
    {"from": "split", "on": "splits", "to": "hold", "prioritizers": ["priority", "oldest"]}, // in this order
    {"from": "hold", "on": "success", "to": "write"}
  ]
}
"""


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError("it did not happen in time")
        time.sleep(0.02)
    return result


def resolved(part):
    return DOCUMENT["components"]["responses"][part["$ref"].split("/")[-1]] if "$ref" in part else part


class Answer:
    def __init__(self, response):
        self.status, self.headers, self.bytes = response.status, response.headers, response.read()
        self.text = self.bytes.decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.text)


class FlowTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "in").mkdir()
        self.file = self.root / "flow.json"

    def start(self, flow=HOLDING, *options, data="sluice-data", listen=("--listen", "127.0.0.1:0")):
        if flow is not None:
            self.file.write_text(flow if isinstance(flow, str) else json.dumps(flow))
        self.log = self.root / "stderr"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([SLUICE, "run", "flow.json", "--data", data, *listen, *options],
                                            cwd=self.root, stdout=subprocess.DEVNULL, stderr=log)
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)
        eventually(lambda: "are at" in self.log.read_text() or self.process.poll() is not None)
        self.assertIsNone(self.process.poll(), self.log.read_text())
        self.port = int(re.search(r"are at \S+:(\d+)", self.log.read_text())[1])
        self.token = (self.root / data / "control" / "admin.token").read_text().strip()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(30)

    def sluice(self, *words, status=0, given=None):
        done = subprocess.run([SLUICE, *words], cwd=self.root, capture_output=True, text=True, input=given, timeout=60)
        self.assertIn(done.returncode, [0, 1, 2] if status is None else [status], done.stderr)
        return done.stdout if status == 0 else done.stdout + done.stderr

    def drop(self, name, text):
        (self.root / "partial").write_text(text)
        (self.root / "partial").rename(self.root / "in" / name)

    def written(self):
        return {path.name: path.read_text() for path in self.root.glob("out/[!.]*")}

    def send(self, method, target, headers=None, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, target, body, headers or {})
            return Answer(connection.getresponse())
        finally:
            connection.close()

    def ask(self, operation, body=None, token=None, **query):
        """As the owner, unless a token is given; the empty one is no credential."""
        method, path, described = OPERATIONS[operation]
        headers = {} if token == "" else {"Authorization": f"Bearer {token or self.token}"}
        answer = self.send(method, f"{path}?{urllib.parse.urlencode(query, doseq=True)}", headers,
                           None if body is None else json.dumps(body))
        responses = described["responses"]
        self.assertTrue(answer.status >= 400 or str(answer.status) in responses, operation)
        content = resolved(responses.get(str(answer.status), responses["default"])).get("content")
        if content:
            media = content[answer.headers.get_content_type()]
            if "schema" in media:
                schema = {**media["schema"], "components": DOCUMENT["components"]}
                jsonschema.Draft202012Validator(schema).validate(answer.json)
        return answer

    def get(self, operation, body=None, **query):
        answer = self.ask(operation, body, **query)
        self.assertEqual(answer.status, 200, answer.text)
        return answer.json

    def queued(self, queue="split -> hold"):
        return next(it["count"] for it in self.get("listQueues")["queues"] if it["name"] == queue)

    def processor(self, name):
        return next(it for it in self.get("getStatistics")["processors"] if it["name"] == name)
