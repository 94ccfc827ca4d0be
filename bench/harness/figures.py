"""What a run can measure."""

from collections.abc import Mapping
from dataclasses import dataclass


class BenchError(Exception):
    """The benchmark cannot start, or a run failed or counted wrongly."""


def expect(found: Mapping[str, object], expected: Mapping[str, object]) -> None:
    wrong = [f"{key}: {found.get(key)}, not {value}" for key, value in expected.items() if found.get(key) != value]
    if wrong:
        raise BenchError(f"wrong result: {'; '.join(wrong)}")


@dataclass(frozen=True)
class Metric:
    key: str  # its name in JSON, where values are in seconds, bytes or cores
    heading: str
    unit: str = ""
    factor: float = 1  # from the value to `unit`
    decimals: int = 0

    def show(self, value: float) -> str:
        return f"{value * self.factor:,.{self.decimals}f} {self.unit}".strip()


TIME = Metric("time_seconds", "time", "s", decimals=3)
EXIT = Metric("exit_seconds", "to exit", "s", decimals=3)
FIRST_FLOWFILE = Metric("first_flowfile_seconds", "first flowfile", "ms", 1e3, 1)
CPU = Metric("cpu_seconds", "CPU", "s", decimals=3)
MEMORY = Metric("peak_anonymous_bytes", "memory", "MB", 1e-6, 1)
WRITTEN = Metric("written_bytes", "written", "MB", 1e-6, 1)
SIGNAL_UPDATES = Metric("signal_updates", "signal updates")
DATA_LEFT = Metric("data_left_bytes", "data left", "MB", 1e-6, 1)
IDLE_CPU = Metric("idle_cores", "idle CPU", "%", 100, 3)

METRICS = (TIME, EXIT, FIRST_FLOWFILE, CPU, MEMORY, WRITTEN, SIGNAL_UPDATES, DATA_LEFT, IDLE_CPU)

RATE = Metric("flowfiles_per_second", "flowfiles", "/s")
IDLE_MESSAGES = Metric("idle_messages_per_node_second", "idle: a node sends", "msg/s", decimals=1)
IDLE_BYTES = Metric("idle_bytes_per_node_second", "of", "B/s")
JOB_MESSAGES = Metric("job_messages_per_node", "job: a node sends", "msg")
JOB_BYTES = Metric("job_bytes_per_node", "of", "MB", 1e-6, 2)
BUSIEST_MESSAGES = Metric("job_messages_of_busiest_node", "the busiest, both ways", "msg")
BUSIEST_BYTES = Metric("job_bytes_of_busiest_node", "of", "MB", 1e-6, 2)

# Scenarios that have any of these get a table of their own.
CLUSTER_METRICS = (RATE, IDLE_MESSAGES, IDLE_BYTES, JOB_MESSAGES, JOB_BYTES, BUSIEST_MESSAGES, BUSIEST_BYTES)

# One run's values, or the medians of several. A metric that does not apply is absent.
Figures = dict[Metric, float]
