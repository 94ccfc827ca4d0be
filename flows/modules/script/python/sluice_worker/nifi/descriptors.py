"""What a processor says about its properties."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from .resources import ResourceDefinition
from .validators import StandardValidators, Validator


class ExpressionLanguageScope(Enum):
    NONE = 1
    ENVIRONMENT = 2
    FLOWFILE_ATTRIBUTES = 3


class PropertyDependency:
    """Holds while the other property has one of these values, or with none given while it has any value."""

    def __init__(self, property_descriptor: PropertyDescriptor, *dependent_values: str) -> None:
        self.property_descriptor = property_descriptor
        self.dependent_values = dependent_values


class PropertyDescriptor:
    """A property is required and validated only while all of its `dependencies` hold.

    `controller_service_definition` is the Java interface of the service that it names, with or without the package.
    """

    def __init__(self, name: str, description: str, required: bool = False, sensitive: bool = False,
                 display_name: str | None = None, default_value: object = None,
                 allowable_values: Sequence[str] | None = None,
                 dependencies: Sequence[PropertyDependency] | None = None,
                 expression_language_scope: ExpressionLanguageScope = ExpressionLanguageScope.NONE,
                 dynamic: bool = False, validators: Sequence[Validator] | None = None,
                 resource_definition: ResourceDefinition | None = None,
                 controller_service_definition: str | None = None) -> None:
        self.name = name
        self.description = description
        self.required = required
        self.sensitive = sensitive
        self.displayName = display_name
        self.defaultValue = None if default_value is None else str(default_value)
        self.allowableValues = allowable_values
        self.dependencies = dependencies
        self.expressionLanguageScope = expression_language_scope
        self.dynamic = dynamic
        self.validators = [StandardValidators.ALWAYS_VALID] if validators is None else validators
        self.resourceDefinition = resource_definition
        self.controllerServiceDefinition = controller_service_definition


class ValidationResult:
    """One finding of `customValidate`. `subject` is usually the name of a property."""

    def __init__(self, subject: str = "", explanation: str = "", valid: bool = False, input: str | None = None) -> None:
        self.subject = subject
        self.explanation = explanation
        self.valid = valid
        self.input = input
