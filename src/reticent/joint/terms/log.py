"""A party's record of its runs: a ledger beside its key, with an account for each agreement."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from reticent.core.errors import GuaranteeError, InputError, UsageError
from reticent.core.findings import counted
from reticent.core.publish import Output, publish
from reticent.joint.net.identity import Identity
from reticent.joint.terms.agreement import Agreement
from reticent.privacy.budget import Budget, Caps, Exhausted
from reticent.privacy.ledger import Entry, Ledger, Request

_NO_CAP = Budget(math.inf, math.inf, math.inf)


def ledger_path(key: Path, name: str) -> Path:
    return key.with_name(f"{name}.ledger")


class RunLog:
    def __init__(self, key: Path, identity: Identity) -> None:
        self._name = identity.card.name
        self.path = ledger_path(key, self._name)
        if not identity.has_ledger:
            _give_ledger(key, identity)
        self._ledger = Ledger(self.path, "make a new key with 'joint init', and agree again")

    def usage(self, agreement: Agreement | None = None) -> Budget:
        """Under one agreement, or under all. Its ``count`` is the number of runs."""
        return self._ledger.spent(agreement.fingerprint) if agreement else self._ledger.spent()

    def check_room(self, agreement: Agreement, epsilon: float | None) -> None:
        used, cap = self.usage(agreement), self._cap(agreement)
        after = used + _cost(epsilon)
        if after.count > cap.count:
            raise GuaranteeError(
                f"The agreement allows {counted(int(cap.count), 'run')}, and {self.path} shows "
                "that none is left. Another run needs a new agreement."
            )
        if after.epsilon > cap.epsilon:
            raise GuaranteeError(
                f"This run would overspend the budget of epsilon {agreement.budget:g}: {self.path} "
                f"shows {float(used.epsilon):g} spent. A new agreement adds to what was spent."
            )

    @contextmanager
    def running(
        self, agreement: Agreement, run: str, epsilon: float | None, disclosed: Callable[[], bool]
    ) -> Iterator[None]:
        """Pay before the run, so that a killed one counts. One that opened nothing is refunded."""
        shape = _shape(agreement.task, agreement.names)
        request, cost = Request(agreement.fingerprint, shape, purpose=run), _cost(epsilon)
        try:
            self._ledger.reserve(request, cost, Caps(self._cap(agreement), _NO_CAP))
        except Exhausted:
            # Another run took the last place meanwhile.
            self.check_room(agreement, epsilon)
            raise
        outcome = "failed"
        try:
            yield
            outcome = "finished"
        finally:
            self._ledger.record(request, outcome)
            if not disclosed():
                self._ledger.refund(request, cost)

    def _cap(self, agreement: Agreement) -> Budget:
        # A dealer holds no data, and cannot see which runs opened nothing.
        if self._name == agreement.dealer:
            return _NO_CAP
        return Budget(agreement.budget or math.inf, 0, agreement.runs or math.inf)


def _cost(epsilon: float | None) -> Budget:
    return Budget(epsilon or 0, 0, 1)


def _shape(task: str, parties: list[str]) -> str:
    return f"{task} with {', '.join(parties)}"


def _give_ledger(key: Path, identity: Identity) -> None:
    """Start a version 1 key's ledger from its log, and note in the key that it has one."""
    name = identity.card.name
    if not ledger_path(key, name).exists():
        Ledger.create(ledger_path(key, name), _read_log(key.with_name(f"{name}.log.jsonl")))
    # A key in a read-only store stays as it is, and still works.
    with suppress(UsageError):
        marked = replace(identity, has_ledger=True)
        publish([Output(key.resolve(), marked.write, private=True)], force=True)


def _read_log(path: Path) -> list[Entry]:
    entries = []
    try:
        lines = path.read_text("utf-8").splitlines() if path.exists() else []
        for line in map(json.loads, filter(str.strip, lines)):
            shape, cost = "", Budget()
            if line["event"] == "started":
                shape, cost = _shape(line["task"], line["parties"]), _cost(line["epsilon"])
            entry = Entry(line["time"], line["agreement"], line["run"], shape, line["event"], cost)
            entries.append(entry)
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"Cannot read the log {path}, so past runs are unknown. Restore it."
        ) from None
    return entries
