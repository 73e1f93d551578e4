"""Take out of a new Word file the parts that Word would not show, and so nobody could check."""

from collections.abc import Callable, Iterable
from xml.etree.ElementTree import Element

from reticent.text.io.word.package import OFF

_NOTES = "footnote", "endnote", "comment"
_HEADER_LINKS = "w:headerReference", "w:footerReference"
_COMMENT_RANGES = "w:commentRangeStart", "w:commentRangeEnd"
#: The switch without which a header of this type is kept in the file, but on no page.
_SWITCHES = {"first": "w:titlePg", "even": "w:evenAndOddHeaders"}


def drop_unseen(parts: dict[str, Element]) -> int:
    """Headers on no page, and notes that nothing refers to. Returns how many had text."""
    gone = _drop_headers(parts)
    for kind in _NOTES:
        if (notes := parts.get(f"{kind}s")) is not None:
            gone += _drop_notes(parts, notes, kind)
    return sum(any(element.itertext()) for element in gone)


def _drop_headers(parts: dict[str, Element]) -> list[Element]:
    off = {
        kind
        for kind, switch in _SWITCHES.items()
        if all(element.get("w:val") in OFF for element in _all(parts, switch))
    }
    _remove(_all(parts, "w:sectPr"), lambda e: e.tag in _HEADER_LINKS and e.get("w:type") in off)
    shown = {link.get("r:id") for tag in _HEADER_LINKS for link in _all(parts, tag)}
    headers = [name for name, root in parts.items() if root.tag in ("w:hdr", "w:ftr")]
    return [parts.pop(name) for name in headers if name not in shown]


def _drop_notes(parts: dict[str, Element], notes: Element, kind: str) -> list[Element]:
    cited = {mark.get("w:id") for mark in _all(parts, f"w:{kind}Reference")}
    # Notes of other types are the rules above the real ones.
    gone = _remove(
        [notes], lambda e: e.get("w:id") not in cited and e.get("w:type", "normal") == "normal"
    )
    if gone and kind == "comment":
        _remove(_all(parts, "*"), lambda e: e.tag in _COMMENT_RANGES and e.get("w:id") not in cited)
    return gone


def _all(parts: dict[str, Element], tag: str) -> list[Element]:
    return [element for root in parts.values() for element in root.iter(tag)]


def _remove(parents: Iterable[Element], goes: Callable[[Element], bool]) -> list[Element]:
    gone: list[Element] = []
    for parent in parents:
        gone += filter(goes, parent)
        parent[:] = [child for child in parent if not goes(child)]
    return gone
