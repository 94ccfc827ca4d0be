"""Flowfiles, state and counters are exact although the engine and its worker are killed in the middle of their work."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time

from running import SLUICE, eventually
from script_flows import ScriptTest, code, groovy, is_alive, needs_jvm, workers_of

KILLS = 50

# Both scripts give each flowfile its number as `number`, and the next value of a sequence in their state as `turn`. Now
# and then they say in the file `progress` how far they have got.

GROOVY = """
    import org.apache.nifi.components.state.Scope
    def file = session.get()
    if (!file) return
    long number = Long.parseLong(session.read(file).withCloseable { new String(it.readAllBytes()) })
    long turn = Long.parseLong(session.getState(Scope.LOCAL).get('turn') ?: '0') + 1
    session.setState([turn: turn.toString()], Scope.LOCAL)
    session.adjustCounter('by the script', 1, false)
    file = session.write(file, { it.write('done'.bytes) } as OutputStreamCallback)
    session.transfer(session.putAllAttributes(file, [number: number.toString(), turn: turn.toString()]), REL_SUCCESS)
    if (number % 50 == 0) new File('progress').text = "$number\\n"
"""

PYTHON = """
    from pathlib import Path
    from nifiapi.componentstate import Scope
    from nifiapi.flowfiletransform import FlowFileTransform, FlowFileTransformResult

    class TakeTurns(FlowFileTransform):
        class Java:
            implements = ['org.apache.nifi.python.processor.FlowFileTransform']

        def __init__(self, **ignored):
            pass

        def transform(self, context, flowfile):
            number = int(flowfile.getContentsAsBytes())
            states = context.getStateManager()
            turn = int(states.getState(Scope.LOCAL).get('turn') or 0) + 1
            states.setState({'turn': str(turn)}, Scope.LOCAL)
            if number % 50 == 0:
                Path('progress').write_text(f'{number}\\n')
            return FlowFileTransformResult('success', {'number': str(number), 'turn': str(turn)}, 'done')
"""

SUMS = {"flowfiles": "1", "bytes": "${fileSize}", "numbers": "${number}", "squares": "${number:multiply(${number})}",
        "turns": "${turn}"}


def counting_flow(script, workers):
    counters = {name: {"type": "UpdateCounter", "terminate": ["success"],
                       "properties": {"Counter Name": name, "Delta": delta}} for name, delta in SUMS.items()}
    return {
        "settings": {"workers": workers},
        "processors": {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "split": {"type": "SplitText", "terminate": ["original"], "properties": {"Line Split Count": 1}},
            "script": script,
            **counters,
        },
        "connections": [{"from": "read", "on": "success", "to": "split"},
                        {"from": "split", "on": "splits", "to": "script"},
                        *({"from": "script", "on": "success", "to": name} for name in counters)],
    }


class Kills(ScriptTest):
    def setUp(self):
        super().setUp()
        self.random = random.Random(1)
        self.offered = 0

    def start_engine(self):
        with (self.root / "stderr").open("a") as log:
            self.process = subprocess.Popen([SLUICE, "run", "flow.json"], cwd=self.root, stdout=log, stderr=log)
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)

    def progress(self):
        self.assertIsNone(self.process.poll(), (self.root / "stderr").read_text()[-3000:])
        with contextlib.suppress(FileNotFoundError):
            text = (self.root / "progress").read_text()
            return text.endswith("\n") and int(text)

    def keep_ahead_of(self, number):
        while self.offered < number + 10_000:
            self.drop(str(self.offered), "".join(f"{self.offered + it}\n" for it in range(1, 2501)))
            self.offered += 2500

    def run_through_kills(self, flow):
        """Returns the counters that must then be there."""
        self.file.write_text(json.dumps(flow))
        self.keep_ahead_of(0)
        self.start_engine()
        for kill in range(KILLS):
            self.keep_ahead_of(eventually(self.progress, 120))
            time.sleep(self.random.uniform(0, 0.15))
            workers = workers_of(self.process.pid)
            self.assertTrue(workers)
            if kill % 2 == 0:
                for worker in workers:
                    os.kill(worker, signal.SIGKILL)
            else:
                self.process.kill()
                self.process.wait()
            eventually(lambda: not any(map(is_alive, workers)))
            with contextlib.suppress(FileNotFoundError, ValueError):
                self.keep_ahead_of(int((self.root / "progress").read_text()))
            (self.root / "progress").unlink(missing_ok=True)
            if kill % 2 == 1 and kill < KILLS - 1:
                self.start_engine()

        self.run_once()
        self.assertEqual(self.dead_letters(), {})
        numbers = range(1, self.offered + 1)
        return {"flowfiles": len(numbers), "bytes": len("done") * len(numbers), "numbers": sum(numbers),
                "squares": sum(it * it for it in numbers), "turns": sum(numbers)}

    @needs_jvm
    def test_a_groovy_script_counts_exactly(self):
        # No JVM lives long enough to gain from the optimizing compiler.
        workers = {"java_options": ["-XX:TieredStopAtLevel=1"]}
        expected = self.run_through_kills(counting_flow(groovy(GROOVY), workers))
        self.assertEqual(self.counters(), {**expected, "by the script": self.offered})

    def test_a_python_processor_counts_exactly(self):
        (self.root / "TakeTurns.py").write_text(code(PYTHON))
        processor = {"type": "TakeTurns", "terminate": ["original"]}
        expected = self.run_through_kills(counting_flow(processor, {"python_processors": ["TakeTurns.py"]}))
        self.assertEqual(self.counters(), expected)
