"""Run a method on a network. Nothing of the names or their order reaches what comes out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, cast

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError, InputError
from reticent.core.findings import counted
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.graphs.degree.editing import equalize_degrees
from reticent.graphs.degree.plan import Edits
from reticent.graphs.edits import edit_at_random
from reticent.graphs.grouping import choose_groups, most_shown
from reticent.graphs.io.network import Groups, Network
from reticent.graphs.regrouping import Test, regroup
from reticent.graphs.utility import mean_clustering

Method = Literal["cluster", "degree", "random"]
COMMAND = "graph anonymize"

_TWO_RELEASES = "What two releases of one network show together"
_INVENTED = "An invented edge looks like a real one, and can be held against the people at its ends"
_STRUCTURE = "Whoever knows more, such as neighbours' degrees or an overlapping graph, finds people"


@dataclass(frozen=True)
class Treatment:
    method: Method
    k: int
    edits: str = "both"
    #: ``cluster``: the most of a block's pairs that its count may show.
    cap: Fraction = Fraction(1, 2)
    #: ``random``: the share of the edges to edit.
    change: Fraction = Fraction(1, 10)
    clustering: bool = False

    def manifest(self) -> Manifest:
        parameters: dict[str, dict[str, Any]] = {
            "cluster": {"k": self.k, "max_density": float(self.cap), "clustering": self.clustering},
            "degree": {"k": self.k, "edits": self.edits},
            "random": {"edits": self.edits, "change": float(self.change)},
        }
        return Manifest(COMMAND, self.method, self._guarantee(), parameters[self.method])

    @classmethod
    def of(cls, manifest: Manifest) -> "Treatment":
        try:
            given: Mapping[str, Any] = {**manifest.parameters, **manifest.guarantee.terms}
            found = cls(
                cast(Method, manifest.method),
                1 if manifest.method == "random" else int(given["k"]),
                str(given.get("edits", "both")),
                Fraction(str(given["max_density"] if manifest.method == "cluster" else 1)),
                Fraction(str(given.get("change", 0))),
                bool(given.get("clustering")),
            )
            found.manifest()
            if found.k < 1 or not 0 < found.cap <= 1 or not 0 <= found.change <= 1:
                raise ValueError
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError("The manifest's guarantee is damaged. Get it again.") from None
        return found

    def _guarantee(self) -> Guarantee:
        invents = [] if self.edits == "remove" else [_INVENTED]
        if self.method == "random":
            gaps = ["Most edges are true, and people can be found by their place among them"]
            statement = "None: edges were edited at random."
            return Guarantee("none", statement, "Anyone.", [*gaps, *invents, _TWO_RELEASES])
        if self.method == "degree":
            return Guarantee(
                "checked",
                f"Every degree in the release is shared by at least {self.k} nodes.",
                "Knows how many edges a person has, and nothing else of the network.",
                [_STRUCTURE, "Which edges are true: nearly all are", *invents, _TWO_RELEASES],
                {"k": self.k},
            )
        shown = f"No count is above {float(100 * self.cap):g}% of its block's pairs. "
        return Guarantee(
            "checked",
            f"Every group holds at least {self.k} people, and nothing tells its members apart. "
            f"{shown if self.cap < 1 else ''}No count includes an invented edge.",
            "Knows anything about the network's structure.",
            [
                "Which group a person is in, and so about how many edges they have, and to whom",
                "That an edge is absent: a block with no count has none",
                "A count at the cap may stand for more edges"
                if self.cap < 1
                else "A full block discloses all its edges",
                "Whoever knows some of a block's edges, or members' degrees, learns of the rest",
                *(["The mean clustering, which is given to two places"] if self.clustering else []),
                _TWO_RELEASES,
            ],
            {"k": self.k, "max_density": float(self.cap)},
        )


@dataclass(frozen=True)
class Protected:
    """For the steward alone, since it says who is who."""

    original: Network
    release: Network | Groups
    #: Each original node's number or group in the release; -1 where it was left with no edge.
    places: Ints


def protect(
    network: Network, treatment: Treatment, randomness: Randomness, test: Test | None = None
) -> Protected:
    if treatment.method != "random" and network.size < treatment.k:
        raise GuaranteeError(
            f"k = {treatment.k} cannot be met: the network has {counted(network.size, 'node')}. "
            f"The nearest setting that works is ``k {network.size}``."
        )
    # Searches break ties by number, so they get random numbers; and their results get new ones.
    hidden = randomness.permutation(network.size)
    shuffled = network.renumbered(hidden)
    release: Network | Groups
    if treatment.method == "cluster":
        group = choose_groups(shuffled, treatment.k, treatment.cap, randomness)[hidden]
        del shuffled
        if test:
            group = regroup(network, group, test, randomness.generator())
        places = randomness.permutation(int(group.max()) + 1).astype(np.int32)[group]
        release = _capped(Groups.of(network, places), treatment.cap)
        if treatment.clustering:
            release = replace(release, clustering=round(mean_clustering(network), 2))
    else:
        progress("Editing")
        edited = _edited(shuffled, treatment, randomness)
        numbers = np.full(network.size, -1)
        numbers[edited.degrees > 0] = randomness.permutation(int(np.count_nonzero(edited.degrees)))
        release, places = edited.renumbered(numbers), numbers[hidden]
    if not len(release.keys):
        lever = (
            "Raise ``max_density`` or ``k``"
            if treatment.method == "cluster"
            else "Change ``edits``"
        )
        raise GuaranteeError(f"No edge would be left to release. {lever}.")
    return Protected(network, release, places)


def _capped(groups: Groups, cap: Fraction) -> Groups:
    counts = np.minimum(groups.counts, most_shown(groups, cap))
    return Groups(groups.members, groups.keys[counts > 0], counts[counts > 0])


def _edited(network: Network, treatment: Treatment, randomness: Randomness) -> Network:
    if treatment.method == "degree":
        edits = cast(Edits, treatment.edits)
        return equalize_degrees(network, treatment.k, edits, randomness.generator())
    count = math.ceil(treatment.change * len(network))
    return edit_at_random(network, treatment.edits, count, randomness)
