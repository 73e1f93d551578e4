"""Match one party's keys, the leader's, against another's.

Assumes that all parties follow the protocol. How many keys each has is public. ``members`` tells
the leader which of its keys the other has. ``lookup`` tells nobody: it leaves, for each of the
leader's bins, shares of whether the other has that key and of what the other attached to it
(Pinkas, Schneider, Tkachenko and Yanai, 2019). A false match has a chance below 2^-40 a run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reticent.core.arrays import Array, Bools, Ints, Words
from reticent.core.progress import progress
from reticent.joint.engine import circuits
from reticent.joint.engine.party import Party
from reticent.joint.engine.rings import BITS, pack, unpack, word_count
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.ot import oprf
from reticent.joint.ot.hashing import BlockHash
from reticent.joint.ot.planes import to_planes
from reticent.joint.sets import cuckoo, store

if TYPE_CHECKING:
    from reticent.joint.ot.extension import Transfers

#: Words of each bit plane that are tested for equality at a time.
_BATCH_WORDS = 1 << 11


@dataclass(frozen=True)
class Attached:
    """What goes with each key: ``width`` flags, and one number if there are ``bounds``.

    The sizes are public. The arrays exist only at the party that attaches them.
    """

    width: int = 0
    bounds: tuple[int, int] | None = None
    flags: Bools | None = None
    numbers: Ints | None = None


@dataclass(frozen=True)
class Answer:
    """For each bin. The flags and the number mean something only where the tag is zero."""

    tag: Words
    flags: Flags
    number: Shared | None


class Bins:
    """The leader's keys, one or none to a bin. Every party builds this, with its own keys."""

    def __init__(self, party: Party, leader: int, keys: Words, size: int, salt: bytes) -> None:
        """``size`` is public, and at least the number of the leader's keys."""
        self.party, self.leader, self.count = party, leader, cuckoo.bin_count(size)
        self._keys, self._salt = keys, salt + bytes([leader])
        self._links: dict[int, Transfers] = party.protocol.transfers
        #: At the leader, the key in each bin, or -1.
        self.occupants = np.zeros(0, np.int64)
        if party.index == leader:
            self.occupants = cuckoo.place(self._candidates(keys), self.count)
            empty = np.flatnonzero(self.occupants < 0)
            fillers = party.protocol.randomness.words((len(empty), 2))
            places = self.occupants.copy()
            places[empty] = len(keys) + np.arange(len(empty))
            self._binned = np.concatenate([keys, fillers]).take(places, 0)

    def spread(self, values: Array) -> Array:
        """The leader's values, from one for each key to one for each bin, with zeros between."""
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])[
            self.occupants
        ]

    def members(self, other: int, size: int) -> Ints:
        """At the leader, its keys that the other has. Elsewhere, none."""
        network, salt = self.party.network, self._salt + bytes([other])
        if self.party.index == other:
            keys = self._keys.take(self.party.protocol.randomness.permutation(len(self._keys)), 0)
            # All that can be is done while the leader still places its keys.
            candidates = self._candidates(keys)
            network.send(self.leader, self._sender(salt).evaluate(keys, candidates))
        if self.party.index != self.leader:
            return np.zeros(0, np.int64)
        own = oprf.receive(network, other, self._links[other], self._binned, salt)
        theirs = network.receive(other, (cuckoo.TABLES, size, 2))
        tables = zip(own.reshape(cuckoo.TABLES, -1, 2), theirs, strict=True)
        bins = [cuckoo.find(ours, tags) for ours, tags in tables]
        found = [b[b >= 0] + table * self.count // cuckoo.TABLES for table, b in enumerate(bins)]
        shared = self.occupants[np.concatenate(found)]
        return np.extract(shared >= 0, shared)

    def lookup(self, other: int, size: int, attached: Attached) -> Answer:
        party, protocol, salt = self.party, self.party.protocol, self._salt + bytes([other])
        ring, masked = protocol.ring, 1 + word_count(attached.width)
        words, rows = (
            masked + (ring.limbs if attached.bounds else 0),
            store.store_rows(cuckoo.TABLES * size),
        )
        share = np.zeros((self.count, words), np.uint64)
        progress("Matching keys")
        if party.index == other:
            share = protocol.randomness.words(share.shape)
            party.network.send(self.leader, self._program(share, attached, rows, salt))
        elif party.index == self.leader:
            values = oprf.receive(party.network, other, self._links[other], self._binned, salt)
            tables = np.arange(self.count) * cuckoo.TABLES // self.count
            table = party.network.receive(other, (rows, words))
            share = store.decode(table, _labelled(self._binned, tables), salt)
            share ^= _pads(values, words, salt)
        flags = protocol.adopt(BITS, pack(unpack(share[:, 1:masked], attached.width).T))
        number = None
        if attached.bounds:
            data = protocol.adopt(ring, ring.from_words(share[:, masked:]))
            number = Shared(protocol, data, *attached.bounds)
        tag = protocol.adopt(BITS, to_planes(share[:, :1], 64))
        return Answer(tag, Flags(protocol, unpack(flags, self.count)), number)

    def in_all(self, answers: Sequence[Answer], bits: int = 64) -> Flags:
        """Whether every one of those parties has the bin's key. One test serves them all.

        It compares so many ``bits``, and each halves a bin's chance of a false match.
        """
        protocol, tags, parts = self.party.protocol, BITS.total([a.tag for a in answers]), []
        for start in range(0, tags.shape[-1], _BATCH_WORDS):
            progress("Comparing keys", start / tags.shape[-1])
            planes = circuits.negated(protocol, tags[:, :bits, start : start + _BATCH_WORDS])
            parts.append(circuits.all_of(protocol, planes))
        return Flags.from_words(protocol, np.concatenate(parts, -1), (self.count,))

    def _program(self, share: Words, attached: Attached, rows: int, salt: bytes) -> Words:
        """A store that gives the leader the other share of a bin, if it asks with a key of ours."""
        ring, keys, masked = self.party.protocol.ring, self._keys, 1 + word_count(attached.width)
        bins = self._candidates(keys)
        pads = _pads(self._sender(salt).evaluate(keys, bins).reshape(-1, 2), share.shape[1], salt)
        values = share.take(bins.T, 0)
        if attached.flags is not None:
            values[..., 1:masked] ^= pack(attached.flags)
        if attached.numbers is not None:
            own = ring.from_words(values[..., masked:])
            values[..., masked:] = ring.words(ring.subtract(ring.encode(attached.numbers), own))
        tables = np.repeat(np.arange(cuckoo.TABLES), len(keys))
        labels = _labelled(np.tile(keys, (cuckoo.TABLES, 1)), tables)
        pads ^= values.reshape(pads.shape)
        return store.encode(labels, pads, rows, salt, self.party.protocol.randomness)

    def _candidates(self, keys: Words) -> Ints:
        return cuckoo.candidate_bins(keys, self.count, self._salt)

    def _sender(self, salt: bytes) -> oprf.Sender:
        link, randomness = self._links[self.leader], self.party.protocol.randomness
        return oprf.Sender(self.party.network, self.leader, link, self.count, salt, randomness)


def _labelled(keys: Words, tables: Ints) -> Words:
    """A key has another label in each table."""
    labels = keys.copy()
    labels[:, 0] ^= tables.astype(np.uint64)
    return labels


def _pads(values: Words, words: int, salt: bytes) -> Words:
    blocks = [BlockHash(salt + b"pad%d" % n).permute(values) ^ values for n in range(0, words, 2)]
    return np.ascontiguousarray(np.hstack(blocks)[:, :words])
