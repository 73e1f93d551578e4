import base64
import gzip
import io
import json
import mailbox as peer
import random
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.core.errors import GuaranteeError, InputError
from reticent.text.io.mail import mbox, writing
from reticent.text.io.mail import message as limits
from reticent.text.io.mail.addresses import mailboxes
from reticent.text.io.mail.document import MailFile
from reticent.text.io.mail.people import REASON
from tests.text.io.mail_files import full_message, mailbox, message, outlook_message, parsed

pytestmark = pytest.mark.usefixtures("cli")
HEAD = b"From: a@example.org\nMIME-Version: 1.0\n"
OUTLOOK = outlook_message()
SOURCES = {"in.eml": full_message, "in.msg": outlook_message, "in": full_message}


def everything(data):
    """The raw file, and each header and part of it, decoded."""
    found = [data]
    for part in parsed(data).walk():
        found += [str(value).encode() for value in part.values()]
        content = part.get_payload(decode=True) or b""
        found.append(content)
        if content.startswith(b"PK"):
            package = zipfile.ZipFile(io.BytesIO(content))
            found += map(package.read, package.namelist())
    return b"\n".join(found).lower().replace(b"\0", b"")


def mentioned(body, sender, **headers):
    file = MailFile(message(body, sender, **headers).as_bytes(), "x")
    start = file.text.index("\n\n")
    return [file.text[f.start : f.end] for f in file.findings() if f.start > start]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "words",
    [["redact"], ["redact", "--replace", "surrogate"], ["sanitize", "--secrets", "terms.txt"]],
    ids=" ".join,
)
def test_a_marker_is_gone_from_every_place(cli, source, words):
    Path("terms.txt").write_text("Qwyrt\n")
    Path(source).write_bytes(SOURCES[source]())
    run = cli("text", words[0], source, *words[1:], "-o", "out.eml")
    assert run.code == 0, run.err
    left = everything(Path("out.eml").read_bytes())
    assert b"a note on " in left and b"qwyrt" not in left and b"uxd5cn" not in left
    assert "unread attachment" in " ".join(run.out.split()) and "qwyrt" not in run.out.lower()
    assert not any(part.defects for part in parsed(Path("out.eml").read_bytes()).walk())
    assert cli("audit", "out.eml", "--secrets", "terms.txt").code == 0


def test_the_text_is_what_a_mail_program_shows():
    file = MailFile(full_message(), "x")
    assert file.text.splitlines()[:7] == [
        "From: Zoë Qwyrt <zq@qwyrt.example>",
        "To: Qwyrt, Bo <bo@example.org>, qwyrt@localhost",
        "Bcc: Qwyrt <x@example.org>",
        "Date: 5 Mar 2021 09:00",
        "Subject: Résultats for qwyrt",
        "",
        "The results are in, Qwyrt. See them",
    ]
    for attached in ("A note on qwyrt, café.", "Dear Qwyrt", "Rich Qwyrt", "Forwarded for qwyrt."):
        assert attached in file.text
    assert (file.losses["unread attachment"], file.losses["encoded block"]) == (3, 1)
    new = parsed(file.released([]))
    assert new["From"].addresses[0].display_name == "Zoë Qwyrt"
    assert (new["Subject"], new["Date"].datetime.hour) == ("Résultats for qwyrt", 9)
    assert [part.get_filename() for part in new.iter_attachments()] == [
        f"attachment-{n}.{suffix}" for n, suffix in enumerate(["txt", "docx", "rtf", "eml"], 1)
    ]


def test_outlook_gives_its_page_its_people_and_the_message_within():
    assert [line for line in MailFile(outlook_message(), "x").text.splitlines() if line] == [
        "From: Zoë Qwyrt <zq@example.org>",
        "Cc: Bo Qwyrt <b@example.org>",
        "Date: 5 Mar 2021 10:00",
        "Subject: About qwyrt",
        "Café\tfor qwyrt",
        "A note on qwyrt.",
        "From: Qwyrt",
        "Subject: Inner",
        "Inner text, qwyrt.",
    ]


