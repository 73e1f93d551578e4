"""An RTF document as the text that it shows, saved as a new file with nothing hidden."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from reticent.core.errors import InputError
from reticent.text.io.charsets import code_page
from reticent.text.io.document import author_terms
from reticent.text.io.edits import Edit
from reticent.text.io.formats import DocumentFile, Handling
from reticent.text.io.markup import rtf_words as words
from reticent.text.io.markup.pieces import Pieces
from reticent.text.io.markup.rereading import differences, rtf_text

MOST_BYTES = 256 << 20
MOST_WORDS = 5_000_000
MOST_DEPTH = 200

_LONGEST_FIELD = 20
_TOKEN = re.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\([^\\{}])|([{}])"
    rb"|\\([\\{}])|([^\\{}\r\n]+)"
)
_ESCAPED = re.compile(r"[\\{}]|[^ -~]")
_HEAD = r"{\rtf1\ansi\ansicpg1252\uc1\deff0{\fonttbl{\f0\fswiss Arial;}}" + "\n"

#: A control word with its number, a brace, or bytes of text.
Token = tuple[str, int | None] | bytes


@dataclass
class _Group:
    #: What its text is. Within a group that is ``unseen``, a text box shows all the same.
    holds: Literal["text", "unseen", "fonts", "authors", "tag", "field"] = "text"
    hidden: bool = False
    deleted: bool = False
    #: In mail, that it only imitates the HTML which the file carries.
    imitates: bool = False
    font: int | None = None
    #: How many characters follow a Unicode one, for readers that do not know those.
    fallback: int = 1
    #: What the new file has at its end, and whether a line ends there.
    closing: str = ""
    apart: bool = False


class RtfFile(DocumentFile):
    """The text is in the file's order: a header before its section, a note after its mark."""

    suffix = ".rtf"

    def __init__(self, data: bytes, name: str | Path, handling: Handling | None = None) -> None:
        self._name = name
        self.losses = Counter()
        self._pieces, self._groups = Pieces(), [_Group("unseen")]
        self._authors: list[str] = []
        self._html: list[str] = []
        self._codec, self._fonts = "cp1252", dict[int | None, str]()
        self._default_font: int | None = None
        self._switches = {""}
        #: How the last field's instruction begins.
        self._field = ""
        self._bytes, self._run, self._skip = bytearray(), list[str](), 0
        self._pieces.add_markup(_HEAD)
        self._read(data)
        self._pieces.end_line("}\n")
        self.known = author_terms("".join(self._authors).split(";"))
        self.weight, self.text = len(self._pieces), self._pieces.text()
        #: The page that Outlook wrapped in this file, if it did.
        self.html = "".join(self._html) if "fromhtml" in self._switches else None

    def rewritten(self, edits: Sequence[Edit]) -> bytes:
        return self._pieces.written(edits, lambda text: _ESCAPED.sub(_escaped, text)).encode()

    def faults(self, written: bytes, edits: Sequence[Edit]) -> list[str]:
        return differences(rtf_text(written), self.text, edits)

    def _read(self, data: bytes) -> None:
        if not data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf"):
            raise self._damaged()
        if len(data) > MOST_BYTES or data.count(b"\\") + data.count(b"{") > MOST_WORDS:
            raise InputError(
                f"{self._name} is past the limit for RTF of {MOST_BYTES >> 20} MB and "
                f"{MOST_WORDS:,} control words. Split it."
            )
        starred = False
        for token in _tokens(data[data.index(b"{") :]):
            if isinstance(token, bytes):
                self._bytes += token[self._skip :]
                self._skip = max(self._skip - len(token), 0)
                continue
            self._decode()
            word, number = token
            if word == "u" and number is not None:
                self._run.append(chr(number & 0xFFFF))
                self._skip = self._groups[-1].fallback
                continue
            self._skip = 0
            if word in words.CHARACTERS:
                self._run.append(words.CHARACTERS[word])
                continue
            self._flush()
            if word == "{":
                self._open()
            elif word == "}":
                if len(self._groups) == 2:
                    return
                self._close()
            elif word != "*":
                self._obey(word, number, starred=starred)
            starred = word == "*"
        raise self._damaged()

    def _damaged(self) -> InputError:
        return InputError(f"{self._name} is damaged, cut short, or not RTF. Save it again.")

    def _decode(self) -> None:
        if self._bytes:
            font = self._groups[-1].font
            codec = self._fonts.get(self._default_font if font is None else font, self._codec)
            self._run.append(self._bytes.decode(codec, "replace"))
            self._bytes.clear()

    def _flush(self) -> None:
        if not self._run:
            return
        # Characters past the first 65,536 come in two halves.
        text = "".join(self._run).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        self._run.clear()
        group = self._groups[-1]
        if group.holds == "authors":
            self._authors.append(text)
        elif group.holds == "field":
            self._field += text[: _LONGEST_FIELD - len(self._field)]
        elif group.holds == "text" and (group.hidden or group.deleted):
            self.losses["hidden passage" if group.hidden else "tracked deletion"] += 1
        elif group.holds == "text":
            self._pieces.add_text(text)
        self._carry(text)

    def _carry(self, text: str) -> None:
        group = self._groups[-1]
        if "fromhtml" in self._switches and group.holds in ("text", "tag") and not group.imitates:
            self._html.append(text)

    def _open(self) -> None:
        if len(self._groups) > MOST_DEPTH:
            raise InputError(
                f"{self._name} nests its groups past the limit of {MOST_DEPTH} levels. Save it "
                "again."
            )
        group = _Group() if len(self._groups) == 1 else self._groups[-1]
        shown = len(self._groups) > 1 and group.holds == "text"
        self._groups.append(replace(group, closing="}" if shown else "", apart=False))
        if shown:
            self._pieces.add_markup("{")

    def _close(self) -> None:
        group = self._groups.pop()
        if group.holds == "authors":
            self._authors.append(";")
        if group.apart:
            self._pieces.end_line(group.closing)
        elif group.closing:
            self._pieces.add_markup(group.closing)

    def _obey(self, word: str, number: int | None, *, starred: bool) -> None:
        group = self._groups[-1]
        if self._begins_group(group, word, starred=starred) or self._sets(group, word, number):
            return
        if word in words.GAPS:
            self._carry(words.GAPS[word][1])
        if group.holds != "text":
            return
        if word in words.FORMATTING:
            self._pieces.add_markup(f"\\{word}{'' if number is None else number} ")
        elif word in words.GAPS:
            new, gap = words.GAPS[word]
            self._pieces.add_markup(f"\\{new}\n", gap)
        elif word == "cell":
            self._pieces.end_cell("\\cell ", "\t")
        elif word == "row":
            self._pieces.add_markup("\\row\n", "\n")

    def _begins_group(self, group: _Group, word: str, *, starred: bool) -> bool:
        shown = group.holds == "text"
        if word in words.ASIDES:
            if shown and words.ASIDES[word] in self._switches and not group.deleted:
                self._pieces.end_line(f"\\{word} ")
                group.apart = True
            else:
                group.holds = "unseen"
        elif word in words.TEXT_BOXES:
            if not any(outer.holds == "tag" for outer in self._groups):
                self._pieces.end_line("{\\par\n")
                group.holds, group.closing, group.apart = "text", group.closing + "}", True
        elif word == "fldinst":
            group.holds, self._field = "field", ""
        elif word == "fldrslt" and shown and self._field.split()[:1] == ["PAGE"]:
            self._pieces.add_markup("\\chpgn ")
            group.holds, self._field = "unseen", ""
        elif word in words.AUTHORS:
            group.holds = "authors"
        elif word in ("fonttbl", "htmltag"):
            group.holds, group.imitates = "fonts" if word == "fonttbl" else "tag", False
        elif starred or word in words.NO_TEXT or word in words.LOSSES:
            if shown and word in words.LOSSES:
                self.losses[words.LOSSES[word]] += 1
            group.holds = "unseen"
        else:
            return False
        return True

    def _sets(self, group: _Group, word: str, number: int | None) -> bool:
        """Notes a word's effect on the reading, and says whether that is all that it does."""
        match word:
            case "plain":
                group.hidden, group.deleted, group.font = False, False, None
                return False
            case "titlepg" | "facingp" | "fromhtml":
                self._switches.add(word)
                return False
            case "v":
                group.hidden = number != 0
            case "deleted":
                group.deleted = number != 0
            case "htmlrtf":
                group.imitates = number != 0
            case "uc":
                group.fallback = max(number or 0, 0)
            case "f":
                group.font = number
            case "deff":
                self._default_font = number
            case "fcharset" if number in words.CHARSETS:
                self._fonts[group.font] = words.CHARSETS[number]
            case "ansicpg":
                self._codec = code_page(number or 0) or self._codec
            case "mac":
                self._codec = "mac_roman"
            case _:
                return False
        return True


def _tokens(data: bytes) -> Iterator[Token]:
    at = 0
    while match := _TOKEN.search(data, at):
        at = match.end()
        word, digits, hexadecimal, sign, brace, escaped, text = match.groups()
        if word == b"bin":
            at += max(int(digits or 0), 0)
        elif word or sign or brace:
            yield (word or sign or brace).decode("latin-1"), int(digits) if digits else None
        else:
            yield bytes([int(hexadecimal, 16)]) if hexadecimal else escaped or text


def _escaped(match: re.Match[str]) -> str:
    if match[0] in "\\{}":
        return f"\\{match[0]}"
    halves = memoryview(match[0].encode("utf-16", "replace")[2:]).cast("h")
    return "".join(f"\\u{half}?" for half in halves)
