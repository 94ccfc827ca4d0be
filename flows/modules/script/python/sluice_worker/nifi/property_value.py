"""The value of a property."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..component import Property
from ..errors import Error
from .descriptors import PropertyDescriptor
from .inputs import AttributeMap
from .java import to_text
from .lookup import LookupService, lookup_interface
from .resources import ResourceReference, ResourceReferences
from .units import DataUnit, TimeUnit, parse_data_size, parse_time_period

if TYPE_CHECKING:
    from .context import PropertyContext

_ONE_ATTRIBUTE = re.compile(r"\$\{([A-Za-z_][\w.-]*)\}")
# The functions that may give another result for the same attributes.
_VARYING = re.compile(r"\b(?:UUID|nextInt|now|random|math|evaluateELString)\s*\(")


class PythonPropertyValue:
    """Each of the `as` methods returns None for a property that is not set."""

    def __init__(self, context: PropertyContext, descriptor: PropertyDescriptor, value: str | None) -> None:
        self.value = value
        self._context = context
        self._descriptor = descriptor

    def getValue(self) -> str | None:
        return self.value

    def isSet(self) -> bool:
        return self.value is not None

    def isExpressionLanguagePresent(self) -> bool:
        return False

    def evaluateAttributeExpressions(self, attributeMap: Any = None) -> PythonPropertyValue:
        """`attributeMap` is a flowfile, the `attributemap` of a record, or a dictionary."""
        return self

    def asInteger(self) -> int | None:
        return None if self.value is None else int(self.value)

    def asFloat(self) -> float | None:
        return None if self.value is None else float(self.value)

    def asBoolean(self) -> bool | None:
        return None if self.value is None else self.value.lower() == "true"

    def asTimePeriod(self, time_unit: TimeUnit) -> int | None:
        return None if self.value is None else parse_time_period(self.value, time_unit)

    def asDataSize(self, data_unit: DataUnit) -> float | None:
        return None if self.value is None else parse_data_size(self.value, data_unit)

    def asControllerService(self) -> LookupService | None:
        if self.value is None:
            return None
        interface = lookup_interface(self._descriptor.controllerServiceDefinition)
        service = self._context.service_id(self._descriptor.name)
        if interface is None or service is None:
            raise Error(f"the property {self._descriptor.name} does not name a lookup service")
        return LookupService(self._context.session(), service, interface)

    def asResource(self) -> ResourceReference | None:
        references = self.asResources().asList()
        return references[0] if references else None

    def asResources(self) -> ResourceReferences:
        definition = self._descriptor.resourceDefinition
        return ResourceReferences(definition.references(self.value) if definition and self.value else [])


class ExpressionValue(PythonPropertyValue):
    """A value that the engine must evaluate: as `property`, or if that is None as a text."""

    def __init__(self, context: PropertyContext, descriptor: PropertyDescriptor, value: str,
                 property: Property | None) -> None:
        super().__init__(context, descriptor, value)
        self._source = value
        self._property = property
        match = _ONE_ATTRIBUTE.fullmatch(value)
        self._attribute = match[1] if match else None
        self._varies = bool(_VARYING.search(value))

    def isExpressionLanguagePresent(self) -> bool:
        return True

    def evaluateAttributeExpressions(self, attributeMap: Any = None) -> PythonPropertyValue:
        if not isinstance(attributeMap, AttributeMap):
            if attributeMap is not None and not isinstance(attributeMap, Mapping):
                attributeMap = attributeMap.getAttributes()
            variables = {name: to_text(value) for name, value in (attributeMap or {}).items() if value is not None}
            return PythonPropertyValue(self._context, self._descriptor, self._evaluate(None, variables))
        # A processor asks again for each record, and a call to the engine costs as much as dozens of records.
        result = attributeMap.evaluated.get(self._source)
        if result is None:
            result = attributeMap.flowfile.attributes.get(self._attribute) if self._attribute else None
            if result is None:
                result = self._evaluate(attributeMap, None)
            if not self._varies:
                attributeMap.evaluated[self._source] = result
        return PythonPropertyValue(self._context, self._descriptor, result)

    def _evaluate(self, attributes: AttributeMap | None, variables: Mapping[str, str] | None) -> str:
        session, flowfile = self._context.session(), attributes.flowfile if attributes else None
        if self._property is None:
            return session.evaluate_text(self._source, flowfile, variables)
        return session.evaluate(self._property, flowfile, variables)
