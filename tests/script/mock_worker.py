#!/usr/bin/python3
"""Stands in for the Python worker, to send what a real one never would.

The content of each input is a Python expression, which gives the bytes to send for it. It may use the functions below,
and `id` for the input's id.
"""

import os
import socket
import struct
import sys
import threading

REPLY, OUTPUT, COMMIT, FAULT, END, TAKEN, LOG, STORE, DYING = range(16, 25)
READ, EVALUATE, SERVICE = range(32, 35)


def u32(number):
    return struct.pack("<I", number)


def u64(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def text(value):
    data = value if isinstance(value, bytes) else value.encode()
    return u32(len(data)) + data


def ids(*numbers):
    return u32(len(numbers)) + u64(*numbers)


def frame(kind, *fields):
    return text(bytes([kind]) + b"".join(fields))


def output(*inputs, is_new=False, destination=0, to="success", attributes=None, pieces=None):
    changes = u32(0) + u32(len(attributes or {})) + b"".join(text(a) + text(b) for a, b in (attributes or {}).items())
    content = b"\0" if pieces is None else b"\1" + u32(len(pieces)) + b"".join(pieces)
    return frame(OUTPUT, bytes([is_new]), ids(*inputs), bytes([destination]), text(to), b"\0", changes, content)


def commit():
    return frame(COMMIT, b"\0", u32(0), text(""))


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size:self.at]

    def number(self, size=4):
        return int.from_bytes(self.take(size), "little")

    def texts(self, count):
        return [self.take(self.number()) for _ in range(count)]


def inputs_of(run):
    run.take(33)
    if run.number(1):
        run.texts(2 * run.number())
    run.texts(run.number())
    for _ in range(run.number()):
        id = run.number(8)
        run.take(24)
        run.texts(run.number())
        run.texts(2 * run.number())
        run.take(1)
        yield id, run.texts(1)[0]


def serve(connection):
    received = connection.makefile("rb")
    while length := received.read(4):
        fields = Fields(received.read(int.from_bytes(length, "little")))
        kind = fields.number(1)
        if kind == 1:
            connection.sendall(frame(REPLY, text('{"problems": []}'), text("")))
        elif kind == 2:
            for id, content in inputs_of(fields):
                connection.sendall(frame(TAKEN, ids(id)))
                result = eval(content, {**globals(), "id": id})
                for part in [result] if isinstance(result, bytes) else result:
                    connection.sendall(part)
            connection.sendall(frame(END, b"\0", ids(), ids(), u32(0)))


def main():
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(sys.argv[-1])
        listener.listen()
        print("ready", flush=True)
        while True:
            with listener.accept()[0] as connection:
                serve(connection)


if __name__ == "__main__":
    main()
