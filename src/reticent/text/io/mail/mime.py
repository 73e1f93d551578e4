"""Read a message in the Internet's format, as .eml files and mailboxes hold it."""

import binascii
import codecs
import re
from email.errors import CloseBoundaryNotFoundDefect
from email.message import Message as Part
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from pathlib import Path

from reticent.core.errors import InputError
from reticent.text.io.charsets import as_text
from reticent.text.io.mail import message as mail
from reticent.text.io.mail.addresses import mailboxes, one_line
from reticent.text.io.mail.message import Attachment, Body, Heading, Message
from reticent.text.io.plain import without_encoded_words

_LONGEST_CONTENT_HEADER = 4000

_OTHER_PEOPLE = re.compile(
    r"(?:x-(?:original-|envelope-)?|resent-)?(?:from|to|b?cc|sender)|reply-to|delivered-to"
    r"|return-path|disposition-notification-to|return-receipt-to"
)
_OF_MAIL = frozenset(["from", "to", "subject", "date", "received", "message-id", "content-type"])
_ID = re.compile(r"<([^<>\s]+)>")
_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_TAGS = re.compile(r"<[^<>]*>|&nbsp;")
_SEALED = "multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"
_SUFFIXES = {
    "text/plain": ".txt", "text/html": ".html", "text/rtf": ".rtf", "application/rtf": ".rtf",
    "application/pdf": ".pdf", "application/vnd.ms-outlook": ".msg",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
}  # fmt: skip


