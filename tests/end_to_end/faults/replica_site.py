"""A site whose nodes share the partitions, each on a machine of its own, and the faults that are particular to that."""

import shutil
import signal
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import daicho
from daicho.errors import DaichoError
from tests.end_to_end.faults.load import TEXT
from tests.end_to_end.faults.site import PARTITIONS, Site
from tests.support.inspection import text_in_files
from tests.support.nodes import eventually

RECOVERY_SECONDS = 240
_AFTERMATH_SECONDS = 2
_HANDOVER_SECONDS = 8


class ReplicaSite(Site):
    """Nodes `a`, `b` and `c` are one set, which `c` joins and leaves. With `copies`, `d` is a second.

    `chance` picks the victims. `load` must be set before the first fault.
    """

    def __init__(self, folder, network, brokers, outage, chance, copies):
        sets = [(name, "east") for name in "abc"] + [("d", "west")] * copies
        super().__init__(folder, brokers, outage, sets=sets, network=network)
        self.load = None
        self.violations = []
        self._chance = chance
        self._paused = None

    @property
    def running(self):
        return [name for name, node in self.nodes.items() if node.url in self.urls]

    def rebalance(self):
        """A node joins or leaves, which must fail no request."""
        with self._failing_no_request():
            self._join_or_leave()

    def restart_node(self):
        with self._failing_no_request():
            name = self._victim()
            self._stop(name)
            self._start(name)

    def erase_during_a_rebalance(self):
        """Every identity erases something while its partition may be on two nodes."""
        with self._failing_no_request():
            self._join_or_leave(self._erase_everywhere)

    def crash_during_a_rebalance(self):
        victim = self.nodes[self._chance.choice("ab")]

        def crash():
            victim.kill()
            self._erase_everywhere(patient=False)
            victim.start()

        self._join_or_leave(crash)

    def cut_during_a_rebalance(self):
        self._join_or_leave(lambda: self.isolate_node(self._chance.choice("ab")))

    def kill_node(self):
        """It stays down until the group has given its partitions away."""
        (node := self.nodes[self._victim()]).kill()
        self._suffer()
        node.start()

    def lose_read_models(self):
        (node := self.nodes[self._victim()]).kill()
        shutil.rmtree(node.data / "read-models")
        node.start()

    def pause_node(self):
        self._paused = self.nodes[self._victim()]
        self._paused.process.send_signal(signal.SIGSTOP)
        self._suffer()
        self._paused.process.send_signal(signal.SIGCONT)
        self._paused = None

    def cut_node_from_brokers(self):
        self._cut([self.machines[self._victim()]], [broker.machine for broker in self.kafka.brokers])

    def cut_node_from_nodes(self):
        own = self.machines[self._victim()]
        self._cut([own], [machine for machine in self.machines.values() if machine != own])

    def isolate_node(self, name=None):
        """From the key store and the clients too."""
        own = self.machines[name or self._victim()]
        self._cut([own], [machine for machine in (*self._all_machines(), self._network.hub) if machine != own])

    def cut_broker_from_brokers(self):
        leader = self.leader()
        self._cut([leader.machine], [broker.machine for broker in self.kafka.brokers if broker is not leader])

    def strand_node_with_broker(self):
        """A node still reaches a broker that believes that it leads, and its clients, but nothing else."""
        stranded = [self.leader().machine, self.machines[self._victim()]]
        self._cut(stranded, [machine for machine in self._all_machines() if machine not in stranded])

    def is_settled(self):
        """Whether the running nodes all answer, and each set serves each partition exactly once."""
        time.sleep(0.5)  # Asking every node about every other is work for them.
        with suppress(DaichoError):
            for url in self.urls:
                with daicho.connect(url, self.operator_key) as operator:
                    nodes = [node for node in operator.nodes().nodes if node.state != "stopped"]
                held = [(node.replica_set, each.partition, each.state) for node in nodes for each in node.partitions]
                sets = sorted({node.replica_set for node in nodes})
                whole = [(name, partition, "serving") for name in sets for partition in range(PARTITIONS)]
                if sorted(held) != whole or len(nodes) != len(self.urls) or not all(node.partitions for node in nodes):
                    return False
            return True
        return False

    def check_files(self):
        """No node, running or not, may have a text that a receipt has declared gone. Returns all there are."""
        purged, found = set(self.load.purged), set()
        for name, node in self.nodes.items():
            with tempfile.TemporaryDirectory() as scratch:
                node.process.send_signal(signal.SIGSTOP)
                with suppress(FileNotFoundError, shutil.Error):  # a deletion that was under way
                    shutil.copytree(node.data / "read-models", Path(scratch, "copy"))
                if node is not self._paused:
                    node.process.send_signal(signal.SIGCONT)
                found |= (texts := set(TEXT.findall(text_in_files(scratch))))
            self.violations += [f"on disk after its receipt: {text} on {name}" for text in texts & purged]
        return found

    def _suffer(self):
        self.load.hurry(self._outage + _AFTERMATH_SECONDS)
        super()._suffer()
        self.check_files()

    def _victim(self):
        return self._chance.choice(self.running)

    def _all_machines(self):
        return [*self.machines.values(), *(broker.machine for broker in self.kafka.brokers)]

    def _cut(self, side, others):
        for machine in side:
            self._network.cut(machine, *others)
        self._suffer()
        self._suffer()
        self._network.heal()

    def _start(self, name):
        self.nodes[name].start()
        self.urls.append(self.nodes[name].url)
        self.load.hurry(_HANDOVER_SECONDS)

    def _stop(self, name):
        self.urls.remove(self.nodes[name].url)
        self.load.hurry(_HANDOVER_SECONDS)
        self.nodes[name].stop()

    def _join_or_leave(self, meanwhile=lambda: None):
        spare = self.nodes["c"]
        if spare.url in self.urls:
            self.urls.remove(spare.url)
            self.load.hurry(_HANDOVER_SECONDS)
            spare.process.terminate()
            meanwhile()
            assert spare.process.wait(RECOVERY_SECONDS) == 0
            if any(node.state == "stopped" and node.partitions for node in eventually(self._listed, RECOVERY_SECONDS)):
                self._start("c")  # It found nobody to hand over to, so erasures wait for it.
        else:
            self._start("c")
            meanwhile()

    def _listed(self):
        with suppress(DaichoError), daicho.connect(self._chance.choice(self.urls), self.operator_key) as operator:
            return operator.nodes().nodes
        return None

    def _erase_everywhere(self, patient=True):
        self.load.erase_next()
        if patient:
            eventually(lambda: not self.load.owes_erasures, RECOVERY_SECONDS)
        self._suffer()

    @contextmanager
    def _failing_no_request(self):
        eventually(self._in_sync, RECOVERY_SECONDS)
        eventually(self.is_settled, RECOVERY_SECONDS)
        began = time.monotonic()
        yield
        eventually(self.is_settled, RECOVERY_SECONDS)
        refused = (detail for op in list(self.load.history) for at, detail in op.unavailable if at > began)
        self.violations += [f"failed in a clean rebalance: {detail}" for detail in refused]
