"""Errors that a user can act on. Each names the cause and the fix, and never a personal value."""

import difflib
import importlib
import os
import re
from collections.abc import Iterable
from types import ModuleType

from reticent.core.mentions import as_keyword, mentioned, spelled

#: A password in a URL, also one that was taken for a path, or among a connection's settings.
_PASSWORD = re.compile(
    r"""(\b[a-z][\w+]+:/+[^\s/:]*:)(?:.*(?=@))"""
    r"""|(\b\w*(?:password|pwd)\s*=\s*)(?:'(?:\\.|[^'])*'|"[^"]*"|\{[^}]*\}|\S+)""",
    re.IGNORECASE,
)


class ReticentError(Exception):
    """The base of every expected failure. The command line prints it and exits 2."""

    @property
    def message(self) -> str:
        """The text before a front end has spelled its options: what another error may quote."""
        return super().__str__()

    @property
    def options(self) -> tuple[str, ...]:
        """The options that it names, by their names in Python."""
        return mentioned(self.message)

    def __str__(self) -> str:
        return spelled(self.message, as_keyword)

    def __init__(self, message: str = "") -> None:
        # Errors repeat what was typed, and an address may be typed in any place.
        super().__init__(_PASSWORD.sub(r"\1\2***", message))


class InputError(ReticentError, ValueError):
    """A file or frame cannot be read, or is past a limit."""


class UsageError(ReticentError, ValueError):
    """An option is wrong, or contradicts another."""


class GuaranteeError(ReticentError):
    """The guarantee that was asked for cannot be met, or did not hold on the output."""


def safe_to_show(error: Exception) -> ReticentError:
    """Our own error, or one in place of another library's, whose message could quote the data."""
    if isinstance(error, ReticentError):
        return error
    if isinstance(error, MemoryError):
        return ReticentError("Out of memory. Use fewer columns or rows, or a larger machine.")
    if os.environ.get("RETICENT_DEBUG"):
        raise error
    return ReticentError(
        f"Reticent hit a fault of its own ({type(error).__name__}). Please report it. "
        "RETICENT_DEBUG=1 shows the details, which may hold personal values."
    )


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, whatever its letter case, or nothing."""
    spelled = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.casefold(), spelled, n=1)
    return f" Did you mean '{spelled[nearest[0]]}'?" if nearest else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UsageError(
            f"This needs the '{extra}' extra. In Reticent's folder, run: pip install '.[{extra}]'"
        ) from None
