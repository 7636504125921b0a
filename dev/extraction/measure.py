"""Measures extraction by rules on sentences that were not used in fitting: `python -m dev.extraction.measure`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from daicho.producers.extraction.candidates import Turn
from daicho.producers.extraction.grammar import JAPANESE
from daicho.producers.extraction.rules import extract_by_rules
from dev.extraction.fit import examples

_SAID_AT = datetime(2026, 1, 24, tzinfo=UTC)


class Figures(NamedTuple):
    precision: float
    coverage: float


def measure() -> dict[str, dict[str, Figures]]:
    """For each language, the figures for any kind of memory, and for instructions."""
    outcomes: dict[str, list[tuple[str, str]]] = {"English": [], "Japanese": []}
    for sentence, kind in examples("held_out.txt"):
        found = extract_by_rules([Turn("", "user", sentence, _SAID_AT)])
        language = "Japanese" if JAPANESE.search(sentence) else "English"
        outcomes[language].append((kind, found[0].type if found else "none"))
    return {
        language: {
            "any": _figures([(wanted != "none", given != "none") for wanted, given in pairs]),
            "instruction": _figures([(wanted == "instruction", given == "instruction") for wanted, given in pairs]),
        }
        for language, pairs in outcomes.items()
    }


def _figures(pairs: Sequence[tuple[bool, bool]]) -> Figures:
    right = sum(map(all, pairs))
    return Figures(right / sum(given for _, given in pairs), right / sum(wanted for wanted, _ in pairs))


if __name__ == "__main__":
    for language, figures in measure().items():
        for kind, each in figures.items():
            print(f"{language}, {kind}: precision {each.precision:.0%}, coverage {each.coverage:.0%}")
