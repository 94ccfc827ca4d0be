"""The processors' times, worst first, against the time that DuckDB takes for a line of `logs`."""

from harness.figures import TIME

from .metrics import EACH_CPU, EACH_TIME, FLOWFILES, LARGE_CPU, LARGE_TIME, rounded
from .processor_cases import CASES, Case
from .results import Results, quotient
from .scenarios import LOGS, PROCESSORS

PROCESSOR_HEADINGS = ("processor", "flowfiles", "µs each", "CPU µs each", "large one, µs", "its CPU, µs", "remarks")


def slow_attribute_processors(results: Results) -> list[str] | None:
    """Those that only read or set attributes and are slower than DuckDB, worst first. None if DuckDB has not run."""
    limit = quotient(results.median("logs", "duckdb", TIME), LOGS.scaled(results.scale).lines)
    if limit is None:
        return None
    return [kind for kind, cost in _costs(results).items() if _case(kind).only_attributes and cost > limit]


def processor_rows(results: Results) -> list[list[str]]:
    slow = slow_attribute_processors(results) or []
    rows = []
    for kind in _costs(results):
        count, *seconds = (results.median(PROCESSORS, kind, metric) or 0
                           for metric in (FLOWFILES, EACH_TIME, EACH_CPU, LARGE_TIME, LARGE_CPU))
        case = _case(kind)
        remarks = ("attributes only" * case.only_attributes, "**slower than DuckDB**" * (kind in slow),
                   "on fewer flowfiles" * (case.share < 1), case.note)
        times = [rounded(value * 1e6) if value > 0 else "0" for value in seconds]
        rows.append([kind, f"{count:,.0f}", *(times if case.has_large else [*times[:2], "", ""]),
                     "; ".join(filter(None, remarks))])
    return rows


def _costs(results: Results) -> dict[str, float]:
    """The larger of time and CPU, since work on another core hides in the one and waiting hides in the other."""
    costs = {kind: max(results.median(PROCESSORS, kind, metric) or 0 for metric in (EACH_TIME, EACH_CPU))
             for kind in results.scenarios.get(PROCESSORS, {})}
    return dict(sorted(costs.items(), key=lambda item: -item[1]))


def _case(kind: str) -> Case:
    """A result file can name a type that has since been removed."""
    return CASES.get(kind, Case())
