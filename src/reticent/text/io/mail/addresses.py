"""The people in a header, however loosely it is written. No word of it is passed over."""

import re
from typing import NamedTuple

from reticent.text.io.markup.pieces import visible
from reticent.text.io.plain import ENCODED_WORD, without_encoded_words

#: Stands in a new file where an address was removed, since a header needs one.
NO_ADDRESS = "removed@invalid"

_ENTRY = re.compile(rf'(?:{ENCODED_WORD}|"(?:[^"\\]|\\.){{0,500}}"|<[^<>]*>|\([^()]*\)|[^,;])+')
_BRACKETED = re.compile(r"<([^<>]*)>|\[mailto:([^][]{0,300})\]", re.IGNORECASE)
_BARE = re.compile(r"""(?<![^\s"'(:])[^\s"'()<>:@]++@[^\s"'()<>]+""")
#: As the archives of mailing lists have them.
_SPELLED_OUT = re.compile(r"(?<![^<])([\w.+-]+) at ([\w-]+(?:\.[\w-]+)+)(?=>|$| \()")
_NOBODY = re.compile(r"undisclosed.recipients?:?|recipient list (?:not shown|suppressed):?", re.I)


class Mailbox(NamedTuple):
    name: str
    address: str


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def mailboxes(header: str) -> list[Mailbox]:
    found = []
    for entry in _ENTRY.finditer(header):
        text = one_line(without_encoded_words(entry[0]))
        text, address = _SPELLED_OUT.sub(r"\1@\2", text), ""
        if match := [*_BRACKETED.finditer(text)][-1:] or [*_BARE.finditer(text)][:1]:
            address = match[0][match[0].lastindex or 0].strip()
            text = f"{text[: match[0].start()]} {text[match[0].end() :]}"
        name = one_line(_NOBODY.sub("", re.sub(r'["\\]', "", text))).strip("' ")
        if name.startswith("(") and name.endswith(")"):
            name = name[1:-1]
        address = "" if address == NO_ADDRESS else address
        if name or address:
            found.append(Mailbox("" if name == address else name, address))
    return found
