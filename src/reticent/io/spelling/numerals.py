"""Numbers as people write them, respelled with a decimal point and nothing else."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from reticent.core.errors import InputError
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import Column, is_missing
from reticent.io.layout import UNIT, Sheet
from reticent.io.settings import Settings

_SPACES = " '\u2019"


def _number(point: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+"
    if group == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # India's lakhs and crores.
    digits = rf"(?:(?:0|[1-9]\d*|{grouped})(?:[{point}]\d+)?|[{point}]\d+)"
    return rf"[-\x{{2212}}]?{digits}(?:[eE][-+]?\d+)?|\({digits}\)|{digits}-"


_STYLES = {"point": _number(".", ","), "comma": _number(",", ".")}
_UNIT = re.compile(rf"^[-(]?([$€£¥₹]) ?(?=-?\d)|(?<=\d) ?({UNIT})$")


@dataclass(frozen=True)
class _Numbers:
    column: Column
    #: The stocked texts that are not missing, without their unit.
    texts: Texts
    unit: str
    #: The decimal marks under which all of them are numbers.
    styles: list[str]


def respell(columns: list[Column], sheet: Sheet, settings: Settings) -> dict[str, Column]:
    """The columns that hold numbers in another spelling, by name."""
    respelled = {}
    numbers = [found for column in columns if (found := _read(column))]
    for found in numbers:
        style, name = settings.decimal or _style(found, numbers, sheet), found.column.name
        if style not in found.styles:
            continue
        texts = _plain(found.texts, style)
        if found.unit or not texts.equals(found.texts):
            respelled[name] = _with_present(found.column, texts)
        if found.unit:
            sheet.notes.append(f"Read '{name}' as numbers, without their unit ({found.unit}).")
    return respelled


def _with_present(column: Column, texts: Texts) -> Column:
    return column.respelled(lambda stock: arrow.put(stock, ~is_missing(stock), texts))


def _present(texts: Texts) -> Texts:
    return arrow.select(texts, ~is_missing(texts))


def _read(column: Column) -> _Numbers | None:
    if not arrow.matches(_present(column.stock[:32]), r"\D{0,4}\d.{0,40}").all():
        return None
    texts, unit = _present(column.stock), ""
    if found := next(filter(None, (_UNIT.search(t[:80]) for t in texts[:32].to_pylist())), None):
        unit = found[1] or found[2]
        around = rf"^([-(]?){re.escape(unit)} ?" if found[1] else rf"() ?{re.escape(unit)}$"
        texts = pc.replace_substring_regex(texts, around, r"\1")
    # Plain digits and points, the usual case, need only enough of a look to rule commas out.
    plain = not unit and not _is_marked(texts)
    styles = [
        style
        for style, form in _STYLES.items()
        if arrow.matches(texts[:32], form).all()
        and ((plain and not _may_be_grouped(texts)) or arrow.matches(texts, form).all())
    ]
    # Three groups of digits, always of the same length, are a phone or insurance number.
    grouped = styles and not plain and arrow.matches(texts, r"\d+(?: \d{3}){2,}").all()
    if not styles or (grouped and np.ptp(arrow.lengths(texts)) == 0):
        return None
    return _Numbers(column, texts, unit, styles)


def _is_marked(texts: Texts) -> bool:
    data, starts = arrow.utf8_of(texts)
    minus_last = (data[starts[1:] - 1] == ord("-")).any()
    return bool(arrow.holds_any(texts, ", '(") or minus_last or data.max(initial=0) > 127)


def _may_be_grouped(texts: Texts) -> bool:
    return arrow.holds_any(texts, ".") and bool(arrow.matches(texts[:32], _STYLES["comma"]).all())


def _style(found: _Numbers, numbers: list[_Numbers], sheet: Sheet) -> str:
    """1,234 and 1.234 can be read two ways. The file's other columns may settle which."""
    if len(found.styles) == 1 or not arrow.holds_any(found.texts, ".,"):
        return found.styles[0]
    shown = {other.styles[0] for other in numbers if len(other.styles) == 1}
    if shown == {"point"} or (shown == {"comma"} and sheet.separator not in (",", None)):
        return shown.pop()
    if not (arrow.holds_any(found.texts, ",") or "comma" in shown or sheet.separator == ";"):
        return "point"
    place = sheet.place(found.column, arrow.matches(found.column.stock, ".*[.,].*"))
    raise InputError(
        f"{place}: the mark in this number may start its decimals or separate thousands. "
        "Pass ``read decimal=comma`` or ``read decimal=point``."
    )


def _plain(texts: Texts, style: str) -> Texts:
    if style == "comma" or _is_marked(texts):
        group = "," if style == "point" else "."
        texts = pc.replace_substring_regex(texts, f"[{group}{_SPACES}]", "")
        texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "\u2212", "-")
        texts = pc.replace_substring_regex(texts, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    return whole(texts)


def whole(texts: Texts) -> Texts:
    """Whole numbers without the .0 that pandas gives them all once one is missing."""
    if all(arrow.matches(part, r"(?:-?\d+\.0)?").all() for part in (texts[:32], texts)):
        return pc.replace_substring(texts, ".0", "")
    return texts


def respell_each(texts: Texts, style: str | None, unit: str | None) -> Texts:
    """No text's spelling depends on another. With no style, one with a comma stays as it is."""
    if unit:
        mark = re.escape(unit)
        texts = pc.replace_substring_regex(texts, rf"^([-(]?){mark} ?| ?{mark}$", r"\1")
    written = arrow.matches(texts, _STYLES[style or "point"])
    if style is None:
        written = written & ~arrow.matches(texts, ".*,.*", written)
    return arrow.put(texts, written, _plain(arrow.select(texts, written), style or "point"))


def unit_of(text: str) -> str | None:
    found = _UNIT.search(text[:80])
    return (found[1] or found[2]) if found else None
