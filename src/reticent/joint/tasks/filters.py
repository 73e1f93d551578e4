"""A party's own filter on its rows: a condition, with PARTY: before it or not."""

from dataclasses import dataclass

from reticent.joint.terms.schema import split_holder
from reticent.privacy.conditions import Condition


@dataclass(frozen=True)
class Filter(Condition):
    #: Empty where every holder applies it.
    holder: str

    @classmethod
    def parse(cls, text: str, parties: list[str]) -> "Filter":
        holder, condition = split_holder(text, parties)
        return cls(**vars(Condition.from_text(condition, "``where``")), holder=holder)
