"""ConsumeMQTT and PublishMQTT as the connector kit takes them."""

import json
from unittest import mock

from connector_kit import ServerRules, SinkRules, SourceRules
from mqtt_flows import KEEP_ALIVE, QOS, TIME_LIMIT, VERSION, Session, consuming, publishing
from private_server import PASSWORD, USER


class MqttConnector:
    secret = PASSWORD
    transit_uri = "tcp://127.0.0.1:"
    is_exactly_once = False
    records, kills, server_restarts = 6400, 30, 3
    version, qos = "v5 AUTO", 1
    time_limit = 4
    padding = ""
    settings = ["set_tcp_nodelay true"]  # otherwise the kit's proxy delays each window by 40 ms

    def setUp(self):
        super().setUp()
        # Mosquitto syncs nothing before it acknowledges, so killing it would lose messages whatever Sluice does.
        self.enterContext(mock.patch.object(self.server, "crash", self.server.stop))

    def services(self, port, secret):
        self.properties = {"Broker URI": f"tcp://127.0.0.1:{port}", "Username": USER, "Password": secret,
                           VERSION: self.version, QOS: str(self.qos), KEEP_ALIVE: 4, TIME_LIMIT: self.time_limit}
        return {}

    def lines(self, numbers):
        return [f'{{"number":{it},"text":"record {it}{self.padding}"}}' for it in numbers]

    def test_memory_does_not_grow_with_the_amount_of_data(self):
        self.records, self.padding = 3000, "." * 30_000
        super().test_memory_does_not_grow_with_the_amount_of_data()


class MqttServerRules(ServerRules):
    def test_a_server_that_falls_silent_is_an_outage(self):
        self.time_limit = 1  # `/health` waits for a second attempt
        super().test_a_server_that_falls_silent_is_an_outage()

    def test_health_does_not_wait_for_four_attempts_that_each_time_out(self):
        self.time_limit = 3
        self.offer(range(100))
        self.link.fall_silent()
        self.start(self.linked_flow())
        self.await_outage(60)
        self.assertLess(self.link.connections, 4)


class MqttSource(MqttConnector, SourceRules):
    @property
    def commit_marker(self):
        """A PUBACK, or in turn a PUBREC and a PUBCOMP."""
        return b"\x40\x02" if self.qos == 1 else self.random.choice([b"\x50\x02", b"\x70\x02"])

    def reset(self):
        Session(self.server, self.topic, client_id=self.topic, qos=self.qos)

    def connector(self):
        return consuming({**self.properties, "Client ID": self.topic, "Topic Filter": self.topic,
                          "Max Queue Size": 40, "Message Demarcator": "\n"})

    def flow_around(self, **options):
        flow = super().flow_around(**options)
        flow["connections"][0]["on"] = "Message"
        return flow

    def offer(self, numbers):
        self.publish(self.lines(numbers), qos=self.qos)

    def disturb(self, process, number, seconds):
        """The last half second of a run with `--once` is spent waiting, and the work is done long before."""
        return super().disturb(process, number, min(max(seconds - 0.5, 0.05), 0.1))


class MqttSink(MqttConnector, SinkRules):
    commit_marker = rb'"number":\d*[27]5,'

    def reset(self):
        self.witness = Session(self.server, self.topic)

    def connector(self):
        return publishing({**self.properties, "Topic": self.topic, "Message Demarcator": "\n"})

    def offer(self, numbers):
        self.drop(f"{numbers[0]}.json", "\n".join(self.lines(numbers)))

    def stored(self):
        return [(it["number"], it["text"]) for it in map(json.loads, self.witness.payloads())]
