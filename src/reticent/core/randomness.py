"""Randomness that protects: an AES-CTR stream keyed by the operating system, or by a seed."""

import hmac
import math
import os
from fractions import Fraction

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from reticent.core.arrays import Bools, Floats, Ints, Words

Shape = int | tuple[int, ...]

_ZEROS = memoryview(bytes(1 << 18))


class Randomness:
    """A stream of unpredictable draws.

    With a seed the stream repeats, and anyone can guess it unless a secret key is mixed in.
    """

    def __init__(self, seed: int | None = None, key: bytes | None = None) -> None:
        self.guessable = seed is not None and key is None
        #: Whether another job could have the same draws, and nobody be warned.
        self.unbound = seed is not None and key is not None
        self._start(
            os.urandom(32)
            if seed is None
            else hmac.digest(key or b"", f"reticent seed {seed}".encode(), "sha256")
        )

    def _start(self, secret: bytes) -> None:
        self._secret = secret
        self._stream = Cipher(algorithms.AES(secret), modes.CTR(bytes(16))).encryptor()

    def branch(self, label: str) -> "Randomness":
        """An independent stream that depends only on this stream's key and on the label."""
        other = Randomness()
        other.guessable, other.unbound = self.guessable, self.unbound
        other._start(hmac.digest(self._secret, label.encode(), "sha256"))
        return other

    def words(self, shape: Shape) -> Words:
        """Uniform 64-bit words."""
        count = math.prod(shape) if isinstance(shape, tuple) else int(shape)
        # update_into wants one spare block.
        words = np.empty(count + 2, np.uint64)
        self.fill(words.view(np.uint8).data, 8 * count)
        return words[:count].reshape(shape)

    def fill(self, target: memoryview, size: int) -> None:
        """Write so many uniform bytes to the start of a buffer that has 16 more."""
        for start in range(0, size, len(_ZEROS)):
            self._stream.update_into(_ZEROS[: size - start], target[start:])

    def integers(self, bound: int, shape: Shape) -> Ints:
        """Exactly uniform whole numbers from 0 up to, and not including, ``bound``."""
        words = self.words(shape)
        last_fair = np.uint64(2**64 - 2**64 % int(bound) - 1)
        while (unfair := words > last_fair).any():
            words[unfair] = self.words(int(unfair.sum()))
        return (words % np.uint64(bound)).view(np.int64)

    def chance(self, probability: Fraction | float, shape: Shape) -> Bools:
        """True with the given probability, rounded down to a multiple of 2^-64."""
        threshold = int(Fraction(probability) * 2**64)
        return np.less(self.words(shape), threshold)

    def uniform(self, shape: Shape) -> Floats:
        """Floats strictly between 0 and 1."""
        return ((self.words(shape) >> np.uint64(12)) + 0.5) * 2.0**-52

    def normal(self, shape: Shape) -> Floats:
        """Standard normal floats. Floating-point noise gives no differential privacy."""
        radius = np.sqrt(-2 * np.log(self.uniform(shape)))
        return np.asarray(radius * np.cos(2 * np.pi * self.uniform(shape)))

    def permutation(self, count: int) -> Ints:
        """A uniformly random order of ``count`` things."""
        return np.argsort(self.words(count))

    def generator(self) -> np.random.Generator:
        """NumPy's generator, for searches and samples whose choices protect nobody."""
        return np.random.default_rng(self.words(4))
