"""How exposed people are by their groups alone: k, l, t, the three risks, and the uniques."""

from dataclasses import asdict
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError
from reticent.core.findings import Block, Chart, Grid, Note, Section, counted, percent
from reticent.tables.audit.case import Case, group_people
from reticent.tables.audit.lineup import Lineup
from reticent.tables.audit.record import Record
from reticent.tables.audit.risk import Population, summarize
from reticent.tables.audit.spread import Spread
from reticent.tables.audit.suda import find_uniques

_SIZES = {
    "1": 1,
    "2": 2,
    "3 to 4": 3,
    "5 to 9": 5,
    "10 to 19": 10,
    "20 to 99": 20,
    "100 or more": 100,
}
_SETS = 8


def risk_section(case: Case, population: int | None, record: Record) -> Section:
    if population is not None and population < case.spread.people.sum():
        raise UsageError("``population`` is less than the number of people in the table. Raise it.")
    sides = {"Release": case.spread}
    if case.original is not None:
        sides = {"Original": case.spread_before, **sides}
    facts = {title: _measures(spread, population) for title, spread in sides.items()}
    if case.outside is not None and (chances := _outside_chances(case)) is not None:
        facts["Release"] |= _beyond_sample(case.groups.people, chances, "outside table")
    record.facts |= facts["Release"]
    if "Original" in facts:
        record.facts["before"] = facts["Original"]

    columns = {title: _rows(measured) for title, measured in facts.items()}
    rows = [(row, *(side.get(row, "") for side in columns.values())) for row in columns["Release"]]
    shares = {title: _by_size(spread) for title, spread in sides.items()}
    alone = case.original is None
    shareable = record.rates_shareable or (alone and case.outside is None)
    blocks: list[Block] = [
        Grid(rows, ("", *sides), shareable=shareable),
        Chart("bars", "People by the size of their group", list(_SIZES), shares,
              y_label="% of people", shareable=shareable),
        Note(_KEY + _SOURCES[record.facts["population_from"]], shareable=shareable),
    ]  # fmt: skip
    if case.suppressed:
        left_out = f"{counted(case.suppressed, 'row')} with only * for quasi-identifiers"
        blocks.append(Note(f"Left out as suppressed: {left_out}.", shareable=True))
    return Section("Risk" if alone else "Risk before and after", blocks)


_KEY = (
    "A group is the people who look alike in the columns that an attacker could know (the "
    "quasi-identifiers). A prosecutor looks for one person, knowing that they are in the data. "
    "A journalist does not know that, and a marketer links everyone at once. The last two are "
)
_SOURCES = {
    "table": "given the prosecutor's figures, as a limit, since the population is not known.",
    "model": "estimated from the population's size, taking the table for a random sample of it.",
    "outside table": "measured with the outside table as the population.",
}


