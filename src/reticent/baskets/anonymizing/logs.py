"""Microaggregation of search logs: groups of k or more people get one log between them.

To share a log is not enough, since a query can name its author. So a query leaves only if k people
typed it, or else as the rarest of its words that k people used; and a site, only if k people
clicked it after that query.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from reticent.baskets.anonymizing.grouping import group_people
from reticent.core.arrays import Floats, Ints
from reticent.core.errors import GuaranteeError, InputError
from reticent.core.randomness import Randomness
from reticent.io.baskets.data import item_name
from reticent.io.baskets.sets import Sets, runs
from reticent.io.table import Column, Table, group_codes

_HOST = re.compile(r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#@]*@)?([^/?#:]*)")
_WORD = re.compile(r"\w+")
#: A number this large is taken as a count of seconds, or from the second of milliseconds.
_CLOCKS = {1e11: 86_400_000, 1e8: 86_400}


@dataclass(frozen=True)
class LogColumns:
    person: str
    query: str
    time: str | None = None
    site: str | None = None


@dataclass(frozen=True)
class AnonymousLog:
    table: Table
    #: Shares of the searches: those too rare to leave in any form, those cut to one word, and
    #: those whose query, as it could leave, is in their author's released log.
    dropped: float
    shortened: float
    retained: float


def microaggregate(table: Table, names: LogColumns, k: int, randomness: Randomness) -> AnonymousLog:
    table = table.take(randomness.permutation(len(table)))
    people = table[names.person]
    if people.missing.any():
        raise InputError(f"Some rows have no {people.name}. Fill them in, or remove them.")
    queries, shortened = _common_queries(table[names.query], people.codes, k)
    rows = np.flatnonzero(~queries.missing[queries.codes])
    if not len(rows):
        raise GuaranteeError(f"No query or word was used by {k} people. Lower ``k``.")
    who, queries = people.take(rows).codes, queries.take(rows)
    searches = [queries]
    if names.site:
        searches.append(_common_sites(table[names.site].take(rows), queries, who, k))

    group_of = group_people(_interests(who, searches), k)
    groups, sizes = group_of[who], np.bincount(group_of)
    lengths = np.rint(np.bincount(groups) / sizes).astype(np.int64)
    times = _times(table[names.time].take(rows)) if names.time else np.zeros(len(rows))
    chosen = _typical_rows(groups, lengths, [column.codes for column in searches], times)

    # Each person gets their group's rows under a new number.
    members = group_of[randomness.permutation(len(group_of))]
    places = runs((np.cumsum(lengths) - lengths)[members], lengths[members])
    numbers = np.repeat(np.arange(1.0, len(members) + 1), lengths[members])
    columns = [Column.from_numbers(people.name, numbers)]
    columns += [column.take(chosen[places]) for column in searches]
    if names.time:
        columns.append(_days(table[names.time], _mean_times(groups, lengths, times)[places]))
    columns.sort(key=lambda column: table.names.index(column.name))
    released = Sets.from_pairs(groups[chosen], queries.codes[chosen], len(sizes))
    return AnonymousLog(
        Table(columns, table.frame),
        1 - len(rows) / len(table),
        shortened,
        float(released.has(groups, queries.codes).sum() / len(table)),
    )


def _people_per(codes: Ints, who: Ints, count: int) -> Ints:
    return Sets.from_pairs(codes, who, count).sizes


def _words(queries: Column) -> tuple[Sets, list[str]]:
    """The words of each of a column's values."""
    numbers: dict[str, int] = {}
    lists = [
        [numbers.setdefault(word, len(numbers)) for word in dict.fromkeys(_WORD.findall(query))]
        for query in queries.values
    ]
    return Sets.from_lists(lists), list(numbers)


