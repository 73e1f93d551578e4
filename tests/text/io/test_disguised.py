"""A .txt file that is really something else is read as what it is, or refused."""

from pathlib import Path

import pytest

import reticent
from reticent.core.errors import InputError

pytestmark = pytest.mark.usefixtures("cli")
MAIL = "From: =?utf-8?q?J_M=C3=BCller?= <j@example.org>\nMIME-Version: 1.0\n\nHello\n"


def read(text, encoding="utf-8", name="in.txt"):
    Path(name).write_bytes(text.encode(encoding))
    return reticent.text_sanitize(name, secrets=["Müller"]).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        MAIL,
        f"From j@example.org Fri Mar  5 10:00:00 2021\n{MAIL}".replace("\n", "\r\n"),
        "From: =?utf-8?b?TcO8bGxlcg==?=\nTo: us\n",
        "\n<!-- saved -->\n<!DOCTYPE html><p>M&uuml;l<b>ler",
        "<div>M&#252;l<b>ler</b></div>",
        "Seen: M&uuml;ller",
        r"{\rtf1 M\'fcller}",
    ],
)
def test_an_encoded_name_is_found(text, encoding):
    assert "[REDACTED]" in read(text, encoding)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("MSH|^~\\&|A|B\rPID|1||48||FROST^HOPE\r", "HL7"),
        ("12:00 received \x0bMSH|^~\\&|A|B\r", "HL7"),
        ("The segment:\nPID|1||48||FROST^HOPE\n", "HL7"),
        ('<?xml version="1.0"?><a name="M&#252;ller"/>', "XML"),
        ("A log.\n\nContent-Transfer-Encoding: base64\n\nTcO8bGxlcg==\n", "encoded mail"),
        ("Note 1: {\\rtf1\\ansi M\\'fcller}", "RTF"),
    ],
)
def test_what_is_not_prose_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "in.txt",
            "From: the ward\nTo: the lab\nReceived: at noon\nTest: blood\n\nPlease hurry.\n",
        ),
        ("in.txt", "From the start it was <b>bold</b>, &amp; a < b | c.\n"),
        ("in.md", '<p align="center">Title</p>\n\n# Notes\n'),
    ],
)
def test_prose_that_only_resembles_them_stays_as_it_is(name, text):
    assert read(text, name=name) == text
