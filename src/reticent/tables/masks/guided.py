"""Masks that change values only within the leaves of a decision tree, which so stays true."""

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.io.table import Column, Table
from reticent.mining.reading import read_evidence, read_examples
from reticent.mining.rows import learn_tree, reach_leaves
from reticent.mining.tree import Tree
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import shuffled_within, with_numbers


def class_swap(job: Job) -> list[Column]:
    if len(job.masked) > 1 or not job.kept:
        raise UsageError(
            "class-swap takes one confidential class as ``columns``, and its predictors as "
            "``keep``."
        )
    return [_swapped(job.columns[0], leaves(guide(job), job.table), job)]


def tree_noise(job: Job) -> list[Column]:
    if job.options["target"] not in job.kept:
        raise UsageError(
            "tree-noise needs ``target COL``, the tree's class, also named by ``keep``."
        )
    leaf = leaves(guide(job), job.table)
    return [(_swapped if c.kind == "text" else _noisy)(c, leaf, job) for c in job.columns]


def guide(job: Job, table: Table | None = None) -> Tree:
    """The tree that predicts the class from the other released columns."""
    released = (table or job.table).select([*job.masked, *job.kept])
    target, k = job.options.get("target") or job.masked[0], job.options["k"]
    # With rare categories to split on, a tree would sort people into pure leaves, where no swap
    # changes anything.
    return learn_tree(read_examples(released, target, least=k), job.options["depth"], k)


def leaves(tree: Tree, table: Table) -> Ints:
    """Each row's leaf. A generalized cell may reach several, and the likeliest counts."""
    evidence = [read_evidence(attribute, table[attribute.name]) for attribute in tree.attributes]
    flow, leaf = reach_leaves(tree, evidence, len(table)), np.empty(len(table), np.int64)
    order = np.argsort(flow.parts, kind="stable")
    leaf[flow.rows[order]] = flow.places[order]
    return leaf


def _swapped(column: Column, leaf: Ints, job: Job) -> Column:
    return column.take(shuffled_within(leaf, job.randomness.permutation(len(leaf))))


def _noisy(column: Column, leaf: Ints, job: Job) -> Column:
    """Trade part of a value's distance from its leaf's mean for noise, which keeps the variance.

    The result is reflected at the leaf's least and greatest values, so it crosses no split.
    """
    numbers, share = column.numbers, job.options["jitter"]
    present = np.flatnonzero(~np.isnan(numbers))
    order = present[np.argsort(leaf[present], kind="stable")]
    for rows in np.split(order, np.flatnonzero(np.diff(leaf[order])) + 1):
        held = numbers[rows]
        if width := np.ptp(held):
            noise = share * held.std() * job.randomness.normal(len(rows))
            noisy = held.mean() + np.sqrt(1 - share**2) * (held - held.mean()) + noise
            numbers[rows] = held.max() - np.abs((noisy - held.min()) % (2 * width) - width)
    return with_numbers(column, numbers)
