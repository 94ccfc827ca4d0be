"""The README's two commands share one build."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "tools"


def first_cmake_call(script):
    """Runs a copy of the script up to its first call of CMake, which only prints its arguments."""
    with tempfile.TemporaryDirectory() as scratch:
        tools = Path(scratch) / "tools"
        (tools / "scripts").mkdir(parents=True)
        for name in (script, "scripts/job-count"):
            shutil.copy(TOOLS / name, tools / name)
        for name, body in {"install-packages": "", "cmake": 'echo "$@" >&2; exit 1'}.items():
            (tools / name).write_text(f"#!/bin/sh\n{body}\n")
            (tools / name).chmod(0o755)
        path = f"{tools}:{os.environ['PATH']}"
        return subprocess.run([tools / script], env={"PATH": path}, capture_output=True, text=True).stderr


class Scripts(unittest.TestCase):
    def test_the_tests_configure_the_build_as_the_quickstart_does(self):
        self.assertIn("--preset", first_cmake_call("quickstart"))
        self.assertEqual(first_cmake_call("test"), first_cmake_call("quickstart"))
