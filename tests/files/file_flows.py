"""Runs flows of file and program processors with the command that SLUICE names, in a directory of their own."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SLUICE = os.environ.get("SLUICE", str(Path(__file__).resolve().parents[2] / "build" / "sluice"))
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def processor(kind, properties=None, terminate=()):
    return {"type": kind, "properties": properties or {}, "terminate": list(terminate)}


def reader(kind, **properties):
    """Underscores in a name stand for spaces."""
    return processor(kind, {"Input Directory": "in", **{k.replace("_", " "): v for k, v in properties.items()}})


def fetcher(properties=None):
    return processor("FetchFile", properties, ["not.found", "permission.denied"])


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("it did not happen in time")
        time.sleep(0.02)


class FileFlowTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "in").mkdir()
        self.user = []

    def flow(self, *chain, write=True):
        """Joins the processors by `success`. With `write`, what comes out is for taken() to read."""
        if write:
            name = "${now():toNumber()}-${nextInt():padLeft(6, '0')}"
            chain += (processor("UpdateAttribute", {"filename": name}),
                      processor("PutFile", {"Directory": "out"}, ["success"]))
        connections = [{"from": f"p{i}", "on": "success", "to": f"p{i + 1}"} for i in range(len(chain) - 1)]
        flow = {"processors": {f"p{i}": it for i, it in enumerate(chain)}, "connections": connections}
        (self.root / "flow.json").write_text(json.dumps(flow))

    def write(self, name, content, age=0):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content)
        if age:
            os.utime(path, (time.time() - age,) * 2)
        return path

    def names(self, directory):
        return sorted(os.listdir(self.root / directory))

    def written(self):
        return [path.read_bytes() for path in sorted((self.root / "out").glob("[0-9]*"))]

    def taken(self):
        """The content of each flowfile since the last call, in order."""
        contents = self.written()
        for path in (self.root / "out").glob("[0-9]*"):
            path.unlink()
        return contents

    def command(self, *options):
        return [*self.user, SLUICE, "run", "flow.json", "--no-listen", "--log-level", "warn", *options]

    def once(self, status=0):
        """Returns the warnings."""
        done = subprocess.run(self.command("--once"), cwd=self.root, capture_output=True, text=True, errors="replace",
                              timeout=120)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stderr

    def start(self):
        with (self.root / "log").open("w") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.root, stdout=subprocess.DEVNULL, stderr=log)
        self.addCleanup(self.stop)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def log(self):
        return (self.root / "log").read_text()

    def status(self):
        return subprocess.run([SLUICE, "status"], cwd=self.root, capture_output=True, text=True).stdout

    def run_as_nobody(self, *options):
        """Gives it the directories that exist by now. Files that are written later are root's."""
        self.user = [*NOBODY, *options]
        if os.geteuid() != 0 or subprocess.run([*self.user, SLUICE, "--version"], capture_output=True).returncode != 0:
            self.skipTest("it cannot run as another user")
        for directory, _, _ in os.walk(self.root):
            os.chown(directory, 65534, 65534)

    def mount(self, source, target):
        """Mounts a directory, or with no source a new file system."""
        for name in filter(None, (source, target)):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        what = ["--bind", source] if source else ["-t", "tmpfs", "tmpfs"]
        if subprocess.run(["mount", *what, target], cwd=self.root, capture_output=True).returncode != 0:
            self.skipTest("it cannot mount")
        self.addCleanup(self.unmount, target)

    def unmount(self, target):
        subprocess.run(["umount", "--lazy", target], cwd=self.root, capture_output=True)
