"""What the tasks on the time to an event have alike."""

from dataclasses import dataclass
from typing import Annotated

from reticent.core.errors import UsageError
from reticent.core.options import Option
from reticent.joint.tasks.task import Task
from reticent.joint.terms.schema import Field
from reticent.privacy.domains import folded

Time = Annotated[
    str | None, Option("The time to the event, or to the end of follow-up.", takes="column")
]
Event = Annotated[
    str | None,
    Option(
        "Whether the event happened: a column of 0 and 1, or no and yes.",
        metavar="COL[=VALUE]",
        takes="words",
    ),
]
_YES_AND_NO = ({"1", "0"}, {"yes", "no"}, {"true", "false"}, {"y", "n"})


@dataclass(frozen=True, kw_only=True)
class TimeToEvent(Task):
    time: Time = None
    event: Event = None

    @property
    def time_column(self) -> str:
        return (self.time or "").strip()

    @property
    def event_column(self) -> str:
        return (self.event or "").partition("=")[0].strip()

    def __post_init__(self) -> None:
        if not (self.time_column and self.event_column):
            raise UsageError("This task needs ``time COL`` and ``event COL``.")

    def event_codes(self, field: Field) -> list[int]:
        """The places of the categories that are the event. A guess could turn the result round."""
        known, name = list(map(folded, field.categories)), self.event_column
        wanted = {folded(v) for v in (self.event or "").partition("=")[2].split("|") if v.strip()}
        if not wanted and set(known) - {"?"} in _YES_AND_NO:
            wanted = {"1", "yes", "true", "y"} & set(known)
        if not wanted or not wanted <= set(known):
            raise UsageError(
                f"Say which category of {name} is the event, as in ``event {name}=VALUE``. "
                f"They are {', '.join(field.categories)}."
            )
        return [place for place, category in enumerate(known) if category in wanted]
