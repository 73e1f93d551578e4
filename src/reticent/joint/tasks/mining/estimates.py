"""A fitted formula as a study reports it: coefficients, and how sure each one is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.core.findings import Grid, Note, Section, counted
from reticent.joint.tasks.task import TaskResult
from reticent.mining.scores import Feature, ScoreModel

_CONFIDENCE = 0.95
#: A ratio's logarithm is cut here, so that a fit without bound still gives numbers.
_LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class Precision:
    people: int
    #: Standard errors in the columns' own units, the intercept's first. None under a penalty.
    errors: Floats | None
    #: What a coefficient's exponential is called: "odds" or "hazard". Empty for least squares.
    ratio: str = ""


def regression_result(
    target: str,
    features: Sequence[Feature],
    coefficients: Floats,
    used: Bools,
    precision: Precision | None,
    about: dict[str, Any],
) -> TaskResult:
    """From a fit in the columns' own units, the intercept first."""
    units, origins = np.array([(f.unit, f.origin) for f in features]).T
    constant = coefficients[:1] + coefficients[1:] @ origins
    model = ScoreModel(target, (), features, constant, coefficients[None, 1:] * units, about=about)
    return linear_result(model, used, precision)


def linear_result(model: ScoreModel, used: Bools, precision: Precision | None) -> TaskResult:
    """In the columns' own units. With two classes, a positive score speaks for the second."""
    units, origins = np.array([(f.unit, f.origin) for f in model.features]).T
    slopes = model.linear / units
    table, names = (
        np.c_[model.constant - slopes @ origins, slopes],
        [f.name for f in model.features],
    )
    titles = [f"{model.target}={name}" for name in model.classes] or [model.target]
    if len(titles) == 2:
        table, titles = table[1:], titles[1:]
    fits: list[dict[str, Any]] = [
        {"intercept": row[0], "coefficients": dict(zip(names, row[1:], strict=True))}
        for row in table.tolist()
    ]
    facts = fits[0] if len(fits) == 1 else {"classes": dict(zip(model.classes, fits, strict=True))}
    cells = {"Column": ["(intercept)", *names]}
    cells |= {title: [f"{v:.6g}" for v in row] for title, row in zip(titles, table, strict=True)}
    verdict, notes = f"Fitted {titles[0] if len(titles) == 1 else model.target}", []
    verdict += f" on {counted(len(names), 'column')}"
    if precision:
        verdict += f", over {counted(precision.people, 'person', 'people')}"
        found, cells = _inference(names, table[0], used, precision)
        facts |= found
        model = replace(model, about={**model.about, **found})
        if precision.errors is None:
            notes.append(Note("A penalized fit has no standard errors or p-values."))
        if any(feature.category is not None for feature in model.features):
            notes.append(Note("Each category is compared with the one of its column not listed."))
    if dropped := [name for name, kept in zip(names, used, strict=True) if not kept]:
        text = "These repeat earlier columns, or hardly vary within their bounds, and got 0"
        notes.append(Note(f"{text}: {', '.join(dropped)}.", "warning"))
    rows = list(zip(*cells.values(), strict=True))
    if precision and precision.ratio == "hazard":
        rows = rows[1:]
        del facts["intercept"]
    section = Section("Model", [Grid(rows, list(cells)), *notes])
    return TaskResult(f"{verdict}.", model, {**facts, "dropped": dropped}, [section])


def _inference(
    names: Sequence[str], values: Floats, used: Bools, precision: Precision
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Wald intervals and tests: as facts, and as the columns of a table with an intercept's row."""
    from scipy import special

    kept = np.r_[True, used]

    def by_column(figures: Floats) -> dict[str, Any]:
        rows = zip(names, figures[1:].tolist(), used, strict=True)
        return {name: figure if there else None for name, figure, there in rows}

    def spelled(figures: Floats, form: str) -> list[str]:
        texts = [" to ".join(format(v, form) for v in np.atleast_1d(row)) for row in figures]
        return [text if there else "" for text, there in zip(texts, kept, strict=True)]

    facts: dict[str, Any] = {"people": precision.people}
    cells = {"Column": ["(intercept)", *names], "Coefficient": [f"{v:.6g}" for v in values]}
    if (errors := precision.errors) is None:
        return facts, cells
    sizes, upper = np.abs(values) / np.maximum(errors, 1e-300), (1 + _CONFIDENCE) / 2
    if precision.ratio:
        reach, chances = special.ndtri(upper), 2 * special.ndtr(-sizes)
    else:
        freedom = max(precision.people - int(kept.sum()), 1)
        reach, chances = special.stdtrit(freedom, upper), 2 * special.stdtr(freedom, -sizes)
    intervals = values[:, None] + np.outer(errors, [-reach, reach])
    facts |= {"standard_errors": by_column(errors), "intervals": by_column(intervals)}
    facts["p_values"] = by_column(chances)
    if precision.ratio != "hazard":
        facts["intercept_standard_error"] = float(errors[0])
    cells["Std. error"] = spelled(errors, ".4g")
    if precision.ratio:
        ratios, intervals = (np.exp(np.minimum(v, _LARGEST_EXPONENT)) for v in (values, intervals))
        facts[f"{precision.ratio}_ratios"] = by_column(ratios)
        facts[f"{precision.ratio}_ratio_intervals"] = by_column(intervals)
        cells[f"{precision.ratio.capitalize()} ratio"] = spelled(ratios, ".4g")
    cells[f"{_CONFIDENCE:.0%} interval"] = spelled(intervals, ".4g")
    cells["p"] = ["<0.001" if text == "0.000" else text for text in spelled(chances, ".3f")]
    return facts, cells
