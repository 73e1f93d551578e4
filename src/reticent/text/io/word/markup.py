"""Copy a Word part through a list of what may stay: text, its structure, and its formatting.

Whatever is not listed is left behind, so a feature that we never heard of cannot carry a name.
"""

import re
from collections import Counter
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement

from reticent.text.io.word import styles
from reticent.text.io.word.package import LINKS, OFF, W

_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KEPT = _words("""
    document body hdr ftr footnotes footnote endnotes endnote comments comment p r tbl tr tc
    br cr tab ptab footnoteReference footnoteRef endnoteReference endnoteRef separator
    continuationSeparator commentRangeStart commentRangeEnd commentReference annotationRef
    pPr pStyle keepNext keepLines pageBreakBefore widowControl numPr ilvl numId pBdr shd tabs
    bidi spacing ind contextualSpacing jc textDirection textAlignment outlineLvl
    rPr rStyle rFonts b bCs i iCs caps smallCaps strike dstrike color position sz szCs highlight u
    vertAlign rtl cs top left bottom right start end between insideH insideV
    tblPr tblStyle tblW tblInd tblBorders tblLayout tblCellMar tblLook tblGrid gridCol trPr
    tblStyleRowBandSize tblStyleColBandSize gridBefore gridAfter cantSplit trHeight tblHeader
    tcPr tcW gridSpan hMerge vMerge tcBorders noWrap tcMar vAlign
    sectPr headerReference footerReference type pgSz pgMar pgNumType cols col titlePg docGrid
    styles docDefaults rPrDefault pPrDefault style name basedOn next link uiPriority semiHidden
    unhideWhenUsed qFormat tblStylePr
    numbering abstractNum multiLevelType lvl numFmt lvlRestart isLgl suff lvlText lvlJc num
    abstractNumId lvlOverride startOverride numStyleLink styleLink settings evenAndOddHeaders
""")
#: Their content stays, and they themselves go, with their authors, targets and labels.
_UNWRAPPED = _words("""
    ins moveTo hyperlink sdt sdtContent smartTag customXml fldSimple dir bdo ruby rubyBase
""")
_ATTRIBUTES = _words("""
    val id type w h sz space color fill pos leader left right top bottom start end hanging
    firstLine before after line lineRule beforeAutospacing afterAutospacing header footer gutter
    orient num equalWidth sep hRule fmt linePitch default styleId customStyle ilvl numId
    abstractNumId firstRow lastRow firstColumn lastColumn noHBand noVBand alignment relativeTo
    clear ascii hAnsi eastAsia cs hint
""")
#: What is counted for the user when it is left behind.
_LOSSES = {
    **dict.fromkeys(["drawing", "pict"], "picture or shape"),
    **dict.fromkeys(["object", "altChunk", "subDoc"], "embedded object"),
    **dict.fromkeys(["del", "moveFrom"], "tracked deletion"),
    **dict.fromkeys(["oMath", "oMathPara"], "equation"),
    "sym": "symbol",
}
#: A measure, a colour, or one of the format's own words.
_SETTING = re.compile(
    r"-?[\d.]{1,10}(?:%|[a-z]{2})?|[\dA-Fa-f]{4,6}|[a-z][A-Za-z]{0,30}\d{0,2}(?:Horz|Vert)?"
)
#: What a list's label may show beside its counters, such as ``%1``: signs, and a few stock words.
_LABEL_PART = re.compile(r"%\d|^o$|\b(?:Article|Section|Chapter|Part|Appendix)\b|\W")
_PAGE_FIELD = re.compile(r"\s*(PAGE|NUMPAGES)\b", re.IGNORECASE)


