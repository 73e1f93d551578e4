"""Which texts a database's column holds equal, so that ids stay equal once they are read."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pyarrow.compute as pc

from reticent.io.arrow import Texts


class Equality(NamedTuple):
    """The differences that a type or collation overlooks."""

    ascii_case: bool = False
    any_case: bool = False
    accents: bool = False
    trailing_spaces: bool = False
    composition: bool = False

    @classmethod
    def probe(cls, relation: str, column: str, count: Callable[[str], int]) -> "Equality":
        """Asks the database about texts of our own, under the column's rules. It reads no row."""
        none = f"SELECT {column} AS id FROM {relation} WHERE 1 = 0"

        def are_equal(one: str, other: str) -> bool:
            both = f"{none} UNION ALL SELECT '{one}' UNION ALL SELECT '{other}'"
            return count(f"SELECT count(DISTINCT id) FROM ({both}) AS ids") == 1

        return cls(*(are_equal(*pair) for pair in _PAIRS))

    @classmethod
    def joined(cls, equalities: Iterable["Equality"]) -> "Equality":
        return cls(*map(any, zip(*equalities, strict=True)))

    def fold(self, texts: Texts) -> Texts:
        """One spelling for all the texts that are equal."""
        if self.accents or self.composition:
            texts = pc.utf8_normalize(texts, "NFD")
        if self.accents:
            texts = pc.replace_substring_regex(texts, r"\p{Mn}", "")
        if self.any_case or self.ascii_case:
            texts = pc.utf8_lower(texts) if self.any_case else pc.ascii_lower(texts)
        return pc.utf8_rtrim(texts, " ") if self.trailing_spaces else texts


_PAIRS = [("a", "A"), ("é", "É"), ("e", "é"), ("a", "a "), ("é", "e\u0301")]
