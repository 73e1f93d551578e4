"""PRAM and the masks, on columns that ``anonymize`` releases outside its groups.

Neither has a guarantee there, so the summary shows what an attack on each recovers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.findings import Attack, counted
from reticent.core.options import split_settings
from reticent.core.randomness import Randomness
from reticent.core.shares import parse_share
from reticent.io.table import Column, group_codes
from reticent.privacy.noise.pram import MAX_CATEGORIES, Pram
from reticent.privacy.schemes import LEAST_NAMED
from reticent.tables.generalize.job import Job, Perturbed
from reticent.tables.generalize.source import Source
from reticent.tables.hierarchy_files import Listing, read_hierarchies
from reticent.tables.masks import job as masks
from reticent.tables.masks.plan import plan
from reticent.tables.masks.registry import MASKS
from reticent.tables.masks.run import run

#: The others grow a tree on further columns, or blank cells as ``method suppress`` does.
COLUMN_MASKS = [
    name for name, mask in MASKS.items() if not mask.options.keys() & {"target", "depth"}
]


@dataclass(frozen=True)
class Perturbation:
    #: For each column, the share of its values that stay; or the user's own matrix.
    stays: Mapping[str, float]
    matrices: Mapping[str, Listing]
    #: For each mask, as it was written, the columns that it takes together.
    masks: Mapping[str, Sequence[str]]

    @classmethod
    def read(cls, source: Source, pram: Any, matrices: Any, mask: Any) -> "Perturbation":
        stays: dict[str, float] = {}
        by_mask: dict[str, list[str]] = {}
        for name, text in split_settings(pram, "``pram``").items():
            stay = float(parse_share(text, "``pram``").amount)
            if stay == 1:
                raise UsageError(f"``pram``: if all of {name} stays, nothing changes. Try 80%.")
            stays |= dict.fromkeys(source.find([name], "``pram``"), stay)
        for name, text in split_settings(mask, "``mask``").items():
            by_mask.setdefault(str(text).strip(), []).extend(source.find([name], "``mask``"))
        own = read_hierarchies(matrices, source.table.names, option="``pram_matrices``")
        found = cls(stays, own, by_mask)
        if twice := [name for name in found.columns if found.columns.count(name) > 1]:
            raise UsageError(f"{twice[0]} is named for two kinds of PRAM or mask. Choose one.")
        return found

    @property
    def columns(self) -> list[str]:
        return [*self.stays, *self.matrices, *(n for names in self.masks.values() for n in names)]

    def kept_with(self, source: Source, named: Mapping[Any, Any]) -> list[str]:
        """The columns to keep: those that ``keep`` names, and these."""
        for action, names in named.items():
            both = [name for name in source.find(names, f"``{action}``") if name in self.columns]
            if both and action != "keep":
                raise UsageError(
                    f"PRAM and masks change values, so no model could vouch for {both[0]}. They "
                    f"release it outside the groups: take it out of ``{action}``."
                )
        return list(dict.fromkeys([*source.find(named["keep"], "``keep``"), *self.columns]))

    def applied(self, job: Job, randomness: Randomness) -> Job:
        if not self.columns:
            return job
        job.table.require_memory("``mask``" if self.masks else "``pram``")
        if self.masks and job.source.stack:
            raise UsageError("``mask`` takes one table. Join the tables first.")
        changed: dict[str, Column] = {}
        done = {}
        for name in [*self.stays, *self.matrices]:
            pram = self._pram(job, name)
            changed[name], attack = _post_randomized(job, name, pram, randomness.branch(name))
            done[name] = Perturbed("post-randomized", "pram", pram.to_json(), attack)
        for text, names in self.masks.items():
            method, options = _mask_named(text)
            masking = run(method, _planned(job, method, names, options, randomness.branch(text)))
            changed |= {name: masking.aligned[name] for name in names}
            attack = replace(masking.linkage, name=f"Record linkage: {', '.join(names)}")
            done |= dict.fromkeys(names, Perturbed(f"masked by {method}", "masked", method, attack))
        table = job.table.with_columns([changed.get(c.name, c) for c in job.table.columns])
        return replace(job, table=table, perturbed=done)

    def _pram(self, job: Job, name: str) -> Pram:
        column = job.table[name]
        if name in self.matrices:
            pram = Pram.from_rows(name, self.matrices[name])
            places = np.array([pram.domain.read_one(value) for value in column.values])
            if (lacking := (places == len(pram.domain.values)) & ~column.blank).any():
                raise InputError(
                    f"The matrix for {name} lacks {counted(int(lacking.sum()), 'value')} of the "
                    f"table{column.first_row(lacking)}. Add a line and a column for each."
                )
            return pram
        # The manifest lists the categories, so a rarer one is blanked.
        people = job.source.once_each(job.table, name, job.people)
        common = np.flatnonzero((people.counts >= LEAST_NAMED) & ~people.blank)
        if not 1 < len(common) <= MAX_CATEGORIES:
            raise UsageError(
                f"``pram`` takes 2 to {MAX_CATEGORIES} categories that {LEAST_NAMED} people each "
                f"hold, and {name} has {len(common):,}. For numbers, add ``bands``."
            )
        names = [people.values[n] for n in common]
        return Pram.invariant(names, people.counts[common], self.stays[name])


def _post_randomized(
    job: Job, name: str, pram: Pram, randomness: Randomness
) -> tuple[Column, Attack]:
    true = pram.read(job.table[name])
    draws = randomness.uniform(len(true))
    if job.people:
        # Drawing anew for each of a person's rows would let their majority tell the truth.
        same, first = group_codes([job.people.of_row, true], len(true))
        draws = draws[first][same]
    released = pram.draw(true, draws)
    counts = np.bincount(true, minlength=pram.domain.size)
    guess = (pram.channel * counts).argmax(axis=1)[released]
    words = f"Undoing PRAM: {name}", "a person's row, and the matrix", "values guessed"
    attack = Attack(*words, float(np.mean(guess == true)), float(counts.max() / len(true)))
    return Column.from_codes(name, pram.domain.texts, released), attack


def _mask_named(text: str) -> tuple[str, dict[str, Any]]:
    """From ``rank-swap`` or ``rank-swap:10%``, where the setting is the mask's first."""
    method, _, setting = (part.strip() for part in text.lower().partition(":"))
    if method not in COLUMN_MASKS:
        hint = suggest(method, COLUMN_MASKS) or f" It takes: {', '.join(COLUMN_MASKS)}."
        raise UsageError(f"``mask``: there is no such mask as '{method}'.{hint}")
    option = next(iter(MASKS[method].options), None)
    if not setting or option == "p":
        return method, {"p": setting} if setting else {}
    if option not in ("k", "bins") or not setting.isdecimal() or int(setting) < 2:
        takes = (
            f"its {option}, a whole number of 2 or more" if option in ("k", "bins") else "nothing"
        )
        raise UsageError(f"``mask``: after the colon, {method} takes {takes}.")
    return method, {option: int(setting)}


def _planned(
    job: Job, method: str, names: Sequence[str], options: dict[str, Any], randomness: Randomness
) -> masks.Job:
    if "person" in MASKS[method].options:
        options = {**options, "person": "none"}
    masking = plan(job.table.select(names), method, names, None, options, randomness)
    return replace(masking, people=job.people)
