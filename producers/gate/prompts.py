"""What screening took out of a turn, so that the assistant's reply does not store it after all."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from daicho.producers.gate.patterns.finding import Finding
from daicho.text.copies import is_copy

_MOST_SOUGHT = 20  # each is compared with all of the reply


@dataclass(frozen=True, slots=True)
class Prompt:
    """The rule of each masked secret, and the categories of each sensitive sentence. It is never stored."""

    secrets: Mapping[str, str] = field(repr=False)
    sentences: Mapping[str, tuple[str, ...]] = field(repr=False)

    def secrets_in(self, reply: str) -> Iterator[Finding]:
        for secret, rule in islice(self.secrets.items(), _MOST_SOUGHT):
            for found in re.finditer(rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", reply):
                yield Finding(rule, *found.span())

    def echoed_in(self, sentence: str) -> set[str]:
        """The categories of the sensitive sentences that this one repeats."""
        sought = islice(self.sentences.items(), _MOST_SOUGHT)
        return {
            category for said, categories in sought if is_copy(sentence, said, echo=True) for category in categories
        }
