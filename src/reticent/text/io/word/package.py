"""The zip of XML parts that a Word file is: read within limits, and written with no history."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, tostring

from reticent.core.errors import InputError

#: Of all the XML that is read from one file, unpacked. A thousand pages hold about 20 MB.
MOST_XML_BYTES = 128 << 20
MOST_ELEMENTS = 3_000_000
MOST_DEPTH = 100

_SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f"{_SCHEMAS}/wordprocessingml/2006/main"
LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
W = f"{{{MAIN}}}"
#: How a switch is turned off.
OFF = "0", "false", "off"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_DECLARATION = b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, ParseError),
    *(NotImplementedError, RuntimeError, LookupError, UnicodeError),
)


class Package:
    def __init__(self, data: bytes, name: str | Path) -> None:
        self._name, self._bytes, self._elements = name, 0, 0
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            raise self.damaged() from None
        self._parts = {part.filename.lower(): part for part in self._zip.infolist()}

    def damaged(self) -> InputError:
        return InputError(
            f"{self._name} is damaged, locked by a password, or not a Word document. "
            "Open it in Word, and save it as a .docx with no password."
        )

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """What a part refers to within the file: by id, each one's role and part."""
        folder, file = posixpath.split(part)
        name = posixpath.join(folder, "_rels", f"{file}.rels")
        return {
            link.get("Id", ""): (link.get("Type", "").rpartition("/")[2], target)
            for link in (self.xml(name) if name.lower() in self._parts else ())
            if link.get("TargetMode") != "External"
            and (target := _resolved(folder, link.get("Target", ""))).lower() in self._parts
        }

    def xml(self, part: str) -> Element:
        parser = XMLParser(target=_Builder(self))
        try:
            entry = self._parts[part.lower()]
            # zipfile yields no more than the stated size, and bounds each read of these two.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self.damaged()
            self._bytes += entry.file_size
            if self._bytes > MOST_XML_BYTES:
                raise self.past(f"{MOST_XML_BYTES >> 20} MB of XML")
            with self._zip.open(entry) as stream:
                while block := stream.read(1 << 20):
                    parser.feed(block)
            root: Element = parser.close()
        except InputError:
            raise
        except (*_DAMAGE, ValueError):
            raise self.damaged() from None
        return root

    def past(self, limit: str) -> InputError:
        return InputError(
            f"{self._name} is past the limit of {limit}. Split it, or save it as text."
        )

    def count_element(self, depth: int) -> None:
        self._elements += 1
        if depth > MOST_DEPTH:
            raise self.past(f"{MOST_DEPTH} levels of nesting")
        if self._elements > MOST_ELEMENTS:
            raise self.past(f"{MOST_ELEMENTS:,} XML elements")


class _Builder(TreeBuilder):
    def __init__(self, package: Package) -> None:
        super().__init__()
        self._package, self._depth = package, 0

    def start(self, tag: str, attributes: dict[str, str], /) -> Element:
        self._depth += 1
        self._package.count_element(self._depth)
        return super().start(tag, attributes)

    def end(self, tag: str, /) -> Element:
        self._depth -= 1
        return super().end(tag)

    def doctype(self, *_: object) -> None:
        """Word writes none, and only there could entities be declared."""
        raise self._package.damaged()


def _resolved(folder: str, target: str) -> str:
    return posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")


def pack(parts: Mapping[str, Element]) -> bytes:
    """A file of these parts. Each is named after its role, perhaps with a number: ``header2``."""
    roles = {name: name.rstrip("0123456789") for name in parts}
    types = Element("Types", xmlns=f"{_SCHEMAS}/package/2006/content-types")
    links_type = "application/vnd.openxmlformats-package.relationships+xml"
    types.append(Element("Default", Extension="rels", ContentType=links_type))
    types.append(Element("Default", Extension="xml", ContentType="application/xml"))
    for name, role in roles.items():
        kind = f"{_WORD_TYPE}.{role}{'.main' if role == 'document' else ''}+xml"
        types.append(Element("Override", PartName=f"/word/{name}.xml", ContentType=kind))
        parts[name].attrib |= {"xmlns:w": MAIN, "xmlns:r": LINKS}
    del roles["document"]
    files = {
        "[Content_Types].xml": types,
        "_rels/.rels": _links({"document": "officeDocument"}, "word/"),
        "word/_rels/document.xml.rels": _links(roles, ""),
        **{f"word/{name}.xml": root for name, root in parts.items()},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, root in files.items():
            content = _DECLARATION + tostring(root, "unicode").encode()
            # A bare ZipInfo is dated 1980.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def _links(roles: Mapping[str, str], folder: str) -> Element:
    links = Element("Relationships", xmlns=f"{_SCHEMAS}/package/2006/relationships")
    links.extend(
        Element("Relationship", Id=name, Type=f"{LINKS}/{role}", Target=f"{folder}{name}.xml")
        for name, role in roles.items()
    )
    return links
