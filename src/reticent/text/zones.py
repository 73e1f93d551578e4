"""Time zones in running text. Beside a shifted date, the change to summer time shows the shift."""

import re
from collections.abc import Iterator, Sequence

from reticent.text.finding import Finding
from reticent.text.io.edits import Edit

TAG = "[ZONE]"

_SHORT_NAMES = (
    r"(?:UTC|GMT)(?: ?[-+\u2212]\d\d?(?::?\d\d)?)?|"
    r"(?:[ACEHMNP]|AK|A[CEW]|NZ)[SD]T|[CEW]ES?T|[MO]ES?Z|BST|I[SD]T|CLS?T|HN[AEP]|HA[AEP]"
)
_LONG_NAMES = r"(?:[A-Z][a-z]+ ){1,3}(?i:(?:standard|daylight(?: savings?)?|summer|mean) time)"
_ZONED_TIME = re.compile(
    r"(?:(?P<iso>T)|(?<![\d:]))(?P<hour>\d\d?)"
    r"(?::\d\d(?P<seconds>:\d\d(?:[.,]\d{1,9})?)?|(?= ?(?i:[ap]\.?m)))(?: ?(?i:[ap]\.?m\b\.?))?"
    r"(?P<offset>Z\b|"
    r"(?: ?\+| ?-(?=\d{4})|(?P<dash> ?-))(?P<ahead>0\d|1[0-4])(?::?(?:00|30|45))?(?![\d:]))?"
    # AST is also a liver enzyme, so a name before a number other than a year is left alone.
    rf"(?: ?\(?(?P<name>{_SHORT_NAMES}|{_LONG_NAMES})\b"
    r"(?![ :=]+(?!(?:19|20)\d\d\b)\d+(?![-/.\d])))?"
)


def zone_edits(text: str) -> list[Edit]:
    """An offset from UTC is deleted, and a zone's name is tagged."""
    edits: list[Edit] = []
    for time in _ZONED_TIME.finditer(text):
        if time["offset"] and not _is_range(time):
            edits.append((*time.span("offset"), ""))
        if time["name"]:
            edits.append((*time.span("name"), TAG))
    return edits


def _is_range(time: re.Match[str]) -> bool:
    """As in 09:00-10:00, where a person wrote the second time and it is the later one."""
    by_machine = time["iso"] or time["seconds"]
    return bool(time["dash"]) and not by_machine and int(time["ahead"]) >= int(time["hour"])


def outside(findings: Sequence[Finding], zones: Sequence[Edit]) -> Iterator[Finding]:
    """The parts of the findings that lie in no zone. Both lists are in order."""
    next_zone = 0
    for finding in findings:
        start = finding.start
        while next_zone < len(zones) and zones[next_zone][0] < finding.end:
            zone_start, zone_end, _ = zones[next_zone]
            # Two digits before an offset are the clock's, though they may look like a phone's.
            if start < zone_start - 2:
                yield finding._replace(start=start, end=zone_start)
            start = max(start, zone_end)
            if zone_end > finding.end:
                break
            next_zone += 1
        if start < finding.end:
            yield finding._replace(start=start)
