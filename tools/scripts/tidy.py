#!/usr/bin/env python3
"""Runs clang-tidy on each translation unit whose inputs have changed since it last passed.

A pass is remembered under a digest of the linter's version and configuration, the compile command and every file that
the unit reads. The digest leaves out where the source tree is, so all of one user's checkouts share what has passed.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "lint"  # tools/lint configures it
DATABASE = BUILD / "compile_commands.json"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sluice" / "clang-tidy"

# The compile commands are GCC's, and name warnings that Clang does not have. The other options are the same for all
# units, so that those can share precompiled headers.
OPTIONS = ["-Wno-unknown-warning-option", "-std=c++20", "-O2", "-DFMT_SHARED", "-fPIC", "-fvisibility-inlines-hidden",
           "-fno-semantic-interposition"]
TIDY = ["clang-tidy-22", "-p", str(BUILD), "--quiet", *(f"--extra-arg={it}" for it in OPTIONS)]


@functools.cache
def file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def files_read(entries: list[dict[str, str]], jobs: int) -> dict[Path, set[str]]:
    """What the unit of each compile command includes, and itself."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(entries, database)
        database.flush()
        scan = subprocess.run(["clang-scan-deps-22", f"--compilation-database={database.name}",
                               "--format=experimental-full", "-j", str(jobs)], stdout=subprocess.PIPE)
    if scan.returncode:
        sys.exit("The sources could not be scanned for what they include: see the errors above.")
    files: dict[Path, set[str]] = {}
    for unit in json.loads(scan.stdout)["translation-units"]:
        for command in unit["commands"]:
            files.setdefault(Path(command["input-file"]).resolve(), set()).update(command["file-deps"])
    return files


def stamps(units: list[Path], jobs: int) -> dict[Path, Path]:
    """For each of the units, or else each unit outside build/, the file that exists if it has passed as it stands."""
    entries = [entry for entry in json.loads(DATABASE.read_text())
               if not units or Path(entry["file"]).resolve() in units]
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    version = subprocess.check_output([TIDY[0], "--version"], text=True)
    files = files_read(entries, jobs)

    def stamp(unit: Path) -> Path:
        configurations = [str(path) for folder in unit.parents if (path := folder / ".clang-tidy").exists()]
        inputs = [f"{path} {file_digest(path)}" for path in configurations + sorted(files[unit])]
        text = "\n".join([version, *TIDY, commands[unit], *inputs]).replace(str(ROOT), "")
        return PASSED / hashlib.sha256(text.encode()).hexdigest()

    return {unit: stamp(unit) for unit in commands if not unit.is_relative_to(BUILD)}


def headers_for(unit: Path) -> Path:
    """A header that CMake writes, with the libraries that nearly all such units include."""
    return BUILD / ("common_test_headers.hpp" if unit.name.endswith("_test.cpp") else "common_headers.hpp")


def precompile(headers: Path) -> None:
    subprocess.run(["clang++-22", *OPTIONS, "-DGTEST_HAS_PTHREAD=1", "-fpch-instantiate-templates", "-x", "c++-header",
                    headers, "-o", f"{headers}.pch"], check=True)


def check(unit: Path, stamp: Path) -> bool:
    started = time.monotonic()
    tidy = subprocess.run([*TIDY, "--extra-arg=-include-pch", f"--extra-arg={headers_for(unit)}.pch", str(unit)],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    passed = tidy.returncode == 0
    if passed:
        stamp.touch()
    findings = "" if passed else tidy.stdout
    print(f"{time.monotonic() - started:5.0f} s  {unit.relative_to(ROOT)}\n{findings}", end="", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("units", nargs="*", type=lambda text: Path(text).resolve(), help="check only these files")
    parser.add_argument("--jobs", type=int, default=1, help="how many to check at once")
    options = parser.parse_args()

    known = stamps(options.units, options.jobs)
    units = options.units or list(known)
    if unknown := [str(unit) for unit in units if unit not in known]:
        parser.error(f"not in {DATABASE}: {', '.join(unknown)}")
    due = {unit: known[unit] for unit in units if not known[unit].exists()}

    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(precompile, set(map(headers_for, due))))
        failures = list(pool.map(check, due.keys(), due.values())).count(False)
    print(f"Checked {len(due)} of {len(units)} files (the rest are unchanged); {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
