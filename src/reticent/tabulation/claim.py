"""What a tabulation's manifest says, and its guarantee in words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reticent.core.errors import InputError
from reticent.core.findings import listed, percent
from reticent.core.manifest import Guarantee, Manifest
from reticent.tabulation.io.axes import Axis, Shape
from reticent.tabulation.io.published import HIDDEN, VALUE, spell_steps
from reticent.tabulation.io.records import Counting, Kind
from reticent.tabulation.rules import Rules

METHODS = "suppress", "round", "cell-key"
MAX_CELLS = {"suppress": 250_000, "round": 250_000, "cell-key": 5_000_000}

_OTHER_RELEASES = "Other tables or releases about the same people, set beside these."


@dataclass(frozen=True)
class Claim:
    method: str
    #: Empty where the manifest is from before it listed its labels, and has only ``variables``.
    shapes: Sequence[Shape]
    variables: Sequence[str]
    counting: Counting
    rules: Rules
    #: The columns that tell whose a row is, if some repeat, and whether the steward named them.
    person: Sequence[str] = ()
    person_named: bool = False
    #: The places shown of each figure, and whether figures were rounded to those.
    decimals: Sequence[int] = (0,)
    rounded: bool = False
    wide: bool = False
    #: How many tables that were published before are taken as known.
    earlier: int = 0
    #: Rounding: the base in steps of the last place. No margin is off by so many bases.
    base: int = 0
    bases: int = 1
    #: Cell keys: the most people by which a count is off.
    noise: int = 0

    @property
    def kind(self) -> Kind:
        return self.counting.kind(repeated=bool(self.person))

    @property
    def figures(self) -> Sequence[str]:
        """The output's columns of figures."""
        return self.counting.sums if len(self.counting.sums) > 1 else [VALUE]

    @property
    def names(self) -> list[str]:
        """A name for each table, which any file system takes."""
        names = [re.sub(r"\W+", "-", "_".join(shape.columns))[:100] for shape in self.shapes]
        clash = len({name.casefold() for name in names}) < len(names)
        return [f"{n}_{name}" for n, name in enumerate(names, 1)] if clash else names

    @property
    def footnote(self) -> str:
        """What a reader of the table must be told."""
        if self.method == "round":
            return f"Every figure is rounded to a multiple of {self._base}, for confidentiality."
        hidden = f"{HIDDEN} Withheld for confidentiality."
        if self.method == "cell-key":
            noisy = "Figures carry random noise for confidentiality, so totals may not add up."
            return f"{hidden} {noisy}" if self.kind == "sum" else noisy
        rounded = " Figures are rounded, so totals may not add up." if self.rounded else ""
        return f"{hidden} Totals include what is withheld.{rounded}"

    @property
    def _base(self) -> str:
        return spell_steps(self.base, self.decimals[0])

    def manifest(self) -> Manifest:
        counting, sides = self.counting, [_sides(shape) for shape in self.shapes]
        several = len(counting.sums) > 1
        parameters = {
            "rows": [name for axis in self.shapes[0].down for name in axis.columns],
            "cols": [name for axis in self.shapes[0].across for name in axis.columns],
            "sum": list(counting.sums) if several else next(iter(counting.sums), None),
            "person": list(self.person),
            "person_named": self.person_named,
            "public": list(self.rules.public),
            "decimals": list(self.decimals) if several else self.decimals[0],
            "rounded": self.rounded,
            "sampling_weight": counting.weight,
            "counts": counting.counts,
            "largest": list(counting.largest),
            "layout": "wide" if self.wide else "long",
            "earlier_tables": self.earlier,
            "tables": [{"name": n, **side} for n, side in zip(self.names, sides, strict=True)],
        }
        guarantees = self._suppression, self._rounding, self._noise
        return Manifest(
            "tabulate", self.method, guarantees[METHODS.index(self.method)](), parameters
        )

    def _suppression(self) -> Guarantee:
        rules, least = self.rules, self.rules.min_count
        tests = [f"has some people but fewer than {least}"]
        if rules.p:
            tests.append(f"fails the p% rule at {percent(float(rules.p))}")
        pooled = "the first two rules" if rules.p else "the first rule"
        if rules.dominance:
            n, k = rules.dominance
            tests.append(f"owes over {percent(float(k))} to its largest {n}")
        sentences = [f"Every cell that {', or '.join(tests)} is hidden, and"]
        if self.kind == "people":
            sentences.append(f"its range runs from the least possible up to {least}.")
        else:
            sentences.append("its range reaches its protection distance on each side of its value.")
            sentences.append(f"The hidden cells of a line, taken together, are held to {pooled}.")
        if rules.sensitive:
            names = listed(rules.sensitive).replace(" and ", " or ")
            sentences.append(
                f"No group, nor all of it but the attacker, is shown to have one value of {names}."
            )
        if rules.zeros_hidden:
            sentences.append("Empty cells are hidden too.")
        known = "these tables together" if len(self.shapes) > 1 else "the table"
        gaps = [
            _OTHER_RELEASES,
            "People who pool what they know, and knowledge of a hidden cell from elsewhere.",
            "The sum of hidden cells of several lines, and guesses from why these were hidden.",
            "That nobody in a group has a value under which a zero is published.",
        ]
        if unguarded := [name for name in self.variables if name not in rules.sensitive]:
            gaps.append(f"That a whole group has one value of {' or '.join(unguarded)}.")
        if len(self.counting.sums) > 1:
            gaps.append("What one sum says of another, such as a part of a whole.")
        if self.earlier:
            known += f" with {self.earlier} published earlier"
            gaps.append("What the earlier tables give away to one who knows the empty cells.")
        attacker = (
            f"Knows {known}, these rules, that lines add up, and the least that a cell can be; "
            "and may contribute to other cells, and so know their own part of those."
        )
        statement = " ".join(sentences) + self._labels()
        return Guarantee("checked", statement, attacker, gaps + self._label_gaps(), rules.to_json())

    def _rounding(self) -> Guarantee:
        margins = "" if self.bases == 1 else f", or for a margin less than {self.bases} times that"
        statement = (
            f"Every cell is a multiple of {self._base} and is off by less than {self._base}"
            f"{margins}. Lines add up, so the published table could itself be the true one, and no "
            f"cell can be shown to lie between two multiples.{self._labels()}"
        )
        gaps = [
            f"{_OTHER_RELEASES} Several roundings of one table average out.",
            "That a cell shown above zero is not empty, nor a line whose label is from the rows.",
            "Knowledge of any cell from elsewhere.",
            "A rounded cell may be near its true value by chance.",
            *self._label_gaps(),
        ]
        terms = self.rules.to_json() | {"base": self.base, "bases": self.bases}
        return Guarantee("checked", statement, "Knows the table and the base.", gaps, terms)

    def _noise(self) -> Guarantee:
        least, share = self.rules.min_count, float(self.rules.protection)
        noise = (
            f"Each count is off by up to {self.noise} people, and none shows 1 to {least - 1}."
            if self.kind != "sum"
            else f"Each sum is off by {percent(share / 2)} to {percent(share * 1.5)} of its "
            f"largest contribution, and a sum over fewer than {least} people is hidden."
        )
        statement = (
            f"No bound on what can be learned. {noise} The same people get the same noise under "
            f"this key, so asking again tells nothing new.{self._labels()}"
        )
        gaps = [
            "Averaging: each way of splitting a group gives a fresh estimate of it, so enough "
            "tables give its true figure.",
            "Differencing: the noise is bounded, so two cells that differ by a few people bound "
            "those.",
            "That a cell shown above zero is not empty, and that two cells with the same people "
            "show the same figure.",
            "Whoever has the key and a list of the people can remove the noise.",
            *self._label_gaps(),
        ]
        terms = self.rules.to_json() | {"noise": self.noise}
        return Guarantee("none", statement, "Knows the tables and these settings.", gaps, terms)

    def _labels(self) -> str:
        public = [name for name in self.variables if name in self.rules.public]
        if len(public) == len(self.variables):
            return ""
        apart = f", apart from those of {', '.join(public)}" if public else ""
        return f" At least {self.rules.min_count} people hold each label{apart}."

    def _label_gaps(self) -> list[str]:
        axes = dict.fromkeys(axis for shape in self.shapes for axis in shape.axes)
        trees = [axis.columns[-1] for axis in axes if axis.height > 1]
        return (
            [f"Which labels of {listed(trees)} occur, and under which subtotal."] if trees else []
        )


