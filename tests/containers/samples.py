"""Small archives, and flow tests of one processor."""

import io
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from flows import Json, binary, check

Member = tuple[str, bytes] | tuple[str, bytes, dict[str, Any]]


def tar_of(*members: Member, dialect: int = tarfile.GNU_FORMAT) -> bytes:
    """With no padding after its two blocks of zeros."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=dialect) as archive:
        for name, content, *more in members:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            for key, value in (more[0] if more else {}).items():
                setattr(info, key, value)
            archive.addfile(info, io.BytesIO(content))
        size = out.tell() + 1024
    return out.getvalue()[:size]


def hard_link(name: str, target: str) -> Member:
    return name, b"", {"type": tarfile.LNKTYPE, "linkname": target}


def zip_of(*members: tuple[str, bytes], method: int = zipfile.ZIP_STORED) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members:
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return out.getvalue()


def flipped(content: bytes, at: int, mask: int) -> bytes:
    return content[:at] + bytes([content[at] ^ mask]) + content[at + 1:]


def named(name: str, content: bytes, **attributes: str) -> Json:
    return {**binary(content), "attributes": {"filename": name, **attributes}}


def case(name: str, kind: str, properties: Json, inputs: list[Json], **expect: list[Json]) -> Json:
    return {"name": name, "flow": {"processors": {"p": {"type": kind, "properties": properties}}},
            "inputs": [{"to": "p", **given} for given in inputs],
            "expect": {f"p.{relationship}": flowfiles for relationship, flowfiles in expect.items()}}


def refused(name: str, kind: str, properties: Json, contents: list[bytes]) -> Json:
    return case(name, kind, properties, list(map(binary, contents)), failure=[{}] * len(contents))


def sent(kind: str, properties: Json, inputs: list[Json], relationship: str, count: int,
         **others: list[Json]) -> list[bytes]:
    """The contents that take a relationship, in the order of their `filename`."""
    with tempfile.TemporaryDirectory() as directory:
        test = case(kind, kind, properties, inputs, **{relationship: [{}] * count}, **others)
        test["flow"]["processors"]["keep"] = {"type": "PutFile", "terminate": ["success"],
                                              "properties": {"Directory": directory}}
        test["flow"]["connections"] = [{"from": "p", "on": relationship, "to": "keep"}]
        check([{**test, "live": ["keep"]}])
        return [path.read_bytes() for path in sorted(Path(directory).iterdir())]


def merged(properties: Json, members: list[Json], **others: list[Json]) -> bytes:
    count = len(members)
    limits = {"Minimum Number of Entries": count, "Maximum Number of Entries": count}
    return sent("MergeContent", limits | properties, members, "merged", 1, original=[{}] * count, **others)[0]
