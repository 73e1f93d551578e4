"""Answers and budgets in words. They are made from JSON, so a server's answers read the same."""

from collections.abc import Mapping, Sequence
from typing import Any

from reticent.core.findings import Findings, Grid, Note, Section, counted
from reticent.gateway.policy import Policy
from reticent.io.table import Column, Table
from reticent.privacy.budget import Budget
from reticent.privacy.ledger import Ledger

_MOST_SHOWN = 200


def amounts(budget: Mapping[str, float | None]) -> str:
    """The parts of a budget that are neither unlimited nor, past epsilon, nothing."""
    epsilon, delta, count = budget["epsilon"], budget["delta"], budget["count"]
    parts = [] if epsilon is None else [f"epsilon {epsilon:g}"]
    parts += [f"delta {delta:g}"] if delta else []
    parts += [] if count is None else [counted(int(count), "question")]
    return ", ".join(parts) or "no limit"


def spending(facts: Mapping[str, Any]) -> Section:
    rows = [("Charged", _used(facts["charged"])), ("Left", amounts(facts["left"]))]
    blocks: list[Grid | Note] = [Grid(rows, shareable=True)]
    if facts["stored_at"]:
        words = f"This is the stored answer, on the data as it was at {facts['stored_at']}."
        anew = " Another epsilon buys a new one." if facts["private"] else ""
        blocks.append(Note(words + anew, shareable=True))
    return Section("Budget", blocks)


def answer_findings(facts: Mapping[str, Any]) -> Findings:
    shown = zip(facts["rows"][:_MOST_SHOWN], facts["intervals"], strict=False)
    cells = [list(map(_cell, row, intervals)) for row, intervals in shown]
    blocks: list[Grid | Note] = [Grid(cells, facts["columns"], shareable=True)]
    if len(facts["rows"]) > _MOST_SHOWN:
        blocks.append(
            Note(f"These are the first {_MOST_SHOWN} rows. ``output`` and ``json`` give all.")
        )
    blocks += [Note(note, shareable=True) for note in facts["notes"]]
    rows = counted(len(facts["rows"]), "row")
    if facts["private"]:
        cost = amounts({**facts, "count": None})
        verdict = Note(
            f"{rows}, differentially private for each person at {cost}. Each range in brackets "
            "holds the value without noise at least 95% of the time.",
            "good",
            shareable=True,
        )
    else:
        verdict = Note(f"{rows}, exact: no differential privacy.", "warning", shareable=True)
    return Findings("Answer", verdict, [Section("Answer", blocks), spending(facts)], facts)


def answer_table(facts: Mapping[str, Any]) -> Table:
    columns: dict[str, list[Any]] = {}
    for n, name in enumerate(facts["columns"]):
        columns[name] = [row[n] for row in facts["rows"]]
        if any(intervals := [row[n] for row in facts["intervals"]]):
            for end, suffix in enumerate(["_low", "_high"]):
                while name + suffix in facts["columns"]:
                    suffix += "_"
                columns[name + suffix] = [interval[end] for interval in intervals]
    return Table(
        [Column.from_texts(name, list(map(_text, cells))) for name, cells in columns.items()]
    )


def description(facts: Mapping[str, Any]) -> Findings:
    rows = [
        (
            name,
            column["type"],
            ", ".join(map(str, column["categories"] or ()))
            or " to ".join(map(str, column["bounds"] or ())),
        )
        for name, column in facts["columns"].items()
    ]
    answers = "differentially private" if facts["private"] else "exact"
    verdict = Note(f"Answers from {facts['table']} are {answers}. Left: {amounts(facts['left'])}.")
    grid = Grid(rows, ("Column", "Type", "Public values"))
    return Findings("Policy", verdict, [Section("Columns", [grid])], facts)


def accounts(policy: Policy, ledger: Ledger, last: int, misfits: Sequence[Note] = ()) -> Findings:
    def account(cap: Budget, spent: Budget) -> dict[str, Any]:
        return {"spent": spent.facts(), "left": cap.less(spent).facts()}

    total = account(policy.accounts.total, ledger.spent())
    analysts = {name: account(a.cap, ledger.spent(name)) for name, a in policy.analysts.items()}
    log: Any = [entry._asdict() | {"cost": entry.cost.facts()} for entry in ledger.entries(last)]
    rows = [(name, _used(each["spent"]), amounts(each["left"])) for name, each in analysts.items()]
    sections = [Section("Analysts", [Grid(rows, ("Analyst", "Spent", "Left of their own"))])]
    if misfits:
        sections.append(Section("Cells", misfits))
    if log:
        lines = [(e["at"], e["analyst"], e["purpose"], e["outcome"], e["shape"]) for e in log]
        sections.append(
            Section("Log", [Grid(lines, ("When", "Who", "Purpose", "Outcome", "Request"))])
        )
    verdict = Note(f"Spent in all: {_used(total['spent'])}. Left: {amounts(total['left'])}.")
    return Findings("Budget", verdict, sections, {**total, "analysts": analysts, "log": log})


def promise(policy: Policy) -> Section:
    if not policy.exact:
        cap = amounts(policy.accounts.total.facts())
        kind, statement = "By construction", f"Differential privacy for each person: {cap}."
        gaps = "Response times; whoever can read the data or reset the ledger."
    elif policy.exact.auditing:
        kind, statement = "Checked", "No sum over fewer than min_people can be derived."
        gaps = "The known columns; close estimates; an analyst who knows some people's values."
    else:
        kind, statement = "None", "Size and overlap control only make attacks longer."
        gaps = "Trackers, and linear systems of answers."
    rows = [(kind, statement), ("Attacker", "All analysts together."), ("Not covered", gaps)]
    return Section("Guarantee", [Grid(rows, shareable=True)])


def _used(budget: Mapping[str, float | None]) -> str:
    return amounts(budget) if budget["count"] else "nothing"


def _text(value: Any) -> str:
    return "" if value is None else str(value).lower() if type(value) is bool else str(value)


def _cell(value: Any, interval: Any) -> str:
    if interval is None:
        return "NULL" if value is None else f"{value:.12g}" if type(value) is float else str(value)
    low, high = ("?" if end is None else _short(end) for end in interval)
    return f"{'NULL' if value is None else _short(value)} [{low}, {high}]"


def _short(value: Any) -> str:
    if type(value) is not float:
        return str(value)
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
