"""Reads a Japanese sentence. Grammar finds what is asked for, and what cannot stand alone; the classifier the rest."""

from dataclasses import replace

from daicho.producers.extraction.rules.reading import Reading, classified
from daicho.text.regex import regex

_END = r"[よね]{0,2}[。.!！]*$"
_PLEASE = r"(?:ください|下さい|ほしい(?:です)?|欲しい(?:です)?|くれ)?"
_REMEMBER = rf"(?:(?:覚え|おぼえ|記憶し|メモし)(?:て(?:おいて|いて)?|といて)|忘れないで){_PLEASE}"
_ME = r"(?:私|わたし|僕|ぼく|俺|自分)"
_NOW = rf"(?:{_ME}は)?、?(?:今は|現在は?)?、?"
# One can live both in 横浜 and in a マンション, so only a prefecture or a city replaces another.
_PLACES = """
北海道 青森 岩手 宮城 秋田 山形 福島 茨城 栃木 群馬 埼玉 千葉 東京 神奈川 新潟 富山 石川 福井
山梨 長野 岐阜 静岡 愛知 三重 滋賀 京都 大阪 兵庫 奈良 和歌山 鳥取 島根 岡山 広島 山口 徳島
香川 愛媛 高知 福岡 佐賀 長崎 熊本 大分 宮崎 鹿児島 沖縄 札幌 仙台 さいたま 横浜 川崎 相模原 浜松
名古屋 堺 神戸 北九州 盛岡 水戸 宇都宮 前橋 金沢 甲府 大津 松江 高松 松山 那覇 東京都
"""
_PLACE = rf"(?:{'|'.join(_PLACES.split())}|[^はがもの、]{{1,8}}(?<!都)[府県市])"

BARE_REQUEST = regex(rf"(?:これ|それ|このこと|次のこと|以下)?[をは]?、?{_REMEMBER}[よね]?[。.!！:：]*")

_LEAD_IN = regex(
    r"(?:[-*・] ?|(?:あ|あと|それと|それから|ちなみに|ところで|そういえば|そうそう|はい|うん|実は|では|じゃあ)[、,] ?"
    r"|ちなみに|そういえば|実は)*"
)
_REQUEST = regex(
    rf"(?:{_REMEMBER}|メモ)[:：、] ?(?P<after>.+)"
    rf"|(?P<before>.{{4,}}?)"
    rf"(?:ということ[をは]?|ってこと[をは]?|こと[をは]|と|って|(?<!な)ので|なので|から|を(?=覚))、?{_REMEMBER}{_END}"
)
_TASK = regex(
    rf"(?:(?i:todo)|ＴＯＤＯ|やること|タスク|宿題)[:：] ?(?P<what>.+)"
    rf"|.{{3,}}(?:リマインドして|のを忘れないで){_PLEASE}{_END}"
)
_CALL_ME = regex(rf"(?:今後は?|これからは)?、?(?:{_ME}(?:のこと)?[はを])?[^はを]{{1,20}}と呼んで{_PLEASE}{_END}")
_TOPIC = regex(
    rf"(?P<name>{_ME}の名前は[^、]{{1,20}}です|[^はがの、]{{1,20}}と申します){_END}"
    rf"|(?P<home>{_NOW}{_PLACE}に住んで(?:います|いる|ます|る)){_END}"
    rf"|(?P<employer>{_NOW}[^はがも、]{{1,20}}に勤めて(?:います|いる|ます|る)){_END}"
    rf"|(?P<birthday>{_ME}の誕生日は.*\d)"
    rf"|(?:{_ME}[のが])?(?:一番|いちばん)好きな(?P<favorite>[^はが]{{1,12}})は."
)
_QUESTION = regex(r"[?？]|(?:[すたるいのん]か|かな|っけ|でしょう|かしら)[ねあぁ]?[。.]*$")
_ASKS = regex(rf"[てで]{_PLEASE}{_END}|(?:お願い(?:します)?|知りたい(?:です)?){_END}")
_UNDECIDED = regex(r"(?:迷って|悩んで|困って|と思って)[^、]*$")
# What is said before a question or a request, as its background: 「猫を飼っているんですが、…」.
_BACKGROUND = regex(r".{4,}?(?:(?<=[すだるたい])(?=(?:が|けど|けれども?|ので|から)、)|(?=なので))")
# The same in the connective form, 「娘が受験生で、…」, which is judged as the sentence that it would be alone.
_CONNECTIVE = regex(r"(?P<is>[^、]+[はが][^、]+(?<![のまいん]))で(?=、)|(?P<does>[^、]{3,}[てで])い?て(?=、)")
_UNSURE = regex(
    r"もし(?![てたまろ])|かも|たぶん|多分|おそらく|らしい|そうで|とのこと|だろう|と思|気がする|例えば|たとえば|仮に|冗談|迷って"
)
_UNREAL = regex(r"なら[、ば]|たら(?!し)(?!.*た\W*$)")
_FOR_ONE_REPLY = regex(r"今回|今日|明日|までに|とりあえず|いったん|一旦|ひとまず|今は|まだ")
_OPENS_WITH_PRONOUN = regex(r"その|この子|彼女?は")
_DESCRIBES_SOMEONE = regex(rf"(?!{_ME})[^は]*[のなるい](?:人|子)(?:です|だ|なんだ|なんです)?{_END}")
_FRAGMENT = regex(r"名前は|[^はがを]{1,14}$")
_ORDERS = regex(
    r"(?:て|(?<!の)で)(?:ください|下さい|ほしい|欲しい|くれ|[ねよ]?(?:[、。.!！]|$))|(?:こと|ように|ない)\W*$"
    r"|お願い|[てで]いい|しよう|禁止|厳禁|だめ|ダメ|いけ(?:ない|ません)|NG|必須|(?:ルール|決まり)(?![がをのに])"
)
_POINTS_ELSEWHERE = regex(
    r"[^、]*?(?:それ(?!ぞれ)|これ(?!から|まで)|あれ(?!ば)|その|そこ|そちら|こちら|そっち|こっち|あなた)|ユーザーは"
)
_SOMEONE_ELSES_TASTE = regex(r"(?:さん|くん|君|氏)[はも].*(?:好き|嫌い|苦手)")
_SPOKEN = regex(r"(?:です|ます|ました|でした|んだ|て[るた]|[よねの])\W*$")


