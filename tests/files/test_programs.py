"""What a program prints is kept whole, and its failure shows."""

import json

from file_flows import FileFlowTest, processor


def script(text, **properties):
    return processor("ExecuteProcess", {"Command": "sh", "Argument Delimiter": "~", "Command Arguments": f"-c~{text}",
                                        **properties})


class Programs(FileFlowTest):
    def test_a_failed_program_fails_a_single_pass(self):
        self.flow(script("printf part; exit 3"), processor("ReplaceText", {"Replacement Strategy": "Append",
                  "Evaluation Mode": "Entire text", "Replacement Value": " ${execution.status}"}))
        self.assertIn("ended with status 3", self.once(1))
        self.assertEqual(self.taken(), [b"part 3"])

    def test_what_its_child_prints_just_after_its_end_is_kept(self):
        self.flow(script("echo early; (while kill -0 $$ 2>/dev/null; do :; done; echo late) &"))
        self.once()
        self.assertEqual(self.taken(), [b"early\nlate\n"])

    def test_a_child_that_keeps_the_output_open_is_named(self):
        self.flow(script("echo early; (while [ -e flow.json ]; do sleep 0.1; done) &"))
        self.assertIn("still holds its output", self.once())
        self.assertEqual(self.taken(), [b"early\n"])

    def test_a_batch_never_ends_within_a_long_line(self):
        self.flow(script("head -c 9000000 /dev/zero; sleep 0.2; echo end", **{"Batch Duration": "20 millis"}))
        self.once()
        self.assertEqual([len(it) for it in self.taken()], [9_000_004])

    def test_the_end_of_a_long_error_stream_reaches_the_log(self):
        self.flow(script("seq 10000 >&2; echo the cause >&2"))
        self.assertRegex(self.once(), r"says: 1\\n2\\n.*\[\d+ bytes left out\].*the cause")

    def test_an_output_attribute_is_cut_only_if_the_flow_says_so(self):
        for limit, size in (({}, 1000), ({"Max Attribute Length": 300}, 300)):
            command = {"Command Path": "cat", "Output Destination Attribute": "o", **limit}
            self.flow(processor("GenerateFlowFile", {"Custom Text": "x" * 1000}),
                      processor("ExecuteStreamCommand", command),
                      processor("ReplaceText", {"Replacement Strategy": "Always Replace",
                                                "Evaluation Mode": "Entire text", "Replacement Value": "${o}"}))
            flow = json.loads((self.root / "flow.json").read_text())
            flow["connections"][1]["on"] = "original"
            (self.root / "flow.json").write_text(json.dumps(flow))
            self.assertEqual("the output has 1000 bytes" in self.once(), bool(limit))
            self.assertEqual(self.taken(), [b"x" * size])
