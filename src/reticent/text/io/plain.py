"""Plain text that is not plain: mail's and HTML's encodings, which hide a name from the finders."""

import binascii
import html
import re
from collections import Counter
from pathlib import Path

from reticent.core.errors import InputError
from reticent.text.io.charsets import as_text

ENCODED_WORD = r"=\?([\w.:-]{1,40})(?:\*[\w-]{1,20})?\?([bBqQ])\?([^?\r\n]{0,2000})\?="

_WORD = re.compile(ENCODED_WORD, re.ASCII)
_WORDS = re.compile(rf"{ENCODED_WORD}(?:\s*{ENCODED_WORD})*", re.ASCII)
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
#: Text about markup has these, and they hide nothing.
_HARMLESS = frozenset('<>&"')
_TRANSFER = re.compile(
    r"content-transfer-encoding:[ \t]*(base64|quoted-printable)[ \t]*\r?$", re.I | re.M
)
_HL7 = re.compile(r"(?<![A-Za-z])(?:MSH|FHS|BHS)\|\^~|(?<![^\r\n])PID\|\d{0,4}\|[^\r\n]{0,200}\^")
_XML = re.compile(r"\s*<(?:\?xml\s|[\w:.-]+\s[^<>]{0,500}xmlns[:=])")
_RTF = re.compile(r"\{\\rtf1\\")
_QUOTED = r"^[> \t]{0,40}+"
#: Base64, as mail and PGP write it, and uuencoding.
_BLOCK = re.compile(
    rf"(?:{_QUOTED}(?:(?=.{{0,75}}[a-z])[A-Za-z0-9+/]{{60,}}+={{0,2}}|M[!-`]{{60}})$\n?)++"
    rf"(?:{_QUOTED}(?:(?:[A-Za-z0-9+/]{{4}})*+[A-Za-z0-9+/]{{2,3}}==?|(?:[A-Za-z0-9+/]{{4}}){{3,}}"
    rf"|[!-M][!-`]{{4,60}}(?=\n{_QUOTED}`$))$\n?)?",
    re.MULTILINE,
)
_BASE64_LINE = re.compile(rf"{_QUOTED}[A-Za-z0-9+/]{{6,}}+={{0,2}}$\n?", re.MULTILINE)
_BYTES = re.compile(r"(?:=[0-9A-F]{2})+")


def without_encoded_words(text: str) -> str:
    return _WORDS.sub(_decoded_words, text) if "=?" in text else text


def _decoded_words(run: re.Match[str]) -> str:
    """Some programs cut a character in two between words, so their bytes are joined first."""
    parts: list[tuple[str, bytearray]] = []
    for charset, method, content in _WORD.findall(run[0]):
        if not parts or parts[-1][0] != charset.lower():
            parts.append((charset.lower(), bytearray()))
        try:
            parts[-1][1].extend(
                binascii.a2b_base64(content.encode() + b"==")
                if method in "bB"
                else binascii.a2b_qp(content.encode(), header=True)
            )
        except binascii.Error:
            parts[-1][1].extend(b"?")
    return "".join(as_text(bytes(data), charset) for charset, data in parts)


def decoded(text: str) -> str:
    """With the characters that entities and encoded words stand for."""
    text = without_encoded_words(text)
    spelled = {entity: html.unescape(entity) for entity in set(_ENTITY.findall(text))}
    if all(meant in _HARMLESS or meant == entity for entity, meant in spelled.items()):
        return text
    return _ENTITY.sub(lambda match: spelled[match[0]].replace("\xa0", " "), text)


def prose(text: str, name: str | Path) -> str:
    """A text file's content, unless it holds what cannot be read as prose."""
    if "|" in text and _HL7.search(text):
        raise InputError(
            f"{name} holds HL7 messages, whose fields are not prose. Export the notes in them as "
            "text, and the other fields as a table."
        )
    if _XML.match(text):
        raise InputError(f"{name} is XML, whatever its name. Save its text alone.")
    if _RTF.search(text) or _TRANSFER.search(text):
        raise InputError(
            f"{name} has encoded mail or RTF within its text, where no name can be found. Save "
            "each such part as an .eml or .rtf file."
        )
    return decoded(text)


def without_quoted_mail(text: str, losses: Counter[str]) -> str:
    """A message's text, less the encoded mail and files that were pasted or quoted in it."""
    declared = {method.lower() for method in _TRANSFER.findall(text)}
    text, blocks = _BLOCK.subn("", text)
    if "base64" in declared:
        start = text.lower().index("content-transfer-encoding")
        rest, lines = _BASE64_LINE.subn("", text[start:])
        text, blocks = text[:start] + rest, blocks + lines
    if "quoted-printable" in declared:
        joined = re.sub(r"=\n[> ]*", "", text)
        text = _BYTES.sub(lambda match: as_text(binascii.a2b_qp(match[0]), "cp1252"), joined)
    losses["encoded block"] += blocks
    # Without these words, the result is not taken for encoded when it is read again.
    return decoded(_TRANSFER.sub("", text))
