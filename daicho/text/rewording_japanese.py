"""The other ways to word a Japanese sentence without changing what it says."""

import re

from daicho.text.regex import regex

_OPENER = regex(
    r"(?:\A|(?<=。))(?:(?:ちなみに|ところで|実は|えっと|えーと|やっぱり)、?|(?:なお|あと|また|あの|まあ|現在|今は?)、)+"
)
_SPELLINGS = {"下さい": "ください", "出来": "でき", "ヶ月": "か月", "ヵ月": "か月", "カ月": "か月", "全て": "すべて"}
_SPELLING = regex(
    "|".join(_SPELLINGS) + "|ー(?:(?<=サーバー)|(?<=ユーザー)|(?<=ピューター)|(?<=ブラウザー)|(?<=フォルダー))"
)
_PAUSE = regex("(?<=[はがをにでともへらてば])[、,]")
_CONTENT = regex(r"[0-9a-z]+|[^\Wぁ-ゖ]")
_SOFTENER = regex("(?:(?<=[すただるい])(?:よね|よ|ね))$")
_EXPLAINING = regex("(?:な|(?<=[たるい]))[んの](?:です|だ)$")
# Each ending and the plain ones it may stand for; the first that fits is used.
_ENDINGS = [
    (regex(f"(?:{ending})$"), plain)
    for ending, plain in (
        ("(?:では|じゃ)(?:ありませんでした|なかったです|なかった)", ("ではなかった",)),
        ("(?:では|じゃ)(?:ありません|ないです|ない)", ("ではない",)),
        ("ありませんでした", ("なかった",)),
        ("ありません", ("ない",)),
        ("(?<!ません)でした|であった", ("だった",)),
        (
            "でございます|であります|である|です|(?<![ぁ-ゖ])だ|(?:(?<=[一-鿿][きかみり])|(?<=嫌い)|(?<=さん)|(?<=まで)|(?<=から))だ",
            ("",),
        ),
        ("て(?:おります|ます|る)", ("ている",)),
        ("てください", ("て",)),
        ("いたします", ("する",)),
    )
]
_POLITE_VERB = regex("(.)(ませんでした|ました|ません|ます)$")
# The last kana of a godan verb's polite stem, with its plain, negative and past forms.
_GODAN = {
    "い": ("う", "わ", "った"), "き": ("く", "か", "いた"), "ぎ": ("ぐ", "が", "いだ"), "し": ("す", "さ", "した"),
    "ち": ("つ", "た", "った"), "に": ("ぬ", "な", "んだ"), "び": ("ぶ", "ば", "んだ"), "み": ("む", "ま", "んだ"),
    "り": ("る", "ら", "った"),
}  # fmt: skip
_PHRASE = regex(
    "((?>(?:[^ぁ-ゖ、,]++(?:の|さん|[めみりきしけ](?=[^ぁ-ゖ、,]))?)+))(から|まで|[はがをにでへ])(?![ぁ-ゖ])"
)
_LONGEST_REORDERED = 120


def content(plain: str) -> set[str]:
    """The characters of a normalised text that no rewording adds, drops or changes: all but hiragana and marks."""
    return set(_CONTENT.findall(_respelt(plain)))


def readings(sentence: str) -> set[str]:
    """The sentence in plain style, and with its phrases in one fixed order."""
    sentence = _EXPLAINING.sub("", _SOFTENER.sub("", _PAUSE.sub("", _respelt(sentence))))
    return {form for plain in _plain_forms(sentence) for form in (plain, _ordered(plain))}


def _respelt(text: str) -> str:
    return _SPELLING.sub(lambda found: _SPELLINGS.get(found[0], ""), _OPENER.sub("", text))


def _plain_forms(sentence: str) -> list[str]:
    for ending, plain in _ENDINGS:
        if found := ending.search(sentence):
            return [sentence[: found.start()] + form for form in plain]
    if not (found := _POLITE_VERB.search(sentence)):
        return [sentence]
    # With no dictionary the verb's class is unknown, so each class gives a form; the wrong ones are not words.
    head, kana = sentence[: found.start()], found[1]
    classes = [(kana + "る", kana, kana + "た")]
    if kana in _GODAN:
        classes.append(_GODAN[kana])
    if kana == "し":
        classes.append(("する", "し", "した"))
    if kana == "き" and head.endswith("行"):
        classes = [("く", "か", "った")]
    return [
        head
        + {"ます": now, "ました": past, "ません": negative + "ない", "ませんでした": negative + "なかった"}[found[2]]
        for now, negative, past in classes
    ]


def _ordered(sentence: str) -> str:
    """Particles carry the roles, so the phrases of a single clause can be sorted if no particle comes twice."""
    if len(sentence) > _LONGEST_REORDERED:
        return sentence
    phrases: dict[str, str] = {}
    at = 0
    while found := _PHRASE.match(sentence, at):
        particle = found[2].replace("は", "が")
        if particle in phrases:
            return sentence
        phrases[particle] = found[1]
        at = found.end()
    if not re.fullmatch("[^ぁ-ゖ]+[ぁ-ゖ]*", sentence[at:]):
        return sentence
    return "".join(phrases[particle] + particle for particle in sorted(phrases)) + sentence[at:]
