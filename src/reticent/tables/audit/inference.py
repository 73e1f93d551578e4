"""Attacks that infer a sensitive value, each reasoning further than the one before."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Array, Floats
from reticent.core.findings import percent
from reticent.io.table import Column, Table, group_codes
from reticent.privacy import utility
from reticent.privacy.linkage import sample_rows, standardized
from reticent.privacy.models import ShareCap
from reticent.tables.audit.case import Case
from reticent.tables.audit.lineup import Lineup, cross_count
from reticent.tables.audit.record import Record
from reticent.tables.audit.rehearsal import FEWEST, rehearse
from reticent.tables.verify import group_table

#: An attacker this sure acts on a guess.
SURE = 0.9
#: A gain in the share of people guessed that the verdict mentions.
NOTABLE = 0.05
_GUESSES, _TARGETS = 3, 60_000


def homogeneity(case: Case, name: str, record: Record) -> None:
    """Where a whole group shares a value, finding a person's group is enough."""
    share = case.spread.sensitive[name].certain / case.spread.people.sum()
    values = Table([Column(name, case.release[name].dictionary, None)])
    constant = group_table(values, [], [name]).distinct_l(name, case.band(name))[0] == 1
    baseline = share if constant else 0
    words = f"Homogeneous group: {name}", "a person's group", "people whose value is certain"
    record.attack("homogeneity", words, share, baseline, public=True, column=name)
    if share > baseline:
        text = f"For {percent(share)} of people, their group alone gives away their {name}."
        record.alarm(text, "warning" if _accepts_homogeneity(case, name) else "bad", public=True)
    if lopsided := case.spread.sensitive[name].lopsided:
        record.alarm(
            f"For {percent(lopsided / case.spread.people.sum())} of people, their {name} is over "
            f"{100 * ShareCap(name).margin:g} points likelier in their group than in the table. "
            "Anonymizing without ``t 1`` prevents that.",
            "warning",
            public=True,
        )


def _accepts_homogeneity(case: Case, name: str) -> bool:
    """The steward has set l to 1, or has set the bar without calling any column sensitive."""
    if case.sensitive_guessed:
        return bool(case.models)
    return any((m.protected, m.least_values) == (name, 1) for m in case.models)


@dataclass(frozen=True)
class _Marker:
    """Marks beliefs about a column. The truth counts each profile's people by class."""

    name: str
    truth: Floats
    record: Record

    def mark(self, key: str, title: str, knows: str, belief: Floats) -> tuple[float, float]:
        """The share of people guessed, and of those with an uncommon value guessed surely."""
        guess, profiles, totals = belief.argmax(axis=1), np.arange(len(belief)), self.truth.sum(0)
        right, people = self.truth[profiles, guess], totals.sum()
        sure = (belief[profiles, guess] >= SURE) & (guess != totals.argmax())
        success = float(right.sum() / people)
        exposed = float(right[sure].sum() / max(people - totals.max(), 1))
        words = f"{title}: {self.name}", knows, "people whose value is guessed"
        baseline = totals.max() / people
        self.record.attack(key, words, success, baseline, column=self.name, exposed=exposed)
        return success, exposed


def infer(lineup: Lineup, name: str, record: Record) -> None:
    """Guess a value from the group, by a model, across groups, and from the algorithm."""
    case = lineup.case
    true, released = utility.classes(lineup.known[name], case.release[name], case.labels.get(name))
    count, prior = int(true.max()) + 1, np.bincount(true) / len(true)
    marker = _Marker(name, lineup.tally(true, count), record)
    seats = cross_count(lineup.groups.of_row, released, (len(lineup.groups), count))
    one = "a person's quasi-identifiers"
    everyone = "everyone's quasi-identifiers" if lineup.census else one

    by_group = _shares(lineup.matrix(lineup.likely) @ _shares(seats) + 1e-6 * prior)
    plain = [marker.mark("group", "Group's commonest value", everyone, by_group)]
    if len(lineup) < FEWEST or count == 1:
        return
    model = _model(lineup, released, count)
    plain.append(marker.mark("model", "Trained model", one, model))
    if not lineup.census or lineup.groups.rows.max() == 1:
        return
    across = _across_groups(lineup, model, seats)
    belief = _minimality(lineup, [across, by_group, model, prior[None]], marker.truth)
    knows = f"{everyone}, the algorithm, and similar data to rehearse on"
    reasoned = [
        marker.mark("de Finetti", "Across groups (de Finetti)", everyone, across),
        marker.mark("minimality", "From the algorithm (minimality)", knows, belief),
    ]
    _report_gain(name, np.max(plain, axis=0), np.max(reasoned, axis=0), record)


def _report_gain(name: str, plain: Floats, reasoned: Floats, record: Record) -> None:
    """Set the reasoning attacks beside what the release was meant to tell."""
    text = (
        f"Reasoning across groups and from the algorithm guesses {name} for "
        f"{percent(reasoned[0])} of people, against {percent(plain[0])} from the groups or a model."
    )
    if reasoned[1] > plain[1] + 0.01:
        text += (
            f" Of those without its commonest value, it is {percent(SURE)} sure of "
            f"{percent(reasoned[1])}, against {percent(plain[1])}."
        )
    if (reasoned - plain).max() > NOTABLE:
        record.alarm(f"{text} This takes knowing everyone's quasi-identifiers; ``t`` limits it.")
    else:
        record.remark(text)


def _shares(counts: Floats) -> Floats:
    shares: Floats = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    return shares


