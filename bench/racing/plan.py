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

from harness.figures import BenchError
from harness.sample import Sample

from .engines import Json, Sluice
from .nifi import SHIPPED, SYNCED, Nifi, build_launcher, merged
from .options import NIFI_SIDES
from .results import Entry
from .scenarios import SCENARIOS, Runner, Scenario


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
    scenarios = [scenario for scenario in SCENARIOS if scenario.name in options.scenarios or not options.scenarios]
    if any(scenario.name == "ingest" for scenario in scenarios) and not shutil.which("wrk"):
        raise BenchError("the scenario `ingest` needs wrk: install it, or name the other scenarios")
    ours, theirs = _our_heats(scenarios, options), _nifi_heats(scenarios, options)
    rounds: int = options.runs
    nifi_rounds: int = options.nifi_runs
    return ours * ((rounds + 1) // 2) + theirs * nifi_rounds + ours * (rounds // 2)


def _our_heats(scenarios: list[Scenario], options: argparse.Namespace) -> list[Heat]:
    if not {"sluice", "baselines"} & set(options.sides):
        return []
    if not options.sluice.is_file():
        raise BenchError(f"there is no {options.sluice}: build it with tools/quickstart, or give --sluice")
    version = {"sluice": subprocess.check_output([options.sluice, "--version"], text=True).strip()}
    heats = []
    for scenario in scenarios:
        runners = dict(scenario.baselines) if "baselines" in options.sides else {}
        if "sluice" in options.sides:
            runners["sluice"] = partial(scenario.run, Sluice())
        heats += [_heat(scenario, side, run, options, version) for side, run in runners.items()]
    return heats


def _nifi_heats(scenarios: list[Scenario], options: argparse.Namespace) -> list[Heat]:
    sides = [side for side in NIFI_SIDES if side in options.sides]
    if not sides:
        return []
    try:
        tunings = json.loads(options.tuning.read_text())
    except ValueError as error:
        raise BenchError(f"{options.tuning} is not JSON: {error}") from error
    launcher = build_launcher()
    java = subprocess.check_output([launcher.java, "--version"], text=True).splitlines()[0]
    heats = []
    for scenario in scenarios:
        tuned = merged(SHIPPED, tunings.get(scenario.name, {}))
        for side in sides:
            tuning = {"shipped": SHIPPED, "tuned": tuned, "synced": merged(tuned, SYNCED)}[side]
            heats.append(_heat(scenario, side, partial(scenario.run, Nifi(launcher, tuning)), options,
                               {"java": java, "tuning": tuning}))
    return heats


def _heat(scenario: Scenario, side: str, run: Runner, options: argparse.Namespace, more: Json) -> Heat:
    sample = scenario.sample.scaled(options.scale)
    return Heat(scenario.name, side, sample, run, Entry({
        "date": time.strftime("%Y-%m-%dT%H:%M%z"),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "input": str(sample),
    } | more))
