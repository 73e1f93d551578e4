"""What medicine looks like: its words, its codes and readings, and the names of its tests.

A finding is dropped only if all of it is medicine, so no name is ever cut in half.
"""

import gzip
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reticent.privacy.lexicon import FAMILY, GIVEN, SENSES, is_ordinary, look_up
from reticent.text.finders.harmless import takes_object
from reticent.text.finders.language import ENGLISH
from reticent.text.finders.rules import Rule, Rules
from reticent.text.finders.spelling import looks_medical
from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import COMMON_EPONYMS, GRAMMAR, any_of
from reticent.text.finding import (
    AMOUNT,
    DEMOGRAPHIC,
    ID,
    LOCATION,
    ORGANIZATION,
    OTHER,
    PERSON,
    Finding,
)

VOCABULARY = Path(__file__).with_name("data") / "medicine.txt.gz"

_PREFIXES = "non", "hyper", "hypo", "intra", "peri", "post", "anti", "bi", "sub", "a"
#: Not -itis, -osis or -uria, which end Greek and Spanish names too.
_ENDINGS = (
    "ectomy", "otomy", "ostomy", "oscopy", "plasty", "ogram", "opathy", "algia", "algic", "phagia",
    "openia", "rrhea", "rrhoea", "megaly", "aemia",
)  # fmt: skip
_SHORTHAND = (
    "ecg ekg eeg emg mri cxr cbc bmp cmp tsh inr esr crp bnp egfr hba1c a1c jvd jvp pvcs pvc rrr "
    "ctab eomi perrl perrla heent rusb lusb llsb ruq luq rlq llq copd chf ckd gerd dvt uti cabg "
    "nsaid ssri iga igg igm ige nkda prn tid qid qhs mva lvef cpap bipap acl mcl pcl"
)
#: What is counted in thousands, so that its value is as long as a record's number.
_COUNTED = any_of(
    "platelet platelets plt plts wbc wcc rbc anc neutrophils lymphocytes leukocytes leucocytes ck "
    "cpk ldh ast alt bnp probnp ferritin hcg bhcg afp cea psa dimer troponin lipase amylase "
    "triglycerides myoglobin viral plaquetas leucocitos neutrofilos linfocitos ferritina "
    "thrombozyten leukozyten thrombos leukos plaquettes ferritine dimeres dimero dimere"
)
_SCHEMES = any_of("icd icd9 icd10 cie cim ops cpt hcpcs loinc snomed")
_GENE = r"(?-i:[A-Z]{2,6}\d{1,2}[A-Z]{0,2}\d{0,2})"
_GENE_WORDS = any_of("gene mutation mutations variant genotype allele deletion metabolizer")
_ENDS = r"(?![\w/-]|[.,]\d| \d)"

