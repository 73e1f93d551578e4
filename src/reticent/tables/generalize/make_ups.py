"""Generalize households as wholes, until k of them have each make-up.

Households of one size are laid out one to a row, with a set of columns for each member's *seat*,
and the usual search puts them in *classes*. A group is the people in one seat of one class, since
that is as far as someone who knows a whole household gets.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import GuaranteeError
from reticent.core.findings import counted
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.models import KAnonymity, Model
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.labels import label_nodes
from reticent.tables.generalize.methods import distributions, fitted, group_of_row, pose, solve
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.search.blanking.nearby import MOST_COLUMNS
from reticent.tables.generalize.treatment import Generalized, Treatment, person_column
from reticent.tables.surveys import households_of
from reticent.tables.verify import Groups, group_table

_GROUP = "\0group"
#: A range ends on a grid so many levels finer than the one node that would hold it.
_FINER = 3


def generalize_make_ups(
    job: Job, shared: Sequence[str], suppress: int, randomness: Randomness
) -> Generalized:
    """``shared`` names the quasi-identifiers that describe the household, and not the member."""
    sizes = _sizes_to_release(job, suppress)
    search = _Search(job, shared, np.concatenate([seated.ravel() for seated in sizes]), randomness)
    ordered, found = zip(*map(search.cells, sizes), strict=True)
    rows = np.concatenate([seated.ravel() for seated in ordered])
    columns, levels = {}, {}
    for name, tree in search.trees.items():
        low, high = np.hstack([each[name] for each in found])
        if job.treatment.method == "global":
            levels[name] = int(tree.level[low].max())
            low = high = tree.paths[levels[name], tree.first[low]]
        released = np.zeros(len(tree.leaves), bool)
        released[tree.leaf_of_value[job.table[name].codes[rows]]] = True
        columns[name] = label_nodes(tree, low, high, released)
    return Generalized(rows, columns, {"levels": levels, "optimal": False} if levels else {})


def _by_size(household: Column) -> Iterator[Ints]:
    """The rows of each size's households, one household to a line. Blank ids are a size too."""
    homes = households_of(household)
    sizes = np.where(household.blank[household.codes], 0, np.bincount(homes)[homes])
    order = np.lexsort((homes, sizes))
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        yield rows.reshape(-1, max(sizes[rows[0]], 1))


def _sizes_to_release(job: Job, suppress: int) -> list[Ints]:
    """No cell hides a household's size, so sizes that cannot meet the models are left out."""
    models, everyone = job.treatment.models, _as_one_group(job, np.arange(len(job.table)))
    if error := unreachable(everyone, models):
        raise error
    sizes = [s for s in _by_size(job.table[str(job.survey.household)]) if len(s) >= job.household_k]
    # Leaving a size out moves the distribution that the others are compared with.
    while sizes:
        wholes = [everyone, _as_one_group(job, np.concatenate([s.ravel() for s in sizes]))]
        groups = (_as_one_group(job, seated.ravel()) for seated in sizes)
        passing = [all(each.passes(model, wholes).all() for model in models) for each in groups]
        if all(passing):
            break
        sizes = [seated for seated, passes in zip(sizes, passing, strict=True) if passes]
    lost = len(job.table) - sum(seated.size for seated in sizes)
    if lost > suppress or not sizes:
        allow = f"``suppress {lost}`` leaves them out, " if sizes else ""
        raise GuaranteeError(
            f"{counted(lost, 'row belongs', 'rows belong')} to households that stand out by their "
            f"size. {allow}``drop {job.survey.household}`` releases the people without their "
            "households, and ``unique_households`` leaves households unprotected."
        )
    return sizes


def _as_one_group(job: Job, rows: Ints) -> Groups:
    table = job.table.select(job.verified_columns or job.table.names[:1]).take(rows)
    return group_table(table, [], job.treatment.checked_columns, person_column(table))


