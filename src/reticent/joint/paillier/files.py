"""The three files: a public request, the key that goes with it, and encrypted statistics."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reticent.core.errors import GuaranteeError, InputError, UsageError
from reticent.core.shares import parse_share
from reticent.core.stored import StoredFormat
from reticent.joint.paillier.cipher import KEY_BITS, PrivateKey, PublicKey
from reticent.joint.paillier.totals import MAX_VALUES, CrossProducts, ItemsetCounts, Sums, Totals
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.agreement import find_party
from reticent.joint.terms.schema import Field

REQUEST = StoredFormat("paillier-request", 1)
KEY = StoredFormat("paillier-key", 1)
SEALED = StoredFormat("paillier-sealed", 1)


class Request:
    """What the key holder asks for, of whom, and under which public key."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        self.content, self.task = content, str(content["task"])
        self.holder, self.parties = str(content["key_holder"]), list(map(str, content["parties"]))
        self.key, self.max_rows = PublicKey(int(content["modulus"], 16)), int(content["max_rows"])
        self.totals = _totals(self.task, content)
        self.fingerprint = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
        if self.key.modulus.bit_length() != KEY_BITS or not 0 < self.max_rows <= 10**9:
            raise ValueError
        if self.totals.size > MAX_VALUES:
            raise UsageError(f"This is more than {MAX_VALUES:,} totals. Lower ``max_length``.")
        names = {name.casefold() for name in self.parties}
        if len(names) < len(self.parties) or len(names - {self.holder.casefold()}) < 2:
            raise GuaranteeError(
                "Name at least two different ``parties`` besides the key holder, or the total "
                "gives one party's figures away."
            )
        self.width = (self.totals.largest * self.max_rows * len(names)).bit_length()

    def write(self, path: Path) -> None:
        REQUEST.write(path, self.content)

    def encrypt(self, name: str, data: Any) -> "Sealed":
        party = self.parties[find_party(name, self.parties)]
        if len(data) > self.max_rows:
            raise InputError(f"The data has more than the request's {self.max_rows:,} rows.")
        ciphertexts = self.key.encrypt_all(self.totals.measure(data), self.width)
        return Sealed(self.fingerprint, [party], ciphertexts)

    def add(self, parts: Sequence["Sealed"]) -> "Sealed":
        """Only of every party, each once: two totals that differ by a party would reveal it."""
        self.check(parts)
        columns = zip(*(part.ciphertexts for part in parts), strict=True)
        return Sealed(self.fingerprint, self.parties, list(map(self.key.add, columns)))

    def check(self, parts: Sequence["Sealed"]) -> None:
        count = -(-self.totals.size // self.key.slots(self.width))
        if any(p.request != self.fingerprint or len(p.ciphertexts) != count for p in parts):
            raise InputError("A file was encrypted for another request. Encrypt it for this one.")
        if not all(part.parties and set(part.parties) <= set(self.parties) for part in parts):
            raise InputError("A file is from none of the request's parties. Leave it out.")
        seen = Counter(party for part in parts for party in part.parties)
        if wrong := [f"{name} {seen[name]} times" for name in self.parties if seen[name] != 1]:
            raise GuaranteeError(f"A total needs each party once, and has {', '.join(wrong)}.")


def _totals(task: str, content: Mapping[str, Any]) -> Totals:
    if task == "itemsets":
        items, length = list(map(str, content["items"])), int(content["max_length"])
        parse_share(content["support"], "``support``", counts=True)
        if not items or not 1 <= length <= 20:
            raise ValueError
        return ItemsetCounts(items, length, str(content["support"]))
    if not (fields := [Field.from_dict(column) for column in content["columns"]]):
        raise UsageError(
            "Describe the columns with ``bounds COL=LOW:HIGH`` or ``categories COL=A,B``."
        )
    return Sums(fields) if task == "sum" else {"regress": CrossProducts}[task](fields)


@dataclass(frozen=True)
class Sealed:
    request: str
    parties: Sequence[str]
    ciphertexts: Sequence[int]

    def write(self, path: Path) -> None:
        texts = [f"{ciphertext:x}" for ciphertext in self.ciphertexts]
        SEALED.write(path, {"request": self.request, "parties": self.parties, "ciphertexts": texts})


@dataclass(frozen=True)
class KeyFile:
    key: PrivateKey
    request: Request

    def write(self, path: Path) -> None:
        primes = {"p": f"{self.key.p:x}", "q": f"{self.key.q:x}"}
        KEY.write(path, {**primes, "request": self.request.content})

    def finish(self, total: Sealed) -> TaskResult:
        request = self.request
        request.check([total])
        values = self.key.decrypt_all(total.ciphertexts, request.width, request.totals.size)
        return request.totals.finish(values)


def read_request(path: str | os.PathLike[str]) -> Request:
    with REQUEST.open(Path(path)) as content:
        return Request(content)


def read_key(path: str | os.PathLike[str]) -> KeyFile:
    with KEY.open(Path(path)) as content:
        key = PrivateKey(int(content["p"], 16), int(content["q"], 16))
        if key.public != (request := Request(content["request"])).key:
            raise ValueError
        return KeyFile(key, request)


def read_sealed(source: Any) -> Sealed:
    """From a path, or from what ``joint_encrypt`` or ``joint_add`` returned."""
    if isinstance(sealed := getattr(source, "data", None), Sealed):
        return sealed
    with SEALED.open(Path(source)) as content:
        ciphertexts = [int(text, 16) for text in content["ciphertexts"]]
        return Sealed(str(content["request"]), list(map(str, content["parties"])), ciphertexts)
