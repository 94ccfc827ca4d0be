"""The rules for every connector."""

import json

from amqp_flows import QUEUE, AmqpTest
from connector_kit import ServerRules, SinkRules, SourceRules
from private_server import PASSWORD
from running import eventually


class AmqpConnector:
    """AMQP has no services, so the kit's port and password go into the processor."""

    secret = PASSWORD
    transit_uri = "amqp://127.0.0.1:"
    is_exactly_once = False
    kills, server_restarts = 30, 1

    def reset(self):
        self.taken = []

    def services(self, port, secret):
        self.login = {"Port": port, "Password": secret}
        return {}

    def test_a_server_that_falls_silent_is_an_outage(self):
        """As in the kit, but it does not wait out the further tries after which /health reports an outage."""
        self.offer(range(100))
        self.start(self.linked_flow())
        self.await_recovery(100)
        self.link.fall_silent()
        self.offer(range(100, 200))
        eventually(lambda: "has been silent" in self.log.read_text(), 90)
        self.link.heal()
        self.await_recovery(200)


class PublisherRules(AmqpConnector, ServerRules, SinkRules, AmqpTest):
    records = 50_000
    commit_marker = rb"\x00\x3c\x00\x28"  # basic.publish
    refused_record = {"number": -1, "text": "x" * 3000}
    refusal_words = "NO_ROUTE"

    def connector(self):
        refused_size = len(json.dumps(self.refused_record))
        key = f"${{fileSize:equals({refused_size}):ifElse('nowhere', '{QUEUE}')}}"
        return self.amqp("PublishAMQP", {**self.login, "Routing Key": key}, tasks=2)

    def stored(self):
        self.taken += [json.loads(line) for body in self.bodies() for line in body.splitlines()]
        return [(it["number"], it["text"]) for it in self.taken]


class ConsumerRules(AmqpConnector, ServerRules, SourceRules, AmqpTest):
    records = 5000
    commit_marker = rb"\x00\x3c\x00\x50"  # basic.ack

    def connector(self):
        return self.amqp("ConsumeAMQP", {**self.login, "Queue": QUEUE, "Prefetch Count": 40}, tasks=2)

    def offer(self, numbers):
        self.publish(f'{{"number":{it}}}' for it in numbers)
