"""The keys by which parties match people: normalized as agreed, made distinct, and hashed."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints, Words
from reticent.core.errors import UsageError, suggest
from reticent.core.findings import counted
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import Column
from reticent.io.parsing import is_missing
from reticent.privacy.domains import WHOLE_NUMBER

#: Stands between the cells of a key of several columns.
JOINT = "\0"
_BLOCK = 16
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_LEADING_ZEROS = re.compile(r"^0+(?=.)")


def _plain_letters(text: str) -> str:
    parts = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", "".join(c for c in parts if not unicodedata.combining(c)))


#: Applied in this order, whatever order the agreement names them in.
NORMALIZERS: dict[str, Callable[[str], str]] = {
    "case": str.casefold,
    "accents": _plain_letters,
    "spaces": lambda text: " ".join(text.split()),
    "punctuation": lambda text: _NOT_ALPHANUMERIC.sub("", text),
    "zeros": lambda text: _LEADING_ZEROS.sub("", text),
}


@dataclass(frozen=True)
class Keys:
    distinct: Texts
    #: 128 bits for each. They hide nothing, and travel only to parties that have the key.
    digests: Words
    #: Each row's key, or -1 where a part of it is blank.
    of_row: Ints

    def __len__(self) -> int:
        return len(self.digests)

    @property
    def texts(self) -> list[str]:
        return list(self.distinct.to_pylist())

    @property
    def first_rows(self) -> Ints:
        rows = np.empty(len(self) + 1, np.int64)
        rows[self.of_row[::-1]] = np.arange(len(self.of_row))[::-1]
        return rows[:-1]

    @property
    def blank_rows(self) -> int:
        return int((self.of_row < 0).sum())

    @property
    def repeated_rows(self) -> int:
        return len(self.of_row) - self.blank_rows - len(self)

    def without(self, dropped: Bools) -> "Keys":
        """The rows of these keys then have none."""
        places = np.r_[np.where(dropped, -1, np.cumsum(~dropped) - 1), -1]
        return Keys(
            arrow.select(self.distinct, ~dropped), self.digests[~dropped], places[self.of_row]
        )

    def notes(self) -> list[str]:
        notes = {
            f"{counted(self.blank_rows, 'row')} with a blank key matched nobody.": self.blank_rows,
            f"{counted(self.repeated_rows, 'row')} repeated an earlier key.": self.repeated_rows,
        }
        return [note for note, count in notes.items() if count]


def check_rules(rules: Sequence[str]) -> None:
    for rule in rules:
        if rule not in NORMALIZERS and list(rules) != ["none"]:
            raise UsageError(
                f"``normalize`` takes none, or any of {', '.join(NORMALIZERS)}; not '{rule}'."
                + suggest(rule, NORMALIZERS)
            )


def normalized(column: Column, rules: Sequence[str]) -> Texts:
    """Each row's key, which is empty where it is missing."""
    texts = pc.ascii_lower(column.stock) if "case" in rules else column.stock
    if arrow.holds_any(texts, "."):
        texts = pc.replace_substring_regex(texts, WHOLE_NUMBER.pattern, r"\1")
    # Most keys are plain ASCII that no other rule would change.
    strict = "punctuation" in rules or "zeros" in rules
    plain = arrow.matches(texts, "[1-9A-Za-z][0-9A-Za-z]*" if strict else "[!-~]+( [!-~]+)*")
    others = arrow.select(texts, ~plain).to_pylist()
    others = [unicodedata.normalize("NFKC", text).replace(JOINT, "\ufffd") for text in others]
    for rule, apply in NORMALIZERS.items():
        if rule in rules:
            others = list(map(apply, others))
    texts, missing = arrow.put(texts, ~plain, arrow.from_list(others)), is_missing(column.stock)
    texts = arrow.put(texts, missing, arrow.from_list([""] * int(missing.sum())))
    return texts if column.picks is None else texts.take(arrow.from_numpy(column.picks))


def read_keys(columns: Sequence[Column], rules: Sequence[str], partial: bool = False) -> Keys:
    """With ``partial``, a key may have blank parts."""
    from reticent.joint.sets.cuckoo import find

    cells = [normalized(column, rules) for column in columns]
    present = (np.any if partial else np.all)([arrow.lengths(part) > 0 for part in cells], axis=0)
    texts = arrow.select(pc.binary_join_element_wise(*cells, arrow.scalar(JOINT)), present)
    digests = _digests(texts)
    earliest = find(digests, digests)
    first = earliest == np.arange(len(earliest))
    of_row = np.full(len(present), -1)
    of_row[present] = (np.cumsum(first) - 1)[earliest]
    return Keys(arrow.select(texts, first), digests.compress(first, 0), of_row)


def _digests(texts: Texts) -> Words:
    """A short key is its own block, with its length. A longer one is hashed, and marked so."""
    from reticent.joint.ot.hashing import BlockHash

    (data, starts), sizes = arrow.utf8_of(texts), arrow.lengths(texts)
    padded = np.concatenate([data, np.zeros(_BLOCK, np.uint8)])
    blocks = np.lib.stride_tricks.sliding_window_view(padded, _BLOCK)[starts[:-1]]
    blocks &= np.tril(np.full((_BLOCK, _BLOCK), 255, np.uint8), -1).take(sizes, 0, mode="clip")
    long, blake = sizes >= _BLOCK, hashlib.blake2s
    entries = arrow.select(texts, long).cast("large_binary").to_pylist()
    hashes = np.frombuffer(b"".join([blake(entry).digest() for entry in entries]), np.uint8)
    blocks[long] = hashes.reshape(-1, 32)[:, :_BLOCK]
    blocks[:, -1] = np.where(long, blocks[:, -1] | 128, sizes)
    return BlockHash(b"keys").permute(blocks.view(np.uint64))
