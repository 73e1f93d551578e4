"""What a tabulation's manifest says, and its guarantee in words."""

from collections.abc import Sequence
from dataclasses import dataclass

from reticent.core.errors import InputError
from reticent.core.findings import percent
from reticent.core.manifest import Guarantee, Manifest
from reticent.tabulation.rules import Rules

_LINKED = "Other tables or releases about the same people, set beside this one."


@dataclass(frozen=True)
class Claim:
    rows: Sequence[str]
    cols: Sequence[str]
    #: The column that is summed.
    amount: str | None
    #: The columns that tell whose a row is, and whether the steward named them.
    person: Sequence[str]
    person_named: bool
    public: Sequence[str]
    decimals: int
    rules: Rules
    #: In steps of the last decimal place. None for suppression.
    base: int | None = None
    #: Every margin is less than this many bases from the truth.
    bases: int = 1

    @property
    def names(self) -> list[str]:
        return [*self.rows, *self.cols]

    @property
    def counts_people(self) -> bool:
        return self.amount is None and not self.person

    def spell(self, steps: int) -> str:
        whole, part = divmod(abs(steps), 10**self.decimals)
        return f"{'-' * (steps < 0)}{whole}" + f".{part:0{self.decimals}}" * (self.decimals > 0)

    def manifest(self) -> Manifest:
        parameters = {
            "rows": list(self.rows),
            "cols": list(self.cols),
            "sum": self.amount,
            "person": list(self.person),
            "person_named": self.person_named,
            "public": list(self.public),
            "decimals": self.decimals,
        }
        if self.base is None:
            return Manifest("tabulate", "suppress", self._suppression(), parameters)
        return Manifest("tabulate", "round", self._rounding(self.base), parameters)

    def _suppression(self) -> Guarantee:
        rules, least = self.rules, self.rules.min_count
        tests = [f"has some people but fewer than {least}"]
        tests += [f"fails the p% rule at {percent(float(rules.p))}"] * bool(rules.p)
        if rules.dominance:
            n, k = rules.dominance
            tests.append(f"owes over {percent(float(k))} to its largest {n}")
        statement = f"Every cell that {', or '.join(tests)} is hidden, and "
        if self.counts_people:
            statement += f"the rest cannot show that it has fewer than {least}."
        else:
            statement += "its range reaches its protection distance on each side of its value."
            statement += " The hidden cells of each line are held to the first two rules together."
        if rules.sensitive:
            names = " or ".join(rules.sensitive)
            statement += (
                f" The table does not show that a group, or all of it but the attacker, has one "
                f"value of {names}."
            )
        attacker = (
            "Knows the published cells, these rules, that lines add up, and the least that a cell "
            "can be; and may be the sole contributor of other cells, and so know those."
        )
        gaps = [
            _LINKED,
            "People who pool what they know, and knowledge of a hidden cell from elsewhere.",
            "The sum of hidden cells of several lines, and guesses from why these were hidden.",
            "That nobody in a group has a value under which a zero is published.",
        ]
        if unguarded := [name for name in self.names if name not in rules.sensitive]:
            gaps.append(f"That a whole group has one value of {' or '.join(unguarded)}.")
        return Guarantee("checked", statement + self._labels(), attacker, gaps, rules.to_json())

    def _rounding(self, base: int) -> Guarantee:
        step = self.spell(base)
        margins = "" if self.bases == 1 else f", or for a margin less than {self.bases} times that"
        statement = (
            f"Every cell is a multiple of {step} and is off by less than {step}{margins}. Lines "
            "add up, so the published table could itself be the true one, and no cell can be "
            f"shown to lie between two multiples.{self._labels()}"
        )
        gaps = [
            f"{_LINKED} Several roundings of one table average out.",
            "That a cell shown above zero is not empty, nor a line whose label is from the rows.",
            "Knowledge of any cell from elsewhere.",
            "A rounded cell may be near its true value by chance.",
        ]
        terms = self.rules.to_json() | {"base": base, "bases": self.bases}
        return Guarantee("checked", statement, "Knows the table and the base.", gaps, terms)

    def _labels(self) -> str:
        if len(self.public) == len(self.names):
            return ""
        apart = f", apart from those of {', '.join(self.public)}" * bool(self.public)
        return f" At least {self.rules.min_count} people hold each label{apart}."


def read_claim(manifest: Manifest) -> Claim:
    if manifest.method not in ("suppress", "round"):
        raise InputError("The manifest names a method that this release lacks. Upgrade Reticent.")
    said, terms = manifest.parameters, manifest.guarantee.terms
    try:
        lists = (said[key] for key in ("rows", "cols", "person", "public"))
        rows, cols, person, public = ([str(name) for name in names] for names in lists)
        rounding = (int(terms["base"]), int(terms["bases"])) if manifest.method == "round" else ()
        rules, decimals = Rules.from_json(terms), int(said["decimals"])
        known = {*rows, *cols} >= {*public, *rules.sensitive}
        if not (rows and known and 0 <= decimals <= 15 and min(rounding, default=1) > 0):
            raise ValueError
        amount, named = said["sum"] and str(said["sum"]), bool(said["person_named"])
        return Claim(rows, cols, amount, person, named, public, decimals, rules, *rounding)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError("The manifest is damaged. Get it again.") from None
