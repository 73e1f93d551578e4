"""Check what a table claims, and say in plain words what the audit comes to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from reticent.core.findings import Grid, Note, Section, Tone, band, counted, listed, percent
from reticent.privacy.conclusions import TOLERATED
from reticent.privacy.models import (
    Model,
)
from reticent.tables.audit.case import Case
from reticent.tables.audit.record import Record

#: The least k that passes without remark where nobody has asked for one.
USUAL_K = 5

#: By whether a guarantee was claimed, and by the worst concern.
_OPENINGS = {
    (True, "good"): "The guarantee holds.",
    (True, "warning"): "The guarantee holds.",
    (True, "bad"): "The guarantee holds, but people are still exposed.",
    (False, "good"): "Nobody stands out.",
    (False, "warning"): "Release with care.",
    (False, "bad"): "Not safe to release.",
}
_POPULATION = "the population is not released"
_CHOICES = "people's own choices are not released"
_SEVERAL_ROWS = "some people have several rows, and no released column tells whose"
_WHOSE_ROWS = "it depends on whose each row is, which even the original leaves open"
_GUESSED = "Guessed from the columns. Set them with ``quasi`` and ``sensitive``."
_LIMITS = (
    "An attack that fails here shows only that this attack failed. Someone who knows more, or "
    "holds a later release, may do better."
)


@dataclass
class Claims:
    """The models that a manifest or the user claims, sorted by what became of each."""

    held: list[Model] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    #: The names of the models that could not be checked, by the reason.
    unchecked: dict[str, list[str]] = field(default_factory=dict)

    def check(self, case: Case, quasi: Sequence[str], models: Sequence[Model]) -> None:
        # Counting rows for people overstates k and l, so it can refute them but not confirm.
        tried = [m for m in checkable(models) if m.counts_only or not case.rows_overstate]
        tried = [model for model in tried if model not in case.undecided]
        breaches = dict(zip(tried, case.breaches(quasi, tried), strict=True))
        for model in models:
            if model.wishes:
                self.unchecked.setdefault(_CHOICES, []).append(model.name)
            elif model.needs_population:
                self.unchecked.setdefault(_POPULATION, []).append(model.name)
            elif found := breaches.get(model):
                self.broken += found
            elif model in case.undecided:
                self.unchecked.setdefault(_WHOSE_ROWS, []).append(model.name)
            elif case.rows_overstate:
                self.unchecked.setdefault(_SEVERAL_ROWS, []).append(model.name)
            else:
                self.held.append(model)

    @property
    def gaps(self) -> list[str]:
        return [
            f"{listed(list(dict.fromkeys(names)))} could not be checked: {reason}"
            for reason, names in self.unchecked.items()
        ]

    @property
    def holds(self) -> bool | None:
        return False if self.broken else None if self.unchecked or not self.held else True


def checkable(models: Sequence[Model]) -> list[Model]:
    """The models whose columns a release holds."""
    return [model for model in models if not (model.wishes or model.needs_population)]


def verdict(case: Case, claims: Claims, record: Record) -> tuple[Note, list[Note]]:
    """The opening words, which anyone may read, and the concerns behind them."""
    concerns = [*_plain_concerns(case, claims), *record.alarms]
    concerns.sort(key=lambda note: note.tone != "bad")
    tone: Tone = concerns[0].tone if concerns else "good"
    if claims.broken:
        tone, words = "bad", ["Broken.", *claims.broken]
    elif claims.unchecked:
        tone = "warning" if tone == "good" else tone
        words = [f"Not confirmed. No breach was found, but {'; and '.join(claims.gaps)}."]
        if claims.held:
            words.append(_standing(case, claims))
        if tone == "bad":
            words.insert(0, f"Not safe to release. {_first(concerns)}")
        if case.rows_overstate and case.original_people is None:
            words.append("To confirm it, pass ``original``, and name its ``person``.")
    else:
        words = [_OPENINGS[bool(claims.held), tone], _standing(case, claims)]
        if concerns and case.spread.k > 1:
            words.append(f"However: {_first(concerns)}")
    words.append(_usefulness(case, record))
    return Note(" ".join(filter(None, words)), tone, shareable=True), concerns


def _first(concerns: Sequence[Note]) -> str:
    return concerns[0].text if concerns[0].shareable else concerns[0].coarse


def _usefulness(case: Case, record: Record) -> str:
    if case.original is None:
        advice = "To attack it further and measure its loss, add ``original``."
        return advice if case.spread.k > 1 and not case.rows_overstate else ""
    if not case.quasi:
        return ""
    utility = record.facts["utility"]
    exact = [utility["columns"][n]["exact"] for n in case.quasi]
    text = f"Utility: {percent(fmean(exact))} of quasi-identifier cells are single values"
    if (scores := utility["classifier"]) and record.rates_shareable:
        ours, best = percent(scores["release"]), percent(scores["original"])
        text += f"; a model of {scores['target']} is right for {ours} ({best} on the original)"
    if (utility["false_findings"] or 0) > TOLERATED:
        share = (percent if record.rates_shareable else band)(utility["false_findings"])
        text += f". Not fit for regression: {share} of the coefficients tried are false findings"
    return text + "."


def _standing(case: Case, claims: Claims) -> str:
    groups = case.spread
    unit = ("row", "rows") if case.rows_overstate else ("person", "people")
    if not (known := listed(list(case.quasi))):
        return "No quasi-identifier is released, so everybody is in one group."
    if groups.k == 1:
        unique = groups.groups[1]
        share = percent(unique / groups.people.sum())
        return f"Knowing {known} singles out {counted(unique, *unit)} ({share})."
    clauses = [model.statement() for model in claims.held if not model.least_people]
    also = f" Every group {listed(clauses)}." if clauses else ""
    return f"Knowing {known} never narrows the search below {counted(groups.k, *unit)}.{also}"


def _plain_concerns(case: Case, claims: Claims) -> list[Note]:
    """What is wrong on the table's face."""
    concerns = [
        Note(f"Column {name} may name people: {reason}. Remove it.", "bad", shareable=True)
        for name, reason in case.identifiers.items()
    ]
    k, asked = case.spread.k, any(model.least_people for model in claims.held)
    if k == 1:
        text = "Some people are unique, so whoever knows them finds their row."
        concerns.append(Note(text, "bad", shareable=True))
    elif k < USUAL_K and not asked and not claims.broken:
        text = f"The smallest group has {k} people. {USUAL_K} is a common least."
        concerns.append(Note(text, "warning", shareable=True))
    if case.rows_overstate and not claims.unchecked:
        text = f"k and l may be lower than they look: {_SEVERAL_ROWS}."
        concerns.append(Note(text, "warning", shareable=True))
    return concerns


def assumptions(case: Case, guessed: bool) -> Section:
    whose = f"Told apart by {listed(case.people.columns)}." if case.people else "One row each."
    rows = {
        "Attacker knows": listed(list(case.quasi), 99),
        "Attacker wants": listed(list(case.sensitive), 99) or "Which row is whose",
        "Left out of the groups": listed(case.others, 99),
        "Roles": _GUESSED if guessed else "",
        "People": "Some have several rows; the figures count rows."
        if case.rows_overstate
        else whose,
        "Limits": _LIMITS,
    }
    grid = Grid([row for row in rows.items() if row[1]], shareable=True)
    return Section("What was assumed", [grid])
