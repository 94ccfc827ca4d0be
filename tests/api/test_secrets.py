"""Secrets reach the servers that they are for, and nothing that is shown or recorded."""

import ctypes
import io
import json

from running import FlowTest, eventually
from scripted_server import ScriptedServer, response

HELD = {"type": "Funnel", "disabled": True, "terminate": ["success"]}


def chain(*steps, **sections):
    """Each step is a name, a processor and the relationship that leads to the next. The last leads to `hold`."""
    names = [name for name, _, _ in steps] + ["hold"]
    return {"processors": {**{name: processor for name, processor, _ in steps}, "hold": HELD},
            "connections": [{"from": name, "on": on, "to": to} for (name, _, on), to in zip(steps, names[1:])],
            **sections}


def unpacked(frame):
    plain = ctypes.create_string_buffer(1 << 20)
    size = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(plain, ctypes.c_size_t(len(plain)), frame,
                                                       ctypes.c_size_t(len(frame)))
    assert size > 0
    return plain.raw[:size]


def unpacked_columns(body):
    """The names and cells of a stored column set."""
    rest = io.BytesIO(body[16:])

    def number():
        byte = rest.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * number()

    serials = number()
    while serials:
        number()
        serials -= number()
    parts = []
    for _ in range(number()):
        parts.append(rest.read(number()))
        if number() == 0:
            plain = ctypes.create_string_buffer(number())
            packed = rest.read(number())
            if len(packed) < len(plain):
                assert ctypes.CDLL("liblz4.so.1").LZ4_decompress_safe(packed, plain, len(packed), len(plain)) > 0
            parts.append(plain.raw if len(packed) < len(plain) else packed)
    return b"".join(parts)


def make(properties):
    return "make", {"type": "GenerateFlowFile", "every": "1 hour", "properties": properties}, "success"


def step(name, kind, properties=None, on="success", terminate=()):
    return name, {"type": kind, "properties": properties or {}, "terminate": list(terminate)}, on


