"""Apply randomizers and noise to a table's columns. Rows stay in order: the caller shuffles."""

import math
from collections.abc import Mapping

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.noise.fields import Field, NoisyNumber
from reticent.privacy.noise.keyed import KeyedDraws, Keying


def randomize(
    table: Table,
    fields: Mapping[str, Field],
    randomness: Randomness,
    keying: Keying | None = None,
    levels: Ints | None = None,
) -> Table:
    """Just the randomized columns."""
    columns = []
    for done, (name, field) in enumerate(fields.items()):
        progress("Randomizing", done / len(fields))
        if isinstance(field, NoisyNumber):
            columns.append(_add_noise(table[name], field, randomness, keying, levels))
        else:
            reports = field.mechanism.draw(field.encode(table[name]), randomness)
            columns.append(field.spell(reports))
    return table.with_columns(columns)


def _add_noise(
    column: Column,
    field: NoisyNumber,
    randomness: Randomness,
    keying: Keying | None,
    levels: Ints | None,
) -> Column:
    values = field.domain.clamp(field.domain.read(column))
    source = KeyedDraws(keying, field.name, values) if keying else randomness
    noisy = field.noise.apply(values, source)
    if levels is not None:
        noisy = field.noise.blur(noisy, levels, source)
    # Rounding leaves no trace of the true value in the last digits of a float.
    if field.noise.shape != "multiplicative":
        return field.domain.column(field.name, noisy, field.noise.deviation / 10)
    digits = 3 - min(0, math.floor(math.log10(field.noise.deviation)))
    units = 10 ** (np.floor(np.log10(np.abs(noisy) + 1e-100)) - digits)
    return Column.from_numbers(field.name, _times(np.rint(noisy / units), units))


def _times(counts: Floats, units: Floats) -> Floats:
    """Dividing by a whole power of ten gives the float with the shortest spelling."""
    return np.where(units < 1, counts / np.rint(1 / np.minimum(units, 1)), counts * units)
