"""A NiFi processor as a component of the worker."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nifiapi.flowfilesource import FlowFileSourceResult
from nifiapi.flowfiletransform import FlowFileTransformResult

from .. import errors
from ..component import Component
from ..flowfile import FlowFile
from ..session import Session
from ..wire import Json
from . import description, results, validation
from .context import ProcessContext, ValidationContext
from .declaration import FLOWFILE_SOURCE, RECORD_TRANSFORM, declarations_in
from .descriptors import PropertyDescriptor
from .inputs import InputFlowFile
from .record_transform import RecordTransformer

# As in NiFi, one kind of processor may return the other's.
_RESULTS = (FlowFileTransformResult, FlowFileSourceResult)


class NifiProcessor(Component):
    """The first of its `paths` is the file that has its class. Each task has a process and an instance of its own."""

    def __init__(self, definition: Json) -> None:
        super().__init__(definition)
        file, name = definition["paths"][0], definition["class"]
        found = [each for each in declarations_in(file) if each.name == name]
        if not found:
            raise errors.Error(f"{file} no longer has the processor {name}")
        self._declaration = found[-1]
        self._processor: Any = None
        self._context: ProcessContext | None = None
        self._relationships: dict[str, None] = {}
        self._handle: Callable[[FlowFile], None] | None = None

    def start(self) -> None:
        self._processor = self._declaration.instantiate()
        self._processor.identifier = self.definition["id"]

    def check(self) -> Json:
        self.start()
        descriptors = self._descriptors()
        known = {descriptor.name for descriptor in descriptors}
        problems: list[Json] = [{"property": name, "message": f"{self._declaration.name} has no such property"}
                                for name in self.properties if name not in known]
        in_jvm = {service["id"] for service in self.definition.get("services", []) if "native" not in service}
        problems += [{"property": each.name, "message": "a Python processor needs one of Sluice's own services here"}
                     for each in (description.READER, description.WRITER)
                     if each.name in self.properties and self.properties[each.name].service in in_jvm]
        problems += validation.validate(self._processor, ValidationContext(descriptors, self.properties))
        warnings = [self._declaration.requirements().warning(), validation.state_at_stop(self._processor)]
        problems += [{"message": warning, "warning": True} for warning in warnings if warning]
        return {"problems": problems, "type": description.describe(self._processor, self._declaration)}

    def prepare(self, session: Session) -> None:
        processor, kind = self._processor, self._declaration.kind
        context = ProcessContext(self._descriptors(), self.properties, self.definition["name"], session)
        processor.process_context = context
        if hasattr(processor, "onScheduled"):
            processor.onScheduled(context)
        self._context = context
        self._relationships = dict.fromkeys(each.name for each in description.relationships_of(processor, kind))
        if kind == RECORD_TRANSFORM:
            self._handle = RecordTransformer(processor, context, self._relationships)

    def trigger(self, session: Session, flowfile: FlowFile | None) -> None:
        if flowfile is None:
            if self._declaration.kind == FLOWFILE_SOURCE:
                self._create(session)
            return
        try:
            if self._handle:
                self._handle(flowfile)
            else:
                self._transform(session, flowfile)
        except errors.NOT_THE_FLOWFILES:
            raise
        except Exception as error:
            session.fail(flowfile, errors.explain(error))

    def stop(self) -> None:
        if self._context and hasattr(self._processor, "onStopped"):
            self._processor.onStopped(self._context)

    def _descriptors(self) -> list[PropertyDescriptor]:
        declared = description.descriptors_of(self._processor, self._declaration.kind)
        names = {descriptor.name for descriptor in declared}
        dynamic = (description.dynamic_descriptor(self._processor, it) for it in self.properties if it not in names)
        return declared + list(filter(None, dynamic))

    def _transform(self, session: Session, flowfile: FlowFile) -> None:
        result = self._processor.transform(self._context, InputFlowFile(flowfile))
        if not isinstance(result, _RESULTS):
            raise results.wrong_result("transform", result, "FlowFileTransformResult")
        relationship = result.relationship
        attributes = results.attributes_of(result.attributes) if result.attributes else None
        if relationship == "failure":
            session.transfer(flowfile, relationship, attributes)
        elif relationship in self._relationships:
            session.transfer(flowfile, relationship, attributes, results.contents_of(result.contents))
            session.create(flowfile, "original", None, flowfile)
        else:
            raise results.unknown_relationship(relationship, self._relationships)

    def _create(self, session: Session) -> None:
        result = self._processor.create(self._context)
        if result is None:
            return
        if not isinstance(result, _RESULTS):
            raise results.wrong_result("create", result, "FlowFileSourceResult or None")
        if result.relationship not in self._relationships:
            raise results.unknown_relationship(result.relationship, self._relationships)
        session.create(None, result.relationship, results.attributes_of(result.attributes or {}),
                       results.contents_of(result.contents))
