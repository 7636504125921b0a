"""Runs a function on the nodes that hold some partitions, whether that is this node or another."""

import inspect
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from typing import Any, Concatenate, cast, get_type_hints

from cachetools import TTLCache, cached
from pydantic import BaseModel, ConfigDict, JsonValue, TypeAdapter

from daicho import errors
from daicho.auth.callers import Refused
from daicho.errors import DaichoError, Unavailable
from daicho.ledger.log import Log
from daicho.processors.cluster.peers import MOST_PARALLEL, PATH, Peers, Request, drawn
from daicho.processors.cluster.served import Served
from daicho.processors.cluster.signatures import Misdirected
from daicho.processors.cluster.transport import Reply, Unreachable
from daicho.projections.store.holders import Arguments, Elsewhere, Holders, Result
from daicho.schemas.record import SYSTEM_SUBJECT

_ANSWER_SECONDS = 3.0
_JSON = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")
_FAILURES = {kind.__name__: kind for kind in (*vars(errors).values(), Refused) if isinstance(kind, type)}


class _Failure(BaseModel):
    """What a function raised, so that its caller can raise the same."""

    kind: str
    message: str
    fields: dict[str, JsonValue]

    @classmethod
    def of(cls, error: DaichoError) -> "_Failure":
        kind = next(each for each in type(error).__mro__ if each.__name__ in _FAILURES)
        fields = {name: value for name, value in vars(error).items() if isinstance(value, str | float | int)}
        return cls(kind=kind.__name__, message=str(error), fields=fields)

    def error(self) -> DaichoError:
        error: DaichoError = DaichoError.__new__(_FAILURES[self.kind], self.message)
        vars(error).update(self.fields)
        return error


class _Function:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self.run = function

    @cached_property
    def call(self) -> TypeAdapter[Any]:
        """The partitions that it needs, and its arguments."""
        hints, parameters = get_type_hints(self.run), inspect.signature(self.run).parameters.values()
        types = tuple(hints[each.name] for each in parameters if each.kind != each.KEYWORD_ONLY)
        return TypeAdapter(cast(Any, tuple)[list[int], cast(Any, tuple)[types]], config=_JSON)

    @cached_property
    def result(self) -> TypeAdapter[Any]:
        return TypeAdapter(cast(Any, tuple)[get_type_hints(self.run)["return"]], config=_JSON)

    def request(self, partitions: Sequence[int], *arguments: object) -> Request:
        return Request("POST", PATH + self.name, self.call.dump_json((list(partitions), arguments)))

    def read(self, reply: Reply) -> Any:
        if reply.status == 200:
            return self.result.validate_json(reply.body)[0]
        try:
            failure = _Failure.model_validate_json(reply.body)
        except ValueError:
            raise Unavailable(f"another node answered {reply.status}; try again, or see its log") from None
        raise failure.error()


