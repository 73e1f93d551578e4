"""A Word file's styles and fonts: which are in use, which hide text, and which may be named."""

import re
from xml.etree.ElementTree import Element

from reticent.text.io.word.package import OFF, W

REFERENCES = frozenset(
    ["pStyle", "rStyle", "tblStyle", "basedOn", "next", "link", "numStyleLink", "styleLink"]
)
BUILT_IN = re.compile(
    r"normal(?: table)?|default paragraph font|no (?:list|spacing)|(?:heading|toc) \d|title|"
    r"subtitle|header|footer|caption|quote|strong|emphasis|hyperlink|body text|table grid|"
    r"list(?: paragraph| bullet| number)?(?: \d)?|"
    r"(?:footnote|endnote|annotation) (?:text|reference)",
    re.IGNORECASE,
)
#: A house font is named after its house, and one made from handwriting after its writer.
COMMON_FONT = re.compile(
    r"(?:aptos|arial|calibri|cambria|candara|century|comic|consolas|constantia|corbel|courier|"
    r"garamond|georgia|helvetica|lato|lucida|palatino|roboto|segoe|symbol|tahoma|times|trebuchet|"
    r"verdana|w(?:eb|ing)dings|book antiqua|dejavu|liberation|noto|open|malgun|mangal|meiryo|"
    r"microsoft|ms|yu|dengxian|sim(?:hei|sun)|p?mingliu)"
    r"(?: (?:black|console|display|gothic|light|linotype|math|mincho|mono|ms|narrow|neue|new|"
    r"roman|sans|serif|symbol|ui|unicode|yahei|[23]))*",
    re.IGNORECASE,
)


def setting(element: Element, path: str) -> str | None:
    """The value at a path such as ``rPr/vanish``. A switch with no value is on."""
    found = element.find("/".join(W + step for step in path.split("/")))
    return None if found is None else found.get(f"{W}val", "on")


def is_blacked_out(run: Element) -> bool:
    """Whether its letters have the colour of their own highlight or shading."""
    colour = (setting(run, "rPr/color") or "auto").lower()
    if (highlight := setting(run, "rPr/highlight")) not in (None, "none"):
        return highlight == "black" and colour in ("auto", "000000")
    shading = run.find(f"{W}rPr/{W}shd")
    # On shading, the automatic colour is one that can be read.
    return (
        colour != "auto" and shading is not None and shading.get(f"{W}fill", "").lower() == colour
    )


def hiding(styles: Element) -> set[str]:
    """The styles that hide their text, by themselves or through those that they are based on."""
    heirs: dict[str | None, list[Element]] = {}
    waiting = []
    for style in styles.findall(f"{W}style"):
        if (hides := setting(style, "rPr/vanish")) is None:
            heirs.setdefault(setting(style, "basedOn"), []).append(style)
        elif hides not in OFF:
            waiting.append(style)
    found = set()
    while waiting:
        found.add(name := waiting.pop().get(f"{W}styleId", ""))
        waiting += heirs.pop(name, [])
    return found


def drop_unused(styles: Element, used: set[str]) -> None:
    by_id = {style.get(f"{W}styleId"): style for style in styles.findall(f"{W}style")}
    waiting = [*used, *(id_ for id_, style in by_id.items() if style.get(f"{W}default"))]
    kept = set()
    while waiting:
        if (style := by_id.pop(waiting.pop(), None)) is not None:
            kept.add(style)
            waiting += [e.get(f"{W}val") for e in style if e.tag[len(W) :] in REFERENCES]
    styles[:] = [child for child in styles if child in kept or child.tag != f"{W}style"]
