"""Decorators that tell how a processor is used. `sluice describe` shows their text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from textwrap import dedent
from typing import TypeVar

_Class = TypeVar("_Class")


class ProcessorConfiguration:
    """How one of the processors of a `multi_processor_use_case` is set up."""

    def __init__(self, processor_type: str, configuration: str) -> None:
        self.processor_type = processor_type
        self.configuration = configuration

    def getProcessorType(self) -> str:
        return self.processor_type

    def getConfiguration(self) -> str:
        return self.configuration


def use_case(description: str, configuration: str | None = None, notes: str | None = None,
             keywords: Sequence[str] | None = None) -> Callable[[_Class], _Class]:
    """One job that the processor does alone."""
    return _document(description, notes, configuration)


def multi_processor_use_case(description: str, configurations: Sequence[ProcessorConfiguration],
                             notes: str | None = None,
                             keywords: Sequence[str] | None = None) -> Callable[[_Class], _Class]:
    """One job that the processor does together with others."""
    return _document(description, notes,
                     *(f"{each.processor_type}: {dedent(each.configuration).strip()}" for each in configurations))


def _document(*paragraphs: str | None) -> Callable[[_Class], _Class]:
    text = "Use case: " + "\n\n".join(dedent(paragraph).strip() for paragraph in paragraphs if paragraph)

    def decorate(decorated: _Class) -> _Class:
        # The decorator that is written last is applied first.
        setattr(decorated, "_use_cases", [text, *vars(decorated).get("_use_cases", [])])
        return decorated

    return decorate
