"""Stand-ins for NiFi's record schemas, which pass to and from the engine as Avro's JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from typing import Any

from ..wire import Json
from .java import ArrayList, Optional


class _TypeName(str):
    """Python's enums have `name` as an attribute, and Java's as a method."""

    def __call__(self) -> str:
        return str(self)


class RecordFieldType(Enum):
    """Each value is the name, and then the Avro type and the logical type that it is written as."""

    BOOLEAN = "BOOLEAN", "boolean", None
    BYTE = "BYTE", "int", None
    SHORT = "SHORT", "int", None
    INT = "INT", "int", None
    LONG = "LONG", "long", None
    BIGINT = "BIGINT", "string", None
    FLOAT = "FLOAT", "float", None
    DOUBLE = "DOUBLE", "double", None
    DECIMAL = "DECIMAL", "bytes", "decimal"
    TIMESTAMP = "TIMESTAMP", "long", "timestamp-millis"
    DATE = "DATE", "int", "date"
    TIME = "TIME", "int", "time-millis"
    UUID = "UUID", "string", "uuid"
    CHAR = "CHAR", "string", None
    STRING = "STRING", "string", None
    ENUM = "ENUM", "string", None
    RECORD = "RECORD", "record", None
    CHOICE = "CHOICE", "string", None
    ARRAY = "ARRAY", "array", None
    MAP = "MAP", "map", None

    @property
    def name(self) -> _TypeName:
        return _TypeName(self._name_)

    def __str__(self) -> str:
        return self._name_

    toString = __str__

    def getDataType(self, format: str | None = None) -> DataType:
        """The record writer's own properties decide the format of a date or a time."""
        _, avro, logical = self.value
        if self is RecordFieldType.DECIMAL:
            return self.getDecimalDataType(38, 18)
        return DataType(self, {"type": avro, "logicalType": logical} if logical else avro)

    def getDecimalDataType(self, precision: int, scale: int) -> DataType:
        return DataType(self, {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})

    def getArrayDataType(self, element: DataType, elements_nullable: bool = False) -> DataType:
        if element.getFieldType() is RecordFieldType.BYTE:
            return DataType(self, "bytes", element)
        return DataType(self, None, element, has_nulls=elements_nullable)

    def getMapDataType(self, value: DataType, values_nullable: bool = False) -> DataType:
        return DataType(self, None, value, has_nulls=values_nullable)

    def getRecordDataType(self, schema: RecordSchema) -> DataType:
        return DataType(self, None, schema)

    def getChoiceDataType(self, *options: Any) -> DataType:
        return DataType(self, None, ArrayList(options[0] if isinstance(options[0], list) else options))


class DataType:
    """`avro` is the type as Avro's JSON, or None if that follows from `inner`: a type, a list of them, or a schema."""

    def __init__(self, kind: RecordFieldType, avro: Any, inner: Any = None, has_nulls: bool = False) -> None:
        self._kind = kind
        self._avro = avro
        self._inner = inner
        self._has_nulls = has_nulls

    def getFieldType(self) -> RecordFieldType:
        return self._kind

    def getElementType(self) -> Any:
        return self._inner

    getValueType = getChildSchema = getPossibleSubTypes = getElementType

    def __str__(self) -> str:
        if isinstance(self._inner, DataType):
            return f"{self._kind}[{self._inner}]"
        if isinstance(self._inner, list):
            return f"{self._kind}[{', '.join(map(str, self._inner))}]"
        return str(self._kind)

    toString = __str__

    def to_avro(self, names: dict[int, str], is_nullable: bool) -> Any:
        """`names` has the name of each record that has been written, by its `id`."""
        if self._kind is RecordFieldType.CHOICE and self._inner:
            return ["null"] * is_nullable + [option.to_avro(names, False) for option in self._inner]
        if self._avro is not None:
            avro = self._avro
        elif self._kind is RecordFieldType.RECORD:
            avro = self._inner.to_avro(names)
        else:
            key = "items" if self._kind is RecordFieldType.ARRAY else "values"
            avro = {"type": self._kind.value[1], key: self._inner.to_avro(names, self._has_nulls)}
        return ["null", avro] if is_nullable else avro


class RecordField:
    """After the type come, as in Java's constructors, any of a default value, a set of aliases and `nullable`."""

    def __init__(self, name: str, data_type: DataType, *more: Any) -> None:
        self._name = name
        self._type = data_type
        rest = list(more)
        self._is_nullable: bool = rest.pop() if rest and isinstance(rest[-1], bool) else True
        self._aliases: set[str] = rest.pop() if rest and isinstance(rest[-1], set) else set()
        self._default = rest.pop() if rest else None

    def getFieldName(self) -> str:
        return self._name

    def getDataType(self) -> DataType:
        return self._type

    def isNullable(self) -> bool:
        return self._is_nullable

    def getAliases(self) -> ArrayList:
        return ArrayList(sorted(self._aliases))

    def getDefaultValue(self) -> Any:
        return self._default

    def to_avro(self, names: dict[int, str]) -> Json:
        avro = {"name": self._name, "type": self._type.to_avro(names, self._is_nullable), "aliases": self.getAliases()}
        return avro if self._default is None else {**avro, "default": self._default}


