"""``baskets anonymize``: kᵐ-anonymous baskets, and k-anonymous search logs."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from reticent.baskets.anonymizing.methods import anonymize
from reticent.baskets.anonymizing.verify import fewest_people, log_groups, smallest_group
from reticent.baskets.commands.common import (
    BasketColumn,
    BasketInput,
    BasketRelease,
    ItemColumn,
    ItemColumns,
    layout_parameters,
    read_subject,
    reading_notes,
)
from reticent.baskets.shoppers import with_shoppers
from reticent.core.errors import UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted, percent
from reticent.core.keys import read_key
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.options import Data, Key, Option, Seed
from reticent.core.randomness import Randomness
from reticent.io.baskets.data import Baskets, item_name
from reticent.io.baskets.files import BasketSource
from reticent.io.table import Table
from reticent.io.tables import read_rows, read_table
from reticent.release.command import Encoding, Reading, command
from reticent.release.results import Release
from reticent.release.safeguards import bound_randomness, require_verified
from reticent.release.subject import open_intact

KNOWN_ITEMS = 2


@command
def baskets_anonymize(
    source: BasketInput,
    *,
    k: Annotated[int, Option("The fewest baskets or people that look alike.", least=2)] = 5,
    m: Annotated[
        int | None,
        Option(f"How many items an attacker knows. Default: {KNOWN_ITEMS}.", least=1, most=100),
    ] = None,
    hierarchy: Annotated[
        Data | None,
        Option("Each item and its ever wider groups, one a line.", metavar="FILE", reads=True),
    ] = None,
    person: Annotated[
        str | None, Option("Whose a basket is; in a search log, who searched.", takes="column")
    ] = None,
    query: Annotated[str | None, Option("In a search log, what for.", takes="column")] = None,
    time: Annotated[str | None, Option("In a search log, when.", takes="column")] = None,
    site: Annotated[str | None, Option("In a search log, the click.", takes="column")] = None,
    basket: BasketColumn = None,
    item: ItemColumn = None,
    columns: ItemColumns = None,
    encoding: Encoding = None,
    read: Reading = None,
    seed: Seed = None,
    key: Key = None,
) -> Release:
    """Make any m items match k baskets or none; or give each search log to k people.

    Examples
    --------
    >>> release = reticent.baskets_anonymize(
    ...     "examples/baskets.txt", k=5, m=2, hierarchy="examples/item_groups.csv"
    ... )
    >>> release.save("anonymous.txt")
    """
    secret, subject = read_key(key), open_intact(source)
    log = {"person": person, "query": query, "time": time, "site": site}
    if not (query or time or site):
        baskets = read_subject(subject, BasketSource(basket, item, columns, encoding, read))
        baskets, whose = with_shoppers(baskets, person)
        if isinstance(hierarchy, str | os.PathLike):
            rows = read_rows(Path(hierarchy), baskets.items)
            hierarchy = [list(map(item_name, row[:1])) + row[1:] for row in rows]
        randomness = bound_randomness(
            seed, secret, baskets.sets, baskets.items, baskets.person, hierarchy
        )
        return _baskets(baskets, k, m or KNOWN_ITEMS, hierarchy, randomness, whose)
    if not (person and query):
        raise UsageError("A search log needs ``person COL`` and ``query COL``.")
    if any(option is not None for option in (m, hierarchy, basket, item, columns)):
        raise UsageError(
            "``m``, ``hierarchy``, ``basket``, ``item`` and ``columns`` are not for logs."
        )
    table = read_table(subject.data, encoding, read)
    names = {role: table.find([name], f"``{role}``")[0] for role, name in log.items() if name}
    if len(set(names.values())) < len(names):
        raise UsageError(
            "``person``, ``query``, ``time`` and ``site`` each need a column of their own."
        )
    return _log(table, names, k, bound_randomness(seed, secret, table))


def _baskets(
    baskets: Baskets, k: int, m: int, hierarchy: Any, randomness: Randomness, whose: str
) -> Release:
    if hierarchy is not None and baskets.layout.kind == "columns":
        raise UsageError("To generalize the columns of an ordinary table, use reticent anonymize.")
    result = anonymize(baskets, k, m, hierarchy, randomness)
    released = result.baskets
    matches = f"at least {k} baskets"
    several = "A shopper with several baskets, who may be all of the matches."
    if released.person is None:
        reached = smallest_group(released.sets, m)
    else:
        reached = fewest_people(released.sets, released.person, m)
        matches = f"the baskets of at least {k} people"
        several = "An attacker who knows items from several of a shopper's baskets."
    require_verified([f"Some items have only {reached} matches."] if reached < k else [])
    claim = f"Any {counted(m, 'item')} or fewer match {matches}, or none."
    released = replace(released, person=None)
    guarantee = Guarantee(
        "checked",
        claim,
        f"Someone who knows up to {counted(m, 'item')} of a target's basket.",
        (
            f"An attacker who knows more than {counted(m, 'item')}, or what was not bought.",
            "Another item that all the matching baskets hold, which is then learned.",
            several,
            "Comparison with another release of the same baskets.",
        ),
        {"k": k, "m": m},
    )
    parameters = {**layout_parameters(released), "groups": list(result.labels)}
    method = "suppress" if hierarchy is None else "generalize"
    shares = {name: getattr(result, name) for name in ("generalized", "suppressed", "loss")}
    rows = [
        ("Baskets", f"{len(baskets):,} in, {len(released):,} out"),
        ("Items removed", percent(result.suppressed)),
        ("Items shown as a group", percent(result.generalized)),
        ("Loss", f"{percent(result.loss)} of the information about items"),
    ]
    sections = [Section("Cost", [Grid(rows)]), Section("Notes", reading_notes(baskets))]
    facts = {"baskets_in": len(baskets), "baskets_out": len(released), "k": reached, "m": m}
    findings = Findings(
        "Anonymous baskets", Note(claim, "good"), sections, facts | shares, counted=whose
    )
    manifest = Manifest("baskets anonymize", method, guarantee, parameters)
    return BasketRelease(findings, released, manifest, randomness, original=baskets)


def _log(table: Table, names: dict[str, str], k: int, randomness: Randomness) -> Release:
    from reticent.baskets.anonymizing.logs import LogColumns, microaggregate
    from reticent.privacy.people import identity

    # One person under u7 and U7 would count twice towards k.
    who = names["person"]
    table = table.with_columns([identity(c) if c.name == who else c for c in table.columns])
    result = microaggregate(table, LogColumns(**names), k, randomness)
    groups = log_groups(result.table, names["person"])
    reached = int(groups.min())
    require_verified([f"A log is shared by only {reached}."] if reached < k else [])
    claim = f"Every log is shared by at least {k} people."
    guarantee = Guarantee(
        "checked",
        claim,
        "Someone who knows any of a target's searches.",
        (
            "What a group's log says of its members, if they all searched alike.",
            f"A query that names someone and that {k} or more people typed.",
            "One person with several ids.",
            "Comparison with another release of the same searches.",
        ),
        {"k": k, "person": names["person"]},
    )
    people = len(table[names["person"]].values), int(groups.sum())
    rows = [
        ("People", "{:,} in, {:,} out".format(*people)),
        ("Searches too rare to release", percent(result.dropped)),
        ("Searches cut to one word", percent(result.shortened)),
        ("Searches still in their author's log", percent(result.retained)),
    ]
    notes = [Note(note) for note in table.notes]
    if dropped := [name for name in table.names if name not in names.values()]:
        notes.append(Note(f"Dropped columns: {', '.join(dropped)}."))
    facts = {
        "people_in": people[0],
        "people_out": people[1],
        "k": reached,
        **{name: getattr(result, name) for name in ("dropped", "shortened", "retained")},
    }
    sections = [Section("Cost", [Grid(rows)]), Section("Notes", notes)]
    findings = Findings(
        "Anonymous search log",
        Note(claim, "good"),
        sections,
        facts,
        counted=f"People were told apart by {who}.",
    )
    manifest = Manifest("baskets anonymize", "microaggregate", guarantee, {"columns": names})
    # People were numbered at random, and each one's searches stay together.
    return Release(findings, result.table, manifest, randomness, original=table, shuffle=False)
