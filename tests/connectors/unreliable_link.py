"""A TCP proxy between Sluice and a server, which can fall silent or cut its connections at a chosen moment."""

import re
import socket
import threading
from contextlib import suppress


def _end(*connections):
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


class UnreliableLink:
    """Use it in a `with` statement. It listens on `port`, on loopback, which is a free one unless it is given."""

    def __init__(self, server_port, port=0):
        self.connections = 0
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self._open = set()
        self._carries = threading.Event()
        self._carries.set()
        self._traps = []
        self._answer_traps = []
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _end(self._listener)
        self._listener.close()
        self.cut()
        self.heal()

    def cut(self):
        _end(*self._open.copy())

    def fall_silent(self):
        """As with a server that hangs: connections are accepted, and nothing is answered."""
        self._carries.clear()

    def heal(self):
        self._traps.clear()
        self._carries.set()

    def cut_at(self, marker, reaches_server, first=lambda: None):
        """Once, when the client sends bytes that match the pattern `marker`: passes them on or not, calls `first`, and
        cuts that connection before any answer. Returns an event that is set then."""
        done = threading.Event()
        self._traps[:] = [(marker, reaches_server, first, done)]
        return done

    def cut_within_answer(self, marker):
        """Once, when the server sends the bytes `marker`: passes on only what comes before, and cuts that connection.
        Returns an event that is set then."""
        done = threading.Event()
        self._answer_traps[:] = [(marker, done)]
        return done

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client):
        self.connections += 1
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._server_port)) as server:
            self._open.add(client)
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_muted = threading.Event()
            answers = threading.Thread(target=self._carry_answers, args=(server, client, is_muted), daemon=True)
            answers.start()
            with suppress(OSError):
                self._carry_requests(client, server, is_muted)
            # The server still reads what it was sent, and only then finds the end.
            _end(client)
            server.shutdown(socket.SHUT_WR)
            answers.join()
        self._open.discard(client)

    def _carry_requests(self, client, server, is_muted):
        while data := client.recv(1 << 18):
            self._carries.wait()
            if trap := self._take_trap(data):
                _, reaches_server, first, done = trap
                is_muted.set()
                if reaches_server:
                    server.sendall(data)
                first()
                done.set()
                return
            server.sendall(data)

    def _take_trap(self, data):
        with suppress(IndexError):
            if re.search(self._traps[0][0], data):
                return self._traps.pop()
        return None

    def _carry_answers(self, server, client, is_muted):
        with suppress(OSError):
            while data := server.recv(1 << 18):
                self._carries.wait()
                if traps := [it for it in self._answer_traps if it[0] in data]:
                    self._answer_traps.clear()
                    client.sendall(data.partition(traps[0][0])[0])
                    traps[0][1].set()
                    break
                if not is_muted.is_set():
                    client.sendall(data)
        _end(client, server)
