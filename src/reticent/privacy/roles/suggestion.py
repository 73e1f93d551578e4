"""What is suggested of one column."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

Role = Literal["identifier", "free text", "sensitive", "quasi-identifier"]
#: What a column is about, where that matters to finding the person or to Safe Harbor.
Topic = Literal["sex", "birth", "ancestry", "age", "time", "place", "name", "name part", "clinical"]


class PersonClue(IntEnum):
    """How surely equal values in a column mean the same person."""

    NONE = 0
    #: It may tell people or something else, and only the user knows which.
    DOUBTFUL = 1
    #: A name or a key, which namesakes or the rows of an order may share.
    WEAK = 2
    #: Contact details, or a column called ``id``.
    LIKELY = 3
    #: The header says so, or the other columns behave as they would within one person.
    SURE = 4


@dataclass(frozen=True)
class Suggestion:
    role: Role
    #: Never quotes a value.
    reason: str
    #: "number", "date", "postcode", "category" or "text".
    type: str
    person: PersonClue = PersonClue.NONE
    topic: Topic | None = None
    #: The column that tells people apart within this one, as a line number does in a household.
    person_with: str | None = None
