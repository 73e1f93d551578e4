"""Downgrading: blank what a classifier relies on, retrain it, and go on until it fails."""

from collections.abc import Callable, Sequence

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.entropy import entropy
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import percent
from reticent.core.progress import progress
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.cells import ANY
from reticent.privacy.models import KAnonymity
from reticent.tables.generalize.methods import generalize
from reticent.tables.generalize.treatment import Treatment, with_people
from reticent.tables.masks.inference import Judge, class_shares, confidential_classes, predictor
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import blanked, is_blank

#: Rounds of blanking cells, for each column, after which whole columns go instead.
ROUNDS = 25
#: The share of a column's telling cells that goes when only a combination of columns tells.
STEP = 0.25


def downgrade(job: Job) -> list[Column]:
    blank = _hide_class(job) if "target" in job.options else _hide_person(job)
    if blank.all():
        raise GuaranteeError(
            "Nothing would be left of the masked columns. Try ``blank`` cells, a lower ``k`` or a "
            "wider ``margin``."
        )
    return [blanked(column, rows) for column, rows in zip(job.columns, blank, strict=True)]


def _hide_class(job: Job) -> Bools:
    """Which cells to blank, a column to a row, so that the target is no longer inferred."""
    if job.options["target"] in (*job.masked, *job.kept):
        raise UsageError("downgrade hides ``target``, so leave it out of ``columns`` and ``keep``.")
    classes = confidential_classes(job.table[job.options["target"]])
    cells = np.array([predictor(column) for column in job.columns])
    judge = Judge(classes, [predictor(c) for c in job.kept_columns], job.randomness.generator())
    most = judge.chance + job.options["margin"]
    if job.kept and (score := judge.score([])) > most:
        raise GuaranteeError(
            f"The kept columns alone tell ``target`` {percent(score)} of the time, where a guess "
            f"gets {percent(judge.chance)}. Move some to ``columns``, or widen ``margin``."
        )
    telling = [_information(class_shares(column, classes)) for column in cells]
    whole = _drop_columns(cells, telling, lambda left: not judge.beats(most, left))
    if job.options["blank"] == "columns":
        return whole
    left, limit = cells.copy(), np.count_nonzero(cells[whole])
    for _ in range(ROUNDS * len(cells)):
        blanks = np.count_nonzero(cells) - np.count_nonzero(left)
        if blanks >= limit:
            break
        if not judge.beats(most, left):
            return np.asarray(left == 0)
        progress("Downgrading", blanks / limit)
        _blank_some(left, classes, judge, job)
    return whole


def _drop_columns(cells: Ints, telling: Sequence[float], safe: Callable[[Ints], bool]) -> Bools:
    """Blank whole columns, the most informative first, until the rest is safe."""
    blank = np.zeros(cells.shape, bool)
    for place in np.argsort(telling)[::-1]:
        if safe(cells * ~blank):
            break
        blank[place] = True
    return blank


def _information(shares: Floats) -> float:
    """The mutual information between a column and equally likely classes."""
    ratio = np.divide(shares, shares.mean(axis=0), out=np.ones_like(shares), where=shares > 0)
    return float((shares * np.log(ratio)).sum() / len(shares))


def _blank_some(cells: Ints, classes: Ints, judge: Judge, job: Job) -> None:
    """Thin out the values that are commoner in a row's class than in the others.

    Blanking all of them would make the blank itself tell the class. Only the excess goes, so that
    every class tends to the same mix of values and of blanks.
    """
    draws = job.randomness.uniform(len(classes))
    if judge.combination is not None:
        place, rows = judge.combination
        cells[place, rows & (draws < STEP)] = 0
        return
    shares = [class_shares(column, classes)[:, 1:] for column in cells]
    excess = [(table - table.mean(axis=0)).clip(0) for table in shares]
    worth = [_information(s) / (e.sum() + 1e-2) for s, e in zip(shares, excess, strict=True)]
    place = int(np.argmax(worth))
    chances = np.pad(excess[place] / shares[place].clip(1e-300), ((0, 1), (1, 0)))
    cells[place, draws < chances[classes, cells[place]]] = 0


def _hide_person(job: Job) -> Bools:
    """The best classifier of people is a look-up, which fails where k of them look alike."""
    k, people = job.group_size, job.person_of_row
    job.require_people(job.options["k"])
    cells = np.array([np.where(is_blank(c), 0, c.codes + 1) for c in job.columns])
    telling = [entropy(np.bincount(column)) for column in cells]
    if job.options["blank"] == "columns":
        return _drop_columns(cells, telling, lambda left: bool(_crowded(left, people, k).all()))
    # Numbers stand for the values, so that none of them can be taken for a blanked cell.
    table = Table(
        [Column.from_numbers(str(n), codes.astype(float)).coded for n, codes in enumerate(cells)]
    )
    schemes = {c.name: {"kind": "listed", "rows": [[v] for v in c.values]} for c in table.columns}
    table = with_people(table, people) if job.people else table
    found = generalize(table, Treatment("suppress", schemes, [KAnonymity(k)]), 0, job.randomness)
    return np.array([(np.array(c.cells) == ANY)[c.codes] for c in found.columns.values()])


def _crowded(cells: Ints, people: Ints, k: int) -> Bools:
    """Which rows look like those of at least k people."""
    groups, _ = group_codes(list(cells), len(people))
    _, once = group_codes([groups, people], len(people))
    return np.asarray(np.bincount(groups[once])[groups] >= k)
