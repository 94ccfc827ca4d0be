"""A network with nothing but loopback, since NiFi's ListenHTTP binds every interface that there is."""

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

from harness.figures import BenchError

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def enter_private_network() -> None:
    """Moves this process, and so all that it starts from now on, into a new network namespace. It has one thread."""
    libc = ctypes.CDLL(None, use_errno=True)
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNET) != 0:
        # Without privileges, a user namespace gives the right to make one.
        if libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
            raise BenchError(f"cannot make a network namespace for NiFi ({os.strerror(ctypes.get_errno())}): "
                             "allow unprivileged user namespaces, or run as root")
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
