"""ConsumeAMQP."""

import datetime
import decimal
import json
import random
import re
import resource
import struct
import threading
import time

import pika
from amqp_flows import QUEUE, AmqpTest
from connector_kit import _peak_anonymous_bytes
from running import eventually


class NestedHeaders(pika.BasicProperties):
    """One header of arrays within arrays, deeper than pika could encode it."""

    def encode(self):
        depth = 20_000
        table = b"\x01a" + b"".join(b"A" + struct.pack(">I", 5 * (depth - 1 - level)) for level in range(depth))
        return [struct.pack(">HI", self.FLAG_HEADERS, len(table)), table]


class Consuming(AmqpTest):
    def flow(self, properties=(), room=10_000, **more):
        """The flowfiles stay in the queue to `hold` until that is started."""
        return {"processors": {"get": self.amqp("ConsumeAMQP", {"Queue": QUEUE, **dict(properties)}, **more),
                               "hold": {"type": "UpdateAttribute", "disabled": True, "terminate": ["success"]}},
                "connections": [{"from": "get", "on": "success", "to": "hold", "max_count": room}]}

    def to_files(self, **more):
        return {"processors": {"get": self.amqp("ConsumeAMQP", {"Queue": QUEUE}, **more),
                               "write": {"type": "PutFile", "terminate": ["success"],
                                         "properties": {"Directory": "out"}}},
                "connections": [{"from": "get", "on": "success", "to": "write"}]}

    def held(self, count, queue="get -> hold"):
        eventually(lambda: self.queued(queue) == count)
        return [{name: value for name, value in it["attributes"].items() if name not in ("uuid", "path", "filename")}
                for it in self.get("listFlowFiles", queue=queue)["flowfiles"]]

    def broker_says(self, item):
        """Of the consumer's connection."""
        return self.server.evaluate(
            f"[rabbit_reader:info(P, [{item}]) || P <- rabbit_networking:connections(), lists:member("
            '{<<"connection_name">>, longstr, <<"get">>}, element(2, hd(rabbit_reader:info(P, [client_properties]))))]')

    def unacknowledged(self):
        answer = self.server.evaluate(f'rabbit_amqqueue:info(element(2, rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, '
                                      f'queue, <<"{QUEUE}">>))), [messages_unacknowledged])')
        return int(re.search(r"\d+", answer)[0])

    def test_properties_become_attributes(self):
        self.publish([b"full"], pika.BasicProperties(
            content_type="text/plain", content_encoding="gzip", delivery_mode=2, priority=7, correlation_id="c",
            reply_to="r", expiration="600000", message_id="Łódź", timestamp=1700000000, type="order", user_id="sluice",
            app_id="shop", cluster_id="one", headers={"a": "1", "b": None}))
        self.publish([b""], pika.BasicProperties())
        self.start(self.flow())
        place = {"amqp$exchange": "", "amqp$routingKey": QUEUE}
        self.assertEqual(self.held(2), [
            {**place, "amqp$contentType": "text/plain", "amqp$contentEncoding": "gzip", "amqp$deliveryMode": "2",
             "amqp$priority": "7", "amqp$correlationId": "c", "amqp$replyTo": "r", "amqp$expiration": "600000",
             "amqp$messageId": "Łódź", "amqp$timestamp": "1700000000000", "amqp$type": "order", "amqp$userId": "sluice",
             "amqp$appId": "shop", "amqp$clusterId": "one", "amqp$headers": "{a=1,b}"}, place])

    def test_each_format_of_headers(self):
        headers = {"text": 'a "b"', "big": -2**40, "yes": True, "none": None, "price": decimal.Decimal("-0.05"),
                   "at": datetime.datetime(1970, 1, 2), "raw": b"\xff\x00", "list": [1, {"k": "v", "n": None}]}
        formats = {"plain": {"Header Separator": "|", "Remove Curly Braces": "True"},
                   "json": {"Header Output Format": "JSON String"},
                   "each": {"Header Output Format": "FlowFile Attributes", "Header Key Prefix": "h"}}
        flow = {"processors": {"hold": self.flow()["processors"]["hold"]}, "connections": []}
        for name, properties in formats.items():
            self.declare(name)
            self.publish([b"x"], pika.BasicProperties(headers=headers), name)
            flow["processors"][name] = self.amqp("ConsumeAMQP", {"Queue": name, **properties})
            flow["connections"].append({"from": name, "on": "success", "to": "hold"})
        self.start(flow)
        (plain,), (as_json,), (each,) = (self.held(1, f"{name} -> hold") for name in formats)
        self.assertEqual(plain["amqp$headers"], 'text=a "b"|big=-1099511627776|yes=true|none|price=-0.05|at=86400000|'
                                                "raw=/wA=|list=[1, {k=v, n=null}]")
        self.assertEqual(json.loads(as_json["amqp$headers"]),
                         {**headers, "price": -0.05, "at": 86400000, "raw": "/wA="})
        self.assertEqual(each, {"amqp$exchange": "", "amqp$routingKey": "each", "h.text": 'a "b"', "h.yes": "true",
                                "h.big": "-1099511627776", "h.price": "-0.05", "h.at": "86400000", "h.raw": "/wA=",
                                "h.list": "[1, {k=v, n=null}]"})

    def test_a_message_that_cannot_be_read_or_is_too_large_fails_alone_with_its_body(self):
        self.publish([b"first", b"x" * 2000])
        self.publish([b"nested"], NestedHeaders())
        self.publish([b"last"])
        self.start(self.flow({"Max Inbound Message Body Size": "1 KB"}))
        self.held(2)
        large, nested = sorted(self.dead_letters(2), key=lambda it: it["reason"])
        self.assertIn("2000 bytes", large["reason"])
        self.assertIn(f'queue "{QUEUE}": its properties cannot be read', nested["reason"])
        self.assertEqual(self.ask("getDeadLetterContent", uuid=nested["uuid"]).text, "nested")
        eventually(lambda: self.unacknowledged() == 0)

    def test_back_pressure_shows_as_lag_and_keeps_the_connection_alive(self):
        self.publish(str(it) for it in range(300))
        self.start(self.flow({"Prefetch Count": 50}, room=100))
        self.held(100)
        eventually(lambda: (self.unacknowledged(), self.depth()) == (50, 150))
        eventually(lambda: re.search(rf'sluice_consumer_lag_messages.*topic="{QUEUE}".* 150\n',
                                     self.ask("getMetrics").text))
        received = self.broker_says("recv_cnt")
        eventually(lambda: self.broker_says("recv_cnt") not in (received, "{ok, []}"))
        self.stop()
        eventually(lambda: self.depth() == 200)
        self.assertEqual(self.bodies(), [str(it) for it in range(100, 300)])

    def test_messages_that_the_broker_took_back_under_back_pressure_do_not_come_twice(self):
        self.publish(str(it) for it in range(2200))
        self.start(self.flow(room=100))
        self.held(100)
        eventually(lambda: self.unacknowledged() == 2000)
        time.sleep(1)  # the consumer looks for a closed connection at most once a second
        self.server.evaluate('rabbit_networking:close_all_connections("it has waited too long")')
        eventually(lambda: self.depth() == 2100)
        self.get("start", processor="hold")
        eventually(lambda: (self.depth(), self.unacknowledged()) == (0, 0), 120)
        eventually(lambda: self.sent("hold") >= 2200)
        self.assertEqual(self.sent("get"), 2200)

    def test_what_cannot_be_stored_goes_back_to_the_queue(self):
        self.start(self.flow())
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (8_000_000, limits[1]))
        self.publish([bytes(12_000_000)])
        eventually(lambda: not self.is_healthy() and self.depth() == 1)
        self.assertEqual(self.queued("get -> hold"), 0)
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, limits)
        self.assertEqual(self.held(1)[0]["amqp$redelivered"], "true")
        eventually(lambda: (self.depth(), self.unacknowledged()) == (0, 0))

    def test_large_messages_take_little_memory(self):
        body = random.Random(1).randbytes(70_000_000)
        self.publish([body], pika.BasicProperties())
        with self.start_once(self.to_files()) as process:
            self.assert_is_small(_peak_anonymous_bytes(process))
        (file,) = self.root.glob("out/*")
        self.assertTrue(file.read_bytes() == body)

    def test_a_deleted_queue_is_an_outage_until_it_is_back(self):
        self.publish([b"before"])
        self.start(self.flow())
        self.held(1)
        with self.channel() as channel:
            channel.queue_delete(QUEUE)
        eventually(lambda: "NOT_FOUND" in self.log.read_text() and not self.is_healthy())
        self.assertIn("cancelled the consumer", self.log.read_text())
        self.declare(QUEUE)
        self.publish([b"after"])
        self.held(2)
        eventually(self.is_healthy)

    def test_a_single_pass_takes_what_is_there_although_more_comes(self):
        self.run_once(self.to_files())
        self.assertEqual(self.written(), {})
        self.publish(str(it) for it in range(200))
        is_over = threading.Event()

        def go_on_publishing():
            with self.channel() as channel:
                while not is_over.wait(0.005):
                    channel.basic_publish("", QUEUE, b"later")

        publisher = threading.Thread(target=go_on_publishing)
        publisher.start()
        try:
            self.run_once(self.to_files(tasks=2))
        finally:
            is_over.set()
            publisher.join()
        self.assertEqual(sorted(int(it) for it in self.written().values() if it != "later"), list(range(200)))

    def test_a_single_pass_ends_when_counted_messages_are_gone(self):
        self.publish([b"stays"])
        self.publish([b"expires"] * 5, pika.BasicProperties(expiration="1"))  # but only at the head of the queue
        self.run_once(self.to_files())
        self.assertEqual(list(self.written().values()), ["stays"])

    def test_a_scheduled_run_takes_one_batch(self):
        self.publish(str(it) for it in range(30))
        self.start(self.flow({"Batch Size": 7}, every="1 hour"))
        eventually(lambda: (self.unacknowledged(), self.depth()) == (7, 16))
        self.held(7)

    def test_several_tasks_share_a_quorum_queue_with_or_without_waiting_for_the_commit(self):
        for acknowledges_at_once in (False, True):
            self.declare(QUEUE, queue_type="quorum")
            self.start(self.flow({"Auto-Acknowledge Messages": acknowledges_at_once}, tasks=3),
                       data=f"data-{acknowledges_at_once}")
            with self.channel() as channel:
                eventually(lambda: channel.queue_declare(QUEUE, passive=True).method.consumer_count == 3)
                for number in range(500):
                    channel.basic_publish("", QUEUE, str(number))
            eventually(lambda: self.queued("get -> hold") == 500)
            self.stop()
            self.assertEqual(self.depth(), 0)
