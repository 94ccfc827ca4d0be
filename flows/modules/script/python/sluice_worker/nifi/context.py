"""What a processor can ask about its place in the flow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from nifiapi.componentstate import StateManager

from ..component import Property
from ..errors import Error
from ..session import Session
from .descriptors import ExpressionLanguageScope, PropertyDescriptor
from .property_value import ExpressionValue, PythonPropertyValue

_NO_DESCRIPTOR = PropertyDescriptor("", "")


class NeedsEngine(Error):
    """Validation has asked for something that only a running flow has."""


class PropertyContext:
    """`properties` are those that the flow sets, and `descriptors` has one for each of them and for all others."""

    def __init__(self, descriptors: Iterable[PropertyDescriptor], properties: Mapping[str, Property]) -> None:
        self._properties = properties
        self.descriptor_value_map: dict[PropertyDescriptor, str | None] = {}
        self.property_values: dict[str, PythonPropertyValue] = {}
        for descriptor in descriptors:
            value = self.property_values[descriptor.name] = self._value_of(descriptor)
            self.descriptor_value_map[descriptor] = value.value

    def getProperty(self, descriptor: PropertyDescriptor | str) -> Any:
        """A PythonPropertyValue, or None if the processor has no such property."""
        return self.property_values.get(descriptor if isinstance(descriptor, str) else descriptor.name)

    def getProperties(self) -> dict[PropertyDescriptor, str | None]:
        """All properties, the dynamic ones too, with their values before any expression is evaluated."""
        return self.descriptor_value_map

    def newPropertyValue(self, value: str | None) -> PythonPropertyValue:
        """Lets any text be evaluated as an expression."""
        if value is not None and "${" in value:
            return ExpressionValue(self, _NO_DESCRIPTOR, value, None)
        return PythonPropertyValue(self, _NO_DESCRIPTOR, value)

    def service_id(self, property_name: str) -> str | None:
        return self._properties[property_name].service if property_name in self._properties else None

    def session(self) -> Session:
        raise NeedsEngine("expressions and services cannot be used while the flow is checked")

    def _value_of(self, descriptor: PropertyDescriptor) -> PythonPropertyValue:
        property = self._properties.get(descriptor.name)
        if property is None:
            return PythonPropertyValue(self, descriptor, descriptor.defaultValue)
        if property.is_expression and descriptor.expressionLanguageScope is not ExpressionLanguageScope.NONE:
            return ExpressionValue(self, descriptor, property.value, property)
        return PythonPropertyValue(self, descriptor, property.value)


class ValidationContext(PropertyContext):
    """What `customValidate` gets."""


class ProcessContext(PropertyContext):
    def __init__(self, descriptors: Iterable[PropertyDescriptor], properties: Mapping[str, Property], name: str,
                 session: Session) -> None:
        super().__init__(descriptors, properties)
        self.name = name
        self._session = session

    def getName(self) -> str:
        return self.name

    def getStateManager(self) -> StateManager:
        return StateManager(self._session)

    def yield_resources(self) -> None:
        """Has the processor rest for a second after this call."""
        self._session.has_yielded = True

    def session(self) -> Session:
        return self._session
