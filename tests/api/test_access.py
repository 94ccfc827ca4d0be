"""Who may do what."""

import base64
import http.client
import json
import socket
import ssl
import stat
import subprocess
import time

from running import DOCUMENT, HOLDING, OPERATIONS, FlowTest, eventually

# Written apart from the document, so that a wrong role there shows.
VIEWER = {"getMetrics", "getOpenApi", "signIn", "getSession", "signOut", "makeLink", "getCatalog", "getDiagnostics",
          "getFlow", "getGraph", "getStatistics", "getHistory", "listBulletins", "listQueues", "getCluster"}
ADMIN = {"applyFlow", "checkFlow", "reloadFlow", "listVersions", "getVersion", "restoreVersion", "getAudit"}

# With something in every place: `cut` queues for `hold`, `wait` parks, `await` waits, `merge` bins and `bad` fails.
EVERYTHING = {
    "processors": {
        "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
        "cut": {"type": "SplitText", "properties": {"Line Split Count": 1}},
        "hold": {"type": "Funnel", "disabled": True, "terminate": ["success"]},
        "wait": {"type": "Wait", "terminate": ["success"],
                 "properties": {"Release Signal Identifier": "${filename}", "Target Signal Count": 5}},
        "await": {"type": "AwaitDescendants", "terminate": ["success"]},
        "merge": {"type": "MergeContent", "terminate": ["merged", "original"],
                  "properties": {"Minimum Number of Entries": 100}},
        "bad": {"type": "SplitJson", "terminate": ["split", "original"], "properties": {"JsonPath Expression": "$.*"}},
        "count": {"type": "UpdateCounter", "terminate": ["success"], "properties": {"Counter Name": "${filename}"}},
    },
    "connections": [{"from": "read", "on": "success", "to": "cut"}, {"from": "await", "on": "work", "to": "hold"},
                    *({"from": "cut", "on": "original", "to": to} for to in ("wait", "await")),
                    *({"from": "cut", "on": "splits", "to": to} for to in ("hold", "merge", "bad", "count"))],
}