def _measures(spread: Spread, population: int | None) -> dict[str, Any]:
    people, chances = spread.people, 1 / spread.sizes
    sensitive = {
        name: {"l": worst.l, "entropy_l": worst.entropy_l, "t": worst.t}
        for name, worst in spread.sensitive.items()
    }
    facts = {
        "rows": spread.rows,
        "people": int(people.sum()),
        "groups": spread.groups.total(),
        "k": spread.k,
        "l": min((column["l"] for column in sensitive.values()), default=None),
        "t": max((column["t"] for column in sensitive.values()), default=None),
        "sensitive": sensitive,
        "unique": spread.groups[1],
        "prosecutor": asdict(summarize(people, chances)),
        **_beyond_sample(people, chances, "table"),
    }
    if population is not None:
        each = np.repeat(spread.sizes, people // spread.sizes)
        model = Population.fit(each, max(population, int(people.sum())))
        facts |= _beyond_sample(each, model.chances(), "model")
        facts |= {"population_unique": model.unique(), "unique_in_both": model.unique_in_both()}
    return facts


def _beyond_sample(people: Ints, chances: Floats, source: str) -> dict[str, Any]:
    risk = summarize(people, chances)
    return {"journalist": asdict(risk), "marketer": risk.average, "population_from": source}


def _outside_chances(case: Case) -> Floats | None:
    """One over the number of outside people who fit each group, if they can be the population."""
    assert case.outside is not None
    if len(case.shared(case.outside, case.quasi)) < len(case.quasi):
        return None
    lineup = Lineup(case, case.outside, case.quasi, census=False)
    if lineup.fitted() < 0.5:
        return None
    fitting = np.bincount(lineup.group, lineup.weight[lineup.profile], len(case.groups))
    return 1 / np.maximum(fitting / lineup.sampled, case.groups.owners)


def _rows(facts: dict[str, Any]) -> dict[str, str]:
    prosecutor, journalist = facts["prosecutor"], facts["journalist"]
    rows = {
        "People in the smallest group (k)": f"{facts['k']:,}",
        "People who are unique": percent(facts["unique"] / facts["people"]),
        "People in groups of under 5": percent(prosecutor["at_risk"]),
        "Prosecutor's chance, at worst": percent(prosecutor["highest"]),
        "Prosecutor's chance, on average": percent(prosecutor["average"]),
        "Journalist's chance, at worst": percent(journalist["highest"]),
        "People a marketer links rightly": percent(facts["marketer"]),
    }
    if "population_unique" in facts:
        rows["People who are unique in the population"] = percent(facts["unique_in_both"])
    for name, column in facts["sensitive"].items():
        rows[f"{name}: fewest values in a group (l)"] = f"{column['l']:,}"
        rows[f"{name}: the same by entropy"] = f"{column['entropy_l']:.2f}"
        rows[f"{name}: furthest group from the whole (t)"] = f"{column['t']:.3f}"
    return rows


def _by_size(spread: Spread) -> list[float]:
    band = np.searchsorted(list(_SIZES.values()), spread.sizes, "right") - 1
    return list(100 * np.bincount(band, spread.people, len(_SIZES)) / spread.people.sum())


def uniques_section(case: Case, record: Record) -> Section:
    """Which columns single people out, in the release or else in its original."""
    groups, people, table = case.groups, case.people, case.release
    public = groups.k == 1
    if not public and case.original is not None:
        table, people = case.original, case.original_people
        groups = group_people(table, case.quasi, (), people)
    if groups.k > 1:
        return Section("", [])
    owners = np.arange(len(groups))
    if people:
        owners[groups.of_row] = people.of_row
    codes = [groups.table[name].codes[groups.first] for name in case.quasi]
    found = find_uniques(codes, np.where(groups.people == 1, owners, -1))
    total = people.count if people else len(table)
    ranked = sorted(found.minimal.items(), key=lambda item: (len(item[0]), -item[1]))
    sets = [([case.quasi[column] for column in columns], count) for columns, count in ranked]
    weights = dict(zip(case.quasi, found.contributions(len(codes)).tolist(), strict=True))
    record.facts["suda"] = {
        "of": "release" if public else "original",
        "depth": found.depth,
        "people_within": found.within,
        "contributions": weights,
        "sets": [{"columns": names, "people": count} for names, count in sets[:1000]],
    }
    steps = ["One column singles out", "two,", "three,", "four,"]
    rising = found.within.index(found.within[-1]) + 1
    within = [
        f"{step} {percent(n / total)}"
        for step, n in zip(steps, found.within[:rising], strict=False)
    ]
    text = "; ".join([f"{within[0]} of people", *within[1:]]) + "."
    if found.depth < len(codes):
        text += f" Sets of more than {found.depth} were not tried."
    shown = public or record.rates_shareable
    blocks: list[Block] = [Note(text, shareable=shown)]
    if sets:
        rows = [(" + ".join(names), f"{count:,}") for names, count in sets[:_SETS]]
        top = sorted(weights, key=lambda name: -weights[name])[:12]
        series = {"SUDA score": [100 * weights[name] for name in top]}
        blocks += [
            Grid(rows, ("Smallest sets of columns", "People singled out"), shareable=public),
            Chart("bars", "Columns that single people out", top, series,
                  y_label="% of the score that involves the column", shareable=shown),
        ]  # fmt: skip
    return Section("What singles people out" + ("" if public else " in the original"), blocks)
