"""The user's own patterns."""

import re
from collections.abc import Iterable, Iterator

from reticent.core.errors import UsageError
from reticent.text.finding import ID, KINDS, Finding


class OwnPatterns:
    """Regular expressions, each with `` -> KIND`` after it unless it finds an ID."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._patterns = [_parsed(line, number) for number, line in enumerate(lines, 1)]

    def find(self, text: str) -> Iterator[Finding]:
        for pattern, kind in self._patterns:
            for match in pattern.finditer(text):
                start, end = match.span(pattern.groupindex.get("it", 0))
                if start < end:
                    yield Finding(start, end, kind, 1.0, "your pattern")


def _parsed(line: str, number: int) -> tuple[re.Pattern[str], str]:
    expression, kind = line.rsplit(" -> ", 1) if " -> " in line else (line, ID)
    if (kind := kind.strip().upper()) not in KINDS:
        raise UsageError(f"``patterns``, entry {number}: a kind is one of {', '.join(KINDS)}.")
    try:
        return re.compile(expression.strip(), re.MULTILINE), kind
    except (re.error, OverflowError, RecursionError):
        raise UsageError(
            f"``patterns``, entry {number} is no regular expression. Check its brackets, and put "
            "a backslash before a sign that stands for itself."
        ) from None
