"""Match today's rows to the rows of an earlier release, which do not say whose they are."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from reticent.core.arrays import Ints
from reticent.io.table import group_codes
from reticent.privacy.cover import unroll


def matched_groups(
    place: Ints, secret: Ints, fits: sparse.csr_array, held: sparse.csr_array
) -> Ints:
    """Each row's earlier group, or -1, in a largest matching of rows to earlier rows that fit.

    ``fits[place, group]`` says that a group covers a row, and ``held[group, secret]`` counts its
    rows with those sensitive values. Nobody can tell apart the rows that fit the same earlier
    row, so any such matching will do.
    """
    kind, first = group_codes([place, secret], len(place))
    place, secret, seats = place[first], secret[first], held.tocoo()
    source, entry = unroll(fits.indptr[place], fits.indptr[place + 1])
    keys = seats.row.astype(np.int64) * seats.shape[1] + seats.col
    wanted = fits.indices[entry].astype(np.int64) * seats.shape[1] + secret[source]
    slot = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    source, slot = source[keys[slot] == wanted], slot[keys[slot] == wanted]

    kinds, slots, supply = len(first), len(keys), np.bincount(kind)
    start, end = kinds + slots, kinds + slots + 1
    tails = np.concatenate([np.full(kinds, start), source, kinds + np.arange(slots)])
    heads = np.concatenate([np.arange(kinds), kinds + slot, np.full(slots, end)])
    room = np.concatenate([supply, supply[source], seats.data]).astype(np.int32)
    network = sparse.csr_array((room, (tails, heads)), shape=(end + 1, end + 1))
    flow = maximum_flow(network, start, end).flow[:kinds, kinds:start].tocoo()

    kind_of_seat = np.repeat(flow.row, flow.data)
    rank = np.arange(len(kind_of_seat)) - np.searchsorted(kind_of_seat, kind_of_seat)
    seated = np.argsort(kind, kind="stable")[(np.cumsum(supply) - supply)[kind_of_seat] + rank]
    group = np.full(len(kind), -1)
    group[seated] = np.repeat(seats.row[flow.col], flow.data)
    return group
