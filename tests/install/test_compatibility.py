"""written_for_0_3/ holds the examples as they were released with 0.3.0. Never edit them: users have such programs."""

import filecmp
from pathlib import Path

from installed import InstalledTest, build_of, example, run

OLD = Path(__file__).resolve().parent / "written_for_0_3"


def built_unchanged(name):
    """While today's example has the same files, its build serves, and nothing is compiled twice."""
    files = [path.name for path in (OLD / name).iterdir()]
    same, _, _ = filecmp.cmpfiles(OLD / name, example(name), files, shallow=False)
    return build_of(example(name) if len(same) == len(files) else OLD / name)


class ProgramsWrittenForTheFirstRelease(InstalledTest):
    def test_the_plugin_builds_and_passes_its_flow_test(self):
        plugin = built_unchanged("plugin") / "check_luhn.so"
        done = self.sluice("test", "--plugin", plugin, OLD / "plugin/flow.test.json")
        self.assertEqual(done.stdout, "1 passed, 0 failed\n")

    def test_the_simplest_program_builds_and_runs(self):
        done = run(built_unchanged("embed") / "simplest", cwd=self.root)
        self.assertEqual(done.stdout, "1: one\n2: two\n3: three\n")

    def test_the_program_with_an_actor_builds_and_runs(self):
        done = run(built_unchanged("embed") / "with_actor", cwd=self.root)
        self.assertEqual(done.stdout, "shipping a kettle, approved by sales\n1 still waiting\n")
