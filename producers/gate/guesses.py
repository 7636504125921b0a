"""Tells a guess or a supposition from a statement."""

import re
import unicodedata

_QUOTED = re.compile(
    r"\"[^\"\n]{1,200}\"|“[^“”\n]{1,200}”|`[^`\n]{1,200}`|「[^「」]{1,200}」|(?<!\w)'[^'\n]{1,60}'(?!\w)"
)
_HEDGE_WORD = r"(?:maybe|perhaps|probably|possibly|might|may)"
_NAMED = re.compile(
    rf"\b(?:(?:words?|terms?|called|named|labell?ed|say|saying|write|writing|avoid)|yes,? no,? (?:or|and)|yes/no)"
    rf"[ /]{_HEDGE_WORD}(?:(?:,| or| and) {_HEDGE_WORD}){{0,5}}(?= ?(?:[.,;!]|$|(?:in|when|to|as|is|too|means)\b))",
    re.IGNORECASE,
)
_CLAUSE_START = r"(?:^|(?<=[.!?;:,] ))"
_ENGLISH = re.compile(
    rf"""\b(?:
        (?<![-./_])(?:maybe|perhaps|probably|presumably|supposedly|allegedly|apparently|seemingly|conceivably
            |hypothetically|reportedly|prolly|dunno|iirc|afaik)(?![-_/(]|\.\w)
      | (?<!not\ )(?<!n't\ )(?<!cannot\ )(?<!\ can\ )possibly
      | (?<!\ its\ )(?<!\ his\ )(?<!their\ )(?<!\ our\ )(?<!\ my\ )(?<!the\ )(?<!military\ )might(?:n't|'ve)?
      | (?:i|we)(?:\ (?:do\ not|don't|really|kind\ of|still|would)|'d)?
            \ (?:think|guess|suppose|suspect|reckon|believe|assume|imagine|presume|doubt|wonder|bet)
            (?!\ (?:about|of|in|highly|on|you[.!]|responsibility|ownership)\b)
      | i(?:'m|\ am)\ (?:guessing|assuming|wondering|(?:pretty|fairly|almost)\ (?:sure|certain))
      | (?:my|our)\ (?:best\ )?(?:guess|hunch)|i\ have\ a\ (?:feeling|hunch)|(?:just|only)\ a\ guess
      | (?:not|n't)\ (?:(?:quite|entirely|totally|really|100%)\ )?(?:sure|certain\ (?:if|whether|that|but))
      | (?:unsure|unclear|uncertain)\ (?:if|whether)
      | if\ i\ (?:remember|recall)|as\ far\ as\ i\ (?:know|can\ tell)|rumou?r\ has\ it|rumou?red\ to
      | (?:seems?|appears?)\ (?:to\ (?:be|have)|that|like|as\ if)|seems?\ to|it\ (?:seems|looks\ (?:like|as\ if))
      | (?:is|are|'s|will|would|most|very|quite)\ (?:un)?likely(?!\ (?:to\ )?(?:cause\ of|customers))
      | it(?:'s|\ is)\ possible\ that|there(?:'s|\ is)\ a\ (?:\w+\ )?(?:chance|possibility)|chances\ are
      | (?<!the\ )what\ if|if\ \w+(?:\ \w+)?\ (?:were|was)\ to|if\ (?:i|he|she|it)\ were|were\ (?:we|i)\ to
      | if\ [^.!?]{{1,100}}?\ (?:would|could\ have)(?!\ (?:like|prefer|rather))(?<!you\ would)
      | could\ (?:well\ )?(?:be|have\ been)
      | {_CLAUSE_START}(?:suppose|supposing|imagine|pretend|let's\ (?:say|suppose|assume|imagine|pretend)|in\ theory)
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_MAY = re.compile(r"\b(?:(\w+) )?(may) ((?:not |also |or may not )?)(\w+)(?: (\w+))?", re.IGNORECASE)
_GRANTS = re.compile(
    r"\b(?:only|no|nobody|anyone|everyone|you|guests|visitors|users|members|employees|staff|admins|administrators"
    r"|customers|clients|students|contractors|agents|owners|reviewers|operators|callers|developers|engineers"
    r"|managers|tenants|residents|children|passengers|interns|contributors|maintainers)\b",
    re.IGNORECASE,
)
# Nobody is given permission to do these.
_UNWILLED = re.compile(r"be|have|need|want|prefer|like|fail|break|cause|seem|happen|lose|become|know|get|well|not")
_PERMITTED = re.compile(r"used|shared|copied|merged|deployed|taken|submitted|parked|stored|expensed|omitted|returned")
_BEFORE_THE_MONTH = re.compile(r"in|of|on|by|since|until|till|from|to|last|next|early|late|mid|every|before|after|\d+")
_JAPANESE = re.compile(
    r"たぶん|多分(?!に|野|岐|割)|おそらく|恐らく|もしかし(?:たら|て)|もしかすると|ひょっと(?:し|する)|どうやら"
    r"|かも(?:しれ|知れ|です|ね|な(?!く)|よ|[。、!?…]|$)|だろう(?!と(?!思)|が)|でしょう|であろう|気が(?:する|します|して)"
    r"|と(?:思う|思います|思われ|おもう|おもいます)|(?<![てで愛女男供間性分])らしい(?:です|よ|ね|が|けど|[。、!]|$)"
    r"|(?:みたい|よう)(?:だ|です)(?:が|けど|ね|よ|[。、!]|$)(?<![てで]みたいです)|っぽい(?:です)?(?:[。!]|$)"
    r"|(?:可能性|おそれ|恐れ)[がも](?:ある|あり(?!ませ)|高い)|はず(?:だ|です|[。、]|$)|かな[あぁ]?(?:[。?…]|$)"
    r"|(?<![ぁ-ゖ一-鿿]仮)仮に|(?:だ|た|る)と(?:したら|すれば|仮定)|(?:の|ん)(?:では|じゃ)ないか|確か、|定かで[はな]"
)


def is_guess(text: str) -> bool:
    """Whether the text hedges or supposes. Permission, a standing condition and a quoted hedge are statements."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
    unquoted = _QUOTED.sub("_", text)
    if any(map(str.isalnum, unquoted)):
        text = unquoted
    text = _NAMED.sub("_", text)
    if not text.isascii() and _JAPANESE.search(text):
        return True
    return any(not _is_name(found) for found in _ENGLISH.finditer(text)) or any(map(_doubts, _MAY.finditer(text)))


def _is_name(found: re.Match[str]) -> bool:
    """A capital in mid-sentence makes a name: the Maybe type, Might and Magic."""
    before = found.string[max(0, found.start() - 2) : found.start()]
    return found[0] in ("Maybe", "Might") and before[:1].isalnum()


def _doubts(found: re.Match[str]) -> bool:
    """Whether this "may" is about likelihood, and is not the month, a name or permission."""
    before, may, adverb, verb, following = (part or "" for part in found.groups())
    if may != "may" and not (may == "May" and not before and verb in ("be", "have", "need")):
        return False
    if verb[0].isdigit() or verb in ("and", "or", "is", "i", "we") or _BEFORE_THE_MONTH.fullmatch(before.lower()):
        return before.isdigit() and verb in ("be", "have")
    if adverb.startswith("or"):
        return True
    if _UNWILLED.fullmatch(verb):
        return not (verb == "be" and _PERMITTED.fullmatch(following)) and following not in ("up", "at")
    subject = found.string[max(0, found.start(2) - 40) : found.start(2)].rpartition(". ")[2]
    return verb != "only" and not _GRANTS.search(subject)
