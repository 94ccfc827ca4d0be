"""Builds flows of record processors, and runs them with the command that SLUICE names."""

import base64
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def service(kind: str, properties: Json | None = None, schema: Json | None = None) -> Json:
    stated = {"Schema Access Strategy": "schema-text-property", "Schema Text": json.dumps(schema)} if schema else {}
    return {"type": kind, "properties": {**(properties or {}), **stated}}


def record(name: str, **types: Any) -> Json:
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in types.items()]}


def conversions(*steps: tuple[Json, Json]) -> Json:
    """A ConvertRecord for each reader and writer, in a row. They are named p0, p1 and so on."""
    flow: Json = {"services": {}, "processors": {}, "connections": []}
    for index, (reader, writer) in enumerate(steps):
        flow["services"] |= {f"r{index}": reader, f"w{index}": writer}
        properties = {"Record Reader": f"r{index}", "Record Writer": f"w{index}"}
        flow["processors"][f"p{index}"] = {"type": "ConvertRecord", "properties": properties}
        if index > 0:
            flow["connections"].append({"from": f"p{index - 1}", "on": "success", "to": f"p{index}"})
    return flow


def binary(content: bytes) -> Json:
    return {"content_base64": base64.b64encode(content).decode()}


def sluice(*arguments: str | Path) -> None:
    result = subprocess.run([os.environ["SLUICE"], *arguments], capture_output=True, text=True, errors="replace",
                            env={**os.environ, "TZ": "UTC"})
    if result.returncode != 0:
        raise AssertionError((result.stdout + result.stderr)[:4000])


def check(tests: list[Json]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "tests.json")
        path.write_text(json.dumps({"tests": tests}))
        sluice("test", path)


def converted(reader: Json, writer: Json, content: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as directory:
        flow = conversions((reader, writer))
        flow["processors"]["keep"] = {"type": "PutFile", "terminate": ["success"],
                                      "properties": {"Directory": directory}}
        flow["connections"].append({"from": "p0", "on": "success", "to": "keep"})
        given = {"to": "p0", "attributes": {"filename": "out"}, **binary(content)}
        check([{"name": "converts", "flow": flow, "live": ["keep"], "inputs": [given],
                "expect": {"p0.success": [{}]}}])
        return Path(directory, "out").read_bytes()


def refusal(reader: Json, cause: str, content: bytes) -> Json:
    flow = conversions((reader, service("JsonRecordSetWriter")))
    named = "${'record.error.message':contains('" + cause + "')}"
    flow["processors"]["why"] = {"type": "RouteOnAttribute", "properties": {"named": named}}
    flow["connections"].append({"from": "p0", "on": "failure", "to": "why"})
    return {"name": cause, "flow": flow, "inputs": [{"to": "p0", **binary(content)}],
            "expect": {"why.named": [binary(content)]}}
