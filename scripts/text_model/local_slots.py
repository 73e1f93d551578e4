"""Generated training text in Spanish, German and French, from spanish.txt and its like."""

import json
import random
import re
from datetime import date, timedelta
from functools import cache
from importlib import import_module
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
from faker import Generator
from slots import read_lists

from reticent.privacy.lexicon import COUNTRY, FAMILY, GIVEN, SENSES, TOWN, fold, is_ordinary
from reticent.text.finders import medicine
from reticent.text.finders.labels import Labelled, Span

HERE = Path(__file__).parent
MODELS = {
    "en": "en_core_web_lg",
    "es": "es_core_news_md",
    "de": "de_core_news_lg",
    "fr": "fr_core_news_md",
}
LOCALES = {
    "es": "es_ES es_ES es_MX es_AR es_CO es_CL",
    "de": "de_DE de_DE de_AT de_CH",
    "fr": "fr_FR fr_FR fr_BE fr_CA fr_CH",
}
ABROAD = "en_US it_IT pt_PT pl_PL tr_TR hr_HR ro_RO nl_NL es_ES de_DE fr_FR yo_NG sw en_IN hu_HU"
#: Where a name comes from: the language's lists, another's, the lexicon, nowhere, or any noun.
ORIGINS = {"home": 50, "abroad": 14, "lexicon": 16, "invented": 14, "noun": 6}
#: The share of medical words and nouns that are mistyped into words that no list holds.
MISTYPED = 0.12


class Slot(NamedTuple):
    #: The kind of all that it holds. Without one, its own slots keep theirs.
    kind: str | None
    values: list[str]


def vocabulary_folder(models, language):
    return next(Path(models).glob(f"{MODELS[language.code]}*/**/vocab"))


@cache
def read_grammar(language):
    """Lines of `slot KIND = value; value`. A slot may have several lines."""
    grammar = {}
    files = HERE / "any_language.txt", HERE / f"{language.name.lower()}.txt"
    for line in "".join(file.read_text(encoding="utf-8") for file in files).splitlines():
        if line and not line.startswith("#"):
            head, _, values = line.replace("\\n", "\n").replace("\\t", "\t").partition(" = ")
            name, _, kind = head.partition(" ")
            grammar.setdefault(name, Slot(kind or None, [])).values.extend(values.split("; "))
    return grammar


@cache
def word_pools(language, models):
    """The language's words by what the lexicon takes them for, with their cumulative weights."""
    spellings = json.loads((vocabulary_folder(models, language) / "strings.json").read_text())
    words = np.array([word for word in spellings if word.isalpha() and 1 < len(word) < 25], object)
    traits = language.look_up([fold(word) for word in words])
    lower, title, upper = (
        np.fromiter(map(test, words), bool) for test in (str.islower, str.istitle, str.isupper)
    )
    short = np.fromiter(map(len, words), int) < 5
    free = np.array([not language.role(fold(word)) for word in words])
    sense = {name: traits["sense"] == n for n, name in enumerate(SENSES)}
    plain = is_ordinary(traits) & (traits["frequency"] > 1) & free
    usual = title & (traits["capitals"] == 3) if language.capitalizes_nouns else lower
    nameless = traits["lists"] & (GIVEN | FAMILY) == 0
    proper = title & ~is_ordinary(traits) & free
    pools = {
        "word": (plain & lower & (traits["capitals"] < 3) & ~short, 4),
        "noun": (plain & usual & ~short & (sense["ordinary"] | nameless), 3),
        "wordlike": (plain & title & ~nameless & sense["ordinary"], 3),
        "medical": (plain & usual & sense["medical"] & (traits["sureness"] > 0) & nameless, 1.5),
        "initialism": (upper & short & free & (traits["capitals"] == 7) & nameless, 1.5),
        "lexicon_given": (proper & sense["given"], 1.5),
        "lexicon_family": (proper & sense["family"], 1.2),
        "lexicon_town": (proper & sense["place"] & (traits["lists"] & TOWN > 0), 2),
        "region": (proper & sense["place"] & (traits["lists"] & COUNTRY == 0), 2),
    }
    return {
        name: (
            words[own].tolist(),
            list(accumulate(base ** traits["frequency"][own].astype(float))),
        )
        for name, (own, base) in pools.items()
    }


