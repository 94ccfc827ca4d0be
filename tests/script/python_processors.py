"""What the tests of NiFi's Python processors share: a short way to write a processor, and to try it."""

import json
import textwrap

from script_flows import ScriptTest, code

IMPORTS = ("from nifiapi.componentstate import *; from nifiapi.documentation import *; "
           "from nifiapi.flowfilesource import *; from nifiapi.flowfiletransform import *; "
           "from nifiapi.properties import *; from nifiapi.recordtransform import *; "
           "from nifiapi.relationship import *; import ctypes, logging, os, sys")


def source(body, name="P", kind="FlowFileTransform", details="pass", before=""):
    """A file with one class. Without `before`, the first line of `body` is its line 3."""
    return (f"{IMPORTS}\n{code(before)}class {name}({kind}):\n{textwrap.indent(code(body), '    ')}\n"
            f"    class Java:\n        implements = ['org.apache.nifi.python.processor.{kind}']\n"
            f"    class ProcessorDetails:\n        {details}\n")


def processor(properties=None, type="P", **keys):
    return {"type": type, "properties": properties or {}, "terminate": ["original"], **keys}


def case(inputs, expect, properties=None, services=None, type="P", **keys):
    """A flow test of the one processor `p`. An input is a flowfile or only its content."""
    flowfiles = [{"to": "p", "content": each} if isinstance(each, str) else each for each in inputs]
    terminated = [] if "original" in expect or "trigger" in flowfiles[0] else ["original"]
    return {"flow": {"services": services or {},
                     "processors": {"p": processor(properties, type, terminate=terminated)}},
            "inputs": [each if "trigger" in each else {"to": "p", **each} for each in flowfiles],
            "expect": {f"p.{relationship}": each for relationship, each in expect.items()}, **keys}


class PythonProcessorTest(ScriptTest):
    OPTION = ("--python-processors", "processors")

    def save(self, text, path="P.py"):
        file = self.root / "processors" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

    def passes(self, *cases):
        tests = [{"name": f"case {number}", **each} for number, each in enumerate(cases, 1)]
        (self.root / "test.json").write_text(json.dumps({"tests": tests}))
        output = self.sluice("test", "test.json", *self.OPTION, status=None)
        self.assertTrue(f"{len(cases)} passed, 0 failed" in output, output)
