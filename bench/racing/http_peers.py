"""The other end, on loopback, for the processors that speak HTTP."""

import http.client
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from harness.figures import BenchError, expect

_CLIENTS = 16


def post_all(port: int, bodies: Sequence[bytes], timeout_seconds: float) -> None:
    """Raises BenchError unless each is answered with 200."""
    def post(share: Sequence[bytes]) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=timeout_seconds)) as connection:
            for body in share:
                connection.request("POST", "/contentListener", body)
                response = connection.getresponse()
                response.read()
                expect({"status": response.status}, {"status": 200})

    try:
        with ThreadPoolExecutor(_CLIENTS) as pool:
            list(pool.map(post, [bodies[first::_CLIENTS] for first in range(_CLIENTS)]))
    except http.client.HTTPException as error:
        raise BenchError(f"wrong result: a post got no answer ({error!r})") from error


class _Acceptor(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


@contextmanager
def accepting_server(_: str, __: Sequence[bytes]) -> Iterator[int]:
    """Answers every post with 200, on the port that it gives."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Acceptor) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
