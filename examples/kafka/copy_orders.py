"""What examples/kafka/run does."""

import subprocess
import sys
from pathlib import Path

from kafka_server import Kafka, Message
from kill_example import Example, main

BROKEN = b'{"id": not JSON'


def order(number: int) -> Message:
    customer = f"customer {number % 977}"
    text = f'{{"id":{number},"customer":"{customer}","amount":{number % 1000}.{number % 100:02}}}'
    return Message(text.encode(), customer.encode())


def copy(example: Example) -> None:
    with Kafka() as kafka:
        kafka.create_topic("orders", 4)
        kafka.produce("orders", [BROKEN])
        kafka.produce("orders", map(order, range(example.rows)))
        print(f"Kafka listens on {kafka.address}. The topic has {example.rows:,} orders, and one broken message.")

        parameters = {"brokers": kafka.address}
        example.kill_on_the_way(parameters)
        last = subprocess.run([*example.command(parameters), "--once"], cwd=example.root, capture_output=True,
                              text=True)
        if last.returncode:
            raise RuntimeError(f"Sluice did not finish:\n{last.stderr}")
        example.check_table()

        rejected = {path.name: path.read_bytes() for path in (example.root / "rejected").iterdir()}
        print(f"The broken message is in rejected/{', '.join(rejected)}.")
        if list(rejected.values()) != [BROKEN]:
            raise RuntimeError("it should be there once, with its bytes")


if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent,
                  "Starts Kafka and PostgreSQL on loopback, copies a topic to a table with flow.json, and stops them.",
                  copy))
