"""Makes a fixture for test_upgrade.py with a released command: `make_fixture.py SLUICE [--spread]`."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from unfinished_flow import INPUT_BEFORE, OUTPUT_BEFORE, deliver, flow, spread_over, written

# `sluice.repositories` records it, so the test replaces it there.
ROOT = Path("/tmp/sluice-fixture")

# The fixture keeps what the released command answered to these.
QUESTIONS = [["provenance", "--limit", "1000"], ["provenance", "--attr", "key=b"], ["signals"], ["dead-letters"],
             *(["queue", "list", queue] for queue in (
                 "read-large -> split-large", "split-large -> hold-large", "route -> hold-small",
                 "delayed -> parse-delayed", "parked:await", "parked:merge", "parked:wait", "parked:wait-small"))]


def kept(member):
    return None if Path(member.name).name in ("ballast", "lock.mdb", "control") else member


def main(sluice, *options):
    version = subprocess.check_output([sluice, "--version"], text=True).split()[-1]
    ROOT.mkdir()
    (ROOT / "flow.json").write_text(flow(True, spread_over(ROOT) if "--spread" in options else {}))
    deliver(ROOT, INPUT_BEFORE)
    with subprocess.Popen([os.path.abspath(sluice), "run", "flow.json", "--data", "data", "--listen", "127.0.0.1:0"],
                          cwd=ROOT) as process:
        time.sleep(3)
        process.kill()
    assert written(ROOT) == sorted(OUTPUT_BEFORE.items()), written(ROOT)
    answers = [[words, json.loads(subprocess.check_output([sluice, *words, "--json", "--data", ROOT / "data"]))]
               for words in QUESTIONS]
    (ROOT / "answers.json").write_text(json.dumps(answers))
    with tarfile.open(Path(__file__).with_name(f"written-by-{version}.tar.xz"), "w:xz") as archive:
        for name in ("answers.json", "data", "disks"):
            if (ROOT / name).exists():
                archive.add(ROOT / name, name, filter=kept)
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
