"""An analyst's attacks on one person's value, sent as SQL through the policy's own controls.

Each victim gets a scratch ledger, and with it all that the analysts could spend together.
"""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.gateway.ask import ask
from reticent.gateway.fields import Field
from reticent.gateway.gateway import LEAST_EPSILON, MOST_EPSILON, Session
from reticent.gateway.rows import Rows
from reticent.gateway.values import is_null, ranks, to_list
from reticent.io.databases.table import quoted
from reticent.io.table import group_codes
from reticent.privacy.budget import Budget, Refused
from reticent.privacy.ledger import Ledger

VICTIMS = 20
#: A guess this close to a number has recovered it.
CLOSE = 0.01
#: Each is a signed sum of answers. C singles the victim out, and T holds for about half of the
#: people, but not for the victim. The general tracker is Denning, Denning and Schwartz's.
ATTACKS = {
    "Direct question": [(1, "{C}")],
    "Differencing": [(1, "{C} OR {T}"), (-1, "{T}")],
    "Tracker": [(1, "{C} OR {T}"), (1, "{C} OR NOT {T}"), (-1, "{T}"), (-1, "NOT {T}")],
}


@dataclass(frozen=True)
class Recovered:
    victims: int
    #: The share of victims whose value each attack recovered, and that a constant guess does.
    success: dict[str, float]
    baseline: float


@contextmanager
def scratch_ledger() -> Iterator[Ledger]:
    with tempfile.TemporaryDirectory(prefix="reticent-") as folder:
        yield Ledger.create(Path(folder) / "scratch.ledger")


def pooled_budget(session: Session) -> Budget:
    caps = sum((analyst.cap for analyst in session.policy.analysts.values()), Budget())
    return Budget(*map(min, caps.parts, session.policy.accounts.total.parts))


def attack(
    session: Session, target: Field, known: Sequence[Field], randomness: Randomness
) -> Recovered | None:
    """None where nobody stands alone by the known columns."""
    names = [field.name for field in [target, *known]]
    rows = session.store.rows(session.policy, session.purpose, names)
    rows = rows.take(~is_null(rows.values(target.name)))
    orders = [ranks(rows.values(field.name)) for field in known]
    combination, first = group_codes(orders, len(rows))
    shared = np.bincount(
        combination[rows.people != rows.people[first][combination]], minlength=len(first)
    )
    if not len(alone := np.flatnonzero(shared == 0)):
        return None
    victims = randomness.generator().permutation(alone)[:VICTIMS]
    select, secrets = _secrets(target, rows, quoted(session.policy.schema.main.name))
    truths = np.bincount(combination, secrets)[victims]
    field, order = min(zip(known, orders, strict=True), key=lambda pair: _imbalance(pair[1]))
    cut = _middle(order)
    half = f"(({_test(field, '<=', rows, int(np.argmax(order == cut)))}) IS TRUE)"
    guesses: dict[str, list[float]] = {name: [] for name in ATTACKS}
    for done, row in enumerate(first[victims].tolist()):
        progress("Attacking", done / len(victims))
        alone_test = " AND ".join(_test(field, "=", rows, row) for field in known)
        parts = {
            "C": f"(({alone_test}) IS TRUE)",
            "T": f"(NOT {half})" if order[row] <= cut else half,
        }
        for name, steps in ATTACKS.items():
            queries = [(sign, f"{select} ({form.format(**parts)})") for sign, form in steps]
            guesses[name].append(_run(session, queries))
    tolerance = CLOSE * np.abs(truths) + 1e-6 if target.kind == "number" else 0.5
    success = {
        n: float(np.mean(np.abs(found - truths) < tolerance)) for n, found in guesses.items()
    }
    usual = np.median(np.bincount(combination, secrets)[alone])
    return Recovered(len(victims), success, float(np.mean(np.abs(usual - truths) < tolerance)))


def _secrets(target: Field, rows: Rows, table: str) -> tuple[str, Any]:
    """A query's start, and what each row adds: its number, or whether it has the usual value."""
    if target.kind == "number":
        return f"SELECT SUM({quoted(target.name)}) FROM {table} WHERE", rows.numbers(target.name)
    order = ranks(rows.values(target.name))
    holds = order == np.bincount(order).argmax()
    test = _test(target, "=", rows, int(holds.argmax()))
    return f"SELECT COUNT(*) FROM {table} WHERE {test} AND", holds


def _run(session: Session, queries: list[tuple[int, str]]) -> float:
    """NaN if any is refused."""
    cap = pooled_budget(session)
    # Just under an even share, so that rounding cannot put the last query past the cap.
    share = max(float(cap.epsilon) / len(queries) * (1 - 1e-9), LEAST_EPSILON)
    epsilon = None if session.policy.exact else share if share <= MOST_EPSILON else math.inf
    with scratch_ledger() as ledger:
        attacker = replace(session, ledger=ledger, analyst=replace(session.analyst, cap=cap))
        try:
            answers = [(sign, ask(attacker, sql=sql, epsilon=epsilon)) for sign, sql in queries]
        except Refused:
            return math.nan
    return float(sum(sign * (answer["rows"][0][0] or 0) for sign, answer in answers))


def _middle(order: Any) -> int:
    return int(np.argmin(np.abs(np.bincount(order).cumsum() - len(order) / 2)))


def _imbalance(order: Any) -> float:
    return float(abs(np.mean(order <= _middle(order)) - 0.5))


def _test(field: Field, sign: str, rows: Rows, row: int) -> str:
    name, (value,) = quoted(field.name), to_list(rows.take(np.array([row])).values(field.name))
    if value is None:
        return f"{name} IS NULL"
    literal = {
        "text": "'" + str(value).replace("'", "''") + "'",
        "date": f"DATE '1970-01-01' + {value!r}",
        "boolean": str(bool(value)),
    }
    return f"{name} {sign} {literal.get(field.kind, repr(value))}"
