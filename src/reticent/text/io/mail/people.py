"""Find the people of the headers in a message's text, and leave the ordinary words alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from reticent.privacy import lexicon
from reticent.text.finding import EMAIL, PERSON, Finding
from reticent.text.io.document import LONGEST_KNOWN
from reticent.text.io.mail.addresses import Mailbox, mailboxes
from reticent.text.terms import WORD, Term, Terms, fold, folded_words

REASON = "named in the mail's headers"

_QUOTED = r"^[> \t*]{0,40}+"
#: A list of people goes on in the lines after its header's, if another header follows them.
_HEADER = r"(?:from|to|b?cc|reply-to|sent|date|subject|re)[ \t]?:"
_QUOTED_PEOPLE = re.compile(
    rf"{_QUOTED}(?:from|to|b?cc|reply-to):\*?+[ \t]*+(.{{2,2000}}+"
    rf"(?:(?:\n(?![> \t*]*+{_HEADER}).{{2,200}}+){{0,30}}+(?=\n[> \t*]*+{_HEADER}))?)",
    re.MULTILINE | re.IGNORECASE,
)
_NEXT_HEADER = re.compile(rf"\n[> \t*\n]{{0,40}}+{_HEADER}", re.IGNORECASE)
_WROTE = re.compile(
    rf"{_QUOTED}On .{{4,60}}(?:\d:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?(?: [-+]\d{{4}})?|\d{{4}}),? "
    r"(.{2,200}?)[\s>]{1,10}?wrote:",
    re.MULTILINE,
)
#: A name before an address is not one with the address's first word.
_STRETCH = re.compile(r"\w(?:[^<\[(\n]*\w)?")
#: What a directory adds to a name, and what a tag leaves of one.
_ASIDE = re.compile(r"\([^()]*\)|\[[^][]*\]|\*+|\S+@\S*|/.*")
_ADDRESS = re.compile(r"(?<![\w.+-])([\w.+-]++)(?:@| at )(?=([\w-]+(?:\.[\w-]+)*))")
_ON_BEHALF = re.compile(r"\b(?:on behalf of|via)\b", re.IGNORECASE)
_MOST_NAME_WORDS = 5
_NAME_LISTS = lexicon.GIVEN | lexicon.FAMILY
_ALONE_BEFORE = re.compile(r"(?:^[->\s/~]*|[(\[])$")
_ALONE_AFTER = re.compile(r"\.?(?:[ \t]*(?:\n|$)|[)\]:>])")


@lru_cache(1 << 16)
def _traits(word: str) -> tuple[bool, bool]:
    """Whether it is an ordinary word, and whether people are called so."""
    traits = lexicon.look_up([word])
    return bool(lexicon.is_ordinary(traits)[0]), bool(traits["lists"][0] & _NAME_LISTS)


def _is_telling(word: str) -> bool:
    return len(word) > 2 and word.isalpha() and not _traits(word)[0]


class Correspondents:
    """Names, each filed under its words."""

    def __init__(self) -> None:
        self._by_word: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, people: Iterable[tuple[str, str]]) -> None:
        for name in (name for person in people for name in _names(*person)):
            for word in folded_words(name):
                self._by_word[word].add(name)

    def names(self, words: set[str] | None = None) -> set[str]:
        """All, or those that share one of the words."""
        wanted = self._by_word.keys() if words is None else self._by_word.keys() & words
        return {name for word in wanted if len(word) > 1 for name in self._by_word[word]}


def _names(name: str, address: str) -> Iterator[str]:
    parts = (part.partition(",") for part in _ON_BEHALF.split(_ASIDE.sub(" ", name)))
    names = [f"{given} {family}" for family, _, given in parts]
    for spelled in (*names, re.split("[@+/]", address)[0]):
        # Such as WG_RADIO_TESTS: a list, whose words are its messages' topics.
        if spelled.count("_") > 1 and (spelled.isupper() or any(map(str.isdigit, spelled))):
            continue
        words = [word for word in WORD.findall(spelled) if not word.isdigit()]
        named = any(_is_telling(word) or _traits(word)[1] for word in map(fold, words))
        if named and len(words) <= _MOST_NAME_WORDS and 1 < len(" ".join(words)) <= LONGEST_KNOWN:
            yield " ".join(words)


def quoted_people(text: str) -> Iterator[Mailbox]:
    """Those in the headers of the messages that it quotes."""
    for match in _QUOTED_PEOPLE.finditer(text):
        # In prose too a line may begin "To:", but there no header follows it.
        in_headers = _NEXT_HEADER.match(text, match.end())
        listed = mailboxes(re.sub(r"\n[> \t]*", " ", match[1]))
        yield from (box for box in listed if in_headers or box.address)
    for match in _WROTE.finditer(text):
        yield from mailboxes(match[1] + ">" * (match[1].count("<") > match[1].count(">")))


def mentions(text: str, own: list[Mailbox], thread: Correspondents | None) -> Iterator[Finding]:
    here = Correspondents()
    here.add(own)
    names = here.names() | (thread.names(set(folded_words(text))) if thread else set())
    words = {word for name in names for word in folded_words(name)}
    for found in Terms((Term(name, PERSON) for name in sorted(names)), REASON).find(text):
        if _is_name(text, found, words):
            for stretch in _STRETCH.finditer(text, found.start, found.end):
                yield found._replace(start=stretch.start(), end=stretch.end())
    # Such as root@localhost, which has no shape that a finder knows.
    addresses = {box.address.lower() for box in own}
    for match in _ADDRESS.finditer(text):
        if f"{match[1]}@{match[2]}".lower() in addresses:
            yield Finding(match.start(), match.end(2), EMAIL, 1.0, REASON)


def _is_name(text: str, found: Finding, named: set[str]) -> bool:
    """Will Price's mail also holds "will", "prices" and "WP"."""
    written = WORD.findall(text, found.start, found.end)
    words = list(map(fold, written))
    if (
        named.isdisjoint(words)
        and text[found.start : found.end].isupper()
        and len("".join(words)) < 5
    ):
        line = text[max(found.start - 20, 0) : found.start].rpartition("\n")[2]
        return bool(_ALONE_BEFORE.search(line) and _ALONE_AFTER.match(text, found.end))
    if any(map(_is_telling, words)) or (len(words) > 1 and named.issuperset(words)):
        return True
    return any(
        word in named and spelled[0].isupper() and (_traits(word)[1] or len(written) > 1)
        for word, spelled in zip(words, written, strict=True)
    )
