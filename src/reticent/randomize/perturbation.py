"""``perturb``'s three ways: local differential privacy, noise, and geometry."""

import hmac
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import Attack, Note, counted, percent
from reticent.core.manifest import Guarantee, Manifest
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.domains import Categories, Domain
from reticent.privacy.noise import geometry
from reticent.privacy.noise.additive import Noise, Shape, read_levels
from reticent.privacy.noise.fields import (
    Field,
    LocalNumber,
    NoisyNumber,
    field_to_json,
    level_mix,
    local_field,
)
from reticent.privacy.noise.keyed import Keying
from reticent.randomize.evaluation import noise_attacks
from reticent.randomize.geometry_attacks import geometry_attacks
from reticent.randomize.job import Job, Perturbed
from reticent.randomize.methods import randomize
from reticent.randomize.verify import Tallies, faults, row_epsilon
from reticent.release.safeguards import bound_randomness

LOCAL = "local"
#: Fixed words, since a figure from the original would add to what epsilon allows.
_FIT_FOR = "Distributions from reconstruct, and classifiers from learn. Not ordinary regression."
_NAMES = {"response": "randomized response", "unary": "unary encoding", "hashing": "local hashing"}


def perturb_locally(
    job: Job,
    epsilon: float,
    people: Ints | None,
    gaps: Sequence[str],
    rows_per_person: int,
    oracle: str | None,
    seed: int | None,
    key: bytes | None,
) -> Perturbed:
    """``people`` is None where each row is a different person, and ``gaps`` doubt who is who."""
    job.require_domains()
    if oracle and not any(isinstance(domain, Categories) for domain in job.domains.values()):
        raise UsageError("``mechanism`` is for columns with ``categories``, and there are none.")
    each = epsilon / len(job.columns) / rows_per_person
    fields = {name: local_field(name, domain, each, oracle) for name, domain in job.domains.items()}
    randomness, notes = bound_randomness(seed, key, job.table), []
    rows_in, job = (
        len(job.table),
        job if people is None else job.capped(people, rows_per_person, randomness),
    )
    if len(job.table) < rows_in:
        left_out = counted(rows_in - len(job.table), "row")
        notes.append(
            Note(
                f"Left out {left_out} of people past ``rows_per_person {rows_per_person}``.",
                "warning",
            )
        )

    def work(table: Table, randomness: Randomness) -> Table:
        changed = randomize(table, fields, randomness)
        tallies = Tallies.of_reports(fields, changed), Tallies.of_values(fields, table)
        if found := faults(fields, epsilon, rows_per_person, *tallies, (changed, table)):
            raise GuaranteeError(f"{found[0]} Nothing was written.")
        return changed

    changed = job.randomized(work, job.columns, randomness)
    guarantee = Guarantee(
        "by construction",
        f"Local differential privacy with epsilon {epsilon:g} for each person, over "
        f"{counted(len(fields), 'column')} and at most {counted(rows_per_person, 'row')}.",
        "Anyone who sees the reports, whatever else they know.",
        [
            *job.kept_gap(),
            "Whether a person took part"
            + (", and with how many rows." if rows_per_person > 1 else "."),
            "Other releases about the same people: their epsilons add up.",
            *gaps,
        ],
        {"epsilon": epsilon, "max_rows": rows_per_person},
    )
    treatments = {
        name: f"{'square wave' if isinstance(f, LocalNumber) else _NAMES[f.mechanism.name]}, "
        f"epsilon {row_epsilon([f]):.3g}"
        for name, f in fields.items()
    }
    verdict = (
        f"Randomized {counted(len(changed), 'row')}, with epsilon {epsilon:g} for each person."
    )
    return Perturbed(
        job,
        changed,
        Manifest("perturb", LOCAL, guarantee, _parameters(job, fields)),
        randomness,
        Note(verdict, "good", shareable=True),
        treatments,
        [*notes, *_outside_notes(job)],
        facts={"epsilon": rows_per_person * row_epsilon(fields.values())},
    )


