"""What is raced, and who races."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from harness.figures import Figures
from harness.json_scenarios import Orders
from harness.record_scenarios import Sales
from harness.sample import Sample
from harness.workspace import Workspace

from .engines import Engine, Sluice
from .file_scenario import SmallFiles, move_with_flow, move_with_loop
from .idle_scenario import start_and_idle
from .ingest_scenario import ingest_with_flow, ingest_with_loop
from .latency_scenario import latency
from .line_scenarios import count_lines, job, plain, split_and_merge
from .record_scenarios import convert_csv, route_json

Runner = Callable[[Workspace, Sample], Figures]


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    sample: Sample
    run: Callable[[Engine, Workspace, Sample], Figures]  # runs once, and raises BenchError on a wrong result
    baselines: Mapping[str, Runner] = field(default_factory=dict)


_MAIN = Sample(1_000_000, 1000)

SCENARIOS = (
    Scenario("job", "the main job", _MAIN, job,
             {"wc": count_lines, "one-thread": partial(job, Sluice(threads=1)),
              "two-threads": partial(job, Sluice(threads=2))}),
    Scenario("plain", "the plain flow", _MAIN, plain),
    Scenario("merge", "split and merge", Sample(300_000, 100), split_and_merge),
    Scenario("json", "split JSON, evaluate and route", Orders(200_000, 115), route_json),
    Scenario("csv", "CSV to JSON", Sales(2_000_000, 112), convert_csv),
    Scenario("files", "small files in and out", SmallFiles(20_000, 1023), move_with_flow, {"loop": move_with_loop}),
    Scenario("ingest", "HTTP ingest", Sample(2, 1024), ingest_with_flow, {"loop": ingest_with_loop}),
    Scenario("latency", "one flowfile through ten processors", Sample(500, 100), latency),
    Scenario("start", "start time and idle memory", Sample(10, 1000), start_and_idle),
)
