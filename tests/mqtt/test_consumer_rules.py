"""The rules for every connector, for ConsumeMQTT on Mosquitto."""

from mqtt_connectors import MqttServerRules, MqttSource
from mqtt_flows import OnMosquitto


class Version5AtLeastOnce(MqttServerRules, MqttSource, OnMosquitto):
    pass


class OnlyKills(MqttSource):
    records, kills = 2800, 12
    test_memory_does_not_grow_with_the_amount_of_data = None


class ExactlyOnce(OnlyKills):
    qos, is_exactly_once = 2, True
    server_restarts = 0  # after one, Mosquitto 2.0.11 sends messages again that it had released


class Version3ExactlyOnce(ExactlyOnce, OnMosquitto):
    version = "v3.1.1"


class Version3AtLeastOnce(OnlyKills, OnMosquitto):
    version = "v3.1.1"


class Version5ExactlyOnce(ExactlyOnce, OnMosquitto):
    version = "v5.0"
