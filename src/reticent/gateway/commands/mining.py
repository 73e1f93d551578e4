"""``query learn``, ``itemsets`` and ``places``: mining that is paid from a policy's budget."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reticent.core.findings import Findings, Grid, Note, Section, counted
from reticent.gateway.commands.ask import Analyst, PolicyInput, Purpose, policy_files, run_task
from reticent.gateway.mining import options as o
from reticent.gateway.options import Epsilon, RowsPerPerson
from reticent.gateway.summary import spending
from reticent.io.table import Table
from reticent.io.tables import check_writable
from reticent.mining.model import classifier_from_json
from reticent.privacy.cells import set_cell
from reticent.release.command import command
from reticent.release.results import Product

_SHOWN = 40


class _Mined(Product):
    needs_output = False

    def __init__(self, findings: Findings, data: Any, policy: Any) -> None:
        super().__init__(findings, data)
        self.inputs = policy_files(policy)


class PrivateModel(_Mined):
    """A classifier, which ``save`` writes as JSON and ``predict`` takes."""

    output_help = "Where to write the model, as JSON."


class Patterns(_Mined):
    """A table of patterns and their noisy counts."""

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        check_writable(path)


@command
def query_learn(
    policy: PolicyInput,
    *,
    analyst: Analyst = None,
    purpose: Purpose,
    epsilon: Epsilon = None,
    target: o.Target,
    model: o.Learner = "tree",
    columns: o.Predictors = None,
    depth: o.Depth = None,
    rows_per_person: RowsPerPerson = None,
) -> PrivateModel:
    """Train a differentially private classifier, which predict can apply.

    Examples
    --------
    Under the policy that the example of `query_init` saves:

    >>> model = reticent.query_learn(
    ...     "policy.toml", analyst="ann", purpose="research", epsilon=1, target="sex"
    ... )
    >>> model.save("private_model.json")
    """
    given = {"target": target, "model": model, "columns": columns, "depth": depth}
    facts = run_task(
        policy, analyst, "learn", purpose, epsilon=epsilon, rows_per_person=rows_per_person, **given
    )
    learned, rules = classifier_from_json(facts["model"]), facts["rules"]
    found = f"Learned {counted(len(rules), 'rule')} for {learned.target}"
    facts = {**facts, "model": model, "rules": [f"{then} {when}" for then, when in rules]}
    findings = _findings("Model", found, [_section("Rules", rules)], facts)
    return PrivateModel(findings, learned, policy)


@command
def query_itemsets(
    policy: PolicyInput,
    *,
    analyst: Analyst = None,
    purpose: Purpose,
    epsilon: Epsilon = None,
    item: o.Item = None,
    basket: o.Basket = None,
    columns: o.ItemColumns = None,
    top: o.Top = 20,
    max_length: o.MaxLength = None,
    rows_per_person: RowsPerPerson = None,
) -> Patterns:
    """Find the most frequent itemsets, with differential privacy.

    Examples
    --------
    Under the policy that the example of `query_init` saves:

    >>> columns = ["sex", "marital_status"]
    >>> top = reticent.query_itemsets(
    ...     "policy.toml", analyst="ann", purpose="research", epsilon=1, columns=columns
    ... )
    >>> top.save("top.csv")
    """
    given: dict[str, Any] = {"item": item, "basket": basket, "columns": columns, "top": top}
    given.update(max_length=max_length, rows_per_person=rows_per_person)
    facts = run_task(policy, analyst, "itemsets", purpose, epsilon=epsilon, **given)
    rows = [(set_cell(line["items"]), str(line["count"])) for line in facts["itemsets"]]
    found, header = f"Found {counted(len(rows), 'itemset')}", ("items", "count")
    findings = _findings("Itemsets", found, [_section("Itemsets", rows, header)], facts)
    return Patterns(findings, Table.from_rows(header, rows), policy)


@command
def query_places(
    policy: PolicyInput,
    *,
    analyst: Analyst = None,
    purpose: Purpose,
    epsilon: Epsilon = None,
    place: o.Place = None,
    lat: o.Latitude = None,
    lon: o.Longitude = None,
    grid: o.GridSize = None,
    time: o.Time = None,
    top: o.Top = 20,
    places_per_person: o.PlacesPerPerson = 4,
) -> Patterns:
    """Find the most frequent places and the moves between them, with differential privacy.

    Examples
    --------
    >>> import pandas
    >>> visits = {"user": range(400), "stop": ["harbour", "market"] * 200}
    >>> pandas.DataFrame(visits).to_csv("visits.csv", index=False)
    >>> who = {"analyst": "ann", "purpose": "maps"}
    >>> stops = {"stop": "harbour,market,school"}
    >>> policy = reticent.query_init("visits.csv", person="user", categories=stops, **who)
    >>> policy.save("visits.toml")
    >>> places = reticent.query_places("visits.toml", place="stop", epsilon=1, **who)
    """
    given: dict[str, Any] = {"place": place, "lat": lat, "lon": lon, "grid": grid, "time": time}
    given.update(top=top, places_per_person=places_per_person)
    facts = run_task(policy, analyst, "places", purpose, epsilon=epsilon, **given)
    places = [(line["place"], str(line["count"])) for line in facts["places"]]
    moves = [(line["from"], line["to"], str(line["count"])) for line in facts["moves"]]
    found = f"Found {counted(len(places), 'place')}"
    found += f" and {counted(len(moves), 'move')}" * (time is not None)
    sections = [
        _section("Places", places, ("place", "people")),
        _section("Moves", moves, ("from", "to", "people")),
    ]
    rows = [*((name, "", count) for name, count in places), *moves]
    table = Table.from_rows(("place", "next", "count"), rows)
    return Patterns(_findings("Places", found, sections, facts), table, policy)


def _section(title: str, rows: Sequence[Sequence[str]], header: Sequence[str] = ()) -> Section:
    more = Note(
        f"And {len(rows) - _SHOWN:,} more: ``output`` and ``json`` have all.", shareable=True
    )
    grid = Grid(rows[:_SHOWN], header, shareable=True)
    return Section(title, [grid] * bool(rows) + [more] * (len(rows) > _SHOWN))


def _findings(
    title: str, found: str, sections: Sequence[Section], facts: Mapping[str, Any]
) -> Findings:
    if facts["private"]:
        text = f"{found}, differentially private for each person at epsilon {facts['epsilon']:g}."
        if facts.get("error"):
            text += f" A count's noise is within {facts['error']:,}, 95% of the time."
        verdict = Note(text, "good", shareable=True)
    else:
        verdict = Note(f"{found}, with no noise and so no privacy.", "warning", shareable=True)
    return Findings(title, verdict, [*sections, spending(facts)], facts)
