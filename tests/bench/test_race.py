"""The race's Sluice side, its checks, verdicts and chart. Runs with bench/ as working directory, and without NiFi."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path
from xml.etree import ElementTree

from harness.engine import PROJECT
from harness.figures import TIME, BenchError
from harness.workspace import Workspace
from racing.chart import as_svg
from racing.checks import expect_ends
from racing.file_scenario import SmallFiles, check_files, move_with_loop
from racing.latency_scenario import percentile_99
from racing.nifi import HOME
from racing.record_scenarios import check_conversion
from racing.processor_scenario import can_run
from racing.results import Entry, Results
from racing.scenarios import SCENARIOS
from racing.stamped_log import StampedLog
from racing.tables import ROWS
from racing.targets import judge

SLUICE = Path(os.environ.get("SLUICE", PROJECT / "build" / "sluice"))
SVG = "{http://www.w3.org/2000/svg}"


def timed(scenario, **seconds_by_side):
    return Results(1, {scenario: {side: Entry({}, [{TIME.key: seconds} for seconds in runs])
                                  for side, runs in seconds_by_side.items()}})


class RaceCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.results = self.folder / "race.json"

    def race(self, *arguments, status=0):
        if "SLUICE" not in os.environ and not SLUICE.exists():
            self.skipTest(f"there is no {SLUICE}: name the program in SLUICE")
        done = subprocess.run([sys.executable, PROJECT / "bench" / "race", "--sluice", SLUICE, "--scale", "0.006",
                               "--directory", self.folder, "--results", self.results, "--runs", "1", *arguments],
                              capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done


class RaceTest(RaceCase):
    def test_sluice_and_the_baselines_fill_every_row(self):
        scenarios = {one.name: one for one in SCENARIOS if not one.needs or shutil.which(one.needs)}
        if not can_run("ExecuteScript", Path(SLUICE)):
            del scenarios["groovy"]
        table = self.race(*scenarios, "--sides", "sluice,baselines").stdout
        results = Results.read(self.results)
        for row in (row for row in ROWS if row.scenario in scenarios):
            self.assertGreater(results.median(row.scenario, "sluice", row.metric), 0, row.label)
            self.assertIn(row.label, table)
        for name, scenario in scenarios.items():
            self.assertEqual(set(results.scenarios[name]) - {"duckdb"}, {"sluice", *scenario.baselines})
        self.assertEqual(list(self.folder.iterdir()), [self.results])

    def test_adding_replaces_what_runs_again_and_keeps_the_rest(self):
        earlier = timed("plain", sluice=[500.0], tuned=[1000.0])
        earlier.scale = 0.006
        earlier.write(self.results, [])
        self.assertIn("2.00×", self.race("--redraw").stdout)
        self.assertIn("2.00×", self.results.with_suffix(".svg").read_text())

        self.assertIn("another input", self.race("plain", "--sides", "sluice", "--add", status=2).stderr)
        earlier.scenarios["plain"]["tuned"].setting["input"] = "6,000 x 1,000"
        earlier.write(self.results, [])
        self.race("plain", "--sides", "sluice", "--runs", "2", "--add")
        sides = Results.read(self.results).scenarios["plain"]
        self.assertEqual(sides["tuned"].runs, [{TIME.key: 1000.0}])
        self.assertEqual([run[TIME.key] < 500 for run in sides["sluice"].runs], [True, True])
        self.assertIn("scale", self.race("plain", "--sides", "sluice", "--add", "--scale", "0.5", status=2).stderr)

    def test_a_wrong_result_ends_the_race(self):
        lossy = self.folder / "lossy"
        lossy.write_text(f'#!/bin/sh\n"{SLUICE}" "$@" && for file in "{self.folder}"/race-*/run/out/*; do\n'
                         '  [ ! -e "$file" ] || truncate -s -1 "$file"\ndone\n')
        lossy.chmod(0o755)
        self.assertIn("wrong result", self.race("merge", "--sides", "sluice", "--sluice", lossy, status=1).stderr)
        self.assertFalse(self.results.exists())

    def test_flowfiles_must_end_just_where_they_are_expected(self):
        expect_ends({"a.success": 2}, {"a.success": 2, "a.rare": 0})
        for found in ({}, {"a.success": 3}, {"a.success": 2, "a.failure": 1}):
            self.assertRaises(BenchError, expect_ends, found, {"a.success": 2})

    def test_a_conversion_must_keep_every_field_of_every_row(self):
        original, converted = self.folder / "in.csv", self.folder / "out.json"
        original.write_text("zip,price,paid,note\n0042,1.10,true,\n")
        right = {"zip": 42, "price": 1.1, "paid": True, "note": None}
        converted.write_text(json.dumps([right], separators=(",", ":")))
        check_conversion(original, converted)
        for wrong in ([], [right, right], [{"zip": 42}], [right | {"zip": 43}], [right | {"price": 1.11}],
                      [right | {"paid": False}], [right | {"note": "x"}]):
            converted.write_text(json.dumps(wrong, separators=(",", ":")))
            self.assertRaises(BenchError, check_conversion, original, converted)

    def test_each_small_file_must_come_out_with_its_own_content(self):
        space, sample = Workspace(self.folder, SLUICE, 1, 60), SmallFiles(3, 10)
        space.prepare(sample)
        self.assertRaisesRegex(BenchError, "files left", check_files, space, sample)
        move_with_loop(space, sample)
        space.output.with_name("2.txt").write_bytes(space.output.read_bytes())
        self.assertRaisesRegex(BenchError, "2.txt", check_files, space, sample)

    def test_a_line_is_stamped_when_it_is_written_and_not_when_it_is_read(self):
        with StampedLog() as log:
            before = time.time_ns()
            os.write(log.descriptor, b"line\n")
            after = time.time_ns()
            [(stamp, text)] = log.take()
        self.assertEqual(text, "line\n")
        self.assertTrue(before <= stamp <= after)

    def test_one_in_a_hundred_lies_above_the_99th_percentile(self):
        self.assertEqual(percentile_99(range(500, 0, -1)), 495)

    def test_targets_are_judged_on_medians_against_the_tuned_nifi(self):
        for tuned, met in ((10.0, True), (9.9, False)):
            [verdict] = judge(timed("csv", sluice=[0.1, 2.0, 90.0], shipped=[100.0], tuned=[tuned]))
            self.assertEqual(verdict.met, met)

    def test_a_bare_loop_that_is_slow_too_does_not_meet_a_target(self):
        for tuned, met in ((6.0, True), (5.9, False)):
            [verdict] = judge(timed("files", sluice=[3.0], tuned=[tuned], loop=[3.0]))
            self.assertEqual(verdict.met, met)

    def test_bars_are_logarithmic_and_point_back_where_nifi_is_ahead(self):
        self.assertIsNone(as_svg(timed("csv", sluice=[2.0])))
        chart = ElementTree.fromstring(as_svg(timed("csv", sluice=[2.0], shipped=[200.0], tuned=[0.2])))
        shipped, tuned = ([float(bar.get(key)) for key in ("x", "width")] for bar in chart.findall(f"{SVG}rect")[-2:])
        self.assertTrue(math.isclose(shipped[1], 2 * tuned[1], abs_tol=0.2))
        self.assertTrue(math.isclose(shipped[0], sum(tuned), abs_tol=0.2))
        self.assertLessEqual({"Sluice: 2.00 s", "100× (200 s)", "0.10× (200 ms)"},
                             {text.text for text in chart.iter(f"{SVG}text")})

    def test_the_legend_names_only_the_sides_that_ran(self):
        chart = as_svg(timed("csv", sluice=[2.0], tuned=[4.0]))
        self.assertEqual(("NiFi tuned" in chart, "NiFi as shipped" in chart), (True, False))

    def test_every_scenario_has_a_tuning(self):
        self.assertEqual(list(json.loads((HOME / "tuning.json").read_text())),
                         [one.name for one in SCENARIOS if one.has_nifi])
