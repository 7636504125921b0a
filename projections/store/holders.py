"""How work reaches the read models of a partition. A node in a replica set holds only some partitions."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Concatenate, ParamSpec, TypeVar

from daicho.errors import Unavailable
from daicho.ledger.log import Log

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Elsewhere(Unavailable):
    """This node does not hold the partition, and has done nothing to it."""

    def __init__(self, partition: int) -> None:
        super().__init__(f"partition {partition} has moved to another node; it is safe to retry")
        self.partition = partition


class Holders:
    """For a node that is alone, and so runs everything itself. In a cluster a subclass calls the other nodes.

    A function that is given here must be safe to run twice, and `name` is what the nodes know it by. Its positional
    arguments and its result travel as JSON, by their annotations. Keyword-only arguments stay on this node.
    """

    def __init__(self, log: Log) -> None:
        self.partitions = range(log.partitions)
        self.partition_of = log.partition_of

    def of_subject(
        self, name: str, function: Callable[Concatenate[str, Arguments], Result]
    ) -> Callable[Concatenate[str, Arguments], Result]:
        """The function, run on a node that holds the subject which is its first argument."""
        return function

    def of_partition(
        self, name: str, function: Callable[Concatenate[int, Arguments], Result]
    ) -> Callable[Concatenate[int, Arguments], Result]:
        """The function, run on a node that holds the partition which is its first argument."""
        return function

    def of_all(
        self, name: str, function: Callable[Concatenate[Sequence[int], Arguments], Result], *, or_skip: bool = False
    ) -> Callable[Arguments, list[Result]]:
        """The function, run on enough nodes to cover every partition. Each is given the partitions to speak for.

        With `or_skip`, partitions for which no node answers within seconds are left out.
        """

        def gathered(*arguments: Arguments.args, **options: Arguments.kwargs) -> list[Result]:
            return [function(self.partitions, *arguments, **options)]

        return gathered

    @property
    def are_in_sets(self) -> bool:
        """Whether any node has only some of the partitions."""
        return False

    def looks_after(self, subject: str) -> bool:
        """Whether this is the one node that should do an identity's background work."""
        return True

    def looking_after(self, subject: str) -> AbstractContextManager[bool]:
        """The same, and if so, the work does not pass to another node before the block ends."""
        return nullcontext(True)
