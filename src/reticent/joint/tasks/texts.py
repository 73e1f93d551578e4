"""Texts as rows of shared numbers, to be shuffled and then opened."""

from collections.abc import Sequence

import numpy as np

from reticent.core.errors import InputError
from reticent.joint.engine.ordering import amax
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Shared
from reticent.joint.engine.shuffling import shuffle
from reticent.joint.errors import CheatingError
from reticent.joint.tasks.run import Opening, Run

LENGTH = Opening(
    "length", "the length of the longest entry, to within 7 bytes", "everyone", "check"
)
MAX_TEXT_BYTES = 1 << 16
#: Seven bytes fit a 64-bit share with room for its sign and for differences.
_WORD_BYTES = 7
_END = b"\x01"


def encoded(texts: Sequence[str]) -> list[bytes]:
    """With a mark at the end, so that only a blank is all zeros."""
    entries = [text.encode() + _END for text in texts]
    if max(map(len, entries), default=0) > MAX_TEXT_BYTES:
        raise InputError(f"An entry is longer than the limit of {MAX_TEXT_BYTES:,} bytes.")
    return entries


def agree_width(run: Run, entries: Sequence[bytes]) -> int:
    """Words for the longest entry of all, without showing whose it is."""
    own = -(-max(map(len, entries), default=1) // _WORD_BYTES)
    most = MAX_TEXT_BYTES // _WORD_BYTES + 1
    widths = run.party.inputs(own, bounds=(1, most), shape=())
    # It sizes what this party allocates, and a peer's share alone can make it anything.
    if not own <= (width := int(run.open(LENGTH.label, amax(stack(widths))))) <= most:
        raise CheatingError("A party sent shares that do not fit. Check that all run one release.")
    return width


def share_texts(run: Run, entries: Sequence[bytes], holder: int, count: int, width: int) -> Shared:
    words = None
    if run.party.index == holder:
        letters = np.array(entries, f"S{width * _WORD_BYTES}").view(np.uint8)
        padded = np.pad(letters.reshape(count, width, _WORD_BYTES), [(0, 0), (0, 0), (0, 1)])
        words = padded.view(np.int64)[..., 0]
    return run.party.input(words, holder, bounds=(0, 256**_WORD_BYTES - 1), shape=(count, width))


def open_shuffled(run: Run, label: str, parts: Sequence[Shared]) -> list[str]:
    """At the opening's audience, the texts that are not blank, in an order that nobody knows."""
    if (words := run.open(label, shuffle(run.party, concatenate(parts)))) is None:
        return []
    letters = np.ascontiguousarray(words)[..., None].view(np.uint8)[..., :_WORD_BYTES]
    entries = np.ascontiguousarray(letters).reshape(-1).view(f"S{words.shape[1] * _WORD_BYTES}")
    return [entry[:-1].decode(errors="replace") for entry in entries.tolist() if entry]
