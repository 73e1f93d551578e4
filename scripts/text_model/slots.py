"""Generated training text: the patterns of phrases.txt, filled with made-up values."""

import random
import re
from pathlib import Path

from faker import Faker

from reticent.text.finders.labels import Labelled, Span
from reticent.text.finding import AMOUNT, DATE, DEMOGRAPHIC, ID, LOCATION, ORGANIZATION, PERSON

HERE = Path(__file__).parent
ENGLISH = ["en_US", "en_US", "en_GB", "en_CA", "en_AU", "en_IE", "en_NZ", "en_IN"]
FOREIGN = [
    "de_DE", "de_AT", "fr_FR", "fr_CA", "es_ES", "es_MX", "it_IT", "pt_BR", "pt_PT", "nl_NL",
    "nl_BE", "sv_SE", "da_DK", "no_NO", "fi_FI", "pl_PL", "cs_CZ", "sk_SK", "hu_HU", "ro_RO",
    "hr_HR", "sl_SI", "id_ID",
]  # fmt: skip
NAMES_ONLY = ["tr_TR", "et_EE", "lt_LT", "is_IS", "en_PK", "sw", "tw_GH", "yo_NG", "zu_ZA"]

#: Slots that are patterns themselves, with the kind of all that they hold.
PATTERNS = {
    "first": (PERSON, "<given>"),
    "last": (PERSON, "<family>"),
    "name": (PERSON, "{<given>|<family>}"),
    "person": (
        PERSON,
        "{<given> <family>|<given> <family>|<given> <family>|<given> <family>|<given> <L>."
        "|<given> <L>{.|} <family>|<L>. <family>|<given> <given> <family>"
        "|<given> <family>-<family>}",
    ),
    "reversed": (PERSON, "<family>, <given>{|| <L>.}"),
    "titled": (PERSON, "{Mr|Mrs|Ms|Miss|Mr.|Mrs.|Ms.|Dr.|Prof.} {<family>|<person>}"),
    "doctor": (PERSON, "{Dr|Dr.} {<family>|<person>}"),
    "anyone": (PERSON, "{<person>|<person>|<person>|<given>|<given>|<family>|<titled>}"),
    "place": (LOCATION, "{<town>|<town>|<town>|<TOWN>|<country>|<region>}"),
    "road": (LOCATION, "{{<scenery>|<family>} <street>|<street_name>}"),
    "saint": (LOCATION, "{St.|St|Saint} <given>{'s|}"),
    "surname_place": (LOCATION, "<family>{|-<family>| <family>}"),
    "initialism": (LOCATION, "<L><L><L>{|<L>}"),
    "clinic": (
        ORGANIZATION,
        "{<town>|<town>|<scenery>|<scenery> <scenery>|<saint>|<surname_place>|<initialism>} <care>",
    ),
    "company": (
        ORGANIZATION,
        "{<firm>|<firm>|<business>|<coinage>|{<coinage>|<family>|<trade_word>|<firm>} <trade>"
        "|<trade_word> {<trade_word>|<Word>} <trade>|{<town>|<scenery>} <body>|<initialism> <trade>"
        "|<trade_word><trade_word>|University of <town>}",
    ),
    "address": (
        LOCATION,
        "{<postal>|<house>|<house>{,|} <town>|<house>{, |\n| }<town>{, |\n| }"
        "{<state> <postcode>|<postcode>|<country>|<postcode>{, |\n| }<country>"
        "|<region> <postcode>}}",
    ),
    "house": (LOCATION, "{<street_address>|<street_address>|<n3> <road>}{|||{,|} <flat> <n3>}"),
    "flat": (None, "{Apt.|Apt|Suite|Flat|Unit}"),
    "nation": (DEMOGRAPHIC, "<nationality>"),
    "amount": (AMOUNT, "{$<n3>|£<n>.<n>|<n>,<n3> {euros|dollars}|{EUR|USD} <n3>}"),
    "month_year": (DATE, "<month> <year>"),
    "id": (ID, "{<n3><n3><n>|<L><L>-<n3><n3>|<n3>-<n>-<n><n>|<L><n3><n3>}"),
    "dose": (None, "{<n> mg|<n3>mg|<d>.5 mg|<n> units|1000 mg|<n> mL|<n3> mcg|5000 IU}"),
}
#: Slots that Faker fills, by the method's name.
FAKED = {
    "given": (PERSON, "first_name"),
    "family": (PERSON, "last_name"),
    "town": (LOCATION, "city"),
    "region": (LOCATION, "administrative_unit"),
    "street_name": (LOCATION, "street_name"),
    "street_address": (LOCATION, "street_address"),
    "postcode": (LOCATION, "postcode"),
    "postal": (LOCATION, "address"),
    "business": (ORGANIZATION, "company"),
    "phone": (ID, "phone_number"),
    "email": (ID, "email"),
}
FAKED_IN_ENGLISH = {
    "country": (LOCATION, "country"),
    "state": (LOCATION, "state_abbr"),
    "job": (DEMOGRAPHIC, "job"),
    "word": (None, "word"),
}
DATE_FORMATS = ("%d %B %Y", "%B %d, %Y", "%b %d %Y", "%m/%d/%Y", "%Y-%m-%d", "%d.%m.%y", "%B %d")
#: The share of names and towns that are misspelled into words that no list holds.
UNLISTED = 0.15
#: The share of names that are also ordinary words.
WORDLIKE = 0.06


