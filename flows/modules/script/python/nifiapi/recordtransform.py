"""A processor that handles one record at a time, in any format that has a reader and a writer."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from sluice_worker.nifi.inputs import AttributeMap
from sluice_worker.nifi.schema import RecordSchema

from ._base import ProcessorBase
from .properties import ProcessContext

__all__ = ["AttributeMap", "ProcessContext", "RecordSchema", "RecordTransform", "RecordTransformResult"]


class RecordTransformResult:
    """Records with the same `relationship` and `partition` go into one flowfile, with the partition as attributes.

    Without a `record`, the input record is dropped. The first result for a flowfile decides its `schema`. If that has
    none, the schema is inferred from all the records.
    """

    def __init__(self, record: dict[str, Any] | None = None, schema: RecordSchema | None = None,
                 relationship: str = "success", partition: Mapping[str, object] | None = None) -> None:
        self.record = record
        self.schema = schema
        self.relationship = relationship
        self.partition = partition

    def getRecord(self) -> dict[str, Any] | None:
        return self.record

    def getSchema(self) -> RecordSchema | None:
        return self.schema

    def getRelationship(self) -> str:
        return self.relationship

    def getPartition(self) -> Mapping[str, object] | None:
        return self.partition


class RecordTransform(ProcessorBase):
    @abstractmethod
    def transform(self, context: ProcessContext, record: dict[str, Any], schema: RecordSchema,
                  attributemap: AttributeMap) -> RecordTransformResult:
        """An exception sends the whole flowfile to `failure`."""