def perturb_with_noise(
    job: Job,
    privacy: float,
    shape: Shape,
    person: str | None,
    levels: str | None,
    seed: int | None,
    key: bytes | None,
) -> Perturbed:
    bounds = job.bounds
    job.require_domains()
    mix = None if levels is None else level_mix(job.table[levels])
    relative = shape == "multiplicative"
    if relative and (levels or any(domain.kind == "date" for domain in bounds.values())):
        raise UsageError("Multiplicative noise takes neither dates nor ``levels``.")
    try:
        fields = {
            name: NoisyNumber(
                name, domain, Noise(shape, privacy if relative else privacy * domain.width), mix
            )
            for name, domain in bounds.items()
        }
    except ValueError:
        raise UsageError("``privacy`` and ``bounds`` give noise of no usable width.") from None
    randomness = bound_randomness(seed, key, job.table)
    secret = key or randomness.words(4).tobytes()

    def work(table: Table, randomness: Randomness) -> Table:
        keying = Keying.of(secret, table[person]) if person else None
        chosen = None if levels is None else read_levels(table[levels])
        return randomize(table, fields, randomness, keying, chosen)

    names = list(dict.fromkeys([*job.columns, *filter(None, [person, levels])]))
    changed = job.randomized(work, names, randomness)
    attacks = job.attacked(partial(noise_attacks, fields), changed, work, names, randomness)
    parameters = _parameters(job, fields) | {"privacy": privacy}
    numbers = [c for c in job.table.select(fields).columns if c.kind == "number"]
    parameters["whole"] = {column.name: column.decimals == 0 for column in numbers}
    if levels in job.kept:
        parameters["levels"] = levels
    if key and person:
        parameters["copies"] = hmac.digest(key, b"reticent copies", "sha256")[:8].hex()
    pooled = (
        "with another ``key`` or ``noise``"
        if key and person and shape != "uniform"
        else "with other noise"
    )
    guarantee = Guarantee(
        "none",
        f"{shape.capitalize()} noise whose 95% interval is {percent(privacy)} of "
        f"{'each value' if relative else 'the bounds'}.",
        "None is ruled out. The attacks show what known ones recover.",
        [
            *job.kept_gap(),
            "Correlated columns, from which noise can be filtered.",
            f"Further copies {pooled}, which can be averaged.",
            f"Which values are missing{', zero or negative' if relative else ''}.",
        ],
    )
    notes, of_value = _outside_notes(job), " of the value" if relative else ""
    if levels and levels not in job.kept:
        notes.append(
            Note(f"Without ``keep {levels}``, miners assume that all levels are as common.")
        )
    return Perturbed(
        job,
        changed,
        Manifest("perturb", shape, guarantee, parameters),
        randomness,
        unprotected(f"Added noise to {counted(len(changed), 'row')}", attacks),
        {
            name: f"{shape} noise, 95% within {f.noise.width / 2:.4g}{of_value}"
            for name, f in fields.items()
        },
        notes,
        attacks,
    )


