"""A message as a mail program shows it, whichever way it was stored."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from reticent.core.errors import InputError
from reticent.text.io.mail.addresses import Mailbox

MOST_BYTES = 256 << 20
MOST_HEADER_BYTES = 1 << 20
MOST_PARTS = 2000
MOST_DEPTH = 20
MOST_PEOPLE = 10_000
#: Of a subject, a date or one person. Folding a header takes time by the square of its length.
LONGEST_ENTRY = 5000

#: The headers with people that a new file has, in its order.
SHOWN = "From", "To", "Cc", "Bcc"
UNREAD, PICTURE, SIGNATURE = "unread attachment", "picture or shape", "digital signature"
_MONTHS = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"


class Body(NamedTuple):
    text: str
    is_html: bool = False


class Attachment(NamedTuple):
    name: str
    data: bytes


@dataclass
class Heading:
    people: dict[str, list[Mailbox]] = field(default_factory=dict)
    #: Those in the headers that are not shown, such as Reply-To.
    others: list[Mailbox] = field(default_factory=list)
    date: str = ""
    subject: str = ""
    #: Its own id, and those of the messages that it answers.
    ids: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)

    def everybody(self) -> list[Mailbox]:
        return [mailbox for listed in (*self.people.values(), self.others) for mailbox in listed]

    def check_limits(self, name: str | Path) -> None:
        people = self.everybody()
        entries = self.subject, self.date, *map("".join, people)
        if len(people) > MOST_PEOPLE or max(map(len, entries)) > LONGEST_ENTRY:
            raise past_limit(name)

    def set_date(self, date: datetime) -> None:
        """In UTC and to the minute: a zone tells a place, and seconds a line in a server's log."""
        date = date.astimezone(UTC) if date.tzinfo else date
        self.date = f"{date.day} {_MONTHS[date.month - 1]} {date.year} {date:%H:%M}"


@dataclass
class Message:
    heading: Heading
    bodies: list[Body] = field(default_factory=list)
    attachments: list["Attachment | Message"] = field(default_factory=list)
    losses: Counter[str] = field(default_factory=Counter)


def past_limit(name: str | Path) -> InputError:
    return InputError(
        f"{name} is past the limit for one message: {MOST_BYTES >> 20} MB, {MOST_PARTS:,} parts, "
        f"{MOST_DEPTH} levels, {MOST_PEOPLE:,} people, and {LONGEST_ENTRY:,} characters in a "
        "subject or name. Save its parts as files of their own."
    )


def damaged(name: str | Path) -> InputError:
    return InputError(f"{name} is damaged, or is not mail. Save it again from a mail program.")


def sealed(name: str | Path) -> InputError:
    return InputError(
        f"{name} is encrypted or sealed. Open it in a mail program, and save it decrypted."
    )
