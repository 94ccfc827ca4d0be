"""ExecutePython with a function that takes a record."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Mapping
from typing import Any

from . import errors, records
from .flowfile import FlowFile
from .function import Function, attribute_changes, several, wrong_result
from .session import Session
from .wire import Json

_EXPECTED = "a record as a dict"
_BLOCK_BYTES = 96 << 10
_MARSHAL_VERSION = 2
_CONTAINERS = (dict, list, tuple)
_SCALARS = frozenset([str, int, float, bool, type(None)])


class _ExactValues:
    """Decodes a block, and remembers what Python's values lose: the last 0 of `12.50`, and nanoseconds.

    A value gets those back if the function passes on that very object, in any field.
    """

    def __init__(self, answer: Json, block: bytes) -> None:
        self.values: set[Any] = set()
        self._tags: dict[int, Json] = {}
        #: Keeps each value's id from being used again, which `values` does for only one of several equal ones.
        self._kept: list[Any] = []
        converters: records.Converters = {**records.PYTHON_VALUES, records.TIME: self._time,
                                          records.TIMESTAMP: self._timestamp}
        self.records = records.decode_block(answer, block, converters, self._float)

    def restored(self, container: Any) -> Any:
        """It with tags in place of the remembered values. Only the containers that lead to one are copied."""
        copy = container
        is_dict = isinstance(container, dict)
        for key, item in container.items() if is_dict else enumerate(container):
            kind = type(item)
            if kind is str or kind is int:
                continue
            if kind is not float and isinstance(item, _CONTAINERS):
                exact = self.restored(item)
            else:
                exact = self._tags.get(id(item), item)
            if exact is not item:
                if copy is container:
                    copy = {**container} if is_dict else [*container]
                copy[key] = exact
        return copy

    def _remember(self, value: Any, tag: str, exact: Any) -> Any:
        self.values.add(value)
        self._kept.append(value)
        self._tags[id(value)] = {tag: exact}
        return value

    def _float(self, digits: str) -> Any:
        if digits[-1] == "0" or len(digits) > 15 or "0.0000" in digits:
            return self._remember(float(digits), records.DECIMAL, digits)
        return float(digits)

    def _time(self, nanoseconds: int) -> Any:
        value = records.PYTHON_VALUES[records.TIME](nanoseconds)
        return self._remember(value, records.TIME, nanoseconds) if nanoseconds % 1000 else value

    def _timestamp(self, parts: list[int]) -> Any:
        value = records.PYTHON_VALUES[records.TIMESTAMP](parts)
        return self._remember(value, records.TIMESTAMP, parts) if parts[1] % 1000 else value


class _Output:
    """Encodes each record at once, since the function may go on to change the same dict."""

    def __init__(self, writer: records.RecordWriter) -> None:
        self._writer = writer
        self._block = bytearray()

    def add(self, record: Json, source: _ExactValues) -> None:
        values = record.values()
        if _SCALARS.issuperset(map(type, values)) and (not source.values or source.values.isdisjoint(values)):
            self._block += marshal.dumps(record, _MARSHAL_VERSION)
        else:
            text = "".join(records.encode_chunks(source.restored(record) if source.values else record, 0))
            self._block += marshal.dumps(text, _MARSHAL_VERSION)
        if len(self._block) > _BLOCK_BYTES:
            self._writer.write(bytes(self._block))
            self._block.clear()

    def finish(self) -> dict[str, str]:
        return self._writer.finish(bytes(self._block))


class RecordFunction(Function):
    subject = "record"
    error_attribute = "record.error.message"

    def apply(self, session: Session, flowfile: FlowFile, transform: Callable[[Any], Any],
              attributes: dict[str, Any]) -> None:
        reader = records.RecordReader(session, self.properties["Record Reader"].service or "", flowfile)
        try:
            writer = records.RecordWriter(session, self.properties["Record Writer"].service or "", flowfile,
                                          widens=True, like=reader.schema, verbatim=True)
            try:
                output = _Output(writer)
                _transform_all(session, reader, transform, output)
                written = output.finish()
            finally:
                writer.close()
        finally:
            reader.close()
        changed, removed = attribute_changes(flowfile.attributes, attributes)
        session.transfer(flowfile, "success", {**written, **changed}, writer.content, removed)


def _transform_all(session: Session, reader: records.RecordReader, transform: Callable[[Any], Any],
                   output: _Output) -> None:
    watchdog, add, number = session.watchdog, output.add, 0
    for block in reader.blocks():
        source = _ExactValues(reader.answer, block)
        try:
            for number, record in enumerate(source.records, number + 1):
                watchdog.progressed = True
                result = transform(record)
                if type(result) is dict:
                    add(result, source)
                elif result is not None:
                    for item in (result,) if isinstance(result, Mapping) else several(result, _EXPECTED):
                        if not isinstance(item, Mapping):
                            raise wrong_result(item, _EXPECTED)
                        add(dict(item), source)
        except (errors.Error, *errors.NOT_THE_FLOWFILES):
            raise
        except Exception as error:
            raise errors.Error(f"{errors.explain(error)}, for record {number}") from None
