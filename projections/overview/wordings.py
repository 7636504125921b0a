"""How each whole is asked for, in English and Japanese: its cues, and the words that may stand beside them."""

from typing import Literal

from daicho.text.english import FUNCTION_WORDS
from daicho.text.regex import regex
from daicho.text.tokens import terms

Whole = Literal["profile", "session", "period", "tasks"]

_ASKING = """know remember recall remind tell list say ask mention talk chat discuss speak go summarize summarise
summary sum recap overview rundown everything anything something thing stuff detail information info item far now
currently current still already actually really exactly again else quick quickly brief briefly short full whole main
major important much well hey hi hello ok okay sorry thanks let user u abt pls lol"""
_ASKING_IN_JAPANESE = """
私 わたし あたし 僕 ぼく 俺 自分 私たち あなた 君 ユーザー この 今 現在 今まで これまで ところ まだ あと 全部
全て すべて 何 なに なん どんな どう どういう どれ どこまで こと 事 もの 内容 情報 一覧 リスト 箇条書き 話 主な
大事 重要 簡単 簡潔 ざっくり ざっと もう一度 改めて ちょっと 知 覚え 記憶 教え 見せ 出し 表示 確認 説明 まとめ
要約 整理 おさらい 振り返 思い出 挙げ 言 分か わか あ あり ある や やる し する され させ いる い ついて 関する
ください 下さい ほしい 欲しい くれ くれる もらえ いただけ お願い ます ました ません です でした でしょう だ だっ
っ っけ は が を に の で と も か な ね よ て た る り ん け から まで けど ねえ さて えっと じゃあ くらい ぐらい
"""
# Only in these phrases do their words ask. Elsewhere "like", "walk" and "show" are topics.
_ASKING_PHRASES = regex(
    r"\b(?:i(?:'d like| would like| want| need) (?:you )?to (?:know|see|hear|tell)|^(?:show|review|give)"
    r"|(?:show|give|read|walk|run|take|fill|catch|bring|get) (?:me|us)|up to speed|refresh my memory|big picture"
    r"|(?:pick\w*|g[eo]t) (?:\w+ )?up|(?:have (?:i|we|you)|\w+'ve) got|get done|key (?=event|fact|point|thing)"
    r"|(?:came|come) up|t(?:ook|aken?) place|k(?:eeping|ept) me|deal(?:ing|t) with|(?:paint )?a picture(?= of me))\b"
)
_NOTHING = "(?!)"
# These ask for one detail, for advice or about someone else, whatever else the question holds.
_NARROWS = (
    r"\b(?:why|whom?|whose|where|when|how (?:many|long|often|old)|what time|should|he|she|they|him|her|his|them|their"
    r"|people|not|didn't|(?:about|with|of|did|my) will|(?:i|we) (?:\w+ )?like)\b|何時|いつも"
)


class Wording:
    """`english` and `japanese` are the words that name no topic beside this cue. `narrows` finds what does.

    `settles` finds a question whose object is the whole itself, which leaves no place for a topic, whatever its verb.
    """

    def __init__(self, cue: str, english: str, japanese: str, narrows: str = _NOTHING, settles: str = _NOTHING) -> None:
        self.cue = regex(cue)
        self._english = frozenset(terms(f"{_ASKING} {english}")) | FUNCTION_WORDS
        pieces = f"{_ASKING_IN_JAPANESE} {japanese}".split()
        self._japanese = regex("|".join(sorted(pieces, key=len, reverse=True)))
        self._narrows = regex(f"{_NARROWS}|{narrows}")
        self._settles = regex(settles)

    def is_all_of(self, text: str) -> bool:
        """Whether the text holds a cue, and no topic beside it."""
        if not self.cue.search(text):
            return False
        return bool(self._settles.search(text)) or self.names_no_topic(self.cue.sub(" ", text))

    def names_no_topic(self, text: str) -> bool:
        if self._narrows.search(text := _ASKING_PHRASES.sub(" ", text)):
            return False
        return self._english.issuperset(terms(self._japanese.sub(" ", text)))


