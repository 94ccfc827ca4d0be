import re

from installed import InstalledTest, PROJECT, built, example, prefix, run


def included_by(*names):
    """These installed headers, and all of Sluice's that they include."""
    found, pending = set(), list(names)
    while pending:
        header = prefix() / "include" / pending.pop()
        if header not in found:
            found.add(header)
            pending += re.findall(r"^#include <(sluice/.*)>", header.read_text(), re.MULTILINE)
    return found


def libraries_of(header):
    return set(re.findall(r"^#include <(\w+)/", header.read_text(), re.MULTILINE)) - {"sluice", "fmt", "sys"}


class Embedding(InstalledTest):
    def test_the_simplest_example_is_short_and_prints_its_lines(self):
        source = (example("embed") / "simplest.cpp").read_text()
        self.assertLess(len(source.splitlines()), 40)
        self.assertIn(source[source.index("#include <sluice"):], (PROJECT / "docs/guides/embedding.md").read_text())
        done = run(built("embed") / "simplest", cwd=self.root)
        self.assertEqual((done.stdout, done.stderr), ("1: one\n2: two\n3: three\n", ""))

    def test_the_example_with_an_actor_leaves_a_directory_that_the_command_reads(self):
        done = run(built("embed") / "with_actor", cwd=self.root)
        self.assertEqual(done.stdout, "shipping a kettle, approved by sales\n1 still waiting\n")
        self.assertIn("a yacht", self.sluice("queue", "show", "parked:approval").stdout)

    def test_the_headers_need_only_fmt_but_for_the_one_with_caf(self):
        headers = included_by("sluice/sluice.hpp", "sluice/processor.hpp", "sluice/actors/to_actor.hpp")
        needs = {(header.name, library) for header in headers for library in libraries_of(header)}
        self.assertEqual(needs, {("to_actor.hpp", "caf")})

    def test_the_whole_sdk_is_installed_and_says_which_packages_it_needs(self):
        for source in (PROJECT / "flows/sdk").rglob("*.hpp"):
            with self.subTest(source.name):
                headers = included_by(f"sluice/{source.relative_to(PROJECT)}")
                if any(map(libraries_of, headers)):
                    self.assertRegex(source.read_text(), r"Needs lib[\w.+-]+-dev")

    def test_the_library_links_to_nothing_that_exits_prints_or_handles_signals(self):
        library = next(prefix().rglob("libsluice.so"))
        used = set(re.findall(r"^ +U (\w+)", run("nm", "--dynamic", library).stdout, re.MULTILINE))
        self.assertIn("mdb_txn_commit", used)
        self.assertEqual(set(), used & {
            "exit", "_exit", "_Exit", "quick_exit", "signal", "sigaction", "sigset", "sigignore", "raise",
            "stdout", "stderr", "printf", "puts", "perror", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog",
            "setenv", "setlocale", "chdir", "umask"})
