"""Files of free text: plain or in a format, folders of them, JSON Lines, and lists of terms."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.io.files import extension, read_blocks, read_bytes, read_text, utf8_blocks
from reticent.text.io.document import TEXT, Document
from reticent.text.io.formats import HTML, MAIL, Handling, format_named, format_of
from reticent.text.io.plain import prose

#: In any other format, markup or an encoding could hide a name from the finders.
PLAIN = ".txt", ".text", ".md", ".log", ""
MOST_LINE_BYTES = 256 << 20
_BLOCK, _HEAD = 1 << 20, 1 << 16
_LIST_NUMBER = re.compile(r"^\s*\(?\d{1,4}[.)]\s+(?=\S)")
_FRAGMENT = re.compile(
    r"\s*<(?:p|div|span|table|h[1-6]|[ou]l|font|section|article|style)[\s>]", re.IGNORECASE
)
_OWN_FILE = re.compile(r'\s*{\s*"format": "reticent-')


def read_document(path: Path, name: str, handling: Handling) -> Document:
    return open_document(read_bytes(path), name, path, handling)


def open_document(data: bytes, name: str, shown: str | Path, handling: Handling) -> Document:
    """The extension of ``name`` helps to tell the format. Errors call the file ``shown``."""
    suffix = extension(Path(name))
    if not (format_ := format_of(suffix, data)):
        text = plain_text(data, shown, handling)
        # Only now would a file in UTF-16 show how it begins.
        data, handling = text.encode(), replace(handling, encoding="utf-8")
        is_markup = suffix != ".md" and _FRAGMENT.match(text)
        if not (format_ := HTML if is_markup else format_of(suffix, data)):
            return Document(name, {TEXT: _checked_prose(text, shown)})
    file = format_.open(data, shown, handling)
    return Document(name, {TEXT: file.text}, known=file.known, file=file)


def plain_text(data: bytes, shown: str | Path, handling: Handling) -> str:
    guessed: list[str] = []
    data = b"".join(utf8_blocks([data], Path(shown), handling.encoding, guessed))
    handling.notes += [note for note in guessed if note not in handling.notes]
    return data.decode()


def _checked_prose(text: str, shown: str | Path) -> str:
    if _OWN_FILE.match(text):
        raise InputError(f"{shown} is a key or another of Reticent's own files. Name a document.")
    return prose(text, shown)


def is_document(path: Path) -> bool:
    return extension(path) in PLAIN or format_named(extension(path)) is not None


def _is_mail(path: Path) -> bool:
    """Whatever its name: those in a maildir end in anything."""
    try:
        head = next(read_blocks(path, _HEAD), b"")
    except InputError:
        return False
    # Old Word and Excel files begin as Outlook's do.
    return head[:4].isascii() and format_of("", head) == MAIL


def list_folder(folder: Path, left_out: list[tuple[str, str]]) -> list[Path]:
    """The documents in it and below it. Whatever else is there goes in ``left_out``."""

    def leave(path: str | Path, reason: str) -> None:
        left_out.append((Path(path).relative_to(folder).as_posix(), reason))

    found = []
    for parent, folders, files in os.walk(
        folder, onerror=lambda error: leave(error.filename, "It cannot be opened.")
    ):
        inner, folders[:] = sorted(folders), []
        for name in [*sorted(files), *inner]:
            path = Path(parent, name)
            if path.is_symlink() or name.startswith((".", "~$")):
                leave(path, "It is hidden, or a link.")
            elif path.is_dir():
                folders.append(name)
            elif path.is_file() and (is_document(path) or _is_mail(path)):
                found.append(path)
            else:
                leave(path, "It is not in a format that is read.")
    return found


def json_lines(
    path: Path, encoding: str | None = None, notes: list[str] | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line's number. The file may be of any length."""
    blocks = utf8_blocks(read_blocks(path, _BLOCK), path, encoding, [] if notes is None else notes)
    for number, line in enumerate(_lines(blocks, path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line.decode())
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, line {number} is not a JSON object. JSON Lines has one object a line."
            )
        yield number, record


def _lines(blocks: Iterator[bytes], path: Path) -> Iterator[bytes]:
    begun = bytearray()
    for block in blocks:
        first, *rest = block.split(b"\n" if b"\n" in block or block.endswith(b"\r") else b"\r")
        begun += first
        if len(begun) > MOST_LINE_BYTES:
            raise InputError(
                f"{path} has a line past the limit of {MOST_LINE_BYTES >> 20} MB. Split it."
            )
        if rest:
            yield bytes(begun)
            yield from rest[:-1]
            begun = bytearray(rest[-1])
    yield from bytes(begun).split(b"\r")


def read_terms(source: Any, flag: str) -> list[str]:
    """A file with one term a line, or a list. Blank lines and numbering are skipped."""
    if isinstance(source, str | os.PathLike):
        if not os.path.exists(source):  # noqa: PTH110
            raise InputError(
                f"{flag} takes a file with one term a line, and there is none at the path given. "
                "In Python, pass terms as a list."
            )
        if not (text := read_text(Path(source))).strip():
            raise InputError(f"{flag} lists no term. Write one a line in {source}.")
        source = [_LIST_NUMBER.sub("", line) for line in text.splitlines()]
    return list(dict.fromkeys(filter(None, (str(term).strip() for term in source or ()))))
