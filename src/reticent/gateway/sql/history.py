"""The sets of people behind earlier exact answers. It is one for all analysts, who may collude."""

import base64
import copy
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.gateway.policy import Controls
from reticent.gateway.sql.auditor import MOST_SUMS, Auditor
from reticent.privacy.budget import Refused


class Figure(NamedTuple):
    people: Ints
    #: Whether it holds all the values of each of them.
    whole: bool
    audited: bool


class _Answered(NamedTuple):
    packed: Array
    pivot: int | None
    whole: bool


class History:
    """A memo is JSON: the data's ``versions``, and ``sets`` of [bitmap, pivot or null, whole]."""

    def __init__(
        self, controls: Controls, people: int, versions: Mapping[str, str], memos: Sequence[bytes]
    ) -> None:
        self._overlap, self._people, self._versions = controls.max_overlap, people, versions
        #: Only the people have a version, unless the statement has an audited sum.
        self.is_kept = self._overlap is not None or len(versions) > 1
        self._sets: list[_Answered] = []
        self._auditor = Auditor(people, controls.min_people)
        for memo in map(json.loads, filter(None, memos) if self.is_kept else ()):
            if any(versions.get(name, kept) != kept for name, kept in memo["versions"].items()):
                raise Refused(
                    "The data has changed since earlier exact answers, and the difference could "
                    "expose someone. Overlap control and auditing hold for a fixed table only."
                )
            for text, pivot, whole in memo["sets"]:
                packed = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
                self._sets.append(_Answered(packed, pivot, whole))
                if pivot is not None and len(versions) > 1:
                    self._auditor.restore(np.unpackbits(packed, count=people).view(bool), pivot)
        self._earlier = len(self._sets)

    def admit(self, figures: Sequence[Figure]) -> None:
        """All of one row's figures, or none of them."""
        auditor, new = copy.copy(self._auditor), []
        for people, whole, audited in figures if self.is_kept else ():
            members = np.zeros(self._people, bool)
            members[people] = True
            packed, rank = np.packbits(members), len(auditor.pivots)
            self._check_overlap(packed, whole)
            if audited and not whole:
                raise Refused("Under auditing, a sum takes all of a person's rows or none of them.")
            if audited and not auditor.admit(members):
                raise Refused(
                    f"Auditing has answered its limit of {MOST_SUMS} independent sums."
                    if auditor.is_full
                    else "With earlier answers, this could give away a sum over fewer than "
                    f"{auditor.least} people."
                )
            pivot = auditor.pivots[-1] if len(auditor.pivots) > rank else None
            if pivot is not None or self._overlap is not None:
                new.append(_Answered(packed, pivot, whole))
        self._auditor = auditor
        self._sets += new

    def _check_overlap(self, packed: Array, whole: bool) -> None:
        for other in self._sets if self._overlap is not None else ():
            is_same = whole and other.whole and (packed == other.packed).all()
            if not is_same and np.bitwise_count(packed & other.packed).sum() > self._overlap:
                raise Refused(f"This shares more than {self._overlap} people with another answer.")

    def memo(self) -> bytes:
        sets = [
            [base64.b64encode(zlib.compress(packed.data, 1)).decode(), pivot, whole]
            for packed, pivot, whole in self._sets[self._earlier :]
        ]
        return json.dumps({"versions": self._versions, "sets": sets}).encode() if sets else b""
