"""Any number of oblivious transfers from 128 base transfers (Ishai, Kilian, Nissim and Petrank).

Assumes that both parties follow the protocol: there is no consistency check, so a chooser that
deviates can learn both messages. The sender learns nothing of the choices.
"""

from collections.abc import Sequence

import numpy as np
from nacl.exceptions import CryptoError

from reticent.core.arrays import Bools, Words
from reticent.core.randomness import Randomness
from reticent.joint.net.network import Network
from reticent.joint.ot.base import POINT_BYTES, BaseSender, base_choose
from reticent.joint.ot.hashing import BlockHash
from reticent.joint.ot.planes import to_rows

SECURITY = 128
#: Words drawn ahead from each stream, since a call costs more than a short draw.
_AHEAD = 128


class _Streams:
    """One stream of words for each seed, drawn in step."""

    def __init__(self, seeds: Sequence[bytes]) -> None:
        self._streams = [Randomness(0, seed) for seed in seeds]
        self._spare = np.empty((len(seeds), 0), np.uint64)

    def draw(self, words: int) -> Words:
        if words > self._spare.shape[1]:
            each = max(words, _AHEAD)
            flat = np.empty(len(self._streams) * each + 2, np.uint64)
            target = flat.view(np.uint8).data
            for row, stream in enumerate(self._streams):
                stream.fill(target[8 * each * row :], 8 * each)
            self._spare = flat[:-2].reshape(-1, each)
        drawn, self._spare = self._spare[:, :words], self._spare[:, words:]
        return drawn


class MatrixChooser:
    """Gets rows t, for which the other side has t ^ (code & secret)."""

    def __init__(
        self, network: Network, peer: int, zeros: Sequence[bytes], ones: Sequence[bytes]
    ) -> None:
        self._network, self._peer = network, peer
        self._zeros, self._ones = _Streams(zeros), _Streams(ones)

    def rows(self, code_planes: Words) -> Words:
        own, masked = (side.draw(code_planes.shape[-1]) for side in (self._zeros, self._ones))
        masked ^= own
        masked ^= code_planes
        self._network.send(self._peer, masked)
        return to_rows(own)


class MatrixSender:
    def __init__(self, network: Network, peer: int, secret: Bools, seeds: Sequence[bytes]) -> None:
        self._network, self._peer, self._streams = network, peer, _Streams(seeds)
        self._masks = -secret.astype(np.uint64)[:, None]
        self.secret = np.packbits(secret, bitorder="little").view(np.uint64)

    def rows(self, words: int) -> Words:
        planes = self._network.receive(self._peer, (len(self._masks), words))
        planes &= self._masks
        planes ^= self._streams.draw(words)
        return to_rows(planes)


class Transfers:
    """Random transfers with one peer, both ways. A ``choose`` meets the peer's ``offer``."""

    def __init__(
        self, chooser: MatrixChooser, sender: MatrixSender, own_point: bytes, their_point: bytes
    ) -> None:
        self._chooser, self._sender = chooser, sender
        self._choosing, self._offering = BlockHash(own_point), BlockHash(their_point)
        self._chosen = self._offered = 0

    def choose(self, choices: Words, count: int, words: int) -> Words:
        """For each of ``count`` packed choice bits, the pad of ``words`` words that it picks."""
        first, self._chosen = self._chosen, self._chosen + count
        return self._choosing.stretch(self._chooser.rows(choices)[:count], first, words)

    def offer(self, count: int, words: int) -> tuple[Words, Words]:
        """Both pads of each transfer."""
        first, self._offered = self._offered, self._offered + count
        rows = self._sender.rows(-(-count // 64))
        zeros = self._offering.stretch(rows[:count], first, words)
        wide = rows.reshape(-1, 128)
        wide ^= np.tile(self._sender.secret, 64)
        return zeros, self._offering.stretch(rows[:count], first, words)


def random_bits(randomness: Randomness, count: int) -> Bools:
    return randomness.chance(0.5, count)


def set_up(network: Network, peers: Sequence[int], randomness: Randomness) -> dict[int, Transfers]:
    """Base transfers with all peers at once, in two rounds."""
    senders = {peer: BaseSender(randomness) for peer in peers}
    for peer, sender in senders.items():
        network.send(peer, np.frombuffer(sender.point, np.uint8))
    halves, transfers = {}, {}
    try:
        for peer in peers:
            point = network.receive(peer, (POINT_BYTES,), np.uint8).tobytes()
            secret = random_bits(randomness, SECURITY)
            answers, seeds = base_choose(point, secret, randomness)
            network.send(peer, answers)
            halves[peer] = MatrixSender(network, peer, secret, seeds), point
        for peer, (matrix, point) in halves.items():
            answers = network.receive(peer, (SECURITY, POINT_BYTES), np.uint8)
            chooser = MatrixChooser(network, peer, *senders[peer].seeds(answers))
            transfers[peer] = Transfers(chooser, matrix, senders[peer].point, point)
    except CryptoError:
        raise network.garbled(peer) from None
    return transfers
