"""State that outlasts a restart. A change is committed together with the flowfiles of its trigger."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum

from sluice_worker.errors import Error
from sluice_worker.nifi.java import to_text
from sluice_worker.session import Session


class Scope(Enum):
    CLUSTER = 1
    LOCAL = 2


# The engine has one map for each processor, so a key's prefix tells the scope.
_PREFIXES = {Scope.CLUSTER: "cluster.", Scope.LOCAL: "local."}
_VERSION_KEYS = {Scope.CLUSTER: "version.cluster", Scope.LOCAL: "version.local"}


class StateException(Exception):
    """The state cannot be read or written."""


class StateMap:
    """The state of one scope, as it was when it was read."""

    def __init__(self, values: dict[str, str], version: str | None) -> None:
        self._values = values
        self._version = version

    def getStateVersion(self) -> str | None:
        """Changes with each write, and is None before the first."""
        return self._version

    def get(self, key: str) -> str | None:
        return self._values.get(key)

    def toMap(self) -> dict[str, str]:
        return dict(self._values)


class StateManager:
    def __init__(self, session: Session) -> None:
        self._session = session

    def getState(self, scope: Scope) -> StateMap:
        stored, prefix = self._stored(), _PREFIXES[scope]
        return StateMap({key[len(prefix):]: value for key, value in stored.items() if key.startswith(prefix)},
                        stored.get(_VERSION_KEYS[scope]))

    def setState(self, state: Mapping[str, object], scope: Scope) -> None:
        """Replaces all of that scope's state. Values are stored as text."""
        prefix, version_key = _PREFIXES[scope], _VERSION_KEYS[scope]
        stored = {key: value for key, value in self._stored().items() if not key.startswith(prefix)}
        stored.update((prefix + key, to_text(value)) for key, value in state.items() if value is not None)
        stored[version_key] = str(int(stored.get(version_key, -1)) + 1)
        try:
            self._session.set_state(stored)
        except Error as error:
            raise StateException(str(error)) from None

    def replace(self, oldValue: StateMap, newValue: Mapping[str, object], scope: Scope) -> bool:
        """Sets the state unless it has been written since `oldValue` was read, and says whether it did."""
        is_current = oldValue.getStateVersion() == self._stored().get(_VERSION_KEYS[scope])
        if is_current:
            self.setState(newValue, scope)
        return is_current

    def clear(self, scope: Scope) -> None:
        self.setState({}, scope)

    def _stored(self) -> Mapping[str, str]:
        try:
            return self._session.state()
        except Error as error:
            raise StateException(str(error)) from None
