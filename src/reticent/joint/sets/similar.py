"""Keys that still match when two parties wrote a person down differently.

Each record gives a fixed number of *derived keys*: all its fields, each pair and each one alone,
whole or cut to their first or last letters. A typo or a blank spoils only some of them. A key does
not say which field a part came from, so swapped names spoil none.

A key's *level* tells how likely a stranger is to have it, as judged from the party's own records.
"""

import hashlib
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints, Words
from reticent.joint.ot.hashing import BlockHash
from reticent.joint.sets.cuckoo import find
from reticent.joint.sets.keys import JOINT, NORMALIZERS

#: Level 0 is a record that agrees in every field. From level 1, each doubles the chance.
LEVELS = 16
#: At the last level, so many of a party's records are expected to have the key by chance.
_MOST_STRANGERS = 2.0
#: A record that agrees in every field is at level 0 unless more strangers than this are expected.
_PLAIN_STRANGERS = 0.05
#: A level is used if chance would make fewer links at it than this share of all links.
_FALSE_SHARE = 0.003
_LETTERS = 3
#: Good-Turing estimates need about this many values with the same count.
_ENOUGH_VALUES = 20
#: Marks a date, which is not cut: a year alone says too little.
_DATE = "@"
_YEAR_FIRST = re.compile(r"((?:18|19|20)\d\d)(?:(\d\d)(\d\d)|\D(\d\d?)\D(\d\d?)(?:[ tT].*)?)")
_YEAR_LAST = re.compile(r"(?:(\d\d)(\d\d)|(\d\d?)\D(\d\d?)\D)((?:18|19|20)\d\d)")
_FORMS: dict[str, Callable[[str], str]] = {
    "whole": lambda text: text,
    "start": lambda text: text if text.startswith(_DATE) else text[:_LETTERS],
    "end": lambda text: text if text.startswith(_DATE) else text[-_LETTERS:],
}


@dataclass(frozen=True)
class DerivedKeys:
    """Of shape (records, rules), each record's keys from the surest to the least sure."""

    digests: Words
    #: ``LEVELS`` for a key that is not used: it has a blank part, or too many people could have it.
    levels: Ints

    @property
    def used(self) -> Bools:
        return self.levels < LEVELS


def rules_for(fields: int) -> list[tuple[str, tuple[int, ...]]]:
    """Each is a form and some fields. Past three fields, there are enough without pairs' ends."""
    every, pairs = tuple(range(fields)), list(itertools.combinations(range(fields), 2))
    rules = [(form, every) for form in _FORMS]
    rules += [(form, pair) for form in _FORMS for pair in pairs if form != "end" or fields <= 3]
    return list(dict.fromkeys([*rules, *(("whole", (field,)) for field in every)]))


def derive_keys(texts: Sequence[str], fields: int) -> DerivedKeys:
    """From distinct keys, as ``read_keys`` joins them."""
    cells = JOINT.join(texts).split(JOINT) if texts else []
    values, codes = _coded(cells)
    values, count = list(map(_plain, values)), len(texts)
    parts = {form: _parts(form, values, codes.reshape(count, fields)) for form in _FORMS}
    rules = rules_for(fields)
    digests, strangers = np.empty((count, len(rules), 2), np.uint64), np.empty((count, len(rules)))
    for place, (form, chosen) in enumerate(rules):
        hashes, shares = (part[:, chosen] for part in parts[form])
        digests[:, place] = BlockHash(b"derived").permute(hashes.sum(1))
        strangers[:, place] = _with_relatives(count * shares.prod(1), digests[:, place])
    levels = np.ceil(np.log2(strangers / _MOST_STRANGERS)) + LEVELS - 1
    levels = np.clip(levels, 1, LEVELS).astype(np.int64)
    levels[strangers[:, 0] <= _PLAIN_STRANGERS, 0] = 0
    order = np.argsort(levels, 1, kind="stable")
    digests = np.take_along_axis(digests, order[..., None], 1)
    levels = np.take_along_axis(levels, order, 1)
    levels[_repeated(digests)] = LEVELS
    return DerivedKeys(digests, levels)


