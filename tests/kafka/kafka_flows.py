"""Flows against a real Kafka broker, which all the tests of a file share."""

import atexit
import itertools
import json
import subprocess

import kafka_server
from private_server import PASSWORD
from running import SLUICE, FlowTest
from unreliable_link import UnreliableLink

READERS_AND_WRITERS = {"csv": {"type": "CSVReader", "properties": {"Treat First Line as Header": True}},
                       "json": {"type": "JsonTreeReader"},
                       "to json": {"type": "JsonRecordSetWriter", "properties": {"Output Grouping": "output-oneline"}}}

_running = {}
_numbers = itertools.count(1)


class KafkaTest(FlowTest):
    """`self.server` is the broker. It also supplies the server's part of the connector kit's `Connector`, so list it
    before the kit's classes."""

    is_secured = False
    secret = PASSWORD
    transit_uri = "kafka://127.0.0.1:"

    @classmethod
    def setUpClass(cls):
        if cls.is_secured not in _running:
            _running[cls.is_secured] = kafka_server.Kafka(is_secured=cls.is_secured).__enter__()
            atexit.register(_running[cls.is_secured].__exit__)
        cls.server = _running[cls.is_secured]

    def unique(self, stem):
        """A name for a topic or a group that no other test has."""
        return f"{stem}-{next(_numbers)}"

    def new_topic(self, partitions=1, settings=None):
        topic = self.unique("topic")
        self.server.create_topic(topic, partitions, settings)
        return topic

    def make_link(self):
        return UnreliableLink(self.server.sasl_port, self.server.link_port)

    def service(self, port=None, secret=PASSWORD, **properties):
        """Straight to the broker, or through the port of make_link() with a password."""
        service = self.server.service(port, secret)
        service["properties"].update(properties)
        return service

    def services(self, port, secret):
        return {"kafka": self.service(port, secret, **{"Client Timeout": "10 sec"})}

    def flow(self, processors, connections=(), **services):
        """It has the service `kafka`, and those of READERS_AND_WRITERS that it names."""
        used = {name: it for name, it in READERS_AND_WRITERS.items() if f'": "{name}"' in json.dumps(processors)}
        return {"services": {"kafka": self.service(), **used, **services}, "processors": processors,
                "connections": list(connections)}

    def run_once(self, flow=None, status=0):
        """Runs the flow, or the last one again, with `--once`. Returns the finished process."""
        if flow is not None:
            self.file.write_text(json.dumps(flow))
        done = subprocess.run([SLUICE, "run", "flow.json", "--once", "--json"], cwd=self.root, capture_output=True,
                              text=True, timeout=300)
        self.assertEqual(done.returncode, status, done.stderr[-3000:])
        return done

    def check(self, flow, inputs, expect, **more):
        """Runs a stepwise flow test against the real broker."""
        test = {"name": self.id(), "flow": flow, "inputs": inputs, "expect": expect, "stepwise": True}
        (self.root / "test.json").write_text(json.dumps({"tests": [{**test, **more}]}))
        done = subprocess.run([SLUICE, "test", "--live", "test.json"], cwd=self.root, capture_output=True, text=True,
                              timeout=120)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
