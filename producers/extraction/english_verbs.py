"""The verbs that the English rules know, as alternatives for a pattern."""


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(word.replace('_', ' ') for word in words.split())})"


_IRREGULAR_PAST = _any_of(
    """ate became began bought broke brought built came caught chose drew drove fell flew found gave got grew had held
    kept led left lost made met paid quit ran rode sang sat saw sent shot slept sold spent spoke stood swam taught threw
    told took went woke won wore wrote"""
)
PAST = rf"(?:{_IRREGULAR_PAST}|[a-z]{{2,}}(?<!e)ed|agreed)"
UNINFLECTED = rf"(?:{PAST}|{_any_of('was were did can could will would shall should may might must knew felt said')}"
UNINFLECTED += rf"|{_any_of('thought heard forgot meant understood read put set hit cut let gotta cannot')}|\w+n't)"
ADVERB = _any_of(
    """also just really finally recently actually already still now currently usually generally always never even
    absolutely totally definitely strongly much both all first only often personally officially successfully"""
)
# What one can tell an assistant always or never to do. "Always good to see you" and "Never give up" are not here.
_KNOWN_DIRECTIVE = _any_of(
    """add address allow amend annotate answer apologi[sz]e apply ask assume attach avoid back_up benchmark book branch
    break build bump cache call capitali[sz]e catch cc change check cite clean close comment commit compile confirm
    convert copy create default define delete deploy describe disable display document double-check drop edit email
    enable encrypt end escalate escape explain export expose flag follow force[-\\s]push format generate give_me greet
    guess handle hard-?code highlight import include indent install label link lint list log make_sure mark mention
    merge migrate mock modify name notify offer open overwrite pin prefer prefix present preserve print provide publish
    pull push put quote raise read rebase rebuild recommend refer regenerate release remove rename reply report respond
    restart return review round run saniti[sz]e save schedule send set share show sign skip sort speak specify spell
    squash start state store suggest summari[sz]e tag tell_me test touch translate type-?check update upgrade use
    validate verify warn wrap write be_(?:brief|concise|formal|polite|direct)
    keep_(?!(?:going|trying|pushing|on|up|at|in|it\\sup|that|your?|an\\seye|[a-z]+ing)\\b)[a-z]+"""
)
_NO_DIRECTIVE = _any_of(
    """be been being done gone seen known taken given heard thought knew felt said meant mind say give lose forget
    remember believe trust stop let take make find have such quite rather half once twice again even just like not
    only about around at by for from in near on over to under with within without here there good great nice fun best
    better worth hard tough late sick cold hot warm calm quiet open free slow fast fine right wrong sure glad sad
    cherish chase embrace enjoy love appreciate treasure value underestimate doubt"""
)
# Any other word counts as a verb if it is uninflected and has an object or a condition: "Never vendor a library".
_OTHER_DIRECTIVE = (
    rf"(?!(?:{_NO_DIRECTIVE}|{PAST}|[a-z-]+(?:[^s]s|ing|[^aeiou]y|ful|ous|able|ive|less))\b)[a-z][a-z-]{{2,}}"
    r"(?= (?:the|an?|all|any|every|each|before|after) )"
)
DIRECTIVE = rf"{_KNOWN_DIRECTIVE}(?! your (?:heart|dreams?|passions?|gut|goals)\b)"
STANDING_DIRECTIVE = rf"(?:{DIRECTIVE}|{_OTHER_DIRECTIVE})"
ERRAND = _any_of("book buy call cancel email file order pay phone pick_up renew reschedule send submit")
