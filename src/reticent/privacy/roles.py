"""Suggest what each column is, from its values and its name, with the reason."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reticent.core.arrays import Array
from reticent.io.table import Column

Role = Literal["identifier", "free text", "sensitive", "quasi-identifier"]

#: How many rows, evenly spread over the sorted values, stand for a column.
SAMPLE = 400
_ANSWERS = frozenset(["0", "1", "y", "n", "yes", "no", "t", "f", "true", "false"])


def any_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{' '.join(pattern.split()).replace(' | ', '|')})s?\b")


_PEOPLE = """patient | person | customer | client | user | member | employee | subject | student |
    participant | respondent | citizen | individual | beneficiary | staff | pat | cust | emp"""
_PERSON_KEY = any_word(
    rf"""(?:{_PEOPLE}) ?(?:id | no | nr | nbr | num | number | key | code | ref | identifier) |
    ^(?:{_PEOPLE} | pid | pseudonym)$ | ssn | social security (?:no | number) | mrn |
    nhs(?: no | number)? | medical record | passport | national id | u?subjid | user ?name"""
)
_CONTACT = any_word(r"e ?mail | (?:tele)?phone | mobile | tel | telefon")
_FULL_NAME = any_word(rf"^(?:(?:{_PEOPLE} | full) ?)?name$")
_NAME_PART = any_word(
    r"""(?:first | last | middle | given | family | sur | fore | nick | maiden | vor | nach) ?name |
    nom | prenom | nombre | apellido"""
)
_IDENTIFIER = any_word(
    r"""^name | initials | address | addresse | street | iban | fax | url | ip |
    imei | uuid | guid | vin | (?:licen[cs]e | number) plate | social security$ |
    (?:account | card | licen[cs]e | policy | serial | insurance | record | case) (?:no | number)"""
)
_KEY = any_word(r"id | identifier | key | name | index | row | ^unnamed")
_FREE_TEXT = any_word(
    r"note | comment | remark | narrative | free text | feedback | message | memo"
)
_SENSITIVE = any_word(
    r"""diagnos\w* | diag | dx | disease | illness | condition | disorder | icd | symptom | hiv |
    cancer | diabet\w* | treatment | medication | drug | prescription | procedure | therapy |
    disabilit\w* | pregnan\w* | mental | health | (?:test | lab) result | cause of death |
    income | salary | salarie | wage | earning | pay | debt | wealth | credit score | bonus |
    capital (?:gain | loss | losse) | dividend | religio\w* | politic\w* | vote | sexual\w* |
    orientation | union | criminal | conviction | offen[cs]e | arrest | password"""
)
_POSTCODE = any_word(r"zip ?(?:code)? | post ?code | postal | plz | zcta")

_MONTH_OR_DAY = r"(?!\d{1,4}[-./]\d\d?[-./]\d{1,4}$)"
_CONTACT_SHAPES = {
    "e-mail addresses": re.compile(r"[^@\s]+@[^@\s]+\.\w{2,}"),
    "social security numbers": re.compile(r"\d{3}[- ]\d\d[- ]\d{4}"),
    "IP addresses": re.compile(r"(?:\d{1,3}\.){3}\d{1,3}"),
    "phone numbers": re.compile(rf"{_MONTH_OR_DAY}(?!\d{{5}}-\d{{4}}$)\+?(?:[ ()./-]*\d){{9,15}}"),
}
_IDENTIFIER_SHAPES = {
    "account or card numbers": re.compile(r"[A-Z]{2}\d\d(?: ?[A-Z0-9]){11,30}|(?:\d[ -]?){13,19}"),
    "web addresses": re.compile(r"(?:https?://|www\.)\S+"),
    "long random codes": re.compile(r"(?=.*\d)[0-9a-fA-F-]{16,}"),
    "street addresses": re.compile(
        r"\d+\w? .{2,40} (?:st|street|ave|avenue|rd|road|lane|ln|drive|dr|way|blvd)\b.*", re.I
    ),
}
_NAME_SHAPE = re.compile(r"[^\W\d_][\w'.-]*(?:,? [^\W\d_][\w'.-]*){1,3}")
_POSTCODE_SHAPE = re.compile(
    r"\d{5}-\d{4}|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4} ?[A-Z]{2}", re.I
)
_DIAGNOSIS_SHAPE = re.compile(r"[A-Z]\d\d\.\d{1,3}")
_ILLNESS = any_word(
    r"""flu | influenza | cancer | diabetes | asthma | hiv | aids | hypertension | depression |
    pneumonia | bronchitis | hepatitis | gastritis | covid | arthritis | migraine | \w+ disease"""
)


@dataclass(frozen=True)
class Suggestion:
    role: Role
    reason: str
    #: "number", "date", "postcode", "category" or "text".
    type: str
    #: How surely equal values mean the same person, from 0 (not at all) to 3.
    names_person: int = 0
    #: Whether it tells people apart together with others like it, as a first name does.
    name_part: bool = False


def suggest_role(column: Column) -> Suggestion:
    """No reason quotes a value."""
    look = _Look(column)
    role, reason, names_person = next(look.verdicts())
    kind: str = "category" if column.kind == "text" else column.kind
    if role in ("identifier", "free text") and kind == "category":
        kind = "text"
    name_part = role == "identifier" and bool(_NAME_PART.search(look.name))
    return Suggestion(role, reason, "postcode" if look.postcode else kind, names_person, name_part)


def name_words(name: str) -> str:
    """A column's name as lower-case words: ``birthDate`` and ``BIRTH_DATE`` give ``birth date``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


