"""The job of flow.json: its input, and the counts that it must reach."""

import json
from pathlib import Path
from typing import Any

FLOW_FILE = Path(__file__).resolve().parents[1] / "flow.json"


def job_flow(inbox: Path, outbox: Path, chunk_lines: int = 5000) -> Any:
    flow = json.loads(FLOW_FILE.read_text())
    flow["parameters"] = {"in": str(inbox), "out": str(outbox), "chunk_lines": chunk_lines}
    return flow


def deliver(path: Path, text: str) -> None:
    """Under a hidden name first, so that no source sees a part of it."""
    partial = path.with_name(f".{path.name}")
    partial.write_text(text)
    partial.rename(path)


def records(lines: int) -> str:
    return "".join(f"record {number}\n" for number in range(lines))


def expected_counts(lines: int, chunk_lines: int = 5000) -> dict[str, int]:
    """The flow keeps the records that have an even number within their chunk, counting from 1."""
    whole_chunks, rest = divmod(lines, chunk_lines)
    kept = whole_chunks * (chunk_lines // 2) + rest // 2
    return {"chunks": whole_chunks + (rest > 0), "records.kept": kept, "records.filtered": lines - kept}


def reported_counts(report: Path) -> dict[str, int]:
    attributes = json.loads(report.read_text())
    return {name: int(attributes.get(f"wait.counter.{name}", 0)) for name in expected_counts(0)}