_TALK = r"(?:talk|chat|discuss|sp(?:eak|oke)|cover|work|do(?:ing)?\b|go(?:ing)? over|sa(?:y|id)|ask|told)\w*"
_LAST = r"(?:last|previous|latest|most recent|earlier|prior)"

WORDINGS: dict[Whole, Wording] = {
    "tasks": Wording(
        r"\b(?:to-?dos?|to[- ]do (?:list|items?)|(?<!\ba )task|tasks|(?:action|open) items?|reminders|errands|chores"
        r"|loose ends|follow-?ups|next steps|outstanding|pending|unfinished(?: business)?|overdue|undone|in progress"
        r"|(?:my|the|our) backlog|waiting (?:on|for) me"
        r"|on my (?:plate|list)|(?:'s|is|anything) (?:still (?:left|open)|left)(?: to do)?"
        r"|(?:needs?|have|got|supposed|meant|left|remains|forg[eo]t\w*|going|wanted|anything) to"
        r" (?:do|get done|be done|be doing|finish|take care of|deal with|follow up)"
        r"|needs (?:doing|my attention)|should i (?:be doing|do next|(?:be )?(?:work|focus)\w* on|tackle)"
        r"|(?:haven't i|i haven't|have i not) (?:done|finished|completed)|you to remind me|i(?:'m)? forgetting"
        r"|i(?:'d| would) do)\b"
        r"|(?<![a-z] )to ?-?do|タスク|やること|(?:やる|す|する)べきこと|(?:やり|積み)残し|宿題|用事"
        r"|やり忘れ|(?:やる|する)(?:予定|つもり|はず)だった|残りの(?:作業|仕事)"
        r"|未(?:完了|対応|着手)|残(?:作業|件|課題|タスク|ってい?る(?:こと|もの|作業|仕事))"
        r"|(?:終わ|済ん|片付い|でき|や)っ?[てで]い?ない|忘れてい?ること"
        r"|(?:やら|し)な(?:いと|きゃ|ければ|くちゃ|くては)(?:いけな|ならな|だめ)?|リマイン(?:ド|ダー)"
        r"|(?:次に?は?|あと)(?:何|なに)を?(?:すれば|やれば|すべき|やるべき)",
        "get open remaining left due next yet need keep around today urgent top work",
        "残 残り 抱え 中 頼ん 頼まれ おい 次 作業 仕事 べき 他 ほか ない",
        narrows=r"\b(?:did(?! i (?:say|ask))|done|were|was(?! i\W*$))\b|やった|した(?!い)",
    ),
    "session": Wording(
        rf"\b(?:when (?:was|did we have) (?:our|the) )?{_LAST} (?:time|conversation|chat|session|talk|discussion)\b"
        r"|\b(?:where (?:did |had |have )?)?(?:we|i) (?:(?:leave|left|stop\w*) (?:things |it )?off"
        r"|stop(?:ped)?(?=\W*$| last))\b"
        r"|\bwhere (?:were we|was i(?=\W*$)|(?:did |had |have )?we (?:get|got|leave) (?:to|things))\b"
        rf"|\b(?:when (?:did )?we|(?<!when did )i|we) last {_TALK}|\bwhen we {_TALK}"
        rf"|\b(?:we|i) (?:been )?{_TALK}(?: about| on| you)? (?:last|before|earlier|previously|most recently"
        r"|the other day)\b(?! \w)"
        rf"|\blast thing (?:we|i|you) {_TALK}|\b(?:my|your) {_LAST} (?:question|message|request|answer)"
        rf"|\b(?:were we|we were) (?:(?:just )?{_TALK}|in the middle of)"
        r"|\b(?:was i|i was) (?:just )?(?:working on|saying|asking|in the middle of)"
        r"|\bcatch me up\b"
        r"|前回|(?:この前|この間|こないだ|さっき|先ほど|先日|以前|直前|前に?|最後に|直近)"
        r"(?=.*(?:話|相談|やり[と取]り|チャット|セッション|続き|作業))"
        r"|最後の(?:会話|セッション|チャット|やり[と取]り)|どこまで(?:話|進|や|終わ)",
        "cover happen get continue resume carry start end work decide agree suggest recommend conclude finish topic"
        " point conversation session together back time earlier before off",
        "話題 会話 相談 やりとり やり取り チャット セッション 続き 再開 始め 作業 決め 決ま 進め 進ん 聞"
        " 聞き 質問 結論 いつ ろう よう ましょう",
        settles=r"\bwhere\S* (?:\w+ )?(?:we|i) (?:leave|left) off(?: last time)?\W*$",
    ),
    "profile": Wording(
        r"\b(?:about|abt|on|of|describe|introduce|summari[sz]e) "
        r"(?:me|myself|us|(?:the|this|my|our) (?:user|project|person|life))\b"
        r"|\bwho (?:am i|i am|is (?:the|this) user)\b|\b(?:know|remember|sum) me\b"
        r"|\bi(?:'m| am) like\W*$|\bmy (?:life )?story so far|\b(?:kind|sort|type) of person\b"
        r"|\b(?:my|user|user's|project) (?:profile|background|preferences|bio|personal details|context)\b"
        r"|\b(?:what|everything|all)(?: (?:do|have|did|else|that|facts|info\w*))* (?:you|u)(?:'ve| have)? "
        r"(?:know|remember|learn|stored|saved)\w*\b(?! (?:about|of) (?:it|this|that))"
        r"|\bin (?:your )?memory\b|\b(?:all|your)(?: of)?(?: my| your| the)?(?: stored| saved)? memories\b"
        r"|\b(?:have i|i have|i've) (?:told|shared with) you\b(?! about (?:it|this|that))"
        r"|(?:私|わたし|あたし|僕|ぼく|俺|自分|ユーザー?|プロジェクト)(?:について|に関し?|のこと"
        r"|の(?:情報|概要|好み|人物像|人となり|自己紹介|基本情報|全体像|現状)|(?:って|は|が)(?:どんな|誰|だれ|どういう)|を紹介)"
        r"|(?:保存|記録)(?:され|し)(?:てい?る|た)(?:記憶|情報|こと|内容)"
        r"|プロフィール|(?:何|なに)を(?:覚え|知っ|記憶し)て|(?:(?:覚え|知っ|記憶し)てい?る|覚えた)(?:こと|内容|情報)"
        r"|(?:今|これ)まで.{0,3}(?:話した|伝えた|教えた)",
        "learn store save keep gather hold note memory fact personal profile background preference bio write dump"
        " describe think file record time word few state status",
        "人 人間 人物 把握 保存 記録 書 思う 範囲 限り",
        narrows=r"\bis +in\W*$",
        settles=r"^(?:(?!\b(?:my|if|whether)\b).)*\byou(?:'ve| have)? \w+(?: up| out)? about me(?: so far)?\W*$"
        r"|^(?:(?:今|これ)までに?)?(?:私|わたし|僕|俺|自分)(?:について|のことを?)、?(?![^、何]*(?<!こと)[はがのを])",
    ),
}
PERIOD = Wording(
    r"\b(?:what|any|how(?:'s| was| did| has| is)|sum|recap|overview|review|highlights|events|timeline|tell me|catch me"
    r"|(?:walk|run|take) me|fill me|show me|remind me|am i (?:busy|free)|my (?:schedule|agenda|calendar|plans))"
    r"|何|なに|なんか|トピック|どんな|どう|まとめ|要約|振り返|出来事|できごと|予定|スケジュール|教えて|こと|内容|近況",
    "happen cover event highlight news timeline conversation session topic notable interesting big new plan schedule"
    " agenda calendar appointment busy free come work accomplish achieve life back look like together around since"
    " until decide change month week",
    "出来事 できごと トピック ニュース 予定 スケジュール 様子 話題 会話 相談 やりとり やり取り 作業 活動 中 頃 ごろ"
    " あたり 以降 以来 起き 起こ 過ご 入 決め 決ま 変わ 進め 一年 1年 月 週 日 年 感じ",
    narrows=r"\b(?:(?:was|is) (?:my )?work|(?:what|which) (?:plan|work)|did (?:i|we) have)\b",
)
