"""Link two parties' records by their derived keys, with every choice made on shares.

Assumes that both follow the protocol. The other party gives each of its records a random token. The
leader ends with one token for each of its own: its partner's, or else a fresh random one. It cannot
tell which, so neither party learns anything. The tokens then match exactly, as any keys do.
"""

import numpy as np

from reticent.core.arrays import Ints, Words
from reticent.core.progress import progress
from reticent.joint.engine.ordering import where
from reticent.joint.engine.pairwise import Pairwise
from reticent.joint.engine.party import Party
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.engine.shuffling import moved, permuted
from reticent.joint.ot.hashing import BlockHash
from reticent.joint.sets.cuckoo import find
from reticent.joint.sets.matching import Attached, Bins
from reticent.joint.sets.similar import LEVELS, DerivedKeys, links_needed

#: A claim is one number. From its lowest bit: whether there is a partner, the level of the key that
#: found it, the partner's number, and its token.
_CLAIM_BITS = 61
_LEVEL_BITS = (LEVELS - 1).bit_length()
_PARTNER_SHIFT = 1 + _LEVEL_BITS
#: In one run of 2 to this power, some key matches by chance. Its record then gets a random claim,
#: which can cost a link or two, and tells nobody anything.
_SPARE_BITS = 20
#: Bits sorted in one pass.
_DIGIT_BITS = 4


def linked_digests(outer: Party, keys: DerivedKeys, sizes: dict[int, int], salt: bytes) -> Words:
    """For each of this holder's records, a digest that only its partner shares."""
    # Its own engine, since the task's shares may be wider, and only the two holders take part.
    party = Party(Pairwise(outer.network, len(outer.names), outer.holders, 64))
    randomness = party.protocol.randomness = outer.protocol.randomness.branch("linking")
    leader, other = sorted(sizes, key=sizes.__getitem__)
    token_shift = _PARTNER_SHIFT + sizes[other].bit_length()
    tokens = randomness.integers(1 << _CLAIM_BITS - token_shift, sizes[other] + sizes[leader])
    tokens, spare = tokens[: sizes[other]], tokens[sizes[other] :]
    if sizes[leader]:
        claims = 1 + (np.arange(1, len(tokens) + 1) << _PARTNER_SHIFT) + (tokens << token_shift)
        best = _best_claims(party, keys, claims, leader, sizes, salt + b"linking")
        bits = _low_bits(best, token_shift)
        numbers = bits.to_int().T
        linked = _safe(bits, sizes[leader], sizes[other]) & _first_claims(party, numbers)
        found = best - numbers @ (1 << np.arange(token_shift))
        fresh = party.input(spare << token_shift, other, bounds=(0, best.high), shape=spare.shape)
        opened = party.open(where(linked, found.assume(0, best.high), fresh), leader)
        tokens = tokens if opened is None else opened >> token_shift
    elif party.index == leader:
        tokens = spare
    digests = BlockHash(b"tokens").permute(np.c_[tokens, tokens].astype(np.uint64))
    # Tokens are short enough that two can be equal by chance. The later then matches nobody.
    repeats = find(digests, digests) != np.arange(len(digests))
    digests[repeats] = randomness.words((int(repeats.sum()), 2))
    return digests


def _best_claims(
    party: Party, keys: DerivedKeys, claims: Ints, leader: int, sizes: dict[int, int], salt: bytes
) -> Shared:
    """For each of the leader's records, the claim of its surest key that the other has, or 0."""
    (other,), width, leads = set(sizes) - {leader}, keys.levels.shape[1], party.index == leader
    bins = Bins(party, leader, keys.digests[keys.used], sizes[leader] * width, salt)
    own = None if leads else claims[np.nonzero(keys.used)[0]]
    attached = Attached(bounds=(0, (1 << _CLAIM_BITS) - 1), numbers=own)
    answer = bins.lookup(other, sizes[other] * width, attached)
    assert answer.number is not None
    levels, destinations = None, None
    if leads:
        levels = bins.spread(keys.levels[keys.used]) << 1
        destinations = np.r_[np.flatnonzero(keys.used), -1][bins.occupants]
        free = np.ones(bins.count, bool)
        free[np.flatnonzero(keys.used)] = False
        destinations[bins.occupants < 0] = np.flatnonzero(free)
    ranked = answer.number + party.input(
        levels, leader, bounds=(0, 2 * LEVELS), shape=(bins.count,)
    )
    matched = bins.in_all([answer], bins.count.bit_length() + _SPARE_BITS)
    binned = ranked.assume(0, answer.number.high).kept(matched)
    found = permuted(party, binned, leader, destinations)[: sizes[leader] * width].reshape(
        -1, width
    )
    there, best = _low_bits(found, 1)[0], found[:, -1]
    for rule in reversed(range(width - 1)):
        best = where(there[:, rule], found[:, rule], best)
    return best


def _safe(bits: Flags, own: int, other: int) -> Flags:
    """Which claims are at a level up to the last at which enough records are linked."""
    at_level = _marks(bits[1:_PARTNER_SHIFT]) & bits[0]
    links = np.tri(LEVELS, dtype=int) @ at_level.sum(1)
    safe: Flags = links >= links_needed(own, other)
    used = (safe[None] & np.triu(np.ones((LEVELS, LEVELS), bool))).any(1)
    return (at_level & used[:, None]).any(0)


def _first_claims(party: Party, numbers: Shared) -> Flags:
    """Which claims are the surest on their partner. ``numbers`` has each one's bits as 0 and 1.

    A radix sort by level and then partner puts each such claim first among its rivals.
    """
    count, bits = numbers.shape
    digits = [
        numbers[:, start : start + _DIGIT_BITS] @ (1 << np.arange(min(_DIGIT_BITS, bits - start)))
        for start in range(1, bits, _DIGIT_BITS)
    ]
    partners = numbers[:, _PARTNER_SHIFT:] @ (1 << np.arange(bits - _PARTNER_SHIFT))
    rows = stack([*digits, partners, party.constant(np.arange(count))], 1)
    for done, digit in enumerate(digits):
        progress("Choosing links", done / len(digits))
        marks = _marks(_low_bits(rows[:, 0], digit.high.bit_length()))
        before = _running_count(marks)
        rows = moved(party, rows[:, 1:], before.kept(marks).sum(0).assume(1, count))
    differs = rows[1:, 0].assume(0, partners.high) != rows[:-1, 0].assume(0, partners.high)
    first = concatenate([party.constant(np.ones(1, np.int64)), differs.to_int()])
    return _low_bits(moved(party, first[:, None], rows[:, 1])[:, 0], 1)[0]


def _running_count(marks: Flags) -> Shared:
    """How many marks there are up to each, row after row. Sums of 64-bit shares wrap rightly."""
    ones = marks.to_int()
    return Shared(ones.protocol, np.cumsum(ones.data).reshape(ones.data.shape), 0, marks.shape[1])


def _low_bits(values: Shared, count: int) -> Flags:
    return Shared(values.protocol, values.data, 0, (1 << count) - 1).to_bits()


def _marks(bits: Flags) -> Flags:
    """From numbers' bits, lowest first: for each possible number, which are that one."""
    marks = stack([~bits[0], bits[0]])
    for bit in range(1, len(bits)):
        ones = marks & bits[bit]
        marks = concatenate([marks ^ ones, ones])
    return marks
