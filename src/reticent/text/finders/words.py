"""Closed classes of English words, without case or accents. Patterns and the CRF share them."""

MONTHS = "january february march april may june july august september october november december"
SHORT_MONTHS = "jan feb mar apr jun jul aug sep sept oct nov dec"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
TITLES = "mr mrs ms mx dr prof mme mlle messrs"
PARTICLES = "van von der den de del della di da dos das du la le el al bin ibn ben ten ter zu mac"
STREETS = (
    "street st road rd avenue ave lane ln drive boulevard blvd terrace crescent highway hwy "
    "parkway pkwy"
)
STATES = (
    "al ak az ar ca co ct de dc fl ga hi id il in ia ks ky la me md ma mi mn ms mo mt ne nv nh nj "
    "nm ny nc nd oh ok or pa pr ri sc sd tn tx ut vt va wa wv wi wy aa ae ap"
)
UNITS = (
    "mg mcg ug g kg lb lbs oz ml dl l cc iu u unit units meq mmol umol mol ng pg mm cm m km mmhg "
    "bpm kcal cal calories hz khz mhz rpm gy cgy cells copies cfu tablets tabs steps ms kb mb gb "
    "px ft miu"
)
#: Stems of generic drug names that end no person's name.
DRUG_ENDINGS = (
    "umab imab tinib flozin gliptin glutide xaban sartan astatin opril april olol azole mycin "
    "cillin oxacin cycline dipine azepam oxetine triptan parin profen setron thiazide"
)
CURRENCY_CODES = (
    "usd eur gbp chf jpy cny inr cad aud nzd sek nok dkk pln czk huf ron bgn rub uah try trl brl "
    "mxn zar dem frf ats itl nlg"
)
CURRENCIES = (
    "dollar dollars euro euros sterling francs yen yuan rupees kronor kroner krona zloty zlotys "
    "lira liras lire roubles rubles pesos schillings forints korunas lei levs guilders hryvnias"
)
NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety "
    "hundred thousand million billion"
)
#: What follows a name that stands for an illness, a test or an instrument.
AILMENTS = (
    "disease syndrome disorder palsy lymphoma sarcoma tumor tumour ulcer cyst fracture phenomenon "
    "thyroiditis esophagus oesophagus encephalopathy dystrophy ataxia aphasia chorea dementia "
    "virus fever reflex sign triad score scale criteria classification maneuver manoeuvre "
    "procedure catheter stain smear test contracture neuroma diverticulum angina anomaly"
)
EPONYMS = (
    "parkinson parkinsons alzheimer alzheimers crohn crohns huntington addison graves paget "
    "cushing hodgkin hashimoto raynaud sjogren tourette marfan meniere kaposi asperger guillain "
    "barre ehlers danlos duchenne wernicke korsakoff gehrig lyme kawasaki behcet dupuytren apgar "
    "babinski romberg gleason doppler holter valsalva lewy willebrand creutzfeldt klinefelter"
)
#: Surnames too common to pass before any word of ``AILMENTS``, by the one word that clears them.
COMMON_EPONYMS = {
    "disease": "wilson still hansen pick",
    "syndrome": "down turner lynch johnson white gilbert reye conn horner noonan williams",
    "palsy": "bell erb",
    "catheter": "foley hickman ganz",
    "sign": "murphy homan homans kernig",
    "procedure": "whipple hartmann",
    "score": "wells bishop framingham",
    "cyst": "baker",
    "fracture": "colles",
    "esophagus": "barrett",
    "oesophagus": "barrett",
    "virus": "barr",
}

# A stored model's weights rest on these roles: they are frozen with its format's version. A word
# in two takes the later.
CLASSES = {
    "state": STATES,
    "unit": UNITS,
    "particle": PARTICLES,
    "street": f"{STREETS} way close place square gardens plaza circle trail pike row alley quay",
    "foreign street": (
        "rue via viale piazza corso calle avenida rua plaza strasse str gasse weg platz allee ul "
        "ulica utca chemin quai carrer paseo travessa praca straat laan vej gade gatan vagen katu"
    ),
    "flat": "apt apartment suite ste flat floor room box building po",
    "area": "county city town village district province region state island valley beach heights",
    "compass": "north south east west northern southern eastern western central upper lower",
    "saint": "saint san santa los las mount mt fort port lake",
    "st": "st",
    "new": "new",
    "clinic": (
        "hospital hosp clinic infirmary hospice center centre ctr healthcare memorial facility"
    ),
    "medical": "medical med health general regional community",
    "body": (
        "university college school academy institute council ministry department authority agency "
        "office association foundation society union party committee church prison police"
    ),
    "court": "court tribunal",
    "company": (
        "inc incorporated ltd limited llc llp plc gmbh ag ab bv corp corporation company group "
        "holdings partners associates bank insurance systems solutions technologies services"
    ),
    "title": TITLES,
    "rank": (
        "miss sir dame lady lord doctor professor nurse judge justice officer sergeant sgt captain "
        "capt rev reverend president senator governor coach detective inspector"
    ),
    "suffix": "jr sr ii iii phd rn np esq dds",
    "kin": (
        "wife husband son daughter mother father sister brother partner friend neighbour neighbor "
        "colleague aunt uncle cousin niece nephew grandson granddaughter mum mom dad child baby"
    ),
    "human": "patient pt client customer applicant man woman male female boy girl",
    "name": "name named surname called nickname alias",
    "greeting": "dear hi hello hey thanks regards sincerely cheers",
    "born": "born dob birth",
    "month": f"{MONTHS} {SHORT_MONTHS}",
    "may": "may march",
    "weekday": WEEKDAYS,
    "period": "year years month months week weeks day days hour hours",
    "number": NUMBERS,
    "currency": f"{CURRENCY_CODES} {CURRENCIES} pounds",
    "ailment": AILMENTS,
    "eponym": EPONYMS,
    "article": "the a an",
    "pronoun": "i you he she it we they me him us them who",
    "possessive": "my your his her its our their",
    "modal": "will would can could shall should must do does did try",
    "be": "is are was were am be been",
    "and": "and or &",
    "s": "s",
    **{word: word for word in ("of", "in", "at", "on", "to", "from", "by", "for", "with")},
}
ROLES = {word: role for role, words in CLASSES.items() for word in words.split()}
#: Roles of the words that hold a sentence together.
GRAMMAR = frozenset(list(CLASSES)[list(CLASSES).index("article") :])
#: Roles of the words in a name that name nobody.
BESIDE_NAMES = frozenset(["title", "degree", "rank", "particle", "kin", "and", "of", "article"])


def any_of(*lists: str) -> str:
    """A regular expression for any one of the words."""
    return "(?:" + "|".join(sorted(" ".join(lists).split(), key=len, reverse=True)) + ")"
