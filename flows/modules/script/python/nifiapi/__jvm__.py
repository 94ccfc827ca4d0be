"""NiFi's way to Java's classes. The worker has no JVM, only stand-ins for a few of them."""

from __future__ import annotations

from sluice_worker.nifi.java import ArrayList
from sluice_worker.nifi.jvm import JVM

__all__ = ["ArrayList", "JvmHolder"]


class JvmHolder:
    jvm = JVM
