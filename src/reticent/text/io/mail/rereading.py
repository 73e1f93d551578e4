"""Read a new message as a mail program would. Shares no logic with the writer."""

import re
from collections.abc import Callable, Iterator, Mapping
from email import message_from_bytes, policy
from email.message import Message

from reticent.text.io.mail.addresses import NO_ADDRESS
from reticent.text.io.markup.rereading import html_text, ink

_TREATED = "From", "To", "Cc", "Bcc", "Date", "Subject"
_ADDED_ZONE = re.compile(r"^(\d\d? \w{3,9} \d{4} \d\d:\d\d) -0000$")
_OURS = re.compile(
    r"MIME-Version: 1\.0|Content-Transfer-Encoding: (?:base64|quoted-printable)"
    r'|Content-Disposition: attachment; filename="attachment-\d+\.[a-z]+"'
    r'|Content-Type: [a-z]+/[a-z0-9.-]+(?:; charset=utf-8|; boundary="=_\d+_[a-z]+")?'
)


class _StrayError(Exception):
    """Something stands where no text was treated."""


def mail_text(written: bytes, checked: Mapping[bytes, str]) -> str | None:
    """All of its text. ``checked`` has that of attachments, which their own formats verified."""
    try:
        return " ".join(_texts(message_from_bytes(written), checked))
    except _StrayError:
        return None


def _texts(part: Message, checked: Mapping[bytes, str]) -> Iterator[str]:
    if part.defects or part.preamble or (part.epilogue or "").strip():
        raise _StrayError
    for name, raw in part.raw_items():
        if name in _TREATED:
            # As free text: read as a date or an address, it would gain or lose words.
            text = str(policy.default.header_factory("Subject", " ".join(raw.split())))
            if name == "Date":
                text = _ADDED_ZONE.sub(r"\1", text)
            yield text if name in ("Date", "Subject") else text.replace(f"<{NO_ADDRESS}>", "")
        elif not _OURS.fullmatch(f"{name}: {raw}"):
            raise _StrayError
    if part.is_multipart():
        inner = [" ".join(_texts(p, checked)) for p in part.get_payload()]  # type: ignore[arg-type]
        if part.get_content_type() == "multipart/alternative":
            if len(set(map(ink, inner))) > 1:
                raise _StrayError
            inner = inner[:1]
        yield from inner
        return
    data = part.get_payload(decode=True)
    assert isinstance(data, bytes)
    readers: dict[str, Callable[[bytes], str | None]]
    readers = {"text/plain": bytes.decode, "text/html": html_text}
    if (body := readers.get(part.get_content_type(), checked.get)(data)) is None:
        raise _StrayError
    yield body
