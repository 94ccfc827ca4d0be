"""NARs that the test builds: the example's, a vendor's, and some that cannot work."""

import io
import json
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

from running import PROJECT, SLUICE, FlowTest, eventually

EXAMPLE = PROJECT / "examples" / "nar"
NIFI_JARS = Path(SLUICE).parent / "sluice-modules" / "script" / "jvm" / "lib"
PROCESSORS = "META-INF/services/org.apache.nifi.processor.Processor"
SERVICES = "META-INF/services/org.apache.nifi.controller.ControllerService"
ROUTER = "com.example.vendor.RouteOnAttribute"
POOL = "org.apache.nifi.dbcp.DBCPConnectionPool"


def jdk():
    homes = [Path(os.environ.get("JAVA_HOME", "/")), *sorted(Path("/usr/lib/jvm").iterdir())]
    return next(home for home in homes if (home / "bin" / "javac").exists() and (home / "release").exists()
                and int(re.search(r'JAVA_VERSION="(\d+)', (home / "release").read_text())[1]) >= 21)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def nar(name, files, nifi="2.3.0", beside=None):
    manifest = (f"Nar-Group: com.example\nNar-Id: {name}\nNar-Version: 1\nNar-Dependency-Group: org.apache.nifi\n"
                f"Nar-Dependency-Id: nifi-standard-services-api-nar\nNar-Dependency-Version: {nifi}\n")
    return zipped({"META-INF/MANIFEST.MF": manifest, f"NAR-INF/bundled-dependencies/{name}.jar": zipped(files),
                   **(beside or {})})


def exported(identifier, class_name, properties, **more):
    return {"identifier": identifier, "name": identifier, "type": class_name, "properties": properties, **more}


