"""Policies and budgets in words. They are made from JSON, so a server's answers read the same."""

from collections.abc import Mapping, Sequence
from typing import Any

from reticent.core.findings import Findings, Grid, Note, Section, counted
from reticent.gateway.policy import Policy
from reticent.privacy.budget import Budget
from reticent.privacy.ledger import Ledger

#: Of a column's categories. JSON has them all.
_MOST_SHOWN = 50


def amounts(budget: Mapping[str, float | None]) -> str:
    """The parts of a budget that are neither unlimited nor, past epsilon, nothing."""
    epsilon, delta, count = budget["epsilon"], budget["delta"], budget["count"]
    parts = [] if epsilon is None else [f"epsilon {epsilon:g}"]
    parts += [f"delta {delta:g}"] if delta else []
    parts += [] if count is None else [counted(int(count), "question")]
    return ", ".join(parts) or "no limit"


def _left(budget: Mapping[str, float | None]) -> str:
    rho = budget.get("rho")
    return amounts(budget) + (f" (or rho {rho:.4g})" if rho else "")


def spending(facts: Mapping[str, Any]) -> Section:
    rows = [("Charged", _used(facts["charged"])), ("Left", _left(facts["left"]))]
    blocks: list[Grid | Note] = [Grid(rows, shareable=True)]
    if facts["stored_at"]:
        words = f"This is the stored answer, on the data as it was at {facts['stored_at']}."
        anew = " Another epsilon buys a new one." if facts["private"] else ""
        blocks.append(Note(words + anew, shareable=True))
    return Section("Budget", blocks)


def description(facts: Mapping[str, Any]) -> Findings:
    rows = [
        (
            name,
            column["type"],
            ", ".join(map(str, (column["categories"] or ())[:_MOST_SHOWN]))
            or " to ".join(map(str, column["bounds"] or ())),
        )
        for name, column in facts["columns"].items()
    ]
    answers = "differentially private" if facts["private"] else "exact"
    verdict = Note(f"Answers from {facts['table']} are {answers}. Left: {_left(facts['left'])}.")
    grid = Grid(rows, ("Column", "Type", "Public values"))
    sections = [Section("Columns", [grid])]
    if links := facts.get("links"):
        sections.append(Section("Joins", [Grid(list(links.items()), ("Foreign key", "Key"))]))
    return Findings("Policy", verdict, sections, facts)


def accounts(policy: Policy, ledger: Ledger, last: int, misfits: Sequence[Note] = ()) -> Findings:
    def account(cap: Budget, spent: Budget) -> dict[str, Any]:
        return {"spent": spent.facts(), "left": cap.left(spent).facts()}

    total = account(policy.accounts.total, ledger.spent())
    analysts = {name: account(a.cap, ledger.spent(name)) for name, a in policy.analysts.items()}
    log: Any = [entry._asdict() | {"cost": entry.cost.facts()} for entry in ledger.entries(last)]
    rows = [(name, _used(each["spent"]), _left(each["left"])) for name, each in analysts.items()]
    sections = [Section("Analysts", [Grid(rows, ("Analyst", "Spent", "Left of their own"))])]
    if misfits:
        sections.append(Section("Cells", misfits))
    if log:
        lines = [(e["at"], e["analyst"], e["purpose"], e["outcome"], e["shape"]) for e in log]
        sections.append(
            Section("Log", [Grid(lines, ("When", "Who", "Purpose", "Outcome", "Request"))])
        )
    verdict = Note(f"Spent in all: {_used(total['spent'])}. Left: {_left(total['left'])}.")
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
    if rho := budget.get("rho"):
        rest = amounts(budget if budget["epsilon"] else {**budget, "epsilon": None})
        return f"rho {rho:g}, {rest}"
    return amounts(budget) if budget["count"] else "nothing"
