"""The limit on the worker's memory.

The limit is on memory that is in use, which the watchdog measures. The kernel can only limit what is reserved, and
threads and numerical libraries reserve far more than they use. So the kernel's limit is set well above ours, and only
stops an allocation that would be too large before the watchdog next looks.
"""

from __future__ import annotations

import os
import resource

#: In bytes. Without the variable there is none, and this is 0.
LIMIT = int(os.environ.get("SLUICE_WORKER_MEMORY") or 0)

# What may be reserved at a stroke: the stacks of a pool of threads, and a BLAS buffer for each core.
_RESERVE_BYTES = (1 << 30) + (os.cpu_count() or 1) * (160 << 20)


def is_within_limit() -> bool:
    """Also moves the kernel's limit, so that what is reserved and unused by now does not count."""
    if not LIMIT:
        return True
    try:
        with open("/proc/self/statm", "rb", buffering=0) as file:
            _, resident, shared, _, _, reserved, _ = (int(n) * resource.getpagesize() for n in file.read(256).split())
    except OSError:
        return True
    used = resident - shared
    _set_kernel_limit(max(reserved - used, 0) + LIMIT + _RESERVE_BYTES)
    return used <= LIMIT


def lift_limit() -> None:
    """Makes room to report that memory has run out."""
    _set_kernel_limit(1 << 62)


def _set_kernel_limit(size: int) -> None:
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    resource.setrlimit(resource.RLIMIT_DATA, (size if hard == resource.RLIM_INFINITY else min(size, hard), hard))