class _Look:
    def __init__(self, column: Column) -> None:
        self.column = column
        self.name = name_words(column.name)
        counts = column.counts * ~column.missing
        self.rows, self.distinct = int(counts.sum()), int((counts > 0).sum())
        self.once = int((counts == 1).sum())
        self.sample = self._sampled(counts)
        # A few notes or addresses among many rows that say "none" show only among the values.
        self.values = self._sampled(counts > 0)
        self.postcode = column.kind != "date" and (
            self._named(_POSTCODE)
            or self._share(_POSTCODE_SHAPE.fullmatch) > 0.8
            or (column.kind == "text" and self._share(re.compile(r"\d{4,5}").fullmatch) == 1)
        )
        self.postcode &= self._share(lambda value: len(value) <= 10) > 0.9

    def _sampled(self, weights: Array) -> Counter[str]:
        total = int(weights.sum())
        spread = np.linspace(0, total - 1, min(total, SAMPLE))
        chosen = np.searchsorted(np.cumsum(weights), spread, "right")
        texts = Column(self.column.name, self.column.dictionary, chosen).cells().to_pylist()
        # Long cells are cut, which bounds the patterns' time.
        return Counter(text[:200] for text in texts)

    def _named(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(self.name))

    def _share(self, test: Callable[[str], object], of_values: bool = False) -> float:
        sample = self.values if of_values else self.sample
        return sum(count for text, count in sample.items() if test(text)) / max(sample.total(), 1)

    def verdicts(self) -> Iterator[tuple[Role, str, int]]:
        """Every verdict that fits, the surest first."""
        # "Has a phone" is no phone number.
        varied = not self.rows or self._share(lambda value: value.lower() in _ANSWERS) < 1
        if self._named(_PERSON_KEY) and (varied or self.name.split()[-1].endswith("id")):
            yield "identifier", "its name says that it identifies a person", 3
        if varied and self._named(_CONTACT):
            yield "identifier", "its name says that it holds contact details", 2
        if varied and self._named(_FULL_NAME):
            yield "identifier", "its name says that it holds names", 1
        if varied and self._named(_NAME_PART):
            yield "identifier", "its name says that it holds part of a name", 0
        if varied and self.name in ("id", "uid", "uuid"):
            yield "identifier", "its name says that it is a key", 2
        if varied and self._named(_IDENTIFIER):
            yield "identifier", "its name is that of a direct identifier", 0
        if varied and self.column.kind == "text" and self._named(_FREE_TEXT):
            yield "free text", "its name says that it holds notes", 0
        if self.column.kind == "text":
            yield from self._text_shapes()
        if self._named(_SENSITIVE) and self.column.kind != "date":
            yield "sensitive", "its name suggests a private matter", 0
        if self.postcode:
            yield "quasi-identifier", "a postcode, which others can look up", 0
        if self.column.kind != "date":
            yield from self._nearly_unique()
        if self.column.kind == "text" and (
            self._share(_DIAGNOSIS_SHAPE.fullmatch) > 0.5
            or self._share(lambda value: _ILLNESS.search(value.lower())) > 0.3
        ):
            yield "sensitive", "its values look like diagnoses", 0
        yield "quasi-identifier", "someone could know it from elsewhere", 0

    def _text_shapes(self) -> Iterator[tuple[Role, str, int]]:
        for shapes, names_person in ((_CONTACT_SHAPES, 2), (_IDENTIFIER_SHAPES, 0)):
            for what, shape in shapes.items():
                if (share := self._share(shape.fullmatch)) > 0.3 or self._share(
                    shape.fullmatch, True
                ) > 0.3:
                    yield "identifier", f"its values look like {what}", names_person * (share > 0.9)
        # A category may have a long name, but then many rows share it.
        many = self.once > self.distinct / 3 or self.distinct > min(100, self.rows / 4)
        if many and self._share(lambda text: text.count(" ") >= 5, True) > 0.3:
            yield "free text", "its values are sentences", 0

    def _nearly_unique(self) -> Iterator[tuple[Role, str, int]]:
        column, own = self.column, self.distinct / max(self.rows, 1)
        many = self.distinct > 50 or own > 0.5
        if self._named(_KEY) and many:
            yield "identifier", "it is named like a key, and has many different values", 1
        if column.kind == "text":
            if self.rows >= 10 and own > 0.6 and self._share(_NAME_SHAPE.fullmatch) > 0.8:
                yield "identifier", "its values look like names, and few repeat", 1
            if self.rows >= 20 and own > 0.9:
                yield "identifier", "nearly every row has a value of its own", 0
        elif column.decimals == 0 and self.rows >= 20:
            low, high = np.nanmin(column.value_numbers), np.nanmax(column.value_numbers)
            if own == 1 and high - low < 1.2 * self.rows / column.share:
                yield "identifier", "it numbers the rows", 0
            if many and low >= 1e6 and len(str(int(low))) == len(str(int(high))):
                yield "identifier", "its values are long numbers of one length, like codes", 1
