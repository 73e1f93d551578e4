"""Files that users keep (manifests, recipes, keys, models): each names its format and version."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from reticent.core.errors import InputError, ReticentError

MAX_STORED_BYTES = 256 << 20


@dataclass(frozen=True)
class StoredFormat:
    name: str
    version: int
    syntax: Literal["json", "toml"] = "json"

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
            raise InputError(f"{path} is not a Reticent {self.name} file. Check the path.")
        version = content.pop("version", None)
        if isinstance(version, int) and version > self.version:
            raise InputError(
                f"{path} is in a later {self.name} format than this release reads "
                f"(up to version {self.version}). Upgrade Reticent."
            )
        try:
            if not isinstance(version, int) or version < 1:
                raise ValueError
            yield content
        except ReticentError:
            raise
        except (KeyError, IndexError, TypeError, ValueError, AttributeError):
            raise InputError(
                f"{path} is damaged: a field is missing or of the wrong type. "
                f"Restore the {self.name} file, or make it again."
            ) from None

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
            raise InputError(
                f"{path} is not valid {self.syntax.upper()}: {error}. "
                f"Correct it, or get the whole {self.name} file again."
            ) from None
