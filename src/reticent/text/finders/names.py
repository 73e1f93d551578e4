"""The rest of a name: what stands beside a found part, and names that their setting gives away."""

import re
from functools import lru_cache

from reticent.privacy.lexicon import FAMILY, GIVEN, REGION, SENSES, TOWN, fold, is_ordinary
from reticent.text.finders.language import ENGLISH, Language
from reticent.text.finders.medicine import is_term
from reticent.text.finders.rules import Rule
from reticent.text.finders.tokens import CAPITAL
from reticent.text.finders.words import GRAMMAR, ROLES, any_of
from reticent.text.finding import PERSON, Finding

_WORD = rf"{CAPITAL}[^\W\d_]{{1,30}}+(?:[-'\u2019]{CAPITAL}[^\W\d_]{{1,30}}+)?(?!\w)"
_SUFFIX = r"(?:,? (?:Jr|Sr|II|III)\b\.?)?"
_INVERTED = rf"{_WORD}{_SUFFIX}, ?{_WORD}(?: {CAPITAL}\b\.?)?"
_FARTHEST = 60

_SURNAME_FIRST = re.compile(rf"(?:[\0\n:;\t|(\"]|\d[.)]) *(?P<it>({_WORD}){_SUFFIX}, ?)\Z")
_GIVEN_FIRST = re.compile(rf"(?P<it>({_WORD}) (?:[(\"\u201c])?)\Z")
_GIVEN_LAST = re.compile(rf"{_SUFFIX}, ?({_WORD})(?: {CAPITAL}\b\.?)?")
_NICKNAME = re.compile(rf"(?: [(\"\u201c']{_WORD})?[)\"\u201d'] ({_WORD})")
_BROKEN = re.compile(r"[-\xad]\r?\n *[^\W\d_]{2,30}")
_NEXT = re.compile(rf"(?: | ?\r?\n|[_/^])({_WORD})(?!:|['\u2019]s (?:disease|syndrome))")
_FURTHER = re.compile(
    rf"(?: {{1,2}}|-)(?:(?:de|del|la|los|von|van|der|du|le) ){{0,2}}({_WORD})(?! ?:)"
)
#: Austrian and German degrees are many, and tell a doctor from most others in town.
_DEGREES = re.compile(
    r"\b(?:(?:Dr|Prof|PD|Priv|Doz|Univ|Prim|Dipl|Mag)\b[-. ]{1,3}"
    r"(?:(?:[a-z]{3,5}|[A-Z][a-z]{2,4})\. ?){0,3})+\Z"
)
_WORD_BEFORE = re.compile(rf"(?<![\w-])({_WORD}) \Z")
_MOST_SURNAMES = 3
_MISREAD = str.maketrans("015", "ois"), str.maketrans("015", "ols")
_NO_NAMES = GRAMMAR - {"modal"} | {"greeting", "human", "kin", "weekday", "title", "rank", "born"}


@lru_cache(1 << 14)
def _traits(word: str, language: Language = ENGLISH) -> tuple[bool, bool, bool]:
    """Whether it is a listed given name, a listed surname, and no ordinary word."""
    folded = fold(word)
    role = language.role(folded)
    if role in _NO_NAMES or is_term(folded):
        return False, False, False
    traits = language.look_up([folded])
    lists = int(traits["lists"][0])
    rare = not is_ordinary(traits)[0] and role in ("", "eponym") and len(word) > 2
    return bool(lists & GIVEN) or folded == "will", bool(lists & FAMILY), rare


def _is_given(word: str, language: Language = ENGLISH) -> bool:
    return _traits(word, language)[0]


def _is_surname(word: str, language: Language) -> bool:
    return any(_traits(word, language)[1:])


def is_name(word: str, language: Language) -> bool:
    """Whether it is listed as a name, or is no ordinary word."""
    return len(word) > 1 and any(_traits(word, language))


def may_be_named(word: str, language: Language) -> bool:
    """Whether somebody could be called so. A title or a label is nobody's name."""
    role = language.role(fold(word))
    return not role or len(word) == 1 or any(_traits(word, language)[:2])


@lru_cache(1 << 12)
def is_only_a_name(word: str, language: Language) -> bool:
    """Whether a word is neither ordinary nor medical, nor a short acronym."""
    medical = language.look_up([fold(word)])["sense"][0] == SENSES.index("medical")
    return _traits(word, language)[2] and not medical and not (word.isupper() and len(word) < 5)


@lru_cache(1 << 12)
def is_town(word: str, language: Language) -> bool:
    """Whether a word is listed as a place, or at least no ordinary word."""
    traits = language.look_up([fold(word.partition("-")[0])])
    listed = traits["lists"][0] & (TOWN | REGION) and not language.role(fold(word))
    return bool(listed) or (_traits(word, language)[2] and len(word) > 3)


