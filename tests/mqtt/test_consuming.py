"""What ConsumeMQTT makes of messages, and what becomes of its session."""

import json
import shutil
import subprocess
import threading
import time

from mqtt_flows import KEEP_ALIVE, QOS, RECORD_SERVICES, RECORDS, VERSION, VERSIONS, OnMosquitto, Session, consuming
from running import eventually
from unreliable_link import UnreliableLink


class Consuming(OnMosquitto):
    def flow(self, properties=(), **settings):
        """Each flowfile is written to `out`, and its attributes to `attributes`."""
        properties = {**self.login(), "Topic Filter": f"{self.topic}/#", **dict(properties)}
        return {"services": RECORD_SERVICES,
                "processors": {
                    "consume": consuming(properties, **settings),
                    "write": {"type": "PutFile", "properties": {"Directory": "out"}},
                    "describe": {"type": "AttributesToJSON", "properties": {"Destination": "flowfile-content"}},
                    "note": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "attributes"}}},
                "connections": [{"from": "consume", "on": "Message", "to": "write"},
                                {"from": "write", "on": "success", "to": "describe"},
                                {"from": "describe", "on": "success", "to": "note"}]}

    def subscribed_flow(self, properties=(), **settings):
        Session(self.server, f"{self.topic}/#", client_id=self.topic, qos=2)
        return self.flow({"Client ID": self.topic, **dict(properties)}, **settings)

    def taken(self):
        """The attributes of each flowfile, by its content."""
        return {text: json.loads((self.root / "attributes" / name).read_text())
                for name, text in self.written().items()}

    def contents(self):
        return sorted(self.written().values())

    def begin_anew(self, name):
        self.topic = self.topic[:15] + name.replace(".", "")
        for folder in ("out", "attributes", "sluice-data"):
            shutil.rmtree(self.root / folder, ignore_errors=True)

    def test_the_defaults_keep_what_comes_between_runs_in_each_version(self):
        for version in VERSIONS:
            with self.subTest(version):
                self.begin_anew(version)
                flow = self.flow({VERSION: version})
                self.publish(["kept"], "-r", topic=f"{self.topic}/state")
                self.run_once(flow)
                self.assertEqual(self.taken()["kept"]["mqtt.isRetained"], "true")
                self.publish(["Łódź"], topic=f"{self.topic}//b", qos=2)
                self.publish([""])
                self.run_once(flow)
                # MQTT 3.1 does not tell whether there is a session, so it must subscribe again.
                self.assertEqual(self.contents(), ["", *["kept"] * (2 if version == "v3.1.0" else 1), "Łódź"])
                self.assertEqual({key: value for key, value in self.taken()["Łódź"].items() if "mqtt" in key}, {
                    "mqtt.broker": self.server.uri, "mqtt.topic": f"{self.topic}//b", "mqtt.qos": "1",
                    "mqtt.isDuplicate": "false", "mqtt.isRetained": "false", "mqtt.topic.segment.0": self.topic,
                    "mqtt.topic.segment.1": "", "mqtt.topic.segment.2": "b"})

    def test_a_changed_filter_ends_the_old_subscription_and_keeps_what_that_collected(self):
        for version in VERSIONS[1:]:
            with self.subTest(version):
                self.begin_anew(version)
                old, new = (self.flow({VERSION: version, "Topic Filter": f"{self.topic}/{it}"}) for it in "ab")
                self.run_once(old)
                self.publish(["collected"], topic=f"{self.topic}/a")
                self.run_once(new)
                self.publish(["unwanted"], topic=f"{self.topic}/a")
                self.publish(["wanted"], topic=f"{self.topic}/b")
                self.run_once(new)
                self.assertEqual(self.contents(), ["collected", "wanted"])

    def test_it_subscribes_again_if_the_broker_has_lost_the_session(self):
        self.start(self.flow({"Client ID": self.topic, VERSION: "v3.1.1"}))
        self.publish(["retained"], "-r")
        eventually(lambda: self.contents() == ["retained"])
        self.server.stop()
        eventually(self.troubles)
        (self.server.directory / "mosquitto.db").unlink()
        self.server.start()
        self.publish(["later"], "-r")
        eventually(lambda: self.contents() == ["later", "retained"])

    def test_a_clean_or_expired_session_keeps_nothing(self):
        for name, properties in (("clean", {"Session state": "Clean Session"}),
                                 ("short", {VERSION: "v5.0", "Session Expiry Interval": "0 secs"})):
            with self.subTest(name):
                self.begin_anew(name)
                self.run_once(self.flow(properties))
                self.publish(["missed"])
                self.run_once(self.flow(properties))
                self.assertEqual(self.contents(), [])

    def test_a_group_shares_the_messages(self):
        flow = self.flow({"Group ID": "workers", VERSION: "v5.0"})
        flow["processors"]["other"] = flow["processors"]["consume"]
        flow["connections"].append({"from": "other", "on": "Message", "to": "write"})
        self.start(flow)

        def both_have_had_one():
            self.publish(["probe"])
            return all(self.processor(name)["sent"].get("Message", {}).get("count")
                       for name in ("consume", "other"))
        eventually(both_have_had_one)
        lines = [f"{number:02}" for number in range(40)]
        self.publish(lines)
        eventually(lambda: set(lines) <= set(self.contents()))
        self.assertEqual([it for it in self.contents() if it != "probe"], lines)

    def test_records_get_the_added_fields_and_a_bad_message_fails_alone(self):
        flow = self.subscribed_flow(RECORDS)
        flow["processors"]["bad"] = {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "bad"}}
        flow["connections"].append({"from": "consume", "on": "parse.failure", "to": "bad"})
        self.publish(['{"n":1}', '[{"n":9},{"n":', '[{"n":2},{"n":3}]'])
        log = self.run_once(flow, status=None)
        records = [json.loads(line) for text in self.contents() for line in text.splitlines()]
        self.assertEqual(records, [{"n": n, "_topic": self.topic, "_qos": 1, "_isDuplicate": False,
                                    "_isRetained": False} for n in (1, 2, 3)])
        self.assertEqual(sum(int(it["record.count"]) for it in self.taken().values()), 3)
        self.assertEqual([path.read_text() for path in self.root.glob("bad/*")], ['[{"n":9},{"n":'])
        self.assertIn(f"on the topic {self.topic}", log)

        shutil.rmtree(self.root / "out")
        flow["processors"]["consume"]["properties"]["Add attributes as fields"] = "false"
        self.publish(['{"n":4}'])
        self.run_once(flow)
        self.assertEqual([json.loads(text) for text in self.contents()], [{"n": 4}])

    def test_a_reader_lookup_sees_the_attributes_of_the_message(self):
        flow = self.subscribed_flow(RECORDS | {"Add attributes as fields": "false"})
        lookup = {"type": "ReaderLookup", "properties": {"Service to Use": "${mqtt.topic}", self.topic: "json"}}
        flow["services"] = flow["services"] | {"lookup": lookup}
        flow["processors"]["consume"]["properties"]["Record Reader"] = "lookup"
        self.publish(['{"n":1}'])
        self.run_once(flow)
        self.assertEqual([json.loads(text) for text in self.contents()], [{"n": 1}])

    def test_a_message_and_properties_that_are_longer_than_the_buffer_arrive_whole(self):
        flow = self.subscribed_flow({VERSION: "v5.0", QOS: "2"})
        long = "".join(f"{number}," for number in range(500_000))
        properties = ["-V", "5", *["-D", "publish", "user-property", "name", "v" * 60_000] * 6]
        self.publish([long], qos=2)
        self.publish(["after " + long], *properties)
        self.publish(["short"], *properties)
        self.run_once(flow)
        self.assertTrue(self.contents() == [long, "after " + long, "short"])
        self.assertEqual({it["mqtt.topic"] for it in self.taken().values()}, {self.topic})

    def test_a_message_that_is_cut_off_leaves_no_trace_and_comes_again(self):
        link = self.enterContext(UnreliableLink(self.server.port))
        flow = self.subscribed_flow({"Broker URI": f"tcp://127.0.0.1:{link.port}", QOS: "2", "Message Demarcator": " "})
        messages = ["first", "." * 1_000_000 + "!" * 9 + "." * 1000, "last"]
        for message in messages:
            self.publish([message], qos=2)
        cut = link.cut_within_answer(b"!!!!")
        self.start(flow)
        self.assertTrue(cut.wait(30))
        eventually(lambda: "last" in " ".join(self.contents()))
        self.stop()
        self.run_once(flow)
        self.assertTrue(sorted(" ".join(self.contents()).split(" ")) == sorted(messages))

    def test_a_run_once_takes_the_backlog_and_ends_although_messages_keep_coming(self):
        flow = self.subscribed_flow({VERSION: "v5.0", "Max Queue Size": 2, "Message Demarcator": " "})
        backlog = [str(number) for number in range(60)]
        self.publish(backlog)
        ended = threading.Event()
        with subprocess.Popen(["mosquitto_pub", *self.server.client_options(), "-t", self.topic, "-q", "1", "-l"],
                              stdin=subprocess.PIPE, bufsize=0) as publisher:
            def keep_publishing():
                while not ended.wait(0.2):
                    publisher.stdin.write(b"live\n")
            thread = threading.Thread(target=keep_publishing)
            thread.start()
            try:
                self.run_once(flow)
            finally:
                ended.set()
                thread.join()
        self.assertEqual(sorted(it for it in " ".join(self.contents()).split() if it != "live"), sorted(backlog))

    def test_the_connection_outlasts_back_pressure_and_a_schedule_and_only_a_crash_sends_the_last_will(self):
        wills = Session(self.server, f"will/{self.topic}")
        will = {KEEP_ALIVE: 2, "Last Will Topic": f"will/{self.topic}", "Last Will QoS Level": "1"}
        flow = self.subscribed_flow({**will, "Last Will Message": "held", QOS: "2"})
        flow["processors"]["scheduled"] = consuming(
            {**self.login(), **will, "Last Will Message": "scheduled", "Topic Filter": "nothing", VERSION: "v5.0"},
            every="1 hour", terminate=["Message"])
        flow["processors"]["write"]["disabled"] = True
        flow["connections"][0]["max_count"] = 5
        lines = [f"{number:02}" for number in range(50)]
        self.publish(lines, qos=2)
        self.start(flow)
        eventually(lambda: self.queued("consume -> write") >= 5)
        time.sleep(9)  # Mosquitto looks every 5 seconds for clients that have been silent for 3.
        self.assertEqual(self.queued("consume -> write"), 5)
        self.stop()
        self.assertEqual(wills.payloads(), [])

        del flow["processors"]["write"]["disabled"]
        del flow["processors"]["scheduled"]
        self.start(flow)
        eventually(lambda: len(self.contents()) >= len(lines))
        self.assertEqual(self.contents(), lines)
        self.process.kill()
        self.assertEqual(eventually(wills.payloads), ["held"])
