"""Edits to a text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

#: Put this text in the place of the characters from start to end.
Edit = tuple[int, int, str]


def edited(text: str, edits: Iterable[Edit]) -> str:
    """``edits`` are in order and do not overlap."""
    parts: list[str] = []
    at = 0
    for start, end, new in edits:
        parts += text[at:start], new
        at = end
    return "".join([*parts, text[at:]])


def shared_out(edits: Iterable[Edit], pieces: Sequence[tuple[int, bool]]) -> list[list[Edit]]:
    """For each piece of a text, its own edits. A piece is its length, and whether it can change.

    A replacement goes whole to the first such piece that it touches, or else to the nearest.
    """
    starts = [0, *accumulate(length for length, _ in pieces)]
    open_ = [number for number, (length, changes) in enumerate(pieces) if changes and length]
    ends = [starts[number + 1] for number in open_]
    shares: list[list[Edit]] = [[] for _ in pieces]
    for start, end, new in edits if open_ else ():
        first = place = min(bisect_right(ends, start), len(open_) - 1)
        while place == first or (place < len(open_) and starts[open_[place]] < end):
            at = starts[open_[place]]
            shares[open_[place]].append((max(start - at, 0), max(end - at, 0), new))
            new, place = "", place + 1
    return shares
