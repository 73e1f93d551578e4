"""Cell suppression: how near the optimum it is, and how long it takes."""

import itertools
import math
import time

import numpy as np
import pyarrow as pa
from harness import arguments, print_table
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

import reticent
from reticent.tabulation.methods import suppression

TABLES = 10


def people(shape, per_cell, seed=0):
    """Rows whose cells differ in size as real ones do, each with a skewed amount."""
    draw = np.random.default_rng(seed)
    weights = draw.lognormal(0, 1, shape)
    weights *= math.prod(np.ix_(*(draw.lognormal(0, 0.4, length) for length in shape)))
    cells = draw.choice(weights.size, per_cell * weights.size, p=weights.ravel() / weights.sum())
    columns = dict(zip("abc", np.unravel_index(cells, shape), strict=False))
    return pa.table(columns | {"amount": np.ceil(draw.lognormal(10, 1, len(cells)))})


def protect(rows, sums, **options):
    names = rows.column_names[:-1]
    options |= {"public_labels": names, "person": "none", "sum": "amount" if sums else None}
    if options.get("method") != "round":
        options["sensitive"] = "none"
    return reticent.tabulate(rows, rows=names[0], cols=names[1:], **options)


def distance(amounts):
    """What the threshold asks of a sum, and what the p% rule does."""
    ranked = np.sort(amounts)[::-1]
    return ranked.sum() / 5 * (len(ranked) < 5), ranked[:1].sum() / 10 - ranked[2:].sum()


def optimum(rows, sums):
    """The fewest cells under the default rules, as one program with a flow for each attack."""
    *labels, amounts = (column.to_numpy() for column in rows.columns)
    cells = list(itertools.product(*([*np.unique(part), -1] for part in labels)))
    holds = np.array(
        [np.all([(p == at) | (at < 0) for p, at in zip(labels, c, strict=True)], 0) for c in cells]
    )
    heads, values = holds.sum(1), holds @ amounts if sums else holds.sum(1)
    needs = np.where(heads < 5, 5 - heads, 0) * (heads > 0)
    if sums:
        needs = np.ceil([max(0, *distance(amounts[inside])) for inside in holds])
    lines = sparse.csr_array(
        [
            [(c[:k] + c[k + 1 :] == m[:k] + m[k + 1 :]) * (1 if c[k] >= 0 else -1) for c in cells]
            for m in cells
            for k in range(len(m))
            if m[k] < 0
        ]
    )
    insiders = [None, *np.unique(holds[heads == 1].argmax(1))]
    size, inner = len(cells), np.array([min(cell) >= 0 for cell in cells])
    room = values - (not sums) * (heads > 0)
    tight_room = room - (inner & (heads > 1)) * (holds * amounts).max(1)
    # Each attack: the cells whose sum must change, by how much, against whom, and within what room.
    attacks = []
    for cell, who in itertools.product(np.flatnonzero(needs), insiders):
        parts = inner & ~(holds & ~holds[cell]).any(1)
        inside = who is not None and holds[cell, who]
        if not (inside and heads[cell] == 1):
            estimable = sums and distance(amounts[holds[cell]])[1] > 0
            attacks.append(([cell], needs[cell], who, tight_room if estimable else room))
        alone = inside and (parts & holds[:, who] & (heads == 1)).any()
        if not alone and (fall := needs[cell] if sums else room[parts].max()):
            attacks.append(([cell], -fall, who, room))
    for line in lines.toarray() if sums else ():
        pool = np.flatnonzero((line > 0) & (needs > 0))
        if len(pool) > 1 and (need := max(distance(amounts[holds[pool].any(0)]))) > 0:
            attacks.append((pool, math.ceil(need), None, room))
    blocks, targets = [], []
    for target, change, who, fall in attacks:
        free = np.ones(size) if who is None else 1.0 * ~((heads == 1) & holds[:, who])
        blocks.append(
            (sparse.diags(4 * free), sparse.diags(np.clip(fall / abs(change), 0, 4) * free))
        )
        targets.append(np.isin(np.arange(size), target)[None] * np.sign(change))
    rises, falls = (sparse.vstack(part) for part in zip(*blocks, strict=True))
    flows, sums_of = sparse.eye(rises.shape[0]), sparse.block_diag([lines] * len(blocks))
    # A hidden cell needs another in each of its lines. Saying so shortens the search.
    line, lone = lines.nonzero()
    partners = abs(lines)[line] - 2 * sparse.eye(size, format="csr")[lone]
    chosen = np.arange(size + flows.shape[0]) < size
    unbounded = np.full(flows.shape[0], np.inf)
    found = milp(
        1.0 * chosen,
        integrality=chosen,
        bounds=Bounds(np.append(needs > 0, -unbounded), np.append(heads > 0, unbounded)),
        constraints=[
            LinearConstraint(
                sparse.hstack([sparse.csr_array((len(targets), size)), sparse.block_diag(targets)]),
                1,
            ),
            LinearConstraint(
                sparse.hstack([sparse.csr_array((sums_of.shape[0], size)), sums_of]), 0, 0
            ),
            LinearConstraint(
                sparse.hstack([partners, sparse.csr_array((len(lone), flows.shape[0]))]), 0
            ),
            LinearConstraint(sparse.hstack([rises, -flows]), 0),
            LinearConstraint(sparse.hstack([falls, flows]), 0),
        ],
    )
    return round(found.fun)


