"""Data directories of format 1, which released versions wrote: see make_fixture.py.

With OLD_SLUICE set to the command of such a version, one more test shows that it refuses a migrated directory.
"""

import itertools
import json
import os
import shutil
import signal
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

import make_fixture
from unfinished_flow import INPUT_AFTER, OUTPUT_AFTER, deliver, flow, spread_over, written

HERE = Path(__file__).resolve().parent
SLUICE = os.environ.get("SLUICE", str(HERE.parents[1] / "build" / "sluice"))
FAULTY_DISK = {"LD_PRELOAD": os.environ.get("FAULTY_DISK_LIBRARY", f"{Path(SLUICE).parent}/tests/libfaulty_disk.so"),
               "ASAN_OPTIONS": "verify_asan_link_order=0:" + os.environ.get("ASAN_OPTIONS", "")}
DELAYED = "delayed -> parse-delayed"


def with_keys_of(model, value):
    """The value without the keys that later versions have added. Attributes are kept whole."""
    if isinstance(model, dict) and isinstance(value, dict):
        return {key: value[key] if key == "attributes" else with_keys_of(model[key], value[key]) for key in model}
    if isinstance(model, list) and isinstance(value, list) and len(model) == len(value):
        return [with_keys_of(*pair) for pair in zip(model, value)]
    return value


class OldDirectory:
    maxDiff = None

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.root = self.home / "disk"
        self.data = self.root / "data"
        self.unpack()

    def unpack(self):
        shutil.rmtree(self.root, ignore_errors=True)
        with tarfile.open(HERE / f"written-by-{self.version}.tar.xz") as archive:
            archive.extractall(self.root)
        (self.root / "answers.json").rename(self.home / "answers.json")
        record = self.data / "sluice.repositories"
        if record.exists():
            record.write_text(record.read_text().replace(str(make_fixture.ROOT), str(self.root)))
        self.write_flow(spread_over(self.root) if record.exists() else {})
        deliver(self.root, {})

    def write_flow(self, settings):
        text = flow(False, settings).replace('"in/', f'"{self.root}/in/').replace('"out"', f'"{self.root}/out"')
        (self.home / "flow.json").write_text(text)

    def attempt(self, *words, command=SLUICE, plan=None):
        (self.home / "plan").write_text(plan or "")
        return subprocess.run([command, *words, "--data", self.data], cwd=self.home, capture_output=True, text=True,
                              timeout=120, env={**os.environ, **(FAULTY_DISK if plan else {})})

    def sluice(self, *words):
        done = self.attempt(*words)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def ask(self, *words):
        return json.loads(self.sluice(*words, "--json"))

    def format(self):
        return (self.data / "sluice.format").read_text().split()[0]

    def stored(self):
        """The bytes that a version of Sluice has to understand, but for the markers."""
        names = ("data.mdb", "*.events", "0000*")
        return {path: path.read_bytes() for name in names for path in self.root.rglob(name)}

    def repair(self):
        self.sluice("queue", "move", DELAYED, "mended-delayed")
        self.sluice("dead-letters", "replay", "--to", "mended-dead")

    def finish(self, **more):
        self.repair()
        deliver(self.root, INPUT_AFTER)
        self.sluice("run", "flow.json", "--once")
        mended = {f"mended-{name}-{key}-{number}": f"{key}-{number}"
                  for name, key in (("dead", "dead"), ("delayed", "late")) for number in (1, 2)}
        self.assertEqual(written(self.root), sorted({**OUTPUT_AFTER, **mended, **more}.items()))
        status = self.ask("status")
        self.assertEqual((status["queued"]["count"], status["parked"]["count"], status["dead_letters"]), (0, 0, []))
        self.assertIn("is sound", self.sluice("check"))

    def assert_answers_are_the_old_ones(self):
        for words, answer in json.loads((self.home / "answers.json").read_text()):
            self.assertEqual(with_keys_of(answer, self.ask(*words)), answer, words)

    def test_commands_that_read_see_what_the_old_version_saw_and_change_nothing(self):
        before = self.stored()
        self.assert_answers_are_the_old_ones()
        self.assertIn("is sound", self.sluice("check"))
        self.assertEqual((self.format(), self.stored()), ("1", before))

    def test_the_old_work_is_finished_exactly(self):
        modified = (self.data / "sluice.format").stat().st_mtime_ns
        self.finish()
        self.assertEqual(self.format(), "2")
        self.assertEqual((self.data / "sluice.format").stat().st_mtime_ns, modified, "adopted files depend on it")

    def test_a_backup_keeps_the_format_and_is_whole(self):
        self.sluice("backup", self.root / "backup")
        self.assertEqual(self.format(), "1")
        self.data = self.root / "backup"
        self.assertEqual(self.format(), "1")
        self.assert_answers_are_the_old_ones()
        self.write_flow({})
        self.finish()
        self.sluice("backup", self.root / "second")
        self.assertEqual((self.root / "second/sluice.format").read_text(), (self.data / "sluice.format").read_text())

    def test_old_events_are_replayed_and_their_lineage_goes_on_in_new_ones(self):
        event, = self.ask("provenance", "--processor", "seen", "--attr", "key=x")["events"]
        self.assertEqual(self.sluice("provenance", "content", str(event["id"])), "x")
        self.sluice("provenance", "replay", str(event["id"]))
        self.assertEqual(self.format(), "2")
        waiter, = self.ask("queue", "list", "parked:wait", "--attr", "key=b")["flowfiles"]
        self.finish(**{"repeated-x": "x"})
        lineage = self.ask("provenance", "lineage", waiter["uuid"])["events"]
        processors = [it["processor"] for it in lineage]
        self.assertEqual((processors[0], processors[-1]), ("read-waiters", "write"))
        old = dict((tuple(words), answer) for words, answer in json.loads((self.home / "answers.json").read_text()))
        old = old["provenance", "--limit", "1000"]["events"]
        found = self.ask("provenance", "--limit", "1000", "--below", str(max(it["id"] for it in old) + 1))["events"]
        self.assertEqual(with_keys_of(old, found), old)

    def test_a_start_that_is_refused_does_not_migrate(self):
        self.write_flow({"metadata_directory": str(self.home / "elsewhere")})
        self.assertEqual(self.attempt("run", "flow.json", "--once").returncode, 2)
        self.assertEqual(self.format(), "1")

    @unittest.skipUnless(os.environ.get("OLD_SLUICE"), "OLD_SLUICE is not set")
    def test_the_old_version_refuses_a_migrated_directory(self):
        self.repair()
        for words in ["status"], ["run", "flow.json", "--once"]:
            refusal = self.attempt(*words, command=os.environ["OLD_SLUICE"])
            self.assertEqual(refusal.returncode, 2)
            self.assertIn("is from a newer version of Sluice (format 2", refusal.stderr)


