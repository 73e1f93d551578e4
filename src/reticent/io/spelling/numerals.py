"""Numbers as people write them, each respelled with a decimal point and nothing else."""

import re

import pyarrow.compute as pc

from reticent.core.arrays import Bools
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.parsing import UNIT

#: 1.234 and 1,234, whose mark may start the decimals or separate thousands.
TWO_WAYS = r"[-(\x{2212}]?[1-9]\d{0,2}[.,]\d{3}[-)]?"

_SPACES = " '\u2019"
_ENDINGS = "0123456789)-"


def _number(point: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+"
    if group == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # India's lakhs and crores.
    digits = rf"(?:(?:0|[1-9]\d*|{grouped})(?:[{point}]\d+)?|[{point}]\d+)"
    return rf"[-\x{{2212}}]?{digits}(?:[eE][-+]?\d+)?|\({digits}\)|{digits}-"


#: What a number looks like under each decimal mark.
STYLES = {"point": _number(".", ","), "comma": _number(",", ".")}
_UNIT = re.compile(rf"^[-(]?([$€£¥₹]) ?(?=-?\d)|(?<=\d) ?({UNIT})$")


def respell_each(texts: Texts, style: str | None, unit: str | None) -> Texts:
    """No text's spelling depends on another, and one that is no number stays as it is.

    With no style, a text that only one decimal mark fits is read by it, and 1,234 stays.
    """
    bare = without_unit(texts, unit)
    if not (unit or is_marked(bare) or arrow.holds_any(bare, ".")):
        return texts
    left = arrow.ends_with(bare, _ENDINGS)
    if style is None:
        left &= ~has_open_comma(bare)
    for mark in [style] if style else STYLES:
        written = arrow.matches(bare, STYLES[mark], left)
        texts = arrow.put(texts, written, _plain(arrow.select(bare, written), mark))
        left &= ~written
    return texts


def _plain(texts: Texts, style: str) -> Texts:
    if style == "point" and not is_marked(texts):
        return texts
    for group in ("," if style == "point" else ".") + _SPACES:
        texts = _replaced(texts, group, "")
    texts = _replaced(_replaced(texts, ",", "."), "\u2212", "-")
    if arrow.ends_with(texts, ")-").any():
        return pc.replace_substring_regex(texts, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    return texts


def _replaced(texts: Texts, mark: str, by: str) -> Texts:
    is_held = mark.encode() in arrow.utf8_of(texts)[0].tobytes()
    return pc.replace_substring(texts, mark, by) if is_held else texts


def is_marked(texts: Texts) -> bool:
    """Whether some text holds what a plain number never does. Far quicker than a pattern."""
    beyond_ascii = arrow.utf8_of(texts)[0].max(initial=0) > 127
    return bool(arrow.holds_any(texts, ", '(") or beyond_ascii or arrow.ends_with(texts, "-").any())


def has_open_comma(texts: Texts) -> Bools:
    return arrow.matches(texts, TWO_WAYS, arrow.contains(texts, ","))


def unit_of(text: str) -> str | None:
    found = _UNIT.search(text[:80])
    return (found[1] or found[2]) if found else None


def without_unit(texts: Texts, unit: str | None) -> Texts:
    if not unit:
        return texts
    mark = re.escape(unit)
    return pc.replace_substring_regex(texts, rf"^([-(]?){mark} ?| ?{mark}$", r"\1")


def has_point_zero(texts: Texts) -> Bools:
    """Pandas gives it to all of a column's whole numbers once one is missing."""
    return arrow.matches(texts, r"-?\d+\.0", arrow.to_numpy(pc.ends_with(texts, ".0")))


def without_point_zero(texts: Texts) -> Texts:
    if not arrow.holds_any(texts, "."):
        return texts
    padded = has_point_zero(texts)
    return arrow.put(texts, padded, pc.replace_substring(arrow.select(texts, padded), ".0", ""))


def unmistakable(texts: Texts, typed: Bools) -> Texts:
    """For a column of both typed numbers and texts: a typed 1.125 must never be read as 1125."""
    two_ways = arrow.matches(texts, TWO_WAYS, typed)
    return arrow.put(texts, two_ways, arrow.wrap(arrow.select(texts, two_ways), "", "0"))
