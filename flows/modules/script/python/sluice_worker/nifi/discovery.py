"""Answers `describe`: which processors users' files and directories hold."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .. import errors, isolation
from ..wire import Json
from . import description
from .declaration import Declaration, declarations_in
from .requirements import release_of


def describe(paths: list[str], timeout_ms: int) -> Json:
    """Of several classes with one name, this takes the highest version, and then the first."""
    found: dict[str, Declaration] = {}
    problems = []
    for path in (os.path.abspath(each) for each in paths):
        is_empty = True
        for file in _files_in(path):
            try:
                for each in declarations_in(file):
                    is_empty = False
                    if each.name not in found or release_of(each.version) > release_of(found[each.name].version):
                        found[each.name] = each
            except errors.Error as error:
                is_empty = False
                problems.append(str(error))
        if is_empty and path.endswith(".nar"):
            problems.append(f"{path} is an archive. Unzip it into a directory, and name that")
        elif is_empty:
            problems.append(f"{path} has no Python processor: no class there has an inner class Java that implements "
                            "FlowFileTransform, RecordTransform or FlowFileSource")
    return {"types": [_describe_apart(each, timeout_ms) for each in found.values()], "problems": problems}


def _files_in(path: str, depth: int = 2) -> Iterator[str]:
    """A file itself, or the modules in a directory and in the folders directly inside it."""
    if not os.path.isdir(path):
        yield path
        return
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            if depth > 1 and os.access(entry.path, os.R_OK):
                yield from _files_in(entry.path, depth - 1)
        elif entry.name.endswith(".py"):
            yield entry.path


def _describe_apart(declaration: Declaration, timeout_ms: int) -> Json:
    try:
        return isolation.ask(lambda: _describe(declaration), timeout_ms)
    except errors.Error as error:
        return {"name": declaration.name, "class": declaration.name, "problem": str(error)}


def _describe(declaration: Declaration) -> Json:
    described = description.describe(declaration.instantiate(), declaration)
    # A change to any of these reloads the processor.
    others = errors.user_files | ({declaration.directory} if declaration.is_in_package else set())
    return {**described, "paths": [declaration.file, *sorted(others - {declaration.file})]}