@dataclass
class _Search:
    job: Job
    shared: Sequence[str]
    #: The rows that are released.
    rows: Ints
    randomness: Randomness

    @cached_property
    def trees(self) -> dict[str, Hierarchy]:
        return self.job.treatment.hierarchies(self.job.table)

    @cached_property
    def nodes(self) -> dict[str, Ints]:
        """For each row, the lowest node that it may be released under."""
        floors, table = self.job.treatment.floors, self.job.table
        return {
            name: tree.paths[floors.get(name, 0), tree.leaf_of_value][table[name].codes]
            for name, tree in self.trees.items()
        }

    @cached_property
    def wholes(self) -> list[Groups]:
        everyone = np.arange(len(self.job.table))
        return [_as_one_group(self.job, rows) for rows in (everyone, self.rows)]

    @cached_property
    def distributions(self) -> dict[Model, Column]:
        return distributions(self.job.table, self.job.treatment.models)

    def cells(self, seated: Ints) -> tuple[Ints, dict[str, Ints]]:
        """The members in the order of seats that loses least, and their first and last nodes."""
        own = [name for name in self.trees if name not in self.shared]
        tried = []
        for first in own if seated.shape[1] > 1 and own else [None]:
            keys = [self.nodes[name][seated] for name in sorted(own, key=lambda n: n == first)]
            ordered = np.take_along_axis(seated, np.lexsort(keys), 1) if keys else seated
            tried.append((ordered, self._ends(*self._mended(ordered, self._classes(ordered)))))
        return min(tried, key=lambda pair: self._loss(pair[1]))

    def _loss(self, ends: Mapping[str, Ints]) -> float:
        weights = self.job.treatment.weights
        losses = {name: tree.loss_between(*ends[name]).mean() for name, tree in self.trees.items()}
        return float(sum(weights.get(name, 1) * loss for name, loss in losses.items()))

    def _classes(self, seated: Ints) -> Ints:
        """Each household's class, from a search on a table with one household to a row."""
        table, asked, size = self.job.table, self.job.treatment, seated.shape[1]
        columns, trees, weights, floors = {}, {}, {}, {}
        models: list[Model] = [KAnonymity(self.job.household_k)]
        whole = {}
        for seat, rows in enumerate(seated.T):
            for name in (name for name in self.trees if name not in self.shared or not seat):
                wide = f"{seat} {name}"
                columns[wide] = table[name].take(rows).renamed(wide)
                trees[wide] = fitted(self.trees[name], columns[wide], table[name])
                weights[wide] = asked.weights.get(name, 1) * (size if name in self.shared else 1)
                floors[wide] = asked.floors.get(name, 0)
            everybody = _as_one_group(self.job, rows)
            # A seat that cannot meet a model, such as the youngest's, is joined to another later.
            for model in asked.models:
                if model.columns and everybody.passes(model, self.wholes).all():
                    models.append(own := _for_seat(model, seat))
                    for name, wide in zip(model.columns, own.columns, strict=True):
                        columns[wide] = table[name].take(rows).renamed(wide)
                    if model.relative:
                        whole[own] = self.distributions[model].renamed(own.columns[0])
        if not trees:
            return np.zeros(len(seated), np.int64)
        blanking = asked.method == "suppress" and len(trees) <= MOST_COLUMNS
        method: Any = "suppress" if blanking else "local"
        treatment = Treatment(method, {name: {} for name in trees}, models, weights, floors=floors)
        problem = pose(Table(list(columns.values())), replace(treatment, whole=whole), 0, trees)
        return group_of_row(problem, solve(problem, treatment), self.randomness)

    def _mended(self, seated: Ints, classes: Ints) -> tuple[Ints, Ints, Ints]:
        """The rows, with each one's class and group, once every group meets the models.

        A group that fails joins the next seat's. A class that fails as one joins the next class.
        """
        table = self.job.table.select(self.job.verified_columns).take(seated.ravel())
        classes = np.unique(classes, return_inverse=True)[1]
        # Whether each seat of each class begins a group.
        begins = np.ones((classes.max() + 1, seated.shape[1]), bool)
        while True:
            numbers = (np.cumsum(begins) - 1).reshape(begins.shape)
            group = numbers[classes].ravel()
            if not (fails := self._failing(table, group)[numbers]).any():
                return seated, np.repeat(classes, seated.shape[1]), group
            stuck = np.flatnonzero(fails.any(axis=1) & (begins.sum(axis=1) == 1))
            for each in np.setdiff1d(np.flatnonzero(fails.any(axis=1)), stuck):
                starts = np.flatnonzero(begins[each])
                following = np.searchsorted(starts, fails[each].argmax(), "right")
                begins[each, starts[min(following, len(starts) - 1)]] = False
            if len(stuck):
                stays = np.ones(len(begins), bool)
                stays[np.minimum(stuck + 1, len(begins) - 1)] = False
                joined = np.cumsum(stays) - 1
                classes, begins = joined[classes], begins[stays]
                begins[joined[stuck]] = True

    def _failing(self, table: Table, group: Ints) -> Bools:
        numbered = Table([*table.columns, Column.from_numbers(_GROUP, group.astype(float))])
        groups = group_table(numbered, [_GROUP], table.names, person_column(table))
        fails = np.zeros(len(groups), bool)
        for model in self.job.treatment.models:
            fails[group[~groups.passes(model, self.wholes)[groups.of_row]]] = True
        return fails

    def _ends(self, seated: Ints, classes: Ints, group: Ints) -> dict[str, Ints]:
        treatment, found = self.job.treatment, {}
        for name, tree in self.trees.items():
            alike, floor = classes if name in self.shared else group, treatment.floors.get(name, 0)
            order = np.argsort(alike, kind="stable")
            starts = np.flatnonzero(np.diff(alike[order], prepend=-1))
            nodes = self.nodes[name][seated.ravel()[order]]
            first = np.minimum.reduceat(tree.first[nodes], starts)
            last = np.maximum.reduceat(tree.last[nodes], starts)
            low = high = tree.common(first, last, floor)
            if treatment.method == "suppress":
                low = high = np.where(tree.level[low] > floor, tree.root, low)
            elif treatment.method != "global":
                is_run = (last < tree.ordered) & (tree.level[low] > 1)
                grid = np.maximum(tree.level[low] - _FINER, min(max(floor, 1), tree.height - 1))
                low, high = (np.where(is_run, tree.paths[grid, end], low) for end in (first, last))
            found[name] = np.array([low, high])[:, alike]
        return found


def _for_seat(model: Model, seat: int) -> Model:
    fields = [field for field in ("column", "levels") if hasattr(model, field)]
    return replace(model, **{field: f"{seat} {getattr(model, field)}" for field in fields})
