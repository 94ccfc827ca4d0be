"""ExtractAvroMetadata, held against the fingerprints of Apache Avro's Java library."""

import json
import unittest

from avro_bytes import MARKER, block, long, sized
from flows import binary, check

NESTED = {"type": "record", "name": "Order", "namespace": "shop", "doc": "An order", "fields": [
    {"name": "day", "type": {"type": "int", "logicalType": "date"}, "default": 0, "aliases": ["date"]},
    {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"], "default": "NEW"}},
    {"name": "hash", "type": {"size": 4, "type": "fixed", "name": "Hash", "namespace": ""}},
    {"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "stock.Line", "fields": [
        {"name": "states", "type": {"type": "map", "values": "shop.State"}},
        {"name": "next", "type": ["null", "Line"]}]}}}]}


def container(schema, *blocks, **metadata):
    entries = {"avro.schema": json.dumps(schema)} | metadata
    pairs = b"".join(sized(key.encode()) + sized(value.encode()) for key, value in entries.items())
    return b"Obj\x01" + long(len(entries)) + pairs + long(0) + MARKER + b"".join(blocks)


def case(properties, content, relationship, attributes):
    return {"name": f"{properties} {attributes}",
            "flow": {"processors": {"p": {"type": "ExtractAvroMetadata", "properties": properties}}},
            "inputs": [{"to": "p", **binary(content)}],
            "expect": {f"p.{relationship}": [{"attributes": attributes, **binary(content)}]}}


class AvroMetadata(unittest.TestCase):
    def test_the_schema_is_named_and_fingerprinted(self):
        check([case({"Fingerprint Algorithm": algorithm}, container(schema), "success",
                    {"schema.type": kind, "schema.name": name, "schema.fingerprint": fingerprint, "item.count": None})
               for schema, kind, name, algorithm, fingerprint in (
                   (NESTED, "record", "Order", "CRC-64-AVRO", "f034dd4924932df0"),
                   (NESTED, "record", "Order", "MD5", "516a35fa1bdd2e78be7ac62c668b2742"),
                   (NESTED, "record", "Order", "SHA-256",
                    "c3432154e60239054f1ea8577092bad2cecefa6025c99543dc9e154746b90c90"),
                   ({"type": "string"}, "string", "string", "CRC-64-AVRO", "c70345637248018f"),
                   ({"type": "array", "items": "long"}, "array", "array", "CRC-64-AVRO", "715e2ea28bc91654"),
                   (["null", "long"], "union", "union", "CRC-64-AVRO", "4a8040ed5813ca98"))])

    def test_only_the_keys_that_are_named_and_present_are_set(self):
        keys = {"Metadata Keys": "avro.schema , avro.codec,owner,absent"}
        check([case(keys, container("int", owner="Ana", other="x", **{"avro.codec": "deflate"}), "success",
                    {"avro.schema": '"int"', "avro.codec": "deflate", "owner": "Ana", "absent": None, "other": None}),
               case(keys, container("int"), "success", {"avro.codec": None})])

    def test_the_items_of_all_blocks_are_counted(self):
        check([case({"Count Items": True}, container("int", *blocks), "success", {"item.count": count})
               for blocks, count in (([], "0"), ([block(b"\x02\x04", 2), block(b"\x06")], "3"))])

    def test_what_is_no_whole_container_fails_unchanged(self):
        whole = container("int", block(b"\x02"))
        check([case({"Count Items": True}, content, "failure", {"schema.type": None})
               for content in (b"", b"text", whole[:10], whole[:-1], container("nothing"), container({"type": "map"}))])
