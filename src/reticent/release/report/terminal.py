"""Findings as plain text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from reticent.core.findings import Attack, Block, Findings, Grid, Note, percent

WIDTH = 100
_MARKS = {"plain": "", "good": "", "warning": "! ", "bad": "!! "}
# A cell or header could otherwise move the cursor, or rewrite the screen.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def to_text(findings: Findings) -> str:
    lines = list(_note(findings.verdict, indent=""))
    if findings.counted:
        lines += _note(Note(findings.counted), indent="")
    for section in findings.sections:
        if body := list(_blocks(section.blocks)):
            lines += ["", printable(section.title), *body]
    return "\n".join(lines)


def _blocks(blocks: Sequence[Block]) -> Iterator[str]:
    for _, run in groupby(blocks, type):
        attacks = []
        for block in run:
            if isinstance(block, Note):
                yield from _note(block, indent="  ")
            elif isinstance(block, Grid):
                yield from _grid(block)
            elif isinstance(block, Attack):
                figures = percent(block.success), percent(block.baseline)
                attacks.append((block.name, *figures, block.measure))
        if attacks:
            yield from _grid(Grid(attacks, ("Attack", "Success", "Baseline", "Share of")))


def _note(note: Note, indent: str) -> list[str]:
    text, mark = printable(note.text), _MARKS[note.tone]
    if note.command:
        return [f"{indent}  {text}"]
    return _wrap(text, indent + mark)


def _wrap(text: str, prefix: str) -> list[str]:
    return textwrap.wrap(
        text,
        max(WIDTH, len(prefix) + 30),
        initial_indent=prefix,
        subsequent_indent=" " * len(prefix),
        break_on_hyphens=False,
        break_long_words=False,
    ) or [prefix.rstrip()]


def _grid(grid: Grid) -> Iterator[str]:
    shown = grid.rows[: grid.first]
    rows = [[printable(cell) for cell in row] for row in [grid.header, *shown] if row]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *cells, last in rows:
        padded = (cell.ljust(width) + "  " for cell, width in zip(cells, widths, strict=False))
        yield from _wrap(last, "  " + "".join(padded))
    if more := len(grid.rows) - len(shown):
        yield f"  And {more:,} more, which the HTML report lists."
