"""Bytes that name their own encoding, as mail and web pages do, and sometimes wrongly."""

import codecs
from contextlib import suppress

from reticent.io.files import detect_encoding
from reticent.text.io.document import whole_characters

#: Programs that name the first write the second, which holds it.
_WIDER = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_CODE_PAGES = {
    10000: "mac_roman", 20127: "ascii", 20866: "koi8_r", 21866: "koi8_u", 50220: "iso2022_jp",
    51932: "euc_jp", 51949: "euc_kr", 54936: "gb18030", 65001: "utf-8",
} | {28590 + n: f"iso8859_{n}" for n in range(1, 16)}  # fmt: skip


def codec_named(name: str | None) -> str | None:
    try:
        # Refuses a codec that is not for text, such as zip.
        "".encode(name or "")
    except (LookupError, ValueError):
        return None
    codec = codecs.lookup(name or "").name
    return _WIDER.get(codec, codec)


def code_page(number: int) -> str | None:
    return codec_named(_CODE_PAGES.get(number, f"cp{number}"))


def as_text(data: bytes, declared: str | None = None) -> str:
    """Text that is valid UTF-8 is that, whatever it says. What nothing explains is detected."""
    unicode = None if data.isascii() or b"\0" in data else "utf-8-sig"
    for codec in filter(None, [unicode, codec_named(declared), None if b"\0" in data else "ascii"]):
        with suppress(UnicodeError):
            return whole_characters(data.decode(codec))
    return whole_characters(data.decode(detect_encoding(data) or "cp1252", "replace"))
