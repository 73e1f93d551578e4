"""What a column's values look like: the shapes of codes, and what the lexicon says of words."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from reticent.core.arrays import Array
from reticent.io.table import Column
from reticent.privacy import lexicon
from reticent.privacy.roles.headers import any_word

#: How many texts, evenly spread over the sorted values, stand for a column.
SAMPLE = 400
#: Longer cells are cut, which bounds the patterns' time.
_LONGEST = 200
_ANSWER = re.compile("0|1|y|n|yes|no|t|f|true|false|ja|nein|oui|non|s[ií]", re.I)

_NOT_DATE_OR_CODE = (
    # A date, a ZIP+4 code, a plain number, or a band of amounts.
    r"(?!\d{1,4}[-./]\d\d?[-./]\d{1,4}$|\d{5}-\d{4}$|[1-9]\d*(?:\.\d+)?$"
    r"|\d+0[01] ?- ?\d+(?:00|99)$)"
)
CONTACT_SHAPES = {
    "e-mail addresses": re.compile(r"[^@\s]+@[^@\s]+\.\w{2,}"),
    "social security numbers": re.compile(r"\d{3}[- ]\d\d[- ]\d{4}"),
    "IP addresses": re.compile(r"(?:\d{1,3}\.){3}\d{1,3}"),
    "phone numbers": re.compile(rf"{_NOT_DATE_OR_CODE}\+?(?:[ ()./-]*\d){{9,15}}"),
}
IDENTIFIER_SHAPES = {
    "account or card numbers": re.compile(r"[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}|(?:\d[ -]?){13,19}"),
    "long numbers": re.compile(r"\d{9,12}"),
    "web addresses": re.compile(r"(?:https?://|www\.)\S+"),
    "long random codes": re.compile(r"(?=.*\d)[0-9a-fA-F-]{16,}"),
    "street addresses": re.compile(
        r"\d+\w? .{2,40} (?:st|street|ave|avenue|rd|road|lane|ln|drive|dr|way|blvd)\b.*"
        r"|.{2,40}(?:stra(?:ss|ß)e|str\.|weg|gasse|platz|allee) \d+.*"
        r"|\d+\w?,? (?:rue|avenue|boulevard|chemin|impasse|allée|place) .*"
        r"|(?:calle|c/|avenida|avda\.?|plaza|paseo) .*\d.*",
        re.I,
    ),
}
NAME_SHAPE = re.compile(r"[^\W\d_][\w'.-]*(?:,? [^\W\d_][\w'.-]*){1,3}")
#: Letters and digits, or digits with a leading zero, as a register hands them out.
RECORD_SHAPE = re.compile(r"(?=.*\d\d)(?=.*[A-Za-z]|0)[A-Za-z0-9]+(?:[-/_ ][A-Za-z0-9]+){0,3}")
POSTCODE_SHAPE = re.compile(
    r"\d{5}-\d{4}|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4} ?[A-Z]{2}", re.I
)
FIRM_SHAPE = re.compile(
    r".+[ ,](?:inc|ltd|llc|llp|plc|corp|corporation|gmbh|ag|kg|sarl|sas|s\.[al]|& co)\.?", re.I
)
ILLNESS = any_word(
    r"""flu | influenza | cancer | diabetes | asthma | hiv | aids | hypertension | depression |
    pneumonia | \w{4,}itis | covid | migraine | \w+ disease | disorder | syndrome | neoplasm |
    carcinoma | placebo | finding(?=\)) | situation(?=\)) |
    grippe | \w*krebs | hypertonie | diabete | asthme | gripe | asma"""
)
FAITH = any_word(
    r"""catholic | protestant | christian | muslim | islam | jewish | hindu | buddhist | sikh |
    atheist | katholisch | evangelisch | catholique | musulman | catolic[oa] | democrat |
    republican"""
)
SEX = re.compile(
    "[mfwh]|(?:fe)?male|(?:wo)?m[ae]n|boy|girl|mannlich|weiblich|homme|femme|hombre|mujer|"
    "masculino|femenino"
)

_ICD_10 = re.compile(r"[A-Z]\d\d(?:\.[0-9A-Z]{1,4})?")
_ATC = re.compile(r"[A-V]\d\d[A-Z]{2}\d\d")
_LOINC = re.compile(r"\d{3,6}-\d")
#: The two digits before a SNOMED CT check digit say that it names a concept.
_SNOMED = re.compile(r"[1-9]\d{2,14}[01]0\d")
_TITLES = frozenset(["dr", "mr", "mrs", "ms", "miss", "prof", "herr", "frau", "mme", "sr", "sra"])
MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
#: April and June are names too, and "2am" has one in it.
_NO_NAME = re.compile(rf"\d|(?:{MONTH})\b", re.I)
_INSTITUTION = any_word(
    """(?<!high )(?<!grad )(?<!primary )(?<!middle )school | hospital | clinic | cent(?:er | re) |
    home | house | church | prison | county | parish | street | road | park | company"""
)
_WORD = re.compile(r"[^\W\d_]{2,}")


class Values:
    """A sample of a column's present values, by row and by distinct value."""

    def __init__(self, column: Column) -> None:
        self.column = column
        counts = np.where(column.missing, 0, column.counts)
        self.rows, self.distinct = int(counts.sum()), int(np.count_nonzero(counts))
        self.once = int((counts == 1).sum())
        self.counts = counts

    @cached_property
    def of_rows(self) -> Counter[str]:
        return self._sampled(self.counts)

    @cached_property
    def of_values(self) -> Counter[str]:
        """A few notes or addresses among many rows that say "none" show only here."""
        return self._sampled(self.counts > 0)

    def _sampled(self, weights: Array) -> Counter[str]:
        total = int(weights.sum())
        spread = np.linspace(0, total - 1, min(total, SAMPLE))
        chosen = np.searchsorted(np.cumsum(weights), spread, "right")
        texts = Column(self.column.name, self.column.dictionary, chosen).cells().to_pylist()
        return Counter(text[:_LONGEST] for text in texts)

    def share_of_rows(self, test: Callable[[str], object]) -> float:
        return _share(self.of_rows, test)

    def share_of_values(self, test: Callable[[str], object]) -> float:
        return _share(self.of_values, test)

    @property
    def are_answers(self) -> bool:
        """Yes or no: "has a phone" is no phone number."""
        return self.share_of_rows(_ANSWER.fullmatch) == 1

    @property
    def whole_numbers(self) -> bool:
        return self.column.kind == "number" and self.column.decimals == 0

    @cached_property
    def clinical_codes(self) -> bool:
        """SNOMED CT, ICD-10, ATC or LOINC. ``P01`` to ``P99`` are patients, and no diagnoses."""
        if self.share_of_values(_is_snomed) > 0.8 or self.share_of_values(_ATC.fullmatch) > 0.8:
            return True
        if self.share_of_values(_is_loinc) > 0.8:
            return True
        dotted = self.share_of_values(lambda value: "." in value) > 0.2
        chapters = len({value[0] for value in self.of_values})
        return self.share_of_rows(_ICD_10.fullmatch) > 0.5 and (
            dotted or (chapters >= 5 and self.uneven)
        )

    @property
    def uneven(self) -> bool:
        """Whether the codes skip numbers, as a classification's do and a numbering's do not."""
        return len({value[1:3] for value in self.of_values}) > self.distinct / 3

    @cached_property
    def words(self) -> dict[str, np.ndarray]:
        """The lexicon's traits of each sampled value's words."""
        split = {text: _WORD.findall(lexicon.fold(text)) for text in self.of_values}
        words = {text: [w for w in found if w not in _TITLES] for text, found in split.items()}
        traits = lexicon.look_up([word for found in words.values() for word in found])
        ends = np.cumsum([len(found) for found in words.values()])
        return dict(zip(words, np.split(traits, ends[:-1]), strict=False))

    def share_of_words(self, test: Callable[[np.ndarray], object]) -> float:
        """The share of values whose words, as the lexicon's traits, pass a test."""
        if self.column.kind != "text" or not self.share_of_values(_WORD.search):
            return 0.0
        return self.share_of_values(lambda text: len(self.words[text]) and test(self.words[text]))

    @cached_property
    def full_names(self) -> bool:
        return self.share_of_words(_is_full_name) > 0.4 > self.share_of_values(_NO_NAME.match)

    @cached_property
    def name_parts(self) -> bool:
        """Given or family names. Many are ordinary words or towns too, so a part must be clear."""
        if self.share_of_values(_NO_NAME.match) > 0.5:
            return False
        clear = self.share_of_words(lambda words: len(words) <= 2 and _mean_people(words).all())
        placed = self.share_of_words(_is_place) > clear or self.share_of_words(is_large_place) > 0.7
        return self.distinct >= 3 and clear > 0.4 and not placed

    @cached_property
    def towns(self) -> bool:
        return self.share_of_words(_is_town) > 0.5 and self.share_of_words(is_no_town) < 0.4

    @cached_property
    def plain_words(self) -> bool:
        """Whether the values are everyday words or countries, as those of a category are."""
        return self.share_of_words(lambda w: are_plain(w).all() or is_large_place(w)) > 0.8


