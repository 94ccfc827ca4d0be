import gzip
import os
import pty
import re
import select
import shutil
import unittest

from installed import InstalledTest, prefix, run


class Init(InstalledTest):
    def test_the_steps_that_it_prints_work(self):
        steps = self.sluice("init", "new/flow").stdout.split("\n\n")[1]
        done = run("sh", "-ec", steps, cwd=self.root / "new/flow",
                   env=os.environ | {"PATH": f"{prefix() / 'bin'}:{os.environ['PATH']}"})
        self.assertTrue(done.stdout.startswith("1 passed, 0 failed\n"), done.stdout)
        self.assertTrue(done.stdout.endswith("\nERROR disk full\n"), done.stdout)

    def test_it_overwrites_nothing(self):
        (self.root / "flow.test.json").write_text("mine")
        self.assertIn("is there already", self.sluice("init", code=2).stderr)
        self.assertIn("cannot create", self.sluice("init", "flow.test.json/below", code=2).stderr)
        self.assertEqual({path.name: path.read_text() for path in self.root.iterdir()}, {"flow.test.json": "mine"})


class Usage(InstalledTest):
    def commands(self, *path):
        """Each command with its long options, as --help has them."""
        options, _, below = self.sluice(*path, "--help").stdout.partition("Subcommands:")
        yield path, set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", options, re.MULTILINE))
        for name in re.findall(r"^  (\w[\w-]*)", below, re.MULTILINE):
            yield from self.commands(*path, name)

    def bash_offers(self, *words):
        script = 'source "$0"; COMP_WORDS=(sluice "$@"); COMP_CWORD=$#; _sluice; echo "${COMPREPLY[@]}"'
        completion = prefix() / "share/bash-completion/completions/sluice"
        return set(run("bash", "-c", script, completion, *words).stdout.split())

    def test_the_manual_page_and_bash_know_every_command_and_option(self):
        page = gzip.decompress((prefix() / "share/man/man1/sluice.1.gz").read_bytes()).decode().replace("\\-", "-")
        commands = dict(self.commands())
        self.assertIn("--plugin", commands["run",])
        for path, options in commands.items():
            with self.subTest(path):
                self.assertLessEqual(options, self.bash_offers(*path, "--"))
                if path:
                    self.assertIn(path[-1], self.bash_offers(*path[:-1], ""))
                    section = re.search(rf"^\.SS sluice {' '.join(path)}( [^a-z]*)?$(.*?)^\.S", page, re.M | re.S)[2]
                    self.assertLessEqual(options - {"--help"}, set(re.findall(r"--[\w-]+", section)))

    def test_bash_offers_choices_and_leaves_paths_to_the_shell(self):
        self.assertEqual(self.bash_offers("run", "--log-level", "w"), {"warn"})
        self.assertEqual(self.bash_offers("describe", "SplitT"), {"SplitText"})
        self.assertEqual(self.bash_offers("queue", "--data", ""), set())

    @unittest.skipUnless(shutil.which("groff"), "groff is not installed")
    def test_the_manual_page_has_no_fault(self):
        done = run("groff", "-man", "-Tascii", "-ww", "-P-cbou", input=self.sluice("manual").stdout)
        self.assertEqual(done.stderr, "")
        self.assertIn("--log-level trace|debug|info|warn|error|off", done.stdout)

    @unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
    def test_zsh_completes_commands_options_and_choices(self):
        child, terminal = pty.fork()
        if child == 0:
            os.execvpe("zsh", ["zsh", "-f"], os.environ | {"TERM": "dumb"})
        self.addCleanup(os.waitpid, child, 0)
        self.addCleanup(os.close, terminal)

        def typing(keys, expected):
            os.write(terminal, keys.encode())
            seen = b""
            while expected.encode() not in seen:
                self.assertTrue(select.select([terminal], [], [], 60)[0], seen)
                seen += os.read(terminal, 4096)

        typing(f"fpath+=({prefix()}/share/zsh/site-functions); autoload compinit; compinit -uD; "
               "sluice() { echo \"<$*>\" }; echo $((6 * 7))ready\n", "42ready")
        typing("sluice ru\t--log-l\twa\t\n", "<run --log-level warn>")
        typing("sluice dead-l\trep\t--older\tx\n", "<dead-letters replay --older-than x>")
        typing("sluice descr\tSplitTe\t\n", "<describe SplitText>")


class Service(InstalledTest):
    @unittest.skipUnless(shutil.which("systemd-analyze"), "systemd is not installed")
    def test_the_unit_is_valid_and_its_user_can_be_made(self):
        unit = (prefix() / "lib/systemd/system/sluice.service").read_text()
        self.assertIn("\nUser=sluice\n", unit)
        # A mount that is late makes it exit with 2, perhaps many times.
        self.assertNotIn("RestartPreventExitStatus", unit)
        self.assertIn("\nStartLimitIntervalSec=0\n", unit)
        (self.root / "sluice.service").write_text(unit.replace("ExecStart=", f"ExecStart={prefix()}/bin/"))
        self.assertEqual(run("systemd-analyze", "verify", "--man=no", self.root / "sluice.service").stderr, "")

        (self.root / "etc").mkdir()
        done = run("systemd-sysusers", "--dry-run", f"--root={self.root}", prefix() / "lib/sysusers.d/sluice.conf")
        self.assertRegex(done.stderr, "Creating user '?sluice")
