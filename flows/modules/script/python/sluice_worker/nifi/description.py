"""Asks a processor for its properties and relationships, and gives them as the protocol's description."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterable
from typing import Any

from nifiapi.relationship import Relationship

from .. import errors
from ..wire import Json
from .declaration import FLOWFILE_SOURCE, RECORD_TRANSFORM, Declaration
from .descriptors import ExpressionLanguageScope, PropertyDescriptor
from .lookup import lookup_interface

READER = PropertyDescriptor("Record Reader", "The service that parses the incoming records.", required=True)
WRITER = PropertyDescriptor("Record Writer", "The service that writes the results.", required=True)
_RECORD_SERVICES = {READER: "org.apache.nifi.serialization.RecordReaderFactory",
                    WRITER: "org.apache.nifi.serialization.RecordSetWriterFactory"}

_SUCCESS = Relationship("success", "What the processor has made.")
_ORIGINAL = Relationship("original", "The input as it came, once it has been transformed.")
_FAILURE = Relationship("failure", "The input, if it could not be transformed.")

_SCOPES = {ExpressionLanguageScope.NONE: "none", ExpressionLanguageScope.ENVIRONMENT: "environment",
           ExpressionLanguageScope.FLOWFILE_ATTRIBUTES: "flowfile"}


def descriptors_of(processor: Any, kind: str) -> list[PropertyDescriptor]:
    declared = processor.getPropertyDescriptors() if hasattr(processor, "getPropertyDescriptors") else None
    own = _unique(declared or [], PropertyDescriptor, "getPropertyDescriptors")
    for descriptor in own:
        descriptor.displayName = descriptor.displayName or descriptor.name
    if kind != RECORD_TRANSFORM:
        return own
    return [READER, WRITER] + [descriptor for descriptor in own if descriptor.name not in (READER.name, WRITER.name)]


def dynamic_descriptor(processor: Any, name: str) -> PropertyDescriptor | None:
    ask = getattr(processor, "getDynamicPropertyDescriptor", None)
    descriptor: PropertyDescriptor | None = copy.copy(ask(name)) if ask else None
    if descriptor is not None:
        descriptor.name, descriptor.displayName, descriptor.dynamic = name, descriptor.displayName or name, True
    return descriptor


def relationships_of(processor: Any, kind: str) -> list[Relationship]:
    own = processor.getRelationships() if hasattr(processor, "getRelationships") else [_SUCCESS]
    if isinstance(own, (set, frozenset)):
        own = sorted(own, key=lambda relationship: str(getattr(relationship, "name", "")))
    implicit = [_SUCCESS] if kind == FLOWFILE_SOURCE else [_ORIGINAL, _FAILURE]
    return _unique([*own, *implicit], Relationship, "getRelationships")


def describe(processor: Any, declaration: Declaration) -> Json:
    details = getattr(processor, "ProcessorDetails", None)
    paragraphs = [_text(getattr(details, "description", "")), *vars(type(processor)).get("_use_cases", [])]
    is_source = declaration.kind == FLOWFILE_SOURCE
    description = {
        "name": declaration.name,
        "class": declaration.name,
        "summary": "\n\n".join(filter(None, paragraphs)),
        "input": "forbidden" if is_source else "required",
        "stateful": _uses_state(),
        "relationships": [{"name": each.name, "summary": _text(each.description)}
                          for each in relationships_of(processor, declaration.kind)],
        "properties": [_describe_property(each) for each in descriptors_of(processor, declaration.kind)],
        "dynamic_properties": _describe_dynamic_properties(processor),
    }
    return {**description, "every": "1 min"} if is_source else description


def _describe_property(descriptor: PropertyDescriptor) -> Json:
    return {
        "name": descriptor.name,
        "display_name": descriptor.displayName,
        "summary": _text(descriptor.description),
        "default": descriptor.defaultValue,
        "required": bool(descriptor.required),
        "sensitive": bool(descriptor.sensitive),
        "expressions": _SCOPES[descriptor.expressionLanguageScope],
        "choices": [{"value": str(value), "display_name": str(value)} for value in descriptor.allowableValues or []],
        "service": _RECORD_SERVICES.get(descriptor) or lookup_interface(descriptor.controllerServiceDefinition),
        "depends_on": [{"name": each.property_descriptor.name, "values": list(map(str, each.dependent_values))}
                       for each in descriptor.dependencies or []],
    }


def _describe_dynamic_properties(processor: Any) -> Json | None:
    """One description serves for all names, so it allows all that any of them may. `check` applies the true rules."""
    if not hasattr(processor, "getDynamicPropertyDescriptor"):
        return None
    try:
        sample = dynamic_descriptor(processor, "NAME")
    except Exception:
        sample = None
    described = _describe_property(sample or PropertyDescriptor("NAME", "A property that the processor defines."))
    if sample is None or sample.expressionLanguageScope is not ExpressionLanguageScope.NONE:
        described["expressions"] = "flowfile"
    return {**described, "choices": [], "depends_on": [], "may_be_sensitive": True}


def _uses_state() -> bool:
    """NiFi's API has no way to declare it, so this goes by the code that has been loaded."""
    for file in errors.user_files:
        with open(file, "rb") as stream:
            if b"getStateManager" in stream.read():
                return True
    return False


def _unique(items: Iterable[Any], expected: type, method: str) -> list[Any]:
    """The first item of each name."""
    by_name: dict[str, Any] = {}
    for item in items:
        if not isinstance(item, expected):
            raise errors.Error(f"{method}() must return a list of {expected.__name__}, and that has a value of type "
                               f"{type(item).__name__}")
        by_name.setdefault(getattr(item, "name"), item)
    return list(by_name.values())


def _text(value: Any) -> str:
    # A stray comma makes a tuple of a text, and NiFi lets that pass.
    return inspect.cleandoc(" ".join(value) if isinstance(value, (tuple, list)) else str(value or ""))
