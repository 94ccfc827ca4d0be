"""The results as Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.figures import CPU, MEMORY, TIME, Metric

from .metrics import (IDLE_ANONYMOUS, IDLE_RESIDENT, LATENCY_99, LATENCY_MEDIAN, MESSAGE_TIME, PARKING, POST_TIME,
                      RELEASING, RESPONSE_99, RESPONSE_MEDIAN, rounded, show)
from .processor_table import PROCESSOR_HEADINGS, processor_rows
from .results import Results
from .targets import judge

ENGINES = {"sluice": "Sluice", "shipped": "NiFi as shipped", "tuned": "NiFi tuned", "synced": "NiFi tuned, synced"}
_BASELINES = {"wc": "`wc -l`", "one-thread": "one thread", "two-threads": "two threads", "loop": "bare loop",
              "duckdb": "DuckDB", "unrecorded": "provenance off", "copy": "`\\copy`", "kcat": "`kcat`",
              "one-flowfile": "from one flowfile", "rsyslog": "rsyslog, synced", "rsyslog-memory": "rsyslog, in memory",
              "one-core": "one core"}
_VERDICTS = {True: "met", False: "**missed**", None: ""}


@dataclass(frozen=True)
class Row:
    label: str
    scenario: str
    metric: Metric
    is_charted: bool = True


_RECORD_JOBS = (("CSV to JSON lines", "csv-json", True), ("JSON lines to CSV", "json-csv", False),
                ("Update", "update", False), ("Three updates in a row", "chain", False),
                ("Partition", "partition", False), ("Group", "group", True), ("Join", "join", False),
                ("CSV to Parquet", "csv-parquet", True))
_RECORD_JOB_ROWS = (("", "", TIME), (", peak anonymous memory", "", MEMORY), (", 10 times the input", "-10x", TIME),
                    (", 10 times the input, memory", "-10x", MEMORY))

ROWS = (
    Row("Logs", "logs", TIME),
    Row("Logs, CPU", "logs", CPU, is_charted=False),
    Row("Logs, peak anonymous memory", "logs", MEMORY, is_charted=False),
    Row("Logs, 10 times the input", "logs-10x", TIME),
    Row("Logs, 10 times the input, memory", "logs-10x", MEMORY),
    Row("Events", "events", TIME),
    Row("Events, CPU", "events", CPU, is_charted=False),
    Row("Events, peak anonymous memory", "events", MEMORY, is_charted=False),
    Row("Events, 10 times the input", "events-10x", TIME),
    Row("Events, 10 times the input, memory", "events-10x", MEMORY),
    Row("Waiters, parking", "waiters", PARKING),
    Row("Waiters, releasing", "waiters", RELEASING),
    Row("Waiters, peak anonymous memory", "waiters", MEMORY),
    Row("Main job", "job", TIME),
    Row("Main job, peak anonymous memory", "job", MEMORY),
    Row("Plain flow", "plain", TIME),
    Row("Split and merge", "merge", TIME),
    Row("Split JSON, evaluate and route", "json", TIME),
    Row("CSV to JSON", "csv", TIME),
    *(Row(label + suffix, name + tenfold, metric, is_charted=False)
      for label, name, has_tenfold in _RECORD_JOBS
      for suffix, tenfold, metric in _RECORD_JOB_ROWS if has_tenfold or not tenfold),
    Row("One-record flowfiles, JSON to CSV", "convert-lines", TIME),
    Row("CSV into PostgreSQL", "sql-load", TIME),
    Row("One-row flowfiles into PostgreSQL", "sql-rows", TIME),
    Row("PostgreSQL to JSON", "sql-export", TIME),
    Row("PostgreSQL to JSON, peak anonymous memory", "sql-export", MEMORY, is_charted=False),
    Row("PostgreSQL to JSON, in 20 files", "sql-parts", TIME),
    Row("PostgreSQL to JSON, 10 times the rows", "sql-export-10x", TIME),
    Row("PostgreSQL to JSON, 10 times the rows, memory", "sql-export-10x", MEMORY),
    Row("Consuming from Kafka", "kafka-consume", TIME),
    Row("Consuming from Kafka, peak anonymous memory", "kafka-consume", MEMORY),
    Row("Publishing to Kafka", "kafka-publish", TIME),
    Row("Publishing to Kafka, peak anonymous memory", "kafka-publish", MEMORY),
    Row("Syslog over TCP", "syslog", MESSAGE_TIME),
    Row("Syslog over TCP, peak anonymous memory", "syslog", MEMORY, is_charted=False),
    Row("A Groovy script", "groovy", TIME),
    Row("A Groovy script, peak anonymous memory", "groovy", MEMORY, is_charted=False),
    Row("A Python function on CSV", "python-csv", TIME),
    Row("A Python function on CSV, peak anonymous memory", "python-csv", MEMORY, is_charted=False),
    Row("A Python function on JSON lines", "python-json", TIME),
    Row("Small files in and out", "files", TIME),
    Row("HTTP ingest", "ingest", POST_TIME),
    Row("Ten processors, median", "latency", LATENCY_MEDIAN, is_charted=False),
    Row("Ten processors, 99th percentile", "latency", LATENCY_99),
    Row("Request to response, median", "latency", RESPONSE_MEDIAN),
    Row("Request to response, 99th percentile", "latency", RESPONSE_99, is_charted=False),
    Row("Start", "start", TIME),
    Row("Idle resident memory", "start", IDLE_RESIDENT),
    Row("Idle anonymous memory", "start", IDLE_ANONYMOUS, is_charted=False),
)


def as_markdown(results: Results) -> str:
    parts = [_figures(results)]
    if verdicts := judge(results):
        parts.append(_table(["target", "measured", "limit", "verdict"],
                            [[one.claim, one.measured, one.target, _VERDICTS[one.met]] for one in verdicts]))
    if rows := processor_rows(results):
        parts.append(_table(PROCESSOR_HEADINGS, rows))
    if results.scale != 1:
        parts.append(f"These are at a scale of {results.scale:g}, and the targets are set for 1.")
    return "\n\n".join(filter(None, parts))


def _figures(results: Results) -> str:
    engines = [side for side in ENGINES if any(side in sides for sides in results.scenarios.values())]
    lines = []
    for row in ROWS:
        medians = {side: show(row.metric, value) for side in (*ENGINES, *_BASELINES)
                   if (value := results.median(row.scenario, side, row.metric)) is not None}
        lead = results.ratio(row.scenario, "tuned", "sluice", row.metric)
        baselines = [f"{label} {medians[side]}" for side, label in _BASELINES.items() if side in medians]
        if medians:
            lines.append([row.label, *(medians.get(side, "") for side in engines),
                          f"{rounded(lead)}×" if lead else "", "; ".join(baselines)])
    return _table(["", *(ENGINES[side] for side in engines), "lead over tuned", "baselines"], lines) if lines else ""


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(headings, *rows)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |"
                     for row in (headings, ["-" * width for width in widths], *rows))
