"""Mail among other files: a mailbox is as a folder of its messages, which know their threads."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from reticent.core.errors import InputError
from reticent.io.files import extension, read_blocks, read_bytes
from reticent.text.io.document import Document
from reticent.text.io.files import open_document, read_document
from reticent.text.io.formats import MAIL, Handling, format_named, format_of
from reticent.text.io.mail import mbox
from reticent.text.io.mail.message import MOST_HEADER_BYTES, Heading

if TYPE_CHECKING:
    from reticent.text.io.mail.document import MailFile
    from reticent.text.io.mail.threads import Threads


class Mailroom:
    """``paths`` are the files among which a message may have its answers."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths

    def documents(
        self, path: Path, name: str, handling: Handling, left_out: list[tuple[str, str]]
    ) -> Iterator[Document]:
        """A file's one document or, for a mailbox, each message that can be read."""
        if not mbox.is_mailbox(path):
            yield self._received(read_document(path, name, handling), left_out)
            return
        for number, data in enumerate(mbox.messages(path), 1):
            inner = f"{name}/{number:06}.eml"
            try:
                document = open_document(data, inner, f"Message {number}", handling)
                yield self._received(document, left_out)
            except InputError as error:
                left_out.append((inner, error.message))

    def _received(self, document: Document, left_out: list[tuple[str, str]]) -> Document:
        if document.file and document.file.suffix == MAIL.writes:
            cast("MailFile", document.file).threads = self._threads
            left_out += ((f"{document.id}/{name}", why) for name, why in document.file.left_out)
        return document

    @cached_property
    def _threads(self) -> "Threads":
        from reticent.text.io.mail.threads import Threads

        return Threads(self._headings)

    def _headings(self) -> Iterator[Heading]:
        """A damaged file is reported when it is read itself."""
        from reticent.text.io.mail.document import read_heading

        for path in self._paths:
            with suppress(InputError):
                for data in _messages(path):
                    with suppress(InputError):
                        yield read_heading(data, path)


def _messages(path: Path) -> Iterable[bytes]:
    if mbox.is_mailbox(path):
        return mbox.messages(path)
    if named := format_named(suffix := extension(path)):
        return [read_bytes(path)] if named == MAIL else []
    head = next(read_blocks(path, MOST_HEADER_BYTES), b"")
    return [head] if format_of(suffix, head) == MAIL else []