class FromTheFirstRelease(OldDirectory, unittest.TestCase):
    version = "0.3.0"


class InOneDirectory(OldDirectory, unittest.TestCase):
    version = "0.4.0"


class OnSeveralDisks(OldDirectory, unittest.TestCase):
    version = "0.5.0"

    def test_a_kill_at_any_write_of_the_first_start_loses_nothing(self):
        """It goes on past the commits of the migration, into those of the flow."""
        database = self.root / "disks/metadata/data.mdb"
        formats, calls_since_commit = set(), 0
        for call in itertools.count(1):
            self.unpack()
            before = self.stored()
            killed = self.attempt("run", "flow.json", "--once", plan=f"kill {call}")
            self.assertEqual(killed.returncode, -signal.SIGKILL)
            with self.subTest(killed_at=(self.home / "failed").read_text()):
                formats.add(self.format())
                self.assertTrue(self.format() == "2" or self.stored() == before)
                calls_since_commit += database.read_bytes() != before[database]
                self.assertEqual(len(self.ask("queue", "list", "parked:wait")["flowfiles"]), 3)
                self.finish()
            if calls_since_commit == 15:
                break
        self.assertEqual(formats, {"1", "2"})

    def test_a_power_loss_never_leaves_new_data_under_the_old_format(self):
        before = self.stored()
        self.assertEqual(self.attempt("queue", "move", DELAYED, "mended-delayed", plan="record").returncode, 0)
        formats = set()
        for image in sorted((self.home / "images").iterdir()):
            shutil.rmtree(self.root)
            image.rename(self.root)
            with self.subTest(image=image.name):
                formats.add(self.format())
                self.assertTrue(self.format() == "2" or self.stored() == before)
                self.finish()
        self.assertEqual(formats, {"1", "2"})
