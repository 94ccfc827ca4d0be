"""Runs a RecordTransform over one flowfile, and sorts its results into one flowfile for each partition."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from nifiapi.recordtransform import RecordTransformResult

from .. import errors, records
from ..flowfile import FlowFile
from . import results
from .context import ProcessContext
from .description import READER, WRITER
from .inputs import AttributeMap
from .java import to_text
from .record_values import NIFI_VALUES, restore
from .schema import RecordSchema

_PENDING_CHARACTERS = 256 << 10
_PENDING_CHARACTERS_PER_OUTPUT = 4 << 10
# Up to this many outputs each keep the latest part of their content in memory.
_FEW_OUTPUTS = 16


class _Output:
    def __init__(self, relationship: str, attributes: Mapping[str, str], writer: records.RecordWriter) -> None:
        self.relationship = relationship
        self.attributes = attributes
        self.writer = writer
        self.pending: list[str] = []

    def take_block(self) -> bytes:
        block = f"[{','.join(self.pending)}]".encode("utf-8", "surrogateescape") if self.pending else b""
        self.pending.clear()
        return block


class RecordTransformer:
    def __init__(self, processor: Any, context: ProcessContext, relationships: Collection[str]) -> None:
        self._transform = processor.transform
        self._context = context
        self._relationships = relationships
        self._session = context.session()
        self._reader_id = context.service_id(READER.name) or ""
        self._writer_id = context.service_id(WRITER.name) or ""
        self._schema = RecordSchema([])
        self._outputs: dict[object, _Output] = {}

    def __call__(self, flowfile: FlowFile) -> None:
        session = self._session
        reader = records.RecordReader(session, self._reader_id, flowfile, NIFI_VALUES)
        try:
            if reader.schema and reader.schema != self._schema.text:
                self._schema = RecordSchema.parse(reader.schema)
            read, written = self._transform_all(reader, flowfile), 0
            for output in self._outputs.values():
                attributes = output.writer.finish(output.take_block())
                written += int(attributes["record.count"])
                session.create(flowfile, output.relationship, {**attributes, **output.attributes},
                               output.writer.content)
            session.transfer(flowfile, "original")
            # These are NiFi's names.
            session.count("Records Read", read)
            session.count("Record Written", written)
        except errors.NOT_THE_FLOWFILES:
            raise
        except Exception:
            reader.close()
            for output in self._outputs.values():
                output.writer.close()
            raise
        finally:
            self._outputs.clear()

    def _transform_all(self, reader: records.RecordReader, flowfile: FlowFile) -> int:
        transform, context, schema, outputs = self._transform, self._context, self._schema, self._outputs
        attributes, watchdog = AttributeMap(flowfile), self._session.watchdog
        encode, join = records.encode_chunks, "".join
        count = pending = 0
        has_tags = False
        for block in reader:
            has_tags = has_tags or reader.answer.get("tags", False)
            for record in block:
                count += 1
                watchdog.progressed = True
                try:
                    result = transform(context, record, schema, attributes)
                    if not isinstance(result, RecordTransformResult):
                        raise results.wrong_result("transform", result, "RecordTransformResult")
                    changed = result.record
                    if not isinstance(changed, dict):
                        if changed is None:
                            continue
                        raise errors.Error(f"a result's record must be a dict, and is a {type(changed).__name__}")
                    # At once, since the processor may change the same objects for its next record.
                    text = join(encode(restore(changed) if has_tags else changed, 0))
                    key: object = result.relationship
                    if result.partition:
                        key = key, frozenset([(name, to_text(value)) for name, value in result.partition.items()])
                    (outputs.get(key) or self._open(key, result, flowfile)).pending.append(text)
                except errors.NOT_THE_FLOWFILES:
                    raise
                except Exception as error:
                    raise errors.Error(f"{errors.explain(error)}, at record {count}") from None
                pending += len(text)
                if pending > _PENDING_CHARACTERS and pending > _PENDING_CHARACTERS_PER_OUTPUT * len(outputs):
                    self._write_pending()
                    pending = 0
        return count

    def _open(self, key: object, result: RecordTransformResult, flowfile: FlowFile) -> _Output:
        if result.relationship not in self._relationships:
            raise results.unknown_relationship(result.relationship, self._relationships)
        if result.schema is None:
            options: dict[str, object] = {"widens": True, "like": self._schema.text}
        elif isinstance(result.schema, RecordSchema):
            # NiFi's JSON writer copies the record's text, with any fields that the schema lacks.
            options = {"schema": result.schema.text, "verbatim": True}
        else:
            raise errors.Error(f"a result's schema must be a RecordSchema, and is a {type(result.schema).__name__}")
        attributes = {str(name): to_text(value) for name, value in (result.partition or {}).items()}
        writer = records.RecordWriter(self._session, self._writer_id, flowfile, **options)
        output = self._outputs[key] = _Output(result.relationship, results.attributes_of(attributes), writer)
        return output

    def _write_pending(self) -> None:
        for output in self._outputs.values():
            if output.pending:
                output.writer.write(output.take_block())
                if len(self._outputs) > _FEW_OUTPUTS:
                    output.writer.store()
