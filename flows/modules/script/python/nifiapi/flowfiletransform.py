"""A processor that turns each flowfile into one other."""

from __future__ import annotations

from abc import abstractmethod

from sluice_worker.nifi.inputs import InputFlowFile

from ._base import FlowFileResult, ProcessorBase
from .properties import ProcessContext

__all__ = ["FlowFileTransform", "FlowFileTransformResult", "InputFlowFile", "ProcessContext"]


class FlowFileTransformResult(FlowFileResult):
    """Without `contents`, and always on its way to `failure`, the flowfile keeps its content."""


class FlowFileTransform(ProcessorBase):
    @abstractmethod
    def transform(self, context: ProcessContext, flowFile: InputFlowFile) -> FlowFileTransformResult:
        """An exception sends the flowfile to `failure`."""
