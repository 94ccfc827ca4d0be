"""Symbolic links that lead out of a directory, and directories that are unmounted or replaced."""

import shutil

from file_flows import FileFlowTest, eventually, fetcher, processor, reader

FOLLOW = {"Follow Symbolic Links": True}
TAIL_ALL = {"Tailing mode": "Multiple files", "Base directory": "in", "File(s) to Tail": ".*", "Recursive lookup": True}


def attributes(**values):
    return processor("GenerateFlowFile", {"Custom Text": "x", **values})


class Links(FileFlowTest):
    def setUp(self):
        super().setUp()
        self.write("inner/secret", b"secret\n")
        self.write("in/sub/own", b"own\n")
        (self.root / "in" / "directory").symlink_to("../inner")
        (self.root / "in" / "sub" / "file").symlink_to("../../inner/secret")

    def test_sources_stay_inside(self):
        for chain in ([processor("TailFile", TAIL_ALL)], [reader("ListFile"), fetcher()], [reader("GetFile")]):
            self.flow(*chain)
            self.assertEqual(self.once().count("set Follow Symbolic Links"), 2)
            self.assertEqual((self.taken(), self.names("inner")), ([b"own\n"], ["secret"]))

    def test_they_leave_if_told_to(self):
        for chain in ([reader("ListFile", **FOLLOW), fetcher(FOLLOW)], [reader("GetFile", **FOLLOW)]):
            self.flow(*chain)
            self.once()
            self.assertEqual(set(self.taken()), {b"own\n", b"secret\n"})

    def test_links_in_the_stated_path_and_within_the_directory_are_followed(self):
        (self.root / "alias").symlink_to("in")
        self.write("in/.target", b"target")
        (self.root / "in" / "sub" / "up").symlink_to("../.target")
        self.flow(reader("ListFile", Input_Directory="alias"), fetcher())
        self.once()
        self.assertCountEqual(self.taken(), [b"own\n", b"target"])

    def test_tailfile_follows_the_link_that_the_flow_names_but_no_rotated_one(self):
        (self.root / "in" / "app.log").symlink_to("sub/file")
        self.write("other", b"other\n")
        (self.root / "in" / "app.log.1").symlink_to("../other")
        self.flow(processor("TailFile", {"File(s) to Tail": "in/app.log", "Rolling Filename Pattern": "app.log.*",
                                         "Initial Start Position": "Beginning of Time"}))
        self.assertIn("app.log.1 leads out", self.once())
        self.assertEqual(self.taken(), [b"secret\n"])

    def test_no_attribute_leads_fetchfile_out(self):
        for path, values in (("in/${f}", {"f": "directory/secret"}), ("in/${f}", {"f": "sub/file"}),
                             ("${f}", {"f": "in/sub/file"}),
                             ("${absolute.path}/${filename}",
                              {"absolute.path": f"{self.root}/in/directory/", "path": "directory/",
                               "filename": "secret"})):
            self.flow(attributes(**values), fetcher({"File to Fetch": path, "Completion Strategy": "Delete File"}))
            self.assertIn("by a symbolic link", self.once(1))
            self.assertEqual((self.taken(), self.names("inner")), ([], ["secret"]))

    def test_no_attribute_leads_a_written_or_moved_file_out(self):
        put = {"Directory": "in/${d}"}
        move = {"File to Fetch": "in/sub/own", "Completion Strategy": "Move File",
                "Move Destination Directory": "in/${d}"}
        for last in (processor("PutFile", put, ["success"]),
                     processor("FetchFile", move, ["success", "not.found", "permission.denied"])):
            self.flow(attributes(d="directory/new"), last, write=False)
            self.assertIn("by a symbolic link", self.once(1))
            self.assertEqual(self.names("inner"), ["secret"])
        shutil.rmtree(self.root / "sluice-data")
        self.flow(attributes(d="directory/new"), processor("PutFile", {**put, **FOLLOW}, ["success"]), write=False)
        self.once()
        self.assertEqual(self.names("inner"), ["new", "secret"])


