"""A task's view of a run: the engine, and the only way to open anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reticent.core.arrays import Array, Bools, Ints
from reticent.joint.engine.party import Party
from reticent.joint.engine.rings import Shape
from reticent.joint.engine.secret import stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.tasks.disclosure import Headcount, enough
from reticent.joint.terms.agreement import Agreement

#: Noise is cut off at this many times its scale, which it passes once in 10^21 draws.
NOISE_REACH = 50


@dataclass(frozen=True)
class Opening:
    """Something that a task reveals. Nothing else can be opened, and each party is told of it."""

    label: str
    #: In plain words, such as "how many distinct keys each party has".
    what: str
    #: "everyone" is every party but the dealer.
    to: Literal["learners", "everyone"] = "learners"
    #: A "figure" must pass the disclosure rule. An "answer" is keys, rows or ranks, which the task
    #: exists to give. A "check" is a size or a yes or no that comes before any result.
    kind: Literal["figure", "answer", "check"] = "figure"
    #: For a figure that opens whole: the check, made with ``Run.require``, that must have passed.
    after: str = ""

    def only_if(self, condition: object) -> list["Opening"]:
        return [self] if condition else []


class Run:
    def __init__(
        self,
        party: Party,
        agreement: Agreement,
        openings: Sequence[Opening],
        salt: bytes,
        least: int,
    ) -> None:
        self.party, self.agreement = party, agreement
        #: Public, and new in each run.
        self.salt = salt
        #: The fewest people on whom a figure may rest.
        self.least = least
        #: The labels of what has been opened, in order.
        self.opened: list[str] = []
        #: How many people matched, where that is opened to this party, and each holder's keys.
        self.matched: tuple[int, dict[str, int]] | None = None
        self._openings = {opening.label: opening for opening in openings}
        self._passed: set[str] = set()

    @property
    def learns(self) -> bool:
        return self.party.index in self.agreement.learners

    @property
    def disclosed(self) -> bool:
        """Whether more than sizes and checks has been opened, so that the run counts."""
        return any(self._openings[label].kind != "check" for label in self.opened)

    def recipients(self, label: str) -> list[int]:
        everyone = list(range(len(self.party.names)))
        return everyone if self._openings[label].to == "everyone" else self.agreement.learners

    def audience(self, label: str) -> list[int]:
        """Note that a declared opening happens now, and return who may see it."""
        recipients = self.recipients(label)
        if label not in self.opened:
            self.opened.append(label)
        return recipients

    def subtracting(self, label: str) -> list[int]:
        """The places among the holders of those who see a figure, and can take their own part."""
        recipients = self.recipients(label) if self.least > 1 else []
        return [place for place, holder in enumerate(self.party.holders) if holder in recipients]

    def counts(self, own: Ints) -> Shared:
        """Every holder's own counts of people, along a new first axis."""
        bounds = 0, self.agreement.max_rows
        return stack(self.party.inputs(own, bounds=bounds, shape=np.shape(own)))

    def open(self, label: str, secret: Shared | Flags, only: int | None = None) -> Any:
        """The values at the opening's audience, or at ``only`` one of it. Elsewhere, None."""
        opening = self._openings[label]
        if opening.kind == "figure" and opening.after not in self._passed:
            raise RuntimeError(f"The figure '{label}' has not passed the disclosure rule.")
        audience = [party for party in self.audience(label) if only in (None, party)]
        return self.party.open(secret, audience)

    def open_shown(self, label: str, figures: Shared, shown: Flags) -> tuple[Array, Bools] | None:
        """The figures that the disclosure rule shows, zeros for the rest, and which are shown."""
        audience = self.audience(label)
        values = self.party.open(figures.kept(shown), audience)
        flags = self.party.open(shown, audience)
        return None if values is None else (values, np.broadcast_to(flags, values.shape))

    def require(self, label: str, people: Headcount, least: int) -> Bools:
        """Tell everyone which of these rest on enough people. The caller stops unless all do."""
        passed: Bools = self.open(label, enough(people, least))
        self._passed = self._passed | {label} if passed.all() else self._passed - {label}
        return passed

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
