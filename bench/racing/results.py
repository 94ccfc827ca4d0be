"""Every run's figures, as the result file keeps them."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from harness.figures import BenchError, Figures, Metric

from .engines import Json


@dataclass
class Entry:
    """The runs of one side in one scenario."""

    setting: Json  # the machine and the input, and Sluice's version or NiFi's tuning
    runs: list[dict[str, float]] = field(default_factory=list)  # by a metric's key

    def add(self, figures: Figures) -> None:
        self.runs.append({metric.key: value for metric, value in figures.items()})


@dataclass
class Results:
    scale: float
    scenarios: dict[str, dict[str, Entry]] = field(default_factory=dict)  # by scenario, then by side

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            stored = json.loads(path.read_text())
            return cls(stored["scale"], {name: {side: Entry(**entry) for side, entry in sides.items()}
                                         for name, sides in stored["scenarios"].items()})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BenchError(f"{path} is not a result file of the race ({error!r})") from error

    def write(self, path: Path, verdicts: list[Json]) -> None:
        """By a rename, so that an interruption does not cost the runs that the file held."""
        unfinished = path.with_name(f".{path.name}")
        unfinished.write_text(json.dumps(asdict(self) | {"targets": verdicts}, indent=1) + "\n")
        unfinished.replace(path)

    def median(self, scenario: str, side: str, metric: Metric) -> float | None:
        entry = self.scenarios.get(scenario, {}).get(side)
        values = [run[metric.key] for run in entry.runs if metric.key in run] if entry else []
        return statistics.median(values) if values else None

    def ratio(self, scenario: str, side: str, other_side: str, metric: Metric) -> float | None:
        return quotient(self.median(scenario, side, metric), self.median(scenario, other_side, metric))


def quotient(value: float | None, baseline: float | None) -> float | None:
    return value / baseline if value is not None and baseline else None
