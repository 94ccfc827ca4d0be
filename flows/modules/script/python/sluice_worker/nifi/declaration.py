"""Finds the processors in a file without running it, as NiFi does, and loads one of them."""

from __future__ import annotations

import ast
import os
from typing import Any

from nifiapi.logging import Logger

from .. import errors, user_code
from .jvm import JVM
from .requirements import Requirements

FLOWFILE_TRANSFORM, RECORD_TRANSFORM, FLOWFILE_SOURCE = "FlowFileTransform", "RecordTransform", "FlowFileSource"
_PACKAGE = "org.apache.nifi.python.processor."
_KINDS = {_PACKAGE + kind: kind for kind in (FLOWFILE_TRANSFORM, RECORD_TRANSFORM, FLOWFILE_SOURCE)}


class Declaration:
    """A class whose inner class `Java` says that it implements one of NiFi's three kinds of processor."""

    def __init__(self, file: str, node: ast.ClassDef, kind: str) -> None:
        self.file = file
        self.name = node.name
        self.kind = kind
        self.directory = os.path.dirname(file)
        self.is_in_package = os.path.isfile(os.path.join(self.directory, "__init__.py"))
        self.requirements_file = os.path.join(self.directory, "requirements.txt")
        self.version = "".join(_texts(node, "ProcessorDetails", "version"))
        self._dependencies = _texts(node, "ProcessorDetails", "dependencies")

    def requirements(self) -> Requirements:
        return Requirements(self._dependencies, self.requirements_file)

    def instantiate(self) -> Any:
        """Runs the file, which can import the modules beside it by their bare names, and constructs the class."""
        parent, package = os.path.split(self.directory)
        user_code.add_directory(self.directory)
        if self.is_in_package:
            user_code.add_directory(parent)
        for root in (self.directory, parent):
            if os.path.isdir(bundled := os.path.join(root, "NAR-INF", "bundled-dependencies")):
                user_code.add_library_directory(bundled)
        if problem := self.requirements().problem():
            raise errors.Error(problem)
        try:
            module = user_code.load_file(self.file, {"__package__": package} if self.is_in_package else None)
            processor = getattr(module, self.name)(jvm=JVM)
        except ModuleNotFoundError as error:
            advice = self.requirements().advice(error.name)
            if (error.name or "").partition(".")[0] in ("py4j", "nifiapi"):
                advice = "Sluice has only NiFi's public Python API, and no JVM behind it"
            raise errors.Error(f"{errors.explain(error)}. {advice}") from None
        processor.logger = Logger()
        return processor


def declarations_in(file: str) -> list[Declaration]:
    try:
        with open(file, "rb") as stream:
            source = stream.read()
        if _PACKAGE.encode() not in source:
            return []
        tree = ast.parse(source, file)
    except OSError as error:
        raise errors.Error(f"cannot read {file}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        message = f"SyntaxError: {error.msg}" if isinstance(error, SyntaxError) else str(error)
        raise errors.Error(errors.at_line(file, getattr(error, "lineno", None), message)) from None
    found = []
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            kinds = [_KINDS[name] for name in _texts(node, "Java", "implements") if name in _KINDS]
            found += [Declaration(file, node, kind) for kind in kinds[:1]]
    return found


def _texts(outer: ast.ClassDef, inner_name: str, variable: str) -> list[str]:
    """The string literals that are assigned to a variable of an inner class."""
    inner = (node for node in outer.body if isinstance(node, ast.ClassDef) and node.name == inner_name)
    for statement in (statement for node in inner for statement in node.body):
        if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            if isinstance(target, ast.Name) and target.id == variable:
                elements = getattr(statement.value, "elts", [statement.value])
                return [it.value for it in elements if isinstance(it, ast.Constant) and isinstance(it.value, str)]
    return []