class Nars(FlowTest):
    @classmethod
    def setUpClass(cls):
        built = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.enterClassContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(built / "cache"), JAVA_HOME=str(jdk())))
        cls.nars, cls.classes = built / "nars", built / "classes"
        subprocess.run([EXAMPLE / "make-nars", cls.nars, NIFI_JARS], check=True)
        subprocess.run([jdk() / "bin" / "javac", "--release", "21", "-proc:none", "-cp", f"{NIFI_JARS}/*",
                        "-d", cls.classes, *Path(__file__).with_name("nar_sources").iterdir()], check=True)
        # The lists are as an editor on Windows saves them.
        files = {PROCESSORS: f"\ufeff{ROUTER}\r\n", SERVICES: f"# A pool\r\n{POOL}\r\n", **cls.compiled(ROUTER, POOL)}
        (cls.nars / "vendor.nar").write_bytes(nar("vendor", files))

    @classmethod
    def compiled(cls, *names):
        paths = [name.replace(".", "/") + ".class" for name in names]
        return {path: (cls.classes / path).read_bytes() for path in paths}

    def write(self, name, document):
        (self.root / name).write_text(json.dumps(document))
        return name

    def test_the_example_passes_its_flow_test(self):
        self.assertIn("1 passed, 0 failed", self.sluice("test", EXAMPLE / "flow.test.json", "--nar", self.nars))

    def test_the_example_keeps_its_state_through_a_kill_and_the_api_knows_the_types_and_masks_their_secrets(self):
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.root)))
        flow = json.loads((EXAMPLE / "flow.json").read_text())
        flow["settings"] = {"workers": {"nars": [str(self.nars)]}}
        flow["processors"]["write"]["properties"]["Directory"] = "out/${greeting.number}"
        flow["processors"]["route"] = {"type": ROUTER, "disabled": True, "properties": {"Phrase": "open, o sesame"}}
        self.start(flow)
        self.drop("ana", "")
        eventually((self.root / "out/1/ana").exists, 120)
        types = {it["type"]: it for it in self.get("getCatalog")}
        self.assertEqual((types["Greet"]["full_name"], types["RouteOnAttribute"]["full_name"], types[ROUTER]["type"]),
                         ("com.example.greeting.Greet", None, ROUTER))
        self.assertNotIn("sesame", self.ask("getFlow").text)

        self.process.kill()
        self.process.wait()
        eventually(lambda: not list(self.root.glob("sluice-worker-*")))
        self.assertEqual([path for path in self.root.iterdir() if path.name.startswith("nar")], [])
        self.start(None)
        self.drop("bo", "")
        eventually((self.root / "out/2/bo").exists, 120)

    def test_a_reload_takes_a_nar_that_has_changed(self):
        nars = shutil.copytree(self.nars, self.root / "nars")
        self.start((EXAMPLE / "flow.json").read_text(), "--nar", "nars")
        self.drop("ana", "")
        self.assertEqual(eventually(lambda: self.written().get("ana"), 120), "Hola, ANA")

        files = unzipped((nars / "greeting.nar").read_bytes())
        jar = "META-INF/bundled-dependencies/greeting.jar"
        files[jar] = zipped({name: code.replace(b"Hola", b"Olaa") for name, code in unzipped(files[jar]).items()})
        (nars / "greeting.nar").write_bytes(zipped(files))
        self.get("reloadFlow")
        self.drop("bo", "")
        self.assertEqual(eventually(lambda: self.written().get("bo"), 120), "Olaa, BO")

    def test_a_description_is_made_when_needed_and_kept_until_a_file_changes(self):
        nars = shutil.copytree(self.nars, self.root / "nars")
        self.enterContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(self.root / "cache")))
        self.sluice("validate", PROJECT / "examples" / "wait-notify.json", "--nar", nars)
        self.assertFalse((self.root / "cache").exists())
        manual = self.sluice("describe", "Greet", "--nar", nars)
        for part in "Replaces the content with a greeting.", "Greeting Service", "greeting.number", "one task":
            self.assertIn(part, manual)
        kept, = (self.root / "cache").glob("sluice/types/*")
        kept.write_text(kept.read_text().replace("Whom to greet", "From the cache"))
        self.assertIn("From the cache", self.sluice("describe", "com.example.greeting.Greet", "--nar", nars))
        (nars / "greeting-api.nar").unlink()
        self.assertIn("depends on the NAR greeting-api 1.0, which was not given: add it with --nar",
                      self.sluice("describe", "Greet", "--nar", nars, status=2))

    def test_files_that_cannot_work_are_explained_and_the_others_are_used(self):
        self.enterContext(mock.patch.dict(os.environ, TMPDIR=str(self.root)))
        outdated = "com.example.outdated.Outdated"
        files = {
            "old.nar": nar("old", {PROCESSORS: outdated, **self.compiled(outdated)}, nifi="1.21.0"),
            "cut.nar": (self.nars / "vendor.nar").read_bytes()[:500],
            "cut.jar": b"PK",
            "bare.nar": zipped({"a": ""}),
            "outside.nar": nar("outside", {}, beside={f"../../../../../..{self.root}/escaped": ""}),
            "large.nar": nar("large", {}, beside={"zeros": bytes(20 << 20)}),
            "task.nar": nar("task", {"META-INF/services/org.apache.nifi.reporting.ReportingTask": "a.Report"}),
            "empty.nar": nar("empty", {PROCESSORS: "a.Absent"}),
        }
        (self.root / "bad").mkdir()
        for name, content in files.items():
            (self.root / "bad" / name).write_bytes(content)
        done = subprocess.run([SLUICE, "list", "--nar", self.root / "bad", "--nar", self.nars], capture_output=True,
                              text=True, timeout=120, check=True)
        self.assertRegex(done.stdout, r"(?m)^Greet ")
        for message in (r"Outdated is left out: .*built for NiFi 1\.21\.0, and does not link with NiFi 2",
                        r"cut\.nar is not a NAR that can be read", r"cut\.jar is not a jar that can be read",
                        r"bare\.nar .*its manifest has no Nar-Id", r"outside\.nar: its entry .* lies outside",
                        r"large\.nar: it unpacks to more than 16 MB", r"a\.Report is left out: .*no reporting tasks",
                        r"a\.Absent is left out: it cannot be loaded from .*empty\.nar"):
            self.assertRegex(done.stderr, message)
        self.assertFalse((self.root / "escaped").exists())
        self.assertIn("cannot load types from", self.sluice("list", "--nar", "absent", status=2))

    def test_validate_gives_the_components_own_findings_and_no_secret(self):
        flow = {"services": {"db": {"type": "DBCPConnectionPool", "properties": {
                             "Database Connection URL": "jdbc:sqlite:a.db"}},
                             "hello": {"type": "StandardGreetingService", "properties": {"Language": "Latin"}},
                             "hola": {"type": "StandardGreetingService"}},
                "processors": {"short": {"type": ROUTER, "properties": {"Phrase": "sesame"}},
                               "pooled": {"type": ROUTER, "properties": {"Pool": "db"}},
                               "blank": {"type": "Greet", "properties": {"greeting-service": "hola", "name": " "}},
                               "alone": {"type": "Greet"}}}
        messages = self.sluice("validate", self.write("flow.json", flow), "--nar", self.nars, status=None)
        for message in (r'"short", property "Phrase": .*too short',
                        rf'"Pool": .*takes a Java service, of the type {POOL}',
                        r'"Language": "Latin" is not an allowed value', r'"blank", property "Person": ',
                        r'"Greeting Service": it is required'):
            self.assertRegex(messages, message)
        self.assertNotIn("sesame", messages)

    def test_an_import_names_the_option_and_with_it_gives_a_flow_that_runs(self):
        links = [{"source": {"id": "make"}, "destination": {"id": "p"}, "selectedRelationships": ["success"]},
                 {"source": {"id": "p"}, "destination": {"id": "sql"}, "selectedRelationships": ["left"]}]
        standard = "org.apache.nifi.processors.standard."
        export = self.write("export.json", {"flowContents": {"connections": links, "processors": [
            exported("make", standard + "GenerateFlowFile", {}),
            exported("p", ROUTER, {"pool": "db", "left": "1", "right": "2"}, autoTerminatedRelationships=["right"]),
            exported("script", "ExecuteGroovyScript", {"Script Body": "1", "SQL.db": "db"}, scheduledState="DISABLED",
                     autoTerminatedRelationships=["success", "failure"]),
            exported("sql", standard + "PutSQL", {"JDBC Connection Pool": "db"}, scheduledState="DISABLED",
                     autoTerminatedRelationships=["success", "failure", "retry"])],
            "controllerServices": [exported("db", POOL, {"Database Connection URL": "jdbc:sqlite:a.db"})]}})
        self.assertRegex(self.sluice("import", export, status=1), rf"{ROUTER}.*give --nar PATH")

        messages = self.sluice("import", export, "-o", "flow.json", "--nar", self.nars, status=None)
        self.assertNotIn("error", messages)
        self.assertIn('if NiFi has one for "Phrase", set it', messages)
        flow = json.loads(self.file.read_text())
        pools = [flow["services"][flow["processors"][name]["properties"][key]]["type"]
                 for name, key in (("p", "Pool"), ("script", "SQL.db"), ("sql", "JDBC Connection Pool"))]
        self.assertEqual(pools, [POOL, POOL, "DBCPConnectionPool"])
        test = {"name": "routes", "flow": "flow.json", "expect": {"p.right": [{"content": "a"}]},
                "inputs": [{"to": "p", "content": "a", "attributes": {"route": "right"}}]}
        self.assertIn("1 passed", self.sluice("test", self.write("test.json", {"tests": [test]}), "--nar", self.nars))
