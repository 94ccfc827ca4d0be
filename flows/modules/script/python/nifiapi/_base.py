"""What the three kinds of processor have in common."""

from __future__ import annotations

from abc import ABC

from sluice_worker.nifi.java import ArrayList

from .logging import Logger
from .properties import ProcessContext


class ProcessorBase(ABC):
    """The constructor gets the keyword argument `jvm`. A subclass need not call this one. It may define:

        getPropertyDescriptors()             its properties
        getDynamicPropertyDescriptor(name)   the descriptor of a property that the flow adds, or None to refuse it
        getRelationships()                   its relationships
        customValidate(context)              a list of ValidationResult
        onScheduled(context)                 called before the first flowfile
        onStopped(context)                   called after the last
    """

    logger = Logger()
    arrayList = ArrayList
    #: These two are set after the constructor has returned.
    identifier: str | None = None
    process_context: ProcessContext

    def __init__(self, **kwargs: object) -> None:
        pass


class FlowFileResult:
    """`attributes` are added to those that the flowfile has. Text in `contents` is written as UTF-8."""

    def __init__(self, relationship: str, attributes: dict[str, str] | None = None,
                 contents: bytes | str | None = None) -> None:
        self.relationship = relationship
        self.attributes = attributes
        self.contents = contents.encode() if isinstance(contents, str) else contents

    def getRelationship(self) -> str:
        return self.relationship

    def getAttributes(self) -> dict[str, str] | None:
        return self.attributes

    def getContents(self) -> bytes | None:
        return self.contents
