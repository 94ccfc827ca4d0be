"""What the worker needs of a processor.

The engine names one of the worker's own by its full name, as in `"class": "sluice_worker.upper.Upper"`:

    class Upper(Component):
        def trigger(self, session: Session, flowfile: FlowFile | None) -> None:
            assert flowfile is not None
            session.transfer(flowfile, "success", {"case": "upper"}, flowfile.read().upper())

Any other name is that of a NiFi processor in the component's `paths`. Load users' code through user_code.py, so that
errors name its lines.
"""

from __future__ import annotations

import importlib

from .flowfile import FlowFile
from .session import Session
from .wire import Json


class Property:
    """A property that has a value. `Session.evaluate` gives its value for a flowfile."""

    def __init__(self, entry: Json) -> None:
        self.name: str = entry["name"]
        self.value: str = entry["value"]
        self.is_dynamic: bool = entry.get("dynamic", False)
        self.is_expression: bool = entry.get("is_expression", False)
        #: The id of the service that it names.
        self.service: str | None = entry.get("service")


class Component:
    """An instance is either checked, or else started, triggered and stopped. All of that is on the main thread."""

    def __init__(self, definition: Json) -> None:
        #: The protocol's `component`.
        self.definition = definition
        self.properties = {entry["name"]: Property(entry) for entry in definition.get("properties", [])}

    def check(self) -> Json:
        """The reply to `check`. An exception becomes its one problem. It runs in a process of its own."""
        self.start()
        return {"problems": []}

    def start(self) -> None:
        """Loads the code. An exception fails the `open`."""

    def prepare(self, session: Session) -> None:
        """Comes before the first trigger, and can use state and expressions.

        An exception is an outage, and the next run calls this again.
        """

    def trigger(self, session: Session, flowfile: FlowFile | None) -> None:
        """Handles one input, or with None runs without one. It must transfer, remove or fail the input.

        The session commits when this returns. After an exception it is rolled back, and the engine retries the input
        and then makes it a dead letter. An `Outage` blames no input. `SystemExit` and `MemoryError` end the worker.
        """
        raise NotImplementedError

    def call(self, request: Json, payload: bytes) -> tuple[Json, bytes]:
        """The reply to a `call`, and its payload."""
        return {"error": f"{self.definition['name']} has no method {request.get('method')}"}, b""

    def stop(self) -> None:
        """Follows a `start` that succeeded, when the channel has closed."""


def create(definition: Json) -> Component:
    name: str = definition["class"]
    if not name.startswith(f"{__package__}."):
        name = f"{__package__}.nifi.processor.NifiProcessor"
    module, _, class_name = name.rpartition(".")
    component: Component = getattr(importlib.import_module(module), class_name)(definition)
    return component
