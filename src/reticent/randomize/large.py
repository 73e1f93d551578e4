"""``perturb`` on a large table. Each batch is randomized once, with draws of its own, and kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.findings import Attack, Findings, Note, Section
from reticent.core.randomness import Randomness
from reticent.engine.draws import Draws, sample
from reticent.engine.engine import ROWS
from reticent.engine.pieces import Piece
from reticent.engine.survey import beside
from reticent.engine.table import Arrays, LargeTable, unlisted
from reticent.engine.together import together
from reticent.io.table import Column, Table
from reticent.mining.reading import needed_column
from reticent.privacy.noise.fields import release_fields
from reticent.randomize.assessment import Case
from reticent.randomize.job import Attacker, Job, Randomizer
from reticent.randomize.perturbation import LOCAL
from reticent.randomize.verify import Tallies, local_fields
from reticent.tables.large.people import LargePeople, capped

SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class LargeJob(Job):
    table: LargeTable
    #: Where some have several rows.
    people: LargePeople | None = None

    def capped(self, people: Ints, most: int, randomness: Randomness) -> Job:
        assert self.people
        kept = capped(self.table.select(self._used), self.people, most, randomness)
        # The dropped columns are still named in the summary, and never read.
        columns = [(kept if name in kept.names else self.table)[name] for name in self.table.names]
        return replace(self, table=replace(kept, columns=columns))

    @property
    def _used(self) -> list[str]:
        return [name for name in self.table.names if name in (*self.columns, *self.kept)]

    def randomized(self, work: Randomizer, names: Sequence[str], randomness: Randomness) -> Table:
        """With the kept columns too, since the rows' order is the engine's."""
        draws, read = Draws.of(randomness), list(dict.fromkeys([*self._used, *names]))

        def randomize(piece: Piece) -> Arrays:
            changed = work(piece.table(names), draws(piece))
            return {column.name: column for column in changed.columns}

        self.table.engine.begin("Randomizing")
        return self.table.select(read).rewritten(
            randomize, list(map(unlisted, self.columns)), self._used
        )

    def attacked(
        self,
        attack: Attacker,
        changed: Table,
        work: Randomizer,
        names: Sequence[str],
        randomness: Randomness,
    ) -> Sequence[Attack]:
        """On a sample that is randomized afresh in the same way, and then forgotten."""
        rows, seed = sample(self.table.select(names), SAMPLE_ROWS, randomness), Draws.of(randomness)

        def on_sample(table: Table) -> Sequence[Attack]:
            fresh = Randomness(0, seed.secret)
            return attack(table, work(table, fresh), fresh.generator())

        self.table.engine.begin("Attacking")
        return rows.whole(on_sample)

    def rows_where(self, name: str, test: Callable[[Column], Bools]) -> int:
        if self.table.is_listed(name):
            column = self.table[name]
            return int(np.asarray(column.weights)[test(column)].sum())
        return sum(self.table.select([name]).gather(lambda p: int(test(p.column(name)).sum())))

    def singled_out(self) -> int:
        counts = self.table.select(self.kept).counted()
        return len(counts.where(lambda piece: piece.extra(ROWS) == 1))

    def with_kept(self, changed: Table) -> Table:
        return changed


def on_samples(case: Case, large: Table, examine: Callable[[Case], Findings]) -> Findings:
    """An audit of samples, wherever the engine holds them, with tallies of all the rows."""
    release = beside(large, case.release)
    original = beside(large, case.original) if case.original else None
    tallies, checked = None, ""
    if case.manifest.method == LOCAL:
        fields = local_fields(release_fields(case.manifest, release))
        release.engine.begin("Verifying")
        reports = _summed(release.select(fields), partial(Tallies.of_reports, fields))
        truth = None
        if original:
            names = [needed_column(original, name).name for name in fields]
            values = original.select(names).renamed(list(fields))
            truth = _summed(values, partial(Tallies.of_values, fields))
        tallies, checked = (reports, truth), " The reports' frequencies were checked on every row."
    samples = [
        sample(t, SAMPLE_ROWS, case.randomness) for t in (release, original) if t is not None
    ]
    manifest, others, rows = case.manifest, case.others, len(release)
    secret = Draws.of(case.randomness).secret

    def work(few: Table, before: Table | None = None) -> Findings:
        fresh = Randomness(0, secret)
        return examine(Case(few, manifest, fresh, before, None, others, rows, tallies))

    release.engine.begin("Attacking")
    found = together(samples, work)
    text = f"The table is past {release.engine.memory} (``memory``).{checked}"
    if original:
        text += (
            f" The attacks and measures took {len(samples[0]):,} random rows of the release and "
            f"{len(samples[1]):,} of the original, so the whole release gives better estimates "
            "than they show."
        )
    return replace(
        found,
        sections=[*found.sections, Section("What was sampled", [Note(text, shareable=True)])],
        facts={**found.facts, "rows_sampled": len(samples[0])},
    )


def _summed(table: LargeTable, tally: Callable[[Table], Tallies]) -> Tallies:
    return reduce(Tallies.__add__, table.gather(lambda piece: tally(piece.table())))
