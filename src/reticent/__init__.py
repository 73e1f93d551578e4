"""Privacy-preserving data mining: protect, attack, measure, and only then release.

Names are imported on first use, so that a small job loads only what it needs.
"""

import importlib
from typing import Any

from reticent.catalog import COMMANDS

_HOMES = {
    **{name.replace(" ", "_"): module for name, (module, _) in COMMANDS.items()},
    **dict.fromkeys(["Release", "Result"], "release.results"),
    **dict.fromkeys(["ReticentError", "InputError", "UsageError", "GuaranteeError"], "core.errors"),
    "on_progress": "core.progress",
    "trade_off": "tables.commands.explore",
    "command_line": "release.command_line",
    "Client": "gateway.client",
    "Finder": "text.finders",
    "Features": "privacy.features",
    **dict.fromkeys(["Randomizer", "Collector"], "randomize.collection"),
    **dict.fromkeys(["TreeClassifier", "BayesClassifier"], "learning.estimators"),
    **dict.fromkeys(
        [
            "KAnonymity",
            "DistinctDiversity",
            "EntropyDiversity",
            "RecursiveDiversity",
            "TCloseness",
            "ShareCap",
            "BetaLikeness",
            "OwnK",
            "OwnGuard",
        ],
        "privacy.models",
    ),
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reticent' has no attribute '{name}'")
    return getattr(importlib.import_module(f"reticent.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