@pytest.mark.parametrize(
    ("header", "people"),
    [
        ('"Lee, Ann" <a@x.org>; b@x.org', [("Lee, Ann", "a@x.org"), ("", "b@x.org")]),
        ("=?utf-8?q?M=C3=BCller,_J?= <j@x.org>", [("Müller, J", "j@x.org")]),
        ("=?utf-8?q?M=C3?= =?UTF-8?b?vGxsZXI?=", [("Müller", "")]),
        ("ann at x.org (Ann Lee)", [("Ann Lee", "ann@x.org")]),
        ("Ann Lee [mailto:a@x.org]", [("Ann Lee", "a@x.org")]),
        ('"Ann Lee <a@x.org', [("Ann Lee <a@x.org", "")]),
        ("undisclosed-recipients:;", []),
    ],
)
def test_people_are_read_from_loose_headers(header, people):
    assert mailboxes(header) == people


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Type: text/plain; charset=iso-8859-1\n\nM\xfcller",
        b"Content-Type: text/plain; charset=iso-8859-1\n\nM\xc3\xbcller",
        b"Content-Type: text/plain; charset=no-such\n\nM\xc3\xbcller",
        b"Content-Type: text/plain; charset=utf-7\n\nM+APw-ller",
        b"Content-Transfer-Encoding: Base64 \n\nTcO8bGxlcg==",
        b"Content-Transfer-Encoding: quoted-printable\r\n\r\nM=C3=BCl=\r\nler",
        b"Content-Type: text/plain; format=flowed; delsp=yes\n\n> M\xc3\xbcl \n> ler",
        b"\nQuoted:\nContent-Transfer-Encoding: quoted-printable\n\nM=C3=BCl=\nler",
        b"\n> From: =?iso-8859-1?q?M=FCller?=",
        b"\nM&uuml;l\xc2\xadler",
        b"Subject: M\xc3\xbcller\n\n",
        b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        + base64.encodebytes("From: b@example.org\n\nMüller".encode()),
    ],
)
def test_no_encoding_hides_a_name(rest):
    assert "Müller" in MailFile(HEAD + rest, "x").text


def test_the_headers_people_go_and_the_ordinary_words_stay():
    body = "Will the prices hold? WP is slow. I will ask support.\nwill price\n\n- WP\n"
    sender = "Will Price <wprice@example.org>"
    found = mentioned(body + "user wprice", sender, To="Customer Support <support@example.org>")
    assert found == ["Will", "will price", "WP", "wprice"]


def test_people_in_quoted_headers_go_too():
    quoted = "From: Zorv Bliq\nTo: Al Moss; Tuvx\n Grell\nSubject: x\n\nzorv and grell agree.\n"
    found = mentioned(f"{quoted}To: be done by Kuvo\nlater", "a@example.org")
    assert found == ["Zorv Bliq", "Al Moss", "Tuvx", "Grell", "zorv", "grell"]


@pytest.mark.parametrize("stored", ["mbox", "gzip", "unnamed", "maildir"])
def test_a_threads_people_go_from_all_of_it(stored):
    messages = [
        message("I told robin about it, first.", Subject="Plans", Message_ID="<1@x>"),
        message("Second.", Subject="Other", Message_ID="<2@x>", In_Reply_To="<1@x>"),
        message("Third.", Subject="Re: Other", Cc="Robin Young <r@example.org>"),
        message("We saw a robin today.", Subject="Birds"),
    ]
    source = Path({"mbox": "a.mbox", "gzip": "a.mbox.gz"}.get(stored, "Inbox"))
    if stored == "maildir":
        source.mkdir()
        for n, one in enumerate(messages):
            (source / f"17{n}.M1.host,S=9").write_bytes(one.as_bytes())
    else:
        source.write_bytes((gzip.compress if stored == "gzip" else bytes)(mailbox(*messages)))
    release = reticent.text_redact(source)
    first, *_, last = (
        {s["text"] for s in line["spans"] if s["reason"] == REASON} for line in release.spans
    )
    assert "robin" in first and "robin" not in last
    release.save("out")
    release.save("out.mbox")
    assert [path.suffix for path in Path("out").iterdir()] == [".eml"] * 4
    assert len(peer.mbox("out.mbox")) == 4 and "qwyrt" not in Path("out.mbox").read_text()
    assert reticent.audit("out.mbox").facts["documents"] == 4


def test_a_mailbox_is_cut_alike_at_any_size_of_block(monkeypatch):
    bodies = [f"{'x ' * n}\nFrom here on\n>From me\n" for n in range(100)]
    stored = mailbox(*map(message, bodies)).replace(b"\n>From me", b"\n>>From me")
    Path("a.mbox").write_bytes(stored)
    whole = list(mbox.messages(Path("a.mbox")))
    monkeypatch.setattr(mbox, "_BLOCK", 97)
    assert list(mbox.messages(Path("a.mbox"))) == whole
    assert [parsed(data).get_content() for data in whole] == bodies


def test_a_review_replaces_exactly_its_spans_in_every_part(cli):
    Path("in.mbox").write_bytes(mailbox(parsed(full_message()), message()))
    assert cli("text", "redact", "in.mbox", "-o", "a", "--spans", "s.jsonl").code == 0
    lines = list(map(json.loads, Path("s.jsonl").read_text().splitlines()))
    assert [line["id"] for line in lines] == ["in.mbox/000001.eml", "in.mbox/000002.eml"]
    lines[0]["spans"], lines[1]["spans"] = [{"text": "note"}, {"text": "Rich"}], []
    first, second = reticent.text_redact("in.mbox", reviewed=lines).texts
    assert "A [OTHER] on qwyrt" in first and "[OTHER] Qwyrt" in first and "Ann Lee" in second


