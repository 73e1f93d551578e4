"""Count the people who are left with one possible row, once everybody must have their own.

A tool that lets a blank match any value counts on rows that other people need. Those rows hide
nobody: an attacker who knows everyone gives them to their owners first.
"""

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.findings import counted
from reticent.tables.audit.lineup import Lineup
from reticent.tables.audit.record import Record


def pin(lineup: Lineup, record: Record) -> None:
    rows = lineup.groups.rows
    count = people_pinned(lineup.weight, rows, lineup.profile, lineup.group)
    record.facts["people_pinned"] = count
    fitting = np.bincount(lineup.profile, rows[lineup.group], len(lineup))
    if count > lineup.weight[fitting == 1].sum():
        record.alarm(
            "Once everybody must have a row of their own, only one is possible for "
            f"{counted(count, 'person', 'people')}. Rows that others need do not hide them.",
            "bad",
            public=True,
        )


def people_pinned(people: Ints, rows: Ints, profile: Ints, group: Ints) -> int:
    """Given each profile's people, each group's rows, and the pairs of them that fit.

    A pair is possible if some largest matching uses it: this one does, or an exchange around a
    cycle would. Someone whom a largest matching may leave out is not pinned.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components, maximum_flow

    profiles, groups = np.arange(len(people)), len(people) + np.arange(len(rows))
    source, sink = len(people) + len(rows), len(people) + len(rows) + 1
    tails = np.concatenate([np.full(len(people), source), profile, groups])
    heads = np.concatenate([profiles, groups[group], np.full(len(rows), sink)])
    room = np.concatenate([people, people[profile], rows]).astype(np.int32)
    network = csr_array((room, (tails, heads)), shape=(sink + 1, sink + 1))
    flow = maximum_flow(network, source, sink).flow
    _, cycle = connected_components((network - flow) > 0, connection="strong")
    possible = (flow[profile, groups[group]] > 0) | (cycle[profile] == cycle[groups[group]])
    choices = np.bincount(profile[possible], rows[group[possible]], len(people))
    surely_in = (people == 1) & (cycle[profiles] != cycle[source])
    return int(np.count_nonzero(surely_in & (choices == 1)))