def read(sentence: str, requested: bool = False) -> Reading | None:
    """`requested` is true when the sentence beside this one asks for it to be remembered."""
    lead_in = _LEAD_IN.match(sentence)
    text = sentence[lead_in.end() :] if lead_in else sentence
    if len(text) < 4:
        return None
    if _QUESTION.search(text):
        return _background(text)
    if task := _TASK.match(text):
        return Reading(task["what"] or text, "task")
    if request := _REQUEST.match(text):
        requested, text = True, request["after"] or request["before"]
    if _CALL_ME.match(text):
        return Reading(text, "instruction", "called")
    if reading := _kind(text, requested):
        return reading
    return _background(text) if _ASKS.search(text) or _UNDECIDED.search(text) else None


def is_spoken(text: str) -> bool:
    """Whether a sentence ends as speech does, and not as a reference book does."""
    return _SPOKEN.search(text) is not None


def _background(text: str) -> Reading | None:
    if said := _BACKGROUND.match(text):
        return _kind(said[0], requested=False)
    if said := _CONNECTIVE.match(text):
        reading = _kind(f"{said['is']}です" if said["is"] else f"{said['does']}います", requested=False)
        return replace(reading, text=said[0], topic=None) if reading and reading.is_plain_statement else None
    return None


def _kind(text: str, requested: bool) -> Reading | None:
    if topic := _TOPIC.match(text):
        name = f"favorite.{topic['favorite']}" if topic["favorite"] else topic.lastgroup
        reading: Reading | None = Reading(text, "fact", name)
    else:
        opening = None if _ASKS.search(text) else _BACKGROUND.match(text)
        reading = classified(text, requested, bool(_ORDERS.search(text)), opening and opening[0])
    if reading is None or requested:
        return reading
    if reading.type == "instruction":
        return None if _FOR_ONE_REPLY.search(text) or _POINTS_ELSEWHERE.match(text) else reading
    if _UNSURE.search(text) or _UNREAL.search(text) or _SOMEONE_ELSES_TASTE.search(text):
        return None
    if _OPENS_WITH_PRONOUN.match(text) or _DESCRIBES_SOMEONE.match(text):
        return replace(reading, continues=True, stands_alone=False)
    if _POINTS_ELSEWHERE.match(text):
        return None
    return replace(reading, continues=True) if not topic and _FRAGMENT.match(text) else reading
