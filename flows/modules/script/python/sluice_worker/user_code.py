"""Loads users' code, always from its source, so that a change takes effect and errors can name a line."""

from __future__ import annotations

import os
import sys
from importlib import machinery
from types import CodeType, ModuleType

from .errors import Error, user_files

# Directories whose modules are users' own, and not a library's.
_directories: list[str] = []
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "bundled-dependencies"}


def compile_source(source: str | bytes, file: str) -> CodeType:
    """`file` is a path, or for code that is in the flow a name such as `<script>`."""
    user_files.add(file)
    code: CodeType = compile(source, file, "exec", dont_inherit=True)
    return code


def load_source(source: str | bytes, file: str, name: str, variables: dict[str, object] | None = None) -> ModuleType:
    """Runs `source` as the module `name`, which starts with `variables`."""
    module = ModuleType(name)
    module.__file__ = file
    module.__dict__.update(variables or {})
    # Dataclasses and pickle look a class's module up by its name. A library of that name keeps its place.
    sys.modules.setdefault(name, module)
    exec(compile_source(source, file), module.__dict__)
    return module


def load_file(path: str, variables: dict[str, object] | None = None) -> ModuleType:
    """Runs a file as a module, which can import the modules beside it."""
    path = os.path.abspath(path)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    add_directory(os.path.dirname(path))
    return load_source(source, path, os.path.splitext(os.path.basename(path))[0], variables)


def add_directory(directory: str) -> None:
    """Lets the modules in `directory` be imported. Those of the standard library come first."""
    directory = os.path.abspath(directory)
    if _find_in not in sys.path_hooks:
        sys.path_hooks.insert(0, _find_in)
    if directory not in _directories:
        _directories.append(directory)
        sys.path_importer_cache.pop(directory, None)
        add_library_directory(directory)


def add_library_directory(directory: str) -> None:
    """Puts `directory` after the standard library, and before the installed packages."""
    installed = (i for i, entry in enumerate(sys.path) if os.path.basename(entry) in _LIBRARY_FOLDERS)
    sys.path.insert(next(installed, len(sys.path)), directory)


class _SourceLoader(machinery.SourceFileLoader):
    """Neither reads nor writes a .pyc, which misses a change of the same size within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile_source(self.get_data(self.path), self.path)


def _find_in(directory: str) -> machinery.FileFinder:
    for root in _directories:
        is_inside = (directory + os.sep).startswith(root + os.sep)
        # A script may lie above the interpreter, the worker or a virtual environment.
        is_library = any((directory + os.sep).startswith(entry + os.sep) and len(entry) > len(root)
                         for entry in sys.path if entry not in _directories)
        if is_inside and not is_library and os.path.isdir(directory):
            return machinery.FileFinder(directory, (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
                                        (_SourceLoader, machinery.SOURCE_SUFFIXES))
    raise ImportError("not a directory of users' code")
