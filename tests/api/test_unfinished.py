"""A disabled processor that cannot run as it is written loses nothing."""

from running import FlowTest, eventually

READ = {"type": "GetFile", "properties": {"Input Directory": "in"}}
WRITE = {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}


def through(middle, relationship):
    return {"processors": {"read": READ, "middle": middle, "write": WRITE},
            "connections": [{"from": "read", "on": "success", "to": "middle"},
                            {"from": "middle", "on": relationship, "to": "write"}]}


class Unfinished(FlowTest):
    def restart(self, flow):
        self.stop()
        self.start(flow)

    def test_started_by_hand_it_takes_nothing_and_says_why(self):
        split = {"type": "SplitText", "properties": {"Line Split Count": 1}}
        self.start(through(split | {"disabled": True}, "splits"))
        self.drop("a", "text")
        self.ask("start", processor="middle")
        eventually(lambda: '"original" leads nowhere' in " ".join(self.ask("getHealth").json["reasons"]))
        self.assertEqual(self.written(), {})
        self.restart(through(split | {"terminate": ["original"]}, "splits"))
        eventually(lambda: self.written() == {"a": "text"})

    def test_what_lay_in_its_bins_outlasts_it(self):
        merge = {"type": "MergeContent", "terminate": ["original"], "properties": {"Minimum Number of Entries": 2}}
        self.start(through(merge, "merged"))
        self.drop("a", "one")
        eventually(lambda: "parked:middle" in self.sluice("status", status=None))
        self.restart(through(merge | {"disabled": True, "properties": {"Minimum Number of Entries": "two"}}, "merged"))
        self.restart(through(merge, "merged"))
        self.drop("b", "two")
        eventually(lambda: list(self.written().values()) == ["onetwo"])
