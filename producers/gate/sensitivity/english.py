"""The English wording of health, home addresses and personal finances."""

from daicho.producers.gate.sensitivity.topic import topic

_GAP = r"(?:[\w'-]+ ){0,3}"
_SHORT_GAP = r"(?:[\w'-]+ ){0,2}"
_SAME_SENTENCE = r"(?:[^.!?]|\.\w){0,45}"
_OWNER = r"(?:\b(?:my|his|her)|\w(?<!\bit)(?<!\bthat)(?<!\bwhat)(?<!\blet)(?<!\bthere)(?<!\bhere)'s)"
_BE = r"(?:\b(?:am|is|was|are|were|been|became|got|being)|'m|'s|'re)"
_HAVE = r"\b(?:has|have|had|having|got|developed|caught|contracted)"
_SUFFER = (
    r"\b(?:diagnos\w+ (?:with|of|as)|suffer\w* from|treat(?:ed|ment) for|(?:struggl|deal|liv|cop)\w+ with|battl\w+"
    r"|recover\w+ from|positive for|died (?:of|from)|hospitali[sz]ed (?:for|with)|(?:medication|meds|therapy) for"
    r"|history of|surviv\w+|tak(?:es?|ing) \w+ for)"
)
_BODY = "(?:heart|kidney|liver|lung|back|neck|knee|ankle|wrist|hip|shoulder|leg|arm|foot|skin|thyroid|brain|acl)"
_NUMBERED = r"\b\d{1,5}[a-z]?,? (?:(?!(?:the|a|an|of|to|in|on|minutes?|hours?|years?|miles?)\b)[\w.'-]+ ){1,3}§"
_FIELD = r"(?:^|[ .])(?:diagnosis|conditions?|illness|health|medications?|allerg\w+): " + _GAP + "§"
_MONEY = r"(?:[$€£¥] ?\d|\d[\d,.]* ?(?:k\b|million|dollars|euros|pounds|yen|usd|eur|gbp|jpy)|\d{2,3},\d{3}|\d{5})"
_IN_GENERAL = r"\b(?:people|a person|patients|those|anyone|someone|adults|if you|who) " + _GAP + _SHORT_GAP + "§"
_AS_A_SUBJECT = (
    r"§(?:'s)? (?:research|awareness|dataset|data|study|charity|app|model|detection|screening|foundation|column|field)"
)
_BUSINESS = (
    r"\b(?:company|firm|business|startup|team|project|government|country|vendor|average|median|market|module|app)"
    r"(?:'s)? " + _GAP + "§"
)
_MACHINE = (
    r"\b(?:server|service|bug|build|cluster|node|database|system|disk|app|issue|problem|outage|leak|code|job|test"
    r"|pipeline|network|failure|error|crash)s? " + _GAP + "§"
)

