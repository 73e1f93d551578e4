"""What a job found, as plain data that the terminal, JSON, a notebook and the report all show.

A block is for the steward alone unless it is marked ``shareable``: a shareable block holds no
value or count beyond what the release itself shows. Attacks and concerns are never hidden from a
review board, only coarsened.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from reticent.core import mentions

Tone = Literal["plain", "good", "warning", "bad"]


@dataclass(frozen=True)
class Note:
    """A sentence or a paragraph. With ``command``, a line to copy into a terminal."""

    text: str
    tone: Tone = "plain"
    _: KW_ONLY
    command: bool = False
    shareable: bool = False
    #: What a review board reads in its place, where it is not shareable.
    coarse: str = ""


@dataclass(frozen=True)
class Grid:
    """A table of texts. Without a header, each row is a label and its value."""

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    _: KW_ONLY
    shareable: bool = False
    #: How many rows a terminal shows. A page shows them all.
    first: int | None = None


@dataclass(frozen=True)
class Chart:
    """Bars or lines drawn from aggregates. ``bands`` holds a series' lower and upper bounds."""

    kind: Literal["bars", "lines"]
    title: str
    x: Sequence[str] | Sequence[float]
    series: Mapping[str, Sequence[float]]
    _: KW_ONLY
    x_label: str = ""
    y_label: str = ""
    bands: Mapping[str, tuple[Sequence[float], Sequence[float]]] = field(default_factory=dict)
    shareable: bool = False


@dataclass(frozen=True)
class Attack:
    """What an attack recovered, beside a guess without the release. Both are shares, 0 to 1."""

    name: str
    #: What the attacker is assumed to know.
    knows: str
    #: What ``success`` and ``baseline`` are shares of, such as "people re-identified".
    measure: str
    success: float
    baseline: float
    _: KW_ONLY
    #: Whether a review board may see the exact rates, and not just their bands.
    shareable: bool = False
    banded: bool = False


Block = Note | Grid | Chart | Attack


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Findings:
    """A verdict in plain words, the sections behind it, and the same figures for scripts."""

    title: str
    verdict: Note
    sections: Sequence[Section] = ()
    #: What ``--json`` prints.
    facts: Mapping[str, Any] = field(default_factory=dict)
    #: True where an audit found the guarantee broken, or the data not safe to release: exit 1.
    broken: bool = False
    #: Who was counted as one person, where the verdict counts people. For the steward alone.
    counted: str = ""

    def spelled(self, spelling: mentions.Spelling) -> "Findings":
        """With the options in its sentences as one front end names them."""
        parts = mentions.spelled((self.verdict, self.sections, self.counted), spelling)
        return replace(self, verdict=parts[0], sections=parts[1], counted=parts[2])

    def for_sharing(self) -> "Findings":
        """What a review board outside the steward's office may see."""
        sections, cut = [], []
        for section in self.sections:
            blocks = [_shared(block) for block in section.blocks]
            if None in blocks:
                cut.append(section.title)
            if shown := list(filter(None, blocks)):
                sections.append(Section(section.title, shown))
        if cut:
            text = f"Only the steward's report has all of: {'; '.join(cut)}. {_WHY_LEFT_OUT}"
            sections.append(Section("Left out", [Note(text, shareable=True)]))
        verdict = self.verdict
        if not verdict.shareable:
            text = verdict.coarse or _VERDICTS[verdict.tone]
            verdict = Note(text, verdict.tone, shareable=True)
        return replace(self, verdict=verdict, sections=sections, facts={}, counted="")


_WHY_LEFT_OUT = "The rest would show values or counts that the release does not."
_ELSEWHERE = "The details are in the steward's own report."
_VERDICTS = {
    "plain": "The verdict is in the steward's own report.",
    "good": f"Nothing failed. {_ELSEWHERE}",
    "warning": f"There are concerns. {_ELSEWHERE}",
    "bad": f"Not safe to release. {_ELSEWHERE}",
}
#: A coarsened rate is given as a band of so many points.
_BAND = 10


def _shared(block: Block) -> Block | None:
    if block.shareable:
        return block
    if isinstance(block, Attack):
        success, baseline = (_band_start(rate) / 100 for rate in (block.success, block.baseline))
        return replace(block, success=success, baseline=baseline, shareable=True, banded=True)
    if isinstance(block, Note) and (block.coarse or block.tone in ("warning", "bad")):
        return Note(
            block.coarse or f"There is a concern here. {_ELSEWHERE}", block.tone, shareable=True
        )
    return None


def _band_start(share: float) -> int:
    return int(max(min(round(100 * share, 6), 99), 0)) // _BAND * _BAND


def band(share: float) -> str:
    """A share too coarse to give a count away."""
    start = _band_start(share)
    return f"{start}% to {start + _BAND}%" if start else f"under {_BAND}%"


def with_bands(text: str) -> str:
    """A sentence with each percentage as its band."""
    return re.sub(r"[<>]?(\d+(?:\.\d+)?)%", lambda found: band(float(found[1]) / 100), text)


def percent(share: float) -> str:
    """A share in words that never rounds a few people to none, or nearly all to all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def counted(count: int, one: str, many: str = "") -> str:
    """A count with its noun, such as "1 row" or "1,200 people"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names in a sentence."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
