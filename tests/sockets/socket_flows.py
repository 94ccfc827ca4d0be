"""What the tests of the listeners and senders share."""

import re
import socket
from pathlib import Path

from running import SLUICE, FlowTest, eventually


def numbered(numbers, size=0):
    return [b"%d %s" % (number, b"x" * size) for number in numbers]


def terminated(lines):
    return b"".join(line + b"\n" for line in lines)


class SocketTest(FlowTest):
    def listening_port(self, times=1):
        """Of the processor `listen`, once it has begun to listen that often."""
        pattern = r"listen: listening on (?:127\.0\.0\.1|::1) port (\d+)"
        return int(eventually(lambda: re.findall(pattern, self.log.read_text())[times - 1:])[0])

    def listener_flow(self, kind, properties=None, collector=None, queue=None, **more):
        """Its messages go through `next` to the collector, a line each, or without one stay in their queue."""
        following = {"type": "Funnel", "disabled": True}
        if collector:
            following = {"type": "PutTCP", "properties": {"Hostname": "127.0.0.1", "Port": collector.port,
                                                          "Outgoing Message Delimiter": "\\n"}}
        return {"processors": {"listen": {"type": kind, "properties": {"Port": 0, **(properties or {})}},
                               "next": {**following, "terminate": ["success"]}},
                "connections": [{"from": "listen", "on": "success", "to": "next", **(queue or {})}], **more}

    def listen(self, *arguments, **options):
        self.start(self.listener_flow(*arguments, **options))
        self.address = ("127.0.0.1", self.listening_port())

    def connect(self):
        return self.enterContext(socket.create_connection(self.address, timeout=60))

    def held(self, count):
        """The content and the attributes of the flowfiles in the listener's queue."""
        def listed():
            return self.get("listFlowFiles", queue="listen -> next", limit=1000)["flowfiles"]

        eventually(lambda: len(listed()) >= count)
        return [(self.ask("getFlowFileContent", what="listen -> next", uuid=it["uuid"]).bytes, it["attributes"])
                for it in listed()]

    def dead_letters(self, count):
        """The content and the reason of each."""
        def listed():
            return self.get("listDeadLetters", limit=1000)["dead_letters"]

        eventually(lambda: len(listed()) >= count)
        return [(self.ask("getDeadLetterContent", uuid=it["uuid"]).bytes, it["reason"]) for it in listed()]

    def health(self):
        return self.ask("getHealth", token="").json

    def await_reason(self, words):
        eventually(lambda: not self.health()["healthy"] and words in self.ask("getStatus").text)

    def anonymous_bytes(self):
        """Zero under a sanitizer, which has memory of its own."""
        if b"libasan" in (program := Path(SLUICE).read_bytes()) or b"__tsan_init" in program:
            return 0
        return int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) * 1024