def test_the_report_names_the_attachments_that_were_left_out():
    Path("in.eml").write_bytes(full_message())
    left_out = dict(reticent.text_sanitize("in.eml", secrets=["Qwyrt"]).left_out)
    assert "format" in left_out["in.eml/Qwyrt.zip"] and "damaged" in left_out["in.eml/damaged.docx"]


def test_an_attachment_in_an_unread_language_does_not_pass_with_its_english_message():
    letter = message("We have read the letter, and it is with the others. " * 99)
    letter.add_attachment("Уважаемый Иван Петров, ваши результаты готовы.", filename="a.txt")
    letter.add_attachment("We have read it, and it is with the others. " * 19, filename="b.txt")
    Path("a.mbox").write_bytes(mailbox(letter, message()))
    release = reticent.text_redact("a.mbox")
    assert (len(release.texts), release.left_out[0][0]) == (1, "a.mbox/000001.eml")


def test_kinds_and_allow_hold_for_headers_too():
    Path("in.eml").write_bytes(message().as_bytes())
    assert "Ann Lee [EMAIL]" in reticent.text_redact("in.eml", kinds="EMAIL").text
    assert "Ann Lee [EMAIL]" in reticent.text_redact("in.eml", allow=["Ann Lee"]).text


@settings(max_examples=40)
@given(st.data())
def test_any_edits_give_a_message_that_passes_its_check(data):
    file = MailFile(OUTLOOK, "x")
    cuts = sorted(data.draw(st.sets(st.integers(0, len(file.text)), max_size=12)))
    new = st.text('aé"\\<>@=?_ \n,', max_size=8)
    edits = [(a, b, data.draw(new)) for a, b in zip(cuts[::2], cuts[1::2], strict=False)]
    assert set(parsed(file.released(edits))) <= {
        *("From", "Cc", "Date", "Subject", "MIME-Version", "Content-Type")
    }


@pytest.mark.parametrize(
    ("function", "spoil"),
    [
        ("text_header", lambda good: good + b"X-Sender: Qwyrt\n"),
        ("people_header", lambda good: good.replace(b"removed", b"qwyrt")),
        ("attached_part", lambda good: good.replace(b"attachment-", b"Qwyrt-")),
        ("body_part", lambda good: good.replace(b"<p>", b"<p id=3DQwyrt>")),
        ("body_part", lambda good: good + b"Qwyrt" * (b"text/plain" in good)),
        ("joined", lambda good: good + b"Qwyrt"),
    ],
)
def test_the_check_catches_a_writer_that_leaks(monkeypatch, function, spoil):
    good = getattr(writing, function)
    monkeypatch.setattr(writing, function, lambda *given: spoil(good(*given)))
    Path("in.eml").write_bytes(full_message())
    with pytest.raises(GuaranteeError, match="Read back"):
        reticent.text_redact("in.eml")


def _nested(depth):
    levels = (
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(depth)
    )
    return HEAD + b"".join(levels)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"", "damaged"),
        (lambda: b"Just words.\n", "damaged"),
        (lambda: HEAD + b"Content-Type: multipart/mixed; boundary=a\n\nQwyrt", "damaged"),
        (lambda: outlook_message()[:1500], "damaged"),
        (lambda: HEAD + b"Content-Type: application/pkcs7-mime\n\nQwyrt", "encrypted"),
        (lambda: HEAD + b"Content-Type: multipart/encrypted; boundary=a\n\n--a\n", "encrypted"),
        (lambda: outlook_message(kind="IPM.Note.SMIME"), "encrypted"),
        (lambda: _nested(5000), "limit"),
        (lambda: _nested(1) + b"\nx\n--0\n" * 3000, "limit"),
        (lambda: HEAD + b"To: " + b"a@b.c, " * (limits.MOST_PEOPLE + 1), "limit"),
        (lambda: HEAD + b"To: " + b"(" * 100_000, "limit"),
        (lambda: HEAD + b"X: y\n" * 300_000, "limit"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(cli, make, cause):
    Path("in.eml").write_bytes(make())
    run = cli("text", "redact", "in.eml", "-o", "out.eml")
    assert (run.code, cause in run.err, "Qwyrt" in run.err) == (2, True, False), run.err
    assert not Path("out.eml").exists()


def test_one_bad_message_is_left_out_of_its_mailbox():
    bad = parsed(HEAD + b"Content-Type: application/pkcs7-mime\n\nQwyrt")
    Path("a.mbox").write_bytes(mailbox(message(), bad, message()))
    release = reticent.text_redact("a.mbox")
    assert (len(release.texts), release.left_out[0][0]) == (2, "a.mbox/000002.eml")


@pytest.mark.parametrize("make", [full_message, outlook_message])
def test_damage_anywhere_is_read_or_refused(make):
    draws, whole, read = random.Random(1), make(), 0
    for _ in range(50):
        data = bytearray(whole)
        for _ in range(5):
            data[draws.randrange(len(data))] = draws.randrange(256)
        try:
            read += bool(MailFile(bytes(data), "x").released([]))
        except InputError:
            continue
    assert read > 5
