"""Compute with other parties without sharing data.

These names are for programs of your own: see docs/reference/joint-engine.md.
Each is imported on first use.
"""

import importlib
from typing import Any

_MODULES = {
    "engine.backends": "simulate",
    "engine.functions": "divide exp floor_divide log polynomial solve sqrt transfer",
    "engine.ordering": (
        "amax amin argmax argmin clip maximum minimum one_hot sort sort_rows top_k where"
    ),
    "engine.party": "Party",
    "engine.secret": "concatenate stack",
    "engine.shared": "Flags Shared",
    "engine.shuffling": "shuffle",
    "errors": "BoundsError CheatingError PeerError",
    "session": "connect",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reticent.joint' has no attribute '{name}'")
    return getattr(importlib.import_module(f"reticent.joint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
