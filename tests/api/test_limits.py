"""The real command on a machine with little disk, few descriptors or little address space, and beside other users."""

import fcntl
import gzip
import json
import os
import shutil
import subprocess
import unittest
import zipfile

from running import SLUICE, FlowTest, eventually

NOBODY = 65534
AS_NOBODY = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
OWN_PIDS = ("unshare", "--pid", "--fork", "--kill-child")

READ = {"type": "GetFile", "properties": {"Input Directory": "in"}}
UNZIP = {"type": "CompressContent", "properties": {"Mode": "decompress", "Compression Format": "gzip"}}
ENCODE = {"type": "EncodeContent"}
END = {"type": "UpdateAttribute", "terminate": ["success"]}
MEGABYTE = gzip.compress(b"sixteen letters\n" * 65536)


def chain(**processors):
    names = list(processors)
    return {"processors": processors,
            "connections": [{"from": one, "on": "success", "to": two} for one, two in zip(names, names[1:])]}


def limit(option, value):
    return ("prlimit", f"--{option}={value}")


def works(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


class Limits(FlowTest):
    def command(self, *words, under=(), data="data"):
        return subprocess.run([*under, SLUICE, *words, "--data", data], cwd=self.root,
                              capture_output=True, text=True, timeout=200)

    def once(self, flow, status=0, **how):
        """Returns how many flowfiles each processor has sent to `success`."""
        self.file.write_text(json.dumps(flow))
        done = self.command("run", "flow.json", "--once", "--json", **how)
        self.assertEqual(done.returncode, status, done.stderr + done.stdout)
        self.summary = json.loads(done.stdout)
        return {one["name"]: one["sent"]["success"]["count"] for one in self.summary["processors"]
                if "success" in one["sent"]}

    def add_input(self, files, content):
        for number in range(files):
            (self.root / "in" / f"{number}.gz").write_bytes(content)

    def mount(self, name, *command):
        (self.root / name).mkdir()
        if not works(*command, str(self.root / name)):
            self.skipTest(f"this user cannot run {command[0]}")
        self.addCleanup(subprocess.run, ["umount", "--lazy", self.root / name], check=True)


class SmallDisk(Limits):
    def setUp(self):
        super().setUp()
        self.mount("disk", "mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs")

    def test_a_flow_that_expands_its_input_finishes(self):
        self.add_input(30, MEGABYTE * 4)
        sent = self.once(chain(read=READ, unzip=UNZIP, encode=ENCODE, again=ENCODE, end=END), data="disk/data")
        self.assertEqual(sent["end"], 30)

    def test_a_source_leaves_room_for_its_input_to_grow(self):
        self.add_input(40, gzip.compress(os.urandom(1 << 20), 1) + MEGABYTE * 4)
        for keeps in (True, False):
            read = {"type": "GetFile", "properties": {"Input Directory": "in", "Batch Size": 100,
                                                      "Keep Source File": keeps}}
            self.assertEqual(self.once(chain(read=read, unzip=UNZIP, encode=ENCODE, end=END), data="disk/data")["end"],
                             40)

    def test_an_archive_whose_members_are_larger_than_the_disk_together_is_unpacked(self):
        with zipfile.ZipFile(self.root / "in" / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for number in range(40):
                archive.writestr(str(number), bytes(2 << 20))
        unpack = {"type": "UnpackContent", "terminate": ["original"], "properties": {"Packaging Format": "zip"}}
        sent = self.once(chain(read=READ, unpack=unpack, encode=ENCODE, end=END), data="disk/data")
        self.assertEqual(sent["end"], 40)

    def test_a_disabled_branch_does_not_hold_up_the_others_and_can_drain_later(self):
        route = {"type": "RouteOnAttribute", "properties": {"held": "${filename:startsWith('held')}"}}
        for unzips in (True, False):
            content = MEGABYTE if unzips else os.urandom(1 << 20)
            self.add_input(30, content)
            for number in range(6):
                (self.root / "in" / f"held{number}").write_bytes(content)
                os.utime(self.root / "in" / f"held{number}", (1, 1))
            flow = chain(read=READ, unzip=UNZIP if unzips else {"type": "UpdateAttribute"}, route=route)
            flow["processors"].update(end=END, held={**ENCODE, "terminate": ["success"], "disabled": True})
            flow["connections"] += [{"from": "route", "on": "unmatched", "to": "end"},
                                    {"from": "route", "on": "held", "to": "held"}]
            self.assertEqual(self.once(flow, status=1, data="disk/data")["end"], 30)
            flow["processors"]["held"]["disabled"] = False
            self.assertEqual(self.once(flow, data="disk/data")["held"], 6)

    def test_a_loop_that_waits_for_a_cache_entry_does_not_hold_up_its_writer(self):
        self.add_input(14, MEGABYTE)
        (self.root / "in" / "last").write_bytes(gzip.compress(b"x"))
        os.utime(self.root / "in" / "last", (2 ** 30, 2 ** 30))
        for path in (self.root / "in").glob("*.gz"):
            os.utime(path, (1, 1))
        key = {"Cache Entry Identifier": "key"}
        flow = chain(read=READ, unzip=UNZIP,
                     route={"type": "RouteOnAttribute", "properties": {"last": "${filename:equals('last')}"}})
        flow["processors"].update(put={"type": "PutDistributedMapCache", "terminate": ["success"], "properties": key},
                                  fetch={"type": "FetchDistributedMapCache", "terminate": ["success"],
                                         "properties": key})
        flow["connections"] += [{"from": "route", "on": "last", "to": "put"},
                                {"from": "route", "on": "unmatched", "to": "fetch"},
                                {"from": "fetch", "on": "not-found", "to": "fetch"}]
        self.assertEqual(self.once(flow, data="disk/data")["fetch"], 14)

    def test_the_output_may_be_on_the_same_disk(self):
        self.add_input(3, MEGABYTE * 6)
        write = {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "disk/out"}}
        self.assertEqual(self.once(chain(read=READ, unzip=UNZIP, write=write), data="disk/data")["write"], 3)

    def test_tasks_whose_outputs_fit_only_one_at_a_time_take_turns(self):
        self.add_input(4, MEGABYTE * 20)
        self.assertEqual(self.once(chain(read=READ, unzip={**UNZIP, "tasks": 4}, end=END), data="disk/data")["end"], 4)

    def test_an_output_that_can_never_fit_is_named_and_the_rest_go_on(self):
        (self.root / "in" / "large.gz").write_bytes(MEGABYTE * 50)
        os.utime(self.root / "in" / "large.gz", (1, 1))
        self.add_input(5, MEGABYTE)
        flow = chain(read=READ, unzip=UNZIP, end=END)
        self.assertEqual(self.once(flow, status=1, data="disk/data")["end"], 5)
        self.assertRegex(self.summary["troubles"][0], '"large.gz".*has no room for an output')

        self.start(flow, data="disk/data")
        eventually(lambda: "No space left on device" in self.send("GET", "/health").text)
        eventually(lambda: "large.gz" in self.sluice("status", "--data", "disk/data"))
        self.assertTrue(works("mount", "-o", "remount,size=80m", str(self.root / "disk")))
        eventually(lambda: self.send("GET", "/health").status == 200)

    def test_an_input_that_can_never_fit_is_named_and_the_rest_go_on(self):
        (self.root / "in" / "large").write_bytes(bytes(40 << 20))
        os.utime(self.root / "in" / "large", (1, 1))
        self.add_input(5, MEGABYTE)
        self.assertEqual(self.once(chain(read=READ, end=END), status=1, data="disk/data")["end"], 5)
        self.assertRegex(self.summary["troubles"][0], "large.*cannot fit 40 MB")
        self.assertEqual(os.listdir(self.root / "in"), ["large"])


class FewDescriptors(Limits):
    def test_many_content_files_are_not_all_open(self):
        self.add_input(300, os.urandom(300_000))
        self.once(chain(read=READ, end={**END, "disabled": True}), status=1, under=limit("nofile", 64))
        digest = {"type": "CryptographicHashContent", "terminate": ["success"]}
        self.assertEqual(self.once(chain(read=READ, end=digest), under=limit("nofile", 64))["end"], 300)

    def test_a_long_chain_of_writers_does_not_keep_a_file_each(self):
        self.add_input(3, b"x")
        step = {"type": "ReplaceText", "properties": {"Search Value": ".", "Replacement Value": "y"}}
        flow = chain(read=READ, **{f"step{number}": step for number in range(100)}, end=END)
        self.assertEqual(self.once(flow, under=limit("nofile", 64))["end"], 3)

    def test_more_files_are_tailed_than_may_be_open(self):
        self.add_input(300, b"line\n")
        tail = {"type": "TailFile", "properties": {"Tailing mode": "Multiple files", "Base directory": "in",
                                                   "File(s) to Tail": ".*"}}
        self.assertEqual(self.once(chain(tail=tail, end=END), under=limit("nofile", 128))["end"], 300)


class LittleAddressSpace(Limits):
    def test_a_flow_with_many_threads_runs_and_can_be_inspected(self):
        under = limit("as", 500_000 * 1024)
        if not works(*under, SLUICE, "--version"):
            self.skipTest("a sanitizer needs more than that")
        self.add_input(50, b"x")
        write = {"type": "PutFile", "tasks": 24, "terminate": ["success"], "properties": {"Directory": "out"}}
        flow = {**chain(read=READ, write=write), "settings": {"threads": 16}}
        self.assertEqual(self.once(flow, under=under)["write"], 50)
        self.assertEqual(self.command("status", under=under).returncode, 0)

    def test_the_map_is_small_without_a_limit_too(self):
        self.start(chain(read=READ, end=END))
        with open(f"/proc/{self.process.pid}/maps") as maps:
            start, end = next(line for line in maps if "data.mdb" in line).split()[0].split("-")
        self.assertLess(int(end, 16) - int(start, 16), 1 << 30)


class Neighbours(Limits):
    def test_the_lock_holds_across_two_mounts_of_a_share(self):
        (self.root / "share").mkdir()
        for name in ("one", "two"):
            self.mount(name, "bindfs", "--multithreaded", "--enable-lock-forwarding", str(self.root / "share"))
        self.start(chain(read=READ, end=END), data="one/data")
        second = self.command("run", "flow.json", "--once", data="two/data")
        self.assertEqual(second.returncode, 2)
        self.assertIn("is in use", second.stderr)

    def test_a_version_that_locks_only_the_directory_is_excluded_both_ways(self):
        self.start(chain(read=READ, end=END), data="data")
        directory = os.open(self.root / "data", os.O_RDONLY)
        self.addCleanup(os.close, directory)
        self.assertRaises(BlockingIOError, fcntl.flock, directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.stop()
        fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.assertIn("is in use", self.command("run", "flow.json", "--once").stderr)

    def test_commands_work_from_another_container_with_the_same_process_id(self):
        if not works(*OWN_PIDS, "true"):
            self.skipTest("this user cannot make a namespace")
        self.add_input(3, b"x")
        self.file.write_text(json.dumps(chain(read=READ, end={**END, "disabled": True})))
        engine = subprocess.Popen([*OWN_PIDS, SLUICE, "run", "flow.json", "--data", "data", "--no-listen"],
                                  cwd=self.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(engine.wait)
        self.addCleanup(engine.kill)
        eventually(lambda: not os.listdir(self.root / "in"))
        status = self.command("status", "--json", under=OWN_PIDS)
        self.assertEqual(status.returncode, 0, status.stderr)
        self.assertEqual(json.loads(status.stdout)["queued"]["count"], 3)
        self.assertEqual(self.command("backup", "copy", under=OWN_PIDS).returncode, 0)
        self.assertEqual(self.command("queue", "no such", under=OWN_PIDS).returncode, 2)

    @unittest.skipUnless(os.geteuid() == 0, "it takes root")
    def test_all_that_root_writes_in_a_data_directory_is_its_owners(self):
        failing = {"type": "UpdateAttribute", "terminate": ["success"], "properties": {"x": "${literal(1):divide(0)}"}}
        flow = chain(read=READ, encode=ENCODE, end=failing)
        (self.root / "data").mkdir()
        os.chown(self.root / "data", NOBODY, NOBODY)

        self.add_input(2, os.urandom(300_000))
        self.once(flow, status=1)
        self.add_input(1, os.urandom(300_000))
        self.start(chain(read=READ, encode={**ENCODE, "disabled": True}, end=failing), data="data")
        eventually(lambda: not os.listdir(self.root / "in"))
        self.stop()
        for name in ("metadata/lock.mdb", "sluice.lock"):
            (self.root / "data" / name).unlink()
        for words in (("status",), ("dead-letters", "replay", "--all"), ("user", "add", "ann"), ("backup", "copy")):
            done = self.command(*words)
            self.assertEqual(done.returncode, 0, done.stderr)

        for top in (self.root / "data", self.root / "copy"):
            self.assertEqual([str(path) for path in (top, *top.rglob("*")) if path.stat().st_uid != NOBODY], [])
        self.root.chmod(0o755)
        os.chown(self.root / "in", NOBODY, NOBODY)
        if works(*AS_NOBODY, SLUICE, "--version"):
            sent = self.once(chain(read=READ, encode=ENCODE, end=END), data="copy", under=AS_NOBODY)
            self.assertEqual(sent["end"], 3)
