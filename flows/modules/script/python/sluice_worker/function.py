"""What the two ways of ExecutePython share: loading the function `transform`, its arguments and its failures."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import errors, user_code
from .component import Component
from .errors import Error
from .flowfile import FlowFile
from .function_syntax import ScriptSyntax, has_result, signature_of
from .session import Session
from .wire import Json

_NAME = "transform"
_MAX_REASON_CHARACTERS = 16000


class Function(Component):
    #: What the function takes, for messages.
    subject: str
    #: The attribute that says why a flowfile has failed.
    error_attribute: str

    def apply(self, session: Session, flowfile: FlowFile, transform: Callable[[Any], Any],
              attributes: dict[str, Any]) -> None:
        """Calls `transform`, and sends the results. `attributes` is the function's own copy of the flowfile's."""
        raise NotImplementedError

    def start(self) -> None:
        file, name = self._file(), "script"
        if "Script File" in self.properties:
            name = os.path.splitext(os.path.basename(file))[0]
            user_code.add_directory(os.path.dirname(file))
        function = getattr(user_code.load_source(self.properties["Script Body"].value, file, name), _NAME, None)
        if not callable(function):
            raise Error(self._no_function())
        self._function: Callable[..., Any] = function
        self._match_parameters(inspect.signature(function))

    def check(self) -> Json:
        script = ScriptSyntax(self.properties["Script Body"].value, self._file())
        definition = script.only_definition(_NAME)
        problems: list[Json] = []
        self._arguments = list(self.properties.values())
        if "SLUICE_WORKER_ONLY_COMPILES" not in os.environ:
            self.start()
        else:
            problems += script.missing_modules()
            if not script.may_define(_NAME):
                problems.append({"message": self._no_function()})
            elif definition:
                self._match_parameters(signature_of(definition))
        problems += [{"property": each.name, "warning": True,
                      "message": f"{_NAME}() has no parameter of this name and no **properties, so it has no effect"}
                     for each in self.properties.values() if each.is_dynamic and each not in self._arguments]
        if definition and not has_result(definition):
            problems.append({"warning": True,
                             "message": f"line {definition.lineno}: {_NAME}() returns nothing, which drops every "
                                        f"{self.subject}. To keep it, end with a `return`"})
        return {"problems": problems, "files": sorted(filter(os.path.isfile, errors.user_files))}

    def trigger(self, session: Session, flowfile: FlowFile | None) -> None:
        assert flowfile is not None
        attributes = flowfile.attributes.copy()
        try:
            arguments: dict[str, Any] = {each.name: session.evaluate(each, flowfile) for each in self._arguments}
            if self._takes_attributes:
                arguments["attributes"] = attributes
            transform = self._function
            if arguments:
                transform = functools.partial(transform, **arguments)
            self.apply(session, flowfile, transform, attributes)
        except errors.NOT_THE_FLOWFILES:
            raise
        except Exception as error:
            reason = errors.explain(error)[:_MAX_REASON_CHARACTERS].encode(errors="replace").decode()
            session.fail(flowfile, reason, {self.error_attribute: reason})

    def _file(self) -> str:
        named = self.properties.get("Script File")
        return os.path.abspath(named.value) if named else "<script>"

    def _no_function(self) -> str:
        return f"the script must define a function {_NAME}({self.subject})"

    def _match_parameters(self, signature: inspect.Signature) -> None:
        """Each parameter after the first gets the dynamic property of its name, or else the attributes."""
        dynamic = {name: each for name, each in self.properties.items() if each.is_dynamic}
        further = {each.name: each for each in list(signature.parameters.values())[1:]}
        takes_all = any(each.kind is each.VAR_KEYWORD for each in further.values())
        self._arguments = [each for name, each in dynamic.items() if takes_all or name in further]
        self._takes_attributes = "attributes" in further and "attributes" not in dynamic
        names = [each.name for each in self._arguments] + ["attributes"] * self._takes_attributes
        try:
            signature.bind(None, **dict.fromkeys(names))
        except TypeError as error:
            raise Error(f"{_NAME}() must take a {self.subject}, and each further parameter must be `attributes` or "
                        f"have a property of its name: {error}") from None


def several(result: Any, expected: str) -> Iterable[Any]:
    """The items of a result that is a list or a generator. `expected` says what an item may be."""
    if isinstance(result, (str, bytes, Mapping)) or not isinstance(result, Iterable):
        raise wrong_result(result, expected)
    return (item for item in result if item is not None)


def wrong_result(result: Any, expected: str) -> Error:
    return Error(f"{_NAME}() must give {expected}, a list of them or None, and gave a value of type "
                 f"{type(result).__name__}")


def attribute_changes(before: dict[str, str], after: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
    """The attributes to set, as text, and those to remove."""
    if after == before:
        return {}, []
    changed = {str(name): str(value).lower() if isinstance(value, bool) else str(value)
               for name, value in after.items() if value is not None and before.get(name) != value}
    return changed, [name for name in before if after.get(name) is None]
