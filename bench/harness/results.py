"""The runs' medians and the verdicts on them, as tables and as JSON."""

import json
import math
import statistics
from collections.abc import Mapping, Sequence

from .figures import CLUSTER_METRICS, METRICS, TIME, Figures
from .scenarios import Scenario
from .targets import TARGETS


class Results:
    def __init__(self, setting: Mapping[str, object], runs: Mapping[Scenario, Sequence[Figures]]) -> None:
        """`setting` describes the machine and the options. Targets are judged for the scenarios that ran."""
        self._setting = setting
        self._runs = runs
        self._medians: dict[str, Figures] = {
            scenario.name: {metric: statistics.median(run[metric] for run in figures) for metric in figures[0]}
            for scenario, figures in runs.items()
        }
        self._targets = [target for target in TARGETS if target.scenario in self._medians]

    def all_targets_met(self) -> bool:
        return all(target.is_met(self._medians) for target in self._targets)

    def as_text(self) -> str:
        parts = [", ".join(f"{key}: {value}" for key, value in self._setting.items())]
        clustered = [it for it in self._runs if self._medians[it.name].keys() & set(CLUSTER_METRICS)]
        alone = [it for it in self._runs if it not in clustered]
        parts += [self._medians_table(scenarios) for scenarios in (alone, clustered) if scenarios]
        if self._targets:
            parts.append(self._targets_table())
        return "\n\n".join(parts)

    def as_json(self) -> str:
        scenarios = {
            scenario.name: {
                "lines": scenario.sample.lines,
                "line_characters": scenario.sample.width,
                "median": _by_key(self._medians[scenario.name]),
                "runs": [_by_key(run) for run in runs],
            } for scenario, runs in self._runs.items()
        }
        targets = [{
            "claim": target.claim,
            "scenario": target.scenario,
            "baseline": target.baseline,
            "metric": target.metric.key,
            "value": value if math.isfinite(value := target.value(self._medians)) else None,
            "limit": target.limit,
            "is_floor": target.is_floor,
            "met": target.is_met(self._medians),
        } for target in self._targets]
        return json.dumps({"setting": self._setting, "scenarios": scenarios, "targets": targets}, indent=2)

    def _medians_table(self, scenarios: Sequence[Scenario]) -> str:
        metrics = [metric for metric in (*METRICS, *CLUSTER_METRICS)
                   if any(metric in self._medians[it.name] for it in scenarios)]
        rows = [["scenario", "lines x width", *(metric.heading for metric in metrics), "range of time"]]
        for scenario in scenarios:
            median = self._medians[scenario.name]
            times = [run[TIME] for run in self._runs[scenario] if TIME in run]
            rows.append([scenario.name, str(scenario.sample),
                         *(metric.show(median[metric]) if metric in median else "" for metric in metrics),
                         f"{min(times):.3f}-{TIME.show(max(times))}" if times else ""])
        return _table(rows)

    def _targets_table(self) -> str:
        return _table([["target", "measured", "limit", "verdict"]] + [
            [target.claim, target.show(target.value(self._medians)),
             f"{'at least' if target.is_floor else 'at most'} {target.show(target.limit)}",
             "met" if target.is_met(self._medians) else "MISSED"] for target in self._targets])


def _by_key(figures: Figures) -> dict[str, float]:
    return {metric.key: value for metric, value in figures.items()}


def _table(rows: Sequence[Sequence[str]]) -> str:
    """Markdown that is aligned for a terminal too: the first column to the left, the others to the right."""
    first, *others = (max(map(len, column)) for column in zip(*rows))
    rule = ["-" * first, *("-" * (width - 1) + ":" for width in others)]
    return "\n".join(f"| {' | '.join([row[0].ljust(first), *map(str.rjust, row[1:], others)])} |"
                     for row in (rows[0], rule, *rows[1:]))