def whole(text: str, name: Finding, language: Language = ENGLISH) -> Finding:
    """A person's name with the parts that stand beside it."""
    start, end = name.start, name.end
    words = re.findall(r"[^\W\d_]{2,}", text[start:end])
    if not words:
        return name
    low = max(start - _FARTHEST, 0)
    one_word = len(words) == 1
    match = (
        _SURNAME_FIRST.search(text, low, start)
        if one_word and _is_given(words[0], language)
        else None
    )
    if match and _is_surname(match[2], language):
        start = match.start("it")
    nicknamed = text[start - 1] in '("\u201c' and _NICKNAME.match(text, end)
    if (
        nicknamed
        and (match := _GIVEN_FIRST.search(text, low, start))
        and _is_given(match[2], language)
    ):
        start = match.start("it")
    nickname = _NICKNAME.match(text, end) if nicknamed or text[end] == " " else None
    if match := _BROKEN.match(text, end) or nickname:
        end = match.end()
    elif one_word and (match := _GIVEN_LAST.match(text, end)) and _is_given(match[1], language):
        # After a verb or a greeting, the comma more likely parts two people or two clauses.
        if re.search(r"[\0\n:;\t|] *\Z", text[low:start]):
            end = match.end()
    elif (
        _is_given(words[-1], language)
        and (match := _NEXT.match(text, end))
        and _is_surname(match[1], language)
    ):
        same_case = match[1].isupper() == words[-1].isupper()
        # An ordinary word on the next line more likely opens a sentence.
        beside = one_word and not match[1].isupper() and "\n" not in match[0]
        if same_case and (_traits(match[1], language)[2] or beside):
            end = match.end()
    if language is not ENGLISH:
        end = _last_surname(text, end, language)
        before = _WORD_BEFORE.search(text, max(start - _FARTHEST, 0), start)
        if before and len(words) < 3 and is_only_a_name(before[1], language):
            start = before.start()
    if "degree" in language.classes and (match := _DEGREES.search(text, low, start)):
        start = match.start()
    return name._replace(start=start, end=end)


def _last_surname(text: str, end: int, language: Language) -> int:
    """Where a name ends that may have several surnames, with particles between them."""
    for _ in range(_MOST_SURNAMES):
        match = _FURTHER.match(text, end)
        if not match or language.role(fold(match[1])):
            break
        # In Spanish and French, a capital in the middle of a line is a sign in itself.
        capital_tells = not language.capitalizes_nouns and match[0][1:] == match[1].title()
        if not (capital_tells or any(_traits(match[1], language))):
            break
        if match[1].isupper() and len(match[1]) < 5 and not _traits(match[1], language)[1]:
            break
        end = match.end()
    return end


def _opens_with_given(found: Finding, value: str) -> Finding | None:
    return found if _is_given(value.split()[0]) else None


def _relative(found: Finding, value: str) -> Finding | None:
    """In capitals, "SON WILL CALL" names nobody."""
    return None if value.isupper() and fold(value) in ROLES else _opens_with_given(found, value)


def _misread(found: Finding, value: str) -> Finding | None:
    meant = (_traits(value.translate(table)) for table in _MISREAD)
    return found if any(given or family for given, family, _ in meant) else None


def _spaced_out(found: Finding, value: str) -> Finding | None:
    words = re.findall(r"[A-Z][a-z]+|[A-Z]+(?![a-z])", re.sub(r" (?! )", "", value))
    return found if any(any(_traits(word)[:2]) for word in words) else None


def _has_no_term(found: Finding, value: str) -> Finding | None:
    return None if is_term(fold(value.split()[0])) else found


_KIN = any_of(*(word for word, role in ROLES.items() if role == "kin"))
_SIGNING = any_of("seen signed dictated transcribed typed reviewed referred examined authored")

RULES = (
    Rule(
        PERSON, 0.9, "a name after a label", "name|surname",
        rf"(?:(?<=[\0\n])|(?<=patient )|(?<=pt )|(?<=full )|(?<=last )|(?<=first ))[a-z]++: {{0,9}}"
        rf"(?P<it>{_INVERTED}(?!:)|{_WORD}(?: {_WORD}(?!:)){{0,2}})",
        check=_has_no_term,
    ),
    Rule(
        PERSON, 0.8, "a relative's name", _KIN, rf"[a-z]++,? \(?(?P<it>{_WORD})", check=_relative
    ),
    Rule(
        PERSON, 0.8, "a name after words such as 'seen by'", _SIGNING,
        rf"[a-z]++ by:? (?P<it>{_WORD} {_WORD})", check=_opens_with_given,
    ),
    Rule(
        PERSON, 0.7, "initials in a signature", f"{_SIGNING}|thanks|regards|cheers|sincerely|best",
        r"[a-z]++(?: by:? |: |[,.!]?\s{1,6})"
        r"(?P<it>(?-i:(?:[A-Z]\.?){1,2}[A-Z](?:[/:][A-Za-z]{2,3})?))\.?(?= *(?:[\0\r\n]|on \d))",
    ),
)  # fmt: skip

IN_ANY_LANGUAGE = (
    Rule(
        PERSON, 0.7, "a name with scanning errors", r"[a-z]+[015][a-z015]*[a-z]",
        r"(?-i:[A-Z])[a-z015]{3,20}", check=_misread,
    ),
    Rule(
        PERSON, 0.7, "a name spelled out", "[a-z]",
        r"(?<![^\s\0:])(?-i:[A-Z])(?: {1,3}[a-z]\b){3,40}", check=_spaced_out,
    ),
)  # fmt: skip
