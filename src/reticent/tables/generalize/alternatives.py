"""What other values of k, and the other methods, would have lost."""

from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np

from reticent.core.errors import GuaranteeError
from reticent.core.findings import Chart, Grid, Note, Section
from reticent.core.progress import progress
from reticent.io.table import Table
from reticent.privacy.models import KAnonymity
from reticent.tables.generalize.methods import pose, solve
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.treatment import Method, Treatment

MOST_ROWS = 50_000
KS = (2, 5, 10, 25)
_SECONDS_FOR_GLOBAL = 0.25


def loss_against_k(protected: Protected) -> Section:
    job = protected.job
    return protected.on_sample(
        MOST_ROWS, partial(_compare, job.treatment, job.terms.k, len(job.table))
    )


def _compare(own: Treatment, own_k: int, total: int, table: Table) -> Section:
    ks = sorted({*KS, own_k})
    others = [model for model in own.models if not model.least_people]
    posed, curves = pose(table, own, 0), {}
    for number, method in enumerate(get_args(Method)):
        progress("Comparing alternatives", number / 3)
        treatment = replace(
            own, method=method, quick=True, time_limit=_SECONDS_FOR_GLOBAL, levels={}
        )
        suppress = len(table) // 20 if method == "global" else 0
        curve = []
        for k in ks:
            problem = replace(posed, models=[KAnonymity(k), *others], suppress=suppress)
            try:
                curve.append(_mean_cell_loss(problem, solve(problem, treatment)))
            except GuaranteeError:
                curve.append(np.nan)
        curves[method] = curve
    sample = f" on {len(table):,} sampled rows" if len(table) < total else ""
    rows = [
        (method, *("not possible" if np.isnan(x) else f"{x:.3f}" for x in curve))
        for method, curve in curves.items()
    ]
    return Section(
        "Alternatives",
        [
            Note(
                f"This release uses {own.method} with k = {own_k}. Below is the mean "
                f"cell loss that quick searches reach{sample} under the same models, with global "
                "suppressing up to 5% of the rows. A full search loses the same or a little less."
            ),
            Chart("lines", "Loss against k", ks, curves, x_label="k", y_label="Mean cell loss"),
            Grid(rows, ("Method", *(f"k = {k}" for k in ks))),
        ],
    )


def _mean_cell_loss(problem: Problem, plan: Plan) -> float:
    trees = zip(problem.hierarchies.values(), plan.low, plan.high, strict=True)
    losses = problem.weights @ np.array([tree.loss_between(low, high) for tree, low, high in trees])
    return float(np.append(losses, 1)[plan.group] @ plan.rows / problem.rows)
