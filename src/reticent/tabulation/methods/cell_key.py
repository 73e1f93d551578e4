"""The cell key method: a cell's noise is fixed by a secret key and by who is in the cell.

Each person has a keyed number. A cell's key is the sum of its people's, and its draw is that sum
encrypted. Stewards publish for years under one key, so none of this may ever change.
"""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from scipy import sparse

from reticent.core.arrays import Array, Bools, Floats, Ints, Words
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.people import identity
from reticent.tabulation.io.records import Measure
from reticent.tabulation.methods.layout import Layout
from reticent.tabulation.methods.sensitivity import Contributions
from reticent.tabulation.rules import Rules

#: A count's noise has a standard deviation of this share of the most that it can be.
_DEVIATION = 0.4
#: Probabilities are rounded, so that every machine draws alike.
_PLACES = 6


@dataclass(frozen=True)
class Keying:
    """How each person's keyed number is made."""

    secret: bytes = field(repr=False)
    columns: Sequence[str]
    #: Whether those are identifiers, whose letter case does not count.
    are_ids: bool

    def values(self, table: Table) -> Table:
        columns = table.select(self.columns).columns
        return Table(list(map(identity, columns)) if self.are_ids else columns)

    def keys(self, table: Table, people: Ints | None) -> Words:
        return person_keys(self.secret, self.values(table).columns, people)


def person_keys(key: bytes, columns: Sequence[Column], people: Ints | None) -> Words:
    """For each person, from the values that tell them. Without ``people``, for each row."""
    sums = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        # One identifier is the same person under any header. Other values go with their column.
        name = column.name.casefold() if len(columns) > 1 else ""
        start = hashlib.blake2b(key=_subkey(key, f"column {name}"), digest_size=8)
        digests = bytearray()
        for value in column.values:
            digest = start.copy()
            digest.update(value.encode(errors="replace"))
            digests += digest.digest()
        sums += np.frombuffer(digests, "<u8")[column.codes]
    if people is not None:
        sums = sums[group_codes([people], len(people))[1]]
    # People who are told by the same values are numbered, in any order.
    order = np.argsort(sums, kind="stable")
    repeat = np.empty(len(sums), np.uint64)
    repeat[order] = np.arange(len(sums)) - np.searchsorted(sums[order], sums[order])
    return _encrypted(key, "person", sums, repeat)


def with_noise(
    layout: Layout, measure: Measure, rules: Rules, noise: int, key: bytes, cell_keys: Words
) -> tuple[Ints, Bools]:
    """Each cell's figure, and whether it is hidden."""
    tally = Contributions(measure, len(layout.atoms), rules).tally(layout.contains)
    if measure.kind == "sum":
        # Two sums over the same people must not share their noise, or their ratio would be exact.
        values = (tally.values / 10.0**measure.decimals).view(np.uint64)
        draws = 2 * _uniform(_encrypted(key, "sum", cell_keys, values)) - 1
        shares = np.copysign(0.5 + np.abs(draws), draws) * float(rules.protection)
        return tally.values + np.rint(shares * tally.largest[0]).astype(np.int64), tally.lacking > 0
    draws = _uniform(_encrypted(key, "count", cell_keys, np.zeros_like(cell_keys)))
    kinds, changes = np.minimum(tally.people, rules.min_count + noise), np.zeros(len(draws))
    for people in np.unique(kinds[kinds > 0]).tolist():
        steps, chances = count_noise(people, rules.min_count, noise)
        cells = kinds == people
        changes[cells] = steps[
            np.searchsorted(np.cumsum(chances)[:-1].round(_PLACES), draws[cells])
        ]
    # Where a person has several rows, or a weight, a change of one person is their mean share.
    each = tally.values / np.maximum(tally.people, 1)
    return tally.values + np.rint(changes * each).astype(np.int64), np.zeros(len(draws), bool)


def keys_of_cells(layout: Layout, atoms: Ints, people: Ints | None, keys: Words) -> Words:
    """The sum of each cell's people's keys, each once, from each record's atom and person."""
    if people is None:
        sums = np.zeros(len(layout.atoms), np.uint64)
        np.add.at(sums, atoms, keys)
        return np.asarray(layout.contains.astype(np.uint64) @ sums)
    shape = len(layout.atoms), len(keys)
    present = sparse.csr_array((np.ones(len(atoms), bool), (atoms, people)), shape)
    return np.asarray((layout.contains.astype(bool) @ present).astype(np.uint64) @ keys)


def count_noise(people: int, min_count: int, noise: int) -> tuple[Ints, Floats]:
    """The changes that a count may get, and their chances.

    None leaves a count above 0 and below ``min_count``. Of all such distributions that are unbiased
    and have the usual variance, or nearly the closest that they can, this has the most entropy.
    """
    steps = np.arange(-noise, noise + 1)
    steps = steps[(people + steps == 0) | (people + steps >= min_count)]
    least = -steps[steps <= 0].max() * steps[steps >= 0].min()
    spare = (-steps[0] * steps[-1] - least) / 10
    variance = np.clip((_DEVIATION * noise) ** 2, least + spare, least + 9 * spare)
    moments = np.array([steps / noise, (steps**2 - variance) / noise**2])
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    def dual(tilt: Floats) -> tuple[float, Floats]:
        return logsumexp(tilt @ moments), moments @ softmax(tilt @ moments)

    tilt = minimize(dual, np.zeros(2), jac=True, options={"gtol": 1e-12}).x
    return steps, softmax(tilt @ moments)


def _subkey(key: bytes, purpose: str) -> bytes:
    return hmac.digest(key, f"cell key\0{purpose}".encode(errors="replace"), "sha256")


def _encrypted(key: bytes, purpose: str, left: Array, right: Array) -> Words:
    """A pseudorandom word for each pair of words. AES on single blocks is such a function."""
    cipher = Cipher(algorithms.AES(_subkey(key, purpose)), modes.ECB()).encryptor()
    blocks = cipher.update(np.column_stack([left, right]).astype("<u8").tobytes())
    return np.frombuffer(blocks, "<u8")[::2].astype(np.uint64)


def _uniform(words: Words) -> Floats:
    return np.asarray(((words >> np.uint64(12)) + 0.5) * 2.0**-52)
