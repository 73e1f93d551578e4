"""What a finder reports, and how overlapping reports become one."""

from collections.abc import Iterable
from typing import NamedTuple

PERSON = "PERSON"
#: Any place, from a street address or a postcode to a country.
LOCATION = "LOCATION"
ORGANIZATION = "ORGANIZATION"
#: A date, a part of one, or a length of time.
DATE = "DATE"
AGE = "AGE"
PHONE = "PHONE"
EMAIL = "EMAIL"
URL = "URL"
IP = "IP"
#: Any number or code that names a person, a record, an account, a licence or a device.
ID = "ID"
#: A sum of money.
AMOUNT = "AMOUNT"
#: A nationality, a faith or an occupation.
DEMOGRAPHIC = "DEMOGRAPHIC"
#: A term of the deny list, or a label of the user's model that is none of the above.
OTHER = "OTHER"

KINDS = (
    PERSON, LOCATION, ORGANIZATION, DATE, AGE, PHONE, EMAIL, URL, IP, ID, AMOUNT, DEMOGRAPHIC, OTHER
)  # fmt: skip

#: The kinds that point at one person by themselves.
DIRECT = PERSON, PHONE, EMAIL, URL, IP, ID

#: From this score up a finding is sure: it has an identifier's own shape, or a cue or a list
#: bears it out. A model's word alone stays below.
SURE = 0.8


class Finding(NamedTuple):
    """``text[start:end]`` identifies somebody. The reason never quotes the text."""

    start: int
    end: int
    kind: str
    #: From 0 to 1: how sure the finder is.
    score: float
    reason: str


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """In order, with overlaps joined, so that nothing is half replaced.

    A joined finding takes the kind, score and reason of its longest part, or of the surest
    among equals.
    """
    merged: list[Finding] = []
    lead = (0, 0.0)
    for finding in sorted(findings):
        rank = (finding.end - finding.start, finding.score)
        if not merged or finding.start >= merged[-1].end:
            merged.append(finding)
            lead = rank
            continue
        last = merged[-1]
        source = finding if rank > lead else last
        merged[-1] = Finding(last.start, max(last.end, finding.end), *source[2:])
        lead = max(lead, rank)
    return merged
