"""Whom two releases expose together, to someone who knows that a person is in both."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import InputError
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.cover import Cover, Matcher
from reticent.privacy.models import Model
from reticent.privacy.people import identity
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.series.earlier import Earlier
from reticent.tables.generalize.series.matching import matched_groups
from reticent.tables.generalize.treatment import Generalized, person_column
from reticent.tables.identifiers import pseudonyms
from reticent.tables.verify import Groups, group_table

_GROUP = "\0group"


class Overlap:
    """A release beside the table that is to be released now."""

    def __init__(self, job: Job, earlier: Earlier, key: bytes | None = None) -> None:
        self.job, self.earlier, self.key = job, earlier, key
        quasi = job.having("quasi")
        if lacking := [n for n in job.having("quasi", "sensitive") if n not in earlier.table.names]:
            raise InputError(
                f"An earlier release has no column {lacking[0]}, so the two cannot be compared. "
                "Pass releases with the recipe's columns."
            )
        groups, raw = earlier.table.count(quasi), job.table.count(quasi)
        #: The release's groups, and the group of each of its rows.
        self.cells, self.group_of_row = groups.distinct, groups.of_row
        #: Each of the table's rows, as one of its distinct combinations.
        self.place, self.raw = raw.of_row, raw.distinct
        self.covers = [
            Cover.of(self.cells[name], self.raw[name], earlier.labels.get(name)) for name in quasi
        ]

    @cached_property
    def losses(self) -> list[Floats]:
        """For each column, each cell's loss among today's values."""
        return [np.maximum(c.width - 1, 0) / max(len(c.place) - 1, 1) for c in self.covers]

    @property
    def widths(self) -> Floats:
        pairs = zip(self.losses, self.cells.columns, strict=True)
        return np.asarray(np.sum([losses[cells.codes] for losses, cells in pairs], axis=0))

    @cached_property
    def fits(self) -> sparse.csr_array:
        """Which groups cover each combination."""
        matcher = Matcher(self.covers, [column.codes for column in self.cells.columns])
        pairs = matcher.match([column.codes for column in self.raw.columns])
        shape = len(self.raw), len(self.cells)
        return sparse.csr_array((np.ones(len(pairs[0]), np.int64), pairs), shape=shape)

    @cached_property
    def _secrets(self) -> tuple[Groups, Ints, Ints]:
        """The table's combinations of sensitive values, and each row's here and in the release.

        Those that only the release holds all get one number after the others.
        """
        names = self.job.having("sensitive")
        ours = group_table(self.job.table, [], names)
        size = len(ours.counts.rows)
        codes = [_codes_in(ours.table[n], self.earlier.table[n]) + 1 for n in names]
        both = [np.append(ours.table[n].codes + 1, c) for n, c in zip(names, codes, strict=True)]
        number, first = group_codes(both, size + len(self.earlier.table))
        return ours, ours.counts.of_row, np.minimum(first, size)[number[size:]]

    @property
    def secret(self) -> Ints:
        return self._secrets[1]

    @cached_property
    def held(self) -> sparse.csr_array:
        """How many rows of each group hold each combination of sensitive values."""
        ours, _, theirs = self._secrets
        shape = len(self.cells), len(ours.counts.rows) + 1
        held = sparse.csr_array((np.ones_like(theirs), (self.group_of_row, theirs)), shape=shape)
        held.sum_duplicates()
        return held

    @cached_property
    def candidates(self) -> sparse.csr_array:
        """For each combination, the release's rows that could be its own, by sensitive values."""
        return self.fits @ self.held

    def classes(self, model: Model) -> sparse.csr_array:
        """Which value, as the model counts them, each combination of sensitive values has."""
        classes = self._secrets[0].classes(model.columns[0], model.band_width)
        known = np.flatnonzero(classes >= 0)
        shape = len(classes) + 1, classes.max() + 1
        return sparse.csr_array((np.ones_like(known), (known, classes[known])), shape=shape)

    @cached_property
    def named(self) -> Ints | None:
        """Each row's group there, or -1, where both releases show the same name or pseudonym."""
        job, name = self.job, self.job.key
        if name not in job.having("keep", "pseudonymize") or name not in self.earlier.table.names:
            return None
        ours = job.table[name]
        if job.decisions[name].action == "pseudonymize":
            if self.key is None:
                return None
            ours = pseudonyms(ours, self.key)
        ours = identity(ours)
        place = _codes_in(ours, identity(self.earlier.table[name]))
        group = np.full(len(ours.missing) + 1, -1)
        group[place] = self.group_of_row
        return np.where(ours.missing, -1, group[:-1])[ours.codes] if (place >= 0).any() else None

    @cached_property
    def homes(self) -> Ints:
        """Each row's earlier group, where that still covers it; else -1."""
        if self.named is None:
            return matched_groups(self.place, self.secret, self.fits, self.held)
        covered = np.ones(len(self.place), bool)
        for cover, cells, raw in zip(
            self.covers, self.cells.columns, self.raw.columns, strict=True
        ):
            covered &= cover.holds(cells.codes[self.named], raw.codes[self.place])
        return np.where(covered, self.named, -1)

    @cached_property
    def moved_from(self) -> sparse.csr_array:
        """For each row, the groups that it may have left by one change, such as a birthday.

        A row has moved or is new if no group is left for it, and likewise any row just like it.
        The group that it came from must have lost a row with its sensitive values.
        """
        seated = self.homes >= 0
        taken = np.ones(seated.sum(), np.int64), (self.homes[seated], self.secret[seated])
        vacant = (self.held - sparse.csr_array(taken, shape=self.held.shape)) > 0
        groups = np.flatnonzero(vacant.sum(axis=1))
        kind, _ = group_codes([self.place, self.secret], len(seated))
        rows = np.flatnonzero(np.isin(kind, kind[~seated]))
        near = sparse.csr_array((len(rows), len(self.cells)), dtype=bool)
        for changed in range(len(self.covers) if len(rows) and len(groups) else 0):
            near += self._fitting_but_for(changed, rows, groups)
        row, group = near.multiply(vacant.T.tocsr()[self.secret[rows]]).nonzero()
        pairs = np.ones(len(row), np.int64), (rows[row], group)
        return sparse.csr_array(pairs, shape=(len(seated), len(self.cells)))

    def _fitting_but_for(self, changed: int, rows: Ints, groups: Ints) -> sparse.csr_array:
        """Which of some groups cover each of some rows in all columns but one."""
        others = [n for n in range(len(self.covers)) if n != changed]
        cells = [self.cells.columns[n].codes[groups] for n in others]
        alike, first = group_codes(cells, len(groups))
        row, fitted = np.arange(len(rows)), np.zeros(len(rows), np.int64)
        if others:
            matcher = Matcher([self.covers[n] for n in others], [codes[first] for codes in cells])
            row, fitted = matcher.match(
                [self.raw.columns[n].codes[self.place[rows]] for n in others]
            )
        fits = sparse.csr_array((np.ones(len(row), bool), (row, fitted)), (len(rows), len(first)))
        members = np.ones(len(groups), bool), (alike, groups)
        return fits @ sparse.csr_array(members, shape=(len(first), len(self.cells)))

    def possible_homes(self, rows: Ints) -> tuple[Ints, Ints]:
        """Pairs of a place in ``rows`` and a group that may have been that row's."""
        pairs = self.fits[self.place[rows]].multiply(self.held.T.tocsr()[self.secret[rows]])
        return (pairs + self.moved_from[rows]).nonzero()  # type: ignore[no-any-return]

    def repeats(self, other: "Overlap") -> Bools:
        """Which groups of another release are in this one, with the same sensitive values."""
        size = len(self.cells)
        both = [
            np.append(cells.codes, _codes_in(cells, other.cells[cells.name])) + 1
            for cells in self.cells.columns
        ]
        number, first = group_codes(both, size + len(other.cells))
        twin = np.where(first < size, first, -1)[number[size:]]
        return np.asarray((twin >= 0) & (abs(self.held[twin] - other.held).sum(axis=1) == 0))


