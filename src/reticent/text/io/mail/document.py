"""A message with its attachments as one text that can be edited, and saved as a new .eml."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from reticent.core.errors import InputError
from reticent.io.files import extension
from reticent.text.finding import DATE, EMAIL, PERSON, Finding
from reticent.text.io.edits import Edit, edited, shared_out
from reticent.text.io.files import is_document, open_document
from reticent.text.io.formats import MAIL, DocumentFile, Handling, format_of
from reticent.text.io.mail import message as mail
from reticent.text.io.mail import mime, writing
from reticent.text.io.mail.addresses import Mailbox
from reticent.text.io.mail.message import Attachment, Heading, Message
from reticent.text.io.mail.people import REASON, mentions, quoted_people
from reticent.text.io.mail.rereading import mail_text
from reticent.text.io.mail.threads import Threads
from reticent.text.io.markup.pieces import plainly_spaced, visible
from reticent.text.io.markup.rereading import differences
from reticent.text.io.plain import without_quoted_mail

_TAGS = re.compile(r"\[[A-Z][^][]*\]|\*")
_OUTLOOK = b"\xd0\xcf\x11\xe0"

#: A stretch of the text, and what it is: a kind of finding, "text", or None for our own words.
Slot = tuple[str, str | None]


def read_heading(data: bytes, name: str | Path) -> Heading:
    if data.startswith(_OUTLOOK):
        from reticent.text.io.mail import outlook

        return outlook.read_heading(data, name)
    return mime.read_heading(data, name)


def _read(data: bytes, name: str | Path, notes: list[str]) -> Message:
    if data.startswith(_OUTLOOK):
        from reticent.text.io.mail.outlook import read_outlook

        return read_outlook(data, name, notes)
    return mime.read_mime(data, name, notes)


def _is_mail(part: Attachment) -> bool:
    path = Path(part.name)
    return is_document(path) and format_of(extension(path), part.data) == MAIL


class _PlainPart(DocumentFile):
    suffix = ".txt"

    def __init__(self, text: str) -> None:
        self.losses = Counter()
        self.text = plainly_spaced(visible(text))

    def rewritten(self, edits: Sequence[Edit]) -> bytes:
        return edited(self.text, edits).encode()


class MailFile(DocumentFile):
    """The text is the headers that stay, the body, and then each attachment that can be read."""

    suffix = ".eml"
    #: Set where it is one of several messages.
    threads: Threads | None = None

    def __init__(
        self,
        data: bytes | Message,
        name: str | Path,
        handling: Handling | None = None,
        depth: int = 0,
    ) -> None:
        # Each part says its own encoding.
        handling = replace(handling or Handling(), encoding=None)
        message = data if isinstance(data, Message) else _read(data, name, handling.notes)
        self._heading, self._depth, self.losses = message.heading, depth, message.losses
        self._bodies = [self._body(body, name) for body in message.bodies]
        self._unread: list[tuple[str, str]] = []
        opened = (self._attachment(part, handling) for part in message.attachments)
        self._attachments = [file for file in opened if file is not None]
        self.losses[mail.UNREAD] += len(self._unread)
        self._parts = [*self._bodies, *self._attachments]
        self._slots = list(_header_slots(self._heading))
        for part in self._parts:
            self._slots += ("\n", None), (part.text, "text"), ("\n", None)
            self.losses += part.losses
        self.known = [term for part in self._parts for term in part.known]
        self.weight = sum(part.weight for part in self._parts)
        self.text = "".join(text for text, _ in self._slots)
        self.left_out = [*self._unread, *(file for part in self._parts for file in part.left_out)]
        attached = list(self._placed(0))[len(self._bodies) :]
        self.breaks = [at + inner for part, at in attached for inner in (0, *part.breaks)]
        #: The attachments that passed their own formats' checks, each with its edited text.
        self._checked: dict[bytes, str] = {}

    def _body(self, body: mail.Body, name: str | Path) -> DocumentFile:
        if not body.is_html:
            return _PlainPart(without_quoted_mail(body.text, self.losses))
        from reticent.text.io.markup.html import HtmlFile

        return HtmlFile(body.text, name, titled=False)

    def _attachment(self, part: Attachment | Message, handling: Handling) -> DocumentFile | None:
        shown = "The attachment"
        try:
            if isinstance(part, Attachment) and not _is_mail(part):
                if not is_document(Path(part.name)):
                    raise InputError("It is not in a format that is read.")
                document = open_document(part.data, part.name, shown, handling)
                return document.file or _PlainPart(*document.texts.values())
            if self._depth >= mail.MOST_DEPTH:
                raise mail.past_limit(shown)
            data = part.data if isinstance(part, Attachment) else part
            return MailFile(data, shown, handling, self._depth + 1)
        except InputError as error:
            self._unread.append((part.name if isinstance(part, Attachment) else "", error.message))
            return None

    def findings(self) -> Iterator[Finding]:
        people = list(quoted_people(self.text))
        for message, at in self._messages(0):
            people += message._heading.everybody()
            for text, kind in message._slots:
                if kind not in (None, "text") and _TAGS.sub("", text).strip():
                    yield Finding(at, at + len(text), kind, 1.0, REASON)
                at += len(text)
        thread = self.threads.people(self._heading) if self.threads else None
        yield from mentions(self.text, people, thread)

    def outline(self) -> Iterator[tuple[int, str]]:
        yield 0, "Headers"
        for number, (part, at) in enumerate(self._placed(0), 1 - len(self._bodies)):
            title = f"Attachment {number} ({part.suffix})" if number > 0 else "Message"
            inner = [(at + start, f"{title}: {own}") for start, own in part.outline()]
            yield from inner or [(at, title)]

    def _messages(self, start: int) -> Iterator[tuple["MailFile", int]]:
        """Itself and those forwarded within it, each with the place where its text begins."""
        yield self, start
        for part, at in self._placed(start):
            if isinstance(part, MailFile):
                yield from part._messages(at)

    def _placed(self, start: int) -> Iterator[tuple[DocumentFile, int]]:
        at = start + len(self.text) - sum(len(part.text) + 2 for part in self._parts)
        for part in self._parts:
            yield part, at + 1
            at += len(part.text) + 2

    def rewritten(self, edits: Sequence[Edit]) -> bytes:
        self._checked = {}
        return self._written(edits, self._checked).replace(b"\n", b"\r\n")

    def _written(self, edits: Sequence[Edit], checked: dict[bytes, str]) -> bytes:
        sizes = [(len(text), kind is not None) for text, kind in self._slots]
        pairs = zip(self._slots, shared_out(edits, sizes), strict=True)
        slots = ((text, own) for (text, kind), own in pairs if kind is not None)
        head = _headers(self._heading, (edited(*slot) for slot in slots))
        parts = [self._written_body(body, next(slots)[1]) for body in self._bodies]
        for number, (file, (text, own)) in enumerate(zip(self._attachments, slots, strict=True), 1):
            if isinstance(file, MailFile):
                data = file._written(own, checked)
            else:
                checked[data := file.released(own)] = edited(text, own)
            parts.append(writing.attached_part(data, number, file.suffix))
        if not self._bodies:
            parts.insert(0, writing.body_part(b"", ".txt"))
        return head + (parts[0] if len(parts) == 1 else writing.joined(parts, "mixed", self._depth))

    def _written_body(self, body: DocumentFile, edits: Sequence[Edit]) -> bytes:
        """HTML gets a plain version, made from itself so that the two cannot differ."""
        plain = writing.body_part(edited(body.text, edits).encode(), ".txt")
        if body.suffix == ".txt":
            return plain
        page = writing.body_part(body.rewritten(edits), body.suffix)
        return writing.joined([plain, page], "alternative", self._depth)

    def faults(self, written: bytes, edits: Sequence[Edit]) -> list[str]:
        return differences(mail_text(written, self._checked), self._without_labels(), edits)

    def _without_labels(self) -> str:
        """The text, with spaces for the headers' names."""
        parts = (p._without_labels() if isinstance(p, MailFile) else p.text for p in self._parts)
        head = self._slots[: len(self._slots) - 3 * len(self._parts)]
        values = (text if kind else " " * len(text) for text, kind in head)
        return "".join([*values, *(f"\n{text}\n" for text in parts)])


def _header_slots(heading: Heading) -> Iterator[Slot]:
    for header in mail.SHOWN:
        for number, (name, address) in enumerate(people := heading.people.get(header, [])):
            opening, closing = (" <", ">") if name and address else ("", "")
            yield ", " if number else f"{header}: ", None
            yield from [(name, PERSON), (opening, None), (address, EMAIL), (closing, None)]
        yield "\n" * bool(people), None
    if heading.date:
        yield from [("Date: ", None), (heading.date, DATE), ("\n", None)]
    if heading.subject:
        yield from [("Subject: ", None), (heading.subject, "text"), ("\n", None)]


def _headers(heading: Heading, values: Iterator[str]) -> bytes:
    """``values`` are the slots of the same heading, edited."""
    lines = []
    for header in mail.SHOWN:
        if people := [Mailbox(next(values), next(values)) for _ in heading.people.get(header, [])]:
            lines.append(writing.people_header(header, people))
    if heading.date:
        lines.append(writing.date_header(next(values)))
    if heading.subject:
        lines.append(writing.text_header("Subject", next(values)))
    return b"".join([*lines, b"MIME-Version: 1.0\n"])