def read_lists():
    pairs = (line.split(": ", 1) for line in _lines("lists.txt"))
    return {name: values.split(", ") for name, values in pairs}


def _lines(name):
    lines = (HERE / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("\\n", "\n") for line in lines if line and not line.startswith("#")]


class Writer:
    def __init__(self, seed):
        Faker.seed(seed)
        self.random = random.Random(seed)
        self.lists, self.phrases = read_lists(), _lines("phrases.txt")
        self.fakers = {locale: Faker(locale) for locale in {*ENGLISH, *FOREIGN, *NAMES_ONLY}}
        self.locale = "en_US"

    def document(self):
        text, spans = "", []
        for _ in range(self.random.choice((1, 1, 2, 3))):
            text += (
                self.random.choice(" \n" if text[-1] in ".?!" else ["\n", "\n\n"]) if text else ""
            )
            self.locale = self.random.choice(self.random.choice((ENGLISH, FOREIGN)))
            for piece, kind in self.expand(self.random.choice(self.phrases)):
                if kind and piece:
                    spans.append(Span(len(text), len(text) + len(piece), kind, kind))
                text += piece
        return Labelled(text, spans)

    def expand(self, pattern):
        """The pieces of one reading of a pattern, each with its kind or None."""
        while "{" in pattern:
            pattern = re.sub(
                r"\{([^{}]*)\}", lambda m: self.random.choice(m[1].split("|")), pattern
            )
        pieces = re.split(r"<(\w+)>", pattern)
        return [self.fill(piece) if n % 2 else (piece, None) for n, piece in enumerate(pieces)]

    def fill(self, slot):
        if slot in PATTERNS:
            kind, pattern = PATTERNS[slot]
            return "".join(piece for piece, _ in self.expand(pattern)), kind
        if slot in self.lists:
            return self.random.choice(self.lists[slot]), None
        if slot in FAKED:
            return self.fake(slot), FAKED[slot][0]
        if slot in FAKED_IN_ENGLISH:
            kind, method = FAKED_IN_ENGLISH[slot]
            return re.split(r",| \(|/", getattr(self.fakers["en_US"], method)())[0], kind
        if slot not in ("L", "Words") and slot[0].isupper():
            text, kind = self.fill(slot.lower())
            return text.upper() if slot.isupper() else text[0].upper() + text[1:], kind
        return self.invent(slot)

    def fake(self, slot):
        kind, method = FAKED[slot]
        if kind == PERSON and self.random.random() < WORDLIKE:
            return self.random.choice(self.lists[f"wordlike_{slot}"])
        foreign_name = kind == PERSON and self.random.random() < 0.12
        faker = self.fakers[self.random.choice(NAMES_ONLY) if foreign_name else self.locale]
        value = getattr(faker if hasattr(faker, method) else self.fakers["en_US"], method)()
        unlisted = slot in ("given", "family", "town") and self.random.random() < UNLISTED
        return self.misspell(value) if unlisted else value

    def misspell(self, word):
        place = self.random.randrange(1, max(len(word), 2))
        return word[:place] + self.random.choice("aeioulnrkst") + word[place:]

    def invent(self, slot):
        between, choice = self.random.randint, self.random.choice
        day = self.fakers["en_US"].date_object(end_datetime=1_750_000_000)
        match slot:
            case "date" | "year" | "month":
                form = {"year": "%Y", "month": "%B"}.get(slot) or choice(DATE_FORMATS)
                return day.strftime(form), DATE
            case "d" | "n" | "n3" | "age":
                low, high = {"d": (1, 9), "n": (10, 99), "n3": (100, 999), "age": (2, 89)}[slot]
                return str(between(low, high)), None
            case "L":
                return choice("ABCDEFGHJKLMNPRSTVW"), None
            case "Words":
                return " ".join(self.fill("Word")[0] for _ in range(between(1, 3))), None
            case "new_drug":
                stem = choice(self.lists["drug"] + self.lists["brand_drug"])[: between(3, 5)]
                return stem + choice(self.lists["drug_ending"]), None
            case "coinage":
                ending = choice(["ex", "ify", "ia", "tech", "soft", "ly", "ora", "ix", "Hub", "on"])
                return self.fill("Word")[0][:5] + ending, ORGANIZATION
        raise KeyError(slot)
