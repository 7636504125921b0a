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
DIRECTIVE = _any_of(
    """add address answer apply ask assume attach avoid break call cc check cite close commit confirm convert copy
    create delete deploy describe display document edit email end explain follow format give_me greet highlight
    include indent install keep_(?:answers|replies|responses|code|the|it_(?:short|brief)) link list log make_sure
    mention merge modify name notify offer open pin prefer prefix present print provide push put quote rebase
    recommend refer remove reply report respond return round run save schedule send share show sign sort speak
    specify spell squash start state store suggest summari[sz]e tag tell_me test touch translate update use validate
    verify warn wrap write be_(?:brief|concise|formal|polite|direct)"""
)
ERRAND = _any_of("book buy call cancel email file order pay phone pick_up renew reschedule send submit")
