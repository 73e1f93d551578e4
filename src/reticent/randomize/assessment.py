"""Audit what ``perturb`` and ``reweight`` release.

A release is shuffled, so attacks run on the original randomized afresh in the same way.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Attack, Findings, Grid, Note, Section, counted, percent
from reticent.core.manifest import Manifest
from reticent.core.randomness import Randomness
from reticent.io.table import Table
from reticent.mining.reading import needed_column, plain_evidence
from reticent.privacy.domains import Bounds
from reticent.privacy.noise import geometry
from reticent.privacy.noise.fields import Field, NoisyNumber, release_fields
from reticent.privacy.noise.keyed import Keying
from reticent.privacy.utility import cluster_error
from reticent.randomize import attacks
from reticent.randomize.evaluation import (
    attack_facts,
    attack_section,
    complete_numbers,
    measure,
    noise_attacks,
    views,
)
from reticent.randomize.geometry_attacks import geometry_attacks
from reticent.randomize.methods import randomize
from reticent.randomize.perturbation import LOCAL, unprotected
from reticent.randomize.reweighting import public_bins
from reticent.randomize.verify import Tallies, faults, local_fields, row_epsilon

_NEEDS_ORIGINAL = "Pass ``original`` to attack it and to measure what was lost."


@dataclass(frozen=True)
class Case:
    release: Table
    manifest: Manifest
    randomness: Randomness
    original: Table | None = None
    outside: Table | None = None
    others: Sequence[tuple[Table, Manifest]] = ()
    #: Where the tables above are samples: the whole release's rows, and both tables' tallies.
    rows: int | None = None
    tallies: tuple[Tallies, Tallies | None] | None = None


def _columns_of(table: Table, names: Sequence[str]) -> Table:
    return table.with_columns([needed_column(table, name).renamed(name) for name in names])


def audit_randomized(case: Case) -> Findings:
    fields, rng = release_fields(case.manifest, case.release), case.randomness.generator()
    original = case.original and _columns_of(case.original, list(fields))
    sections: list[Section] = []
    facts: dict[str, Any] = {}
    found: list[Attack] = []
    if original:
        paired = _repeat(case, original, fields, case.manifest)
        found = noise_attacks(fields, original, paired, rng)
        found += _pooled(case, original, paired, fields)
        sections, facts = measure(fields, original, paired, case.release)
        if noisy := [name for name, f in fields.items() if isinstance(f, NoisyNumber)]:
            before, after = complete_numbers(noisy, [original, paired], rng)
            _add_clusters(sections, facts, cluster_error(before, after, rng, paired=True))
        sections.insert(0, attack_section(found, len(original)))
    if case.outside:
        seen, outside = views(fields, case.release), _columns_of(case.outside, list(fields))
        cells = [view.cells(outside[name]) for name, view in seen.items()]
        axes = [view.axis for view in seen.values()]
        facts["outside_linked"] = share = attacks.claimed_links(axes, cells, rng) if axes else 0.0
        text = f"For {percent(share)} of the outside rows, one released row is likelier than not."
        sections.append(Section("Linkage to the outside table", [Note(text)]))
    facts |= attack_facts(found)
    if case.manifest.method != LOCAL:
        return Findings("Audit", _no_guarantee(case, found), sections, facts)
    return _check_local(case, fields, original, sections, facts)


def _check_local(
    case: Case,
    fields: Mapping[str, Field],
    original: Table | None,
    sections: list[Section],
    facts: dict[str, Any],
) -> Findings:
    local, terms = local_fields(fields), case.manifest.guarantee.terms
    epsilon, max_rows = float(terms["epsilon"]), int(terms["max_rows"])
    reports, truth = case.tallies or (
        Tallies.of_reports(local, case.release),
        Tallies.of_values(local, original) if original else None,
    )
    # Where rows were capped, the release is of a sample that cannot be drawn again.
    whole = truth if truth and truth.rows == reports.rows else None
    found = faults(local, epsilon, max_rows, reports, whole)
    if unlisted := set(case.release.names) - {*local, *case.manifest.parameters["kept"]}:
        found.append(f"The manifest does not account for '{min(unlisted)}'.")
    facts["epsilon"] = spent = max_rows * row_epsilon(local.values())
    text = (
        f"The probability tables give epsilon {spent:.4g}, and the reports' frequencies fit them. "
        "That the draws were unpredictable, and each person's number of rows, cannot be checked."
    )
    if case.others:
        more = sum(float(other.guarantee.terms.get("epsilon", np.inf)) for _, other in case.others)
        text += f" With the other releases, a person's epsilon is {epsilon + more:g}."
    verdict = Note(f"Broken: {' '.join(found)}", "bad") if found else Note(text, "good")
    return Findings("Audit", replace(verdict, shareable=True), sections, facts, bool(found))


def _repeat(case: Case, original: Table, fields: Mapping[str, Field], manifest: Manifest) -> Table:
    """Copies that were made with one key are made with one stand-in for it."""
    keying = levels = None
    if copies := manifest.parameters.get("copies"):
        tags = case.randomness.branch("people").words((len(original), 2))
        keying = Keying(hashlib.sha256(str(copies).encode()).digest(), tags)
    if mix := next((f.mix for f in fields.values() if isinstance(f, NoisyNumber)), None):
        levels = case.randomness.branch("levels").generator().choice(len(mix), len(original), p=mix)
    return randomize(original, fields, case.randomness, keying, levels)


def _pooled(
    case: Case, original: Table, paired: Table, fields: Mapping[str, Field]
) -> list[Attack]:
    if not case.others or case.manifest.method == LOCAL:
        return []
    others = [(release_fields(manifest, table), manifest) for table, manifest in case.others]
    names = [n for n in fields if all(isinstance(f.get(n), NoisyNumber) for f, _ in others)]
    if not names:
        raise UsageError("``other`` takes copies that have noise in one of the same columns.")
    copies = [_repeat(case, original, {n: f[n] for n in names}, made) for f, made in others]
    true, *noisy = complete_numbers(names, [original, paired, *copies], case.randomness.generator())
    return [attacks.averaging(true, noisy)]


def _add_clusters(sections: list[Section], facts: dict[str, Any], error: float) -> None:
    facts["misclassification_error"] = error
    text = f"k-means puts {percent(error)} of the rows in another cluster than before."
    sections.append(Section("Misclassification error", [Note(text)]))


def _no_guarantee(case: Case, found: Sequence[Attack]) -> Note:
    if case.original is None:
        return Note(
            f"This release has no guarantee to check. {_NEEDS_ORIGINAL}", "warning", shareable=True
        )
    return unprotected(f"A release of {counted(case.rows or len(case.release), 'row')}", found)


def audit_geometry(case: Case) -> Findings:
    if case.original is None:
        return Findings("Audit", _no_guarantee(case, []))
    settings, rng = case.manifest.parameters, case.randomness.generator()
    names, method = settings["columns"], cast(geometry.Geometry, case.manifest.method)
    bounds = {name: Bounds(*ends) for name, ends in settings["bounds"].items()}
    points = geometry.read_points(_columns_of(case.original, names), names, bounds)
    transform = geometry.draw_transform(
        method, points, settings["dimensions"], settings["jitter"], case.randomness
    )
    moved = transform.apply(points, case.randomness)
    found = geometry_attacks(points, moved, rng)
    sections, facts = [attack_section(found, len(points))], attack_facts(found)
    if moved.shape == points.shape:
        ratios = (points - moved).var(0) / (points.var(0) + 1e-100)
        facts["columns"] = {
            n: {"variance_ratio": float(r)} for n, r in zip(names, ratios, strict=True)
        }
        rows = [(name, percent(ratio)) for name, ratio in zip(names, ratios, strict=True)]
        sections.append(Section("Privacy", [Grid(rows, ("Column", "Variance ratio"))]))
    _add_clusters(sections, facts, cluster_error(points, moved, rng, paired=True))
    return Findings("Audit", _no_guarantee(case, found), sections, facts)


def audit_weights(case: Case) -> Findings:
    settings = case.manifest.parameters
    weights = needed_column(case.release, settings["weight"]).numbers
    if not (weights >= 0).all() or not weights.any():
        raise InputError("The weights are not all numbers from zero up.")
    text = "Differential privacy holds by construction, and cannot be checked on the weights."
    if case.original is None:
        return Findings("Audit", Note(f"{text} {_NEEDS_ORIGINAL}", shareable=True))
    losses = {}
    for name in settings["columns"]:
        public = public_bins(needed_column(case.release, name))
        private = plain_evidence(public.attribute, needed_column(case.original, name)).codes
        size = public.attribute.size
        true = np.bincount(private, minlength=size) / len(private)
        before, after = (np.bincount(public.codes, w, size) for w in (None, weights))
        losses[name] = [float(np.abs(true - c / c.sum()).sum() / 2) for c in (before, after)]
    rows = [(name, *map(percent, pair)) for name, pair in losses.items()]
    grid = Grid(rows, ("Column", "Unweighted", "Weighted"))
    facts = {n: {"information_loss": b, "unweighted_loss": a} for n, (a, b) in losses.items()}
    sections = [Section("Share of private rows misplaced", [grid])]
    return Findings("Audit", Note(text, shareable=True), sections, {"columns": facts})
