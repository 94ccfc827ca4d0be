"""The race's workloads and its timing of processors. Runs with bench/ as working directory."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path

from harness.figures import TIME, BenchError
from racing.metrics import EACH_CPU, EACH_TIME
from racing.processor_cases import CASES
from racing.processor_scenario import can_run, processor_types
from racing.processor_table import processor_rows
from racing.results import Entry, Results
from racing.targets import judge
from racing.workload_scenarios import check_results
from racing.workloads import AccessLog, OrderEvents
from test_race import SLUICE, RaceCase, timed


class CheckTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, sample, outputs):
        for name, share in (("a", outputs[::2]), ("b", outputs[1::2])):
            (self.folder / name).write_text("\n".join(map(json.dumps, share)))
        check_results(self.folder, sample)

    def test_an_output_must_hold_each_result_exactly_as_often_as_the_input(self):
        sample = OrderEvents(50, 163)
        right = [{"order": order["id"], "who": order["customer"]["name"], "where": order["customer"]["city"],
                  "total": order["amount"]} for order in map(json.loads, sample.text().splitlines()) if order["paid"]]
        self.check(sample, right)
        self.check(OrderEvents(50, 163, repeats=3), right * 3)
        first, *rest = right
        for wrong in ([], rest, right * 3, [first, *right], [rest[0], *rest], [first | {"total": 0.5}, *rest],
                      [first | {"paid": True}, *rest], [first | {"order": str(first["order"])}, *rest],
                      [first | {"who": []}, *rest], [7, *rest]):
            self.assertRaisesRegex(BenchError, "wrong result", self.check, sample, wrong)

    def test_the_log_has_lines_that_all_differ_and_some_that_failed(self):
        log = AccessLog(300, 149)
        lines = log.text().decode().splitlines()
        self.assertEqual(len(set(lines)), 300)
        self.assertEqual([result[0] for result in log.results()],
                         [line.split()[0] for line in lines if int(line.split()[8]) >= 400])
        self.assertTrue(50 < len(log.results()) < 150)


class VerdictTest(unittest.TestCase):
    def test_a_ratio_to_duckdb_is_not_measured_without_it(self):
        for sides, met in (({}, None), ({"duckdb": [2.0]}, True), ({"duckdb": [1.9]}, False)):
            [verdict] = judge(timed("logs", sluice=[3.0], **sides))
            self.assertEqual((verdict.met, "not measured" in verdict.measured), (met, met is None))

    def test_processors_come_worst_first_and_only_those_for_attributes_are_held_to_duckdb(self):
        costs = {"Funnel": (0.1, 0.4), "UpdateAttribute": (0.1, 0.6), "ReplaceText": (9, 1), "ControlRate": (0.7, 0)}
        results = Results(1, {"logs": {"duckdb": Entry({}, [{TIME.key: 0.5}])}, "processors": {
            kind: Entry({}, [{EACH_TIME.key: time / 1e6, EACH_CPU.key: cpu / 1e6}])
            for kind, (time, cpu) in costs.items()}})
        self.assertEqual([(row[0], "slower than DuckDB" in row[-1]) for row in processor_rows(results)],
                         [("ReplaceText", False), ("ControlRate", True), ("UpdateAttribute", True), ("Funnel", False)])
        [verdict] = judge(results)
        self.assertEqual((verdict.measured, verdict.met), ("ControlRate, UpdateAttribute", False))


class RunTest(RaceCase):
    def test_every_type_of_processor_has_a_case_that_runs(self):
        table = self.race("processors", "--sides", "sluice", "--scale", "0.0002").stdout
        self.assertEqual(set(processor_types(SLUICE)), set(CASES))
        kinds = {kind for kind in CASES if can_run(kind, Path(SLUICE))}
        self.assertEqual(set(Results.read(self.results).scenarios["processors"]), kinds)
        for kind in kinds:
            self.assertIn(f"| {kind} ", table)

    def test_types_can_be_chosen_among_those_that_exist(self):
        self.race("processors", "--sides", "sluice", "--types", "Funnel")
        self.assertEqual(list(Results.read(self.results).scenarios["processors"]), ["Funnel"])
        self.assertIn("Funel", self.race("processors", "--types", "Funel", status=2).stderr)

    def test_a_tenfold_input_runs_once_and_the_rest_as_often_as_asked(self):
        self.race("logs", "logs-10x", "--sides", "sluice", "--scale", "0.0002", "--runs", "3")
        self.assertEqual({name: len(sides["sluice"].runs) for name, sides in
                          Results.read(self.results).scenarios.items()}, {"logs": 3, "logs-10x": 1})

    @unittest.skipUnless(shutil.which("duckdb"), "there is no duckdb on PATH")
    def test_duckdb_gives_the_same_results_and_runs_logs_for_the_waiters(self):
        table = self.race("events", "waiters", "--sides", "sluice,baselines", "--scale", "0.001").stdout
        self.assertEqual(list(Results.read(self.results).scenarios["logs"]), ["duckdb"])
        self.assertNotIn("not measured", table)
