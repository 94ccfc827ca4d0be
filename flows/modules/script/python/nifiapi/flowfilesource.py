"""A processor that has no input, and makes at most one flowfile each time that it is scheduled."""

from __future__ import annotations

from abc import abstractmethod

from ._base import FlowFileResult, ProcessorBase
from .properties import ProcessContext

__all__ = ["FlowFileSource", "FlowFileSourceResult", "ProcessContext"]


class FlowFileSourceResult(FlowFileResult):
    """Without `contents` the flowfile is empty."""


class FlowFileSource(ProcessorBase):
    @abstractmethod
    def create(self, context: ProcessContext) -> FlowFileSourceResult | None:
        """An exception undoes this call's changes of state, and the engine tries again after a pause."""
