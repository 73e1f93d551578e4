"""``audit --analysis``: the steward's own model, fitted to the original and to the release."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import (
    Block,
    Findings,
    Grid,
    Note,
    Section,
    Tone,
    counted,
    listed,
    percent,
)
from reticent.core.options import as_list
from reticent.core.progress import progress
from reticent.io.table import Table
from reticent.privacy.conclusions import (
    SIGNIFICANT,
    Terms,
    category_terms,
    independent,
    number_terms,
)
from reticent.privacy.labels import Labels
from reticent.release.subject import AuditRequest, Subject
from reticent.tables.analysis import fitting
from reticent.tables.analysis.formula import Formula, Variable, read_formula
from reticent.tables.audit.reading import listed_labels, named_like
from reticent.tables.hierarchy_files import read_hierarchies

_MOST_CATEGORIES, _MOST_COEFFICIENTS = 50, 200
_MEASURES = {"linear": "Coefficient", "logistic": "Odds ratio", "Cox": "Hazard ratio"}
_KEY = (
    "Brackets hold 95% intervals. Overlap is the mean share of each interval that lies in the "
    "other: 100% where they agree, and 0% where they do not meet."
)


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - SIGNIFICANT * self.error, self.value + SIGNIFICANT * self.error

    @property
    def finding(self) -> int:
        """Its sign where it is significant, and otherwise 0."""
        return int(np.sign(self.value)) if abs(self.value) > SIGNIFICANT * self.error else 0

    def overlap(self, other: "Estimate") -> float:
        lows, highs = zip(self.interval, other.interval, strict=True)
        shared = min(highs) - max(lows)
        widths = [2 * SIGNIFICANT * each.error for each in (self, other)]
        return sum(shared / width for width in widths) / 2 if shared > 0 else float(self == other)

    def spelled(self, *, ratio: bool) -> str:
        figures = np.array([self.value, *self.interval])
        figures = np.exp(figures.clip(-700, 700)) if ratio else figures
        # Enough digits to tell the interval's ends apart.
        with np.errstate(all="ignore"):
            needed = np.log10(abs(figures[0]) / (figures[2] - figures[1]))
        digits = int(np.clip(np.nan_to_num(needed) + 3, 3, 6))
        value, low, high = (f"{figure:.{digits}g}" for figure in figures)
        return f"{value} ({low} to {high})"


def with_analyses(
    findings: Findings, subject: Subject, request: AuditRequest, formulas: Any
) -> Findings:
    """An audit's findings, with a section for each formula after the concerns."""
    manifest = subject.manifest
    release = request.open(subject.data, ours=manifest is not None)
    original = named_like(request.open(request.original), release)
    for table in (release, original):
        table.require_memory("``analysis``")
    labels = listed_labels(read_hierarchies(request.hierarchies, release.names))
    shared = release.select(name for name in release.names if name in original.names)
    progress("Fitting models")
    sections, facts = [], []
    for text in as_list(formulas):
        formula = read_formula(str(text), shared)
        section, found = compare(
            formula, original, shared, {**labels, **(manifest.labels if manifest else {})}
        )
        sections.append(section)
        facts.append(found)
    verdict = findings.verdict
    if false := sum(term["false_finding"] for found in facts for term in found["terms"]):
        added = f" In ``analysis``, the release gives {counted(false, 'false finding')}."
        tone: Tone = "bad" if verdict.tone == "bad" else "warning"
        verdict = replace(verdict, text=verdict.text + added, tone=tone)
    sections = [*findings.sections[:1], *sections, *findings.sections[1:]]
    return replace(
        findings, verdict=verdict, sections=sections, facts={**findings.facts, "analyses": facts}
    )


def compare(
    formula: Formula, original: Table, release: Table, labels: Labels
) -> tuple[Section, dict[str, Any]]:
    model, outcomes = _outcomes(formula, original, release, labels)
    names, predictors = _predictors(formula, original, release, labels)
    before, after = (_fit(model, x, y) for x, y in zip(predictors, outcomes, strict=True))
    if not before:
        raise InputError(
            "``analysis`` cannot be fitted to the original: too few rows have all of its "
            "columns, or they do not vary."
        )
    rows, ratio = [], model != "linear"
    terms: list[dict[str, Any]] = []
    for place, truth in before.items():
        found = after.get(place)
        false = bool(found and found.finding not in (0, truth.finding))
        lost = bool(truth.finding and not (found and found.finding))
        overlap = truth.overlap(found) if found else 0.0
        shown = found.spelled(ratio=ratio) if found else "cannot be estimated"
        remark = "false finding" if false else "finding lost" if lost else ""
        rows.append((names[place], truth.spelled(ratio=ratio), shown, percent(overlap), remark))
        sides = {"original": vars(truth), "release": found and vars(found)}
        terms.append(
            {
                "term": names[place],
                **sides,
                "overlap": overlap,
                "false_finding": false,
                "finding_lost": lost,
            }
        )
    mean = float(np.mean([term["overlap"] for term in terms]))
    blocks: list[Block] = [
        Grid(rows, (_MEASURES[model], "Original", "Release", "Overlap", "")),
        Note(f"A {model} model. The mean overlap is {percent(mean)}. {_KEY}"),
    ]
    if wrong := [str(term["term"]) for term in terms if term["false_finding"]]:
        text = f"The release would show an effect of {listed(wrong)} that the original does not."
        blocks.append(
            Note(
                text,
                "warning",
                coarse="The release would show an effect that the original does not.",
            )
        )
    facts = {"formula": formula.text, "model": model, "overlap": mean, "terms": terms}
    return Section(f"Analysis: {formula.text}", blocks), facts


