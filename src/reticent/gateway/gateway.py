"""The one door to a policy's rows: purposes are checked, and the ledger is charged."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from reticent.core.errors import ReticentError, UsageError, suggest
from reticent.gateway.fields import Field
from reticent.gateway.policy import Analyst, Policy, read_policy
from reticent.gateway.rows import Rows
from reticent.gateway.schema import Table
from reticent.gateway.store import Store
from reticent.privacy.budget import Amount, Budget, Caps, Refused
from reticent.privacy.ledger import Ledger, Receipt, Request, Vet

LEAST_EPSILON, MOST_EPSILON = 1e-4, 1e15
_MOST_REMEMBERED_BYTES = 10**7


class Gateway:
    """The policy is read again for each session, so a change to it holds at once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.store = Path(path), Store()
        self._last: tuple[bytes, Policy] | None = None

    def policy(self) -> Policy:
        """Parsed again only if its text has changed."""
        text, last = self._text(), self._last
        if last and last[0] == text:
            return last[1]
        policy = read_policy(self.path)
        if text and text == self._text():
            self._last = text, policy
        return policy

    def _text(self) -> bytes | None:
        """A fault is left for ``read_policy`` to explain."""
        with suppress(OSError):
            if self.path.is_file() and self.path.stat().st_size <= _MOST_REMEMBERED_BYTES:
                return self.path.read_bytes()
        return None

    def open(self) -> tuple[Policy, Ledger]:
        policy = self.policy()
        return policy, Ledger(
            policy.accounts.ledger, f"run: reticent query budget {self.path} --start"
        )

    def session(self, analyst: str, purpose: str) -> "Session":
        policy, ledger = self.open()
        asker = policy.analysts[policy.accounts.identify(analyst, ledger)]
        for allowed in asker.purposes:
            if allowed.casefold() == purpose.casefold():
                return Session(policy, self.store, ledger, asker, allowed)
        ledger.record(Request(asker.name, "(a purpose that is not theirs)"), "refused")
        yours = ", ".join(asker.purposes) or "none"
        raise Refused(f"The policy does not give you that purpose. Yours: {yours}.")


def epsilon_of(given: Any, how: str) -> float:
    with suppress(ValueError):
        if LEAST_EPSILON <= (amount := float(str(given))) <= MOST_EPSILON or amount == math.inf:
            return amount
    raise UsageError(
        f"{how} It takes from {LEAST_EPSILON:g} to {MOST_EPSILON:g}, or inf for no noise."
    )


class Input(NamedTuple):
    """What the ledger needs of a table that a question reads, as ``Rows`` has it too."""

    fields: Mapping[str, Field]
    version: Callable[[], str]


@dataclass
class Session:
    """One analyst's request, for one purpose."""

    policy: Policy
    store: Store
    ledger: Ledger
    analyst: Analyst
    purpose: str
    _logged: bool = False

    @cached_property
    def fields(self) -> Mapping[str, Field]:
        """Of the policy's first table."""
        return self.fields_of(self.policy.schema.main)

    def fields_of(self, table: Table) -> Mapping[str, Field]:
        fields = self.store.public_fields(self.policy, table) if table.public else table.open_fields
        return {f.name: f for f in fields if f.allows(self.purpose, self.analyst.recipient)}

    @property
    def caps(self) -> Caps:
        return Caps(self.analyst.cap, self.policy.accounts.total)

    def field(self, name: str) -> Field:
        """A forbidden column and one that does not exist get the same refusal."""
        for field in self.fields.values():
            if field.name.casefold() == name.casefold():
                return field
        raise Refused(
            f"The policy opens no column '{name}' to you for the purpose {self.purpose}."
            + suggest(name, self.fields)
        )

    def rows_per_person(self, asked: int | None) -> int:
        """For mining, which counts one where nobody says more."""
        if asked and not self.policy.schema.people:
            raise UsageError("In this policy each row is a person. Leave out ``rows_per_person``.")
        given = self.policy.schema.main.rows_per_person
        return asked or (int(given) if given < math.inf else 1)

    def cost(self, epsilon: Any, delta: Amount = 0) -> Budget:
        """Of a differentially private answer."""
        if self.policy.exact:
            raise Refused("This policy gives exact answers to SQL alone, and takes no epsilon.")
        how = "Say how much of the budget to spend, such as ``epsilon 0.5``."
        return Budget(epsilon_of(epsilon, how), delta, 1)

    def rows(
        self, names: Sequence[str], table: Table | None = None, keys: Sequence[str] = ()
    ) -> Rows:
        table = table or self.policy.schema.main
        self.check_open(table, names)
        return self.store.rows(self.policy, self.purpose, names, table, keys)

    def check_open(self, table: Table, names: Sequence[str]) -> None:
        if not (allowed := self.fields_of(table)) or not allowed.keys() >= set(names):
            raise Refused(f"The policy opens no column to you for the purpose {self.purpose}.")

    def answer(
        self,
        shape: str,
        question: Any,
        inputs: Sequence[Rows | Input],
        cost: Budget,
        compute: Callable[[], Any],
        vet: Vet | None = None,
    ) -> Receipt:
        """``shape`` is logged, so it holds no literal. ``question`` is JSON, and holds them all."""
        fields = [field for rows in inputs for field in rows.fields.values()]
        terms: list[Any] = [
            (f.name, f.kind, f.whole, f.bounds, f.categories, f.spelling) for f in fields
        ]
        terms += [(f.name, f.per_person) for f in fields if f.per_person]
        controls = self.policy.exact and asdict(self.policy.exact)
        key = [
            shape,
            question,
            self.purpose,
            terms,
            self.policy.terms,
            controls,
            self._reuse(inputs),
        ]
        request = Request(self.analyst.name, shape, json.dumps(key), self.purpose)
        self._logged = True
        return self.ledger.answer(request, cost, self.caps, compute, vet)

    def _reuse(self, inputs: Sequence[Rows | Input]) -> str | None:
        """What else a stored answer must share with a question."""
        if self.caps.unlimited:
            return " ".join(rows.version() for rows in inputs)
        # Not the rows: the charge would show that they had changed, or that one had just expired.
        # So an answer that may count someone who has since withdrawn reaches no new analyst.
        expires = any(table.collected for table in self.policy.schema.tables.values())
        return self.analyst.name if self.policy.consent or expires else None

    @contextmanager
    def logging(self, task: str) -> Iterator[None]:
        """Log a request that fails before it reaches the ledger."""
        try:
            yield
        except Exception as error:
            if not self._logged:
                self.record(task, "refused" if isinstance(error, ReticentError) else "failed")
            raise

    def record(self, task: str, outcome: str) -> None:
        self.ledger.record(Request(self.analyst.name, f"({task})", purpose=self.purpose), outcome)

    def quote(self, cost: Budget) -> dict[str, Any]:
        """What ``facts`` would say of a new answer. Refused if the budget does not cover it."""
        left = self.ledger.left_after(self.analyst.name, cost, self.caps)
        self.record("a dry run", "answered")
        return self.facts(Receipt(None, cost, Budget(), left)) | {"dry_run": True}

    def facts(self, receipt: Receipt) -> dict[str, Any]:
        """What every answer says of its cost. Null is no limit, or an answer without noise."""
        alone = self.caps.total.alone(receipt.cost)
        return {
            "epsilon": alone.facts()["epsilon"],
            "delta": float(alone.delta),
            "rho": float(receipt.cost.rho),
            "private": receipt.cost.epsilon < math.inf,
            "charged": receipt.charged.facts(),
            "left": receipt.left.facts(),
            "stored_at": receipt.stored_at,
        }