class _AsWritten(Compat32):
    """Headers keep their 8-bit bytes, which the standard policy would turn into question marks."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        # Parameters are parsed in time by the square of their length.
        return value[:_LONGEST_CONTENT_HEADER] if name.lower().startswith("content-") else value


def read_heading(data: bytes, name: str | Path) -> Heading:
    return _heading(_parsed(data[: mail.MOST_HEADER_BYTES], name, headers_only=True), name)


def read_mime(data: bytes, name: str | Path, notes: list[str]) -> Message:
    ends_headers = _END_OF_HEADERS.search(data, 0, mail.MOST_HEADER_BYTES)
    if len(data) > mail.MOST_BYTES or (len(data) > mail.MOST_HEADER_BYTES and not ends_headers):
        raise mail.past_limit(name)
    root = _parsed(data, name)
    if _OF_MAIL.isdisjoint(map(str.lower, root.keys())):
        raise mail.damaged(name)
    note = "A message ends too early. What there is of it was read."
    defects = (defect for part in root.walk() for defect in part.defects)
    if note not in notes and any(isinstance(d, CloseBoundaryNotFoundDefect) for d in defects):
        notes.append(note)
    return _message(root, name)


def _parsed(data: bytes, name: str | Path, *, headers_only: bool = False) -> Part:
    count = 0

    class Counted(Part):
        depth = 0

        def attach(self, payload: "Counted") -> None:  # type: ignore[override]
            nonlocal count
            count, payload.depth = count + 1, self.depth + 1
            # A forwarded message takes up to three levels.
            if count > mail.MOST_PARTS or payload.depth > 3 * mail.MOST_DEPTH:
                raise mail.past_limit(name)
            super().attach(payload)

    if data.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        data = as_text(data, "utf-16").encode()
    parser = BytesParser(Counted, policy=_AsWritten())
    return parser.parsebytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), headers_only)


def _message(root: Part, name: str | Path) -> Message:
    message = Message(_heading(root, name))
    _add(root, message, name)
    return message


def _heading(part: Part, name: str | Path) -> Heading:
    heading, charset = Heading(), part.get_content_charset()
    for key, raw in part.items():
        key, header = key.lower(), key.capitalize()
        if not (key in ("subject", "date", "message-id", "references", "in-reply-to")
                or _OTHER_PEOPLE.fullmatch(key)):  # fmt: skip
            continue
        value = one_line(_header_text(raw, charset))
        if header in mail.SHOWN:
            heading.people.setdefault(header, []).extend(mailboxes(value))
        elif key == "subject":
            heading.subject = heading.subject or one_line(without_encoded_words(value))
        elif key == "date":
            try:
                heading.set_date(parsedate_to_datetime(value))
            except (ValueError, OverflowError, IndexError):
                heading.date = one_line(without_encoded_words(value))
        elif key == "message-id":
            heading.ids += _ID.findall(value)
        elif key in ("references", "in-reply-to"):
            heading.answers += _ID.findall(value)
        else:
            heading.others += mailboxes(value)
    heading.check_limits(name)
    return heading


def _header_text(raw: str, charset: str | None) -> str:
    return raw if raw.isascii() else as_text(raw.encode("utf-8", "surrogateescape"), charset)


def _add(part: Part, message: Message, name: str | Path) -> None:
    kind = part.get_content_type()
    if kind in _SEALED and not (message.bodies or message.attachments):
        raise mail.sealed(name)
    if kind in ("message/rfc822", "message/global"):
        _add_forwarded(part, message, name)
    elif kind.startswith("multipart/"):
        if not part.is_multipart():
            raise mail.damaged(name)
        inner = _inner(part)
        if kind == "multipart/alternative" and (shown := _best_version(inner)):
            inner = [p for p in inner if p is shown or not any(map(_is_body, p.walk()))]
        for child in inner:
            _add(child, message, name)
    elif _is_body(part):
        message.bodies.append(_body(part))
    elif kind.endswith("-signature"):
        message.losses[mail.SIGNATURE] += 1
    elif kind.startswith("image/") and _shows_in_body(part, message):
        message.losses[mail.PICTURE] += 1
    else:
        message.attachments.append(_attachment(part))


def _shows_in_body(picture: Part, message: Message) -> bool:
    """Some programs call a logo an attachment, and some give every attachment an id."""
    if picture.get_content_disposition() != "attachment":
        return True
    link = f"cid:{picture.get('content-id', '').strip('<> ')}"
    return link != "cid:" and any(link in body.text for body in message.bodies)


def _inner(part: Part) -> list[Part]:
    payload = part.get_payload()
    return [p for p in payload if isinstance(p, Part)] if isinstance(payload, list) else []


def _add_forwarded(part: Part, message: Message, name: str | Path) -> None:
    for forwarded in _inner(part):
        try:
            # The standard forbids this, so the parser takes it for a message with no headers.
            if part.get("content-transfer-encoding", "").strip().lower() == "base64":
                data = binascii.a2b_base64(_content(forwarded) + b"==")
                message.attachments.append(Attachment("forwarded.eml", data))
            elif "quoted" in part.get("content-transfer-encoding", "").lower():
                message.losses[mail.UNREAD] += 1
            else:
                message.attachments.append(_message(forwarded, name))
        except (InputError, binascii.Error):
            message.losses[mail.UNREAD] += 1


def _best_version(versions: list[Part]) -> Part | None:
    """As in a mail program: the last that has any text."""
    for version in reversed(versions):
        bodies = (_body(part) for part in version.walk() if _is_body(part))
        if any(_TAGS.sub("", body.text).strip() for body in bodies):
            return version
    return None


def _is_body(part: Part) -> bool:
    attached = part.get_content_disposition() == "attachment" or _file_name(part)
    return part.get_content_type() in ("text/plain", "text/html") and not attached


def _file_name(part: Part) -> str:
    try:
        return without_encoded_words(_header_text(part.get_filename(""), None)).strip()
    except (ValueError, TypeError):
        return "unreadable.name"


def _content(part: Part) -> bytes:
    # The parser knows "base64", but not with a space or a semicolon after it.
    if method := part.get("content-transfer-encoding"):
        part.replace_header("content-transfer-encoding", method.strip(' \t;"'))
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _body(part: Part) -> Body:
    text = re.sub(r"\r\n?", "\n", as_text(_content(part), part.get_content_charset()))
    if str(part.get_param("format")).lower() == "flowed":
        text = _unflowed(text, within_words=str(part.get_param("delsp")).lower() == "yes")
    return Body(text, part.get_content_type() == "text/html")


def _unflowed(text: str, *, within_words: bool) -> str:
    """A line that ends in a space goes on in the next, if that is quoted as deeply."""
    parts: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        words = line.lstrip(">")
        depth, words = len(line) - len(words), words.removeprefix(" ")
        if depth != open_depth:
            parts.append("\n" + ">" * depth + " " * bool(depth))
        open_depth = depth if words.endswith(" ") and words != "-- " else None
        parts.append(words[:-1] if within_words and open_depth is not None else words)
    return "".join(parts)[1:]


def _attachment(part: Part) -> Attachment:
    name, data = _file_name(part), _content(part)
    if "." not in name:
        name = f"attachment{_SUFFIXES.get(part.get_content_type(), '.unknown')}"
    if part.get_content_type() in ("text/plain", "text/html") and part.get_content_charset():
        data = as_text(data, part.get_content_charset()).encode()
    return Attachment(name, data)