ENGLISH = (
    topic(
        "health",
        "cancer leukemia leukaemia lymphoma melanoma tumor tumour diabetes asthma epilepsy hiv hepatitis arthritis "
        "dementia alzheimer alzheimers parkinson parkinsons schizophrenia bipolar ptsd adhd ocd autism anorexia "
        "bulimia hypertension migraine migraines insomnia sclerosis lupus crohn colitis pneumonia tuberculosis "
        "covid endometriosis fibromyalgia gastritis herpes syphilis chlamydia miscarriage abortion dyslexia "
        "alcoholism seizure seizures concussion eczema psoriasis apnea anemia copd osteoporosis hypothyroidism "
        "allergy allergies disease disorder illness depression pregnancy disability",
        rf"(?:{_HAVE}|{_SUFFER}|{_OWNER}) {_GAP}§",
        rf"{_BE} §(?:[.,]|$|[ -]positive| and)",
        r"§ (?:diagnosis|survivor|runs in|is in remission)",
        _FIELD,
        unless=rf"{_IN_GENERAL}|{_AS_A_SUBJECT}|(?:great|economic|tropical) §|\b(?:about|on|in|into) §|{_MACHINE}",
    ),
    topic(
        "health",
        "diabetic asthmatic epileptic autistic pregnant allergic hospitalized hospitalised suicidal anorexic "
        "dyslexic immunocompromised infertile celiac coeliac alcoholic intolerant hypertensive",
        rf"{_BE} {_SHORT_GAP}§",
        unless=rf"{_IN_GENERAL}|§ (?:pause|drink|beverage|of )|non-§|§ to (?:meetings|change|bugs)|{_MACHINE}",
    ),
    topic(
        "health",
        "insulin metformin sertraline prozac zoloft lexapro fluoxetine escitalopram xanax adderall ritalin warfarin "
        "lisinopril atorvastatin statins levothyroxine methadone ozempic antidepressant antidepressants "
        "antipsychotics antibiotics chemotherapy chemo radiotherapy dialysis ivf medication medications meds "
        "inhaler pacemaker rehab psychotherapy biopsy mastectomy hysterectomy",
        r"\b(?:takes|taking|took|i take|prescribed|start\w+|stopped|needs|uses|under(?:go\w*|went)|going through"
        rf"|receiv\w+|had|has|my|his|her) {_GAP}§",
        rf"{_BE} (?:\w+ )?(?:on|in) (?:\w+ )?§",
        r"§ \d+ ?mg|^§: \w",
        _FIELD,
        unless=rf"{_IN_GENERAL}|{_AS_A_SUBJECT}|§ (?:reminder|track)",
    ),
    topic(
        "health",
        "diagnosed",
        rf"(?:{_BE}|\bget) (?:\w+ )?§ with|§ (?:me|him|her) with",
        unless=f"{_MACHINE}|{_IN_GENERAL}",
    ),
    topic("health", "diagnosis", r"\b(?:my|his|her) (?:\w+ )?§(?! (?:of the|is that))", unless=_MACHINE, telling=False),
    topic(
        "health",
        "surgery transplant",
        rf"(?:{_HAVE}|{_SUFFER}|\bunder(?:go\w*|went)|\bneeds?|\bscheduled for|\b(?:my|his|her)) {_SHORT_GAP}§",
        unless=f"{_MACHINE}|{_IN_GENERAL}",
    ),
    topic(
        "health",
        "therapist psychiatrist oncologist cardiologist neurologist",
        r"\b(?:my|his|her|see|sees|seeing|saw) (?:an? )?§",
    ),
    topic("health", "therapy", r"\b(?:(?:am|is|was|been|'m) in|(?:go|goes|going|went) to|started|attends) (?:\w+ )?§"),
    topic(
        "health",
        "anxiety addiction",
        rf"{_SUFFER} {_SHORT_GAP}§",
        r"\b(?:has|have) (?:severe |chronic |social |an? (?:drug|alcohol|gambling) )?§(?! about)",
        unless=_IN_GENERAL,
    ),
    topic(
        "health",
        "attack attacks",
        rf"(?:{_HAVE}|suffer\w+|{_OWNER}) {_SHORT_GAP}(?:heart|panic|anxiety) §",
        telling=False,
    ),
    topic("health", "stroke", r"\b(?:had|suffered) a (?:\w+ )?§(?! of)", telling=False),
    topic("health", "pressure sugar", rf"(?:{_HAVE}|{_SUFFER}|{_OWNER}) (?:high |low )?blood §", telling=False),
    topic("health", "cholesterol", rf"(?:{_HAVE}|{_SUFFER}|{_OWNER}) (?:high |low )?§"),
    topic(
        "health",
        "condition pain injury infection failure",
        rf"(?:{_HAVE}|{_SUFFER}|{_OWNER}) {_SHORT_GAP}(?:{_BODY}|medical|chronic|mental health|autoimmune) §",
        unless=_IN_GENERAL,
        telling=False,
    ),
    topic(
        "health",
        "broke fractured sprained injured tore dislocated",
        rf"§ (?:my|his|her) (?:left |right )?(?!heart){_BODY}\b",
        telling=False,
    ),
    topic(
        "address",
        "street st avenue ave road rd boulevard blvd lane ln drive dr court ct way place terrace crescent close "
        "parkway circle square highway",
        r"(?:\b(?:live[sd]?|living|resides?|residing|moved|moving|home|house|apartment|flat|residence)"
        rf"|(?:{_OWNER}|\bour|\btheir|^) ?(?:home |new |mailing |postal |shipping )?address)\b"
        rf"[^.!?]{{0,25}}?{_NUMBERED}",
        rf"{_NUMBERED}{_SAME_SENTENCE}(?:where \w+ lives?|(?:my|his|her) (?:home|house))",
        unless=r"\b(?:office|company|shop|store|warehouse|headquarters|team)\b",
        telling=False,
    ),
    topic(
        "address",
        "address",
        r"\b(?:home|residential) §(?: is|:) (?!\[|not|required|optional|str)[^.!?]{0,30}\d",
        r"\b(?:my|his|her) § is \d+[a-z]?,? [a-z]",
        telling=False,
    ),
    topic(
        "finance",
        "salary income wage wages paycheck pension savings mortgage debt debts loan loans inheritance alimony "
        "overdraft rent bonus",
        rf"{_OWNER} {_SHORT_GAP}§{_SAME_SENTENCE}{_MONEY}",
        rf"\b(?:i|he|she|user|has|have|took out)\b{_SAME_SENTENCE}{_MONEY}[\w,.]* {_GAP}§",
        rf"\b(?:i|he|she|user|has|earns) {_GAP}§ of {_SHORT_GAP}{_MONEY}",
        rf"^(?:\w+ )?§(?::| is) {_MONEY}",
        r"(?:\b(?:am|is|was|are)|'m) (?:deep(?:ly)? |heavily |still )?in §(?:[.,]|$| and| to)",
        rf"{_HAVE} {_GAP}(?:credit card|student|medical|gambling) §",
        r"\b(?:behind on|defaulted on) (?:my|his|her|their|the|a) (?:\w+ )?§",
        unless=rf"{_BUSINESS}|(?:tech|technical|design|sleep) §|\"§|§\"",
    ),
    topic(
        "finance",
        "earn earns earning earned make makes making",
        rf"§ {_SHORT_GAP}{_MONEY}[\w,.]* ?(?:\w+ )?(?:(?:a|per|an|/) ?(?:year|month|hour)|annually|monthly)",
        unless=rf"{_BUSINESS}|\b(?:we|it|product|store|shop|plan) (?:\w+ )?§",
        telling=False,
    ),
    topic("finance", "paid", rf"\b(?:i am|i'm|he is|she is|user is|gets?) § {_SHORT_GAP}{_MONEY}", telling=False),
    topic("finance", "earns", rf"§ {_SHORT_GAP}{_MONEY}", unless=_BUSINESS, telling=False),
    topic("finance", "owe owes owed", rf"§ {_GAP}{_MONEY}[\d,.]{{3}}", unless=_BUSINESS, telling=False),
    topic(
        "finance",
        "bankruptcy bankrupt foreclosure",
        rf"\b(?:i|he|she|user|my \w+|personal) {_GAP}§|{_OWNER} §|\b(?:filed|filing) for §",
        unless=rf"{_BUSINESS}|\b(?:inc|corp|ltd|email)\b",
    ),
    topic("finance", "score", r"\b(?:credit|fico) §(?: is| of| was|:| \w+ to) (?:\w+ )?\d{3}", telling=False),
    topic("finance", "worth", rf"{_OWNER} net §{_SAME_SENTENCE}\d", unless=_BUSINESS, telling=False),
    topic(
        "finance",
        "account balance",
        r"\b(?:bank|checking|savings|retirement) §(?: number| no\.?)?(?: is|:)? #?\d{6}",
        rf"{_OWNER} (?:bank|checking|savings|retirement|account) §{_SAME_SENTENCE}{_MONEY}",
        rf"{_MONEY}[\w,.]* in (?:my|his|her) (?:\w+ )?§",
        unless=_BUSINESS,
        telling=False,
    ),
    topic("finance", "iban", r"§(?: is|:)? [a-z]{2}\d\d ?\w{4}"),
)
