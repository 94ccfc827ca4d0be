"""PublishAMQP."""

import contextlib
import json
import random

from amqp_flows import QUEUE, AmqpTest
from connector_kit import _peak_anonymous_bytes
from running import eventually
from unreliable_link import UnreliableLink

FIELDS = {"exchange": "exchange", "key": "key", "user": "amqp$userId", "headers": "amqp$headers",
          "expiration": "amqp$expiration"}


class StampingLink(UnreliableLink):
    """Changes a header of the returned messages, as a broker's plugin may."""

    def _carry_answers(self, server, client, is_muted):
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 18):
                client.sendall(data.replace(b"early", b"later"))


class HeartbeatCountingLink(UnreliableLink):
    """Keeps the first message from the broker, which then only sends heartbeats, and counts the client's."""

    heartbeats = None

    def _carry_requests(self, client, server, is_muted):
        heartbeat = b"\x08\x00\x00\x00\x00\x00\x00\xce"
        while data := client.recv(1 << 18):
            if b"\x00\x3c\x00\x28" in data and self.heartbeats is None:  # basic.publish
                self.heartbeats = 0
                continue
            if self.heartbeats is not None:
                self.heartbeats += data.count(heartbeat)
            server.sendall(data)


class Publishing(AmqpTest):
    def flow(self, properties=(), attributes=(), **more):
        """Each line that offer() writes is a message, whose members in FIELDS become attributes."""
        put = {"Exchange Name": "${exchange}", "Routing Key": f"${{key:replaceEmpty('{QUEUE}')}}", **dict(properties)}
        fields = {name: f"$.{field}" for field, name in FIELDS.items()}
        names = ["read", "split", "fields", "set", "put"]
        return {"processors": {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
            "fields": {"type": "EvaluateJsonPath", "terminate": ["unmatched"],
                       "properties": {"Destination": "flowfile-attribute", "Path Not Found Behavior": "skip",
                                      **fields}},
            "set": {"type": "UpdateAttribute", "properties": dict(attributes)},
            "put": self.amqp("PublishAMQP", put, terminate=["success"], **more)},
            "connections": [{"from": source, "on": on, "to": target} for source, on, target
                            in zip(names, ["success", "splits", "matched", "success"], names[1:])]}

    def offer(self, count, odd=(), first=0):
        """`odd` has further members for some of the numbers."""
        self.drop(f"{first}.json", "".join(json.dumps({"n": it, **dict(odd).get(it, {})}) + "\n"
                                           for it in range(first, first + count)))

    def numbers(self, queue=QUEUE):
        return [json.loads(it)["n"] for it in self.bodies(queue)]

    def reasons(self, count):
        """Of the dead letters, by their number."""
        return {json.loads(self.ask("getDeadLetterContent", uuid=it["uuid"]).text)["n"]: it["reason"]
                for it in self.dead_letters(count)}

    def bind(self, exchange, kind, **binding):
        with self.channel() as channel:
            channel.exchange_delete(exchange)
            channel.exchange_declare(exchange, kind)
            channel.queue_bind(QUEUE, exchange, **binding)

    def test_attributes_become_properties(self):
        texts = {"contentType": "text/plain", "contentEncoding": "gzip", "correlationId": "c", "replyTo": "r",
                 "expiration": "600000", "messageId": "${fragment.index}", "type": "Łódź", "userId": "sluice",
                 "appId": "shop", "clusterId": "one", "deliveryMode": "1", "priority": "200",
                 "timestamp": "1700000000999", "headers": "{a=0| b = x=y |none||a=1,2}"}
        self.offer(1)
        self.run_once(self.flow({"Header Separator": "|"}, {f"amqp${name}": it for name, it in texts.items()}))
        ((properties, body),) = self.drain()
        self.assertEqual(body, b'{"n": 0}')
        self.assertEqual(vars(properties), {
            "content_type": "text/plain", "content_encoding": "gzip", "correlation_id": "c", "reply_to": "r",
            "expiration": "600000", "message_id": "1", "type": "Łódź", "user_id": "sluice", "app_id": "shop",
            "cluster_id": "one", "delivery_mode": 1, "priority": 200, "timestamp": 1700000000,
            "headers": {"a": "1,2", "b": "x=y", "none": None}})

    def test_a_message_is_persistent_by_default_and_takes_matching_attributes_as_headers(self):
        self.offer(1)
        self.run_once(self.flow({"Headers Source": "FlowFile Attributes", "Headers Pattern": r"h\..*|fragment\.index"},
                                {"h.a": "1,b=2", "not.h.b": "x", "amqp$priority": "high", "amqp$deliveryMode": "9"}))
        ((properties, _),) = self.drain()
        self.assertEqual({name: it for name, it in vars(properties).items() if it is not None},
                         {"delivery_mode": 2, "headers": {"h.a": "1,b=2", "fragment.index": "1"}})

    def test_what_is_refused_fails_alone_and_the_others_arrive_once_and_in_order(self):
        faults = {0: ({"exchange": "missing"}, "NOT_FOUND"), 300: ({"exchange": "missing"}, "NOT_FOUND"),
                  301: ({"key": "nowhere"}, "NO_ROUTE"), 302: ({"key": "nowhere"}, "NO_ROUTE"),
                  400: ({"user": "other"}, "user_id"), 500: ({"expiration": "soon"}, "invalid expiration"),
                  600: ({"key": "k" * 256}, "256 bytes"), 700: ({"headers": "CC=text"}, "unacceptable_type"),
                  800: ({"headers": "a=" + "x" * 140_000}, "headers take more"),
                  900: ({"padding": "x" * 300_000}, "larger than"), 950: ({"padding": "x" * 3_000_000}, "larger than"),
                  999: ({"key": "nowhere"}, "NO_ROUTE")}
        self.server.evaluate("application:set_env(rabbit, max_message_size, 200000)")
        self.addCleanup(self.server.evaluate, "application:set_env(rabbit, max_message_size, 134217728)")
        self.offer(1000, {number: members for number, (members, _) in faults.items()})
        self.start(self.flow())
        reasons = self.reasons(len(faults))
        for number, (_, words) in faults.items():
            self.assertIn(words, reasons[number])
        eventually(lambda: self.sent("put") == 1000 - len(faults))
        self.assertEqual(self.numbers(), [it for it in range(1000) if it not in faults])

    def publish_by_header(self, port):
        """Of 40 messages with one body, the odd ones must fail. Returns the numbers of those that have arrived."""
        self.bind("by-header", "headers", arguments={"x-match": "all", "odd": "0"})
        flow = self.flow({"Exchange Name": "by-header", "Port": port},
                         {"amqp$headers": "odd=${fragment.index:mod(2)},n=${fragment.index},stamp=early"})
        flow["processors"]["hold"] = {"type": "UpdateAttribute", "disabled": True, "terminate": ["success"]}
        flow["connections"].append({"from": "put", "on": "failure", "to": "hold"})
        self.drop("same.json", "{}\n" * 40)
        self.start(flow)
        eventually(lambda: (self.sent("put"), self.queued("put -> hold")) == (20, 20))
        failed = self.get("listFlowFiles", queue="put -> hold")["flowfiles"]
        self.assertEqual([int(it["attributes"]["fragment.index"]) for it in failed], list(range(1, 41, 2)))
        return [int(it.headers["n"]) for it, _ in self.drain()]

    def test_a_returned_message_is_told_from_those_that_differ_only_in_a_header(self):
        self.assertEqual(self.publish_by_header(self.server.port), list(range(2, 41, 2)))

    def test_a_returned_message_is_found_although_the_broker_has_changed_its_headers(self):
        with StampingLink(self.server.port) as link:
            self.assertEqual(set(self.publish_by_header(link.port)), set(range(2, 41, 2)))

    def test_an_exchange_that_is_deleted_while_in_use_fails_only_its_own_messages(self):
        self.bind("doomed", "fanout")
        self.offer(1, {0: {"exchange": "doomed"}})
        self.offer(1, first=1)
        self.start(self.flow())
        eventually(lambda: self.sent("put") == 2)
        with self.channel() as channel:
            channel.exchange_delete("doomed")
        self.offer(200, {it: {"exchange": "doomed"} for it in (50, 150)}, first=2)
        self.assertEqual(sorted(self.reasons(2)), [50, 150])
        eventually(lambda: self.sent("put") == 200)
        self.assertEqual(set(self.numbers()), set(range(202)) - {50, 150})

    def test_a_full_queue_is_an_outage_and_repeats_nothing_in_another(self):
        self.declare("small", max_length=100, overflow="reject-publish")
        self.offer(600, {it: {"key": "small"} for it in range(0, 600, 2)})
        self.start(self.flow(tasks=2))
        eventually(lambda: not self.is_healthy())
        self.assertIn("a queue is full", self.log.read_text())
        small = []
        eventually(lambda: small.extend(self.numbers("small")) or len(small) >= 300, 120)
        eventually(lambda: self.sent("put") == 600 and self.is_healthy())
        self.assertEqual(sorted(small + self.numbers("small") + self.numbers()), list(range(600)))
        self.assertEqual(self.get("getStatistics")["dead_letters"], 0)

    @contextlib.contextmanager
    def memory_alarm(self):
        self.server.evaluate("rabbit_alarm:set_alarm({{resource_limit, memory, node()}, []})")
        try:
            eventually(lambda: "memory" in self.server.evaluate("rabbit_alarm:get_alarms()"))
            yield
        finally:
            self.server.evaluate("rabbit_alarm:clear_alarm({resource_limit, memory, node()})")

    def test_a_memory_alarm_is_an_outage_and_repeats_nothing(self):
        self.offer(10)
        self.start(self.flow())
        eventually(lambda: self.sent("put") == 10)
        with self.memory_alarm():
            self.offer(500, first=10)
            eventually(lambda: not self.is_healthy())
            self.assertIn("low on memory", self.log.read_text())
        eventually(lambda: self.sent("put") == 510 and self.is_healthy(), 60)
        self.assertEqual(self.numbers(), list(range(510)))

    def test_a_large_message_outlasts_a_memory_alarm_and_fails_alone_if_it_is_returned(self):
        large = {"padding": "x" * 12_000_000}
        self.offer(3, {0: large, 1: {**large, "key": "nowhere"}})
        with self.memory_alarm():
            self.start(self.flow())
            eventually(lambda: not self.is_healthy())
        self.assertIn("NO_ROUTE", self.reasons(1)[1])
        eventually(lambda: self.sent("put") == 2)
        self.assertEqual(self.numbers(), [0, 2])

    def test_heartbeats_go_on_while_a_confirm_is_awaited(self):
        self.offer(1)
        with HeartbeatCountingLink(self.server.port) as link:
            self.start(self.flow({"Port": link.port}))
            eventually(lambda: link.heartbeats)
            self.assertEqual(link.connections, 1)

    def test_json_headers_that_cannot_be_sent_fail_alone(self):
        faults = {1: ({"CC": [QUEUE]}, "further queues"), 2: ({"a": {"k" * 256: 1}}, "256 bytes"),
                  3: ({"a": "x" * 2_000_000}, "more than")}
        self.offer(5, {number: {"headers": json.dumps(headers)} for number, (headers, _) in faults.items()})
        self.start(self.flow())
        reasons = self.reasons(len(faults))
        for number, (_, words) in faults.items():
            self.assertIn(words, reasons[number])
        eventually(lambda: self.sent("put") == 2)
        self.assertEqual(self.numbers(), [0, 4])

    def test_a_stop_repeats_nothing(self):
        self.offer(20_000)
        self.start(self.flow())
        eventually(self.depth)
        self.stop()
        self.sluice("run", "flow.json", "--once")
        self.assertEqual(self.depth(), 20_000)

    def test_large_and_empty_flowfiles_take_little_memory(self):
        body = random.Random(1).randbytes(70_000_000)
        (self.root / "in" / "large").write_bytes(body)
        self.drop("empty", "")
        flow = self.flow()
        flow = {"processors": {name: flow["processors"][name] for name in ("read", "put")},
                "connections": [{"from": "read", "on": "success", "to": "put"}]}
        with self.start_once(flow) as process:
            self.assert_is_small(_peak_anonymous_bytes(process))
        self.assertTrue(sorted(it for _, it in self.drain()) == [b"", body])
