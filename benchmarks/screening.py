"""Measures how often the privacy screen changes or holds a chat message, and how its time grows with the input.

python -m benchmarks.screening FOLDER [--embedder NAME] [--show]
"""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import LOADERS
from daicho.models.embedders.loading import load_embedder
from daicho.producers.gate.classifier.classifier import Classifier, Reading
from daicho.producers.gate.screen import Screen
from daicho.settings.privacy import PrivacySettings
from daicho.settings.recall import RecallSettings

LARGEST = 512 * 1024
ENDING = "("  # Fails a match at the last moment, which is what makes a careless pattern start over.
REPEATED = {
    "digits": "1",
    "digits and dots": "1.",
    "card-like groups": "4111 ",
    "phone-like groups": "+1 555-",
    "short numbers": "1234567 x ",
    "full-width digits": "１\u200b",
    "dots": ".",
    "dashes": "-",
    "spaces": " ",
    "at signs": "a@",
    "domains": "a@a.",
    "token prefixes": "sk-eyJ-",
    "key headers": "-----BEGIN PRIVATE" + " KEY-----",
    "URLs": "://a:a@",
    "assignments": "token=",
    "passwords": "password=a",
    "named phones": "tel +81 90 1234 5678, ",
    "topic words": "rent cancer st ",
    "Japanese topic words": "年収住所癌",
}


class Counting(Classifier):
    sentences = 0

    def read(self, sentences: Sequence[str]) -> dict[str, Reading]:
        found = super().read(sentences)
        self.sentences += len(found)
        return found


def seconds(screen: Screen, texts: list[str]) -> float:
    """The least processor time of three passes, which other work on the machine disturbs least."""
    passes = []
    for _ in range(3):
        start = time.process_time()
        for text in texts:
            screen.check(text, raw=True)
        passes.append(time.process_time() - start)
    return min(passes)


def flagged_parts(screen: Screen, text: str) -> list[str]:
    """The lines of a message that were changed, and the sentences that are held."""
    lines, masked = text.splitlines(), screen.mask(text).text.splitlines()
    changes = SequenceMatcher(None, lines, masked, autojunk=False).get_opcodes()
    changed = [line for tag, start, end, _, _ in changes if tag != "equal" for line in lines[start:end]]
    return changed + list(screen.check(text, raw=True).sentences)


def report_flags(screen: Screen, classifier: Counting, name: str, messages: dict[str, str], show: bool) -> None:
    reasons: Counter[str] = Counter()
    times: dict[bool, list[float]] = {False: [], True: []}
    changed = held = flagged = 0
    for id, text in messages.items():
        start, before = time.process_time(), classifier.sentences
        screened = screen.check(text, raw=True)
        times[classifier.sentences > before].append(time.process_time() - start)
        why = screened.masked + screened.refused + screened.categories
        reasons.update(why)
        changed += screened.text != text
        held += bool(screened.categories)
        flagged += bool(why)
        if why and show:
            print(f"  {id} {','.join(why)}: {' | '.join(dict.fromkeys(flagged_parts(screen, text)))}")
    count = len(messages)
    print(f"{name}: {count} messages, {changed} changed, {held} held, {flagged / count:.2%} in all {dict(reasons)}")
    each, length = fmean(times[False] + times[True]), sum(map(len, messages.values())) // count
    print(f"{name}: {each * 1e6:,.0f} µs a message of {length} characters on average")
    for was_read, taken in times.items():
        what = "read by the classifier" if was_read else "with no cause"
        print(f"{name}: {len(taken) / count:.1%} {what}, at {fmean(taken or [0]) * 1e6:,.0f} µs")


def report_growth(screen: Screen, ordinary: str) -> None:
    print(f"\n{'input':22}{'4x':>6}{'16x':>6}  ms for {LARGEST} characters")
    for name, unit in {"ordinary text": ordinary, **REPEATED}.items():
        text = unit * (LARGEST // len(unit) + 1)
        small, medium, large = (seconds(screen, [text[: LARGEST // share] + ENDING]) for share in (16, 4, 1))
        print(f"{name:22}{medium / small:6.1f}{large / small:6.1f}{large * 1e3:7.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds locomo/ and beam/")
    parser.add_argument("--show", action="store_true", help="print what was flagged, to judge it, and skip the growth")
    parser.add_argument("--embedder", default=RecallSettings().embedder, help="`none` measures the rules alone")
    arguments = parser.parse_args()
    embedder = None if arguments.embedder == "none" else load_embedder(RecallSettings(embedder=arguments.embedder))
    classifier = Counting(lambda: embedder)
    screen = Screen(PrivacySettings(), classifier=classifier)
    screen.check("I have asthma.")  # loads the weights
    ordinary = ""
    for name in ("locomo", "beam"):
        conversations = LOADERS[name](arguments.folder / name)
        messages = {f"{talk.id}/{turn.id}": turn.content for talk in conversations for turn in talk.turns}
        report_flags(screen, classifier, name, messages, arguments.show)
        ordinary = ordinary or "\n".join(messages.values())[: LARGEST // 16]
    if not arguments.show:
        report_growth(screen, ordinary)


if __name__ == "__main__":
    main()