def _share(sample: Counter[str], test: Callable[[str], object]) -> float:
    return sum(count for text, count in sample.items() if test(text)) / max(sample.total(), 1)


def _meaning(words: np.ndarray, *senses: str) -> Array:
    return np.asarray(_among(senses)[words["sense"]])


@cache
def _among(senses: tuple[str, ...]) -> Array:
    return np.array([sense in senses for sense in lexicon.SENSES])


def _mean_people(words: np.ndarray) -> Array:
    listed = (words["lists"] & (lexicon.GIVEN | lexicon.FAMILY) > 0) & _meaning(words, "unknown")
    return np.asarray((_meaning(words, "given", "family") | listed) & ~lexicon.is_ordinary(words))


def is_listed_name(words: np.ndarray) -> bool:
    """Whether every word is somebody's name, whatever else it means."""
    return bool((words["lists"] & (lexicon.GIVEN | lexicon.FAMILY) > 0).all())


def _is_full_name(words: np.ndarray) -> bool:
    if not 2 <= len(words) <= 5:
        return False
    named = words["lists"] & (lexicon.GIVEN | lexicon.FAMILY) > 0
    given = (words["lists"] & lexicon.GIVEN > 0) & _mean_people(words)
    everyday = lexicon.is_ordinary(words) & ~named
    return given.any() and not everyday.any() and not _is_place(words)


