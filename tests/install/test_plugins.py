import json
import signal
import subprocess
import time
import urllib.parse
import urllib.request

from installed import InstalledTest, built, example, prefix


class Plugins(InstalledTest):
    def setUp(self):
        super().setUp()
        self.plugin = built("plugin") / "check_luhn.so"
        self.flow = example("plugin") / "flow.json"
        (self.root / "in").mkdir()

    def with_plugin(self, *arguments, code=0):
        return self.sluice(arguments[0], "--plugin", self.plugin, *arguments[1:], code=code).stdout

    def altered(self, old, new):
        """A copy of the plugin with one word exchanged, under a bare name in the working directory."""
        original = self.plugin.read_bytes()
        self.assertIn(old, original)
        (self.root / "altered.so").write_bytes(original.replace(old, new.ljust(len(old), b"\0")))
        return "altered.so"

    def eventually(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def test_every_command_that_knows_types_knows_the_plugins(self):
        self.assertIn('unknown type "CheckLuhn"', self.sluice("validate", self.flow, code=2).stderr)
        self.assertIn("is valid", self.with_plugin("validate", self.flow))
        self.assertIn("Luhn check digit", self.with_plugin("list"))
        self.assertIn("The digits to check.", self.with_plugin("describe", "CheckLuhn"))
        self.assertIn('"CheckLuhn"', self.with_plugin("schema"))
        self.assertIn("CheckLuhn", self.with_plugin("graph", self.flow))
        self.assertEqual(self.with_plugin("test", example("plugin") / "flow.test.json"), "1 passed, 0 failed\n")

    def test_an_import_finds_the_plugins_type(self):
        (self.root / "nifi.json").write_text(json.dumps({"flowContents": {"name": "cards", "processors": [{
            "identifier": "1", "name": "check", "type": "org.apache.nifi.processors.cards.CheckLuhn",
            "properties": {"Number": "${card}"},
            "autoTerminatedRelationships": ["valid", "invalid", "failure"]}]}}))
        self.sluice("import", "nifi.json", code=1)
        imported = json.loads(self.with_plugin("import", "nifi.json"))
        self.assertEqual(imported["processors"]["check"]["properties"], {"Number": "${card}"})

    def test_a_running_flow_reloads_with_it_and_the_page_has_it(self):
        flow = self.root / "flow.json"
        flow.write_text(self.flow.read_text())
        running = self.enterContext(subprocess.Popen(
            [prefix() / "bin/sluice", "run", flow, "--plugin", self.plugin, "--listen", "127.0.0.1:0"],
            cwd=self.root, stdout=subprocess.DEVNULL, stderr=self.enterContext(open(self.root / "log", "w"))))
        self.addCleanup(running.terminate)
        (self.root / "in/18").touch()
        self.eventually((self.root / "out/18").exists)

        token = json.loads(self.sluice("user", "add", "tester", "--json").stdout)["token"]
        address = urllib.parse.urlsplit(self.sluice("open").stdout.split()[-1]).netloc
        request = urllib.request.Request(f"http://{address}/api/catalog", headers={"Authorization": f"Bearer {token}"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            self.assertIn("CheckLuhn", [manual["type"] for manual in json.load(answer)])

        flow.write_text(self.flow.read_text().replace("${filename}", "${filename:append('8')}"))
        running.send_signal(signal.SIGHUP)
        self.eventually(lambda: "restarted" in (self.root / "log").read_text())
        (self.root / "in/1").touch()
        self.eventually((self.root / "out/1").exists)

    def test_several_plugins_load_together(self):
        listed = self.with_plugin("list", "--plugin", self.altered(b"CheckLuhn\0", b"CheckMore"))
        self.assertRegex(listed, r"CheckLuhn .*\nCheckMore ")

    def test_what_is_no_fitting_plugin_is_refused_with_the_reason(self):
        def refusal(plugin):
            message = self.sluice("run", self.flow, "--once", "--plugin", plugin, code=2).stderr
            self.assertIn("cannot load the plugin", message)
            return message

        version = self.sluice("--version").stdout.split()[1]
        self.assertIn(f'built for Sluice "0.0.1", and this is {version}',
                      refusal(self.altered(f"{version}\0".encode(), b"0.0.1")))
        self.assertIn("No such file", refusal("missing.so"))
        self.assertIn("not a shared object", refusal(self.flow))
        self.assertIn("needs SLUICE_PLUGIN", refusal(next(prefix().rglob("libsluice.so"))))
        self.assertIn("does not export the symbol sluice_plugin",
                      refusal(self.altered(b"sluice_plugin\0", b"sluice_plugix")))
        self.assertIn("undefined symbol", refusal(self.altered(b"6sluice7Catalog3add", b"6sluice7Catalog3adz")))
        self.assertIn("already a type named SplitText", refusal(self.altered(b"CheckLuhn\0", b"SplitText")))
        (self.root / "short.so").write_bytes(self.plugin.read_bytes()[:5000])
        self.assertIn("cut short", refusal("short.so"))
        self.assertFalse((self.root / "sluice-data").exists())
