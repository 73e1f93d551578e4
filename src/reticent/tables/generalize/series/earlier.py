"""A release that its recipients still hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reticent.io.table import Table


@dataclass(frozen=True)
class Earlier:
    table: Table
    labels: Mapping[str, Mapping[str, Any]]
