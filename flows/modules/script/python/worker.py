"""The Python worker. The engine runs it as `python3 worker.py SOCKET`: see docs/internals/worker-protocol.md."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info[:2] < (3, 9):
        sys.exit("Sluice needs Python 3.9 or later, and %s is %d.%d. Name another in settings.workers.python"
                 % (sys.executable, sys.version_info[0], sys.version_info[1]))
    if len(sys.argv) != 2:
        sys.exit("usage: worker.py SOCKET")
    # This must come before a `nifiapi` that is installed, which would need a JVM.
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

    from sluice_worker import server

    server.serve(sys.argv[1])
