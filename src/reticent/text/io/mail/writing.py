"""Write a message with the few headers that may stay, and nothing that tells when or by what."""

import base64
import binascii
import re
from collections.abc import Sequence
from email.header import Header

from reticent.text.io.mail.addresses import NO_ADDRESS, Mailbox, one_line

_ADDRESS = re.compile(r"[\w+'=-]+(?:\.[\w+'=-]+)*@[\w-]+(?:\.[\w-]+)*", re.ASCII)
_DATE = re.compile(r"\d\d? \w{3,9} \d{4} \d\d:\d\d")
_TYPES = {
    ".txt": "text/plain; charset=utf-8", ".html": "text/html; charset=utf-8",
    ".rtf": "application/rtf", ".pdf": "application/pdf", ".png": "image/png",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}  # fmt: skip
_LONGEST_WORD = 900


def people_header(header: str, people: Sequence[Mailbox]) -> bytes:
    return f"{header}: {f',{chr(10)} '.join(map(_mailbox, people))}\n".encode()


def _mailbox(box: Mailbox) -> str:
    name, address = map(one_line, box)
    if not _ADDRESS.fullmatch(address):
        # A tag is no address, and a mail program would show nothing for it.
        name, address = f"{name} {address}".strip(), NO_ADDRESS
    if not _is_plain(name) or len(name) > _LONGEST_WORD:
        return f"{Header(name, 'utf-8').encode()} <{address}>"
    quoted = re.sub(r'(["\\])', r"\\\1", name)
    return f'"{quoted}" <{address}>' if name or address == NO_ADDRESS else address


def date_header(date: str) -> bytes:
    """The zone that is added says that the time is in UTC, and the sender's zone unknown."""
    return text_header("Date", f"{date} -0000" if _DATE.fullmatch(date) else date)


def text_header(header: str, text: str) -> bytes:
    text = one_line(text)
    plain = _is_plain(text) and all(len(word) < _LONGEST_WORD for word in text.split())
    value = Header(text, "ascii" if plain else "utf-8", header_name=header).encode()
    return f"{header}: {value}\n".encode()


def _is_plain(text: str) -> bool:
    return text.isascii() and "=?" not in text


def body_part(text: bytes, suffix: str) -> bytes:
    quoted = binascii.b2a_qp(text.replace(b"\r", b""), istext=True)
    # In a mailbox, such a line would begin another message.
    quoted = re.sub(rb"(?m)^(>*)From ", rb"\1=46rom ", quoted)
    head = f"Content-Type: {_TYPES[suffix]}\nContent-Transfer-Encoding: quoted-printable\n\n"
    return head.encode() + quoted


def attached_part(data: bytes, number: int, suffix: str) -> bytes:
    """Under a new name, since a file's name so often is its person's."""
    named = f'Content-Disposition: attachment; filename="attachment-{number}{suffix}"\n'
    if suffix == ".eml":
        return f"Content-Type: message/rfc822\n{named}\n".encode() + data
    kind = _TYPES.get(suffix, "application/octet-stream")
    head = f"Content-Type: {kind}\n{named}Content-Transfer-Encoding: base64\n\n"
    return head.encode() + base64.encodebytes(data)


def joined(parts: Sequence[bytes], kind: str, depth: int) -> bytes:
    """Neither of our encodings can spell "=_", so no part holds the boundary."""
    boundary = f"=_{depth}_{kind}".encode()
    head = b'Content-Type: multipart/%b; boundary="%b"\n\n' % (kind.encode(), boundary)
    return head + b"".join(b"--%b\n%b\n" % (boundary, p) for p in parts) + b"--%b--\n" % boundary
