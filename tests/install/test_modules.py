import json

from installed import BUILD, InstalledTest, PROJECT, build_of, built, example, prefix, run


class InstalledModules(InstalledTest):
    def setUp(self):
        super().setUp()
        run("cmake", "--install", built("plugin"), "--prefix", prefix())
        manifest = next(prefix().rglob("sluice-modules/check_luhn.module.json"))
        for file in manifest.parent.glob("*"):
            if (built("plugin") / file.name).exists():
                self.addCleanup(file.unlink)

    def test_the_command_finds_the_example_with_no_option(self):
        self.assertIn("The digits to check.", self.sluice("describe", "CheckLuhn").stdout)
        self.assertEqual(self.sluice("test", example("plugin") / "flow.test.json").stdout, "1 passed, 0 failed\n")

    def test_an_application_finds_it_beside_the_library(self):
        (self.root / "in").mkdir()
        (self.root / "in/18").touch()
        run(build_of(PROJECT / "tests/install/finding") / "run_once", example("plugin") / "flow.json", cwd=self.root)
        self.assertTrue((self.root / "out/18").exists())


class InstalledWorkers(InstalledTest):
    def test_the_command_finds_the_python_worker(self):
        self.assertEqual(self.sluice("test", example("python-function.test.json")).stdout, "2 passed, 0 failed\n")

    def test_the_command_finds_the_jvm_worker(self):
        if not any(BUILD.rglob("sluice-worker.jar")):
            self.skipTest("the JVM worker is not built")
        (self.root / "flow.json").write_text(json.dumps({"processors": {"p": {
            "type": "ExecuteScript", "terminate": ["success", "failure"], "properties": {"Script Body": "\ndef ("}}}}))
        self.assertIn("line 2", self.sluice("validate", "flow.json", code=2).stderr)
