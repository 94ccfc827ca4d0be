"""A server on loopback that can answer with any bytes, for InvokeHTTP to call."""

import http.server
import threading
import time
from collections import namedtuple

Seen = namedtuple("Seen", "method path headers body time")


def response(status=200, body=b"", **headers):
    """`_` in a header's name stands for `-`."""
    headers = {"Content_Length": len(body), **headers}
    lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items() if value is not None]
    return f"HTTP/1.1 {status} X\r\n{''.join(lines)}\r\n".encode() + body


class Closing(bytes):
    """The connection closes after these."""


class ScriptedServer:
    """`answer` is given each request, and returns the bytes to send. The server ends with the test."""

    def __init__(self, test, answer, tls=None):
        seen = self.seen = []

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Seen(self.command, self.path, self.headers, body, time.monotonic())
                seen.append(request)
                sent = answer(request)
                self.wfile.write(sent)
                self.close_connection = isinstance(sent, Closing)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        test.addCleanup(server.server_close)
        test.addCleanup(server.shutdown)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
