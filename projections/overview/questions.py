"""Tells a question about a whole from a search.

It is about a whole only if nothing is left once its cue, its dates and the words of asking are taken away. Any other
word is a topic, so a wording that is not known here is searched for as usual.
"""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from daicho.text.dates import DateSpan, find_dates
from daicho.text.english import FUNCTION_WORDS
from daicho.text.tokens import terms

Whole = Literal["profile", "session", "period", "tasks"]

_LONGEST = 160
_LATELY = timedelta(days=30)
_TALK = r"(?:talk|chat|discuss|sp(?:eak|oke)|cover|work|do(?:ing)?\b|go(?:ing)? over)\w*"
_CUES: dict[Whole, re.Pattern[str]] = {
    "tasks": re.compile(
        r"\b(?:to-?dos?|to[- ]do (?:list|items?)|tasks?|(?:action|open) items?|reminders|errands|chores|loose ends"
        r"|outstanding|pending|unfinished|on my (?:plate|list)|(?:'s|is|anything) (?:still )?(?:left|open)(?: to do)?"
        r"|(?:needs?|have|got|supposed|meant|left|remains) to (?:do|get done|be done|finish|take care of|deal with)"
        r"|needs doing|should i (?:be doing|do next|(?:be )?work\w* on)|haven't i done|you to remind me)\b"
        r"|to ?-?do|タスク|やること|(?:やる|す|する)べきこと|やり残し(?:たこと|て)?|宿題|用事|未(?:完了|対応)"
        r"|残(?:作業|件|ってい?る(?:こと|作業|仕事))|(?:やら|し)な(?:いと|きゃ|ければ|くちゃ|くては)(?:いけな|ならな|だめ)?"
    ),
    "session": re.compile(
        r"\b(?:last|previous|latest|most recent|earlier|prior) (?:time|conversation|chat|session|talk|discussion)\b"
        rf"|\b(?:we|i) (?:leave|left|stop\w*) (?:things |it )?off\b|\bwhere were we\b|\b(?:we|i) last {_TALK}"
        rf"|\b(?:we|i) {_TALK}(?: about| on)? (?:last|before|earlier|previously|most recently|the other day)\b(?! \w)"
        rf"|\blast thing (?:we|i) {_TALK}|\bwere we (?:just )?{_TALK}|\bcatch me up\b"
        r"|前回|(?:この前|この間|こないだ|さっき|先日|前に?|最後に|直近)(?=.*(?:話|相談|やり[と取]り|チャット|セッション))"
        r"|(?:最後|前)の(?:会話|セッション|チャット)|どこまで(?:話|進|や)"
    ),
    "profile": re.compile(
        r"\b(?:about|on|of|describe|summari[sz]e) (?:me|myself|us|(?:the|this|my|our) (?:user|project|person|life))\b"
        r"|\bwho (?:am i|i am|is (?:the|this) user)\b|\b(?:my|user|user's|project) (?:profile|background)\b"
        r"|\b(?:know|remember) me\b|\bof person am i\b"
        r"|\b(?:what|everything|all)(?: (?:do|have|did|else|that))* you(?:'ve| have)? "
        r"(?:know|remember|learn|stored|saved)\w*\b(?! (?:about|of) (?:it|this|that))|\bin your memory\b"
        r"|(?:私|わたし|僕|ぼく|俺|自分|ユーザー?|プロジェクト)(?:について|に関し?|のこと|の情報"
        r"|(?:って|は)(?:どんな|誰|だれ|どういう))"
        r"|プロフィール|(?:何|なに)を(?:覚え|知っ|記憶し)て|(?:覚え|知っ|記憶し)てい?る(?:こと|内容|情報)"
    ),
}
_ASKS_OF_A_PERIOD = re.compile(
    r"\b(?:what|anything|how (?:was|did|has|is)|summar|recap|overview|review|highlights|events|tell me|catch me"
    r"|(?:walk|take) me|fill me|show me|remind me)"
    r"|何|なに|どんな|どう|まとめ|要約|振り返|出来事|できごと|予定|教えて|こと|内容"
)
_AHEAD = re.compile(
    r"\b(?:coming up|upcoming|plan\w*|schedul\w+|agenda|calendar|will|(?:'s|is) happening|am i doing|do i have)\b"
    r"|予定|スケジュール|ある"
)
_UNDATED = re.compile(
    r"\b(?P<ahead>coming up|upcoming|next on my \w+)\b|\b(?:lately|recently)\b|(?P<ja_ahead>(?:今後|これから|この先)の予定)"
    r"|最近(?=.*(?:あっ|出来事|話))"
)
# These ask for one detail, or about someone else, whatever else the question holds.
_NARROWS = re.compile(
    r"\b(?:why|whom?|whose|where|when|how (?:many|long|often|old)|he|she|they|him|her|his|them|their|not|didn't)\b"
)
_OF_DONE_TASKS = re.compile(r"\b(?:did(?! i (?:say|ask))|done|was|were)\b|やった|した")
_WHEN_WE_TALKED = re.compile(r"\bwhen\b|\bwhere\b(?!.* (?:i|we)\b)")
_ASKING = """know remember recall remind tell show give list say ask mention talk chat discuss speak cover go get happen
summarize summarise summary recap overview review rundown catch fill walk take bring pick continue resume speed learn
store save keep gather everything anything something thing stuff fact detail information info note memory item topic
event highlight news conversation session far now currently current still already actually really exactly again
quick quickly brief briefly short full whole main key important notable interesting big new much well hey hi ok okay
let like want need open remaining left due plan schedule agenda calendar come work life back look together around
month week time user thanks since until u decide change place next state status kind sort person earlier yet"""
_ENGLISH = frozenset(terms(_ASKING)) | FUNCTION_WORDS
_ASKING_IN_JAPANESE = """
私 わたし 僕 ぼく 俺 自分 私たち あなた 君 ユーザー この 今 現在 今まで これまで まだ 全部 全て すべて 何 なに
なん どんな どう どういう どれ いつ こと 事 もの 内容 情報 一覧 リスト 人 人間 話 話題 会話 相談 やりとり
やり取り チャット セッション 続き 出来事 できごと 予定 スケジュール 様子 主な 残 残り 抱え 中 頃 ごろ 以降 以来
簡単 ざっくり もう一度 知 覚え 記憶 教え 見せ まとめ 要約 振り返 思い出 挙げ 起き 起こ 分か わか 過ご 入 あ あり
ある や やる し する され いる い ついて 関する ください 下さい ほしい 欲しい くれ くれる もらえ お願い ます
ました です でした でしょう だ だっ っ っけ は が を に の で と も か な ね よ て た る り ん から まで けど
ねえ さて
け くらい ぐらい 決め 決ま 変わ 進め
"""
_JAPANESE = re.compile("|".join(sorted(_ASKING_IN_JAPANESE.split(), key=len, reverse=True)))
_BOUND = re.compile(
    r"(?P<since>\bsince |以降|以来|から)|(?<!day )(?:(?P<after>\bafter )|(?P<before>\bbefore ))"
    r"|(?P<until>\buntil |(?<!これ)まで)"
)
_BARE_SEASON = re.compile(r"\b(?:the|my) (?=(?:spring|summer|autumn|fall|winter|weekend)\W*$)")
_BARE_MONTH = re.compile(
    r"(?<!\bin )\b(?=(?:january|february|march|april|may|june|july|august|september|october|november|december)\b\W*"
    r"(?:$|go\b|for me|like))"
)


