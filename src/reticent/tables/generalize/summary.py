"""What a steward reads after ``anonymize``, and the manifest that the recipient gets."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.findings import Block, Findings, Grid, Note, Section, counted, percent
from reticent.core.manifest import Guarantee, Manifest
from reticent.privacy.cells import ANY
from reticent.privacy.models import Model
from reticent.privacy.people import who_was_counted
from reticent.privacy.roles.headers import any_word, name_words
from reticent.tables.coarsening import what_is_left
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.target_summary import join_statement, target_blocks
from reticent.tables.kept import kept_warnings
from reticent.tables.surveys import survey_risk, told_by_weight

WORST_SHOWN = 3
#: With more quasi-identifiers than this, nearly everybody is unique and little stays exact.
WIDE = 9
_WIDELY_KNOWN = any_word(
    """age | birth\\w* | dob | sex | gender | zip | post ?code | city | state | region | country |
    race | ethnic\\w* | marital | occupation | education"""
)


@dataclass(frozen=True)
class ColumnLoss:
    name: str
    #: The mean over the source's rows, a suppressed row losing everything.
    loss: float
    exact: float
    #: The commonest released cell among those of middling loss.
    typical: str


def column_losses(protected: Protected) -> list[ColumnLoss]:
    losses = []
    for name, labelled in protected.generalized.columns.items():
        counts, total = protected.cell_counts(name)
        order = np.lexsort((-counts, labelled.losses))
        middle = order[np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2)]
        typical = int(np.argmax(np.where(labelled.losses == labelled.losses[middle], counts, 0)))
        loss = (counts @ labelled.losses + total - counts.sum()) / total
        exact = counts @ labelled.exact() / total
        losses.append(ColumnLoss(name, float(loss), float(exact), labelled.cells[typical]))
    return losses


def summarize(protected: Protected, notes: Sequence[str]) -> Findings:
    job, losses = protected.job, column_losses(protected)
    rows_in, rows_out = len(job.table), len(protected.table)
    groups, squares = protected.census.groups, protected.census.squares
    weights = [job.treatment.weights.get(column.name, 1.0) for column in losses]

    def mean(figures: Sequence[float]) -> float:
        return float(np.average(figures, weights=weights)) if figures else 0.0

    facts: dict[str, Any] = {
        "method": job.treatment.method,
        "rows_in": rows_in,
        "rows_out": rows_out,
        "rows_suppressed": rows_in - rows_out,
        "k": protected.census.k,
        "groups": groups,
        "loss": math.expm1(mean([math.log1p(column.loss) for column in losses])),
        "mean_cell_loss": mean([column.loss for column in losses]),
        "exact_share": float(np.mean([column.exact for column in losses] or 1)),
        "discernibility": squares + rows_in * (rows_in - rows_out),
        "person": job.people.columns if job.people else [],
        "column_loss": {column.name: column.loss for column in losses},
        "columns": {name: decision.action for name, decision in job.decisions.items()},
        **protected.generalized.facts,
    }
    if job.treatment.method == "suppress":
        facts["cells_blanked"] = sum(_blanked(protected, column.name) for column in losses)
    left_out = (
        f"; {rows_in - rows_out:,} of {rows_in:,} are suppressed" if rows_in > rows_out else ""
    )
    alike = f" of at least {protected.census.k:,} people who look alike"
    verdict = (
        f"Verified: {counted(rows_out, 'row')} in {counted(groups, 'group')}"
        f"{alike if protected.census.k > 1 else ', some of just one person'}{left_out}."
    )
    if protected.projections:
        verdict = (
            f"Verified: {counted(rows_out, 'row')} in each of "
            f"{counted(len(protected.projections), 'projection')}, where every group holds at "
            f"least {counted(facts['k'], 'person', 'people')} of each of its classes{left_out}."
        )
        del facts["discernibility"]
    kept = _kept_notes(protected)
    unprotected = bool(job.having("keep")) and not losses
    if unprotected:
        verdict += " But nothing is generalized, and the kept columns have no protection."
    elif kept:
        verdict += " But columns outside the groups single some of them out."
    lost = target_blocks(protected) if job.treatment.target else _loss_blocks(job, losses, facts)
    sections = [
        Section("Columns", [*_column_blocks(protected), *kept]),
        Section("What was lost", list(lost)),
        Section("Input", [Note(note) for note in [*job.table.notes, *_people_notes(job), *notes]]),
    ]
    if job.survey:
        person = job.people.of_row[protected.generalized.rows] if job.people else None
        risk = survey_risk(protected.table, job.having("quasi"), job.survey, person)
        facts |= risk.facts
        blocks = [*risk.notes, *_household_notes(protected), *_weight_notes(protected, losses)]
        sections.insert(2, Section("Survey", blocks))
    tone: Any = "warning" if kept or unprotected or protected.census.k == 1 else "good"
    if job.household_k > 1:
        verdict += f" At least {facts['household_k']:,} households have each make-up."
    elif job.survey.household:
        unique = percent(facts["unique_households"])
        verdict, tone = f"{verdict} Households are not protected: {unique} are unique.", "warning"
    return Findings(
        "Anonymized table",
        Note(verdict, tone),
        sections,
        facts,
        counted=who_was_counted(job.people),
    )


def _blanked(protected: Protected, name: str) -> int:
    cells = protected.generalized.columns[name].cells
    return int(protected.cell_counts(name)[0] @ np.equal(cells, ANY))


def _household_notes(protected: Protected) -> Iterator[Note]:
    job = protected.job
    if job.household_k == 1:
        return
    if lost := len(job.table) - len(protected.table):
        text = f"Left out {counted(lost, 'row')} of households that stand out by their size."
        yield Note(text + (" Weighted totals are lower by theirs." if job.survey.weight else ""))
    yield Note(
        f"Making households alike blurs their members. ``drop {job.survey.household}`` keeps finer "
        "cells. So does ``unique_households``, for a recipient whom you trust."
    )


def _weight_notes(protected: Protected, losses: Sequence[ColumnLoss]) -> Iterator[Note]:
    job = protected.job
    if job.survey.weight is None:
        return
    if share := protected.singled_out(job.survey.weight):
        yield Note(
            f"{job.survey.weight} singles out {percent(share)} of the people, for anyone who knows "
            "it too, or can work it out from the survey's design.",
            "warning",
        )
    dropped = [n for n in job.having("drop") if job.source.roles[n].role != "identifier"]
    hidden = [*(column.name for column in losses if column.exact < 1), *dropped]
    if told := told_by_weight(job.table, job.survey, hidden):
        yield Note(
            f"{job.survey.weight} gives away {', '.join(told)}: rows with the same weight have the "
            "same value there, which the release hides. Smooth the weights, or release that too.",
            "warning",
        )


def _people_notes(job: Job) -> Iterator[str]:
    if job.treatment.linked:
        yield "The release shows which rows are one person's, so they all share one group."


def _after(first: str, action: str) -> str:
    rest = action.removeprefix("unchanged")
    return first + rest if rest != action else f"{first}, then {action}"


def _column_blocks(protected: Protected) -> Iterator[Block]:
    job = protected.job
    rows = []
    for name, decision in job.decisions.items():
        words, reason = decision.words, decision.reason
        if name in job.harbor:
            words = f"{what_is_left(job.harbor[name])}, then {words}"
        if name in job.perturbed:
            words, reason = job.perturbed[name].words, "kept outside the groups"
        if name in job.recodings:
            words = _after(job.recodings[name].words, words)
        rows.append((name, words, reason))
    yield Grid(rows, ("Column", "Action", "Why"))
    for name, recoding in job.recodings.items():
        for end in ("top", "bottom"):
            if recoding.plain and end in recoding.terms():
                yield Note(
                    f"Sorting by {name} would show whose its extreme values are, so the {end} few "
                    "now share one number. That shifts its mean. To choose another, pass "
                    f"``{end}_code {shlex.quote(f'{name}=X')}``; to release them, X is none."
                )
    yield Note(
        "To change an action, name the column: ``quasi`` generalizes it, ``sensitive`` releases "
        "and protects it, ``keep`` releases it as it is, ``redact`` releases free text without its "
        "identifiers, and ``drop`` removes it."
    )
    yield from {each.attack.name: each.attack for each in job.perturbed.values()}.values()
    if redacted := job.having("redact"):
        yield Note(
            f"The guarantee does not cover {', '.join(redacted)}. Identifiers and each person's "
            "own values were replaced there, but finding is statistical, and a story can identify "
            "without a name. Read the text before you release it.",
            "warning",
        )


def _kept_notes(protected: Protected) -> list[Note]:
    job = protected.job
    names = [
        n for n in job.having("keep", "shift-dates", "relative-dates") if n != job.survey.weight
    ]
    warnings = list(kept_warnings(names, job.having("shift-dates"), protected.singled_out))
    if warnings:
        warnings[-1] += " If others could know a column, move it to ``quasi`` or ``drop``."
    return [Note(text, "warning") for text in warnings]


def _loss_blocks(job: Job, losses: list[ColumnLoss], facts: dict[str, Any]) -> Iterator[Block]:
    if not losses:
        return
    yield Note(
        f"{percent(facts['exact_share'])} of the quasi-identifier cells are exact. The mean loss "
        f"is {facts['mean_cell_loss']:.3f}, where 0 is a cell's own value and 1 is any value."
    )
    if "cells_blanked" in facts:
        yield Note(f"Blanked {counted(facts['cells_blanked'], 'cell')}.")
    ranked = sorted(losses, key=lambda column: -column.loss)
    worst = [c for n, c in enumerate(ranked) if c.loss > (0 if n < WORST_SHOWN else 0.5)]
    if worst:
        rows = [(c.name, f"{c.loss:.2f}", percent(c.exact), c.typical[:60]) for c in worst[:10]]
        yield Grid(rows, ("Worst columns", "Loss", "Exact", "Typical cell"))
    if "levels" in facts:
        levels = ", ".join(f"{name} {level}" for name, level in facts["levels"].items())
        proof = "This is the optimum." if facts["optimal"] else "This is not proven optimal."
        yield Note(f"Levels: {levels}. {proof}", "plain" if facts["optimal"] else "warning")
    if len(losses) > WIDE and worst:
        known = [c.name for c in losses if _WIDELY_KNOWN.search(name_words(c.name))][:6]
        narrow = known if len(known) > 1 else [c.name for c in losses[:6]]
        yield Note(
            f"With {len(losses)} quasi-identifiers, much must be blurred. If outsiders could know "
            "only some, name those, and release the others that you need with ``keep``:"
        )
        yield Note(f"``quasi {shlex.quote(','.join(narrow))}``", command=True)


def manifest_of(protected: Protected) -> Manifest:
    job, table = protected.job, protected.table
    models = [_public(model, protected) for model in job.terms.models]
    terms = replace(job.terms, models=[*models, *(job.population.models if job.population else ())])
    clauses = ", and ".join(model.statement() for model in terms.models)
    known = (
        f"a person's {', '.join(terms.quasi)}" if terms.quasi else "no released cell of a person"
    )
    statement = f"Every group of rows that look alike {clauses}."
    if job.household_k > 1:
        known += ", and the same of everybody in their household"
        statement += (
            f" That holds within each make-up of household, and at least {job.household_k:,} "
            "households have each."
        )
    guarantee = Guarantee(
        "checked",
        join_statement(terms, str(job.treatment.target)) if protected.projections else statement,
        f"Knows {known}, and wants their row or their sensitive values.",
        list(_gaps(job)),
        terms.to_dict(),
    )
    labels = {name: dict(cells.meanings) for name, cells in protected.generalized.columns.items()}
    for name in (name for name in labels if job.harbor.get(name) == "zip"):
        areas = [cell for cell in table[name].values if cell.isdigit() and cell != "000"]
        labels[name] |= {area: {"prefix": area} for area in areas}
    parameters: dict[str, Any] = {
        "kept": job.having("keep"),
        "pseudonymized": job.having("pseudonymize"),
        "shifted": job.having("shift-dates"),
        "types": {name: job.source.roles[name].type for name in table.names},
        "safe_harbor": {name: rule for name, rule in job.harbor.items() if name in table.names},
    }
    if redacted := job.having("redact"):
        parameters["redacted"] = redacted
    if relative := job.having("relative-dates"):
        parameters["relative"] = relative
        parameters["types"] |= dict.fromkeys(relative, "number")
    if job.survey.household:
        parameters |= {"household": job.survey.household, "household_k": job.household_k}
    if job.survey.weight:
        parameters["sampling_weight"] = job.survey.weight
    for name, each in job.perturbed.items():
        parameters.setdefault(each.parameter, {})[name] = each.terms
    if job.recodings:
        parameters["recoded"] = {name: each.terms() for name, each in job.recodings.items()}
        labels = {name: each.meanings() for name, each in job.recodings.items()} | labels
    if job.treatment.target:
        parameters["target"] = job.treatment.target
    labels = {name: meanings for name, meanings in labels.items() if meanings}
    return Manifest("anonymize", job.treatment.method, guarantee, parameters, labels)


def _public(model: Model, protected: Protected) -> Model:
    if not (model.needs_all_values and model.protected):
        return model
    return model.public(protected.table[model.protected].values)


def _gaps(job: Job) -> Iterator[str]:
    if kept := job.having("keep", "shift-dates", "relative-dates"):
        yield f"Anyone who also knows a person's {', '.join(kept)}."
    if redacted := job.having("redact"):
        yield f"Anything in the free text of {', '.join(redacted)}: its redaction is statistical."
    if job.perturbed:
        yield f"The true {', '.join(job.perturbed)}: PRAM and masks only make them less certain."
    if job.survey.household and job.household_k == 1:
        yield "Anyone who knows how large a person's household is, or who else is in it."
    if job.having("pseudonymize"):
        yield "Whoever holds the key, or can tie a pseudonym to a person elsewhere."
    diverse = {model.protected for model in job.treatment.models if model.least_values}
    capped = {model.protected for model in job.treatment.models if model.relative}
    if bare := [name for name in job.having("sensitive") if name not in diverse]:
        yield f"A group in which everybody has the same {', '.join(bare)}."
    if uncapped := [name for name in job.having("sensitive") if name not in capped]:
        yield f"Guessing {', '.join(uncapped)} from a value's share in a group, however high."
    if job.having("sensitive"):
        yield (
            "Guessing a sensitive value from other knowledge, or from shares that the guarantee "
            "allows."
        )
    if job.treatment.linked:
        yield "Anyone who knows how many rows a person has, or several of their released values."
    elif job.people:
        yield "Anyone who knows several of a person's rows, and so several of their groups."
    if target := job.treatment.target:
        yield (
            f"Guessing {target}. The cells are chosen to predict it, and where a cut falls can "
            "hint at the values of the people next to it."
        )
    if job.population:
        yield "Anyone who knows more of who is in the table than that they are in the population."
    if not (job.population and job.population.delta):
        yield "Whether a person is in the data at all."
    yield "Comparing this release with another about the same people."
