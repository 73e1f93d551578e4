"""The keywords that pass through ``**options``. Written by scripts/write_stubs.py."""

from collections.abc import Sequence
from typing import TypedDict

from reticent.core.options import Data, Settings
from reticent.core.shares import ShareLike


class AuditOptions(TypedDict, total=False):
    original: Data | None
    outside: Data | None
    other: Data | None
    quasi: Settings | None
    sensitive: Settings | None
    person: str | float | Sequence[str | float] | None
    household: str | float | Sequence[str | float] | None
    sampling_weight: str | float | Sequence[str | float] | None
    hierarchies: Data | None
    k: int | None
    l: int | None
    t: float | None
    population: int | None
    target: str | float | Sequence[str | float] | None
    analysis: Settings | None
    secrets: Data | None
    support: ShareLike | None
    confidence: ShareLike | None
    synthetic: bool | None
    graph: bool | None
    overlap: ShareLike | None
    known: int | None
    sum: str | float | Sequence[str | float] | None
    counts: str | float | Sequence[str | float] | None
    largest: str | float | Sequence[str | float] | None
    min_count: int | None
    p: ShareLike | None
    dominance: str | float | Sequence[str | float] | None
    protection: ShareLike | None
    memory: str | float | Sequence[str | float] | None
    spark: str | float | Sequence[str | float] | None
    encoding: str | float | Sequence[str | float] | None
    read: Settings | None
    seed: int | None
    codebook: Data | None
    type: Settings | None
    missing: Settings | None


class TaskOptions(TypedDict, total=False):
    on: Settings | None
    normalize: Settings | None
    match: str | None
    min_count: int | None
    own_rows: bool | None
    where: Settings | None
    by: Settings | None
    sum: str | float | Sequence[str | float] | None
    register: bool | None
    epsilon: float | None
    columns: Settings | None
    statistics: Settings | None
    quantiles: Settings | None
    bins: int | None
    accept_disclosure: bool | None
    rank: bool | None
    min_overlap: int | None
    support: ShareLike | None
    confidence: ShareLike | None
    max_length: int | None
    counts: bool | None
    basket: str | float | Sequence[str | float] | None
    item: str | float | Sequence[str | float] | None
    unlisted: Settings | None
    target: str | float | Sequence[str | float] | None
    holdout: ShareLike | None
    cuts: Settings | None
    depth: int | None
    criterion: str | None
    k: int | None
    scale: str | None
    rounds: int | None
    cost: float | None
    family: str | None
    ridge: float | None
    coefficients_only: bool | None
    time: str | float | Sequence[str | float] | None
    event: str | float | Sequence[str | float] | None
    times: Settings | None
    start: Settings | None
    covariance: str | None
    model: Data | None
    about: str | float | Sequence[str | float] | None
    bits: int | None
