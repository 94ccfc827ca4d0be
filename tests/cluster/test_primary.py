"""Processors that run on the primary alone, through changes of primary."""

import signal

from loopback.job import deliver
from loopback.system import reserve_port

from clustered import QUICK, ClusterTest, chain, names, reader, renamer, repeating, writer, written


def on_primary(kind, **properties):
    return {"type": kind, "primary_only": True, "every": "50 ms", "properties": properties}


class Primary(ClusterTest):
    def lister(self):
        return on_primary("ListFile", **{"Input Directory": str(self.inbox)})

    def test_a_source_feeds_a_listener_on_every_node_through_a_change_of_primary(self):
        ports = {name: reserve_port(self.owner) for name in "abc"}
        flow = {
            "settings": QUICK, "parameters": {"port": 0},
            "processors": {
                "list": self.lister(), "fetch": {"type": "FetchFile", "terminate": ["not.found", "permission.denied"]},
                "deal": {"type": "DistributeLoad", "properties": {"Number of Relationships": 3}},
                "listen": {"type": "ListenHTTP", "properties": {"Listening Port": "#{port}"}}, "write": writer()},
            "connections": [*chain("list", "fetch", "deal"), *chain("listen", "write")]}
        for number, (name, port) in enumerate(ports.items(), 1):
            flow["processors"][name] = {
                "type": "InvokeHTTP", "penalty": "50 ms", "terminate": ["Original", "Response"], "properties": {
                    "HTTP Method": "POST", "HTTP URL": f"http://127.0.0.1:{port}/contentListener",
                    "filename": "${filename}"}}
            flow["connections"] += [{"from": "deal", "on": str(number), "to": name},
                                    {"from": name, "on": ["Retry", "No Retry", "Failure"], "to": "deal"}]
        first, *others = nodes = self.start(flow, lambda name: ("--param", f"port={ports[name]}"))

        def arrived(*where):
            return {(it.name, it.read_text()) for node in where for it in written(node.directory / "out")}

        def send(word):
            files = {(f"{word}-{number}", f"{word} text {number}") for number in range(30)}
            for name, text in files:
                deliver(self.inbox / name, text)
            return files

        before = send("before")
        self.wait_for("the first files", lambda: before <= arrived(*nodes))
        self.assertTrue(all(arrived(it) for it in nodes))
        during = send("during")
        self.wait_for("some of the next", lambda: during & arrived(*nodes))
        first.kill()
        self.await_absence(first)
        after = send("after")
        self.wait_for("the last, without it", lambda: after <= arrived(*others))
        self.assertTrue(all(after & arrived(it) for it in others))
        self.cluster.start(first)
        self.wait_for("all", lambda: during <= arrived(*nodes))
        self.stop_and_check()
        self.assertEqual(arrived(*nodes), before | during | after)

    def test_a_monitor_of_the_cluster_sees_the_traffic_of_all_nodes(self):
        monitor = {"type": "MonitorActivity", "terminate": ["inactive", "activity.restored"],
                   "properties": {"Monitoring Scope": "cluster"}}
        primary, *others = self.start({
            "settings": QUICK, "processors": {"read": reader("in"), "monitor": monitor, "write": writer()},
            "connections": chain("read", "monitor", "write")})
        for node in others:
            self.drop_lines(node, [node.name])
        self.await_lines(2, primary)
        self.stop_and_check()

    def test_listing_and_tailing_neither_repeat_nor_lose_through_changes_of_primary(self):
        log, tailed, sent = self.root / "tailed.log", self.root / "tailed", []
        log.touch()
        self.start({
            "settings": QUICK,
            "processors": {"list": self.lister(), "name": renamer("${filename}"), "write": writer(self.outbox),
                           "tail": on_primary("TailFile", **{"File(s) to Tail": str(log)}),
                           "name-lines": renamer("lines"), "write-lines": writer(tailed)},
            "connections": [*chain("list", "name", "write"), *chain("tail", "name-lines", "write-lines")]})

        def produce():
            name = f"{len(sent):06}"
            deliver(self.inbox / name, "")
            with log.open("a") as file:
                print(name, file=file)
            sent.append(name)

        def tailed_lines():
            return sorted(line for it in written(tailed) for line in it.read_text().split())

        def await_progress():
            name = f"{len(sent):06}"
            self.wait_for("new output of both", lambda: name in names(self.outbox) and name in tailed_lines())

        with repeating(produce):
            for ending in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM, signal.SIGKILL):
                await_progress()
                primary = self.primary()
                primary.signal(ending)
                if ending != signal.SIGSTOP:
                    primary.wait()
                self.await_absence(primary)
                await_progress()
                if ending == signal.SIGSTOP:
                    primary.signal(signal.SIGCONT)
                else:
                    primary.start()
                self.cluster.await_whole()
        self.wait_for("all", lambda: set(sent) <= set(names(self.outbox)) & set(tailed_lines()))
        self.stop_and_check()
        self.assertEqual(names(self.outbox), sent)
        self.assertEqual(tailed_lines(), sent)

    def test_a_primary_that_loses_zookeeper_stops_before_the_next_starts(self):
        self.use_proxies()
        first, *others = self.start({
            "settings": QUICK,
            "processors": {"tick": on_primary("GenerateFlowFile", made="${now():toNumber()}"),
                           "name": renamer("${made}"), "write": writer()},
            "connections": chain("tick", "name", "write")})

        def times(*nodes):
            return [int(it) for it in names(*(node.directory / "out" for node in nodes))]

        self.wait_for("ticks", lambda: len(times(first)) > 5)
        self.assertEqual(times(*others), [])
        self.network.part(first.name, "zookeeper")
        self.wait_for("ticks of the next primary", lambda: len(times(*others)) > 20)
        self.assertLess(max(times(first)), min(times(*others)))
        self.assertEqual(sum(bool(times(it)) for it in others), 1)