class RemoteHolders(Holders):
    """`check` raises unless this node can read a partition up to its present end."""

    def __init__(self, log: Log, served: Served, peers: Peers, check: Callable[[int], None]) -> None:
        super().__init__(log)
        self._served = served
        self._peers = peers
        self._check = check
        self._functions: dict[str, _Function] = {}
        self._serves = self._register("serves", self._can_read)
        self._lately_served = cached(TTLCache(10_000, _ANSWER_SECONDS), lock=threading.Lock())(self.is_served_by)

    def of_subject(
        self, name: str, function: Callable[Concatenate[str, Arguments], Result]
    ) -> Callable[Concatenate[str, Arguments], Result]:
        remote = self._register(name, function)

        def run(subject: str, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            if subject == SYSTEM_SUBJECT:  # which every node follows
                return function(subject, *arguments, **options)
            return cast(Result, self._run(remote, self.partition_of(subject), subject, *arguments, **options))

        return run

    def of_partition(
        self, name: str, function: Callable[Concatenate[int, Arguments], Result]
    ) -> Callable[Concatenate[int, Arguments], Result]:
        remote = self._register(name, function)

        def run(partition: int, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
            return cast(Result, self._run(remote, partition, partition, *arguments, **options))

        return run

    def of_all(
        self, name: str, function: Callable[Concatenate[Sequence[int], Arguments], Result], *, or_skip: bool = False
    ) -> Callable[Arguments, list[Result]]:
        remote = self._register(name, function)

        def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> list[Result]:
            def on_node(id: str | None, partitions: list[int]) -> list[Result]:
                if id == self._peers.node_id:
                    with suppress(Elsewhere), self._served.using(*partitions):
                        return [function(partitions, *arguments, **options)]
                elif id:
                    with suppress(Unreachable):
                        request = remote.request(partitions, partitions, *arguments)
                        reply = self._peers.send_to(id, request, brief=or_skip)
                        if reply.status not in (Misdirected.status, Unavailable.status):
                            return [remote.read(reply)]
                if or_skip:
                    return []
                return [self._run(remote, each, [each], *arguments, **options) for each in partitions]

            if len(shares := self._shares()) == 1:
                return on_node(*shares.popitem())
            with ThreadPoolExecutor(MOST_PARALLEL, "daicho-gather") as pool:
                return [result for results in pool.map(on_node, shares, shares.values()) for result in results]

        return run

    def of_nodes(self, name: str, function: Callable[[], Result]) -> Callable[[], dict[str, Result]]:
        """The function, run on every node that answers within seconds. It gives the results by the nodes' ids."""
        remote = self._register(name, function)

        def on_node(id: str) -> list[Result]:
            with suppress(Unreachable, DaichoError):
                return [remote.read(self._peers.send_to(id, remote.request([]), brief=True))]
            return []

        def run() -> dict[str, Result]:
            others = [id for id in self._peers.running if id != self._peers.node_id]
            with ThreadPoolExecutor(MOST_PARALLEL, "daicho-gather") as pool:
                asked = zip(others, pool.map(on_node, others), strict=True)
                return {self._peers.node_id: function()} | {id: each for id, results in asked for each in results}

        return run

    def answer(self, name: str, body: bytes) -> tuple[int, bytes]:
        """Run a function for another node. It gives the status and the body of the reply."""
        if (function := self._functions.get(name)) is None:
            raise Misdirected("this node's release lacks what was asked for")
        partitions, arguments = function.call.validate_json(body)
        try:
            with self._served.using(*partitions):
                return 200, function.result.dump_json((function.run(*arguments),))
        except Elsewhere as moved:
            raise Misdirected(str(moved)) from None
        except DaichoError as error:
            status = Unavailable.status if error.status == Unavailable.status else 400  # Another node may do better.
            return status, _Failure.of(error).model_dump_json().encode()

    def answers_best(self, partition: int) -> bool:
        """Whether this node serves a partition, and no other does so with vectors that this one still lacks."""
        if partition not in self._served.embedding:
            return partition in self._served.partitions
        others = (entry for id, entry in self._peers.answering().items() if id != self._peers.node_id)
        return not any(partition in entry.serving and partition not in entry.embedding for entry in others)

    @property
    def are_in_sets(self) -> bool:
        is_partial = len(self._served.partitions) < len(self.partitions)
        return is_partial or any(entry.replica_set for entry in self._peers.answering().values())

    def looks_after(self, subject: str) -> bool:
        """Every node puts a partition's holders in the same order, and the first that can read it does the work.

        Within a set the old holder comes first, so the work moves only when that has finished what it began.
        """
        partition, own, running = self.partition_of(subject), self._peers.node_id, self._peers.running
        if not self._served.takes_work(partition):
            return False

        def rank(id: str) -> tuple[bytes, bool, str]:
            return drawn(partition, running[id].replica_set or id), partition in running[id].assigned, id

        for id in sorted((id for id, entry in running.items() if partition in entry.serving or id == own), key=rank):
            if id == own or self._lately_served(id, partition):
                return id == own
        return True

    @contextmanager
    def looking_after(self, subject: str) -> Iterator[bool]:
        is_mine = self.looks_after(subject)
        with self._served.working_on(self.partition_of(subject)) if is_mine else nullcontext(False) as may_begin:
            yield may_begin

    def is_served_by(self, id: str, partition: int) -> bool:
        """Whether another node says now that it serves a partition, and is up to date with it."""
        with suppress(Unreachable):
            request = self._serves.request([partition], partition)
            return not self._peers.silence(id) and self._peers.send_to(id, request, brief=True).status == 200
        return False

    def _can_read(self, partition: int) -> None:
        self._check(partition)

    def _register(self, name: str, function: Callable[..., Any]) -> _Function:
        assert name not in self._functions, name
        return self._functions.setdefault(name, _Function(name, function))

    def _run(self, function: _Function, partition: int, /, *arguments: object, **options: object) -> Any:
        if self.answers_best(partition):
            with suppress(Elsewhere), self._served.using(partition):
                return function.run(*arguments, **options)
        return function.read(self._peers.send(partition, function.request([partition], *arguments)))

    def _shares(self) -> dict[str | None, list[int]]:
        """The partitions, by the node to ask. None has those that no node is known to answer for."""
        shares: dict[str | None, list[int]] = {}
        for partition in self.partitions:
            sound = (id for id in self._peers.holders(partition) if not self._peers.silence(id))
            holder = self._peers.node_id if partition in self._served.partitions else next(sound, None)
            shares.setdefault(holder, []).append(partition)
        return shares
