"""A new file in the making: our own markup, and between it the source's text."""

import re
from collections.abc import Callable, Sequence

from reticent.text.io.edits import Edit, edited, shared_out

#: Characters that show nothing, and would split a name for the finders alone.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ufffe\uffff\U000e0000-\U000e007f]"
)
_WIDE_SPACE = re.compile("[\xa0\u2000-\u200a\u202f]")


def visible(text: str) -> str:
    return _UNSEEN.sub("", text)


def plainly_spaced(text: str) -> str:
    """The length stays the same."""
    return _WIDE_SPACE.sub(" ", text)


class Pieces:
    def __init__(self) -> None:
        #: Markup with the gap that it reads as, or None with a text.
        self._pieces: list[tuple[str | None, str]] = []
        #: The last character that is read so far.
        self.last = "\n"

    def __len__(self) -> int:
        return len(self._pieces)

    def add_text(self, text: str) -> None:
        if text := visible(text):
            self._pieces.append((None, text))
            self.last = text[-1]

    def add_markup(self, markup: str, gap: str = "") -> None:
        self._pieces.append((markup, gap))
        self.last = gap or self.last

    def end_line(self, markup: str = "") -> None:
        """Markup that stands on a line of its own, or at the edge of a table's cell."""
        self.add_markup(markup, "" if self.last in "\n\t" else "\n")

    def end_cell(self, markup: str, gap: str) -> None:
        """The gap takes the place of the line's end, so that a row reads as one line."""
        for at in range(len(self._pieces) - 1, max(len(self._pieces) - 50, -1), -1):
            earlier, text = self._pieces[at]
            if text:
                if earlier is not None and text == "\n":
                    self._pieces[at] = earlier, ""
                break
        self.add_markup(markup, gap)

    def text(self) -> str:
        return plainly_spaced("".join(text for _, text in self._pieces))

    def written(self, edits: Sequence[Edit], escape: Callable[[str], str]) -> str:
        sizes = [(len(text), markup is None) for markup, text in self._pieces]
        return "".join(
            escape(edited(text, own)) if markup is None else markup
            for (markup, text), own in zip(self._pieces, shared_out(edits, sizes), strict=True)
        )
