"""A task's view of a run: the engine, and the only way to open anything."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from reticent.joint.engine.party import Party
from reticent.joint.engine.rings import Shape
from reticent.joint.engine.secret import Flags
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.task import Opening
from reticent.joint.terms.agreement import Agreement

#: Noise is cut off at this many times its scale, which it passes once in 10^21 draws.
NOISE_REACH = 50


class Run:
    def __init__(
        self, party: Party, agreement: Agreement, openings: Sequence[Opening], salt: bytes
    ) -> None:
        self.party, self.agreement = party, agreement
        #: Public, and new in each run.
        self.salt = salt
        #: The labels of what has been opened, in order.
        self.opened: list[str] = []
        self._openings = {opening.label: opening for opening in openings}

    @property
    def learns(self) -> bool:
        return self.party.index in self.agreement.learners

    def audience(self, label: str) -> list[int]:
        """Note that a declared opening happens now, and return who may see it."""
        opening = self._openings[label]
        if label not in self.opened:
            self.opened.append(label)
        everyone = list(range(len(self.party.names)))
        return everyone if opening.to == "everyone" else self.agreement.learners

    def open(self, label: str, secret: Shared | Flags, only: int | None = None) -> Any:
        """The values at the opening's audience, or at ``only`` one of it. Elsewhere, None."""
        audience = [party for party in self.audience(label) if only in (None, party)]
        return self.party.open(secret, audience)

    def sizes(self, label: str, own: int) -> dict[int, int]:
        """Each holder tells everyone a number of rows or keys."""
        assert len(self.audience(label)) == len(self.party.names)
        most = self.agreement.max_rows
        return {
            holder: self.party.announce(own, holder, lambda n: type(n) is int and 0 <= n <= most)
            for holder in self.party.holders
        }

    def noisy(self, exact: Shared, sensitivity: int, epsilon: float | None) -> Shared:
        """Whole numbers plus noise. Each holder adds the full amount, since it knows its own."""
        if epsilon is None:
            return exact
        reach = noise_reach(sensitivity, epsilon)
        own = self._noise(exact.shape, sensitivity, epsilon).clip(-reach, reach)
        return exact + self.party.total(own, bounds=(-reach, reach), shape=exact.shape)

    def noise_deviation(self, sensitivity: int, epsilon: float) -> float:
        ratio = math.exp(-epsilon / sensitivity)
        return math.sqrt(2 * len(self.party.holders) * ratio) / -math.expm1(-epsilon / sensitivity)

    def _noise(self, shape: Shape, sensitivity: int, epsilon: float) -> Any:
        from reticent.privacy.noise.aggregates import noisy_counts

        zeros = np.zeros(shape, np.int64)
        if self.party.index not in self.party.holders:
            return zeros
        return noisy_counts(zeros, sensitivity, epsilon).values


def noise_reach(sensitivity: int, epsilon: float | None) -> int:
    return math.ceil(NOISE_REACH * sensitivity / epsilon) if epsilon else 0
