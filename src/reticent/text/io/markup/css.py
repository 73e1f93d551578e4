"""What a page's styles say of whether an element shows, and the little of them that is kept."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

#: Each rule is a pass over the tags. Past this many steps, hidden text is shown and treated.
MOST_STEPS = 3_000_000

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BRACE = re.compile(r"([{}])")
_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*([a-z-]+)")
_KEPT = re.compile(
    r"(?<![\w-])(font-weight|font-style|text-decoration|text-align|white-space)\s*:\s*"
    r"(bold|700|italic|underline|line-through|center|right|pre-wrap|pre-line|pre)(?![\w-])"
)


def display_of(declarations: str) -> str:
    return str([*_DISPLAY.findall(declarations.lower())[::-1], ""][0])


def kept_style(declarations: str) -> str:
    return ";".join(f"{k}:{v}" for k, v in dict(_KEPT.findall(declarations.lower())).items())


def displays(page: LexborHTMLParser, tags: int) -> dict[int, str]:
    """By element, as the style sheets have it. Where rules disagree, the element shows."""
    sheets = (sheet for sheet in page.css("style") if sheet.attributes.get("media") != "print")
    rules = dict.fromkeys(rule for sheet in sheets for rule in _rules(sheet.text()))
    found: dict[int, str] = {}
    for selector, display in rules if len(rules) * tags <= MOST_STEPS else ():
        try:
            elements = page.css(selector)
        except SelectolaxError:
            # A browser skips a rule that it cannot parse, too.
            continue
        for element in elements:
            if display != "none" or element.mem_id not in found:
                found[element.mem_id] = display
    return found


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    within: list[str] = []
    parts = _BRACE.split(_COMMENT.sub("", sheet))
    for before, brace in zip(parts[::2], parts[1::2], strict=False):
        if brace == "{":
            within.append(before.rpartition(";")[2].strip())
        elif within:
            selector, display = within.pop(), display_of(before)
            # What is hidden only on some screens is there to be read.
            if selector and display and not (within and display == "none"):
                yield selector, display