@dataclass(frozen=True, slots=True)
class Overview:
    """A period runs from `since` up to `until`, and None leaves that end open."""

    whole: Whole
    since: datetime | None = None
    until: datetime | None = None


def may_be_overview(question: str) -> bool:
    """A quick test that most searches fail."""
    if len(question) > _LONGEST:
        return False
    text = _folded(question)
    return bool(_ASKS_OF_A_PERIOD.search(text)) or any(cue.search(text) for cue in _CUES.values())


def read_overview(question: str, now: datetime) -> Overview | None:
    """What whole the question asks about, if it names no topic. Its dates are read in the zone of `now`."""
    text = _folded(question)
    lean: Literal["future", "past"] = "future" if _AHEAD.search(text) and " did " not in text else "past"
    if not (dates := find_dates(text, now, lean=lean)):
        text = _BARE_SEASON.sub("this ", _BARE_MONTH.sub("in ", text))
        dates = find_dates(text, now, lean=lean)
    rest = text
    for span in reversed(dates):
        rest = f"{rest[: span.start]} {rest[span.end :]}"
    for whole, cue in _CUES.items():
        if cue.search(rest) and (whole == "tasks" or not dates) and not _UNDATED.search(rest):
            left = cue.sub(" ", rest)
            if whole == "session":
                left = _WHEN_WE_TALKED.sub(" ", left)
            if _is_only_asking(left) and not (whole == "tasks" and _OF_DONE_TASKS.search(left)):
                return Overview(whole)
    if not (_ASKS_OF_A_PERIOD.search(text) and _is_only_asking(_UNDATED.sub(" ", rest))):
        return None
    if dates:
        return _period(text, dates)
    if undated := _UNDATED.search(text):
        return Overview("period", now) if undated.lastgroup else Overview("period", now - _LATELY, now + timedelta(1))
    return None


def _folded(question: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", question).lower().replace("’", "'").split())


def _is_only_asking(text: str) -> bool:
    left = _JAPANESE.sub(" ", text)
    return not _NARROWS.search(left) and _ENGLISH.issuperset(terms(left))


def _period(text: str, dates: list[DateSpan]) -> Overview:
    first, last = min(span.first for span in dates), max(span.last for span in dates)
    if len(dates) == 1 and (bound := _BOUND.search(text)):
        ends = {"since": (first, None), "after": (last, None), "before": (None, first), "until": (None, last)}
        return Overview("period", *ends[bound.lastgroup or ""])
    return Overview("period", first, last)
