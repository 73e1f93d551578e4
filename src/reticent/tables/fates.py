"""What happens to each column. None leaves unchanged unless the user named it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reticent.core.errors import UsageError
from reticent.privacy.roles import Suggestion

Fate = Literal["quasi", "sensitive", "keep", "pseudonymize", "shift-dates", "redact", "drop"]

_WORDS = {
    "quasi": "generalized",
    "sensitive": "unchanged, protected",
    "keep": "unchanged",
    "pseudonymize": "pseudonymized",
    "shift-dates": "shifted",
    "redact": "redacted",
    "drop": "dropped",
}


@dataclass(frozen=True)
class Decision:
    fate: Fate
    reason: str

    @property
    def words(self) -> str:
        return _WORDS[self.fate]


def decide_fates(
    roles: Mapping[str, Suggestion],
    named: Mapping[Fate, Sequence[str]],
    withheld: Mapping[str, str],
    quasi_given: bool,
) -> dict[str, Decision]:
    """``withheld`` gives the reason for each column that is dropped, whatever its role."""
    decided: dict[str, Decision] = {}
    for fate, names in named.items():
        for name in names:
            if name in decided:
                raise UsageError(
                    f"{name} is named by both ``{decided[name].fate}`` and ``{fate}``. Choose one."
                )
            decided[name] = Decision(fate, f"named by ``{fate}``")
    for name, suggestion in roles.items():
        if name in decided:
            continue
        if name in withheld:
            decided[name] = Decision("drop", withheld[name])
        elif suggestion.role != "quasi-identifier":
            decided[name] = Decision("drop", f"{suggestion.role}: {suggestion.reason}")
        elif quasi_given:
            decided[name] = Decision("drop", "not named by ``quasi``")
        else:
            decided[name] = Decision("quasi", suggestion.reason)
    return {name: decided[name] for name in roles}


def with_fate(fates: Mapping[str, Decision], *wanted: Fate) -> list[str]:
    return [name for name, decision in fates.items() if decision.fate in wanted]
