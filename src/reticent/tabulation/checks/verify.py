"""Check published tables against their records, with none of the code that protected them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.tabulation.checks.protection import EARLIER, Evidence, Marks, Protection, label_totals
from reticent.tabulation.checks.truth import Truth, atoms_in, lines_of, recount
from reticent.tabulation.io.published import Published
from reticent.tabulation.io.records import Measure, Records
from reticent.tabulation.rules import Rules

SHOWN, UNTRUE, NOT_ADDING = "sensitive, yet shown", "not as in the rows", "not adding up"


@dataclass(frozen=True)
class Check:
    """Of one measure. The arrays run through the cells of one table after another."""

    truth: Truth
    #: The true values, in the unit in which they are published.
    values: Floats
    #: For each way of failing, how many cells or labels do.
    faults: Counter[str]
    #: How many sensitive figures the earlier tables alone give away.
    lost_earlier: int = 0


def joined(tables: Sequence[Published]) -> tuple[Floats, Bools]:
    """Their values, and which are hidden."""
    return np.concatenate([t.values for t in tables]), np.concatenate([t.hidden for t in tables])


def half_steps(tables: Sequence[Published]) -> Floats:
    """How far each figure can be from the one that was rounded to it."""
    return np.repeat([0.5 * 10.0**-t.decimals for t in tables], [t.shape.size for t in tables])


def check_suppression(
    tables: Sequence[Published],
    records: Records,
    measure: Measure,
    rules: Rules,
    offered: Evidence | None = None,
    earlier: int = 0,
) -> Check:
    """The last so many of the tables were published earlier."""
    truth, true = _recount(records, measure, rules)
    values, hidden = joined(tables)
    # An attacker is taken to know that a cell without a line is empty, if it is.
    hidden &= ~np.concatenate([table.absent for table in tables]) | (truth.people > 0)
    old = np.arange(len(hidden)) >= sum(t.shape.size for t in tables[: len(tables) - earlier])
    # Another tool adds before it rounds, and so may be off by half a step for each record.
    slack = np.maximum(half_steps(tables), 0.5 * 10.0**-measure.decimals) + 1e-15 * np.abs(true)
    if not measure.exact:
        slack += truth.people * 10.0**-measure.decimals
    shown = (truth.distances > 0) & ~hidden
    faults = _faults(truth, records, rules, ~old)
    faults[UNTRUE] = int(((np.abs(values - true) > slack) & ~hidden).sum())
    faults[SHOWN], faults[EARLIER] = int((shown & ~old).sum()), int((shown & old).sum())
    if not faults[UNTRUE] and (hidden.any() or rules.sensitive):
        held = np.concatenate([np.full(t.shape.size, not t.zeros_hidden) for t in tables])
        protection = Protection(records, measure, rules, truth, Marks(hidden, old, held))
        faults += protection.faults(offered)
    lost = faults.pop(EARLIER, 0)
    return Check(truth, true, +faults, lost)


def check_rounding(
    table: Published, records: Records, rules: Rules, base: int, bases: int
) -> Check:
    truth, true = _recount(records, records.measures[0], rules)
    error = np.abs(_steps(table) - truth.values)
    too_far = (error >= bases * base).sum() or (error[table.shape.inner] >= base).sum()
    faults = _faults(truth, records, rules) + rounding_faults(table, base)
    faults["rounded too far"] = int(too_far)
    faults["in need of a larger base"] = int((truth.distances > base).sum())
    return Check(truth, true, +faults)


def rounding_faults(table: Published, base: int) -> Counter[str]:
    astray = int(((_steps(table) % base > 0) | table.hidden).sum())
    return +Counter({"not a multiple of the base": astray, NOT_ADDING: int(not adds_up(table, 0))})


def check_noise(
    tables: Sequence[Published], records: Records, measure: Measure, rules: Rules, noise: int
) -> Check:
    """That no cell shows a few people, and that each is moved no farther than is stated."""
    sets = atoms_in(records.shapes, records.axes, records.atoms)
    truth = recount(sets, measure, None)
    scale, (values, hidden) = 10.0**measure.decimals, joined(tables)
    true, faults = truth.values / scale, _faults(truth, records, rules)
    error, slack = np.abs(values - true), half_steps(tables) + 1e-15 * np.abs(true)
    if measure.kind == "sum":
        share = float(rules.protection) * truth.largest / scale
        slack += 1 / scale
        faults[SHOWN] = int(((truth.people > 0) & (truth.surely < rules.min_count) & ~hidden).sum())
        faults["moved too little"] = int(((error < share / 2 - slack) & ~hidden).sum())
        most = share * 3 / 2
    else:
        most = noise * true / np.maximum(truth.people, 1)
        if measure.kind == "people":
            faults[SHOWN] = int(((values > 0) & (values < rules.min_count)).sum())
    faults["moved too far"] = int(((error > most + slack + 1 / scale / 2) & ~hidden).sum())
    return Check(truth, true, +faults)


def adds_up(table: Published, slack: float) -> bool:
    """Whether each line with no hidden cell does, give or take so many steps for each cell."""
    members, margins, _ = lines_of([table.shape])
    shown = ~table.hidden[margins] & (members @ table.hidden.astype(np.int64) == 0)
    steps = _steps(table)
    gaps = np.abs(members @ steps - steps[margins])
    return bool((gaps <= slack * (np.diff(members.indptr) + 1))[shown].all())


def _steps(table: Published) -> Ints:
    return np.rint(table.values * 10.0**table.decimals).astype(np.int64)


def _recount(records: Records, measure: Measure, rules: Rules) -> tuple[Truth, Floats]:
    truth = recount(atoms_in(records.shapes, records.axes, records.atoms), measure, rules)
    return truth, truth.values / 10.0**measure.decimals


def _faults(truth: Truth, records: Records, rules: Rules, new: Bools | None = None) -> Counter[str]:
    """Those that any method can have. With several sums, a label's people may be in another."""
    totals = label_totals(records.shapes, rules)
    totals = totals if new is None else totals[new[totals]]
    people = truth.surely[totals]
    if len(records.measures) > 1:
        sets = atoms_in(records.shapes, records.axes, records.atoms)[totals]
        people = recount(sets, Measure.together(records.measures), None).surely
    return Counter({"labelled with too few people's value": int((people < rules.min_count).sum())})
