"""When most of a column's cells speak for all of it. This sees all rows, so it is for drafts."""

from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.errors import InputError
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import Column
from reticent.io.layout import Sheet
from reticent.io.parsing import is_missing, parse_each, parse_numbers

_SAMPLE = 64
#: Strays are rare, or else a few different words among many different numbers.
_VERY_RARE, _RARE, _FEW_WORDS, _MANY_VALUES = 0.01, 0.05, 5, 20
#: One stray is rare among so many other rows.
_FEWEST_OTHERS = 4
#: Between ``_RARE`` and this share of misfits, the spelling of a key is left to the user.
_PLAINLY_MIXED = 0.2
_GENERALIZED = r"(?s)[*{\[(].*|.*\*|\d[\d.]* ?(?:-|\.\.|\x{2013}|to) ?\d[\d.]*"
_CODE = r"[\w.-]*(?:\pL[.-]?\d|\d[.-]?\pL)[\w.-]*"


def sample_of(column: Column) -> Texts:
    """Some different texts from all over the column, none of them blank."""
    size = len(column.stock)
    places = np.linspace(0, size - 1, min(size, _SAMPLE)).astype(np.int64)
    for texts in (column.stock.take(arrow.from_numpy(places)), column.stock):
        present = arrow.select(texts, ~is_missing(texts))[:_SAMPLE].unique()
        if len(present) > _FEW_WORDS:
            break
    return present


def is_worth_reading(fitting_in_sample: Bools) -> bool:
    """A first look, which spares a column of words the patterns."""
    return 4 * int(fitting_in_sample.sum()) >= max(len(fitting_in_sample), 1)


def is_great_majority(column: Column, fitting: Bools, others: Bools) -> bool:
    """Both are given for the stocked texts."""
    if not (others.any() and fitting.any()):
        return bool(fitting.any())
    most, rest = column.rows_with(fitting), column.rows_with(others)
    if rest <= _VERY_RARE * (most + rest) or (rest == 1 and most >= _FEWEST_OTHERS):
        return True
    # Beside a few codes, a word that many rows hold is one more code.
    if most <= rest or _different(column, fitting) <= _MANY_VALUES:
        return False
    return rest <= _RARE * (most + rest) or _different(column, others) <= _FEW_WORDS


def _different(column: Column, chosen: Bools) -> int:
    return len(arrow.select(column.stock, chosen).unique())


def holds_for_key(column: Column, fitting: Bools, others: Bools, sheet: Sheet) -> bool:
    """Whether a key is respelled. Near the line this asks, so that no row can tip the answer."""
    if not (others.any() and fitting.any()):
        return bool(fitting.any())
    if is_rare_in_key(column, fitting, others):
        return True
    most, rest = _different(column, fitting), _different(column, others)
    if rest >= max(3, _PLAINLY_MIXED * (most + rest)):
        return False
    raise key_question(column, others, sheet)


def is_rare_in_key(column: Column, usual: Bools, others: Bools) -> bool:
    """Counted by different ids, so that one person's many rows weigh no more than one."""
    return _different(column, others) <= max(1, _RARE * _different(column, usual | others))


def key_question(column: Column, others: Bools, sheet: Sheet) -> InputError:
    return InputError(
        f"{sheet.place(column, others)}: this id is spelled unlike most others, so a few more rows "
        f"could change how all are read. Pass ``type {column.name}=text`` to take each as it is "
        f"written, or ``type {column.name}=number`` (or =date) to read each as one."
    )


def is_generalized(column: Column) -> bool:
    """Whether it holds ranges, sets or stars, as a release does."""
    possible = arrow.starts_with(column.stock, "*{[") | arrow.ends_with(column.stock, "*")
    return bool(possible.any())


def with_majority_type(column: Column) -> Column:
    """A respelled column, as numbers or dates if all but a few strays are."""
    sample = sample_of(column)
    for kind in ("number", "date"):
        if not is_worth_reading(~np.isnan(parse_each(sample, kind))) or column.kind != "text":
            continue
        typed = column.described(replace(column.entry, type=kind))
        fitting = ~typed.stock_missing
        strays = ~fitting & ~column.stock_blank
        if is_great_majority(column, fitting, strays) and not _are_codes(typed, fitting, strays):
            return typed
    return column


def _are_codes(column: Column, fitting: Bools, strays: Bools) -> bool:
    """V45.1 and E880 show that 250.0 is a code too, as 02139 does of 10001."""
    words = arrow.select(column.stock, strays).unique()
    if arrow.matches(words, _GENERALIZED).any():
        return True
    return column.kind == "number" and (
        arrow.matches(words, _CODE).sum() > 1
        or parse_numbers(arrow.select(column.stock, fitting)) is None
    )
