"""The rules for every connector, for PublishMQTT on Mosquitto."""

from mqtt_connectors import MqttServerRules, MqttSink
from mqtt_flows import OnMosquitto


class Version5(MqttServerRules, MqttSink, OnMosquitto):
    settings = [*MqttSink.settings, "message_size_limit 40000"]
    refused_record = {"number": -1, "text": "." * 40_000}
    refusal_words = "the message is too large"


class Version3WithASession(MqttSink, OnMosquitto):
    """A kill leaves the broker with QoS 2 messages that are not released."""

    version, qos = "v3.1.1", 2
    records, kills, server_restarts = 600, 10, 1
    test_memory_does_not_grow_with_the_amount_of_data = None
    test_only_the_flowfile_that_the_server_refuses_fails = None  # MQTT 3 does not tell: see test_publishing.py

    def connector(self):
        connector = super().connector()
        connector["properties"].update({"Session state": "Resume Session", "Client ID": self.topic})
        return connector
