"""Agree on names that the agreement does not list: categories, items, and who has which column."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from reticent.core.errors import UsageError
from reticent.joint.engine.secret import stack
from reticent.joint.engine.shared import Flags
from reticent.joint.tasks import texts
from reticent.joint.tasks.disclosure import Headcount
from reticent.joint.tasks.run import Opening, Run

HOLDERS = Opening("holders", "which party has each of the named columns", "everyone", "check")


def union_openings(things: str, which: str) -> list[Opening]:
    return [
        Opening("variety", f"how many distinct {things} each party has", "everyone", "check"),
        texts.LENGTH,
        Opening("names", f"the {things} {which}, but not who has them", "everyone", "answer"),
    ]


def common_names(
    run: Run, counts: Mapping[str, int], named: Callable[[Headcount], Flags]
) -> list[str]:
    """The private union of the names that, by their counts at all parties, may be ``named``."""
    from reticent.joint.sets.matching import Attached, Bins

    party, entries = run.party, texts.encoded(list(counts))
    hashes = b"".join(hashlib.blake2s(entry, digest_size=16).digest() for entry in entries)
    digests = np.frombuffer(hashes, np.uint64).reshape(-1, 2).copy()
    own, bounds = np.array(list(counts.values()), np.int64), (0, run.agreement.max_rows)
    sizes, width = run.sizes("variety", len(entries)), texts.agree_width(run, entries)
    parts = []
    # A name is offered by the first holder that has it, with the counts of the later ones.
    for turn, holder in enumerate(sizes):
        bins, leads = Bins(party, holder, digests, sizes[holder], run.salt), holder == party.index
        led = party.input(leads and bins.spread(own), holder, bounds=bounds, shape=(bins.count,))
        vetoes, held = [], [led * 0] * turn + [led]
        for place, other in enumerate(sizes):
            if place != turn:
                attached = Attached(bounds=bounds, numbers=own) if place > turn else Attached()
                answer = bins.lookup(other, sizes[other], attached)
                if answer.number is None:
                    vetoes.append(bins.in_all([answer]))
                else:
                    held.append(answer.number.kept(bins.in_all([answer])))
        binned = [entries[key] if key >= 0 else b"" for key in bins.occupants.tolist()]
        rows = texts.share_texts(run, binned, holder, bins.count, width)
        shown = named(Headcount.of_holders(stack(held), run.subtracting("names")))
        parts.append(rows.kept(~stack([*vetoes, ~shown]).any(0)[:, None]))
    return sorted(texts.open_shuffled(run, "names", parts))


def find_holders(run: Run, names: Sequence[str], own: Collection[str]) -> dict[str, str]:
    """The one party that has each of these columns."""
    party, found = run.party, {name: list[str]() for name in names}
    run.audience(HOLDERS.label)
    for holder in party.holders:
        held = [name for name in names if name in own]
        for name in party.announce(held, holder, lambda told: set(told) <= set(names)):
            found[name].append(party.names[holder])
    if lacking := [name for name, holders in found.items() if not holders]:
        raise UsageError(f"No party has {', '.join(lacking)}. See ``alias``.")
    for name, holders in found.items():
        if len(holders) > 1:
            raise UsageError(f"{' and '.join(holders)} each have {name}. Keep it at one party.")
    return {name: holders[0] for name, holders in found.items()}
