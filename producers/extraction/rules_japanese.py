"""The Japanese sentences that are worth remembering as they stand."""

import re
from dataclasses import replace

from daicho.producers.extraction.reading import Reading

_LONGEST_EVENT = 60  # any sentence in the past tense would do, and the long ones are pasted prose
_END = r"[よね]{0,2}[。.!！]*$"
_PLEASE = r"(?:ください|下さい|ほしい(?:です)?|欲しい(?:です)?|くれ)?"
_REMEMBER = rf"(?:(?:覚え|おぼえ|記憶し|メモし)(?:て(?:おいて|いて)?|といて)|忘れないで){_PLEASE}"
_ME = r"(?:私|わたし|僕|ぼく|俺|自分)"
_COPULA = r"(?:です|だ|なんです|なんだ)?"

BARE_REQUEST = re.compile(rf"(?:これ|それ|このこと|次のこと|以下)?[をは]?、?{_REMEMBER}[よね]?[。.!！:：]*")

_LEAD_IN = re.compile(
    r"(?:[-*・] ?|(?:あと|それと|それから|ちなみに|ところで|そういえば|はい|実は|では|じゃあ)[、,] ?|ちなみに|実は)*"
)
_REQUEST = re.compile(
    rf"(?:{_REMEMBER}|メモ)[:：、] ?(?P<after>.+)"
    rf"|(?P<before>.{{4,}}?)"
    rf"(?:ということ[をは]?|ってこと[をは]?|こと[をは]|と|って|(?<!な)ので|なので|から|を(?=覚))、?{_REMEMBER}{_END}"
)
_TASK = re.compile(
    rf"(?:(?i:todo)|ＴＯＤＯ|やること|タスク|宿題)[:：] ?(?P<what>.+)"
    rf"|.{{3,}}(?:リマインドして|のを忘れないで){_PLEASE}{_END}"
)
_NEED = re.compile(
    r"(?:なければ(?:ならない|なりません|いけない|いけません)|(?:ないと|なきゃ|なくては)(?:いけない|いけません)?"
    rf"|必要が(?:ある|あります)){_END}"
)
_STANDING = re.compile(
    r"今後|これからは|以後|以降は|次回から|次からは|常に|必ず|いつも|毎回|絶対に|決して|^(?:回答|返答|返事)は"
)
_ORDER = re.compile(
    rf"(?:[てで](?:ください|下さい|ほしい(?:です)?|欲しい(?:です)?)|[しっえいけせめ]て|ないで|[るいうす]こと|でお願いします){_END}"
)
_NOT_STANDING = re.compile(r"よろしく|[こそあ]れを|今日|明日|までに")
_CALL_ME = re.compile(rf"(?:今後は?|これからは)?、?(?:{_ME}(?:のこと)?[はを])?[^はを]{{1,20}}と呼んで{_PLEASE}{_END}")
_TOPICS = {
    "name": re.compile(rf"(?:{_ME}の名前は.{{1,20}}です|[^はがの]{{1,20}}と申します){_END}"),
    "home": re.compile(rf"(?:{_ME}は)?、?(?:今は|現在は?)?、?[^はがも]{{1,20}}に住んで(?:います|いる|ます|る){_END}"),
    "employer": re.compile(
        rf"(?:{_ME}は)?、?(?:今は|現在は?)?、?[^はがも]{{1,20}}に勤めて(?:います|いる|ます|る){_END}"
    ),
    "birthday": re.compile(rf"{_ME}の誕生日は.*\d"),
}
_FAVOURITE = re.compile(rf"(?:{_ME}[のが])?(?:一番|いちばん)好きな(?P<thing>[^はが]{{1,12}})は.+")
_PREFERENCE = re.compile(
    rf"(?:[がはも](?:大?好き|大?嫌い|苦手|好み)(?:{_COPULA}|(?:では|じゃ)(?:ない(?:です)?|ありません))|を好みます"
    r"|より.{1,12}派(?:です|だ)"
    rf"|アレルギー(?:です|があります|がある)){_END}"
)
_DECISION = re.compile(
    r"(?:ことに(?:した|しました|します|なりました)|[にと](?:決めた|決めました|決まりました|決定しました)"
    rf"|を採用(?:します|しました)|で(?:いきます|行きます|いこう|行こう)){_END}|^決定(?:事項)?[:：]"
)
_HAPPENED = re.compile(rf"(?:(?<!かっ)(?<!でし)(?<!だっ)た|んだ)(?:んです)?{_END}")
_PLANNED = re.compile(
    rf"(?:予定{_COPULA}|があります|^.{{4,24}}する|(?<!い)(?<!あり)(?<!思い)ます){_END}"
    rf"|(?:締め?切り?|期限|納期|会議|打ち合わせ|リリース|発売|面接|試験|出張)日?は.+(?:です|だ){_END}"
)
_QUESTION = re.compile(r"[?？]|(?:か|かな|っけ|でしょう)[。.]*$")
_UNSURE = re.compile(
    r"もし|たら|なら[、ば]|かも|たぶん|多分|おそらく|らしい|そうです|だろう|と思|例えば|たとえば|仮に|冗談"
)
_COURTESY = re.compile(
    r"ありがとう|疲れ|おつかれ|よろしく|失礼|すみません|申し訳|お世話|お願い|わかりました|分かりました|了解|承知"
)
_POINTS_ELSEWHERE = re.compile(r"それ|これ(?!から)|あれ|その|そこ|そちら|こちら|そっち|こっち|あなた|彼")
_SOMEONE_ELSE = re.compile(r"(?:さん|くん|君|ちゃん|氏|チーム|たち|人|彼|彼女)[はも]")


def read(sentence: str, requested: bool = False) -> Reading | None:
    """`requested` is true when the sentence beside this one asks for it to be remembered."""
    lead_in = _LEAD_IN.match(sentence)
    text = sentence[lead_in.end() :] if lead_in else sentence
    if len(text) < 5 or _QUESTION.search(text):
        return None
    if task := _TASK.match(text):
        return Reading(task["what"] or text, "task", lean="future")
    if request := _REQUEST.match(text):
        requested, text = True, request["after"] or request["before"]
    if _CALL_ME.match(text):
        return Reading(text, "instruction", "called")
    if _STANDING.search(text) and _ORDER.search(text) and not _NOT_STANDING.search(text):
        return Reading(text, "instruction")
    reading = _statement(text)
    if requested:
        return replace(reading or Reading(text, "fact"), requested=True)
    if reading is None or _UNSURE.search(text) or _COURTESY.search(text) or _POINTS_ELSEWHERE.search(text):
        return None
    return reading


def _statement(text: str) -> Reading | None:
    for topic, pattern in _TOPICS.items():
        if pattern.match(text):
            return Reading(text, "fact", topic)
    if match := _FAVOURITE.match(text):
        return Reading(text, "fact", f"favorite.{match['thing']}")
    if _PREFERENCE.search(text):
        return None if _SOMEONE_ELSE.search(text) else Reading(text, "fact")
    if _DECISION.search(text):
        return Reading(text, "fact")
    if _NEED.search(text):
        return Reading(text, "task", lean="future", needs_date=True)
    if len(text) > _LONGEST_EVENT:
        return None
    if _HAPPENED.search(text):
        return Reading(text, "event", lean="past", needs_date=True)
    if _PLANNED.search(text):
        return Reading(text, "event", lean="future", needs_date=True)
    return None
