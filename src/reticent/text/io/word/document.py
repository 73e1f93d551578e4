"""A Word document as one text that can be edited, and saved as a new file with nothing hidden."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from reticent.text.io.document import author_terms
from reticent.text.io.edits import Edit, edited, shared_out
from reticent.text.io.formats import DocumentFile, Handling
from reticent.text.io.word.markup import Copier
from reticent.text.io.word.package import Package, pack
from reticent.text.io.word.styles import hiding
from reticent.text.io.word.unseen import drop_unseen

_HEADERS = "header", "footer"
_SINGLE_PARTS = "footnotes", "endnotes", "comments", "numbering", "settings", "styles"
_GAPS = {"w:tab": "\t", "w:ptab": "\t", "w:br": "\n", "w:cr": "\n"}
_AUTHORS = "creator", "lastModifiedBy"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class WordFile(DocumentFile):
    """The text is the body's, and then that of headers, footers, notes and comments."""

    suffix = ".docx"

    def __init__(self, data: bytes, name: str | Path, handling: Handling | None = None) -> None:
        package = Package(data, name)
        top = dict(package.links("").values())
        if (main := top.get("officeDocument")) is None:
            raise package.damaged()
        links = package.links(main)
        headers = [(id_, *link) for id_, link in links.items() if link[0] in _HEADERS]
        names = {id_: f"{role}{n}" for n, (id_, role, _) in enumerate(headers, 1)}
        single = dict(links.values())
        sources = {
            "document": main,
            **{names[id_]: part for id_, _, part in headers},
            **{role: single[role] for role in _SINGLE_PARTS if role in single},
        }
        styles = package.xml(single["styles"]) if "styles" in single else Element("")
        copier = Copier(names, hiding(styles))
        self._parts: dict[str, Element] = {}
        for part, source in sources.items():
            if (root := copier.part(styles if part == "styles" else package.xml(source))) is None:
                raise package.damaged()
            self._parts[part] = root
        _use_todays_layout(self._parts.setdefault("settings", Element("w:settings")))
        properties = package.xml(top["core-properties"]) if "core-properties" in top else ()
        named = {e.text or "" for e in properties if e.tag.rpartition("}")[2] in _AUTHORS}
        # Who wrote, changed or commented on it. The new file does not say.
        self.known = author_terms(copier.authors | named)
        self.losses = copier.losses
        self.losses += Counter({"unused header or note": drop_unseen(self._parts)})
        self.weight = sum(1 for root in self._parts.values() for _ in root.iter())
        self._pieces = [piece for root in self._parts.values() for piece in _pieces(root)]
        self.text = "".join(text for _, text in self._pieces)

    def rewritten(self, edits: Sequence[Edit]) -> bytes:
        """The new file. A replacement takes the formatting of the first run that it touches."""
        changes = shared_out(edits, [(len(text), e is not None) for e, text in self._pieces])
        for (element, text), own in zip(self._pieces, changes, strict=True):
            if element is not None:
                element.text = _NOT_IN_XML.sub("", edited(text, own))
        return pack(self._parts)


def _pieces(parent: Element, last_gap: str = "\n") -> Iterator[tuple[Element | None, str]]:
    """A row reads as one line with tabs between its cells, as a table in plain text does."""
    for element in parent:
        if element.tag == "w:t":
            yield element, element.text or ""
        elif element.tag in _GAPS:
            if parent.tag == "w:r":
                yield None, _GAPS[element.tag]
        else:
            is_last = element is parent[-1]
            yield from _pieces(element, "\t" if element.tag == "w:tc" and not is_last else "\n")
            if element.tag == "w:p":
                yield None, last_gap if is_last else "\n"


def _use_todays_layout(settings: Element) -> None:
    mode = {"w:name": "compatibilityMode", "w:uri": "http://schemas.microsoft.com/office/word"}
    SubElement(SubElement(settings, "w:compat"), "w:compatSetting", {**mode, "w:val": "15"})
