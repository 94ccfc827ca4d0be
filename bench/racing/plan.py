"""Which runs there are, and in what order."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import kafka_server
from harness.figures import BenchError
from harness.sample import Sample

from .engines import Json, Sluice
from .nifi import ADAPTATIONS, SHIPPED, SYNCED, Nifi, build_launcher, merged
from .options import NIFI_SIDES
from .processor_cases import CASES
from .processor_scenario import can_run, processor_types, time_processor
from .results import Entry
from .scenarios import PROCESSORS, PROCESSORS_SAMPLE, SCENARIOS, Runner, Scenario


@dataclass(frozen=True)
class Heat:
    """One side in one scenario."""

    scenario: str
    side: str
    sample: Sample
    run: Runner
    entry: Entry


def plan(options: argparse.Namespace) -> list[Heat]:
    """A heat comes once for each of its runs. NiFi's lie amid Sluice's rounds, so that a drift falls on both."""
    scenarios = [scenario for scenario in SCENARIOS if scenario.name in options.scenarios]
    for scenario in scenarios:
        if scenario.needs and not shutil.which(scenario.needs):
            raise BenchError(f"the scenario `{scenario.name}` needs {scenario.needs}: install it, or name the others")
    if PROCESSORS in options.scenarios or any(scenario.needs == "kcat" for scenario in scenarios):
        _fetch_kafka()
    ours = _our_heats(scenarios, options)
    theirs = _nifi_heats([scenario for scenario in scenarios if scenario.has_nifi], options)
    rounds: int = options.runs
    nifi_rounds: int = options.nifi_runs
    once = {scenario.name for scenario in scenarios if scenario.runs_once}
    again = [heat for heat in ours if heat.scenario not in once]
    return ours + again * ((rounds - 1) // 2) + theirs * nifi_rounds + again * (rounds // 2) + _processor_heats(options)


def _fetch_kafka() -> None:
    """Now, since the race may go on without a network."""
    try:
        kafka_server.installation()
    except RuntimeError as error:
        raise BenchError(f"Kafka could not be fetched: {error}") from error


def _our_heats(scenarios: list[Scenario], options: argparse.Namespace) -> list[Heat]:
    if not {"sluice", "baselines"} & set(options.sides):
        return []
    version = _sluice_version(options)
    # These two are measured against DuckDB's time for `logs`.
    for_duckdb = {*options.scenarios, *(["logs"] if {"waiters", PROCESSORS} & set(options.scenarios) else [])}
    heats = []
    for scenario in SCENARIOS:
        if scenario.duckdb and scenario.name in for_duckdb and options.duckdb and "baselines" in options.sides:
            heats.append(_heat(scenario.name, scenario.sample, "duckdb", partial(scenario.duckdb, options.duckdb),
                               options, {"duckdb": _version(options.duckdb)}))
        if scenario not in scenarios:
            continue
        runners = dict(scenario.baselines) if "baselines" in options.sides else {}
        if "sluice" in options.sides:
            runners["sluice"] = partial(scenario.run, Sluice())
        heats += [_heat(scenario.name, scenario.sample, side, run, options, version) for side, run in runners.items()]
    return heats


def _processor_heats(options: argparse.Namespace) -> list[Heat]:
    """Each comes once, and repeats its own runs."""
    if PROCESSORS not in options.scenarios or "sluice" not in options.sides:
        return []
    version, types = _sluice_version(options), processor_types(options.sluice)
    kinds = options.types or [kind for kind in types if can_run(kind, options.sluice)]
    for kind in kinds:
        if kind not in types:
            raise BenchError(f"there is no processor {kind!r}: `sluice list` shows the types")
        if kind not in CASES:
            raise BenchError(f"{kind} has no case: add one to bench/racing/processor_cases.py")
    return [_heat(PROCESSORS, PROCESSORS_SAMPLE, kind, partial(time_processor, kind, types[kind], options.runs),
                  options, version) for kind in kinds]


def _sluice_version(options: argparse.Namespace) -> Json:
    if not options.sluice.is_file():
        raise BenchError(f"there is no {options.sluice}: build it with tools/quickstart, or give --sluice")
    return {"sluice": _version(options.sluice)}


def _version(program: str | Path) -> str:
    return subprocess.check_output([program, "--version"], text=True).partition("\n")[0]


def _nifi_heats(scenarios: list[Scenario], options: argparse.Namespace) -> list[Heat]:
    sides = [side for side in NIFI_SIDES if side in options.sides]
    if not sides or not scenarios:
        return []
    try:
        tunings = json.loads(options.tuning.read_text())
    except ValueError as error:
        raise BenchError(f"{options.tuning} is not JSON: {error}") from error
    launcher = build_launcher()
    java = _version(launcher.java)
    heats = []
    for scenario in scenarios:
        shipped = merged(SHIPPED, ADAPTATIONS.get(scenario.name, {}))
        tuned = merged(shipped, tunings.get(scenario.name, {}))
        for side in sides:
            tuning = {"shipped": shipped, "tuned": tuned, "synced": merged(tuned, SYNCED)}[side]
            heats.append(_heat(scenario.name, scenario.sample, side, partial(scenario.run, Nifi(launcher, tuning)),
                               options, {"java": java, "tuning": tuning}))
    return heats


def _heat(scenario: str, full_size: Sample, side: str, run: Runner, options: argparse.Namespace, more: Json) -> Heat:
    sample = full_size.scaled(options.scale)
    return Heat(scenario, side, sample, run, Entry({
        "date": time.strftime("%Y-%m-%dT%H:%M%z"),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "input": str(sample),
    } | more))
