"""TCP proxies in front of the nodes and ZooKeeper, which can hold up, slow down and cut what passes."""

import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path


def _sockets_of(process):
    found = set()
    with suppress(OSError):
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(OSError):
                found.add(os.readlink(descriptor))
    return found


def _end(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class Network:
    def __init__(self, owner, nodes):
        self.cuts = 0
        self.is_slow = False
        self._allowance = None
        self._owner, self._nodes = owner, nodes
        self._parted = set()
        self._open = set()
        owner.callback(self.heal)

    def proxy(self, name, port):
        """A port that leads to that one."""
        listener = self._owner.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._owner.callback(_end, listener)
        threading.Thread(target=self._accept, args=(listener, name, port), daemon=True).start()
        return listener.getsockname()[1]

    def part(self, name, *others):
        """As when a cable is pulled: nothing arrives, and nobody is told."""
        self._parted |= {frozenset((name, other)) for other in others}

    def cut_after(self, allowance):
        """Ends the links between nodes, and each later one after `allowance()` bytes in either direction."""
        self._allowance = allowance
        _end(*self._open.copy())

    def heal(self):
        self._parted, self._allowance, self.is_slow = set(), None, False

    def _accept(self, listener, name, port):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(listener.accept()[0], name, port), daemon=True).start()

    def _caller(self, client):
        """All come from one address, so only the owner of the other socket tells who it is."""
        ends = [f"0100007F:{port:04X}" for _, port in (client.getpeername(), client.getsockname())]
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        sockets = {f"socket:[{row[9]}]" for row in rows if row[1:3] == ends}
        running = [(it.name, it.process) for it in self._nodes]
        return next((name for name, process in running if process and sockets & _sockets_of(process)), None)

    def _serve(self, client, name, port):
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
            pair = frozenset((name, self._caller(client)))
            if None in pair:
                return
            if name != "zookeeper":
                self._open.add(client)
            back = threading.Thread(target=self._carry, args=(server, client, pair), daemon=True)
            back.start()
            self._carry(client, server, pair)
            back.join()
        self._open.discard(client)

    def _carry(self, source, target, pair):
        is_link, allowance = "zookeeper" not in pair, self._allowance
        left = allowance() if is_link and allowance else float("inf")
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2048 if self.is_slow else 65536):
                self._await_healing(pair)
                if len(data) > left and self._allowance:
                    target.sendall(data[:max(left, 0)])
                    self.cuts += 1
                    break
                left -= len(data)
                target.sendall(data)
                if is_link and self.is_slow:
                    time.sleep(0.02)
        self._await_healing(pair)
        _end(source, target)

    def _await_healing(self, pair):
        while pair in self._parted:
            time.sleep(0.02)
