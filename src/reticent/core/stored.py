"""Files that users keep (manifests, recipes, keys, models): each names its format and version."""

import json
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from reticent.core.errors import InputError, ReticentError, suggest

MAX_STORED_BYTES = 256 << 20

#: What editors and pasting do to a line, which the parsers report only as "invalid".
_SLIPS = {
    "[“”„‘’]": "curly quotes, as a word processor types them. Use straight ones",  # noqa: RUF001
    "[\xa0\u2000-\u200b\u202f\u3000]": "a no-break or other unusual space. Type a plain one",
    r"\\": "a backslash, which is an escape between double quotes. Write paths with /",
    "^```": "a code fence. Delete it",
}


@dataclass(frozen=True)
class StoredFormat:
    name: str
    version: int
    syntax: Literal["json", "toml"] = "json"
    #: For an earlier version, what changes its content into that of the next one.
    upgrades: Mapping[int, Callable[[dict[str, Any]], None]] = field(default_factory=dict)

    def write(self, path: Path, content: Mapping[str, Any]) -> None:
        document = {"format": f"reticent-{self.name}", "version": self.version, **content}
        if self.syntax == "toml":
            import tomli_w

            text = tomli_w.dumps(document)
        else:
            text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
        path.write_text(text, encoding="utf-8")

    @contextmanager
    def open(self, path: Path) -> Iterator[dict[str, Any]]:
        """Yield the file's content. A field that the block finds missing is an error."""
        content = self._parse(path)
        if not isinstance(content, dict) or content.pop("format", "") != f"reticent-{self.name}":
            raise InputError(
                f"{path} is not a Reticent {self.name} file, which starts with "
                f"{self._line('format', f'reticent-{self.name}')}. Check the path, and that line."
            )
        version = content.pop("version", None)
        if not isinstance(version, int) or version < 1:
            raise InputError(
                f"{path} is damaged: it needs its version, such as {self._line('version', 1)}. "
                "Put that line back."
            )
        if version > self.version:
            raise InputError(
                f"{path} is in a later {self.name} format than this release reads "
                f"(up to version {self.version}). Upgrade Reticent."
            )
        try:
            for earlier in sorted(self.upgrades):
                if earlier >= version:
                    self.upgrades[earlier](content)
            yield content
        except ReticentError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, AttributeError):
            raise InputError(
                f"{path} is damaged: a field is missing or of the wrong type. "
                f"Restore the {self.name} file, or make it again."
            ) from None

    def _line(self, key: str, value: str | int) -> str:
        start = f"{key} = " if self.syntax == "toml" else f'"{key}": '
        return start + json.dumps(value)

    def _parse(self, path: Path) -> Any:
        try:
            if path.stat().st_size > MAX_STORED_BYTES:
                raise InputError(
                    f"{path} is past the {MAX_STORED_BYTES >> 20} MB limit. Check the path."
                )
            text = path.read_text(encoding="utf-8-sig")
            return tomllib.loads(text) if self.syntax == "toml" else json.loads(text)
        except OSError as error:
            raise InputError(f"Cannot read the {self.name} {path}: {error.strerror}.") from None
        except (UnicodeError, RecursionError):
            raise InputError(
                f"{path} is no {self.name} file in UTF-8. Check the path, or save it as UTF-8."
            ) from None
        except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
            fix = _slip(text, error) or f"Correct it, or get the whole {self.name} file again."
            raise InputError(f"{path} is not valid {self.syntax.upper()}: {error}. {fix}") from None


def _slip(text: str, error: Exception) -> str | None:
    if place := re.search(r"line (\d+),? column", str(error)):
        line = text.split("\n")[int(place[1]) - 1]
        for pattern, words in _SLIPS.items():
            if re.search(pattern, line):
                return f"That line has {words}."
    return None


def refuse_unknown_keys(given: Iterable[str], known: Collection[str], owner: str) -> None:
    """For files that people edit, where a mistyped key must not pass for an absent one."""
    for key in given:
        if key not in known:
            hint = suggest(key, known) or f" It takes: {', '.join(known)}."
            raise InputError(f"{owner} has no '{key}'.{hint}")