def _codes_in(known: Column, other: Column) -> Ints:
    """For each row of the other column, its value's code in the known one, or -1."""
    code = {value: n for n, value in enumerate(known.values)}
    # A value that is spelled otherwise this month would hide its holders from the comparison.
    near = {meaning: n for n, meaning in enumerate(_meanings(known))}
    pairs = zip(other.values, _meanings(other), strict=True)
    return np.array([code.get(value, near.get(m, -1)) for value, m in pairs])[other.codes]


def _meanings(column: Column) -> list[str | float]:
    plain = column.kind == "text"
    values = [v.casefold() for v in column.values] if plain else column.value_numbers.tolist()
    return ["" if gone else v for v, gone in zip(values, column.missing.tolist(), strict=True)]


def failing(job: Job, rows: Ints, keys: Sequence[Ints], own_distribution: bool = True) -> Bools:
    """Which of some rows are in groups, told apart by the keys, that break a model."""
    person, checked = person_column(job.table), job.treatment.checked_columns
    source = job.table.select([*checked, *([person] if person else [])])
    group, fails = group_codes(keys, len(rows))[0], np.zeros(len(rows), bool)
    for cohort in job.cohorts():
        inside = np.flatnonzero(np.isin(rows, cohort.rows))
        if not len(inside):
            continue
        marks = Column.from_numbers(_GROUP, group[inside].astype(np.float64))
        table = Table([marks, *source.take(rows[inside]).columns])
        groups = group_table(table, [_GROUP], checked, person)
        models = cohort.applicable(job.treatment.models)
        wholes = [groups] if own_distribution else []
        if any(model.relative for model in models):
            wholes.append(group_table(source.take(cohort.rows), [], checked, person))
        for model in models:
            fails[inside] |= ~groups.passes(model, wholes)[groups.of_row]
    return fails


