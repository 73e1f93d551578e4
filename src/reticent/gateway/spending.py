"""Charge a policy's budget for work that the steward does outside the gateway."""

from pathlib import Path

from reticent.gateway.gateway import Gateway
from reticent.privacy.budget import Budget, Caps
from reticent.privacy.ledger import Request

_STEWARD = "(steward)"


def charge_policy(path: Path, task: str, epsilon: float, delta: float) -> Budget:
    """Pay from the data set's total before the work, and return what is left of it."""
    policy, ledger = Gateway(path).open()
    caps = Caps(policy.accounts.total, policy.accounts.total)
    ledger.reserve(Request(_STEWARD, f"({task})"), Budget(epsilon, delta, 1), caps)
    return caps.total.left(ledger.spent())