class Access(FlowTest):
    def add_user(self, role):
        return self.sluice("user", "add", f"some-{role}", "--role", role).strip()

    def sign_in(self, name, secret):
        login = base64.b64encode(f"{name}:{secret}".encode()).decode()
        return self.send("POST", "/api/session", {"Authorization": f"Basic {login}"})

    def test_every_operation_works_as_the_document_says_for_exactly_the_roles_that_may_call_it(self):
        self.start(EVERYTHING)
        self.drop("classified.txt", "".join(f"classified {number}\n" for number in range(20)))
        eventually(lambda: len(self.get("listDeadLetters")["dead_letters"]) == 20 == self.queued("cut -> hold"))
        eventually(lambda: all(self.get("getStatus")[kind] for kind in ("waiters", "ancestors", "bins")))
        event = self.get("searchEvents", processor="bad")["events"][-1]
        queue, signal = {"queue": "cut -> hold", "limit": 1}, {"signal": "classified.txt"}
        patch = {"base": 1, "body": []}
        arguments = {
            "applyFlow": patch, "checkFlow": patch, "getVersion": {"number": 1}, "restoreVersion": {"number": 1},
            "getHistory": {"name": "cut"}, "start": {"processor": "cut"}, "stop": {"processor": "count"},
            "runOnce": {"processor": "hold"}, "terminate": {"processor": "count"}, "getStatus": {"disk": "true"},
            "getFlowFile": {"what": "cut -> hold"}, "getFlowFileContent": {"what": "cut -> hold"},
            "moveFlowFiles": {**queue, "to": "hold"}, "purgeFlowFiles": queue,
            "tapConnection": {"connection": "cut->hold"}, "setSignal": {**signal, "value": 1}, "clearSignal": signal,
            "replayDeadLetters": {"limit": 1}, "purgeDeadLetters": {"limit": 1}, "getLineage": {"uuid": event["uuid"]},
            **{name: {"event": event["id"]} for name in ("getEvent", "getEventContent", "replayEvent")},
        }
        tokens = {"nobody": "", **{role: self.add_user(role) for role in ("viewer", "operator", "admin")}}
        for name in OPERATIONS:
            for role, token in tokens.items():
                with self.subTest(operation=name, role=role):
                    answer = self.ask(name, token=token, **arguments.get(name, {}))
                    may = name in VIEWER or role == "admin" or (role == "operator" and name not in ADMIN)
                    expected = 200 if name == "getHealth" else 401 if role == "nobody" else 200 if may else 403
                    self.assertEqual(200 if answer.status == 204 else answer.status, expected, answer.text)
                    self.assertIn("default-src 'none'", answer.headers["Content-Security-Policy"])
                    if role in ("nobody", "viewer"):
                        self.assertNotIn("classified", answer.text)
        self.assertEqual(self.get("getOpenApi"), DOCUMENT)

    def test_only_the_page_and_the_health_are_open_and_unknown_things_are_named(self):
        self.start()
        for path, status in {"/": 200, "/app.js": 200, "/health": 200, "/api/none": 401, "/../flow.json": 401}.items():
            self.assertEqual(self.send("GET", path).status, status, path)
        owner = {"Authorization": f"Bearer {self.token}"}
        self.assertEqual(self.send("GET", "/api/none", owner).status, 404)
        self.assertEqual(self.send("GET", "/api/queues/purge?queue=x", owner).status, 405)
        self.assertIn("uuid", self.ask("purgeFlowFiles", queue="split -> hold", uid="x").text)
        for bad in ({"limit": 0}, {"limit": "many"}, {"limit": [1, 2]}, {"processor": ""}, {"attr": "x"}):
            self.assertEqual(self.ask("listDeadLetters", **bad).status, 400, bad)
        self.assertEqual(self.send("PATCH", "/api/flow?base=1", owner, b" " * 5_000_000).status, 413)
        self.assertEqual(self.send("GET", "/health", {"X-Long": "x" * 100_000}).status, 431)

    def test_foreign_hosts_and_origins_are_refused(self):
        self.start(HOLDING, "--allow-host", "proxy.example")
        own = f"127.0.0.1:{self.port}"
        for host, origin, status in [
                ("evil.example", None, 403), ("127.0.0.1.evil.example", None, 403), (own, "http://evil.example", 403),
                (own, "null", 403), (own, "http://127.0.0.1:1", 403), (own, f"http://{own}", 200),
                ("localhost:9", None, 200), ("proxy.example", "https://proxy.example", 200)]:
            headers = {"Authorization": f"Bearer {self.token}", "Host": host, **({"Origin": origin} if origin else {})}
            self.assertEqual(self.send("GET", "/api/flow", headers).status, status, (host, origin))

    def test_the_token_is_the_owners_alone_and_a_link_signs_in_once(self):
        self.start()
        control = self.root / "sluice-data" / "control"
        self.assertEqual({stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (control, *control.iterdir())}, {0})
        code = self.sluice("open").strip().split("#link=")[1]
        self.assertEqual(self.ask("getFlow", token=code).status, 401)
        session = self.ask("signIn", token=code).json["token"]
        self.assertEqual(self.ask("signIn", token=code).status, 401)
        self.assertEqual(self.ask("getSession", token=session).json, {"user": "admin", "role": "admin"})
        self.ask("signOut", token=session)
        self.assertEqual(self.ask("getSession", token=session).status, 401)
        self.assertNotIn(self.token, self.log.read_text())

        self.sluice("user", "reset", "admin")
        self.assertEqual(self.ask("getSession").status, 401)
        self.stop()
        self.assertIn("no flow serves", self.sluice("open", status=2))

    def test_passwords_are_hashed_wrong_ones_are_slowed_and_all_is_audited(self):
        self.start()
        self.sluice("user", "add", "night-shift", "--password", given="short\n", status=2)
        self.sluice("user", "add", "night-shift", "--role", "Operator", "--password", given="pässword: long\r\n")
        token = self.add_user("viewer")
        session = self.sign_in("night-shift", "pässword: long").json["token"]

        began = time.monotonic()
        statuses = [self.sign_in("night-shift", "wrong").status for _ in range(5)]
        self.assertGreaterEqual(time.monotonic() - began, 2.5)
        self.assertEqual((statuses[0], set(statuses)), (401, {401, 429}))

        self.sluice("user", "remove", "night-shift")
        self.assertEqual(self.ask("getSession", token=session).status, 401)
        actions = [(entry["action"], entry["user"]) for entry in self.get("getAudit")["entries"]]
        self.assertLessEqual({("sign-in", "night-shift"), ("sign-in failed", "night-shift")}, set(actions))
        self.assertIn("user remove", dict(actions))
        for path in (self.root / "sluice-data" / "control").iterdir():
            for secret in ("pässword", token, session):
                self.assertNotIn(secret.encode(), path.read_bytes(), path)

    def test_beyond_loopback_it_needs_tls_and_with_tls_the_commands_still_work(self):
        self.file.write_text(HOLDING)
        self.assertIn("needs TLS", self.sluice("run", "flow.json", "--listen", "0.0.0.0:0", status=2))
        self.assertFalse((self.root / "sluice-data").exists())
        subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=flow"
                       " -addext subjectAltName=DNS:flow.example -keyout key.pem -out cert.pem".split(),
                       cwd=self.root, check=True, capture_output=True)
        self.start(HOLDING, "--tls-cert", "cert.pem", "--tls-key", "key.pem")
        client = http.client.HTTPConnection("flow.example")
        self.addCleanup(client.close)
        client.sock = ssl.create_default_context(cafile=self.root / "cert.pem").wrap_socket(
            socket.create_connection(("127.0.0.1", self.port)), server_hostname="flow.example")
        client.request("GET", "/health")
        self.assertTrue(json.load(client.getresponse())["healthy"])
        self.assertTrue(self.sluice("open").startswith(f"https://127.0.0.1:{self.port}/"))

    def test_secrets_never_come_back(self):
        flow = json.dumps({
            "parameters": {"key": {"value": "hidden-1", "secret": True}},
            "processors": {"call": {
                "type": "InvokeHTTP", "disabled": True,
                "terminate": ["Original", "Response", "Retry", "No Retry", "Failure"],
                "properties": {"HTTP URL": "http://127.0.0.1:1/", "Request Username": "me",
                               "Request Password": "hidden-2", "X-Key": "#{key}"}}}})
        self.start(flow)
        change = [{"op": "add", "path": "/processors/call/properties/Request Password", "value": "hidden-3"}]
        answers = [self.ask("getFlow"), self.ask("checkFlow", change, base=1), self.ask("applyFlow", change, base=1),
                   self.ask("getVersion", number=1)]
        self.assertEqual(self.ask("applyFlow", [{**change[0], "value": "********"}], base=2).status, 400)
        self.file.write_text(flow.replace('"Request Password": ', '"Request Password" '))
        answers += [self.ask("reloadFlow"), self.ask("getFlow"), self.ask("getAudit")]
        self.assertEqual([answer.status for answer in answers], [200, 200, 200, 200, 422, 200, 200])
        for text in (self.log.read_text(), *(answer.text for answer in answers)):
            self.assertNotIn("hidden", text)
