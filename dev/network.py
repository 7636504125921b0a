"""Hosts in network namespaces, joined by a bridge, whose links can be cut. It needs root and iproute2.

The addresses are from 198.18.0.0/15, which is set aside for tests, and no packet leaves the namespaces.
"""

import ctypes
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from dev.process import NotInstalled

_CLONE_NEWNET = 0x40000000
_NOBODY = "02:00:00:00:00:00"


class Machine(NamedTuple):
    """`prefix` makes a command run on it."""

    address: str = "127.0.0.1"
    namespace: str | None = None

    @property
    def prefix(self) -> list[str]:
        return ["ip", "netns", "exec", self.namespace] if self.namespace else []


class Network:
    """Inside a `with` block, the calling thread and all that it starts are on the machine `hub`."""

    def __init__(self) -> None:
        if os.geteuid() != 0 or not shutil.which("ip"):
            raise NotInstalled("root and iproute2, to make network namespaces")
        self._name = f"daicho-{secrets.token_hex(3)}"
        self._undo = ExitStack()
        self._count = 0
        self._cuts: set[tuple[Machine, Machine]] = set()

    def __enter__(self) -> Self:
        with self._undo:
            self.hub = self._machine()
            _ip(self.hub, "link add eth0 type bridge")
            self._bring_up(self.hub)
            home = self._undo.enter_context(Path("/proc/thread-self/ns/net").open())
            with Path(f"/run/netns/{self.hub.namespace}").open() as hub:
                _enter(hub.fileno())
            self._undo.callback(_enter, home.fileno())
            self._undo = self._undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def add(self) -> Machine:
        machine, port = self._machine(), f"port{self._count}"
        _ip(self.hub, f"link add {port} type veth peer name eth0 netns {machine.namespace}")
        _ip(self.hub, f"link set {port} master eth0 up")
        self._bring_up(machine)
        return machine

    def cut(self, one: Machine, *others: Machine) -> None:
        """Packets between them vanish, with no error to tell either side: each sends to a card that nobody has."""
        for other in others:
            for sender, receiver in ((one, other), (other, one)):
                _ip(sender, f"neighbour replace {receiver.address} lladdr {_NOBODY} nud permanent dev eth0")
                self._cuts.add((sender, receiver))

    def heal(self) -> None:
        while self._cuts:
            sender, receiver = self._cuts.pop()
            _ip(sender, f"neighbour delete {receiver.address} dev eth0")

    def _machine(self) -> Machine:
        self._count += 1
        machine = Machine(f"198.18.0.{self._count}", f"{self._name}-{self._count}")
        _ip(Machine(), f"netns add {machine.namespace}")
        self._undo.callback(_ip, Machine(), f"netns delete {machine.namespace}")
        return machine

    def _bring_up(self, machine: Machine) -> None:
        for command in (f"address add {machine.address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            _ip(machine, command)


def _ip(machine: Machine, command: str) -> None:
    subprocess.run(["ip", *(["-n", machine.namespace] if machine.namespace else []), *command.split()], check=True)


def _enter(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")
