"""Realistic stand-ins, which a key fixes: never the original, and in its format and letter case."""

import hashlib
import re
import string
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

from reticent.privacy.keyed import day_shift, keyed
from reticent.text import finding as kinds
from reticent.text import stand_ins
from reticent.text.dates import cased_like, order_shown, read_date, readings
from reticent.text.finders.language import ENGLISH, Language
from reticent.text.finding import SURE, Finding
from reticent.text.io.edits import Edit
from reticent.text.terms import WORD, fold, folded_words
from reticent.text.zones import outside, zone_edits

_AGE_WORDS = frozenset(
    [
        "age",
        "aged",
        "of",
        "year",
        "years",
        "yr",
        "yrs",
        "y",
        "o",
        "yo",
        "old",
        "month",
        "months",
        "m",
        "f",
    ]
)
_AFTER_APOSTROPHE = re.compile(r"(?<=\w['\u2019])s\b", re.IGNORECASE)
_SCHEME = re.compile(r"(?:[a-z]+://)?(?:www\.)?", re.IGNORECASE)
_NUMBER = re.compile(r"\d{1,3}")
_OLD = 90


class Surrogates:
    def __init__(self, key: bytes, max_shift: int, order: str | None) -> None:
        self._key, self._max_shift, self._order = key, max_shift, order
        self._in = cache(partial(_Substitutes, key))
        #: How many dates were tagged because their day and month could be either way round.
        self.open_dates = 0

    def edits(
        self, text: str, findings: Sequence[Finding], person: str, language: Language = ENGLISH
    ) -> list[Edit]:
        """What has no surrogate, such as a length of time, gets its tag.

        So does a finding that is not sure. If it is a lab value or a drug after all, a tag shows
        the loss, where a surrogate would state a false fact.
        """
        days = day_shift(self._key, person, self._max_shift)
        edits = zone_edits(text)
        findings = list(outside(findings, edits))
        dates = (text[f.start : f.end] for f in findings if f.kind == kinds.DATE)
        order = self._order or order_shown(dates)
        sure = {
            (f.kind, word)
            for f in findings
            if f.score >= SURE
            for word in folded_words(text[f.start : f.end])
        }
        for start, end, kind, score, _ in findings:
            old = text[start:end]
            # "Lee" is as sure as the "Ann Lee" before it.
            if score < SURE and (
                kind == kinds.DATE or not sure.issuperset((kind, w) for w in folded_words(old))
            ):
                edits.append((start, end, f"[{kind}]"))
                continue
            if kind == kinds.DATE:
                new = self._date(old, days, order, language)
            else:
                new = self._in(language).of(kind, old)
            edits.append((start, end, new or f"[{kind}]"))
        return sorted(edits)

    def _date(self, old: str, days: int, order: str | None, language: Language) -> str | None:
        if written := read_date(old, order, language):
            return written.shifted(days)
        self.open_dates += bool(readings(old))
        return None


