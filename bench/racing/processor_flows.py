"""The two flows that time a processor: one with it, and the same without it."""

from itertools import pairwise

from .engines import Json
from .processor_cases import PREPARING, SERVICES, Case, Input

# A processor by its name, and the relationship that leads to the next.
_Step = tuple[str, Json, str]

_SOURCES = (Input.FILES, Input.NOTHING, Input.POSTS, Input.MESSAGES, Input.SYSLOG_POSTS)
_OWN_ATTRIBUTES = {"id": "order-${fragment.index}",
                   "amount": "${fragment.index:replaceNull(1):multiply(7919):mod(1000)}"}


def flow_without(kind: str, case: Case, is_large: bool) -> Json:
    """A source is replaced by one that makes a single empty flowfile."""
    return _chain([("read", {"type": "GenerateFlowFile"}, "success")] if case.input in _SOURCES
                  else _supply(kind, case, is_large))


def flow_with(kind: str, case: Case, is_large: bool, count: int, relationships: list[str]) -> Json:
    """The names of the processors to count begin with `timed`. `relationships` are those that the type always has."""
    # `failure` stays unconnected, so that a flowfile that fails is a dead letter and fails the run.
    ends = {*relationships, *case.counted, *case.others} - {"failure", "wait"}
    timed = {"type": kind, "properties": case.properties | (case.large if is_large else {}), "terminate": sorted(ends)}
    if kind.startswith("HandleHttp"):
        answer = {"type": "HandleHttpResponse", "properties": {"HTTP Status Code": 200, "HTTP Context Map": "requests"}}
        return _chain([("request", {"type": "HandleHttpRequest", "properties": case.properties}, "success"),
                       ("timed", answer, "success")])
    if kind in ("ExecuteProcess", "GenerateRecord"):
        # A single pass runs each source once.
        sources = {f"timed-{number}": timed for number in range(count)}
        return _chain([("timed", timed, case.counted[0])]) | {"processors": sources}
    supply = [] if case.input in _SOURCES else _supply(kind, case, is_large)
    return _chain([*supply, ("timed", timed, case.counted[0])])


def _supply(kind: str, case: Case, is_large: bool) -> list[_Step]:
    if case.input == Input.LISTING:
        return [("read", {"type": "ListFile", "properties": {"Input Directory": "#{in}"}}, "success")]
    steps: list[_Step] = [("read", {"type": "GetFile", "properties": {"Input Directory": "#{in}"}}, "success")]
    if not is_large and case.input != Input.EXCEL:
        steps.append(("split", {"type": "SplitText", "properties": {"Line Split Count": 1}, "terminate": ["original"]},
                      "splits"))
    names = {"filename": _OWN_ATTRIBUTES["id"]} if kind == "PutFile" else {}
    steps.append(("mark", {"type": "UpdateAttribute", "properties": _OWN_ATTRIBUTES | names}, "success"))
    if case.before:
        processor, relationship = PREPARING[case.before]
        steps.append(("prepare", {"type": case.before} | processor, relationship))
    return steps


def _chain(steps: list[_Step]) -> Json:
    processors = {name: processor for name, processor, _ in steps}
    name, last, end = steps[-1]
    processors[name] = last | {"terminate": sorted({*last.get("terminate", []), *end.split(",")})}
    named = [value for processor in processors.values() for value in processor.get("properties", {}).values()]
    return {"services": {name: service for name, service in SERVICES.items() if name in named},
            "processors": processors,
            "connections": [{"from": one[0], "on": relationship, "to": other[0]}
                            for one, other in pairwise(steps) for relationship in one[2].split(",")]}
