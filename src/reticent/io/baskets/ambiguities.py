"""What a basket file leaves open: several spellings of one item, and a title on top."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io.baskets.data import Baskets, folded, plainly

#: A name without three letters in a row is a code, in which case may matter.
_WORD = re.compile(r"[^\W\d_]{3}")
_TITLE_LINES = 5
#: First lines stand out where no more than this share of the others is like them.
_RARE = 0.05
_SET_APART = re.compile(rb"\s*(?:[^\r\n]+(?:\r\n?+|\n)){1,%d}[ \t;,]*[\r\n]" % _TITLE_LINES)


def in_usual_case(baskets: Baskets) -> Baskets:
    """``MILK`` among many ``milk`` is milk. Apart, it would keep a hidden secret in view."""
    words = list(filterfalse(str.isdecimal, baskets.items))
    if len(set(map(folded, words))) == len(words):
        return baskets
    alike = defaultdict(list)
    for code, name in enumerate(baskets.items):
        alike[folded(name)].append(code)
    names, sold = list(baskets.items), baskets.sets.item_counts(len(baskets.items))
    for codes in (codes for codes in alike.values() if len(codes) > 1):
        usual = names[max(codes, key=sold.__getitem__)]
        for code in codes:
            if not _is_typed_word(plainly(names[code]), plainly(usual)):
                holder = int(baskets.sets.holding([code]).argmax()) + 1
                raise InputError(
                    f"An item of basket {holder:,} differs from another only in letter case or a "
                    "full stop, and looks like a code. Spell them alike, or keep both with "
                    "``read cells=as-is``."
                )
            names[code] = usual
    strays = counted(len(names) - len(alike), "spelling")
    note = f"Read {strays} as the usual one, from which only letter case or a full stop differs."
    return replace(baskets.renamed(names), notes=[*baskets.notes, note])


def _is_typed_word(name: str, usual: str) -> bool:
    typed = (usual, name.lower(), name.upper(), name.title(), name.capitalize())
    return bool(_WORD.search(name)) and name in typed


def refuse_title(baskets: Baskets, data: bytes, path: Path) -> None:
    """Stop where the first lines have words that no other holds, and are unlike the rest in it."""
    if len(baskets) < 2 or not _starts_alone(baskets):
        return
    if not _starts_alone(baskets := baskets.renamed(list(map(folded, baskets.items)))):
        return
    sets, is_word = baskets.sets, np.array(list(map(_has_letters, baskets.items)), bool)
    shared = is_word & (sets.item_counts(len(baskets.items)) > 1)
    sample = sets.take(np.arange(min(len(sets), 1000)))
    words, common = (
        np.bincount(sample.owners, held[sample.codes], len(sample)) for held in (is_word, shared)
    )
    lone = (words > 0) & (common == 0)
    title = int(lone.argmin())
    stands_out = title and len(lone) > 10 and lone[title:].mean() <= _RARE
    if (stands_out and title <= _TITLE_LINES) or _SET_APART.match(data):
        raise InputError(
            f"{path} starts with words that no other basket holds, as a title would. Pass "
            "``read header=N`` to skip its first N lines, or ``read header=none`` if they are "
            "baskets."
        )


def _starts_alone(baskets: Baskets) -> bool:
    words = [code for code in baskets.sets[0].tolist() if _has_letters(baskets.items[code])]
    return bool(words) and int(baskets.sets.item_counts(len(baskets.items))[words].max()) == 1


def _has_letters(name: str) -> bool:
    return any(map(str.isalpha, name))
