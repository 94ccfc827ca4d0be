"""The race against Apache NiFi. docs/reference/nifi-race.md describes it."""

import sys
from pathlib import Path

# For the private servers, which the tests and the examples use too.
sys.path.append(str(Path(__file__).resolve().parents[2] / "tools" / "scripts"))
