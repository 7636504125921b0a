"""The closed word lists of English that search needs."""

_FUNCTION_WORDS = """
a an the this that these those some any each every either neither both all such other another
i me my mine myself we us our ours ourselves you your yours yourself he him his himself she her hers herself
it its itself they them their theirs themselves
what which who whom whose when where why how
am is are was were be been being do does did doing done have has had having
will would shall should can could may might must
i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's she's it's they're they've that's what's
there's let's don't doesn't didn't isn't aren't wasn't weren't haven't hasn't won't can't couldn't wouldn't
and or but nor so if then than because as while though although whether
of in on at to for from by with about into onto over under between through during before after across
up down out off there here not no also too very just ever please
"""

_IRREGULAR = """
become became; begin began begun; break broke broken; bring brought; build built; buy bought; catch caught;
choose chose chosen; come came; deal dealt; dig dug; draw drew drawn; drink drank drunk; drive drove driven;
eat ate eaten; fall fell fallen; feed fed; feel felt; fight fought; find found; fly flew flown;
forget forgot forgotten; freeze froze frozen; get got gotten; give gave given; go went gone goes; grow grew grown;
hang hung; hear heard; hide hid hidden; hold held; keep kept; know knew known; lead led; learn learnt; leave left;
lend lent; lose lost; make made; mean meant; meet met; pay paid; ride rode ridden; run ran; say said; see saw seen;
seek sought; sell sold; send sent; shoot shot; show shown; sing sang sung; sit sat; sleep slept; speak spoke spoken;
spend spent; stand stood; steal stole stolen; swim swam swum; take took taken; teach taught; tell told;
think thought; throw threw thrown; understand understood; wake woke woken; wear wore worn; win won;
write wrote written; child children; foot feet; man men; mouse mice; person people; tooth teeth; woman women
"""

FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())

NAMES_TOO = frozenset({"May", "Will"})
"""Function words that, with a capital, are commonly names."""

BASE_FORMS = {form: family.split()[0] for family in _IRREGULAR.split(";") for form in family.split()[1:]}
"""The irregular forms that a stemmer cannot reduce."""
