"""How one column is randomized: its public domain and its mechanism, as the manifest holds them."""

import binascii
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from reticent.core.arrays import Array, Floats, Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.manifest import Manifest
from reticent.io import arrow
from reticent.io.table import Column, Table
from reticent.privacy.domains import Bounds, Categories, Domain
from reticent.privacy.noise.additive import LEVELS, Noise, read_levels
from reticent.privacy.noise.geometry import Geometry
from reticent.privacy.noise.mechanisms import ORACLES, Hashing, Oracle, Window, choose_oracle

GRID_STEPS = 1000
#: Narrower bounds, as a share of their size, have a grid that ten digits cannot spell.
_FINEST = 1e-9

#: Starts a unary or hashed report, so that no reader takes its digits for a number.
_MARK = "x"


@dataclass(frozen=True)
class LocalNumber:
    """A number rounded to a grid, then moved by the square wave."""

    name: str
    domain: Bounds
    mechanism: Window

    @property
    def step(self) -> float:
        return self.domain.width / (self.mechanism.size - 2)

    @property
    def spread(self) -> float:
        return self.mechanism.reach * self.step / 2

    @cached_property
    def outputs(self) -> Floats:
        """The number that each report stands for; NaN for the last."""
        places = np.arange(self.mechanism.outputs - 1) - self.mechanism.reach
        return np.append(self.domain.low + places * self.step, np.nan)

    @cached_property
    def _texts(self) -> list[str]:
        return self.domain.column(self.name, self.outputs, self.step).texts()

    def _places(self, numbers: Floats) -> Floats:
        return np.rint((numbers - self.domain.low) / self.step)

    def codes(self, numbers: Array) -> Ints:
        places = self._places(self.domain.clamp(numbers))
        return np.where(np.isnan(places), self.mechanism.size - 1, places).astype(np.intp)

    def encode(self, column: Column) -> Ints:
        return self.codes(self.domain.read(column))

    def encode_one(self, value: Any) -> Ints:
        return self.codes(np.array([self.domain.read_one(value)]))

    def spell_one(self, report: Array) -> str:
        return self._texts[int(report)]

    def spell(self, reports: Array) -> Column:
        return Column.from_codes(self.name, self._texts, reports)

    def parse(self, column: Column) -> Array:
        numbers, last = self.domain.read(column), self.mechanism.outputs - 1
        places = self._places(numbers) + self.mechanism.reach
        reports = np.where(np.isnan(places), last, np.clip(places, 0, last - 1)).astype(np.intp)
        slack = 0.5 if self.domain.kind == "date" else self.step / 100
        if (np.abs(self.outputs[reports] - numbers) > slack).any():
            raise _foreign(self.name)
        return reports

    def below(self, edges: Floats, values: Floats) -> Floats:
        """The chance that each value (columns) comes out as a number under each edge (rows)."""
        wave = self.mechanism
        reports = np.searchsorted(self.outputs[:-1], edges)[:, None]
        near = np.clip(reports - self._places(values), 0, wave.width)
        return np.asarray((reports * float(wave.low) + near * (wave.high - wave.low)) / wave.total)


@dataclass(frozen=True)
class LocalCategory:
    name: str
    domain: Categories
    mechanism: Oracle

    def encode(self, column: Column) -> Ints:
        return self.domain.read(column)

    def encode_one(self, value: Any) -> Ints:
        return np.array([self.domain.read_one(value)])

    def spell_one(self, report: Array) -> str:
        if isinstance(self.mechanism, Window):
            return self.domain.texts[int(report)]
        return _MARK + report.tobytes().hex()

    def spell(self, reports: Array) -> Column:
        if isinstance(self.mechanism, Window):
            return Column.from_codes(self.name, self.domain.texts, reports)
        digits = pa.py_buffer(binascii.hexlify(reports.tobytes()))
        cells = pa.Array.from_buffers(pa.binary(2 * reports.shape[1]), len(reports), [None, digits])
        return Column(self.name, arrow.wrap(cells.cast(arrow.TEXT), _MARK), None)

    def parse(self, column: Column) -> Array:
        oracle = self.mechanism
        if isinstance(oracle, Window):
            codes = self.domain.read(column)
            if ((codes == self.domain.size - 1) & ~column.missing[column.codes]).any():
                raise _foreign(self.name)
            return codes
        data, starts = arrow.utf8_of(column.cells())
        length = 2 * oracle.report_bytes + 1
        if (np.diff(starts) != length).any() or (data[::length] != ord(_MARK)).any():
            raise _foreign(self.name)
        try:
            decoded = binascii.unhexlify(data.reshape(-1, length)[:, 1:].tobytes())
        except binascii.Error:
            raise _foreign(self.name) from None
        reports = np.frombuffer(decoded, np.uint8).reshape(len(column), -1)
        if isinstance(oracle, Hashing) and (reports.view("<u4")[:, 2] >= oracle.buckets).any():
            raise _foreign(self.name)
        return reports