class Shares(FileFlowTest):
    SOURCES = ([reader("ListFile"), fetcher()], [reader("GetFile")], [processor("TailFile", TAIL_ALL)],
               [processor("TailFile", {"File(s) to Tail": "in/a"})])

    def each_source(self):
        for chain in self.SOURCES:
            for name in ("share", "sluice-data"):
                shutil.rmtree(self.root / name, ignore_errors=True)
            self.flow(*chain)
            self.write("share/a", b"a\n")
            yield

    def test_an_unmounted_share_is_an_outage_and_nothing_comes_twice(self):
        self.write("in/NOT-MOUNTED", b"stray\n")
        for _ in self.each_source():
            self.mount("share", "in")
            self.once()
            self.unmount("in")
            self.assertIn("in is not mounted", self.once(1))
            self.mount("share", "in")
            self.once()
            self.unmount("in")
            self.assertEqual(self.taken(), [b"a\n"])

    def test_the_same_goes_for_a_directory_that_is_swapped_for_an_empty_one(self):
        for _ in self.each_source():
            (self.root / "share").replace(self.root / "in")
            self.once()
            (self.root / "in").rename(self.root / "share")
            (self.root / "in").mkdir()
            self.assertIn("is not the directory that it was", self.once(1))
            (self.root / "share").replace(self.root / "in")
            self.once()
            self.assertEqual(self.taken(), [b"a\n"])
            (self.root / "in" / "a").unlink(missing_ok=True)

    def test_the_message_names_the_way_to_go_on_without_the_share(self):
        self.flow(reader("GetFile", File_Filter=".*", Ignore_Hidden_Files=False))
        self.mount(None, "in")
        self.once()
        self.unmount("in")
        self.write("in/a", b"a")
        self.assertIn("in/.sluice-accept", self.once(1))
        self.write("in/.sluice-accept", b"")
        self.once()
        self.assertEqual(self.taken(), [b"a"])

    def test_a_replacement_with_input_is_taken_and_the_old_one_may_come_back(self):
        self.flow(reader("ListFile"), fetcher())
        self.write("in/old", b"old")
        self.once()
        (self.root / "in").rename(self.root / "away")
        self.write("in/new", b"new")
        self.once()
        shutil.rmtree(self.root / "in")
        (self.root / "away").rename(self.root / "in")
        self.once()
        self.assertEqual(self.taken(), [b"old", b"new"])

    def test_getfile_goes_on_with_a_directory_that_is_deleted_and_made_again(self):
        self.flow(reader("GetFile"))
        self.write("in/a", b"a")
        self.once()
        (self.root / "in").rmdir()
        (self.root / "in").mkdir()
        self.assertEqual((self.once(), self.taken()), ("", [b"a"]))

    def test_a_share_below_the_directory_holds_up_no_other_file(self):
        self.mount(None, "share")
        self.write("share/a", b"a")
        self.flow(reader("ListFile"), fetcher())
        self.mount("share", "in/sub")
        self.once()
        self.unmount("in/sub")
        self.write("in/b", b"b")
        self.assertIn("in/sub is not mounted", self.once(1))
        self.mount("share", "in/sub")
        self.once()
        self.assertEqual(self.taken(), [b"a", b"b"])

    def test_putfile_waits_for_its_share(self):
        self.mount("share", "out")
        self.flow(reader("GetFile"), processor("PutFile", {"Directory": "out/${path}"}, ["success"]), write=False)
        self.write("in/a", b"a")
        self.start()
        eventually(lambda: self.names("share") == ["a"])
        self.unmount("out")
        self.write("in/sub/b", b"b")
        eventually(lambda: "out is not mounted" in self.status())
        self.assertEqual(self.names("out"), [])
        self.mount("share", "out")
        eventually((self.root / "share" / "sub" / "b").exists)

    def test_putfile_and_fetchfile_miss_their_share_after_a_restart(self):
        self.write("share/a", b"a")
        fetch = processor("FetchFile", {"File to Fetch": "files/${filename}"},
                          ["success", "not.found", "permission.denied"])
        for last in (fetch, processor("PutFile", {"Directory": "files"}, ["success"])):
            shutil.rmtree(self.root / "sluice-data", ignore_errors=True)
            self.flow(reader("GetFile"), last, write=False)
            self.mount("share", "files")
            self.write("in/a", b"a")
            self.once()
            self.unmount("files")
            self.write("in/b", b"b")
            self.assertIn("files is not mounted", self.once(1))
            self.assertEqual(self.names("files"), [])
        accepted = self.write("files/.sluice-accept", b"")
        self.once()
        accepted.unlink()
        self.write("in/c", b"c")
        self.once()
        self.assertEqual(self.names("files"), ["b", "c"])

    def test_a_share_in_fstab_is_awaited_before_it_was_ever_seen(self):
        self.mount("share", "probe")
        (self.root / "out").mkdir()
        self.write("fstab", f"server:/data {self.root.resolve()}/out nfs defaults 0 0\n".encode())
        self.user = ["unshare", "--mount", "sh", "-c", 'mount --bind fstab /etc/fstab && exec "$@"', "sh"]
        self.flow(attributes())
        self.assertIn("out is not mounted", self.once(1))
        self.assertEqual(self.names("out"), [])

    def test_libmount_fstab_names_the_table_and_a_noauto_share_is_not_awaited(self):
        (self.root / "out").mkdir()
        self.user = ["env", "LIBMOUNT_FSTAB=fstab"]
        self.flow(attributes())
        line = f"server:/data {self.root.resolve()}/out/ nfs %s 0 0\n"
        (self.root / "fstab").write_text(line % "defaults")
        self.assertIn("out is not mounted", self.once(1))
        self.assertEqual(self.names("out"), [])
        (self.root / "fstab").write_text(line % "noauto")
        self.once()
        self.assertNotEqual(self.names("out"), [])

    def test_fetchfile_does_not_take_an_unmounted_file_for_a_missing_one(self):
        self.write("share/a", b"a")
        self.write("share/b", b"b")
        self.mount("share", "files")
        self.flow(reader("GetFile"), fetcher({"File to Fetch": "files/${filename}"}))
        self.write("in/a", b"")
        self.start()
        eventually(self.written)
        self.unmount("files")
        self.write("in/b", b"")
        eventually(lambda: "files is not mounted" in self.status())
        self.mount("share", "files")
        eventually(lambda: self.written() == [b"a", b"b"])