@cache
def listed_names(locale):
    provider = import_module(f"faker.providers.person.{locale}").Provider(Generator())
    return {"given": sorted(provider.first_names), "family": sorted(provider.last_names)}


class LocalWriter:
    def __init__(self, language, models, seed):
        self.random = random.Random(seed)
        self.grammar, self.pools = read_grammar(language), word_pools(language, models)
        self.latin = sorted(medicine.vocabulary())
        self.locales, self.english = LOCALES[language.code].split(), read_lists()

    def document(self):
        text, spans = "", []
        for _ in range(self.random.choice((1, 2, 3, 4))):
            if text:
                text += self.random.choice(" \n" if text[-1] in ".?!" else ["\n", "\n", "\n\n"])
            for piece, kind in self.expand("<text>"):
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
        parts = enumerate(re.split(r"<(\w+)>", pattern))
        return [p for n, part in parts for p in (self.fill(part) if n % 2 else [(part, None)])]

    def fill(self, name):
        """A slot with a capital gives its first word one, and a slot in capitals all."""
        if name != name.lower():
            (first, kind), *rest = [piece for piece in self.fill(name.lower()) if piece[0]]
            if name.isupper():
                return [(text.upper(), kind) for text, kind in [(first, kind), *rest]]
            return [(first[0].upper() + first[1:], kind), *rest]
        if name not in self.grammar:
            return [(self.invent(name), None)]
        kind, values = self.grammar[name]
        pieces = self.expand(self.random.choice(values))
        return [("".join(text for text, _ in pieces), kind)] if kind else pieces

    def invent(self, slot):
        between, choice = self.random.randint, self.random.choice
        if slot in self.pools:
            (word,) = self.random.choices(self.pools[slot][0], cum_weights=self.pools[slot][1])
            mistyped = slot in ("medical", "noun") and self.random.random() < MISTYPED
            return self.mistype(word) if mistyped else word
        if digits := re.fullmatch(r"d(\d+)", slot):
            return "".join(self.random.choices("0123456789", k=int(digits[1])))
        day = date(1925, 1, 1) + timedelta(between(0, 38_000))
        match slot:
            case "given" | "family":
                return self.name(slot)
            case "latin":
                return choice(self.latin)
            case "coined":
                first, second = (self.invent(choice(["lexicon_family", "region"])) for _ in "12")
                return first[: between(3, 5)] + second[-between(3, 5) :].lower()
            case "d" | "n" | "n3" | "day":
                low, high = {"d": (1, 9), "n": (10, 89), "n3": (100, 999), "day": (1, 28)}[slot]
                return str(between(low, high))
            case "dd" | "mm" | "yy":
                return day.strftime(f"%{slot[0]}")
            case "yyyy":
                return str(choice([day.year, between(1995, 2030)]))
            case "letter":
                return choice("ABCDEFGHIJKLMNOPRSTUVW")
            case "login":
                return re.sub(r"[^a-z]", "", fold(self.name(choice(["given", "family"])))) or "info"
        return choice(self.english[slot.removeprefix("english_")])

    def name(self, part):
        (origin,) = self.random.choices(list(ORIGINS), ORIGINS.values())
        if origin == "noun" and part == "family":
            return self.invent(
                self.random.choice(["noun", "wordlike", "wordlike", "word"])
            ).capitalize()
        if origin in ("lexicon", "invented"):
            return self.invent(f"lexicon_{part}" if origin == "lexicon" else "coined")
        locale = self.random.choice(ABROAD.split() if origin == "abroad" else self.locales)
        return self.random.choice(listed_names(locale)[part])

    def mistype(self, word):
        place = self.random.randrange(1, len(word))
        return word[:place] + self.random.choice("aeioulnrct") + word[place + 1 :]
