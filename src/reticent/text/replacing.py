"""What takes a finding's place: a tag, a mask, or a surrogate."""

import re
from collections.abc import Sequence
from typing import Literal

from reticent.formats.document import Edit
from reticent.text.finding import Finding

Style = Literal["tag", "mask", "surrogate"]

_INK = re.compile(r"[^\r\n\t]")


def tags(findings: Sequence[Finding]) -> list[Edit]:
    return [(f.start, f.end, f"[{f.kind}]") for f in findings]


def masks(text: str, findings: Sequence[Finding]) -> list[Edit]:
    """The layout and every offset stay as they were."""
    return [(f.start, f.end, _INK.sub("*", text[f.start : f.end])) for f in findings]
