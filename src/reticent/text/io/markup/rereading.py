"""Read a new HTML or RTF file back with another library. Shares no logic with the writers."""

import re
from collections.abc import Sequence
from html.parser import HTMLParser

from reticent.text.io.edits import Edit, edited

DIFFERS = "Read back, a new file holds other text than was left after the edits."
STRAY = "Read back, a new file holds markup that could carry a value."

_INK = re.compile(r"[^\W_]+")
_STYLE = r"[a-z-]+:(?:bold|700|italic|underline|line-through|center|right|pre(?:-wrap|-line)?)"
_ATTRIBUTE = re.compile(
    rf"charset=utf-8|dir=rtl|(?:border|colspan|rowspan|start)=\d{{1,3}}|style=(?:{_STYLE};?)+"
)
_SHEET = re.compile(r"(?:[a-z,]{1,5}\{(?:(?:font-family|border-collapse|padding|vertical-align):"
                    r"(?:sans-serif|collapse|2px 6px|top);?)+\})*")  # fmt: skip
_RTF_ASIDE = re.compile(r"(\\[\\{}])|\\(?:header[lrf]?|footer[lrf]?|footnote) ")
_RTF_UNSEEN = re.compile(r"\\(?:\*|'|(?:v|deleted|bin\d*|pict|info|object|field)\b)")


def ink(text: str) -> str:
    """Its letters and digits: readers differ on the spaces between them."""
    return "".join(_INK.findall(text))


def differences(read_back: str | None, text: str, edits: Sequence[Edit]) -> list[str]:
    """A file that holds just the edited text holds nothing that was found, in any spelling."""
    if read_back is None:
        return [STRAY]
    return [] if ink(read_back) == ink(edited(text, edits)) else [DIFFERS]


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []
        self.stray = self._in_sheet = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_sheet = tag == "style"
        self.stray |= tag == "script" or not tag.isalnum()
        self.stray |= not all(_ATTRIBUTE.fullmatch(f"{name}={value}") for name, value in attrs)

    def handle_endtag(self, tag: str) -> None:
        self._in_sheet = False

    def handle_data(self, data: str) -> None:
        if self._in_sheet:
            self.stray |= not _SHEET.fullmatch(data)
        else:
            self.texts.append(data)

    def handle_comment(self, data: str) -> None:
        self.stray = True

    handle_pi = unknown_decl = handle_comment


def html_text(written: bytes) -> str | None:
    """All of its text, shown or not. None if a value could stand anywhere else in it."""
    page = _Page()
    page.feed(written.decode())
    page.close()
    return None if page.stray else "".join(page.texts)


def rtf_text(written: bytes) -> str | None:
    """The same. The library would skip headers and notes, so they are made part of the body."""
    from striprtf.striprtf import rtf_to_text

    source = _RTF_ASIDE.sub(r"\1", written.decode("latin-1"))
    if _RTF_UNSEEN.search(source.replace("\\\\", "")):
        return None
    # Backslashes of the text go first: the library looks for pictures and links without regard.
    text: str = rtf_to_text(source.replace("\\\\", " \\~"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
