"""What the tests of ConsumeMQTT and PublishMQTT share: a Mosquitto for each class, and other clients of it."""

import json
import time
import uuid

import paho.mqtt.client as paho
from mosquitto_server import Mosquitto
from private_server import PASSWORD, USER, output_of
from running import FlowTest

VERSION, QOS = "MQTT Specification Version", "Quality of Service (QoS)"
VERSIONS = ("v3.1.0", "v3.1.1", "v5.0")
KEEP_ALIVE, TIME_LIMIT = "Keep Alive Interval (seconds)", "Connection Timeout (seconds)"
RECORD_SERVICES = {"json": {"type": "JsonTreeReader"},
                   "lines": {"type": "JsonRecordSetWriter", "properties": {"Output Grouping": "output-oneline"}}}
RECORDS = {"Record Reader": "json", "Record Writer": "lines"}


class Session:
    """A lasting session of another client, which collects the messages of a topic filter."""

    def __init__(self, server, topic_filter, client_id=None, qos=1):
        self.server = server
        self.client_id = client_id or uuid.uuid4().hex
        self.messages = []
        self._subscribe(topic_filter, qos)

    def _visit(self, begin):
        """Calls begin(client, end), and stays until end() is called."""
        ended = []
        client = paho.Client(self.client_id, clean_session=False)
        client.username_pw_set(USER, PASSWORD)
        client.connect("127.0.0.1", self.server.port)
        begin(client, lambda *_: ended.append(True))
        deadline = time.monotonic() + 120
        while not ended:
            assert client.loop(0.1) == 0 and time.monotonic() < deadline
        client.disconnect()
        client.loop(0.1)

    def _subscribe(self, topic_filter, qos):
        def begin(client, end):
            client.on_subscribe = end
            client.subscribe(topic_filter, qos)
        self._visit(begin)

    def take(self, after=lambda: None):
        """All messages so far. It is connected while `after` runs, and so gets those at QoS 0 too. A marker that it
        sends to itself shows where they end."""
        marker = f"marker/{uuid.uuid4().hex}"

        def begin(client, end):
            # The answer to unsubscribing shows that the broker has read the acknowledgements before it. Closing the
            # connection sooner can lose those, and the next visit would get their messages again.
            client.on_unsubscribe = end
            client.on_message = lambda _, __, it: client.unsubscribe(marker) if it.topic == marker else self._keep(it)
            while not client.is_connected():
                assert client.loop(0.1) == 0
            after()
            client.subscribe(marker, 1)
            client.publish(marker, qos=1)
        self._visit(begin)
        return self.messages

    def _keep(self, message):
        if not message.topic.startswith("marker/"):
            self.messages.append(message)

    def payloads(self):
        return [message.payload.decode() for message in self.take()]


class OnMosquitto(FlowTest):
    settings = ()

    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(Mosquitto(cls.settings))

    def setUp(self):
        self.topic = uuid.uuid4().hex[:20]
        super().setUp()

    def login(self):
        return {"Broker URI": self.server.uri, "Username": USER, "Password": PASSWORD}

    def publish(self, lines, *options, topic=None, qos=1):
        source = ["-l"] if len(lines) > 1 else ["-s"] if lines[0] else ["-n"]
        output_of(["mosquitto_pub", *self.server.client_options(), "-t", topic or self.topic, "-q", str(qos), *source,
                   *options], "\n".join(lines) + "\n" * (len(lines) > 1), timeout=120)

    def run_once(self, flow, status=0):
        self.file.write_text(json.dumps(flow))
        return self.sluice("run", "flow.json", "--once", status=status)

    def troubles(self):
        """What `/health` says, or the empty text."""
        answer = self.ask("getHealth")
        return "" if answer.json["healthy"] else answer.text

    def broker_log(self):
        return (self.server.directory / "log").read_text()


def consuming(properties, **settings):
    return {"type": "ConsumeMQTT", "properties": properties, **settings}


def publishing(properties, **settings):
    return {"type": "PublishMQTT", "properties": properties, **settings}