def _model(lineup: Lineup, released: Array, count: int) -> Floats:
    from reticent.privacy.comparison import CATEGORIES
    from reticent.privacy.features import Features

    case = lineup.case
    features = Features(lineup.names, case.labels, CATEGORIES).fit(case.release)
    rows = sample_rows(len(released), utility.MODEL_ROWS, case.rng)
    taught, asked = features.encode(case.release, rows), features.encode(lineup.known, lineup.row)
    known, chances = utility.class_chances(taught, released[rows], asked, case.rng)
    belief = np.zeros((len(lineup), count))
    belief[:, known] = chances
    return belief


def _across_groups(lineup: Lineup, model: Floats, seats: Floats) -> Floats:
    """Hand each group's values to its members, as the patterns of the other groups suggest."""
    fits, model = lineup.matrix(lineup.likely), model + 0.02 / model.shape[1]
    absent = np.maximum(1 - fits.sum(axis=1), 1e-9)[:, None]
    pull = np.ones_like(seats)
    for _ in range(20):
        push = model * (lineup.weight / (model * (fits @ pull + absent)).sum(axis=1))[:, None]
        pull = np.minimum(seats / np.maximum(fits.T @ push, 1e-12), 1e12)
    return _shares(model * (fits @ pull + absent))


def _minimality(lineup: Lineup, beliefs: Sequence[Floats], truth: Floats) -> Floats:
    """An algorithm generalizes no more than it must, so an odd member is there for their value."""
    guesses = np.argsort(-beliefs[0], axis=1)[:, :_GUESSES]
    profiles = np.arange(len(lineup))[:, None]
    clues = [np.broadcast_to(belief, truth.shape)[profiles, guesses] for belief in beliefs]
    oddness = [clue[:, None] for clue in _oddness(lineup)]
    # Being odd counts against the group's common values and for its rare ones.
    rarity = clues[1].mean(axis=1, keepdims=True) - clues[1]
    clues += [*oddness, oddness[0] * rarity]
    clues += [(beliefs[1] > 0.01).sum(axis=1)[:, None]]
    right = _shares(truth)[profiles, guesses]
    belief = np.zeros_like(truth)
    belief[profiles, guesses] = rehearse(clues, right, lineup.home, lineup.case.rng)
    return belief


def _oddness(lineup: Lineup) -> list[Array]:
    """For each profile: how it differs from its group, and where else it would have fitted."""
    pairs = np.flatnonzero(lineup.likely)
    profile, group, chance = lineup.profile[pairs], lineup.group[pairs], lineup.chance[pairs]
    mass = chance * lineup.weight[profile]
    size = np.bincount(group, mass)[group]

    def group_mean(figures: Floats) -> Floats:
        return np.bincount(group, mass * figures)[group] / size

    apart, alone, distance, blurred = np.zeros((4, len(pairs)))
    for name, cover, cells, values in zip(
        lineup.names, lineup.covers, lineup.cells, lineup.values, strict=True
    ):
        alike, _ = group_codes([group, values[profile]], len(pairs))
        share = np.bincount(alike, mass)[alike] / size
        agreement = group_mean(share)
        apart += agreement - share
        alone += (share < 0.35) & (agreement > 0.55)
        blurred += ~cover.exact[cells[group]]
        if lineup.known[name].kind != "text":
            numbers = standardized(lineup.known[name].value_numbers[values][:, None])[profile, 0]
            distance += np.abs(numbers - group_mean(numbers))
    of_pair: list[Array] = [
        apart,
        alone,
        alone - group_mean(alone),
        distance - group_mean(distance),
        blurred,
    ]
    of_pair += [size, lineup.weight[profile] / size, lineup.density[group]]
    clues: list[Array] = [np.bincount(profile, chance * clue, len(lineup)) for clue in of_pair]
    gain = lineup.density[lineup.group] - lineup.density[lineup.home[lineup.profile]]
    elsewhere = np.where(lineup.group == lineup.home[lineup.profile], -20, gain)
    return [*clues, lineup.best(elsewhere, -20), lineup.best(lineup.chance), lineup.weight]


def intersect(lineups: Sequence[Lineup], name: str, record: Record) -> None:
    """A person's value is among their group's in every release, so few may be left."""
    known = lineups[0].known
    raw = known[name] if name in known.names else lineups[0].case.release[name]
    rows = np.flatnonzero(np.all([lineup.of_row >= 0 for lineup in lineups], axis=0))
    rows = rows[sample_rows(len(rows), _TARGETS, lineups[0].case.rng)]
    possible = []
    for lineup in lineups:
        case = lineup.case
        true, released = utility.classes(raw, case.release[name], case.labels.get(name))
        seats = cross_count(lineup.groups.of_row, released, (len(lineup.groups), true.max() + 1))
        plausible = lineup.chance >= (1 - SURE) * lineup.best(lineup.chance)[lineup.profile]
        likely = lineup.matrix(lineup.chance * plausible)[lineup.of_row[rows]] @ seats > 0
        # A release that lacks a person rules nothing out.
        possible.append(likely | ~likely.any(axis=1, keepdims=True))

    def disclosed(left: Array) -> float:
        right = left.argmax(axis=1) == true[rows] if name in known.names else True
        return float(((left.sum(axis=1) == 1) & right).sum() / max(len(rows), 1))

    together, alone = disclosed(np.all(possible, axis=0)), max(map(disclosed, possible))
    knows = "quasi-identifiers and the other releases; the baseline is the best of them alone"
    words = f"Intersection: {name}", knows, "people left with one value"
    record.attack("intersection", words, together, alone, column=name)
    if together > alone:
        text = f"Together, the releases give away the {name} of {percent(together)} of people."
        record.alarm(text, "bad")
