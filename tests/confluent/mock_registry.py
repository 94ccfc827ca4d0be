"""A schema registry on loopback that answers as Confluent documents its REST API, and messages in its wire format."""

import io
import json
import re
import struct
import urllib.parse

import avro.io
import avro.schema

from scripted_server import ScriptedServer, response


def record(name, namespace="shop", **types):
    return {"type": "record", "name": name, "namespace": namespace,
            "fields": [{"name": key, "type": kind} for key, kind in types.items()]}


def datums(schema, *values):
    """Encoded by Avro's own library."""
    out = io.BytesIO()
    for value in values:
        avro.io.DatumWriter(avro.schema.parse(json.dumps(schema))).write(value, avro.io.BinaryEncoder(out))
    return out.getvalue()


def framed(schema_id, payload):
    return struct.pack(">bI", 0, schema_id) + payload


def answer(status, body):
    return response(status, json.dumps(body).encode(), Content_Type="application/vnd.schemaregistry.v1+json")


def unknown(code):
    return answer(404, {"error_code": code, "message": "not found"})


class MockRegistry:
    """`intercept` is given each request first, and may return the bytes to answer with."""

    def __init__(self, test, tls=None):
        self.schemas, self.subjects = {}, {}
        self.intercept = lambda request: None
        server = ScriptedServer(test, lambda request: self.intercept(request) or self.answer(request.path), tls)
        self.url, self.seen = server.url, server.seen

    def register(self, subject, schema, schema_id=None, uses=(), **more):
        """`uses` are the subjects and versions that it refers to. Returns its id."""
        schema_id = schema_id or len(self.schemas) + 1
        references = [{"name": name, "subject": name, "version": version} for name, version in uses]
        self.schemas[schema_id] = {"schema": json.dumps(schema), **({"references": references} if uses else {}), **more}
        self.subjects.setdefault(subject, []).append(schema_id)
        return schema_id

    def paths(self):
        return [request.path for request in self.seen]

    def answer(self, path):
        if match := re.fullmatch(r"/schemas/ids/(\d+)(/versions)?", path):
            wanted = int(match[1])
            if wanted not in self.schemas:
                return unknown(40403)
            return answer(200, self.schemas[wanted] if not match[2] else [
                {"subject": subject, "version": version} for subject, ids in self.subjects.items()
                for version, schema_id in enumerate(ids, 1) if schema_id == wanted])
        if match := re.fullmatch(r"/subjects/([^/?]+)/versions/(\d+|latest)", path):
            subject = urllib.parse.unquote(match[1])
            if subject not in self.subjects:
                return unknown(40401)
            ids = self.subjects[subject]
            version = len(ids) if match[2] == "latest" else int(match[2])
            if not 1 <= version <= len(ids):
                return unknown(40402)
            schema_id = ids[version - 1]
            return answer(200, {"subject": subject, "version": version, "id": schema_id, **self.schemas[schema_id]})
        return unknown(404)