@dataclass(frozen=True)
class NoisyNumber:
    """A number with noise added or multiplied in. ``mix`` is the share of each personal level."""

    name: str
    domain: Bounds
    noise: Noise
    mix: tuple[float, ...] | None = None

    @property
    def spread(self) -> float:
        relative = self.noise.shape == "multiplicative"
        return self.noise.deviation * (self.domain.width / 8 if relative else 1)

    def below(self, edges: Floats, values: Floats) -> Floats:
        if self.mix is None:
            return self.noise.below(edges, values)
        return self.noise.below_blurred(edges, values, np.array(self.mix))


LocalField = LocalNumber | LocalCategory
NumberField = LocalNumber | NoisyNumber
Field = LocalNumber | LocalCategory | NoisyNumber

EVEN_MIX = (1 / len(LEVELS),) * len(LEVELS)


def _foreign(name: str) -> InputError:
    return InputError(f"'{name}' holds a value that its randomizer cannot have produced.")


def local_field(name: str, domain: Domain, epsilon: float, oracle: str | None = None) -> LocalField:
    if isinstance(domain, Categories):
        if not domain.values:
            raise UsageError(f"The categories of {name} all mean no value. List its answers.")
        return LocalCategory(name, domain, choose_oracle(domain.size, epsilon, oracle))
    if domain.width <= _FINEST * abs(domain.high):
        raise UsageError(f"The bounds of {name} are too close for their size. Widen them.")
    steps = min(GRID_STEPS, int(domain.width)) if domain.kind == "date" else GRID_STEPS
    return LocalNumber(name, domain, Window.square_wave(steps + 2, epsilon))


def field_to_json(field: Field) -> dict[str, Any]:
    if isinstance(field, NoisyNumber):
        personal = field.mix is not None
        return {"bounds": _ends(field.domain), "noise": asdict(field.noise), "levels": personal}
    if isinstance(field, LocalNumber):
        return {"bounds": _ends(field.domain), "square_wave": asdict(field.mechanism)}
    return {"categories": list(field.domain.values), field.mechanism.name: asdict(field.mechanism)}


def _ends(bounds: Bounds) -> dict[str, Any]:
    return {"low": bounds.low, "high": bounds.high, "kind": bounds.kind}


def fields_from_json(columns: Any) -> dict[str, Field]:
    try:
        return {str(name): _field(str(name), content) for name, content in columns.items()}
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            "The description of how the columns were randomized is damaged. Get the file again."
        ) from None


def _field(name: str, content: Mapping[str, Any]) -> Field:
    if "noise" in content:
        mix = EVEN_MIX if content["levels"] else None
        return NoisyNumber(name, Bounds(**content["bounds"]), Noise(**content["noise"]), mix)
    field: LocalField
    if "bounds" in content:
        field = LocalNumber(name, Bounds(**content["bounds"]), Window(**content["square_wave"]))
        fits = 0 <= field.mechanism.reach < field.mechanism.size - 1 <= GRID_STEPS + 1
        fits = fits and field.step > 0
    else:
        (kind,) = ORACLES.keys() & content.keys()
        domain = Categories(tuple(map(str, content["categories"])))
        field = LocalCategory(name, domain, ORACLES[kind](**content[kind]))
        fits = field.mechanism.size == domain.size and not content[kind].get("reach")
    weights = asdict(field.mechanism)
    fits = fits and all(type(n) is int and 0 <= n < 2**54 for n in weights.values())
    if not (fits and weights.get("precision", 0) < 64 and field.mechanism.miss > 0):
        raise ValueError
    drawn = field.mechanism.response if isinstance(field.mechanism, Hashing) else field.mechanism
    if field.mechanism.hit <= field.mechanism.miss or getattr(drawn, "total", 0) >= 2**63:
        raise ValueError
    return field


def level_mix(levels: Column) -> tuple[float, ...]:
    counts = np.bincount(read_levels(levels), levels.weights, len(LEVELS))
    return tuple((counts / levels.total).tolist())


def release_fields(manifest: Manifest | None, release: Table) -> dict[str, Field]:
    """How a release's columns were randomized. Empty for any other table, a rotated one too."""
    if manifest is None or manifest.command != "perturb" or manifest.method in get_args(Geometry):
        return {}
    fields = fields_from_json(manifest.parameters.get("columns"))
    if not fields or not set(fields) <= set(release.names):
        raise InputError("The release lacks a column that its manifest names. Get both again.")
    if (levels := manifest.parameters.get("levels")) in release.names:
        mix = level_mix(release[levels])
        return {n: replace(f, mix=mix) for n, f in fields.items() if isinstance(f, NoisyNumber)}
    return fields
