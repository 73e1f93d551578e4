"""Suggest what one column is, from its header and its values, with the reason."""

import re
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np

from reticent.io.table import Column
from reticent.privacy.lexicon import fold
from reticent.privacy.roles import headers, values
from reticent.privacy.roles.suggestion import PersonClue, Role, Suggestion, Topic

#: A category seldom has more values than this.
_MOST_CATEGORIES = 50
#: In fewer rows than this, any column may have a value for each.
_FEWEST_ROWS = 20
#: So many repeats would be expected of a measurement before their absence means anything.
_EXPECTED_REPEATS = 8


class _Guess(NamedTuple):
    role: Role
    reason: str
    person: PersonClue = PersonClue.NONE
    topic: Topic | None = None


def suggest_role(column: Column) -> Suggestion:
    """What the column alone shows. ``suggest_roles`` also sees how the others behave beside it."""
    evidence = _Evidence(column)
    guess = next(evidence.guesses())
    if column.entry.role not in (None, guess.role):
        guess = _Guess(cast(Role, column.entry.role), "the codebook says so")
    kind: str = "category" if column.kind == "text" else column.kind
    if guess.role in ("identifier", "free text") and kind == "category":
        kind = "text"
    if evidence.postcode:
        kind = "postcode"
    elif guess.topic == "clinical":
        kind = "category"
    return Suggestion(guess.role, guess.reason, kind, guess.person, guess.topic or evidence.topic())


def _identifier(
    reason: str, person: PersonClue = PersonClue.NONE, topic: Topic | None = None
) -> _Guess:
    return _Guess("identifier", reason, person, topic)


