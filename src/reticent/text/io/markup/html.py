"""A web page as the text that it shows, saved as a new page with nothing hidden or fetched."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

from reticent.core.errors import InputError
from reticent.text.io.charsets import as_text
from reticent.text.io.document import author_terms
from reticent.text.io.edits import Edit
from reticent.text.io.files import plain_text
from reticent.text.io.formats import DocumentFile, Handling
from reticent.text.io.markup.css import display_of, displays, kept_style
from reticent.text.io.markup.html_limits import check_limits
from reticent.text.io.markup.pieces import Pieces
from reticent.text.io.markup.rereading import differences, html_text

PICTURE, HIDDEN, LINK, OBJECT = (
    "picture or shape",
    "hidden passage",
    "link target",
    "embedded object",
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_BLOCKS = _names("""
    blockquote caption center dd div dl dt h1 h2 h3 h4 h5 h6 li ol p pre table tbody tfoot thead ul
""")
_AS_DIV = _names("""
    address article aside details dialog fieldset figcaption figure footer form header hgroup legend
    main menu nav section summary textarea
""")
_INLINE = _names("b cite code em i ins kbd mark q s small strike strong sub sup tt u")
_APART = _names("button label option rt")
_AS_PRE = _names("pre listing plaintext xmp")
_LOST = dict.fromkeys(["img", "svg", "canvas", "video", "audio", "map"], PICTURE) | dict.fromkeys(
    ["object", "embed", "iframe", "applet", "frameset", "math"], OBJECT
)
_UNSHOWN = _names("script style template title noembed noframes datalist xml rp")
_TYPED_IN = _names("text email tel url search number date datetime-local month week time")
_CHARSET = re.compile(rb"""(?:charset|encoding)\s*=\s*["']?([\w:.-]{1,40})""", re.IGNORECASE)
_SPACES = re.compile(r"[ \t\r\n\f]+")
_SMALL_NUMBER = re.compile(r"\d{1,3}", re.ASCII)
_HEAD = (
    '<!DOCTYPE html>\n<html><head><meta charset="utf-8"><style>body{font-family:sans-serif}'
    "table{border-collapse:collapse}td,th{padding:2px 6px;vertical-align:top}</style>"
)


