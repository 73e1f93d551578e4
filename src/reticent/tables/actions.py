"""What happens to each column. None leaves unchanged unless the user named it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reticent.core.errors import UsageError
from reticent.privacy.roles import Suggestion

Action = Literal[
    "quasi", "sensitive", "keep", "pseudonymize", "shift-dates", "relative-dates", "redact", "drop"
]

_WORDS = {
    "quasi": "generalized",
    "sensitive": "unchanged, protected",
    "keep": "unchanged",
    "pseudonymize": "pseudonymized",
    "shift-dates": "shifted",
    "relative-dates": "days from the person's first date",
    "redact": "redacted",
    "drop": "dropped",
}


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str

    @property
    def words(self) -> str:
        return _WORDS[self.action]


def decide_actions(
    roles: Mapping[str, Suggestion],
    named: Mapping[Action, Sequence[str]],
    usual: Mapping[str, Decision],
    quasi_given: bool,
) -> dict[str, Decision]:
    """``usual`` holds what is done to some columns, whatever their role, unless they are named."""
    decided: dict[str, Decision] = {}
    for action, names in named.items():
        for name in names:
            if name in decided:
                first = decided[name].action
                raise UsageError(
                    f"{name} is named by both ``{first}`` and ``{action}``. Choose one."
                )
            decided[name] = Decision(action, f"named by ``{action}``")
    for name, suggestion in roles.items():
        if name in decided:
            continue
        if name in usual:
            decided[name] = usual[name]
        elif suggestion.role != "quasi-identifier":
            decided[name] = Decision("drop", f"{suggestion.role}: {suggestion.reason}")
        elif quasi_given:
            decided[name] = Decision("drop", "not named by ``quasi``")
        else:
            decided[name] = Decision("quasi", suggestion.reason)
    return {name: decided[name] for name in roles}


def with_action(decisions: Mapping[str, Decision], *wanted: Action) -> list[str]:
    return [name for name, decision in decisions.items() if decision.action in wanted]