def _common_queries(typed: Column, who: Ints, k: int) -> tuple[Column, float]:
    """Each row's query as it may leave, or blank; and the share that is cut to one word."""
    plain = [item_name(query).casefold() for query in typed.values]
    queries = Column.from_codes(typed.name, plain, typed.codes)
    common = _people_per(queries.codes, who, len(queries.values)) >= k
    of_query, words = _words(queries)
    of_row = of_query.take(queries.codes)
    users = _people_per(of_row.codes, who[of_row.owners], len(words)).tolist()
    texts = [
        query
        if whole
        else min(((users[w], words[w]) for w in own if users[w] >= k), default=(0, ""))[1]
        for query, whole, own in zip(queries.values, common, of_query.lists(), strict=True)
    ]
    released = Column.from_codes(typed.name, texts, queries.codes)
    return released, float(np.mean(~common[queries.codes] & ~released.missing[released.codes]))


def _common_sites(clicked: Column, queries: Column, who: Ints, k: int) -> Column:
    matches = (_HOST.match(item_name(site).lower()) for site in clicked.values)
    hosts = Column.from_codes(clicked.name, [m[1] if m else "" for m in matches], clicked.codes)
    clicks, distinct = group_codes([queries.codes, hosts.codes], len(who))
    common = (_people_per(clicks, who, len(distinct)) >= k)[clicks]
    codes = np.where(common, hosts.codes, len(hosts.values))
    return Column.from_codes(clicked.name, [*hosts.values, ""], codes)


def _interests(who: Ints, searches: list[Column]) -> Any:
    """How often each person used each query, site and word."""

    def tally(owners: Ints, codes: Ints) -> Any:
        shape = who.max() + 1, codes.max(initial=0) + 1
        return csr_array((np.ones(len(codes)), (owners, codes)), shape)

    words = _words(searches[0])[0].take(searches[0].codes)
    tallies = [tally(who[words.owners], words.codes)]
    for column in searches:
        present = ~column.missing[column.codes]
        tallies.append(tally(who[present], column.codes[present]))
    return hstack(tallies, format="csr")


def _places_in(groups: Ints) -> Ints:
    """For sorted group numbers, each one's place in its group."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def _typical_rows(groups: Ints, lengths: Ints, searches: list[Ints], times: Floats) -> Ints:
    """Rows for each group in turn, with each search in proportion to its use, in order of time."""
    kinds = group_codes([groups, *searches], len(groups))[0]
    order = np.argsort(kinds, kind="stable")
    claims = np.empty(len(groups))
    claims[order] = np.bincount(kinds)[kinds[order]] / (2 * _places_in(kinds[order]) + 1)
    order = np.lexsort([-claims, groups])
    chosen = order[_places_in(groups[order]) < lengths[groups[order]]]
    return chosen[np.lexsort([times[chosen], groups[chosen]])]


def _mean_times(groups: Ints, lengths: Ints, times: Floats) -> Floats:
    """Each group's times in order, averaged in as many equal runs as it has rows to release."""
    order = np.lexsort([times, groups])
    own = groups[order]
    runs_before = (np.cumsum(lengths) - lengths)[own]
    run = runs_before + _places_in(own) * lengths[own] // np.bincount(groups)[own]
    return np.divide(np.bincount(run, times[order]), np.bincount(run))


def _times(column: Column) -> Floats:
    if column.kind == "text" or column.missing.any():
        raise InputError(
            f"``time``: {column.name} must hold a date or a number in every row. "
            "Correct it, or leave ``time`` out to drop the column."
        )
    return column.numbers


def _days(column: Column, times: Floats) -> Column:
    """Times cut to the day. Other numbers are cut to whole ones."""
    if column.kind == "date":
        days, codes = np.unique(np.floor(times).astype("datetime64[D]"), return_inverse=True)
        return Column.from_codes(column.name, days.astype(str).tolist(), codes)
    day = next((ticks for least, ticks in _CLOCKS.items() if times.min() >= least), 1)
    return Column.from_numbers(column.name, times // day * day)
