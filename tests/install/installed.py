"""A copy of the build that is installed in a temporary prefix, and the examples built against it."""

import atexit
import functools
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLUICE_BUILD", PROJECT / "build"))


def run(*command, code=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    if done.returncode != code:
        raise AssertionError(f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


@functools.cache
def prefix():
    scratch = tempfile.TemporaryDirectory(prefix="sluice-installed-")
    atexit.register(scratch.cleanup)
    run("cmake", "--install", BUILD, "--prefix", Path(scratch.name) / "usr")
    return Path(scratch.name) / "usr"


def example(name):
    return prefix() / "share/doc/sluice/examples" / name


def built(name):
    return build_of(example(name))


@functools.cache
def build_of(source):
    directory = Path(tempfile.mkdtemp(dir=prefix().parent))
    run("cmake", "-S", source, "-B", directory, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix()}")
    run("cmake", "--build", directory, "--parallel", "1")
    return directory


class InstalledTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def sluice(self, *arguments, code=0):
        return run(prefix() / "bin/sluice", *arguments, code=code, cwd=self.root)
