"""Collect under local differential privacy: a randomizer in each client, and one collector."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.publish import Output, PathLike, publish
from reticent.core.randomness import Randomness
from reticent.core.stored import StoredFormat
from reticent.io.table import Column
from reticent.privacy.domains import ByColumn, parse_domains
from reticent.privacy.noise.fields import LocalNumber, field_to_json, fields_from_json, local_field
from reticent.randomize.distributions import (
    MAX_BINS,
    Distribution,
    estimate_categories,
    estimate_numbers,
)
from reticent.randomize.verify import local_fields, row_epsilon

RANDOMIZER = StoredFormat("randomizer", 1)

_BATCH = 10_000

Record = Mapping[str, Any]


class Randomizer:
    """Randomizes one record at a time, as ``perturb --epsilon`` does a table.

    ``epsilon`` covers a person who sends up to ``rows_per_person`` records. Every call draws
    afresh: to answer the same question again, send the stored report.
    """

    def __init__(
        self,
        epsilon: float,
        *,
        bounds: ByColumn = None,
        categories: ByColumn = None,
        rows_per_person: int = 1,
        mechanism: str | None = None,
    ) -> None:
        domains = parse_domains(bounds, categories)
        if not domains or rows_per_person < 1:
            raise UsageError(
                "A randomizer needs bounds or categories, and ``rows_per_person`` from 1."
            )
        each = epsilon / len(domains) / rows_per_person
        self.fields = {
            name: local_field(name, domain, each, mechanism) for name, domain in domains.items()
        }

    @property
    def record_epsilon(self) -> float:
        """What one record spends, from the probability tables themselves."""
        return row_epsilon(self.fields.values())

    def randomize(self, record: Record) -> dict[str, str]:
        """The report to send. It holds only the declared columns; an absent one is missing."""
        # A new stream each time, so that forked processes never share one.
        randomness, report = Randomness(), {}
        for name, field in self.fields.items():
            value = field.encode_one(record.get(name))
            report[name] = field.spell_one(field.mechanism.draw(value, randomness)[0])
        return report

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the public description that clients and the collector share."""
        content = {"columns": {name: field_to_json(field) for name, field in self.fields.items()}}
        publish([Output(Path(path), lambda draft: RANDOMIZER.write(draft, content))], force=force)

    @classmethod
    def load(cls, path: PathLike, *, max_epsilon: float) -> "Randomizer":
        """Refuses a file under which one record would spend more than ``max_epsilon``."""
        randomizer = cls.__new__(cls)
        with RANDOMIZER.open(Path(path)) as content:
            randomizer.fields = local_fields(fields_from_json(content["columns"]))
        if not randomizer.record_epsilon <= max_epsilon:
            raise InputError(
                f"Under {path} a record spends an epsilon of {randomizer.record_epsilon:.3g}, "
                f"which is more than max_epsilon ({max_epsilon:g})."
            )
        return randomizer


class Collector:
    """Takes reports as they come, and keeps only counts."""

    def __init__(self, randomizer: Randomizer) -> None:
        self._fields = randomizer.fields
        self._tallies: dict[str, Any] = dict.fromkeys(self._fields, 0)
        #: Reports counted, and reports that the randomizer cannot have made.
        self.count = self.rejected = 0

    def add(self, report: Record) -> None:
        """Count one report, or raise ``InputError`` and count none of it."""
        self._add([report])

    def extend(self, reports: Iterable[Record]) -> None:
        """Count a stream of any length. Malformed reports are left out, and go in ``rejected``."""
        stream = iter(reports)
        while batch := list(islice(stream, _BATCH)):
            self._add_valid(batch)

    def _add_valid(self, batch: list[Record]) -> None:
        try:
            self._add(batch)
        except InputError:
            if len(batch) == 1:
                self.rejected += 1
            else:
                self._add_valid(batch[: len(batch) // 2])
                self._add_valid(batch[len(batch) // 2 :])

    def _add(self, batch: list[Record]) -> None:
        tallies = {}
        for name, field in self._fields.items():
            try:
                texts = ["" if report[name] is None else str(report[name]) for report in batch]
                column = Column.from_texts(name, texts)
            except (KeyError, TypeError, UnicodeError):
                raise InputError(f"A report has no readable '{name}'.") from None
            tallies[name] = self._tallies[name] + field.mechanism.tally(field.parse(column))
        self._tallies, self.count = tallies, self.count + len(batch)

    def estimate(self, column: str, bins: int = 20) -> Distribution:
        """The column's estimated distribution, whose ``shares`` are by category or by bin."""
        if column not in self._fields:
            raise UsageError(f"There is no column '{column}'.{suggest(column, self._fields)}")
        if not self.count or not 1 <= bins <= MAX_BINS:
            raise UsageError(f"An estimate needs at least one report, and 1 to {MAX_BINS} bins.")
        field, tally = self._fields[column], self._tallies[column]
        if isinstance(field, LocalNumber):
            return estimate_numbers(field, field.outputs, bins, tally=tally)
        return estimate_categories(field, tally, self.count)
