"""The other ends for the listeners and senders, on loopback, and certificates for TLS."""

import socket
import ssl
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from private_server import free_port


class Collector:
    """Keeps what each connection sends. When it stops, it still reads all that its kernel has acknowledged."""

    def __init__(self, tls=None, echoes=False):
        self.port, self.tls, self.echoes = free_port(), tls, echoes
        self.streams, self.ended = [], 0
        self._reads = threading.Event()
        self._reads.set()
        self._listener, self._open, self._threads = None, [], []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def connections(self):
        return len(self.streams)

    def size(self):
        return sum(map(len, self.streams))

    def lines(self):
        """Without those that the end of a connection has cut off."""
        return [line for stream in self.streams for line in bytes(stream).split(b"\n")[:-1]]

    def fall_silent(self):
        self._reads.clear()

    def heal(self):
        self._reads.set()

    def start(self):
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._listener.settimeout(0.02)
        self._is_stopping = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self):
        if self._listener is None:
            return
        self._is_stopping = True
        self._acceptor.join()
        self._listener = None
        for connection in self._open:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.heal()
        for thread in self._threads:
            thread.join()
        self._open, self._threads = [], []

    def _accept(self):
        with self._listener as listener:
            while True:
                is_last = self._is_stopping
                try:
                    connection = listener.accept()[0]
                except TimeoutError:
                    if is_last:
                        return
                    continue
                self._open.append(connection)
                self.streams.append(bytearray())
                thread = threading.Thread(target=self._read, args=(connection, self.streams[-1]), daemon=True)
                self._threads.append(thread)
                thread.start()

    def _read(self, plain, stream):
        def opened():
            return self.tls.wrap_socket(plain.dup(), server_side=True) if self.tls else plain

        with plain, suppress(OSError), opened() as it:
            while self._reads.wait() and (data := it.recv(1 << 20)):
                stream += data
                if self.echoes:
                    it.sendall(data)
        self.ended += 1


class Certificates:
    """An authority, with `server` for localhost and `client` from it, and `stranger`, who vouches for itself."""

    def __enter__(self):
        self._directory = tempfile.TemporaryDirectory()
        self.path = Path(self._directory.name)
        signed = ("-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE")
        self._make("authority", "/O=Tests, Inc./CN=authority")
        self._make("server", "/CN=server", *signed, "-addext", "subjectAltName=DNS:localhost")
        self._make("client", "/O=Shop/CN=client", *signed)
        self._make("stranger", "/CN=stranger", "-addext", "subjectAltName=DNS:localhost")
        return self

    def __exit__(self, *_):
        self._directory.cleanup()

    def _make(self, name, subject, *options):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-subj", subject, "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
                       cwd=self.path, check=True, capture_output=True)

    def service(self, name=None):
        key = {"Private Key Source": "FILES", "Private Key Location": str(self.path / f"{name}.key"),
               "Certificate Chain Location": str(self.path / f"{name}.pem")}
        return {"type": "PEMEncodedSSLContextProvider",
                "properties": {"Certificate Authorities": str(self.path / "authority.pem"),
                               **(key if name else {"Private Key Source": "UNDEFINED"})}}

    def context(self, protocol, name=None):
        """It requires a certificate of the other end."""
        context = ssl.SSLContext(protocol)
        context.load_verify_locations(self.path / "authority.pem")
        context.verify_mode = ssl.CERT_REQUIRED
        if name:
            context.load_cert_chain(self.path / f"{name}.pem", self.path / f"{name}.key")
        return context
