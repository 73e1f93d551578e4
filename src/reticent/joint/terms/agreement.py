"""The agreement: who takes part, the task, the columns' bounds, and who learns the result."""

import hashlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.core.stored import StoredFormat, refuse_unknown_keys
from reticent.joint.net.identity import Card
from reticent.joint.terms.schema import Field

AGREEMENT = StoredFormat("agreement", 1, "toml")
MAX_HOLDERS = 16
MAX_MEMBERS = 32
MAX_ROWS = 10_000_000
ROLES = ("holder", "observer", "dealer")
_KEYS = "id", "task", "security", "max_rows", "runs", "budget", "options", "columns", "parties"
_PARTY_KEYS = "role", "learns", "aliases", *(part.name for part in fields(Card))


@dataclass(frozen=True)
class Member:
    card: Card
    #: A holder brings data. An observer has none and learns the result. A dealer has neither.
    role: str = "holder"
    learns: bool = False
    #: The party's own names for agreed columns.
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.card.name

    def to_dict(self) -> dict[str, Any]:
        own = {"role": self.role, "learns": self.learns, "aliases": dict(self.aliases)}
        return {"name": self.name, **own, **asdict(self.card)}


class Agreement:
    """Parties are numbered in the file's order, in which a dealer comes last."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        refuse_unknown_keys(content, _KEYS, "An agreement")
        for party in content["parties"]:
            refuse_unknown_keys(party, _PARTY_KEYS, "An agreement's party")
        self.content = content
        self.task: str = content["task"].strip()
        self.options = dict(content["options"])
        self.security: str = content["security"]
        self.max_rows: int = content["max_rows"]
        #: The most runs, and the most epsilon in all of them, that each party's log allows.
        self.runs: int | None = content.get("runs")
        self.budget: float | None = content.get("budget")
        self.fields = [Field.from_dict(column) for column in content["columns"]]
        self.members = [
            Member(Card.from_dict(party), party["role"], party["learns"], dict(party["aliases"]))
            for party in content["parties"]
        ]
        #: Of the content, so that comments and line endings do not change it.
        self.fingerprint = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        self._check_values()
        self._check_members()

    @classmethod
    def draw_up(
        cls,
        task: str,
        options: Mapping[str, Any],
        members: Sequence[Member],
        fields: Sequence[Field],
        **terms: Any,
    ) -> "Agreement":
        """``terms`` are security, max_rows, runs and budget."""
        given = {name: value for name, value in terms.items() if value is not None}
        ordered = sorted(members, key=lambda member: member.role == "dealer")
        return cls(
            {
                "id": os.urandom(16).hex(),
                "task": task,
                "security": "semi-honest",
                "max_rows": MAX_ROWS,
                **given,
                "options": dict(options),
                "columns": [column.to_dict() for column in fields],
                "parties": [member.to_dict() for member in ordered],
            }
        )

    def write(self, path: Path) -> None:
        AGREEMENT.write(path, self.content)

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    @property
    def holders(self) -> list[int]:
        return [n for n, member in enumerate(self.members) if member.role == "holder"]

    @property
    def learners(self) -> list[int]:
        return [n for n, member in enumerate(self.members) if member.learns]

    @property
    def dealer(self) -> str:
        return self.members[-1].name if self.members[-1].role == "dealer" else ""

    @property
    def backend(self) -> str:
        return "malicious" if self.security == "malicious" else "dealer" if self.dealer else "ot"

    def number(self, name: str) -> int:
        return find_party(name, self.names)

    def field(self, name: str) -> Field:
        for column in self.fields:
            if column.name.casefold() == name.casefold():
                return column
        raise UsageError(
            f"The agreement must describe {name}: give ``bounds {name}=LOW:HIGH`` for numbers, "
            f"or ``categories {name}=A,B``."
        )

    def _check_values(self) -> None:
        counts = [self.max_rows, 1 if self.runs is None else self.runs]
        if (
            self.security not in ("semi-honest", "malicious")
            or not all(type(count) is int and 0 < count <= 10**9 for count in counts)
            or not (self.budget is None or 0 < self.budget < math.inf)
            or not all(m.role in ROLES and type(m.learns) is bool for m in self.members)
            or not all(isinstance(a, str) for m in self.members for a in m.aliases.values())
        ):
            raise InputError("The agreement has a security, limit or role that does not exist.")
        if len({column.name.casefold() for column in self.fields}) < len(self.fields):
            raise UsageError("A column is described twice. Give it bounds or categories, once.")
        holders = {"", *(self.names[holder] for holder in self.holders)}
        if stray := [column for column in self.fields if column.holder not in holders]:
            raise UsageError(f"{stray[0].holder} holds no data, so it cannot hold {stray[0].name}.")

    def _check_members(self) -> None:
        members, count = self.members, len(self.members)
        addresses = [member.card.address for member in members if member.card.address]
        rules = {
            f"An agreement takes 2 to {MAX_HOLDERS} parties with data, and {MAX_MEMBERS} in all.": (
                2 <= len(self.holders) <= MAX_HOLDERS and count <= MAX_MEMBERS
            ),
            "Two cards have the same name or key. Each party makes its own with 'joint init'.": (
                len({m.name.casefold() for m in members})
                == len({m.card.der for m in members})
                == count
            ),
            "Two parties have the same address. Change one with ``address NAME=HOST:PORT``.": (
                len(set(addresses)) == len(addresses)
            ),
            "Only one party can be without an address, since every pair must connect.": (
                len(addresses) >= count - 1
            ),
            "There can be one dealer. It comes last, and learns nothing.": all(
                m is members[-1] and not m.learns for m in members if m.role == "dealer"
            ),
            "Someone must learn the result, and every observer must. See ``learners``.": (
                bool(self.learners) and all(m.learns for m in members if m.role == "observer")
            ),
            "Security against malicious parties needs a trusted dealer. Add ``dealer``.": (
                self.security != "malicious" or any(m.role == "dealer" for m in members)
            ),
        }
        for message, holds in rules.items():
            if not holds:
                raise UsageError(message)


def read_agreement(source: Any) -> Agreement:
    """From a path, or from what ``joint_agree`` returned."""
    if isinstance(agreement := getattr(source, "data", source), Agreement):
        return agreement
    with AGREEMENT.open(Path(source)) as content:
        return Agreement(content)


def find_party(name: str, names: Sequence[str]) -> int:
    folded = [known.casefold() for known in names]
    if name.casefold() not in folded:
        raise UsageError(f"There is no party '{name}'. The parties are {', '.join(names)}.")
    return folded.index(name.casefold())
