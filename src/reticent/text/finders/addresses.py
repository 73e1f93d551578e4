"""What stands just before a postcode and its town is a street, whatever it is called."""

import re

from reticent.text.finders.tokens import CAPITAL
from reticent.text.finding import LOCATION, Finding

_POSTCODE = re.compile(rf"(?:[A-Z]{{1,2}}-)?\d{{4,5}}[.,]? {{1,2}}{CAPITAL}")
_WORDS = rf"{CAPITAL}[\w'\u2019-]*+(?: [^\W\d][\w'\u2019-]*+){{0,4}}"
_HOUSE = r",? (?:n[º°o]\.? ?)?\d{1,3}(?: ?[a-zA-Z]\b)?(?:[-/] ?\d{1,4}){0,2}"
#: With a house number, or in a German letter's own line without one.
_STREET = re.compile(
    rf"(?<!\w)(?P<it>{_WORDS}{_HOUSE}|(?<=\n)(?:Am|Im|An|Auf|Zu[mr]|In) {_WORDS}(?= ?\r?\n))"
    r"[-.,\s]{1,4}\Z"
)
_FARTHEST = 70


def streets_before(text: str, found: list[Finding]) -> list[Finding]:
    places = [f for f in found if f.kind == LOCATION]
    ends = {f.end for f in found}
    starts = (m.start() for f in places for m in _POSTCODE.finditer(text, f.start, f.end + 3))
    matches = (_STREET.search(text, max(start - _FARTHEST, 0), start) for start in starts)
    return [
        Finding(*match.span("it"), LOCATION, 0.7, "a street before a postcode")
        for match in matches
        if match and match.end("it") not in ends
    ]
