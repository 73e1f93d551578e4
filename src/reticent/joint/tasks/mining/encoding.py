"""Agreed columns as the miners see them. All of it follows from the agreement, never the data."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import UsageError
from reticent.core.options import split_names, split_settings
from reticent.joint.terms.schema import Field
from reticent.mining.attributes import MAX_BINS, Attribute
from reticent.mining.reading import MAX_CLASSES
from reticent.mining.scores import Feature
from reticent.privacy.domains import folded

MAX_FEATURES = 500


def categories_of(field: Field) -> tuple[str, ...]:
    """As models name them: a missing value is the empty text."""
    return tuple("" if folded(category) == "?" else category for category in field.categories)


def classes_of(field: Field) -> Attribute:
    """A target's classes. A row with none falls in the last bin."""
    classes = tuple(filter(None, categories_of(field)))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise UsageError(
            f"A classifier takes 2 to {MAX_CLASSES} classes, and {field.name} has {len(classes):,}."
            " Choose another ``target``, or for a number use regress."
        )
    return Attribute(field.name, "text", categories=classes)


def read_cuts(cuts: object) -> dict[str, tuple[float, ...]]:
    found = {}
    for name, text in split_settings(cuts, "``cuts``").items():  # type: ignore[arg-type]
        try:
            numbers = tuple(sorted({float(number) for number in split_names(text)}))
        except ValueError:
            numbers = ()
        if not 0 < len(numbers) < MAX_BINS or not np.isfinite(numbers).all():
            raise UsageError(f"``cuts`` takes {name}=A,B,C with up to {MAX_BINS - 1} numbers.")
        found[name.casefold()] = numbers
    return found


def attribute_of(field: Field, bins: int, cuts: Mapping[str, tuple[float, ...]]) -> Attribute:
    """Without cuts of its own, a number has at most ``bins`` bins of one round width."""
    if field.categories:
        return Attribute(field.name, "text", categories=categories_of(field))
    if (given := cuts.get(field.name.casefold())) is not None:
        return Attribute(field.name, "number", given)
    widths = (digit * 10**power for power in itertools.count() for digit in (1, 2, 3, 4, 5, 8))
    width = next(w for w in widths if field.high // w - field.low // w < bins)
    steps = range((field.low // width + 1) * width, field.high + 1, width)
    return Attribute(field.name, "number", tuple(float(field.spell(step)) for step in steps))


def features_of(fields: Sequence[Field], baseline: bool) -> list[Feature]:
    """Each from -1 to 1, holder by holder. With ``baseline``, the first category has none."""
    features = []
    holders = list(dict.fromkeys(field.holder for field in fields))
    for field in sorted(fields, key=lambda field: holders.index(field.holder)):
        if field.categories:
            named = categories_of(field)[1:] if baseline else categories_of(field)
            features += [Feature(field.name, name) for name in named]
        else:
            middle, step = (field.low + field.high) // 2, 10.0**-field.decimals
            unit = 1 << (field.high - middle - 1).bit_length()
            features.append(Feature(field.name, None, float(field.spell(middle)), unit * step))
    if not 0 < len(features) <= MAX_FEATURES:
        raise UsageError(
            f"The columns make {len(features):,} features, one for each number or category, and "
            f"this task takes 1 to {MAX_FEATURES}. Change ``columns``."
        )
    return features


def metric_of(features: Sequence[Feature], fields: Mapping[str, Field], scale: str) -> Floats:
    """The weight of each feature's square in a distance. The largest is 1."""
    units = np.array([feature.unit for feature in features])
    if scale == "bounds":
        own = [fields[feature.column] for feature in features]
        units /= [(f.high - f.low) / 10**f.decimals or 1 for f in own]
    return np.asarray((units / units.max()) ** 2)
