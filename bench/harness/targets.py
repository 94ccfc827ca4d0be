"""The figures that Sluice holds itself to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from .cluster_scenarios import CAN_PIN_TWO_NODES, HAS_ZOOKEEPER
from .figures import DATA_LEFT, FIRST_FLOWFILE, IDLE_CPU, MEMORY, RATE, TIME, Figures, Metric
from .http_scenarios import HAS_HTTP_TOOLS, POSTS_TIME
from .page_scenarios import HAS_BROWSER
from .record_scenarios import HAS_MILLER


@dataclass(frozen=True)
class Target:
    """A scenario's median must be at most `limit` or, with a baseline, at most `limit` times the baseline's."""

    claim: str
    scenario: str
    metric: Metric
    limit: float
    baseline: str | None = None
    is_floor: bool = False  # at least, instead

    def value(self, medians: Mapping[str, Figures]) -> float:
        divisor = medians[self.baseline][self.metric] if self.baseline else 1
        return medians[self.scenario][self.metric] / divisor if divisor else math.inf

    def is_met(self, medians: Mapping[str, Figures]) -> bool:
        return self.value(medians) >= self.limit if self.is_floor else self.value(medians) <= self.limit

    def show(self, value: float) -> str:
        return f"{value:.2f} x" if self.baseline else self.metric.show(value)


TARGETS = (
    Target("the job, against wc -l", "job", TIME, 2, baseline="wc"),
    Target("the job, against the plain flow", "job", TIME, 1.5, baseline="plain"),
    Target("the job's peak anonymous memory", "job", MEMORY, 150e6),
    Target("memory at 10 times the lines", "job-10x", MEMORY, 1.2, baseline="job"),
    Target("memory at 10 times the lines, 100-byte lines", "short-10x", MEMORY, 1.2, baseline="short"),
    Target("time at 10 times the lines, 100-byte lines", "short-10x", TIME, 11, baseline="short"),
    Target("Keep Source File, against cp and sync", "keep", TIME, 1.5, baseline="copy"),
    Target("splitting and filtering JSON, against jq", "json", TIME, 1, baseline="jq"),
    *((Target("ListenHTTP, against nginx or 40,000 posts a second", "listen", POSTS_TIME, 2, baseline="nginx"),)
      if HAS_HTTP_TOOLS else ()),
    *((Target("CSV to JSON, against Miller", "csv", TIME, 0.5, baseline="mlr"),) if HAS_MILLER else ()),
    Target("CSV to JSON's peak anonymous memory", "csv", MEMORY, 100e6),
    Target("the same at 10 times the rows", "csv-10x", MEMORY, 100e6),
    *((Target("a filter in SQL, against Miller", "query", TIME, 1, baseline="mlr-filter"),) if HAS_MILLER else ()),
    Target("that filter's peak anonymous memory", "query", MEMORY, 100e6),
    Target("that filter's at 10 times the rows", "query-10x", MEMORY, 100e6),
    Target("start to first flowfile", "start", FIRST_FLOWFILE, 0.050),
    Target("idle CPU, of one core", "idle", IDLE_CPU, 0.002),
    Target("the job, against provenance off", "job", TIME, 1.25, baseline="unrecorded"),
    Target("AwaitDescendants, against the job", "await", TIME, 1, baseline="job"),
    Target("memory with 10,000,000 flowfiles queued", "deep", MEMORY, 200e6),
    Target("restart to first flowfile, with those", "deep", FIRST_FLOWFILE, 2),
    Target("memory with 1,000,000 waiters", "waiters", MEMORY, 200e6),
    Target("idle CPU with those", "waiters", IDLE_CPU, 0.002),
    Target("from a signal to its waiter's output", "waiters", TIME, 0.010),
    Target("memory to split 10 GB", "job-10x", MEMORY, 150e6),
    Target("memory to split a 3 GB line", "long-line", MEMORY, 150e6),
    Target("a lineage among 10,000,000 events", "lineage", TIME, 1),
    *((Target("the job with its page open, against without", "watched", TIME, 1.05, baseline="served"),
       Target("drawing 500 processors", "draw", TIME, 2)) if HAS_BROWSER else ()),
    Target("data directory after the job", "job", DATA_LEFT, 20e6),
    *((Target("a CPU-bound flow on two nodes, against one", "two-nodes", RATE, 1.7, "one-node", is_floor=True),)
      if CAN_PIN_TWO_NODES else ()),
    *((Target("1 KB flowfiles to another node", "crossing", RATE, 200_000, is_floor=True),) if HAS_ZOOKEEPER else ()),
)