def quality(_data):
    table = []
    for shape, sums in itertools.product([(5, 4), (6, 5), (3, 2, 2)], (False, True)):
        samples = (people(shape, 30, seed) for seed in itertools.count())
        samples = (rows for rows in samples if protect(rows, sums).facts["primary"])
        counts = []
        for rows in itertools.islice(samples, TABLES):
            ours = protect(rows, sums).facts["suppressed"]
            limit, suppression.EXACT_CELLS = suppression.EXACT_CELLS, 0
            counts.append([optimum(rows, sums), ours, protect(rows, sums).facts["suppressed"]])
            suppression.EXACT_CELLS = limit
        best, ours, quick = np.array(counts).T
        worst = f"{(ours / best).max() - 1:.0%}"
        table.append([name(shape, sums), best.sum(), ours.sum(), worst, quick.sum()])
    print_table(
        [f"{TABLES} tables of", "Optimum", "Hidden", "Worst excess", "Heuristic alone"], table
    )


def name(shape, sums):
    return f"{' x '.join(map(str, shape))} {'sums' if sums else 'counts'}"


def timed(jobs):
    table = []
    for shape, per_cell, sums, method in jobs:
        rows = people(shape, per_cell)
        started = time.process_time()
        facts = protect(rows, sums, method=method).facts
        seconds = f"{time.process_time() - started:.2f}"
        hidden = [facts.get(key, "") for key in ("primary", "secondary")]
        table.append([name(shape, sums), method, f"{len(rows):,}", *hidden, seconds])
    print_table(["Table", "Method", "Rows", "Sensitive", "Secondary", "CPU seconds"], table)


def usual(_data):
    protect(people((3, 3), 5), True)
    sizes = [((20, 20), 60), ((100, 50), 40), ((100, 50), 200), ((10, 10, 6), 40)]
    jobs = [(*size, sums, "suppress") for size in sizes for sums in (False, True)]
    timed([*jobs, ((100, 50), 40, False, "round"), ((10, 10, 6), 40, False, "round")])


def large(_data):
    sizes = [((300, 300), 10), ((20, 20, 10), 100), ((20, 20, 10), 40), ((20, 20, 10), 8)]
    timed([*((*size, False, "suppress") for size in sizes), ((300, 300), 10, False, "round")])


PARTS = {"speed": usual, "quality": quality, "large": large}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    for part in given.only:
        PARTS[part](given.data)
