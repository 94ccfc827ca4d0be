"""The targets, and the verdicts on them. Those against NiFi are against the tuned one."""

from dataclasses import dataclass

from harness.figures import MEMORY, TIME, Metric

from .metrics import IDLE_RESIDENT, LATENCY_99, LATENCY_MEDIAN, MESSAGE_TIME, POST_TIME, rounded, show
from .processor_table import slow_attribute_processors
from .results import Results, quotient
from .scenarios import PROCESSORS

_LEAD = 5
_MEMORY_BYTES = 100e6
_STREAM_MEMORY_BYTES = 150e6
_SQL_MEMORY_BYTES = 64 * 2**20 + 150e6  # the default of the setting `memory`, and 150 MB
_UNMEASURED = "not measured: DuckDB has not run"


@dataclass(frozen=True)
class Verdict:
    claim: str
    measured: str
    target: str
    met: bool | None  # None if it was not measured


def judge(results: Results) -> list[Verdict]:
    """Leaves out a target whose sides have not all run, unless DuckDB is all that it lacks."""
    def lead(claim: str, scenario: str, metric: Metric = TIME, limit: float = _LEAD) -> Verdict | None:
        return _at_least(f"{claim}: NiFi over Sluice", results.ratio(scenario, "tuned", "sluice", metric), limit)

    def over_duckdb(claim: str, scenario: str, duckdb_scenario: str, limit: float) -> Verdict | None:
        if (seconds := results.median(scenario, "sluice", TIME)) is None:
            return None
        return (_at_most(claim, quotient(seconds, results.median(duckdb_scenario, "duckdb", TIME)), limit)
                or Verdict(claim, _UNMEASURED, f"at most {limit:g}×", None))

    def workload(name: str, limit: float) -> list[Verdict | None]:
        tenfold = f"{name}-10x"
        return [
            over_duckdb(f"{name} over DuckDB", name, name, limit),
            _at_most(f"{name}: provenance on over off", results.ratio(name, "sluice", "unrecorded", TIME), 1.3),
            _at_most(f"{name}: time for 10 times the input",
                     quotient(results.median(tenfold, "sluice", TIME), results.median(name, "sluice", TIME)), 11),
            under(f"{name}: memory", name, MEMORY, _MEMORY_BYTES),
            under(f"{name}: memory for 10 times the input", tenfold, MEMORY, _MEMORY_BYTES),
        ]

    def record_job(name: str, limit: float, memory_bytes: float = _MEMORY_BYTES) -> list[Verdict | None]:
        return [over_duckdb(f"{name} over DuckDB", name, name, limit),
                under(f"{name}: memory", name, MEMORY, memory_bytes),
                under(f"{name}: memory for 10 times the input", f"{name}-10x", MEMORY, memory_bytes)]

    def python_function(records: str, scenario: str) -> list[Verdict | None]:
        claim = f"a Python function on {records}"
        return [_at_most(f"{claim} over a plain loop", results.ratio(scenario, "sluice", "loop", TIME), 1.3),
                _at_least(f"{claim}: one core over all", results.ratio(scenario, "one-core", "sluice", TIME), 1.1)]

    def under(claim: str, scenario: str, metric: Metric, limit: float) -> Verdict | None:
        value = results.median(scenario, "sluice", metric)
        return None if value is None else Verdict(claim, show(metric, value), f"under {show(metric, limit)}",
                                                  value < limit)

    verdicts = (
        lead("logs", "logs", limit=100),
        *workload("logs", 1.5),
        *workload("events", 3),
        over_duckdb("parking and releasing over DuckDB's time for logs", "waiters", "logs", 5),
        _attribute_processors(results),
        lead("main job", "job", limit=100),
        lead("main job's memory", "job", MEMORY, 10),
        _at_most("main job over `wc -l`", results.ratio("job", "sluice", "wc", TIME), 2),
        _at_most("main job over the plain flow",
                 quotient(results.median("job", "sluice", TIME), results.median("plain", "sluice", TIME)), 1.2),
        _at_least("main job: one thread over two", results.ratio("job", "one-thread", "two-threads", TIME), 1.5),
        lead("plain flow", "plain"),
        lead("split and merge", "merge"),
        lead("split JSON, evaluate and route", "json"),
        lead("CSV to JSON", "csv"),
        *record_job("csv-json", 0.6),
        *record_job("json-csv", 1),
        *record_job("update", 1),
        *record_job("partition", 1),
        *record_job("group", 1.5, _SQL_MEMORY_BYTES),
        *record_job("join", 1.5, _SQL_MEMORY_BYTES),
        *record_job("csv-parquet", 1.5, _SQL_MEMORY_BYTES),
        _at_most("three record processors over one",
                 quotient(results.median("chain", "sluice", TIME), results.median("update", "sluice", TIME)), 1.5),
        lead("one-record flowfiles", "convert-lines", limit=20),
        _at_most("CSV into PostgreSQL over `\\copy`", results.ratio("sql-load", "sluice", "copy", TIME), 1.3),
        lead("CSV into PostgreSQL", "sql-load", limit=3),
        lead("one-row flowfiles into PostgreSQL", "sql-rows", limit=20),
        lead("PostgreSQL to JSON", "sql-export", limit=3),
        lead("PostgreSQL to JSON, in 20 files", "sql-parts", limit=3),
        under("PostgreSQL to JSON: memory", "sql-export", MEMORY, _MEMORY_BYTES),
        under("PostgreSQL to JSON: memory for 10 times the rows", "sql-export-10x", MEMORY, _MEMORY_BYTES),
        _at_most("consuming from Kafka over `kcat`", results.ratio("kafka-consume", "sluice", "kcat", TIME), 1.5),
        _at_most("publishing to Kafka over `kcat`", results.ratio("kafka-publish", "sluice", "kcat", TIME), 1.3),
        _at_least("syslog: synced rsyslog over Sluice", results.ratio("syslog", "rsyslog", "sluice", MESSAGE_TIME), 2),
        lead("syslog", "syslog", MESSAGE_TIME, 10),
        under("consuming from Kafka: memory", "kafka-consume", MEMORY, _STREAM_MEMORY_BYTES),
        under("publishing to Kafka: memory", "kafka-publish", MEMORY, _STREAM_MEMORY_BYTES),
        under("syslog: memory", "syslog", MEMORY, _STREAM_MEMORY_BYTES),
        lead("a Groovy script", "groovy", limit=3),
        *python_function("CSV", "python-csv"),
        *python_function("JSON lines", "python-json"),
        lead("small files", "files", limit=2),
        lead("HTTP ingest", "ingest", POST_TIME, 2),
        lead("median latency", "latency", LATENCY_MEDIAN, 3),
        lead("start", "start"),
        under("latency at the 99th percentile", "latency", LATENCY_99, 1e-3),
        under("idle resident memory, with the page served", "start", IDLE_RESIDENT, 30e6),
    )
    return [verdict for verdict in verdicts if verdict]


def _at_least(claim: str, ratio: float | None, limit: float) -> Verdict | None:
    return None if ratio is None else Verdict(claim, f"{rounded(ratio)}×", f"at least {limit:g}×", ratio >= limit)


def _at_most(claim: str, ratio: float | None, limit: float) -> Verdict | None:
    return None if ratio is None else Verdict(claim, f"{rounded(ratio)}×", f"at most {limit:g}×", ratio <= limit)


def _attribute_processors(results: Results) -> Verdict | None:
    if PROCESSORS not in results.scenarios:
        return None
    claim = "attribute-only processors slower than a line of logs in DuckDB"
    if (slow := slow_attribute_processors(results)) is None:
        return Verdict(claim, _UNMEASURED, "none", None)
    return Verdict(claim, ", ".join(slow) or "none", "none", not slow)
