"""``--memory``, and how large a piece of each kind of work it allows."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from reticent.core.errors import UsageError

#: Python and its libraries take so much before any row is read.
OWN_BYTES = 300 << 20
#: The least that is shared out, however small the limit.
LEAST_BYTES = 200 << 20
_MOST_WORKERS = 8
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?", re.IGNORECASE)


@dataclass(frozen=True)
class Memory:
    limit: int
    #: Whether the user chose the limit.
    given: bool = True

    @classmethod
    def parse(cls, text: str | None) -> "Memory":
        """By default, half of what the machine or its container has."""
        if text is None:
            return cls(_machine_bytes() // 2, given=False)
        if not (match := _SIZE.fullmatch(str(text).strip())) or not float(match[1]):
            raise UsageError(f"``memory`` takes a size such as 4GB or 500MB, not '{text}'.")
        return cls(int(float(match[1]) * 1024 ** ("kmgt".index(match[2].lower()) + 1)))

    def __str__(self) -> str:
        power = min(max((self.limit.bit_length() - 1) // 10, 1), 4)
        return f"{self.limit / 1024**power:.4g} {'KMGT'[power - 1]}B"

    def shared_by(self, tables: int) -> "Memory":
        """The limit under which one of so many tables leaves room for the others."""
        own = min(OWN_BYTES, self.limit * 3 // 4)
        return replace(self, limit=own + (self.limit - own) // tables)

    @property
    def spare(self) -> int:
        return max(self.limit - OWN_BYTES, LEAST_BYTES)

    @property
    def workers(self) -> int:
        return max(min(os.cpu_count() or 1, _MOST_WORKERS, self.spare // LEAST_BYTES), 1)

    @property
    def batch_bytes(self) -> int:
        """Of a source's own cells. Working on them takes many times that."""
        return min(self.spare // self.workers // 32, 32 << 20)

    @property
    def values(self) -> int:
        """The most different values of a column that are listed. Past that, they are sampled."""
        return min(self.spare // 2000, 1_000_000)

    def rows_alone(self, row_bytes: float) -> int:
        """How many rows, each of which takes so much to work on, fit with nothing beside them."""
        return int(0.8 * self.spare / row_bytes)

    def rows_in_part(self, row_bytes: float) -> int:
        """The same where every worker holds a part. Larger ones would only be slower."""
        return max(min(int(0.6 * self.spare / self.workers / row_bytes), 2_000_000), 1)


def _machine_bytes() -> int:
    sizes = []
    with suppress(AttributeError, ValueError):
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup", file).read_text()))
    return min(sizes, default=8 << 30)
