"""A release beside its original, as sections of a report. The rows may be in any order."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.findings import Block, Chart, Grid, Note, Section, counted, percent
from reticent.core.progress import progress
from reticent.io.table import Column, Table
from reticent.privacy import utility
from reticent.privacy.conclusions import check_conclusions
from reticent.privacy.cover import Cover, Matcher
from reticent.privacy.features import Features
from reticent.privacy.labels import Labels
from reticent.privacy.linkage import nearest, sample_rows, standardized
from reticent.privacy.utility import RATES_SHAREABLE_FROM, Binned, bin_values

#: Indicator columns for each column of a model, and rows on which a model is tested.
CATEGORIES, _TESTED = 30, 2500
_CHARTS = 6
_ADVICE = "Test your own model with ``analysis``."


@dataclass(frozen=True)
class _Pair:
    """One column, before and after."""

    name: str
    bins: list[str]
    before: Binned
    after: Binned
    #: The share of cells that are one value, and the mean share of other values that a cell fits.
    exact: float
    loss: float
    words: str

    @property
    def change(self) -> float:
        return utility.distribution_change(self.before, self.after)


def compare(
    original: Table,
    release: Table,
    rng: np.random.Generator,
    *,
    target: str | None = None,
    labels: Labels | None = None,
    sampled: bool = False,
) -> tuple[list[Section], dict[str, Any]]:
    """Measure every column of the release, each of which the original must have.

    Two tables that were ``sampled`` apart reach other conclusions by chance, so none are compared.
    """
    progress("Measuring what was lost")
    labels, rates = labels or {}, len(release) >= RATES_SHAREABLE_FROM
    pairs = [_pair(original[name], release[name], labels.get(name)) for name in release.names]
    facts: dict[str, Any] = {
        "columns": {
            p.name: {"exact": p.exact, "loss": p.loss, "distribution_change": p.change}
            for p in pairs
        },
        **_statistics(pairs, rng),
        **_models(original, release, target, labels, rng),
    }
    found = None if sampled else check_conclusions(original, release, labels)
    facts |= found.facts if found else {"false_findings": None}
    worst = sorted(pairs, key=lambda pair: (-pair.loss, -pair.change))
    rows = [(p.name, percent(p.exact), percent(p.loss), percent(p.change), p.words) for p in worst]
    columns: list[Block] = [
        Grid(rows, ("Column", "Single values", "Loss", "Shift", "What is left"), shareable=rates),
        Note(
            "Loss is the share of a column's other values that a cell could be mistaken for. Shift "
            "is the share of rows that would have to move to restore its distribution, with each "
            "coarse cell spread evenly over the values that it fits.",
            shareable=rates,
        ),
    ]
    if len(release) < len(original):
        gone = percent(1 - len(release) / len(original))
        columns.append(Note(f"Besides, {gone} of the rows were left out.", shareable=rates))
    changed = sorted((p for p in pairs if p.change > 1e-9), key=lambda pair: -pair.change)
    charts = [_chart(pair) for pair in changed[:_CHARTS]]
    return [
        Section("Loss by column", columns),
        Section("Conclusions", [found.note(_ADVICE)] if found else []),
        Section("Analyses on the release", [Grid(_analyses(facts, target), shareable=rates)]),
        Section("Distributions that changed most", charts),
    ], facts


def _pair(raw: Column, cells: Column, meanings: Mapping[str, Any] | None) -> _Pair:
    cover, (bin_of_value, bins) = Cover.of(cells, raw, meanings), bin_values(raw)
    ordered, whole = raw.kind != "text", np.eye(len(bins))
    # A number that the original lacks falls beside its neighbour; an unknown text, anywhere.
    numbers = cover.exact & ordered
    spread = np.flatnonzero(~numbers)
    inside = np.column_stack([cover.total(bin_of_value == b)[spread] for b in range(len(bins))])
    inside[inside.sum(axis=1) == 0] = np.bincount(bin_of_value, minlength=len(bins))
    distinct, alike = np.unique(inside / inside.sum(axis=1)[:, None], axis=0, return_inverse=True)
    codes = bin_of_value[cover.typical]
    codes[spread] = len(bins) + alike

    rows = np.bincount(cells.codes) / len(cells)
    widths = np.where(cover.exact, 1, np.maximum(cover.width, 1))
    exact = 1 - float(rows @ ~cover.exact)
    return _Pair(
        raw.name,
        bins,
        Binned(whole, bin_of_value[raw.codes], ordered),
        Binned(np.vstack([whole, distinct]), codes[cells.codes], ordered),
        max(exact, 0.0),
        min(float(rows @ (widths - 1)) / max(len(cover.place) - 1, 1), 1.0),
        _words(cells, rows, cover.exact, widths == len(cover.place)),
    )


def _words(cells: Column, rows: Floats, exact: Bools, blank: Bools) -> str:
    if exact.all():
        return "Every cell is one value"
    if (blank & ~exact).all():
        return "Nothing: every cell is hidden"
    typical = cells.values[int(np.argmax(rows * ~exact))]
    typical = typical if len(typical) <= 40 else typical[:39] + "…"
    hidden, kept = rows @ (blank & ~exact), rows @ exact
    if hidden > 0.5:
        return "Little: most cells are hidden"
    others = "hidden" if hidden > (1 - kept) / 2 else f"like {typical}"
    return f"Mostly exact; else often {others}" if kept > 0.5 else f"Coarse; often {others}"


def _chart(pair: _Pair) -> Chart:
    series = {"Original": pair.before.distribution(), "Release": pair.after.distribution()}
    shown = {name: (100 * shares).tolist() for name, shares in series.items()}
    return Chart("bars", pair.name, pair.bins, shown, y_label="% of rows")


def _statistics(pairs: list[_Pair], rng: np.random.Generator) -> dict[str, Any]:
    before, after = [pair.before for pair in pairs], [pair.after for pair in pairs]
    errors = np.quantile(utility.query_errors(before, after, rng), [0.5, 0.9]).tolist()
    return {
        "query_error": {"median": errors[0], "ninth_decile": errors[1]},
        "association_change": _mean_and_most(utility.association_changes(before, after, rng)),
    }


def _mean_and_most(changes: Floats) -> dict[str, float] | None:
    return {"mean": float(changes.mean()), "most": float(changes.max())} if len(changes) else None


def _models(
    original: Table, release: Table, target: str | None, labels: Labels, rng: np.random.Generator
) -> dict[str, Any]:
    """Correlations, clusters and a classifier, on cells turned back into numbers."""
    facts: dict[str, Any] = {"correlation_change": None, "classifier": None}
    numeric = [name for name in release.names if original[name].kind != "text"]
    if len(numeric) > 1:
        features = Features(numeric, labels, 1).fit(release)
        plain = np.isin(features.get_feature_names_out(), numeric)
        before, after = (features.encode(table)[:, plain] for table in (original, release))
        facts["correlation_change"] = _mean_and_most(utility.correlation_changes(before, after))

    names = [name for name in release.names if name != target] or release.names
    features = Features(names, labels, CATEGORIES).fit(original)
    rows = [sample_rows(len(table), utility.MODEL_ROWS, rng) for table in (original, release)]
    before, after = features.encode(original, rows[0]), features.encode(release, rows[1])
    # Numbers count in standard units, and indicators as they are.
    plain = np.isin(features.get_feature_names_out(), names)
    before[:, plain], after[:, plain] = (
        standardized(x[:, plain], before[:, plain]) for x in (before, after)
    )
    facts["misclassification_error"] = utility.cluster_error(before, after, rng)
    if target and names != release.names and len(original) >= 10:
        facts["classifier"] = _classifier(original, release, target, labels, rng)
    return facts


def _classifier(
    original: Table, release: Table, target: str, labels: Labels, rng: np.random.Generator
) -> dict[str, Any]:
    """Train on each table without the tested people, and test on their original rows."""
    progress("Training a classifier")
    truth, taught = utility.classes(original[target], release[target], labels.get(target))
    order = rng.permutation(len(original))
    tested, others = np.split(order, [min(len(order) // 5, _TESTED)])
    others, rows = others[: utility.MODEL_ROWS], rng.permutation(len(release))
    rows = rows[: utility.MODEL_ROWS + _TESTED]
    names = [name for name in release.names if name != target]

    features = Features(names, labels, CATEGORIES).fit(original)
    known, asked = features.encode(original, others), features.encode(original, tested)
    best = utility.classifier_accuracy(known, truth[others], asked, truth[tested], rng)

    features = Features(names, labels, CATEGORIES).fit(release)
    inside = original.take(tested[: max(len(tested) * len(rows) // len(original), 1)])
    rows = rows[_without(release.take(rows), inside, labels)] if len(rows) > 1 else rows
    known, asked = features.encode(release, rows), features.encode(original, tested)
    accuracy = utility.classifier_accuracy(known, taught[rows], asked, truth[tested], rng)
    guess = float(np.mean(truth[tested] == np.bincount(truth[others]).argmax()))
    return {"target": target, "release": accuracy, "original": best, "baseline": guess}


def _without(release: Table, people: Table, labels: Labels) -> Ints:
    """The released rows but for these people's.

    No row says whose it is, so the tightest one that fits a person goes, or else the nearest.
    """
    counts = release.count(release.names)
    cells, raws = counts.distinct.columns, people.select(release.names).columns
    covers = [Cover.of(c, raw, labels.get(c.name)) for c, raw in zip(cells, raws, strict=True)]
    person, row = Matcher(covers, [c.codes for c in cells]).match([raw.codes for raw in raws])
    breadth = np.sum([np.log1p(v.width)[c.codes] for v, c in zip(covers, cells, strict=True)], 0)
    order = np.lexsort((breadth[row], person))
    own = row[order[np.unique(person, return_index=True)[1]]]
    if len(unfitted := np.setdiff1d(np.arange(len(people)), person)):
        features = Features(None, labels, CATEGORIES).fit(release)
        among, points = features.encode(counts.distinct), features.encode(people, unfitted)
        own = np.append(own, nearest(standardized(points, among), standardized(among)))
    order = np.argsort(counts.of_row)
    alike = counts.of_row[order]
    copy = np.arange(len(order)) - np.searchsorted(alike, alike)
    return order[copy >= np.bincount(own, minlength=len(counts.rows))[alike]]


def _analyses(facts: Mapping[str, Any], target: str | None) -> list[tuple[str, str]]:
    median, decile = map(percent, facts["query_error"].values())
    counts = f"{counted(utility.QUERIES, 'random count')} with up to three conditions"
    rows = [("Counts", f"Typically off by {median}; 1 in 10 by over {decile} ({counts}).")]
    for title, key, measure in [
        ("Correlations", "correlation_change", "Pearson's r between numbers"),
        ("Associations", "association_change", "Cramér's V between columns"),
    ]:
        if change := facts[key]:
            moved = f"by {change['mean']:.3f} on average, and {change['most']:.3f} at most"
            rows.append((title, f"{measure} moves {moved}."))
    moved = percent(facts["misclassification_error"])
    rows.append(
        ("Clusters", f"{moved} of rows change cluster (k-means, {utility.CLUSTERS} clusters).")
    )
    if scores := facts["classifier"]:
        ours, best, guess = (percent(scores[key]) for key in ("release", "original", "baseline"))
        rows.append(
            (
                "Classifier",
                f"Trained on the release, it predicts {target} for {ours} of held-out people. "
                f"Trained on the original: {best}. Always guessing the commonest value: {guess}.",
            )
        )
    return rows