class Copier:
    """Makes the new parts of one file, whose tags are spelled ``w:name``."""

    def __init__(self, headers: Mapping[str, str], hiding: set[str]) -> None:
        #: The new name of each header and footer, by its old id.
        self._headers = headers
        #: The styles that hide text, and whether the present paragraph has one.
        self._hiding, self._in_hidden = hiding, False
        self._styles: dict[str, str] = {}
        #: For each field that is open: its instruction, until its result begins, and then None.
        self._fields: list[list[str] | None] = []
        self._in_instructions = 0
        self._boxes: list[Element] = []
        self.losses: Counter[str] = Counter()
        self.authors: set[str] = set()

    def part(self, root: Element) -> Element | None:
        """The styles come last, since only those in use are kept."""
        if root.tag == f"{W}styles":
            styles.drop_unused(root, set(self._styles))
        self._fields, self._in_instructions = [], 0
        holder = Element("")
        self._copy(root, holder)
        return holder[0] if len(holder) == 1 else None

    def _copy(self, old: Element, parent: Element) -> None:
        name = old.tag.rpartition("}")[2]
        ours = old.tag.startswith(W)
        if author := old.get(f"{W}author"):
            self.authors.add(author)
        if old.tag == _ALTERNATIVES:
            self._copy_children(old[0] if len(old) else old, parent)
        elif name in _LOSSES:
            self._lose(old, name)
        elif not ours:
            return
        elif self._is_gone(old, name):
            # A field that begins or ends in a hidden run must still be followed.
            for mark in old.findall(f"{W}fldChar"):
                self._follow_field(mark, "fldChar", Element(""))
        elif name in ("fldChar", "instrText"):
            self._follow_field(old, name, parent)
        elif name == "fldSimple" and (page := _PAGE_FIELD.match(old.get(f"{W}instr", ""))):
            self._copy_children(old, SubElement(parent, "w:fldSimple", {"w:instr": page[1]}))
        elif name in _UNWRAPPED:
            self._copy_children(old, parent)
        elif name in ("t", "noBreakHyphen"):
            if not self._in_instructions:
                text = SubElement(parent, "w:t", {"xml:space": "preserve"})
                text.text = (old.text or "") if name == "t" else "-"
        elif name in _KEPT:
            self._keep(old, name, parent)

    def _copy_children(self, old: Element, parent: Element) -> None:
        for child in old:
            self._copy(child, parent)

    def _keep(self, old: Element, name: str, parent: Element) -> None:
        if (attributes := self._attributes(old, name)) is None:
            return
        new = SubElement(parent, f"w:{name}", attributes)
        if name == "p":
            self._in_hidden = styles.setting(old, "pPr/pStyle") in self._hiding
        self._copy_children(old, new)
        if name == "p":
            # A text box becomes plain paragraphs, after the one that it was anchored in.
            boxes, self._boxes = self._boxes, []
            for box in boxes:
                self._copy_children(box, parent)
        elif name == "tbl" and new.find("w:tr") is None:
            del parent[-1]
        elif name in ("tc", "hdr", "ftr") and not (len(new) and new[-1].tag == "w:p"):
            SubElement(new, "w:p")

    def _is_gone(self, old: Element, name: str) -> bool:
        """Hidden runs and deleted rows: whoever checked the document did not see them."""
        if name == "tr" and styles.setting(old, "trPr/del"):
            self.losses["tracked deletion"] += 1
            return True
        if name == "r" and self._is_hidden(old):
            self.losses["hidden passage"] += 1
            return True
        return False

    def _is_hidden(self, run: Element) -> bool:
        if styles.is_blacked_out(run):
            return True
        if (own := styles.setting(run, "rPr/vanish")) is not None:
            return own not in OFF
        return self._in_hidden or styles.setting(run, "rPr/rStyle") in self._hiding

    def _lose(self, old: Element, name: str) -> None:
        boxes = _text_boxes(old) if name in ("drawing", "pict") else []
        self._boxes += boxes
        if not boxes and (len(old) or name not in ("del", "moveFrom")):
            self.losses[_LOSSES[name]] += 1

    def _follow_field(self, old: Element, name: str, run: Element) -> None:
        """A field leaves its last result as plain text. Only page numbers go on counting."""
        step = old.get(f"{W}fldCharType")
        if step == "begin":
            self._fields.append([])
            self._in_instructions += 1
        elif not self._fields:
            return
        elif (instruction := self._fields[-1]) is not None and name == "instrText":
            instruction.append(old.text or "")
        elif step in ("separate", "end"):
            page = _PAGE_FIELD.match("".join(instruction or ()))
            if page and step == "end" and self._in_instructions == 1:
                SubElement(run, "w:fldChar", {"w:fldCharType": "begin"})
                SubElement(run, "w:instrText").text = page[1].upper()
                SubElement(run, "w:fldChar", {"w:fldCharType": "end"})
            if instruction is not None and (step == "end" or not page):
                self._fields[-1] = None
                self._in_instructions -= 1
            if step == "end":
                self._fields.pop()

    def _attributes(self, old: Element, name: str) -> dict[str, str] | None:
        if name in ("headerReference", "footerReference"):
            if (header := self._headers.get(old.get(f"{{{LINKS}}}id", ""))) is None:
                return None
            new = {"r:id": header}
        elif f"{W}asciiTheme" in old.attrib:
            # The theme stays behind, so its usual font is named instead.
            return {"w:ascii": "Calibri", "w:hAnsi": "Calibri"}
        else:
            new = {"w:author": "Author"} if name == "comment" else {}
        for key, value in old.attrib.items():
            attribute = key.removeprefix(W)
            if attribute in _ATTRIBUTES and (kept := self._value(name, attribute, value)):
                new[f"w:{attribute}"] = kept
        return {"w:val": "", **new} if name == "lvlText" else new

    def _value(self, name: str, attribute: str, value: str) -> str | None:
        """Styles are numbered anew, since people name them after clients and cases."""
        if name == "name" and styles.BUILT_IN.fullmatch(value):
            return value
        if name == "name" or name in styles.REFERENCES or attribute == "styleId":
            return self._styles.setdefault(value, f"Style{len(self._styles) + 1}")
        if name == "lvlText":
            return "".join(_LABEL_PART.findall(value))
        allowed = styles.COMMON_FONT if name == "rFonts" and attribute != "hint" else _SETTING
        return value if allowed.fullmatch(value) else None


def _text_boxes(shape: Element) -> list[Element]:
    """The outermost ones."""
    if shape.tag == f"{W}txbxContent":
        return [shape]
    children = shape[:1] if shape.tag == _ALTERNATIVES else shape
    return [box for child in children for box in _text_boxes(child)]
