"""ConsumeAMQP and PublishAMQP against RabbitMQ. The cases are in one process, because the broker starts slowly."""

from consume_cases import Consuming  # noqa: F401
from connection_cases import Connecting  # noqa: F401
from publish_cases import Publishing  # noqa: F401
from rule_cases import ConsumerRules, PublisherRules  # noqa: F401