def _outcomes(
    formula: Formula, original: Table, release: Table, labels: Labels
) -> tuple[str, list[Floats]]:
    """The kind of model, and its outcomes in each table."""
    *times, last = formula.outcomes
    binary = not last.change and np.count_nonzero(~original[last.column].missing) == 2
    variables = [*times, replace(last, change="category") if binary else last]
    if times and not binary:
        raise UsageError(f"``analysis``: the event {last.column} must have two values, as 0 and 1.")
    parts = [_values(variable, original, release, labels) for variable in variables]
    if wrong := [
        v.column for v, part in zip(variables, parts, strict=True) if len(part.names) != 1
    ]:
        raise UsageError(f"``analysis``: the outcome {wrong[0]} must hold numbers, or two values.")
    sides = [np.hstack([part.before for part in parts]), np.hstack([part.after for part in parts])]
    return "Cox" if times else "logistic" if binary else "linear", sides


def _predictors(
    formula: Formula, original: Table, release: Table, labels: Labels
) -> tuple[list[str], list[Floats]]:
    names, before, after = [], [], []
    for term in formula.terms:
        parts = [_values(variable, original, release, labels) for variable in term]
        for places in product(*(range(len(part.names)) for part in parts)):
            chosen = list(zip(parts, places, strict=True))
            names.append(":".join(part.names[place] for part, place in chosen))
            before.append(np.prod([part.before[:, place] for part, place in chosen], axis=0))
            after.append(np.prod([part.after[:, place] for part, place in chosen], axis=0))
            if len(names) > _MOST_COEFFICIENTS:
                raise UsageError(f"``analysis`` fits at most {_MOST_COEFFICIENTS} coefficients.")
    if not names:
        raise UsageError("``analysis``: no column after the ~ varies.")
    return names, [np.column_stack(before), np.column_stack(after)]


def _values(variable: Variable, original: Table, release: Table, labels: Labels) -> Terms:
    """For each row of each table. Categories are compared with the first, and missing is NaN."""
    raw, cells = original[variable.column], release[variable.column]
    if raw.kind == "text" and variable.change in ("log", "square"):
        raise UsageError(f"``analysis``: {raw.name} does not hold numbers.")
    if raw.kind == "text" or variable.change == "category":
        order = np.arange(len(raw.missing)) if raw.kind == "text" else np.argsort(raw.value_numbers)
        if len(levels := order[~raw.missing[order]]) > _MOST_CATEGORIES:
            raise UsageError(f"``analysis``: {raw.name} has over {_MOST_CATEGORIES} categories.")
        terms = category_terms(raw, cells, labels, levels[1:])
    else:
        terms = number_terms(raw, cells, labels)
    before, after = (
        np.where(column.missing[:, None], np.nan, side)[column.codes]
        for column, side in [(raw, terms.before), (cells, terms.after)]
    )
    if variable.change == "log":
        before, after = (np.log(np.where(side > 0, side, np.nan)) for side in (before, after))
        return Terms([f"log({raw.name})"], before, after)
    if variable.change == "square":
        return Terms([f"{raw.name}^2"], before**2, after**2)
    return Terms(terms.names, before, after)


def _fit(model: str, x: Floats, outcomes: Floats) -> dict[int, Estimate]:
    """On the complete rows. A term that follows from the others gets no estimate."""
    complete = ~np.isnan(x).any(axis=1) & ~np.isnan(outcomes).any(axis=1)
    x, outcomes = x[complete], outcomes[complete]
    if len(x) < x.shape[1] + 2 or not np.ptp(outcomes[:, -1]):
        return {}
    x = x - x.mean(axis=0)
    if not len(places := np.flatnonzero(independent(x.T @ x / len(x)))):
        return {}
    unit = x[:, places].std(axis=0)
    fit: Any = {"linear": fitting.linear, "logistic": fitting.logistic, "Cox": fitting.cox}[model]
    values, errors = (figures / unit for figures in fit(x[:, places] / unit, *outcomes.T))
    return dict(zip(places.tolist(), map(Estimate, values.tolist(), errors.tolist()), strict=True))