def links_needed(own: int, other: int) -> Ints:
    """For each level, the fewest links up to it that make it safe to use.

    Chance links only records that are left over. So the more are linked, the weaker a key may be.
    """
    links, needed = np.arange(min(own, other) + 1), [0]
    for level in range(1, LEVELS):
        chance = _MOST_STRANGERS * 2.0 ** (level - LEVELS + 1) / max(own, 1)
        needed.append(
            int(np.argmax((own - links) * chance * (other - links) <= _FALSE_SHARE * links))
        )
    return np.array(needed)


def link_in_clear(own: DerivedKeys, other: DerivedKeys) -> Ints:
    """Each record's partner, or -1: what ``linking`` finds on shares."""
    records, width = own.levels.shape
    owners = np.r_[np.nonzero(other.used)[0], -1]
    found = owners[find(other.digests[other.used], own.digests.reshape(-1, 2))].reshape(-1, width)
    hits = (found >= 0) & own.used
    best = np.arange(records), hits.argmax(1)
    partners, levels = found[best], np.where(hits.any(1), own.levels[best], LEVELS)
    links = np.cumsum(np.bincount(levels, minlength=LEVELS))[:LEVELS]
    last = np.flatnonzero(links >= links_needed(records, len(other.levels)))[-1]
    claims = np.flatnonzero(levels <= last)
    claims = claims[np.argsort(levels[claims], kind="stable")]
    winners = claims[np.unique(partners[claims], return_index=True)[1]]
    return np.where(np.isin(np.arange(records), winners), partners, -1)


def _coded(texts: Sequence[str]) -> tuple[list[str], Ints]:
    places: dict[str, int] = {}
    codes = np.array([places.setdefault(text, len(places)) for text in texts], np.int64)
    return list(places), codes


def _plain(text: str) -> str:
    """Letters and digits alone. A date is its year, and then its day and month in rising order."""
    text = text.strip()
    if match := _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text):
        numbers = sorted(int(part) for part in match.groups() if part)
        return _DATE + "-".join(map(str, numbers))
    for rule in ("case", "accents", "punctuation"):
        text = NORMALIZERS[rule](text)
    return text


def _parts(form: str, values: Sequence[str], codes: Ints) -> tuple[Words, Floats]:
    """For each cell in one form: its hash, and the share of people expected to have it."""
    texts, merged = _coded(list(map(_FORMS[form], values)))
    codes = merged[codes]
    blobs = (hashlib.blake2s(f"{form} {text}".encode(), digest_size=16).digest() for text in texts)
    hashes = np.frombuffer(b"".join(blobs), np.uint64).reshape(-1, 2)
    # Counted over all fields, so that a common surname is common as a given name too.
    counts = np.bincount(codes.reshape(-1), minlength=len(texts))
    shares = np.empty(codes.shape)
    for field, own in enumerate(codes.T):
        shares[:, field] = _others_expected(counts[own], counts[np.unique(own)]) / len(codes)
    blank = np.array([not text for text in texts], bool)
    return hashes[codes], np.where(blank[codes], np.inf, shares)


def _others_expected(counts: Ints, distinct: Ints) -> Floats:
    """How many people have each value in a file as large, by Good and Turing's estimate."""
    values = np.bincount(distinct, minlength=counts.max(initial=0) + 2)
    estimate = (counts + 1) * (values[counts + 1] + 1) / values[counts]
    return np.where((values[counts] >= _ENOUGH_VALUES) | (counts == 1), estimate, counts - 1)


def _with_relatives(strangers: Floats, digests: Words) -> Floats:
    """Fields go together, as a surname and an address do. Rare keys that repeat show how much."""
    rare = strangers < 1 / 2
    if not rare.any():
        return strangers
    first = find(digests[rare], digests[rare])
    excess = float((np.bincount(first)[first] - 1).mean() - strangers[rare].mean())
    return strangers + max(excess, 0)


def _repeated(digests: Words) -> Bools:
    """Keys that two records have, and a record's later copies of its own."""
    flat, width = digests.reshape(-1, 2), digests.shape[1]
    first, places = find(flat, flat), np.arange(len(flat))
    shared = np.zeros(len(flat), bool)
    shared[first[first // width != places // width]] = True
    return np.asarray(shared[first] | (first != places)).reshape(-1, width)
