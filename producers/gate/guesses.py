"""Tells a guess or a supposition from a statement."""

import re
import unicodedata

from daicho.text.regex import regex

_QUOTED = regex(r"\"[^\"\n]{1,200}\"|“[^“”\n]{1,200}”|`[^`\n]{1,200}`|「[^「」]{1,200}」|(?<!\w)'[^'\n]{1,60}'(?!\w)")
_HEDGE_WORD = r"(?:maybe|perhaps|probably|possibly|might|may)"
_NAMED = regex(
    rf"\b(?:(?:words?|terms?|called|named|labell?ed|say|saying|write|writing|avoid)|yes,? no,? (?:or|and)|yes/no)"
    rf"[ /]{_HEDGE_WORD}(?:(?:,| or| and) {_HEDGE_WORD}){{0,5}}(?= ?(?:[.,;!]|$|(?:in|when|to|as|is|too|means)\b))",
    re.IGNORECASE,
)
_CLAUSE_START = r"(?:^|(?<=[.!?;:,] ))"
_ENGLISH = regex(
    rf"""\b(?:
        (?<![-./_])(?:maybe|perhaps|probably|presumably|supposedly|allegedly|apparently|seemingly|conceivably
            |hypothetically|reportedly|prolly|dunno|iirc|afaik)(?![-_/(]|\.\w)
      | (?<!not\ )(?<!n't\ )(?<!cannot\ )(?<!\ can\ )possibly(?!\ can\b)
      | (?<!\ its\ )(?<!\ his\ )(?<!their\ )(?<!\ our\ )(?<!\ my\ )(?<!the\ )(?<!military\ )might(?:n't|'ve)?
      | (?:i|we)(?:\ (?:do\ not|don't|really|kind\ of|still|would)|'d)?
            \ (?:think|guess|suppose|suspect|reckon|believe|assume|imagine|presume|doubt|wonder|bet)
            (?!\ (?:about|of|in|highly|on|you[.!]|responsibility|ownership)\b)
      | i(?:\ would|'d)\ say|i\ (?:feel\ like|heard)\ (?:that|the|this|it|we|they|he|she)
      | i(?:'m|\ am)\ (?:guessing|assuming|wondering|unsure|(?:pretty|fairly|almost)\ (?:sure|certain))
      | (?:my|our)\ (?:best\ )?(?:guess|hunch|(?:hypothesis|theory)\ is)
      | i\ have\ a\ (?:feeling|hunch)|(?:just|only)\ a\ guess
      | (?:not|n't)\ (?:(?:quite|entirely|totally|really|100%)\ )?(?:sure(?!-)|certain\ (?:if|whether|that|but))
      | (?:unsure|unclear|uncertain)\ (?:if|whether)
      | if\ i\ (?:remember|recall)|as\ far\ as\ i\ (?:know|can\ tell)|rumou?r\ has\ it|rumou?red\ to
      | appears?\ (?:to\ (?:be|have)|that|as\ if)|seems?|(?:it\ |{_CLAUSE_START})(?:looks|sounds)\ (?:like|as\ if)
      | (?<!more\ )(?<!less\ )(?<!how\ )(?<!the\ most\ )(?:un)?likely(?!\()
      | most\ likely\ (?:\w+\ ){{1,2}}(?:is|was|are|were)
      | (?:is|are|was|were)\ potentially|{_CLAUSE_START}potentially\ an?
      | it(?:'s|\ is)\ possible\ (?:that|the|this|it|we|they|he|she)
      | there(?:'s|\ is)\ a\ (?:\w+\ )?(?:chance|possibility)|chances\ are
      | (?<!the\ )what\ if|if\ \w+(?:\ \w+)?\ (?:were|was)\ to|if\ (?:i|he|she|it)\ were|were\ (?:we|i)\ to
      | if\ (?:[^.!?,]{{1,100}}+,\ [^.!?,]{{0,40}}?|[^.!?,]{{1,80}}?\ (?:i|we|it|they))
            (?:\ would|'d|\ could\ have)(?!\ (?:like|prefer|rather))
      | could\ (?:well\ be|be(?!\ \w+ed\b)|have\ been|explain)
      | {_CLAUSE_START}(?:suppose|supposing|assuming|imagine|pretend|in\ theory
            |let's\ (?:say|suppose|assume|imagine|pretend))
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_A_CONDITION = regex(r"\b(?:if|when|whenever|unless)(?: [\w']+){0,4} ?\Z", re.IGNORECASE)
_IN_A_RULE = regex(
    r"(?:\b(?:any\w*|every\w*|always|never|before)"
    r"|(?:^|[.!] )(?:do not|don't|avoid|warn|flag|ask|confirm|report|skip))"
    r"(?: [\w'-]+){0,6} (?:that|which|who) \Z",
    re.IGNORECASE,
)
_PRECAUTION = regex(r"[^.!?]{1,120}?(?:,? so|;|, therefore) (?:[\w'-]+ ){0,4}(?:must|always|never|ha(?:ve|s) to)\b")
_MAY = regex(r"\b(may) (?=((?:not |also |or may not )?)(\w+)(?: (\w+))?)", re.IGNORECASE)
_GRANTS = regex(
    r"\b(?:only|no|each|any|nobody|anyone|everyone|you|guests|visitors|users|members|employees|staff|admins|administrators"
    r"|customers|clients|students|contractors|agents|owners|reviewers|operators|callers|developers|engineers"
    r"|managers|tenants|residents|children|passengers|interns|contributors|maintainers|agent|assistant|bot)\b",
    re.IGNORECASE,
)
# Nobody is given permission to do these.
_UNWILLED = regex(
    r"be|have|need|want|prefer|like|fail|break|crash|hang|cause|seem|happen|lose|become|know|get|well|not"
)
_AUTHORITY = regex(r"(?:approve|authori[sz]e|expense) \w+|not (?:contain|exceed|access) .*")
_PERMITTED = regex(
    r"contacted|reached|used|shared|copied|merged|deployed|taken|submitted|parked|stored|expensed|omitted|returned"
    r"|issued|null"
)
_BEFORE_THE_MONTH = regex(r"in|of|on|by|since|until|till|from|to|last|next|early|late|mid|every|before|after")
# Before a noun, a hedge says which things are meant, as in 危険かもしれない操作.
# Before ので, it gives the reason for a precaution.
_A_NOUN = "とき|もの|[ァ-ヶ一-鿿]|ので|ため|から"
_JAPANESE = regex(
    r"たぶん|多分(?!に|野|岐|割)|おそらく|恐らく|もしかし(?:たら|て)|もしかすると|ひょっと(?:し|する)|どうやら|きっと(?!り)"
    rf"|かも[し知]れ(?!ない(?:という|{_A_NOUN}))|(?<!し)かも(?:です|ね|な(?!く)|よ|[。、!?…]|$)"
    r"|だろう(?!と(?!思)|が)|でしょう|であろう|(?<!寒)(?<!吐き|やる)気が(?:する|します|して)"
    rf"|と(?:思う|思います|(?:思われ|考えられ|推測され)(?!る(?:{_A_NOUN}))|おもう|おもいます)"
    r"|(?<![てで愛女男供間性分晴ば])(?<!めず|わい|ほこ|いや)らしい(?:です|よ|ね|が|けど|[。、!]|$)"
    r"|(?:[りきれる]そう(?:だ|です)|[るた]みたい)(?:[。!]|$)"
    r"|(?:みたい|(?<!次の|下の|記の)よう)(?:だ|です)(?:が|けど|ね|よ|[。、!]|$)(?<![てで]みたいです)|っぽい(?:です)?(?:[。!]|$)"
    rf"|(?:可能性|おそれ|恐れ)[がも](?:(?:ある|高い)(?!{_A_NOUN})|あり(?!ませ))|はず(?:だ|です|[。、]|$)"
    r"|(?<![さわ])かな[あぁ]?(?:[。?…]|$)|(?:たら|れば)[^。]{1,40}のに(?:。|$)"
    r"|仮に[^。]{1,40}(?:たら|ても|なら|れば|場合)|(?:だ|た|る)と(?:したら|すれば|仮定)|(?:の|ん)(?:では|じゃ)ないか|確か、|定かで[はな]"
)


def is_guess(text: str) -> bool:
    """Whether the text hedges or supposes. Permission, a condition, a precaution and a quoted hedge do not."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    unquoted = _QUOTED.sub("_", text)
    if any(map(str.isalnum, unquoted)):
        text = unquoted
    text = _NAMED.sub("_", text)
    if not text.isascii() and _JAPANESE.search(text):
        return True
    return any(map(_hedges, _ENGLISH.finditer(text))) or any(map(_doubts, _MAY.finditer(text)))


def _hedges(found: re.Match[str]) -> bool:
    """False for a name, such as the Maybe type, and for the doubt that an instruction provides for."""
    before = found.string[max(0, found.start() - 80) : found.start()]
    if found[0] in ("Maybe", "Might") and before[-2:-1].isalnum():
        return False
    if found[0] == "might" and _PRECAUTION.match(found.string, found.end()):
        return False
    return not (_IN_A_CONDITION.search(before) or _IN_A_RULE.search(before))


def _doubts(found: re.Match[str]) -> bool:
    """Whether this "may" is about likelihood, and is not the month, a name or permission."""
    may, adverb, verb, following = (part or "" for part in found.groups())
    subject = found.string[max(0, found.start() - 40) : found.start()].rpartition(". ")[2]
    if may != "may" and not (verb in ("be", "have", "need") and not subject):
        return False
    if _BEFORE_THE_MONTH.fullmatch(subject.rstrip().rpartition(" ")[2].lower()):
        return False
    if verb[0].isdigit() or verb in ("and", "or", "is", "i", "we", "at", "in", "to"):
        return False
    if _IN_A_RULE.search(found.string[max(0, found.start() - 80) : found.start()]):
        return False
    if _PRECAUTION.match(found.string, found.end()):
        return False
    if _AUTHORITY.fullmatch(f"{adverb}{verb} {following}") and not re.search(r"(?i)\b(?:i|we|it|they) \Z", subject):
        return False
    if adverb.startswith("or"):
        return True
    if _UNWILLED.fullmatch(verb):
        return not (verb == "be" and _PERMITTED.fullmatch(following)) and following not in ("up", "at")
    return verb != "only" and not _GRANTS.search(subject)
