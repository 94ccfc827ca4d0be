"""The targets, and the verdicts on them. Those against NiFi are against the tuned one."""

from dataclasses import dataclass

from harness.figures import MEMORY, TIME, Metric

from .metrics import IDLE_RESIDENT, LATENCY_99, LATENCY_MEDIAN, POST_TIME, rounded, show
from .results import Results, quotient

_LEAD = 5
_LOOP_LIMIT = 1.5


@dataclass(frozen=True)
class Verdict:
    claim: str
    measured: str
    target: str
    met: bool


def judge(results: Results) -> list[Verdict]:
    """Leaves out a target whose sides have not all run."""
    def lead(claim: str, scenario: str, metric: Metric = TIME, limit: float = _LEAD) -> Verdict | None:
        return _at_least(f"{claim}: NiFi over Sluice", results.ratio(scenario, "tuned", "sluice", metric), limit)

    def lead_or_loop(claim: str, scenario: str, metric: Metric) -> Verdict | None:
        return _either(lead(claim, scenario, metric),
                       _at_most("Sluice over the bare loop", results.ratio(scenario, "sluice", "loop", metric),
                                _LOOP_LIMIT))

    def under(claim: str, scenario: str, metric: Metric, limit: float) -> Verdict | None:
        value = results.median(scenario, "sluice", metric)
        return None if value is None else Verdict(claim, show(metric, value), f"under {show(metric, limit)}",
                                                  value < limit)

    verdicts = (
        lead("main job", "job", limit=100),
        lead("main job's memory", "job", MEMORY, 10),
        _at_most("main job over `wc -l`", results.ratio("job", "sluice", "wc", TIME), 3),
        _at_most("main job over the plain flow",
                 quotient(results.median("job", "sluice", TIME), results.median("plain", "sluice", TIME)), 1.2),
        _at_least("main job: one thread over two", results.ratio("job", "one-thread", "two-threads", TIME), 1.5),
        lead("plain flow", "plain"),
        lead("split and merge", "merge"),
        lead("split JSON, evaluate and route", "json"),
        lead("CSV to JSON", "csv"),
        lead_or_loop("small files", "files", TIME),
        lead_or_loop("HTTP ingest", "ingest", POST_TIME),
        lead("median latency", "latency", LATENCY_MEDIAN),
        lead("start", "start"),
        under("latency at the 99th percentile", "latency", LATENCY_99, 1e-3),
        under("idle resident memory, with the page served", "start", IDLE_RESIDENT, 30e6),
    )
    return [verdict for verdict in verdicts if verdict]


def _at_least(claim: str, ratio: float | None, limit: float) -> Verdict | None:
    return None if ratio is None else Verdict(claim, f"{rounded(ratio)}×", f"at least {limit:g}×", ratio >= limit)


def _at_most(claim: str, ratio: float | None, limit: float) -> Verdict | None:
    return None if ratio is None else Verdict(claim, f"{rounded(ratio)}×", f"at most {limit:g}×", ratio <= limit)


def _either(first: Verdict | None, second: Verdict | None) -> Verdict | None:
    if not first or not second:
        return None
    return Verdict(f"{first.claim}; {second.claim}", f"{first.measured}; {second.measured}",
                   f"{first.target}, or {second.target}", first.met or second.met)