class _Evidence:
    def __init__(self, column: Column) -> None:
        self.column, self.header = column, headers.name_words(column.name)
        self.label = headers.name_words(column.entry.label or "")
        self.values = seen = values.Values(column)
        self.text = column.kind == "text"
        self.own_share = seen.distinct / max(seen.rows, 1)
        self.many = seen.distinct > _MOST_CATEGORIES or self.own_share > 0.5
        self.postcode = (
            column.kind != "date"
            and seen.share_of_rows(lambda value: len(value) <= 10) > 0.9
            and (
                self._means(headers.POSTCODE)
                or seen.share_of_rows(values.POSTCODE_SHAPE.fullmatch) > 0.8
                or (self.text and seen.share_of_rows(re.compile(r"\d{4,5}").fullmatch) == 1)
            )
        )

    def _says(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(self.header))

    def _means(self, words: re.Pattern[str]) -> bool:
        """By the header, or by the variable label that a statistics package keeps beside it."""
        return self._says(words) or bool(words.search(self.label))

    def topic(self) -> Topic | None:
        few = self.values.distinct <= 5
        sexes = [v for v in self.values.of_values if values.SEX.fullmatch(fold(v))] if few else []
        if few and (self._means(headers.SEX) or len(sexes) == 2):
            return "sex"
        if self._means(headers.BIRTH):
            return "birth"
        if self._means(headers.AGE):
            return "age"
        if self._means(headers.ANCESTRY):
            return "ancestry"
        if self.column.kind == "date" or self._says(headers.TIME):
            return "time"
        if self.postcode or self._says(headers.SMALL_PLACE) or self.values.towns:
            return "place"
        return None

    def guesses(self) -> Iterator[_Guess]:
        """Every guess that fits, the surest first."""
        yield from self._identifier_headers()
        if self.column.kind != "date" and self.values.clinical_codes:
            yield _Guess("sensitive", "its values are clinical codes", topic="clinical")
        if self.text:
            yield from self._text_shapes()
        private = self._means(headers.SENSITIVE) and not self._means(headers.NOT_THE_MATTER)
        if self.values.full_names and not self._says(headers.SMALL_PLACE):
            clue = PersonClue.WEAK if self.own_share > 0.6 else PersonClue.NONE
            yield _identifier("its values are people's names", clue, "name")
        if private and self.column.kind != "date":
            yield _Guess("sensitive", "its name suggests a private matter")
        if self.postcode:
            yield _Guess("quasi-identifier", "a postcode, which others can look up")
        if self.text:
            yield from self._words()
        if self.column.kind != "date":
            yield from self._keys()
        if self.text:
            yield from self._private_words()
        yield _Guess("quasi-identifier", "someone could know it from elsewhere")

    def _identifier_headers(self) -> Iterator[_Guess]:
        seen = self.values
        varied = not seen.are_answers
        if self._means(headers.PERSON_KEY) and (varied or self.header.endswith("id")):
            yield _identifier("its name says that it identifies a person", PersonClue.SURE)
        if not varied:
            return
        if self._says(headers.PERSON_WORD) and self._could_name_people():
            yield _identifier("its name says that it identifies a person", PersonClue.LIKELY)
        if self._says(headers.CONTACT):
            yield _identifier("its name says that it holds contact details", PersonClue.LIKELY)
        if self._says(headers.FULL_NAME):
            yield _identifier("its name says that it holds names", PersonClue.WEAK, "name")
        if self._says(headers.NAME_PART) and self.column.kind != "number":
            yield _identifier("its name says that it holds part of a name", topic="name part")
        if self._says(headers.OWN_KEY):
            yield _identifier("its name says that it is a key", PersonClue.LIKELY)
        if self._says(headers.IDENTIFIER):
            yield _identifier("its name is that of a direct identifier")
        if self._says(headers.OTHER_PERSON_KEY):
            yield _identifier("its name says that it identifies another person")
        if self.text and self._says(headers.FREE_TEXT):
            yield _Guess("free text", "its name says that it holds notes")

    def _could_name_people(self) -> bool:
        """Under a header such as ``subject`` or ``pid``: no short scale, and no everyday words."""
        if not self.values.rows:
            return True
        if self.text:
            return self.many or (not self.values.plain_words and self.values.distinct > 9)
        return self.values.whole_numbers and (self.many or self.values.distinct > 9)

    def _text_shapes(self) -> Iterator[_Guess]:
        seen = self.values
        for what, shape in (values.CONTACT_SHAPES | values.IDENTIFIER_SHAPES).items():
            share = seen.share_of_rows(shape.fullmatch)
            if share > 0.3 or seen.share_of_values(shape.fullmatch) > 0.3:
                contact = what in values.CONTACT_SHAPES and share > 0.9
                clue = PersonClue.LIKELY if contact else PersonClue.NONE
                yield _identifier(f"its values look like {what}", clue)
        # A category may have a long name, but then many rows share it.
        varied = seen.once > seen.distinct / 3 or seen.distinct > min(100, seen.rows / 4)
        if varied and seen.share_of_values(lambda text: text.count(" ") >= 5) > 0.3:
            yield _Guess("free text", "its values are sentences")

    def _words(self) -> Iterator[_Guess]:
        """Names of people and firms, however often they repeat."""
        seen = self.values
        if seen.share_of_values(values.FIRM_SHAPE.fullmatch) > 0.3:
            yield _identifier("its values name firms, such as employers")
        if self._says(headers.SMALL_PLACE):
            return
        if seen.name_parts:
            own = not self._says(headers.OTHER_PERSON)
            yield _identifier("its values are people's names", topic="name part" if own else "name")
        worded = seen.share_of_words(len) > 0.5 and seen.distinct > 1
        if not worded or seen.are_answers:
            return
        if self._says(headers.EMPLOYER) and (self.many or not seen.plain_words or self._titled()):
            yield _identifier("its name says that it names employers")
        if self._says(headers.OTHER_PERSON) and not seen.plain_words:
            yield _identifier("its name says that it names other people", topic="name")
        if self._says(headers.NAME) and seen.share_of_words(values.is_listed_name) > 0.6:
            yield _identifier("its values are people's names", topic="name part")

    def _titled(self) -> bool:
        return self.values.share_of_values(lambda value: " " in value and value.istitle()) > 0.3

    def _keys(self) -> Iterator[_Guess]:
        seen = self.values
        coded = self.text or seen.whole_numbers
        if self._says(headers.HOUSEHOLD) and coded and self.many:
            yield _identifier("its name says that it identifies a household")
        if self._says(headers.KEY) and self.many and (coded or self.own_share == 1):
            reason = "it is named like a key, and has many different values"
            yield _identifier(reason, PersonClue.WEAK)
        if self.text:
            shaped = seen.share_of_rows(values.NAME_SHAPE.fullmatch) > 0.8
            if seen.rows >= 10 and self.own_share > 0.6 and shaped:
                yield _identifier("its values look like names, and few repeat", PersonClue.WEAK)
            if seen.rows >= _FEWEST_ROWS and self.own_share > 0.9:
                yield _identifier("nearly every row has a value of its own")
            if self._says(headers.NAME) and self.many and not seen.plain_words and not self.topic():
                yield _identifier("it holds many different names", PersonClue.WEAK)
            coded = self.many and seen.share_of_values(values.RECORD_SHAPE.fullmatch) > 0.9
            if coded and (self.topic() is None or self._says(headers.NUMBERED)):
                yield _identifier("its values look like record numbers")
        elif seen.whole_numbers and seen.rows >= _FEWEST_ROWS:
            yield from self._assigned_numbers()

    def _assigned_numbers(self) -> Iterator[_Guess]:
        seen, share = self.values, self.column.share
        numbers = self.column.value_numbers[~np.isnan(self.column.value_numbers)]
        low, lower, upper, high = np.quantile(numbers, [0, 0.25, 0.75, 1])
        if self.own_share == 1 and high - low < 1.2 * seen.rows / share:
            yield _identifier("it numbers the rows")
        # Measurements this close together would often coincide, as birthdays do.
        expected = (seen.distinct / 2) ** 2 / (2 * share * max(upper - lower, 1))
        repeats = seen.rows - seen.distinct
        dense = upper - lower < 1.5 * seen.distinct / share
        numbered = dense or self._says(headers.NUMBERED) or self.header.endswith("id")
        rare = expected >= _EXPECTED_REPEATS and repeats < min(expected / 2, seen.rows / 20)
        if numbered and rare and not self.topic():
            yield _identifier("its numbers hardly ever repeat, as if they were handed out")
        if (
            self.many
            and low >= 1e6
            and not self.topic()
            and len(str(int(low))) == len(str(int(high)))
        ):
            reason = "its values are long numbers of one length, like codes"
            yield _identifier(reason, PersonClue.WEAK)

    def _private_words(self) -> Iterator[_Guess]:
        seen = self.values
        if seen.share_of_rows(lambda value: values.ILLNESS.search(fold(value))) > 0.3:
            yield _Guess("sensitive", "its values look like diagnoses or treatments")
        if seen.share_of_rows(lambda value: values.FAITH.search(fold(value))) > 0.3:
            yield _Guess("sensitive", "its values look like religions or parties")
