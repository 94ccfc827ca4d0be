"""What can be learned of an ExecutePython script without running it, or any module that it imports."""

from __future__ import annotations

import ast
import dis
import os
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from inspect import Parameter, Signature

from . import errors, user_code
from .wire import Json


class ScriptSyntax:
    """The constructor raises SyntaxError. `file` is as for `user_code.compile_source`."""

    def __init__(self, source: str, file: str) -> None:
        self._code = user_code.compile_source(source, file)
        self._tree = ast.parse(source)
        self._file = file

    def may_define(self, name: str) -> bool:
        """False only if nothing in the script can set that global variable."""
        return self._assignments(name) > 0 or self._may_set_indirectly(name)

    def only_definition(self, name: str) -> ast.FunctionDef | None:
        """The function's `def`, if it has no decorator and nothing else can take its place."""
        if self._assignments(name) == 1 and not self._may_set_indirectly(name):
            for statement in self._tree.body:
                if isinstance(statement, ast.FunctionDef) and statement.name == name and not statement.decorator_list:
                    return statement
        return None

    def missing_modules(self) -> Iterator[Json]:
        """A problem for each module that is not there, of those that the top level imports without a condition."""
        # It is not added to sys.path, where the worker's own imports could find a file of the flow's.
        beside = [] if self._file.startswith("<") else [os.path.dirname(self._file)]
        may_change_path = False
        for statement in self._tree.body:
            for name in _imported_by(statement):
                if missing := _missing_part(name, beside):
                    message = errors.at_line(self._file, statement.lineno, f"there is no module named {missing!r}")
                    # A package may make its submodules as it is imported.
                    is_certain = "." not in missing and not may_change_path
                    yield {"message": message + ("" if is_certain else ", unless running the script provides it"),
                           "warning": not is_certain}
                # Such a module is sometimes imported only to extend sys.path.
                may_change_path = may_change_path or bool(beside and PathFinder.find_spec(name.split(".")[0], beside))
            may_change_path = may_change_path or any(map(_is_import_machinery, ast.walk(statement)))

    def _assignments(self, name: str) -> int:
        return sum(each.opname in ("STORE_NAME", "STORE_GLOBAL") and each.argval == name
                   for each in dis.get_instructions(self._code))

    def _may_set_indirectly(self, name: str) -> bool:
        return any(isinstance(node, ast.alias) and node.name == "*"
                   or isinstance(node, ast.Global) and name in node.names
                   or isinstance(node, ast.Name) and node.id in ("exec", "globals")
                   for node in ast.walk(self._tree))


def signature_of(function: ast.FunctionDef) -> Signature:
    """Each default is None."""
    given = function.args
    positional = [*(Parameter(each.arg, Parameter.POSITIONAL_ONLY) for each in given.posonlyargs),
                  *(Parameter(each.arg, Parameter.POSITIONAL_OR_KEYWORD) for each in given.args)]
    required = len(positional) - len(given.defaults)
    parameters = positional[:required] + [each.replace(default=None) for each in positional[required:]]
    if given.vararg:
        parameters.append(Parameter(given.vararg.arg, Parameter.VAR_POSITIONAL))
    parameters += [Parameter(each.arg, Parameter.KEYWORD_ONLY, default=None if default else Parameter.empty)
                   for each, default in zip(given.kwonlyargs, given.kw_defaults)]
    if given.kwarg:
        parameters.append(Parameter(given.kwarg.arg, Parameter.VAR_KEYWORD))
    return Signature(parameters)


def has_result(function: ast.FunctionDef) -> bool:
    """Whether it returns or yields a value anywhere."""
    return any(isinstance(node, (ast.Return, ast.Yield, ast.YieldFrom)) and node.value for node in ast.walk(function))


def _imported_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import):
        return [each.name for each in statement.names]
    if isinstance(statement, ast.ImportFrom) and statement.module and statement.level == 0:
        return [statement.module]
    return []


def _is_import_machinery(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module in ("sys", "site")
    return isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and (
        node.value.id == "site" or node.value.id == "sys" and node.attr in ("path", "meta_path", "modules"))


def _missing_part(name: str, beside: list[str]) -> str | None:
    """The shortest start of a dotted name that cannot be found. importlib's find_spec would import the packages."""
    if name in sys.modules:
        return None
    found, *inner = name.split(".")
    specs = (finder.find_spec(found, None) for finder in sys.meta_path)
    spec = PathFinder.find_spec(found, sys.path + beside) or next(filter(None, specs), None)
    for part in inner:
        if spec is None or spec.submodule_search_locations is None:
            break
        found += "." + part
        # Under its full name, a namespace package would look for its parent in sys.modules.
        spec = PathFinder.find_spec(part, list(spec.submodule_search_locations))
    return None if spec else found