class _Substitutes:
    """The surrogates of all but dates, in one language."""

    def __init__(self, key: bytes, language: Language) -> None:
        self._key, self._language = key, language
        self.of = lru_cache(1 << 16)(self._surrogate)
        self._word = lru_cache(1 << 16)(self._chosen)

    def _surrogate(self, kind: str, old: str) -> str | None:
        makers: dict[str, Callable[[str], str]] = {
            kinds.PERSON: self._person,
            kinds.LOCATION: self._place,
            kinds.ORGANIZATION: self._place,
            kinds.EMAIL: self._email,
            kinds.URL: self._url,
            kinds.IP: self._ip,
            kinds.AGE: self._age,
            kinds.PHONE: self._code,
            kinds.ID: self._code,
        }
        new = makers[kind](old) if kind in makers else old
        return None if fold(new) == fold(old) else new

    def _chosen(self, word: str, pool: str) -> str:
        pools = stand_ins.pools(self._language)
        if len(word) == 1:
            pool = "letter"
        elif pool == "name":
            pool = max(("family", "female", "male"), key=lambda p: pools[p].shares.get(word, 0))
        return pools[pool].choose(keyed(self._key, "word", word), word)

    def _word_by_word(self, old: str, pool: str, kept: frozenset[str]) -> str:
        """So "Ann Lee", "LEE, Ann" and "Ms Lee" stay one person."""

        def new(match: re.Match[str]) -> str:
            word = fold(match[0])
            if word in kept or _AFTER_APOSTROPHE.match(old, match.start()):
                return match[0]
            if self._joins_names(match[0], old[match.end() : match.end() + 1]):
                return match[0]
            beside = old[max(match.start() - 1, 0) : match.end() + 1]
            if any(map(str.isdigit, beside)) or (len(word) == 2 and match[0].isupper()):
                return self._code(match[0])
            head = self._language.head(match[0]) if pool == "place" else ""
            return cased_like(match[0], self._word(word, pool) + head)

        return WORD.sub(new, old)

    def _joins_names(self, word: str, after: str) -> bool:
        """A particle such as "de la", or a degree. With a capital or no dot, either is a name."""
        role = "" if self._language is ENGLISH else self._language.role(fold(word))
        is_degree = role in ("degree", "title") and after in (".", "-")
        return is_degree or (role in ("of", "article", "and") and word.islower() and after != "")

    def _person(self, old: str) -> str:
        return self._word_by_word(old, "name", stand_ins.titles(self._language))

    def _place(self, old: str) -> str:
        words = list(filter(str.isalpha, folded_words(old)))
        # In Court Street the first word is the name, and in Calle Alameda the last.
        sorts = stand_ins.sorts(self._language)
        name = words[:1] if self._language is ENGLISH else words[-1:]
        kept = sorts.difference(name) if sorts.issuperset(words) else sorts
        return self._word_by_word(old, "place", kept)

    def _email(self, old: str) -> str:
        return self._word_by_word(old.partition("@")[0], "name", frozenset()) + "@example.org"

    def _url(self, old: str) -> str:
        scheme = match[0] if (match := _SCHEME.match(old)) else ""
        return f"{scheme}example.org/{keyed(self._key, 'url', old[len(scheme) :]).hex()[:10]}"

    def _ip(self, old: str) -> str:
        """From ranges that belong to nobody."""
        draw = keyed(self._key, "ip", old.lower())
        if ":" in old and "." not in old:
            return f"2001:db8::{draw[:6].hex(':', 2)}"
        return "10." + ".".join(map(str, draw[:3]))

    def _age(self, old: str) -> str:
        """One of 90 to 99 for the oldest, and for others up to three years off."""
        ages, words = _NUMBER.findall(old), set(filter(str.isalpha, folded_words(old)))
        if len(ages) != 1 or not words <= _AGE_WORDS:
            return old
        age = int(ages[0])
        near = range(_OLD, _OLD + 10) if age >= _OLD else range(max(age - 3, 1), min(age + 4, _OLD))
        others = [other for other in near if other != age]
        draw = int.from_bytes(keyed(self._key, "age", str(age)))
        return old.replace(ages[0], str(others[draw % len(others)]))

    def _code(self, old: str) -> str:
        """Digits for digits and letters for letters, the same however it is punctuated."""
        plain = "".join(fold(c)[:1] for c in old if c.isalnum())
        draws = hashlib.shake_256(keyed(self._key, "code", plain)).digest(2 * len(old))
        new, used = [], 0
        for character in old:
            if character.isalnum():
                stock = string.digits if character.isdigit() else string.ascii_lowercase
                # The first always differs, so the whole does.
                stock = stock if used else stock.replace(plain[:1], "").lstrip("0")
                chosen = stock[int.from_bytes(draws[2 * used : 2 * used + 2]) % len(stock)]
                character, used = chosen.upper() if character.isupper() else chosen, used + 1
            new.append(character)
        return "".join(new)
