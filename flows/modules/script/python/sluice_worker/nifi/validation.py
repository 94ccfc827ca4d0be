"""Checks a processor's properties by the rules that it declares, and by its `customValidate`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..errors import at_line, explain
from ..wire import Json
from .context import NeedsEngine, ValidationContext
from .descriptors import PropertyDescriptor
from .lookup import lookup_interface
from .validators import Validator


def validate(processor: Any, context: ValidationContext) -> list[Json]:
    """The problems, as a reply to `check` has them. As in NiFi, `customValidate` runs only if there is no other."""
    by_name = {descriptor.name: descriptor for descriptor in context.getProperties()}
    problems: list[Json] = [{"property": name, "message": message} for name, descriptor in by_name.items()
                            if _applies(descriptor, by_name, context, ())
                            for message in _problems_of(descriptor, context) if message]
    if problems or not hasattr(processor, "customValidate"):
        return problems
    try:
        results = [result for result in processor.customValidate(context) or [] if not result.valid]
    except NeedsEngine as error:
        return [{"message": explain(error, f"customValidate() is skipped, since {error}"), "warning": True}]
    names = {descriptor.displayName: name for name, descriptor in by_name.items()} | {name: name for name in by_name}
    for result in results:
        message = result.explanation or "is not valid"
        problems.append({"property": names[result.subject], "message": message} if result.subject in names else
                        {"message": f"{result.subject}: {message}" if result.subject else message})
    return problems


def state_at_stop(processor: Any) -> str | None:
    """A warning for an `onStopped` that seems to write the state. The engine commits nothing that late."""
    code = getattr(getattr(processor, "onStopped", None), "__code__", None)
    names = set(code.co_names) if code else set()
    if code and ("setState" in names or ("Scope" in names and names & {"replace", "clear"})):
        return at_line(code.co_filename, code.co_firstlineno,
                       "onStopped() can read the state but not change it. Change it in transform() or create()")
    return None


def _applies(descriptor: PropertyDescriptor, by_name: dict[str, PropertyDescriptor], context: ValidationContext,
             dependents: tuple[str, ...]) -> bool:
    for dependency in descriptor.dependencies or []:
        other = by_name.get(dependency.property_descriptor.name)
        if other is None or other.name in dependents:
            return False
        value = context.getProperty(other).getValue()
        if value is None or (dependency.dependent_values and value not in map(str, dependency.dependent_values)):
            return False
        if not _applies(other, by_name, context, (*dependents, descriptor.name)):
            return False
    return True


def _problems_of(descriptor: PropertyDescriptor, context: ValidationContext) -> Iterator[str | None]:
    value = context.getProperty(descriptor)
    text, service = value.getValue(), descriptor.controllerServiceDefinition
    if service and not lookup_interface(service) and (text is not None or descriptor.required):
        yield f"it takes a {service}, and a Python processor can use no service but a lookup service"
    elif text is None:
        if descriptor.required:
            others = " and ".join(each.property_descriptor.name for each in descriptor.dependencies or [])
            yield f"{descriptor.displayName} is required" + (f" with this value of {others}" if others else "")
    elif value.isExpressionLanguagePresent() or service:
        return
    elif descriptor.allowableValues:
        allowed = list(map(str, descriptor.allowableValues))
        if text not in allowed:
            yield f"must be one of: {', '.join(allowed)}"
    else:
        if descriptor.resourceDefinition:
            yield descriptor.resourceDefinition.problem(text)
        for validator in descriptor.validators:
            is_known = isinstance(validator, Validator)
            yield validator.problem(text) if is_known else "it has a validator that is not one of StandardValidators"
