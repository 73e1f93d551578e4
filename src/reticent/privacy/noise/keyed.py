"""Noise that a key fixes for each person, column and value: asking again teaches nothing."""

import hashlib
import hmac
import math
from dataclasses import dataclass, field

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from reticent.core.arrays import Floats, Words
from reticent.core.errors import InputError
from reticent.io.table import Column

#: Standard deviations are rounded up to one of these rungs, 0.07% apart, from 2^-64 to 2^64.
_RUNGS, _RUNGS_PER_DOUBLING = 1 << 17, 1 << 10


@dataclass(frozen=True)
class Keying:
    key: bytes = field(repr=False)
    #: 128 secret bits for each row's person.
    people: Words = field(repr=False)

    @classmethod
    def of(cls, key: bytes, person: Column) -> "Keying":
        if person.missing.any():
            # Blank names would share their noise, which shows who has equal values.
            raise InputError(f"Every row needs a value in '{person.name}', which fixes its noise.")
        names = (name.casefold().encode() for name in person.values)
        tags = b"".join(hashlib.blake2s(name, key=key, digest_size=16).digest() for name in names)
        return cls(key, np.frombuffer(tags, "<u8").reshape(-1, 2)[person.codes])


class KeyedDraws:
    """Draws for each row that depend only on the key, the column, the person and the value.

    They are CBC-MACs under AES of three blocks: the person's tag, the value, and the draw's name.
    """

    def __init__(self, keying: Keying, column: str, values: Floats) -> None:
        secret = hmac.digest(keying.key, f"reticent noise {column.casefold()}".encode(), "sha256")
        self._cipher = Cipher(algorithms.AES(secret), modes.ECB()).encryptor()
        block = np.zeros_like(keying.people)
        block[:, 0] = (values + 0.0).view(np.uint64)
        self._state = self._encrypt(self._encrypt(keying.people) ^ block)

    def _encrypt(self, blocks: Words) -> Words:
        return np.frombuffer(self._cipher.update(blocks.tobytes()), "<u8").reshape(-1, 2)

    def _pairs(self, name: str) -> Floats:
        block = np.frombuffer(hashlib.sha256(name.encode()).digest()[:16], "<u8")
        return ((self._encrypt(self._state ^ block) >> np.uint64(12)) + 0.5) * 2.0**-52

    def uniform(self, name: str) -> Floats:
        return self._pairs(name)[:, 0]

    def _normal(self, name: str) -> Floats:
        radius, turn = self._pairs(name).T
        return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn))

    def gaussian(self, name: str, deviation: float) -> Floats:
        """One Brownian path for each row, read at the time ``deviation ** 2``.

        So wider noise is narrower noise plus an independent step, and copies at several levels
        tell no more together than the best one alone. The path is found by halving.
        """
        rung = math.ceil(math.log2(deviation) * _RUNGS_PER_DOUBLING) + _RUNGS // 2
        low, high, at_low = 0, _RUNGS, np.zeros(len(self._state))
        at_high = math.sqrt(_time(high)) * self._normal(f"{name} {high}")
        while high > max(rung, 1):
            middle = (low + high) // 2
            before, after = _time(middle) - _time(low), _time(high) - _time(middle)
            here = (after * at_low + before * at_high) / (before + after)
            here += math.sqrt(before * after / (before + after)) * self._normal(f"{name} {middle}")
            if middle < rung:
                low, at_low = middle, here
            else:
                high, at_high = middle, here
        return at_high


def _time(rung: int) -> float:
    return float(4 ** ((rung - _RUNGS // 2) / _RUNGS_PER_DOUBLING)) if rung else 0.0
