"""Mail as programs store it, with the marker "Qwyrt" wherever a name can stand."""

import base64
import email
import email.policy
import struct
from email.message import EmailMessage

from tests.text.io.word_files import letter

_FREE, _END, _TABLE = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD


def message(body="Hello.", sender="Ann Lee <ann@example.org>", **headers):
    new = EmailMessage()
    new["From"] = sender
    for name, value in headers.items():
        new[name.replace("_", "-")] = value
    new.set_content(body)
    return new


def full_message():
    new = message(
        "The plain version, by Qwyrt.",
        "Zoë Qwyrt <zq@qwyrt.example>",
        To='"Qwyrt, Bo" <bo@example.org>, qwyrt@localhost',
        Bcc="Qwyrt <x@example.org>",
        Reply_To="Qwyrt <y@example.org>",
        Date="Fri, 05 Mar 2021 10:00:07 +0100",
        Subject="Résultats for qwyrt",
        Message_ID="<1@qwyrt.example>",
        Received="from qwyrt by qwyrt; Fri, 05 Mar 2021 10:00:07 +0100",
        X_Mailer="Qwyrt",
    )
    new.add_alternative(
        '<p title="Qwyrt">The results are in, Q&#119;y<b>rt</b>.<img src="cid:a" alt="Qwyrt">'
        '<a href="https://qwyrt.example">See them</a><!-- Qwyrt --></p>',
        subtype="html",
        cte="base64",
    )
    new.get_payload()[1].add_related(b"Qwyrt", "image", "png", cid="<a>", disposition="attachment")
    new.add_attachment("A note on qwyrt, café.", filename="Qwyrt é.txt", charset="utf-16")
    new.add_attachment(letter(), "application", "octet-stream", filename="Qwyrt.docx")
    new.add_attachment(rb"{\rtf1 Rich Qw\'79rt}", "application", "rtf", filename="Qwyrt.rtf")
    new.add_attachment(b"PK Qwyrt", "application", "zip", filename="Qwyrt.zip")
    new.add_attachment(b"Qwyrt", "application", "octet-stream", filename="damaged.docx")
    new.add_attachment("BEGIN:VCARD\nFN:Qwyrt", subtype="vcard")
    pasted = base64.encodebytes(b"Qwyrt " * 40).decode()
    new.add_attachment(message(f"Forwarded for qwyrt.\n{pasted}", "Qwyrt <q@example.org>"))
    new.preamble = new.epilogue = "Qwyrt"
    return new.as_bytes()


def mailbox(*messages):
    opening = b"From qwyrt@example.org Fri Mar  5 10:00:00 2021\n"
    return b"\n".join(opening + m.as_bytes() for m in messages)


def parsed(data):
    return email.message_from_bytes(data, policy=email.policy.default)


def outlook(folder):
    """A compound file. A property's number maps to its value, and a name to a folder."""
    entries, small = [], bytearray()
    chains = []

    def add(name, content, skipped):
        entry = {"name": name, "right": _FREE, "child": _FREE, "start": _END, "size": 0}
        entries.append(entry)
        number = len(entries) - 1
        if isinstance(content, bytes):
            assert len(content) < 4096
            count = -(-len(content) // 64)
            entry |= {"type": 2, "start": len(chains) if count else _END, "size": len(content)}
            chains.extend([*range(len(chains) + 1, len(chains) + count), _END][:count])
            small.extend(content.ljust(64 * count, b"\0"))
            return number
        entry["type"] = 1 if number else 5
        for inner, value in _streams(content, skipped).items():
            kid = add(inner, value, 24 if inner.endswith("000D") else 8)
            entries[kid]["right"], entry["child"] = entry["child"], kid
        return number

    add("Root Entry", folder, 32)
    sectors, table = bytearray(), [_TABLE]

    def store(data):
        start, count = len(table), -(-len(data) // 512)
        table.extend([*range(start + 1, start + count), _END])
        sectors.extend(bytes(data).ljust(512 * count, b"\0"))
        return start

    entries[0] |= {"start": store(small), "size": len(small)}
    chains_start = store(_numbers(chains, -(-len(chains) // 128) * 128))
    directory = store(b"".join(map(_directory_entry, entries)))
    head = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x9I",
        *(0x3E, 3, 0xFFFE, 9, 6),
        *(0, 1, directory, 0, 4096, chains_start, -(-len(chains) // 128), _END, 0),
    )
    return head + _numbers([0], 109) + _numbers(table, 128) + sectors


def _streams(folder, skipped):
    streams = {"__properties_version1.0": bytes(skipped)}
    for key, value in folder.items():
        if isinstance(key, str):
            streams[key] = value
        elif isinstance(value, int):
            type_ = 0x40 if value >> 32 else 3
            streams["__properties_version1.0"] += struct.pack("<HHIQ", type_, key, 6, value)
        elif isinstance(value, str):
            streams[f"__substg1.0_{key:04X}001F"] = value.encode("utf-16-le")
        else:
            streams[f"__substg1.0_{key:04X}{'000D' if isinstance(value, dict) else '0102'}"] = value
    return streams


def _numbers(numbers, count):
    return struct.pack(f"<{count}I", *numbers, *[_FREE] * (count - len(numbers)))


def _directory_entry(entry):
    name = entry["name"].encode("utf-16-le") + b"\0\0"
    links = _FREE, entry["right"], entry["child"]
    return struct.pack(
        "<64sHBB3I36xIQ", name, len(name), entry["type"], 1, *links, entry["start"], entry["size"]
    )


def outlook_message(**more):
    import compressed_rtf

    page = (
        rb"{\rtf1\ansi\fromhtml1{\*\htmltag <table><tr><td>}\htmlrtf{\b imitation}\htmlrtf0 Caf\'e9"
        rb"{\*\htmltag </td><td title=Qwyrt>}for qwyrt{\*\htmltag </td></tr></table>}}"
    )
    forwarded = {0x1A: "IPM.Note", 0x37: "Inner", 0xC1A: "Qwyrt", 0x1000: "Inner text, qwyrt."}
    return outlook(
        {
            0x1A: more.get("kind", "IPM.Note"),
            0x37: "About qwyrt",
            0x39: 132594120070000000,
            0x7D: "Received: from qwyrt\r\nMessage-ID: <1@qwyrt.example>\r\n\r\n",
            0xC1A: "Zoë Qwyrt",
            0xC1F: "/O=QWYRT/CN=ZQ",
            0x5D01: "zq@example.org",
            0x1000: "Plain, by Qwyrt",
            0x1009: compressed_rtf.compress(page),
            "__recip_version1.0_#00000000": {0xC15: 2, 0x3001: "Bo Qwyrt", 0x39FE: "b@example.org"},
            "__attach_version1.0_#00000000": {0x3707: "Qwyrt.txt", 0x3701: b"A note on qwyrt."},
            "__attach_version1.0_#00000001": {0x3707: "Qwyrt.xlsx", 0x3701: b"Qwyrt"},
            "__attach_version1.0_#00000002": {0x3701: forwarded},
        }
    )
