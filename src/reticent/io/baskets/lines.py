"""Text with one basket a line."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.errors import InputError
from reticent.core.kernels import inline, lean
from reticent.io.baskets.data import UNKNOWN, Baskets, Layout, name_items
from reticent.io.baskets.sets import Sets
from reticent.io.files import open_output
from reticent.io.formulas import disarm_cells, restore_cells

#: The separators that are looked for, those least often part of a name first.
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", " ": "space"}
MOST_ITEMS = 1 << 24

_QUOTED = re.compile(rb'"[^"\r\n]*"')
_SAMPLE = 1 << 16
_BLOCK = 1 << 16
_TAB, _LINE_FEED, _RETURN, _SPACE, _QUOTE = b'\t\n\r "'


def find_separator(data: bytes, path: Path) -> str:
    """The first separator that is too common to be a stray mark in a name."""
    step = max(_SAMPLE, len(data) // 8)
    pieces = (data[start : start + _SAMPLE] for start in range(0, len(data), step))
    lines = (line.strip() for piece in pieces for line in _QUOTED.sub(b"x", piece).splitlines())
    sample = b"\n".join(lines)
    counts = {mark: sample.count(mark.encode()) for mark in SEPARATORS}
    found = next(mark for mark, count in counts.items() if 20 * count >= max(counts.values()))
    if not counts[found]:
        return ","
    if found == " " and (rare := [mark for mark in ";," if counts[mark]]):
        raise InputError(
            f"{path} has many spaces and a few {SEPARATORS[rare[0]]}s, and either could separate "
            f"its items. Pass ``read separator=space`` or ``read separator={SEPARATORS[rare[0]]}``."
        )
    return found


def parse_lines(data: bytes, separator: str) -> Baskets:
    """Blank lines are skipped, and an item in double quotes may hold the separator."""
    text = np.frombuffer(data, np.uint8)
    # Upper bounds: only the pages that get written take memory.
    starts, codes = np.zeros(len(text) // 2 + 2, np.int64), np.empty(len(text) // 2 + 1, np.int32)
    room = 1 << 15
    while True:
        spans = np.empty((room, 2), np.int64)
        slots = np.full(4 * room, -1, np.int32)
        baskets, items = _tokenize(text, ord(separator), starts, codes, spans, slots)
        if items < room:
            break
        if room >= MOST_ITEMS:
            raise InputError(f"The baskets are past the limit of {MOST_ITEMS:,} different items.")
        room *= 8
    names = [
        _unquoted(data[start:end].decode())
        for start, end in zip(*spans[:items].T.tolist(), strict=True)
    ]
    if any(name.startswith("'") for name in names):
        names = restore_cells(names)
    raw = Sets(starts[: baskets + 1], codes)
    return replace(name_items(raw, names), layout=Layout("lines", separator))


def _unquoted(token: str) -> str:
    quoted = len(token) > 1 and token[0] == token[-1] == '"'
    return token[1:-1].replace('""', '"') if quoted else token


@lean
def _tokenize(
    text: Array, separator: int, starts: Ints, codes: Ints, spans: Ints, slots: Ints
) -> tuple[int, int]:
    """Number the distinct tokens, whose places go in ``spans``. Stops when that is full."""
    second = _TAB if separator == _SPACE else separator
    place = baskets = tokens = items = 0
    while place <= len(text):
        byte = text[place] if place < len(text) else _LINE_FEED
        if byte in (_LINE_FEED, _RETURN) and tokens > starts[baskets]:
            baskets += 1
            starts[baskets] = tokens
        if byte <= _SPACE or byte == separator:
            place += 1
            continue
        first = place
        if byte == _QUOTE:
            place = _past_quotes(text, place)
        while place < len(text):
            byte = text[place]
            if byte in (separator, second) or byte in (_LINE_FEED, _RETURN):
                break
            place += 1
        end = place
        while text[end - 1] <= _SPACE:
            end -= 1
        slot = _slot_of(text, first, end, spans, slots)
        if slots[slot] < 0:
            slots[slot], spans[items, 0], spans[items, 1] = items, first, end
            items += 1
            if items == len(spans):
                break
        codes[tokens] = slots[slot]
        tokens += 1
    return baskets, items


@inline
def _past_quotes(text: Array, first: int) -> int:
    """The place after the closing quote. A quote that its line leaves open is a plain mark."""
    place = first + 1
    while place < len(text) and text[place] != _LINE_FEED and text[place] != _RETURN:
        place += 1
        if text[place - 1] == _QUOTE:
            if place == len(text) or text[place] != _QUOTE:
                return place
            place += 1
    return first


@inline
def _slot_of(text: Array, first: int, end: int, spans: Ints, slots: Ints) -> int:
    mixed = np.uint64(0)
    for place in range(first, end):
        mixed = (mixed ^ np.uint64(text[place])) * np.uint64(0x9E3779B97F4A7C15)
    slot = int(np.int64(mixed >> np.uint64(36))) & (len(slots) - 1)
    while slots[slot] >= 0:
        other, same = spans[slots[slot], 0], 0
        if spans[slots[slot], 1] - other == end - first:
            while first + same < end and text[first + same] == text[other + same]:
                same += 1
            if first + same == end:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


def write_lines(baskets: Baskets, path: Path) -> None:
    """Unknown items come last, each as a bare ``?``. An empty basket is a blank line."""
    separator = baskets.layout.separator
    names = _spelled(baskets.items, separator)
    with open_output(path) as file:
        for start in range(0, len(baskets), _BLOCK):
            block = baskets.take(np.arange(start, min(start + _BLOCK, len(baskets))))
            lines = block.sets.lists(names)
            if block.unknown is not None:
                for line, count in zip(lines, block.unknown.sizes.tolist(), strict=True):
                    line += [UNKNOWN] * count
            file.write(("\n".join(map(separator.join, lines)) + "\n").encode())


def _spelled(items: Sequence[str], separator: str) -> list[str]:
    names = disarm_cells(list(items))
    marks = re.compile(f'[";,{re.escape(separator)}]')
    return ['"' + name.replace('"', '""') + '"' if marks.search(name) else name for name in names]
