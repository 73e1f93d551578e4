"""Similar keys: what they tolerate, whom they keep apart, and the choice made on shares."""

import random

import numpy as np
import pytest

from reticent import joint
from reticent.core.errors import UsageError
from reticent.joint.engine.party import Party
from reticent.joint.sets.keys import JOINT
from reticent.joint.sets.linking import linked_digests
from reticent.joint.sets.similar import derive_keys, link_in_clear
from reticent.joint.sets.trial import try_linking
from tests.joint.joint_stage import ThreadStage, rehearse, rows_of, table

DRAWS = random.Random(2)


def word():
    return "".join(DRAWS.choices("abcdefghijklmnopqrstuvwxyz", k=7))


PEOPLE = [(word(), word(), f"{1930 + n % 70}-{1 + n % 6:02}-{7 + n % 5:02}") for n in range(450)]
SLIPS = {
    "none": lambda g, s, d: (g.upper(), f" {s[:3]}-{s[3:]}", d),
    "typo": lambda g, s, d: (g[1:], s, d),
    "two typos": lambda g, s, d: (g[:-1], s[:4] + "x" + s[4:], d),
    "swapped names": lambda g, s, d: (s, g, d),
    "swapped day": lambda g, s, d: (g[:-1], s, f"{d[:4]}-{d[8:]}-{d[5:7]}"),
    "day first": lambda g, s, d: ("", s, f"{int(d[8:])}/{int(d[5:7])}/{d[:4]}"),
    "blank": lambda g, s, d: (g, s, ""),
}
FIRST = PEOPLE[:300]
SECOND = [[*SLIPS.values()][n % len(SLIPS)](*person) for n, person in enumerate(PEOPLE[50:])]
KEYED = {"on": "given,surname,born", "match": "similar"}


def derived(people):
    return derive_keys([JOINT.join(person) for person in people], len(people[0]))


def holding(people, **more):
    return table(
        **dict(zip(["given", "surname", "born"], zip(*people, strict=True), strict=True)), **more
    )


def test_every_slip_is_tolerated_and_no_stranger_linked():
    partners = link_in_clear(derived(FIRST), derived(SECOND))
    assert partners.tolist() == [-1] * 50 + list(range(250))


def test_a_name_that_many_have_links_no_strangers():
    def crowd(year):
        common = [("ann", word(), f"{year}-01-20") for _ in range(60)]
        common += [(word(), "lee", f"{year}-01-21") for _ in range(60)]
        return [("ann", "lee", f"{year}-05-25"), *common]

    assert link_in_clear(derived([*crowd(1901), *FIRST]), derived([*crowd(1902), *SECOND]))[0] == -1


def test_one_home_links_no_relatives_where_relatives_are_common():
    def town(start):
        return [(word(), f"s{n // 2}", f"h{n // 2}") for n in range(start, start + 200)]

    own, other = ([(word(), "rare", "house"), *town(start)] for start in (0, 1000))
    shared = [(given, surname, word()) for given, surname, _ in PEOPLE[:100]]
    partners = link_in_clear(derived(own + shared), derived(other + shared))
    assert partners[0] == -1 and (partners[201:] >= 0).all()


def test_shares_give_each_person_its_surest_partner_once_and_show_only_random_tokens(monkeypatch):
    rival = SECOND[1][0], "zzzzzzz", ""
    assert link_in_clear(derived([rival, *FIRST[52:]]), derived(SECOND))[0] == 1
    rivals = [rival, *FIRST]
    sides, opened, plain_open = [derived(rivals), derived(SECOND)], [], Party.open
    expected = link_in_clear(*sides)
    assert expected[52] == 1 and expected[0] == -1

    def recorded(party, secret, to):
        values = plain_open(party, secret, to)
        opened.extend([] if values is None else [values])
        return values

    def program(party):
        return linked_digests(party, sides[party.index], {0: len(rivals), 1: len(SECOND)}, b"salt")

    monkeypatch.setattr(Party, "open", recorded)
    own, theirs = joint.simulate(program, 2)
    places = {bytes(digest): place for place, digest in enumerate(theirs)}
    assert [places.get(bytes(digest), -1) for digest in own] == expected.tolist()
    # Shuffled places, and tokens: no value repeats, so none marks a record as linked or not.
    assert all(len(set(values.tolist())) == len(rivals) for values in opened)
    tokens = max(opened, key=lambda values: values.max()) / 2**61
    assert tokens[expected < 0].mean() == pytest.approx(tokens[expected >= 0].mean(), abs=0.25)


def test_the_tasks_take_similar_keys():
    first, second = holding(FIRST, x=range(300)), holding(SECOND, y=np.arange(50, 450) * 2)
    rehearse("intersect", first, second, own_rows=True, **KEYED)
    left, right = (
        {row[-1]: int(row[-2]) for row in rows_of(own.outcome)} for own in ThreadStage.done
    )
    assert len(left) == 250 and right == {link: 2 * x for link, x in left.items()}
    counted = rehearse("count", first, second, sum="x", observers="o", **KEYED).facts
    assert (counted["count"], counted["sum"]) == (250, sum(range(50, 300)))
    assert counted["opened"] == ["sizes", "totals"]
    assert rehearse("union", first, second, **KEYED).facts["count"] == 450
    twice = holding([*FIRST, FIRST[60]], x=[*range(300), 0])
    fit = rehearse("regress", twice, second, target="y", columns="x", dealer=True, **KEYED)
    assert fit.facts["coefficients"]["x"] == pytest.approx(2)
    assert fit.facts["people"] == fit.facts["matched"] == 249
    assert "83% of party1's 299" in " ".join(str(fit).split())


def test_a_party_with_nobody():
    nobody = table(given=[""], surname=[""], born=[""])
    assert rehearse("intersect", nobody, holding(FIRST), **KEYED).facts["count"] == 0


@pytest.mark.parametrize(
    ("parties", "options", "words"),
    [
        (3, {}, "two parties"),
        (2, {"epsilon": 1}, "would not hold"),
        (2, {"register": True}, "exactly"),
    ],
)
def test_what_similar_keys_cannot_serve(parties, options, words):
    with pytest.raises(UsageError, match=words):
        rehearse("count", *[holding(FIRST)] * parties, **KEYED, **options)


def test_a_trial_tells_good_keys_from_poor_ones():
    good = try_linking([JOINT.join(person) for person in PEOPLE], 3)
    poor = try_linking(sorted({JOINT.join((g[0], s[0])) for g, s, _ in PEOPLE}), 2)
    assert good.missed < 0.1 and good.false < 0.02 and poor.missed > 0.5
