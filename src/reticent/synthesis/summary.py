"""What a steward reads after ``synthesize``, and the manifest that the recipient gets."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from reticent.core.findings import (
    Block,
    Findings,
    Grid,
    Note,
    Section,
    Tone,
    counted,
    listed,
    percent,
)
from reticent.core.manifest import Guarantee, Manifest
from reticent.engine.sources import is_large, size_note
from reticent.io.table import Table
from reticent.synthesis.cells import OTHER, Cells
from reticent.synthesis.model import Synthesizer, TableModel
from reticent.synthesis.sources import Request

FIT_FOR = (
    "Counts, distributions and strong links among two or three columns; testing code; planning an "
    "analysis. Not significance tests: standard errors from these rows leave out the noise."
)


def manifest_of(model: Synthesizer) -> Manifest:
    public = "names, types and roles" if not model.declared else "names and roles"
    tables = {
        table.file: {
            "key": table.key,
            "max_rows": table.max_rows,
            "orders": [[order.earlier, order.later] for order in table.orders],
        }
        for table in model.tables
    }
    guarantee = Guarantee(
        "by construction",
        f"Differential privacy with epsilon {model.epsilon:g} and delta {model.delta:g} for each "
        "person, with all their rows.",
        "Anyone who sees the rows or the model, whatever else they know.",
        [
            f"The columns' {public}, which were taken as public.",
            "What is true of people in general.",
            "Other releases about the same people: their epsilons add up.",
        ],
        {
            "epsilon": model.epsilon,
            "delta": model.delta,
            "rho": dict(model.spent),
            "never": list(model.never),
            "tables": tables,
        },
    )
    return Manifest("synthesize", "graphical model", guarantee, {"fit_for": FIT_FOR})


def summarize(
    model: Synthesizer,
    tables: Mapping[str, Table],
    request: Request | None,
    too_rare: Sequence[str],
) -> Findings:
    sizes = listed([counted(len(table), "row") for table in tables.values()])
    verdict = f"Drew {sizes}, under differential privacy with epsilon {model.epsilon:g}."
    notes: list[Block] = []
    if request is None:
        verdict += " They come from a saved model, and cost nothing more."
    else:
        notes += [Note(note) for part in request.parts.values() for note in part.table.notes]
        notes += [Note(size_note(p.table)) for p in request.parts.values() if is_large(p.table)]
        if request.left_out:
            notes.append(Grid(list(request.left_out.items()), ("Left out", "Why")))
    if too_rare:
        text = (
            f"Left out {listed(too_rare)}: no value is common enough to be shown. Declare public "
            "``categories`` or ``bounds``, or raise ``epsilon``."
        )
        notes.append(Note(text, "warning", shareable=True))
    sections = [
        Section("Columns" if len(tables) == 1 else table.file, _columns(table, tables[table.file]))
        for table in model.tables
    ]
    total = math.fsum(model.spent.values())
    spending = [
        (purpose.capitalize(), percent(rho / total)) for purpose, rho in model.spent.items()
    ]
    sections += [
        Section("Not in the output", notes),
        Section("Budget", [Grid(spending, shareable=True)]),
        Section(
            "Next", [Note("To attack the rows and see what was lost, run audit with ``original``.")]
        ),
    ]
    facts = {
        "rows": len(next(iter(tables.values()))),
        "epsilon": model.epsilon,
        "delta": model.delta,
        "rho": total,
        "tables": {
            table.file: {
                "rows": len(tables[table.file]),
                "columns": list(table.names),
                "max_rows": table.max_rows,
                "marginals": _marginals(table),
            }
            for table in model.tables
        },
        "left_out": [*(request.left_out if request else ()), *too_rare],
    }
    lumped = any(OTHER in cells.labels for table in model.tables for cells in table.cells)
    tone: Tone = "warning" if too_rare or lumped else "good"
    return Findings(
        "Synthesis",
        Note(verdict, tone, shareable=True),
        [section for section in sections if section.blocks],
        facts,
        counted=request.counted if request else "",
    )


def _marginals(model: TableModel) -> list[list[str]]:
    """The sets of columns that were measured together."""
    columns = model.grid.columns
    names = (tuple(model.cells[columns[v]].name for v in marginal) for marginal in model.marginals)
    return [list(together) for together in dict.fromkeys(names) if len(together) > 1]


def _columns(model: TableModel, table: Table) -> list[Block]:
    marginals, gaps = _marginals(model), {o.later: o.earlier for o in model.orders if o.as_gap}
    rows, lumped = [], []
    for name in table.names:
        if name == model.key:
            continue
        cells = model.cells[model.place(name)]
        held = _described(cells) + (f" days after {gaps[name]}" if name in gaps else "")
        partners = {
            other: None for own in marginals if name in own for other in own if other != name
        }
        rows.append((name, held, listed(list(partners), 3) or "nothing"))
        if OTHER in table[name].values:
            share = table[name].counts[table[name].values.index(OTHER)] / len(table)
            lumped.append(f"{name} ({percent(share)})")
    blocks: list[Block] = [Grid(rows, ("Column", "Holds", "Measured with"), shareable=True)]
    notes = [f"{order.later} is never before {order.earlier}." for order in model.orders]
    if lumped:
        text = (
            f"{OTHER} stands for the values too rare to be shown, in {listed(lumped)}. Public "
            "``categories`` would keep them."
        )
        blocks.append(Note(text, "warning", shareable=True))
    if model.max_rows > 1:
        notes.append(
            f"At most {model.max_rows} rows of each person were used (``rows_per_person``), "
            "so totals may be low. A person's rows are drawn one by one, and tell no story "
            "together."
        )
    return [*blocks, *(Note(text, shareable=True) for text in notes)]


def _described(cells: Cells) -> str:
    if not cells.ranges:
        return counted(len(cells), "label")
    ends = np.array([cells.edges[0], cells.edges[-1] - 1]) / 10**cells.decimals
    return " to ".join(cells.column(np.zeros(2, np.int64), ends).texts())
