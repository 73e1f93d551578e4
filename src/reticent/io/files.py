"""A user's file as bytes or text, within the limits on size."""

import codecs
import gzip
import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from reticent.core.errors import InputError, UsageError

MOST_BYTES = 4 << 30
#: A packed file may grow this many times over, or to ``ALWAYS_UNPACKED`` bytes if that is more.
MOST_GROWTH = 200
ALWAYS_UNPACKED = 128 << 20
#: As an encoding: UTF-8, or UTF-16 where the first bytes say so. No later byte has a say.
UNICODE = "unicode"
#: Below this confidence, the detector has seen too few letters to know.
_SURE_ENOUGH = 0.1


def extension(path: Path) -> str:
    """In lower case, and before any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    return b"".join(read_blocks(path))


def read_blocks(path: Path, size: int | None = None) -> Iterator[bytes]:
    """The same, so many bytes at a time. With a ``size``, a file may be of any length."""
    try:
        with path.open("rb") as file:
            stored = os.fstat(file.fileno()).st_size
            check_size(path, stored, stored, whole=not size)
            packed = file.peek(2).startswith(b"\x1f\x8b")
            step = size or (stored if stored and not packed else 1 << 22)
            stream, total = gzip.GzipFile(fileobj=file) if packed else file, 0
            while block := stream.read(step):
                total += len(block)
                # Against the part read so far, so that a bomb is refused at its start.
                read = file.tell() if packed and file.seekable() else stored
                check_size(path, read if packed else total, total, whole=not size)
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is damaged or cut short. Copy or compress it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def check_size(path: Path, packed: int, unpacked: int, *, whole: bool = True) -> None:
    """``whole`` says that all of it will be in memory at once."""
    if whole and unpacked > MOST_BYTES:
        raise InputError(f"{path} holds more than the limit of {MOST_BYTES >> 30} GB. Split it.")
    if unpacked > max(ALWAYS_UNPACKED, MOST_GROWTH * packed):
        raise InputError(
            f"{path} unpacks to more than the limit of {MOST_GROWTH} times its size. "
            "If you trust it, save it uncompressed."
        )


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, with its own line ends. ``encoding`` is ``--encoding``."""
    return read_utf8(path, encoding)[0].decode()


def read_utf8(path: Path, encoding: str | None = None) -> tuple[bytes, list[str]]:
    """The same as UTF-8, with a note where the encoding had to be guessed."""
    notes: list[str] = []
    return b"".join(utf8_blocks([read_bytes(path)], path, encoding, notes)), notes


def utf8_blocks(
    blocks: Iterable[bytes], path: Path, encoding: str | None, notes: list[str]
) -> Iterator[bytes]:
    """Blocks as UTF-8. The first that is not ASCII settles the encoding, and may add a note."""
    blocks = iter(blocks)
    for block in blocks:
        name = encoding or detect_encoding(block)
        if name == UNICODE:
            name = "utf-16" if block[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8"
        if name == "ascii" and not encoding and b"\0" not in block:
            # That is UTF-8 already, and leaves the later blocks open.
            yield block
            continue
        if encoding is None and name and not name.lower().startswith("utf"):
            notes.append(f"Read as {name}. If accents look wrong, pass ``encoding``.")
        yield from _decoded(chain([block], blocks), path, name)


def _decoded(blocks: Iterable[bytes], path: Path, name: str | None) -> Iterator[bytes]:
    try:
        # Refuses a codec that is not for text, such as zip.
        "".encode(name or "utf-8")
        for number, text in enumerate(codecs.iterdecode(blocks, name or "utf-8")):
            if "\0" in text:
                raise _not_text(path)
            yield (text if number else text.removeprefix("\ufeff")).encode()
    except LookupError:
        raise UsageError(f"``encoding``: '{name}' is unknown. Try utf-8 or windows-1252.") from None
    except UnicodeError:
        if name is None:
            raise _not_text(path) from None
        raise InputError(
            f"{path} is not {name} text. Name its encoding with ``encoding``."
        ) from None


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path} is not a text file: it holds NUL or other binary bytes. Export it as CSV, or name "
        "its encoding with ``encoding``."
    )


def detect_encoding(data: bytes) -> str | None:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)["encoding"]


def encoding_that_lists(data: bytes, values: Collection[str]) -> str | None:
    """For a list of a table's values. Its few accents tell less than the table's own spelling."""
    import chardet

    guesses = chardet.detect_all(data, True, encoding_era=chardet.EncodingEra.MODERN_WEB)
    sure = [guess["encoding"] for guess in guesses if guess["confidence"] > _SURE_ENOUGH]
    if sure and str(sure[0]).lower().startswith(("utf", "ascii")):
        return None
    accented = [value for value in values if not value.isascii()][:200]

    def listed(name: str) -> int:
        text = data.decode(name, "replace")
        return sum(value in text for value in accented)

    names = [*sure, "windows-1252", *(guess["encoding"] for guess in guesses)]
    return max(filter(None, names), key=listed)


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """A file to write, gzipped if its name says so, with no trace of when or as what."""
    with path.open("wb") as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=file, mtime=0) as packed:
            yield cast(BinaryIO, packed)