def _sides(shape: Shape) -> dict[str, Any]:
    return {
        side: [
            {"columns": list(axis.columns), "leaves": [list(axis.trails[n]) for n in axis.leaves]}
            for axis in axes
        ]
        for side, axes in (("rows", shape.down), ("cols", shape.across))
    }


def _read_shape(table: Mapping[str, Any]) -> Shape:
    def axis(said: Mapping[str, Any]) -> Axis:
        found = Axis.from_leaves(_texts(said["columns"]), map(_texts, said["leaves"]))
        if not (found.columns and found.root) or 1 < len(found.columns) < found.height:
            raise ValueError
        return found

    shape = Shape(tuple(map(axis, table["rows"])), tuple(map(axis, table["cols"])))
    if not shape.down or shape.size > max(MAX_CELLS.values()):
        raise ValueError
    return shape


def _texts(said: Any) -> list[str]:
    """One name, several, or none."""
    return [str(name) for name in ([said] if isinstance(said, str) else said or [])]


def read_claim(manifest: Manifest) -> Claim:
    if manifest.method not in METHODS:
        raise InputError("The manifest names a method that this release lacks. Upgrade Reticent.")
    said, terms = manifest.parameters, manifest.guarantee.terms
    try:
        shapes = [_read_shape(table) for table in said.get("tables", [])]
        variables = [*_texts(said["rows"]), *_texts(said["cols"])]
        variables += [name for shape in shapes for name in shape.columns]
        weight, counts = (said.get(key) and str(said[key]) for key in ("sampling_weight", "counts"))
        places = said["decimals"] if isinstance(said["decimals"], list) else [said["decimals"]]
        sizes = {"round": ("base", "bases"), "cell-key": ("noise",)}.get(manifest.method, ())
        settings: dict[str, Any] = {name: int(terms[name]) for name in sizes}
        claim = Claim(
            method=manifest.method,
            shapes=shapes,
            variables=list(dict.fromkeys(variables)),
            counting=Counting(_texts(said["sum"]), weight, counts, _texts(said.get("largest"))),
            rules=Rules.from_json(terms, _texts(said["public"])),
            person=_texts(said["person"]),
            person_named=bool(said["person_named"]),
            decimals=[int(each) for each in places],
            rounded=bool(said.get("rounded")),
            wide=said.get("layout") == "wide",
            earlier=int(said.get("earlier_tables", 0)),
            **settings,
        )
        fits = len(places) == len(claim.figures) and all(0 <= d <= 15 for d in claim.decimals)
        if not (variables and fits and min(settings.values(), default=1) > 0):
            raise ValueError
        return claim
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise InputError("The manifest is damaged. Get it again.") from None