class Secrets(FlowTest):
    def all_that_is_shown(self):
        """Stops the flow."""
        texts = [self.ask(it).text for it in ("getFlow", "searchEvents", "listBulletins", "listDeadLetters")]
        self.stop()
        self.sluice("dead-letters", "export", "exported")
        texts += [path.read_text() for path in self.root.glob("exported/*.json")]
        for command in (["provenance"], ["queue", "list", "--attr", "path=./"], ["dead-letters"]):
            texts += [self.sluice(*command), self.sluice(*command, "--json")]
        return "\n".join([*texts, self.log.read_text(), self.stored_events()])

    def stored_events(self):
        bodies = []
        for path in self.root.glob("sluice-data/**/*.events"):
            blocks = path.read_bytes()
            while blocks:
                start = 32 + int.from_bytes(blocks[:8], "big")
                end = start + int.from_bytes(blocks[8:16], "big")
                bodies.append((unpacked if start > 32 else unpacked_columns)(blocks[start:end]))
                blocks = blocks[end:]
        self.assertTrue(bodies)
        return b"".join(bodies).decode("latin-1")

    def test_a_token_is_fetched_with_a_secret_and_used(self):
        server = ScriptedServer(self, lambda it: response(200, b'{"access_token": "hidden-token"}')
                                if it.method == "POST" else response(401, b"hidden+key/1 is wrong"))
        (self.root / "client").write_text("hidden-client\n")
        (self.root / "key").write_text("hidden+key/1\n")
        self.start(chain(
            make({"Custom Text": "grant_type=client_credentials&client_secret=#{client}"}),
            step("login", "InvokeHTTP", {"HTTP Method": "POST", "HTTP URL": server.url}, "Response", ["Original"]),
            step("pick", "EvaluateJsonPath", {"Destination": "flowfile-attribute", "access_token": "$.access_token"},
                 "matched", ["unmatched"]),
            step("copy", "UpdateAttribute", {"line": "with ${access_token}", "db.password": "#{client}"}),
            step("say", "LogMessage", {"Log Level": "warn", "Log message": "got ${access_token}"}),
            step("log", "LogAttribute", {"Log Payload": True}),
            step("call", "InvokeHTTP", {"HTTP URL": server.url + "/${#{key}:urlEncode()}?page=2&api_key=hidden-query",
                                        "Authorization": "Bearer ${access_token}"}, "Response", ["Original"]),
            parameters={"client": {"file": "client"}, "key": {"file": "key"}}))
        eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        login, call = server.seen
        self.assertEqual(login.body, b"grant_type=client_credentials&client_secret=hidden-client")
        self.assertEqual((call.path, call.headers["Authorization"]),
                         ("/hidden%2Bkey%2F1?page=2&api_key=hidden-query", "Bearer hidden-token"))
        shown = self.all_that_is_shown()
        self.assertNotRegex(shown, ".{0,80}hidden.{0,20}")
        self.assertIn("/********?page=2&api_key=********", shown)

    def test_usual_names_and_those_that_the_flow_gives_are_masked(self):
        secret = ["Api-Key", "http.headers.X-Shop-Key", "http.query.param.key", "refreshToken", "AWS_SECRET_ACCESS_KEY",
                  "token.1", "PIN", "card.number", "http.headers.pin", "dbPwd", "db.pass", "consumer_key",
                  "http.headers.X-Session-Id"]
        within = {"link": "https://u:hidden@host/a?sig=hidden&b=1", "body": '{"id": 1, "password": "hidden\\"too"}',
                  "http.query.string": "key=hidden", "header": "Bearer hidden-123",
                  "command": 'curl -H "Authorization: Bearer hidden" -H "Api-Key: hidden-2"',
                  "xml": "<a><s:Password b='c'>hidden</s:Password></a>", "ini": "password = hidden",
                  "python": "{'password': 'hidden'}", "nested": json.dumps('{"token": "hidden"}'),
                  "login": "Basic hiddenABCDEF"}
        plain = {"kafka.key": "k1", "token_type": "Bearer", "nextPageToken": "page-2", "author": "key=value",
                 "http.headers.Idempotency-Key": "once", "masked": "********", "sftp": "sftp://user@host/",
                 "s3.key": "a/b", "token.count": "12", "Access-Control-Allow-Credentials": "true",
                 "WWW-Authenticate": 'Bearer realm="api"', "plan": "Basic 2024-plan",
                 "error": "invalid token: it has expired", "session.id": "visit-1"}
        (self.root / "in" / "file").write_text(json.dumps({**within, **plain, **{name: "hidden-1" for name in secret}}))
        paths = {name: f"$['{name}']" for name in [*secret, *within, *plain]}
        self.start(chain(
            step("read", "GetFile", {"Input Directory": "in"}),
            step("pick", "EvaluateJsonPath", {"Destination": "flowfile-attribute", **paths}, "matched", ["unmatched"]),
            step("log", "LogAttribute"), settings={"secret_attributes": ["pin", "card.*"]}))
        (queued,) = eventually(lambda: self.get("listFlowFiles", queue="log -> hold")["flowfiles"])
        self.assertLessEqual(plain.items(), queued["attributes"].items())
        self.assertEqual(queued["attributes"]["link"], "https://u:********@host/a?sig=********&b=1")
        attributes = self.sluice("queue", "show", "log -> hold").split("Content,")[0]
        self.assertNotRegex(self.all_that_is_shown() + attributes, ".{0,80}hidden.{0,20}")

    def test_a_flag_with_a_secret_name_does_not_mask_other_flags(self):
        self.start(chain(make({"has_token": "false"}), step("say", "LogMessage", {"Log message": "done is false"})))
        eventually(lambda: "done is false" in self.log.read_text())

    def test_the_attribute_that_a_secret_was_copied_from_is_masked(self):
        self.start(chain(make({"first": "hidden-1"}),
                         step("copy", "UpdateAttribute", {"Authorization": "Bearer ${first}"})))
        (queued,) = eventually(lambda: self.get("listFlowFiles", queue="copy -> hold")["flowfiles"])
        self.assertEqual(queued["attributes"]["first"], "********")

    def test_the_name_of_a_waiting_file_is_masked(self):
        self.start(chain(make({"token": "hidden-1", "filename": "hidden-1.txt"}),
                         step("wait", "Wait", {"Release Signal Identifier": "never"}, terminate=["expired"])))
        eventually(lambda: "********.txt" in self.sluice("status"))
        for command in ("status", "signals"):
            self.assertIn("********.txt", self.sluice(command, "--json"))

    def test_the_flow_keeps_real_values_through_a_restart_a_move_and_a_replay(self):
        server = ScriptedServer(self, lambda it: response(401 if len(server.seen) == 1 else 200))
        flow = chain(make({"token": "hidden-1", "line": "with hidden-1"}))
        properties = {"HTTP URL": server.url, "X-Both": "${token} ${line}"}
        flow["processors"]["call"] = step("call", "InvokeHTTP", properties, terminate=["Original", "Response"])[1]
        flow["connections"].append({"from": "hold", "on": "success", "to": "call"})
        flow["processors"]["hold"] = {"type": "Funnel", "disabled": True}
        self.start(flow)
        eventually(lambda: self.queued("make -> hold"))
        self.stop()
        self.sluice("queue", "move", "make -> hold", "hold -> call")
        self.start(flow)
        eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        self.sluice("dead-letters", "replay", "--all")
        eventually(lambda: len(server.seen) == 2)
        self.assertEqual([it.headers["X-Both"] for it in server.seen], ["hidden-1 with hidden-1"] * 2)

    def test_a_reason_does_not_quote_a_secret(self):
        self.start(chain(make({"session.token": "hidden-" + "x" * 300}),
                         step("say", "LogMessage", {"Log Level": "${session.token}"})))
        (letter,) = eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        self.assertIn("********", letter["reason"])
        self.assertNotRegex(self.all_that_is_shown(), ".{0,80}hidden.{0,20}")

    def test_a_replay_lacks_what_was_masked_and_says_so(self):
        server = ScriptedServer(self, lambda it: response())
        properties = {"HTTP URL": server.url, "Request Header Attributes Pattern": "X-.*"}
        self.start(chain(make({"X-Token": "hidden-1", "X-Copy": "a hidden-1", "X-Card": "********1234"}),
                         step("call", "InvokeHTTP", properties, "Original", ["Response"])))
        (event,) = eventually(lambda: self.get("searchEvents", kind="SEND")["events"])
        self.assertEqual(self.get("replayEvent", event=event["id"])["omitted"], ["X-Copy", "X-Token"])
        eventually(lambda: len(server.seen) == 2)
        self.assertEqual([it for it in server.seen[1].headers.items() if it[0].startswith("X-")],
                         [("X-Card", "********1234")])

    def test_each_of_many_siblings_has_its_own_secrets_masked(self):
        lines = "".join(f"user-{it} hidden-{it}-a http://u:hidden-{it}-b@host/\n" for it in range(200))
        (self.root / "in").mkdir(exist_ok=True)
        (self.root / "in" / "users.txt").write_text(lines)
        self.start(chain(
            step("read", "GetFile", {"Input Directory": "in"}),
            step("split", "SplitText", {"Line Split Count": 1}, "splits", ["original"]),
            step("find", "ExtractText", {"user": r"^(\S+)", "token": r" (\S+) ", "url": r"(\S+)$"}, "matched",
                 ["unmatched"]),
            step("copy", "UpdateAttribute", {"copy": "${user}/${token}"}),
            step("pick", "RouteOnAttribute", {"one": "${user:equals('user-77')}"}, "one", ["unmatched"]),
            step("again", "UpdateAttribute", {"last": "<${token}>"}),
            step("log", "LogAttribute")))
        eventually(lambda: "user-77/" in self.log.read_text())
        shown = self.all_that_is_shown()
        self.assertNotIn("hidden", shown)
        for text in ("user-199/********", "http://u:********@host/", "<********>"):
            self.assertIn(text, self.stored_events())

    def test_events_are_masked_by_names_that_are_given_later(self):
        flow = chain(make({"pin": "hidden-1"}))
        for settings, is_shown in [({}, True), ({"secret_attributes": "pin"}, False)]:
            self.file.write_text(json.dumps({**flow, "settings": settings}))
            self.sluice("run", "flow.json", "--once", status=None)
            self.assertEqual("hidden" in self.sluice("provenance", "show", "1"), is_shown)

    def test_a_secret_is_refused_in_an_attribute_that_is_not_masked(self):
        flow = chain(make({"pin": "#{pin}"}), parameters={"pin": {"value": "hidden", "secret": True}})
        self.file.write_text(json.dumps(flow))
        self.assertIn("secret_attributes", self.sluice("validate", "flow.json", status=None))
        self.file.write_text(json.dumps({**flow, "settings": {"secret_attributes": ["pin"]}}))
        self.sluice("validate", "flow.json")

    def test_the_api_masks_a_key_in_a_property_and_does_not_take_the_mask_back(self):
        flow = chain(make({"Custom Text": '{"user": "u", "password": "hidden-1"}'}),
                     step("call", "InvokeHTTP", {"HTTP URL": "http://127.0.0.1/?key=hidden-2&sig=#{s}&token=${t}"},
                          "Original", ["Response"]), parameters={"s": "hidden-3"})
        flow["processors"]["call"]["disabled"] = True
        self.start(flow)
        document = self.get("getFlow")["document"]
        self.assertNotIn("hidden", json.dumps(document))
        url = document["processors"]["call"]["properties"]["HTTP URL"]
        self.assertEqual(url, "http://127.0.0.1/?key=********&sig=#{s}&token=${t}")
        change = [{"op": "replace", "path": "/processors/call/properties/HTTP URL", "value": url + "&a=1"}]
        self.assertEqual(self.ask("applyFlow", change, base=1).status, 400)
