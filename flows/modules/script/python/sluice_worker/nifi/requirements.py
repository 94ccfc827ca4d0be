"""Checks that the packages which a processor declares are installed. Nothing is ever installed here."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec

_REQUIREMENT = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(@.*|[<>=!~(][^;\\]*?)?\s*(?:\\|--hash.*)?")
_CLAUSE = re.compile(r"([<>=!~]=|[<>])\s*([0-9]+(?:\.[0-9]+)*)(\.\*)?")


def release_of(version: str) -> tuple[int, ...]:
    """The numbers that a version starts with."""
    return tuple(map(int, re.findall(r"\d+", re.split(r"[^\d.]", version)[0])))


class Requirements:
    """`declared` is `ProcessorDetails.dependencies`, and `file` a requirements.txt, which need not exist.

    Only a requirement that starts with a package's name and has no environment marker is checked.
    """

    def __init__(self, declared: list[str], file: str) -> None:
        self._declared = declared
        self._file = file if os.path.isfile(file) else None
        self._missing: list[str] = []
        self._other_versions: list[str] = []
        self._are_all_checked = True
        for line in declared + list(_lines_of(file, set())):
            match = _REQUIREMENT.fullmatch(line.strip())
            if match and ";" not in line and not match[1].endswith((".whl", ".gz", ".zip")):
                self._check(match[1], match[2] or "")
            elif line:
                self._are_all_checked = False

    def problem(self) -> str | None:
        if not self._missing:
            return None
        return f"it needs {', '.join(self._missing)}, which {sys.executable} does not have. {self.advice()}"

    def warning(self) -> str | None:
        """All processors of a flow share one environment, which may be unable to suit them all."""
        if not self._other_versions:
            return None
        return f"it asks for {', and for '.join(self._other_versions)}. {self.advice()}"

    def advice(self, module: str | None = None) -> str:
        """How to install what is declared. `module` is one that could not be imported."""
        packages = (["-r", self._file] if self._file else []) + self._declared
        if module and self._are_all_checked:
            packages = []
        is_virtual = sys.prefix != sys.base_prefix
        command = shlex.join([sys.executable if is_virtual else "VENV/bin/python3", "-m", "pip", "install",
                              *(packages or ["PACKAGE"])])
        what = "what it declares" if packages else f"the package that has {module}"
        if is_virtual:
            return f"To install {what}, run: {command}"
        return (f"To install {what}, name a virtual environment VENV in settings.workers.python, and run: "
                f"{shlex.quote(sys.executable)} -m venv VENV && {command}")

    def _check(self, name: str, specifier: str) -> None:
        from importlib import metadata

        try:
            version = metadata.version(name)
        except metadata.PackageNotFoundError:
            # A package that was copied into place has no metadata.
            if not find_spec(re.sub(r"[-.]", "_", name)):
                self._missing.append(name)
            return
        clauses = [] if specifier.startswith("@") else _CLAUSE.findall(specifier)
        if not all(_satisfies(release_of(version), *clause) for clause in clauses):
            self._other_versions.append(f"{name}{specifier} where {version} is installed")


def _lines_of(file: str, seen: set[str]) -> Iterator[str]:
    if not os.path.isfile(file) or os.path.realpath(file) in seen:
        return
    seen.add(os.path.realpath(file))
    with open(file, "rb") as stream:
        data = stream.read()
    # PowerShell writes the output of `pip freeze` as UTF-16.
    for line in data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig", "replace").splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", line):
            yield from _lines_of(os.path.join(os.path.dirname(file), included[1]), seen)
        else:
            yield line


def _satisfies(installed: tuple[int, ...], operator: str, version: str, wildcard: str) -> bool:
    wanted = release_of(version)
    length = len(wanted) if wildcard else max(len(installed), len(wanted))
    have, want = ((numbers + (0,) * length)[:length] for numbers in (installed, wanted))
    return {"==": have == want, "!=": have != want, "<": have < want, "<=": have <= want, ">": have > want,
            ">=": have >= want, "~=": have >= want and have[:len(wanted) - 1] == wanted[:-1]}[operator]
