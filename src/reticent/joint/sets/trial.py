"""How well similar keys would link, tried on a party's own records before it connects."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.joint.sets.keys import JOINT
from reticent.joint.sets.similar import derive_keys, link_in_clear

#: The share of cells with a typo and of blank ones, and of records with two fields swapped.
TYPOS, BLANKS, SWAPS = 0.10, 0.02, 0.02


@dataclass(frozen=True)
class Trial:
    #: People in both trial files. Each file has as many again whom the other lacks.
    common: int
    #: As a share of those.
    missed: float
    #: As a share of all links.
    false: float


def try_linking(texts: Sequence[str], fields: int) -> Trial:
    """Link two thirds of the records to damaged copies of an overlapping two thirds."""
    draws, third = random.Random(0), len(texts) // 3  # These draws protect nothing.
    texts = draws.sample(list(texts), len(texts))
    copies = [_damaged(text.split(JOINT), draws) for text in texts[third:]]
    partners = link_in_clear(derive_keys(texts[: 2 * third], fields), derive_keys(copies, fields))
    links = int((partners >= 0).sum())
    right = int((partners[third:] == np.arange(third)).sum())
    return Trial(third, 1 - right / max(third, 1), (links - right) / max(links, 1))


def _damaged(cells: list[str], draws: random.Random) -> str:
    for place, cell in enumerate(cells):
        if (draw := draws.random()) < BLANKS:
            cells[place] = ""
        elif draw < BLANKS + TYPOS and cell:
            at = draws.randrange(len(cell))
            wrong = draws.choice(
                "0123456789" if cell[at].isdigit() else "abcdefghijklmnopqrstuvwxyz"
            )
            typos = wrong + cell[at + 1 :], cell[at + 1 :], wrong + cell[at:]
            cells[place] = cell[:at] + draws.choice(typos)
    if draws.random() < SWAPS:
        cells[:2] = cells[1::-1]
    return JOINT.join(cells)
