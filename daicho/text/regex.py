"""Patterns that are compiled on first use. Compiling them all was a fifth of a command's start-up."""

import re
from functools import cached_property
from typing import cast


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> object:
        """Keeps what it finds, so that later uses cost nothing."""
        setattr(self, name, found := getattr(self.compiled, name))
        return found


_EVERY: list[_Deferred] = []


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`. Use the result's methods: the functions of `re` do not take it."""
    _EVERY.append(deferred := _Deferred(pattern, flags))
    return cast("re.Pattern[str]", deferred)


def compile_all() -> None:
    """For a server, so that no request waits for a pattern."""
    for each in list(_EVERY):
        each.compiled  # noqa: B018
