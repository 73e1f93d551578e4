"""What a steward reads about a release that was made for a target."""

from collections.abc import Iterator

import numpy as np

from reticent.core.findings import Block, Grid, Note
from reticent.io.table import Table
from reticent.privacy.cells import ANY
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.targeted.verify import least_classes, projection_terms
from reticent.tables.verify import Terms

_CELLS_SHOWN, _LONGEST = 3, 64
_SEARCH_WORDS = {
    "exact": "Every choice of cuts was tried or ruled out, and this one scores best.",
    "bees": "A bee colony chose; that is not proven optimal.",
    "annealing": "Simulated annealing chose; that is not proven optimal.",
    "genetic": "A genetic search chose; that is not proven optimal.",
}


def target_blocks(protected: Protected) -> Iterator[Block]:
    table, facts, source = protected.table, protected.generalized.facts, protected.job.table
    quasi, target = protected.job.having("quasi"), protected.job.treatment.target
    labelled = protected.generalized.columns
    cut = [n for n in quasi if table[n].values != [ANY] and labelled[n].losses.min() < 1]
    yield Note(
        f"The cells keep what predicts {target}, and little else, so use the release only for "
        f"that. {_SEARCH_WORDS.get(facts.get('search', ''), '')}".strip()
    )
    rows = []
    for column in map(table.__getitem__, cut):
        commonest = np.argsort(-np.bincount(column.codes), kind="stable")[:_CELLS_SHOWN]
        cells = "  ".join(column.values[n] for n in commonest)
        cells = cells if len(cells) <= _LONGEST else cells[: _LONGEST - 3] + "..."
        rows.append((column.name, str(len(column.values)), cells))
    if rows:
        yield Grid(rows, ("Column", "Cells", "Commonest"))
    if suppressed := [name for name in quasi if name not in cut]:
        action = "Left out" if protected.projections else f"Suppressed, as {ANY} in every row"
        yield Note(f"{action}: {', '.join(suppressed)}.", "plain" if cut else "warning")
        blocked = [n for n in suppressed if source[n].kind != "text" and source[n].missing.any()]
        if blocked and len(table) == len(source):
            yield Note(
                f"No range holds a missing value, so a few may have kept {', '.join(blocked)} "
                "from being cut. ``suppress`` lets their rows be left out."
            )
    if parts := protected.projections:
        yield Grid([(f"Projection {n}", ", ".join(t.names)) for n, t in enumerate(parts, 1)])
    yield Note("To measure what a classifier lost, run learn with ``test`` on rows held back.")


def join_statement(terms: Terms, target: str) -> str:
    models = projection_terms(terms, Table([]), target).models
    clauses = ", and ".join(model.statement() for model in models)
    statement = (
        f"In each projection, every group of rows that look alike and have the same {target} "
        f"{clauses}. So joining the projections on {target} narrows no group further."
    )
    if (classes := least_classes(terms, target)) > 1:
        statement += f" The same {classes:g} or more values of {target} are in every group."
    return statement
