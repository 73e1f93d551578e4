"""Attacks on a masked table whose rows are still in the original's order, which scores them."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.findings import Attack
from reticent.io.table import Table, group_codes
from reticent.mining.reading import read_classes, read_evidence
from reticent.mining.rows import tree_shares
from reticent.privacy.linkage import link_nearest, sample_rows, standardized
from reticent.privacy.utility import class_chances
from reticent.tables.masks.guided import guide
from reticent.tables.masks.inference import JUDGED_ROWS, balanced_accuracy, confidential_classes
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import comparable, points

#: Half the width of the interval that counts as disclosed, in standard deviations.
INTERVAL = 0.05
WINDOW_TARGETS = 500


def linkage(job: Job, masked: Table, names: Sequence[str], name: str) -> Attack:
    known, seen = ([table[name] for name in names] for table in (job.table, masked))
    found = link_nearest(points(known), points(seen, known), job.randomness.generator())
    knows = f"Everyone's true {', '.join(names)}"
    return Attack(name, knows, "rows linked to their person", found.success, found.baseline)


def interval_disclosure(job: Job, masked: Table) -> Attack:
    success, baseline = _close_cells(job, masked, INTERVAL)
    measure = f"masked cells within {INTERVAL:g} SD of the truth, or equal"
    return Attack("Interval disclosure", "Whose each row is", measure, success, baseline)


def undoing(job: Job, undone: Table, knows: str) -> Attack:
    return Attack("Undoing", knows, "masked cells restored exactly", *_close_cells(job, undone, 0))


def _close_cells(job: Job, masked: Table, deviations: float) -> tuple[float, float]:
    """The share of true values that their own row's cell is close to, and another row's."""
    own = other = cells = 0
    others = job.randomness.generator().permutation(len(masked))
    for column in job.columns:
        true, seen = comparable(column, column), comparable(masked[column.name], column)
        reach = 0 if column.kind == "text" else max(deviations, 1e-9) * np.nanstd(true)
        own += int(np.count_nonzero(np.abs(seen - true) <= reach))
        other += int(np.count_nonzero(np.abs(seen[others] - true) <= reach))
        cells += int(np.count_nonzero(~np.isnan(true)))
    return own / cells, other / cells


def rank_windows(job: Job, masked: Table) -> Attack:
    """Only rows within the window of a person's rank in every column can be theirs."""
    rng = job.randomness.generator()
    targets = sample_rows(len(masked), WINDOW_TARGETS, rng)
    seen = np.array([_blanks_last(comparable(masked[c.name], c)) for c in job.columns])
    bounds = np.array([_window(comparable(c, c), targets, job.options["p"]) for c in job.columns])
    seen, credit = seen[:, np.argsort(seen[0])], []
    for low, high in bounds.transpose(2, 1, 0):
        start, stop = np.searchsorted(seen[0], low[0]), np.searchsorted(seen[0], high[0], "right")
        rows = np.arange(start, stop)
        for values, least, most in zip(seen[1:], low[1:], high[1:], strict=True):
            held = values[rows]
            rows = rows[(least <= held) & (held <= most)]
        credit.append(1 / len(rows))
    knows = f"``p``, and a person's true {', '.join(job.masked)}"
    measure = "rows linked to their person"
    return Attack("Rank windows", knows, measure, float(np.mean(credit)), 1 / len(masked))


def _blanks_last(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.inf, values)


def _window(values: Floats, targets: Ints, share: float) -> Floats:
    """The least and greatest values that each target's may have become."""
    ranked, own = np.sort(values[~np.isnan(values)]), values[targets]
    window = int(share * len(ranked))
    ends = np.searchsorted(ranked, own) - window, np.searchsorted(ranked, own, "right") - 1 + window
    return np.where(np.isnan(own), np.inf, ranked.take(ends, mode="clip"))


def copied_rows(job: Job, masked: Table) -> Attack:
    """Synthetic rows may repeat real ones, above all where counts are small."""
    rng, rows, codes = job.randomness.generator(), len(masked), []
    for name in masked.names:
        column = job.table[name]
        true, seen = comparable(column, column), comparable(masked[name], column)
        by_chance = rng.permutation(seen) if name in job.masked else seen
        codes.append(np.unique(np.concatenate([true, seen, by_chance]), return_inverse=True)[1])
    real, seen_rows, chance_rows = group_codes(codes, 3 * rows)[0].reshape(3, rows)
    unique = real[np.bincount(real)[real] == 1]
    found = (np.isin(unique, side).sum() / max(len(unique), 1) for side in (seen_rows, chance_rows))
    measure = "unique rows that are in the release unchanged"
    return Attack("Copied rows", "Nothing", measure, *map(float, found))


def singled_out(job: Job, masked: Table) -> Attack:
    alone = np.count_nonzero(masked.count(job.masked).rows == 1) / len(masked)
    knows = f"A person's true {', '.join(job.masked)}"
    return Attack("Singling out", knows, "rows alone in their bands", float(alone), 0)


def induced_tree(job: Job, masked: Table) -> Attack:
    """A tree learned from the release tells a person's class as well as the original's did."""
    tree = guide(job, masked)
    evidence = [read_evidence(a, job.table[a.name]) for a in tree.attributes]
    guesses = tree_shares(tree, evidence, len(masked)).argmax(axis=1)
    labels = read_classes(job.columns[0])[1]
    success, baseline = np.mean(guesses == labels), np.bincount(labels).max() / len(labels)
    knows = f"A person's {', '.join(job.kept)}"
    return Attack("Induced tree", knows, "classes inferred", float(success), float(baseline))


def another_classifier(job: Job, masked: Table) -> Attack | None:
    """A random forest, which the downgrading never faced."""
    if "target" not in job.options:
        return None
    rng = job.randomness.generator()
    classes = confidential_classes(job.table[job.options["target"]])
    rows = rng.permutation(np.flatnonzero(classes >= 0))[:JUDGED_ROWS]
    features = np.column_stack([comparable(masked[n], job.table[n])[rows] for n in masked.names])
    features = np.where(np.isnan(features), np.nan, standardized(features))
    classes = classes[rows]
    known, chances = class_chances(features[::2], classes[::2], features[1::2], rng)
    guesses = known[(chances / np.bincount(classes[::2])[known]).argmax(axis=1)]
    knows = f"The true {job.options['target']} of half of the rows"
    success, chance = balanced_accuracy(guesses, classes[1::2]), 1 / len(np.unique(classes))
    return Attack("Random forest", knows, "each class inferred, on average", success, chance)
