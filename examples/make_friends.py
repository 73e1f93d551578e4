"""Write a generated network of friends, and its members' attributes, into this folder."""

from pathlib import Path

import numpy as np

PEOPLE, CLUBS = 400, 16

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    club, zeal = rng.integers(CLUBS, size=PEOPLE), rng.lognormal(0, 0.6, PEOPLE)
    chance = np.outer(zeal, zeal) * np.where(club[:, None] == club, 0.35, 0.003)
    first, second = np.nonzero(np.triu(rng.random(chance.shape) < chance, 1))
    lines = (f"m{u:03} m{v:03}\n" for u, v in zip(first, second, strict=True))
    Path("friends.txt").write_text("".join(lines))
    age = np.clip(20 + 3 * club + rng.normal(0, 5, PEOPLE), 18, 90).astype(int)
    # Clubs lean one way, so some groups of friends would all share a vote.
    vote = np.where(rng.random(PEOPLE) < np.where(club % 2, 0.9, 0.1), "green", "blue")
    rows = (f"m{n:03},{age[n]},{vote[n]}\n" for n in range(PEOPLE))
    Path("members.csv").write_text("member,age,vote\n" + "".join(rows))
