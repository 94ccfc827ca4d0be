"""ConsumeKafka keeps the rules of every connector."""

from connector_kit import ServerRules, SourceRules
from consumer_flows import ConsumerTest
from running import FlowTest


class ConsumeKafkaRules(ConsumerTest, SourceRules, ServerRules, FlowTest):
    partitions = 3
    records, kills, server_restarts = 500_000, 8, 1
    #: The metadata of an offset commit.
    commit_marker = rb"sluice:[0-9a-f]{8}-"

    def reset(self):
        """Each test has a topic and a group of its own."""