class HtmlFile(DocumentFile):
    """The text is the title, and then the body. ``titled`` is false where no title shows."""

    suffix = ".html"

    def __init__(
        self,
        data: bytes | str,
        name: str | Path,
        handling: Handling | None = None,
        *,
        titled: bool = True,
    ) -> None:
        source = data if isinstance(data, str) else _decoded(data, name, handling or Handling())
        check_limits(source, name)
        page = LexborHTMLParser(source)
        self.losses = Counter()
        authors = page.css('meta[name="author" i]')
        self.known = author_terms(meta.attributes.get("content") or "" for meta in authors)
        self._displays, self._pieces = displays(page, source.count("<")), Pieces()
        self._pieces.add_markup(_HEAD)
        if titled and (title := page.css_first("head > title")):
            self._pieces.add_markup("<title>")
            self._pieces.add_text(_SPACES.sub(" ", title.text()).strip())
            self._pieces.end_line("</title>")
        self._pieces.add_markup("</head><body>\n")
        #: A space is owed, unless the line ends first.
        self._spaced = False
        if page.body:
            self._copy(page.body)
        self._pieces.end_line("</body></html>\n")
        self.weight, self.text = len(self._pieces), self._pieces.text()

    def rewritten(self, edits: Sequence[Edit]) -> bytes:
        return self._pieces.written(edits, lambda text: html.escape(text, quote=False)).encode()

    def faults(self, written: bytes, edits: Sequence[Edit]) -> list[str]:
        return differences(html_text(written), self.text, edits)

    def _copy(self, body: LexborNode) -> None:
        """With a list in place of recursion, since old pages never close their tags."""
        waiting: list[tuple[LexborNode | str, bool]] = []
        waiting += [(node, False) for node in body.iter(include_text=True)][::-1]
        while waiting:
            node, verbatim = waiting.pop()
            if isinstance(node, str):
                self._close(node)
            elif node.is_text_node:
                self._add(node.text_content or "", verbatim=verbatim)
            elif node.is_element_node and (opened := self._open(node)):
                waiting.append((opened[0], verbatim))
                inner = [(child, verbatim or opened[1]) for child in node.iter(include_text=True)]
                waiting += inner[::-1]

    def _add(self, text: str, *, verbatim: bool = False) -> None:
        if not verbatim:
            text = _SPACES.sub(" ", text)
            self._spaced |= text.startswith(" ")
        if words := text if verbatim else text.strip(" "):
            self._pay_space()
            self._pieces.add_text(words)
            self._spaced = not verbatim and text.endswith(" ")

    def _pay_space(self) -> None:
        if self._spaced and self._pieces.last not in " \n\t":
            self._pieces.add_text(" ")
        self._spaced = False

    def _open(self, node: LexborNode) -> tuple[str, bool] | None:
        """How it will be closed, and whether its spaces count; or None to skip its content."""
        tag = node.tag or ""
        given = {name: value or "" for name, value in node.attributes.items()}
        display = display_of(given.get("style", "")) or self._displays.get(node.mem_id, "")
        if tag in _UNSHOWN:
            return None
        if display == "none" or ("hidden" in given and not display):
            self.losses[HIDDEN] += bool(node.text().strip())
            return None
        if tag == "del":
            self.losses["tracked deletion"] += 1
            return None
        if self._stands_in(node, tag, given):
            return None
        self.losses[LINK] += tag == "a" and "href" in given
        style = kept_style(given.get("style", "") + f";text-align:{given.get('align')}")
        if tag == "textarea":
            style = "white-space:pre-wrap"
        new = _new_tag(tag, display, style)
        markup = f"<{new}{_attributes(tag, given, style)}>" if new.strip() else ""
        if new in _BLOCKS or new == "tr":
            self._pieces.end_line(markup)
        else:
            follows_link = tag == "a" and node.prev is not None and node.prev.tag == "a"
            self._spaced |= follows_link or new == " "
            if markup:
                self._pay_space()
                self._pieces.add_markup(markup)
        last_cell = new in ("td", "th") and not _next_cell(node)
        return new + "\n" * last_cell, new == "pre" or "white-space" in style

    def _stands_in(self, node: LexborNode, tag: str, given: dict[str, str]) -> bool:
        """Deals with an element whose content is not copied."""
        if tag in _LOST:
            self.losses[_LOST[tag]] += 1
            self._spaced = True
        elif tag == "br":
            self._pieces.add_markup("<br>", "\n")
        elif tag == "hr":
            self._pieces.end_line("<hr>")
        elif tag == "input":
            kind = given.get("type", "text").lower()
            if kind in ("checkbox", "radio"):
                self._add(" \u2612 " if "checked" in given else " \u2610 ")
            elif kind in _TYPED_IN:
                self._add(f" {given.get('value', '')} ")
        elif tag == "select":
            chosen = node.css("option[selected]") or node.css("option")[:1]
            self._add(f" {', '.join(option.text() for option in chosen)} ")
        else:
            return False
        return True

    def _close(self, opened: str) -> None:
        tag = opened.strip()
        if tag in ("td", "th"):
            self._pieces.end_cell(f"</{tag}>", "\n" if opened.endswith("\n") else "\t")
        elif tag in _BLOCKS or tag == "tr":
            self._pieces.end_line(f"</{tag}>")
        elif tag:
            self._pieces.add_markup(f"</{tag}>")
        self._spaced |= opened == " "


def _decoded(data: bytes, name: str | Path, handling: Handling) -> str:
    if not data.strip():
        raise InputError(f"{name} is empty. Check that it was saved or copied whole.")
    if not handling.encoding and b"\0" not in data and (declared := _CHARSET.search(data, 0, 4096)):
        # A page that can say "UTF-16" in single bytes is not.
        return as_text(data, None if b"16" in declared[1] else declared[1].decode())
    return plain_text(data, name, handling)


def _new_tag(tag: str, display: str, style: str) -> str:
    """One of ours; a space for content that stands apart; or nothing."""
    if tag in _AS_PRE:
        return "pre"
    if tag in _BLOCKS or tag in ("tr", "td", "th"):
        return tag
    if tag in _AS_DIV or display in ("block", "flex", "grid", "list-item", "table-row"):
        return "div"
    if tag in _INLINE:
        return tag
    if tag in _APART or display not in ("", "inline"):
        return " "
    return "span" if style else ""


def _attributes(tag: str, given: dict[str, str], style: str) -> str:
    kept = {"style": style} if style else {}
    for name in {"td": ("colspan", "rowspan"), "th": ("colspan", "rowspan"), "ol": ("start",)}.get(
        tag, ()
    ):
        if _SMALL_NUMBER.fullmatch(given.get(name, "")):
            kept[name] = given[name]
    if tag == "table" and given.get("border", "0") != "0":
        kept["border"] = "1"
    if given.get("dir") == "rtl":
        kept["dir"] = "rtl"
    return "".join(f' {name}="{value}"' for name, value in kept.items())


def _next_cell(cell: LexborNode) -> LexborNode | None:
    node = cell.next
    while node is not None and node.tag not in ("td", "th"):
        node = node.next
    return node