def exposed(job: Job, result: Generalized, previous: Sequence[Overlap], kept: Overlap) -> Bools:
    """Which released rows break the guarantee, alone or beside the earlier releases.

    ``kept`` has the groups that the result gives again where it can.
    """
    rows, order = result.rows, np.arange(len(result.rows))
    cells = [labelled.column(name, order) for name, labelled in result.columns.items()]
    keys = [column.codes for column in cells]
    unsafe = failing(job, rows, keys)
    # A pseudonym tells an attacker exactly which groups a person was in.
    if named := [overlap.named[rows] + 1 for overlap in previous if overlap.named is not None]:
        unsafe |= failing(job, rows, [*keys, *named])
    if job.having("sensitive") and (unnamed := [o for o in previous if o.named is None]):
        table = Table([*cells, *job.table.select(job.having("sensitive")).take(rows).columns])
        labels = {name: labelled.meanings for name, labelled in result.columns.items()}
        now = Overlap(job, Earlier(table, labels))
        unsafe |= _too_few_fit(job, now, unnamed)[rows] | _too_few_values(
            job, now, unnamed, kept, rows
        )
    if job.treatment.linked and job.people:
        unsafe = np.isin(job.people.of_row[rows], job.people.of_row[rows[unsafe]])
    return unsafe


def _too_few_fit(job: Job, now: Overlap, previous: Sequence[Overlap]) -> Bools:
    """The table's rows left with under k released rows, or l values, that fit in every release.

    A row is taken to be in each earlier release that has a row which fits it.
    """
    kind, first = group_codes([now.place, now.secret], len(now.place))
    place, secret = now.place[first], now.secret[first]
    left = now.candidates[place]
    for overlap in previous:
        earlier = overlap.candidates[place]
        left = _narrowed(left, earlier, earlier[np.arange(len(first)), secret] > 0)
    return np.asarray((left.sum(axis=1) < job.terms.k) | _undiverse(job, now, left))[kind]


def _too_few_values(
    job: Job, now: Overlap, previous: Sequence[Overlap], kept: Overlap, rows: Ints
) -> Bools:
    """The released rows whose group has under l values in common with their earlier ones.

    Overlap is no cover here: whoever knows many people can work out each one's own group. We
    cannot, so every earlier group that could have been a row's own is tried. A group that is
    given again unchanged shows nothing new.
    """
    kind, first = group_codes([now.group_of_row, now.place[rows], now.secret[rows]], len(rows))
    group = now.group_of_row[first]
    repeated = np.any([overlap.repeats(now) for overlap in {*previous, kept}], axis=0)
    case = np.flatnonzero(~repeated[group])
    left = now.held[group[case]]
    for overlap in previous:
        seated, home = overlap.possible_homes(rows[first[case]])
        absent = np.setdiff1d(np.arange(len(case)), seated)
        left = sparse.vstack([left[seated].multiply(overlap.held[home] > 0), left[absent]], "csr")
        case = case[np.append(seated, absent)]
    return np.isin(kind, case[_undiverse(job, now, left)])


def _undiverse(job: Job, now: Overlap, left: sparse.csr_array) -> Bools:
    """Which rows of counts, by combination of sensitive values, hold under l values."""
    few = np.zeros(left.shape[0], bool)
    for model in job.treatment.models:
        if model.least_values:
            few |= (left @ now.classes(model) > 0).sum(axis=1) < model.least_values
    return few


def _narrowed(left: sparse.csr_array, earlier: sparse.csr_array, was_in: Bools) -> sparse.csr_array:
    return left.multiply(earlier > 0).multiply(was_in[:, None]) + left.multiply(~was_in[:, None])
