"""A flow that can be stopped with work of every kind unfinished, and what it must have written once it has finished."""

import json

FOREVER = "36500 days"
LARGE = "".join(f"line {number:024}\n" for number in range(12_000))
SMALL = "".join(f"{'odd' if number % 2 else 'even'} {number}\n" for number in range(10))

# By input directory. An older release takes the first, and the release under test the second.
INPUT_BEFORE = {"large": LARGE, "small": SMALL, "waiters": "a\nb\nc\n", "signals": "d\n", "seen": "x\ny\n",
                "dead": "dead-1\ndead-2\n", "delayed": "late-1\nlate-2\n"}
INPUT_AFTER = {"waiters": "d\n", "signals": "a\nb\nc\n", "seen": "y\nz\n"}

OUTPUT_BEFORE = {"new-x": "1", "new-y": "2"}
OUTPUT_AFTER = {"merged-large": LARGE[:-1], "merged-small": SMALL[:-1], "counted-small": "10", "descendants-small": "2",
                **{f"released-{key}": key for key in "abcd"}, "new-z": "3", "repeated-y": "y"}


def flow(is_held, settings=None):
    processors, connections = {}, []

    def add(name, kind, properties, after=(), **more):
        processors[name] = {"type": kind, "properties": properties, **more}
        for source in after:
            connections.append({"from": source.split(":")[0], "on": (source + ":success").split(":")[1], "to": name})

    def read(name):
        add(f"read-{name}", "GetFile", {"Input Directory": f"in/{name}"}, every="20 ms")

    def read_lines(name):
        read(name)
        add(f"split-{name}", "SplitText", {"Line Split Count": 1}, [f"read-{name}"], terminate=["original"])
        add(name, "ExtractText", {"key": r"^([\w-]+)"}, [f"split-{name}:splits"], terminate=["unmatched"])

    def write(name, after, filename, text=None):
        if text:
            add(f"text-{name}", "ReplaceText", {"Replacement Strategy": "Always Replace", "Replacement Value": text,
                                                "Evaluation Mode": "Entire text"}, [after])
        # The uuid makes a flowfile that was doubled show as a second file.
        add(name, "UpdateAttribute", {"filename": f"{name}-{filename}@${{uuid}}"}, [f"text-{name}" if text else after])
        connections.append({"from": name, "on": "success", "to": "write"})

    add("write", "PutFile", {"Directory": "out", "Conflict Resolution Strategy": "replace"}, terminate=["success"])

    # A split that back pressure stops halfway, of a file that is large enough to be adopted.
    read("large")
    add("split-large", "SplitText", {"Line Split Count": 1}, ["read-large"], terminate=["original"])

    # Half of these lines are counted and binned, while their file waits for both a signal and its descendants.
    read("small")
    add("await", "AwaitDescendants", {"Expiration Duration": FOREVER}, ["read-small"])
    add("split-small", "SplitText", {"Line Split Count": 1}, ["await:work"])
    add("wait-small", "Wait", {"Release Signal Identifier": "${filename}", "Target Signal Count": "${fragment.count}",
                               "Expiration Duration": FOREVER}, ["split-small:original"])
    add("parity", "ExtractText", {"key": r"^(\w+)"}, ["split-small:splits"], terminate=["unmatched"])
    add("route", "RouteOnAttribute", {"odd": "${key:equals('odd')}"}, ["parity:matched"])
    add("hold-small", "UpdateAttribute", {}, ["route:odd"], disabled=is_held)
    add("notify-small", "Notify", {"Release Signal Identifier": "${filename}"}, ["hold-small", "route:unmatched"])
    add("hold-large", "UpdateAttribute", {}, ["split-large:splits"], disabled=is_held)
    connections[-1]["max_count"] = 100
    add("merge", "MergeContent", {"Merge Strategy": "Defragment", "Delimiter Strategy": "Text", "Demarcator": "\n"},
        ["notify-small", "hold-large"], terminate=["original"])
    write("merged", "merge:merged", "${filename}")
    write("counted", "wait-small", "${filename}", "${wait.counter.total}")
    write("descendants", "await", "${filename}", "${'descendants.write.success'}")

    # Waiters that each have a signal of their own, and a signal that has no waiter yet.
    read_lines("waiters")
    add("wait", "Wait", {"Release Signal Identifier": "${key}", "Expiration Duration": FOREVER}, ["waiters:matched"])
    write("released", "wait", "${key}")
    read_lines("signals")
    add("notify", "Notify", {"Release Signal Identifier": "${key}"}, ["signals:matched"], terminate=["success"])

    # State that processors share, and a processor's own.
    read_lines("seen")
    add("detect", "DetectDuplicate", {"Cache Entry Identifier": "${key}"}, ["seen:matched"])
    add("number", "UpdateAttribute", {"Store State": "Store state locally", "Stateful Variables Initial Value": "0",
                                      "n": "${getStateValue('n'):plus(1)}"}, ["detect:non-duplicate"],
        terminate=["set state fail"])
    write("new", "number", "${key}", "${n}")
    write("repeated", "detect:duplicate", "${key}")

    # Neither is JSON. Only a repair moves them on.
    retry = {"on": "failure", "attempts": 1, "backoff": FOREVER, "max_backoff": FOREVER}
    for name, more in ("dead", {}), ("delayed", {"retry": retry}):
        read_lines(name)
        add(f"parse-{name}", "EvaluateJsonPath", {"Destination": "flowfile-attribute", "v": "$.v"}, [f"{name}:matched"],
            terminate=["unmatched"], **more)
        write(f"mended-{name}", f"parse-{name}:matched", "${key}")

    provenance = {"max_age": FOREVER, "content_age": FOREVER}
    return json.dumps({"settings": {"signal_retention": FOREVER, "provenance": provenance, **(settings or {})},
                       "processors": processors, "connections": connections})


def spread_over(root):
    """Settings that put each repository outside the data directory."""
    return {"metadata_directory": f"{root}/disks/metadata", "provenance_directories": f"{root}/disks/provenance",
            "content_directories": [f"{root}/disks/content-1", f"{root}/disks/content-2"]}


def deliver(root, inputs):
    for name in INPUT_BEFORE:
        (root / "in" / name).mkdir(parents=True, exist_ok=True)
    for name, text in inputs.items():
        (root / "in" / name / name).write_text(text)


def written(root):
    """Sorted pairs of a name without its uuid, and the content."""
    return sorted((path.name.split("@")[0], path.read_text()) for path in root.glob("out/[!.]*"))