def _is_place(words: np.ndarray) -> bool:
    return bool(_meaning(words, "place").any() and not _mean_people(words[:1]).all())


def _is_town(words: np.ndarray) -> bool:
    town = (words["lists"] & lexicon.TOWN > 0) & _meaning(words, "place", "unknown")
    return len(words) <= 3 and bool((town & ~lexicon.is_ordinary(words)).any())


def is_large_place(words: np.ndarray) -> bool:
    """A state or a country."""
    return bool((words["lists"] & (lexicon.REGION | lexicon.COUNTRY) > 0).any())


def is_no_town(words: np.ndarray) -> bool:
    """A state or a country that no town is named like, as one is named like Virginia."""
    return is_large_place(words) and not (words["lists"] & lexicon.TOWN > 0).all()


def are_plain(words: np.ndarray) -> Array:
    """Which words are everyday ones, medical terms, or the names of peoples."""
    return np.asarray(lexicon.is_ordinary(words) | _meaning(words, "ordinary", "medical", "people"))


def is_harmless(text: str, words: np.ndarray) -> bool:
    """Whether a value is everyday words, a state or a country, with no long number."""
    if not len(words) or re.search(r"\d{3}|[A-Za-z]\d", text):
        return False
    everyday = are_plain(words) | _meaning(words, "thing")
    # "Hillside School" is made of everyday words too.
    institution = " " in text and text.istitle() and _INSTITUTION.search(text.lower())
    return bool(everyday.all() or (len(words) == 1 and is_no_town(words))) and not institution


def _is_snomed(value: str) -> bool:
    return bool(_SNOMED.fullmatch(value)) and _verhoeff(value)


def _verhoeff(digits: str) -> bool:
    """Whether the digits, each permuted by its place, multiply to 0 in the dihedral group D5."""
    step, product = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4), 0
    for place, digit in enumerate(map(int, reversed(digits))):
        for _ in range(place % 8):
            digit = step[digit]
        turn = product + digit if product < 5 else product - digit
        product = turn % 5 + (5 if (product < 5) != (digit < 5) else 0)
    return product == 0


def _is_loinc(value: str) -> bool:
    """Its check digit is Luhn's."""
    if not _LOINC.fullmatch(value):
        return False
    digits = [int(digit) for digit in reversed(value.replace("-", ""))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0