def perturb_geometry(
    job: Job,
    method: geometry.Geometry,
    dimensions: int | None,
    jitter: float,
    seed: int | None,
    key: Path | None,
) -> Perturbed:
    width, bounds = len(job.columns), job.bounds
    if not (1 if method in ("translate", "scale") else 2) <= width <= geometry.MAX_COLUMNS:
        raise UsageError(f"``method {method}`` takes from 2 to {geometry.MAX_COLUMNS} ``columns``.")
    if bounds:
        job.require_domains()
    dimensions = dimensions or ((width + 1) // 2 if method == "project" else width)
    names = (
        [f"component_{n + 1}" for n in range(dimensions)] if method == "project" else job.columns
    )
    if method == "project" and (dimensions >= width or set(names) & set(job.table.names)):
        raise UsageError(
            f"``dimensions`` must be under {width}, and no column may be named as {names[0]} is."
        )
    points = geometry.read_points(job.table, job.columns, bounds)
    settings = {
        "method": method,
        "columns": list(job.columns),
        "dimensions": dimensions,
        "jitter": jitter,
        "bounds": {name: [domain.low, domain.high] for name, domain in bounds.items()},
    }
    if known := key is not None and key.exists():
        transform, secret = geometry.read_transform(key, settings, (dimensions, width))
    else:
        secret = os.urandom(32)
    randomness = bound_randomness(seed, secret if key else None, job.table)
    if not known:
        transform = geometry.draw_transform(
            method, points, dimensions, jitter, randomness.branch("map")
        )
    moved = transform.apply(points, randomness)
    attacks = geometry_attacks(points, moved, randomness.generator())
    if key and not known:
        geometry.write_transform(key, transform, secret, settings)
    guarantee = Guarantee(
        "none",
        f"A secret linear map, which keeps {_KEEPS[method]}.",
        "None is ruled out. The attacks show what known ones recover.",
        [
            *job.kept_gap(),
            f"Anyone who knows {width + 1} of the rows, and so can solve for the map.",
        ],
    )
    notes = [Note(f"The map is in {key}: keep it secret." if key else _NO_KEY)]
    if bounds:
        notes.append(Note("Each column was first scaled by its bounds, which changes distances."))
    weakest = geometry.weakest_difference(
        transform.matrix, np.atleast_2d(np.cov(points.T, bias=True))
    )
    return Perturbed(
        job,
        job.table.with_columns(geometry.point_columns(names, moved)),
        Manifest("perturb", method, guarantee, {**settings, "kept": list(job.kept)}),
        randomness,
        unprotected(f"Mapped {counted(len(moved), 'row')}", attacks),
        dict.fromkeys(job.columns, f"mapped by {method}"),
        notes,
        attacks,
        {"weakest_variance_of_difference": weakest},
    )


_KEEPS = {
    "rotate": "distances and angles",
    "project": "distances on average",
    "geometric": "distances but for a little noise",
    "translate": "distances",
    "scale": "the ratios of distances",
}
_NO_KEY = "The map was not saved. With ``key FILE``, later rows can get the same one."


def unprotected(done: str, attacks: Sequence[Attack]) -> Note:
    """The verdict on a release with no guarantee names the attack that did best."""
    text = f"{done}, with no guarantee."
    telling = (attack for attack in attacks if attack.success - attack.baseline >= 0.05)
    if (worst := max(telling, key=lambda attack: attack.success, default=None)) is None:
        return Note(f"{text} No attack that was tried did much better than a guess.", "warning")
    knows = worst.knows.lower()
    return Note(
        f"{text} {worst.name} did best, by an attacker who knows {knows}: "
        f"{percent(worst.success)} of {worst.measure}, "
        f"against {percent(worst.baseline)} by a guess.",
        "bad" if worst.success > 0.5 else "warning",
    )


def _parameters(job: Job, fields: Mapping[str, Field]) -> dict[str, Any]:
    columns = {name: field_to_json(field) for name, field in fields.items()}
    return {"columns": columns, "kept": list(job.kept), "fit_for": _FIT_FOR}


def _outside_notes(job: Job) -> list[Note]:
    notes = []
    for name, domain in job.domains.items():
        fate = "outside ``bounds``, and clamped"
        if isinstance(domain, Categories):
            fate = "not in ``categories``, and counted as missing"
        if outside := job.rows_where(name, partial(_outside, domain)):
            notes.append(Note(f"{name}: {counted(outside, 'value')} {fate}.", "warning"))
    return notes


def _outside(domain: Domain, column: Column) -> Bools:
    if isinstance(domain, Categories):
        return np.asarray((domain.read(column) == domain.size - 1) & ~column.missing[column.codes])
    return (column.numbers < domain.low) | (column.numbers > domain.high)
