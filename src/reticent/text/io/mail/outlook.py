"""Read Outlook's .msg: a small file system, with a stream for each of a message's properties."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import compressed_rtf
import olefile

from reticent.core.errors import InputError
from reticent.text.io.charsets import as_text, code_page
from reticent.text.io.mail import message as mail
from reticent.text.io.mail import mime
from reticent.text.io.mail.addresses import Mailbox, one_line
from reticent.text.io.mail.message import Attachment, Body, Heading, Message
from reticent.text.io.markup.rtf import RtfFile

# The properties' numbers, from [MS-OXPROPS].
_CLASS, _SUBJECT, _HEADERS, _ID, _ANSWERS, _REFERENCES = 0x1A, 0x37, 0x7D, 0x1035, 0x1042, 0x1039
_SENT, _DELIVERED = 0x39, 0xE06
_TEXT, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
_DATA, _LONG_NAME, _SHORT_NAME, _MEDIA_TYPE, _FLAGS, _HIDDEN = (
    0x3701, 0x3707, 0x3704, 0x370E, 0x3714, 0x7FFE,
)  # fmt: skip
_RECIPIENT_TYPE, _LAST_CHANGED_BY, _CREATED_BY = 0xC15, 0x3FFA, 0x3FF8
#: Each is a name, an Internet address, and an address that may be Exchange's own.
_AUTHOR, _SENDER, _RECIPIENT = (
    (0x42, 0x5D02, 0x65),
    (0xC1A, 0x5D01, 0xC1F),
    (0x3001, 0x39FE, 0x3003),
)
#: How many bytes come before the fixed-size properties.
_OF_TOP, _OF_EMBEDDED, _OF_OTHERS = 32, 24, 8
_TABLE = "__properties_version1.0"
_SHOWN_IN_BODY = 4
#: Past this, as with pictures within, the plain text is read: unpacking is slow.
_MOST_PACKED_RTF = 1 << 20
_MOST_RTF_ALONE = 16 << 20


class _Properties:
    """Of a message, a recipient or an attachment."""

    def __init__(self, file: Any, folder: Any, skipped: int, codec: str | None = None) -> None:
        self._file = file
        self._entries = {entry.name.lower(): entry for entry in folder.kids}
        table = self._read(self._entries[_TABLE])[skipped:]
        rows = struct.iter_unpack("<HHIQ", table[: len(table) // 16 * 16])
        # A 32-bit number and a truth leave the rest of their eight bytes undefined.
        masks = {0x3: 0xFFFFFFFF, 0xB: 0xFF}
        self.numbers = {key: value & masks.get(type_, -1) for type_, key, _, value in rows}
        self._codec = code_page(self.numbers.get(_CODE_PAGE, 0)) or codec

    def _read(self, entry: Any) -> bytes:
        if entry.size > mail.MOST_BYTES:
            raise ValueError
        # By its place: looking each stream up by name would take time by the square of their count.
        return bytes(self._file._open(entry.isectStart, entry.size).read())

    def binary(self, key: int, type_: int = 0x102) -> bytes:
        entry = self._entries.get(f"__substg1.0_{key:04x}{type_:04x}")
        return self._read(entry) if entry else b""

    def text(self, key: int) -> str:
        wide = self.binary(key, 0x1F).decode("utf-16-le", "replace")
        return (wide or as_text(self.binary(key, 0x1E).rstrip(b"\0"), self._codec)).rstrip("\0")

    def mailbox(self, keys: tuple[int, int, int]) -> Mailbox:
        name, *addresses = (one_line(self.text(key)).strip("'\"") for key in keys)
        address = next((address for address in addresses if "@" in address), "")
        return Mailbox("" if name == address else name, address)

    def within(self, prefix: str, skipped: int = _OF_OTHERS) -> Iterator["_Properties"]:
        for name in sorted(name for name in self._entries if name.startswith(prefix)):
            # An embedded object of another program is a folder too, but has no properties.
            if any(entry.name.lower() == _TABLE for entry in self._entries[name].kids):
                yield _Properties(self._file, self._entries[name], skipped, self._codec)


@contextmanager
def _opened(data: bytes, name: str | Path) -> Iterator[_Properties]:
    if len(data) > mail.MOST_BYTES:
        raise mail.past_limit(name)
    try:
        with olefile.OleFileIO(io.BytesIO(data), raise_defects=olefile.DEFECT_INCORRECT) as file:
            yield _Properties(file, file.root, _OF_TOP)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, OverflowError, RecursionError, struct.error):
        raise mail.damaged(name) from None


def read_heading(data: bytes, name: str | Path) -> Heading:
    with _opened(data, name) as properties:
        return _heading(properties, name)


def read_outlook(data: bytes, name: str | Path, notes: list[str]) -> Message:
    with _opened(data, name) as properties:
        return _message(properties, name, notes, 0)


def _heading(properties: _Properties, name: str | Path) -> Heading:
    sent = mime.read_heading(properties.text(_HEADERS).encode(), name)
    heading = Heading(others=sent.everybody(), subject=one_line(properties.text(_SUBJECT)))
    authors = [box for keys in (_AUTHOR, _SENDER) if any(box := properties.mailbox(keys))]
    heading.people["From"] = authors[:1] or sent.people.get("From", [])
    heading.others += authors
    heading.others += (Mailbox(properties.text(key), "") for key in (_CREATED_BY, _LAST_CHANGED_BY))
    for count, recipient in enumerate(properties.within("__recip_")):
        if count >= mail.MOST_PEOPLE:
            raise mail.past_limit(name)
        header = {2: "Cc", 3: "Bcc"}.get(recipient.numbers.get(_RECIPIENT_TYPE, 1) & 3, "To")
        if any(box := recipient.mailbox(_RECIPIENT)):
            heading.people.setdefault(header, []).append(box)
    heading.date = sent.date
    ticks = properties.numbers.get(_SENT) or properties.numbers.get(_DELIVERED)
    if ticks and not sent.date:
        with suppress(OverflowError):
            heading.set_date(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10))
    heading.ids = sent.ids or properties.text(_ID).strip("<> ").split()
    answered = f"{properties.text(_ANSWERS)} {properties.text(_REFERENCES)}"
    heading.answers = sent.answers or [id_.strip("<>,") for id_ in answered.split()]
    heading.check_limits(name)
    return heading


def _message(properties: _Properties, name: str | Path, notes: list[str], depth: int) -> Message:
    if depth > mail.MOST_DEPTH:
        raise mail.past_limit(name)
    message = Message(_heading(properties, name))
    attachments = list(properties.within("__attach_"))
    kind = properties.text(_CLASS).lower()
    if len(attachments) > mail.MOST_PARTS:
        raise mail.past_limit(name)
    if kind.endswith(".smime") or any(a.text(_LONG_NAME).endswith(".rpmsg") for a in attachments):
        raise mail.sealed(name)
    if kind.endswith(".multipartsigned") and attachments:
        # The one attachment is the whole of the signed content.
        signed = mime.read_mime(attachments[0].binary(_DATA), name, notes)
        signed.heading = message.heading
        return signed
    if not kind.startswith(("ipm.note", "report.")):
        message.losses["Outlook form"] += 1
    message.bodies.append(_body(properties, name, message))
    for attachment in attachments:
        if embedded := next(attachment.within(f"__substg1.0_{_DATA:04x}000d", _OF_EMBEDDED), None):
            try:
                message.attachments.append(_message(embedded, name, notes, depth + 1))
            except InputError:
                message.losses[mail.UNREAD] += 1
        elif attachment.numbers.get(_HIDDEN) or attachment.numbers.get(_FLAGS, 0) & _SHOWN_IN_BODY:
            is_picture = attachment.text(_MEDIA_TYPE).startswith("image")
            message.losses[mail.PICTURE if is_picture else mail.UNREAD] += 1
        else:
            file_name = attachment.text(_LONG_NAME) or attachment.text(_SHORT_NAME)
            message.attachments.append(
                Attachment(file_name or "a.unknown", attachment.binary(_DATA))
            )
    return message


def _body(properties: _Properties, name: str | Path, message: Message) -> Body:
    codec = code_page(properties.numbers.get(_INTERNET_CODE_PAGE, 0))
    if page := as_text(properties.binary(_HTML).rstrip(b"\0"), codec) or properties.text(_HTML):
        return Body(page, is_html=True)
    text, packed = properties.text(_TEXT).replace("\r\n", "\n"), properties.binary(_RTF)
    if not packed or (text and len(packed) > _MOST_PACKED_RTF):
        return Body(text)
    if len(packed) > _MOST_RTF_ALONE:
        raise mail.past_limit(name)
    try:
        unpacked = compressed_rtf.decompress(packed)
    except Exception:  # It raises no narrower class.
        raise mail.damaged(name) from None
    rtf = RtfFile(unpacked, name)
    if rtf.html:
        return Body(rtf.html, is_html=True)
    message.losses += rtf.losses
    return Body(rtf.text)
