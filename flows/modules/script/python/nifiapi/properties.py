"""How a processor declares its properties, and reads their values."""

from sluice_worker.nifi.context import ProcessContext, PropertyContext, ValidationContext
from sluice_worker.nifi.descriptors import (ExpressionLanguageScope, PropertyDependency, PropertyDescriptor,
                                            ValidationResult)
from sluice_worker.nifi.property_value import PythonPropertyValue
from sluice_worker.nifi.resources import ResourceDefinition
from sluice_worker.nifi.units import DataUnit, TimeUnit
from sluice_worker.nifi.validators import StandardValidators

__all__ = ["DataUnit", "ExpressionLanguageScope", "ProcessContext", "PropertyContext", "PropertyDependency",
           "PropertyDescriptor", "PythonPropertyValue", "ResourceDefinition", "StandardValidators", "TimeUnit",
           "ValidationContext", "ValidationResult"]
