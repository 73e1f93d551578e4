"""Remove a user's secret terms from text, in every spelling that ``terms`` knows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from reticent.core.errors import InputError
from reticent.text.finding import Finding
from reticent.text.io.document import LONGEST_KNOWN
from reticent.text.io.edits import Edit
from reticent.text.scan import Piece
from reticent.text.terms import Term, Terms, fold

SECRET = "SECRET"
BLANK = "[REDACTED]"
_ARROW = re.compile("[-=]+>|[\u2013\u2014]>|[\u2192\u21d2]")


@dataclass(frozen=True)
class Secrets:
    """A term with a stand-in of its own has a kind of its own: ``SECRET 3`` for the third."""

    terms: tuple[Term, ...]
    stand_ins: tuple[tuple[str, str], ...]
    uses_all_cores = False

    @classmethod
    def parse(cls, lines: Sequence[str]) -> "Secrets":
        """Each line is a term, or ``term -> what to say instead``."""
        if not lines:
            raise InputError("``secrets`` lists no term. Write one a line.")
        terms, stand_ins = [], {SECRET: BLANK}
        for number, line in enumerate(lines, 1):
            term, instead, *_ = map(str.strip, [*_ARROW.split(line, 1), ""])
            if not 0 < len(fold(term)) <= LONGEST_KNOWN:
                raise InputError(
                    f"``secrets``: term {number} must have from 1 to {LONGEST_KNOWN} letters or "
                    "digits. Write one term a line."
                )
            terms.append(Term(term, f"{SECRET} {number}" if instead else SECRET))
            stand_ins[terms[-1].kind] = instead or BLANK
        return cls(tuple(terms), tuple(stand_ins.items()))

    def __call__(self, pieces: Sequence[Piece]) -> list[list[Finding]]:
        terms, exact = _indexed(self.terms)
        return [
            [
                found
                if fold(text[found.start : found.end]) in exact
                else found._replace(score=0.7, reason="a variant of a secret term")
                for found in terms.find(text)
            ]
            for text, _ in pieces
        ]

    def edits(self, findings: Sequence[Finding]) -> list[Edit]:
        stand_ins = dict(self.stand_ins) if findings else {}
        return [(f.start, f.end, stand_ins[f.kind]) for f in findings]


@lru_cache(1)
def _indexed(terms: tuple[Term, ...]) -> tuple[Terms, set[str]]:
    return Terms(terms, "a secret term"), {fold(term.text) for term in terms}
