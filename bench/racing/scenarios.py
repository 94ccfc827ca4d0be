"""What is raced, and who races."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from harness.figures import Figures
from harness.json_scenarios import Orders
from harness.record_scenarios import Sales
from harness.sample import Sample
from harness.workspace import Workspace

from .engines import Engine, Sluice
from .file_scenario import SmallFiles, move_with_flow, move_with_loop
from .idle_scenario import start_and_idle
from .ingest_scenario import ingest_with_flow, ingest_with_loop
from .kafka_scenarios import consume_with_flow, consume_with_kcat, publish_with_flow, publish_with_kcat
from .latency_scenario import latency
from .line_scenarios import count_lines, job, plain, split_and_merge
from .messages import Messages, SyslogMessages
from .record_job_scenarios import RepeatedOrderTable, convert_each_line, job_with_duckdb, job_with_flow
from .record_scenarios import convert_csv, route_json
from .script_scenarios import edit_with_groovy, price_with_flow, price_with_loop, price_with_one_core
from .sql_scenarios import OrderLines, OrderTable, export_json, load_csv, load_lines, load_with_psql
from .syslog_scenario import RSYSLOG, receive_with_flow, receive_with_rsyslog
from .waiter_scenario import park_and_release
from .workload_scenarios import work_with_duckdb, work_with_flow
from .workloads import AccessLog, OrderEvents

Runner = Callable[[Workspace, Sample], Figures]


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    sample: Sample
    run: Callable[[Engine, Workspace, Sample], Figures]  # runs once, and raises BenchError on a wrong result
    baselines: Mapping[str, Runner] = field(default_factory=dict)
    duckdb: Callable[[Path, Workspace, Sample], Figures] | None = None  # the same work by that command, as a baseline
    has_nifi: bool = True
    runs_once: bool = False  # its one run is longer than all runs of the scenario that it is compared with
    needs: str | None = None  # a program that may not be installed


_MAIN = Sample(1_000_000, 1000)
LOGS = AccessLog(1_000_000, 149)
_EVENTS = OrderEvents(1_000_000, 163)
_ORDERS = OrderTable(2_000_000, 85)
_MESSAGES = Messages(1_000_000, 1023)
_EXPORT = partial(export_json, "sql-export.json")
_PYTHON = {"loop": price_with_loop, "one-core": price_with_one_core}
_UNRECORDED = {"unrecorded": partial(work_with_flow, Sluice({"provenance": {"enabled": False}}))}


def _job(name: str, summary: str, sample: Sample = _ORDERS, needs: str | None = None) -> Scenario:
    return Scenario(name, summary, sample, partial(job_with_flow, name), duckdb=partial(job_with_duckdb, name),
                    has_nifi=False, needs=needs)


def _with_tenfold(job: Scenario) -> tuple[Scenario, Scenario]:
    return job, replace(job, name=f"{job.name}-10x", summary="the same on 10 times the input", duckdb=None,
                        sample=RepeatedOrderTable(_ORDERS.lines, _ORDERS.width, repeats=10), runs_once=True)


_RECORD_JOBS = (
    *_with_tenfold(_job("csv-json", "CSV to JSON lines")),
    _job("json-csv", "nested JSON lines to CSV", _EVENTS),
    _job("update", "changing a field and adding one"),
    replace(_job("chain", "three record processors in a row"), duckdb=None),
    _job("partition", "a file for each day"),
    *_with_tenfold(_job("group", "sums for each customer, in SQL")),
    _job("join", "joining rows with themselves, in SQL", replace(_ORDERS, lines=1_000_000)),
    # DuckDB reads the output back, to check it.
    *_with_tenfold(_job("csv-parquet", "CSV to Parquet", needs="duckdb")),
    Scenario("convert-lines", "flowfiles of one record, from JSON to CSV", OrderLines(100_000, 150), convert_each_line),
)

SCENARIOS = (
    Scenario("logs", "log lines to JSON, through attributes", LOGS, work_with_flow, _UNRECORDED, work_with_duckdb),
    Scenario("logs-10x", "the same on 10 times the input", replace(LOGS, repeats=10), work_with_flow,
             has_nifi=False, runs_once=True),
    # The jars that bench/nifi fetches have no Jolt.
    Scenario("events", "JSON lines, routed and reshaped", _EVENTS, work_with_flow, _UNRECORDED, work_with_duckdb,
             has_nifi=False),
    Scenario("events-10x", "the same on 10 times the input", replace(_EVENTS, repeats=10), work_with_flow,
             has_nifi=False, runs_once=True),
    Scenario("waiters", "parking and releasing waiters", Sample(1_000_000, 10), park_and_release, has_nifi=False),
    Scenario("job", "the main job", _MAIN, job,
             {"wc": count_lines, "one-thread": partial(job, Sluice({"threads": 1})),
              "two-threads": partial(job, Sluice({"threads": 2}))}),
    Scenario("plain", "the plain flow", _MAIN, plain),
    Scenario("merge", "split and merge", Sample(300_000, 100), split_and_merge),
    Scenario("json", "split JSON, evaluate and route", Orders(200_000, 115), route_json),
    Scenario("csv", "CSV to JSON", Sales(2_000_000, 112), convert_csv),
    *_RECORD_JOBS,
    Scenario("sql-load", "CSV into PostgreSQL", _ORDERS, load_csv, {"copy": load_with_psql}),
    Scenario("sql-rows", "one-row flowfiles into PostgreSQL", OrderLines(200_000, 150), load_lines),
    Scenario("sql-export", "PostgreSQL to JSON", _ORDERS, _EXPORT),
    Scenario("sql-parts", "the same, in many files", _ORDERS, partial(export_json, "sql-parts.json")),
    Scenario("sql-export-10x", "sql-export on 10 times the rows", replace(_ORDERS, repeats=10), _EXPORT,
             has_nifi=False, runs_once=True),
    # The jars that bench/nifi fetches have no Kafka.
    Scenario("kafka-consume", "a flowfile for each message from Kafka", _MESSAGES, consume_with_flow,
             {"kcat": consume_with_kcat}, has_nifi=False, needs="kcat"),
    Scenario("kafka-publish", "a message to Kafka for each flowfile", _MESSAGES,
             partial(publish_with_flow, "kafka-publish.json"),
             {"kcat": publish_with_kcat, "one-flowfile": partial(publish_with_flow, "kafka-lines.json", Sluice())},
             has_nifi=False, needs="kcat"),
    Scenario("syslog", "syslog over TCP to parsed attributes", SyslogMessages(1_000_000, 1023), receive_with_flow,
             {"rsyslog": partial(receive_with_rsyslog, True), "rsyslog-memory": partial(receive_with_rsyslog, False)},
             needs=RSYSLOG),
    Scenario("groovy", "a Groovy script on each JSON flowfile", OrderLines(200_000, 150), edit_with_groovy,
             needs="java"),
    Scenario("python-csv", "a Python function on each CSV record", _ORDERS, price_with_flow, _PYTHON, has_nifi=False),
    Scenario("python-json", "the same on JSON lines", OrderLines(2_000_000, 150), price_with_flow, _PYTHON,
             has_nifi=False),
    Scenario("files", "small files in and out", SmallFiles(20_000, 1023), move_with_flow, {"loop": move_with_loop}),
    Scenario("ingest", "HTTP ingest", Sample(2, 1024), ingest_with_flow, {"loop": ingest_with_loop}, needs="wrk"),
    Scenario("latency", "one flowfile through ten processors", Sample(500, 100), latency),
    Scenario("start", "start time and idle memory", Sample(10, 1000), start_and_idle),
)

# This scenario has a side for each type of processor, and no other engine.
PROCESSORS = "processors"
PROCESSORS_SAMPLE = Sample(100_000, 149)

SUMMARIES = {scenario.name: scenario.summary for scenario in SCENARIOS} | {PROCESSORS: "every processor alone"}

HEADLINE = ("logs", "logs-10x", "events", "events-10x", "waiters", "job", "files", "ingest", "latency", PROCESSORS)

# Names that stand for several scenarios.
GROUPS = {"headline": HEADLINE, "sql": tuple(name for name in SUMMARIES if name.startswith("sql-")),
          "streams": ("kafka-consume", "kafka-publish", "syslog"), "scripts": ("groovy", "python-csv", "python-json"),
          "records": tuple(scenario.name for scenario in _RECORD_JOBS)}
