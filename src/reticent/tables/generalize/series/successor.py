"""The next release of a table: keep the earlier groups, and withhold whom a comparison exposes.

Beside an earlier release, newcomers form groups of their own. One who joined an earlier group
would stand out as the difference between that group then and now.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import GuaranteeError
from reticent.core.findings import counted
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.table import group_codes
from reticent.privacy.cells import parse_cell
from reticent.privacy.models import KAnonymity
from reticent.privacy.schemes import build_hierarchy
from reticent.tables.generalize.cohorts import generalize_job
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.labels import Labelled
from reticent.tables.generalize.series.birthdays import after_birthdays
from reticent.tables.generalize.series.earlier import Earlier
from reticent.tables.generalize.series.intersection import Overlap, exposed, failing
from reticent.tables.generalize.treatment import Generalized, combine

#: After so many searches without the exposed rows, the groups that they leave short go too.
_SEARCHES = 3
_EVERYBODY = (
    "Compared with the earlier releases, this one would expose everybody in it. "
    "Release only the people who are new, in a file of their own."
)


def follow(
    job: Job,
    previous: Sequence[Earlier],
    remembered: Earlier | None,
    *,
    suppress: int,
    withhold: int,
    key: bytes | None,
    randomness: Randomness,
) -> tuple[Generalized, list[str]]:
    """The next release, and notes for the summary.

    The recipe's ``remembered`` groups are kept only where there is no ``previous`` release.
    """
    progress("Comparing with earlier releases")
    # An earlier cell may cover a new category, which must stop the run all the same.
    for name, scheme in job.treatment.schemes.items():
        if scheme["kind"] == "listed":
            build_hierarchy(scheme, job.table[name])
    overlaps = [Overlap(job, earlier, key) for earlier in previous]
    if overlaps:
        kept = after_birthdays(overlaps[-1])
    else:
        assert remembered is not None
        kept = Overlap(job, remembered, key)
    check = partial(exposed, job, previous=overlaps, kept=kept)
    withheld = np.zeros(len(job.table), bool)
    newcomer = kept.homes < 0 if previous else withheld.copy()
    for attempt in range(len(job.table)):
        if attempt < _SEARCHES:
            too_few = _broken(job, np.where(newcomer & ~withheld, 0, -1))
            # Those whom an earlier release suppressed look new, and may be suppressed again.
            again = int(too_few.sum()) if too_few.sum() <= suppress else 0
            if not again:
                withheld |= too_few
            usable, spare = ~withheld & ~too_few, suppress - again
            result, reissued = _generalize(
                job, kept, usable, newcomer if previous else None, spare, randomness
            )
        unsafe = check(result)
        if attempt < _SEARCHES and not job.treatment.target:
            for pool in (newcomer, ~newcomer):
                regrouped = pool.copy()
                regrouped[result.rows[:reissued]] = False
                result, unsafe = _widened(job, result, regrouped, unsafe, check, randomness)
        if not unsafe.any():
            break
        withheld[result.rows[unsafe]] = True
        if unsafe.all():
            raise GuaranteeError(_EVERYBODY)
        result = result.take(~unsafe)
    if (lost := int(withheld.sum())) > withhold:
        raise GuaranteeError(
            f"Together with the earlier releases, this one would break the guarantee for "
            f"{counted(lost, 'row')}, so nothing was released. To leave those out, pass "
            f"``withhold {lost}``."
        )
    return result, list(_notes(job, len(previous), reissued, lost))


def _widened(
    job: Job,
    result: Generalized,
    regrouped: Bools,
    unsafe: Bools,
    check: Callable[[Generalized], Bools],
    randomness: Randomness,
) -> tuple[Generalized, Bools]:
    """Put the ``regrouped`` rows that are exposed in ever larger groups, which hold more values."""
    everyone, size = np.arange(len(job.table)), job.terms.k
    batch = np.zeros(len(everyone), bool)
    while True:
        group, _ = group_codes([c.codes for c in result.columns.values()], len(result.rows))
        exposing = np.isin(group, group[unsafe]) & regrouped[result.rows]
        batch[result.rows[exposing]] = True
        if not exposing.any() or size >= batch.sum():
            return result, unsafe
        size, rows = min(2 * size, int(batch.sum())), np.flatnonzero(batch)
        stricter = replace(job.treatment, models=[*job.treatment.models, KAnonymity(size)])
        try:
            wider = generalize_job(replace(job, treatment=stricter), 0, randomness, rows)
        except GuaranteeError:
            return result, unsafe
        parts = [(everyone, result.take(~batch[result.rows])), (everyone, wider)]
        result = combine(parts, job.having("quasi"))
        unsafe = check(result)


def _notes(job: Job, releases: int, reissued: int, lost: int) -> Iterator[str]:
    if reissued:
        yield f"{counted(reissued, 'row')} kept the groups of the earlier release."
    if not releases:
        yield "Pass each earlier release with ``previous`` to check the two together."
        return
    if job.treatment.method in ("global", "mondrian") and reissued:
        yield "Those groups may have grown, and new ones are made apart, so cells may overlap."
    yield (
        f"Checked beside {counted(releases, 'earlier release')}, for which "
        f"{counted(lost, 'row was', 'rows were')} withheld. The check covers an attacker who knows "
        "a person's quasi-identifiers then and now, and whether they are new. It cannot cover one "
        "who knows who has left, since a row that is gone shows its values by its absence."
    )


def _generalize(
    job: Job,
    latest: Overlap,
    usable: Bools,
    newcomer: Bools | None,
    suppress: int,
    randomness: Randomness,
) -> tuple[Generalized, int]:
    """The result, and how many of its first rows are in earlier groups.

    ``newcomer`` is given where the recipients hold an earlier release.
    """
    if newcomer is None:
        if job.treatment.target and (same := _same_cells(job, latest, usable, suppress)):
            return same, len(same.rows)
        if job.treatment.method in ("global", "mondrian", "decompose"):
            return generalize_job(job, suppress, randomness, np.flatnonzero(usable)), 0
        newcomer = np.zeros(len(usable), bool)
    group = np.where(usable, latest.homes, -1)
    group[_broken(job, group)] = -1
    # Those left over must pass as one group, or the widest earlier groups join them.
    stayed, widest, taken = usable & ~newcomer, np.argsort(-latest.widths), 1
    while (group >= 0).any() and _broken(job, np.where(stayed & (group < 0), 0, -1)).any():
        group[np.isin(group, widest[:taken])] = -1
        taken *= 2
    old = np.flatnonzero(group >= 0)
    parts = [(old, _reissued(latest, group[old]))] if len(old) else []
    pools = [np.flatnonzero(pool) for pool in (stayed & (group < 0), usable & newcomer)]
    if _broken(job, np.where(stayed & (group < 0), 0, -1)).any():
        pools = [np.flatnonzero(usable)]
    for rows in filter(len, pools):
        fresh = generalize_job(job, min(suppress, len(rows) - 1), randomness, rows)
        parts.append((np.arange(len(usable)), fresh))
        suppress -= len(rows) - len(fresh.rows)
    if not parts:
        raise GuaranteeError(_EVERYBODY)
    result = combine(parts, job.having("quasi"))
    if len(parts) > 1 and job.treatment.target:
        result = replace(result, facts={"target": job.treatment.target})
    return result, len(old)


def _same_cells(job: Job, latest: Overlap, usable: Bools, suppress: int) -> Generalized | None:
    """Cells that were cut for a target never overlap, so they serve new rows while they pass."""
    if job.source.stack:
        return None
    fits = latest.fits
    home = np.where(np.diff(fits.indptr) > 0, np.append(fits.indices, -1)[fits.indptr[:-1]], -1)
    group = np.where(usable, home[latest.place], -1)
    rows = np.flatnonzero((group >= 0) & ~_broken(job, group))
    if not len(rows) or usable.sum() - len(rows) > suppress:
        return None
    if failing(job, rows, [group[rows]]).any():
        return None
    return replace(_reissued(latest, group[rows]), rows=rows)


def _broken(job: Job, group: Ints) -> Bools:
    """The rows of groups that fail, or that hold only some of a linked person's rows."""
    broken, rows = np.zeros(len(group), bool), np.flatnonzero(group >= 0)
    if job.treatment.linked and job.people:
        owner = job.people.of_row
        _, pairs = group_codes([owner, group + 1], len(group))
        broken = (np.bincount(owner[pairs])[owner] > 1) & (group >= 0)
        rows = rows[~broken[rows]]
    if len(rows):
        broken[rows] = failing(job, rows, [group[rows]], own_distribution=False)
    return broken


def _reissued(overlap: Overlap, group: Ints) -> Generalized:
    columns = {}
    for column, cells in enumerate(overlap.cells.columns):
        codes, meanings = cells.codes[group], {}
        earlier = overlap.earlier.labels.get(cells.name, {})
        for code in np.unique(codes).tolist():
            text = cells.values[code]
            if (cell := parse_cell(text, earlier)).others and cell.kind == "set":
                # What was too rare to name then may be named by another cell now.
                under = overlap.covers[column].values_under(code)
                meanings[text] = {"values": [overlap.raw.columns[column].values[n] for n in under]}
            elif text in earlier:
                meanings[text] = earlier[text]
        columns[cells.name] = Labelled(cells.values, codes, overlap.losses[column], meanings)
    target = overlap.job.treatment.target
    return Generalized(np.arange(len(group)), columns, {"target": target} if target else {})
