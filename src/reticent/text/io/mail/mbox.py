"""A mailbox in one file: messages one after another, each after a line that begins "From "."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from reticent.core.errors import InputError
from reticent.io.files import extension, read_blocks
from reticent.text.io.formats import format_named
from reticent.text.io.mail import message as mail

SUFFIXES = ".mbox", ".mbx"

_BLOCK = 1 << 16
#: With a time and then a header, since not every program escapes a "From " in the text.
_OPENING = rb"From [^\n]{0,200}?\d:\d\d[^\n]{0,60}\n(?=[!-9;-~]{1,80}:)"
_FIRST = re.compile(rb"(?:\xef\xbb\xbf)?\s{0,100}" + _OPENING)
_NEXT = re.compile(rb"\n" + _OPENING)
_LONGEST_OPENING = 400
_ESCAPED = re.compile(rb"\n>(>*From )")


def is_mailbox(path: Path) -> bool:
    """Under another name, a single message is no mailbox."""
    if extension(path) in SUFFIXES:
        return True
    try:
        unnamed = format_named(extension(path)) is None
        return unnamed and path.is_file() and len(list(islice(messages(path), 2))) == 2
    except InputError:
        return False


def messages(path: Path) -> Iterator[bytes]:
    """The file may be of any length."""
    blocks = read_blocks(path, _BLOCK)
    held = bytearray(next(blocks, b""))
    if not (first := _FIRST.match(held)):
        raise mail.damaged(path)
    start = searched = first.end()
    while True:
        while opening := _NEXT.search(held, searched):
            yield _ESCAPED.sub(rb"\n\1", held[start : opening.start()])
            start = searched = opening.end()
        if len(held) - start > mail.MOST_BYTES:
            raise mail.past_limit(f"A message in {path}")
        if not (block := next(blocks, b"")):
            yield _ESCAPED.sub(rb"\n\1", held[start:])
            return
        del held[:start]
        start, searched = 0, max(len(held) - _LONGEST_OPENING, 0)
        held += block


def write_mailbox(written: Iterable[bytes], file: BinaryIO) -> None:
    """Of our own messages, in which no line begins "From "."""
    for message in written:
        file.write(b"From - Thu Jan  1 00:00:00 1970\n" + message.replace(b"\r\n", b"\n") + b"\n")
