"""Properties that name files, directories or URLs, or that hold the text itself."""

from __future__ import annotations

import os
import re

from .java import ArrayList, File, InputStream

_URL = re.compile(r"(?i)(https?|ftp|file):/")


class ResourceReference:
    """`kind` is FILE, DIRECTORY, URL or TEXT."""

    def __init__(self, kind: str, value: str) -> None:
        self._kind = kind
        self._value = value

    def getResourceType(self) -> str:
        return self._kind

    def asFile(self) -> File | None:
        return File(self._value) if self._kind in ("FILE", "DIRECTORY") else None

    def getLocation(self) -> str | None:
        file = self.asFile()
        return file.getAbsolutePath() if file else self._value if self._kind == "URL" else None

    def isAccessible(self) -> bool:
        return not self.asFile() or os.access(self._value, os.R_OK)

    def read(self) -> InputStream:
        if self._kind == "TEXT":
            return InputStream(self._value.encode())
        if self._kind == "URL":
            from urllib.request import urlopen

            with urlopen(self._value) as response:
                return InputStream(response.read())
        with open(self._value, "rb") as file:
            return InputStream(file.read())


class ResourceReferences:
    def __init__(self, references: list[ResourceReference]) -> None:
        self._references = references

    def asList(self) -> ArrayList:
        return ArrayList(self._references)

    def asLocations(self) -> ArrayList:
        return ArrayList(filter(None, (reference.getLocation() for reference in self._references)))

    def getCount(self) -> int:
        return len(self._references)

    def flatten(self) -> ResourceReferences:
        """Replaces each directory by the files in it."""
        return self._flatten(is_recursive=False)

    def flattenRecursively(self) -> ResourceReferences:
        return self._flatten(is_recursive=True)

    def _flatten(self, is_recursive: bool) -> ResourceReferences:
        flat = []
        for reference in self._references:
            if reference.getResourceType() != "DIRECTORY":
                flat.append(reference)
                continue
            for directory, below, names in os.walk(reference.getLocation() or ""):
                below[:] = sorted(below) if is_recursive else []
                flat += [ResourceReference("FILE", os.path.join(directory, name)) for name in sorted(names)]
        return ResourceReferences(flat)


class ResourceDefinition:
    """What a property may name. With `allow_multiple`, commas separate several."""

    def __init__(self, allow_multiple: bool = False, allow_file: bool = True, allow_url: bool = False,
                 allow_directory: bool = False, allow_text: bool = False) -> None:
        self.allow_multiple = allow_multiple
        self.allow_file = allow_file
        self.allow_url = allow_url
        self.allow_directory = allow_directory
        self.allow_text = allow_text

    def references(self, value: str) -> list[ResourceReference]:
        parts = [part.strip() for part in (value.split(",") if self.allow_multiple else [value]) if part.strip()]
        if self.allow_text and not all(self._is_allowed(part) for part in parts):
            return [ResourceReference("TEXT", value)]
        return [ResourceReference(_kind_of(part), part) for part in parts]

    def problem(self, value: str) -> str | None:
        if all(it.getResourceType() == "TEXT" or self._is_allowed(it._value) for it in self.references(value)):
            return None
        allowed = {"a readable file": self.allow_file, "a directory": self.allow_directory, "a URL": self.allow_url}
        return "must name " + " or ".join(kind for kind, is_allowed in allowed.items() if is_allowed)

    def _is_allowed(self, location: str) -> bool:
        kind = _kind_of(location)
        if kind == "URL":
            return self.allow_url
        is_readable = os.path.exists(location) and os.access(location, os.R_OK)
        return is_readable and (self.allow_directory if kind == "DIRECTORY" else self.allow_file)


def _kind_of(location: str) -> str:
    return "URL" if _URL.match(location) else "DIRECTORY" if os.path.isdir(location) else "FILE"
