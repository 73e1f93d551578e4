"""Copy a Word part through a list of what may stay: text, its structure, and its formatting.

Whatever is not listed is left behind, so a feature that we never heard of cannot carry a name.
"""

import re
from collections import Counter
from collections.abc import Mapping
from xml.etree.ElementTree import Element, SubElement

from reticent.formats.word_package import LINKS, MAIN

W = f"{{{MAIN}}}"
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
_STYLE_REFERENCES = _words("pStyle rStyle tblStyle basedOn next link numStyleLink styleLink")
_BUILT_IN_STYLE = re.compile(
    r"normal(?: table)?|default paragraph font|no (?:list|spacing)|(?:heading|toc) \d|title|"
    r"subtitle|header|footer|caption|quote|strong|emphasis|hyperlink|body text|table grid|"
    r"list(?: paragraph| bullet| number)?(?: \d)?|"
    r"(?:footnote|endnote|annotation) (?:text|reference)",
    re.IGNORECASE,
)
#: A measure, a colour, or one of the format's own words.
_SETTING = re.compile(
    r"-?[\d.]{1,10}(?:%|[a-z]{2})?|[\dA-Fa-f]{4,6}|[a-z][A-Za-z]{0,30}\d{0,2}(?:Horz|Vert)?"
)
_FONT = re.compile(r"[^\W\d_][\w -]{0,30}")
_LIST_WORDS = re.compile(r"(?!(?:o|Article|Section|Chapter|Part|Appendix)\b)\b[^\W\d_]+|\d{3,}")
_PAGE_FIELD = re.compile(r"\s*(PAGE|NUMPAGES)\b", re.IGNORECASE)
_OFF = "0", "false", "off"


class Copier:
    """Makes the new parts of one file, whose tags are spelled ``w:name``."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        #: The new name of each header and footer, by its old id.
        self._headers = headers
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
            _drop_unused(root, set(self._styles))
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
        elif not ours or self._is_gone(old, name):
            return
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
        if name not in ("r", "tr"):
            return False
        mark = old.find(f"{W}rPr/{W}vanish" if name == "r" else f"{W}trPr/{W}del")
        if mark is None or mark.get(f"{W}val") in _OFF or old.find(f"{W}fldChar") is not None:
            return False
        self.losses["hidden passage" if name == "r" else "tracked deletion"] += 1
        return True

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
        if name == "name" and _BUILT_IN_STYLE.fullmatch(value):
            return value
        if name == "name" or name in _STYLE_REFERENCES or attribute == "styleId":
            return self._styles.setdefault(value, f"Style{len(self._styles) + 1}")
        if name == "lvlText":
            return _LIST_WORDS.sub("", value)
        return value if (_FONT if name == "rFonts" else _SETTING).fullmatch(value) else None


def _drop_unused(styles: Element, used: set[str]) -> None:
    by_id = {style.get(f"{W}styleId"): style for style in styles.findall(f"{W}style")}
    waiting = [*used, *(id_ for id_, style in by_id.items() if style.get(f"{W}default"))]
    kept = set()
    while waiting:
        if (style := by_id.pop(waiting.pop(), None)) is not None:
            kept.add(style)
            waiting += [e.get(f"{W}val") for e in style if e.tag[len(W) :] in _STYLE_REFERENCES]
    styles[:] = [child for child in styles if child in kept or child.tag != f"{W}style"]


def _text_boxes(shape: Element) -> list[Element]:
    """The outermost ones."""
    if shape.tag == f"{W}txbxContent":
        return [shape]
    children = shape[:1] if shape.tag == _ALTERNATIVES else shape
    return [box for child in children for box in _text_boxes(child)]
