"""Who has opted in to a purpose. Only a clear yes counts, and anything else outweighs it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools
from reticent.core.errors import InputError
from reticent.gateway.fields import Field
from reticent.gateway.sources import Source, opened
from reticent.gateway.values import Words, places


@dataclass(frozen=True)
class Consent:
    source: Source
    person: str
    #: The column that names a row's purpose. Without one, each purpose has a column of its own.
    purpose: str | None
    #: The column that says yes or no; True where the steward says that every row is an opt-in.
    granted: str | bool
    not_needed_for: tuple[str, ...]

    def answers(self, purpose: str) -> tuple[Words, Bools]:
        """Each row on this purpose: who gave it, and whether it is a yes."""
        answer = self.granted if self.purpose else purpose
        wanted = {"person": Field(self.person, "text", is_id=True)}
        if self.purpose:
            wanted["purpose"] = Field(self.purpose, "text")
        if isinstance(answer, str):
            wanted["yes"] = Field(answer, "boolean")
        with opened(self.source) as reader:
            if answer is False and len(reader.names) > 2:
                raise InputError(
                    "The consent table has more columns than a person and a purpose. In "
                    "[consent], name the one that says yes or no in 'granted', or write "
                    "granted = true if all say yes."
                )
            read: Any = dict(zip(wanted, reader.read(list(wanted.values())), strict=True))
        about = np.ones(len(read["person"]), bool)
        if named := read.get("purpose"):
            # A withdrawal that is typed with a full stop must still count.
            typed = pc.utf8_trim(pc.utf8_lower(named.texts), ". ")
            about = places(Words(typed, named.codes), [purpose.lower().strip(". ")]) == 0
        yes = read["yes"] == 1 if "yes" in read else np.ones(len(about), bool)
        return read["person"][about], yes[about]


def opted_in(owners: Words, people: Words, yes: Bools) -> Bools:
    """For each of the owners' rows."""
    places = people.among(owners)
    agreed = np.zeros(len(owners.texts), bool)
    agreed[places[yes & (places >= 0)]] = True
    agreed[places[~yes & (places >= 0)]] = False
    return owners.spread(agreed, False)