class RecordSchema:
    def __init__(self, fields: Iterable[RecordField], name: str | None = None, namespace: str | None = None) -> None:
        self._fields = list(fields)
        self._name = name
        self._namespace = namespace

    @staticmethod
    def parse(text: str) -> RecordSchema:
        schema: RecordSchema = _parse_type(json.loads(text), {})[0].getChildSchema()
        schema.text = text
        return schema

    @cached_property
    def text(self) -> str:
        return json.dumps(self.to_avro({}))

    def getFields(self) -> ArrayList:
        return ArrayList(self._fields)

    def getFieldCount(self) -> int:
        return len(self._fields)

    def getFieldNames(self) -> ArrayList:
        return ArrayList(field.getFieldName() for field in self._fields)

    def getDataTypes(self) -> ArrayList:
        return ArrayList(field.getDataType() for field in self._fields)

    def getField(self, key: int | str) -> Any:
        """The field at an index, or an Optional with the field of a name."""
        return self._fields[key] if isinstance(key, int) else Optional(self._by_name.get(key))

    def getDataType(self, name: str) -> Optional:
        return Optional(self._by_name[name].getDataType() if name in self._by_name else None)

    def getSchemaName(self) -> Optional:
        return Optional(self._name)

    def getSchemaNamespace(self) -> Optional:
        return Optional(self._namespace)

    def getSchemaText(self) -> Optional:
        return Optional(self.text)

    def getSchemaFormat(self) -> Optional:
        return Optional("avro")

    def __str__(self) -> str:
        return self.text

    toString = __str__

    def to_avro(self, names: dict[int, str]) -> Any:
        if id(self) in names:
            return names[id(self)]
        name = ".".join(filter(None, [self._namespace, self._name or "nifiRecord"]))
        names[id(self)] = name = f"{name}_{len(names)}" if name in names.values() else name
        return {"type": "record", "name": name, "fields": [field.to_avro(names) for field in self._fields]}

    @cached_property
    def _by_name(self) -> dict[str, RecordField]:
        by_alias = {alias: field for field in self._fields for alias in field.getAliases()}
        return {**by_alias, **{field.getFieldName(): field for field in self._fields}}


_BYTE = RecordFieldType.BYTE.getDataType()


def _parse_type(avro: Any, named: dict[str, DataType]) -> tuple[DataType, bool]:
    """The type, and whether it allows null. `named` has the types that a name may refer to."""
    if isinstance(avro, list):
        options = [_parse_type(option, named)[0] for option in avro if option != "null"]
        if len(options) > 1:
            return RecordFieldType.CHOICE.getChoiceDataType(options), "null" in avro
        return (options[0] if options else RecordFieldType.STRING.getDataType()), "null" in avro
    node = avro if isinstance(avro, dict) else {"type": avro}
    if not isinstance(node["type"], str):
        return _parse_type(node["type"], named)
    kind, logical = node["type"], node.get("logicalType", "").removeprefix("local-").partition("-")[0].upper()
    if kind == "array":
        return RecordFieldType.ARRAY.getArrayDataType(*_parse_type(node["items"], named)), False
    if kind == "map":
        return RecordFieldType.MAP.getMapDataType(*_parse_type(node["values"], named)), False
    if kind == "record":
        schema = RecordSchema([], node.get("name"), node.get("namespace"))
        parsed = _remember(node, RecordFieldType.RECORD.getRecordDataType(schema), named)
        for field in node["fields"]:
            data_type, is_nullable = _parse_type(field["type"], named)
            schema._fields.append(RecordField(field["name"], data_type, field.get("default"),
                                              set(field.get("aliases", [])), is_nullable))
        return parsed, False
    if logical in RecordFieldType.__members__:
        return _remember(node, DataType(RecordFieldType[logical], avro), named), False
    if kind in ("bytes", "fixed"):
        return _remember(node, RecordFieldType.ARRAY.getArrayDataType(_BYTE), named), False
    if kind in ("boolean", "int", "long", "float", "double", "string", "enum"):
        return _remember(node, DataType(RecordFieldType[kind.upper()], avro), named), False
    if kind == "null":
        return RecordFieldType.STRING.getDataType(), True
    return named.get(kind) or named[kind.rpartition(".")[2]], False


def _remember(node: Json, parsed: DataType, named: dict[str, DataType]) -> DataType:
    if "name" in node:
        named[node["name"].rpartition(".")[2]] = named[f"{node.get('namespace')}.{node['name']}"] = parsed
    return parsed
