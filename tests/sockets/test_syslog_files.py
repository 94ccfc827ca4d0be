"""The syslog readers and parsers on content that is larger than their buffers and limits."""

import json
import unittest

from running import FlowTest

HEAD = "<14>1 2024-02-29T13:05:09Z gate app - - "
READERS = ("SyslogReader", "Syslog5424Reader")


class Files(FlowTest):
    def run_once(self, files, processor, services=None):
        """Returns what was written, and the log."""
        for name, content in files.items():
            (self.root / "in" / name).write_bytes(content)
        self.file.write_text(json.dumps({
            "services": services or {},
            "processors": {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}}, "p": processor,
                           "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            "connections": [{"from": "read", "on": "success", "to": "p"},
                            {"from": "p", "on": "success", "to": "write"}]}))
        log = self.sluice("run", "flow.json", "--once", status=None)
        return self.written(), log

    def convert(self, reader, files):
        self.setUp()
        return self.run_once(
            files, {"type": "ConvertRecord", "properties": {"Record Reader": "r", "Record Writer": "w"}},
            {"r": {"type": reader, "properties": {"Raw message": True}}, "w": {"type": "JsonRecordSetWriter"}})

    def dead_letters(self):
        return json.loads(self.sluice("dead-letters", "list", "--json"))["dead_letters"]

    def test_a_large_file_reads_the_same_however_it_was_saved(self):
        lines = [f'{HEAD}[a n="\\"{number}"] größe {"x" * (number % 150)}.' for number in range(12_000)]
        lines[5000] += "y" * 400_000
        files = {"lf": "\n".join(lines).encode(), "cr": "\r".join(lines).encode(),
                 "crlf": "\r\n\r\n".join([*lines, ""]).encode("utf-8-sig"), "wide": "\r\n".join(lines).encode("utf-16"),
                 "joined": b"".join(f"{line}\n".encode("utf-8-sig") for line in lines)}
        for reader in READERS:
            written, log = self.convert(reader, files)
            self.assertEqual(sorted(written), sorted(files), log)
            self.assertEqual(len(set(written.values())), 1)
            records = json.loads(written["lf"])
            self.assertTrue([it["_raw"] for it in records] == lines)
            self.assertTrue(all(it["_raw"].endswith(it["body"]) for it in records))
        self.assertTrue([it["structuredData"]["a"]["n"] for it in records] == [f'"{it}' for it in range(12_000)])

    def test_a_bad_line_is_reported_with_its_number(self):
        line = f"{HEAD}- text\r\n".encode()
        # Blank lines put a CRLF across the end of the first buffer, at either parity.
        files = {"odd": b" " + b"\r\n" * 70_000 + b"bad", "even": b"\r\n" * 70_001 + b"bad",
                 "late": line * 50_000 + b"<14>bad\r\n" + line, "latin": line * 2 + line.replace(b"text", b"\xe9"),
                 "long": line * 3 + line[:-2] + b"x" * (17 << 20)}
        for reader in READERS:
            written, log = self.convert(reader, files)
            self.assertEqual(written, {})
            for words in ("line 70001: it is no syslog message", "line 70002: it is no syslog message",
                          "line 50001: it is no syslog message", "line 3: it has bytes that are not UTF-8",
                          "line 4: it is longer than 16 MB"):
                self.assertIn(words, self.sluice("dead-letters", "list") + log)

    def test_a_daemons_own_file_is_refused_with_the_cause(self):
        files = {"traditional": b"Feb 29 13:05:09 gate su: denied\n", "other": b"- no timestamp\n",
                 "rfc3339": b"2024-02-29T13:05:09.123456+01:00 gate su: denied\n"}
        for reader in READERS:
            self.assertEqual(self.convert(reader, files)[0], {})
            reasons = {it["attributes"]["filename"]: it["reason"] for it in self.dead_letters()}
            self.assertEqual({name: "leaves the priority out of files" in it for name, it in reasons.items()},
                             {"traditional": True, "rfc3339": True, "other": False})

    def test_the_reader_refuses_a_long_name_before_it_compares_it_for_each_parameter(self):
        parameters = ' n=""' * 999
        self.convert("Syslog5424Reader", {"name": f"{HEAD}[{'a' * (8 << 20)}{parameters}]".encode()})
        (letter,) = self.dead_letters()
        self.assertIn("name of at most 1,024 bytes", letter["reason"])

    def test_a_message_past_a_limit_fails(self):
        def with_parameters(count, element="a"):
            return f"{HEAD}[{element}{''.join(f' n{it}={chr(34) * 2}' for it in range(count))}]".encode()

        files = {"most": with_parameters(999), "many": with_parameters(1000), "name": with_parameters(1, "a" * 1025),
                 "large": HEAD.encode() + b"- " * (9 << 20)}
        written, log = self.run_once(files, {"type": "ParseSyslog5424"})
        self.assertEqual(list(written), ["most"])
        for words in ("at most 1,000 elements and parameters", "name of at most 1,024 bytes", "larger than 16 MB"):
            self.assertIn(words, self.sluice("dead-letters", "list") + log)


if __name__ == "__main__":
    unittest.main()
