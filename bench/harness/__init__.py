"""Measures Sluice beside its baselines. docs/reference/benchmarks.md gives the method."""

import sys
from pathlib import Path

# For the package `loopback`, which starts clusters.
sys.path.append(str(Path(__file__).resolve().parents[2] / "examples" / "cluster"))