#: Each clears the findings within it that score less, and any that only a model made.
_SHAPES = Rules((
    Rule(
        OTHER, 0.8, "a count", _COUNTED,
        rf"[a-z]++(?: (?:count|level|load|of|was|is|at|to|de|von|à)\b){{0,3}}[:=]?[ \t]{{1,3}}"
        rf"(?P<it>[1-9]\d{{0,5}}){_ENDS}",
    ),
    Rule(
        OTHER, 0.8, "a diagnosis code", r"[a-z]\d\d",
        r"(?<![\w-])(?-i:[A-Z]\d\d\.\d[\dX]{0,2}[A-Z]?)" + _ENDS,
    ),
    Rule(
        OTHER, 0.95, "a code of a named scheme", _SCHEMES,
        rf"\w++(?:-?\d\d?)?(?:-?CM)?(?: codes?)?:? "
        rf"(?P<it>[a-z]?\d{{2,5}}(?:[.-]\w{{1,4}})?){_ENDS}",
    ),
    Rule(
        OTHER, 0.95, "a tumour's stage", r"[ycpr]{0,2}t[0-4x]\w*",
        r"[ycpr]{0,2}T[0-4x][a-d]? ?[cp]?N[0-3x][a-c]?(?: ?[cp]?M[01x][a-c]?)?\b",
    ),
    Rule(
        OTHER, 0.8, "a gene", r"[a-z]{2,6}\d\w{0,5}|hla",
        rf"(?:(?:CYP|UGT|SLCO?)\d\d?[A-Z]\d\d?|HLA-[A-Z]{{1,3}}\d?\*?[\d:]{{1,8}}"
        rf"|{_GENE}(?= {_GENE_WORDS}))\b",
    ),
    Rule(
        OTHER, 0.8, "a variant", "c|p",
        r"(?-i:c\.\d{1,5}(?:[ACGT]>[ACGT]|del|dup|ins)|p\.[A-Z][a-z]{0,2}\d{1,4}[A-Z])[a-z]{0,6}\b",
    ),
    Rule(
        OTHER, 0.8, "a range of pressures, or doses through the day", r"\d{1,3}",
        rf"(?<![\w/-])(?:[12]?\d\d-[12]?\d\d/1?\d\d(?:-1?\d\d)?|[0-4](?:-[0-4]){{2,3}}){_ENDS}",
    ),
))  # fmt: skip

#: Text is clinical where this many medical words stand within so many tokens either way.
_CLINICAL_WORDS, _REACH = 3, 60
#: Below this frequency in the lexicon, a word of the vocabulary is no everyday word.
_RARE = 4
_LONGEST_LIST = 8
_LIKELY = 0.55
_FORMS = "inhaler cream ointment lotion gel shampoo spray drops tablet tablets capsules wipes patch"
_PARTS = "thickness joint ligament tendon"
_TESTS = "test sign maneuver manoeuvre scale classification criteria catheter"


@cache
def vocabulary() -> frozenset[str]:
    return frozenset(gzip.decompress(VOCABULARY.read_bytes()).decode().split())


@lru_cache(1 << 16)
def is_term(word: str) -> bool:
    """Whether a word in lower case is a drug's name, or belongs to diagnoses and procedures."""
    singular = word.removesuffix("s")
    if word in vocabulary() or singular in vocabulary() or singular.endswith(_ENDINGS):
        return True
    if word.startswith("non") and len(word) > 8 and is_ordinary(look_up([word[3:]]))[0]:
        return True
    if len(word) <= 6 or not word.startswith(_PREFIXES):
        return False
    stems = (word[len(prefix) :] for prefix in _PREFIXES if word.startswith(prefix))
    return any(len(stem) > 5 and stem in vocabulary() for stem in stems)


class _Signs(NamedTuple):
    """The tokens that bear out a sum of money, a nationality, or any name."""

    money: Flags
    people: Flags
    name: Flags


def _is_everyday(finding: Finding, signs: _Signs, span: slice) -> bool:
    """Whether a guess among medicine has nothing of its kind in it."""
    if finding.kind == AMOUNT:
        return not signs.money[span].any()
    if finding.kind == DEMOGRAPHIC:
        return finding.score < _LIKELY and not signs.people[span].any()
    named = finding.kind in (PERSON, LOCATION, ORGANIZATION)
    return named and finding.score < _LIKELY and not signs.name[span].any()


class Medicine:
    """The medicine in one stretch of text."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._shapes = np.zeros(len(tokens))
        shapes = _SHAPES.find(tokens)
        for shape, first, after in zip(shapes, *tokens.touched(s[:2] for s in shapes), strict=True):
            self._shapes[first:after] = shape.score

        # In the other languages, the lexicon and the model know the words.
        if tokens.language is ENGLISH:
            self._read_english()

    def _read_english(self) -> None:
        tokens = self._tokens
        lists = tokens.trait("lists")
        self._name = lists & (GIVEN | FAMILY) > 0
        medical = tokens.trait("sense") == SENSES.index("medical")
        term = tokens.each(map(is_term, tokens.folded)) | medical & (tokens.trait("sureness") > 0)
        term &= lists == 0
        term |= tokens.among(*_SHORTHAND.split()) & ~tokens.each(map(str.istitle, tokens.words))
        technical = term & (medical | tokens.is_proper | (tokens.trait("frequency") < _RARE))
        self._clinical = _nearby(tokens, technical, _REACH) >= _CLINICAL_WORDS
        self._clinical |= _nearby(tokens, technical, 10 * _REACH) >= 4 * _CLINICAL_WORDS
        unlisted = (lists == 0) & tokens.is_proper & self._clinical
        term |= tokens.where(unlisted, looks_medical)
        x_ray = tokens.among("ray", "rays") & np.roll(tokens.among("x"), 2)
        # "Labor" and "private" are in diagnoses too, but are medicine only among medicine.
        term = technical | (term | x_ray) & self._clinical | tokens.among("denies", "endorses")
        lettered = np.roll(tokens.among("vitamin", "hepatitis", "influenza"), 1) & tokens.among(
            *"abcdek"
        )
        cue = tokens.in_role("title", "rank", "name", "greeting", "kin")
        given = (lists & GIVEN > 0) & (tokens.is_capital | tokens.is_proper)
        # Whatever else it may be, the word after "Dr." or "Ann" is a name.
        personal = np.roll(cue | given, 1) | np.roll(cue, 2) & np.roll(tokens.among(".", ":"), 1)
        self._terms = (term | self._drugs(term) | self._eponyms(term) | lettered) & ~personal

    def without_shapes(self, found: list[Finding]) -> list[Finding]:
        """What patterns found, less codes and readings."""
        bounds = zip(found, *self._tokens.touched(f[:2] for f in found), strict=True)
        return [f for f, first, after in bounds if f.score >= self._shapes[first:after].min()]

    def without_terms(self, found: list[Finding]) -> list[Finding]:
        """What a model or a list found, less what is only medicine and ordinary words."""
        tokens = self._tokens
        medicine = self._terms | (self._shapes > 0)
        small = tokens.each(word.isdigit() and len(word) <= 3 for word in tokens.folded)
        sort = tokens.in_role("street", "area", "clinic", "medical", "body", "company", "currency")
        listed = tokens.is_capital & (tokens.trait("lists") > 0)
        plain = tokens.is_alphabetic & ~tokens.is_proper & ~listed & ~sort
        plain |= tokens.in_role("unit", *GRAMMAR) & ~tokens.is_capital | tokens.among("no", "x")
        # Where names have their capitals, a word without one is at most a rare term.
        lower = ~tokens.is_capital & ~tokens.is_caseless & tokens.is_alphabetic
        common = np.isin(tokens.trait("capitals"), (1, 2)) & ~listed & ~sort
        maybe_name = tokens.is_word & ~medicine & ~plain
        other = maybe_name & ~(self._clinical & lower & ~sort)
        # A word without a capital in one place has one in another only to open a line.
        rare = lower & self._clinical & tokens.is_proper & (tokens.trait("lists") == 0)
        uncapitalized = tokens.namesakes(rare)
        signs = _Signs(
            money=tokens.in_role("currency") & ~tokens.among("pounds") | tokens.among(*"$€£"),
            people=(tokens.trait("sense") == SENSES.index("people"))
            | tokens.among("white", "black"),
            name=tokens.is_word & ~small & ~tokens.in_role("unit", *GRAMMAR) & ~common,
        )
        kept = []
        for finding, first, after in zip(found, *tokens.touched(f[:2] for f in found), strict=True):
            span = slice(first, after)
            rest = maybe_name if finding.kind == PERSON else other
            if medicine[span].any() and not rest[span].any():
                continue
            if finding.kind != PERSON and finding.score < _LIKELY and uncapitalized[span].all():
                continue
            if self._clinical[first] and _is_everyday(finding, signs, span):
                continue
            reading = self._clinical[first] and finding.kind in (AMOUNT, ID, LOCATION)
            reading = reading and small[span].any()
            if not (reading and not (other[span] & ~small[span]).any()):
                kept.append(finding)
        return kept

    def _drugs(self, term: Flags) -> Flags:
        """Words that no vocabulary has, before a dose or in a list of drugs."""
        tokens = self._tokens
        unknown = tokens.is_alphabetic & tokens.is_proper & ~self._name
        figure = tokens.each(map(str.isdigit, tokens.folded))
        dosed = np.roll(figure, -1) & np.roll(tokens.among("mg", "mcg", "units", "iu"), -2)
        label = tokens.among("allergies", "allergy", "medications", "medication", "meds")
        comma = tokens.among(",", "and")
        closed = np.roll(comma | tokens.among(".") | tokens.is_break | tokens.is_edge, -1)
        item = np.roll(label, 2) & np.roll(tokens.among(":"), 1) & (unknown | term) & closed
        for _ in range(_LONGEST_LIST if item.any() else 0):
            item |= np.roll(item, 2) & np.roll(comma, 1) & (unknown | term) & closed
        drugs = unknown & (dosed | item | np.roll(tokens.among(*_FORMS.split()), -1))
        # What is a drug in one place is one throughout its document.
        return tokens.namesakes(drugs)

    def _eponyms(self, term: Flags) -> Flags:
        """The names of tests: "negative Tinel", "Braden scale", "Epworth sleepiness scale"."""
        tokens = self._tokens
        name = tokens.is_alphabetic & (tokens.is_capital | tokens.is_proper)
        name &= ~tokens.in_role("title", "rank") & (tokens.trait("sense") != SENSES.index("given"))
        has_object = takes_object(tokens)
        head = tokens.among(*_TESTS.split()) & ~has_object
        head &= ~np.roll(tokens.among("result", "results"), -1)
        opens = tokens.opens_sentence | np.roll(
            tokens.is_break | tokens.among(".", ",", ":", "a"), 1
        )
        result = tokens.among("negative", "positive", "equivocal") & opens
        # A patient has a test or a score, but no sign of their own.
        owned = np.roll(tokens.among("'"), -1) & np.roll(
            head & tokens.among("sign", "maneuver", "manoeuvre"), -3
        )
        owned |= np.roll(tokens.among("'"), -1) & np.roll(head & np.roll(tokens.among(":"), -1), -3)
        eponym = name & (np.roll(head | tokens.among(*_PARTS.split()), -1) | owned) & self._clinical
        scale = head & tokens.among("scale", "classification", "criteria")
        eponym |= name & np.roll(term | tokens.is_capital, -1) & np.roll(scale, -2)
        alone = np.roll(~tokens.is_word | tokens.in_role("and", "on", "at") | head, -1)
        tested = name & np.roll(result, 1) & alone
        tested |= name & np.roll(tested, 2) & np.roll(tokens.among("and", "-"), 1) & alone
        handled = tokens.among("placed", "inserted", "removed", "draining") & ~has_object
        catheter = tokens.among(*COMMON_EPONYMS["catheter"].split()) & np.roll(handled, -1)
        eponyms: Flags = eponym | tested | catheter
        return eponyms


def _nearby(tokens: Tokens, flags: Flags, reach: int) -> np.ndarray:
    """How many flagged tokens stand within reach of each token, in its own document."""
    places = np.arange(len(tokens))
    first = np.maximum.accumulate(np.where(tokens.is_edge, places, 0))
    last = np.minimum.accumulate(np.where(tokens.is_edge, places, places[-1])[::-1])[::-1]
    sums = np.cumsum(flags)
    counts: np.ndarray = (
        sums[np.minimum(places + reach, last)] - sums[np.maximum(places - reach, first)]
    )
    return counts
